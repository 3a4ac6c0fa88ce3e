"""polkit's password prompt for a terminal."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterator


@contextlib.contextmanager
def terminal_agent() -> Iterator[None]:
    """Not as a `--fallback`: polkit ignores one for a process outside a login session."""
    program = shutil.which("pkttyagent")
    if not program or os.geteuid() == 0 or not _has_terminal():
        yield
        return
    ready, tell_ready = os.pipe()
    command = [program, "--process", str(os.getpid()), "--notify-fd", str(tell_ready)]
    if shutil.which("setpriv"):  # Or it would outlive a killed nvmetune.
        command = ["setpriv", "--pdeathsig", "TERM", *command]
    agent = subprocess.Popen(command, pass_fds=[tell_ready], stdout=subprocess.DEVNULL)
    os.close(tell_ready)
    try:
        os.read(ready, 1)  # It closes the pipe once it has registered.
        yield
    finally:
        os.close(ready)
        agent.terminate()
        try:
            agent.wait(2)
        except subprocess.TimeoutExpired:
            agent.kill()
            agent.wait()


def _has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDWR))
    except OSError:
        return False
    return True

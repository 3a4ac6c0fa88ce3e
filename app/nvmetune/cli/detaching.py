"""Lets a study outlive its terminal, once the password and every confirmation are in."""

import os
import re
import signal
import sys
from collections.abc import Callable

from nvmetune.cli import exits
from nvmetune.cli.running import Registration
from nvmetune.cli.streams import print_json, tell
from nvmetune.host import Host
from nvmetune_core.errors import Failed, cause

LetGo = Callable[[Registration], None]


def fork_off(host: Host, as_json: bool) -> LetGo | int:
    """In the child, gives the function that detaches it. In the parent, the exit status.

    The lease belongs to a bus connection, so the child itself asks the questions.
    """
    sys.stdout.flush()
    waiting, detached = os.pipe()
    if child := os.fork():
        os.close(detached)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The child gets it too, and decides.
        if os.read(waiting, 1):
            return exits.DONE
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return status if status >= 0 else exits.FAILED
    os.close(waiting)

    def let_go(registration: Registration) -> None:
        path = f"{registration.folder}/log"
        try:
            log = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        except OSError as error:
            raise Failed(
                f"It cannot detach, since {path} cannot be made: {cause(error)}."
            ) from None
        registration.state.log = path
        registration.save()
        if as_json:
            print_json(registration.state)
        tell(f"It goes on in the background, and saves to {registration.state.result}")
        tell("`nvmetune status` shows its progress, and `nvmetune stop` ends it.")
        if _logout_kills(host):
            tell(
                "This machine ends your programs when you log out: "
                "start it with `systemd-run --user --scope`, after `loginctl enable-linger`."
            )
        sys.stdout.flush()
        os.setsid()
        for source, descriptor in ((os.open(os.devnull, os.O_RDONLY), 0), (log, 1), (log, 2)):
            os.dup2(source, descriptor)
        os.write(detached, b"!")

    return let_go


def _logout_kills(host: Host) -> bool:
    folder = "/etc/systemd/logind.conf.d"
    files = [folder.removesuffix(".d"), *(f"{folder}/{name}" for name in host.system.names(folder))]
    text = "\n".join(host.system.read(name) or "" for name in files)
    return re.findall(r"^KillUserProcesses\s*=\s*(\w+)", text, re.MULTILINE)[-1:] in (
        ["yes"],
        ["true"],
    )

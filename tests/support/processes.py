import contextlib
import os
import re
import signal
from pathlib import Path


def holders_of(folder):
    """The fio processes that have a file under the folder open.

    One that has been killed is left out: on a busy disk, its last requests take a while.
    """
    found = set()
    for process in filter(str.isdecimal, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if Path(f"/proc/{process}/comm").read_text() == "fio\n" and not _is_killed(process):
                links = map(os.readlink, Path(f"/proc/{process}/fd").iterdir())
                found |= {int(process) for link in links if link.startswith(str(folder))}
    return found


def _is_killed(process):
    pending = re.search(r"ShdPnd:\s*(\w+)", Path(f"/proc/{process}/status").read_text())[1]
    return bool(int(pending, 16) & 1 << (signal.SIGKILL - 1))

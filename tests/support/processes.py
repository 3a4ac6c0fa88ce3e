import contextlib
import os
from pathlib import Path


def holders_of(folder):
    """The fio processes that have a file under the folder open."""
    found = set()
    for process in filter(str.isdecimal, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if Path(f"/proc/{process}/comm").read_text() == "fio\n":
                links = map(os.readlink, Path(f"/proc/{process}/fd").iterdir())
                found |= {int(process) for link in links if link.startswith(str(folder))}
    return found

"""The recordings of the first release, and a made-up machine as that release left it."""

import hashlib
import json
import os
import pwd

from tests.support.private_bus import CHECKOUT, HAS_USERS

FIRST = CHECKOUT / "tests/released/0.1.0"


def recorded(name):
    return json.loads((FIRST / name).read_text())


def leave_as_released(machine, name):
    """Returns the machine's state before the release changed it."""
    record = recorded(f"journals/{name}/machine.json")
    if record["has_card"]:
        machine.add_card()
    for path, text in record["before"].items():
        machine.write(path, text)
    before = machine.state()
    for path, text in record["after"].items():
        if text is None:
            (machine.root / path).unlink()
            (machine.root / path).parent.rmdir()
        else:
            machine.write(path, text)
    for path, target in record["links"].items():
        machine.put(os.path.dirname(path))
        (machine.root / path).symlink_to(target)
    with open(machine.root / "dev/nvme0n1", "r+b") as drive:
        for offset, content in record["on_nvme0n1"].items():
            drive.seek(int(offset))
            drive.write(bytes.fromhex(content))
    machine.write("var/lib/nvmetune/journal.json", json.dumps(_callers_journal(name)))
    return before


def _callers_journal(name):
    journal = recorded(f"journals/{name}/journal.json")
    for record in journal["entries"] + journal["kept"]:
        record["uid"] = pwd.getpwnam("nobody").pw_uid if HAS_USERS else os.getuid()
    body = {key: journal[key] for key in ("replayed_boot", "entries", "kept")}
    journal["sha256"] = hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()
    return journal

"""Prints docs/causes.md, from the causes' own declarations."""

from nvmetune.causes.catalog import CAUSES
from nvmetune.causes.cause import Cause, Tried
from nvmetune.units import sentence

_START = """\
# Causes

<!-- `make docs` writes this page from app/nvmetune/causes. -->

```sh
nvmetune why --target /home
```

[`why`](why.md) looks for each of these, and so does `watch`. A cause that it finds has one of three
certainties:

| Certainty | Meaning |
|---|---|
| `measured` | A counter or a test showed its cost |
| `likely` | It is there, and so is its symptom |
| `possible` | It is there. That alone never makes a verdict `limited` |

A remedy that is an id, such as `trim-timer`, is a [setting](settings.md) that
`nvmetune apply --target FOLDER --only ID` makes and `nvmetune undo` takes back. Advice is a command
for this machine, with what it costs. nvmetune never runs it, never asks for a passphrase and never
edits /etc/fstab.

"Planted in the lab" means that `tests/lab/clinic` sets the cause up on a real kernel in QEMU. That
shows that it is detected, and says nothing of how much a real drive would gain. The others are
shown only on made-up files and drives. None has been tried on a physical drive.

| Id | Cause | How it is seen | What it slows | Remedy | Tested |
|---|---|---|---|---|---|"""
_END = """
## What cannot always be seen

A cause whose facts cannot be read is `not_checked`, and never ruled out.

| Facts | Who can read them |
|---|---|
| The drive's health and features | The helper, with no password for a user at the machine |
| This boot's kernel log | Anyone, unless `kernel.dmesg_restrict` is set; then as the last boot's |
| The last boot's kernel log | A user who may read the journal, or the helper and a password |
| dm-crypt's flags | The helper and a password, from Linux 5.15 |
| Other users' programs | The helper and a password. Anyone sees what their units show |
| Control groups, timers, btrfs's state, the IOMMU | Anyone, but not from inside Flatpak |

With `--root`, nothing is sampled and no program is run, so traffic, free space and the journal are
not checked. A look that waits for a hung drive is given up after 10 seconds.
"""
_TRIED = {Tried.LAB: "Planted in the lab", Tried.MADE_UP: "Made-up drives"}


def _row(cause: Cause) -> str:
    title = sentence(cause.title).removesuffix(".")
    cells = (f"`{cause.id}`", title, cause.seen, cause.slows, cause.remedy, _TRIED[cause.tried])
    return f"| {' | '.join(cells)} |"


def page() -> str:
    return "\n".join([_START, *(_row(CAUSES[name]) for name in sorted(CAUSES)), _END])


if __name__ == "__main__":
    print(page(), end="")

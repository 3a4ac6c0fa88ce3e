"""Prints docs/settings.md, from the rules' and the profiles' own declarations."""

from collections.abc import Iterator

from nvmetune.checklist.profiles import PROFILES, target_rules
from nvmetune.checklist.rule import RULES, Rule
from nvmetune.use_case import TITLES
from nvmetune_core.tunables.catalog import TUNABLES, tunables_of
from nvmetune_core.tunables.remedies import REMEDIES

_START = """\
# Settings

<!-- `make docs` writes this page from app/nvmetune/checklist. -->

Every finding of every profile. Where only a PC's firmware has the control, a finding is `manual`
and names the BIOS setting. A drive that does not work is offered no setting.
[Changing and undoing](changes.md) says how changes are made and kept.
"""
_TARGETS = """\
## A folder or a drive

```sh
nvmetune check --target /home
```

`--target` limits the findings about drives to those under the folder, through partitions, LUKS,
LVM, md and btrfs on several devices. It adds the findings below, in every profile. A study's result
has them for each of its targets. With `--root`, give the folder's full path on the captured
machine; it need not exist in the capture.

Encryption, compression and copy-on-write are `ok`: the finding only tells what is there. Memory and
a cache in the path are `manual`, because figures measured there are not the drive's. None of these
findings is ever `fix`.
"""
_REMEDIES = """\
## Fixes that `why` offers

```sh
nvmetune apply --target /home --only read-ahead
```

These are in no profile, since no value suits every machine. `nvmetune why` names one where it finds
[its cause](causes.md).
"""


def _undo(rule: Rule) -> str:
    tunables = [TUNABLES[name] for name in tunables_of(rule.id) if name in TUNABLES]
    if any(tunable.at_boot for tunable in tunables):
        return "Undo removes the argument, and a restart ends it."
    if any(tunable.may_disconnect for tunable in tunables):
        return "Undo restores it at once, and so do 30 seconds without a confirmation."
    return "Undo restores it at once."


def _section(rule: Rule) -> Iterator[str]:
    wishes: dict[str, list[str]] = {}
    for profile in PROFILES.values():
        if rule.id in profile.rules and rule.id not in profile.bypassed:
            wishes.setdefault(profile.wanted_of(rule.id).words, []).append(profile.id)
    wanted = "; ".join(f"{value} ({', '.join(names)})" for value, names in wishes.items())
    yield from (f"### `{rule.id}`: {rule.title}", "", rule.why, "")
    yield f"- Wanted: {wanted or rule.wanted.words}."
    if rule.cost:
        yield f"- Cost: {rule.cost}"
    if rule.kernels:
        yield f"- Kernels: {rule.kernels}."
    yield f"- Writes {rule.writes}. {_undo(rule)}" if rule.writes else "- It only tells."
    yield ""


def page() -> str:
    lines = [_START]
    shown: set[str] = set()
    for use_case, title in TITLES.items():
        profiles = [profile for profile in PROFILES.values() if profile.use_case is use_case]
        lines += [f"## {title}", "", "| Profile | Purpose |", "|---|---|"]
        lines += [*(f"| `{profile.id}` | {profile.purpose} |" for profile in profiles), ""]
        names = dict.fromkeys(name for profile in profiles for name in profile.rules)
        for name in names:
            if name not in shown:
                lines += _section(RULES[name])
        shown.update(names)
    lines.append(_TARGETS)
    for name in target_rules():
        lines += _section(RULES[name])
    lines.append(_REMEDIES)
    for tunable in REMEDIES:
        lines += _section(RULES[tunable.id])
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(), end="")

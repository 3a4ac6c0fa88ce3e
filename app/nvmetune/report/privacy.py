"""Takes out of a result whatever identifies the machine."""

import re
from typing import Any

import msgspec

from nvmetune.results.model import Result

# Paths, mounts and messages can quote an identifier. Everything else is our own wording, which a
# host called "drive" must not riddle with holes.
_CAN_QUOTE = (
    "path",
    "in_use",
    "ended_by",
    "notes",
    "label",
    "series",
    "model",
    "warnings",
    "voided_by",
    "reason",
    "conclusion",
    "explanation",
    "current",
)
_SHORTEST_SECRET = 3


def anonymous(result: Result) -> Result:
    machines = filter(None, (result.machine, *(end.machine for end in result.ends)))
    drives = [drive for machine in machines for drive in machine.drives]
    names = {result.host_name, *(end.host_name for end in result.ends)}
    logins = {end.destination or "" for end in result.ends}
    secrets = {*names, *(name.partition(".")[0] for name in names), *logins, result.address}
    secrets |= {drive.serial or "" for drive in drives}
    secrets |= {namespace.wwid or "" for drive in drives for namespace in drive.namespaces}
    ordered = sorted((s for s in secrets if len(s) >= _SHORTEST_SECRET), key=len, reverse=True)
    words = "|".join(map(re.escape, ordered)) or "(?!)"
    pattern = re.compile(rf"(?<![A-Za-z0-9])({words})(?![A-Za-z0-9])")

    def scrub(value: Any, field: str) -> Any:
        if isinstance(value, msgspec.Struct):
            fields = {name: scrub(getattr(value, name), name) for name in value.__struct_fields__}
            return msgspec.structs.replace(value, **fields)
        if field in ("serial", "wwid", "destination"):
            return None
        if field in ("host_name", "address"):
            return ""
        if isinstance(value, list) and field not in ("timeline", "each_run"):
            return [scrub(item, field) for item in value]
        return (
            pattern.sub("[hidden]", value)
            if isinstance(value, str) and field in _CAN_QUOTE
            else value
        )

    scrubbed: Result = scrub(result, "")
    return scrubbed

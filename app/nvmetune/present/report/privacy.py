"""Takes out of results whatever identifies a machine or its user.

What has a field of its own is dropped. In all other text it gives way to a stand-in.
"""

import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from nvmetune.checklist.finding import Finding
from nvmetune.importing import wording
from nvmetune.machine.io_sources import Source
from nvmetune.machine.look.model import Cap, CopiedFile, FileSystem, Layer, LinkErrors, Look
from nvmetune.machine.summary import DriveSummary, MachineSummary, NamespaceSummary
from nvmetune.machine.target_summary import TargetKind, TargetSummary
from nvmetune.present.report import vendor
from nvmetune.present.report.measured_drives import without_other_drives
from nvmetune.present.report.stand_ins import StandIns
from nvmetune.results.caveats import Caveat
from nvmetune.results.conditions import Conditions
from nvmetune.results.keys import Facet, Layout, label_of
from nvmetune.results.model import Point, Result, Slice, Verdict
from nvmetune.tuning.changes import ChangeLine
from nvmetune_core.ids import Id

_Hide = Callable[[str], str]

#: Fields that hold nothing but an identifier, each with what takes its place.
_DROPPED: dict[str, Any] = {
    "host_name": "",
    "address": "",
    "destination": None,
    "serial": None,
    "wwid": None,
    "volume_name": None,
    "awaits_end_of_boot": None,
    "request": {},
    "exported": [],
    "mounts": [],
    "private_names": {},
    "look": None,
}
_NAMES_IN_A_LOOK: dict[tuple[type, str], str] = {
    (Layer, "volume_name"): "volume",
    (FileSystem, "mount_point"): "path",
    (CopiedFile, "name"): "file",
    (Cap, "group"): "unit",
    (Cap, "old_file"): "path",
}
#: Fields that decide a verdict or a diagnosis, and versions, which can look like addresses.
_CODES = {
    *("study", "kind", "engine", "engines", "workload", "metric", "verdict", "profile"),
    *("id", "tunable", "status", "state", "attachment", "roles", "file_system"),
    *("release", "version", "bios", "firmware", "program", "tool"),
    *("certainty", "fix", "ruled_out"),
}
#: What nvmetune words by itself. Any other field, such as a new one, counts as quoting others.
_OWN_FIELDS = {
    "title",
    "notes",
    "conclusion",
    "explanation",
    "label",
    "key",
    "limits",
    "offer",
}
_OWN_PARTS = (Point, Verdict, Finding, ChangeLine, MachineSummary, TargetSummary)

_HOME = re.compile(r"(?:/var|/usr)?/home/([^/]+)|(?:/run)?/media/([^/]+)/")


def anonymous(results: Sequence[Result], for_vendor: bool = False) -> list[Result]:
    """Results that are shown together share their stand-ins, and so compare as before.

    A vendor learns the measured drives' serial numbers, and nothing of any other drive.
    """
    hider = _Hider(stand_ins_for(results), for_vendor)
    if for_vendor:
        results = [without_other_drives(result) for result in results]
    return [hider.result(result) for result in results]


def anonymous_with_its_look(result: Result) -> Result:
    """`why` can then answer from it anew."""
    hider = _Hider(stand_ins_for([result]), for_vendor=False)
    return replace(hider.result(result), look=result.look and hider.look(result.look))


def stand_ins_for(results: Sequence[Result]) -> StandIns:
    return StandIns(
        [path for result in results for path in _paths(result)],
        {name: kind for result in results for name, kind in _names(result) if name},
    )


class _Hider:
    def __init__(self, stand_ins: StandIns, for_vendor: bool) -> None:
        self._stand_ins = stand_ins
        self._for_vendor = for_vendor

    def result(self, result: Result) -> Result:
        for target in result.targets:  # Numbers them in the targets' order.
            self._stand_ins.in_code(target.path)
        if result.layout is Layout.IMPORTED:
            result = _without_file_names(result)
        if result.layout is Layout.USERS_OWN:
            result = self._with_users_words_hidden(result)
        hidden: Result = self._value(result, self._stand_ins.in_any_words)
        return hidden

    def look(self, look: Look) -> Look:
        hidden: Look = self._value(look, self._stand_ins.in_any_words)
        return hidden

    def _with_users_words_hidden(self, result: Result) -> Result:
        """The title, and the names and the text of a job file's sections, are the user's."""
        hide = self._stand_ins.in_any_words
        labels = {}
        points = []
        for point in (*result.points, *result.totals):
            if Facet.STEP not in point.key:
                points.append(point)
                continue
            key = point.key | {Facet.STEP: hide(point.key[Facet.STEP])}
            labels[point.label] = label_of(key)
            points.append(
                replace(
                    point,
                    key=key,
                    label=label_of(key),
                    step=hide(point.step),
                    series=hide(point.series),
                    job=hide(point.job),
                )
            )
        limits = [replace(c, label=labels.get(c.label, c.label)) for c in result.limits]
        conclusion = result.conclusion
        if labels and conclusion:
            conclusion = hide(conclusion)
        return replace(
            result,
            title=hide(result.title),
            points=points[: len(result.points)],
            totals=points[len(result.points) :],
            limits=limits,
            conclusion=conclusion,
        )

    def _value(self, value: Any, hide: _Hide) -> Any:
        if isinstance(value, Id):
            return value
        if isinstance(value, str):
            return hide(value)
        if isinstance(value, list):
            return [self._value(item, hide) for item in value]
        if isinstance(value, dict):
            return {self._value(k, hide): self._value(v, hide) for k, v in value.items()}
        if not isinstance(value, Struct) or isinstance(value, Slice):  # Slices hold only figures.
            return value
        if isinstance(value, _OWN_PARTS):
            hide = self._stand_ins.in_own_words
        fields = {name: self._field(value, name, hide) for name in value.__struct_fields__}
        return replace(value, **fields)

    def _field(self, owner: Struct, name: str, hide: _Hide) -> Any:
        value = getattr(owner, name)
        if isinstance(owner, DriveSummary) and name == "serial" and self._for_vendor:
            return value
        if kind := _NAMES_IN_A_LOOK.get((type(owner), name)):
            return self._stand_ins.of(kind, value) if value not in ("", "/") else value
        if isinstance(owner, LinkErrors):  # Its address is a place on the PCI bus.
            return value
        if name in _DROPPED:
            return _DROPPED[name]
        if isinstance(owner, NamespaceSummary) and name == "in_use":
            return ["in use"] if value else []
        if isinstance(owner, TargetSummary) and name == "path" and owner.kind is TargetKind.FOLDER:
            return self._stand_ins.of_path(value)
        if isinstance(owner, Conditions) and name == "devices" and value:
            return list(map(self._device, value))
        if isinstance(owner, Conditions) and name == "mount_point" and value:
            return self._stand_ins.of_path(value)
        if isinstance(owner, Source) and name in ("name", "unit") and value:
            return self._stand_ins.of("unit" if value == owner.unit else "program", value)
        if isinstance(owner, Caveat) and name == "arguments":  # Code asks for them by name.
            return {self._stand_ins.in_code(key): hide(words) for key, words in value.items()}
        if isinstance(owner, Point) and name == "raw":
            return list(self._raw_reports(value)) if self._for_vendor else []
        if name in _CODES or (isinstance(owner, Conditions) and name == "kernel"):
            hide = self._stand_ins.in_code
        elif name in _OWN_FIELDS:
            hide = self._stand_ins.in_own_words
        return self._value(value, hide)

    def _device(self, identity: str) -> str:
        """A WWID can be of any form, and often holds the serial number."""
        if identity.startswith("/"):
            return self._stand_ins.of_path(identity)
        return self._stand_ins.of("id", identity)

    def _raw_reports(self, reports: list[bytes]) -> Iterator[bytes]:
        for packed in reports:
            if report := vendor.unpacked(packed):
                text = self._stand_ins.in_own_words(report.decode(errors="replace"))
                yield zlib.compress(text.encode())
            else:  # What cannot be read cannot be checked. Its place keeps the runs' numbers.
                yield b""


def _without_file_names(result: Result) -> Result:
    files = [
        replace(file, name=f"File {number}") for number, file in enumerate(result.imported_files, 1)
    ]
    return replace(
        result,
        imported_files=files,
        title="Imported results",
        notes=wording.notes_on(files),
        ended_by=wording.interruption_of(files),
    )


def _paths(result: Result) -> Iterator[str]:
    for target in result.targets:
        if target.kind is TargetKind.FOLDER:
            yield target.path
    for point in result.points:
        if point.conditions and point.conditions.mount_point:
            yield point.conditions.mount_point
    devices = {each.path for each in result.targets if each.kind is not TargetKind.FOLDER}
    checked = (finding.target for finding in result.findings if finding.target)
    yield from (path for path in checked if path not in devices)
    for drive in result.all_drives():
        for namespace in drive.namespaces:
            yield from namespace.mounts


def _names(result: Result) -> Iterator[tuple[str | None, str]]:
    """Each name that the result knows, and what it names."""
    hosts = [result.host_name, *(end.host_name for end in result.ends)]
    for destination in _destinations(result):
        user, _, host = destination.removeprefix("ssh://").rpartition("@")
        hosts.append(host)
        yield user, "user"
    for host in hosts:
        yield host, "host"
        yield host.partition(".")[0], "host"
    for path in _paths(result):
        if home := _HOME.match(path):
            yield home[1] or home[2], "user"
    yield result.address, "address"
    for target in result.targets:
        yield target.wwid, "id"
        yield target.volume_name, "volume"
    for end in result.ends:
        for wwid in end.exported:
            yield wwid, "id"
    for drive in result.all_drives():
        yield drive.serial, "serial"
        for namespace in drive.namespaces:
            yield namespace.wwid, "id"
    yield from result.private_names.items()


def _destinations(result: Result) -> list[str]:
    """A machine that never answered is only in the request."""
    initiators = result.request.get("initiator_hosts")
    named = [result.request.get("target_host"), *(end.destination for end in result.ends)]
    if isinstance(initiators, list | tuple):
        named += initiators
    return [name for name in named if isinstance(name, str)]

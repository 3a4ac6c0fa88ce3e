"""A result but for the bulk of its figures, which are passed over and not decoded."""

import msgspec

from nvmetune.machine.target_summary import TargetSummary
from nvmetune.results import migration, store
from nvmetune.results.caveats import Caveat
from nvmetune.results.keys import Facet, Layout
from nvmetune.results.model import TRANSFERS, Amount, Count, Point, Result, Stats


class _Namespace(msgspec.Struct):
    wwid: str | None = None


class DriveOutline(msgspec.Struct):
    controller: str | None = None
    serial: str | None = None
    namespaces: list[_Namespace] = []


class _Machine(msgspec.Struct):
    drives: list[DriveOutline] = []


class _Rates(msgspec.Struct):
    iops: Amount = 0
    mib_s: Amount = 0


class _Point(msgspec.Struct):
    label: str = ""
    engine: str = ""
    block_size: Count = 0
    workload: str = ""
    read: _Rates | None = None
    write: _Rates | None = None
    trim: _Rates | None = None
    mixed: _Rates | None = None
    warnings: list[str] = []
    voided_by: list[str] = []
    caveats: list[Caveat] = []
    key: dict[Facet, str] = {}
    total: Count | None = None


class _Outline(msgspec.Struct):
    format: int
    study: str
    complete: bool
    points: list[_Point]
    title: str = ""
    started: str = ""
    name: str = ""
    note: str = ""
    layout: Layout = Layout.PLAIN
    targets: list[TargetSummary] = []
    totals: list[_Point] = []
    machine: _Machine | None = None
    changes: list[msgspec.Raw] | None = None


class Outline(msgspec.Struct):
    #: Its points have their rates and caveats, and nothing else.
    result: Result
    drives: list[DriveOutline]
    is_tuned: bool | None


def read_outline(path: str) -> Outline:
    stored = store.result_file(path, _Outline).read()
    result = Result(
        format=stored.format,
        study=stored.study,
        complete=stored.complete,
        machine=None,
        points=list(map(_point, stored.points)),
        totals=list(map(_point, stored.totals)),
        title=stored.title,
        started=stored.started,
        targets=stored.targets,
        name=stored.name,
        note=stored.note,
        layout=stored.layout,
    )
    migration.migrate(result)
    drives = stored.machine.drives if stored.machine else []
    return Outline(result, drives, None if stored.changes is None else bool(stored.changes))


def _point(stored: _Point) -> Point:
    point = Point(
        label=stored.label,
        engine=stored.engine,
        jobs=0,
        iodepth=0,
        block_size=stored.block_size,
        runs=0,
        workload=stored.workload,
        warnings=stored.warnings,
        voided_by=stored.voided_by,
        caveats=stored.caveats,
        key=stored.key,
        total=stored.total,
    )
    for direction in TRANSFERS:
        if rates := getattr(stored, direction):
            stats = Stats(rates.iops, rates.mib_s, mean_us=None, samples=0, percentiles_us={})
            setattr(point, direction, stats)
    return point

"""Finds the points that differ only in their block size, in a result of any kind."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from msgspec.structs import replace

from nvmetune.present.charts import rates
from nvmetune.present.charts.model import Chart
from nvmetune.results.keys import Axis, Facet, label_of
from nvmetune.results.model import Point
from nvmetune_core.fio.workloads import WORKLOADS

_NAMED_TOO = (Facet.ARM, Facet.ENGINE, Facet.JOBS, Facet.COUNT, Facet.TARGET)


def with_block_sweeps(charts: Sequence[Chart], points: Sequence[Point], axis: str) -> list[Chart]:
    """Their chart leads, unless the study varied the depth more than the block size."""
    swept = _swept([point for point in points if (point.axis or axis) != Axis.BLOCK_SIZE])
    if not swept:
        return list(charts)
    own = rates.speed_by_block_size(swept)
    if len({point.depth for point in swept}) > len({point.block_size for point in swept}):
        return [*charts, own]
    return [own, *charts]


def _swept(points: Sequence[Point]) -> list[Point]:
    """Copies of them, each on its curve against block size."""
    alike: dict[Hashable, list[Point]] = defaultdict(list)
    for point in points:
        if point.iops and point.block_size and point.workload:
            alike[_name(point), point.engine, point.jobs, point.target].append(point)
    curves = [each for each in alike.values() if len({p.block_size for p in each}) == len(each) > 1]
    names = [_name(curve[0]) for curve in curves]
    swept = []
    for name, curve in zip(names, curves, strict=True):
        first = curve[0]
        series = name if names.count(name) == 1 else f"{name}, {first.engine} × {first.jobs}"
        swept += [
            replace(
                point, series=series, x=point.block_size / 1024, axis=Axis.BLOCK_SIZE, knee=False
            )
            for point in curve
        ]
    return swept


def _name(point: Point) -> str:
    workload = WORKLOADS[point.workload].title if point.workload in WORKLOADS else point.workload
    key = {Facet.LOAD: workload.capitalize(), Facet.DEPTH: f"QD {point.depth}"}
    key |= {facet: point.key[facet] for facet in _NAMED_TOO if facet in point.key}
    if point.offered_iops:
        key[Facet.STEP] = f"{point.offered_iops} IOPS offered"
    return label_of(key)

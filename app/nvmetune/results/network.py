"""What follows from a network study's points: the bit rate, and what each end's cores achieve."""

from collections.abc import Sequence

from nvmetune.results.keys import Facet, without
from nvmetune.results.model import Point

#: By the figure that counts an end's busy cores: that of its IOPS for each.
PER_CORE = {
    "target_cores": "iops_per_target_core",
    "host_cores": "iops_per_host_core",
    "both_cores": "iops_per_core_of_both",
}
GBIT_S = "gbit_s"
#: Of a point with SPDK at an end: its IOPS for each core there, over the kernel's.
RELATIVE = "iops_per_core_over_kernels"
#: 1 where the target is SPDK's, and 0 where it is the kernel's.
SPDK_TARGET = "spdk_target"


def add_network_figures(points: Sequence[Point]) -> None:
    for point in points:
        point.figures |= network_figures(point, points)


def network_figures(point: Point, points: Sequence[Point]) -> dict[str, float]:
    """Gb/s are of data alone. A void point has none of these."""
    if point.is_void:
        return {}
    figures = {GBIT_S: round(point.mb_s * 8 / 1000, 3)}
    for cores, name in PER_CORE.items():
        if rate := _per_core(point, cores):
            figures[name] = round(rate, 1)
    if relative := _over_the_kernels(point, points):
        figures[RELATIVE] = round(relative, 3)
    return figures


def _per_core(point: Point, *ends: str) -> float:
    cores = sum(point.figures.get(end, 0) for end in ends)
    return point.iops / cores if cores else 0


def _over_the_kernels(point: Point, points: Sequence[Point]) -> float:
    """Against the same load with the kernel at every end, by the cores of the ends that differ."""
    ends = ["both_cores"]
    if point.figures.get(SPDK_TARGET):
        ends.append("target_cores")
    twins = [each for each in points if _is_twin(point, each) and not each.is_void]
    kernels = min(twins, key=lambda each: each.traits.spdk, default=None)
    if not kernels or kernels is point:
        return 0
    if point.traits.spdk and not kernels.traits.spdk:
        ends.append("host_cores")
    rate = _per_core(kernels, *ends) if len(ends) > 1 else 0
    return _per_core(point, *ends) / rate if rate else 0


def _is_twin(point: Point, other: Point) -> bool:
    same_load = without(point.key, Facet.ARM) == without(other.key, Facet.ARM)
    return same_load and other.figures.get(SPDK_TARGET) == 0

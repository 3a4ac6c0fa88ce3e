"""How fast a point could have been. Which ceiling it met is for the causes to say."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from nvmetune.results.cpu_use import busy_share
from nvmetune.results.model import Point
from nvmetune.units import format_number
from nvmetune_core.fio.workloads import WORKLOADS, Order

LARGE_BLOCK_BYTES = 64 << 10
_RATED_RANDOM_BLOCK_BYTES = 4096


class Ceilings(NamedTuple):
    """In IOPS at the point's own block size. What is not known is None."""

    link: float | None
    uplink: float | None
    cpu: float | None
    rated: float | None


def ceilings_of(point: Point, rated: Mapping[str, float]) -> Ceilings:
    """A link's is an estimate, which a measurement above it corrects."""
    own = point.own_link_iops
    joint = point.link_limit_iops
    uplink = None
    if joint and own and joint < own:
        uplink = max(joint, point.iops)
    return Ceilings(
        link=max(own, point.iops) if own else None,
        uplink=uplink,
        cpu=_cpu_ceiling(point),
        rated=_rated_iops(point, rated),
    )


def _cpu_ceiling(point: Point) -> float | None:
    if point.traits.spins or not point.cpu_percent:
        return None
    return point.iops / busy_share(point)


def _rated_iops(point: Point, rated: Mapping[str, float]) -> float | None:
    """A box's figures hold only for the block sizes that they are measured with."""
    rating = rated.get(point.workload)
    if not rating or point.workload not in WORKLOADS:
        return None
    if WORKLOADS[point.workload].order is Order.RANDOM:
        return rating if point.block_size == _RATED_RANDOM_BLOCK_BYTES else None
    return rating * 1e6 / point.block_size if point.block_size >= LARGE_BLOCK_BYTES else None


def has_large_blocks(point: Point) -> bool:
    """Large blocks go by MB/s, and small ones by IOPS."""
    return point.block_size >= LARGE_BLOCK_BYTES


def rate_text(point: Point, iops: float | None) -> str:
    if iops is None:
        return "–"
    return _with_unit(point, float(f"{_in_its_unit(point, iops):.4g}"))


def ceiling_text(point: Point, iops: float | None) -> str:
    """To two digits, and never rounded to below what was measured."""
    if not iops:
        return "–"
    rate = float(f"{_in_its_unit(point, iops):.2g}")
    measured = _measured(point)
    if rate < round(measured, 2):
        step = 10 ** (math.floor(math.log10(measured)) - 1)
        rate = math.ceil(measured / step) * step
    return _with_unit(point, rate)


def measured_text(point: Point) -> str:
    return _with_unit(point, _measured(point))


def _measured(point: Point) -> float:
    return point.mb_s if has_large_blocks(point) else point.iops


def _in_its_unit(point: Point, iops: float) -> float:
    return iops * point.block_size / 1e6 if has_large_blocks(point) else iops


def _with_unit(point: Point, rate: float) -> str:
    return f"{format_number(rate)} {'MB/s' if has_large_blocks(point) else 'IOPS'}"


def share_of(point: Point, ceiling: float | None) -> float:
    """How much of a ceiling the point used: 0 of one that is not known."""
    return point.iops / ceiling if ceiling else 0

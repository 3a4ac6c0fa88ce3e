"""How fast a point could have been, and which ceiling it met."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from nvmetune.errors import BadInput
from nvmetune.results.model import Point, Result
from nvmetune.units import format_number, format_size
from nvmetune_core.errors import printable
from nvmetune_core.machine.cpus import parse_cpu_list

#: By workload. Sequential ones are in MB/s and random ones in IOPS, as on the box.
RATED_NAMES = ("read", "write", "randread", "randwrite")
RATED_EXAMPLE = "read=7000,write=5000,randread=1M,randwrite=800k"
_AT_THE_LINK, _AT_THE_RATING, _AT_THE_CPU = 0.85, 0.9, 0.9
_BEYOND_THE_LINK = 1.15
_LARGE_BLOCK_BYTES = 64 << 10
_RATING = re.compile(
    r"\s*(?:([a-z]+)\s*=)?\s*([0-9][0-9,]{0,12}(?:\.[0-9]+)?) ?([kKM]?)(?: ?(?:MB/s|IOPS))?\s*"
)
_LAYER_WARNING = re.compile(r"include the cost of the (.+) in the path")


class Ceilings(NamedTuple):
    """In IOPS at the point's own block size. What is not known is None."""

    link: float | None
    uplink: float | None
    cpu: float | None
    rated: float | None


class Cause(NamedTuple):
    name: str
    evidence: str


def parse_rated(text: str) -> dict[str, float]:
    rated = {}
    for part in filter(str.strip, re.split(r"[;,](?![0-9]{3}\b)", text)):
        match = _RATING.fullmatch(part)
        name = (match[1] or "read") if match else ""
        if (
            not match
            or name not in RATED_NAMES
            or name in rated
            or not float(match[2].replace(",", ""))
        ):
            raise BadInput(
                f"'{printable(part.strip())}' is not a rated figure. Give MB/s for sequential ones "
                f"and IOPS for random ones, each once: {RATED_EXAMPLE}"
            )
        rated[name] = (
            float(match[2].replace(",", "")) * {"": 1, "K": 1e3, "M": 1e6}[match[3].upper()]
        )
    return rated


def ceilings_of(point: Point, rated: Mapping[str, float]) -> Ceilings:
    own, joint = point.own_link_iops, point.link_limit_iops
    spins = point.engine.startswith("spdk") or "hipri" in point.job or "sqthread_poll" in point.job
    cores = min(point.jobs, len(parse_cpu_list(point.cpus)) or point.jobs)
    busy = (point.cpu_percent or 0) / 100 / (cores or 1)
    rating = rated.get(point.workload)
    if rating and "rand" not in point.workload:
        rating = rating * 1e6 / point.block_size if point.block_size >= _LARGE_BLOCK_BYTES else None
    elif point.block_size != 4096:
        rating = None
    return Ceilings(
        own,
        joint if joint and own and joint < own else None,
        point.iops / min(busy, 1) if busy and not spins else None,
        rating,
    )


def rate_text(point: Point, iops: float | None, digits: int = 4) -> str:
    """Large blocks go by MB/s, and small ones by IOPS."""
    if iops is None:
        return "–"
    large = point.block_size >= _LARGE_BLOCK_BYTES
    rate = float(f"{iops * point.block_size / 1e6 if large else iops:.{digits}g}")
    return f"{format_number(rate)} {'MB/s' if large else 'IOPS'}"


def measured_text(point: Point) -> str:
    large = point.block_size >= _LARGE_BLOCK_BYTES
    return f"{format_number(point.mb_s)} MB/s" if large else f"{format_number(point.iops)} IOPS"


def cause_of(point: Point, rated: Mapping[str, float]) -> Cause:
    link, uplink, cpu, rating = ceilings = ceilings_of(point, rated)
    shares = Ceilings(*(ceiling and point.iops / ceiling for ceiling in ceilings))
    if point.engine == "null" or any("touches no drive" in warning for warning in point.voided_by):
        return Cause("the CPU", "no drive was involved")
    if (shares.link or 0) > _BEYOND_THE_LINK or any("cache answered" in w for w in point.voided_by):
        return Cause("a cache", "the requests did not reach the drive")
    if any("temperature limit" in warning for warning in point.warnings):
        return Cause("heat", f"the drive reached {point.celsius or 0:.0f} °C, its limit")
    for name, ceiling, share in (
        ("a shared uplink", uplink, shares.uplink),
        ("the PCIe link", link, shares.link),
    ):
        if share and share >= _AT_THE_LINK:
            return Cause(name, f"it carries about {rate_text(point, ceiling, 2)} at most")
    if shares.rated and shares.rated >= _AT_THE_RATING:
        return Cause(
            "the drive itself",
            f"that is {shares.rated:.0%} of its rated {rate_text(point, rating)}",
        )
    if cpu and point.iops / cpu >= _AT_THE_CPU:
        return Cause("the CPU", f"the load kept its cores {point.iops / cpu:.0%} busy")
    room = _room(shares)
    if point.jobs * point.iodepth == 1:
        return Cause("the wait for each answer", f"only one request was in flight, and {room}")
    if layers := [match[1] for match in map(_LAYER_WARNING.search, point.warnings) if match]:
        return Cause(
            f"the drive or the {layers[0]} on it", f"{room}; the layers study tells them apart"
        )
    if point.engine.startswith("spdk"):
        return Cause("the drive or SPDK's cores", f"{room}; the cores study tells them apart")
    if shares.link is None or shares.cpu is None:
        return Cause("probably the drive itself", room)
    return Cause("the drive itself", room)


def explain(result: Result) -> str | None:
    """Of the point that moved the most data, since that is the figure on the box."""
    points = [point for point in result.points if point.iops]
    if not points:
        return None
    reads = [point for point in points if point.workload == "read"]
    point = max(reads or points, key=lambda point: point.mb_s)
    if drop := result.drop:
        cause = "heat" if drop.hot else "the drive itself"
        why = "it was at its temperature limit" if drop.hot else "the same load ran faster before"
        return (
            f"The limit is {cause}: it slowed to {format_number(drop.sustained_mb_s)} MB/s after "
            f"{format_size(drop.after_bytes)}, and {why}."
        )
    name, evidence = cause_of(point, result.rated)
    rating = ceilings_of(point, result.rated).rated
    short = ""
    if rating and point.iops < _AT_THE_RATING * rating:
        short = f", against a rated {rate_text(point, rating)}"
    rate = measured_text(point)
    return f"At {rate} ({point.label}{short}), the limit is {name}: {evidence}."


def _room(shares: Ceilings) -> str:
    link = "its link's speed is not known"
    if share := shares.uplink or shares.link:
        link = f"the link was {share:.0%} full"
    return link + (f" and the cores were {shares.cpu:.0%} busy" if shares.cpu else "")

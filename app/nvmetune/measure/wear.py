"""How much a study writes to each drive, and the budget that holds unless the user says yes.

Only scratch files and swap count. A whole drive is written only once its serial number is given.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nvmetune.machine.target import Target
from nvmetune.units import format_size
from nvmetune_core.errors import Refused
from nvmetune_core.fio.stream import Stream

WRITE_BUDGET_BYTES = 50 * 10**9
#: What is shared out among runs. The rest allows for the rounding in fio's reports.
SHARED_OUT_BYTES = 48 * 10**9
_FASTEST_LINK_MB_S = 14_000  # PCIe 5.0 x4, for a drive whose link is not known.
#: Small writes seldom come faster than this, far below what the link could carry.
_USUAL_WRITE_IOPS = 200_000
#: A run whose length the user has left to the study may be cut to this share of its usual bytes.
_SHORTEST_SHARE = 0.2


class Writing(NamedTuple):
    """What one step of a study writes to one target, over all of its runs."""

    target: Target
    most_bytes: float
    #: What a fast drive would take. Where this is less than the most, the runs can be capped.
    usual_bytes: float


def link_bytes_s(target: Target) -> float:
    return 1e6 * (target.limit_mb_s or _FASTEST_LINK_MB_S * len(target.members))


def link_bytes(target: Target, stream: Stream) -> float:
    """What one run could write through the links: a drive is seldom that fast."""
    share = _written_share(stream)
    # A link carries its full rate each way, so the commoner direction of a mix fills it first.
    bytes_s = link_bytes_s(target) / max(share, 1 - share)
    if stream.rate_iops:
        bytes_s = min(bytes_s, stream.rate_iops * stream.block_bytes)
    if stream.pause_us:
        bytes_s = min(bytes_s, stream.jobs * stream.block_bytes * 1e6 / stream.pause_us)
    by_time = (stream.runtime_ms + stream.ramp_ms) / 1000 * bytes_s
    if stream.kind.appends:
        by_time = min(by_time, stream.own_file_bytes(target.span_bytes))
    return min(by_time, stream.most_bytes or by_time) * share


def usual_bytes(target: Target, stream: Stream) -> float:
    if stream.most_bytes or stream.rate_iops or stream.kind.buffered:
        return link_bytes(target, stream)
    seconds = (stream.runtime_ms + stream.ramp_ms) / 1000
    by_rate = seconds * _USUAL_WRITE_IOPS * len(target.members) * stream.block_bytes
    return min(by_rate * _written_share(stream), link_bytes(target, stream))


def _written_share(stream: Stream) -> float:
    return 1 - stream.kind.read_percent / 100


def shares_of(target: Target) -> dict[str, float]:
    """The drives that it wears, each with the share of its writes that may land there."""
    shares: dict[str, float] = defaultdict(float)
    for member in target.members:
        if not member.is_drive:
            for drive in _drives_under(member):
                shares[drive] += 1 / len(target.members)
    return shares


def _drives_under(target: Target) -> set[str]:
    """Behind a mirror each of them takes every write, so each is charged in full."""
    controllers = {route.namespace.name: route.drive.name for route in target.routes}
    disks = {block.name for block in target.disks} or set(controllers)
    if disks:
        return {controllers.get(disk, disk) for disk in disks}
    return {f"the drive under {target.mount.folder if target.mount else target.name}"}


class WritePlan:
    """Where the links could carry too much and a drive seldom would, it caps each run's bytes."""

    def __init__(self, writings: Sequence[Writing], may_shorten: bool) -> None:
        self._writings = writings
        most: dict[str, float] = defaultdict(float)
        fixed: dict[str, float] = defaultdict(float)
        usual: dict[str, float] = defaultdict(float)
        for writing in writings:
            for drive, share in shares_of(writing.target).items():
                most[drive] += writing.most_bytes * share
                if writing.usual_bytes < writing.most_bytes:
                    usual[drive] += writing.usual_bytes * share
                else:
                    fixed[drive] += writing.most_bytes * share
        #: By drive: how many times its usual bytes a run may write.
        self.headroom: dict[str, float] = {}
        #: By drive: the most that it would take, where no cap can keep that within the budget.
        self.over_budget: dict[str, float] = {}
        least_headroom = _SHORTEST_SHARE if may_shorten else 1
        for drive, most_bytes in most.items():
            if most_bytes <= WRITE_BUDGET_BYTES:
                continue
            if fixed[drive] + usual[drive] * least_headroom <= SHARED_OUT_BYTES:
                self.headroom[drive] = (SHARED_OUT_BYTES - fixed[drive]) / usual[drive]
            else:
                self.over_budget[drive] = most_bytes

    def most_bytes(self, capped: bool) -> float:
        total = 0.0
        for writing in self._writings:
            headroom = _headroom_of(writing.target, self.headroom)
            if capped and headroom and writing.usual_bytes < writing.most_bytes:
                total += min(writing.most_bytes, writing.usual_bytes * headroom)
            else:
                total += writing.most_bytes
        return total


def _headroom_of(target: Target, headroom: Mapping[str, float]) -> float | None:
    return min((headroom[drive] for drive in shares_of(target) if drive in headroom), default=None)


class WriteBudget:
    """Holds a running study to its plan, and stops one that goes beyond the budget anyway."""

    def __init__(self, headroom: Mapping[str, float], is_lifted: bool = False) -> None:
        """A budget that the user has lifted caps and stops nothing."""
        self._headroom = {} if is_lifted else headroom
        self._is_lifted = is_lifted
        self._written_bytes: dict[str, float] = defaultdict(float)

    def cap_bytes(self, target: Target, stream: Stream) -> float | None:
        """The most that one run with its warm-up may read and write. None if it needs no cap."""
        headroom = _headroom_of(target, self._headroom)
        if not headroom or not stream.writes:
            return None
        usual = usual_bytes(target, stream)
        most = link_bytes(target, stream)
        if usual < most and usual * headroom < most:
            return usual * headroom / _written_share(stream)
        return None

    def check(self, target: Target, more_bytes: float) -> None:
        if self._is_lifted:
            return
        for drive, share in shares_of(target).items():
            if self._written_bytes[drive] + more_bytes * share > WRITE_BUDGET_BYTES:
                raise Refused(
                    f"Writing over {format_size(WRITE_BUDGET_BYTES)} wears {drive}, and needs a "
                    "yes. Give --yes, or choose a smaller or shorter study."
                )

    def count(self, target: Target, written_bytes: float) -> None:
        for drive, share in shares_of(target).items():
            self._written_bytes[drive] += written_bytes * share

"""How busy each end was during a run, and whether one that should have had room was full."""

import time
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from nvmetune.measure.backends.fabric.both_ends import BothEnds
from nvmetune.measure.backends.fabric.ends import End
from nvmetune.measure.backends.fabric.facts import BusySeconds
from nvmetune.measure.backends.fabric.jobs import FabricJob
from nvmetune.measure.samples import Sample
from nvmetune.results import caveats
from nvmetune.results.caveats import Caveat
from nvmetune_core.fabric import SPDK

_BETWEEN_READINGS_S = 0.9
_FULL = 0.9
_ROOMY = 0.7
#: A CPU that is this busy is one of those that carry the kernel's target.
_AT_WORK = 0.5


class _Reading(NamedTuple):
    at_s: float
    seconds: Mapping[End, BusySeconds]


class BusyEnds:
    """Made just before a run. SPDK's target is asked only then and afterwards."""

    def __init__(self, both: BothEnds, job: FabricJob) -> None:
        self._both = both
        self._job = job
        self._first: _Reading | None = None
        self._last: _Reading | None = None
        self._spdk_target = both.target if job.wiring.target_stack == SPDK else None
        self._work_s = self._target_work_s()

    def see(self, sample: Sample) -> None:
        now_s = time.monotonic()
        is_due = not self._last or now_s - self._last.at_s >= _BETWEEN_READINGS_S
        has_ended = sample.tallies and self._job.stream.traits.latencies_come_last
        if is_due and not sample.is_warm_up and not has_ended:
            self._last = _Reading(now_s, {end: end.busy_seconds() for end in self._both.facts})
            self._first = self._first or self._last

    def finish(self, cpus: Mapping[End, Sequence[int]]) -> tuple[dict[str, float], list[Caveat]]:
        """The point's figures and caveats. `cpus` has those of each initiator's load."""
        both = self._both
        shares = self._shares()
        figures: dict[str, float] = {}
        for end, own in shares.items():
            name = "host_cores"
            if end is both.target:
                name = "both_cores" if end in both.initiators else "target_cores"
            figures[name] = figures.get(name, 0) + sum(own.values())
        target_share = self._target_share(shares)
        if self._spdk_target and target_share is not None:
            figures["target_work_share"] = target_share
        return figures, list(self._caveats(shares, cpus, target_share))

    def _shares(self) -> dict[End, dict[int, float]]:
        """Of the time, for each CPU of each end."""
        first, last = self._first, self._last
        if not first or not last or first is last:
            return {}
        seconds = last.at_s - first.at_s
        return {
            end: {int(cpu): (now[cpu] - before[cpu]) / seconds for cpu in now.keys() & before}
            for end, now in last.seconds.items()
            if (before := first.seconds[end]) and now
        }

    def _target_work_s(self) -> float:
        return self._spdk_target.helper.target_work_s() if self._spdk_target else 0

    def _target_share(self, shares: Mapping[End, Mapping[int, float]]) -> float | None:
        target = self._both.target
        if self._spdk_target:
            cores = len(self._job.wiring.target_cpus)
            return min(1, (self._target_work_s() - self._work_s) / self._job.seconds / cores)
        if not target or target not in shares or target in self._both.initiators:
            return None
        return fmean([share for share in shares[target].values() if share >= _AT_WORK] or [0])

    def _caveats(
        self,
        shares: Mapping[End, Mapping[int, float]],
        cpus: Mapping[End, Sequence[int]],
        target_share: float | None,
    ) -> Iterator[Caveat]:
        job = self._job
        if not job.studies_target:
            if target_share is not None and target_share >= _FULL:
                yield caveats.TARGET_WAS_FULL()
        elif job.stream.traits.spins:  # Its own cores cannot tell.
            if target_share is not None and target_share < _ROOMY:
                yield caveats.TARGET_HAD_ROOM()
        elif any(
            fmean(shares[end].get(cpu, 0) for cpu in own) >= _FULL
            for end, own in cpus.items()
            if end in shares
        ):
            yield caveats.INITIATOR_WAS_FULL()

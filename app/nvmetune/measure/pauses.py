"""Keeps only the reads before which the drive was really left alone."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from nvmetune.machine.target import Target
from nvmetune.measure.backend import Measurement
from nvmetune.measure.drive_activity import read_interrupts, read_requests
from nvmetune.measure.samples import Sample
from nvmetune.results import load_caveats
from nvmetune.results.tally import tally_from
from nvmetune_core.fio.stream import Stream
from nvmetune_core.system import System

_NEVER_SPLIT_BYTES = 4096


class _Stretch(NamedTuple):
    """From one of the load's reports to the next."""

    latencies: Counter[int]
    #: At its end, how far the kernel's count of the reads is ahead of the load's own.
    excess: int
    #: At its end, the count of all that the load never asks of a drive.
    other_requests: int


class PauseSieve:
    """fio's reports are cumulative, so two of them give the reads that came between."""

    def __init__(self, system: System, target: Target, stream: Stream) -> None:
        self._system = system
        self._target = target
        self._block_bytes = stream.block_bytes
        is_one_command = stream.block_bytes <= _NEVER_SPLIT_BYTES
        self._has_an_interrupt_each = is_one_command and not stream.traits.polled
        self._latencies: Counter[int] = Counter()
        self._stretches: list[_Stretch] = []
        self._is_counted = True
        self._note({})

    def see(self, sample: Sample) -> None:
        if tally := sample.tallies.get("read"):
            self._note(tally.latencies)

    def sift(self, measurement: Measurement) -> Measurement:
        kept: Counter[int] = Counter()
        dropped = 0
        is_first = True
        was_disturbed = False
        for stretch, is_disturbed in zip(self._stretches[1:], self._disturbances(), strict=True):
            was_disturbed |= is_disturbed
            if not stretch.latencies:
                continue
            if was_disturbed and not is_first:
                dropped += stretch.latencies.total()
            elif not is_first:  # No pause comes before the first read.
                kept += stretch.latencies
            is_first = False
            was_disturbed = is_disturbed  # The next read's pause began in this stretch.
        return self._with_only(measurement, kept, dropped)

    def _with_only(self, measurement: Measurement, kept: Counter[int], dropped: int) -> Measurement:
        found = list(measurement.caveats)
        if not self._is_counted:
            found.append(load_caveats.PAUSES_UNCHECKED())
        sample = measurement.sample
        if kept:
            whole = sample.tallies["read"]
            tally = tally_from(dict(kept), whole.seconds, self._block_bytes)
            tally = tally._replace(ios=whole.ios, moved_bytes=whole.moved_bytes)
            sample = sample._replace(tallies={"read": tally})
        else:
            found.append(load_caveats.NO_QUIET_PAUSE())
        totals = {"pauses_dropped": dropped}
        return replace(measurement, sample=sample, caveats=found, totals=totals)

    def _note(self, latencies: Mapping[int, int]) -> None:
        so_far = Counter(latencies)
        new = so_far - self._latencies
        self._latencies = so_far
        counts = read_requests(self._system, self._target, with_other_namespaces=True)
        interrupts = read_interrupts(self._system, self._target)
        other_requests = interrupts.of_commands if interrupts else 0
        excess = 0
        if counts:
            excess = counts.read_bytes - so_far.total() * self._block_bytes
            other_requests += counts.writes + counts.discards + counts.flushes
        elif interrupts and self._has_an_interrupt_each:
            excess = interrupts.of_requests - so_far.total()
        else:
            self._is_counted = False
        self._stretches.append(_Stretch(new, excess, other_requests))

    def _disturbances(self) -> list[bool]:
        """For each stretch, whether anything else used the drive in it.

        The disks are read a moment after the report, and may have more of the load's own reads by
        then. Only an excess that stays to the end is another program's.
        """
        backwards = accumulate((each.excess for each in reversed(self._stretches)), min)
        lasting = reversed(list(backwards))
        marks = zip(lasting, (each.other_requests for each in self._stretches), strict=True)
        return [before != after for before, after in pairwise(marks)]

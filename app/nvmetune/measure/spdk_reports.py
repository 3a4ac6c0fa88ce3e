"""The follower's reports of perf and bdevperf, as engine-neutral samples."""

import json
import re
from typing import Any

from nvmetune.importing import spdk_text
from nvmetune.importing.entries import Unreadable
from nvmetune.measure.samples import Sample
from nvmetune.results import histogram
from nvmetune.results.tally import Tally, tally_from
from nvmetune_core.fio.engines import Program
from nvmetune_core.fio.stream import Stream

_LIVE_LINE = re.compile(r"(\[warmup\])? *([0-9]+(?:\.[0-9]+)?) IOPS,")


class SpdkReports:
    """Reads one run's. SPDK keeps one histogram for both directions, so a mix is `mixed`."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        directions = stream.kind.directions
        self._direction = directions[0] if len(directions) == 1 else "mixed"
        self._first: tuple[float, float] | None = None
        self._busy_percent = 0.0

    def __call__(self, text: bytes) -> tuple[Sample | None, str]:
        try:
            report = json.loads(text)
            sample = self._sample(report)
        except (ValueError, KeyError, TypeError) as error:
            return Sample(clock_s=0, ios=0, error=f"its report could not be read ({error!r})"), ""
        # perf has gone by its last report, and its time with it.
        if sample.ios and report["cpu_s"] and not (report["ended"] and self._busy_percent):
            self._first = self._first or (report["clock_s"], report["cpu_s"])
            clock_s, cpu_s = self._first
            if report["clock_s"] > clock_s:
                self._busy_percent = 100 * (report["cpu_s"] - cpu_s) / (report["clock_s"] - clock_s)
        return sample._replace(user_percent=self._busy_percent / self._stream.jobs, raw=text), ""

    def _sample(self, report: dict[str, Any]) -> Sample:
        """Each second, perf prints that second's rate, and bdevperf the mean so far."""
        lines = _LIVE_LINE.findall(report["text"])
        rates = [float(rate) for _, rate in lines]
        ios = sum(rates)
        if rates and self._stream.traits.program is Program.BDEVPERF:
            ios = rates[-1] * len(rates)
        sample = Sample(clock_s=len(lines), ios=round(ios))
        if not report["ended"]:
            is_measured = bool(lines) and not (lines[-1][0] or report["is_warming_up"])
            return sample._replace(rate_only=is_measured)
        try:  # perf exits with 0 even where it found no drive.
            tally = self._tally(report["text"])
        except Unreadable as error:
            return sample._replace(error=f"what it printed {error}")
        return sample._replace(ios=round(tally.ios), tallies={self._direction: tally})

    def _tally(self, text: str) -> Tally:
        entries = spdk_text.read(text).entries
        rows = [stats for entry in entries for stats in entry.directions.values()]
        if not (latencies := histogram.merge(stats.histogram_ns for stats in rows)):
            raise Unreadable("has no histogram")
        seconds = self._stream.runtime_ms / 1e3
        block_bytes = self._stream.block_bytes
        iops = sum(stats.iops for stats in rows)
        extremes = [1e3 * each for stats in rows for each in (stats.min_us, stats.max_us) if each]
        return tally_from(latencies, seconds, block_bytes)._replace(
            ios=iops * seconds,
            moved_bytes=iops * seconds * block_bytes,
            mean_ns=sum((stats.mean_us or 0) * stats.iops for stats in rows) / iops * 1e3,
            min_ns=min(extremes, default=0),
            max_ns=max(extremes, default=0),
        )

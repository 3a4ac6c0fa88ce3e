"""A watch as it stands at this moment, for the terminal and the window."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from nvmetune.machine.io_sources import Source
from nvmetune.present.charts import watched as charts
from nvmetune.present.charts.model import Chart
from nvmetune.present.tables import watched as tables
from nvmetune.present.tables.model import Table
from nvmetune.results.watch_caveats import NOT_COUNTED, VANISHED
from nvmetune.results.watched import Stretch, Traced, WatchedDevice
from nvmetune.units import format_duration

#: One second has too few requests for a percentile, and the tracer's seconds are not ours.
TRACED_STRETCHES = 10
_MOST_SOURCES = 5


class Glimpse(NamedTuple):
    devices: Sequence[WatchedDevice]
    #: The latest stretches, the newest last.
    recent: Sequence[Stretch]
    #: Who caused the I/O of the latest `sources_s`.
    sources: Sequence[Source]
    sources_s: float
    is_tracing: bool
    notes: Sequence[str]

    @property
    def now(self) -> Stretch:
        return self.recent[-1]

    @property
    def disks(self) -> list[WatchedDevice]:
        return [device for device in self.devices if device.is_disk]

    @property
    def traced(self) -> dict[str, Traced]:
        latest = self.recent[-TRACED_STRETCHES:] if self.is_tracing else ()
        return {
            disk.name: functools.reduce(
                Traced.joined, (s.of(disk).traced for s in latest), Traced()
            )
            for disk in self.disks
        }

    @property
    def status(self) -> str:
        words = f"Watched for {format_duration(self.now.at_s)}."
        return f"{words} {tables.pressure_sentence(self.now)}".strip()

    @property
    def warnings(self) -> list[str]:
        found = []
        for disk in self.disks:
            activity = self.now.of(disk)
            if activity.is_gone:
                found.append(VANISHED(device=disk.name).text)
            elif not activity.counted_s:
                found.append(NOT_COUNTED(device=disk.name).text)
        return found

    def activity_table(self) -> Table:
        return tables.activity_table("Now, with Read and Write in MB/s", self.devices, self.now)

    def latency_table(self) -> Table:
        title = f"Latency at the drive in the last {TRACED_STRETCHES} s"
        return tables.latency_table(title, self.traced, shown=("50", "99"))

    def sources_table(self) -> Table:
        return tables.source_rates_table(self.sources[:_MOST_SOURCES], self.sources_s)

    def charts(self) -> list[Chart]:
        """Always four, in the same places."""
        disks = self.disks
        last = charts.depth_and_pressure(disks, self.recent)
        if self.is_tracing:
            last = charts.histogram(self.traced)
        return [
            charts.iops(disks, self.recent),
            charts.speeds(disks, self.recent),
            charts.mean_latency(disks, self.recent),
            last,
        ]

"""A load that was only watched. Its rates say what was asked of a drive, not what it can do."""

from nvmetune.present.charts import watched as charts
from nvmetune.present.charts.model import Chart
from nvmetune.present.layouts.presentation import Figure, Presentation
from nvmetune.present.tables import watched as tables
from nvmetune.present.tables.model import Table
from nvmetune.results import histogram
from nvmetune.results.model import Point, Result
from nvmetune.results.watched import Activity, Traced, Watched, WatchedDevice
from nvmetune.units import format_duration, format_latency, format_number, join_words

_MOST_SOURCES = 15
#: A source is named in the answer once it accounts for this share of what the disks moved.
_MAIN_SHARE = 0.5


def _busiest(watched: Watched) -> tuple[WatchedDevice, Activity]:
    def work(disk: WatchedDevice) -> tuple[int, int]:
        counts = watched.whole.of(disk).counts
        return counts.queue_ms, counts.requests

    disk = max(watched.disks, key=work)
    return disk, watched.whole.of(disk)


def _answer(result: Result, _: list[Point]) -> str:
    watched = result.watched
    if not watched or not watched.disks:
        return "This result does not hold what was watched."
    disk, activity = _busiest(watched)
    subject = f"the busiest drive, {disk.name}," if len(watched.disks) > 1 else disk.name
    mb_s = (activity.read_mb_s or 0) + (activity.write_mb_s or 0)
    words = (
        f"Over {format_duration(watched.whole.seconds)}, {subject} served "
        f"{format_number(activity.iops or 0)} requests a second ({format_number(mb_s)} MB/s)"
    )
    if activity.mean_us:
        words += f", in {format_latency(activity.mean_us)} each on average"
    sentences = [
        f"{words}.",
        _main_source(result, watched),
        tables.pressure_sentence(watched.whole),
    ]
    return " ".join(filter(None, sentences))


def _main_source(result: Result, watched: Watched) -> str:
    moved_bytes = sum(watched.whole.of(disk).counts.moved_bytes for disk in watched.disks)
    if result.sources and result.sources[0].moved_bytes >= _MAIN_SHARE * moved_bytes:
        return f"Most of the I/O came from {result.sources[0].label}."
    return ""


def _answer_when_idle(result: Result) -> str:
    watched = result.watched
    idle = [d.name for d in watched.disks if watched.whole.of(d).counted_s] if watched else []
    if watched and idle:
        return f"Nothing used {join_words(idle)} in {format_duration(watched.whole.seconds)}."
    return "The kernel counted no requests, so how busy the drive was is not known."


def _figures(result: Result, _: list[Point]) -> list[Figure]:
    if not result.watched or not result.watched.disks:
        return []
    disk, activity = _busiest(result.watched)
    mb_s = (activity.read_mb_s or 0) + (activity.write_mb_s or 0)
    found = [
        Figure(f"{format_number(activity.iops or 0)} IOPS", f"asked of {disk.name}"),
        Figure(f"{format_number(mb_s)} MB/s", "read and written"),
    ]
    if activity.mean_us:
        found.append(Figure(format_latency(activity.mean_us), "mean latency"))
    transfers = histogram.merge([activity.traced.read, activity.traced.write])
    if histogram.samples_beyond("99", sum(transfers.values())) >= histogram.SOLID_BEYOND:
        most_ns = histogram.percentiles_ns(transfers)["99"] or 0
        found.append(Figure(f"<{format_latency(most_ns / 1e3)}", "p99 at the drive"))
    elif activity.mean_depth is not None:
        found.append(Figure(format_number(activity.mean_depth), "requests in flight"))
    return found


def _traced(watched: Watched) -> dict[str, Traced]:
    return {disk.name: watched.whole.of(disk).traced for disk in watched.disks}


def _tables(result: Result) -> list[Table]:
    if not (watched := result.watched):
        return []
    title = f"On average over {format_duration(watched.whole.seconds)}"
    return [
        tables.activity_table(title, watched.devices, watched.whole),
        tables.waits_table(watched.disks, watched.whole),
        tables.latency_table("Latency at the drive", _traced(watched)),
        tables.sources_table(result.sources[:_MOST_SOURCES]),
    ]


def _charts(result: Result) -> list[Chart]:
    if not (watched := result.watched):
        return []
    over_time = (
        charts.iops,
        charts.speeds,
        charts.mean_latency,
        charts.depth_and_pressure,
        charts.flushes_and_discards,
        charts.temperature,
    )
    found = [chart(watched.disks, watched.stretches) for chart in over_time]
    found.insert(3, charts.histogram(_traced(watched)))
    return [chart for chart in found if chart.y.has_values]


PRESENTATION = Presentation(
    answer=_answer,
    answer_without_figures=_answer_when_idle,
    figures=_figures,
    tables=_tables,
    only_charts=_charts,
    has_only_own_tables=True,
)

"""Whether a drive is fit for a database's log, and how many commits it makes."""

from collections.abc import Sequence

from nvmetune.present.charts.commits import commits_chart, flush_times_chart
from nvmetune.present.charts.model import Chart
from nvmetune.present.layouts.presentation import Figure, Presentation
from nvmetune.present.tables.model import Cell, Row, Table, count_cell, number_cell
from nvmetune.results import flush_caveats
from nvmetune.results.commits import ETCD_LIMIT_US, Commits, commits_of, of_etcds_load
from nvmetune.results.model import EtcdCheck, Point, Result
from nvmetune.units import count, format_latency, format_number, format_size

_LIMIT = f"{ETCD_LIMIT_US // 1000} ms"
_OF_ETCDS_LOAD = {
    EtcdCheck.PASSED: "It passes etcd's check, and is fit for a database's log.",
    EtcdCheck.FAILED: "It fails etcd's check, and is a slow place for a database's log.",
    EtcdCheck.UNDECIDED: "etcd's check is undecided: a longer run would tell.",
}
_OF_ANOTHER_LOAD = {
    EtcdCheck.PASSED: "The flushes of {writers} are within its limit.",
    EtcdCheck.FAILED: "The flushes of {writers} are too slow for it.",
    EtcdCheck.UNDECIDED: "The flushes of {writers} are too few to hold to its limit.",
}
#: A fast flush is good news only if it was sent.
_ABOUT_SAFETY = (flush_caveats.NO_FLUSHES_SENT.id, flush_caveats.FLUSHES_UNSEEN.id)


def verdict_sentences(result: Result) -> str:
    """Empty where no point is sound."""
    readings = commits_of(result.points)
    if not readings:
        return ""
    overwrites = _by_writers(readings)
    if etcd := of_etcds_load(result.points):
        sentences = [_OF_ETCDS_LOAD[etcd.against_etcds_limit], _evidence(etcd)]
    else:
        fewest = overwrites[0]
        instead = _OF_ANOTHER_LOAD[fewest.against_etcds_limit]
        sentences = [
            _why_no_check(result),
            instead.format(writers=count(fewest.writers, "writer")),
            _evidence(fewest),
        ]
    sentences.append(_rates(overwrites or readings))
    caveats = (caveat for each in readings for caveat in each.point.caveats)
    sentences += dict.fromkeys(caveat.text for caveat in caveats if caveat.id in _ABOUT_SAFETY)
    return " ".join(sentences)


def _by_writers(readings: Sequence[Commits]) -> list[Commits]:
    """Of the smallest commits, where there are several sizes."""
    overwrites = [each for each in readings if not each.is_etcds_load]
    least_bytes = min((each.point.block_size for each in overwrites), default=0)
    smallest = (each for each in overwrites if each.point.block_size == least_bytes)
    return sorted(smallest, key=lambda each: each.writers)


def _why_no_check(result: Result) -> str:
    if any(target.file_system for target in result.targets):
        return "etcd's own check gave no figure."
    return "etcd's own check needs a folder."


def _evidence(commits: Commits) -> str:
    mean = f"Those flushes took {format_latency(commits.flush_us)} on average"
    if commits.is_etcds_load:
        mean = f"In that check a flush took {format_latency(commits.flush_us)} on average"
    if commits.flush_p99_us and commits.against_etcds_limit is not EtcdCheck.UNDECIDED:
        p99 = format_latency(commits.flush_p99_us)
        return f"{mean}, and p99 was {p99}, where etcd wants less than {_LIMIT}."
    slow = f"{commits.slow_flushes:,}" if commits.slow_flushes else "none"
    return (
        f"{mean}, and {slow} of {commits.flushes:,} took {_LIMIT} or more, where etcd allows 1 in "
        "100."
    )


def _rates(by_writers: Sequence[Commits]) -> str:
    fewest = by_writers[0]
    best = max(by_writers, key=lambda each: each.per_second)
    words = (
        f"With {count(fewest.writers, 'writer')} it makes {format_number(fewest.per_second)} "
        f"commits a second, of {format_size(fewest.point.block_size, binary=True)} and "
        f"{format_latency(fewest.commit_us)} each."
    )
    if best is not fewest:
        return f"{words} With {best.writers} it makes {format_number(best.per_second)}."
    return f"{words} More writers add nothing." if len(by_writers) > 1 else words


def _figures(_: Result, points: list[Point]) -> list[Figure]:
    readings = commits_of(points)
    if not readings:
        return []
    by_writers = _by_writers(readings) or readings
    best = max(by_writers, key=lambda each: each.per_second)
    fewest = by_writers[0]
    rates = {each.point.label: each.per_second for each in (fewest, best)}
    figures = [
        Figure(format_number(rate), f"commits a second ({label})") for label, rate in rates.items()
    ]
    mean = format_latency(fewest.flush_us)
    figures.append(Figure(mean, f"mean latency of flushes ({fewest.point.label})"))
    judged = of_etcds_load(points) or fewest
    if judged.flush_p99_us and not _is_thin(judged):
        p99 = format_latency(judged.flush_p99_us)
        figures.append(Figure(p99, f"for 99% of flushes ({judged.point.label})"))
    return figures


def _tables(result: Result) -> list[Table]:
    rows: list[Row] = [
        [
            each.point.label,
            number_cell(each.per_second),
            number_cell(each.commit_us),
            number_cell(each.flush_us),
            _p99_cell(each),
            count_cell(each.flushes),
            count_cell(each.slow_flushes),
        ]
        for each in commits_of(result.points)
    ]
    header = ["Point", "Commits/s", "Commit µs", "Flush µs", "Flush p99 µs", "Flushes"]
    note = (
        "A commit is a write and the fdatasync after it; the times are means. etcd appends 2,300 "
        "bytes to a new file, and the writers overwrite blocks. A p99 takes 1,000 flushes, and is "
        "marked * under 10,000."
    )
    return [Table("Commits", [*header, f"≥ {_LIMIT}"], rows, note)]


def _p99_cell(commits: Commits) -> Cell:
    cell = number_cell(commits.flush_p99_us)
    return cell._replace(text=f"{cell.text}*") if _is_thin(commits) else cell


def _is_thin(commits: Commits) -> bool:
    return bool(commits.point.sync and "99" in commits.point.sync.thin)


def _charts(points: Sequence[Point]) -> list[Chart]:
    readings = commits_of(points)
    return [commits_chart(readings), flush_times_chart(readings)] if readings else []


PRESENTATION = Presentation(
    answer=lambda result, _: verdict_sentences(result),
    figures=_figures,
    tables=_tables,
    charts=_charts,
)

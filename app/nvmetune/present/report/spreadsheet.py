"""One CSV row for each direction of each point."""

import csv
import io
from collections.abc import Sequence

from nvmetune.present.standing import standing_verdicts
from nvmetune.results import judging, network
from nvmetune.results.histogram import PERCENTILES
from nvmetune.results.model import SYNC, Point, Result, Stats, Verdict

_OF_A_NETWORK = (network.GBIT_S, *network.PER_CORE, *network.PER_CORE.values(), network.RELATIVE)
#: New columns go at the end: scripts count them, and `outputs.CSV` knows the first ones.
_COLUMNS = (
    *("study", "started", "target", "label", "workload", "engine", "jobs", "iodepth", "block_size"),
    *("runs", "direction", "iops", "mib_s", "mean_us", "stddev_us", "max_us", "samples"),
    *(f"p{name}_us" for name in PERCENTILES),
    *("thin_percentiles", "cpu_percent", "warnings", "submission_us"),
    *("verdict", "verdict_metric", "change_percent", "interval_low", "interval_high", "limits_met"),
    *("caveats", "offered_iops", "void", "is_total", "name", "note", "p99_with_wait_us"),
    *_OF_A_NETWORK,
)
_Cells = dict[str, object]


def render(results: Sequence[Result]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS)
    writer.writeheader()
    for result in results:
        verdicts = [each for each in standing_verdicts(result) if not judging.is_refused(each)]
        for place, point in enumerate((*result.points, *result.totals)):
            shared = _of_point(result, point) | _judged(result, point, verdicts)
            if result.ends:
                figures = point.figures | network.network_figures(point, result.points)
                shared |= {name: figures.get(name) for name in _OF_A_NETWORK}
            shared["is_total"] = place >= len(result.points)
            for direction, stats in point.directions.items():
                cells = shared | _of_direction(direction, stats)
                writer.writerow({column: _harmless(cell) for column, cell in cells.items()})
    return text.getvalue().encode()


def _of_point(result: Result, point: Point) -> _Cells:
    return {
        "study": result.study,
        "started": result.started,
        "name": result.name,
        "note": result.note,
        "target": "; ".join(target.path for target in result.targets),
        "label": point.label,
        "workload": point.workload,
        "engine": point.engine,
        "jobs": point.jobs,
        "iodepth": point.iodepth,
        "block_size": point.block_size,
        "runs": point.runs,
        "cpu_percent": point.cpu_percent,
        "warnings": " ".join(caveat.text for caveat in point.caveats),
        "caveats": " ".join(dict.fromkeys(caveat.id for caveat in point.caveats)),
        "void": point.is_void,
        "offered_iops": point.offered_iops or None,
    }


def _of_direction(direction: str, stats: Stats) -> _Cells:
    return {
        "direction": direction,
        "iops": stats.iops,
        "mib_s": None if direction == SYNC else stats.mib_s,
        "mean_us": stats.mean_us,
        "stddev_us": stats.stddev_us,
        "max_us": stats.max_us,
        "samples": stats.samples,
        **{f"p{name}_us": stats.percentiles_us.get(name) for name in PERCENTILES},
        "thin_percentiles": " ".join(stats.thin),
        "submission_us": stats.submission_us,
        "p99_with_wait_us": stats.p99_with_wait_us,
    }


def _judged(result: Result, point: Point, verdicts: Sequence[Verdict]) -> _Cells:
    """A comparison's deciding verdict stands beside its second side."""
    cells: _Cells = {}
    if checks := [check.passed for check in result.limits if check.label == point.label]:
        cells["limits_met"] = all(checks)
    verdict = next((v for v in verdicts if v.primary and v.after_label == point.label), None)
    if verdict:
        cells["verdict"] = str(verdict.verdict)
        cells["verdict_metric"] = verdict.metric
        cells["change_percent"] = verdict.change_percent
        cells["interval_low"], cells["interval_high"] = verdict.interval_percent or (None, None)
    return cells


def _harmless(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(cell, str):
        return cell
    cell = cell.replace("\0", "")
    risky = cell.startswith(("\t", "\r")) or cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell

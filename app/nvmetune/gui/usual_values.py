"""What a planned study does where its form's fields are left empty."""

from collections.abc import Iterable

from nvmetune.measure import options
from nvmetune.measure.schedule import Schedule
from nvmetune.quantities import show_size
from nvmetune.units import format_size
from nvmetune_core.fio.workloads import WORKLOADS

_SEVERAL = "Several"


def usual_values(schedule: Schedule) -> dict[str, str]:
    """By each option's key."""
    loads = [job.load for job in schedule.jobs]
    if not loads:
        return {}
    titles = [WORKLOADS[each.workload].title for each in loads if each.workload in WORKLOADS]
    blocks = _span([show_size(size) for size in sorted({each.block_bytes for each in loads})])
    seconds = sorted({each.runtime_ms / 1000 for each in loads})
    values = {
        options.DEPTHS.key: _span(map(str, sorted({each.jobs * each.iodepth for each in loads}))),
        options.REPEATS.key: "" if schedule.contrasts else str(schedule.runs[1]),
        options.BLOCK_SIZE.key: blocks,
        options.BLOCK_SIZES.key: blocks,
        options.WORKLOAD.key: _only([title[:1].upper() + title[1:] for title in titles]),
        options.ENGINE.key: _only([each.engine for each in loads]),
    }
    if not any(job.expected_s for job in schedule.jobs):
        values[options.SECONDS.key] = _span(f"{each:.3g}" for each in seconds)
    if sizes := [each.span_bytes for each in schedule.context.targets if each.is_folder]:
        values[options.SIZE.key] = format_size(max(sizes), binary=True)
    return {key: text for key, text in values.items() if text}


def _span(ascending: Iterable[str]) -> str:
    texts = list(ascending)
    return " to ".join(dict.fromkeys((texts[0], texts[-1])))


def _only(texts: list[str]) -> str:
    return _SEVERAL if len(set(texts)) > 1 else "".join(texts[:1])

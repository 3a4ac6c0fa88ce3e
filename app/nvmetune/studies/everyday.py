"""The loads that a desktop feels: a read after a pause, and small requests beside a large copy."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from nvmetune.machine import scratch
from nvmetune.machine.target import Target
from nvmetune.measure.beside import Beside
from nvmetune.measure.context import StudyContext, block_words
from nvmetune.measure.job import Job, Load
from nvmetune.results.keys import Axis, Facet
from nvmetune.results.sleep_states import FEWEST_READS, pause_words
from nvmetune.units import GIB, MIB
from nvmetune_core.fio.stream import Stream

#: What a study's copies may write together. The rest of the budget is for the scratch file, and
#: for runs that are made again.
COPIES_BYTES = 40 * 10**9
#: At full tilt, the quick requests between two stalls would drown them.
_BETWEEN_REQUESTS_US = 1000
_SMALLEST_COPY_BYTES = MIB
#: Linux lets a drive enter one state after 100 ms, and its deepest after 2 s.
_PROBE_PAUSES_MS = (1, 150, 2100)
_SHORTEST_PAUSING_S = 0.5


def copy_size(folder: Target, wanted_bytes: int, copies: int) -> int:
    """As much of it as the write budget and the room beside the scratch file allow."""
    most_bytes = min(wanted_bytes, COPIES_BYTES // copies, _room_beside_scratch_file(folder))
    return max(_SMALLEST_COPY_BYTES, most_bytes // MIB * MIB)


@functools.lru_cache(maxsize=8)
def _room_beside_scratch_file(folder: Target) -> int:
    """Remembered, since a study schedules again once that file exists. A tenth is to spare."""
    return int(0.9 * (scratch.room_in(folder.path) - folder.span_bytes))


def small_requests(context: StudyContext, target: Target, workload: str = "randread") -> Stream:
    """One at a time, as a program makes them that somebody waits for."""
    stream = context.stream(target, 1, workload, block_bytes=max(4096, target.block_bytes))
    return stream._replace(pause_us=_BETWEEN_REQUESTS_US).lasting(stream.runtime_ms, 0)


def beside_a_copy(context: StudyContext, folder: Target, stream: Stream, copy_bytes: int) -> Beside:
    """It ends when the copy is on the drive, if that comes before its time."""
    return Beside(stream, context.copying(folder, copy_bytes)._replace(file_bytes=copy_bytes))


def stall_jobs(context: StudyContext, folder: Target, stream: Stream, copy_bytes: int) -> list[Job]:
    """The stream alone, and then beside the copy."""
    name = context.key_of(stream)[Facet.LOAD]
    beside = beside_a_copy(context, folder, stream, copy_bytes)
    sides: dict[str, Load] = {"alone": stream, "beside a copy": beside}
    return [
        context.job(
            {Facet.LOAD: name, Facet.STEP: side}, folder, load, x=writers, axis=Axis.WRITERS_BESIDE
        )
        for writers, (side, load) in enumerate(sides.items())
    ]


def pause_job(context: StudyContext, target: Target, pause_ms: float, reads: int) -> Job:
    stream = context.stream(target, 1, "randread", block_bytes=max(4096, target.block_bytes))
    key = {
        Facet.LOAD: f"{block_words(stream.block_bytes)} read",
        Facet.STEP: f"after {pause_words(pause_ms)}",
    }
    paused = stream.pausing(round(pause_ms * 1000), reads)
    return context.job(key, target, paused, x=pause_ms, axis=Axis.PAUSE)


def stall_probe(
    context: StudyContext,
    folder: Target,
    seconds: float = 2,
    copy_bytes: int = 2 * GIB,
    workloads: Sequence[str] = ("randread", "flush"),
) -> list[Job]:
    """For `results.stalls`. Each runs for half a second alone, and up to `seconds` beside."""
    jobs = []
    for workload in workloads:
        stream = small_requests(context, folder, workload).lasting(round(seconds * 1000), 0)
        size_bytes = copy_size(folder, copy_bytes, copies=len(workloads))
        alone, beside = stall_jobs(context, folder, stream, size_bytes)
        jobs += [replace(alone, load=stream.lasting(500, 0)), beside]
    return jobs


def wake_probe(
    context: StudyContext, target: Target, pauses_ms: Sequence[float] = _PROBE_PAUSES_MS
) -> list[Job]:
    """For `results.sleep_states`."""
    return [
        pause_job(context, target, pause_ms, reads_for(pause_ms, _SHORTEST_PAUSING_S, FEWEST_READS))
        for pause_ms in pauses_ms
    ]


def reads_for(pause_ms: float, seconds: float, fewest: int) -> int:
    return max(fewest, round(seconds * 1000 / pause_ms))

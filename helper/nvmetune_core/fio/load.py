"""A load: the streams that run together, each on its own subjects."""

from collections.abc import Sequence
from typing import NamedTuple

from nvmetune_core.errors import InvalidRequest
from nvmetune_core.fio.stream import MOST_JOBS, Stream
from nvmetune_core.subjects import Subject

MOST_STREAMS = 16


class PlacedStream(NamedTuple):
    stream: Stream
    #: Each of the stream's jobs uses all of them in turn, or all of its group's.
    subjects: Sequence[Subject]


def check_load(load: Sequence[PlacedStream]) -> None:
    """For a load on drives."""
    if not 1 <= len(load) <= MOST_STREAMS:
        raise InvalidRequest(f"A load has from 1 to {MOST_STREAMS} streams.")
    for stream, subjects in load:
        stream.check()
        if not subjects or len(set(subjects)) < len(subjects):
            raise InvalidRequest("A stream needs one or more subjects, each listed once.")
        if stream.drive_groups and (len(subjects) % stream.drive_groups or len(load) > 1):
            raise InvalidRequest("A stream in groups runs by itself, on equal groups of drives.")
        if stream.kind.buffered:
            raise InvalidRequest(
                f"The workload {stream.workload} writes a file, so it runs only on a folder."
            )
        if stream.times_waking and len(load) > 1:
            raise InvalidRequest("A stream that lets the drive rest runs by itself.")
        if stream.uses_spdk and len(load) > 1:
            raise InvalidRequest(f"{stream.engine} runs one stream at a time.")
    if all(stream.in_background for stream, _ in load):
        raise InvalidRequest("A stream in the background needs another in the foreground.")
    if sum(stream.jobs for stream, _ in load) > MOST_JOBS:
        raise InvalidRequest(f"A load's streams may have {MOST_JOBS} jobs between them.")

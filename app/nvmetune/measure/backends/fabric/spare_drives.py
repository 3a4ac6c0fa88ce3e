"""The drives that a study exports: confirmed, cleared of their old data, and filled."""

from collections import defaultdict
from collections.abc import Sequence

from nvmetune.machine.summary import DriveSummary, NamespaceSummary
from nvmetune.measure import options
from nvmetune.measure.backends.fabric.ends import End
from nvmetune.measure.context import StudyContext
from nvmetune.measure.job import Job
from nvmetune.measure.processes import HelperProcess, follow
from nvmetune.measure.samples import Sample
from nvmetune.measure.session import Session
from nvmetune.tuning.consent import DriveContents, confirm_drive
from nvmetune.units import GIB, MIB, format_size
from nvmetune_core.fabric import Portal
from nvmetune_core.fio.engines import Program
from nvmetune_core.fio.load import PlacedStream
from nvmetune_core.fio.stream import LONGEST_RUN_MS, Stream
from nvmetune_core.records import Access
from nvmetune_core.subjects import Subject

FILL_WORKLOAD = "write"
_USUAL_SPAN_BYTES = 16 * GIB
_CLEARED_AT_ONCE_BYTES = 16 * GIB
_FILL_DEPTH = 8


def most_span_bytes(context: StudyContext, jobs: Sequence[Job]) -> int | None:
    """Of each drive, how much the loads use. None for all of it, which perf cannot be kept from."""
    if any(job.stream.traits.program is Program.PERF for job in jobs):
        return None
    return context[options.SIZE] or (None if context[options.FULL] else _USUAL_SPAN_BYTES)


def is_read(jobs: Sequence[Job]) -> bool:
    return any(job.stream.kind.reads for job in jobs)


def what_is_written(context: StudyContext, jobs: Sequence[Job], names: Sequence[str]) -> str:
    words = f"Exporting {', '.join(names)} destroys the data there: it is cleared first."
    if not is_read(jobs):
        return words
    most_bytes = most_span_bytes(context, jobs)
    part = f"Up to {format_size(most_bytes, binary=True)}" if most_bytes else "All"
    return f"{words} {part} of each drive is then filled, so that reads find data."


class SpareDrives:
    def __init__(
        self, session: Session, end: End, drives: Sequence[tuple[DriveSummary, NamespaceSummary]]
    ) -> None:
        self._session = session
        self._end = end
        self._drives = drives

    def confirm(self, portals: Sequence[Portal], access: Access) -> None:
        """`portals` has each drive's."""
        for (drive, namespace), portal in zip(self._drives, portals, strict=True):
            contents = DriveContents(
                name=namespace.name,
                model=drive.model or "",
                serial=drive.serial or "",
                parts=[],
                access=access,
                remark=f"It is cleared, and offered on {portal.address}, port {portal.port}. Only "
                "this study's initiators, which have its key, can reach it.",
            )
            wwid = namespace.wwid or ""
            confirm_drive(self._end.helper, wwid, contents, self._session.user.ask_serial)

    def clear(self) -> None:
        for _, namespace in self._drives:
            size_bytes = namespace.size_bytes or 0
            for offset in range(0, size_bytes, _CLEARED_AT_ONCE_BYTES):
                self._session.check_stop()
                self._session.say_preparing(f"Clearing {namespace.name}", offset / size_bytes)
                length = min(_CLEARED_AT_ONCE_BYTES, size_bytes - offset)
                self._end.helper.clear_next(namespace.wwid or "", length)

    def span_bytes(self, most_bytes: int | None) -> int:
        return min(self._used_bytes(namespace, most_bytes) for _, namespace in self._drives)

    def fill(self, most_bytes: int | None) -> None:
        """Blocks that were never written read falsely fast. Drives of one size go side by side."""
        alike = defaultdict(list)
        for _, namespace in self._drives:
            subject = Subject.drive(namespace.wwid or "")
            alike[self._used_bytes(namespace, most_bytes)].append(subject)
        for size_bytes, subjects in alike.items():
            self._fill(subjects, size_bytes * len(subjects))

    def _fill(self, subjects: Sequence[Subject], total_bytes: int) -> None:
        def on_sample(sample: Sample) -> None:
            self._session.say_preparing("Filling the drives", sample.ios * MIB / total_bytes)

        stream = Stream(
            workload=FILL_WORKLOAD,
            engine="libaio",
            block_bytes=MIB,
            jobs=len(subjects),
            iodepth=_FILL_DEPTH,
            runtime_ms=LONGEST_RUN_MS,
            most_bytes=total_bytes,
            drive_groups=len(subjects),
        )
        process = HelperProcess(self._end.helper, [PlacedStream(stream, subjects)])
        follow(process, self._session.stop, on_sample)

    @staticmethod
    def _used_bytes(namespace: NamespaceSummary, most_bytes: int | None) -> int:
        size_bytes = namespace.size_bytes or 0
        return min(size_bytes, most_bytes or size_bytes) // MIB * MIB

"""Streams through this kernel: our own fio on a scratch file, or the helper's on a whole drive."""

import contextlib
import errno
import functools
import os
import resource
from collections.abc import Sequence
from dataclasses import replace

from nvmetune.machine import scratch
from nvmetune.machine.target import Target
from nvmetune.measure import options
from nvmetune.measure.backend import Backend, Needs, OnSample
from nvmetune.measure.backends import load_files
from nvmetune.measure.backends.local import LocalBackend, loads_a_drive
from nvmetune.measure.backends.spdk import SpdkBackend
from nvmetune.measure.backends.stored_job import stored_job
from nvmetune.measure.beside import StreamLoad, streams_of
from nvmetune.measure.context import DEFAULT_ENGINES, StudyContext
from nvmetune.measure.job import Job, Load
from nvmetune.measure.lease import PROBE_WORKLOAD
from nvmetune.measure.processes import HelperProcess, LoadFailed, OwnProcess, Process, follow
from nvmetune.measure.samples import Sample
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.session import Session
from nvmetune.measure.streams import MOST_BLANK_SHARE
from nvmetune.units import GIB, MIB, format_size
from nvmetune_core.errors import Failed, cause
from nvmetune_core.fio.engines import ENGINES
from nvmetune_core.fio.job import Section, fill_text, section_on_open
from nvmetune_core.fio.load import PlacedStream
from nvmetune_core.fio.process import fio_launch, load_launch
from nvmetune_core.fio.stream import Stream
from nvmetune_core.fio.workloads import Order

#: A probe ends after one request. On a busy machine that can take a while.
_LONGEST_PROBE_MS = 30_000
#: Before this release of Linux, io_uring's rings count as locked memory too.
_RINGS_ARE_NOT_LOCKED = (5, 12)
#: What a writer in the background may take beyond its time. By then nothing is measured.
_LAST_FLUSH_S = 2
_GONE_STATES = ("deleting", "deleting (no IO)", "dead")


class KernelBackend(LocalBackend):
    def __init__(self, context: StudyContext) -> None:
        super().__init__(context)
        self._is_open = False
        #: Each scratch file's descriptor, by its folder.
        self._files: dict[str, int] = {}
        #: Whole drives of which only a written part is read.
        self._windowed: set[Target] = set()
        self._refusal = functools.cache(self._try)

    @classmethod
    def runner_of(cls, load: Load) -> type[Backend]:
        return SpdkBackend if ENGINES[load.engine].spdk else cls

    def why_not(self, job: Job) -> str | None:
        if reason := super().why_not(job):
            return reason
        context = self.context
        stream = job.stream
        traits = stream.traits
        if traits.has_kernel_thread and len(stream.cpus) < stream.jobs * traits.cores_per_job:
            return "SQ polling needs a second core near the drive for each job."
        # The study's usual engine gives way to one that fits, once the backend is open.
        is_fixed = context[options.ENGINE] or stream.engine != context.engine
        if is_fixed and (distortion := context.host.fio_for(job.target).distortion(stream)):
            return f"{distortion}. Use libaio, a power of two, or fio 3.39."
        if traits.polled and (reason := context.why_no_polling(job.target, stream.engine)):
            return reason
        if reason := self._why_no_room(job):
            return reason
        return self._why_it_fails(job) if self._is_open else None

    def needs(self, schedule: Schedule, jobs: Sequence[Job]) -> Needs:
        needs = super().needs(schedule, jobs)
        folders = self._folders(jobs)
        needs.loaded += folders
        if self.context.study.fills:
            needs.filled = folders
        if layers := _layers(jobs):
            needs.drives.append(replace(layers[0], layer=""))
        return needs

    def open(self, session: Session, jobs: Sequence[Job]) -> StudyContext:
        super().open(session, jobs)
        session.no_more_questions()
        context = self.context
        for folder in self._folders(jobs):
            if folder not in session.lease.unfit:
                self._make_scratch_file(folder)
                if any(_flushes_scratch_file(job, folder) for job in jobs):
                    named = load_files.truly_flushed(folder, self._files[folder.path])
                    session.held.enter_context(named)
        if context[options.SIZE] and context.study.fills:
            drives = session.schedule.needs.drives
            for drive in [target for target in context.targets if target in drives]:
                session.note(f"The size is a scratch file's. All of {drive.name} was used.")
        if layers := _layers(jobs):
            top = context.targets[0].stack[0].name
            share = session.lease.helper.open_layers(layers[0].wwid, top, layers[0].span_bytes)
            session.lease.blank_shares |= {layer.path: share for layer in layers}
        self._avoid_blank_blocks(jobs)
        usual = [job for job in jobs if job.stream.engine == context.engine]
        if usual and not context[options.ENGINE]:
            self.context = replace(context, engine=self._best_engine(usual))
        self._is_open = True
        return self.context

    def start(self, target: Target, load: StreamLoad) -> Process:
        streams = streams_of(load)
        if target.is_device and streams[0].traits.touches_drive:
            subjects = [member.subject for member in target.members]
            placed = [PlacedStream(stream, subjects) for stream in streams]
            return HelperProcess(self.session.lease.helper, placed)
        with contextlib.ExitStack() as held:
            sections = []
            descriptors = []
            for stream in streams:
                files, span_bytes = self._files_for(target, stream, held)
                sections.append(
                    section_on_open(stream, files, (), span_bytes)
                    if files
                    else Section(stream._replace(drive_groups=0), (), span_bytes)
                )
                descriptors += files
            launch = load_launch(self.context.host.fio().program, sections, descriptors)
            return OwnProcess(launch, held.pop_all())

    def run_stream(self, target: Target, load: StreamLoad, on_sample: OnSample) -> Sample:
        def checked(sample: Sample) -> None:
            self._check_presence(target)
            on_sample(sample)

        try:
            last = super().run_stream(target, load, checked)
        except LoadFailed:
            self._check_presence(target)
            raise
        self._check_presence(target)
        return last

    def program_for(self, job: Job) -> str:
        host = self.context.host
        fio = host.fio_for(job.target) if loads_a_drive(job) else host.fio()
        return f"fio {fio.version}"

    def reproduce(self, job: Job) -> str:
        return stored_job(job.target, streams_of(job.load), job.target in self._windowed)

    def _files_for(
        self, target: Target, stream: Stream, held: contextlib.ExitStack
    ) -> tuple[list[int], int]:
        """Their descriptors, and how much of each the stream uses."""
        if not stream.traits.touches_drive:
            return [], target.span_bytes
        if stream.kind.buffered:
            size_bytes = stream.own_file_bytes(target.span_bytes)
            own = held.enter_context(load_files.new_file(target, size_bytes, stream.kind.flushes))
            if stream.in_background:
                seconds = stream.runtime_ms / 1000 + _LAST_FLUSH_S
                held.enter_context(load_files.emptied_after(own, seconds))
            return [own], size_bytes
        return [self._files[member.path] for member in target.members], target.span_bytes

    def _why_no_room(self, job: Job) -> str | None:
        folder = job.target
        own = [each for each in streams_of(job.load) if each.kind.buffered]
        own_bytes = sum(stream.own_file_bytes(folder.span_bytes) for stream in own)
        scratch_bytes = 0 if folder.path in self._files else folder.span_bytes
        if not own or own_bytes + scratch_bytes <= scratch.room_in(folder.path):
            return None
        return (
            f"{folder.name} has no room for {format_size(own_bytes, binary=True)} beside the "
            "scratch file, since a tenth of its file system stays free. Choose a smaller size."
        )

    def _folders(self, jobs: Sequence[Job]) -> list[Target]:
        """Each gets a scratch file, even if its own jobs are left out until an engine is chosen."""
        if not any(map(loads_a_drive, jobs)):
            return []
        return [target for target in self.context.targets if target.is_folder]

    def _avoid_blank_blocks(self, jobs: Sequence[Job]) -> None:
        """They read falsely fast, so a drive that is only read is read where it holds data."""
        session = self.session
        needs = session.schedule.needs
        changed = [*needs.erased, *needs.rebound]
        only_read = [each for each in self.context.targets if each not in changed]
        buffer_bytes = max((job.stream.jobs * job.stream.block_bytes for job in jobs), default=0)
        for drive in only_read:
            share = session.lease.blank_shares.get(drive.path, 0)
            if not drive.is_device or share <= MOST_BLANK_SHARE:
                continue
            window_bytes = min(GIB, drive.span_bytes // 8 // MIB * MIB)
            is_alone = not any(job.target.joined for job in jobs)
            if is_alone and window_bytes >= max(MIB, buffer_bytes):
                self._read_a_window(drive, window_bytes, share)
            if drive not in self._windowed:
                advice = "measure a folder on it"
                if drive.is_drive:
                    advice += ", or fill it first with the precondition study, which erases it"
                session.user.tell(
                    f"About {share:.0%} of {drive.name} was never written, so its reads will not "
                    f"count. For true figures, {advice}."
                )

    def _read_a_window(self, drive: Target, window_bytes: int, blank_share: float) -> None:
        if self.session.lease.keep_to_data(drive, window_bytes):
            self._windowed.add(drive)
            self.session.note(
                f"About {blank_share:.0%} of {drive.name} was never written, and would read "
                f"falsely fast. Only {format_size(window_bytes, binary=True)} that holds data "
                "was read."
            )

    def _make_scratch_file(self, folder: Target) -> None:
        session = self.session
        fills = self.context.study.fills
        if fills:
            session.write_budget.count(folder, folder.span_bytes)
        descriptor = self._files[folder.path] = scratch.create(folder.path, folder.mount)
        session.held.callback(os.close, descriptor)
        try:
            scratch.reserve(descriptor, folder.span_bytes)
            if fills:
                self._fill(folder, descriptor)
        except (LoadFailed, OSError) as error:
            reason = error.reason if isinstance(error, LoadFailed) else cause(error)
            raise Failed(
                f"The scratch file in {folder.name} could not be written: {reason}. "
                "Choose a smaller size, or another folder."
            ) from None

    def _fill(self, folder: Target, descriptor: int) -> None:
        session = self.session
        activity = f"Writing the scratch file in {folder.name}"

        def on_sample(sample: Sample) -> None:
            session.say_preparing(activity, sample.ios * MIB / folder.span_bytes)

        session.say_preparing(activity)
        session.conditioning.note_write(folder, Order.SEQUENTIAL)
        text = fill_text(descriptor, folder.span_bytes)
        launch = fio_launch(self.context.host.fio().program, text, [descriptor], read_only=False)
        follow(OwnProcess(launch), session.stop, on_sample)

    def _best_engine(self, jobs: Sequence[Job]) -> str:
        """The first that works on every target, and measures each depth as it was asked for."""
        refusals = []
        for engine in DEFAULT_ENGINES:
            reason = self._distortion(jobs, engine) or self._failure(jobs, engine)
            if reason:
                refusals.append(reason)
                continue
            if any(option.key == options.ENGINE.key for option in self.context.study.options):
                why = f"since {' and '.join(refusals)}" if refusals else "the best engine here"
                self.session.note(f"Measured with {engine}, {why}.")
            return engine
        raise Failed(f"fio cannot read the target: {'; '.join(refusals)}.")

    def _distortion(self, jobs: Sequence[Job], engine: str) -> str | None:
        for job in jobs:
            fio = self.context.host.fio_for(job.target)
            if distortion := fio.distortion(job.stream._replace(engine=engine)):
                return distortion
        return None

    def _failure(self, jobs: Sequence[Job], engine: str) -> str | None:
        targets = dict.fromkeys(member for job in jobs for member in job.target.members)
        fit = [target for target in targets if target not in self.session.lease.unfit]
        failures = [self._refusal(target, _probe(target, engine)) for target in fit]
        # Where one drive's failure spares the rest, an engine need work on only one.
        if self.context.study.spares_the_rest and None in failures:
            return None
        return next(filter(None, failures), None)

    def _why_it_fails(self, job: Job) -> str | None:
        """A study's own engine may be refused, or a job's memory. That costs only the job."""
        stream = job.stream
        version = self.context.machine.kernel.version
        locks_rings = version is not None and version < _RINGS_ARE_NOT_LOCKED
        locks_memory = stream.traits.locks_buffers or (locks_rings and stream.traits.uses_io_uring)
        if locks_memory and not job.target.is_device:  # The helper's fio has no such limit.
            return self._refusal(job.target, _probe(job.target, stream.engine, like=stream))
        if stream.engine != self.context.engine:
            return self._refusal(job.target, _probe(job.target, stream.engine))
        return None

    def _try(self, target: Target, probe: Stream) -> str | None:
        """Returns why it failed, if it did."""
        try:
            LocalBackend.run_stream(self, target, probe, lambda _: None)
        except LoadFailed as error:
            limit_bytes, _ = resource.getrlimit(resource.RLIMIT_MEMLOCK)
            is_limited = limit_bytes != resource.RLIM_INFINITY and not target.is_device
            lacks_memory = os.strerror(errno.ENOMEM) in error.reason
            if is_limited and probe.traits.uses_io_uring and lacks_memory:
                return (
                    f"{probe.engine} needs more locked memory for this than your limit of "
                    f"{format_size(limit_bytes, binary=True)}, which `ulimit -l` shows and sets"
                )
            return f"{probe.engine} does not work here ({error.reason})"
        return None

    def _check_presence(self, target: Target) -> None:
        system = self.context.host.system
        for route in target.routes:
            state = system.read(f"{route.drive.folder}/state")
            if not system.exists(route.namespace.path_folder) or state in _GONE_STATES:
                raise Failed(
                    f"The drive {route.namespace.name} vanished during the run. Check its slot, "
                    "and the kernel's log (`journalctl -k`)."
                )


def _probe(target: Target, engine: str, like: Stream | None = None) -> Stream:
    """One read for each job. `like` gives it the buffers of a real stream."""
    block_bytes = like.block_bytes if like else max(4096, target.block_bytes)
    jobs = like.jobs if like else 1
    return Stream(
        workload=PROBE_WORKLOAD,
        engine=engine,
        block_bytes=block_bytes,
        jobs=jobs,
        iodepth=like.iodepth if like else 1,
        runtime_ms=_LONGEST_PROBE_MS,
        most_bytes=jobs * block_bytes,
    )


def _flushes_scratch_file(job: Job, folder: Target) -> bool:
    kinds = [stream.kind for stream in streams_of(job.load)]
    return folder in job.target.members and any(k.flushes and not k.buffered for k in kinds)


def _layers(jobs: Sequence[Job]) -> list[Target]:
    """The devices under a folder that these jobs read, from the drive up."""
    return list(dict.fromkeys(job.target for job in jobs if job.target.layer))

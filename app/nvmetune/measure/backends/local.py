"""What the kernel's backend and SPDK's share: streams on this machine's own drives and folders."""

import contextlib
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace

from nvmetune.errors import BadInput
from nvmetune.host import Host
from nvmetune.machine import scratch
from nvmetune.machine.optane import is_optane
from nvmetune.machine.snapshot import Machine
from nvmetune.machine.target import SPDK_NULL, Target, Unusable
from nvmetune.machine.target_lookup import find_target
from nvmetune.measure import options, streams, wear
from nvmetune.measure.backend import Backend, Measurement, Needs, OnSample
from nvmetune.measure.beside import Beside, StreamLoad, streams_of
from nvmetune.measure.context import DEFAULT_ENGINES, StudyContext
from nvmetune.measure.foreseen import foreseen_caveats
from nvmetune.measure.job import Job
from nvmetune.measure.monitor import Monitor, in_words, read_settings
from nvmetune.measure.pauses import PauseSieve
from nvmetune.measure.points import conditions_of
from nvmetune.measure.processes import Enough, Process, check_whole, follow
from nvmetune.measure.request import StudyRequest
from nvmetune.measure.samples import Sample
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.settling import settle
from nvmetune.measure.study import Study
from nvmetune.results import caveats, load_caveats
from nvmetune.results.caveats import Caveat
from nvmetune.results.conditions import Conditions
from nvmetune.spdk import own_bdevperf
from nvmetune.units import MIB
from nvmetune_core.errors import printable
from nvmetune_core.fio.engines import ENGINES, Reach
from nvmetune_core.fio.stream import Stream

NULL_DEVICE_ENGINE = "spdk-bdevperf"
_SHORTEST_WARM_UP_MS = 50
#: No request finishes while a slow disk takes gigabytes of dirty pages.
_PATIENCE_WITH_THE_CACHE = 10


class LocalBackend(Backend):
    explains_ceilings = True

    @classmethod
    def make_context(
        cls, host: Host, machine: Machine, study: Study, request: StudyRequest
    ) -> StudyContext:
        request = _for_the_null_device(request)
        engine = request[options.ENGINE] or DEFAULT_ENGINES[0]
        traits = ENGINES[engine]
        if study.kernel_only and traits.reach is not Reach.KERNEL:
            raise BadInput(
                f"The {study.name} study needs one of the kernel's engines, not {engine}."
            )
        targets, absent = find_targets(host, machine, study, request)
        for target in targets:
            host.fio_for(target)
        if traits.touches_drive:
            check_folders(targets)
        if study.writes_further_files and not request[options.SIZE]:
            targets = [_in_half_of_the_room(target) for target in targets]
        return StudyContext(
            host=host,
            machine=machine,
            study=study,
            request=request,
            backend=cls,
            targets=targets,
            engine=engine,
            absent=tuple(absent),
        )

    def why_not(self, job: Job) -> str | None:
        reasons = (self._why_not_stream(job.target, each) for each in streams_of(job.load))
        return next(filter(None, reasons), None)

    def _why_not_stream(self, target: Target, stream: Stream) -> str | None:
        if stream.kind.buffered and (target.layer or target.joined or not target.is_folder):
            return f"The workload {stream.workload} writes a file, so it needs one folder."
        if stream.traits.touches_drive:
            if stream.writes:
                target.check_writable()
            if stream.block_bytes % target.block_bytes and not stream.kind.buffered:
                return f"{target.name} takes only multiples of {target.block_bytes}-byte blocks."
        if stream.jobs * stream.block_bytes > target.span_bytes:
            return "The target is too small for these jobs and blocks. Choose a larger size."
        if target.path == SPDK_NULL and stream.engine != NULL_DEVICE_ENGINE:
            return f"Only bdevperf reaches {SPDK_NULL}."
        return None

    def needs(self, schedule: Schedule, jobs: Sequence[Job]) -> Needs:
        loading = [job for job in jobs if loads_a_drive(job)]
        writing = [job for job in loading if _writers(job)]
        return Needs(
            loaded=self._own_among(loading),
            drives=[target for target in self._own_among(loading) if target.is_device],
            erased=[target for target in self._own_among(writing) if target.is_drive],
            workloads=[stream.workload for job in jobs for stream in streams_of(job.load)],
            writings=[
                _writing_of(job, each, schedule) for job in writing for each in _writers(job)
            ],
        )

    def conditions_now(self, job: Job) -> Conditions | None:
        context = self.context
        settings = in_words(read_settings(context.host.system, job.target))
        return conditions_of(job, context.machine.kernel.release, self.program_for(job), settings)

    def set_up(self, job: Job) -> None:
        super().set_up(job)
        if job.stream.times_waking:
            settle(self.session, job.target)

    def run(self, job: Job, on_sample: OnSample) -> Sequence[Measurement]:
        session = self.session
        stream = job.stream
        foreseen = list(self._foresee(job))
        if loads_a_drive(job):
            for writer in _writers(job):
                session.conditioning.note_write(job.target, writer.order)
        seen = self._watch(job, on_sample)
        last = seen.sample
        measurement = replace(
            seen,
            job_text=self.reproduce(job),
            program=self.program_for(job),
            caveats=[*foreseen, *seen.caveats, *streams.about_rate(stream, last)],
        )
        if job.target.is_storage:
            described = session.conditioning.describe(job.target)
            measurement = replace(measurement, preconditioning=described)
        return [measurement]

    @abstractmethod
    def start(self, target: Target, load: StreamLoad) -> Process: ...

    @abstractmethod
    def reproduce(self, job: Job) -> str:
        """The same run as a job file that needs no nvmetune."""

    @abstractmethod
    def program_for(self, job: Job) -> str: ...

    def run_stream(self, target: Target, load: StreamLoad, on_sample: OnSample) -> Sample:
        """One process, from its start to its end. What it writes counts against the budget."""
        budget = self.session.write_budget
        is_buffered = any(stream.kind.buffered for stream in streams_of(load))
        last: Sample | None = None

        def checked(sample: Sample) -> None:
            nonlocal last
            budget.check(target, _bytes_written(sample, load))
            last = sample
            on_sample(sample)

        with contextlib.suppress(Enough):
            last = follow(
                self.start(target, load),
                self.session.stop,
                checked,
                streams.parser_for(load),
                patience=_PATIENCE_WITH_THE_CACHE if is_buffered else 1,
            )
        assert last
        check_whole(last, streams_of(load)[0])
        budget.count(target, _bytes_written(last, load))
        return last

    def _watch(self, job: Job, on_sample: OnSample) -> Measurement:
        system = self.context.host.system
        stream = job.stream
        monitor = Monitor(system, job, stream.traits, self.session.heat)
        sieve = PauseSieve(system, job.target, stream) if stream.times_waking else None

        def watched(sample: Sample) -> None:
            if sieve:
                sieve.see(sample)
            on_sample(monitor.during(sample))

        seen = monitor.finish(self._run_within_budget(job, watched))
        return sieve.sift(seen) if sieve else seen

    def _run_within_budget(self, job: Job, on_sample: OnSample) -> Sample:
        load = job.load
        assert isinstance(load, StreamLoad)
        stream = job.stream
        cap_bytes = self.session.write_budget.cap_bytes(job.target, stream)
        if not cap_bytes or not loads_a_drive(job):
            return self.run_stream(job.target, load, on_sample)
        if isinstance(load, Beside):
            # Half is for its warm-up, which cannot be a run of its own without a second writer.
            most_bytes = max(int(cap_bytes / 2), stream.depth * stream.block_bytes)
            capped = Beside(stream._replace(most_bytes=most_bytes), load.background)
            return self.run_stream(job.target, capped, on_sample)

        def part(runtime_ms: int) -> Stream:
            share = runtime_ms / (stream.runtime_ms + stream.ramp_ms)
            most_bytes = max(int(cap_bytes * share), stream.depth * stream.block_bytes)
            return stream._replace(runtime_ms=runtime_ms, ramp_ms=0, most_bytes=most_bytes)

        # fio starts counting anew after its own warm-up, so a capped one is a run of its own.
        if stream.ramp_ms >= _SHORTEST_WARM_UP_MS:
            self.run_stream(job.target, part(stream.ramp_ms), lambda _: None)
        return self.run_stream(job.target, part(stream.runtime_ms), on_sample)

    def _foresee(self, job: Job) -> Iterator[Caveat]:
        session = self.session
        stream = job.stream
        if not job.target.is_storage:
            yield caveats.NULL_DEVICE()
            return
        if not stream.traits.touches_drive:
            yield caveats.NO_DRIVE(what="The null engine")
            if job.target.memory:
                yield caveats.IN_MEMORY(layer=job.target.memory)
            return
        is_preconditioned = session.conditioning.holds(job.target, stream.order)
        is_short = not (self.context.study.writes_at_length or is_preconditioned)
        findings = session.result.findings
        if stream.kind.buffered and not stream.kind.flushes:
            yield load_caveats.BUFFERED_WRITES()
        for member in job.target.members:
            yield from foreseen_caveats(self.context.machine, member, findings, stream.writes)
            has_no_cache = any(is_optane(placed.drive) for placed in member.drives)
            if stream.writes and is_short and not has_no_cache:
                yield caveats.BURST()
            blank_share = session.lease.blank_shares.get(member.path, 0)
            yield from streams.about_blank_blocks(blank_share, stream)

    def _own_among(self, jobs: Sequence[Job]) -> list[Target]:
        """Those of the study's targets that these jobs use."""
        used = {member for job in jobs for member in job.target.members}
        return [target for target in self.context.targets if target in used]


def loads_a_drive(job: Job) -> bool:
    return job.target.is_storage and job.stream.traits.touches_drive


def find_targets(
    host: Host, machine: Machine, study: Study, request: StudyRequest
) -> tuple[list[Target], list[str]]:
    """The targets, and why any of a resumed study's are absent."""
    if len(request.targets) > 1 and not study.several_targets:
        raise BadInput(f"The {study.name} study takes one target. Run it once for each.")
    size_bytes = request[options.SIZE]
    targets = []
    absent = []
    for number, name in enumerate(request.targets, 1):
        try:
            targets.append(
                find_target(host.system, machine, name, size_bytes, study.usual_scratch_bytes)
            )
        except Unusable as error:
            if not request.resumes or not study.spares_the_rest:
                raise
            absent.append(str(error))
        except BadInput:
            if not request.resumes:
                raise
            absent.append(
                f"Drive {number} of the study, {printable(name, 300)}, is not there any more."
            )
    if absent and not (study.spares_the_rest and targets):
        raise BadInput(f"{absent[0]} Put it back, or run the study again.")
    if len({target.path for target in targets}) < len(targets):
        raise BadInput("A target is given twice. To measure it again, ask for more runs.")
    return targets, absent


def check_folders(targets: Sequence[Target]) -> None:
    folders = [target for target in targets if target.is_folder]
    for folder in folders:
        size_bytes = sum(other.span_bytes for other in folders if other.mount == folder.mount)
        scratch.check_folder(folder.path, folder.mount, size_bytes, folder.memory)


def _in_half_of_the_room(target: Target) -> Target:
    if not target.is_folder:
        return target
    half_bytes = max(scratch.room_in(target.path) // 2 // MIB * MIB, MIB)
    return replace(target, span_bytes=min(target.span_bytes, half_bytes))


def _for_the_null_device(request: StudyRequest) -> StudyRequest:
    if SPDK_NULL not in request.targets:
        return request
    if len(request.targets) > 1 or request[options.ENGINE] not in (None, NULL_DEVICE_ENGINE):
        raise BadInput(f"{SPDK_NULL} is measured by itself, and with {NULL_DEVICE_ENGINE}.")
    own_bdevperf()
    return request.with_default(options.ENGINE, NULL_DEVICE_ENGINE)


def _writers(job: Job) -> list[Stream]:
    return [stream for stream in streams_of(job.load) if stream.writes]


def _writing_of(job: Job, stream: Stream, schedule: Schedule) -> wear.Writing:
    if job.written_bytes is not None:
        return wear.Writing(job.target, job.written_bytes, job.written_bytes)
    runs = schedule.most_runs_of(job)
    most_bytes = wear.link_bytes(job.target, stream) * runs
    if schedule.longest_s:  # Its jobs do not tell how often they will run.
        most_bytes *= max(1, schedule.longest_s / sum(each.seconds for each in schedule.jobs))
        return wear.Writing(job.target, most_bytes, most_bytes)
    return wear.Writing(job.target, most_bytes, wear.usual_bytes(job.target, stream) * runs)


def _bytes_written(sample: Sample, load: StreamLoad) -> float:
    """With the warm-up's, which fio does not count."""
    if isinstance(load, Beside):
        behind = _bytes_written(sample.background, load.background) if sample.background else 0
        return _bytes_written(sample, load.foreground) + behind
    tally = sample.tallies.get("write")
    if not tally or load.traits.reach is not Reach.KERNEL:
        return 0
    return tally.moved_bytes * (1 + load.ramp_ms / 1e3 / tally.seconds)

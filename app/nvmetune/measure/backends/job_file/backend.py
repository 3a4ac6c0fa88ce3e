"""Runs each stage of a job file, and makes a point of each entry that fio reports."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from nvmetune.errors import BadInput
from nvmetune.host import Host
from nvmetune.machine import scratch
from nvmetune.machine.snapshot import Machine
from nvmetune.machine.target import Target
from nvmetune.measure import options, wear
from nvmetune.measure.backend import Backend, Measurement, Needs, OnSample
from nvmetune.measure.backends.job_file import entry_caveats, files, sandbox, writes
from nvmetune.measure.backends.job_file.checking import check_placement
from nvmetune.measure.backends.job_file.fitting import writers_checked_by
from nvmetune.measure.backends.job_file.jobs import JOB_TEXT, fitted_for
from nvmetune.measure.backends.job_file.load import JobFileLoad, text_of
from nvmetune.measure.backends.job_file.running import check_takes, run_in_sandbox
from nvmetune.measure.backends.job_file.stage_run import Course, StageRun
from nvmetune.measure.backends.local import find_targets
from nvmetune.measure.context import StudyContext
from nvmetune.measure.fio_reports import parse_report
from nvmetune.measure.foreseen import foreseen_caveats
from nvmetune.measure.job import Job
from nvmetune.measure.monitor import Monitor
from nvmetune.measure.option import Option
from nvmetune.measure.processes import Enough
from nvmetune.measure.request import StudyRequest
from nvmetune.measure.samples import Sample
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.session import Session
from nvmetune.measure.study import Study
from nvmetune.results import method
from nvmetune.units import format_size
from nvmetune_core.errors import Refused
from nvmetune_core.fio.engines import Engine, Reach
from nvmetune_core.fio.workloads import Order


def _load_of(job: Job) -> JobFileLoad:
    assert isinstance(job.load, JobFileLoad)
    return job.load


class JobFileBackend(Backend):
    workload = "job"
    options = (JOB_TEXT,)

    @classmethod
    def adapt(cls, option: Option[Any]) -> Option[Any] | None:
        words = {
            options.SIZE: "replaces each job's size; default: its own, or 1G",
            options.SECONDS: "replaces each job's runtime",
        }
        if option is options.FULL:
            return None
        if option is options.WORKLOAD:
            return replace(option, help="job, for the job file that --file names", verify=None)
        return replace(option, help=words[option]) if option in words else option

    @classmethod
    def make_context(
        cls, host: Host, machine: Machine, study: Study, request: StudyRequest
    ) -> StudyContext:
        context = StudyContext(
            host=host, machine=machine, study=study, request=request, backend=cls, targets=[]
        )
        sections = fitted_for(context).sections
        targets, _ = find_targets(host, machine, study, request)
        if not all(target.is_folder for target in targets):
            raise BadInput("A job file runs only on a folder. Give one on that drive.")
        for section in sections.values():
            check_placement(section, machine)
        check_takes(host.fio(), sections)
        size_bytes = files.room_bytes(sections, context.repeats)
        for target in targets:
            _check_folder(target, size_bytes)
        return replace(context, targets=[replace(each, span_bytes=size_bytes) for each in targets])

    def needs(self, schedule: Schedule, jobs: Sequence[Job]) -> Needs:
        targets = list(dict.fromkeys(job.target for job in jobs))
        layout = files.for_laying_out(fitted_for(self.context).sections)
        layout_bytes = files.layout_bytes(layout.values())
        writings = [wear.Writing(target, layout_bytes, layout_bytes) for target in targets]
        for job in jobs:
            writings += writes.writings_of(_load_of(job), job.target, schedule.most_runs_of(job))
        return Needs(loaded=targets, writings=writings)

    def open(self, session: Session, jobs: Sequence[Job]) -> StudyContext:
        context = super().open(session, jobs)
        self._fitted = fitted_for(context)
        self._folders: dict[str, str] = {}
        session.no_more_questions()
        for target in dict.fromkeys(job.target for job in jobs):
            folder = session.held.enter_context(sandbox.fresh_folder(target.path))
            self._folders[target.path] = folder
            self._lay_out(target, folder)
        return context

    def _lay_out(self, target: Target, folder: str) -> None:
        """All at once and beforehand, so that the drive's counters hold only the measured runs."""
        layout = files.for_laying_out(self._fitted.sections)
        if not layout:
            return
        session = self.session
        layout_bytes = files.layout_bytes(layout.values())
        session.write_budget.count(target, layout_bytes)
        session.conditioning.note_write(target, Order.SEQUENTIAL)

        gauge = sandbox.LayoutGauge(folder)

        def parse(report: bytes) -> tuple[Sample | None, str]:
            """fio counts nothing meanwhile, so the files' lengths show the progress."""
            sample, messages = parse_report(report)
            share = min(gauge.read_bytes() / layout_bytes, 1)
            return sample._replace(prepared=share) if sample else None, messages

        def show(sample: Sample) -> None:
            session.say_preparing("Writing the job's files", sample.prepared or 0)

        fio = self.context.host.fio()
        run_in_sandbox(fio, folder, layout, stop=session.stop, on_sample=show, parse=parse)

    def run(self, job: Job, on_sample: OnSample) -> Sequence[Measurement]:
        session = self.session
        load = _load_of(job)
        host = self.context.host
        for section in load.sections.values():
            if section.writes:
                session.conditioning.note_write(job.target, section.order)
        monitor = Monitor(host.system, job, _traits(load), session.heat, is_direct=False)
        run = StageRun(job, load, session)

        def see(sample: Sample) -> None:
            run.see(monitor.during(sample))
            on_sample(run.for_the_session(run.last))

        ending = []
        folder = self._folders[job.target.path]
        try:
            run_in_sandbox(host.fio(), folder, load.sections, stop=session.stop, on_sample=see)
        except Enough:
            ending.append(entry_caveats.ENDED_AT_WRITE_LIMIT())
        session.write_budget.count(job.target, run.counter.written_bytes)
        whole = monitor.finish(run.last)
        whole = replace(
            whole,
            caveats=[*whole.caveats, *ending],
            job_text=self._repeating_text(load),
            program=f"fio {host.fio().version}",
            preconditioning=session.conditioning.describe(job.target),
        )
        if len(job.parts) > 1:
            pairs = zip(job.parts, run.courses, strict=True)
            return [self._finished(_part_of(whole, part, course)) for part, course in pairs]
        return [self._finished(replace(whole, job=job.points[0]))]

    def _repeating_text(self, load: JobFileLoad) -> str:
        """A stage that verifies comes after the stages that write its data."""
        sections = self._fitted.sections
        writers = {other for name in load.sections for other in writers_checked_by(name, sections)}
        writers -= load.sections.keys()
        earlier = [stage for stage in self._fitted.stages if not writers.isdisjoint(stage)]
        return text_of(*earlier, load.sections)

    def _finished(self, measurement: Measurement) -> Measurement:
        job = measurement.job
        load = _load_of(job)
        sample = measurement.sample
        findings = self.session.result.findings
        found = foreseen_caveats(
            self.context.machine, job.target, findings, "write" in sample.tallies
        )
        found += entry_caveats.about_entry(load, sample)
        how = method.figures_of(
            direct=entry_caveats.is_direct(load),
            asked_iodepth=max(section.asked_iodepth for section in load.sections.values()),
            file_bytes=files.room_bytes(load.sections, runs=1),
        )
        return replace(
            measurement,
            caveats=[*found, *measurement.caveats],
            figures={**measurement.figures, **how},
        )


def _check_folder(target: Target, size_bytes: int) -> None:
    if not target.memory and size_bytes > (room_bytes := scratch.room_in(target.path)):
        words = (
            f"{target.path} has no room for the job's files. They take "
            f"{format_size(size_bytes, binary=True)}, and {format_size(room_bytes, binary=True)} "
            "can be used, since a tenth of the file system stays free. Give each job a smaller "
            "--size, or use another folder."
        )
        if left := sandbox.leftovers(target.path):
            words += f" An earlier study left {left[0]}, which can go."
        raise Refused(words)
    scratch.check_folder(target.path, target.mount, size_bytes, target.memory)


def _traits(load: JobFileLoad) -> Engine:
    sections = load.sections.values()
    return Engine(
        reach=Reach.KERNEL if any(each.touches_drive for each in sections) else Reach.NOTHING,
        polled=all(section.is_on("hipri") for section in sections),
        has_kernel_thread=any(section.is_on("sqthread_poll") for section in sections),
    )


def _part_of(whole: Measurement, part: Job, course: Course) -> Measurement:
    seen = entry_caveats.concerning(course.load, _load_of(whole.job), whole.caveats)
    return replace(
        whole,
        job=part,
        sample=course.last,
        slices=course.slices,
        caveats=[*seen, *course.caveats],
        cpu_percent=None,
        figures={},
    )

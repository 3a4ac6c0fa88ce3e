"""Runs the paging load in a control group of its own, which goes when the load does."""

import json
import math
import mmap
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from nvmetune.checklist.profiles import PROFILES
from nvmetune.host import Host
from nvmetune.machine.oomd import watched_groups
from nvmetune.machine.snapshot import Machine
from nvmetune.machine.swap import in_front, runs_memory_drive
from nvmetune.measure import options
from nvmetune.measure.backend import Backend, Hazard, Measurement, Needs, OnSample
from nvmetune.measure.backends.paging.context import (
    MEMORY_TARGET,
    PAGING,
    WHOLE_MEMORY,
    WRITE_SHARE,
    PagingContext,
    memory_target,
)
from nvmetune.measure.context import StudyContext
from nvmetune.measure.job import Job
from nvmetune.measure.option import Option
from nvmetune.measure.processes import LoadFailed, OwnProcess, follow
from nvmetune.measure.request import StudyRequest
from nvmetune.measure.samples import Sample
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.study import Study
from nvmetune.results import caveats
from nvmetune.results.caveats import Caveat
from nvmetune.results.histogram import slow_hump
from nvmetune.results.tally import tally_from
from nvmetune.units import format_size, join_words
from nvmetune.use_case import UseCase
from nvmetune_core.errors import Failed, Refused
from nvmetune_core.fio.process import Launch

_MOST_COST_NS = 500
_AGREEMENT = 0.05
_LONG_S = 120
_LOGIN_VARIABLES = ("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")
_FREEZES = (
    "Paging over twice the memory can freeze the desktop for minutes, and other programs can be "
    "killed for lack of memory. Save your work first."
)
_ASKED_FOR = replace(
    options.WORKLOAD,
    help="page in place of using fio",
    caption="",
    parse=str,
    choices={PAGING: "Paging"},
    verify=None,
    metavar=PAGING,
)
_ADAPTED: dict[Option[Any], Option[Any] | None] = {
    options.WORKLOAD: None,
    options.ENGINE: None,
    options.WITHOUT_IOMMU: None,
    options.BLOCK_SIZE: None,
    options.BLOCK_SIZES: None,
    options.RATE: None,
    options.ARRIVALS: None,
    options.PAUSE: None,
    options.BESIDE_WRITER: None,
    options.WITH_REBOOT: None,
    options.RATED: replace(options.RATED, caption=""),
    options.DEPTHS: replace(options.DEPTHS, caption="Workers", help="numbers of workers"),
    options.SIZE: replace(
        options.SIZE, caption="Memory limit", help="the memory that the workers may keep"
    ),
}


class PagingBackend(Backend):
    use_case = UseCase.MEMORY
    counts_accesses = True
    workload = PAGING
    options = (_ASKED_FOR, WRITE_SHARE, WHOLE_MEMORY)
    usual_targets = (MEMORY_TARGET,)
    context: PagingContext

    @classmethod
    def adapt(cls, option: Option[Any]) -> Option[Any] | None:
        return _ADAPTED.get(option, option)

    @classmethod
    def make_context(
        cls, host: Host, machine: Machine, study: Study, request: StudyRequest
    ) -> StudyContext:
        if PROFILES[request[options.PROFILE] or ""].use_case is not UseCase.MEMORY:
            profile = "memory-drive" if runs_memory_drive(host.system) else "swap"
            request = request.with_value(options.PROFILE, profile)
        return PagingContext(
            host=host,
            machine=machine,
            study=study,
            request=request,
            backend=cls,
            targets=[memory_target(host.system, machine, request)],
        )

    def needs(self, schedule: Schedule, jobs: Sequence[Job]) -> Needs:
        needs = Needs(loaded=list(self.context.targets), writes_untold=list(self.context.targets))
        needs.writing_notes.append(
            "Each run first fills its memory, which takes more time and writes to swap."
        )
        if limit_bytes := self.context.limit_bytes:
            needs.notes.append(
                f"The workers may keep {format_size(limit_bytes, binary=True)} of memory. Only "
                "paging over the whole memory exercises the kernel's background reclaim, and so "
                "watermark_scale_factor."
            )
        if self.context[WHOLE_MEMORY]:
            needs.hazards.append(Hazard(_FREEZES, needs_yes=True))
        elif schedule.seconds > _LONG_S:  # How much it writes is not known beforehand.
            needs.hazards.append(Hazard("That much writing wears the drive.", needs_yes=False))
        return needs

    def run(self, job: Job, on_sample: OnSample) -> Sequence[Measurement]:
        budget = self.session.write_budget
        budget.check(job.target, 0)
        try:
            last = follow(OwnProcess(self._launch(job)), self.session.stop, on_sample, parse_paging)
        except LoadFailed as error:
            hint = " It takes a login session, with systemd." if "bus" in error.reason else ""
            raise Failed(f"Paging failed at {job.label}: {error.reason}.{hint}") from None
        report = json.loads(last.raw)
        budget.count(job.target, report["pswpout"] * mmap.PAGESIZE)
        figures = {
            "faults": slow_hump(last.tallies["mixed"].latencies),
            "kernel_faults": sum(worker["faults"] for worker in report["workers"]),
            "timing_ns": report["cost_ns"],
            "swap_ins": report["pswpin"],
            "swap_outs": report["pswpout"],
        }
        if report["rested_s"]:
            self.session.note(
                "The workers rested now and then, so that systemd-oomd would end no program. "
                "That time is not in the figures."
            )
        found = [*self._about_swap(job), *cross_check(figures)]
        return [Measurement(job, last, caveats=found, figures=figures)]

    def _launch(self, job: Job) -> Launch:
        context = self.context
        homes = [node for node in context.machine.nodes if node.has_memory and not node.aliases]
        nodes = {cpu: node.number for node in homes for cpu in node.cpus}
        has_several_nodes = len(set(nodes.values())) > 1
        order = {
            "mapping_bytes": job.target.span_bytes,
            "limit_bytes": context.limit_bytes or 0,
            "write_share": context.write_percent / 100,
            "places": [
                (cpu, nodes.get(cpu) if has_several_nodes else None) for cpu in job.load.cpus
            ],
            "watched": watched_groups(context.host.system),
            "ramp_s": job.load.ramp_ms / 1000,
            "runtime_s": job.load.runtime_ms / 1000,
        }
        program = [sys.executable, "-IS", os.path.join(os.path.dirname(__file__), "program.py")]
        login = {"XDG_RUNTIME_DIR": f"/run/user/{os.getuid()}"}
        login |= {name: os.environ[name] for name in _LOGIN_VARIABLES if name in os.environ}
        return Launch([*self._limiter(), *program], json.dumps(order), environment=login)

    def _limiter(self) -> list[str]:
        limit_bytes = self.context.limit_bytes
        if not limit_bytes:
            return []
        if not (program := shutil.which("systemd-run")):
            raise Refused("The memory limit takes systemd, and there is no systemd-run.")
        command = [program]
        if os.getuid():
            command.append("--user")
        command += ["--scope", "--quiet", "--collect"]
        command.append(f"--unit=nvmetune-paging-{os.urandom(4).hex()}")
        return [*command, f"--property=MemoryMax={limit_bytes}", "--"]

    def _about_swap(self, job: Job) -> Iterator[Caveat]:
        machine = self.context.machine
        if machine.platform.guest and machine.swap:
            yield caveats.VIRTUAL_MACHINE()
        if ahead := in_front(self.context.host.system, machine):
            yield caveats.OTHER_SWAP_FIRST(areas=join_words(ahead))
        elif machine.swap and not job.target.drives:
            yield caveats.SWAP_NOT_NVME()


def parse_paging(text: bytes) -> tuple[Sample | None, str]:
    report = json.loads(text)
    workers = report["workers"]
    sample = Sample(clock_s=report["clock_s"], ios=0, raw=text)
    if report["filled"] < 1:
        return sample._replace(prepared=report["filled"]), ""
    if not all("seconds" in worker for worker in workers):
        return sample, ""
    latencies = {int(latency): hits for latency, hits in report["buckets"].items()}
    seconds = math.fsum(worker["seconds"] for worker in workers) / len(workers)
    busy = math.fsum(worker["cpu_s"] for worker in workers) / seconds / len(workers)
    tally = tally_from(latencies, seconds, mmap.PAGESIZE)
    return sample._replace(ios=tally.samples, tallies={"mixed": tally}, user_percent=100 * busy), ""


def cross_check(figures: dict[str, float]) -> Iterator[Caveat]:
    counted = figures["kernel_faults"]
    if counted and abs(figures["faults"] - counted) > _AGREEMENT * counted:
        yield caveats.FAULT_COUNTS_DIFFER()
    if figures["timing_ns"] > _MOST_COST_NS:
        yield caveats.TIMING_IS_COSTLY()

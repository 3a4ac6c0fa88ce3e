"""Streams through SPDK: on drives that the helper takes from the kernel, or on its null device."""

import json
import shlex
from collections.abc import Sequence

from nvmetune import spdk
from nvmetune.machine.target import SPDK_NULL, Target
from nvmetune.measure import options
from nvmetune.measure.backend import Needs
from nvmetune.measure.backends.local import LocalBackend
from nvmetune.measure.beside import StreamLoad, streams_of
from nvmetune.measure.context import StudyContext
from nvmetune.measure.job import Job
from nvmetune.measure.processes import HelperProcess, OwnProcess, Process
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.session import Session
from nvmetune.measure.streams import program_words
from nvmetune_core.fio.engines import Program
from nvmetune_core.fio.load import PlacedStream
from nvmetune_core.machine import huge_pages
from nvmetune_core.spdk import launch, memory
from nvmetune_core.spdk.devices import Device
from nvmetune_core.spdk.parts import version_in
from nvmetune_core.subjects import Subject
from nvmetune_core.tunables.tunable import Change

_NO_IOMMU = "There is no IOMMU, so nothing would keep SPDK or the drive from writing to any memory."
_CONFIG_NAME = "bdevs.json"
_JOBS_NAME = "jobs.conf"


class SpdkBackend(LocalBackend):
    def why_not(self, job: Job) -> str | None:
        if reason := super().why_not(job):
            return reason
        stream = job.stream
        if job.target.is_folder or job.target.is_block:
            return (
                f"SPDK takes a whole spare drive, such as /dev/nvme1n1, or {SPDK_NULL}; not a "
                "folder, a partition or a volume."
            )
        if job.target.is_drive:
            if not self.context.spdk.version:
                return f"No SPDK is set up. {spdk.WHERE_TO_GET}"
            if problem := self.context.spdk.problem_with(stream.engine):
                return f"{stream.engine} cannot be used. {problem}"
            if self._lacks_iommu([job.target]) and not self.context[options.WITHOUT_IOMMU]:
                return f"{_NO_IOMMU} Turn it on; or, if that is meant, add --without-iommu."
        return launch.why_not(stream, len(job.target.members))

    def needs(self, schedule: Schedule, jobs: Sequence[Job]) -> Needs:
        needs = super().needs(schedule, jobs)
        needs.rebound = list(needs.drives)
        needs.changes = list(self._huge_pages(jobs))
        if self._lacks_iommu(needs.drives):
            needs.notes.append(f"{_NO_IOMMU} The drive goes to uio_pci_generic all the same.")
        return needs

    def open(self, session: Session, jobs: Sequence[Job]) -> StudyContext:
        self._unbound = list(session.schedule.needs.rebound)
        self._changes = self._huge_pages(jobs)
        return super().open(session, jobs)

    def set_up(self, job: Job) -> None:
        """Drives that have gone to SPDK stay there until the study ends."""
        lease = self.session.lease
        lease.standing_changes = self._changes
        super().set_up(job)
        if self._unbound:
            wwids = [target.wwid for target in self._unbound]
            with lease.stoppable() as helper:
                helper.bind_for_spdk(wwids, allow_uio=bool(self.context[options.WITHOUT_IOMMU]))
            self._unbound = []

    def start(self, target: Target, load: StreamLoad) -> Process:
        (stream,) = streams_of(load)
        if not target.is_drive:
            fio = self.context.host.fio().program
            return OwnProcess(launch.spdk_launch(spdk.own_bdevperf(), fio, stream, []))
        subjects = [Subject.drive(member.wwid) for member in target.members]
        return HelperProcess(self.session.lease.helper, [PlacedStream(stream, subjects)])

    def program_for(self, job: Job) -> str:
        traits = job.stream.traits
        if not job.target.is_drive:
            return program_words(traits, "", version_in(spdk.own_bdevperf()) or "unknown")
        fio = self.context.host.fio_for(job.target)
        return program_words(traits, fio.version, self.context.spdk.version)

    def reproduce(self, job: Job) -> str:
        """For SPDK's own programs it is a command, in a job file's comments."""
        stream = job.stream
        traits = stream.traits
        devices = _devices_to_show(job)
        remarks = []
        if devices:
            remarks.append("Bind the drives to vfio-pci first, and reserve huge pages.")
        if devices and stream.writes:
            remarks.append("This DESTROYS the data on the drives whose addresses you fill in.")
        if traits.uses_bdevs:
            remarks.append(f"{_CONFIG_NAME}: {json.dumps(launch.bdev_config(stream, devices))}")
        if traits.program is Program.FIO:
            plugin = "spdk_bdev" if traits.uses_bdevs else "spdk_nvme"
            remarks.append(f"Run fio with LD_PRELOAD=build/fio/{plugin}.")
            return launch.plugin_job(stream, devices, _CONFIG_NAME) + _comments(remarks)
        command = ["spdk_nvme_perf", *launch.arguments(stream, devices)]
        if traits.program is Program.BDEVPERF:
            command[0] = "bdevperf"
            command += ["--json", _CONFIG_NAME, "-j", _JOBS_NAME]
            command += ["-t", str(stream.runtime_ms // 1000)]
            remarks += [f"{_JOBS_NAME}:", *launch.bdevperf_jobs(stream, devices).splitlines()]
        return _comments([*remarks, shlex.join(command)])

    def _huge_pages(self, jobs: Sequence[Job]) -> tuple[Change, ...]:
        """Enough on each drive's node for the largest run, counting those that are free."""
        on_drives = [job for job in jobs if job.target.is_drive]
        if not on_drives:
            return ()
        nodes = {placed.drive.numa_node or 0 for job in on_drives for placed in job.target.drives}
        most_mb = max(
            memory.for_load(job.stream, len(job.target.members)).memory_mb for job in on_drives
        )
        pages = huge_pages.counts_to_free(self.context.host.system, nodes, most_mb)
        return (Change("hugepages", pages),) if pages else ()

    def _lacks_iommu(self, targets: Sequence[Target]) -> bool:
        link_name = self.context.host.system.link_name
        devices = [placed.drive.pci for target in targets for placed in target.drives]
        return any(pci and not link_name(f"{pci.folder}/iommu_group") for pci in devices)


def _devices_to_show(job: Job) -> list[Device]:
    """Whatever destroys data never carries the address of a drive."""
    devices = []
    for number, member in enumerate(job.target.members):
        if member.is_drive:
            address = f"ADDRESS{number}" if job.stream.writes else member.routes[0].drive.address
            devices.append(Device(address, 1, member.span_bytes, member.block_bytes))
    return devices


def _comments(lines: Sequence[str]) -> str:
    return "".join(f"; {line}\n" for line in lines)

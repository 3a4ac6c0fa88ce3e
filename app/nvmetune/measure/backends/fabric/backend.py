"""Streams over NVMe/TCP, from one or more initiators to a target."""

import functools
import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from nvmetune.bus.client import HelperClient
from nvmetune.fio import Fio
from nvmetune.host import Host
from nvmetune.machine.snapshot import Machine
from nvmetune.machine.target import check_readable, check_writable
from nvmetune.measure import streams
from nvmetune.measure.backend import Backend, Measurement, Needs, OnSample
from nvmetune.measure.backends.fabric import exports, obstacles, options, spare_drives
from nvmetune.measure.backends.fabric.both_ends import BothEnds
from nvmetune.measure.backends.fabric.busy_ends import BusyEnds
from nvmetune.measure.backends.fabric.chosen_cores import with_chosen_cores
from nvmetune.measure.backends.fabric.ends import End, LocalEnd, RemoteEnd, check_destination
from nvmetune.measure.backends.fabric.facts import EndFacts, Network, look_at
from nvmetune.measure.backends.fabric.jobs import FabricContext, FabricJob, wiring_of
from nvmetune.measure.backends.fabric.merging import follow_together
from nvmetune.measure.backends.fabric.options import INITIATOR_HOSTS, TARGET_HOST
from nvmetune.measure.backends.fabric.topology import topology_of
from nvmetune.measure.context import StudyContext
from nvmetune.measure.job import Job
from nvmetune.measure.option import Option
from nvmetune.measure.options import RATED, SIZE, WARM_UP, WITHOUT_IOMMU
from nvmetune.measure.processes import HelperProcess, check_whole, follow
from nvmetune.measure.request import StudyRequest
from nvmetune.measure.samples import Sample
from nvmetune.measure.schedule import Schedule, make_schedule
from nvmetune.measure.session import Session
from nvmetune.measure.study import Study
from nvmetune.results import caveats
from nvmetune.results.caveats import Caveat
from nvmetune.results.model import EndRecord, Role
from nvmetune.results.network import SPDK_TARGET
from nvmetune.use_case import UseCase
from nvmetune_core.fabric import SPDK
from nvmetune_core.fio.engines import Program
from nvmetune_core.fio.job import load_text, section_on
from nvmetune_core.fio.load import PlacedStream
from nvmetune_core.fio.stream import Stream
from nvmetune_core.machine.drives import Route, routes_to

_PROFILES = {Role.TARGET: "tcp-target", Role.HOST: "tcp-host"}
_ADAPTED: dict[Option[Any], Option[Any] | None] = {
    WITHOUT_IOMMU: None,  # What comes over the network never reaches such a drive.
    RATED: replace(RATED, caption=""),
    SIZE: replace(
        SIZE, caption="", help="how much of each drive is used; default: 16G, or all with --full"
    ),
}


class FabricBackend(Backend):
    use_case = UseCase.NETWORK
    options = (
        TARGET_HOST,
        INITIATOR_HOSTS,
        options.ADDRESS,
        options.PORT,
        options.TARGET_CPUS,
        options.INITIATOR_CPUS,
        options.SOCKETS,
        options.ZERO_COPY,
        options.BUFFERS,
        WARM_UP,
    )
    usual_targets = (exports.NULL,)
    checks_this_machine = False  # Each end has a checklist of its own.
    context: FabricContext

    def __init__(self, context: StudyContext) -> None:
        super().__init__(context)
        #: Each initiator's, once it has been reached.
        self._fios: list[Fio] = []

    @classmethod
    def adapt(cls, option: Option[Any]) -> Option[Any] | None:
        return _ADAPTED.get(option, option)

    @classmethod
    def make_context(
        cls, host: Host, machine: Machine, study: Study, request: StudyRequest
    ) -> StudyContext:
        """Other machines are asked only when the study starts. Until then this one stands in."""
        initiators = request[INITIATOR_HOSTS] or ()
        others = [name for name in (request[TARGET_HOST], *initiators) if name]
        for name in others:
            check_destination(name)
        topology = topology_of(request)
        here = look_at(host, [], topology.addresses)
        own_routes: list[Route] = []
        if not request[TARGET_HOST]:
            for _, namespace in exports.find_drives(here.machine, exports.drive_names(request)):
                routes = routes_to((each.drive for each in machine.drives), namespace.wwid or "")
                check_readable(routes)
                own_routes += routes
        network = Network(
            target=here,
            initiators=[here] * topology.initiators,
            shared=not others and not exports.existing_portal(request),
            assumed=bool(others),
        )
        return FabricContext(
            host=host,
            machine=machine,
            study=study,
            request=request,
            backend=cls,
            targets=[exports.as_target(request)],
            engine="libaio",
            network=with_chosen_cores(network, request),
            topology=topology,
            own_routes=tuple(own_routes),
        )

    def why_not(self, job: Job) -> str | None:
        check_writable(self.context.own_routes)
        for fio in self._fios:
            if distortion := fio.distortion(job.stream):
                return f"{distortion}. Use libaio, a power of two, or fio 3.39."
        return obstacles.why_not(self.context, job)

    def needs(self, schedule: Schedule, jobs: Sequence[Job]) -> Needs:
        request = self.context.request
        needs = Needs()
        if drives := exports.drive_names(request):
            needs.writing_notes.append(spare_drives.what_is_written(self.context, jobs, drives))
            needs.writes_untold += self.context.targets
        else:
            needs.writing_notes.append("Nothing is written to any drive.")
        if not (request[TARGET_HOST] and request[INITIATOR_HOSTS]):
            needs.helper_uses.append("This machine is one of the ends.")
        return needs

    def open(self, session: Session, jobs: Sequence[Job]) -> StudyContext:
        super().open(session, jobs)
        both = self._both = self._reach_both_ends()
        session.say_preparing("Getting ready")
        if any(job.stream.traits.uses_io_uring for job in jobs):
            self._fios = [end.fio() for end in both.initiators]
        jobs = make_schedule(self.context, {type(self): self}).jobs
        both.lease(jobs)
        session.result.address = ", ".join(self.context.topology.addresses)
        if both.target:
            session.result.ends[0].exported = both.wwids
            how = "a DH-HMAC-CHAP key"
            if not both.portals[0].key:
                how = "name only: an end cannot use a key"
            session.note(f"The target admitted its initiators by {how}.")
        if both.drives:
            session.no_more_questions()
            (target,) = self.context.targets
            session.conditioning.note_purge(replace(target, routes=self.context.own_routes))
            both.prepare_drives(jobs)
        return self.context

    def set_up(self, job: Job) -> None:
        self.session.check_stop()
        self._both.wire(wiring_of(job))

    def helpers(self) -> list[HelperClient]:
        return [end.helper for end in self._both.facts]

    def run(self, job: Job, on_sample: OnSample) -> Sequence[Measurement]:
        assert isinstance(job, FabricJob)
        both = self._both
        busy = BusyEnds(both, job)

        def sampled(sample: Sample) -> None:
            busy.see(sample)
            on_sample(sample)

        share = job.stream.offering(math.ceil(job.stream.rate_iops / len(both.initiators)))
        own = dict(zip(both.initiators, self._on_their_own_cpus(share), strict=True))
        followers = [functools.partial(self._follow, end, stream) for end, stream in own.items()]
        last = follow_together(followers, self.session.stop, sampled)
        figures, about_ends = busy.finish({end: stream.own_cpus for end, stream in own.items()})
        if both.target:
            figures[SPDK_TARGET] = 1 if job.wiring.target_stack == SPDK else 0
        measurement = Measurement(
            job,
            last,
            job_text=self._reproduce(share),
            program=self._programs(job),
            caveats=[
                *self._caveats(job.stream),
                *about_ends,
                *streams.about_rate(job.stream, last),
            ],
            limit_mb_s=job.target.limit_mb_s,
            own_links_mb_s=job.target.limit_mb_s,
            figures=figures,
        )
        return [measurement]

    def _reach_both_ends(self) -> BothEnds:
        request = self.context.request
        topology = self.context.topology
        is_ours = not exports.existing_portal(request)
        # A name of None stands for this machine.
        target_name = request[TARGET_HOST]
        initiator_names: Sequence[str | None] = request[INITIATOR_HOSTS] or [None]
        roles = {target_name: [Role.TARGET]} if is_ours else {}
        addresses = {target_name: list(topology.addresses)} if is_ours else {}
        for number, name in enumerate(initiator_names):
            roles.setdefault(name, []).append(Role.HOST)
            addresses.setdefault(name, topology.addresses_of(number))
        ends = {}
        facts = {}
        for name, own_roles in roles.items():
            ends[name], facts[name] = self._reach(name, own_roles, addresses[name])
        initiators = [facts[name] for name in initiator_names]
        network = Network(
            target=facts[target_name] if is_ours else initiators[0],
            initiators=initiators,
            shared=is_ours and target_name in initiator_names,
        )
        self.context = replace(self.context, network=with_chosen_cores(network, request))
        target = ends[target_name] if is_ours else None
        return BothEnds(self.session, self.context, target, [ends[n] for n in initiator_names])

    def _reach(
        self, name: str | None, roles: list[Role], addresses: list[str]
    ) -> tuple[End, EndFacts]:
        session = self.session
        session.say_preparing(f"Asking {name or 'this machine'}")
        end: End = RemoteEnd(name, session.stop) if name else LocalEnd(self.context.host)
        session.held.callback(end.close)
        facts = end.facts([_PROFILES[role] for role in roles], addresses)
        record = EndRecord(
            roles=list(roles),
            destination=name,
            host_name=facts.host_name,
            machine=facts.machine,
            findings=facts.findings,
            card=facts.cards[0].name if facts.cards else None,
        )
        session.result.ends.append(record)
        return end, facts

    def _on_their_own_cpus(self, stream: Stream) -> list[Stream]:
        """A schedule has the first initiator's CPUs. The others take those in the same places."""
        initiators = self.context.network.initiators
        places = [initiators[0].cpus.index(cpu) for cpu in stream.cpus]
        return [
            stream._replace(cpus=tuple(facts.cpus[place] for place in places))
            for facts in initiators
        ]

    def _follow(
        self, end: End, stream: Stream, stop: threading.Event, on_sample: OnSample
    ) -> Sample:
        process = HelperProcess(end.helper, [PlacedStream(stream, self._both.namespaces[end])])
        return check_whole(follow(process, stop, on_sample, streams.parser_for(stream)), stream)

    def _programs(self, job: FabricJob) -> str:
        traits = job.stream.traits
        network = self.context.network
        names = []
        for end, facts in zip(self._both.initiators, network.initiators, strict=True):
            fio_version = end.fio().version if traits.program is Program.FIO else ""
            names.append(streams.program_words(traits, fio_version, facts.spdk_version))
        words = ", ".join(dict.fromkeys(names))
        if job.wiring.target_stack == SPDK:
            words += f", against nvmf_tgt of SPDK {network.target.spdk_version}"
        return words

    def _caveats(self, stream: Stream) -> Iterator[Caveat]:
        both = self._both
        if any(facts.machine.virtual for facts in both.facts.values()):
            yield caveats.VIRTUAL_MACHINE()
        if both.target in both.initiators:
            yield caveats.ENDS_SHARE_A_MACHINE()
        if both.drives and stream.writes:
            yield caveats.BURST()

    def _reproduce(self, stream: Stream) -> str:
        if stream.uses_spdk:
            return ""
        drives = self.context.topology.own_drives
        variables = ["DEVICE"] if drives == 1 else [f"DEVICE{n + 1}" for n in range(drives)]
        names = [f"${{{variable}}}" for variable in variables]
        span_bytes = self._both.span_bytes or self.context.targets[0].span_bytes
        text = load_text([section_on(stream, names, [], span_bytes)])
        text += f"; Connect to the target, and name its namespaces in {', '.join(variables)}.\n"
        if stream.writes:
            text += "; This DESTROYS the data there.\n"
        return text

"""Streams over NVMe/TCP, from one or more initiators to a target."""

import functools
import math
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from nvmetune.host import Host
from nvmetune.machine.snapshot import Machine
from nvmetune.machine.target import check_readable, check_writable
from nvmetune.measure import streams
from nvmetune.measure.backend import Backend, Measurement, Needs, OnSample
from nvmetune.measure.backends.fabric import exports
from nvmetune.measure.backends.fabric.both_ends import BothEnds
from nvmetune.measure.backends.fabric.ends import End, LocalEnd, RemoteEnd, check_destination
from nvmetune.measure.backends.fabric.facts import EndFacts, Network, look_at
from nvmetune.measure.backends.fabric.jobs import (
    SPDK_INITIATOR,
    THE_CARD,
    FabricContext,
    Wiring,
    wiring_of,
)
from nvmetune.measure.backends.fabric.merging import follow_together
from nvmetune.measure.backends.fabric.options import ADDRESS, INITIATOR_HOSTS, PORT, TARGET_HOST
from nvmetune.measure.context import StudyContext
from nvmetune.measure.job import Job
from nvmetune.measure.option import Option
from nvmetune.measure.options import RATED, SIZE
from nvmetune.measure.processes import HelperProcess, check_whole, follow
from nvmetune.measure.request import StudyRequest
from nvmetune.measure.samples import Sample
from nvmetune.measure.schedule import Schedule, make_schedule
from nvmetune.measure.session import Session
from nvmetune.measure.study import Study
from nvmetune.results import caveats
from nvmetune.results.caveats import Caveat
from nvmetune.results.model import EndRecord, Role
from nvmetune.use_case import UseCase
from nvmetune_core.fabric import SPDK
from nvmetune_core.fio.job import job_text
from nvmetune_core.fio.load import PlacedStream
from nvmetune_core.fio.stream import Stream
from nvmetune_core.machine.drives import Route, routes_to

_PROFILES = {Role.TARGET: "tcp-target", Role.HOST: "tcp-host"}


class _BusyReading(NamedTuple):
    at_s: float
    #: Each end's CPU seconds so far.
    seconds: list[float | None]


class FabricBackend(Backend):
    use_case = UseCase.NETWORK
    options = (TARGET_HOST, INITIATOR_HOSTS, ADDRESS, PORT)
    usual_targets = (exports.NULL,)
    checks_this_machine = False  # Each end has a checklist of its own.
    context: FabricContext

    @classmethod
    def adapt(cls, option: Option[Any]) -> Option[Any] | None:
        return replace(option, caption="") if option in (SIZE, RATED) else option

    @classmethod
    def make_context(
        cls, host: Host, machine: Machine, study: Study, request: StudyRequest
    ) -> StudyContext:
        """Other machines are asked only when the study starts. Until then this one stands in."""
        initiators = request[INITIATOR_HOSTS] or ()
        others = [name for name in (request[TARGET_HOST], *initiators) if name]
        for name in others:
            check_destination(name)
        here = look_at(host, [], exports.address_of(request))
        own_routes: list[Route] = []
        if not request[TARGET_HOST]:
            for _, namespace in exports.find_drives(here.machine, exports.drive_names(request)):
                routes = routes_to((each.drive for each in machine.drives), namespace.wwid or "")
                check_readable(routes)
                own_routes += routes
        network = Network(
            target=here,
            initiators=[here] * max(1, len(initiators)),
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
            network=network,
            own_routes=tuple(own_routes),
        )

    def why_not(self, job: Job) -> str | None:
        if job.stream.writes:
            check_writable(self.context.own_routes)
        if self.context.network.assumed:
            return None
        wiring = wiring_of(job)
        return self._why_no_spdk(wiring) or self._why_no_card(wiring)

    def needs(self, schedule: Schedule, jobs: Sequence[Job]) -> Needs:
        request = self.context.request
        needs = Needs()
        if drives := exports.drive_names(request):
            needs.writing_notes.append(f"Exporting {', '.join(drives)} destroys the data there.")
            needs.writes_untold += self.context.targets
        else:
            needs.writing_notes.append("Nothing is written to any drive.")
        if not (request[TARGET_HOST] and request[INITIATOR_HOSTS]):
            needs.helper_uses.append("This machine is one of the ends.")
        return needs

    def open(self, session: Session, jobs: Sequence[Job]) -> StudyContext:
        super().open(session, jobs)
        request = self.context.request
        is_ours = not exports.existing_portal(request)
        # A name of None stands for this machine.
        target_name = request[TARGET_HOST]
        initiator_names: Sequence[str | None] = request[INITIATOR_HOSTS] or [None]
        roles = {target_name: [Role.TARGET]} if is_ours else {}
        for name in initiator_names:
            roles.setdefault(name, []).append(Role.HOST)
        ends = {}
        facts = {}
        for name, own_roles in roles.items():
            ends[name], facts[name] = self._reach(name, own_roles)
        initiators = [facts[name] for name in initiator_names]
        network = Network(
            target=facts[target_name] if is_ours else initiators[0],
            initiators=initiators,
            shared=is_ours and target_name in initiator_names,
        )
        self.context = replace(self.context, network=network)
        target = ends[target_name] if is_ours else None
        self._both = BothEnds(
            session, self.context, target, [ends[name] for name in initiator_names]
        )
        session.say_preparing("Getting ready")
        self._both.lease(make_schedule(self.context).jobs)
        session.result.address = self._both.portal.address
        if is_ours:
            session.result.ends[0].exported = self._both.wwids
            how = "a DH-HMAC-CHAP key"
            if not self._both.portal.key:
                how = "name only: an end cannot use a key"
            session.note(f"The target admitted its initiators by {how}.")
        return self.context

    def set_up(self, job: Job) -> None:
        self.session.check_stop()
        self._both.wire(wiring_of(job))

    def run(self, job: Job, on_sample: OnSample) -> Sequence[Measurement]:
        both = self._both
        readings: list[_BusyReading] = []

        def sampled(sample: Sample) -> None:
            is_due = not readings or time.monotonic() - readings[-1].at_s >= 1
            if sample.tallies and is_due:
                seconds = [end.busy_seconds() for end in both.facts]
                readings.append(_BusyReading(time.monotonic(), seconds))
            on_sample(sample)

        share = job.stream.offering(math.ceil(job.stream.rate_iops / len(both.initiators)))
        followers = [functools.partial(self._follow, end, share) for end in both.initiators]
        last = follow_together(followers, self.session.stop, sampled)
        measurement = Measurement(
            job,
            last,
            job_text=_reproduce(replace(job, load=share)),
            program=self._programs(job.stream),
            caveats=[*self._caveats(job.stream), *streams.about_rate(job.stream, last)],
            limit_mb_s=job.target.limit_mb_s,
            own_links_mb_s=job.target.limit_mb_s,
            figures=self._busy_cores(readings),
        )
        return [measurement]

    def _reach(self, name: str | None, roles: list[Role]) -> tuple[End, EndFacts]:
        session = self.session
        session.say_preparing(f"Asking {name or 'this machine'}")
        end: End = RemoteEnd(name, session.stop) if name else LocalEnd(self.context.host)
        session.held.callback(end.close)
        address = exports.address_of(self.context.request)
        facts = end.facts([_PROFILES[role] for role in roles], address)
        record = EndRecord(
            roles=list(roles),
            destination=name,
            host_name=facts.host_name,
            machine=facts.machine,
            findings=facts.findings,
            card=facts.card.name if facts.card else None,
        )
        session.result.ends.append(record)
        return end, facts

    def _follow(
        self, end: End, stream: Stream, stop: threading.Event, on_sample: OnSample
    ) -> Sample:
        both = self._both
        stream = stream._replace(cpus=tuple(both.facts[end].cpus[: len(stream.cpus)]))
        process = HelperProcess(end.helper, [PlacedStream(stream, both.namespaces[end])])
        return check_whole(follow(process, stop, on_sample, streams.parser_for(stream)), stream)

    def _programs(self, stream: Stream) -> str:
        if stream.uses_spdk:
            return f"SPDK's {stream.traits.program}"
        return ", ".join(dict.fromkeys(f"fio {end.fio().version}" for end in self._both.initiators))

    def _busy_cores(self, readings: Sequence[_BusyReading]) -> dict[str, float]:
        if len(readings) < 2:
            return {}
        both = self._both
        first, last = readings[0], readings[-1]
        cores: dict[str, float] = {}
        for end, before, after in zip(both.facts, first.seconds, last.seconds, strict=True):
            if before is None or after is None:
                continue
            name = "host_cores"
            if end is both.target:
                name = "both_cores" if end in both.initiators else "target_cores"
            cores[name] = cores.get(name, 0) + (after - before) / (last.at_s - first.at_s)
        return cores

    def _caveats(self, stream: Stream) -> Iterator[Caveat]:
        both = self._both
        if any(facts.machine.virtual for facts in both.facts.values()):
            yield caveats.VIRTUAL_MACHINE()
        if both.target in both.initiators:
            yield caveats.ENDS_SHARE_A_MACHINE()
        if both.drives and stream.writes:
            yield caveats.BURST()
        for share in both.blank_shares:
            yield from streams.about_blank_blocks(share, stream)

    def _why_no_spdk(self, wiring: Wiring) -> str | None:
        network = self.context.network
        is_existing = exports.existing_portal(self.context.request)
        parts = []
        if wiring.target_stack == SPDK:
            if is_existing:
                return "The target is somebody else's."
            parts.append((network.target, "nvmf-target"))
        if wiring.initiator_stack == SPDK:
            if is_existing:
                return "SPDK's initiator connects only to nvmetune's own targets."
            parts += [(facts, SPDK_INITIATOR) for facts in network.initiators]
        for facts, part in parts:
            if problem := facts.spdk_problem(part):
                return f"{facts.host_name} cannot run {part}. {problem}"
        return None

    def _why_no_card(self, wiring: Wiring) -> str | None:
        network = self.context.network
        changing = [(network.target, wiring.target_changes)]
        changing += [(facts, wiring.initiator_changes) for facts in network.initiators]
        for facts, changes in changing:
            if any(change.subject == THE_CARD for change in changes):
                if network.shared:
                    return "It sets up the network card, so it needs two machines."
                if not facts.card:
                    return f"On {facts.host_name}, that address is not on a plain network card."
        return None


def _reproduce(job: Job) -> str:
    if job.stream.uses_spdk:
        return ""
    text = job_text(job.stream, ["filename=${DEVICE}"], job.target.span_bytes)
    text += "; Connect to the target, and name its namespace in the variable DEVICE.\n"
    if job.stream.writes:
        text += "; This DESTROYS the data there.\n"
    return text

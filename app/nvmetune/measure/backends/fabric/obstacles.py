"""Why a job cannot run between these ends."""

from nvmetune.measure.backends.fabric import exports
from nvmetune.measure.backends.fabric.jobs import THE_CARD, FabricContext, Wiring, wiring_of
from nvmetune.measure.job import Job
from nvmetune_core.fabric import SPDK
from nvmetune_core.fio.stream import Stream
from nvmetune_core.spdk import config, launch

TARGET_PART = "nvmf-target"


def why_not(context: FabricContext, job: Job) -> str | None:
    wiring = wiring_of(job)
    reason = _why_not_anywhere(context, job.stream, wiring)
    if reason or context.network.assumed:
        return reason
    return (
        _why_not_the_drives(context, job.stream)
        or _why_no_spdk(context, job.stream, wiring)
        or _why_no_card(context, wiring)
    )


def _why_not_anywhere(context: FabricContext, stream: Stream, wiring: Wiring) -> str | None:
    traits = stream.traits
    if exports.existing_portal(context.request):
        if wiring.target_stack == SPDK:
            return "The target is somebody else's."
        if traits.spdk:
            return "SPDK's initiator connects only to nvmetune's own targets."
    if not traits.takes_a_key and exports.drive_names(context.request):
        return f"{stream.engine} cannot use a key, and a drive is exported only with one."
    if wiring.target_stack == SPDK and len(wiring.target_cpus) > config.MOST_CORES:
        return f"SPDK's target takes {config.MOST_CORES} cores at most."
    if traits.polled and not traits.queued:
        return "Over the network, only io_uring polls."
    return launch.why_not(stream, context.topology.own_drives) if traits.spdk else None


def _why_not_the_drives(context: FabricContext, stream: Stream) -> str | None:
    names = exports.drive_names(context.request)
    for _, namespace in exports.find_drives(context.network.target.machine, names):
        if stream.block_bytes % (namespace.block_size or 1):
            return f"{namespace.name} takes only multiples of {namespace.block_size}-byte blocks."
    return None


def _why_no_spdk(context: FabricContext, stream: Stream, wiring: Wiring) -> str | None:
    network = context.network
    parts = [(network.target, TARGET_PART)] if wiring.target_stack == SPDK else []
    if stream.uses_spdk:
        parts += [(facts, stream.engine) for facts in network.initiators]
    for facts, part in parts:
        if problem := facts.spdk_problem(part):
            return f"{facts.host_name} cannot run {part}. {problem}"
    return None


def _why_no_card(context: FabricContext, wiring: Wiring) -> str | None:
    network = context.network
    changing = [(network.target, wiring.target_changes)]
    changing += [(facts, wiring.initiator_changes) for facts in network.initiators]
    for facts, changes in changing:
        if any(change.subject == THE_CARD for change in changes):
            if network.shared:
                return "It sets up the network card, so it needs two machines."
            if not facts.cards:
                return f"On {facts.host_name}, that address is not on a plain network card."
    return None

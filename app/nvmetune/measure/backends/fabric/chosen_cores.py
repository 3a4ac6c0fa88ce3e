"""The ends as a study takes them: each with the CPUs that the user chose for it."""

from msgspec.structs import replace

from nvmetune.errors import BadInput
from nvmetune.measure.backends.fabric import options
from nvmetune.measure.backends.fabric.facts import EndFacts, Network
from nvmetune.measure.core_options import Numbers, checked_cpus
from nvmetune.measure.request import StudyRequest
from nvmetune.units import count


def with_chosen_cores(network: Network, request: StudyRequest) -> Network:
    """On a shared machine the target's come from the far end: an initiator takes the first."""
    target = network.target
    if network.shared:
        target = replace(target, cpus=target.cpus[::-1])
    for_target = request[options.TARGET_CPUS], request[options.TARGET_CORES]
    for_initiators = request[options.INITIATOR_CPUS], request[options.INITIATOR_CORES]
    return network._replace(
        target=_chosen(target, *for_target, network.assumed),
        initiators=[_chosen(each, *for_initiators, network.assumed) for each in network.initiators],
    )


def _chosen(
    facts: EndFacts, cpus: Numbers | None, counts: Numbers | None, is_assumed: bool
) -> EndFacts:
    most = max(counts or [0])
    if cpus and most > len(cpus):
        raise BadInput(f"{most} cores are asked for, and only {count(len(cpus), 'CPU')} listed.")
    if is_assumed:  # The real machine may well have what this one lacks.
        return replace(facts, cpus=list(cpus or range(max(most, len(facts.cpus)))))
    if cpus:
        return replace(facts, cpus=checked_cpus(cpus, facts.usable_cpus, facts.host_name))
    if most > len(facts.cpus):
        raise BadInput(f"{facts.host_name} has {count(len(facts.cpus), 'core')}, not {most}.")
    return facts

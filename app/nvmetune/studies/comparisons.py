"""Studies that only compare, and leave the machine as it was."""

from itertools import pairwise

from nvmetune.measure import options
from nvmetune.measure.backends.kernel import KernelBackend
from nvmetune.measure.backends.paging.backend import PagingBackend
from nvmetune.measure.context import StudyContext
from nvmetune.measure.cores import load_cpus
from nvmetune.measure.job import Contrast
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.study import GUIDE_IN_BLOCKS_S, Length, Study
from nvmetune.results import judging, metrics
from nvmetune.results.model import Result, Verdict
from nvmetune.studies.candidates import Candidates, changes_of
from nvmetune.studies.confirming import compare_and_offer_more
from nvmetune_core.errors import Refused
from nvmetune_core.tunables.catalog import TUNABLES
from nvmetune_core.tunables.tunable import Change


def _steps(context: StudyContext) -> Schedule:
    target = context.targets[0]
    found = Candidates(context)
    if not found.now:
        raise Refused(" ".join(["The checklist finds no setting to add.", *found.notes()]))
    names = ["original", *(f"+ {each.name}" for each in found.now)]
    contrasts = []
    for load in context.guide_loads(target):
        arms = [
            context.arm(name, target, load, changes_of(found.now[:added]))
            for added, name in enumerate(names)
        ]
        contrasts += [Contrast(after.label, before, after) for before, after in pairwise(arms)]
    note = "Each setting is added to those before it, and judged against the step before."
    schedule = Schedule.comparing(context, contrasts, [note, *found.notes()])
    schedule.lifted = found.in_force
    schedule.conduct = compare_and_offer_more
    return schedule


def _turbo(context: StudyContext) -> Schedule:
    controls = TUNABLES["turbo"].controls(context.host.system, ())
    if not any(control.read() for control in controls):
        platform = context.machine.platform
        advice = "Choose another study."
        if platform.x86 and not platform.guest:
            advice = "Run `spec` with it on and off in the BIOS, and compare the two results."
        raise Refused(f"Linux has no control for turbo here. {advice}")
    target = context.targets[0]
    contrasts = []
    for depth in context[options.DEPTHS] or (1,):
        stream = context.stream(target, depth)
        off = context.arm("turbo off", target, stream, [Change("turbo", "off")])
        on = context.arm("turbo on", target, stream, [Change("turbo", "on")])
        contrasts.append(Contrast(on.label, off, on, figure="mean_us"))
    return Schedule.comparing(context, contrasts)


def _mean_against_tail(result: Result, _: Schedule) -> None:
    first = [each for each in result.verdicts if each.label == result.verdicts[0].label]
    if first and result.complete and not judging.is_refused(first[0]):
        parts = (
            f"{metrics.title_of(each.metric)} {judging.describe_change(each)}, {_how_sure(each)}"
            for each in (first[0], first[-1])
        )
        result.conclusion = f"With turbo on: {'; '.join(parts)}."


def _how_sure(verdict: Verdict) -> str:
    return "unconfirmed" if judging.is_unconfirmed(verdict) else verdict.verdict.words


def _locality(context: StudyContext) -> Schedule:
    target = context.targets[0]
    machine = context.machine
    cpus = {
        node.number: usable
        for node in machine.nodes
        if (usable := [c for c in load_cpus(machine, target, node.number) if c in node.cpus])
    }
    if len(cpus) < 2:
        raise Refused("Locality needs CPUs on two or more NUMA nodes, and only one is in reach.")
    homes = {machine.node_of(placed.drive.numa_node) for placed in target.drives}
    home_node = homes.pop() if len(homes) == 1 else None
    if home_node is None or home_node.number not in cpus:
        raise Refused(
            f"{target.name} is not known to lie on one node that has CPUs. Choose another target."
        )
    home = home_node.number
    contrasts = []
    for depth in context[options.DEPTHS] or (1, 32):
        arms = {}
        for node, usable in cpus.items():
            name = f"node {node} (local)" if node == home else f"node {node}"
            stream = context.stream(target, depth, jobs=1, cpus=usable)
            arms[node] = context.arm(name, target, stream)
        local = arms.pop(home)
        contrasts += [Contrast(far.label, local, far) for far in arms.values()]
    notes = [f"Each other node is judged against the drive's, {home}."]
    notes += [
        f"Node {node.number} has no memory, so its cores work on another node's."
        for node in machine.nodes
        if node.number in cpus and not node.has_memory
    ]
    return Schedule.comparing(context, contrasts, notes)


STEPS = Study(
    name="steps",
    title="One setting at a time",
    summary="Adds the checklist's settings one by one, and shows what each gave for reads and for "
    "writes.",
    needs=("fio", "the root helper"),
    length=Length(1, GUIDE_IN_BLOCKS_S),
    backends=(KernelBackend, PagingBackend),
    options=(
        options.WORKLOAD,
        *options.PACE,
        options.ENGINE,
        options.REPEATS,
        *options.WHICH_FINDINGS,
    ),
    schedule=_steps,
)
TURBO = Study(
    name="turbo",
    title="Turbo on against off",
    summary="Turbo tends to lower the mean latency and raise the rare slow answers. This shows "
    "both.",
    needs=("fio", "the root helper", "a CPU whose turbo Linux controls"),
    length=Length(3, GUIDE_IN_BLOCKS_S),
    backends=(KernelBackend,),
    options=options.ANY_LOAD,
    schedule=_turbo,
    summarise=_mean_against_tail,
)
LOCALITY = Study(
    name="locality",
    title="Near and far cores",
    summary="A core on the drive's own NUMA node against one on each other node.",
    needs=("fio", "two or more NUMA nodes"),
    length=Length(1, GUIDE_IN_BLOCKS_S),
    backends=(KernelBackend,),
    options=options.ANY_LOAD,
    schedule=_locality,
)

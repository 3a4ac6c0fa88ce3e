"""What each layer between a folder and its drive costs."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from nvmetune.errors import BadInput
from nvmetune.machine.target import Target
from nvmetune.machine.target_summary import TargetKind
from nvmetune.measure import options
from nvmetune.measure.backends.job_file.backend import JobFileBackend
from nvmetune.measure.backends.kernel import KernelBackend
from nvmetune.measure.beside import streams_of
from nvmetune.measure.context import StudyContext
from nvmetune.measure.job import Contrast, Job
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.session import Session
from nvmetune.measure.study import GUIDE_IN_BLOCKS_S, SEVERAL, Length, Study
from nvmetune.present.verdict_words import how_sure, measured_range, refusal_sentence
from nvmetune.results import judging
from nvmetune.results.keys import Facet, Layout, label_of, without
from nvmetune.results.model import Point, Verdict, VerdictKind
from nvmetune.results.soundness import sound
from nvmetune.studies import chosen_loads
from nvmetune.studies.chosen_loads import figure_for, in_arm
from nvmetune.studies.confirming import compare_and_offer_more
from nvmetune.studies.two_folders import cost_words, folder_against_folder, gain_of, usual_reads
from nvmetune.units import MIB, format_latency, join_words
from nvmetune_core.errors import Refused
from nvmetune_core.machine.blocks import Block
from nvmetune_core.machine.drives import SECTOR_BYTES

_WINDOW_BYTES = 256 * MIB
_MOST_COSTS_NAMED = 3
_PAGE_BYTES = 4096
_ABOUT_WRITES = (
    "A write beneath a mounted file system would destroy it, so what a layer costs writes and "
    "commits cannot be measured there. To measure that, give a second folder that lacks the layer, "
    "best on the same drive."
)


class _Layer(NamedTuple):
    name: str
    target: Target


def _name_of(block: Block) -> str:
    return "raw drive" if block.is_disk else f"{block.kind.words} {block.label}"


def _layers_of(context: StudyContext) -> list[_Layer]:
    """From the file system down to the drive, each over a window of the same size."""
    folder = context.targets[0]
    disks = {block.name for block in folder.disks}
    if len(disks) != 1 or not folder.routes or not folder.routes[0].namespace.wwid:
        raise Refused(
            f"{folder.name} does not lie on exactly one NVMe drive, which this study needs."
        )
    top_bytes = (context.host.system.read_int(f"{folder.stack[0].folder}/size") or 0) * SECTOR_BYTES
    span_bytes = max(MIB, min(folder.span_bytes, _WINDOW_BYTES, top_bytes // 4) // MIB * MIB)
    window = replace(folder, span_bytes=span_bytes)
    layers = [_Layer(folder.mount.file_system if folder.mount else "the file system", window)]
    for place, block in enumerate(folder.stack):
        if block.is_disk or block.is_volume:
            device = replace(
                window,
                path=f"/dev/{block.name}",
                kind=TargetKind.DRIVE,
                layer=block.name,
                stack=folder.stack[place:],
                mount=None,
            )
            layers.append(_Layer(_name_of(block), device))
    return layers


def _load_words(job: Job) -> str:
    return label_of(without(job.key, Facet.ARM))


def _schedule(context: StudyContext) -> Schedule:
    if not all(target.is_folder for target in context.targets):
        raise BadInput("The layers study starts from a file system. Give a folder on the drive.")
    if len(context.targets) > 1:
        return folder_against_folder(context)
    folder = context.targets[0]
    if chosen_loads.is_a_job_file(context):
        raise BadInput(
            "A job file needs a file system, so it cannot run on the layers beneath one. Give a "
            "second folder that lacks the layer, to hold this one against."
        )
    jobs = chosen_loads.jobs_for(context, folder, usual_reads(context, folder))
    if chosen_loads.is_chosen(context):
        jobs = chosen_loads.chosen_jobs(context, folder, SEVERAL)
    writing = [job for job in jobs if any(stream.writes for stream in streams_of(job.load))]
    if writing:
        jobs = _reads_like(context, writing)
    layers = _layers_of(context)
    contrasts = []
    for job in jobs:
        arms = [in_arm(replace(job, target=each.target), each.name) for each in reversed(layers)]
        contrasts += [
            Contrast(f"{upper.series}: {_load_words(upper)}", lower, upper, figure_for(job.load))
            for lower, upper in pairwise(arms)
        ]
    notes = ["Each layer is judged against the one below it. The devices are only read."]
    if writing or folder.volumes:
        notes.append(_ABOUT_WRITES)
    schedule = Schedule.comparing(context, contrasts, notes)
    on_top = [replace(in_arm(job, layers[0].name), runs=SEVERAL) for job in writing]
    schedule.jobs += on_top
    schedule.conduct = functools.partial(_conduct, on_top)
    return schedule


def _reads_like(context: StudyContext, writing: Sequence[Job]) -> list[Job]:
    """What can be measured below the file system: one read at a time, of as many bytes."""
    plain = chosen_loads.without_choices(context)
    folder = context.targets[0]
    unit_bytes = max(_PAGE_BYTES, folder.block_bytes)
    sizes = {math.ceil(job.load.block_bytes / unit_bytes) * unit_bytes for job in writing}
    reads = [plain.stream(folder, 1, "randread", block_bytes=each) for each in sorted(sizes)]
    return chosen_loads.jobs_for(plain, folder, reads)


def _conduct(on_top: Sequence[Job], session: Session) -> None:
    result = session.result
    schedule = session.schedule
    volumes = session.context.targets[0].volumes
    result.private_names = {_name_of(block): block.kind.words for block in volumes}
    compare_and_offer_more(session)
    on_top = [job for job in on_top if job in schedule.jobs]
    session.clock.expect(SEVERAL * sum(job.seconds for job in on_top))
    for job in on_top * SEVERAL:
        session.measure(job, leaves_out_void=True)
    uppers = {contrast.label: contrast.after for contrast in schedule.contrasts}
    deciding = [verdict for verdict in result.verdicts if verdict.primary]
    result.conclusion = _conclusion(deciding, uppers)
    if on_top:
        written = _written_sentence(sound(map(session.point, on_top)))
        result.conclusion = f"{written} Below it, only reads can be measured. {result.conclusion}"


def _written_sentence(points: Sequence[Point]) -> str:
    if not points:
        return "Through the file system, the load gave no figure."
    parts = (
        f"{label_of(without(point.key, Facet.ARM))} took {format_latency(_request_us(point))}"
        for point in points[:_MOST_COSTS_NAMED]
    )
    return f"Through the file system, {join_words(parts)} on average."


def _request_us(point: Point) -> float:
    """A commit is a write and its flush."""
    return point.mean_us + (point.sync.mean_us or 0 if point.sync else 0)


def _conclusion(deciding: Sequence[Verdict], uppers: Mapping[str, Job]) -> str:
    """`uppers` has each comparison's upper layer, by its label."""
    ranked = sorted(deciding, key=gain_of)
    costs = [each for each in ranked if each.verdict is VerdictKind.WORSE]
    seen = [each for each in ranked if judging.is_unconfirmed(each)][:_MOST_COSTS_NAMED]
    sentences = []
    if costs:
        parts = (
            f"{uppers[each.label].series} {cost_words(each, _load_words(uppers[each.label]))}"
            for each in costs[:_MOST_COSTS_NAMED]
        )
        sentences.append(f"The layers cost: {'; '.join(parts)}.")
    if seen:
        parts = (
            f"{uppers[each.label].series} measured {measured_range([each])} "
            f"({_load_words(uppers[each.label])})"
            for each in seen
        )
        sentences.append(f"Against the layer below, {join_words(parts)}, {how_sure(seen)}.")
    if refusal := refusal_sentence(deciding):
        sentences.append(refusal)
    return " ".join(sentences) or "No layer costs more than 2%."


LAYERS = Study(
    name="layers",
    title="Cost of each layer",
    summary="The same reads through the file system, through encryption or LVM, and from the raw "
    "drive. With two folders, any load on one against the other, commits too.",
    needs=("fio", "the root helper", "a folder on an NVMe drive"),
    length=Length(1, GUIDE_IN_BLOCKS_S),
    backends=(KernelBackend, JobFileBackend),
    takes_every_size=True,
    options=(*chosen_loads.OPTIONS, options.ENGINE, options.REPEATS),
    several_targets=True,
    schedule=_schedule,
    layout=Layout.LAYERS,
    kernel_only=True,
)

"""What power saving costs: the first read after pauses of several lengths."""

import re

from nvmetune.errors import BadInput
from nvmetune.measure import options
from nvmetune.measure.backends.kernel import KernelBackend
from nvmetune.measure.context import StudyContext
from nvmetune.measure.job import Job
from nvmetune.measure.option import Option
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.session import Session
from nvmetune.measure.settling import LONGEST_WAIT_S
from nvmetune.measure.study import Length, Study
from nvmetune.quantities import parse_pause, show_pause
from nvmetune.results.keys import Axis, Layout
from nvmetune.results.sleep_states import FEWEST_READS, pauses_dropped, pauses_kept
from nvmetune.studies.everyday import pause_job, reads_for
from nvmetune.units import MIB
from nvmetune_core.fio.stream import LONGEST_PAUSE_US

#: They lie on both sides of 100 ms and of 2 s, after which Linux lets a drive sleep.
_USUAL_PAUSES_US = (1_000, 5_000, 20_000, 60_000, 150_000, 500_000, 1_500_000, 3_000_000)
_FEWEST_PAUSES = 5
_MOST_LENGTHS = 30
_SHORTEST_PAUSE_US = 1000
_LEAVE_IT_ALONE = (
    "A pause in which anything else uses the drive is dropped, so it is best left alone. A length "
    "that keeps too few is run once more."
)


def _parse_pauses(text: str) -> tuple[int, ...]:
    """A space parts two of them only before a digit: `1 ms 2 s`."""
    items = re.split(r"[,;]|\s+(?=[0-9])", text)
    return tuple(parse_pause(item) for item in items if item.strip())


def _check_pauses(pauses_us: tuple[int, ...]) -> None:
    if not 2 <= len(set(pauses_us)) <= _MOST_LENGTHS:
        raise BadInput(f"List from 2 to {_MOST_LENGTHS} different pauses, such as 1ms,200ms,5s.")
    for pause_us in pauses_us:
        if not _SHORTEST_PAUSE_US <= pause_us <= LONGEST_PAUSE_US:
            raise BadInput(
                f"A pause must be from {show_pause(_SHORTEST_PAUSE_US)} to "
                f"{show_pause(LONGEST_PAUSE_US)}, not {show_pause(pause_us)}."
            )


PAUSES = Option(
    "pauses_us",
    "--pauses",
    "the lengths of the pauses, such as 1ms,200ms,5s; default: eight from 1ms to 3s",
    tuple[int, ...],
    parse=_parse_pauses,
    show=lambda pauses_us: ", ".join(map(show_pause, pauses_us)),
    caption="Pauses",
    metavar="1ms,2s",
    usual="1ms to 3s",
    verify=_check_pauses,
)


def _schedule(context: StudyContext) -> Schedule:
    target = context.targets[0]
    seconds = context.timing.runtime_ms / 1000
    pauses_ms = [each / 1000 for each in sorted(set(context[PAUSES] or _USUAL_PAUSES_US))]
    jobs = [
        pause_job(context, target, pause_ms, reads_for(pause_ms, seconds, _FEWEST_PAUSES))
        for pause_ms in pauses_ms
    ]
    planned_s = sum(job.seconds + LONGEST_WAIT_S for job in jobs)
    notes = [_LEAVE_IT_ALONE]
    if len(target.disks) > 1:
        notes.append("Each read goes to one of the drives here, so the others rest for longer.")
    longest_s = planned_s * (context.repeats + 1)
    return Schedule(context, jobs, notes=notes, longest_s=longest_s, conduct=_conduct)


def _conduct(session: Session) -> None:
    jobs = session.schedule.jobs
    rounds = session.context.repeats
    session.clock.expect(rounds * sum(job.seconds for job in jobs))
    for job in jobs * rounds:
        session.measure(job, leaves_out_void=True)
    lacking = [job for job in jobs if _was_too_busy(session, job)]
    session.clock.expect(sum(job.seconds for job in lacking))
    for job in lacking:
        session.measure(job, leaves_out_void=True)


def _was_too_busy(session: Session, job: Job) -> bool:
    point = session.point(job)
    return pauses_kept(point) < FEWEST_READS and pauses_dropped(point) > 0


IDLE = Study(
    name="idle",
    title="Cost of power saving",
    summary="Times the first read after pauses from a millisecond to seconds, which shows each "
    "sleep state and how long it takes to wake.",
    length=Length(1, 20),
    backends=(KernelBackend,),
    options=(PAUSES, options.REPEATS),
    schedule=_schedule,
    axis=Axis.PAUSE,
    layout=Layout.IDLE,
    usual_scratch_bytes=256 * MIB,
    kernel_only=True,
)

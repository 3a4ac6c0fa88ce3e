"""How `prove` and `optimize` judge for everyday use, and decide between the schedulers."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from nvmetune.checklist import measured
from nvmetune.checklist.profiles import PROFILES, SCHEDULERS_COST
from nvmetune.checklist.rule import RULES
from nvmetune.machine.scheduler import read_schedulers
from nvmetune.measure import options
from nvmetune.measure.beside import Beside
from nvmetune.measure.context import StudyContext
from nvmetune.measure.interleaving import Looks, interleave, jobs_of, looks_for
from nvmetune.measure.job import Contrast, Job, Load
from nvmetune.measure.session import Session
from nvmetune.present.verdict_words import describe_verdicts
from nvmetune.results import judging, metrics
from nvmetune.results.model import Verdict, VerdictKind
from nvmetune.studies import schedulers
from nvmetune.studies.candidates import Candidate, Candidates, in_order_of_applying
from nvmetune.studies.chosen_loads import figure_for
from nvmetune.studies.everyday import beside_a_copy, small_requests
from nvmetune.units import join_words
from nvmetune_core.fio.engines import ENGINES, Reach

#: Linux lets a drive sleep after 100 ms.
_PAUSE_US = 150_000
_FEWEST_PAUSES = 3
CONTEST_LOOKS: Looks = {4: 0.4, 6: 0.6}
NEEDS_A_FOLDER = (
    "Reads beside a copy, which decide between the schedulers, are measured only on a folder."
)


def is_for_everyday_use(context: StudyContext) -> bool:
    goes_through_kernel = ENGINES[context.engine].reach is Reach.KERNEL
    is_everyday = PROFILES[context.profile].follows_measurements
    return is_everyday and goes_through_kernel and context.targets[0].is_storage


def peak_load(context: StudyContext) -> Load:
    target = context.targets[0]
    return context.stream(target, context.busy_depth(target), "randread")


def felt_loads(context: StudyContext, copy_bytes: int) -> list[Load]:
    """The read after a pause; and where there is a file system, the read beside a copy."""
    target = context.targets[0]
    reads = small_requests(context, target)
    runtime_ms = max(reads.runtime_ms, _FEWEST_PAUSES * _PAUSE_US // 1000)
    loads: list[Load] = [reads._replace(pause_us=_PAUSE_US).lasting(runtime_ms, 0)]
    if target.is_folder:
        loads.append(beside_a_copy(context, target, reads, copy_bytes))
    return loads


def gains_sentence(lead: str, deciding: Sequence[Verdict]) -> str:
    gains = describe_verdicts(each for each in deciding if each.verdict is VerdictKind.BETTER)
    losses = describe_verdicts(each for each in deciding if each.verdict is VerdictKind.WORSE)
    if losses:
        return f"{lead}: {gains}. That outweighs what it costs: {losses}."
    return f"{lead}: {gains}."


def rivals_among(comparisons: int, of_the_contest: int) -> int:
    """Among how many the chance of a false claim is shared.

    Pulling outliers in makes very small shares a little too large, so a contest's count twice.
    """
    return comparisons + of_the_contest


def contest_looks(context: StudyContext) -> Looks:
    repeats = context[options.REPEATS]
    return looks_for(repeats) if repeats else CONTEST_LOOKS


def contestants(context: StudyContext, found: Candidates) -> list[str]:
    """The scheduler that the checklist wants, then its rivals. Empty where it has none."""
    target = context.targets[0]
    if not found.scheduler or not target.is_folder or schedulers.why_no_choice(context, target):
        return []
    names = dict.fromkeys([found.scheduler.wanted_value, *measured.EVERYDAY_SCHEDULERS])
    offered = [name for name in names if schedulers.is_offered(context, target, name)]
    return offered if len(offered) > 1 else []


class Contest:
    """A rival must be shown to beat the first, with the peak and the read beside a copy alike."""

    def __init__(self, context: StudyContext, found: Candidates, copy_bytes: int) -> None:
        assert found.scheduler
        self._context = context
        self._finding = found.scheduler
        self._first, *rivals = self._names = contestants(context, found)
        self.winner = self._first
        #: Those of the winner against the first.
        self._deciding: list[Verdict] = []
        self.was_judged = False
        target = context.targets[0]
        beside = beside_a_copy(context, target, small_requests(context, target), copy_bytes)
        self._matches = {
            rival: [self._contrast(rival, load) for load in (peak_load(context), beside)]
            for rival in rivals
        }

    @property
    def contrasts(self) -> list[Contrast]:
        return [contrast for match in self._matches.values() for contrast in match]

    @property
    def jobs(self) -> list[Job]:
        return jobs_of(self.contrasts)

    @property
    def note(self) -> str:
        return (
            f"It first decides between the schedulers {join_words(self._names)}, by the peak and "
            "by reads beside a copy."
        )

    def hold(self, session: Session, rivals: int) -> int:
        """Returns the copies that it made. `rivals` share the study's chance of a false claim."""
        runnable = {job.label for job in session.schedule.jobs}
        if any(job.label not in runnable for job in self.jobs):
            return 0
        verdicts = interleave(session, self.contrasts, contest_looks(self._context), rivals)
        self.was_judged = not any(each.primary and judging.is_refused(each) for each in verdicts)
        most_gain = 0.0
        for rival, match in self._matches.items():
            labels = [contrast.label for contrast in match]
            deciding = [each for each in verdicts if each.primary and each.label in labels]
            changed = [each for each in deciding if each.verdict.is_a_change]
            gain = sum(map(judging.least_gain, changed))
            if judging.weighed(deciding) is VerdictKind.BETTER and gain > most_gain:
                most_gain = gain
                self.winner = rival
                self._deciding = changed
        return sum(session.point(job).runs for job in self.jobs if isinstance(job.load, Beside))

    def with_winner(self, session: Session, candidates: Sequence[Candidate]) -> list[Candidate]:
        """The winner in place of the checklist's scheduler, unless it is there already."""
        target = self._context.targets[0]
        others = [each for each in candidates if each.finding.id != self._finding.id]
        lifted = [
            change for change in session.schedule.lifted if change.tunable == schedulers.TUNABLE
        ]
        session.lease.configure(())
        originals = read_schedulers(self._context.host.system, target.routes)
        if not lifted and all(each.name == self.winner for each in originals):
            return others
        finding = self._finding
        if self.winner != self._first:
            cost = RULES[finding.id].cost if self.winner == "none" else SCHEDULERS_COST
            finding = msgspec.structs.replace(
                finding, wanted=self.winner, wanted_value=self.winner, cost=cost
            )
        changes = schedulers.changes_to(target, self.winner)
        return in_order_of_applying([*others, Candidate(finding, changes, tuple(lifted))])

    def conclude(self, session: Session, is_refuted: bool) -> str:
        """Has the checklist want a new winner, unless the rest of the study spoke against it."""
        if not self.was_judged:
            return ""
        if self.winner == self._first:
            return f"No other scheduler was shown to suit this drive better than {self._first}."
        loads = {contrast.label: contrast.after.load for contrast in self.contrasts}
        changes = join_words(
            f"{metrics.title_of(each.metric)} {judging.describe_change(each)} "
            f"{_where(loads[each.label])}"
            for each in self._deciding
        )
        against = f"Against {self._first} it gives {changes}."
        if is_refuted:
            return f"The scheduler {self.winner} came first, which is not borne out. {against}"
        words = f"The scheduler {self.winner} suits this drive best. {against}"
        if not measured.remember(self._context.drives, self.winner):
            session.note(f"The checklist cannot remember {self.winner}: its file was not saved.")
            return words
        return f"{words} The checklist now wants it."

    def _contrast(self, rival: str, load: Load) -> Contrast:
        context = self._context
        target = context.targets[0]
        before, after = (
            replace(
                context.arm(name, target, load, schedulers.changes_to(target, name)),
                runs=2 * max(contest_looks(context)),
            )
            for name in (self._first, rival)
        )
        label = f"{rival} against {self._first} {_where(load)}"
        return Contrast(label, before, after, figure_for(load))


def _where(load: Load) -> str:
    return "beside a copy" if isinstance(load, Beside) else "at the peak"


def name_in_notes(candidate: Candidate, contest: Contest | None) -> str:
    if contest and candidate.finding.id == "scheduler":
        return f"{candidate.finding.title}: the winner"
    return candidate.name

"""Waits that a peak rate hides: for a flush, for a sleeping drive, and behind a large copy.

Every consumer drive has some of each. They count only where they are far beyond the usual.
"""

from collections.abc import Sequence

from nvmetune.causes import commands
from nvmetune.causes.case import Case
from nvmetune.causes.cause import Tried, cause
from nvmetune.causes.evidence import Evidence, Found, NotApplicable, RuledOut, Unchecked
from nvmetune.causes.judged import Hold, judged_points, untested
from nvmetune.results import caveats, sleep_states, stalls
from nvmetune.results.answer import Certainty
from nvmetune.results.keys import Layout
from nvmetune.results.model import Point, Stats
from nvmetune.results.why_caveats import CUT_OFF
from nvmetune.units import format_latency, format_number

#: Consumer drives take up to a few milliseconds.
_USUAL_FLUSH_US = 5_000
_NOTABLE_FLUSH_US = 10_000
_SLOW_FLUSH_US = 20_000
#: A watched load's flushes count once it spends this share of its time on them.
_SHARE_IN_FLUSHES = 0.1
#: Linux lets a drive take 15 ms to wake after a short rest, and 100 ms after a long one.
_SLOW_WAKE_US = 50_000
_NOTABLE_WAKE_US = 20_000
#: Only a longer pause lets a drive enter its deepest state.
_DEEPEST_SLEEP_MS = 2000
#: Beside a copy, a healthy drive's small reads take a millisecond or two.
_STALLED_MEAN_US = 25_000
#: A guest waits for its host's processors too.
_STALLED_GUEST_MEAN_US = 75_000
_NOTABLE_MEAN_US = 10_000
_NOTABLE_STALL_US = 500_000
_TIMES_SLOWER = 10
_FEWER_COMMITS = (
    "Let the program commit less often, or give it a drive with power-loss protection. Never "
    "turn flushes off: that loses data in a power cut."
)


def flush_holds(_: Case, point: Point) -> Hold | None:
    if not point.sync or not point.sync.mean_us:
        return None
    mean = format_latency(point.sync.mean_us)
    return Hold("the wait for each flush", f"each took {mean} on average")


@cause(
    "slow-flush",
    "slow flushes",
    seen="Small writes that each wait for a flush, which takes 20 ms or more",
    slows="Databases, package managers, and saving a file",
    remedy="Advice: fewer commits, or a drive with power-loss protection",
    tried=Tried.LAB,
)
def slow_flush(case: Case) -> Evidence:
    headline = "The drive takes long to make a write safe."
    points = [point for point in case.points if not stalls.is_beside_writer(point)]
    flushed = [(point, point.sync) for point in points if point.sync and point.sync.mean_us]
    if not flushed:
        if any(point.workload == "flush" and point.has(CUT_OFF) for point in points):
            evidence = "One flush of a 4 KiB write had not finished after several seconds."
            advice = "Look for timeouts with `journalctl -k`, and back the drive up."
            return Found(Certainty.MEASURED, headline, evidence, advice, estimate=0.99)
        return untested(case, "fsync", writes=True)
    # Many writers wait for one another, which is no fault of the flush.
    point, flushes = min(flushed, key=lambda pair: (pair[0].jobs, -_typical_us(case, pair[1])))
    typical_us = _typical_us(case, flushes)
    took = (
        f"A flush takes {format_latency(typical_us)}, so a program that waits for each gets at "
        f"most {format_number(1e6 / typical_us)} commits a second."
    )
    if typical_us >= _NOTABLE_FLUSH_US:
        is_felt = flushes.iops * typical_us / 1e6 >= _SHARE_IN_FLUSHES
        is_slow = typical_us >= _SLOW_FLUSH_US and is_felt
        return Found(
            Certainty.MEASURED if is_slow or _is_what_it_measured(case) else Certainty.POSSIBLE,
            headline=headline,
            evidence=f"{took} Most SSDs take under {format_latency(_USUAL_FLUSH_US)}.",
            advice=_FEWER_COMMITS,
            estimate=1 - _USUAL_FLUSH_US / typical_us,
        )
    if _is_what_it_measured(case) and typical_us > point.mean_us:
        return Found(
            Certainty.MEASURED,
            headline="The benchmark waited for a flush after its writes.",
            evidence=f"{took} That is ordinary, and a box's figures are measured without flushes.",
            advice="Leave out fsync and fdatasync to compare with the box. Keep them to learn "
            "what a database would get.",
            estimate=typical_us / (typical_us + point.mean_us),
        )
    return RuledOut()


def _typical_us(case: Case, stats: Stats) -> float:
    """The median where there is one, so that a single hiccup is not taken for the rule."""
    if case.result.layout is Layout.WATCH:  # Its percentiles are only upper bounds.
        return stats.mean_us or 0
    return stats.percentiles_us.get("50") or stats.mean_us or 0


def _is_what_it_measured(case: Case) -> bool:
    """Whether it is somebody else's benchmark, whose time went mostly into flushes."""
    if case.result.layout not in (Layout.IMPORTED, Layout.USERS_OWN):
        return False
    flushes = [(each.point.sync, each.point.jobs) for each in judged_points(case)]
    return any(sync and sync.iops * (sync.mean_us or 0) > 0.5e6 * jobs for sync, jobs in flushes)


@cause(
    "slow-wake",
    "waking from sleep",
    seen="The first read after a pause takes 50 ms or more longer than on a drive that is awake",
    slows="The first click after a moment of quiet",
    remedy="The `apst` setting, which costs some power",
    tried=Tried.MADE_UP,
)
def slow_wake(case: Case) -> Evidence:
    states = sleep_states.sleep_states(case.points)
    deepest = max(states, key=lambda state: state.wake_us, default=None)
    if not deepest or deepest.wake_us < _NOTABLE_WAKE_US:
        paused = sleep_states.paused_points(case.points)
        if len(paused) > 1 and sleep_states.pause_ms(paused[-1]) > _DEEPEST_SLEEP_MS:
            return RuledOut()
        if any(map(sleep_states.pauses_dropped, case.result.points)):
            return Unchecked("Other programs left the drive no quiet. Close them, and test again.")
        return untested(case, "idle")
    fix = case.offers("apst", "aspm")
    advice = "Look for the drive's or its enclosure's power saving, and for newer firmware."
    if fix and case.look:
        advice = f"{commands.applying(case.look, fix)} keeps it awake, at a cost in battery life."
    return Found(
        Certainty.MEASURED if deepest.wake_us >= _SLOW_WAKE_US else Certainty.POSSIBLE,
        headline="The drive is slow to wake after a moment of quiet.",
        evidence=f"After a pause of {sleep_states.pause_words(deepest.by_ms)}, the first read "
        f"takes {format_latency(deepest.read_us)}. Awake, it takes "
        f"{format_latency(deepest.read_us - deepest.wake_us)}.",
        advice=advice,
        fix=fix,
        estimate=0.3,
    )


@cause(
    "write-stalls",
    "stalls beside a large copy",
    seen="Small reads beside a buffered copy take ten times as long as alone, and 25 ms or more; "
    "in a virtual machine, 75",
    slows="The whole desktop, while something large is copied or installed",
    remedy="The `dirty-limits` setting, or a scheduler that `run interference` has proved",
    tried=Tried.LAB,
)
def write_stalls(case: Case) -> Evidence:
    if case.result.is_of_paging:
        return NotApplicable()
    if not (measured := stalls.stalls_of(case.points)):
        return untested(case, "interference", writes=True)
    slowed = [each for each in measured if each.times_slower >= _TIMES_SLOWER]
    worst = max(slowed, key=_mean_beyond_the_usual_us, default=None)
    if not worst:
        return _no_stall_in(measured)
    mean_us = _mean_beyond_the_usual_us(worst)
    if mean_us < _NOTABLE_MEAN_US and worst.longest_us < _NOTABLE_STALL_US:
        return _no_stall_in(measured)
    is_guest = worst.beside.has(caveats.VIRTUAL_MACHINE)
    stalled_us = _STALLED_GUEST_MEAN_US if is_guest else _STALLED_MEAN_US
    fix = case.offers("dirty-limits")
    advice = "`nvmetune run interference` tries the schedulers against a copy, and names the best."
    if fix and case.look:
        advice = (
            f"{commands.applying(case.look, fix)} lets less unwritten data pile up in memory. "
            "Short bursts of writes may then take longer."
        )
    return Found(
        Certainty.MEASURED if mean_us >= stalled_us else Certainty.POSSIBLE,
        headline="Everything else stalls while something large is written.",
        evidence=f"Beside a large copy, a small {'commit' if worst.is_flush else 'read'} takes "
        f"{format_latency(stalls.wait_us(worst.beside))} in place of "
        f"{format_latency(stalls.wait_us(worst.alone))}. The longest took "
        f"{format_latency(worst.longest_us)}.",
        advice=advice,
        fix=fix,
        estimate=0.45,
    )


def _no_stall_in(measured: Sequence[stalls.Stall]) -> Evidence:
    """fio reports nothing while a copy's flush hangs, so the worst stalls leave the least trace."""
    if any(each.beside.has(CUT_OFF) for each in measured):
        why = "The copy was not on the drive in time"
    elif all(each.is_brief for each in measured):
        why = "The copy was over too soon"
    else:
        return RuledOut()
    return Unchecked(f"{why} to tell. `nvmetune run interference` gives it more time.")


def _mean_beyond_the_usual_us(stall: stalls.Stall) -> float:
    """A commit has to flush the copy's share of the drive's cache too, on any drive."""
    mean_us = stalls.wait_us(stall.beside)
    return mean_us / 10 if stall.is_flush else mean_us

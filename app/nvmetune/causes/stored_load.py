"""Loads that could not keep the drive busy: for want of CPU, or of requests in flight."""

from nvmetune.causes.case import Case
from nvmetune.causes.cause import Tried, cause
from nvmetune.causes.evidence import Evidence, Found, NotApplicable, RuledOut, Unchecked
from nvmetune.causes.judged import (
    GRIDS,
    Hold,
    held_points,
    judged_points,
    reached,
    same_load,
    untested,
)
from nvmetune.causes.stored_links import link_holds, uplink_holds
from nvmetune.results import caveats
from nvmetune.results.answer import Certainty
from nvmetune.results.ceilings import ceilings_of, share_of
from nvmetune.results.cpu_use import describe_cpu_use
from nvmetune.results.curves import ends_a_rising_curve
from nvmetune.results.keys import Layout
from nvmetune.results.method import method_of
from nvmetune.results.model import Point
from nvmetune.units import format_latency

_AT_THE_CPU = 0.9
#: A deeper queue that gains less than this shows that depth was not what the load lacked.
_GAIN_OF_DEPTH = 1.1
#: With less, the load rested between its requests, and may have been held to a rate.
_LEAST_IN_FLIGHT = 0.7
#: A watched drive that is this busy with so few requests waits for them one by one.
_BUSY_SHARE = 0.7
_SHALLOW_DEPTH = 1.5


def cpu_holds(case: Case, point: Point) -> Hold | None:
    """Measured CPU use counts other programs too, which may only fill the load's waiting time."""
    if _may_have_polled(case, point):
        return None
    if "load_cores" in point.figures:
        is_full = point.has(caveats.CPU_BOUND)
    else:
        is_full = share_of(point, ceilings_of(point, {}).cpu) >= _AT_THE_CPU
    return Hold("the CPU", describe_cpu_use(point)) if is_full else None


@cause(
    "cpu",
    "the processor",
    seen="The load's cores were full at the point that a box would quote",
    slows="Small requests at a great depth, and anything through a costly layer",
    remedy="Advice: more threads. The governor, where it holds the clock down",
    tried=Tried.MADE_UP,
)
def cpu(case: Case) -> Evidence:
    if case.result.layout is Layout.WATCH:
        return NotApplicable()
    if not (judged := judged_points(case)):
        return untested(case, "quick")
    for each in held_points(case):
        point = each.point
        hold = cpu_holds(case, point)
        if hold and not _fills_a_link(case, point):
            # Without a rating nothing shows that the drive has more to give to our own loads.
            is_fault = each.is_short or case.result.layout not in GRIDS
            return Found(
                Certainty.MEASURED if is_fault else Certainty.POSSIBLE,
                headline="The processor could not ask as fast as the drive may answer.",
                evidence=f"{reached(point)}, while {hold.evidence}.",
                advice="Spread the load over more threads. `nvmetune run cores` shows how many "
                "cores this drive takes.",
                estimate=each.shortfall or (0.3 if is_fault else 0.015),
            )
    if all(each.point.traits.spins or _may_have_polled(case, each.point) for each in judged):
        return Unchecked("A load that may have polled fills its cores however fast the drive is.")
    if all(each.point.cpu_percent is None for each in judged):
        return Unchecked("The result does not say how busy the processor was.")
    return RuledOut()


def _may_have_polled(case: Case, point: Point) -> bool:
    return case.result.layout is Layout.IMPORTED and method_of(point).polls is not False


def _in_flight(point: Point) -> int:
    """Where a file does not say, the rate times the latency tells one request from several."""
    if point.depth:
        return point.depth
    mean = point.iops * point.mean_us / 1e6
    return round(mean) if mean >= _LEAST_IN_FLIGHT else 0


def depth_holds(case: Case, point: Point) -> Hold | None:
    if _in_flight(point) == 1:
        deeper = [each.iops for each in same_load(case, point) if _in_flight(each) > 1]
        if deeper and max(deeper) < _GAIN_OF_DEPTH * point.iops:
            return None
        return Hold("the wait for each answer", "only one request was in flight")
    if ends_a_rising_curve(case.result, point):
        return Hold("the queue's depth", "the rate was still rising")
    return None


@cause(
    "queue-depth",
    "too few requests at once",
    seen="A result whose best point had one request in flight, or was still rising with depth",
    slows="Any load that waits for each answer before it asks again",
    remedy="Advice: a deeper queue, or more threads",
    tried=Tried.MADE_UP,
)
def queue_depth(case: Case) -> Evidence:
    if case.result.layout is Layout.WATCH:
        return _of_a_watched_load(case)
    if case.result.layout in GRIDS:
        return NotApplicable()
    if not (judged := judged_points(case)):
        return untested(case, "sweep")
    for each in held_points(case):
        point = each.point
        if depth_holds(case, point) and not point.sync and not _fills_a_link(case, point):
            return _too_shallow(point, each.shortfall)
    if not all(_in_flight(each.point) for each in judged):
        return Unchecked("The result does not say how many requests were in flight.")
    return RuledOut()


def _fills_a_link(case: Case, point: Point) -> bool:
    return bool(uplink_holds(case, point) or link_holds(case, point))


def _too_shallow(point: Point, shortfall: float | None) -> Found:
    if point.depth > 1:
        return Found(
            Certainty.MEASURED,
            headline="The benchmark stopped before the drive was busy.",
            evidence=f"{reached(point)} with {point.depth} requests in flight, and the rate was "
            "still rising.",
            advice=f"Measure deeper queues, such as {2 * point.depth} and {4 * point.depth}.",
            estimate=shortfall or 0.3,
        )
    wait = f", each of {format_latency(point.mean_us)}" if point.mean_us else ""
    return Found(
        Certainty.MEASURED,
        headline="The benchmark asked for one thing at a time.",
        evidence=f"{reached(point)} with one request in flight{wait}. That measures the wait for "
        "an answer. A box's figures take 8 large requests at once, or hundreds of small ones.",
        advice="Run `nvmetune why`, or give fio --ioengine=io_uring --direct=1 --iodepth=32.",
        estimate=shortfall or 0.6,
    )


def _of_a_watched_load(case: Case) -> Evidence:
    counted = [point for point in case.points if "mean_depth" in point.figures]
    if not counted:
        return Unchecked("The kernel counted no requests while the drive was watched.")
    for point in counted:
        busy = point.figures.get("busy_share", 0)
        depth = point.figures["mean_depth"]
        if busy >= _BUSY_SHARE and depth < _SHALLOW_DEPTH:
            return Found(
                Certainty.POSSIBLE,
                headline="The load waits for each answer before it asks again.",
                evidence=f"The drive had work {busy:.0%} of the time, and only {depth:.1f} "
                "requests on average. It could serve many at once.",
                advice="Let the program use more threads, or larger requests.",
                estimate=0.5,
            )
    return RuledOut()

"""Latency against the offered rate, with requests that arrive at random."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from nvmetune.errors import BadInput
from nvmetune.measure import options
from nvmetune.measure.backends.kernel import KernelBackend
from nvmetune.measure.context import StudyContext, block_words
from nvmetune.measure.job import Job
from nvmetune.measure.option import Option
from nvmetune.measure.schedule import Schedule
from nvmetune.measure.session import Session
from nvmetune.measure.study import SEVERAL, Length, Study
from nvmetune.present.charts.axes import short_number
from nvmetune.present.layouts.load_curve import verdict_sentences
from nvmetune.quantities import LATENCY, parse_rates
from nvmetune.results.keys import Axis, Facet, Key, Layout, label_of
from nvmetune.results.load_curve import WANTED_P99, curves_of, highest_kept, peak_of, steps_of
from nvmetune.results.model import Point, Result
from nvmetune.results.waiting import p99_with_wait_us
from nvmetune_core.fio.arrivals import Arrivals
from nvmetune_core.fio.stream import HIGHEST_RATE_IOPS, Stream
from nvmetune_core.fio.workloads import WORKLOADS

_USUAL_P99_US = 1000
#: Far more than a drive has in flight below its peak, so that it is the drive that queues them.
_USUAL_DEPTH = 256
#: The same for every drive, so that two curves have rates in common to compare.
_ROUND_RATES = (10, 13, 16, 20, 25, 32, 40, 50, 63, 80)
_FIRST_SHARE = 0.1
#: Below this share of the peak little changes, and every other round rate is enough.
_FLAT_SHARE = 1 / 3
_LAST_SHARE = 1.1
MOST_ROUND_RATES = 11
_HALVINGS = 2
_MOST_OFFERS = MOST_ROUND_RATES + _HALVINGS
_MOST_RATES = 100
#: fio reports only once each job has woken, so no job should sleep for long.
_LEAST_RATE_OF_A_JOB = 25
#: A round rate that fio can offer this nearly keeps its name. The user's own always do.
_NEAR = 0.03


def _check_rates(rates: tuple[int, ...]) -> None:
    if len(rates) > _MOST_RATES:
        raise BadInput(f"That is {len(rates):,} rates, and the most is {_MOST_RATES}.")


P99 = Option(
    "p99_us",
    "--p99",
    "the latency that 99 in 100 requests must keep to, such as 500us; default: 1ms",
    float,
    parse=LATENCY.read,
    show=LATENCY.show,
    caption="Wanted p99",
    metavar="LATENCY",
    usual="1 ms",
    bounds=(1, 60_000_000),
)
RATES = Option(
    "rates_iops",
    "--rate",
    "offer these requests a second, one point each; default: from a tenth of the peak to past it",
    tuple[int, ...],
    parse=parse_rates,
    show=lambda rates: "; ".join(f"{rate:,}" for rate in rates),
    caption="Rates",
    metavar="10k,50k",
    usual="Up to the peak",
    bounds=(1, HIGHEST_RATE_IOPS),
    verify=_check_rates,
)
DEPTHS = replace(
    options.DEPTHS,
    help=f"the most requests in flight, one curve each; default: {_USUAL_DEPTH}",
    usual=str(_USUAL_DEPTH),
)


@dataclass(frozen=True)
class _Curve:
    """One block size and depth."""

    context: StudyContext
    block_bytes: int | None
    depth: int

    @property
    def name(self) -> str:
        return label_of(self._key)

    @property
    def at_full_tilt(self) -> Job:
        """After a warm-up fio would time a whole queue of requests that it does not count."""
        stream = self._stream(self.depth)
        return self._job("Peak", stream.lasting(stream.runtime_ms + stream.ramp_ms, ramp_ms=0))

    def offering(self, rate_iops: int) -> Job:
        full = self._stream(self.depth)
        most_jobs = min(full.jobs, max(1, rate_iops // _LEAST_RATE_OF_A_JOB))
        if full.traits.queued:
            jobs = max(number for number in range(1, most_jobs + 1) if self.depth % number == 0)
            stream = self._stream(self.depth, jobs)
        else:
            stream = self._stream(most_jobs)
        stream = stream.offering(rate_iops, Arrivals.RANDOM)
        named = rate_iops
        if not self.context[RATES] and not _is_near(stream.rate_iops, rate_iops):
            named = _to_two_digits(stream.rate_iops)
        return self._job(f"{short_number(named)} a second", stream)

    @property
    def _key(self) -> Key:
        """Only what tells it from the study's other curves."""
        key = {}
        if self.block_bytes and len(self.context[options.BLOCK_SIZES] or ()) > 1:
            key[Facet.LOAD] = block_words(self.block_bytes)
        if len(self.context[DEPTHS] or ()) > 1:
            key[Facet.DEPTH] = f"QD {self.depth}"
        return key

    def _stream(self, depth: int, jobs: int | None = None) -> Stream:
        (target,) = self.context.targets
        return self.context.stream(target, depth, block_bytes=self.block_bytes, jobs=jobs)

    def _job(self, step: str, stream: Stream) -> Job:
        (target,) = self.context.targets
        key = {**self._key, Facet.STEP: step}
        return self.context.job(key, target, stream, series=self.name, x=stream.rate_iops or None)


def round_rates(peak_iops: float) -> list[int]:
    """From a tenth of the peak or just under, to the first that is well past it."""
    ladder = [math.ceil(rate * 10**decade / 10) for decade in range(10) for rate in _ROUND_RATES]
    first = max((rate for rate in ladder if rate <= _FIRST_SHARE * peak_iops), default=1)
    last = next(rate for rate in ladder if rate >= _LAST_SHARE * peak_iops)
    between = (
        rate
        for place, rate in enumerate(ladder)
        if first < rate <= last and (place % 2 == 0 or rate >= _FLAT_SHARE * peak_iops)
    )
    return sorted({first, *between})


def _curves(context: StudyContext) -> list[_Curve]:
    sizes = context[options.BLOCK_SIZES] or [None]
    depths = context[DEPTHS] or [_USUAL_DEPTH]
    return [_Curve(context, block_bytes, depth) for block_bytes in sizes for depth in depths]


def _schedule(context: StudyContext) -> Schedule:
    _check_workload(context[options.WORKLOAD] or "randread")
    schedule = Schedule(context)
    rates = sorted(context[RATES] or ())
    for curve in _curves(context):
        schedule.jobs += [curve.at_full_tilt, *_distinct(map(curve.offering, rates))]
        schedule.notes += [
            f"The nearest to {rate:,} a second that fio can offer at random is {offered:,}."
            for rate in rates
            if not _is_near(offered := curve.offering(rate).load.rate_iops, rate)
        ]
    if not rates:
        schedule.longest_s = (1 + _MOST_OFFERS) * schedule.seconds
        schedule.conduct = _find_the_curves
        schedule.notes.append(
            f"It finds the peak first, and then offers up to {_MOST_OFFERS} rates, from a tenth of "
            "the peak to past it."
        )
    return schedule


def _check_workload(name: str) -> None:
    if WORKLOADS[name].flushes or WORKLOADS[name].buffered:
        raise BadInput(
            f"A load curve takes reads, writes or a mix of them, not {name}. The fsync study "
            "measures flushes."
        )


def _distinct(jobs: Iterable[Job], measured: Iterable[Job] = ()) -> Iterator[Job]:
    """Near fio's limit, two rates that were asked for can come out as the same."""
    seen = list(measured)
    for job in jobs:
        if not any(job.x == other.x or job.key == other.key for other in seen):
            seen.append(job)
            yield job


def _is_near(offered_iops: int, wanted_iops: int) -> bool:
    return abs(offered_iops - wanted_iops) <= _NEAR * wanted_iops


def _to_two_digits(rate_iops: float) -> int:
    return round(float(f"{rate_iops:.2g}"))


def _find_the_curves(session: Session) -> None:
    runnable = {job.series for job in session.schedule.jobs}
    curves = [curve for curve in _curves(session.context) if curve.name in runnable]
    for done, curve in enumerate(curves, 1):
        _find_the_curve(session, curve, later_points=(len(curves) - done) * (1 + _MOST_OFFERS))


def _find_the_curve(session: Session, curve: _Curve, later_points: int) -> None:
    repeats = session.context.repeats
    point_s = curve.at_full_tilt.seconds * repeats

    def measure(jobs: list[Job], own_later_points: int) -> list[Point]:
        """Gives the curve's sound points so far."""
        session.clock.expect((len(jobs) + own_later_points + later_points) * point_s)
        for _ in range(repeats):
            for job in jobs:
                session.measure(job, leaves_out_void=True)
        return curves_of(session.result.points).get(curve.name, [])

    peak = peak_of(measure([curve.at_full_tilt], _MOST_OFFERS))
    if peak is None:
        return
    jobs = list(_distinct(map(curve.offering, round_rates(peak.iops))))
    points = measure(jobs, _HALVINGS)
    for halvings_left in reversed(range(_HALVINGS)):
        if rate_iops := _next_to_try(points):
            closer = list(_distinct([curve.offering(rate_iops)], jobs))
            points = measure(closer, halvings_left)
            jobs += closer


def _next_to_try(points: list[Point]) -> int | None:
    """Half-way from the highest rate that kept the p99 to the next."""
    steps = steps_of(points)
    kept = highest_kept(steps)
    if kept is None or kept is steps[-1]:
        return None
    beyond = steps[steps.index(kept) + 1]
    return _to_two_digits(math.sqrt(kept.offered_iops * beyond.offered_iops))


def _summarise(result: Result, schedule: Schedule) -> None:
    names = [curve.name for curve in _curves(schedule.context)]
    result.points.sort(key=lambda point: (names.index(point.series), point.x or 0))
    for points in curves_of(result.points).values():
        _add_bounds(points, schedule.context[P99] or _USUAL_P99_US)
    kept = highest_kept(steps_of(result.points)) if len(names) == 1 else None
    result.highest_rate_iops = kept.offered_iops if kept else None
    result.conclusion = verdict_sentences(result.points) or None


def _add_bounds(points: list[Point], wanted_us: float) -> None:
    for step in steps_of(points):
        point = step.point
        point.figures[WANTED_P99] = wanted_us
        bounds_us = {}
        if step.peak_iops and step.was_met:
            bounds_us = p99_with_wait_us(point, step.peak_iops)
        for direction, stats in point.directions.items():
            stats.p99_with_wait_us = bounds_us.get(direction)


LOAD_CURVE = Study(
    name="load-curve",
    title="Latency at a load",
    summary="Offers requests at random moments, from a tenth of the peak rate to past it, and "
    "finds the highest rate that keeps the wanted p99.",
    length=Length(1.5, 60, quick_repeats=SEVERAL),
    backends=(KernelBackend,),
    options=(
        P99,
        RATES,
        options.WORKLOAD,
        options.BLOCK_SIZES,
        DEPTHS,
        options.ENGINE,
        options.REPEATS,
    ),
    schedule=_schedule,
    summarise=_summarise,
    axis=Axis.OFFERED_RATE,
    layout=Layout.LOAD_CURVE,
    takes_every_size=True,
    kernel_only=True,
)

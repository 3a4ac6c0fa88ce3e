"""A user's pass/fail limits. A figure that is missing or withheld never passes, nor a void one."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from nvmetune import quantities
from nvmetune.errors import BadInput
from nvmetune.results import caveats, metrics
from nvmetune.results.keys import Key, Layout
from nvmetune.results.model import DIRECTIONS, LimitCheck, Point, Result
from nvmetune.units import count, some_of
from nvmetune_core.errors import printable

LONGEST_LIMIT = 5000
_FORM = re.compile(r"([^ <>=]+) ?([<>=]+) ?(.+?)(?: at (.+))?", re.IGNORECASE)
_SIGNS = str.maketrans({"≥": ">=", "≤": "<="})
_RATES = {"iops": quantities.IOPS, "mb_s": quantities.MB_S, "mib_s": quantities.MIB_S}
EXAMPLE = "read.iops >= 50k at QD 32"


class Limit(NamedTuple):
    metric: str
    at_least: bool
    bound: float
    #: What follows `at`: words that a point's key must hold for the limit to apply.
    where: tuple[str, ...]
    #: With its bound as it was read, in the figure's own unit.
    text: str

    @property
    def text_with_place(self) -> str:
        return f"{self.text} at {printable(', '.join(self.where))}" if self.where else self.text

    def covers(self, key: Key, directions: Collection[str]) -> bool:
        # A facet can hold a comma, as a folder's or a job's name may, and `at` is cut at each.
        held = {part for words in key.values() for part in _parts(words)}
        return metrics.direction_of(self.metric) in directions and held.issuperset(self.where)

    def is_met_by(self, value: float) -> bool:
        return value >= self.bound if self.at_least else value <= self.bound


def _parts(words: str) -> tuple[str, ...]:
    return tuple(" ".join(part.lower().split()) for part in words.split(","))


def parse_limit(text: str) -> Limit:
    shown = printable(text.strip())
    if len(text) > LONGEST_LIMIT:
        raise BadInput(f"The limit '{shown}' has over {LONGEST_LIMIT:,} characters. Shorten it.")
    if not (match := _FORM.fullmatch(" ".join(text.translate(_SIGNS).split()))):
        raise BadInput(f"'{shown}' is not a limit. Write one such as '{EXAMPLE}'.")
    name, relation, quantity, where = match.groups()
    if relation not in (">=", "<="):
        raise BadInput(f"'{shown}' is not a limit: it needs >= or <=, as in '{EXAMPLE}'.")
    metric = name.lower()
    if not metrics.is_metric(metric):
        raise BadInput(
            f"There is no figure '{printable(name)}'. Write read., write. or sync. and then one "
            f"of: {', '.join(metrics.FIGURES)}."
        )
    dimension = _RATES.get(metric.partition(".")[2], quantities.LATENCY)
    try:
        bound = dimension.read(quantity)
    except BadInput as error:
        raise BadInput(f"For {metric}, {error}") from None
    return Limit(
        metric,
        at_least=relation == ">=",
        bound=bound,
        where=_parts(where) if where else (),
        text=f"{metric} {relation} {quantities.in_full(bound)}",
    )


def show_limits(texts: Sequence[str]) -> str:
    return some_of([parse_limit(text).text for text in texts])


def parse_limits(texts: Iterable[str]) -> list[Limit]:
    return list(dict.fromkeys(map(parse_limit, texts)))


def applies_to_no_point(limit: Limit, label: str) -> BadInput:
    return BadInput(
        f"The limit '{limit.text_with_place}' applies to no point. A point must have "
        f"{metrics.direction_of(limit.metric)} figures, and after `at` come parts of a label such "
        f"as: {label}."
    )


def check_limits(limits: Sequence[Limit], points: Sequence[Point]) -> Iterator[LimitCheck]:
    for limit in limits:
        for point in points:
            if limit.covers(point.key, point.directions):
                value = metrics.value_of(point.directions, limit.metric)
                void = _why_void(limit, point)
                passed = value is not None and limit.is_met_by(value) and not void
                yield LimitCheck(point.label, limit.text, value, passed, void)


def checks_of(limit: Limit, result: Result) -> list[LimitCheck]:
    """Entries that ran together count as their sum, unless `at` names only some of them."""
    checks = list(check_limits([limit], result.whole_points))
    if not limit.where:
        return checks
    summed = [point for point in result.points if point.total is not None]
    return checks or list(check_limits([limit], summed))


def not_measured(limit: Limit, label: str) -> LimitCheck:
    return LimitCheck(label, limit.text, value=None, passed=False)


def record(result: Result, checks: list[LimitCheck]) -> None:
    result.limits = checks
    if checks and result.layout is Layout.USERS_OWN:  # It has no other conclusion.
        result.conclusion = outcome(result) or None


def outcome(result: Result) -> str:
    """Empty without limits, and while a study that has missed none goes on."""
    missed = [each for each in result.limits if not each.passed]
    if not result.limits or not (missed or result.complete or result.layout is Layout.IMPORTED):
        return ""
    checks = count(len(result.limits), "check")
    if not missed:
        return f"Passed: {len(result.limits)} of {checks} met the limit."
    words = f"Failed: {len(missed)} of {checks} missed the limit."
    if void := next((each for each in missed if each.void), None):
        words += f" The figures of {void.label} do not count. {void.void}"
    return words


def judge_stored(result: Result, limits: Sequence[Limit]) -> None:
    """The limits take the place of any that the result was run with."""
    is_cut_short = not result.complete and result.layout is not Layout.IMPORTED
    checks = []
    for limit in limits:
        own = checks_of(limit, result)
        if limit.where:  # What a skipped point would have measured is not known.
            named = [each for each in result.skipped if limit.covers(each.key, DIRECTIONS)]
            own += [not_measured(limit, each.label) for each in named]
        if is_cut_short:
            own.append(not_measured(limit, "The rest of the study, which did not finish"))
        if not own:
            raise applies_to_no_point(limit, result.points[0].label if result.points else "QD 32")
        checks += own
    record(result, checks)


def _why_void(limit: Limit, point: Point) -> str:
    reasons = point.voiding_caveats
    if not metrics.higher_is_better(limit.metric):
        # The wait for a request's turn is in no latency.
        reasons += [each for each in point.caveats if each.id == caveats.RATE_NOT_MET.id]
    return next((caveat.text or caveat.id for caveat in reasons), "")

"""The points that a result is judged by: the figures that a box would have."""

from typing import NamedTuple

from nvmetune.causes.case import Case
from nvmetune.causes.evidence import Unchecked
from nvmetune.machine.summary import DriveSummary
from nvmetune.machine.target_summary import TargetKind
from nvmetune.results.ceilings import ceilings_of, has_large_blocks, measured_text, share_of
from nvmetune.results.keys import Layout
from nvmetune.results.model import Point, Result
from nvmetune_core.fio.workloads import WORKLOADS

#: The share of its rating from which a drive counts as meeting it.
AT_THE_RATING = 0.9
#: Their depths are ours, and were chosen to fill a drive.
GRIDS = (Layout.GRID, Layout.WHY)


class Judged(NamedTuple):
    point: Point
    #: In IOPS. None where the box has no figure for such a load.
    rating: float | None

    @property
    def share(self) -> float | None:
        return share_of(self.point, self.rating) if self.rating else None

    @property
    def is_short(self) -> bool:
        return self.share is not None and self.share < AT_THE_RATING

    @property
    def shortfall(self) -> float | None:
        return max(0, 1 - self.share) if self.share is not None else None


class Hold(NamedTuple):
    """How a cause holds one point back."""

    #: As it would follow "the limit is".
    words: str
    evidence: str


def is_held_on_purpose(point: Point) -> bool:
    """By pauses, or by a writer beside it. Such a rate is the study's doing."""
    return bool(point.conditions and (point.conditions.pause_us or point.conditions.background))


def at_full_tilt(case: Case) -> list[Point]:
    """Those whose rates say what the target can do. A load that was only watched has none."""
    if case.result.layout is Layout.WATCH or case.result.is_of_paging:
        return []
    return [
        point
        for point in case.points
        if point.iops and not (point.met_its_offered_rate or is_held_on_purpose(point))
    ]


def judged_points(case: Case) -> list[Judged]:
    """The best of each rated load, the shortest first. Without ratings, what moved the most."""
    result = case.result
    points = sorted(at_full_tilt(case), key=lambda point: point.mb_s)
    every = [Judged(point, ceilings_of(point, result.rated).rated) for point in points]
    best = {(each.point.target, each.point.workload): each for each in every if each.rating}
    if best:
        return sorted(best.values(), key=lambda each: each.share or 0)
    reads = [each for each in every if each.point.workload == "read"]
    writes = [each for each in every if each.point.workload == "write"]
    if result.layout in GRIDS:
        return reads[-1:] + writes[-1:]
    return (reads or every)[-1:]


def held_points(case: Case) -> list[Judged]:
    """A point that meets its rating is held back by nothing, whatever ceiling it touches."""
    return [each for each in judged_points(case) if each.is_short or not each.rating]


def same_load(case: Case, point: Point) -> list[Point]:
    """At every depth, itself included."""

    def load_of(each: Point) -> tuple[object, ...]:
        return each.target, each.series, each.workload, each.block_size

    return [each for each in at_full_tilt(case) if load_of(each) == load_of(point)]


def drives_under(result: Result, point: Point | None = None) -> list[DriveSummary]:
    target = result.target_of(point) if point else None
    names = target.drives if target else result.measured_drives
    drives = result.machine.drives if result.machine else []
    return [drive for drive in drives if drive.name in names]


def load_words(point: Point) -> str:
    """Such as "large reads", as an owner would say."""
    workload = WORKLOADS.get(point.workload)
    kind = "requests"
    if workload and workload.reads != workload.writes:
        kind = "reads" if workload.reads else "writes"
    if not point.block_size:
        return kind
    return f"{'large' if has_large_blocks(point) else 'small'} {kind}"


def reached(point: Point) -> str:
    return f"{load_words(point).capitalize()} reached {measured_text(point)}"


def share_words(share: float) -> str:
    """Never rounded to nothing, or up across the line at which a rating is met."""
    if share < 0.01:
        return "under 1%"
    if share < AT_THE_RATING:
        share = min(share, AT_THE_RATING - 0.01)
    return f"{share:.0%}"


def untested(case: Case, study: str, writes: bool = False) -> Unchecked:
    """For a cause that only a load shows, in a result without that load."""
    result = case.result
    if writes and any(target.kind is TargetKind.DRIVE for target in result.targets):
        return Unchecked("A whole drive is only read. For writes, test a folder on it.")
    if result.layout is not Layout.WHY:
        return Unchecked("This result has no such test. `nvmetune why` makes one.")
    if not result.points:
        return Unchecked("It takes a test with a load, and none was made.")
    return Unchecked(f"Its short test gave no figure. `nvmetune run {study}` takes more time.")

"""How a study is declared."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from nvmetune.measure import options
from nvmetune.measure.option import Option
from nvmetune.measure.request import StudyRequest
from nvmetune.measure.result_options import RESULT_OPTIONS
from nvmetune.results.keys import Axis, Layout
from nvmetune.results.model import Result
from nvmetune.units import GIB

if TYPE_CHECKING:
    from nvmetune.measure.backend import Backend
    from nvmetune.measure.context import StudyContext
    from nvmetune.measure.schedule import Schedule

QUICK_WARM_UP_S = 1.0
#: Several short runs show the noise, which one long run hides.
SEVERAL = 3
#: The guide measures a setting for 300 seconds. A comparison spreads them over its 16 runs.
GUIDE_IN_BLOCKS_S = 300 / 16


class Length(NamedTuple):
    """The seconds of one run: the quick ones, and those of the document that it comes from."""

    quick_s: float
    full_s: float
    full_warm_up_s: float = QUICK_WARM_UP_S
    full_repeats: int = 1
    quick_repeats: int = 1


@dataclass(frozen=True, kw_only=True)
class Study:
    name: str
    title: str
    summary: str
    #: What the user must have, in words.
    needs: tuple[str, ...] = ("fio",)
    length: Length
    #: The backends that can find its targets. It uses the first, unless another is asked for.
    backends: "tuple[type[Backend], ...]"
    #: Its own, beside those that every study and its backend have.
    options: tuple[Option[Any], ...]
    schedule: "Callable[[StudyContext], Schedule]"
    #: Fills in options that were left out, before the targets are looked at.
    complete_request: Callable[[StudyRequest], StudyRequest] | None = None
    #: Adds what follows from the points so far, before each saving.
    summarise: "Callable[[Result, Schedule], None] | None" = None
    #: What the points' `x` counts.
    axis: Axis = Axis.NONE
    layout: Layout = Layout.PLAIN
    several_targets: bool = False
    #: Whether it can go on later, with the runs that it has.
    resumable: bool = False
    #: Whether it goes on without a target that has failed.
    spares_the_rest: bool = False
    usual_scratch_bytes: int = GIB
    #: Whether its loads write further files, to which the scratch file leaves half of the room.
    writes_further_files: bool = False
    #: Whether its scratch file is written in full beforehand.
    fills: bool = True
    #: Whether its writes go beyond a drive's fast cache.
    writes_at_length: bool = False
    #: Whether it is pointless unless its requests go through the kernel to a real drive.
    kernel_only: bool = False
    #: Whether its schedule reads a list of block sizes itself. Otherwise it gets one at a time.
    takes_every_size: bool = False
    #: Whether its schedule is for one depth, and is made once for each in a list.
    runs_for_each_depth: bool = False
    #: A short study of a drive that may crawl saves only at its end: each saving is a flush.
    saves_each_run: bool = True

    def backend_for(self, workload: str | None) -> "type[Backend]":
        asked_for = (each for each in self.backends if workload and each.workload == workload)
        return next(asked_for, self.backends[0])

    def options_on(self, backend: "type[Backend]") -> list[Option[Any]]:
        """All that it takes there."""
        own = [*self.options, *options.COMMON]
        if {options.ENGINE.key, options.WITH_SPDK.key} & {option.key for option in own}:
            own.append(options.WITHOUT_IOMMU)
        adapted = (backend.adapt(option) for option in own)
        return [*backend.options, *filter(None, adapted), *RESULT_OPTIONS]

"""Whether the two sides of a comparison really ran under different settings."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from nvmetune.bus.client import HelperClient
from nvmetune.measure.job import Contrast
from nvmetune.tuning.plan import title_of
from nvmetune.units import join_words
from nvmetune_core.records import Lifetime, Setting
from nvmetune_core.tunables.tunable import Change

#: A helper's place among those that were asked, and the value's location.
_Place = tuple[int, str]


class ReadBack(NamedTuple):
    """What a job asked for, and each value that this has changed, as it read afterwards."""

    changes: Sequence[Change] = ()
    settings: Mapping[_Place, Setting] = {}


def read_back(changes: Sequence[Change], helpers: Iterable[HelperClient]) -> ReadBack:
    settings = {
        (place, setting.location): setting
        for place, helper in enumerate(helpers)
        for setting in helper.status().settings
        if setting.lifetime is Lifetime.LEASE
    }
    return ReadBack(changes, settings)


def why_alike(contrast: Contrast, before: ReadBack, after: ReadBack) -> str | None:
    """A setting that the sides give different values must differ, and so must something."""
    first, second = set(before.changes), set(after.changes)
    only_first = {change.tunable for change in first - second}
    only_second = {change.tunable for change in second - first}
    differing = _differing(before, after)
    alike = only_first & only_second - differing
    same_load = contrast.before.load == contrast.after.load
    if same_load and not differing & (only_first | only_second):
        alike = only_first | only_second
    if not alike:
        return None
    titles = join_words(sorted(map(title_of, alike)))
    return f"Both sides read back the same for: {titles}. So they were not held against each other."


def _differing(before: ReadBack, after: ReadBack) -> set[str]:
    """A value that a side has not changed is what the other side found there."""
    tunables = set()
    for place, setting in {**before.settings, **after.settings}.items():
        readings = {
            side.settings[place].reading if place in side.settings else setting.original
            for side in (before, after)
        }
        if len(readings) > 1:
            tunables.add(setting.tunable)
    return tunables

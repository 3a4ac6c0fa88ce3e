"""A comparison whose sides read back alike gets no verdict."""

from types import SimpleNamespace

import pytest

from nvmetune.measure.arms import ReadBack, why_alike
from nvmetune.measure.job import Contrast
from nvmetune_core.tunables.tunable import Change

SAME_LOAD = Contrast("", SimpleNamespace(load=1), SimpleNamespace(load=1))
OTHER_LOADS = Contrast("", SimpleNamespace(load=1), SimpleNamespace(load=2))


def side(**asked_and_read):
    """A reading of None is a change that found its value in place, or changed nothing."""
    changes = [Change(name.replace("_", "-"), pair[0]) for name, pair in asked_and_read.items()]
    settings = {
        (0, change.tunable): SimpleNamespace(tunable=change.tunable, original="was", reading=read)
        for change, (_, read) in zip(changes, asked_and_read.values(), strict=True)
        if read
    }
    return ReadBack(changes, settings)


@pytest.mark.parametrize(
    ("contrast", "before", "after"),
    [
        (SAME_LOAD, side(), side()),
        (SAME_LOAD, side(), side(mtu=("9000", "9000"))),
        (SAME_LOAD, side(mtu=("1500", None)), side(mtu=("9000", "9000"))),
        (SAME_LOAD, side(), side(mtu=("1500", None), busy_poll=("on", "1"))),
        (OTHER_LOADS, side(), side(mtu=("1500", None))),
    ],
)
def test_sides_that_differ(contrast, before, after):
    assert why_alike(contrast, before, after) is None


def test_a_change_that_changed_nothing():
    assert "the same for: MTU" in why_alike(SAME_LOAD, side(), side(mtu=("1500", None)))


def test_two_values_that_read_the_same_count_though_all_else_differs():
    off = side(nic_coalescing=("fixed", "adaptive-rx off"))
    on = side(nic_coalescing=("adq", "adaptive-rx off"), busy_poll=("on", "1"))

    assert "the same for: Interrupt coalescing." in why_alike(SAME_LOAD, off, on)

"""Verdicts under loads that count alike, and how often a proof for everyday use is right."""

import pytest

from nvmetune.results.judging import no_verdict, weighed
from nvmetune.results.model import Verdict, VerdictKind
from tests.support import simulation
from tests.support.simulation import HARSH, Noise

BETTER = VerdictKind.BETTER
WORSE = VerdictKind.WORSE


def rate(low, high):
    return Verdict("peak", "read.iops", (low + high) / 2, (low, high), BETTER if low > 0 else WORSE)


def latency(low, high):
    kind = BETTER if high < 0 else WORSE
    return Verdict("beside", "read.mean_us", (low + high) / 2, (low, high), kind)


@pytest.mark.parametrize(
    ("verdicts", "outcome"),
    [
        ([rate(-4, -2), latency(-100, -60)], BETTER),
        ([rate(2, 4), latency(200, 300)], WORSE),
        ([rate(-49, -48), latency(-51, -50)], BETTER),
        ([rate(-52, -51), latency(-51, -50)], WORSE),
        # The gain is probably the greater, but not surely.
        ([rate(-12, -1), latency(-60, -5)], WORSE),
        ([rate(20, 30), no_verdict("beside", "read.mean_us", "Void.")], None),
    ],
)
def test_only_a_sure_gain_outweighs_the_most_that_a_loss_can_be(verdicts, outcome):
    assert weighed(verdicts) is outcome


def test_with_nine_comparisons_a_false_claim_is_as_rare():
    assert simulation.everyday_false_claims(200, HARSH) <= 0.05


def test_a_scheduler_that_halves_the_wait_wins_though_it_costs_some_of_the_peak():
    assert simulation.better_scheduler_wins(60, Noise()) >= 0.9

"""Designs at which B's pieces reach the edge of what doubles hold: the two back ends agree."""

import pytest

import symcep
from tests.symbolic.zoo import ZOO

CASES = [
    # The slope underflows to 0 beside the end of the range, which looks like a peak.
    ("weibull_scale", {"a": 0.58, "b": 1.8, "c": 3.7, "loss_ratio": 0.25}, "a", 2.626660566851),
    # The peak is at 1e-241, and B falls to 0 on its left only below the least double.
    ("lognormal_mean", {"a": 0.64, "mu": 3.3, "s": 8.3, "loss_ratio": 4}, "r", 0.232051870524),
    # The mode of each law is hundreds of units of log y from the peak.
    ("lognormal_mean", {"a": 22, "mu": 8.8, "s": 30, "loss_ratio": 0.25}, "a", 1.342751743776),
    # B is greatest at the null's mode, and all but 1 a few units to its right.
    ("gumbel_location", {"a": 1.7, "b": 1.7}, "a", 1.259970107036),
    # The mass that r depends on lies in a sliver at each end of a long interval.
    ("interval_null", {"n": 196, "c": 17}, "r", 0.0595792562143119),
    # B rises, turns and settles within a few percent of the statistic.
    ("frechet", {"a": 6.1, "b": 0.85, "c": 45, "prior_odds10": 2}, "r", 0.20403329565538),
    # The same, between two points of the first scan. The power c does not change the law of B.
    ("frechet", {"a": 1.5, "b": 6, "c": 400}, "a", 2.1663087884979104),
    # The supports do not meet, so B is 0 or ∞, and the atom at ∞ outweighs u*.
    ("hypergeometric", {"n": 28, "prior_odds10": 0.5, "loss_ratio": 4}, "no_decision0", 1),
    # κ is above every value of B, and there is no last outcome.
    ("gamma_mixture", {"loss_ratio": 40}, "no_decision0", 1),
]


@pytest.mark.parametrize(("name", "design", "quantity", "expected"), CASES)
def test_module_and_exact_value_agree(name, design, quantity, expected):
    derivation = symcep.derive(ZOO[name].model(name))
    found = getattr(derivation.module.critical(**design), quantity)
    assert found == pytest.approx(expected, rel=1e-10)
    assert derivation.value(quantity, **design) == pytest.approx(expected, rel=1e-10)

"""The plain quadrature and sampler that the checks rely on, against SciPy."""

import numpy as np
import pytest
from scipy import stats
from sympy import Symbol, log

from symcep.symbolic.nodes.table import Hyp2F1
from symcep.verify.findings import Grade, refined
from symcep.verify.plain import plain
from symcep.verify.quadrature import STEP, Range, log_total, quantiles

LAWS = [
    stats.norm(3e4, 0.01),
    stats.cauchy(-50, 2),
    stats.gamma(0.3, scale=1e5),
    stats.invgamma(0.5),
    stats.beta(400, 3),
    stats.poisson(900),
    stats.binom(7, 0.2),
]


def weight_and_range(law):
    discrete = hasattr(law, "logpmf")
    lower, upper = (np.array([float(end)]) for end in law.support())
    return law.logpmf if discrete else law.logpdf, Range(lower, upper, discrete)


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize("law", LAWS, ids=lambda law: law.dist.name)
def test_the_mass_of_a_law_is_found_wherever_it_lies(law):
    assert log_total(*weight_and_range(law), STEP / 2) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("law", LAWS, ids=lambda law: law.dist.name)
def test_quantiles_are_near_enough_to_simulate_with(law):
    probabilities = np.random.default_rng(1).random(50)
    weight, over = weight_and_range(law)
    found = quantiles(weight, over, probabilities)
    assert (law.cdf(found) > probabilities - 1e-3).all()
    assert (law.cdf(found - over.discrete) < probabilities + 1e-3).all()


@pytest.mark.parametrize("law", [stats.beta(1, 0.1), stats.zipf(2)], ids=["spike", "long tail"])
def test_mass_that_cannot_be_seen_is_not_guessed(law):
    assert np.isnan(log_total(*weight_and_range(law), STEP))


def test_the_logarithm_of_a_ratio_near_one_is_not_guessed():
    x = Symbol("x", positive=True)
    found = plain(log(log((2 + x) / (1 + x))), {x: np.array([1.0, 1e13])})
    assert found[0] == pytest.approx(np.log(np.log(1.5)))
    assert np.isnan(found[1])


def test_a_function_whose_argument_rounds_to_its_pole_is_not_guessed():
    x = Symbol("x", positive=True)
    # ₂F₁(3, 1; 3; z) = 1/(1 − z), which is 1 + x here.
    found = plain(log(Hyp2F1(3, 1, 3, x / (1 + x))), {x: np.array([0.5, 1e15])})
    assert found[0] == pytest.approx(np.log(1.5))
    assert np.isnan(found[1])


def test_only_a_steady_disagreement_fails():
    assert refined(lambda step: np.array([1e-3 + 1e-9 * step])).grade is Grade.FAILED
    assert refined(lambda step: np.array([step**2])).grade is Grade.UNDECIDED
    assert refined(lambda step: np.array([np.nan])).grade is Grade.UNDECIDED
    assert refined(lambda step: np.array([step**6])).grade is Grade.PASSED

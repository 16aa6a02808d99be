"""The maximiser and the integrals that the analyses stand on, against SciPy's laws."""

from types import ModuleType

import numpy as np
import pytest
from scipy import optimize, special, stats

import symcep
from symcep.generated import z_two_sided
from symcep.runtime import CumulativeIntegral, local_maxima


@pytest.mark.parametrize("seed", range(10))
def test_two_narrow_peaks(seed):
    rng = np.random.default_rng(seed)
    scale, share = 10 ** rng.uniform(-3, 2.5), rng.uniform(0.1, 0.4)
    width = scale * 10 ** rng.uniform(-6, -2)
    laws = [stats.norm(scale * x, width) for x in (1, rng.uniform(2, 9))]

    def log_f(x):
        return np.logaddexp(np.log(share) + laws[0].logpdf(x), np.log1p(-share) + laws[1].logpdf(x))

    modes = local_maxima(log_f, 0, np.inf)
    means = np.array([law.mean() for law in laws])
    points = sorted(mode.point for mode in modes)
    assert points == pytest.approx(means, rel=1e-8)
    assert modes[0].height == pytest.approx(log_f(means).max(), abs=1e-9)
    integral = CumulativeIntegral(log_f, 0, np.inf, points)
    assert integral.log_total == pytest.approx(0, abs=1e-9)
    assert integral.shares(points[0]) == pytest.approx((share / 2, 1 - share / 2), abs=1e-8)
    assert laws[0].cdf(integral.quantile(share / 5)) == pytest.approx(0.2, abs=1e-8)
    assert laws[1].sf(integral.quantile(1 - 1e-4)) == pytest.approx(1e-4 / (1 - share), rel=1e-6)


def test_a_supremum_at_an_end_or_far_out():
    assert local_maxima(lambda x: -x, 0, 1)[0] == pytest.approx((0, 0), abs=1e-12)
    assert local_maxima(lambda x: -1 / x, 0, np.inf)[0].height == pytest.approx(0, abs=1e-12)
    assert local_maxima(lambda x: np.log(x) - x / 1e40, 0, np.inf)[0].point == pytest.approx(1e40)


def test_a_jump_and_a_pole():
    step = CumulativeIntegral(lambda x: np.where(x < 0.3, 0, np.log(2)), 0, 1, [])
    assert [step.log_total, step.quantile(0.5)] == pytest.approx([np.log(1.7), 0.575], abs=1e-9)
    law = stats.beta(0.2, 3)
    assert CumulativeIntegral(law.logpdf, 0, 1, []).quantile(0.1) == pytest.approx(law.ppf(0.1))


def test_bounds_for_a_likelihood_with_a_higher_peak_further_out():
    def log_density(x, theta, **_):
        # The mean is 0 at 0, turns back at 3/4, and passes 1 only beyond theta = 4.
        return -8 * (x - 3 * theta * (theta - 4) ** 2 / 38) ** 2

    folded = ModuleType("folded")
    vars(folded).update(vars(z_two_sided), log_density=log_density)
    found = symcep.evidence_bounds(folded, 1, n=1).b01

    t = np.linspace(0, 40, 400_001)
    means = 3 * np.array([t, -t]) * (np.array([t, -t]) - 4) ** 2 / 38
    pair = np.exp(8 - 8 * (1 - means) ** 2).mean(axis=0)
    areas = np.cumsum((pair[1:] + pair[:-1]) / 2)

    def normal(sd):
        return -np.trapezoid(pair * 2 * stats.norm.pdf(t, 0, sd), t)

    best = [np.exp(8), pair.max(), (areas / np.arange(1, t.size)).max()]
    best.append(-optimize.minimize_scalar(normal, bounds=(0.5, 5)).fun)
    assert list(found.values()) == pytest.approx(1 / np.array(best), rel=1e-6)


@pytest.mark.parametrize("n", [1e9, 1e12, 1e15])
def test_a_huge_binomial_design_against_its_normal_limit(n):
    design, deviation = {"n": n, "p0": 0.5}, n**0.5 / 2
    largest = (n + 1) * np.sqrt(2 / (np.pi * n)) * (1 - 1 / (4 * n))
    assert symcep.evidence_range("binomial", **design).largest_b01 == pytest.approx(
        largest, rel=1e-9
    )
    close = {"rel": 20 / deviation}
    calibrated = symcep.calibrated_test("binomial", **design)
    assert calibrated.size <= 0.05
    assert calibrated.reject_at == pytest.approx(largest * np.exp(-(1.959964**2) / 2), **close)
    rejected = symcep.decision_probabilities("binomial", **design).null.reject
    assert rejected == pytest.approx(2 * special.ndtr(-np.sqrt(2 * np.log(largest))), **close)
    x = round(n / 2 + 8 * deviation)
    z = (x - n / 2) / deviation
    bound = symcep.evidence_bounds("binomial", x, **design).b01["any"]
    assert bound == pytest.approx(np.exp(-(z**2) / 2), rel=1e-6)
    ends = np.array(symcep.spike_and_slab("binomial", x, **design).interval)
    assert (ends * n - x) / deviation == pytest.approx([-1.959964, 1.959964], abs=1e-4)

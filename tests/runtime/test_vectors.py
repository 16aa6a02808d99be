"""Modules of vector statistics: the law of B on a lattice, by nested level sets and by bounds."""

import json
import runpy
import tracemalloc
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

from symcep.generated import (
    contingency,
    line_against_plane,
    multinomial,
    normal_mean_variance,
    two_binomials,
)
from symcep.runtime import BoundedLaw, SimulatedLaw
from tests.judge.vector_hearing import sorted_test

REFERENCE = json.loads((Path(__file__).parents[1] / "reference" / "vectors.json").read_text())


@pytest.mark.parametrize("case", REFERENCE, ids=lambda case: f"{case['model']} at {case['at']}")
def test_reference_values(case):
    result = import_module(f"symcep.generated.{case['model']}").test(case["at"], **case["design"])
    found = {
        name: getattr(result if name == "log_b01" else result.critical, name)
        for name in case["values"]
    }
    assert found == pytest.approx(case["values"], rel=1e-9)
    assert not result.bounded


def enumerated(n1, n2, prior_a, prior_b):
    """log B and the two probabilities of every outcome of two binomials."""
    x1, x2 = np.indices((n1 + 1, n2 + 1)).reshape(2, -1)
    first = stats.betabinom.logpmf(x1, n1, prior_a, prior_b)
    null = first + stats.betabinom.logpmf(x2, n2, prior_a + x1, prior_b + n1 - x1)
    alternative = first + stats.betabinom.logpmf(x2, n2, prior_a, prior_b)
    return null - alternative, np.exp(null), np.exp(alternative)


@pytest.mark.parametrize("seed", range(6))
def test_a_pruned_lattice_agrees_with_every_outcome_sorted(seed):
    rng = np.random.default_rng(seed)
    design = dict(zip(("n1", "n2"), rng.integers(95, 250, 2), strict=True))
    design |= dict(zip(("prior_a", "prior_b"), np.exp(rng.uniform(-1.5, 2, 2)), strict=True))
    odds, loss = np.exp(rng.uniform(-1.5, 1.5, 2))
    levels, p0, p1 = enumerated(**design)
    low, high, u_star = sorted_test(levels, p0, p1, odds, loss)
    found = two_binomials.critical(**design, prior_odds10=odds, loss_ratio=loss)
    assert [found.r, found.a, found.u_star] == pytest.approx([*np.exp([low, high]), u_star], 1e-9)
    for b in (1e-12, 0.01, 3.0):
        below = levels <= np.log(b)
        assert two_binomials.cdf0(b, **design) == pytest.approx(p0[below].sum(), 1e-9, 0)
        assert two_binomials.sf1(b, **design) == pytest.approx(p1[~below].sum(), 1e-9, 0)


def test_the_law_of_b_at_true_parameters():
    levels, *_ = enumerated(150, 120, 1, 1)
    chances = np.outer(stats.binom.pmf(range(151), 150, 0.3), stats.binom.pmf(range(121), 120, 0.4))
    right = [chances.ravel()[levels <= np.log(b)].sum() for b in (0.05, 2)]
    found = two_binomials.cdf_at([0.05, 2], {"p1": 0.3, "p2": 0.4}, n1=150, n2=120)
    assert found == pytest.approx(right, 1e-10)


def test_a_continuous_pair_pairs_its_tails():
    b, step = 0.4, 1e-4
    low, partner, high = line_against_plane.psi([b - step, b, b + step], sigma=1.5)
    assert line_against_plane.psi_prime(b, sigma=1.5) == pytest.approx(
        (high - low) / (2 * step), 1e-6
    )
    null, plane = (stats.multivariate_normal(cov=np.eye(2) + 2.25 * x) for x in (1, np.eye(2)))
    drawn = [law.rvs(200_000, np.random.default_rng(0)) for law in (null, plane)]
    under0, under1 = (null.logpdf(y) - plane.logpdf(y) for y in drawn)
    assert np.mean(under0 > np.log(partner)) == pytest.approx(
        np.mean(under1 <= np.log(b)), abs=5e-3
    )


@pytest.mark.parametrize(("odds", "loss"), [(1, 1), (0.3, 1), (2, 1), (1, 0.2), (1, 5)])
@pytest.mark.parametrize("n", [40, 4000])
def test_bounds_enclose_the_exact_test(n, odds, loss):
    """At the larger size, so few draws under the two hypotheses do not meet."""
    design = {"n": n, "p0": [0.2, 0.3, 0.5]}
    drawn = (multinomial.log_b01(multinomial.simulate(h, 5000, **design), **design) for h in (0, 1))
    law = BoundedLaw(*map(SimulatedLaw.of, drawn))
    exact = multinomial.critical(**design, prior_odds10=odds, loss_ratio=loss)
    found = law.solved(odds, loss).solution
    # A bound may pass r or a where no outcome lies between them.
    if found.r > exact.r:
        assert np.ptp(multinomial.cdf1([found.r, exact.r], **design)) < 1e-14
    if found.a < exact.a:
        assert np.ptp(multinomial.sf0([found.a, exact.a * (1 - 1e-9)], **design)) < 1e-14
    assert found.u_star <= exact.u_star <= found.u_star + 0.15
    if odds == loss == 1:
        assert found.r > exact.r / 1000 and found.a < exact.a * 100
    for hypothesis, cdf in enumerate((multinomial.cdf0, multinomial.cdf1)):
        lower, upper = law.cdf(hypothesis, np.log(b := np.array([0.1, 1, 10])))
        assert np.all((lower <= cdf(b, **design)) & (cdf(b, **design) <= upper))


def test_ten_million_an_arm_decide_by_bounds_in_little_memory():
    n, x = 10**7, np.array([[10**6, 10**6 + 9000], [10**6, 10**6 + 100]])
    tracemalloc.start()
    result = two_binomials.test(x, n1=n, n2=n)
    assert result.decision.tolist() == ["reject", "accept"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6 and result.bounded and "bounds" in repr(result)
    right = special.betaln(1 + x.sum(1), 1 + 2 * n - x.sum(1))
    right -= special.betaln(1 + x, 1 + n - x).sum(1)
    assert result.error_probability == pytest.approx(special.expit(-abs(right)), 1e-6)
    with pytest.raises(ValueError, match="cdf_bounds"):
        two_binomials.cdf0(1, n1=n, n2=n)


def test_another_copy_of_a_module_gives_the_same_bounds():
    design = {"n": [2000] * 5, "columns": 6}
    first = contingency.critical(**design)
    again = runpy.run_path(contingency.__file__)["critical"](**design)
    assert first.bounded and (again.r, again.a) == (first.r, first.a)


def test_statistics_and_designs_broadcast():
    x, n1 = np.array([[[3, 9]], [[5, 2]]]), np.array([6, 8, 30])
    batch = two_binomials.test(x, n1=n1, n2=10)
    for i, j in np.ndindex(2, 3):
        single = two_binomials.test(x[i, 0], n1=n1[j], n2=10)
        assert batch.log_b01[i, j] == pytest.approx(single.log_b01)
        assert (batch.a[i, j], batch.decision[i, j]) == (single.a, single.decision)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: two_binomials.test([1, 2, 3], n1=5, n2=5), r"2 components \(x1, x2\)"),
        (lambda: two_binomials.test([6, 2], n1=5, n2=5), "x1"),
        (lambda: two_binomials.test([1.5, 2], n1=5, n2=5), "x1"),
        (lambda: two_binomials.test([1, 2], n1=1e18, n2=5), "at most 1e14"),
        (lambda: multinomial.test([1, 2], n=4, p0=[0.5, 0.5]), "counts must add up to n"),
        (lambda: multinomial.test([1, 2], n=3, p0=[0.5, 0.4]), "p0 must add up to 1"),
        (lambda: multinomial.test([1, 2], n=3, p0=[0.5, 0.3, 0.2]), "lengths differ"),
        (lambda: contingency.test([[0, 0], [1, 2]], n=[0, 3]), "n >= 1"),
        (lambda: contingency.critical(n=[2, 3]), "columns"),
        (lambda: normal_mean_variance.test([0, -1], **normal_mean_variance.INFO.example), "Q"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()

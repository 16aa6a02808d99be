from collections import defaultdict
from fractions import Fraction
from itertools import product
from math import comb, factorial

import numpy as np
import pytest
from scipy import special

import symcep
from symcep.analysis.theory.stopping import pairs
from tests.theory.stopped_studies import check_chances, check_reports, stopped


def sequence_chance(successes, trials):
    """Under a uniform prior."""
    return Fraction(factorial(successes) * factorial(trials - successes), factorial(trials + 1))


@pytest.mark.parametrize(("every", "ratio"), [(1, 1), (3, 2)])
def test_against_counting_every_path_in_fractions(every, ratio):
    low, high, max_n = Fraction(3, 10), Fraction(3, 2), 9
    paths, ends = {(0, 0): 1}, []
    for n in range(every, max_n + 1, every):
        before, paths, m = paths, defaultdict(int), ratio * n
        steps = product(range(every + 1), range(ratio * every + 1))
        for ((x, y), ways), (i, j) in product(before.items(), steps):
            paths[x + i, y + j] += ways * comb(every, i) * comb(ratio * every, j)
        for x, y in list(paths):
            m0, m1 = sequence_chance(x + y, n + m), sequence_chance(x, n) * sequence_chance(y, m)
            if not low < m0 / m1 < high or n == max_n:
                at_effect = 0.2**x * 0.8 ** (n - x) * 0.7**y * 0.3 ** (m - y)
                ways = paths.pop((x, y))
                ends.append([m0 / m1, n, ways * m0, ways * m1, ways * at_effect])
    b, sizes, *masses = np.array(ends, float).T

    options = {"stop_below": 0.3, "stop_above": 1.5, "every": every, "ratio": ratio}
    test = symcep.sequential("proportions_test", max_n=max_n, effect=(0.2, 0.7), **options)
    assert list(test.expected_n.values()) == pytest.approx(masses @ sizes, rel=1e-12)
    below = b <= b[:, None]
    assert test.cdf0(b) == pytest.approx(below @ masses[0], rel=1e-11)
    assert test.cdf1(b) == pytest.approx(below @ masses[1], rel=1e-11)
    rejected = b <= test.r * (1 + 1e-12)
    assert test.probabilities.at_effect.reject == pytest.approx(masses[2] @ rejected, rel=1e-11)


def test_the_reports_hold_under_optional_stopping():
    rng, studies = np.random.default_rng(1997), 30_000
    test = symcep.sequential("proportions_test", max_n=40, every=4, stop_below=0.17, stop_above=3.1)
    found, n = [], test.looks
    for truth, distinct in (("null", 1), ("alternative", 2)):
        p = rng.random((distinct, studies, 1))
        x, y = rng.binomial(4, p, (2, studies, n.size)).cumsum(axis=2)
        log_m1 = special.betaln(1 + x, 1 + n - x) + special.betaln(1 + y, 1 + n - y)
        log_b, sizes = stopped(test, special.betaln(1 + x + y, 1 + 2 * n - x - y) - log_m1)
        check_chances(test, truth, log_b, sizes)
        found.append(log_b)
    check_reports(test, *found, rng)


@pytest.mark.parametrize("alternative", ["two-sided", "less"])
def test_bounds_hold_the_exact_test(monkeypatch, alternative):
    options = {"max_n": 16, "every": 8, "stop_above": 3, "effect": (0.2, 0.6)}
    exact = symcep.sequential("proportions_test", alternative=alternative, **options)
    monkeypatch.setattr(pairs, "_MOST_CELLS", 0)
    monkeypatch.setattr(pairs, "_MOST_DRAWS", 2**15 if alternative == "two-sided" else 2**11)
    bounded = symcep.sequential("proportions_test", alternative=alternative, **options)
    assert bounded.bounded and not exact.bounded
    # It decides on no outcome that the exact test leaves undecided.
    assert 0.4 < exact.cdf1(bounded.r) <= exact.cdf1(exact.r)
    assert exact.cdf0(exact.boundary_atom) <= exact.cdf0(bounded.a * (1 - 1e-9)) < 0.6
    assert bounded.expected_n == pytest.approx(exact.expected_n, rel=0.03)
    b = np.geomspace(0.01, 5, 12)
    for gaps in (exact.cdf0(b) - bounded.cdf0(b), exact.cdf1(b) - bounded.cdf1(b)):
        assert 0 <= gaps.min() < gaps.max() < 0.1
    assert bounded.probabilities.at_effect.reject <= exact.probabilities.at_effect.reject


def test_a_large_study_is_bounded_and_can_be_monitored(monkeypatch):
    monkeypatch.setattr(pairs, "_MOST_DRAWS", 2**13)
    test = symcep.sequential("proportions_test", max_n=30_000, every=10_000, stop_above=np.inf)
    assert "by simulation" in str(test)
    first, second = np.random.default_rng(0).random((2, 30_000)) < [[0.1], [0.13]]
    run = test.monitor().update(first, second)
    fixed = symcep.proportions_test(first[: run.n].sum(), run.n, second[: run.n].sum(), run.n)
    assert run.decision == "reject"
    assert run.error_probability == pytest.approx(fixed.error_probability, rel=1e-10)


def test_the_search_finds_the_first_tooth():
    options = {"effect": (0.2, 0.7), "every": 2, "level": 0.2}
    found = symcep.sequential("proportions_test", power=0.7, **options)
    sizes = range(2, found.max_n + 1, 2)
    tests = (symcep.sequential("proportions_test", max_n=n, **options) for n in sizes)
    powers = [test.probabilities.at_effect.reject for test in tests]
    assert max(powers[:-1]) < 0.7 <= powers[-1] == found.power


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        ("proportions_test", {"max_n": 5000}, "at most .* looks; raise `every`"),
        ("proportions_test", {"effect": 0.5}, "p1, p2"),
        ("two_binomials", {"n1": lambda n: n, "n2": 9, "prior_a": lambda n: n}, "one prior"),
        ("multinomial", {"p0": [0.5, 0.5]}, "cannot be run sequentially"),
    ],
)
def test_refusals(model, options, cause):
    with pytest.raises(ValueError, match=cause):
        symcep.sequential(model, **{"max_n": 6} | options)

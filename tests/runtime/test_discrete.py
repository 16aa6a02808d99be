"""Discrete statistics against the rule for atoms, carried out in exact fractions."""

from fractions import Fraction
from math import comb, factorial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from tests.runtime import critical_of_atoms, module


def binomial_laws(n, p0, prior_a, prior_b):
    def beta(a, b):
        return Fraction(factorial(a - 1) * factorial(b - 1), factorial(a + b - 1))

    null = [comb(n, x) * p0**x * (1 - p0) ** (n - x) for x in range(n + 1)]
    mixed = [comb(n, x) * beta(prior_a + x, prior_b + n - x) for x in range(n + 1)]
    return null, [mass / beta(prior_a, prior_b) for mass in mixed]


def exact_test(null, alternative, odds, loss):
    values = [p0 / p1 for p0, p1 in zip(null, alternative, strict=True)]

    def mass(law, keep):
        return sum(p for p, b in zip(law, values, strict=True) if keep(b))

    def interval(b):
        if b <= odds * loss:
            return [odds * mass(alternative, keep) for keep in (b.__gt__, b.__ge__)]
        return [mass(null, keep) for keep in (b.__lt__, b.__le__)]

    kappa = odds * loss
    u_star = min(odds * mass(alternative, kappa.__ge__), mass(null, kappa.__lt__))
    intervals = {b: interval(b) for b in values}
    decided = [b for b, (_, top) in intervals.items() if top <= u_star]
    split = [(b, (u_star - x) / (y - x)) for b, (x, y) in intervals.items() if x < u_star < y]
    atom, gamma = split[0] if split else (np.nan, np.nan)
    fields = {
        "u_star": u_star,
        "r": max((b for b in decided if b <= kappa), default=-np.inf),
        "a": min((b for b in decided if b > kappa), default=np.inf),
        "boundary_atom": atom,
        "gamma": gamma,
        "no_decision0": mass(null, lambda b: b not in decided),
        "no_decision1": mass(alternative, lambda b: b not in decided),
    }
    words = [
        "no decision" if b not in decided else "reject" if b <= kappa else "accept" for b in values
    ]
    pvalues = [mass(null, b.__ge__) for b in values]
    return {k: float(v) for k, v in fields.items()}, np.array(words), np.array(pvalues, float)


def random_cases(count):
    rng = np.random.default_rng(5)
    weights = [Fraction(1)] * 4 + [Fraction(1, 4), Fraction(1, 2), Fraction(3, 2), Fraction(3)]
    for _ in range(count):
        p0 = Fraction(int(rng.choice([1, 2, 4, 4, 4, 6, 7])), 8)
        prior = [int(x) for x in rng.choice([1, 1, 1, 2, 5], 2)]
        yield int(rng.integers(2, 25)), p0, *prior, rng.choice(weights), rng.choice(weights)


CASES = list(random_cases(80))
KEYWORDS = ("n", "p0", "prior_a", "prior_b", "prior_odds10", "loss_ratio")
EXACT = [exact_test(*binomial_laws(*case[:4]), *case[4:]) for case in CASES]


@pytest.mark.parametrize("place", range(len(CASES)))
def test_one_binomial_design(place):
    case, (fields, words, pvalues) = CASES[place], EXACT[place]
    outcomes = np.arange(case[0] + 1)
    result = module("binomial").test(outcomes, **dict(zip(KEYWORDS, case, strict=True)))
    assert_array_equal(result.decision, words)
    assert_allclose(result.pvalue, pvalues, rtol=1e-11)
    for name, value in fields.items():
        assert_allclose(getattr(result.critical, name), value, rtol=1e-10, err_msg=name)
    for word in ("reject", "no decision", "accept"):
        region = getattr(result.critical, word.replace(" ", "_"))
        assert_array_equal(region.contains(outcomes), words == word)
        assert_array_equal(region.complement().contains(outcomes), words != word)


def test_a_batch_of_binomial_designs():
    found = module("binomial").critical(
        **dict(zip(KEYWORDS, np.array(CASES, float).T, strict=True))
    )
    for name in EXACT[0][0]:
        expected = [fields[name] for fields, _, _ in EXACT]
        assert_allclose(getattr(found, name), expected, rtol=1e-10, err_msg=name)


def test_a_bare_list_of_atoms_follows_the_same_rule():
    for case, (fields, words, _) in zip(CASES, EXACT, strict=True):
        null, alternative = np.array(binomial_laws(*case[:4]), float)
        found = critical_of_atoms(
            np.log(null / alternative), null, alternative, *map(float, case[4:])
        )
        assert_allclose(
            [getattr(found, name) for name in fields], list(fields.values()), rtol=1e-10
        )
        assert_array_equal(found.rejects, words == "reject")
        assert_array_equal(found.accepts, words == "accept")


def test_an_atom_belongs_to_its_own_level_set():
    binomial, design = module("binomial"), {"n": 10, "p0": 0.5}
    b = 11 * comb(10, 2) / 1024
    assert str(binomial.region(b, **design)) == "{0, ..., 2} or {8, ..., 10}"
    assert str(binomial.region_below(b, **design)) == "{0, ..., 1} or {9, ..., 10}"
    assert binomial.cdf1(b, **design) == pytest.approx(6 / 11, rel=1e-12)
    assert binomial.cdf1_inverse(6 / 11, **design) == pytest.approx(b, rel=1e-12)


def test_a_billion_trials():
    n = 10**9
    found = module("binomial").critical(n=np.int32(n), p0=0.5)
    (low,), (high,) = found.accept.lower, found.accept.upper
    assert low + high == n
    assert found.reject.upper[0] + found.reject.lower[1] == n
    # Under the uniform prior every outcome has probability 1/(n + 1).
    kept = found.reject.lower[1] - found.reject.upper[0] - 1
    assert_allclose(found.u_star, 1 - kept / (n + 1), rtol=1e-13)
    assert_allclose(found.no_decision1, (kept - (high - low + 1)) / (n + 1), rtol=1e-9)
    tails = 2 * stats.binom.cdf([low - 2, low - 1], n, 0.5)
    assert tails[0] < kept / (n + 1) <= tails[1]
    assert_allclose(found.a, (n + 1) * stats.binom.pmf(low, n, 0.5), rtol=1e-10)


@pytest.mark.parametrize("exposure", [0.01, 0.7, 10, 3000])
def test_infinite_support_against_a_long_list(exposure):
    counts = np.arange(100_000)
    laws = stats.poisson(1.3 * exposure), stats.nbinom(2.5, 2 / (2 + exposure))
    levels = laws[0].logpmf(counts) - laws[1].logpmf(counts)
    expected = critical_of_atoms(levels, *(law.pmf(counts) for law in laws))
    found = module("poisson_rate").critical(
        exposure=exposure, rate0=1.3, prior_shape=2.5, prior_rate=2
    )
    for name in ("r", "a", "u_star", "gamma", "no_decision0", "no_decision1"):
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-8, err_msg=name)
    assert_array_equal(found.accept.contains(counts), expected.accepts)


@pytest.mark.parametrize("name", ["psi", "psi_inverse", "psi_prime", "conditioning_statistic"])
def test_the_pairing_is_refused(name):
    with pytest.raises(ValueError, match="does not exist for a discrete statistic"):
        getattr(module("binomial"), name)(0.5, n=10, p0=0.5)

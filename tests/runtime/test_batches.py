"""Large batches take paths of their own, which must change no value."""

from importlib import import_module

import numpy as np
import pytest

from symcep.generated import exponential_rate, t_two_sided, z_two_sided
from symcep.runtime import critical

CLOSED = ["z_two_sided", "z_moment", "zellner_g", "exponential_rate", "cauchy_pair", "normal_pair"]
EDGES = [0.0, 5e-324, 1e-170, 1e-160, 1e150, 1e160, 1.7e308, np.nan]


@pytest.mark.parametrize("name", CLOSED)
@pytest.mark.parametrize("function", ["log_b01", "log_b01_slope", "log_m0", "log_m1"])
def test_a_large_batch_gives_what_single_calls_give(name, function):
    module, rng = import_module(f"symcep.generated.{name}"), np.random.default_rng(5)
    function, design = getattr(module, function), module.INFO.example
    x = rng.lognormal(0, 2, 400_000)
    edges = 50_000 * np.arange(len(EDGES)) + 49_999
    x[edges[1:]] = EDGES[1:]
    x[-2] = EDGES[0]
    chosen = [*edges, -2, *rng.integers(len(x), size=40)]
    single = [function(value, **design) for value in x[chosen].tolist()]
    np.testing.assert_allclose(function(x, **design)[chosen], single, rtol=5e-13, atol=5e-13)


def test_a_large_batch_stays_right_where_the_plain_formula_overflows_or_cancels():
    z = np.full(100_000, 1.5e154)
    np.testing.assert_allclose(z_two_sided.log_b01(z, n=1, k=1), -((1.5e154 / 2) ** 2), rtol=1e-14)
    # mpmath, for (n + 1)·log(1 + t) − t − log Γ(n + 1).
    found = exponential_rate.log_b01(
        np.full(100_000, 900_500.0), n=900_000, rate0=1, prior_shape=1, prior_rate=1
    )
    np.testing.assert_allclose(found, 6.7972996351342646, rtol=1e-12)


@pytest.mark.parametrize("value", [np.inf, -np.inf])
@pytest.mark.parametrize("module", [z_two_sided, exponential_rate])
def test_one_impossible_statistic_in_a_large_batch_is_refused(module, value):
    x = np.ones((300, 400)).T
    x[7, 11] = value
    with pytest.raises(ValueError, match="must be finite"):
        module.log_b01(x, **module.INFO.example)


def test_values_that_share_a_few_designs_match_single_calls():
    rng = np.random.default_rng(3)
    t, n = rng.normal(0, 3, (40_000, 1)), np.array([5.0, 31.0, 5.0, 400.0])
    t[7] = np.nan
    scattered = rng.choice(n, t.size)
    grid, mixed = t_two_sided.log_b01(t, n=n), t_two_sided.log_b01(t[:, 0], n=scattered, scale=0.5)
    for row in range(20):
        value = t[row, 0]
        single = [t_two_sided.log_b01(value, n=size) for size in n]
        np.testing.assert_allclose(grid[row], single, rtol=5e-13, atol=5e-13)
        single = t_two_sided.log_b01(value, n=scattered[row], scale=0.5)
        np.testing.assert_allclose(mixed[row], single, rtol=5e-13, atol=5e-13)


def test_very_many_designs_are_solved_in_blocks_to_the_same_values(monkeypatch):
    k = np.random.default_rng(4).uniform(0.01, 3, (2, 9000))
    whole = z_two_sided.critical(n=5, k=k, loss_ratio=2)
    monkeypatch.setattr(critical, "_MOST_KEPT", 1000)
    blocks = z_two_sided.critical(n=5, k=k, loss_ratio=2)
    for name in ("r", "a", "c", "no_decision1", "u_star"):
        np.testing.assert_allclose(getattr(blocks, name), getattr(whole, name), rtol=1e-12)
    np.testing.assert_allclose(blocks.no_decision.upper, whole.no_decision.upper, rtol=1e-12)
    # B is a normal curve in z, whose level sets are known.
    spread = 1 + 5 * k
    cut = np.sqrt(np.log(spread / 0.25) * spread / (spread - 1))
    region = z_two_sided.region(0.5, n=5, k=k)
    np.testing.assert_allclose(region.lower[..., 1], cut, rtol=1e-12)
    assert not region.complement().contains(1.01 * cut).any()

"""The judge against values that are known, against planted faults, and on a small sample."""

import signal
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import symcep
from tests.judge import models
from tests.judge.cells import Grid, solved
from tests.judge.hearing import HANG, RAW, REFUSED, WRONG, Hearing, hear, judge
from tests.judge.laws import Law, Point, Slab

pytestmark = [
    pytest.mark.skipif(not hasattr(signal, "SIGPROF"), reason="Windows has no processor timer"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning:tests.judge"),
]


def family_of(data, *numbers):
    given = iter(numbers)
    return data(SimpleNamespace(number=lambda *_, **__: next(given)), False)[1]


def either_side(centre, distance):
    return [Point(1, centre)], [Point(0.5, centre - distance), Point(0.5, centre + distance)]


Z_TEST = family_of(models.normal_mean, 1), ([Point(1, 0)], [Slab(1, Law(stats.norm, 0, 40**0.5))])
KNOWN = {
    "peak": (*Z_TEST, {}, {"r": 1, "a": 3.259615, "u_star": 0.7605981}),
    "odds": (*Z_TEST, {"odds": 2}, {"r": 3.973069e-5, "a": 2, "u_star": 0.8775311}),
    "losses": (*Z_TEST, {"loss": 4}, {"r": 0.1856994, "a": 4}),
    "tied outcomes": (
        family_of(models.binomial_chance, 10),
        ([Point(1, 0.5)], [Slab(1, Law(stats.beta, 1, 1))]),
        {},
        {"r": 0.4833984, "a": 2.707031, "u_star": 6 / 11},
    ),
    "atom and continuum": (
        family_of(models.uniform_end, 5),
        ([Point(1, 1)], [Slab(1, Law(stats.pareto, 1, scale=0.5))]),
        {},
        {"r": 1, "a": 1.884325, "u_star": 0.7862143},
    ),
    "atom at 1": (
        family_of(models.uniform_location, 2.9),
        either_side(1.3, 1.54),
        {"observed": [1.3]},
        {"pvalue": 1.36 / 2.9, "u_star": 1.54 / 2.9},
    ),
    "flat tails": (
        family_of(models.laplace_location, 2),
        either_side(0, 1),
        {"observed": [3.0]},
        {"pvalue": np.exp(-0.5)},
    ),
    "narrow trough": (
        family_of(models.poisson_rate, 100),
        (
            [Slab(1, Law(stats.gamma, 3, scale=10))],
            [Slab(0.9, Law(stats.gamma, 1, scale=30)), Point(0.1, 28)],
        ),
        {"observed": [2800.0]},
        {"a": 1.620463},
    ),
}


@pytest.mark.parametrize(("family", "hypotheses", "options", "known"), KNOWN.values(), ids=KNOWN)
def test_the_bounds_close_on_known_values(family, hypotheses, options, known):
    with np.errstate(all="ignore"):
        cells = solved(grid := Grid(family, hypotheses), **options)
        for name, value in known.items():
            at = np.searchsorted(grid.x, options.get("observed", [0])[0])
            bounds = cells.below(0, cells.points[at]) if name == "pvalue" else getattr(cells, name)
            assert [bounds.low, bounds.high] == pytest.approx([value, value], rel=1e-6)


def test_the_bounds_hold_values_that_b_takes_only_far_out():
    # The log-normal tail overtakes H0's near 2.7e8. mpmath gave B at 267149030 and 267147863.
    null = [Slab(1, Law(stats.gamma, 0.67, scale=0.71 / 0.67))]
    alternative = [
        Slab(0.81, Law(stats.gamma, 6.9, scale=0.99 / 6.9)),
        Slab(0.19, Law(stats.lognorm, 0.019)),
    ]
    with np.errstate(all="ignore"):
        cells = solved(Grid(family_of(models.poisson_rate, 1200), (null, alternative)))
        for bounds, value in ((cells.r, 0.464005830804), (cells.a, 1.00048270555)):
            assert bounds.holds(value)
            assert bounds.high - bounds.low < 1e-3


def faults(**functions):
    """What the judge finds in the z test, when its module or `value` is tampered with."""
    right = symcep.derive("z_two_sided")
    test = functions.get("test", lambda test, *x, **design: test(*x, **design))
    value = functions.get("value", lambda found: found)
    derivation = SimpleNamespace(
        module=SimpleNamespace(test=lambda x, **design: test(right.module.test, x, **design)),
        value=lambda *name, **design: value(right.value(*name, **design)),
    )
    hearing, case = Hearing(), models.Case("", {"n": 20}, *Z_TEST)
    judge(hearing, derivation, case, {}, np.random.default_rng(0))
    return {(outcome, kind) for outcome, kind, _ in hearing.remarks}


def test_small_errors_in_either_back_end_are_caught():
    assert faults() == set()
    wrong_design = faults(test=lambda test, x, n: test(x, n=n, k=2.0001))
    assert {(WRONG, f"module: {name}") for name in ("a", "log_b01", "regions")} <= wrong_design
    wrong_digits = faults(value=lambda found: found * (1 + 1e-6))
    assert {(WRONG, f"value: {name}") for name in ("r", "a", "pvalue")} <= wrong_digits


def test_refusals_hangs_and_raw_exceptions_are_told_apart():
    hearing = Hearing()
    with hearing.asking("module", "a bad design"):
        symcep.derive("z_two_sided").module.test(1, n=-1)
    with hearing.asking("module", "a library's error"):
        float("one")
    with hearing.asking("module", "a loop", seconds=0.05):
        while True:
            pass
    assert [outcome for outcome, _, _ in hearing.remarks] == [REFUSED, RAW, HANG]


def test_a_model_keeps_its_form_from_design_to_design():
    for seed in range(200):
        first, second = models.designs(seed)
        assert first.source.partition("example")[0] == second.source.partition("example")[0]
        for parts in first.hypotheses:
            masses = [p.weight if isinstance(p, Point) else p.mass for p in parts]
            assert sum(masses) == pytest.approx(1)


@pytest.mark.parametrize("seed", [2, 4, 7, 10, 13, 16, 22, 25, 27, 32, 3021, 3069, 3179])
def test_both_back_ends_are_right_on_a_random_model(seed):
    hearing = hear(seed)
    assert hearing.remarks == [], f"see python -m tests.judge --replay {seed}"
    assert hearing.counts["sharply"] > 50

import numpy as np
import pytest
from scipy import integrate, optimize, stats
from sympy import Eq, Symbol, sqrt, symbols
from sympy.stats import Normal

import symcep
from symcep.analysis.theory.stopping import continuous
from tests.theory.stopped_studies import check_chances, check_reports, stopped

NARROW = {"first": 10, "max_n": 60, "prior_scale": 0.707}


def chances(test):
    return [x for row in vars(test.probabilities).values() if row for x in vars(row).values()]


@pytest.mark.parametrize(
    ("name", "options", "expected", "errors"),
    [
        # By a forward quadrature, and the last by 4 million simulated studies on each side.
        (
            "ttest_1samp",
            {"first": 5, "max_n": 50},
            [3.31411, 0.82322, 0.06547, 0.11131, 48.56933, 20.31564],
            [1e-4, 1e-5, 1e-5, 1e-5, 1e-4, 1e-4],
        ),
        (
            "ttest_rel",
            NARROW | {"stop_below": 0.2, "stop_above": 3},
            [3.11147, 0.70725, 0.05919, 0.23356, 15.87147, 14.9947],
            [1e-4, 1e-5, 1e-5, 2e-5, 1e-4, 1e-4],
        ),
        (
            "ttest_ind",
            NARROW,
            [2.92324, 0.72745, 0.07324, 0.19931, 58.98616, 33.4227],
            [4e-3, 7e-4, 4e-4, 6e-4, 0.01, 0.03],
        ),
    ],
)
def test_reference_values(name, options, expected, errors):
    test = symcep.sequential(name, **options)
    found = [test.a, test.u_star, *chances(test)[:2], *test.expected_n.values()]
    assert (abs(np.subtract(found, expected)) < errors).all(), found


def test_two_looks_against_the_area_on_a_sphere():
    """Under H0 the direction of three observations is uniform, and t depends on nothing else."""
    test = symcep.sequential("ttest_1samp", max_n=3, stop_below=0.7, stop_above=1.6)

    def cosine(b, n):
        t = optimize.brentq(lambda t: symcep.ttest_from_t(t, n).log_b01 - np.log(b), 0, 1e4)
        return t / np.sqrt(n - 1 + t**2)

    def ends_below(angle, end):
        # At latitude θ the cosine with (1, 1, 1) is reach·cos(θ − middle).
        lean = np.sqrt(2 / 3) * np.cos(angle)
        reach, middle = np.hypot(lean, 3**-0.5), np.arctan2(3**-0.5, lean)
        half = np.arccos(min(end / reach, 1))
        return np.ptp(np.sin(np.clip([middle - half, middle + half], -np.pi / 2, np.pi / 2)))

    low, high = np.arccos([cosine(0.7, 2), cosine(1.6, 2)])
    late = sum(
        integrate.quad(ends_below, *ends, (cosine(1.2, 3),), epsabs=1e-11)[0]
        for ends in ((low, high), (np.pi - high, np.pi - low))
    )
    assert test.cdf0(1.2) == pytest.approx((2 * low + late) / np.pi, abs=1e-8)


def raw_studies(test, options, effects, rng):
    """t at each look, from the observations, and the size of each sample."""
    ratio, sizes = options.get("ratio"), test.looks.astype(int)
    counts = [sizes] if ratio is None else [sizes, np.ceil(ratio * sizes).astype(int)]
    difference = squares = 0
    for sign, n, mean in zip((1, -1), counts, (effects[:, None], 0), strict=False):
        x = 3 * (mean + rng.normal(size=(effects.size, n[-1]))) + 5 * (ratio is not None)
        sums = x.cumsum(axis=1)[:, n - 1]
        difference = difference + sign * sums / n
        squares = squares + (x * x).cumsum(axis=1)[:, n - 1] - sums**2 / n
    t = difference / np.sqrt(squares / sum(n - 1 for n in counts) * sum(1 / n for n in counts))
    return t, counts


@pytest.mark.parametrize(
    ("options", "looks", "prior"),
    [
        ({}, {"first": 3}, stats.cauchy()),
        ({"alternative": "less"}, {"every": 4}, stats.halfcauchy()),
        ({"ratio": 1, "prior_scale": "wide"}, {"every": 3}, stats.cauchy()),
        (
            {"ratio": 1.5, "prior_df": np.inf, "prior_location": 0.5, "prior_scale": 0.6},
            {"first": 4, "every": 2},
            stats.norm(0.5, 0.6),
        ),
    ],
)
def test_the_reports_hold_under_optional_stopping(options, looks, prior):
    rng, studies = np.random.default_rng(1999), 40_000
    name, effect = "ttest_ind" if "ratio" in options else "ttest_1samp", -0.4
    design = {"max_n": 20, "stop_below": 0.2, "stop_above": 3.5, "effect": effect}
    test = symcep.sequential(name, **design, **looks, **options)
    draws = prior.rvs(studies, rng) * (-1 if "alternative" in options else 1)
    effects = np.concatenate([np.zeros(studies), draws, np.full(studies, effect)])
    t, counts = raw_studies(test, options, effects, rng)
    own = {key: value for key, value in options.items() if key != "ratio"}
    grid = np.linspace(-4, 4, 401)
    table = symcep.ttest_from_t(np.sinh(grid)[:, None], *counts, **own).log_b01
    log_b = np.transpose(
        [np.interp(np.arcsinh(x), grid, y) for x, y in zip(t.T, table.T, strict=True)]
    )
    found = [stopped(test, rows) for rows in np.split(log_b, 3)]
    for truth, studies_found in zip(test.expected_n, found, strict=True):
        check_chances(test, truth, *studies_found)
    check_reports(test, found[0][0], found[1][0], rng)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ttest_1samp", {"max_n": 12, "stop_above": 2}),
        ("ttest_1samp", {"max_n": 2001, "every": 500, "prior_scale": 0.2}),
        ("ttest_rel", {"max_n": 10, "alternative": "greater", "prior_df": 3, "prior_location": 1}),
        ("ttest_ind", {"max_n": 10, "ratio": 0.5, "stop_above": 2}),
        ("ttest_ind", {"max_n": 40, "every": 9, "margin": 0.3, "alternative": "less"}),
    ],
)
def test_against_a_finer_run(monkeypatch, name, options):
    test = symcep.sequential(name, effect=0.3, **options)
    monkeypatch.setattr(continuous, "TOLERANCE", continuous.TOLERANCE / 1000)
    finer = symcep.sequential(name, effect=0.3, **options)
    assert chances(test) == pytest.approx(chances(finer), abs=1e-7)
    assert test.expected_n == pytest.approx(finer.expected_n, rel=1e-7)


def test_never_stopping_early_is_the_fixed_test():
    options = {"effect": 0.6, "ratio": 2, "level": 0.2, "alternative": "greater"}
    test = symcep.sequential("ttest_ind", max_n=15, stop_below=0, stop_above=np.inf, **options)
    fixed = symcep.decision_probabilities("ttest_ind", n=15, **options)
    expected = [x for row in vars(fixed).values() for x in vars(row).values()]
    assert chances(test) == pytest.approx(expected, abs=1e-9)


def test_a_users_model_of_raw_observations():
    x, mu, t = symbols("x mu t", real=True)
    sigma, n = Symbol("sigma", positive=True), Symbol("n", positive=True, integer=True)
    sample = symcep.Sample(Normal(x, mu, sigma), size=n)
    # Not t itself, which is this times the root of n(n − 1).
    data = Eq(t, sample.mean / sqrt(sample.within_squares))
    model = symcep.Model(
        "mine", data=data, null=Eq(mu, 0), alternative=Normal(mu, 0, sigma), nuisance=[sigma]
    )
    mine, named = (
        symcep.sequential(which, max_n=12, stop_above=2.5, **prior)
        for which, prior in ((symcep.derive(model), {}), ("ttest_1samp", {"prior_df": np.inf}))
    )
    assert chances(mine) == pytest.approx(chances(named), abs=1e-8)
    values = [0.3, 1.1, -0.2, 0.9]
    assert mine.monitor().update(values).path == pytest.approx(named.monitor().update(values).path)


def test_the_search_for_the_least_max_n():
    options = {"effect": -0.8, "alternative": "less", "level": 0.1}
    looks = {"first": 6, "every": 2}
    found = symcep.sequential("ttest_rel", power=0.8, **looks, **options)
    short = symcep.sequential("ttest_rel", max_n=found.max_n - 2, **looks, **options)
    assert short.probabilities.at_effect.reject < 0.8 <= found.probabilities.at_effect.reject
    assert found.power == found.probabilities.at_effect.reject
    assert found.fixed_n == symcep.plan("ttest_rel", power=0.8, **options).n
    assert found.expected_n["at_effect"] < found.fixed_n
    assert "expected_n  fixed_n" in str(found)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("ttest_1samp", {"first": 1}, "size 1 is too early.*at least 2"),
        ("ttest_ind", {"first": 1}, "size 1 is too early.*3 in all"),
        ("ttest_ind", {"first": 30}, "first must be"),
        ("ttest_ind", {"stop_below": 3}, "stop_below < 1"),
        ("ttest_ind", {"stop_above": 1 / 3}, "1 < stop_above"),
        ("ttest_ind", {"equal_var": False}, "Welch"),
        ("ttest_ind", {"ratio": 0}, "ratio must be positive"),
        ("ttest_ind", {"prior_scale": -1}, "prior_scale"),
        ("ttest_ind", {"scale": 1}, "'scale'"),
        ("pearsonr", {}, "pearsonr has no sequential form"),
        ("ttest_rel", {"power": 0.9, "effect": 0.3}, "no max_n up to 20"),
        ("ttest_rel", {"power": 0.9, "effect": 0.1, "max_n": None, "stop_above": 2}, "apart"),
        ("ttest_rel", {"power": 0.9, "effect": 1, "max_n": None, "level": 0.01}, "apart"),
    ],
)
def test_refusals(name, options, cause):
    with pytest.raises(ValueError, match=cause):
        symcep.sequential(name, **{"max_n": 20} | options)

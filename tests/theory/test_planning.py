import bisect
import math

import numpy as np
import pytest
from scipy import special, stats

import symcep
from symcep.analysis.theory.modules import load
from symcep.analysis.theory.search import first_in_scan, first_on_curve
from tests.theory.figures import rounded


@pytest.mark.parametrize(
    ("model", "goal", "effect", "n", "probability"),
    [
        ("z_two_sided", "reject", 0.5, 69, 0.8027617),
        ("z_two_sided", "accept", None, 932, 0.8000883),
        ("multisample", "reject", 0.5, 74, 0.8070266),
        ("multisample", "accept", None, 1185, 0.8000267),
        ("t_two_sided", "reject", 0.5, 74, 0.8070266),
        ("t_two_sided", "accept", None, 1185, 0.8000267),
    ],
)
def test_sample_sizes(model, goal, effect, n, probability):
    found = symcep.plan(model, goal=goal, effect=effect, level=0.05, power=0.8)
    assert (found.n, found.probability) == (n, rounded(probability))
    chances = found.probabilities.null if goal == "accept" else found.probabilities.at_effect
    assert getattr(chances, goal) == rounded(probability)
    assert found.stable_n is None


def test_no_decision_probabilities():
    found = symcep.decision_probabilities("z_two_sided", n=[20, 2000], effect=0.5)
    assert list(found.null.no_decision) == rounded([0.1883451, 0.03234790])
    assert list(found.alternative.no_decision) == rounded([0.09362259, 0.009919799])
    assert found.at_effect.no_decision[0] == rounded(0.2434380)
    for chances in vars(found).values():
        assert sum(vars(chances).values()) == pytest.approx([1, 1], abs=1e-12)
    pair = symcep.decision_probabilities("exponential_pair")
    assert [pair.null.no_decision, pair.alternative.no_decision] == rounded([0.25, 0.2071068])


def test_no_decision_fades_slowly_and_depends_on_kn_alone():
    u = np.array([1e4, 1e8, 1e12])
    found = symcep.decision_probabilities("z_two_sided", n=u, k=1).null.no_decision
    gaps = abs(found / np.sqrt(2 * np.log(u) / (np.pi * u)) - 1)
    assert (np.diff(gaps) < 0).all()
    assert gaps[-1] < 0.1
    n = np.array([20, 2000])
    shrinking = symcep.decision_probabilities("z_two_sided", n=n, k=40 / n)
    assert list(shrinking.null.no_decision) == rounded([0.1883451] * 2)


def test_acceptance_is_impossible_until_b_can_be_large_enough():
    accept = symcep.decision_probabilities("z_two_sided", n=[179, 180, 181], level=0.05).null.accept
    assert accept[0] == 0
    assert accept[1] < 1e-7 < accept[2]  # At n = 180, sup B is 19 but for rounding.


def test_anova_agrees_with_the_noncentral_f():
    found = symcep.plan("anova", effect=0.25, p=4)

    def chance(n):
        cut = load("anova").region(1 / 19, n=n, p=4).lower[0]
        return stats.ncf.sf(cut, 3, 4 * (n - 1), 4 * n * 0.25**2)

    assert found.probability == pytest.approx(chance(found.n), rel=1e-10)
    assert chance(found.n - 1) < 0.8 <= found.probability


def test_parameters_can_follow_the_size():
    two_groups = symcep.plan(
        "t_two_sided", effect=0.5, size="m", n=lambda m: m / 2, df=lambda m: 2 * m - 2, scale=2**0.5
    )
    anova = symcep.plan("anova", effect=0.25, p=2)
    assert (two_groups.n, two_groups.probability) == (anova.n, pytest.approx(anova.probability))
    regression = symcep.plan("f_test", effect=0.01, df1=100, df2=lambda n: n - 101)
    assert regression.design["df2"] == regression.n - 101


def test_the_manuals_recipes_plan_for_the_prior_that_the_analysis_uses():
    groups = {"size": "m", "n": lambda m: m / 2, "df": lambda m: 2 * m - 2, "scale": 2**0.5}
    assert symcep.plan("t_two_sided", goal="accept", **groups).n == 1184
    counts = {"size": "exposure", "rate0": 4, "prior_shape": 1, "prior_rate": 1 / 4}
    rare = {"p0": 0.01, "prior_a": 1, "prior_b": 99}
    for model, effect, options, analysis in [
        ("t_two_sided", 0.5, {}, lambda n: symcep.ttest_from_t(2, n)),
        ("t_two_sided", 0.5, groups, lambda n: symcep.ttest_from_t(2, n, n)),
        ("z_two_sided", 0.5, {}, lambda n: symcep.ztest_from_stats(0.3, n, 0, 1)),
        ("anova", 0.25, {"p": 3}, lambda n: symcep.f_oneway_from_f(4, [n, n, n])),
        ("poisson_rate", 5, counts, lambda n: symcep.poisson_test(300, n, 4)),
        ("binomial", 0.02, rare, lambda n: symcep.binomtest(30, n, 0.01)),
        ("binomial", 0.02, rare, lambda n: symcep.poisson_ratio_test(30, 1, n - 30, 99)),
    ]:
        found = symcep.plan(model, effect=effect, **options)
        result = analysis(found.n)
        at = 30 if model == "binomial" else 300 if model == "poisson_rate" else result.statistic
        assert load(model).log_b01(at, **found.design) == pytest.approx(result.log_b01, rel=1e-10)


def binomial_chance(n, p0, goal, p, level):
    """From the definitions, outcome by outcome."""
    x = np.arange(n + 1)
    m0, m1 = stats.binom.pmf(x, n, p0), np.full(n + 1, 1 / (n + 1))
    b, odds = m0 / m1, level / (1 - level)
    at_most = b[None] <= b[:, None] * (1 + 1e-10)
    rejecting = b <= 1 + 1e-10
    u_star = min(m1[rejecting].sum(), m0[~rejecting].sum()) + 1e-12
    if goal == "reject":
        chosen = rejecting & (at_most @ m1 <= u_star) & (b <= odds * (1 + 1e-10))
    else:
        chosen = ~rejecting & (m0 @ at_most <= u_star) & (b * (1 + 1e-10) >= 1 / odds)
    return stats.binom.pmf(x, n, p)[chosen].sum()


@pytest.mark.parametrize(
    ("p0", "goal", "p", "level", "power"),
    [
        (0.5, "reject", 0.7, 0.05, 0.8),
        (0.2, "reject", 0.05, 0.1, 0.9),
        (0.5, "accept", 0.5, 0.2, 0.7),
        (0.3, "accept", 0.3, 0.45, 0.75),
        (0.5, "reject", 0.9, 0.5, 0.6),
    ],
)
def test_the_sawtooth_against_a_full_scan(p0, goal, p, level, power):
    found = symcep.plan("binomial", goal=goal, effect=p, level=level, power=power, p0=p0)
    sizes = np.arange(2, found.stable_n + 50)
    chances = np.array([binomial_chance(n, p0, goal, p, level) for n in sizes])
    assert found.n == sizes[chances >= power][0]
    assert found.stable_n == sizes[chances < power][-1] + 1
    assert found.probability == pytest.approx(chances[found.n - 2], rel=1e-10)


def test_a_large_discrete_plan():
    found = symcep.plan("binomial", effect=0.505, p0=0.5)
    sizes = np.arange(found.n - 1500, found.n + 1)
    cuts = load("binomial").region(1 / 19, n=sizes, p0=0.5).lower[:, 1]
    chances = stats.binom.sf(cuts - 1, sizes, 0.505)
    assert chances[:-1].max() < 0.8 <= chances[-1]


def test_another_parameter_as_the_size():
    design = {"rate0": 1, "prior_shape": 1, "prior_rate": 1}
    found = symcep.plan("poisson_rate", effect=1.5, size="exposure", **design)
    x, e = np.arange(400), np.arange(1, found.n + 1)[:, None]
    log_b = -e + (1 + x) * np.log1p(e) - special.gammaln(1 + x)
    chances = (stats.poisson.pmf(x, 1.5 * e) * (log_b <= -np.log(19))).sum(axis=1)
    assert chances[:-1].max() < 0.8 <= chances[-1]


@pytest.mark.parametrize("seed", range(8))
def test_the_size_is_the_first_that_reaches_the_power(seed):
    rng = np.random.default_rng(seed)
    model = ["z_two_sided", "z_one_sided"][seed % 2]
    goal, effect = [("reject", 0.4), ("reject", None), ("accept", None)][seed % 3]
    power = rng.uniform(0.2, 0.6)
    options = {"effect": effect, "level": rng.uniform(0.05, 0.6), "k": rng.uniform(0.3, 3)}
    options |= {"prior_odds10": rng.uniform(0.8, 1.2), "loss_ratio": rng.uniform(0.3, 3)}
    found = symcep.plan(model, goal=goal, power=power, **options)
    every = symcep.decision_probabilities(model, n=np.arange(1, found.n + 1), **options)
    chances = (
        every.null.accept if goal == "accept" else (every.at_effect or every.alternative).reject
    )
    assert (chances[:-1] < power).all()
    assert chances[-1] >= power


def test_searches():
    def hump(n):
        return np.exp(-(np.log(n / 300) ** 2))

    assert first_on_curve(hump, 0.9999, 1, 10**9) == 298
    assert first_on_curve(hump, 1.0001, 1, 10**9) is None
    assert first_on_curve(hump, 0.9999, 1, 330) == 298
    assert first_on_curve(lambda n: n / 1e9, 0.123456789, 1, 10**9) == 123_456_789


def test_a_scan_finds_the_tip_of_a_long_tooth():
    def steady(sizes):
        return np.diff(sizes // 7_654_321) == 0

    assert first_in_scan(lambda n: n % 7_654_321 == 7_654_320, steady, 1, 10**9) == 7_654_320
    assert first_in_scan(lambda n: n % 7_654_321 == 0, steady, 10**7, 1) == 7_654_321
    assert first_in_scan(lambda n: n > 500, steady, 1, 500) is None


@pytest.mark.parametrize("rare", ["successes", "failures"])
def test_a_plan_for_rare_events(rare):
    p0, p = 2.0**-23, 3 * 2.0**-23
    rates = {"p0": p0, "effect": p} if rare == "successes" else {"p0": 1 - p0, "effect": 1 - p}
    found = symcep.plan("binomial", **rates)
    # The last size at which each count rejects: there is the tip of its tooth.
    tips = {}
    for x in range(30, 70):

        def log_b(n, x=x):
            return stats.binom.logpmf(x, n, p0) + np.log(19 * (n + 1))

        tips[x] = bisect.bisect(range(round(x / p0)), 0, lo=x, key=log_b) - 1
    x = next(x for x, tip in tips.items() if stats.binom.sf(x - 1, tip, p) >= 0.8)
    assert found.n == bisect.bisect(range(tips[x]), 0.8, key=lambda n: stats.binom.sf(x - 1, n, p))


def test_a_plan_for_events_as_rare_as_one_in_a_trillion():
    found = symcep.plan("binomial", p0=1e-12, effect=3e-12, prior_b=1e12, max_n=10**15)
    # In the Poisson limit the prior on the rate, in units of p0, is exponential.
    x, e = np.arange(40), np.arange(1, 8, 1e-4)[:, None]
    log_b = -e + (1 + x) * np.log1p(e) - special.gammaln(1 + x)
    cuts = np.argmax((log_b <= -np.log(19)) & (x > e), axis=1)
    reached = stats.poisson.sf(cuts - 1, 3 * e[:, 0]) >= 0.8
    assert found.n / 1e12 == pytest.approx(e[reached.argmax(), 0], abs=1e-4)


def test_a_size_that_another_parameter_limits():
    design = {"size": "m", "n": lambda m: m, "k": lambda m: 71 - m}
    found = symcep.plan("z_two_sided", effect=0.5, **design)
    m = np.arange(1, 71)
    u = m * (71 - m)
    cuts = np.sqrt((1 + u) / u * np.log((1 + u) * 19**2))
    chances = special.ndtr(0.5 * np.sqrt(m) - cuts) + special.ndtr(-0.5 * np.sqrt(m) - cuts)
    assert found.n == m[chances >= 0.8][0]
    with pytest.raises(ValueError, match="no m up to 70 "):
        symcep.plan("z_two_sided", effect=0.1, **design)


def test_a_function_of_the_size_need_not_take_arrays():
    found = symcep.plan("binomial", effect=0.7, p0=0.5, size="m", n=lambda m: math.ceil(m / 2))
    assert (found.n, found.stable_n) == (2 * 95 - 1, 2 * 100 - 1)


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        ("z_two_sided", {"level": 0}, "level must lie"),
        ("z_two_sided", {"power": 80}, "power must lie"),
        ("z_two_sided", {"goal": "decide"}, "goal must be"),
        ("z_two_sided", {"effect": np.nan}, "effect must be"),
        ("z_two_sided", {"effect": 0}, "no n up to"),
        ("z_one_sided", {"effect": -0.5}, "no n up to"),
        ("z_two_sided", {"effect": 0.5, "max_n": 68}, "the best is about 0.79"),
        ("z_two_sided", {"effect": 0.5, "prior_odds10": 4, "goal": "accept", "max_n": 9}, "no n"),
        ("binomial", {"effect": 0.5, "p0": 0.5}, "no n up to"),
        ("binomial", {"effect": 1.5, "p0": 0.5}, "1.5"),
        ("binomial", {"effect": 0.7}, "p0"),
        ("z_two_sided", {"n": 20}, "cannot be given"),
        ("z_two_sided", {"k": [1, 2]}, "one number"),
        ("z_two_sided", {"loss_ratio": -1}, "loss_ratio must be positive"),
        ("exponential_pair", {}, "no design parameter 'n'"),
        ("z_two_side", {}, "did you mean"),
        (42, {}, "expected a catalogue name"),
    ],
)
def test_refusals(model, options, cause):
    with pytest.raises(ValueError, match=cause):
        symcep.plan(model, **options)


def test_chernoff_rate():
    assert symcep.chernoff_rate("exponential_pair") == rounded(0.05966010)
    with pytest.raises(ValueError, match="two simple hypotheses"):
        symcep.chernoff_rate("z_two_sided", n=20)

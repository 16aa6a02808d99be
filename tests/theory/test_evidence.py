"""Bounds from a p-value, and Clarke's examples."""

import numpy as np
import pytest
from scipy import special, stats

import symcep
from symcep.analysis.theory.modules import load
from tests.theory.figures import rounded


@pytest.mark.parametrize(
    ("p", "expected"),
    [
        (0.05, [0.1465001, 0.2928647, 0.4093133, 0.4734053, 0.4071622]),
        (0.01, [0.03624520, 0.07249028, 0.1228984, 0.1539270, 0.1251815]),
    ],
)
def test_bounds_from_a_pvalue(p, expected):
    assert list(symcep.pvalue_bounds(p).b01.values()) == rounded(expected)


@pytest.mark.parametrize("p", [1, 0.9, 0.33, 0.3, 0.038, 0.036, 1e-8, 1e-200])
def test_bounds_against_their_formulas(p):
    z, bounds = stats.norm.isf(p / 2), symcep.pvalue_bounds(p).b01
    k = np.linspace(1e-4, z + 6, 400_000)
    uniform = ((special.ndtr(k - z) - special.ndtr(-k - z)) / (2 * k)).max()
    assert bounds["any"] == pytest.approx(np.exp(-z * z / 2), rel=1e-10, abs=0)
    assert bounds["unimodal"] == pytest.approx(stats.norm.pdf(z) / uniform, rel=1e-7, abs=0)
    normal = z * np.exp((1 - z * z) / 2) if z > 1 else 1
    assert bounds["normal"] == pytest.approx(normal, rel=1e-9, abs=0)
    assert bounds["any"] <= bounds["symmetric"] <= bounds["unimodal"] + 1e-12
    if p < 0.05:
        assert (bounds["unimodal"] < bounds["beta"]) == (p < 0.037)


def test_some_models_go_below_the_beta_bound():
    one_sided = symcep.jeffreys_lindley("z_one_sided", sizes=[1], k=2)
    zellner = symcep.jeffreys_lindley("zellner_g", size="g", sizes=[6], df1=1, df2=4)
    assert [*one_sided.b01, *zellner.b01] == rounded([0.3860528, 0.3314901])


def test_bounds_in_other_models():
    binomial = symcep.evidence_bounds("binomial", 8, n=10, p0=0.5).b01
    assert binomial == {"any": pytest.approx(0.5**10 / (0.8**8 * 0.2**2))}
    assert symcep.evidence_bounds("binomial", 10, n=10, p0=0.5).b01["any"] == pytest.approx(0.5**10)
    # A normal prior on a t-test's effect is Zellner's, and the best g makes 1 + g equal to t².
    normal = symcep.evidence_bounds("t_two_sided", 2.5, n=20).b01["normal"]
    assert normal == pytest.approx(2.5 * ((19 + 6.25) / 20) ** -10)


def test_bounds_at_the_ends_of_a_range():
    for p in (2, 5):  # The density at F = 0 is ∞ and 0.
        assert symcep.evidence_bounds("anova", 0, n=10, p=p).b01 == {"any": pytest.approx(1)}
        found = symcep.spike_and_slab("anova", 0, n=10, p=p)
        assert found.above == pytest.approx(1 / (1 + load("anova").test(0, n=10, p=p).b01))
    design = {"n": 5, "theta0": 1, "prior_minimum": 0.5, "prior_shape": 1}
    assert symcep.evidence_bounds("uniform_pareto", 1e6, **design).b01 == {"any": 0}
    inside = symcep.evidence_bounds("uniform_pareto", 0.8, **design)
    assert inside.b01 == {"any": pytest.approx(0.8**5)}


def test_bounds_when_the_likelihood_levels_off():
    """The most extreme table is certain at an infinite odds ratio, and impossible at its mirror."""
    null = stats.hypergeom.pmf(0, 14, 6, 7)
    found = symcep.evidence_bounds("two_by_two", 0, n1=6, n2=8, m=7).b01
    assert list(found.values()) == pytest.approx([null, 2 * null, 2 * null, 2 * null], rel=1e-9)


def test_cuts_beyond_the_range_of_doubles_are_refused():
    for analysis in (symcep.compare_rules, symcep.true_null_share, symcep.calibrated_test):
        with pytest.raises(ValueError, match="range of doubles"):
            analysis("normal_pair", n=2500, d1=1)


def test_the_least_share_of_true_nulls_when_one_outcome_is_not_significant():
    found = symcep.true_null_share("binomial_greater", (0, 0.05), n=3, p0=0.01)
    size = 1 - 0.99**3
    assert found.least_share == pytest.approx(size / (size + 1))


def test_parameters_follow_the_size_on_a_jeffreys_lindley_curve():
    curve = symcep.jeffreys_lindley("f_test", sizes=[10, 99], df1=1, df2=lambda n: n - 1)
    assert curve.b01 == pytest.approx(symcep.jeffreys_lindley("t_two_sided", sizes=[10, 99]).b01)


def test_illustration_1():
    band = symcep.true_null_share("z_two_sided", (0.04, 0.05), n=20)
    assert band.least_share == rounded(0.2109124)
    assert symcep.true_null_share("z_two_sided", 0.05, n=20).least_share == rounded(0.2265239)
    under_h1 = -2 * np.diff(stats.norm.sf(stats.norm.isf([0.025, 0.02]), scale=41**0.5))[0]
    assert band.share == pytest.approx(0.01 / (0.01 + under_h1))
    rare = symcep.true_null_share("z_two_sided", (0, 0.05), prior_null=0.9, effect=1, n=20)
    assert rare.share == pytest.approx(0.045 / (0.045 + 0.1 * (1 - 0.00599953)))


def test_true_nulls_among_discrete_pvalues():
    found = symcep.true_null_share("binomial", (0.01, 0.05), n=10, p0=0.5)
    assert found.share == pytest.approx(20 / 1024 / (20 / 1024 + 2 / 11))
    p = np.linspace(0, 1, 100_001)
    most = (stats.binom.pmf(1, 10, p) + stats.binom.pmf(9, 10, p)).max()
    assert found.least_share == pytest.approx(20 / 1024 / (20 / 1024 + most))


def test_true_nulls_between_simple_hypotheses():
    found = symcep.true_null_share("exponential_pair", (0.04, 0.09))
    assert (found.share, found.least_share) == (pytest.approx(0.05 / (0.05 + 0.1)), None)


def test_jeffreys_lindley():
    curve = symcep.jeffreys_lindley("z_two_sided", pvalue=0.05, sizes=[1e4, 1e8], k=1)
    assert curve.b01 == pytest.approx([1e2 * 0.1465001, 1e4 * 0.1465001], rel=3e-4)
    design = {"g0": 0.02, "g1": 1}
    curve = symcep.jeffreys_lindley(
        "two_normal_priors", statistic=1.645, sizes=[30, 1e12], **design
    )
    assert [curve.b01[0], curve.posterior_null[1]] == rounded([1.973887, 0.8761007])
    assert load("two_normal_priors").a(n=30, **design) == rounded(2.711116)
    trough = load("two_normal_priors").critical(n=30, g0=1, g1=0.02)
    assert trough.r < 1 == trough.a


def test_spike_and_slab():
    weak, strong = (symcep.spike_and_slab("z_two_sided", z, n=100, k=1) for z in (1.645, 3))
    assert [weak.b01, weak.spike, *weak.impossible_levels] == rounded(
        [2.632526, 0.7247095, 0.02798733, 1]
    )
    found = [strong.b01, strong.spike, *strong.impossible_levels]
    assert found == rounded([0.1167307, 0.1045290, 0.002538436, 0.2115964])
    assert (weak.exists, weak.interval, strong.interval) == (False, None, None)
    assert "none exists" in str(weak)


@pytest.mark.parametrize(
    ("z", "level"), [(3, 0.001), (3, 0.3), (-3, 0.3), (0.2, 0.01), (300, 0.05)]
)
def test_a_credible_interval_has_equal_tails(z, level):
    found = symcep.spike_and_slab("z_two_sided", z, level=level, n=100, k=1)
    slab, (low, high) = stats.norm(10 * z / 101, 101**-0.5), found.interval
    tails = [
        (1 - found.spike) * slab.cdf(low) + found.spike * (low > 0),
        (1 - found.spike) * slab.sf(high) + found.spike * (high < 0),
    ]
    assert tails == pytest.approx([level / 2] * 2, rel=1e-8)
    assert found.density(low) == pytest.approx((1 - found.spike) * slab.pdf(low))


def test_spike_and_slab_for_a_proportion():
    found = symcep.spike_and_slab("binomial", 80, n=100, p0=0.5)
    assert found.interval == pytest.approx(stats.beta(81, 21).ppf([0.025, 0.975]))


def test_line_against_plane():
    assert list(symcep.line_against_plane([1, 2], [1, -2])) == rounded([1.364118, 0.1562717])
    for y1, y2, sigma in np.random.default_rng(2).uniform([-3, -3, 0.1], 3, (5, 3)):
        line = stats.multivariate_normal(cov=np.eye(2) + sigma**2).pdf([y1, y2])
        plane = stats.norm.pdf([y1, y2], scale=np.hypot(1, sigma)).prod()
        assert symcep.line_against_plane(y1, y2, sigma) == pytest.approx(line / plane)


def test_zellners_bayes_factor_is_bounded():
    found = symcep.evidence_range("zellner_g", df1=3, df2=6, g=10)
    assert [found.least_b01, found.largest_b01] == pytest.approx([11**-3, 11**1.5])
    assert found.least_alpha_star == pytest.approx(1 / 1332)
    small, large = load("zellner_g").log_b01(5, df1=3, df2=6, g=[1e-12, 1e12])
    assert abs(small) < 1e-10 < 30 < large


def test_replication():
    once, copied = symcep.replication([14, 8, 8]), symcep.replication([14, 8, 8], 16)
    assert [once.chi_squared, once.b01] == rounded([2.4, 4.508735])
    assert [copied.chi_squared, copied.b01] == rounded([38.4, 2.511311e-6])
    assert once.pvalue == pytest.approx(stats.chisquare([14, 8, 8]).pvalue)
    assert symcep.replication([2, 0, 0]).b01 == pytest.approx(6 / 9)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: symcep.evidence_bounds("exponential_pair", 5), "no prior to vary"),
        (lambda: symcep.spike_and_slab("z_two_sided", 9, level=1e-14, n=9), "at least"),
        (lambda: symcep.pvalue_bounds(0), "p-value"),
        (lambda: symcep.evidence_bounds("binomial", 11, n=10, p0=0.5), "11"),
        (lambda: symcep.true_null_share("z_two_sided", (0.05, 0.04), n=20), "band"),
        (lambda: symcep.true_null_share("binomial", (0.04, 0.05), n=10, p0=0.5), "no result"),
        (lambda: symcep.jeffreys_lindley("z_two_sided", pvalue=0.05, statistic=2), "not both"),
        (lambda: symcep.spike_and_slab("two_normal_priors", 1, n=9, g0=1, g1=2), "single value"),
        (lambda: symcep.line_against_plane(1, 1, 0), "sigma"),
        (lambda: symcep.replication([3, -1]), "counts"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()

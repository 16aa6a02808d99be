"""Interval nulls for t, and 2 by 2 tables, against SciPy's noncentral laws."""

import numpy as np
import pytest
from scipy import integrate, stats

from symcep.generated import (
    t_informed,
    t_interval,
    t_noninferiority,
    two_by_two,
    two_by_two_greater,
)
from symcep.runtime.level_sets import tables


def over_prior(function, ranges, scale):
    """The mean of a function of the effect under a truncated Cauchy law, whose angle is uniform."""
    nodes, weights = np.polynomial.legendre.leggauss(400)
    total = length = 0
    for low, high in np.arctan(np.divide(ranges, scale)):
        effects = scale * np.tan(low + (high - low) * (nodes + 1) / 2)
        total, length = total + (high - low) * weights @ function(effects) / 2, length + high - low
    return total / length


def test_the_published_interval_null():
    design = {"n": 30, "margin": 0.1, "scale": 0.707}
    expected = [1.89487033507, -1.81964973351]
    assert t_interval.log_b01([0.5, 3], **design) == pytest.approx(expected, abs=1e-10)
    critical = t_interval.critical(**design)
    assert (critical.r, critical.a) == pytest.approx((1, 2.89271484558), abs=1e-10)


@pytest.mark.parametrize("module", [t_interval, t_noninferiority])
@pytest.mark.parametrize("seed", range(3))
def test_densities_and_tails_are_mixtures_of_the_noncentral_t(module, seed):
    rng = np.random.default_rng(seed)
    n, t, (margin, scale) = rng.uniform(3, 60), rng.normal(0, 2), rng.uniform(0.05, 1, 2)
    design, df = {"n": n, "margin": margin, "scale": scale}, n - 1
    ranges = [[(-np.inf, -margin)], [(-margin, np.inf)]]
    if module is t_interval:
        ranges = [[(-margin, margin)], [(-np.inf, -margin), (margin, np.inf)]]

    def given(function):
        def inner(effects):
            def integrand(r):
                root = r / np.sqrt(df)
                return stats.chi.pdf(r, df) * function(t * root - np.sqrt(n) * effects, root)

            return integrate.fixed_quad(
                lambda r: integrand(r[:, None] ** 2).T * 2 * r, 0, 4.5, n=150
            )[0]

        return inner

    laws = {
        "m": given(lambda z, root: root * stats.norm.pdf(z)),
        "statistic_cdf": given(lambda z, _: stats.norm.cdf(z)),
        "statistic_sf": given(lambda z, _: stats.norm.sf(z)),
    }
    found = {}
    for name, law in laws.items():
        for h in (0, 1):
            found[name, h] = over_prior(law, ranges[h], scale)
            value = getattr(module, f"{name}{h}")(t, **design)
            assert value == pytest.approx(found[name, h], rel=1e-9)
    assert module.log_b01(t, **design) == pytest.approx(np.log(found["m", 0] / found["m", 1]), 1e-9)


def test_a_pvalue_whose_other_cut_is_far_out_where_b_is_nearly_level():
    found = t_informed.test(-124.10365779561097, n=4.18, prior_mean=0, prior_sd=0.011, df=326)
    assert found.pvalue == pytest.approx(1.76797658023e-276, rel=1e-11, abs=0)


def margins(count, most, seed):
    a, b, c, d = np.random.default_rng(seed).integers(1, most, (4, count))
    return a, {"n1": a + b, "n2": c + d, "m": a + c}


def test_a_batch_of_tables_has_the_b_of_fishers_noncentral_law():
    x, design = margins(40, 25, 0)
    found = two_by_two.test(x, **design).log_b01
    assert two_by_two.log_b01(x, **design) == pytest.approx(found, abs=1e-12)
    theta = np.arange(-8, 8, 0.1)
    for i in range(4):
        n1, n2, m = (int(value[i]) for value in design.values())
        likelihood = stats.nchypergeom_fisher.pmf(x[i], n1 + n2, n1, m, np.exp(theta))
        m1 = 0.1 * likelihood @ stats.norm.pdf(theta)
        expected = stats.hypergeom.logpmf(x[i], n1 + n2, n1, m) - np.log(m1)
        assert found[i] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("module", [two_by_two, two_by_two_greater])
def test_tables_change_no_result_even_where_only_some_designs_have_one(module, monkeypatch):
    x, design = margins(8, 12, 1)
    results = []
    for most in (2000, 10, 0):
        monkeypatch.setattr(tables, "_MOST_OUTCOMES", most)
        # A prior that differs in its last bits is a design that no cache has seen.
        found = module.test(x, **design, prior_sd=1 + most * 2e-16)
        critical = found.critical
        fields = found.log_b01, found.r, found.a, found.pvalue, critical.no_decision1
        results.append((np.array(fields), found.decision.tolist(), str(critical.reject)))
    for numbers, *others in results[1:]:
        assert numbers == pytest.approx(results[0][0], rel=1e-9)
        assert others == list(results[0][1:])


def test_a_table_beyond_the_limit_is_refused_at_once():
    with pytest.raises(ValueError, match="at most 10\\^12 outcomes"):
        two_by_two.critical(n1=2e15, n2=2e15, m=2e15)

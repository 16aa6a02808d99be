"""Models from the literature, as a statistician would first write them."""

from itertools import pairwise

import numpy as np
import pytest
import sympy.stats as st
from scipy import integrate, special, stats
from sympy import Eq, S, Symbol, besselk, exp, pi, sqrt, symbols, zeta

import symcep
from symcep import Model, NoncentralChiSquared, NoncentralF, NoncentralT, Posterior
from symcep.emit.module import load_module
from symcep.generated import (
    chisq_gamma,
    correlation,
    hyper_g_n,
    poisson_signal,
    robust_prior,
    t_replication,
)
from symcep.symbolic.engine import derive_record

t, t0, d = symbols("t t0 d", real=True)
x, s, n = symbols("x s n", positive=True)
size = Symbol("size", nonnegative=True)
k = Symbol("k", positive=True, integer=True)


def r_squared_as_f(share):
    return share / 3 / ((1 - share) / 36)


# The values are from quadrature of each paper's own formula.
@pytest.mark.parametrize(
    ("module", "design", "at", "log_b01", "cuts"),
    [
        (chisq_gamma, {"df": 4, "prior_shape": 1.5, "prior_scale": 5}, [2, 12],
         [1.32842973972, -1.73126150446], (1, 1.79107656695)),
        (correlation, {"n": 30}, [0.1, 0.5], [1.35107691485, -2.29293448864], (1, 2.70360991112)),
        (hyper_g_n, {"df1": 3, "df2": 36}, [r_squared_as_f(0.05), r_squared_as_f(0.4)],
         [3.37129700183, -3.79027439403], (1, 4.29812518207)),
        (poisson_signal, {"background": 1.2}, [1, 7], [0.642578538069, -4.89206105046],
         (0.654545454545, 2.71091926655)),
        (robust_prior, {"df1": 3, "df2": 36}, [1, 6], [3.42105210743, -2.43119203152],
         (1, 3.39468828652)),
    ],
)  # fmt: skip
def test_the_catalogue_gives_the_published_tests(module, design, at, log_b01, cuts):
    assert module.log_b01(at, **design) == pytest.approx(log_b01, abs=1e-9)
    assert (module.r(**design), module.a(**design)) == pytest.approx(cuts, rel=1e-9)


def averaged(likelihood, prior, *cuts):
    def total(function):
        spans = pairwise(cuts)
        return sum(integrate.quad(function, *span, epsabs=0, epsrel=1e-11)[0] for span in spans)

    return total(lambda p: likelihood(p) * prior(p)) / total(prior)


def module_of(data, null, alternative):
    return load_module(derive_record(Model("m", data=data, null=null, alternative=alternative)))


def test_a_noncentral_t_with_a_normal_prior():
    module = module_of(NoncentralT(t, n, 3 * d), Eq(d, 0), st.Normal(d, S.Half, s))
    m1 = averaged(lambda p: stats.nct.pdf(1.7, 8, 3 * p), stats.norm(0.5, 0.2).pdf, -1.2, 0.5, 2.2)
    assert module.log_b01(1.7, n=8, s=0.2) == pytest.approx(np.log(stats.t.pdf(1.7, 8) / m1), 1e-9)


def test_a_noncentral_f_with_a_gamma_prior():
    module = module_of(NoncentralF(x, 3, n, size), Eq(size, 0), st.Gamma(size, 2, s))
    m1 = averaged(lambda p: stats.ncf.pdf(2.5, 3, 20, p), stats.gamma(2, scale=4).pdf, 0, 8, 200)
    expected = np.log(stats.f.pdf(2.5, 3, 20) / m1)
    assert module.log_b01(2.5, n=20, s=4) == pytest.approx(expected, 1e-9)


def test_a_series_whose_rate_has_a_prior_that_no_kernel_removes():
    module = module_of(
        NoncentralChiSquared(x, 2, n * size**2), Eq(size, 0), st.Exponential(size, s)
    )
    for ours, theirs in (("m1", "pdf"), ("statistic_cdf1", "cdf"), ("statistic_sf1", "sf")):
        law = getattr(stats.ncx2, theirs)
        expected = averaged(lambda p, law=law: law(5, 2, 15 * p**2), stats.expon.pdf, 0, 1, 3, 40)
        assert getattr(module, ours)(5, n=15, s=1) == pytest.approx(expected, rel=1e-9)


def test_a_prior_with_bessels_k():
    prior = st.ContinuousRV(d, besselk(0, abs(d)) / pi)
    module = module_of(st.Normal(t, 2 * d, 1), Eq(d, 0), prior)
    m1 = averaged(lambda p: stats.norm.pdf(1.5, 2 * p), lambda p: special.k0(abs(p)), -40, 0, 40)
    assert module.m1(1.5) == pytest.approx(m1, rel=1e-9)


def test_zipfs_law():
    module = module_of(st.DiscreteRV(k, k**-s / zeta(s), S.Naturals), Eq(s, 2), st.Uniform(s, 2, 4))
    m1 = averaged(lambda p: stats.zipf.pmf(3, p), np.ones_like, 2, 4)
    assert module.log_b01(3) == pytest.approx(np.log(stats.zipf.pmf(3, 2) / m1), 1e-9)


def test_a_prior_with_a_removable_singularity():
    prior = st.ContinuousRV(d, (1 - exp(-(d**2))) / (2 * sqrt(pi) * d**2))
    module = module_of(NoncentralT(t, n - 1, sqrt(n) * d), Eq(d, 0), prior)
    assert module.log_b01([0.5, 3], n=30) == pytest.approx([1.93878359272, -1.8475109099], abs=1e-9)


def test_an_earlier_posterior_as_the_prior():
    earlier = Posterior(d, st.Normal(t0, 2 * d, 1), st.Normal(d, 0, 1))
    module = module_of(st.Normal(t, 3 * d, 1), Eq(d, 0), earlier)
    # The posterior has the mean 2·t0/5 and the variance 1/5.
    expected = stats.norm.pdf(1.2, 3 * 2 * 2.5 / 5, np.sqrt(1 + 9 / 5))
    assert module.m1(1.2, t0=2.5) == pytest.approx(expected, rel=1e-12)


def test_the_replication_t_test():
    def original(p):
        return stats.nct.pdf(2.5, 19, np.sqrt(20) * p)

    m1 = averaged(lambda p: stats.nct.pdf(1.4, 39, np.sqrt(40) * p), original, -1, 0.5, 2.5)
    found = t_replication.log_b01(1.4, n=40, t0=2.5, n0=20)
    assert found == pytest.approx(np.log(stats.t.pdf(1.4, 39) / m1), 1e-9)


def test_a_posterior_needs_a_law():
    with pytest.raises(symcep.ModelError, match="law of the earlier statistic"):
        Posterior(d, 2.5)

"""A model with some parameters fixed, and a null at which a law has only a limit."""

import math
from decimal import Decimal
from fractions import Fraction

import pytest
import sympy as sp
import sympy.stats as st
from scipy import integrate, stats
from sympy import Eq, Interval, Rational, exp, oo, sqrt

from symcep import Mixture, Model, ModelError
from symcep.emit.module import load_module
from symcep.precise import evaluate
from symcep.symbolic.engine import derive_record

x, df, scale, shape, top, least = sp.symbols("x df scale shape top least", positive=True)
lam, p = sp.symbols("lambda p", nonnegative=True)
j, k = sp.symbols("j k", integer=True, nonnegative=True)
n = sp.Symbol("n", integer=True, positive=True)

COUNTS = Model(
    "m",
    data=st.Binomial(k, n, p),
    null=Eq(p, top),
    alternative=[st.Beta(p, shape, scale), p > least],
    where=[least < top],
    defaults={scale: df / 2, shape: n},
    example={top: 0.5, least: 0.25, n: 9},
)


def value(record, formula, at, **design):
    values = {q.symbol: Rational(design[q.keyword]) for q in record.parameters}
    return float(evaluate(formula.xreplace(values | {record.statistic.symbol: Rational(at)}), 12))


def test_a_fixed_parameter_is_gone():
    record = derive_record(COUNTS, {"n": "12", top: Fraction(1, 5), "scale": 1.5})
    assert [(q.keyword, q.default) for q in record.parameters] == [("least", None), ("shape", 12)]
    assert not {"n", "top", "scale", "df"} & {s.name for s, _ in record.declared}
    assert "least < 1/5" in map(str, record.conditions)
    assert all(0 < example[0] < 0.2 for example in record.examples)
    prior = stats.beta(2, 1.5)
    m1 = integrate.quad(lambda q: stats.binom.pmf(3, 12, q) * prior.pdf(q), 0.1, 1, epsrel=1e-12)[0]
    expected = math.log(stats.binom.pmf(3, 12, 0.2) * prior.sf(0.1) / m1)
    assert value(record, record.log_b01, 3, least="0.1", shape=2) == pytest.approx(expected)


@pytest.mark.parametrize("tenth", ["0.1", "1/10", "1e-1", 0.1, Decimal("0.1"), Rational(1, 10)])
def test_a_fixed_value_is_exact(tenth):
    assert derive_record(COUNTS, {"top": tenth}).effect.null_value == Rational(1, 10)


@pytest.mark.parametrize(
    ("fixed", "words"),
    [
        ({"p": 1}, "cannot fix 'p': the design parameters are df, least, n"),
        ({"n": 2.5}, "whole number"),
        ({"top": 1}, "top = 1 is outside the domain: it needs top < 1"),
        ({"top": 0.2, "least": 0.3}, "outside the domain"),
        ({"top": "half"}, "must be a number"),
        ({"top": "1e999999999"}, "must be a number"),
        ({"top": math.nan}, "finite real"),
        ({"top": least}, "finite real"),
        ({"n": 3, n: 4}, "twice"),
        (["n"], "must map"),
    ],
)
def test_a_bad_fixed_value_is_refused(fixed, words):
    with pytest.raises(ModelError, match=words):
        derive_record(COUNTS, fixed)


BESSEL = (
    exp(-(x + lam) / 2) * (x / lam) ** (df / 4 - 0.5) * sp.besseli(df / 2 - 1, sqrt(lam * x)) / 2
)


@pytest.mark.parametrize(
    "data",
    [
        Eq(x, st.ChiNoncentral(top, df, sqrt(lam)) ** 2),
        st.ContinuousRV(x, BESSEL, Interval(0, oo)),
        st.ChiSquared(x, df + 2 * st.Poisson(j, lam / 2)),
    ],
)
def test_a_null_at_noncentrality_zero(data):
    record = derive_record(
        Model("m", data=data, null=Eq(lam, 0), alternative=st.Gamma(lam, 1.5, 5))
    )
    m1 = integrate.quad(
        lambda c: stats.ncx2.pdf(7, 4, c) * stats.gamma.pdf(c, 1.5, scale=5), 0, 300
    )
    expected = math.log(stats.chi2.pdf(7, 4) / m1[0])
    assert value(record, record.log_b01, 7, df=4) == pytest.approx(expected, rel=1e-8)
    assert list(map(str, record.effect.conditions)) == ["lambda >= 0"]


def test_other_limits_at_the_null():
    tilted = st.ContinuousRV(x, lam * exp(lam * x) / (exp(lam) - 1), Interval(0, 1))
    record = derive_record(Model("m", data=tilted, null=Eq(lam, 0), alternative=Eq(lam, 2)))
    assert record.laws[0].log_density == 0
    record = derive_record(
        Model("m", data=st.Poisson(k, lam), null=Eq(lam, 0), alternative=Eq(lam, 2))
    )
    assert [value(record, record.log_b01, count) for count in (0, 1)] == [2, -math.inf]


@pytest.mark.parametrize("trials", [10**4, 10**7])
def test_large_numbers_in_a_mixture(trials):
    parts = Mixture((0.5, st.Beta(p, 1, 1)), (0.5, Eq(p, 0.6)))
    record = derive_record(
        Model("m", data=st.Binomial(k, trials, p), null=Eq(p, 0.5), alternative=parts)
    )
    seen = trials // 2 + 70
    m1 = (1 / (trials + 1) + stats.binom.pmf(seen, trials, 0.6)) / 2
    expected = math.log(stats.binom.pmf(seen, trials, 0.5) / m1)
    assert value(record, record.log_b01, seen) == pytest.approx(expected, rel=1e-9)
    assert load_module(record).log_b01(seen) == pytest.approx(expected, rel=1e-8)


def test_a_number_beyond_the_doubles_is_refused():
    with pytest.raises(ModelError, match="change the units"):
        derive_record(
            Model("m", data=st.Binomial(k, 10**400, p), null=Eq(p, 0.5), alternative=Eq(p, 0.6))
        )

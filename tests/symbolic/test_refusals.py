"""A model that cannot be derived is refused, with words that say what to change."""

import pytest
import sympy as sp
import sympy.stats as st
from sympy import Eq, Interval, Rational, exp, oo, sqrt

from symcep import Mixture, Model, ModelError, Sample
from symcep.symbolic import budget
from symcep.symbolic.engine import derive_record

z, theta, mu, nu = sp.symbols("z theta mu nu", real=True)
x, s, k, rate = sp.symbols("x s k rate", positive=True)
n = sp.Symbol("n", positive=True, integer=True)
sample = Sample(st.Normal(z, theta, s), n)
groups = Sample(st.Normal(z, theta, s), n, groups=3)
GOOD = {
    "data": st.Normal(z, sqrt(n) * theta, 1),
    "null": Eq(theta, 0),
    "alternative": st.Normal(theta, 0, sqrt(k)),
}
RATE = {"data": st.Exponential(x, rate), "null": Eq(rate, 1)}
POSITIVE = Interval(0, oo)

# fmt: off
REFUSED = [
    ("improper", {"alternative": st.ContinuousRV(theta, 1)}),
    ("improper", {"alternative": st.ContinuousRV(theta, 1 / sqrt(1 + theta**2))}),
    ("improper", RATE | {"alternative": st.ContinuousRV(rate, 1 / rate, POSITIVE)}),
    ("improper", RATE | {"alternative": st.ContinuousRV(rate, exp(-rate) / rate, POSITIVE)}),
    ("improper", RATE | {"alternative": st.ContinuousRV(rate, 1 / sqrt(rate), POSITIVE)}),
    ("improper", RATE | {"alternative": st.ContinuousRV(rate, exp(rate), POSITIVE)}),
    ("no law to truncate", {"alternative": theta > 0}),
    ("mass 2.5066", {"alternative": st.ContinuousRV(theta, exp(-theta**2 / 2))}),
    ("mass .*not 1", {"alternative": st.ContinuousRV(theta, exp(-theta**2 / (2 * k)) / sqrt(2 * sp.pi))}),
    ("mass .*not 1", {"alternative": st.ContinuousRV(theta, exp(-theta**4 - theta))}),
    ("density of z has mass 2", {"data": st.ContinuousRV(z, exp(-sp.Abs(z - theta)))}),
    ("mass 5/6", {"alternative": Mixture((Rational(1, 2), Eq(theta, 1)), (Rational(1, 3), Eq(theta, 2)))}),
    ("negative|can break", {"alternative": st.ContinuousRV(theta, 3 * theta / 4 + Rational(1, 2), Interval(-1, 1))}),
    ("identical", {"alternative": Eq(theta, 0)}),
    ("identical", {"null": st.Normal(theta, 0, sqrt(k))}),
    ("identical", {"null": st.Cauchy(theta, 0, 1), "alternative": st.StudentT(theta, 1)}),
    ("identical", {"null": st.Logistic(theta, 0, 1), "alternative": st.Logistic(theta, 0, 1)}),
    ("identical", {"data": st.Normal(z, theta**2, 1), "null": Eq(theta, 1), "alternative": Eq(theta, -1)}),
    ("`null` specifies s, but `alternative` does not", {"data": st.Normal(z, theta, s), "null": [Eq(theta, 0), Eq(s, 1)]}),
    ("`alternative` specifies s, but `null` does not", {"data": st.Normal(z, theta, s), "alternative": [Eq(theta, 1), Eq(s, 2)]}),
    ("on which nothing depends", {"null": [Eq(theta, 0), Eq(mu, 0)]}),
    ("twice", {"alternative": [Eq(theta, 1), st.Normal(theta, 0, 1)]}),
    ("circle", {"alternative": [st.Normal(theta, mu, 1), st.Normal(mu, theta, 1)]}),
    ("depends on the statistic", {"alternative": st.Normal(theta, z, 1)}),
    ("is False", RATE | {"null": Eq(rate, 0), "alternative": Eq(rate, 2)}),
    ("is False", {"null": theta == 0}),
    ("two different symbols are named 'theta'", {"null": Eq(sp.Symbol("theta"), 0)}),
    ("two different symbols are named 'theta'", {"alternative": st.Normal("theta", 0, 1)}),
    ("two different symbols are named 'k'", {"defaults": {sp.Symbol("k"): 2}}),
    ("declared positive", RATE | {"alternative": st.Normal(rate, 1, 1)}),
    ("declared positive", RATE | {"alternative": [st.Normal(rate, 1, 1), rate < 5]}),
    ("theta can break", {"data": st.Exponential(x, theta), "null": Eq(theta, 1)}),
    ("degenerates|not defined", {"data": st.Exponential(x, theta), "alternative": Eq(theta, 1)}),
    ("no mass", {"alternative": [st.Exponential(theta, 1), theta < 0]}),
    ("not a design parameter", {"defaults": {mu: 2}}),
    ("not a design parameter", {"where": [theta > 0]}),
    ("default k = -1 is outside", {"defaults": {k: -1}}),
    ("example n = 5/2 is outside", {"example": {n: 2.5}}),
    ("not defined at any design", {"where": [k > 2, k < 1]}),
    ("has no rule for", {"data": st.ContinuousRV(z, 3 * sp.airyai(sp.Abs(z - theta)) / 2)}),
    ("nested integrals", {"alternative": [st.Logistic(theta, mu, 1), st.Logistic(mu, nu, 1), st.Logistic(nu, 0, 1)]}),
    ("does not cancel", {"data": Eq(x, sample.mean), "nuisance": [s]}),
    ("does not cancel", {"data": Eq(mu, sample.mean / sqrt(sample.within_squares)), "nuisance": [s]}),
    ("untruncated", {"data": Eq(x, groups.sum_over_groups(groups.mean**2) / s**2), "alternative": st.Laplace(theta, 0, s)}),
    ("no single sufficient statistic", {"data": Sample(st.Cauchy(z, theta, 1), n)}),
    ("sum has no law", RATE | {"data": Sample(st.Gamma(x, rate, 1), n), "alternative": Eq(rate, 2)}),
    ("one number", {"data": st.MultivariateNormal("X", [theta, 0], [[1, 0], [0, 1]])}),
    ("density of x has mass 0.5", RATE | {"data": Sample(st.ContinuousRV(x, exp(-rate * x), POSITIVE), n), "alternative": Eq(rate, 2)}),
    ("sum has no law", RATE | {"data": Sample(st.Wald(x, k, rate), n), "alternative": Eq(rate, 2)}),
    ("z can break", {"data": st.ContinuousRV(z, (1 + theta * sp.cos(z)) / (2 * sp.pi), Interval(-sp.pi, sp.pi)), "alternative": Eq(theta, 2)}),
    ("z can break", {"data": st.ContinuousRV(z, Rational(1, 2) + theta * (3 * z**2 - 1), Interval(-1, 1)), "alternative": Eq(theta, 1)}),
    ("negative at z", {"data": st.ContinuousRV(z, (1 + theta * sp.sin(2 * sp.pi * z)) / 2, Interval(-1, 1)), "alternative": Eq(theta, 2)}),
    ("consecutive whole", RATE | {"data": st.FiniteRV(z, {0: 1 / (1 + rate), 2: rate / (1 + rate)}), "alternative": Eq(rate, 2)}),
    ("consecutive whole", RATE | {"data": st.FiniteRV(z, {0.5: 1 / (1 + rate), 1.5: rate / (1 + rate)}), "alternative": Eq(rate, 2)}),
    ("must count successes", RATE | {"data": st.Binomial(z, n, 1 / (1 + rate), 1, -1), "alternative": Eq(rate, 2)}),
    ("sum or a difference", RATE | {"data": Eq(z, st.Poisson(mu, rate) / n), "alternative": Eq(rate, 2)}),
    ("cannot solve", {"data": Eq(mu, st.Normal(z, theta, 1) ** 3)}),
    ("improper", {"alternative": st.ContinuousRV(theta, 1 / sp.Integral(1 / sqrt(1 + mu**2), (mu, -oo, oo)))}),
    ("in a Mixture", {"alternative": st.ContinuousRV(theta, sp.DiracDelta(theta - 1))}),
    ("`data` must be", {"data": theta}),
    ("each item must be", {"null": "theta = 0"}),
    ("says nothing", {"null": []}),
]
# fmt: on


@pytest.mark.parametrize(("words", "changes"), REFUSED)
def test_refusal_names_the_cause(words, changes):
    with pytest.raises(ModelError, match=words):
        derive_record(Model("refused", **(GOOD | changes)))


@pytest.mark.parametrize("name", ["../up", "two words", "", "lambda"])
def test_name_must_suit_a_module(name):
    with pytest.raises(ModelError, match="cannot name a Python module"):
        Model(name, **GOOD)


def test_a_derivation_that_runs_out_of_time_is_refused(monkeypatch):
    monkeypatch.setattr(budget, "SECONDS", 1e-3)
    fresh = sp.Symbol("never_cached", positive=True)
    with pytest.raises(ModelError, match="beyond symcep's rules"):
        derive_record(Model("slow", **(GOOD | {"alternative": st.Normal(theta, 0, fresh)})))

"""The posterior of the tested parameter, and derivations with fixed parameters."""

from fractions import Fraction

import mpmath
import pytest
from flint import arb
from scipy import integrate, stats

from symcep.derivations import z_two_sided
from symcep.precise.balls.reals import ball_precision
from symcep.symbolic.engine import derive_record
from tests.precise.support import settled
from tests.precise.witness import holds


def _arb(number):
    return arb(mpmath.nstr(number, 80))


def test_a_beta_posterior_to_sixty_digits():
    def found(name, **more):
        return settled("binomial", f"posterior_{name}", 8, 60, n=10, p0="1/2", **more)

    assert found("mean").exact == Fraction(3, 4)
    assert found("density", effect="1/2").exact == Fraction(495, 1024)
    with ball_precision(400):
        assert holds(found("cdf", effect="1e-30").number, arb("1e-30").beta_lower(9, 3, 1), 60)
        assert holds(found("sf", effect="0.99").number, arb("0.01").beta_lower(3, 9, 1), 60)
        for p in ("1e-40", "0.975"):
            reached = _arb(found("quantile", probability=p).number).beta_lower(9, 3, 1)
            assert abs(reached / arb(p) - 1) < arb("1e-58")
    outside = [found(name, effect=2).text for name in ("density", "cdf", "sf")]
    assert outside == ["0", "1", "0"]
    assert [found("quantile", probability=p).text for p in (0, 1)] == ["0", "1"]


def test_a_posterior_that_is_no_known_law():
    def weight(d):
        return stats.norm.pdf(2.5 - d * 20**0.5) * stats.cauchy.pdf(d)

    def area(function, stop):
        return integrate.quad(function, -3, stop, epsabs=0, epsrel=1e-12)[0]

    def found(name, at="2.5", **more):
        return float(settled("z_cauchy", f"posterior_{name}", at, 12, n=20, **more).number)

    total = area(weight, 4)
    assert found("density", effect="0.3") == pytest.approx(weight(0.3) / total, rel=1e-10)
    assert found("cdf", effect="0.3") == pytest.approx(area(weight, 0.3) / total, rel=1e-10)
    assert found("mean") == pytest.approx(area(lambda d: d * weight(d), 4) / total, rel=1e-10)
    assert area(weight, found("quantile", probability="0.9")) / total == pytest.approx(0.9, 1e-10)
    assert found("mean", 0) == found("quantile", 0, probability="1/2") == 0


def test_a_mean_with_a_series_inside_its_integral():
    # With one sample, y is t², and the tested parameter is the size of a Cauchy effect.
    def weight(d):
        return stats.ncf.pdf(0.7, 1, 14, 15 * d * d) / (1 + d * d)

    total, moment = (integrate.quad(lambda d, k=k: d**k * weight(d), 0, 4)[0] for k in (0, 1))
    found = settled("multisample", "posterior_mean", "0.7", 8, n=15).number
    assert float(found) == pytest.approx(moment / total, rel=1e-7)


def test_a_posterior_whose_range_moves_with_the_statistic():
    # It is Pareto, with minimum 0.8 and shape 6.
    design = {"n": 5, "theta0": 1, "prior_minimum": "0.5", "prior_shape": 1}
    found = [
        settled("uniform_pareto", f"posterior_{name}", "0.8", 6, **design, **more).text
        for name, more in (
            ("cdf", {"effect": "0.7"}),
            ("sf", {"effect": 1}),
            ("quantile", {"probability": "63/64"}),
            ("mean", {}),
        )
    ]
    assert list(map(float, found)) == [0, 0.262144, 1.6, 0.96]


@pytest.mark.parametrize(
    ("model", "quantity", "settings", "message"),
    [
        ("z_two_sided", "posterior_cdf", {"n": 5}, "needs effect"),
        ("z_two_sided", "posterior_quantile", {"n": 5}, "needs probability"),
        ("z_two_sided", "posterior_quantile", {"n": 5, "probability": 2}, "from 0 to 1"),
        ("z_two_sided", "posterior_mean", {"n": 5, "effect": 1}, "only for"),
        ("exponential_pair", "posterior_mean", {}, "has no posterior_mean"),
    ],
)
def test_bad_input_names_its_cause(model, quantity, settings, message):
    with pytest.raises(ValueError, match=message):
        settled(model, quantity, 1, **settings)


@pytest.mark.parametrize("k", ["2", "1e-60"])
def test_a_fixed_parameter_changes_no_digit(k):
    special = derive_record(z_two_sided.model, {"k": k, "delta": 0})
    for quantity, at in (("a", None), ("no_decision0", None), ("posterior_mean", 3)):
        general = settled("z_two_sided", quantity, at, 25, n=20, k=k)
        assert settled(special, quantity, at, 25, n=20).text == general.text

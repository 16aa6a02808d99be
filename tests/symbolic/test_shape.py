"""Flat stretches are found wherever they lie, and no theorem claims more than is true."""

from itertools import pairwise

import numpy as np
import pytest
import sympy as sp
import sympy.stats as st
from scipy import integrate, stats
from sympy import Eq, Interval, Rational, exp, oo, pi, sqrt

from symcep import Mixture, Model, ModelError
from symcep.precise import evaluate
from symcep.symbolic.engine import derive_record
from symcep.symbolic.nodes import Bound
from symcep.symbolic.record import Form

x, theta, m = sp.symbols("x theta m", real=True)
s, w, a, b, rate = sp.symbols("s w a b rate", positive=True)
k = sp.Symbol("k", integer=True)
DESIGN = {"m": "1.3", "s": "0.7", "w": "2.9", "a": "0.6", "b": "0.6"}
LAPLACE = st.Laplace(x, theta, s)
SHIFTED = st.ContinuousRV(x, exp(-(x - theta) / s) / s, Interval(theta, oo))


def evenly(*parts):
    laws = (part if hasattr(part, "pspace") else Eq(theta, part) for part in parts)
    return Mixture(*((Rational(1, len(parts)), law) for law in laws))


def derived(data, null, alternative):
    return derive_record(Model("m", data=data, null=null, alternative=alternative))


def branch_at(record, point):
    at = {p.symbol: Rational(DESIGN[p.keyword]) for p in record.parameters}
    at[record.statistic.symbol] = Rational(str(point))
    return next(value for value, case in record.log_b01.args if case.xreplace(at)), at


def averaged(law, prior, *cuts):
    def total(f):
        return sum(integrate.quad(f, *ends, epsabs=0, epsrel=1e-12)[0] for ends in pairwise(cuts))

    return lambda t: total(lambda p: law.pdf(t - p) * prior.pdf(p)) / total(prior.pdf)


def at_points(law, *points):
    return lambda t: np.mean(law.pdf(t - np.array(points)))


laplace, shifted, box = stats.laplace(0, 0.7), stats.expon(0, 0.7), stats.uniform(-2.9, 5.8)
# The declaration, m0, m1, and groups of points at which B has one height.
FLAT = {
    "boxes": (
        (st.Uniform(x, theta - w, theta + w), Eq(theta, m), evenly(m - s, m + s)),
        at_points(box, 1.3),
        at_points(box, 0.6, 2),
        [(1.3,), (-1.5, 4)],
    ),
    "two_points": (
        (LAPLACE, Eq(theta, 0), evenly(-w, w)),
        laplace.pdf,
        at_points(laplace, -2.9, 2.9),
        [(-4, 3)],
    ),
    "truncated_normal": (
        (LAPLACE, Eq(theta, 0), [st.Normal(theta, 0, 1), abs(theta) < w]),
        laplace.pdf,
        averaged(laplace, stats.norm, -2.9, 2.9),
        [(-4, 3)],
    ),
    "mirrored_integrals": (
        (LAPLACE, Eq(theta, 0.5), st.Beta(theta, 2.5, 2.5)),
        at_points(laplace, 0.5),
        averaged(laplace, stats.beta(2.5, 2.5), 0, 1),
        [(-1, 3)],
    ),
    "integrals_on_both_sides": (
        (LAPLACE, st.Beta(theta, 1.5, 2.5), st.Beta(theta, 3.5, 1.5)),
        averaged(laplace, stats.beta(1.5, 2.5), 0, 1),
        averaged(laplace, stats.beta(3.5, 1.5), 0, 1),
        [(-1,), (3,)],
    ),
    "mixtures_on_both_sides": (
        (SHIFTED, evenly(0, 1), evenly(-1, 2)),
        at_points(shifted, 0, 1),
        at_points(shifted, -1, 2),
        [(0.5,), (1.5,), (3,)],
    ),
    "parts_that_add_up": (
        (
            SHIFTED,
            st.Uniform(theta, -1, 1),
            evenly(st.Uniform(theta, -1, 0), st.Uniform(theta, 0, 1), 5),
        ),
        averaged(shifted, stats.uniform(-1, 2), -1, 0.5, 1),
        lambda t: averaged(shifted, stats.uniform(-1, 2), -1, 0.5, 1)(t) * 2 / 3,
        [(0.5, 2)],
    ),
}


@pytest.mark.parametrize("name", FLAT)
def test_a_flat_stretch_is_free_of_the_statistic(name):
    declaration, m0, m1, groups = FLAT[name]
    record = derived(*declaration)
    assert record.shape.has_atoms
    for points in groups:
        assert len({branch_at(record, point)[0] for point in points}) == 1
        for point in points:
            height, at = branch_at(record, point)
            assert record.statistic.symbol not in height.free_symbols
            expected = np.log(m0(point) / m1(point))
            assert float(evaluate(height.xreplace(at), 12)) == pytest.approx(expected, abs=1e-9)
            assert (height == 0) == (expected == 0)


def test_a_count_cancels_too():
    data = st.DiscreteRV(k, (1 - a) / (1 + a) * a ** abs(k - theta), sp.S.Integers)
    record = derived(data, Eq(theta, 0), evenly(-2, 2, 3))
    assert not branch_at(record, 7)[0].has(record.statistic.symbol)


def test_a_stretch_that_is_flat_only_at_some_designs():
    data = st.Laplace(x, theta, rate)
    record = derived(data, [Eq(theta, 0), Eq(rate, a)], [evenly(-w, w), Eq(rate, b)])
    formula, at = branch_at(record, 5)
    t = record.statistic.symbol
    assert record.shape.has_atoms
    assert formula.diff(t).xreplace({key: at[key] for key in at if key != t}) == 0
    assert not derived(st.Laplace(x, 0, rate), Eq(rate, a), Eq(rate, b)).shape.has_atoms


def test_no_theorem_reaches_across_a_zero_of_a_density():
    # B is 0 at x = 0, with a peak on each side.
    data = st.ContinuousRV(x, x**2 * exp(-(x**2) / (2 * rate)) / sqrt(2 * pi * rate**3))
    plain = st.ContinuousRV(x, (x - theta) ** 2 * exp(-((x - theta) ** 2) / 2) / sqrt(2 * pi))
    assert derived(data, Eq(rate, 1), Eq(rate, 2)).shape.form is Form.PEAK
    for alternative in (st.Normal(theta, 0, a), st.Uniform(theta, 1, 2)):
        assert derived(plain, Eq(theta, 0), alternative).shape.form is Form.GENERAL
    shape = derived(plain, Eq(theta, 0), Eq(theta, m)).shape
    assert set(map(str, shape.breaks)) == {"0", "m"}


def test_a_bound_on_one_parameter_gives_the_sign_of_another():
    n, p, g = sp.symbols("n p g", positive=True)
    explained, left = g * st.ChiSquared(a, p), st.ChiSquared(b, n - p - 1)
    data = Eq(w, explained / (explained + left))
    assert derived(data, Eq(g, 1), st.Pareto(g, 1, 2)).shape.form is Form.DECREASING


def test_a_sum_of_positive_parts_adds_no_break():
    data = st.Pareto(a, rate, 5.51)
    prior = Mixture((0.3, Eq(rate, 0.407)), (0.7, st.Uniform(rate, 0.298, 0.298 + w)))
    shape = derived(data, Eq(rate, s), prior).shape
    assert set(map(str, shape.breaks)) <= {"s", "407/1000", "149/500", "w + 149/500"}


def test_an_example_at_which_b_is_constant_is_replaced():
    prior = Mixture((0.5, Eq(rate, a)), (0.5, Eq(rate, 0.2)))
    model = Model(
        "m", data=st.Geometric(k, rate), null=Eq(rate, 0.2), alternative=prior, example={a: 0.2}
    )
    assert (Rational(1, 5),) not in derive_record(model).examples


@pytest.mark.parametrize("effect", ["3.5", "-0.4", "1.1", "9", "-9"])
def test_the_tails_at_an_effect_whose_support_meets_or_passes_an_end(effect):
    record = derived(st.Uniform(x, theta - 4.3, theta + 4.3), Eq(theta, m), evenly(1.1, -0.4))
    symbols = (record.parameters[0].symbol, record.effect.variable.symbol, record.statistic.symbol)
    law, truth = record.effect.law, stats.uniform(float(effect) - 4.3, 8.6)
    for point in (-4.6, 0.5, 4.05, 6):
        at = dict(zip(symbols, map(Rational, ("3.5", effect, str(point))), strict=True))
        found = [
            np.exp(float(evaluate(tail.xreplace(at), 12))) for tail in (law.log_cdf, law.log_sf)
        ]
        assert found == pytest.approx([truth.cdf(point), truth.sf(point)])


def test_a_logistic_law_with_a_decimal_scale_has_closed_tails():
    record = derived(st.Logistic(x, theta, 1.7), Eq(theta, 0), evenly(-0.6, 0))
    assert not any(law.log_cdf.has(Bound) for law in record.laws)


def test_a_kink_that_cannot_be_located_is_refused():
    data = st.ContinuousRV(x, (3 * x**2 + 1) * exp(-abs(x**3 + x - theta)) / 2)
    with pytest.raises(ModelError, match="cannot solve"):
        derived(data, Eq(theta, 0), Eq(theta, m))


def test_every_part_of_a_mixture_has_a_landmark():
    parts = evenly(-40, st.Normal(theta, 10, 0.01), st.Uniform(theta, 70, 70.5))
    for data in (st.Normal(x, theta, 0.1), st.Laplace(x, theta, 0.1), st.Cauchy(x, theta, 0.1)):
        marks = np.array([complex(p) for p in derived(data, Eq(theta, 0), parts).laws[1].landmarks])
        assert all(np.min(abs(marks - centre)) < 0.3 for centre in (-40, 10, 70.25))

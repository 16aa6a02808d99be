"""Flat stretches of B wherever they lie, narrow turning points, and decisions at the edges."""

from functools import cache

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats
from sympy import Eq, Rational, S
from sympy import stats as laws

from symcep import Mixture, Model, Sample
from symcep.emit.module import load_module
from symcep.runtime import AccuracyError
from symcep.symbolic.engine import derive_record
from tests.runtime import critical_of_atoms, module, module_of

x, theta, m = sympy.symbols("x theta m", real=True)
w, s, n, rate = sympy.symbols("w s n rate", positive=True)
k = sympy.Symbol("k", nonnegative=True, integer=True)


def either(first, second):
    return Mixture((S.Half, Eq(theta, first)), (S.Half, Eq(theta, second)))


BOX = laws.Uniform(x, theta - w, theta + w)
MODELS = {
    "boxes": (BOX, Eq(theta, m), either(m - s, m + s)),
    "laplace": (laws.Laplace(x, theta, s), Eq(theta, 0), either(-w, w)),
    "lopsided": (laws.Laplace(x, theta, 1), Eq(theta, 0), either(-w, s)),
    "logistic_box": (laws.Logistic(x, theta, s), Eq(theta, 0), laws.Uniform(theta, m, m + w)),
    "blurred_box": (BOX, Eq(theta, 0), laws.Normal(theta, 0, s)),
    "spiked_counts": (
        laws.Poisson(k, n * rate),
        laws.Gamma(rate, 3, 10),
        Mixture((Rational(9, 10), laws.Gamma(rate, 1, 30)), (Rational(1, 10), Eq(rate, 28))),
    ),
    "faint_spike": (
        laws.Normal(x, theta, s),
        laws.Normal(theta, 0, 1),
        Mixture((1 - w / (1 + w), laws.Normal(theta, 0, 2)), (w / (1 + w), Eq(theta, m))),
    ),
}


@cache
def declared(name):
    data, null, alternative = MODELS[name]
    return module_of(Model(name, data=data, null=null, alternative=alternative))


def assert_regions_hold_the_decisions(result):
    for word in ("reject", "no decision", "accept"):
        region = getattr(result.critical, word.replace(" ", "_"))
        assert region.contains(result.statistic)[result.decision == word].all(), word


def test_three_atoms_whose_breaks_nearly_cancel():
    result = declared("boxes").test(1.3, m=1.3, w=2.9, s=1.54)
    assert result.decision == "no decision"
    assert_allclose([result.pvalue, result.critical.u_star], [1.36 / 2.9, 1.54 / 2.9], rtol=1e-12)


def test_atoms_however_the_design_rounds():
    rng = np.random.default_rng(0)
    centre, half, shift = np.round([rng.normal(0, 3, 60), *rng.uniform(0.2, 3, (2, 60))], 1)
    # Then the ends of two supports meet, or would but for rounding.
    shift[:15], shift[15:30] = half[:15], 2 * half[15:30]
    batch = declared("boxes").critical(m=centre, w=half, s=shift)
    for row, design in enumerate(zip(centre, half, shift, strict=True)):
        ends = design[0] + np.add.outer([-design[2], 0, design[2]], [-design[1], design[1]])
        edges = np.unique(ends.round(9))
        boxes = [stats.uniform(low, high - low) for low, high in ends]
        p0, p1 = (
            np.diff(boxes[1].cdf(edges)),
            np.diff(boxes[0].cdf(edges) + boxes[2].cdf(edges)) / 2,
        )
        p0, p1 = (np.where(p > 1e-9, p, 0) for p in (p0, p1))
        kept = p0 + p1 > 0
        middles, p0, p1 = (edges[1:] + edges[:-1])[kept] / 2, p0[kept], p1[kept]
        with np.errstate(all="ignore"):
            levels = np.log(p0 / p1)
            expected = critical_of_atoms(levels, p0, p1)
        values = dict(zip("mws", design, strict=True))
        result = declared("boxes").test(middles, **values)
        assert_array_equal([result.rejected, result.accepted], [expected.rejects, expected.accepts])
        assert_allclose(result.pvalue, (levels <= levels[:, None] + 1e-9) @ p0, atol=1e-12)
        for field in ("r", "a", "u_star"):
            found = getattr(result.critical, field), getattr(batch, field)[row]
            assert_allclose(found, getattr(expected, field), rtol=1e-12, err_msg=field)
        inner = np.clip([*edges, *ends.ravel()], *declared("boxes").support(**values))
        assert_regions_hold_the_decisions(declared("boxes").test(inner, **values))


def test_flat_tails_are_one_atom():
    laplace = declared("laplace")
    assert_allclose(laplace.test([2, 3, 6, -40], s=2, w=1).pvalue, np.exp(-0.5), rtol=1e-12)
    assert laplace.test(4, s=1, w=3).decision == "reject"
    beside = 0.5 + np.append(0, np.outer([-1, 1], 10.0 ** -np.arange(3, 17)))
    for loss in (0.95, 1, 1.05):
        assert_regions_hold_the_decisions(laplace.test(beside, s=1, w=0.5, loss_ratio=loss))


def test_an_atom_at_a_level_that_another_piece_crosses():
    rng = np.random.default_rng(1)
    left, right, loss = rng.uniform([[0.1], [2], [0.6]], [[1], [5], [1.2]], (3, 300))
    found = declared("lopsided").critical(w=left, s=right, loss_ratio=loss)
    accepted = np.nansum(
        np.diff(stats.laplace.cdf([found.accept.lower, found.accept.upper]), axis=0)[0], axis=1
    )
    assert np.isfinite(found.boundary_atom).sum() > 30
    assert (accepted <= found.u_star + 1e-12).all()


def test_a_formula_that_overflows_far_out_does_not_turn_a_piece_round():
    def b01(t):
        law = stats.logistic(0, 0.6)
        return law.pdf(t) * 0.5 / (law.sf(t - 0.2) - law.sf(t + 0.3))

    # Far out, m0/m1 is w/(s·(e^((m + w)/s) − e^(m/s))).
    design, limit = {"s": 0.6, "m": -0.3, "w": 0.5}, 0.5 / 0.6 / (np.exp(1 / 3) - np.exp(-0.5))
    # B passes a shallow peak, and then falls back to that limit.
    region = declared("logistic_box").region(limit * (1 + 1e-6), **design)
    peak = optimize.minimize_scalar(lambda t: -b01(t), bounds=(0, 9)).x
    assert region.contains([-5, peak, 50]).tolist() == [True, False, True]


def test_a_decision_at_a_cut_agrees_with_the_regions():
    for name in ("z_one_sided", "cauchy_pair", "normal_variance"):
        design = module(name).INFO.example
        found = module(name).critical(**design)
        cuts = np.concatenate([found.reject.lower, found.reject.upper, found.accept.lower])
        cuts = cuts[np.isfinite(cuts) & (cuts != 0)]
        beside = (cuts + np.arange(-40, 41)[:, None] * np.spacing(cuts)).ravel()
        assert_regions_hold_the_decisions(module(name).test(beside, **design))
    assert list(module("cauchy_pair").test([-1e200, 1e200], location1=2).decision) == [
        "accept",
        "reject",
    ]


def test_a_p_value_where_b_is_flat_only_to_rounding_is_refused():
    assert_allclose(declared("blurred_box").test(0.99, w=1, s=0.01).pvalue, 0.99, rtol=1e-10)
    with pytest.raises(AccuracyError, match="constant to within rounding"):
        _ = declared("blurred_box").test(0.3, w=1, s=0.01).pvalue


def test_a_narrow_trough_among_counts():
    counts = np.arange(150_000)
    p0 = stats.nbinom(3, 1 / 1001).pmf(counts)
    p1 = 0.9 * stats.nbinom(1, 1 / 3001).pmf(counts) + 0.1 * stats.poisson(2800).pmf(counts)
    result = declared("spiked_counts").test(2800, n=100)
    assert result.pvalue == pytest.approx(p0[p0 / p1 <= (p0 / p1)[2800]].sum(), rel=1e-10)
    assert result.a == pytest.approx(critical_of_atoms(np.log(p0 / p1), p0, p1).a, rel=1e-10)
    assert result.a == pytest.approx(1.620463, rel=1e-6)


@pytest.mark.parametrize("odds", [1e-2, 1e-7])
@pytest.mark.parametrize("hinted", [True, False])
def test_a_faint_spike_is_found_with_or_without_a_landmark(odds, hinted):
    spiked, width, place = declared("faint_spike"), 1e-8 if odds < 1e-3 else 1e-5, 0.7321
    if not hinted:
        spiked = without_landmarks()
    design = {"s": width, "w": odds, "m": place}

    def log_b01(t):
        broad, spike = stats.norm(0, np.hypot(2, width)), stats.norm(place, width)
        log_m1 = np.logaddexp(broad.logpdf(t), np.log(odds) + spike.logpdf(t)) - np.log1p(odds)
        return stats.norm(0, np.hypot(1, width)).logpdf(t) - log_m1

    ends = [
        optimize.brentq(log_b01, place, place + 9 * side * width, xtol=1e-16) for side in (-1, 1)
    ]
    found = spiked.region(1, **design)
    assert_allclose([found.lower[1], found.upper[1]], ends, rtol=0, atol=1e-6 * width)


@cache
def without_landmarks():
    from dataclasses import replace

    data, null, alternative = MODELS["faint_spike"]
    record = derive_record(Model("unhinted", data=data, null=null, alternative=alternative))
    blind = tuple(replace(law, landmarks=(S.Zero,)) for law in record.laws)
    return load_module(replace(record, laws=blind))


@pytest.mark.parametrize("prior_sd", [1e-2, 1e-3])
def test_an_outcome_whose_b_is_only_just_above_one_does_not_reject(prior_sd):
    # Nearly always x = 0, whose log B is 1.5e-8 times half the prior's variance.
    result = module("two_by_two").test([0, 1], m=3, n1=5, n2=10**9, prior_sd=prior_sd)
    assert list(result.decision) == ["no decision", "reject"]
    assert result.r[0] == pytest.approx(np.exp(-(prior_sd**2) / 2), rel=1e-10)


def test_the_largest_b_at_a_huge_count():
    count = 1e15
    peak = (count + 1) * np.sqrt(2 / (np.pi * count))
    assert module("binomial").cdf0_inverse(1, n=count, p0=0.5) == pytest.approx(peak, rel=1e-11)


@pytest.mark.parametrize("size", [10**6, 10**9])
def test_no_decision_between_cuts_that_doubles_cannot_part(size):
    design = {"n": size, "theta0": 7, "prior_minimum": 0.7, "prior_shape": 1}
    found, top = module("uniform_pareto").critical(**design), (size + 1) / 0.1
    # F0(b) = (b/top)^(n/(n + 1)).
    expected = -special.expm1(-np.log(found.a) * size / (size + 1))
    expected *= (found.a / top) ** (size / (size + 1))
    assert found.no_decision0 == pytest.approx(expected, rel=1e-10, abs=0)
    assert module("uniform_pareto").cdf0_inverse(1, **design) == pytest.approx(top, rel=1e-11)


def test_r_is_the_largest_b_that_rejects_where_b_shoots_up_beside_a_break():
    # B passes 1 about 1e-40 short of the end of H1's range.
    slab = laws.Uniform(rate, S("103/500"), S("103/500") + w)
    model = Model(
        "steep_end",
        data=Sample(laws.Uniform(x, 0, rate), size=3),
        null=laws.Pareto(rate, S("11/10"), S("831/10")),
        alternative=Mixture((S("893/1000"), Eq(rate, s)), (S("107/1000"), slab)),
    )
    found = module_of(model).critical(w=3.5, s=0.6)
    cut = found.reject.upper[0]
    # Both densities over 3·cut², where cut lies between the slab's start and the point mass.
    m0 = 83.1 / 86.1 / 1.1**3
    m1 = 0.893 / 0.6**3 + 0.107 / 3.5 * (cut**-2 - 3.706**-2) / 2
    assert found.r == pytest.approx(m0 / m1, rel=1e-12)

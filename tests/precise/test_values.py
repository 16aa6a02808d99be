"""Rounding, exactness and hard places, for whole models."""

import random
from concurrent.futures import ThreadPoolExecutor
from decimal import Context, Decimal
from fractions import Fraction
from functools import partial
from math import comb

import gmpy2
import mpmath
import numpy as np
import pytest
import sympy
from flint import acb, arb, fmpq
from scipy.optimize import brentq
from scipy.stats import norm
from sympy import stats

import symcep
from symcep.precise import Problem, UnsettledError, evaluate, regions
from symcep.precise.balls.formulas import enclosure, exponential
from symcep.precise.balls.reals import ball_precision
from symcep.symbolic.engine import derive_record
from symcep.symbolic.nodes import Bound
from tests.catalogue import SCALARS
from tests.precise.support import decimal, rounded, settled
from tests.precise.witness import ball, holds

_UNIT_RATES = {"prior_rate": 1, "prior_shape": 1, "rate0": 1}


def _example(record):
    return {p.keyword: x for p, x in zip(record.parameters, record.examples[0], strict=True)}


@pytest.mark.parametrize("model", SCALARS)
def test_digits_are_the_rounding_of_twice_as_many(model):
    record, rng = symcep.derive(model).record, random.Random(model)
    design = _example(record)
    if "n" in design:
        design["n"] += rng.randint(0, 30)
    b = Fraction(rng.randint(5, 150), 100)
    requests = [("r", None), ("a", None), ("no_decision0", None), ("cdf1", b)]
    if not record.statistic.discrete:
        requests += [("c", None), ("psi_prime", b), ("psi_inverse", b)]
    digits = rng.randint(1, 16)
    if Problem(record, requests, design).effort.nesting > 1:
        requests, digits = [("log_b01", b / 2), ("statistic_cdf1", b / 2)], rng.randint(1, 5)
    short, long = (Problem(record, requests, design).values(d) for d in (digits, 2 * digits))
    for few, many in zip(short, long, strict=True):
        # The longer text may itself have been rounded up to a 5, so its number is rounded instead.
        assert Decimal(few.text) == rounded(mpmath.nstr(many.number, 2 * digits + 4), digits)
        assert Decimal(many.text) == rounded(mpmath.nstr(many.number, 2 * digits + 8), 2 * digits)


@pytest.mark.parametrize("model", SCALARS)
def test_closed_forms_lie_in_arbs_balls(model):
    record = symcep.derive(model).record
    design = _example(record)
    t = Fraction(2) if record.statistic.discrete else Fraction(7, 10)
    formulas = {
        "m0": record.laws[0].log_density,
        "statistic_sf0": record.laws[0].log_sf,
        "m1": record.laws[1].log_density,
        "statistic_cdf1": record.laws[1].log_cdf,
        "b01": record.log_b01,
    }
    with ball_precision(600):
        values = {p.symbol: enclosure(design[p.keyword], {}) for p in record.parameters}
        values[record.statistic.symbol] = ball(t)
        for name, formula in formulas.items():
            if not formula.has(Bound):
                found = settled(model, name, t, 60, **design).number
                truth = exponential(formula, values)
                assert holds(found, truth, 60) if found else truth.is_zero(), name


def test_a_thousand_digits_of_a_root_and_of_an_integral():
    with ball_precision(3500):
        assert holds(settled("exponential_pair", "c", digits=1000).number, arb(5).sqrt() - 1, 1000)
        # At t = 0, 1/B is the mean of exp(−n·d²/2) for a standard Cauchy d.
        truth = 1 / (arb(3.5).exp() * arb(3.5).sqrt().erfc())
        assert holds(settled("t_two_sided", "b01", 0, 1000, n=7).number, truth, 1000)


def test_a_skew_normal_tail_against_arbs_own_quadrature():
    with ball_precision(400):
        x, slope = arb(fmpq(3, 2)) / arb(41).sqrt(), arb(40).sqrt()
        owen = acb.integral(lambda s, _: (-x * x * (1 + s * s) / 2).exp() / (1 + s * s), 0, slope)
        truth = (-x / arb(2).sqrt()).erfc() / 2 - owen.real / arb.pi()
        assert holds(settled("z_one_sided", "statistic_cdf1", "1.5", 100, n=20).number, truth, 100)


@pytest.mark.parametrize("b", ["1e-300", "0.3", "1." + "9" * 60])
def test_tails_keep_their_relative_precision(b):
    with ball_precision(2000):
        x = ball(Fraction(b))
        psi = (4 - 2 * x).sqrt()
        truths = {"cdf0": x * x / 4, "sf1": 1 - x / 2, "psi": psi, "psi_prime": -1 / psi}
        for name, truth in {**truths, "psi_inverse": 2 - x * x / 2}.items():
            assert holds(settled("exponential_pair", name, b, 30).number, truth, 30), name


@pytest.mark.parametrize("k", ["2", "0.1", "0.0005"])
def test_the_slope_of_psi_where_psi_is_all_but_the_peak(k):
    with ball_precision(1000):
        u, b = 20 * ball(Fraction(k)), arb(10) ** -300
        z = ((1 + u) / u * ((1 + u) / b**2).log()).sqrt()
        partner = (z / (2 + 2 * u).sqrt()).erfc().erfinv() * arb(2).sqrt()
        psi = (1 + u).sqrt() * (-u * partner**2 / (2 + 2 * u)).exp()
        ratio = ((partner**2 - z * z / (1 + u)) / 2).exp() / (1 + u).sqrt()
        truth = -ratio * psi * partner / (b * z)
        assert holds(settled("z_two_sided", "psi_prime", "1e-300", 25, n=20, k=k).number, truth, 25)


@pytest.mark.parametrize(
    ("quantity", "at", "text"),
    [
        ("cdf0", 0, "0"),
        ("cdf0", 2, "1"),
        ("sf1", 2, "0"),
        ("cdf1", "inf", "1"),
        ("psi", 0, "2.00000"),
        ("psi", 2, "0"),
        ("psi_inverse", 3, "0"),
        ("psi_prime", 3, "0"),
        ("r", None, "1"),
        ("b01", 0, "2"),
    ],
)
def test_the_ends_of_the_range_of_b(quantity, at, text):
    assert settled("exponential_pair", quantity, at, 6).text == text


def test_a_finite_limit_of_b_at_an_infinite_end():
    top = decimal("t_one_sided", "b01", "-1e30", 12, n=5)
    assert decimal("t_one_sided", "sf0_inverse", 0, 12, n=5) == top
    assert settled("t_one_sided", "sf0", top + Decimal("1e-6"), n=5).text == "0"
    assert 0 < decimal("t_one_sided", "sf0", top - Decimal("1e-6"), n=5) < Decimal("1e-9")
    assert settled("z_one_sided", "psi", 0, n=5).text == "inf"


def test_one_degree_of_freedom_and_a_tiny_b():
    assert decimal("multisample", "psi", "1e-300", 8, n=2) == decimal(
        "multisample", "b01", 0, 8, n=2
    )
    with pytest.raises(UnsettledError, match="needs a statistic beyond"):
        settled("multisample", "cdf0", "1e-300", 3, n=2)


@pytest.mark.parametrize("model", ["normal_pair", "cauchy_pair"])
def test_a_symmetric_test_always_decides(model):
    design = _example(symcep.derive(model).record)
    found = [settled(model, name, digits=500, **design).text for name in ("r", "a", "no_decision0")]
    assert found == ["1", "1", "0"]


def test_psi_of_one_barely_on_either_side_of_one():
    design = _example(symcep.derive("normal_pair").record)
    above, below = (1 + sign * Fraction(1, 10**80) for sign in (1, -1))
    for ratio, other in ((above, "r"), (below, "a")):
        partner = settled("normal_pair", other, digits=200, loss_ratio=ratio, **design)
        assert abs(Fraction(partner.text) * ratio - 1) < Fraction(1, 10**198)
        assert decimal("normal_pair", "no_decision0", loss_ratio=ratio, **design).adjusted() == -81


def test_a_distant_prior_compares_its_small_tails():
    value = settled("z_two_sided", "no_decision0", n=10, delta=100)
    assert value.text.endswith("e-1396")
    assert settled("z_two_sided", "a", n=10, delta=100) == settled(
        "z_two_sided", "a", n=10, delta=-100
    )


def _enumerated_test(n, p0, odds):
    """r, a and the chance of no decision under H0, by the rules applied to every outcome."""
    m0 = [comb(n, x) * p0**x * (1 - p0) ** (n - x) for x in range(n + 1)]
    values = [mass * (n + 1) for mass in m0]

    def below(b):
        return odds * Fraction(sum(v <= b for v in values), n + 1)

    u_star = min(below(odds), sum(m for m, v in zip(m0, values, strict=True) if v > odds))
    r = max((b for b in values if b <= odds and below(b) <= u_star), default=-np.inf)
    accepting = (
        b for b in values if b > odds and sum(v for v in values if v >= b) <= u_star * (n + 1)
    )
    a = min(accepting, default=np.inf)
    return r, a, sum(m for m, v in zip(m0, values, strict=True) if r < v < a), u_star


def test_discrete_tests_are_exact_fractions():
    rng, record = random.Random(6), symcep.derive("binomial").record
    for _ in range(60):
        n, p0 = rng.randint(2, 40), Fraction(rng.choice([1, 2, 3, 3, 3, 5]), 6)
        odds = rng.choice([1, 1, 1, 2, Fraction(1, 3)])
        requests = [(name, None) for name in ("r", "a", "no_decision0", "u_star")]
        values = Problem(record, requests, {"n": n, "p0": p0, "prior_odds10": odds}).values(10)
        found = tuple(float(v.text) if v.exact is None else v.exact for v in values)
        assert found == _enumerated_test(n, p0, odds), (n, p0, odds)


def test_discrete_p_values_reports_and_quantiles():
    design, m0 = {"n": 10, "p0": "1/2"}, [Fraction(comb(10, x), 1024) for x in range(11)]
    assert settled("binomial", "pvalue", 8, **design).exact == 2 * sum(m0[:3])
    reports = [settled("binomial", "error_probability", x, **design).exact for x in (2, 4, 5)]
    assert reports == [1 - 1 / (1 + 11 * m0[2]), None, 1 / (1 + 11 * m0[5])]
    assert settled("binomial", "cdf1_inverse", "4/11", **design).exact == 11 * m0[1]
    assert settled("binomial", "cdf1_inverse", "0.37", **design).exact == 11 * m0[2]
    assert settled("binomial", "classical_cut", "0.05", **design).text == "9"


@pytest.mark.parametrize("b", ["0.2", "0.9", "1", "3"])
def test_a_peak_and_a_trough(b):
    # Two laws that mirror each other have ψ(b) = 1/b.
    design, b = _example(symcep.derive("cauchy_pair").record), Fraction(b)
    for name, truth in (
        ("psi", 1 / b),
        ("psi_prime", -1 / b**2),
        ("psi_inverse", 1 / b),
        ("conditioning_statistic", min(b, 1 / b)),
    ):
        found = decimal("cauchy_pair", name, b, 30, **design)
        assert found == rounded(Context(50).divide(truth.numerator, truth.denominator), 30)


def test_a_billion_trials():
    n, record = 10**9, symcep.derive("binomial").record
    found = regions(record, 12, {"n": n, "p0": "1/2"})
    ((low, high),) = [(int(a.text), int(b.text)) for a, b in found["accept"]]
    (_, last), (first, _) = [(int(a.text), int(b.text)) for a, b in found["reject"]]
    assert low + high == last + first == n
    b01 = [decimal("binomial", "b01", x, n=n, p0="1/2") for x in (last, last + 1)]
    assert b01[0] <= 1 < b01[1]
    with mpmath.workdps(30):
        # The normal approximation with a continuity correction errs by about 1/n here.
        kept = [mpmath.erf((n / 2 - x + 0.5) / mpmath.sqrt(n / 2)) for x in (low, low - 1)]
        assert kept[0] < mpmath.mpf(2 * (last + 1)) / (n + 1) < kept[1]


def test_a_tie_between_two_roundings_goes_away_from_zero():
    assert settled("exponential_pair", "cdf0", "0.5", 2).text == "0.063"
    assert (
        settled("exponential_pair", "cdf0", Fraction(1, 2) - Fraction(1, 10**70), 2).text == "0.062"
    )
    assert settled("binomial", "m0", 0, 2, n=3, p0="1/2").text == "0.13"


@pytest.mark.parametrize(
    "tenth",
    [
        0.1,
        "0.1",
        " 1/10 ",
        "1e-1",
        Decimal("0.1"),
        Fraction(1, 10),
        np.float32(0.1),
        sympy.Rational(1, 10),
    ],
)
def test_every_spelling_of_a_number_is_exact(tenth):
    assert settled("binomial", "m0", 1, n=1, p0=tenth).exact == Fraction(1, 10)


def test_binary_and_irrational_inputs():
    assert settled("binomial", "m0", 1, n=np.int32(1), p0=mpmath.mpf(0.1)).exact == Fraction(0.1)
    for scale in ("sqrt(2)", sympy.sqrt(2)):
        found = decimal("t_two_sided", "log_b01", 2, 40, n=5, df=9, scale=scale)
        assert found == decimal("t_two_sided", "log_b01", 2, 40, n=10, df=9)
    third = Fraction(31, 3)
    assert settled("t_two_sided", "m0", 2, 40, n=third) == settled(
        "t_two_sided", "m0", 2, 40, n=1, df=third - 1
    )


def test_inputs_that_vanish_in_a_sum():
    with ball_precision(2000):
        u = arb(10) ** -200
        truth = (1 + u).log() / 2 - u * 9 / (2 + 2 * u)
        assert holds(settled("z_two_sided", "log_b01", 3, 20, n=1, k="1e-200").number, truth, 20)


def test_the_callers_precision_is_neither_used_nor_changed():
    derivation = symcep.derive("z_two_sided")
    with mpmath.workdps(3), gmpy2.context(precision=7, trap_inexact=True):
        found = derivation.value("a", digits=40, n=20)
        assert (mpmath.mp.dps, gmpy2.get_context().precision) == (3, 7)
    assert mpmath.nstr(found, 40) == settled("z_two_sided", "a", digits=40, n=20).text


def test_threads_keep_their_own_precision():
    def work(digits):
        return settled("anova", "a", digits=digits, n=13, p=3).text

    wanted = [5, 40, 12, 30]
    alone = list(map(work, wanted))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, wanted)) == alone


@pytest.mark.parametrize(
    ("model", "quantity", "settings", "message"),
    [
        ("z_two_sided", "a", {"n": 20, "digits": 0}, "at least 1"),
        ("z_two_sided", "a", {"n": 20, "digits": 2.5}, "whole number"),
        ("z_two_sided", "a", {"n": 20, "digits": 10**6}, "at most 5000"),
        ("anova", "a", {"n": 5, "p": 2, "digits": 1001}, "at most 1000"),
        (
            "t_informed_student",
            "a",
            {"n": 5, "prior_location": 1, "prior_scale": 1, "digits": 51},
            "at most 50",
        ),
        ("z_two_sided", "psy", {"n": 20, "at": 1}, "did you mean psi"),
        ("z_two_sided", "psi", {"n": 20}, "needs `at`"),
        ("z_two_sided", "psi", {"n": 20, "at": -1}, "from 0 to inf"),
        ("z_two_sided", "a", {"n": 20, "at": 1}, "takes no `at`"),
        ("z_two_sided", "a", {}, "needs a value for n"),
        ("z_two_sided", "a", {"n": 20, "detla": 1}, "did you mean delta"),
        ("z_two_sided", "a", {"n": 0}, "but n = 0"),
        ("z_two_sided", "a", {"n": 20, "k": -1}, "needs k > 0"),
        ("z_two_sided", "a", {"n": float("nan")}, "n must be a number"),
        ("z_two_sided", "a", {"n": True}, "n must be a number"),
        ("z_two_sided", "a", {"n": "1/0"}, "n must be a number"),
        ("z_two_sided", "a", {"n": "inf"}, "n must be finite"),
        ("z_two_sided", "a", {"n": "1e999999999"}, "of size"),
        ("z_two_sided", "a", {"n": 20, "prior_odds10": 0}, "must be positive"),
        ("z_two_sided", "classical_beta", {"n": 20, "at": "0.05"}, "needs effect"),
        ("anova", "a", {"n": "2.5", "p": 2}, "whole number"),
        ("anova", "m0", {"n": 5, "p": 2, "at": -1}, "from 0 to inf"),
        ("binomial", "m0", {"n": 5, "p0": "0.5", "at": "2.5"}, "whole value"),
        ("binomial", "psi", {"n": 5, "p0": "0.5", "at": 1}, "discrete"),
        ("binomial", "a", {"n": 1, "p0": "0.5"}, "no test"),
        ("exponential_pair", "psi_prime", {"at": 2}, "corner"),
    ],
)
def test_bad_input_names_its_cause(model, quantity, settings, message):
    with pytest.raises(ValueError, match=message):
        settled(model, quantity, **settings)


def test_regions_of_a_continuous_statistic():
    found = regions(symcep.derive("z_two_sided").record, 7, {"n": 5, "delta": 1})
    assert {name: [(a.text, b.text) for a, b in parts] for name, parts in found.items()} == {
        "reject": [("-inf", "-1.617082"), ("2.249537", "inf")],
        "accept": [("-0.8439245", "1.476380")],
        "no decision": [("-1.617082", "-0.8439245"), ("1.476380", "2.249537")],
    }


def test_a_cut_that_is_exactly_zero():
    assert settled("cauchy_pair", "accept_lower_cut", location0=1, location1=-1).text == "0"


def test_an_integrand_that_degenerates_at_an_end_of_the_range():
    y, shape = sympy.symbols("y shape", positive=True)
    prior = stats.Exponential(shape, sympy.Rational(3, 2))
    model = symcep.Model(
        "shape", data=stats.Gamma(y, shape, 1), null=sympy.Eq(shape, 1), alternative=prior
    )
    record = derive_record(model)
    # From SciPy's quad and brentq.
    assert settled(record, "a", digits=9).text == "1.69661708"
    assert settled(record, "b01", 0).text == "0"


def test_a_cut_where_b_has_all_but_reached_its_limit():
    y, rate = sympy.symbols("y rate", positive=True)
    model = symcep.Model(
        "flat",
        data=stats.GammaInverse(y, sympy.Rational("0.0226"), rate),
        null=sympy.Eq(rate, 1),
        alternative=stats.Gamma(rate, sympy.Rational("14.9"), 1 / sympy.Rational("0.0213")),
    )
    record, weights = derive_record(model), {"prior_odds10": 10, "loss_ratio": "0.25"}
    r, u_star = (decimal(record, name, **weights) for name in ("r", "u_star"))
    accepted = decimal(record, "sf1", "2.5", **weights)
    assert decimal(record, "reject_cut", **weights) > 1e80 > r
    undecided = decimal(record, "no_decision1", **weights)
    assert abs(u_star / 10 + undecided + accepted - 1) < 1e-14


def test_the_slope_and_the_law_at_an_effect():
    with ball_precision(200):
        found = settled("z_two_sided", "log_b01_slope", 3, 30, n=20).number
        assert holds(found, -3 * arb(40) / 41, 30)
        gap = 3 - arb(20).sqrt() / 2
        for name, truth in (
            ("sf", (gap / arb(2).sqrt()).erfc() / 2),
            ("density", (-gap * gap / 2).exp() / (2 * arb.pi()).sqrt()),
        ):
            assert holds(settled("z_two_sided", name, 3, 30, n=20, effect="0.5").number, truth, 30)


def test_the_slope_of_a_mass_in_its_shape():
    found = settled("poisson_rate_less", "log_b01_slope", 3, 20, exposure=2, **_UNIT_RATES).number
    with mpmath.workdps(40):
        truth = mpmath.diff(
            lambda x: x * mpmath.log(3) - mpmath.log(mpmath.gammainc(x + 1, 0, 3)), 3
        )
        assert abs(found / truth - 1) < 1e-20


def test_rounding_noise_is_not_taken_for_agreement():
    # With inputs this long, the guard bits alone once set the precision of both attempts.
    x = sympy.Symbol("x")
    tiny = sympy.exp(-x / 10)
    found = evaluate(sympy.cosh(tiny) - 1, 15, {x: Fraction(340.1)})
    with ball_precision(500):
        assert holds(found, (-ball(Fraction(340.1)) / 10).exp().cosh() - 1, 15)


def _lognormal_mean():
    y, mean = sympy.Symbol("y", positive=True), sympy.Symbol("mean", real=True)
    prior = stats.Normal(mean, sympy.Rational("12.6"), sympy.Rational("0.665"))
    data = stats.LogNormal(y, mean, 1)
    return derive_record(symcep.Model("far", data=data, null=sympy.Eq(mean, 0), alternative=prior))


def test_a_turn_beyond_every_scale_and_a_limit_at_an_end():
    record = _lognormal_mean()
    # log B is a quadratic in log y, and these are its roots.
    variance, mean = 1 + 0.665**2, 12.6
    roots = np.roots(
        [1 / variance - 1, -2 * mean / variance, mean**2 / variance + np.log(variance)]
    )
    cuts = [end.text for interval in regions(record, 15, {})["reject"] for end in interval][1:3]
    assert np.log(np.array(cuts, dtype=float)) == pytest.approx(sorted(roots), rel=1e-12)
    assert settled(record, "log_b01", 0).text == "-inf"
    assert settled(record, "m1", 0).text == "0"


def test_noise_in_a_far_slope_is_not_a_turn():
    x, theta = sympy.symbols("x theta", real=True)
    null, near, far = sympy.symbols("mean0 near far", real=True)
    sd, share = sympy.symbols("sd share", positive=True)
    design = {"sd": 1.2, "mean0": -1.5, "far": 0.3, "near": -0.2, "share": 0.73}
    model = symcep.Model(
        "two_points",
        data=stats.Normal(x, theta, sd),
        null=sympy.Eq(theta, null),
        alternative=symcep.Mixture(
            (1 - share, sympy.Eq(theta, far)), (share, sympy.Eq(theta, near))
        ),
        example={symbol: design[symbol.name] for symbol in (sd, null, near, far, share)},
    )

    def under_h1(function, t):
        return 0.27 * function(t, 0.3, 1.2) + 0.73 * function(t, -0.2, 1.2)

    # B falls throughout, so H0 has as much below the cut for a as H1 has above the cut for 1.
    one = brentq(lambda t: norm.pdf(t, -1.5, 1.2) - under_h1(norm.pdf, t), -3, 3, xtol=1e-15)
    cut = norm.ppf(under_h1(norm.sf, one), -1.5, 1.2)
    a = symcep.derive(model).value("a", **design)
    assert float(a) == pytest.approx(norm.pdf(cut, -1.5, 1.2) / under_h1(norm.pdf, cut), rel=1e-12)


def test_a_narrow_window_far_out_does_not_change_a_decision():
    x, theta, start = sympy.symbols("x theta start", real=True)
    sd = sympy.Symbol("sd", positive=True)
    model = symcep.Model(
        "window",
        data=stats.Normal(x, theta, sd),
        null=stats.Uniform(theta, start, start + sympy.Rational("0.0427")),
        alternative=sympy.Eq(theta, sympy.Rational("-1.81")),
    )
    value = partial(symcep.derive(model).value, sd=0.711, start=0.02)
    decided = partial(value, "error_probability", prior_odds10=0.8, loss_ratio=0.5)

    def factor(t):
        m0 = (norm.cdf(t, 0.02, 0.711) - norm.cdf(t, 0.0627, 0.711)) / 0.0427
        return m0 / norm.pdf(t, -1.81, 0.711)

    # B rises throughout, and the test decides below −1.135 and above −0.258.
    assert mpmath.isnan(decided(at=-0.7131))
    assert float(decided(at=-1.2)) == pytest.approx(1 / (1 + 0.8 / factor(-1.2)), rel=1e-12)
    assert float(decided(at=-0.2)) == pytest.approx(1 / (1 + factor(-0.2) / 0.8), rel=1e-12)
    # Far out, only the nearer end of the window counts.
    slope = value("log_b01_slope", at=-1e56)
    assert float(slope) == pytest.approx((0.02 + 1.81) / 0.711**2, rel=1e-14)


def test_a_term_that_overflows_is_refused():
    y, rate = sympy.symbols("y rate", positive=True)
    data, prior = stats.Gompertz(y, 1, rate), stats.Exponential(rate, 1)
    record = derive_record(
        symcep.Model("vast", data=data, null=sympy.Eq(rate, 1), alternative=prior)
    )
    with pytest.raises(UnsettledError, match="beyond"):
        settled(record, "log_m0", "1e20")


def test_the_slope_of_psi_beside_two_equal_peaks():
    x, sd = sympy.Symbol("x", real=True), sympy.Symbol("sd", positive=True)
    prior = stats.ContinuousRV(
        sd, 2 * sd**-41 * sympy.exp(-1 / sd**2) / sympy.gamma(20), sympy.Interval(0, sympy.oo)
    )
    data = stats.Normal(x, 0, sd)
    record = derive_record(symcep.Model("twin", data=data, null=sympy.Eq(sd, 1), alternative=prior))
    # ψ(b) is so near the peak that 15 digits cannot tell it from that, though 300 can.
    b, step = Fraction(1, 10**20), Fraction(1, 10**40)
    ends = [Fraction(settled(record, "psi", b + s, 300).text) for s in (-step, step)]
    found = Fraction(settled(record, "psi_prime", b).text)
    assert abs(found * 2 * step / (ends[1] - ends[0]) - 1) < 1e-14


def test_a_crossing_beyond_a_turn_that_is_itself_far_out():
    y, shape = sympy.symbols("y shape", positive=True)
    data, prior = stats.Gamma(y, shape, 1), stats.Exponential(shape, 60)
    model = symcep.Model("late", data=data, null=sympy.Eq(shape, 1), alternative=prior)
    cut = float(decimal(derive_record(model), "reject_cut", digits=8))
    # With w = y·e⁻⁶⁰, 1/B is 60/y times the integral of w^s/Γ(s).
    w = cut * mpmath.exp(-60)
    inverse = 60 / cut * mpmath.quad(lambda s: w**s * mpmath.rgamma(s), range(0, 201, 20))
    assert abs(inverse - 1) < 1e-5


@pytest.mark.parametrize("digits", [3, 10, 30])
def test_a_turn_that_is_a_landmark_but_for_rounding(digits):
    x, theta = sympy.symbols("x theta", real=True)
    prior, width = stats.Normal(theta, 0, 1), sympy.Rational("0.0133")
    null, alternative = [prior, abs(theta) < width], [prior, abs(theta) > width]
    data = stats.Normal(x, theta, 1)
    record = derive_record(symcep.Model("band", data=data, null=null, alternative=alternative))
    # The model is symmetric, so the p-value is twice one tail.
    tail = decimal(record, "statistic_sf0", 3, 40)
    assert decimal(record, "pvalue", 3, digits) == rounded(Context(45).multiply(2, tail), digits)

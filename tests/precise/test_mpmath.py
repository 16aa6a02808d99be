"""mpmath does the solving, and each function of our own stands in for one of its that fails."""

import random
import sys
from fractions import Fraction

import mpmath
import pytest
from flint import acb, arb
from sympy import Rational, Symbol, exp, oo

from symcep.precise import UnsettledError, evaluate
from symcep.precise.arithmetic import INF, MPMATH, real
from symcep.precise.balls.formulas import exponential
from symcep.precise.balls.reals import ball_precision
from symcep.precise.line_map import LineMap
from symcep.precise.precision import Attempt, mp, running
from symcep.precise.roots import solve
from symcep.symbolic.nodes import BetaMass, GammaMass, LogIntegral, LogMass
from symcep.symbolic.nodes.table import BesselK, Hyp2F1, owens_t
from tests.precise.support import settled
from tests.precise.witness import ball, holds


def _from_mpmath(function):
    try:
        with mpmath.workdps(20):
            return function()
    except (ValueError, mpmath.mp.NoConvergence):
        return mpmath.nan


@pytest.mark.parametrize(
    ("mass", "theirs"),
    [
        (BetaMass(3, 400, 1, oo), lambda: mpmath.betainc(3, 400, 0.5, 1, regularized=True)),
        (
            BetaMass(20_000, 30_000, 0, Rational(2, 3)),
            lambda: mpmath.betainc(20_000, 30_000, 0, 0.4, regularized=True),
        ),
        (
            GammaMass(10**7, 0, 10**7 - 1000),
            lambda: mpmath.gammainc(10**7, 0, 10**7 - 1000, regularized=True),
        ),
    ],
    ids=["a far beta tail", "a narrow beta law", "a narrow gamma law"],
)
def test_tails_that_mpmath_gets_wrong(mass, theirs):
    found = evaluate(exp(LogMass(mass), evaluate=False), 20)
    with ball_precision(120, 100):
        assert holds(found, exponential(LogMass(mass), {}), 20)
    assert not abs(_from_mpmath(theirs) / found - 1) < 0.5


def test_a_peak_that_mpmaths_quadrature_steps_over():
    x = Symbol("x", real=True)
    found = evaluate(exp(LogIntegral(-((x - 300) ** 2), x, -oo, oo, ()), evaluate=False), 20)
    with ball_precision(100):
        assert holds(found, arb.pi().sqrt(), 20)
    line = [-mpmath.inf, mpmath.inf]
    assert _from_mpmath(lambda: mpmath.quad(lambda x: mpmath.exp(-((x - 300) ** 2)), line)) < 0.1


@pytest.mark.parametrize("seed", range(8))
def test_owens_t_which_mpmath_lacks(seed):
    rng = random.Random(seed)
    h, a = (Rational(f"{rng.choice([-1, 1]) * 10 ** rng.uniform(-2, 1.3):.4f}") for _ in range(2))
    with ball_precision(600):
        x, slope = (ball(Fraction(str(number))) for number in (h, a))
        area = acb.integral(lambda s, _: (-x * x * s * s / 2).exp() / (1 + s * s), 0, slope).real
        assert holds(evaluate(owens_t(h, a), 30), area * (-x * x / 2).exp() / (2 * arb.pi()), 30)


def test_rows_that_are_mpmaths_own():
    with ball_precision(300):
        assert holds(evaluate(Hyp2F1(3, 1, 5, -2), 50), arb(-2).hypgeom_2f1(3, 1, 5), 50)
        assert holds(evaluate(BesselK(Rational(1, 4), 3), 50), arb(3).bessel_k(0.25), 50)


def test_the_critical_value_is_mpmaths_root(monkeypatch):
    findroot, roots = mp.findroot, []

    def watched(*given, **more):
        roots.append(findroot(*given, **more))
        return roots[-1]

    monkeypatch.setattr(mp, "findroot", watched)
    found = settled("exponential_pair", "accept_cut", digits=40).number
    with mpmath.workdps(50):
        # The cut is log 2, and the search runs over its logarithm.
        assert abs(found - mpmath.log(2)) < 1e-40 > abs(mpmath.exp(roots[-1]) - found)


def test_a_root_is_where_the_sign_changes():
    line = LineMap(-INF, INF, MPMATH)
    with running(Attempt(200, 30)):
        # Each of these is within mpmath's own tolerance far from any root.
        never = solve(lambda x: -mp.exp(-mp.asinh(x)) - real(1e-40), line, 0, 0, 12)
        flat = solve(lambda x: (x - 3) ** 3 / 10**20 + (x - 3) / 10**30, line, 0, 0, 12)
        jump = solve(lambda x: real(1 if x > 0.25 else -1), line, 0, 0, 12)
        assert never.place == INF and never.limit < 0
        assert abs(flat.place - 3) < 1e-30 and not flat.jumps
        assert abs(jump.place - 0.25) < 1e-55 and jump.jumps


def test_a_search_ends_when_its_work_runs_out(monkeypatch):
    monkeypatch.setattr(sys.modules["symcep.precise.settle"], "_FIRST_WORK", (20, 20, 20))
    with pytest.raises(UnsettledError, match="limit on work"):
        settled("z_two_sided", "c", n=20)

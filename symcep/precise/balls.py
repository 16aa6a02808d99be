"""Closed forms in Arb's ball arithmetic, where every result is a proven enclosure."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from functools import partial, reduce
from math import prod

import sympy
from flint import arb, ctx, fmpq
from gmpy2 import mpq
from sympy import Basic, S, Symbol

from symcep.symbolic import nodes
from symcep.symbolic.products import Large

_CONSTANTS = {
    S.Pi: arb.pi,
    S.Exp1: arb.const_e,
    S.EulerGamma: arb.const_euler,
    S.Infinity: arb.pos_inf,
    S.NegativeInfinity: arb.neg_inf,
}
_ELEMENTARY = "exp log sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc gamma"
_METHODS = {"Abs": "__abs__", "sign": "sgn"} | {name: name for name in _ELEMENTARY.split()}
# Beyond this, Arb's own incomplete gamma and beta functions are slow, or give up.
_LARGE_SHAPE = 500
# Arb has one precision for the whole process.
_LOCK = threading.RLock()


class Unproven(ArithmeticError):
    """The balls are too wide to decide something."""


@contextmanager
def ball_precision(bits: int) -> Iterator[None]:
    with _LOCK:
        before, ctx.prec = ctx.prec, bits
        try:
            yield
        finally:
            ctx.prec = before


def ball(number: Fraction | mpq | int) -> arb:
    """The ball around anything that has `as_integer_ratio`."""
    return arb(fmpq(*map(int, number.as_integer_ratio())))


def enclosure(formula: Basic, values: Mapping[Symbol, arb]) -> arb:
    """A ball that holds the formula's value. It may be NaN, which proves nothing."""
    if formula in values:
        return values[formula]
    if formula in _CONSTANTS:
        return _CONSTANTS[formula]()
    if isinstance(formula, Large):
        return enclosure(formula.value, values)
    if formula.is_Rational:
        return arb(fmpq(int(formula.p), int(formula.q)))
    if isinstance(formula, sympy.Piecewise):
        return enclosure(_branch(formula, values), values)
    if isinstance(formula, nodes.LogMass | nodes.LogAddExp | nodes.LogDiffExp):
        return exponential(formula, values).log()
    if not formula.args:
        return arb.nan()
    parts = [enclosure(part, values) for part in formula.args]
    if formula.is_Add:
        return sum(parts)
    if formula.is_Mul:
        return prod(parts)
    if formula.is_Pow:
        return parts[0] ** (int(formula.exp) if formula.exp.is_Integer else parts[1])
    if isinstance(formula, sympy.Min | sympy.Max):
        return reduce(arb.min if isinstance(formula, sympy.Min) else arb.max, parts)
    name, row = type(formula).__name__, nodes.TABLE.get(type(formula))
    if row is not None and row.arb in _OWN:
        return _OWN[row.arb](*parts)
    method = _METHODS.get(name) if row is None else row.arb
    if method is None:
        raise ValueError(f"cannot certify a formula that holds {name}")
    return getattr(parts[-1], method)(*parts[:-1])


def exponential(formula: Basic, values: Mapping[Symbol, arb]) -> arb:
    """exp(formula), without the logarithm of a probability whose ball may hold 0."""
    if isinstance(formula, nodes.LogMass):
        return _mass(formula.args[0], values)
    if isinstance(formula, sympy.Piecewise):
        return exponential(_branch(formula, values), values)
    if formula.is_Add:
        return prod(exponential(term, values) for term in formula.args)
    if isinstance(formula, nodes.LogAddExp):
        return sum(exponential(term, values) for term in formula.args)
    if isinstance(formula, nodes.LogDiffExp):
        return exponential(formula.args[0], values) - exponential(formula.args[1], values)
    return enclosure(formula, values).exp()


def _branch(formula: sympy.Piecewise, values: Mapping[Symbol, arb]) -> Basic:
    return next((value for value, case in formula.args if _holds(case, values)), S.NaN)


def _holds(condition: Basic, values: Mapping[Symbol, arb]) -> bool:
    if isinstance(condition, sympy.And | sympy.Or):
        combine = all if isinstance(condition, sympy.And) else any
        return combine(_holds(part, values) for part in condition.args)
    if not condition.is_Relational:
        return bool(condition)
    gap = enclosure(condition.lhs - condition.rhs, values)
    if not (gap > 0 or gap < 0 or gap.is_zero()):
        raise Unproven
    return bool(condition.func(int(gap > 0) - int(gap < 0), 0))


def _mass(mass: nodes.Mass, values: Mapping[Symbol, arb]) -> arb:
    *shapes, lower, upper = (enclosure(part, values) for part in mass.args)
    tail = partial(_OWN[str(mass.row.arb)], *shapes)
    if mass.lower == mass.start:
        return tail(upper, False)
    return tail(lower, True) if mass.upper is S.Infinity else tail(lower, True) - tail(upper, True)


def _polygamma(order: arb, x: arb) -> arb:
    return x.digamma() if order.is_zero() else arb.nan()


def _normal_tail(x: arb, upper: bool) -> arb:
    return ((x if upper else -x) / arb(2).sqrt()).erfc() / 2


def _student_tail(df: arb, x: arb, upper: bool) -> arb:
    x = x if upper else -x
    outside = _beta_tail(arb(0.5), df / 2, x * x / df, True) / 2
    return outside if x > 0 else 1 - outside if x <= 0 else arb.nan()


def _gamma_tail(a: arb, x: arb, upper: bool) -> arb:
    if a < _LARGE_SHAPE:
        return (x.gamma_upper if upper else x.gamma_lower)(a, regularized=1)
    lower = _lower_tail(a, (a * x.log() - x - a.lgamma()).exp(), x, arb(0))
    return 1 - lower if upper else lower


def _beta_tail(a: arb, b: arb, odds: arb, upper: bool) -> arb:
    if odds > 1:
        a, b, odds, upper = b, a, 1 / odds, not upper
    x = odds / (1 + odds)
    if a + b < _LARGE_SHAPE:
        lower = x.beta_lower(a, b, regularized=1)
    else:
        log_front = a * odds.log() - (a + b) * odds.log1p()
        front = (log_front + (a + b).lgamma() - a.lgamma() - b.lgamma()).exp()
        lower = _lower_tail(a, front, (a + b - 1) * x, x)
    return 1 - lower if upper else lower


def _lower_tail(a: arb, front: arb, p: arb, q: arb) -> arb:
    """front/a times the series whose term k is term k − 1 times (p + q·k)/(a + k), for q ≤ ½.

    `front` is the density of log x, whose logarithm is concave with slope a − p − q. That bounds
    a far tail.
    """
    tolerance, slope = arb(2) ** -(ctx.prec // 4), a - p - q
    if not (front.is_finite() and slope.is_finite()):
        return arb.nan()
    if (bound := front / abs(slope)) < tolerance:
        return arb(int(slope < 0), bound.upper())
    term = total = front / a
    while True:
        for _ in range(64):
            p, a = p + q, a + 1
            term = term * p / a
            total += term
        # Later ratios lie between this one and q, so a geometric series bounds the rest.
        ratio = (p / a).max(q)
        if ratio < 1 and not (rest := term / (1 - ratio)) > tolerance:
            return total + arb(0, rest.upper())


# The functions that the table of special functions names, where Arb has no method that serves.
_OWN: dict[str, Callable[..., arb]] = {
    function.__name__[1:]: function
    for function in (_polygamma, _normal_tail, _student_tail, _gamma_tail, _beta_tail)
}

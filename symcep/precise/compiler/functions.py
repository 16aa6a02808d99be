"""What compiled formulas call: one implementation for each function of the record's vocabulary."""

import threading
from collections.abc import Callable
from functools import partial

import gmpy2
import mpmath
from sympy import Basic

from symcep.precise.arithmetic import (
    INF,
    NAN,
    ZERO,
    Real,
    log_difference,
    log_sum,
    power_of_two,
    real,
)
from symcep.precise.calculus import masses
from symcep.precise.calculus.axis import Axis
from symcep.precise.calculus.curves import Function, curve
from symcep.precise.calculus.quadrature import Shortcut, integrate
from symcep.precise.calculus.series import SkewNormal, log_skew_normal_integral
from symcep.precise.calculus.sums import add_up, whole
from symcep.precise.calculus.trapezoid import Weighted


def _mean_of(total: Weighted) -> Real:
    return NAN if total[1] is None else total[1]


def _curve(function: Callable[..., Real], positive: bool, relative: bool, *held: Real) -> Function:
    axis = Axis(ZERO if positive else -INF, INF)
    return curve((function, held), lambda x: function(x, *held), axis, relative)


def _skew_normal(curve: SkewNormal) -> Shortcut:
    return partial(log_skew_normal_integral, curve, masses.log_normal_mass)


NAMESPACE: dict[str, object] = {
    "INF": INF,
    "NAN": NAN,
    "ZERO": ZERO,
    "real": real,
    "integrate": integrate,
    "add_up": add_up,
    "curve": _curve,
    "skew_normal": _skew_normal,
    "mean_of": _mean_of,
    **{
        name: getattr(gmpy2, name)
        for name in ("exp", "expm1", "log1p", "sqrt", "const_pi", "const_euler")
    },
}


def _from_mpmath(name: str) -> Callable[..., Real]:
    """A function that MPFR lacks, from an mpmath context that nobody else uses."""
    context = mpmath.mp.clone()

    def function(*arguments: Real) -> Real:
        numbers = list(map(real, arguments))
        if not all(map(gmpy2.is_finite, numbers)):
            return NAN
        with _MPMATH_LOCK:
            context.prec = gmpy2.get_context().precision
            value = getattr(context, name)(*map(context.convert, numbers))
        if not isinstance(value, context.mpf) or not context.isfinite(value):
            return NAN
        sign, mantissa, exponent, _ = value._mpf_
        return gmpy2.mpfr(-mantissa if sign else mantissa) * power_of_two(exponent)

    return function


def _rounding(direction: Callable[[Real], Real]) -> Callable[[Real], Real]:
    return lambda x: whole(x, direction) + gmpy2.mpq(0)


_MPMATH_LOCK = threading.Lock()
_higher_polygamma = _from_mpmath("polygamma")
_ELEMENTARY = "exp log sin cos tan cot sec csc asin acos atan atan2 erf erfc gamma"
_HYPERBOLIC = "sinh cosh tanh coth sech csch asinh acosh atanh"
_ROUNDED: dict[str, Callable[..., Real]] = {
    **{name: getattr(gmpy2, name) for name in f"{_ELEMENTARY} {_HYPERBOLIC}".split()},
    "LogGamma": masses.log_gamma,
    "loggamma": masses.log_gamma,
    "LogAddExp": lambda *terms: log_sum(terms),
    "LogDiffExp": log_difference,
    "NormalMass": masses.log_normal_mass,
    "StudentMass": masses.log_student_mass,
    "GammaMass": masses.log_gamma_mass,
    "BetaMass": masses.log_beta_mass,
    "polygamma": lambda order, x: _higher_polygamma(order, x) if order else gmpy2.digamma(x),
    "And": lambda *conditions: all(conditions),
    "Or": lambda *conditions: any(conditions),
    "Not": lambda condition: not condition,
    "ITE": lambda condition, yes, no: yes if condition else no,
}
_EXACT: dict[str, Callable[..., Real]] = {
    "Abs": abs,
    "Min": min,
    "Max": max,
    "sign": lambda x: gmpy2.mpq(int(x > 0) - int(x < 0)),
    "Heaviside": lambda x, at_zero: gmpy2.mpq(int(x > 0)) if x else at_zero,
    "DiracDelta": lambda *_: gmpy2.mpq(0),
    "floor": _rounding(gmpy2.floor),
    "ceiling": _rounding(gmpy2.ceil),
}


def implementation(node: Basic) -> tuple[Callable[..., Real], bool]:
    """The function for a node (its logarithm, for a mass), and whether it keeps rationals exact."""
    name = type(node).__name__
    if name in _EXACT:
        return _EXACT[name], True
    if name in _ROUNDED:
        return _ROUNDED[name], False
    if node.is_Function and hasattr(mpmath.mp, name.lower()):
        return _from_mpmath(name.lower()), False
    raise ValueError(f"cannot evaluate a formula that holds {name}")

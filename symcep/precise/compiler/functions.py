"""What compiled formulas call: mpmath's functions, or in an integrand MPFR's where it has one."""

from collections.abc import Callable
from functools import lru_cache, partial
from math import ceil, floor
from typing import Any, cast

import gmpy2
from gmpy2 import mpq
from sympy import Basic

from symcep.precise import arithmetic, special
from symcep.precise.arithmetic import MPMATH, Library, Mpf, real_valued, saturating
from symcep.precise.calculus import mpfr
from symcep.precise.calculus.interpolants import interpolant
from symcep.precise.calculus.mpfr import MPFR, Mpfr
from symcep.precise.calculus.quadrature import integrate
from symcep.precise.calculus.sums import add_up
from symcep.precise.precision import mp, precision, spend
from symcep.symbolic.nodes import TABLE

_BOUNDED = "log log1p sqrt sin cos tan cot sec csc asin acos atan atan2 asinh acosh atanh"
_GROWING = "exp expm1 sinh cosh tanh coth sech csch erf erfc gamma"
# In short formulas: a function that MPFR lacks takes far longer than the rest of an integrand.
_SPECIAL_WORK = 2
_plain_power = real_valued(mp.power)


def _power(base: Mpf, exponent: Mpf) -> Mpf:
    vast = arithmetic.magnitude(exponent) + arithmetic.magnitude(arithmetic.magnitude(base)) > 20
    if base >= 0 and exponent and (vast or not base):
        return arithmetic.exp(exponent * arithmetic.log(base))
    return _plain_power(base, exponent)


@lru_cache(maxsize=4096)
def _log_gamma(x: Mpfr | mpq, bits: int) -> Mpfr:
    """Remembered, since sums ask for the same few again and again."""
    return mpfr.real(gmpy2.lngamma(x))


def _comparable(x: Mpf | mpq) -> Mpf:
    """mpmath adds and multiplies fractions, but cannot compare with them."""
    return arithmetic.ratio(x) if type(x) is mpq else x


def _rounding(direction: Callable[[mpq], int], x: Mpf | Mpfr | mpq) -> Mpf | Mpfr | mpq:
    if isinstance(x, Mpf):
        return mpq(arithmetic.whole(x, direction is ceil)) if arithmetic.is_finite(x) else x
    return mpq(direction(mpq(x))) if mpfr.is_finite(x) else x


def _namespace(library: Library[Any], comparable: Callable[[Any], Any]) -> dict[str, Any]:
    return {
        **{name: library.number(float(name)) for name in ("inf", "nan")},
        "zero": library.number(0),
        "real": library.number,
        "comparable": comparable,
        "LogAddExp": lambda *terms: library.log_sum(terms),
        "LogDiffExp": library.log_difference,
        "And": lambda *conditions: all(conditions),
        "Or": lambda *conditions: any(conditions),
        "Not": lambda condition: not condition,
        "ITE": lambda condition, yes, no: yes if condition else no,
        "Abs": abs,
        "Min": partial(min, key=comparable),
        "Max": partial(max, key=comparable),
        "sign": lambda x: mpq(int(x > 0) - int(x < 0)),
        "Heaviside": lambda x, at_zero: mpq(int(x > 0)) if x else at_zero,
        "DiracDelta": lambda *_: mpq(0),
        "floor": partial(_rounding, floor),
        "ceiling": partial(_rounding, ceil),
    }


# The functions that keep a fraction exact.
EXACT = frozenset(["Abs", "Min", "Max", "sign", "Heaviside", "DiracDelta", "floor", "ceiling"])
IN_MPMATH = {
    **_namespace(MPMATH, _comparable),
    **{name: real_valued(getattr(mp, name)) for name in _BOUNDED.split()},
    **{name: saturating(getattr(mp, name)) for name in _GROWING.split()},
    "log": arithmetic.log,
    "pow": _power,
    "const_pi": lambda: +mp.pi,
    "const_euler": lambda: +mp.euler,
}
IN_MPFR = {
    **_namespace(MPFR, lambda x: x),
    **{
        name: getattr(gmpy2, name) for name in f"{_BOUNDED} {_GROWING} const_pi const_euler".split()
    },
    "LogGamma": lambda x: _log_gamma(x, precision()),
    "integrate": integrate,
    "add_up": add_up,
    "interpolant": interpolant,
}


def implementation(node: Basic, in_integrand: bool) -> Callable[..., Any]:
    """The function for a node, or for a mass that of its logarithm."""
    if (name := type(node).__name__) in (names := IN_MPFR if in_integrand else IN_MPMATH):
        return cast(Callable[..., Any], names[name])
    if not in_integrand:
        return _special(node, MPMATH)
    function = _special(node, MPFR)

    def counted(*arguments: Mpfr) -> Any:
        spend(_SPECIAL_WORK)
        return function(*arguments)

    return counted


def _special(node: Basic, library: Library[Any]) -> Callable[..., Any]:
    name, row = type(node).__name__, TABLE.get(type(node))
    if row is not None and row.precise:
        own = getattr(special, row.precise)
        return lambda *arguments: own(library, *map(library.number, arguments))
    if row is None and not (node.is_Function and hasattr(mp, name.lower())):
        raise ValueError(f"cannot evaluate a formula that holds {name}")
    function = getattr(mp, name.lower()) if row is None else partial(row.mpmath, mp)
    return partial(library.call, real_valued(function))

"""Named functions, at a point, on a box of the complex plane, or along a half-line."""

from collections.abc import Callable
from functools import partial

from flint import acb, arb

from symcep.precise.balls.asymptotics import Asymptotic
from symcep.precise.balls.jets import DERIVATIVES, Jet
from symcep.precise.balls.reals import Real, Undecided, spend
from symcep.precise.balls.special import FUNCTIONS
from symcep.precise.balls.varying import Number, expanded
from symcep.precise.enclosure import UnprovedError
from symcep.symbolic.nodes import TABLE

# A half-plane in which Arb's own function is analytic in its last argument, by the real part.
_DOMAINS: dict[str, Callable[[arb], bool]] = {
    "hypgeom_1f1": lambda x: True,
    "hypgeom_2f1": lambda x: x < 1,
    **dict.fromkeys(("hypgeom_u", "bessel_k", "bessel_i", "gamma_upper"), lambda x: x > 0),
}
_SPECIAL_COST = 30
_LEAST_REACH = 2**-20


def real_range(x: Number) -> Real:
    """A ball that holds all of a function's values on a half-line."""
    x = expanded(x)
    if isinstance(x, Jet):
        raise UnprovedError("an integrand holds a function that is not known to be analytic")
    return x.range() if isinstance(x, Asymptotic) else x


def named(function: type) -> Callable[..., Number]:
    """An elementary function of SymPy's, or a row of the table of special functions."""
    row = TABLE.get(function)
    name = function.__name__ if row is None else row.arb
    if name is None or (row is None and name not in DERIVATIVES):
        raise UnprovedError(f"ball arithmetic lacks the function {function.__name__}")
    return partial(_value, name)


def _value(name: str, *arguments: Number) -> Number:
    shapes, last = [arb(real_range(x)) for x in arguments[:-1]], expanded(arguments[-1])
    if name in _DOMAINS:
        spend(_SPECIAL_COST)
    if isinstance(last, Jet) and name in DERIVATIVES:
        return last.composed(_value(name, last.centre), DERIVATIVES[name](last.values))
    if isinstance(last, Jet) and name in _DOMAINS:
        return _on_box(name, shapes, last)
    if isinstance(last, Asymptotic) and name == "lgamma":
        return last.log_gamma()
    x = arb(real_range(last))
    return FUNCTIONS[name](*shapes, x) if name in FUNCTIONS else getattr(x, name)(*shapes)


def _on_box(name: str, shapes: list[arb], x: Jet) -> Jet:
    """Cauchy's estimate bounds the derivative by the values on a wider box."""
    reach = (x.values.rad() / 4 + _LEAST_REACH * abs(x.centre)).upper()
    wider = x.values + acb(arb(0, reach), arb(0, reach))
    if not _DOMAINS[name](wider.real):
        raise Undecided("an integrand could not be shown to be analytic")
    centre, values = _value(name, *shapes, x.centre), getattr(wider, name)(*shapes)
    steepest = arb(0, (abs(values - centre) / reach).upper())
    return x.composed(centre, acb(steepest, steepest), values)

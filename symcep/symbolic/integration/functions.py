"""A declared density in the few functions that the rules and the back ends know."""

from itertools import count

from sympy import (
    Add,
    Derivative,
    DiracDelta,
    Eq,
    Expr,
    Function,
    Heaviside,
    Integral,
    KroneckerDelta,
    Max,
    Min,
    Piecewise,
    Product,
    Sum,
    Symbol,
    atanh,
    besseli,
    cos,
    cosh,
    cot,
    coth,
    csc,
    csch,
    default_sort_key,
    erf,
    erfc,
    exp,
    floor,
    gamma,
    log,
    loggamma,
    lowergamma,
    oo,
    sec,
    sech,
    sign,
    sin,
    sinh,
    sqrt,
    tanh,
    uppergamma,
)

from symcep.errors import ModelError
from symcep.symbolic.algebra import holds
from symcep.symbolic.facts import Facts
from symcep.symbolic.nodes import GammaMass, LogMass, NormalMass
from symcep.symbolic.products import gamma_of

_KNOWN_FUNCTIONS = {
    *("exp", "log", "gamma", "LogMass", "NormalMass", "GammaMass", "Abs", "Piecewise"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh"),
}
_IN_KNOWN_FUNCTIONS = {
    sec: lambda z: 1 / cos(z),
    csc: lambda z: 1 / sin(z),
    cot: lambda z: cos(z) / sin(z),
    sech: lambda z: 1 / cosh(z),
    csch: lambda z: 1 / sinh(z),
    coth: lambda z: 1 / tanh(z),
    atanh: lambda z: (log(1 + z) - log(1 - z)) / 2,
    loggamma: lambda z: log(gamma(z)),
    erfc: lambda z: 1 - erf(z),
    lowergamma: lambda a, z: gamma_of(a) * exp(LogMass(GammaMass(a, 0, z))),
    uppergamma: lambda a, z: gamma_of(a) * exp(LogMass(GammaMass(a, z, oo))),
    KroneckerDelta: lambda i, j: Piecewise((1, Eq(i, j)), (0, True)),
}


def in_known_functions(formula: Expr, x: Symbol, facts: Facts) -> Expr:
    """The same density of x, or a `ModelError` that names a function with no rule."""
    for function, rewritten in _IN_KNOWN_FUNCTIONS.items():
        formula = formula.replace(function, rewritten) if formula.has(function) else formula
    formula = formula.replace(lambda part: part.is_Add and part.has(cos), _half_angle)
    formula = _with_normal_masses(formula)
    formula = _with_bessel_series(formula, x, facts)
    formula = formula.replace(
        lambda part: isinstance(part, Heaviside | sign | Max | Min) and holds(part, x),
        lambda part: part.rewrite(Piecewise),
    )
    if formula.has(DiracDelta):
        raise ModelError(
            f"the density of {x} holds DiracDelta(); declare a point mass in a Mixture"
        )
    calls = formula.atoms(Function, Integral, Product, Derivative)
    for function in sorted(calls, key=default_sort_key):
        if type(function).__name__ not in _KNOWN_FUNCTIONS and not _in_condition(function, formula):
            raise ModelError(
                f"the density of {x} holds {type(function).__name__}(), which symcep has no rule "
                "for; write it with powers, exp, log, gamma, erf, sums and trigonometric functions"
            )
    return formula


def _half_angle(total: Add) -> Expr:
    """1 ± cos u as a square, which does not cancel near its zeros."""
    level, rest = total.as_coeff_Add()
    size, wave = rest.as_coeff_Mul()
    if not isinstance(wave, cos) or abs(size) != level:
        return total
    return 2 * level * (cos if size > 0 else sin)(wave.args[0] / 2) ** 2


def _with_normal_masses(formula: Expr) -> Expr:
    """Write each error function with whichever tail of the normal law leaves no subtraction."""
    if not formula.has(erf):
        return formula
    if isinstance(formula, erf):
        return _normal_forms(formula)[0]
    for function in sorted(formula.atoms(erf), key=default_sort_key) if formula.is_Add else ():
        if formula.coeff(function).is_number and formula.coeff(function) != 0:
            tried = (formula.xreplace({function: form}) for form in _normal_forms(function))
            formula = min(tried, key=lambda form: len(Add.make_args(form)))
    return formula.func(*map(_with_normal_masses, formula.args))


def _normal_forms(function: erf) -> tuple[Expr, Expr]:
    z = sqrt(2) * function.args[0]
    return 2 * exp(LogMass(NormalMass(-oo, z))) - 1, 1 - 2 * exp(LogMass(NormalMass(-oo, -z)))


def _in_condition(function: Expr, formula: Expr) -> bool:
    """Whether it is the floor in x = ⌊x⌋, by which SymPy states that x is whole."""
    sides = {function, *function.args}
    return isinstance(function, floor) and any(set(r.args) == sides for r in formula.atoms(Eq))


def _with_bessel_series(formula: Expr, x: Symbol, facts: Facts) -> Expr:
    """Each series gets an index of its own, since those of two laws may meet in one term."""
    taken = {symbol.name for symbol in (*facts.order, *formula.atoms(Symbol))}
    names = (f"{letter}{i or ''}_{x.name}" for i in count() for letter in "jil")
    free = (Symbol(name, integer=True) for name in names if name not in taken)

    def series(order: Expr, z: Expr) -> Expr:
        j = next(free)
        return Sum((z / 2) ** (2 * j + order) / (gamma(j + 1) * gamma(j + order + 1)), (j, 0, oo))

    return formula.replace(besseli, series)

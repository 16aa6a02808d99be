"""A declared density in the few functions that the rules and the back ends know."""

from itertools import count

from sympy import (
    Add,
    Derivative,
    DiracDelta,
    Ei,
    Eq,
    Expr,
    Function,
    Heaviside,
    KroneckerDelta,
    Max,
    Min,
    Mul,
    Piecewise,
    Product,
    S,
    Sum,
    Symbol,
    atanh,
    besseli,
    besselk,
    ceiling,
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
    expint,
    floor,
    gamma,
    hyper,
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
    zeta,
)

from symcep.errors import ModelError
from symcep.symbolic.algebra import holds
from symcep.symbolic.display import tabled
from symcep.symbolic.facts import Facts
from symcep.symbolic.nodes import GammaMass, LogMass, NormalMass, Special
from symcep.symbolic.nodes.table import hyperu
from symcep.symbolic.products import gamma_of

_KNOWN_FUNCTIONS = {
    *("exp", "log", "gamma", "LogMass", "Abs", "Piecewise"),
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
    uppergamma: lambda a, z: (
        exp(-z) * hyperu(1 - a, 1 - a, z)
        if a.could_extract_minus_sign()
        else gamma_of(a) * exp(LogMass(GammaMass(a, z, oo)))
    ),
    # Tricomi's U [DLMF 13.6.6] leaves the exponential in sight, where it can cancel.
    expint: lambda order, z: z ** (order - 1) * exp(-z) * hyperu(order, order, z),
    Ei: lambda z: -exp(z) * hyperu(1, 1, -z),
    KroneckerDelta: lambda i, j: Piecewise((1, Eq(i, j)), (0, True)),
}


def in_known_functions(formula: Expr, x: Symbol, facts: Facts) -> Expr:
    """The same density of x, or a `ModelError` that names a function with no rule."""
    for function, rewritten in _IN_KNOWN_FUNCTIONS.items():
        formula = formula.replace(function, rewritten) if formula.has(function) else formula
    formula = formula.replace(lambda part: part.is_Add and part.has(cos), _half_angle)
    formula = _with_normal_masses(formula)
    formula = _with_series(formula, x, facts)
    formula = formula.replace(lambda part: isinstance(part, hyper | besselk | zeta), tabled)
    formula = formula.replace(
        lambda part: isinstance(part, Heaviside | sign | Max | Min) and holds(part, x),
        lambda part: part.rewrite(Piecewise),
    )
    if formula.has(DiracDelta):
        raise ModelError(
            f"the density of {x} holds DiracDelta(); declare a point mass in a Mixture"
        )
    for function in sorted(formula.atoms(Function, Product, Derivative), key=default_sort_key):
        known = isinstance(function, Special) or type(function).__name__ in _KNOWN_FUNCTIONS
        if not (known or _is_harmless_rounding(function, formula, facts)):
            raise ModelError(
                f"the density of {x} holds {type(function).__name__}(), which symcep has no rule "
                "for here; write it with simpler functions, or as a sum or an integral"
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


def _is_harmless_rounding(function: Expr, formula: Expr, facts: Facts) -> bool:
    """Whether it is a floor or a ceiling that puts no steps into a continuous variable."""
    sides = {function, *function.args}
    # SymPy states that x is whole as x = ⌊x⌋.
    stated = any(set(relation.args) == sides for relation in formula.atoms(Eq))
    counted = function.free_symbols <= facts.integers
    return isinstance(function, floor | ceiling) and (stated or counted)


def _with_series(formula: Expr, x: Symbol, facts: Facts) -> Expr:
    """Bessel's I and hypergeometric functions as series, where each term may be a kernel.

    Each series gets an index of its own, since those of two laws may meet in one term.
    """
    taken = {symbol.name for symbol in (*facts.order, *formula.atoms(Symbol))}
    names = (f"{letter}{i or ''}_{x.name}" for i in count() for letter in "jil")
    free = (Symbol(name, integer=True) for name in names if name not in taken)

    def series(order: Expr, z: Expr) -> Expr:
        j = next(free)
        return Sum((z / 2) ** (2 * j + order) / (gamma(j + 1) * gamma(j + order + 1)), (j, 0, oo))

    def hypergeometric(function: hyper) -> Expr:
        above, below, z = function.args
        if z == 0:
            return S.One
        if (len(above), len(below), facts.sign(z)) == (1, 1, -1):
            # Kummer's transformation [DLMF 13.2.39] gives positive terms.
            return exp(z) * hypergeometric(hyper([below[0] - above[0]], below, -z, evaluate=False))
        positive = facts.sign(z) == 1 and not any(a.could_extract_minus_sign() for a in above)
        # A sum in z would tie the variables together in every term, and leave no kernel.
        useful = holds(z, x) and not z.as_coeff_Mul()[1].is_Add
        if (
            not positive
            or len(above) > len(below) + 1
            or not (useful or tabled(function) == function)
        ):
            return function
        j = next(free)
        top, bottom = (Mul(*(gamma(a + j) / gamma_of(a) for a in side)) for side in (above, below))
        return Sum(top / bottom * z**j / gamma(j + 1), (j, 0, oo))

    formula = formula.replace(besseli, series)
    return formula.replace(lambda part: isinstance(part, hyper), hypergeometric)

"""A law at a value of its parameter where its formula fails, such as a noncentrality of 0."""

from contextlib import suppress
from dataclasses import replace

from sympy import (
    Dummy,
    Eq,
    Expr,
    Limit,
    Piecewise,
    Pow,
    S,
    Sum,
    Symbol,
    besseli,
    expand,
    expand_power_base,
    gamma,
    limit,
    powsimp,
)

from symcep.symbolic.algebra import coefficients, holds, zeros
from symcep.symbolic.declaration.laws import Density
from symcep.symbolic.products import gamma_of, in_gammas


def is_degenerate(formula: Expr) -> bool:
    """Whether a density is 0 or undefined, or holds a power of 0."""
    bases = (formula, *(power.base for power in formula.atoms(Pow)))
    return bool(formula.has(S.NaN, S.ComplexInfinity) or 0 in bases)


def point_of(law: Density) -> Expr | None:
    """The one value of a law that has shrunk to a point, as a Poisson law does at a rate of 0."""
    if law.statement.law == "Normal" and law.statement.arguments[1] == 0:
        return law.statement.arguments[0]
    return _only_term(law.formula, law.symbol) if law.variable.discrete else None


def _only_term(summand: Expr, j: Symbol) -> Expr | None:
    """Where 0**j, or the like, is not 0."""
    roots = {root for p in summand.atoms(Pow) if p.base == 0 for root in zeros(p.exp, j)}
    return roots.pop() if len(roots) == 1 else None


def law_at(law: Density, values: dict[Symbol, Expr]) -> Density:
    """The law at these values, or its limit as they are approached. Its mass is checked later."""
    found = law.at(values)
    if not is_degenerate(found.formula):
        return found
    if law.variable.discrete and (point := point_of(found)) is not None:
        return replace(found, formula=Piecewise((1, Eq(law.symbol, point)), (0, True)))
    step = Dummy(positive=True)
    near = in_gammas(law.formula, {x: value + step for x, value in values.items()})
    cases = near.args if isinstance(near, Piecewise) else [(near, True)]
    formula = Piecewise(*((_limit(value, step), case) for value, case in cases))
    return found if formula.has(Limit, S.Infinity, step) else replace(found, formula=formula)


def _limit(formula: Expr, step: Symbol) -> Expr:
    """The limit as the step falls to 0, at which only the first term of a power series is left."""

    def first_term(series: Sum) -> Expr:
        j = series.variables[0]
        only = _only_term(series.function.xreplace({step: S.Zero}), j)
        return series if only != series.limits[0][1] else in_gammas(series.function, {j: only})

    formula = formula.replace(lambda part: isinstance(part, Sum), first_term)
    formula = formula.replace(
        lambda part: isinstance(part, besseli) and part.args[1].xreplace({step: S.Zero}) == 0,
        lambda part: (part.args[1] / 2) ** part.args[0] / gamma_of(part.args[0] + 1),
    )
    formula = formula.replace(gamma, lambda z: _far_gamma(z, step))
    # The base of a real power is positive, so the step may come out of it.
    formula = formula.replace(
        lambda part: part.is_Pow and holds(part.base, step),
        lambda part: expand_power_base(part, force=True),
    )
    constant, varying = formula.as_independent(step, as_Add=False)
    varying = powsimp(varying, combine="exp")
    at_zero = varying.xreplace({step: S.Zero})
    if is_degenerate(at_zero) and not varying.has(Sum):
        with suppress(NotImplementedError):
            at_zero = limit(varying, step, 0)
    return constant * at_zero


def _far_gamma(z: Expr, step: Symbol) -> Expr:
    """Γ(y + c) is Γ(y)·y^c as y grows [DLMF 5.11.12], as in a law whose dispersion vanishes."""
    line = coefficients(z * step, step, 1) if holds(z, step) else None
    if not line or line[0] == 0:
        return gamma_of(z)
    y = expand(line[0]) / step
    return gamma_of(y) * y ** line[1]

"""How fast a density falls towards an end of its range, which decides if its integral is finite."""

from typing import NamedTuple

from sympy import Add, Expr, Mul, Pow, S, Symbol, exp, expand, log, oo

from symcep.symbolic.algebra import coefficients, completed_square, factored, holds
from symcep.symbolic.display import exponential
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.terms import Term
from symcep.symbolic.logform import separate, split
from symcep.symbolic.nodes import LogGamma, LogMass
from symcep.symbolic.record import Variable

_FAR = Symbol("~far", positive=True)


class LeadingTerm(NamedTuple):
    """size·y**power·(log y)**log_power as y → ∞. An exponential has an infinite power."""

    size: Expr
    power: Expr
    log_power: Expr = S.Zero


def tail_power(term: Term, over: Variable, side: int, facts: Facts) -> Expr | None:
    """The p for which a density goes as y**p, where y → ∞ at its lower (−1) or upper (+1) end.

    At a finite end y is the reciprocal of the distance, and the density is that of y. So the mass
    there is finite just if p < −1. It is ±∞ beyond every power, and None if no rule here applies.
    """
    x, end = over.symbol, over.upper if side > 0 else over.lower
    weight, inside = separate(term.weight, x)[1], term.facts(facts)
    if term.variables:
        weight = _envelope(term, inside)
        if weight is None:
            return None
    place = side * _FAR if end.is_infinite else end - side / _FAR
    logs, rest = split(weight)
    power, exact = S.Zero if end.is_infinite else S(-2), not term.variables
    for node, times in logs.items():
        if not holds(node, x):
            rest += times * node
        elif isinstance(node, LogMass) and inside.sign(times) == 1:
            exact = False
        else:
            plain = isinstance(node, log) and not holds(times, x)
            factor = _leading(node.args[0].xreplace({x: place}), inside) if plain else None
            if factor is None or factor.power.is_infinite:
                return None
            power += times * factor.power
            exact = exact and factor.log_power == 0 and inside.is_positive(factor.size**2)
    exponent = _leading(rest.xreplace({x: place}), inside)
    rises = exponent and (inside.sign(exponent.power) or inside.sign(exponent.log_power))
    if exponent is None or rises is None:
        return None
    if rises <= 0:
        return factored(power) if exact else None
    way = inside.sign(exponent.size) if exponent.power or exponent.log_power > 1 else None
    return -oo if way == -1 else oo if way == 1 and exact else None


def _envelope(term: Term, facts: Facts) -> Expr | None:
    """A bound on the term's logarithm, but for powers, from its peak in its one variable."""
    v, *others = term.variables
    constant, varying = separate(term.weight, v.symbol)
    logs, rest = split(varying)
    if others or v.lower != 0:
        return None
    if not v.discrete:
        root = Symbol("~root", positive=True)
        square = completed_square(rest.xreplace({v.symbol: root**2}), root)
        powers = all(node == log(v.symbol) for node in logs)
        return constant + square[2] if powers and square and square[0].is_negative else None
    # By Stirling's formula, Σ r**j/j!**m is about exp(m·r**(1/m)).
    factorials, log_ratio = S.Zero, rest.diff(v.symbol)
    for node, times in logs.items():
        line = coefficients(node.args[0], v.symbol, 1) if isinstance(node, LogGamma) else None
        if not holds(node, v.symbol):
            log_ratio += times.diff(v.symbol) * node
        elif line and line[1] == 1:
            factorials -= times
        else:
            return None
    if holds(log_ratio, v.symbol) or not factorials.is_positive:
        return None
    return constant + factorials * exponential(expand(log_ratio / factorials, log=False))


def _leading(formula: Expr, facts: Facts) -> LeadingTerm | None:
    if not holds(formula, _FAR):
        return LeadingTerm(formula, S.Zero)
    if formula == _FAR:
        return LeadingTerm(S.One, S.One)
    found = [_leading(argument, facts) for argument in formula.args]
    parts = [part for part in found if part is not None]
    if len(parts) < len(found):
        return None
    if isinstance(formula, Add):
        return _largest(parts, facts)
    if isinstance(formula, Mul):
        sizes, powers, log_powers = zip(*parts, strict=True)
        power = Add(*powers)
        return None if power is S.NaN else LeadingTerm(Mul(*sizes), power, Add(*log_powers))
    size, power, log_power = parts[0]
    if isinstance(formula, Pow) and not holds(k := formula.exp, _FAR):
        return (
            LeadingTerm(size**k, power * k, log_power * k)
            if power.is_finite or k.is_number
            else None
        )
    if isinstance(formula, exp) and power.is_extended_positive and (way := facts.sign(size)):
        return LeadingTerm(S.One, way * oo)
    if isinstance(formula, exp) and power.is_extended_negative:
        return LeadingTerm(S.One, S.Zero)
    if isinstance(formula, log) and power.is_finite and facts.sign(power):
        return LeadingTerm(power, S.Zero, S.One)
    return None


def _largest(parts: list[LeadingTerm], facts: Facts) -> LeadingTerm | None:
    """The leading term of a sum, unless terms of the highest order may cancel."""
    best, *others = parts
    for part in others:
        order = facts.sign(part.power - best.power) if part.power != best.power else 0
        order = facts.sign(part.log_power - best.log_power) if order == 0 else order
        if order is None or (order == 0 and part.power is oo):
            return None
        if order == 0:
            best = best._replace(size=factored(best.size + part.size))
        elif order > 0:
            best = part
    return None if best.size == 0 else best

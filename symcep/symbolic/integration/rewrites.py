"""Other ways to write a term's integral, which leave its value alone."""

from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from sympy import Add, Expr, S, Symbol, expand, log, sqrt

from symcep.symbolic.algebra import coefficients, completed_square, factored, holds, substituted
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.kernels import product_root
from symcep.symbolic.integration.terms import Term, reduced, tightened
from symcep.symbolic.logform import collected, expanded, log_gamma, log_of, separate, split
from symcep.symbolic.nodes import LogMass, NormalMass
from symcep.symbolic.record import Variable


def as_scale_mixture(term: Term, t: Symbol, facts: Facts, variance: Symbol) -> Term | None:
    """Write a Student prior as a normal one whose variance has an inverse-gamma law."""
    for variable, (i, factor) in product(term.variables, enumerate(term.factors)):
        x = variable.symbol
        logs, _ = split(separate(factor, x)[1])
        if variable.discrete or len(logs) != 1 or holds(factor, t):
            continue
        ((node, times),) = logs.items()
        square = completed_square(node.args[0], x) if isinstance(node, log) else None
        inside = term.facts(facts)
        if not square or not all(map(inside.is_positive, (-times, square[0], square[2]))):
            continue
        size, centre, floor = square
        normal = -((x - centre) ** 2) / (2 * variance) - (log(2) + log(S.Pi) + log(variance)) / 2
        whole = (
            factor
            + times * (log_of(2 * size, inside) - node)
            - log_gamma(-times)
            + (times - 1) * log(variance)
            - ((x - centre) ** 2) / (2 * variance)
            - inside.tidy(floor / size) / (2 * variance)
        )
        factors = (*term.factors[:i], collected(whole - normal), normal, *term.factors[i + 1 :])
        at = term.variables.index(variable)
        mixing = Variable(variance, S.Zero, S.Infinity)
        variables = (*term.variables[:at], mixing, *term.variables[at:])
        return replace(term, factors=factors, variables=variables)
    return None


def rescaled(term: Term, t: Symbol, facts: Facts) -> Term:
    """Rescale a χ²-like variable whose rate holds t, as the one behind a noncentral t has.

    Its peak then stays put however large t is, and t enters only through a bounded function.
    """
    root, inside = Symbol("~root", positive=True), term.facts(facts)
    for v in term.variables:
        x = v.symbol
        if (v.lower, v.upper, v.discrete) != (0, S.Infinity, False):
            continue
        weight = collected(Add(*(factor for factor in term.factors if holds(factor, x))))
        logs, rest = split(weight)
        constant, exponent = rest.as_independent(x, as_Add=True)
        square = completed_square(exponent.xreplace({x: root**2}), root)
        if not square or square[1] == 0 or not holds(square[0], t):
            continue
        precision = inside.tidy(-2 * square[0])
        if inside.is_positive(precision) and not any(holds(c, x) for c in term.constraints):
            centre = inside.tidy(square[1] * product_root(precision, inside))
            others = Add(*(times * node for node, times in logs.items()))
            moved = expanded(others.xreplace({x: x / precision}) - log(precision), inside)
            whole = moved + constant + inside.tidy(square[2]) - (sqrt(x) - centre) ** 2 / 2
            own = split(moved)[0].get(log(x), S.Zero) * log(x) - x / 2
            kept = (factor for factor in term.factors if not holds(factor, x))
            return replace(term, factors=(*kept, own, collected(whole - own)))
    return term


class ChiKernel(NamedTuple):
    """The log weight (df/2 − 1)·log x − (√x − centre)²/2 + constant, as `rescaled` leaves it."""

    df: Expr
    centre: Expr
    constant: Expr


@lru_cache(maxsize=1024)
def chi_kernel(weight: Expr, x: Symbol) -> ChiKernel | None:
    """The weight in that form, if it has it."""
    if not weight.has(sqrt(x)):
        return None
    constant, varying = separate(weight, x)
    logs, exponent = split(varying)
    root = Symbol("~root", positive=True)
    square = completed_square(exponent.xreplace({x: root**2}), root)
    if set(logs) - {log(x)} or not square or square[0] != -S.Half or square[1] == 0:
        return None
    df = expand(2 * logs.get(log(x), S.Zero) + 2)
    return None if holds(df, x) else ChiKernel(df, square[1], constant + square[2])


def by_parts(term: Term, t: Symbol, facts: Facts, running: Symbol) -> list[Term] | None:
    """∬ g(x)·Φ(a(V) − b·x) by parts in x, if that leaves a `ChiKernel` in V.

    Φ is the integral of a normal density. With that integral outermost, the prior g becomes its own
    distribution function, and the inner integrand has a peak in place of a cliff.
    """
    if len(term.variables) != 2:
        return None
    declared = term.variables[0].symbol
    x, y = Symbol(running.name, **declared.assumptions0), Symbol(declared.name, real=True)
    term = replace(substituted(replace(term, uses=()), {declared: x}), uses=term.uses)
    (outer, inner), logs = term.variables, split(term.weight)[0]
    masses = [node for node in logs if isinstance(node, LogMass) and holds(node, x)]
    if outer.discrete or len(masses) != 1 or logs[masses[0]] != 1:
        return None
    mass = masses[0].args[0]
    one_tail = isinstance(mass, NormalMass) and mass.lower.is_infinite
    line = coefficients(mass.upper, x, 1) if one_tail else None
    if not line or not (side := facts.sign(slope := factored(line[1]))):
        return None
    density = mass.log_density(line[0] + slope * y) + log_of(side * slope, facts)
    swapped = Term(
        (*(factor.xreplace({masses[0]: S.Zero}) for factor in term.factors), density),
        (Variable(y, -S.Infinity, S.Infinity), inner, outer),
        (*term.constraints, side * (x - y)),
        term.uses,
    )
    done = [rescaled(tightened(p, facts), t, facts) for p in reduced([swapped], facts, goal=2)]
    left = ([v.symbol for v in part.variables] for part in done)
    if any(symbols != [y, inner.symbol] for symbols in left):
        return None
    return done if all(chi_kernel(part.weight, inner.symbol) for part in done) else None

"""Other ways to write a term's integral, which leave its value alone."""

from dataclasses import replace
from itertools import product

from sympy import Add, S, Symbol, log, sqrt

from symcep.symbolic.algebra import completed_square, holds
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.kernels import product_root
from symcep.symbolic.integration.terms import Term
from symcep.symbolic.logform import collected, expanded, log_gamma, log_of, separate, split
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

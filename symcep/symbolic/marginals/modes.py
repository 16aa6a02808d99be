"""Where a term's mass lies in one symbol, when its variables take values typical of them."""

from sympy import Expr, S, Symbol

from symcep.symbolic.algebra import holds
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.terms import Term
from symcep.symbolic.landmarks import landmarks
from symcep.symbolic.record import Variable


def term_modes(term: Term, over: Variable, facts: Facts) -> list[Expr]:
    """The modes of each factor in a symbol that is not one of the term's variables."""
    x = over.symbol
    points = landmarks([f for f in term.factors if holds(f, x)], over, term.facts(facts))
    return at_typical_values(list(points), term, x, facts)


def at_typical_values(points: list[Expr], term: Term, x: Symbol, facts: Facts) -> list[Expr]:
    """Values of x, with each of the term's variables at a mode of its own law or at its ends."""
    inside = term.facts(facts)
    for v in reversed(term.variables):
        if any(holds(point, v.symbol) for point in points):
            own = [f for f in term.factors if holds(f, v.symbol) and not holds(f, x)]
            values = landmarks(own, v, inside)[:2] or _without_a_mode(v)
            points = [point.xreplace({v.symbol: value}) for point in points for value in values]
    known = (facts.tidy(p) for p in points if p.free_symbols <= {*facts.order} - {x})
    return [point for point in known if point.is_finite is not False and not point.has(S.NaN)]


def _without_a_mode(v: Variable) -> tuple[Expr, ...]:
    if v.lower.is_infinite or v.upper.is_infinite:
        return tuple(end for end in (v.lower + 1, v.upper - 1) if not end.is_infinite)
    return (v.lower + v.upper) / 2, v.lower, v.upper

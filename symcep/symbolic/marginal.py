"""From a joint density to the statistic's density, c.d.f. and survival function."""

from __future__ import annotations

from dataclasses import dataclass, replace

from sympy import Expr, Symbol

from symcep.errors import ModelError
from symcep.symbolic.algebra import holds
from symcep.symbolic.cells import log_total
from symcep.symbolic.facts import Facts
from symcep.symbolic.landmarks import landmarks
from symcep.symbolic.laws import substituted
from symcep.symbolic.polish import polished
from symcep.symbolic.record import Law, Variable
from symcep.symbolic.rewrites import as_scale_mixture, rescaled
from symcep.symbolic.terms import Term, bound, depth, reduced

_DEEPEST = 2


@dataclass(frozen=True)
class Marginal:
    """The statistic's density at each stage.

    Attributes:
        joint: With every variable still in it.
        reduced: With only those variables left that no kernel removes.
        mixed: Whether a Student prior was written as a scale mixture of normal ones.
    """

    joint: tuple[Term, ...]
    reduced: tuple[Term, ...]
    mixed: bool


def marginal(joint: list[Term], t: Symbol, facts: Facts, variance: Symbol) -> Marginal:
    """Integrate out all that can be. `variance` names the variable of a scale mixture."""
    starts, ends = [], []
    for term in joint:
        done = reduced([term], facts)
        mixture = as_scale_mixture(term, t, facts, variance) if depth(done) else None
        if mixture and depth(attempt := reduced([mixture], facts)) <= depth(done):
            term, done = mixture, attempt
        starts.append(term)
        ends += [rescaled(part, t, facts) for part in done]
    if int(depth(ends)) > _DEEPEST:
        left = ", ".join(v.symbol.name for v in max(ends, key=lambda t: len(t.variables)).variables)
        raise ModelError(
            f"no rule integrates out {left}, and symcep keeps at most {_DEEPEST} nested integrals; "
            "use a conjugate prior, or a fixed value, for one of them"
        )
    return Marginal(tuple(starts), tuple(ends), starts != joint)


def where_mass_lies(m: Marginal, statistic: Variable, facts: Facts) -> tuple[Expr, ...]:
    """The statistic's modes, with each remaining variable put at a mode of its own law."""
    t, found = statistic.symbol, []
    for terms in (m.reduced, m.joint):
        for term in terms:
            inside = term.facts(facts)
            points = list(landmarks([f for f in term.factors if holds(f, t)], statistic, inside))
            for v in reversed(term.variables):
                own = [f for f in term.factors if holds(f, v.symbol) and not holds(f, t)]
                marks = landmarks(own, v, inside) or (v.lower + 1,) * v.lower.is_finite
                points = [p.xreplace({v.symbol: mark}) for p in points for mark in marks[:2]]
            found += [facts.tidy(p) for p in points if p.free_symbols <= {*facts.order} - {t}]
        if found:
            break
    return tuple(dict.fromkeys(point for point in found if point.is_finite is not False))


def tail(m: Marginal, statistic: Variable, design: Facts, running: Symbol, side: int) -> list[Term]:
    """P(T ≤ t) for side −1, or P(T > t) for side +1, with as few variables left as possible."""
    t = statistic.symbol
    facts = tail_facts(statistic, design)
    edge = side * (running - t) - int(statistic.discrete and side > 0)

    def over_the_tail(terms: tuple[Term, ...]) -> list[Term]:
        # The edge comes last, so that an end of the support wins a tie with it.
        frame, cut = Term((), (replace(statistic, symbol=running),)), Term(constraints=(edge,))
        moved = (substituted(replace(term, uses=()), {t: running}) for term in terms)
        return [kept for term in moved if (kept := (frame * term * cut).pruned(facts))]

    best = reduced(over_the_tail(m.reduced), facts, goal=depth(m.reduced), first=running)
    if depth(best) > depth(m.reduced) and m.reduced != m.joint:
        other = reduced(over_the_tail(m.joint), facts, goal=depth(m.reduced))
        if depth(other) < depth(best):
            return other
    return best


def tail_facts(statistic: Variable, design: Facts) -> Facts:
    """The facts under which tail probabilities are valid."""
    top = statistic.upper - int(statistic.discrete)
    return design.with_statistic(replace(statistic, upper=top))


def law(
    m: Marginal,
    tails: list[list[Term]],
    statistic: Variable,
    design: Facts,
    running: Symbol,
    hints: tuple[Expr, ...],
) -> Law:
    """The finished formulas. `hints` are other places at which the density may change quickly."""
    facts, t = design.with_statistic(statistic), statistic.symbol
    marks = where_mass_lies(m, statistic, facts)
    within = tail_facts(statistic, design)

    def tail_formula(terms: list[Term]) -> Expr:
        done = []
        for term in terms:
            runs = any(v.symbol == running for v in term.variables)
            done += bound([term], within, marks + hints if runs else ())
        return polished(log_total(done, within), (t, running), within)

    density = polished(log_total(bound(m.reduced, facts), facts), (t,), facts)
    return Law(density, tail_formula(tails[0]), tail_formula(tails[1]), marks)

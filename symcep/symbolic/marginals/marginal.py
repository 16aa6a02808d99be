"""From a joint density to the statistic's density, c.d.f. and survival function."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sympy import Expr, Max, Min, Symbol, log

from symcep.errors import ModelError
from symcep.symbolic.algebra import holds, substituted, zeros
from symcep.symbolic.facts import Facts, sharpened
from symcep.symbolic.integration.cells import has_many_orders, log_total
from symcep.symbolic.integration.polish import polished
from symcep.symbolic.integration.remainder import bound
from symcep.symbolic.integration.rewrites import as_scale_mixture, by_parts, rescaled
from symcep.symbolic.integration.terms import Term, depth, reduced, tightened
from symcep.symbolic.logform import split
from symcep.symbolic.marginals.joint import joint_terms, statistic_range
from symcep.symbolic.marginals.modes import at_typical_values, term_modes
from symcep.symbolic.marginals.prior import JointPrior
from symcep.symbolic.nodes import Bound, LogAddExp, LogDiffExp, LogMass
from symcep.symbolic.products import with_bases_held
from symcep.symbolic.record import LawFormulas, Variable

_DEEPEST = 2


@dataclass(frozen=True)
class Marginal:
    """The statistic's density at each stage.

    Attributes:
        joint: With every variable still in it.
        parts: For each of those terms, what is left of it after the kernels.
        declared: Those terms as they were before any prior was written as a scale mixture.
    """

    joint: tuple[Term, ...]
    parts: tuple[tuple[Term, ...], ...]
    declared: tuple[Term, ...]

    @property
    def mixed(self) -> bool:
        """Whether a Student prior was written as a scale mixture of normal ones."""
        return self.joint != self.declared

    @property
    def reduced(self) -> tuple[Term, ...]:
        """With only those variables left that no kernel removes."""
        return sum(self.parts, ())


@dataclass(frozen=True)
class SpareSymbols:
    """Symbols that the model does not use: for a scale mixture, and for the statistic in a tail."""

    variance: Symbol
    running: Symbol


def marginals(
    priors: Sequence[JointPrior], plain: Symbol, spare: SpareSymbols
) -> tuple[Variable, tuple[Marginal, Marginal]]:
    """The statistic with its range, and its density under each hypothesis."""
    design = priors[0].facts
    span = hull(plain, [statistic_range(b, design) for p in priors for b in p.branches], design)
    while True:
        statistic = replace(span, symbol=sharpened(plain, design.with_variables(span)))
        joints = (
            [x for b in p.branches for x in joint_terms(b, p.terms(b), statistic, design)]
            for p in priors
        )
        null, alternative = (marginal(joint, statistic, design, spare) for joint in joints)
        # A moving support may leave part of that range with no mass under either hypothesis.
        terms = bound([*null.reduced, *alternative.reduced], design.with_statistic(statistic))
        spans = [tightened(Term((), (statistic,), x.constraints), design) for x in terms]
        reached = hull(plain, [term.variables[0] for term in spans], design)
        if reached == span or reached.lower.has(Min) or reached.upper.has(Max):
            return replace(reached, symbol=statistic.symbol), (null, alternative)
        span = reached


def hull(symbol: Symbol, ranges: list[Variable], facts: Facts) -> Variable:
    """The least range that holds all of these."""

    def outermost(ends: list[Expr], side: int) -> Expr:
        for end in ends:
            if end.is_infinite or all(
                other.is_finite is not False and facts.is_nonnegative(side * (other - end))
                for other in ends
            ):
                return end
        return (Min if side > 0 else Max)(*ends)

    lower, upper = outermost([v.lower for v in ranges], 1), outermost([v.upper for v in ranges], -1)
    return Variable(symbol, lower, upper, all(v.discrete for v in ranges))


def marginal(
    joint: list[Term], statistic: Variable, design: Facts, spare: SpareSymbols
) -> Marginal:
    """Integrate out all that can be."""
    t, facts = statistic.symbol, design.with_statistic(statistic)
    starts, parts = [], []
    for term in joint:
        done = reduced([term], facts, hopeful=True)
        mixture = as_scale_mixture(term, t, facts, spare.variance) if depth(done) else None
        if mixture and _cost(attempt := reduced([mixture], facts, hopeful=True)) <= _cost(done):
            term, done = mixture, attempt
        starts.append(term)
        parts.append(tuple(rescaled(part, t, facts) for part in done))
    ends = sum(parts, ())
    if int(depth(ends)) > _DEEPEST:
        left = ", ".join(v.symbol.name for v in max(ends, key=lambda t: len(t.variables)).variables)
        raise ModelError(
            f"no rule integrates out {left}, and symcep keeps at most {_DEEPEST} nested integrals; "
            "use a conjugate prior, or a fixed value, for one of them"
        )
    return Marginal(tuple(starts), tuple(parts), tuple(joint))


def _cost(terms: list[Term]) -> tuple[float, bool]:
    """The depth, and whether a probability is integrated, which would deepen each tail."""
    own = ((term.weight, [v.symbol for v in term.variables]) for term in terms)
    return depth(terms), any(holds(x, *over) for weight, over in own for x in weight.atoms(LogMass))


def _where_mass_lies(m: Marginal, statistic: Variable, facts: Facts) -> tuple[Expr, ...]:
    """The modes of each part of the mixture, then the kinks and the ends of each."""
    t, modes, kinks = statistic.symbol, list[Expr](), list[Expr]()
    for joint, done in zip(m.joint, m.parts, strict=True):
        own = [point for term in done for point in term_modes(term, statistic, facts)]
        modes += own or term_modes(joint, statistic, facts)
        for term in (*done, joint):
            edges = [point for edge in term.constraints for point in zeros(edge, t)]
            kinks += at_typical_values(edges, term, t, facts)
    return tuple(dict.fromkeys(modes + kinks))


def _tail(
    m: Marginal, statistic: Variable, design: Facts, running: Symbol, side: int
) -> list[Term]:
    """P(T ≤ t) for side −1, or P(T > t) for side +1, with the fewest variables left."""
    t = statistic.symbol
    facts = _tail_facts(statistic, design)
    edge = side * (running - t) - int(statistic.discrete and side > 0)

    def over_the_tail(terms: tuple[Term, ...]) -> list[Term]:
        # The edge comes last, so that an end of the support wins a tie with it.
        frame, cut = Term((), (replace(statistic, symbol=running),)), Term(constraints=(edge,))
        moved = (substituted(replace(term, uses=()), {t: running}) for term in terms)
        return [kept for term in moved if (kept := (frame * term * cut).pruned(facts))]

    def tail_of(terms: tuple[Term, ...], first: Symbol | None) -> list[Term]:
        goal = depth(m.reduced)
        return reduced(over_the_tail(terms), facts, hopeful=True, goal=goal, first=first)

    best = tail_of(m.reduced, running)
    if depth(best) > depth(m.reduced) and m.reduced != m.joint:
        best = min(best, tail_of(m.joint, None), key=depth)
    if depth(best) < _DEEPEST:
        return best
    swapped = [by_parts(term, t, facts, running) for term in tail_of(m.declared, running)]
    return [part for parts in swapped for part in parts or ()] if all(swapped) else best


def _tail_facts(statistic: Variable, design: Facts) -> Facts:
    """The facts under which tail probabilities are valid."""
    top = statistic.upper - int(statistic.discrete)
    return design.with_statistic(replace(statistic, upper=top))


def laws_of(
    sides: Sequence[Marginal], statistic: Variable, design: Facts, spare: SpareSymbols
) -> tuple[list[LawFormulas], list[Term]]:
    """The finished formulas of each law, and the terms of all their tails."""
    t, facts = statistic.symbol, design.with_statistic(statistic)
    running = Symbol(spare.running.name, **t.assumptions0)
    within = _tail_facts(statistic, design)
    marks = [_where_mass_lies(m, statistic, facts) for m in sides]
    laws, tails = [], []
    for m, own in zip(sides, marks, strict=True):
        parts = _addends(m)
        densities = (log_total(bound(part.reduced, facts), facts) for part in parts)
        formulas = [LogAddExp(*(polished(density, (t,), facts) for density in densities))]
        for side in (-1, 1):
            totals = []
            for part in parts:
                done = []
                for term in _tail(part, statistic, design, running, side):
                    # One density may fall off a cliff where the other peaks.
                    runs = any(v.symbol == running for v in term.variables)
                    done += bound([term], within, sum(marks, own) if runs else ())
                    tails.append(term)
                totals.append(polished(log_total(done, within), (t, running), within))
            formulas.append(LogAddExp(*totals))
        density, cdf, sf = map(with_bases_held, formulas)
        laws.append(LawFormulas(density, _or_complement(cdf, sf), _or_complement(sf, cdf), own))
    return laws, tails


def _addends(m: Marginal) -> list[Marginal]:
    """The whole mixture, or its parts if their kinks may come in too many orders."""
    if not has_many_orders(m.reduced):
        return [m]
    groups: dict[int, list[int]] = defaultdict(list)
    for i, term in enumerate(m.joint):
        # Cases of the statistic's value stay together, or both would count where they meet.
        own = [v.symbol for v in term.variables]
        groups[i if all(holds(edge, *own) for edge in term.constraints) else -1].append(i)
    rows = list(zip(m.joint, m.parts, m.declared, strict=True))
    return [Marginal(*zip(*(rows[i] for i in group), strict=True)) for group in groups.values()]


def _or_complement(tail: Expr, other: Expr) -> Expr:
    """One integral less, where the other tail is a single power: its logarithm loses no digits."""
    logs, rest = split(other)
    is_power = rest == 0 and len(logs) == 1 and isinstance(next(iter(logs)), log)
    # Two logarithms inside its base could cancel.
    exact = is_power and len(other.atoms(log)) <= 2 and not other.has(Bound)
    return LogDiffExp(0, other) if exact and tail.has(Bound) else tail

"""log B = log m0 − log m1, with all that the two share cancelled before any number is put in."""

from collections import defaultdict
from collections.abc import Sequence

from sympy import Add, Expr, Mul, S, Symbol, count_ops, expand, oo

from symcep.symbolic.algebra import factored, holds, symbols_of, zeros
from symcep.symbolic.facts import Facts
from symcep.symbolic.generators import Generators, apart
from symcep.symbolic.integration.cells import Cell
from symcep.symbolic.integration.polish import polished
from symcep.symbolic.logform import collected, log_add, separate, split
from symcep.symbolic.nodes import Bound, LogIntegral, LogMass
from symcep.symbolic.products import is_expandable, with_bases_held

_LONGEST_TIED = 100


def log_ratios(found: Sequence[Cell], t: Symbol, facts: Facts) -> list[Expr]:
    """log B in each cell. Where B is flat it is free of t, and equal heights are one expression."""
    ratios = [_log_ratio(cell, t) for cell in found]
    if len(found) == 1 and min(map(len, found[0].weights)) == 1:
        return ratios
    for i, cell in enumerate(found):
        if holds(ratios[i], t) and (cancelled := _cancelled(cell, t)) is not None:
            ratios[i] = polished(cancelled, (t,), cell.facts)
    generators = Generators(facts)
    heights = sorted((ratio for ratio in ratios if not holds(ratio, t)), key=count_ops)
    return [
        ratio
        if holds(ratio, t)
        else next(h for h in (S.Zero, *heights) if generators.are_equal(h, ratio))
        for ratio in ratios
    ]


def _log_ratio(cell: Cell, t: Symbol) -> Expr:
    """log B in a cell whose weights are those of H0 and of H1."""
    null, alternative = cell.weights
    if not null or not alternative:
        return oo if null else -oo
    # A single closed form goes inside each of the other side's integrals: 1/B = ∫ L·g.
    for sign, single, others in ((-1, null, alternative), (1, alternative, null)):
        if len(single) == 1 and is_closed(single[0], t):
            ratios = (_moved_inside(collected(other - single[0]), t) for other in others)
            return polished(collected(sign * log_add(ratios, cell.facts)), (t,), cell.facts)
    difference = log_add(null, cell.facts) - log_add(alternative, cell.facts)
    return polished(collected(difference), (t,), cell.facts)


def _relative_weights(cell: Cell, t: Symbol) -> list[list[tuple[Expr, Expr]]]:
    """Each hypothesis's terms over the first of all, as (what is free of t, what holds it)."""
    first = apart(cell.weights[0][0], t)[1]
    return [
        [(c, collected(varying - first)) for c, varying in (apart(w, t) for w in side)]
        for side in cell.weights
    ]


def _cancelled(cell: Cell, t: Symbol) -> Expr | None:
    """log B in a form whose slope is exactly 0 where t cancels, if it does at any design."""
    sides = _relative_weights(cell, t)
    tied = flat_design(cell, t)
    if tied != {}:
        generators = Generators(cell.facts)
        null, alternative = (generators.total(map(sum, side)) for side in sides)
        if (height := generators.log_constant(null / alternative, t)) is not None:
            return height
    if tied is None:
        return None
    null, alternative = (
        log_add((c + _as_one_term(varying, cell.facts) for c, varying in side), cell.facts)
        for side in sides
    )
    return collected(null - alternative)


def _as_one_term(total: Expr, facts: Facts) -> Expr:
    """Keeps t/a − t/b together, since `log_add` would take a shared t/a outside."""
    _, rest = split(total)
    return total - rest + facts.tidy(rest)


def flat_design(cell: Cell, t: Symbol) -> dict[Symbol, Expr] | None:
    """Values of design parameters at which t cancels from each term, as at two equal scales."""
    tied: dict[Symbol, Expr] = {}
    for _, varying in (term for side in _relative_weights(cell, t) for term in side):
        if varying.has(Bound, LogMass) or count_ops(varying) > _LONGEST_TIED:
            return None
        above = factored(with_bases_held(varying).diff(t)).as_numer_denom()[0]
        if not is_expandable(above):
            return None
        by_kind: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
        for term in Add.make_args(expand(above)):
            coefficient, kind = term.as_independent(t, as_Add=False)
            by_kind[kind] += coefficient
        for coefficient in by_kind.values():
            if (gap := factored(coefficient.xreplace(tied))) != 0:
                if (tie := _vanishing(gap, cell.facts)) is None:
                    return None
                tied = {x: value.xreplace(tie) for x, value in tied.items()} | tie
    return tied


def _vanishing(gap: Expr, facts: Facts) -> dict[Symbol, Expr] | None:
    """A value of one symbol at which the formula is 0, unless it cannot be."""
    for factor in Mul.make_args(gap.as_numer_denom()[0]):
        for x in () if facts.is_positive(factor**2) else symbols_of(factor):
            for root in zeros(factor, x):
                return {x: root}
    return None


def is_closed(formula: Expr, t: Symbol) -> bool:
    """Whether no integral or sum in the formula depends on the statistic."""
    return not any(holds(node, t) for node in formula.atoms(Bound))


def _moved_inside(total: Expr, t: Symbol) -> Expr:
    """Move the terms in t into the innermost integral that holds t."""
    logs, _ = split(total)
    nodes = [n for n in logs if isinstance(n, LogIntegral) and holds(n, t)]
    if len(nodes) != 1 or logs[nodes[0]] != S.One:
        return total
    (node,) = nodes
    constant, varying = separate(total - node, t)
    weight = _moved_inside(collected(node.log_weight + varying), t)
    return constant + node.func(weight, *node.args[1:])

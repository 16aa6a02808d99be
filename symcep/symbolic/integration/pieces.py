"""A declared density as smooth positive pieces, and a condition as regions that do not overlap."""

from dataclasses import replace
from itertools import product

from sympy import (
    Abs,
    Add,
    Basic,
    Eq,
    Expr,
    Mul,
    Ne,
    Piecewise,
    S,
    Sum,
    Symbol,
    default_sort_key,
    floor,
)
from sympy.core.relational import Relational
from sympy.logic.boolalg import And, Or

from symcep.errors import ModelError
from symcep.symbolic.algebra import coefficients, factored, holds
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.functions import in_known_functions
from symcep.symbolic.integration.terms import Term, is_counted
from symcep.symbolic.logform import vanishing_edges
from symcep.symbolic.products import in_gammas
from symcep.symbolic.record import Variable

_MOST_PIECES = 64


def regions(condition: Basic, facts: Facts) -> list[tuple[Expr, ...]]:
    """Disjoint regions, each a list of quantities that are not negative, which make up the set."""
    if condition in (S.true, S.false):
        return [()] if condition else []
    if isinstance(condition, And):
        parts = (regions(part, facts) for part in sorted(condition.args, key=default_sort_key))
        return [sum(chosen, ()) for chosen in product(*parts)]
    if isinstance(condition, Or):
        first, *others = sorted(condition.args, key=default_sort_key)
        outside = product(regions(negated(first), facts), regions(Or(*others), facts))
        return regions(first, facts) + [a + b for a, b in outside]
    if not isinstance(condition, Relational):
        raise ModelError(f"the condition {condition} must be built from inequalities")
    if isinstance(condition, Eq | Ne):
        gap = condition.lhs - condition.rhs
        # SymPy states that x is whole as x = ⌊x⌋.
        if gap.replace(floor, lambda x: x) == 0:
            equal = True
        elif is_counted(gap, facts):
            return [(gap, -gap)] if isinstance(condition, Eq) else [(gap - 1,), (-gap - 1,)]
        else:
            equal = False
        return [()] if equal == isinstance(condition, Eq) else []
    if condition.gts.is_infinite or condition.lts.is_infinite:
        return [()] if S.Infinity in (condition.gts, -condition.lts) else []
    return _where_positive(condition.gts - condition.lts, "=" not in condition.rel_op, facts)


def negated(condition: Basic) -> Basic:
    """The complement, with the negation pushed down to the inequalities."""
    if isinstance(condition, And | Or):
        return (Or if isinstance(condition, And) else And)(*map(negated, condition.args))
    return condition.negated


def _where_positive(gap: Expr, strict: bool, facts: Facts) -> list[tuple[Expr, ...]]:
    if gap.is_number:
        return [()] if gap > 0 or (gap == 0 and not strict) else []
    for bars in sorted(gap.atoms(Abs), key=default_sort_key):
        inner, pull = bars.args[0], gap.coeff(bars)
        if pull.is_negative and not (gap - pull * bars).has(bars):
            # c > |u| is one interval, and need not be cut where u is 0.
            gaps = (gap.xreplace({bars: s * inner}) for s in (1, -1))
            sides = (_where_positive(side, strict, facts) for side in gaps)
            return [a + b for a, b in product(*sides)]
        return [
            a + b
            for s in (1, -1)
            for a in _where_positive(s * inner, s < 0, facts)
            for b in _where_positive(gap.xreplace({bars: s * inner}), strict, facts)
        ]
    if is_counted(gap, facts):
        gap = gap * gap.as_content_primitive()[0].q
        return [(gap - 1 if strict else gap,)]
    turn, parts = factored(facts.essential(gap)).as_coeff_Mul()
    factors = [f for f in Mul.make_args(parts) if not f.as_base_exp()[1].is_even]
    if len(factors) < 2:
        return [(turn * Mul(*factors),)]
    signs = (s for s in product((1, -1), repeat=len(factors)) if turn * Mul(*s) > 0)
    return [tuple(s * f for s, f in zip(chosen, factors, strict=True)) for chosen in signs]


def pieces(formula: Expr, x: Symbol, facts: Facts) -> list[Term]:
    """Terms that add up to a density in x. Each has one factor, which is a plain product."""
    found, pending = [], [Term((in_known_functions(formula, x, facts),))]
    while pending:
        term = pending.pop(0)
        parts = _split_once(term, x, term.facts(facts))
        if parts is None:
            found.append(term)
        kept = (part.pruned(facts) for part in parts or () if part.factors != (0,))
        pending += [part for part in kept if part]
        if len(found) + len(pending) > _MOST_PIECES:
            raise ModelError(f"the density of {x} has more than {_MOST_PIECES} pieces")
    return found


def _split_once(term: Term, x: Symbol, facts: Facts) -> list[Term] | None:
    (formula,) = term.factors

    def part(new: Expr, *constraints: Expr) -> Term:
        return replace(term, factors=(new,), constraints=term.constraints + constraints)

    for cases in sorted(formula.atoms(Piecewise), key=default_sort_key):
        parts, remaining = [], [()]
        for value, condition in cases.args:
            within = product(remaining, regions(condition, facts))
            parts += [part(formula.xreplace({cases: value}), *a, *b) for a, b in within]
            outside = [] if condition == S.true else regions(negated(condition), facts)
            remaining = [a + b for a, b in product(remaining, outside)]
        return parts
    for bars in sorted(formula.atoms(Abs), key=default_sort_key):
        inner = bars.args[0]
        return [
            part(formula.xreplace({bars: s * inner}), *region)
            for s in (1, -1)
            for region in _where_positive(s * inner, s < 0, facts)
        ]
    for factor in Mul.make_args(formula):
        if isinstance(factor, Sum) and len(factor.limits) == 1 and holds(factor, x):
            old, lower, upper = factor.limits[0]
            if holds(lower, x) or holds(upper, x):
                raise ModelError(f"the density of {x} is a sum whose limits move with {x}")
            index = Symbol(f"{old.name}_{x.name}" if old.is_Dummy else old.name, real=True)
            summand = in_gammas(factor.function, {old: index})
            over = Variable(index, lower, upper, discrete=True)
            nonzero = vanishing_edges(summand, facts.with_variables(over))
            inner = part(formula / factor * summand, *nonzero)
            return [replace(inner, variables=(*term.variables, over))]
        if isinstance(factor, Add) and _is_mixture(factor, x, facts):
            return [part(formula / factor * summand) for summand in factor.args]
    return None


def _is_mixture(total: Add, x: Symbol, facts: Facts) -> bool:
    """Whether a sum is better taken term by term. A line is left to the kernels."""
    if not holds(total, x) or coefficients(total, x, 1):
        return False
    parts = (term.as_independent(x, as_Add=False) for term in total.args)
    return all(facts.sign(weight) != -1 and facts.sign(shape) == 1 for weight, shape in parts)

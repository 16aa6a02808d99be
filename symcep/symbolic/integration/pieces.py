"""A declared density as smooth positive pieces, and a condition as regions that do not overlap."""

from dataclasses import replace
from functools import lru_cache
from itertools import product

from sympy import (
    Abs,
    Add,
    Basic,
    Eq,
    Expr,
    Integral,
    Mul,
    Ne,
    Piecewise,
    S,
    Sum,
    Symbol,
    default_sort_key,
    exp,
    floor,
    oo,
)
from sympy.core.relational import Relational
from sympy.logic.boolalg import And, Or

from symcep.errors import ModelError
from symcep.symbolic.algebra import coefficients, factored, holds
from symcep.symbolic.asymptotics import tail_power
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.cells import log_total
from symcep.symbolic.integration.functions import in_known_functions
from symcep.symbolic.integration.remainder import bound
from symcep.symbolic.integration.terms import Term, is_counted, reduced, sharp_terms
from symcep.symbolic.logform import log_of, vanishing_edges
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
    return _smooth_pieces(Term((in_known_functions(formula, x, facts),)), x, facts)


def _smooth_pieces(whole: Term, x: Symbol, facts: Facts) -> list[Term]:
    found, pending = [], [whole]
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

    if formula.has(Integral):
        for factor in Mul.make_args(formula):
            if isinstance(factor, Integral) and holds(factor, x):
                return [replace(term, factors=()) * _opened(factor, formula / factor, x, facts)]
        outer = [i for i in formula.atoms(Integral) if i.free_symbols <= set(facts.order)]
        if not any(holds(integral, x) for integral in outer) or not formula.is_Piecewise:
            return [part(formula.xreplace({i: _worked_out(i, x, facts) for i in outer}))]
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
            return [replace(term, factors=()) * _opened(factor, formula / factor, x, facts)]
        if isinstance(factor, Add) and _is_mixture(factor, x, facts):
            return [part(formula / factor * summand) for summand in factor.args]
    # Inside a sum or another function, a series is one of the record's nodes.
    inner = {s for node in formula.atoms(Add) for s in node.atoms(Sum)}
    if inner := {s for s in inner if s.free_symbols <= set(facts.order)}:
        return [part(formula.xreplace({s: exp(log_of(s, facts)) for s in inner}))]
    return None


def _opened(total: Sum | Integral, times: Expr, x: Symbol, facts: Facts) -> Term:
    """A multiple of a sum or an integral in the density of x, as a term with one more variable."""
    *inner, (old, *ends) = total.limits
    discrete = isinstance(total, Sum)
    if len(ends) != 2:
        raise ModelError(f"the integral over {old} in the density of {x} needs both its limits")
    if discrete and x not in facts.integers and any(holds(end, x) for end in ends):
        raise ModelError(f"the density of {x} is a sum whose limits move with {x}")
    index = Symbol(old.name if discrete and not old.is_Dummy else f"{old.name}_{x.name}", real=True)
    body = in_gammas(total.func(total.function, *inner) if inner else total.function, {old: index})
    box, edges = [], []
    for side, end in zip((1, -1), ends, strict=True):
        moves = holds(end, x) or not (discrete or end.is_number)
        box.append(-side * oo if moves else end)
        edges += [side * (index - end)] if moves else []
    over = Variable(index, box[0], box[1], discrete)
    edges += vanishing_edges(body, facts.with_variables(over)) if discrete else []
    return Term((times * body,), (over,), tuple(edges))


@lru_cache(maxsize=64)
def _worked_out(integral: Integral, x: Symbol, facts: Facts) -> Expr:
    """An integral in the density of x, such as its constant, after all that the kernels can do."""
    whole = _opened(integral, S.One, x, facts)
    terms = [
        replace(piece, factors=(log_of(piece.factors[0], piece.facts(facts)),))
        for piece in _smooth_pieces(whole, whole.variables[0].symbol, facts)
    ]
    done = reduced(sharp_terms(terms, facts), facts, hopeful=True)
    for term, side in product(done, (-1, 1)):
        if len(term.variables) == 1 and not term.constraints:
            power = tail_power(replace(term, variables=()), term.variables[0], side, facts)
            if power is oo or (
                power is not None and power.is_finite and facts.is_nonnegative(power + 1)
            ):
                raise ModelError(f"the law of {x} is improper: the integral in it is infinite")
    return exp(log_total(bound(done, facts), facts))


def _is_mixture(total: Add, x: Symbol, facts: Facts) -> bool:
    """Whether a sum is better taken term by term. A line is left to the kernels."""
    if not holds(total, x) or coefficients(total, x, 1):
        return False
    parts = (term.as_independent(x, as_Add=False) for term in total.args)
    return all(facts.sign(weight) != -1 and facts.sign(shape) == 1 for weight, shape in parts)

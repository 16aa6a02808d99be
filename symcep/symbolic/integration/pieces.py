"""A declared density as smooth positive pieces, and a condition as regions that do not overlap."""

from dataclasses import replace
from itertools import product

from sympy import (
    Abs,
    Add,
    Basic,
    Eq,
    Expr,
    Function,
    Heaviside,
    Max,
    Min,
    Mul,
    Ne,
    Piecewise,
    S,
    Sum,
    Symbol,
    besseli,
    count_ops,
    default_sort_key,
    erf,
    erfc,
    exp,
    floor,
    gamma,
    oo,
    sign,
    sqrt,
)
from sympy.core.relational import Relational
from sympy.logic.boolalg import And, Or

from symcep.errors import ModelError
from symcep.symbolic.algebra import coefficients, factored, holds
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.terms import Term, is_counted
from symcep.symbolic.logform import as_gammas
from symcep.symbolic.nodes import LogMass, NormalMass
from symcep.symbolic.record import Variable

_KNOWN_FUNCTIONS = {
    *("exp", "log", "gamma", "LogMass", "NormalMass", "Abs", "Piecewise"),
    *("sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "asinh"),
}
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
        if condition.has(floor) or gap == 0:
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
        inner = bars.args[0]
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
    formula = _with_normal_masses(formula)
    formula = formula.replace(besseli, lambda order, z: _bessel_series(order, z, x))
    formula = formula.replace(
        lambda part: isinstance(part, Heaviside | sign | Max | Min) and holds(part, x),
        lambda part: part.rewrite(Piecewise),
    )
    for function in sorted(formula.atoms(Function), key=default_sort_key):
        if type(function).__name__ not in _KNOWN_FUNCTIONS and not _in_condition(function, formula):
            raise ModelError(
                f"the density of {x} holds {type(function).__name__}(), which symcep has no rule "
                "for; write it with powers, exp, log, gamma, erf, sums and trigonometric functions"
            )
    found, pending = [], [Term((formula,))]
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


def _with_normal_masses(formula: Expr) -> Expr:
    """Write each error function with whichever tail of the normal law leaves no subtraction."""

    def twice_phi(z: Expr) -> Expr:
        return 2 * exp(LogMass(NormalMass(-oo, sqrt(2) * z)))

    for function in sorted(formula.atoms(erf, erfc), key=default_sort_key):
        (z,) = function.args
        forms = (twice_phi(z) - 1, 1 - twice_phi(-z))
        tried = (
            formula.xreplace({function: f if isinstance(function, erf) else 1 - f}) for f in forms
        )
        formula = min(tried, key=count_ops)
    return formula


def _in_condition(function: Expr, formula: Expr) -> bool:
    return isinstance(function, floor) and any(r.has(function) for r in formula.atoms(Eq))


def _bessel_series(order: Expr, z: Expr, x: Symbol) -> Expr:
    k = Symbol("k", integer=True)
    k = (
        Symbol(f"k_{x.name}", integer=True)
        if any(s.name == "k" for s in (order + z).free_symbols)
        else k
    )
    return Sum(
        (z / 2) ** (2 * k + order) / (gamma(k + 1) * gamma(k + order + 1)), (k, 0, S.Infinity)
    )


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
            if holds(lower + S.Zero, x) or holds(upper, x):
                raise ModelError(f"the density of {x} is a sum whose limits move with {x}")
            index = Symbol(f"{old.name}_{x.name}" if old.is_Dummy else old.name, real=True)
            summand = as_gammas(factor.function.xreplace({old: index}))
            over = (*term.variables, Variable(index, lower, upper, discrete=True))
            return [replace(part(formula / factor * summand), variables=over)]
        if isinstance(factor, Add) and _is_mixture(factor, x, facts):
            return [part(formula / factor * summand) for summand in factor.args]
    return None


def _is_mixture(total: Add, x: Symbol, facts: Facts) -> bool:
    """Whether a sum is better taken term by term. A line is left to the kernels."""
    if not holds(total, x) or coefficients(total, x, 1):
        return False
    parts = (term.as_independent(x, as_Add=False) for term in total.args)
    return all(facts.sign(weight) != -1 and facts.sign(shape) == 1 for weight, shape in parts)

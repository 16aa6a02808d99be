"""A density as a sum of terms, and the removal of each term's variables by integration."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import permutations, product

from sympy import Add, Expr, S, Symbol, ceiling, expand_power_base, floor, log, oo

from symcep.symbolic.algebra import factored, holds, solutions, substituted
from symcep.symbolic.facts import Facts, separate_limits, sharpened
from symcep.symbolic.integration.integrals import recognise
from symcep.symbolic.integration.kernels import KernelIntegral
from symcep.symbolic.logform import collected, expanded, separate, split
from symcep.symbolic.nodes import LogMass
from symcep.symbolic.record import Variable

COMMON_SCALE = "common-scale"


@dataclass(frozen=True)
class Use:
    """One use of a kernel: the log of ∫ exp(weight) `over` is `result`. `after` is what is left."""

    kernel: KernelIntegral
    over: Variable
    weight: Expr
    result: Expr
    after: Term


@dataclass(frozen=True)
class Term:
    """∫ exp(Σ factors) over the variables, on the region where no constraint is negative.

    A variable's own limits hold no other variable: all coupling is in the constraints. Factors stay
    apart, one for each law that they came from, because each shows where mass may lie.
    """

    factors: tuple[Expr, ...] = ()
    variables: tuple[Variable, ...] = ()
    constraints: tuple[Expr, ...] = ()
    uses: tuple[Use, ...] = ()

    def __mul__(self, other: Term) -> Term:
        return Term(
            self.factors + other.factors,
            self.variables + other.variables,
            self.constraints + other.constraints,
        )

    @property
    def weight(self) -> Expr:
        return collected(Add(*self.factors))

    def facts(self, outside: Facts) -> Facts:
        """What is known on the term's region."""
        facts = outside.with_variables(*self.variables)
        for constraint in self.constraints:
            facts = facts.assuming(constraint, strict=not is_counted(constraint, facts))
        return facts

    def pruned(self, outside: Facts) -> Term | None:
        """The term without the constraints that always hold, or None if its region is empty."""
        kept: list[Expr] = []
        for constraint in self.constraints:
            facts = replace(self, constraints=tuple(kept)).facts(outside)
            if is_counted(constraint, facts):
                empty = facts.is_positive(-constraint)
            else:
                empty = facts.sign(constraint) in (0, -1)
            if empty:
                return None
            if not facts.is_nonnegative(constraint):
                kept.append(facts.essential(constraint))
        return replace(self, constraints=tuple(kept))


def is_counted(constraint: Expr, facts: Facts) -> bool:
    """Whether the constraint is on whole numbers, so that equality in it carries weight."""
    return bool(constraint.free_symbols) and constraint.free_symbols <= facts.integers


def products(terms: list[Term], others: list[Term], facts: Facts) -> list[Term]:
    """The product of two sums of terms, without the terms whose regions are empty."""
    return [kept for a, b in product(terms, others) if (kept := (a * b).pruned(facts))]


def depth(terms: Iterable[Term]) -> float:
    """The deepest nesting that the terms need. A sum counts for more: it grows with the sample."""
    return max((sum(1 + v.discrete / 4 for v in term.variables) for term in terms), default=0)


def reduced(
    terms: Iterable[Term],
    facts: Facts,
    *,
    goal: float = 0,
    hopeful: bool = False,
    first: Symbol | None = None,
) -> list[Term]:
    """Remove as many variables in closed form as any order allows, or enough to leave `goal`.

    Args:
        hopeful: Take a kernel over its whole range to converge, unless it is shown not to. That is
            certain where the terms make up a probability, which is finite.
    """
    found = []
    for term in terms:
        best = [term]
        for variable in sorted(term.variables, key=lambda v: v.symbol == first)[::-1]:
            if depth(best) <= goal:
                break
            parts = _integrated(term, variable, facts, hopeful)
            if parts is not None:
                attempt = reduced(parts, facts, goal=goal, hopeful=hopeful)
                best = attempt if depth(attempt) < depth(best) else best
        if len(term.variables) > 1 and best == [term] and depth(best) > goal:
            parts = _by_common_scale(term, facts, hopeful)
            best = reduced(parts, facts, goal=goal, hopeful=hopeful) if parts else best
        found += best
    return found


def _by_common_scale(term: Term, facts: Facts, hopeful: bool) -> list[Term] | None:
    """Of two χ²-like variables, as behind two t statistics, measure one in units of the other."""
    scales = [v for v in term.variables if (v.lower, v.upper, v.discrete) == (0, oo, False)]
    for unit, other in permutations(scales[::-1], 2):
        x, y = unit.symbol, other.symbol
        logs = {node for node in split(term.weight)[0] if holds(node, x, y)}
        plain = all(node in (log(x), log(y)) or isinstance(node, LogMass) for node in logs)
        if plain and not any(holds(constraint, x, y) for constraint in term.constraints):
            moved = (expand_power_base(f.xreplace({y: x * y})) for f in term.factors)
            factors = tuple(expanded(factor, term.facts(facts)) for factor in (*moved, log(x)))
            if parts := _integrated(replace(term, factors=factors), unit, facts, hopeful):
                (part,) = parts
                *before, use = part.uses
                kernel = replace(use.kernel, name=f"{COMMON_SCALE} {use.kernel.name}")
                return [replace(part, uses=(*before, replace(use, kernel=kernel)))]
    return None


def _integrated(term: Term, variable: Variable, facts: Facts, hopeful: bool) -> list[Term] | None:
    slices = slices_of(term, variable, facts)
    if slices is None:
        return None
    x = variable.symbol
    weight = collected(Add(*(factor for factor in term.factors if holds(factor, x))))
    constant, varying = separate(weight, x)
    parts = []
    for over, rest in slices:
        known = rest.facts(facts)
        kernel = recognise(varying, over, known, hopeful=hopeful)
        if kernel is None or _breaks_at_an_end(kernel, facts):
            return None
        result = collected(constant + kernel.log_total + kernel.log_share)
        use = Use(kernel, over, weight, result, replace(rest, uses=()))
        parts.append(replace(rest, factors=(*rest.factors, result), uses=(*term.uses, use)))
    return parts


def _breaks_at_an_end(kernel: KernelIntegral, facts: Facts) -> bool:
    """Whether a truncated kernel is 0/0 at an end of the statistic's range, as (1 − e⁻ᵗ)/t is."""
    t = facts.statistic
    if t is None or kernel.log_share == 0:
        return False
    ends = [{t.symbol: end} for end in (t.lower, t.upper) if not end.is_infinite]
    return any(c.xreplace(end) == 0 for c in kernel.conditions for end in ends)


def slices_of(term: Term, variable: Variable, facts: Facts) -> list[tuple[Variable, Term]] | None:
    """The variable's exact range in each case of which limits bind, with the rest of the term."""
    x = variable.symbol
    rest = Term(
        tuple(factor for factor in term.factors if not holds(factor, x)),
        tuple(other for other in term.variables if other != variable),
        tuple(constraint for constraint in term.constraints if not holds(constraint, x)),
        term.uses,
    )
    known = rest.facts(facts)
    ends = {1: [variable.lower], -1: [variable.upper]}
    for constraint in term.constraints:
        if holds(constraint, x):
            limit = limit_from(constraint, variable, known.with_variables(variable))
            if limit is None:
                return None
            ends[limit[0]].append(limit[1])
    slices = []
    for (lower, over_lows), (upper, under_highs) in product(
        _binding(ends[1], 1, known, variable.discrete),
        _binding(ends[-1], -1, known, variable.discrete),
    ):
        room = [b - a for a, b in product(separate_limits(lower, 1), separate_limits(upper, -1))]
        if (lower, upper) == (variable.lower, variable.upper):
            room = []
        elif variable.discrete:
            # A run of whole numbers whose ends meet still holds one of them.
            room = [gap for gap in room if factored(gap) != 0]
        case = replace(rest, constraints=(*rest.constraints, *over_lows, *under_highs, *room))
        if kept := case.pruned(facts):
            slices.append((replace(variable, lower=lower, upper=upper), kept))
    return slices


def sharp(term: Term, outside: Facts) -> tuple[Term, dict[Symbol, Symbol]]:
    """The term with its ranges tight, and with symbols that carry their signs."""
    term = tightened(term, outside)
    facts = term.facts(outside)
    mapping = {v.symbol: sharpened(v.symbol, facts) for v in term.variables}
    term = substituted(term, mapping)
    facts = term.facts(outside)
    return replace(term, factors=tuple(expanded(f, facts) for f in term.factors)), mapping


def sharp_terms(terms: list[Term], outside: Facts) -> list[Term]:
    """Each term in the form that the kernels recognise best."""
    return [sharp(term, outside)[0] for term in terms]


def tightened(term: Term, facts: Facts) -> Term:
    """The term with each constraint on a single variable moved into that variable's range."""
    for i, variable in enumerate(term.variables):
        allowed = {variable.symbol, *facts.order} - {facts.statistic and facts.statistic.symbol}
        own = tuple(
            c for c in term.constraints if holds(c, variable.symbol) and c.free_symbols <= allowed
        )
        slices = slices_of(Term((), (variable,), own), variable, facts) if own else None
        if slices and len(slices) == 1:
            ((over, rest),) = slices
            others = tuple(c for c in term.constraints if c not in own)
            variables = (*term.variables[:i], over, *term.variables[i + 1 :])
            term = replace(term, variables=variables, constraints=others + rest.constraints)
    return term


def limit_from(constraint: Expr, variable: Variable, facts: Facts) -> tuple[int, Expr] | None:
    """A constraint as (+1 for a lower limit or −1 for an upper one, the limit)."""
    x = variable.symbol
    if linear := facts.limit_on(x, constraint, strict=False):
        whole = not variable.discrete or facts.is_integer(linear.value)
        if not whole and linear.value.free_symbols <= facts.integers:
            return linear.side, (ceiling if linear.side > 0 else floor)(linear.value)
        return (linear.side, linear.value) if whole else None
    side, roots = facts.sign(constraint.diff(x)), solutions(constraint, x, S.Zero)
    return (
        (side, roots[0]) if side and roots and len(roots) == 1 and not variable.discrete else None
    )


def _binding(
    ends: list[Expr], side: int, facts: Facts, discrete: bool
) -> Iterator[tuple[Expr, list[Expr]]]:
    """Each limit that may be the tightest, with the constraints under which it is."""
    rivals: list[Expr] = []
    for end in ends:
        if end.is_infinite or any(facts.is_nonnegative(side * (old - end)) for old in rivals):
            continue
        rivals = [old for old in rivals if not facts.is_nonnegative(side * (end - old))] + [end]
    if not rivals:
        yield ends[0], []
    plain = [part for end in rivals for part in separate_limits(end, side)]
    if 1 < len(rivals) < len(plain):
        yield from _binding(plain, side, facts, discrete)
        return
    for i, end in enumerate(rivals):
        # Whole-number limits can tie, and the tie must count once.
        margins = [side * (end - old) - int(discrete and j < i) for j, old in enumerate(rivals)]
        yield end, margins[:i] + margins[i + 1 :]

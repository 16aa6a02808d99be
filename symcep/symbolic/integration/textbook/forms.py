"""A whole formula with the rules applied to each of its integrals, and a claim to test."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import chain, combinations, product

from sympy import Add, And, Expr, Max, Ne, Piecewise, Rational, S, exp, expand, log, oo
from sympy.core.relational import Relational

from symcep.symbolic import budget
from symcep.symbolic.algebra import factored, substituted, symbols_of, zeros
from symcep.symbolic.display import readable
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.integrals import recognise, substitutions
from symcep.symbolic.integration.polish import polished
from symcep.symbolic.integration.textbook.complete import (
    by_singularities,
    incomplete_gamma,
    times_cylinder,
)
from symcep.symbolic.integration.textbook.partial import by_parts, skew_normal, times_polynomial
from symcep.symbolic.integration.textbook.sums import (
    hypergeometric,
    vandermonde,
    without_first_term,
)
from symcep.symbolic.integration.textbook.values import NamedRule, Summands, Value
from symcep.symbolic.logform import collected, expanded, log_gamma, log_of, separate, split
from symcep.symbolic.nodes import Bound, LogAddExp, LogDiffExp, LogIntegral, Special
from symcep.symbolic.nodes.table import Hyp1F1, pcfd
from symcep.symbolic.record import Identity, LawFormulas, Variable

# Nobody reads a formula with more cases, and closing each of them is slow.
_MOST_CASES = 16
_LONGEST_NUMBER = 1024  # bits


@dataclass(frozen=True)
class ClosedForm:
    """A logarithm with named functions in place of integrals and series.

    Attributes:
        formulas: The rules that were used.
        conditions: What is positive, since those integrals converge.
        identity: That it equals the original, with nothing subtracted on either side. None if
            there is no such way to put it.
    """

    logarithm: Expr
    formulas: tuple[NamedRule, ...]
    conditions: tuple[Expr, ...]
    identity: Identity | None


@lru_cache(maxsize=256)
@budget.optional
def closed_form(logarithm: Expr, design: Facts, *free: Variable) -> ClosedForm | None:
    """None if no rule applies. The statistic is the first of the variables that it holds."""
    cases = sum(len(part.args) for part in logarithm.atoms(Piecewise))
    if not logarithm.has(Bound) or cases > _MOST_CASES:
        return None
    work = _Closing(tuple(v.symbol for v in free[:1]))
    closed, left, right = work.cases(logarithm, design.with_variables(*free))
    lengths = (max(abs(x.p), x.q).bit_length() for x in closed.atoms(Rational))
    if not work.values or max(lengths, default=0) > _LONGEST_NUMBER:
        return None
    return ClosedForm(
        closed,
        tuple(dict.fromkeys(formula for value in work.values for formula in value.formulas)),
        tuple(dict.fromkeys(condition for value in work.values for condition in value.conditions)),
        None if work.subtracts else Identity(left, right, free),
    )


def closed_forms(
    log_b01: Expr, laws: Iterable[LawFormulas], statistic: Variable, design: Facts
) -> tuple[tuple[Expr, Expr], ...]:
    """Each of these formulas that has a closed form, with that form."""
    inner = replace(statistic, upper=statistic.upper - int(statistic.discrete))
    wanted = [(log_b01, statistic)]
    for law in laws:
        wanted += [(law.log_density, statistic), (law.log_cdf, inner), (law.log_sf, inner)]
    found = ((formula, closed_form(formula, design, over)) for formula, over in wanted)
    return tuple((formula, closed.logarithm) for formula, closed in found if closed)


def _value(weight: Expr, over: Variable, facts: Facts) -> Value | None:
    """The integral or sum of exp(weight), which is known to converge."""
    constant, varying = separate(expanded(weight, facts.with_variables(over)), over.symbol)
    value = _by_named_rule(varying, over, facts)
    return value and replace(value, summands=[(c, constant + size) for c, size in value.summands])


def _by_named_rule(weight: Expr, over: Variable, facts: Facts) -> Value | None:
    sums = (node for node in split(weight)[0] if isinstance(node, LogAddExp | LogDiffExp))
    weight = weight.xreplace({node: readable(node) for node in sums if not node.has(Special)})
    kernels, again = (partial(rule, over=over, facts=facts) for rule in (_by_kernel, _by_any_rule))
    forms = substitutions(weight, over, facts)
    _, f = next(forms)
    if over.discrete:
        return hypergeometric(f) or without_first_term(f) or vandermonde(f)
    if f.others:
        return skew_normal(f) or by_parts(f, again)
    changed = (g for _, g in chain([("", f)], forms))
    named = (incomplete_gamma(g) or by_singularities(g) for g in changed)
    return (
        times_cylinder(f)
        or times_polynomial(f, kernels)
        or next(filter(None, named), None)
        or times_polynomial(f, again)
    )


def _by_kernel(weight: Expr, over: Variable, facts: Facts) -> Value | None:
    constant, varying = separate(expanded(weight, facts.with_variables(over)), over.symbol)
    kernel = recognise(varying, over, facts, hopeful=True)
    if kernel is None:
        return None
    return Value((), [(S.One, constant + kernel.log_total + kernel.log_share)], kernel.conditions)


def _by_any_rule(weight: Expr, over: Variable, facts: Facts) -> Value | None:
    return _by_kernel(weight, over, facts) or _value(weight, over, facts)


@dataclass
class _Closing:
    """One pass over a formula, which notes the rules that it uses.

    Attributes:
        subtracts: Whether a difference, which may cancel, stands inside the formula.
    """

    statistics: tuple[Expr, ...]
    values: list[Value] = field(default_factory=list)
    subtracts: bool = False

    def cases(self, logarithm: Expr, facts: Facts) -> tuple[Expr, Expr, Expr]:
        """The closed form, and the two sides of its identity."""
        if isinstance(logarithm, Piecewise):
            rows = []
            for value, case in logarithm.args:
                rows.append([(x, case) for x in self.cases(value, _given(case, facts))])
                facts = _given(~case, facts)
            closed, left, right = (Piecewise(*column) for column in zip(*rows, strict=True))
            return closed, left, right
        before = len(self.values)
        summands = self.summands(logarithm, facts)
        if len(self.values) == before:
            return logarithm, S.Zero, S.Zero
        summands = self._tidied(summands, facts)
        left, right = (
            [size + log(part) for c, size in summands if (part := _part(side * c, facts)) != 0]
            for side in (-1, 1)
        )
        return _logarithm(summands), LogAddExp(logarithm, *left), LogAddExp(*right)

    def summands(self, logarithm: Expr, facts: Facts) -> Summands:
        """exp(logarithm), multiplied out over at most one of its factors."""
        logs, rest = split(logarithm)
        spread: Summands = [(S.One, S.Zero)]
        for node, times in logs.items():
            found = self._node(node, facts) if node.has(Bound) else None
            if found is None:
                rest += times * node
            elif times == 1 and len(spread) == 1 < len(found):
                spread = found
            else:
                found = self._tidied(found, facts)
                self.subtracts |= not all(facts.is_nonnegative(c) for c, _ in found)
                rest += times * _logarithm(found)
        return [(c, size + rest) for c, size in spread]

    def _node(self, node: Expr, facts: Facts) -> Summands | None:
        before = len(self.values)
        if isinstance(node, LogIntegral):
            return self._integral(node, facts)
        if not isinstance(node, LogAddExp | LogDiffExp):
            return None
        found = [
            (-c if place and isinstance(node, LogDiffExp) else c, size)
            for place, term in enumerate(node.args)
            for c, size in self.summands(term, facts)
        ]
        return found if len(self.values) > before else None

    def _integral(self, node: LogIntegral, facts: Facts) -> Summands | None:
        over = Variable(node.variable, node.lower, node.upper, node.discrete)
        if not node.log_weight.has(Bound):
            return self._by_rule(node.log_weight, over, facts)
        inner, inside = _Closing(self.statistics), facts.with_variables(over)
        found = inner.summands(node.log_weight, inside)
        # Inside an integral, only a single product is an improvement.
        if not inner.values or inner.subtracts or len(found) > 1 or found[0][1].has(Piecewise):
            return None
        self.values += inner.values
        constant, weight = separate(_logarithm(self._tidied(found, inside)), over.symbol)
        outer = self._by_rule(weight, over, facts) or [(S.One, node.func(weight, *node.args[1:]))]
        return [(c, constant + size) for c, size in outer]

    def _by_rule(self, weight: Expr, over: Variable, facts: Facts) -> Summands | None:
        value = _value(weight, over, facts)
        if value is None or any(facts.sign(c) in (0, -1) for c in value.conditions):
            return None
        found = self._at_zeros(value, weight, over, facts)
        self.values += [value] * bool(found)
        return found

    def _at_zeros(
        self, value: Value, weight: Expr, over: Variable, facts: Facts
    ) -> Summands | None:
        """A form such as |z|^ν·K_ν(|z|) needs its value at z = 0 as a case of its own."""
        doubtful = [q for q in value.nonzero if not facts.is_positive(q)]
        if not doubtful:
            return value.summands
        roots = {(x, root) for q in doubtful for x in symbols_of(q) for root in zeros(q, x)}
        places = [(x, root) for x, root in roots if not facts.is_positive((x - root) ** 2)]
        if not places:
            return None
        x, root = min(places, key=lambda place: (place[0] not in self.statistics, place[0].name))
        if any(factored((x - root).xreplace({y: other})) != 0 for y, other in places):
            return None
        summands = self._tidied(value.summands, facts)
        if len(summands) == 1 and not _is_undefined(summands[0][1].xreplace({x: root})):
            return summands
        weight, over = substituted((weight, over), {x: root})
        there = None if _is_undefined(weight) else _by_any_rule(weight, over, facts)
        if there is None or not all(map(facts.is_positive, there.nonzero)):
            return None
        self.subtracts |= len(summands) > 1
        finite = And(*(c > 0 for c in there.conditions if not facts.is_positive(c)))
        limit = _logarithm(self._tidied(there.summands, facts))
        cases = ((_logarithm(summands), Ne(x, root)), (limit, finite), (oo, True))
        return [(S.One, Piecewise(*cases))]

    def _tidied(self, summands: Summands, facts: Facts) -> Summands:
        """With each coefficient's positive factors in the logarithm, and like terms joined."""
        joined: dict[Expr, Expr] = {}
        for coefficient, size in summands:
            c = facts.tidy(coefficient)
            if c != 0:
                sign = facts.essential(c)
                whole = expanded(size + log_of(facts.tidy(c / sign), facts), facts)
                whole = polished(whole, self.statistics, facts)
                joined[whole] = joined.get(whole, S.Zero) + sign
        return _with_mirror_images_joined(
            [(c, size) for size, c in joined.items() if c != 0], facts
        )


def _with_mirror_images_joined(summands: Summands, facts: Facts) -> Summands:
    """D(z) + D(−z) keeps only the even part of D, which is a ₁F₁ [DLMF 12.4.1, 12.7.12]."""
    for (c, first), (other, second) in combinations(summands, 2):
        for function, mirror in product(first.atoms(pcfd), second.atoms(pcfd)):
            order, z = function.args
            rest = collected(first - log(function))
            alike = (c, order, rest) == (other, mirror.args[0], collected(second - log(mirror)))
            if alike and factored(z + mirror.args[1]) == 0:
                even = log(Hyp1F1(expand(-order / 2), S.Half, facts.tidy(z**2 / 2)))
                scale = log_gamma(-order / 2) - log_gamma(-order) - order / 2 * log(2)
                logs, smooth = split(collected(rest + scale + even))
                total = Add(*(n * x for x, n in logs.items()), facts.tidy(smooth - z**2 / 4))
                return [(c, total), *(s for s in summands if s[1] not in (first, second))]
    return summands


def _is_undefined(formula: Expr) -> bool:
    return bool(formula.has(S.NaN, S.ComplexInfinity))


def _logarithm(summands: Summands) -> Expr:
    """The logarithm of a positive sum, with what all its terms share taken outside."""
    shared = Add(*set.intersection(*(set(Add.make_args(size)) for _, size in summands)))
    return shared + log(Add(*(c * exp(size - shared) for c, size in summands)))


def _part(c: Expr, facts: Facts) -> Expr:
    """The positive part of a coefficient."""
    return {1: c, -1: S.Zero}.get(facts.sign(c) or 0, Max(c, 0, evaluate=False))


def _given(case: Expr, facts: Facts) -> Facts:
    for relation in And.make_args(case):
        if isinstance(relation, Relational) and relation.rel_op not in ("==", "!="):
            facts = facts.assuming(relation.gts - relation.lts, strict="=" not in relation.rel_op)
    return facts

"""The design's domain, split into parts on each of which B has one shape."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from itertools import permutations

from sympy import Add, And, Basic, Eq, Expr, Gt, Lt, Mul, Ne, S, exp, log

from symcep.symbolic.algebra import coefficients, factored, holds, solutions, substituted
from symcep.symbolic.facts import Facts
from symcep.symbolic.logform import expanded, split
from symcep.symbolic.record import Form, Record, ScalarRecord
from symcep.symbolic.shape.slopes import slope_of


@lru_cache(maxsize=64)
def design_facts(record: Record) -> Facts:
    """What the record's conditions say of its design parameters."""
    facts = Facts()
    for parameter in record.parameters:
        facts = facts.with_symbol(parameter.symbol, integer=parameter.integer)
    for condition in record.conditions:
        if condition.is_Relational and not isinstance(condition, Ne):
            strict = "=" not in condition.rel_op
            facts = facts.assuming(condition.gts - condition.lts, strict=strict)
    return facts


def by_shape(record: ScalarRecord) -> list[tuple[Basic, ScalarRecord]]:
    """Pairs (a condition on the design, the record as it is under that condition)."""
    plain = record.shape.form is Form.ONE_TURN and not record.shape.breaks
    return (_by_sign(record) if plain else None) or [(S.true, record)]


def _by_sign(record: ScalarRecord) -> list[tuple[Basic, ScalarRecord]] | None:
    """Split by the sign of the design's factor in the slope of log B, or in its curvature."""
    t, facts = record.statistic.symbol, design_facts(record).with_variables(record.statistic)
    slope = slope_of(record.log_b01, t, facts)
    if slope is None:
        return None
    turning = Mul(*(f for f in Mul.make_args(slope) if holds(f, t) and not facts.sign(f)))
    speed = factored(turning.diff(t)) if turning != 1 else S.One
    deciding = factored(slope / turning * speed)
    free = Mul(*(f for f in Mul.make_args(deciding) if not holds(f, t) and not facts.sign(f)))
    sign = facts.sign(deciding / free)
    level = _where_level(record, facts.essential(speed))
    if not sign or level is None:
        return None
    forms, points = (Form.DECREASING, Form.INCREASING), record.shape.turning_points
    if turning != 1:
        forms = (Form.PEAK, Form.TROUGH)
        if points is None and turning.is_polynomial(t) and coefficients(turning, t, 1):
            points = tuple(map(facts.tidy, solutions(turning, t, S.Zero) or ()))
    decider, cases = _plainer(sign * facts.essential(free), facts), []
    for form, relation in zip(forms, (Lt, Gt), strict=True):
        if facts.is_nonnegative(decider if relation is Lt else -decider):
            continue
        known = (*record.conditions, relation(decider, 0, evaluate=False))
        shape = replace(record.shape, form=form, turning_points=points)
        narrowed = replace(record, conditions=known, shape=shape)
        cases.append((_as_written(relation, decider), narrowed))
    return [*cases, *level] if cases[1:] or level else [(S.true, cases[0][1])]


def _where_level(record: ScalarRecord, speed: Expr) -> list[tuple[Basic, ScalarRecord]] | None:
    """The designs at which the curvature vanishes and leaves B monotone. None if not known."""
    facts, t = design_facts(record), record.statistic.symbol
    excluded = [c.lhs - c.rhs for c in record.conditions if isinstance(c, Ne)]
    vanishing = [
        factor
        for factor in Mul.make_args(speed)
        if not (factor.is_number or holds(factor, t) or facts.is_positive(factor**2))
        if not any(factored(factor / other).is_number for other in excluded)
    ]
    if not vanishing:
        return []
    for parameter in reversed(record.parameters if len(vanishing) == 1 else ()):
        x = parameter.symbol
        roots = solutions(vanishing[0], x, S.Zero) if holds(vanishing[0], x) else None
        roots = [root for root in roots or () if not (x.is_positive and facts.sign(root) == -1)]
        if len(roots) == 1 and facts.sign(roots[0].as_numer_denom()[1]):
            at = Eq(x, roots[0], evaluate=False)
            inner = _by_sign(_with_value(record, {x: roots[0]}))
            return inner and [(And(at, condition), case) for condition, case in inner]
    return None


def _with_value(record: ScalarRecord, value: dict[Expr, Expr]) -> ScalarRecord:
    log_b01, laws, closed = substituted((record.log_b01, record.laws, record.closed_forms), value)
    return replace(
        record,
        log_b01=expanded(log_b01, design_facts(record)),
        laws=laws,
        closed_forms=closed,
        conditions=substituted(record.conditions, value),
        shape=replace(record.shape, turning_points=()),
    )


def _plainer(difference: Expr, facts: Facts) -> Expr:
    """A formula with the same sign: x − y for log x − log y, and for exp x − exp y."""
    logs, rest = split(difference)
    if logs and rest == 0 and all(type(x) is log and k.is_Integer for x, k in logs.items()):
        return facts.essential(Mul(*(x.args[0] ** k for x, k in logs.items())) - 1)
    for first, second in permutations(difference.args) if len(difference.args) == 2 else ():
        if (
            difference.is_Add
            and first.is_positive
            and isinstance(ratio := (-first / second).powsimp(), exp)
        ):
            return facts.essential(ratio.args[0])
    return difference


def _as_written(relation: type[Basic], difference: Expr) -> Basic:
    """g0 < g1, in place of g0 − g1 < 0."""
    terms = Add.make_args(difference)
    right = Add(*(-term for term in terms if term.could_extract_minus_sign()))
    written = relation(difference + right, right, evaluate=False)
    return written.reversed if written.lhs.is_number else written

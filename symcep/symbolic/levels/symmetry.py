"""Reflections of the statistic that swap m0 and m1, or that leave both as they are."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import product

from sympy import Expr, Function, S, Symbol, cancel, count_ops, exp, expand, log, oo

from symcep.symbolic import budget
from symcep.symbolic.algebra import factored, holds, zeros
from symcep.symbolic.display import readable
from symcep.symbolic.facts import Facts
from symcep.symbolic.levels.cases import design_facts
from symcep.symbolic.logform import collected, expanded, split
from symcep.symbolic.nodes import Bound, LogIntegral, LogMass
from symcep.symbolic.record import Form, ScalarRecord

_LONGEST_POINT = 30
_LONGEST_EXPANDED = 40


@lru_cache(maxsize=64)
@budget.optional
def swapping(record: ScalarRecord) -> Expr | None:
    """A map of the statistic, its own inverse, that carries each hypothesis's law to the other."""
    if record.shape.form in (Form.PEAK, Form.TROUGH):
        # Such a map turns B into 1/B, and so would turn the one peak into a trough.
        return None
    t, laws = record.statistic.symbol, record.laws
    pairs = list(product(laws[0].landmarks[:3], laws[1].landmarks[:3]))
    evens = () if record.log_b01.has(Bound, LogMass) else _where_even(record.log_b01, t)
    sums = [S.Zero, *(x + y for x, y in pairs), *(2 * x for x in evens)]
    products = [S.One, *(x * y for x, y in pairs), *(x**2 for x in evens)]
    maps = _reflections(record, sums, products)
    return next((image for image in maps if _carries(record, image, 0, 1)), None)


@lru_cache(maxsize=64)
@budget.optional
def centre(record: ScalarRecord) -> Expr | None:
    """The one turning point of B, if a reflection in it leaves both laws as they are."""
    shape = record.shape
    if shape.form not in (Form.PEAK, Form.TROUGH):
        return None
    if shape.centre is not None:
        return shape.centre
    t = record.statistic.symbol
    for point in dict.fromkeys(shape.turning_points or (*record.laws[0].landmarks[:2], S.One)):
        for image in _reflections(record, [2 * point], [point**2]):
            fixed = factored(image.xreplace({t: point}) - point) == 0
            inside = design_facts(record).is_positive(point) or record.statistic.lower is -oo
            if fixed and inside and all(_carries(record, image, i, i) for i in (0, 1)):
                return point
    return None


def _where_even(log_b: Expr, t: Symbol) -> tuple[Expr, ...]:
    """Some points at which B = 1."""
    logs, _ = split(log_b)
    varying = [times for node, times in logs.items() if holds(node, t)]
    if len(varying) == 2 and factored(sum(varying)) == 0:
        return zeros(exp(collected(log_b / varying[0])) - 1, t)
    return zeros(log_b, t) if len(varying) < 2 else ()


def _reflections(record: ScalarRecord, sums: list[Expr], products: list[Expr]) -> Iterator[Expr]:
    """Those of the maps to s − t and to p/t that carry the statistic's range onto itself."""
    t, lower, upper = record.statistic.symbol, record.statistic.lower, record.statistic.upper

    def short(points: list[Expr]) -> list[Expr]:
        found = (factored(x) for x in points if count_ops(x) <= _LONGEST_POINT)
        return list(dict.fromkeys(found))

    if (lower, upper) == (-oo, oo):
        yield from (total - t for total in short(sums))
    elif (lower, upper) == (0, oo):
        yield from (p / t for p in short(products) if design_facts(record).is_positive(p))
    elif not (lower.is_infinite or upper.is_infinite):
        yield lower + upper - t


def _carries(record: ScalarRecord, image: Expr, source: int, target: int) -> bool:
    """Whether the image of the statistic under one hypothesis has its law under another."""
    t, facts = record.statistic.symbol, design_facts(record).with_variables(record.statistic)
    moved, wanted = (record.laws[i].log_density for i in (source, target))
    if len(moved.atoms(Bound)) != len(wanted.atoms(Bound)):
        return False
    moved = moved.xreplace({t: image}) + log(-image.diff(t))
    # Two densities on one range are equal if their logarithms have the same slope.
    if not (gap := moved - wanted).has(Bound, LogMass) and count_ops(gap) <= _LONGEST_EXPANDED:
        slope = readable(gap).diff(t)
        if slope.has(exp) and cancel(expand(slope)) == 0:
            return True
    return any(
        _normal_form(_normal_form(form, facts) - _normal_form(wanted, facts), facts) == 0
        for form in dict.fromkeys((moved, moved.replace(_is_integral, _turned)))
    )


def _is_integral(node: Expr) -> bool:
    return type(node) is LogIntegral


def _turned(node: LogIntegral) -> Expr:
    """The same integral, in the negative of its variable."""
    x = node.variable
    return LogIntegral(node.log_weight.xreplace({x: -x}), x, -node.upper, -node.lower, ())


def _normal_form(total: Expr, facts: Facts) -> Expr:
    """A sum of logarithms in a form that equal sums usually share."""

    def inner(node: Expr) -> Expr:
        if isinstance(node, LogIntegral):
            x = Symbol(node.variable.name, real=True)
            weight = _normal_form(node.log_weight.xreplace({node.variable: x}), facts)
            return node.func(weight, x, node.lower, node.upper, ())
        if isinstance(node, Function):
            return node.func(*map(inner, node.args))
        return expand(node, log=False)

    logs, rest = split(expanded(total, facts))
    logs, more = split(sum((times * inner(node) for node, times in logs.items()), S.Zero))
    terms = (factored(times) * node for node, times in logs.items())
    return sum(terms, factored(expand(rest + more, log=False)))

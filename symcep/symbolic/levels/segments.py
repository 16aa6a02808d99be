"""The pieces of the statistic's range in order, where their order and the way B runs are known."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise

from sympy import And, Basic, Expr, Or, Piecewise, S, false, true

from symcep.symbolic.algebra import holds
from symcep.symbolic.facts import Facts
from symcep.symbolic.levels.cases import design_facts
from symcep.symbolic.record import Form, ScalarRecord, Shape, Variable
from symcep.symbolic.shape.slopes import slope_of

_MOST_SEGMENTS = 4


@dataclass(frozen=True)
class Segment:
    """A piece on which B is monotone, or constant if not `moves`.

    Attributes:
        record: The model with this piece for the statistic's range, and the formula of B on it.
    """

    record: ScalarRecord
    moves: bool


def segments(record: ScalarRecord) -> list[Segment] | None:
    """The same pieces in the same order at every design, or None if the rules cannot show that."""
    shape, statistic, facts = record.shape, record.statistic, design_facts(record)
    if shape.turning_points is None or statistic.discrete:
        return None
    points = [*dict.fromkeys((*shape.breaks, *shape.turning_points))]
    if len(points) >= _MOST_SEGMENTS or not all(point.is_real for point in points):
        return None
    ends = [
        statistic.lower,
        *sorted(points, key=lambda x: _rank(x, points, facts)),
        statistic.upper,
    ]
    found = []
    for lower, upper in pairwise(ends):
        if not (lower.is_infinite or upper.is_infinite or facts.is_positive(upper - lower)):
            return None
        piece = Variable(statistic.symbol, lower, upper)
        inside = facts.with_variables(piece)
        log_b = on_piece(record.log_b01, inside)
        if log_b.has(Piecewise):
            return None
        moves = holds(log_b, piece.symbol)
        slope = slope_of(log_b, piece.symbol, inside) if moves else S.One
        if slope is None or not (way := inside.sign(slope)):
            return None
        monotone = Shape(Form.INCREASING if way > 0 else Form.DECREASING, ())
        found.append(
            Segment(replace(record, statistic=piece, log_b01=log_b, shape=monotone), moves)
        )
    return found


def _rank(point: Expr, points: list[Expr], facts: Facts) -> int:
    return sum(facts.is_positive(point - other) for other in points)


def on_piece(formula: Expr, facts: Facts) -> Expr:
    """The formula with the branch that holds on a piece, wherever the facts tell which that is."""

    def decided(condition: Basic) -> Basic:
        if isinstance(condition, And | Or):
            return condition.func(*map(decided, condition.args))
        sign = facts.sign(condition.gts - condition.lts) if hasattr(condition, "gts") else None
        return {1: true, -1: false}.get(sign or 0, condition)

    return formula.replace(
        Piecewise, lambda *pairs: Piecewise(*((x, decided(c)) for x, c in pairs))
    )

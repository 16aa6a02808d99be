"""From a record to digits: any quantity of a derived model, to any precision."""

from collections.abc import Mapping, Sequence

import mpmath
from sympy import Expr, sympify

from symcep.precise.compiler import compile_formula, nesting
from symcep.precise.inputs import Size
from symcep.precise.laws import Interval
from symcep.precise.problem import Problem
from symcep.precise.quantities import QUANTITIES, Test
from symcep.precise.results import ABSENT, Estimate, Value
from symcep.precise.settle import Effort, UnsettledError, settle
from symcep.symbolic.record import Record

__all__ = [
    "QUANTITIES",
    "Problem",
    "UnsettledError",
    "Value",
    "evaluate",
    "regions",
    "value",
]


def value(
    record: Record, quantity: str, at: object, digits: int, design: Mapping[str, object]
) -> mpmath.mpf:
    """A quantity, right to `digits` significant digits whatever mpmath's precision is.

    `design` may also hold `prior_odds10` and `loss_ratio`.
    """
    return Problem(record, [(quantity, at)], design).values(digits)[0].number


def evaluate(formula: Expr, digits: int) -> mpmath.mpf:
    """A formula in the record's vocabulary, with a number in place of every symbol."""
    formula = sympify(formula)
    function, size = compile_formula(formula, ()), Size.of([formula])
    effort = Effort(nesting(formula), size, size.height, solves=False)
    return settle(lambda: [Estimate.of(function())], digits, effort)[0].number


def regions(
    record: Record, digits: int, design: Mapping[str, object]
) -> dict[str, list[tuple[Value, Value]]]:
    """The intervals of the statistic that "reject", "accept" and give "no decision".

    Those of a discrete statistic are runs of integers, with both ends included.
    """
    names = "reject", "accept", "no decision"

    def ends(test: Test) -> Sequence[Estimate]:
        found: list[Estimate] = []
        parts: list[list[Interval]] = [test.decided(False), test.decided(True)]
        for intervals in [*parts, test.law.unfold(test.undecided())]:
            for start, stop in intervals:
                found += Estimate.of(start + int(test.laws.discrete)), Estimate.of(stop)
            found.append(ABSENT)
        return found

    values = iter(Problem(record, [], design).settle(ends, digits))
    found: dict[str, list[tuple[Value, Value]]] = {name: [] for name in names}
    for name in names:
        while (start := next(values)).text != "nan":
            found[name].append((start, next(values)))
    return found

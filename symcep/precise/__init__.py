"""From a record to digits: any quantity of a derived model, to any precision."""

from collections.abc import Mapping, Sequence

import mpmath

from symcep.precise.compiler import nesting
from symcep.precise.evaluation import Unknown, evaluate
from symcep.precise.inputs import read_design
from symcep.precise.law.decisions import PreciseTest
from symcep.precise.precision import PrecisionLost, UnsettledError
from symcep.precise.problem import Computation, Problem, SharedWork
from symcep.precise.quantities import QUANTITIES, Takes, find_quantity
from symcep.precise.results import ABSENT, Estimate, Value
from symcep.symbolic.record import ScalarRecord

__all__ = [
    "QUANTITIES",
    "Computation",
    "Estimate",
    "PreciseTest",
    "PrecisionLost",
    "Problem",
    "SharedWork",
    "Takes",
    "Unknown",
    "UnsettledError",
    "Value",
    "evaluate",
    "find_quantity",
    "nesting",
    "read_design",
    "regions",
    "value",
]


def value(
    record: ScalarRecord, quantity: str, at: object, digits: int, design: Mapping[str, object]
) -> mpmath.mpf:
    """A quantity, right to `digits` significant digits whatever mpmath's precision is.

    `design` may also hold `prior_odds10` and `loss_ratio`.
    """
    return Problem(record, [(quantity, at)], design).values(digits)[0].number


def regions(
    record: ScalarRecord, digits: int, design: Mapping[str, object]
) -> dict[str, list[tuple[Value, Value]]]:
    """The intervals of the statistic that "reject", "accept" and give "no decision".

    Those of a discrete statistic are runs of integers, with both ends included.
    """
    names = "reject", "accept", "no decision"

    def ends(test: PreciseTest) -> Sequence[Estimate]:
        found: list[Estimate] = []
        for name in names:
            found += [*(Estimate.of(end) for pair in test.region(name) for end in pair), ABSENT]
        return found

    values = iter(Problem(record, [], design).values(digits, ends))
    found: dict[str, list[tuple[Value, Value]]] = {name: [] for name in names}
    for name in names:
        while (start := next(values)).text != "nan":
            found[name].append((start, next(values)))
    return found

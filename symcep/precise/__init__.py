"""From a record to digits: any quantity of a derived model, to any precision."""

from collections.abc import Mapping, Sequence

import mpmath
from gmpy2 import get_context, is_finite
from sympy import Expr, Symbol, exp, sympify

from symcep.precise.arithmetic import UnsettledError, real
from symcep.precise.compiler import compile_formula, nesting
from symcep.precise.inputs import Size, numeric, read_number
from symcep.precise.law.decisions import Test
from symcep.precise.law.statistic import Interval
from symcep.precise.problem import Problem
from symcep.precise.quantities import QUANTITIES
from symcep.precise.results import ABSENT, Estimate, Value
from symcep.precise.settle import Effort, settle
from symcep.symbolic.record import ScalarRecord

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
    record: ScalarRecord, quantity: str, at: object, digits: int, design: Mapping[str, object]
) -> mpmath.mpf:
    """A quantity, right to `digits` significant digits whatever mpmath's precision is.

    `design` may also hold `prior_odds10` and `loss_ratio`.
    """
    return Problem(record, [(quantity, at)], design).values(digits)[0].number


def evaluate(
    formula: Expr, digits: int, values: Mapping[Symbol, object] | None = None
) -> mpmath.mpf:
    """A formula in the record's vocabulary, with `values` for the symbols that it still holds."""
    formula = sympify(formula)
    given = {symbol: read_number(str(symbol), x) for symbol, x in (values or {}).items()}
    # An exponential is left as its logarithm, which cannot overflow.
    in_logs = isinstance(formula, exp)
    function = compile_formula(formula.args[0] if in_logs else formula, tuple(given))

    def compute() -> list[Estimate]:
        number = function(*map(numeric, given.values()))
        flags = get_context()
        vanished = flags.underflow and not number
        if not in_logs and (vanished or (flags.overflow and not is_finite(real(number)))):
            raise UnsettledError("this formula is out of range; evaluate its logarithm instead")
        return [Estimate(real(number)) if in_logs else Estimate.of(number)]

    size = Size.of([formula, *given.values()])
    return settle(compute, digits, Effort(nesting(formula), size, size.height, False))[0].number


def regions(
    record: ScalarRecord, digits: int, design: Mapping[str, object]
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

    values = iter(Problem(record, [], design).values(digits, ends))
    found: dict[str, list[tuple[Value, Value]]] = {name: [] for name in names}
    for name in names:
        while (start := next(values)).text != "nan":
            found[name].append((start, next(values)))
    return found

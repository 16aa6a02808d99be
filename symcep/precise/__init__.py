"""From a record to digits: any quantity of a derived model, to any precision."""

from collections.abc import Mapping, Sequence

import mpmath
from sympy import Expr, Symbol, exp, sympify

from symcep.precise.arithmetic import INF
from symcep.precise.compiler import compile_formula, nesting
from symcep.precise.compiler.tabulation import with_interpolants
from symcep.precise.inputs import Size, numeric, read_design, read_number
from symcep.precise.law.regions import PreciseTest
from symcep.precise.precision import PrecisionLost, UnsettledError, current_attempt
from symcep.precise.problem import Computation, Problem, SharedWork
from symcep.precise.quantities import QUANTITIES, Takes, known_quantity
from symcep.precise.results import ABSENT, Estimate, SettledValue
from symcep.precise.settle import Effort, settle
from symcep.precise.vectors.problem import VectorProblem
from symcep.symbolic.record import ScalarRecord
from symcep.symbolic.vectors.record import AnyRecord, VectorRecord

__all__ = [
    "QUANTITIES",
    "Computation",
    "Estimate",
    "PreciseTest",
    "PrecisionLost",
    "Problem",
    "SettledValue",
    "SharedWork",
    "Takes",
    "UnsettledError",
    "VectorProblem",
    "evaluate",
    "known_quantity",
    "nesting",
    "problem_of",
    "read_design",
    "regions",
]


def problem_of(
    record: AnyRecord, requests: Sequence[tuple[str, object]], design: Mapping[str, object]
) -> Problem | VectorProblem:
    """Some quantities at one design, checked and ready to compute, for any kind of statistic."""
    if isinstance(record, VectorRecord):
        return VectorProblem(record, requests, design)
    return Problem(record, requests, design)


def evaluate(
    formula: Expr, digits: int, values: Mapping[Symbol, object] | None = None
) -> mpmath.mpf:
    """A formula in the record's vocabulary, with `values` for the symbols that it still holds."""
    formula = sympify(formula)
    given = {symbol: read_number(str(symbol), x) for symbol, x in (values or {}).items()}
    # An exponential is left as its logarithm, which cannot overflow.
    in_logs = isinstance(formula, exp)
    function = compile_formula(
        with_interpolants(formula.args[0] if in_logs else formula), tuple(given)
    )

    def compute() -> list[Estimate]:
        number = function(*map(numeric, given.values()))
        if not in_logs and current_attempt().out_of_range and not 0 < abs(number) < INF:
            raise UnsettledError("this formula is out of range; evaluate its logarithm instead")
        return [Estimate(number) if in_logs else Estimate.of(number)]

    size = Size.of([formula, *given.values()])
    return settle(compute, digits, Effort(nesting(formula), size, size.height, False))[0].number


def regions(
    record: ScalarRecord, digits: int, design: Mapping[str, object]
) -> dict[str, list[tuple[SettledValue, SettledValue]]]:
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
    found: dict[str, list[tuple[SettledValue, SettledValue]]] = {name: [] for name in names}
    for name in names:
        while (start := next(values)).text != "nan":
            found[name].append((start, next(values)))
    return found

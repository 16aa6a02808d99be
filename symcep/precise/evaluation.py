"""Any formula in the record's vocabulary, to any precision."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import mpmath
from sympy import Expr, Symbol, exp, sympify

from symcep.precise.arithmetic import (
    INF,
    MPMATH,
    Point,
)
from symcep.precise.axis import Axis
from symcep.precise.compiler import compile_formula, nesting
from symcep.precise.compiler.tabulation import with_curves
from symcep.precise.inputs import Size, numeric, read_number
from symcep.precise.precision import (
    UnsettledError,
    current_attempt,
)
from symcep.precise.results import Estimate
from symcep.precise.roots import solve
from symcep.precise.settle import Effort, settle

_SETTLED_BEYOND = 40.0


class Unknown(NamedTuple):
    """The point between two limits at which `rising`, a difference of logarithms, crosses 0.

    It is the nearer limit if there is no crossing. Its formulas may hold earlier unknowns.
    """

    symbol: Symbol
    rising: Expr
    lower: Expr
    upper: Expr


def evaluate(
    formula: Expr,
    digits: int,
    values: Mapping[Symbol, object] | None = None,
    unknowns: Sequence[Unknown] = (),
) -> mpmath.mpf:
    """A formula, with `values` and `unknowns` for the symbols that it still holds."""
    formula = sympify(formula)
    given = {symbol: read_number(str(symbol), x) for symbol, x in (values or {}).items()}
    # An exponential is left as its logarithm, which cannot overflow.
    in_logs = isinstance(formula, exp)
    body = with_curves(formula.args[0] if in_logs else formula)
    roots: dict[Symbol, Point] = {}

    def root(unknown: Unknown, known: dict[Symbol, Point]) -> Point:
        lower, upper = (compile_formula(end, tuple(known))(*known.values()) for end in unknown[2:])
        if not lower < upper:
            return lower
        axis = Axis(lower, upper, MPMATH)
        rising = partial(compile_formula(unknown.rising, (*known, unknown.symbol)), *known.values())
        last = roots.get(unknown.symbol, lower)
        start = last if axis.holds(last) else axis.point(0)
        return solve(rising, axis, start, 0, _SETTLED_BEYOND).place

    def compute() -> list[Estimate]:
        known: dict[Symbol, Point] = {symbol: numeric(x) for symbol, x in given.items()}
        for unknown in unknowns:
            known[unknown.symbol] = roots[unknown.symbol] = root(unknown, known)
        number = compile_formula(body, tuple(known))(*known.values())
        if not in_logs and current_attempt().out_of_range and not 0 < abs(number) < INF:
            raise UnsettledError("this formula is out of range; evaluate its logarithm instead")
        return [Estimate(number) if in_logs else Estimate.of(number)]

    formulas = [formula, *(unknown.rising for unknown in unknowns)]
    size = Size.of([*formulas, *given.values()])
    effort = Effort(max(map(nesting, formulas)), size, size.height, bool(unknowns))
    return settle(compute, digits, effort)[0].number

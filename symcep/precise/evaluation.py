"""Any formula in the record's vocabulary, to any precision."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import mpmath
from gmpy2 import get_context, is_finite
from sympy import Expr, Symbol, exp, sympify

from symcep.precise.arithmetic import ZERO, Real, UnsettledError, real
from symcep.precise.calculus.axis import Axis
from symcep.precise.calculus.roots import Rising, solve
from symcep.precise.compiler import compile_formula, nesting
from symcep.precise.compiler.tabulation import with_curves
from symcep.precise.inputs import Size, numeric, read_number
from symcep.precise.results import Estimate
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
    roots: dict[Symbol, Real] = {}

    def root(unknown: Unknown, known: dict[Symbol, Real]) -> Real:
        axis = Axis(*(compile_formula(end, tuple(known))(*known.values()) for end in unknown[2:]))
        if not axis.lower < axis.upper:
            return axis.lower
        value, slope = (
            compile_formula(part, (*known, unknown.symbol))
            for part in (unknown.rising, unknown.rising.diff(unknown.symbol))
        )
        rising = Rising(
            lambda x: real(value(*known.values(), x)),
            lambda x: real(slope(*known.values(), x)),
            _SETTLED_BEYOND,
        )
        last = roots.get(unknown.symbol, axis.lower)
        return solve(rising, axis, last if axis.holds(last) else axis.point(ZERO)[0][0]).place

    def compute() -> list[Estimate]:
        known = {symbol: numeric(x) for symbol, x in given.items()}
        for unknown in unknowns:
            known[unknown.symbol] = roots[unknown.symbol] = root(unknown, known)
        number = compile_formula(body, tuple(known))(*known.values())
        flags = get_context()
        vanished = flags.underflow and not number
        if not in_logs and (vanished or (flags.overflow and not is_finite(real(number)))):
            raise UnsettledError("this formula is out of range; evaluate its logarithm instead")
        return [Estimate(real(number)) if in_logs else Estimate.of(number)]

    formulas = [formula, *(unknown.rising for unknown in unknowns)]
    size = Size.of([*formulas, *given.values()])
    effort = Effort(max(map(nesting, formulas)), size, size.height, bool(unknowns))
    return settle(compute, digits, effort)[0].number

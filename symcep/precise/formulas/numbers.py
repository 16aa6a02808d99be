"""Reliable `evalf` for the public formulas, by translating them back for `precise`.

SymPy's own misses narrow peaks, gives 0 for far tails of the beta law, and loses a normal tail by
rewriting erfc(−x) as 2 − erfc(x).
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from math import ceil, log10

from sympy import Add, Basic, Dummy, Expr, Float, Mul, S, Symbol, exp, gamma, log, sympify

from symcep.precise.arithmetic import ZERO, Real, real
from symcep.precise.calculus.axis import Axis
from symcep.precise.calculus.roots import Rising, solve
from symcep.precise.compiler import compile_formula, nesting
from symcep.precise.compiler.tabulation import with_curves
from symcep.precise.inputs import Size
from symcep.precise.results import Estimate
from symcep.precise.settle import Effort, settle
from symcep.symbolic.nodes import LogGamma

# SymPy asks for one number at many nearby precisions, and they all share one computation.
_DIGIT_STEP = 12
_SETTLED_BEYOND = 40.0


class Translatable:
    """A public node that can say what it is in the record's vocabulary."""

    free_symbols: set[Symbol]

    def in_record(self) -> Expr:
        """The same value, given arguments that are in that vocabulary already."""
        raise NotImplementedError

    def _eval_evalf(self, prec: int) -> Expr | None:
        if self.free_symbols:
            return None
        number = _number(self, _DIGIT_STEP * ceil((prec * log10(2) + 1) / _DIGIT_STEP))
        return Float(number, precision=prec) if number.is_Float else number


class Implicit(Translatable):
    """A public node that is the root of an equation."""

    def problem(self) -> tuple[Expr, ...]:
        """Two sides whose difference rises through 0, the variable, and its limits."""
        raise NotImplementedError


def logarithm(product: Expr) -> Expr:
    """The logarithm of a positive quantity, in terms that cannot overflow."""
    terms, rest = [], S.One
    for factor in Mul.make_args(product):
        base, exponent = factor.as_base_exp()
        if base is S.Exp1:
            terms.append(exponent)
        elif base.is_positive or not exponent.is_integer:
            terms.append(exponent * log(base))
        else:
            rest *= factor
    return Add(*terms, log(rest))


def translated(formula: Basic, roots: dict[Implicit, Symbol]) -> Basic:
    """A public formula in the record's vocabulary, with a new symbol in `roots` for each root."""
    if isinstance(formula, Implicit):
        return roots.setdefault(formula, Dummy("root", real=True))
    if not formula.args:
        return formula
    arguments = [translated(argument, roots) for argument in formula.args]
    if isinstance(formula, gamma):
        return exp(LogGamma(*arguments))
    rebuilt = formula.func(*arguments)
    return rebuilt.in_record() if isinstance(rebuilt, Translatable) else rebuilt


class _Solver:
    """Finds one root within the current attempt, starting from where the last attempt found it."""

    def __init__(self, root: Implicit) -> None:
        *sides, variable, lower, upper = root.problem()
        roots: dict[Implicit, Symbol] = {}
        left, right, lower, upper = (translated(part, roots) for part in (*sides, lower, upper))
        # Logarithms make a tail probability or a Bayes factor nearly straight.
        rising = logarithm(left) - logarithm(right) if left and right else left - right
        symbols = tuple(roots.values())
        self.inner = [_solver(inner) for inner in roots]
        self.limits = [compile_formula(limit, symbols) for limit in (lower, upper)]
        self.value = compile_formula(rising, (*symbols, variable))
        self.slope = compile_formula(rising.diff(variable), (*symbols, variable))
        self.nesting: int = max([nesting(rising), *(inner.nesting for inner in self.inner)])
        self.last: Real = None

    def __call__(self) -> Real:
        known = [inner() for inner in self.inner]
        axis = Axis(*(limit(*known) for limit in self.limits))
        if not axis.lower < axis.upper:
            return axis.lower
        warm = self.last is not None and axis.holds(self.last)
        rising = Rising(_bound(self.value, known), _bound(self.slope, known), _SETTLED_BEYOND)
        self.last = solve(rising, axis, self.last if warm else axis.point(ZERO)[0][0]).place
        return self.last


def _bound(function: Callable[..., Real], known: list[Real]) -> Callable[[Real], Real]:
    return lambda x: real(function(*known, x))


_solver = lru_cache(maxsize=64)(_Solver)


@lru_cache(maxsize=256)
def _number(node: Expr, digits: int) -> Expr:
    roots: dict[Implicit, Symbol] = {}
    formula = translated(node, roots)
    # A logarithm keeps its range where the number itself would underflow.
    in_logs = isinstance(formula, exp)
    body = with_curves(formula.exp if in_logs else formula)
    function = compile_formula(body, tuple(roots.values()))
    solvers = [_solver(root) for root in roots]
    depth, size = max([nesting(formula), *(s.nesting for s in solvers)]), Size.of([node])

    def compute() -> list[Estimate]:
        result = function(*(solver() for solver in solvers))
        return [Estimate(real(result)) if in_logs else Estimate.of(result)]

    (found,) = settle(compute, digits, Effort(depth, size, size.height, solves=bool(solvers)))
    return Float(found.number, digits + 3) if found.number else sympify(0)

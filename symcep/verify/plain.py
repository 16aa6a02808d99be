"""A record's formulas in doubles, exactly as they are written.

No rewrite of the emitter is applied, which makes this a second opinion on it. The price is that a
formula may cancel or underflow far from the bulk of a law; the answer there is NaN.
"""

import operator
from collections.abc import Callable, Mapping
from functools import lru_cache, partial, reduce
from itertools import combinations
from typing import Any

import numpy as np
import sympy
from scipy import special
from sympy import Add, Basic, Expr, Piecewise, Symbol, expand_mul, ordered
from sympy.core.relational import Relational

from symcep.symbolic import nodes
from symcep.symbolic.record import Variable
from symcep.verify.quadrature import STEP, Floats, Range, Weight, log_total

Values = Mapping[Symbol, Floats | float]

_MOST_POINTS, _FEW_POINTS = 3e6, 64
_SMALLEST_MASS = 1e-290


class NotEvaluable(Exception):
    """A formula is too deeply nested, or too unusual, for the plain evaluator."""


def _fold(operation: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda *arguments: reduce(operation, arguments)


def _add(*terms: Any) -> Floats:
    total, size = sum(terms), sum(abs(term) for term in terms)
    return np.where((size > 1e9) & (abs(total) < 1e-9 * size), np.nan, total)


def _log_diff_exp(x: Floats, y: Floats) -> Floats:
    cancelled = x - y < 1e-8 * (1 + abs(x))
    return np.where(x == -np.inf, x, np.where(cancelled, np.nan, x + np.log(-np.expm1(y - x))))


def _lambert(x: Floats, branch: float = 0) -> Floats:
    w = special.lambertw(x, int(branch))
    return np.where(w.imag == 0, w.real, np.nan)


_FUNCTIONS: dict[type, Callable[..., Any]] = {
    Add: _add,
    sympy.Mul: _fold(operator.mul),
    sympy.Pow: np.power,
    sympy.Min: _fold(np.minimum),
    sympy.Max: _fold(np.maximum),
    sympy.And: _fold(np.logical_and),
    sympy.Or: _fold(np.logical_or),
    sympy.Not: np.logical_not,
    sympy.Lt: np.less,
    sympy.Le: np.less_equal,
    sympy.Gt: np.greater,
    sympy.Ge: np.greater_equal,
    sympy.Eq: np.equal,
    sympy.Ne: np.not_equal,
    sympy.Abs: np.abs,
    sympy.ceiling: np.ceil,
    sympy.gamma: special.gamma,
    sympy.LambertW: _lambert,
    **{f: partial(row.scipy, special) for f, row in nodes.TABLE.items() if row.scipy},
    nodes.LogAddExp: _fold(np.logaddexp),
    nodes.LogDiffExp: _log_diff_exp,
    **{
        getattr(sympy, name): getattr(np, name)
        for name in "log exp sign floor sin cos tan sinh cosh tanh".split()  # noqa: SIM905
        + "asin acos atan atan2 asinh acosh atanh".split()  # noqa: SIM905
    },
}


def plain(formula: Basic, values: Values, step: float = STEP) -> Floats:
    """Evaluate a formula or a condition, broadcasting over the values of its symbols."""
    if formula.is_Symbol:
        return np.asarray(values[formula], dtype=float)
    if not formula.args:
        return _constant(formula)
    named = formula.args[0] if isinstance(formula, sympy.log | nodes.LogMass) else formula
    if isinstance(named, nodes.Special) and named.row.runtime is None:
        return _special(formula, named, values, step)
    if isinstance(formula, sympy.log) and named.has(nodes.Special) and not named.is_Function:
        sign, size = _signed_log(named, values, step)
        return np.where(sign > 0, size, np.nan)
    if isinstance(formula, nodes.LogIntegral):
        variable = Variable(formula.variable, formula.lower, formula.upper, formula.discrete)
        weight, over = weight_of(formula.log_weight, variable, values, step)
        if over.lower.size * 24 / step > _MOST_POINTS:
            raise NotEvaluable
        cuts = [] if over.discrete else kinks(formula.log_weight, formula.variable, values)
        return log_total(weight, over, step, [plain(cut, values) for cut in cuts])
    if isinstance(formula, nodes.LogMass):
        mass = formula.args[0]
        return _log_mass(mass, *(plain(argument, values, step) for argument in mass.args))
    if isinstance(formula, Piecewise):
        return _piecewise(formula, values, step)
    if isinstance(formula, nodes.LogDiffExp) and _is_complement_of_product(formula):
        return np.asarray(np.log(-np.expm1(plain(formula.args[1], values, step))))
    if type(formula) not in _FUNCTIONS:
        raise NotEvaluable
    arguments = [plain(argument, values, step) for argument in formula.args]
    result: Floats = _FUNCTIONS[type(formula)](*arguments)
    if isinstance(formula, sympy.log) and any(
        isinstance(factor, sympy.log) for factor in sympy.Mul.make_args(named)
    ):
        # The inner logarithm is that of a number so near 1 that it has lost its digits.
        result = np.where(abs(arguments[0]) < 1e-8, np.nan, result)
    if isinstance(formula, sympy.log) and formula.has(sympy.exp, nodes.Special):
        # The argument has overflowed or underflowed.
        return np.where(np.isinf(result), np.nan, result)
    if formula.is_Mul and formula.has(sympy.log):
        # By the record's convention, 0·log 0 is 0.
        return np.where(reduce(np.logical_or, [a == 0 for a in arguments]), 0.0, result)
    return result


def _is_complement_of_product(difference: nodes.LogDiffExp) -> bool:
    """Whether it is log(1 − exp(y)) for a y that keeps its digits as it vanishes."""
    whole, y = difference.args
    return bool(whole == 0 and not y.has(Add, sympy.Function, nodes.Bound))


def _special(formula: Basic, function: nodes.Special, values: Values, step: float) -> Floats:
    """For many points SciPy's function stands in, if it agrees with the definition at a few."""
    held = list(function.free_symbols)
    points = np.broadcast_arrays(*(values[symbol] for symbol in held), 0.0)
    if function.row.scipy and points[0].size > _FEW_POINTS:
        arguments = (plain(argument, values, step) for argument in function.args)
        value = _FUNCTIONS[type(function)](*arguments)
        logs = np.where((value > _SMALLEST_MASS) & (value < np.inf), np.log(value), np.nan)
        known = np.flatnonzero(~np.isnan(logs))
        picks = known[np.argsort(logs.flat[known])[:: len(known) // 8 + 1]]
        sample = {symbol: x.flat[picks] for symbol, x in zip(held, points, strict=False)}
        logarithm = sympy.log(function, evaluate=False)
        gaps = abs(_by_definition(logarithm, function, sample, step) - logs.flat[picks])
        if (gaps < 1e-7).any() and not (gaps > 1e-7).any():
            return np.exp(logs) if formula is function else logs
    return _by_definition(formula, function, values, step)


def _by_definition(formula: Basic, function: nodes.Special, values: Values, step: float) -> Floats:
    """A special function or its logarithm; NaN where the rounding of its argument decides it."""
    *parameters, last = function.args
    z, argument = sympy.Dummy("z", real=True), plain(last, values, step)
    held = formula.xreplace({function: function.func(*parameters, z)})
    defined = nodes.by_definition(held, "runtime")
    found, moved = (plain(defined, {**values, z: argument * f}, step) for f in (1, 1 - 1e-14))
    return np.where(np.isclose(found, moved, rtol=1e-9, atol=1e-7), found, np.nan)


def _signed_log(formula: Basic, values: Values, step: float) -> tuple[Floats, Floats]:
    """The sign and log size of a sum of products, whose factors may be out of range alone."""
    if isinstance(formula, sympy.exp):
        return np.ones(()), plain(formula.args[0], values, step)
    if isinstance(formula, nodes.Special) and formula.is_positive:
        return np.ones(()), plain(sympy.log(formula, evaluate=False), values, step)
    if not (formula.is_Add or formula.is_Mul):
        value = plain(formula, values, step)
        return np.sign(value), np.log(abs(value))
    parts = [x for part in formula.args for x in _signed_log(part, values, step)]
    table = np.array(np.broadcast_arrays(*parts))
    signs, sizes = table[::2], table[1::2]
    if formula.is_Mul:
        return signs.prod(axis=0), sizes.sum(axis=0)
    largest = sizes.max(axis=0)
    total = (signs * np.exp(sizes - largest)).sum(axis=0)
    # Each term may carry the error of a quadrature, which cancellation would magnify.
    return np.sign(total), np.where(abs(total) > 1e-3, largest + np.log(abs(total)), np.nan)


def _piecewise(formula: Piecewise, values: Values, step: float) -> Floats:
    """A branch that no point takes is left alone, since it may be a divergent integral."""
    found, pending = np.asarray(np.nan), np.asarray(True)
    for value, condition in formula.args:
        taken = pending & plain(condition, values, step).astype(bool)
        found = np.where(taken, plain(value, values, step) if taken.any() else np.nan, found)
        pending = pending & ~taken
    return found


def kinks(formula: Basic, variable: Symbol, values: Values) -> list[Expr]:
    """Values of a variable at which the formula changes branch, as far as these are linear."""
    return [k for k in _kinks(formula, variable) if k.free_symbols <= values.keys()]


@lru_cache(maxsize=256)
def _kinks(formula: Basic, variable: Symbol) -> tuple[Expr, ...]:
    edges = {relation.lhs - relation.rhs for relation in formula.atoms(Relational)}
    edges |= {bars.args[0] for bars in formula.atoms(sympy.Abs)}
    ends = formula.atoms(sympy.Min, sympy.Max)
    edges |= {a - b for end in ends for a, b in combinations(end.args, 2)}
    signed = {e.replace(sympy.Abs, lambda x, s=s: s * x) for e in edges for s in (1, -1)}
    parts = (expand_mul(edge).as_independent(variable, as_Add=True) for edge in signed)
    roots = {-rest / slope for rest, own in parts if (slope := expand_mul(own / variable)) != 0}
    return tuple(ordered(root for root in roots if not root.has(variable)))


def _constant(formula: Basic) -> Floats:
    if isinstance(formula, sympy.logic.boolalg.BooleanAtom):
        return np.asarray(bool(formula))
    return np.asarray(float(formula) if formula.is_extended_real else np.nan)


def weight_of(
    log_weight: Expr, variable: Variable, values: Values, step: float = STEP
) -> tuple[Weight, Range]:
    """A formula as a function of one variable, and that variable's range."""
    limits = (plain(limit, values, step) for limit in (variable.lower, variable.upper))
    held = (values[symbol] for symbol in log_weight.free_symbols - {variable.symbol})
    # Every value gets its axes, so that the new first axis is new to all of them.
    axes = np.ones((1,) * max([1, *map(np.ndim, values.values())]))
    lower, upper, *_ = np.broadcast_arrays(*limits, *held, axes)
    return (
        lambda points: plain(log_weight, {**values, variable.symbol: points}, step),
        Range(lower, upper, variable.discrete),
    )


def _log_mass(law: nodes.Mass, *arguments: Floats) -> Floats:
    """The difference of two tail areas, taken on the side on which they are smaller."""
    *shapes, lower, upper = arguments
    if isinstance(law, nodes.NormalMass):
        flip = lower > -upper
        near = special.log_ndtr(np.where(flip, -lower, upper))
        far = special.log_ndtr(np.where(flip, -upper, lower))
        return np.where(lower >= upper, -np.inf, near + np.log(-np.expm1(far - near)))
    tail = _FUNCTIONS[type(law)]
    below, above = tail(*shapes, lower, False), tail(*shapes, upper, True)
    mass = np.where(
        below <= above, tail(*shapes, upper, False) - below, tail(*shapes, lower, True) - above
    )
    return np.where(lower >= upper, -np.inf, np.where(mass > _SMALLEST_MASS, np.log(mass), np.nan))

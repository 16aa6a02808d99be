"""The value of a formula: at a point, on a box of the complex plane, or along a half-line."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import lru_cache, partial, reduce
from operator import add, mul
from typing import cast

import sympy
from flint import arb, ctx, fmpq
from sympy import Basic, Dummy, Expr, S, Symbol

from symcep.precise.balls.asymptotics import Asymptotic
from symcep.precise.balls.functions import named, real_range
from symcep.precise.balls.jets import Jet
from symcep.precise.balls.parts import (
    Function,
    Part,
    applied,
    as_function,
    first_with_value,
    folded,
)
from symcep.precise.balls.reals import (
    Real,
    Undecided,
    fingerprint,
    floor,
    goal,
    is_infinite,
    real_sign,
    spend,
)
from symcep.precise.balls.special import FUNCTIONS
from symcep.precise.balls.totals import Integrand, Stretch, integral, series
from symcep.precise.balls.varying import (
    Exponential,
    Number,
    Varying,
    exp,
    expanded,
    log,
    log_sum,
    power,
    sign,
)
from symcep.precise.enclosure import UnprovedError
from symcep.symbolic import nodes
from symcep.symbolic.products import Large

_CONSTANTS = {
    S.Pi: arb.pi,
    S.Exp1: arb.const_e,
    S.EulerGamma: arb.const_euler,
    S.Infinity: arb.pos_inf,
    S.NegativeInfinity: arb.neg_inf,
    S.NaN: arb.nan,
    S.ComplexInfinity: arb.nan,
}
_OPERATIONS: dict[type, Callable[..., Number]] = {
    sympy.Pow: power,
    sympy.log: log,
    sympy.Abs: lambda x: x * sign(x) if isinstance(x, Varying) else abs(x),
    sympy.sign: lambda x: fmpq(sign(x)),
    sympy.Heaviside: lambda x, at_zero: (fmpq(0), at_zero, fmpq(1))[1 + sign(x)],
    sympy.floor: lambda x: fmpq(floor(real_range(x))),
    sympy.ceiling: lambda x: fmpq(-floor(-real_range(x))),
    sympy.Max: lambda *xs: reduce(lambda x, y: x if sign(x - y) > 0 else y, xs),
    sympy.Min: lambda *xs: reduce(lambda x, y: x if sign(x - y) < 0 else y, xs),
    nodes.LogAddExp: lambda *terms: log_sum(terms),
}
_PROBABILITIES = (nodes.LogMass, nodes.LogIntegral, nodes.LogAddExp, nodes.LogDiffExp)
_MOST_INNER_TERMS = 2000
_MASS_COST, _CALL_COST = 40, 5
# In the shapes of a gamma or a beta law.
_LONGEST_SERIES = 10**6
_INF = arb.pos_inf()
# The distance from an end of an integral or a sum, by how many others stand around it.
_DISTANCES = [Dummy("y", nonnegative=True) for _ in range(8)]
# The argument of a standard law's density.
_STANDARD = Dummy("x", real=True)


def enclosure(formula: Basic, values: Mapping[Symbol, Real]) -> Real:
    """The formula's value, or a ball that holds it. That may be NaN, which proves nothing."""
    return Evaluator(values).value(formula)


def exponential(formula: Basic, values: Mapping[Symbol, Real]) -> Real:
    """exp(formula), without the logarithm of a probability whose ball may hold 0."""
    return Evaluator(values).exponential(formula)


class Evaluator:
    """Turns formulas into functions of one variable, with all that is constant worked out."""

    def __init__(self, values: Mapping[Symbol, Real], variable: Symbol | None = None) -> None:
        self.values, self.variable = values, variable

    def function(self, formula: Basic) -> Function:
        return as_function(self.value(formula))

    def constant(self, formula: Basic) -> Real:
        """The value of a formula that does not hold the variable."""
        return self.value(formula)

    def value(self, formula: Basic) -> Part:
        if formula.is_Symbol:
            return (lambda x: x) if formula == self.variable else self.values[formula]
        if formula.is_Rational:
            return fmpq(int(formula.p), int(formula.q))
        if isinstance(formula, Large):
            return self.value(formula.value)
        if formula in _CONSTANTS:
            return _CONSTANTS[formula]()
        if isinstance(formula, sympy.Piecewise):
            return self._piecewise(formula, self.value)
        if isinstance(formula, sympy.exp):
            return self.exponential(formula.args[0])
        if isinstance(formula, nodes.Mass):
            return self._mass(formula)
        if isinstance(formula, nodes.Average):
            return self._total(formula, _average)
        if isinstance(formula, nodes.LogSum) and (terms := self._inner_terms(formula)):
            symbols = formula.free_symbols - {self.variable}
            at = frozenset((symbol, fingerprint(self.values[symbol])) for symbol in symbols)
            return partial(_log_total, terms, _known_sums(formula, at, ctx.prec))
        if isinstance(formula, nodes.LogMass | nodes.LogIntegral | nodes.LogDiffExp):
            return applied(log, [self.exponential(formula)])
        if isinstance(formula, nodes.Special) and formula.row.arb is None:
            return self.value(formula.definition(formula.spare()))
        if isinstance(formula, sympy.Derivative | sympy.Subs):
            raise UnprovedError("it needs a derivative that has no formula")
        parts = [self.value(part) for part in formula.args]
        if formula.is_Add:
            return folded(add, parts)
        if formula.is_Mul:
            return _product(formula, parts)
        return applied(_OPERATIONS.get(type(formula)) or named(type(formula)), parts)

    def exponential(self, formula: Basic) -> Part:
        if isinstance(formula, sympy.Piecewise):
            return self._piecewise(formula, self.exponential)
        if isinstance(formula, nodes.LogMass):
            return self._mass(formula.args[0])
        if isinstance(formula, nodes.LogIntegral) and not self._inner_terms(formula):
            return self._total(formula, _weighted_total)
        if isinstance(formula, nodes.LogAddExp):
            return folded(add, [self.exponential(term) for term in formula.args])
        if isinstance(formula, nodes.LogDiffExp):
            first, second = formula.args
            if formula.has(nodes.LogMass, nodes.Bound) or second.has(*_PROBABILITIES):
                return applied(lambda x, y: x - y, list(map(self.exponential, formula.args)))
            return applied(_difference, [self.exponential(first), self.value(second - first)])
        terms = formula.args if formula.is_Add else ()
        apart = [term for term in terms if isinstance(term, (sympy.Piecewise, *_PROBABILITIES))]
        if not apart:
            return applied(exp, [self.value(formula)])
        rest = folded(add, [fmpq(0), *(self.value(term) for term in terms if term not in apart)])
        return folded(mul, [applied(exp, [rest]), *map(self.exponential, apart)])

    def ceiling(self, formula: Basic) -> Part:
        """An upper bound along a half-line. A tail probability has no two-sided bound there."""
        if not formula.has(nodes.LogMass, nodes.LogDiffExp) or not self._varies(formula):
            return self.value(formula)
        if formula.is_Add:
            return folded(add, [self.ceiling(term) for term in formula.args])
        if isinstance(formula, nodes.LogAddExp):
            return applied(_OPERATIONS[nodes.LogAddExp], list(map(self.ceiling, formula.args)))
        if isinstance(formula, sympy.Piecewise):
            return self._piecewise(formula, self.ceiling)
        if isinstance(formula, nodes.LogMass):
            return self._log_mass_ceiling(formula.args[0])
        if isinstance(formula, nodes.LogDiffExp):
            return first_with_value(
                self.function(formula), as_function(self.ceiling(formula.args[0]))
            )
        constant, varying = formula.as_independent(self.variable, as_Add=False)
        if varying != formula and (factor := self.constant(constant)) > 0:
            return folded(mul, [factor, self.ceiling(varying)])
        return self.value(formula)

    def _varies(self, formula: Basic) -> bool:
        return self.variable is not None and self.variable in formula.free_symbols

    def branch(self, formula: sympy.Piecewise, x: Number | None = None) -> Basic:
        return next((value for value, case in formula.args if self._holds(case, x)), S.NaN)

    def _holds(self, condition: Basic, x: Number | None) -> bool:
        if isinstance(condition, sympy.And | sympy.Or):
            combine = all if isinstance(condition, sympy.And) else any
            return combine(self._holds(part, x) for part in condition.args)
        if isinstance(condition, sympy.Not):
            return not self._holds(condition.args[0], x)
        if not condition.is_Relational:
            return bool(condition)
        gap = self.function(condition.lhs - condition.rhs)(x)
        return bool(condition.func(sign(gap), 0))

    def _piecewise(self, formula: sympy.Piecewise, build: Callable[[Basic], Part]) -> Part:
        if not any(self._varies(case) for _, case in formula.args):
            return build(self.branch(formula))
        built = lru_cache(maxsize=None)(lambda branch: as_function(build(branch)))
        return lambda x: built(self.branch(formula, x))(x)

    def _mass(self, mass: nodes.Mass) -> Part:
        if mass.row.arb is None:
            return self.exponential(mass.log_definition(mass.spare()))
        parts = [self.value(part) for part in mass.args]
        if any(map(callable, parts)):
            return applied(partial(_mass, mass), parts)
        return self._constant_mass(mass, parts)

    def _constant_mass(self, mass: nodes.Mass, parts: Sequence[Real]) -> Part:
        """Where the series is too long, or the tail too far out, the defining integral serves."""
        finite = [arb(part) for part in parts if abs(part) < _INF]
        if any(part.rel_accuracy_bits() < goal() // 2 for part in finite):
            return _mass(mass, *parts)
        if not (mass.start == 0 and all(shape > _LONGEST_SERIES for shape in parts[:-2])):
            found: Real = _mass(mass, *parts)
            # A tail of size exp(−y) magnifies the width of its limit by about y.
            loss = (1 - found.abs_upper().log()).log() / arb.const_log2()
            if found.is_zero() or found.rel_accuracy_bits() + loss > goal() // 2:
                return found
        return self.exponential(mass.log_definition(mass.spare()))

    def _log_mass_ceiling(self, mass: nodes.Mass) -> Function:
        """Far out, a tail is below the density of log |x| over the least slope of its logarithm."""
        *shapes, lower, upper = map(self.value, mass.args)

        def far_out(x: Number) -> Number:
            if any(map(callable, shapes)):
                raise Undecided("a tail could not be bounded")
            log_density, slope = _standard_law(mass, shapes)
            for limit, inward in ((lower, 1), (upper, -1)):
                end = expanded(limit(x)) if callable(limit) else None
                if not isinstance(end, Asymptotic):
                    continue
                side = end.sign()
                direction = side * inward
                if (end.lead[0] * direction > 0) and (direction > 0 or mass.start == 0):
                    nearest = real_range((end * side).power(-direction)).upper() ** -direction
                    rising = slope(Asymptotic.variable(nearest * side, direction)) * direction
                    if (rate := -(Asymptotic([]) + rising).supremum()) > 0:
                        return log_density(end) + log(end * side) - log(rate)
            raise Undecided("a tail could not be bounded")

        return first_with_value(far_out, self.function(nodes.LogMass(mass)), lambda x: fmpq(0))

    def _inner_terms(self, total: nodes.Bound) -> list[Function]:
        """The logarithms of a short sum's terms, as functions of the variable."""
        limits = sympy.Tuple(total.lower, total.upper)
        if not (total.discrete and self._varies(total)) or self._varies(limits):
            return []
        lower, upper = map(self.constant, limits)
        if not upper - lower < _MOST_INNER_TERMS or total.log_weight.has(nodes.Bound):
            return []
        indices = ({total.variable: fmpq(k)} for k in range(-floor(-lower), floor(upper) + 1))
        return [
            Evaluator({**self.values, **index}, self.variable).function(total.log_weight)
            for index in indices
        ]

    def _total(
        self, total: nodes.Bound, find: Callable[[nodes.Bound, Mapping[Symbol, Real]], Real]
    ) -> Part:
        if not self._varies(total):
            return find(total, self.values)

        def at(x: Number) -> Real:
            if isinstance(expanded(x), Jet):
                raise UnprovedError("it has an integral or a long sum inside an integral")
            return find(total, {**self.values, self.variable: real_range(x)})

        return at


def _product(formula: Expr, parts: Sequence[Part]) -> Part:
    """As the record has it, 0·log 0 is 0."""
    if not any(map(callable, parts)) and any(map(is_infinite, parts)):
        signs = reduce(mul, map(real_sign, parts))
        logs = any(isinstance(factor, sympy.log) for factor in formula.args)
        return fmpq(0) if logs and not signs else signs * arb.pos_inf()
    return folded(mul, parts)


@lru_cache(maxsize=16)
def _known_sums(*_: Hashable) -> dict[Hashable, Number]:
    """A store for one sum's values, since the integrals around it share most of their nodes."""
    return {}


def _log_total(terms: Sequence[Function], known: dict[Hashable, Number], x: Number) -> Number:
    core = _core(x)
    key: Hashable = None
    if isinstance(core, Jet):
        key = isinstance(x, Exponential) and x.side, core.fingerprint()
    elif not isinstance(x, Varying) and arb(x).is_finite():
        key = fingerprint(x)
    if key in known:
        return known[key]
    spend(len(terms) * (60 if isinstance(x, Varying) else 5))
    found = log_sum(term(x) for term in terms)
    if key is not None:
        known[key] = found
    return found


def _difference(first: Number, log_ratio: Number) -> Number:
    if isinstance(log_ratio, Varying):
        return first * (1 - exp(log_ratio))
    return first * -arb(log_ratio).expm1()


@lru_cache(maxsize=64)
def _standard_formulas(kind: type[nodes.Mass], count: int) -> tuple[list[Symbol], Expr, Expr]:
    shapes = [Dummy("shape", positive=True) for _ in range(count)]
    log_density = kind(*shapes, _STANDARD, S.Infinity).log_density(_STANDARD)
    return shapes, log_density, sympy.expand_mul(_STANDARD * log_density.diff(_STANDARD)) + 1


def _standard_law(mass: nodes.Mass, shapes: Sequence[Real]) -> tuple[Function, Function]:
    """The log density of x, and the slope of that of log |x|."""
    symbols, log_density, slope = _standard_formulas(mass.func, len(shapes))
    evaluator = Evaluator(dict(zip(symbols, shapes, strict=True)), _STANDARD)
    return evaluator.function(log_density), lambda x: evaluator.function(slope)(x)


def _mass(mass: nodes.Mass, *arguments: Number) -> Number:
    *shapes, lower, upper = arguments
    ends = ((-1, lower), (1, upper))
    jets = [(side, x, core) for side, x in ends if isinstance(core := _core(x), Jet)]
    shapes = [real_range(shape) for shape in shapes]
    if jets:
        log_density, slope = _standard_law(mass, shapes)[0], 0
        for side, x, core in jets:
            density = exp(log_density(x))
            change = density * x if isinstance(x, Exponential) else density
            slope += side * cast(Jet, expanded(change)).values * core.slope
        centres = (_centre(x) for x in (lower, upper))
        return Jet(_mass(mass, *shapes, *centres), slope, jets[0][2].offset)
    start, stop = (arb(real_range(x)) for x in (lower, upper))
    balls = list(map(arb, shapes))

    def tail(x: arb, above: bool) -> arb:
        if is_infinite(x):
            return arb(int((x < 0) == above))
        return FUNCTIONS[str(mass.row.arb)](*balls, x, above)

    if mass.lower == mass.start:
        return tail(stop, False)
    above = tail(start, True)
    if above > 0.75 and not is_infinite(stop):
        return tail(stop, False) - tail(start, False)
    return above - tail(stop, True)


def _core(x: Number) -> Number:
    return x.exponent if isinstance(x, Exponential) else x


def _centre(x: Number) -> Real:
    if isinstance(x, Exponential):
        return exp(_centre(x.exponent)) * x.side
    return x.centre if isinstance(x, Jet) else x


@lru_cache(maxsize=256)
def _from_end(formula: Expr, variable: Symbol, point: Expr, y: Symbol) -> tuple[Expr, int]:
    """A formula in the distance y from an end, which no subtraction loses there, and its cost."""

    def is_linear(part: Basic) -> bool:
        plain = part.is_Add and part.has(y) and not part.has(sympy.Function, nodes.Bound)
        return bool(plain and not part.diff(y).has(y))

    shifted = formula.xreplace({variable: point})
    if point.is_Add:
        shifted = shifted.replace(is_linear, sympy.expand_mul)
    parts = (part for part in sympy.preorder_traversal(shifted) if part.has(y))
    return shifted, sum(_MASS_COST if isinstance(part, nodes.Mass) else 1 for part in parts)


def _weighted_total(
    total: nodes.Bound, values: Mapping[Symbol, Real], factor: Expr = S.One
) -> Real:
    """The integral or the sum of factor·exp(log_weight)."""
    y = next(y for y in _DISTANCES if y not in values)
    evaluator = Evaluator(values, y)
    lower, upper = (enclosure(end, values) for end in (total.lower, total.upper))

    def integrand(end: Expr, direction: int) -> Integrand:
        weight, cost = _from_end(total.log_weight, total.variable, end + direction * y, y)
        multiplier, more = _from_end(factor, total.variable, end + direction * y, y)
        value, ceiling = evaluator.exponential(weight), evaluator.ceiling(weight)
        if factor != 1:
            scale = evaluator.value(multiplier)
            value = folded(mul, [value, scale])
            ceiling = folded(add, [ceiling, applied(_log_size, [scale])])
        return Integrand(as_function(value), as_function(ceiling), _CALL_COST + cost + more)

    if total.discrete:
        if is_infinite(lower) and is_infinite(upper):
            return series(integrand(S.Zero, 1), None) + series(integrand(-S.One, -1), None)
        if is_infinite(lower):
            return series(integrand(sympy.floor(total.upper), -1), None)
        count = None if is_infinite(upper) else floor(upper) + floor(-lower) + 1
        return series(integrand(sympy.ceiling(total.lower), 1), count)
    if real_sign(upper - lower) <= 0:
        return fmpq(0)
    limits = (total.lower, lower, 1), (total.upper, upper, -1)
    ends = [limit for limit in limits if not is_infinite(limit[1])]
    length = (upper - lower) / 2 if len(ends) == 2 else None
    landmarks = list(_landmarks(total, values))
    stretches = [
        Stretch(integrand(end, side), length, [(x - place) * side for x in landmarks])
        for end, place, side in ends or [(S.Zero, 0, 1), (S.Zero, 0, -1)]
    ]
    return integral(stretches)


def _landmarks(total: nodes.Bound, values: Mapping[Symbol, Real]) -> Iterator[Real]:
    for landmark in total.landmarks:
        try:
            yield enclosure(landmark, values)
        except (Undecided, UnprovedError):
            continue


def _log_size(x: Number) -> Number:
    x = expanded(x)
    return x.log_size() if isinstance(x, Asymptotic) else log(arb(x).abs_upper().max(arb(1)))


def _average(total: nodes.Bound, values: Mapping[Symbol, Real]) -> Real:
    return _weighted_total(total, values, total.value) / arb(_weighted_total(total, values))

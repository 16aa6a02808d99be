"""A public formula as a number, from its own text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial, reduce
from math import ceil
from operator import add, mul
from typing import Any, cast

import sympy
from mpmath import mpf
from mpmath.libmp import NoConvergence
from sympy import (
    Add,
    And,
    Basic,
    Dummy,
    Expr,
    Float,
    Mul,
    Not,
    Or,
    Piecewise,
    Pow,
    S,
    Symbol,
    Tuple,
)
from sympy.core.function import AppliedUndef

from symcep.formulas import special
from symcep.formulas.calculus import Context, Function, LineMap, Unsettled, integral, root, series
from symcep.formulas.level_sets import Support
from symcep.symbolic.display import readable, tabled
from symcep.symbolic.facts import Facts
from symcep.symbolic.landmarks import landmarks
from symcep.symbolic.levels import nodes
from symcep.symbolic.nodes import Mass, Special, StudentMass
from symcep.symbolic.record import Variable

# A value for each bound variable, and a function for each name.
Scope = dict[Any, Any]
Compiled = Callable[[Scope], Any]
Staged = Callable[[Scope], Function]

# SymPy asks for one number at many nearby precisions, and they all share one computation.
_BIT_STEP = 16
_GUARD_BITS = (4, 16, 80, 320, 1280, 2560)
_ATTEMPTS_WITH_INTEGRALS = 4
_FAILURES = (ArithmeticError, NoConvergence, ValueError)
_MPMATH_NAMES = {"Abs": "fabs", "ceiling": "ceil", "polygamma": "psi"}


class Evaluable:
    """A node of a public formula. SymPy's own `evalf` misses narrow peaks, and loses far tails."""

    def _eval_evalf(self, prec: int) -> Expr | None:
        if not cast(Expr, self).is_number:
            return None
        number = _settled(self, _BIT_STEP * ceil(prec / _BIT_STEP))
        return Float(number._mpf_, precision=prec) if number and number - number == 0 else S(number)

    def in_table(self) -> Any:
        """The same value in the functions of the record's table."""
        return tabled(self)


@lru_cache(maxsize=256)
def _settled(formula: Expr, bits: int) -> mpf:
    """Raise the precision until two results agree."""
    mp = Context()
    compiled, last, reason = _Compiler(mp)(formula), None, "its digits do not settle"
    slow = formula.has(sympy.Integral, sympy.Sum)
    guards = _GUARD_BITS[:_ATTEMPTS_WITH_INTEGRALS] if slow else _GUARD_BITS
    spare = bits // 2 + 32
    for guard in guards:
        mp.goal, mp.prec, mp.cancelled = bits + guard, bits + 3 * guard // 2 + spare, False
        try:
            value = _real(compiled({}))
        except _FAILURES as error:
            last, reason = None, str(error) or "it has no finite value there"
            spare += 2 * bits
            continue
        same = last is not None and abs(_difference(value, last)) < mp.ldexp(1, 6 - bits)
        if same and (not mp.cancelled or guard >= guards[-2]):
            return value
        last = value
    raise ValueError(
        f"this formula cannot be evaluated: {reason}. Are its numbers in their domain?"
    )


def _real(value: Any) -> mpf:
    if not hasattr(value, "_mpf_") or value != value:
        raise Unsettled("it has no real value there")
    return value


def _difference(left: mpf, right: mpf) -> mpf:
    """Their relative difference, between −1 and 1."""
    if left == right:
        return left.context.zero
    ratio = (left - right) / (abs(left) + abs(right))
    return ratio if ratio == ratio else left.context.sign(_real(left - right))


class _Compiler:
    """Turns a formula into a function of a `Scope`. A condition holds where it is at most 0."""

    def __init__(self, mp: Context) -> None:
        self.mp = mp
        self._names: set[Symbol] = set()
        self._integrating = False

    def __call__(self, node: Basic) -> Compiled:
        mp = self.mp
        if node in self._names:
            return lambda scope: scope[node]()
        if isinstance(node, Symbol):
            return lambda scope: scope[node]
        node = _without_cancellation(node)
        if not node.args and not isinstance(node, Tuple):
            return self._constant(node)
        if operation := self._operation(node):
            parts = [self(argument) for argument in node.args]
            return lambda scope: operation(*[part(scope) for part in parts])
        if isinstance(node, AppliedUndef):
            name, argument = node.func, self(node.args[0])
            return lambda scope: scope[name](argument(scope))
        if isinstance(node, Piecewise):
            cases = [(self(value), self(condition)) for value, condition in node.args]
            return lambda s: next((value(s) for value, margin in cases if margin(s) <= 0), mp.nan)
        for kind, method in (
            (nodes.Where, self._where),
            (nodes.Clamped, self._clamped),
            (nodes.Root, self._root),
            (nodes.Binder, self._level_set),
            (sympy.Integral | sympy.Sum, self._total),
        ):
            if isinstance(node, kind):
                return method(node)
        raise ValueError(f"a formula that holds {type(node).__name__} cannot be evaluated")

    def _constant(self, node: Basic) -> Compiled:
        mp = self.mp
        truths = {S.true: -mp.one, S.false: mp.one, S.ComplexInfinity: mp.nan, S.NaN: mp.nan}
        if node in truths or not node.is_extended_real:
            return lambda _: truths.get(node, mp.nan)
        return lambda _: mp.make_mpf(node._as_mpf_val(mp.prec))

    def _staged(self, node: Basic, x: Symbol) -> Staged:
        """The formula as a function of x, with its other parts worked out once."""
        if node == x:
            return lambda _: lambda value: value
        node = _without_cancellation(node)
        operation, whole = self._operation(node), node.args
        if x not in node.free_symbols:
            constant = self(node)
            return lambda scope: partial(_first, constant(scope))
        if operation is None:
            compiled = self(node)
            return lambda scope: lambda value: compiled({**scope, x: value})
        if isinstance(node, Add | Mul):
            fixed = [part for part in whole if x not in part.free_symbols]
            if len(fixed) > 1:
                whole = (node.func(*fixed, evaluate=False), *(p for p in whole if p not in fixed))
        staged = [self._staged(part, x) for part in whole]

        def prepare(scope: Scope) -> Function:
            parts = [part(scope) for part in staged]
            return lambda value: operation(*[part(value) for part in parts])

        return prepare

    def _operation(self, node: Basic) -> Callable[..., Any] | None:
        """What gives a node's value from the values of all its arguments, if anything does."""
        mp, name = self.mp, type(node).__name__
        if isinstance(node, Add):
            return self._sum if not self._integrating else lambda *terms: reduce(add, terms)
        if isinstance(node, Mul):
            return lambda *factors: reduce(mul, factors)
        if isinstance(node, Pow):
            return lambda base, power: _real(base**power)
        if isinstance(node, Tuple):
            return lambda *values: values
        if isinstance(node, And | sympy.Max | Or | sympy.Min):
            return max if isinstance(node, And | sympy.Max) else min
        if isinstance(node, Not):
            return lambda margin: -margin
        if node.is_Relational:
            return partial(self._margin, node.rel_op)
        if isinstance(node, AppliedUndef | Piecewise) or not isinstance(node, sympy.Function):
            return None
        function: Callable[..., Any] | None
        if name in vars(special):
            function = partial(vars(special)[name], mp)
        elif isinstance(node, Special):
            function = partial(node.row.mpmath, mp)
        elif (function := getattr(mp, _MPMATH_NAMES.get(name, name), None)) is None:
            return None
        if isinstance(node, Evaluable | Special):
            return partial(self._special, function, node)
        return lambda *values: _real(function(*values))

    def _sum(self, *terms: mpf) -> mpf:
        """A sum that is no more than its rounding error is 0, for now."""
        mp, total = self.mp, reduce(add, terms)
        if mp.mag(total) < max(map(mp.mag, terms)) - mp.prec + 8 and mp.isfinite(total):
            mp.cancelled |= not all(mp.isint(2**20 * term) for term in terms)
            return mp.zero
        return total

    def _margin(self, relation: str, left: mpf, right: mpf) -> mpf:
        """Sides that agree to the tolerance are equal, as the values of B in one atom are."""
        gap, slack = _difference(left, right), 8 * self.mp.tolerance
        if relation in ("==", "!="):
            return abs(gap) - slack if relation == "==" else slack - abs(gap)
        return (gap if relation[0] == "<" else -gap) + (-slack if "=" in relation else slack)

    def _special(self, function: Callable[..., Any], node: Any, *values: Any) -> mpf:
        try:
            return self.mp.re(function(*values))
        except (NoConvergence, ValueError):
            flat = [x for value in values for x in (value if isinstance(value, tuple) else [value])]
            if (fallback := _fallback(self, node)) is None:
                raise
            return fallback[1](dict(zip(fallback[0], flat, strict=True)))

    def _where(self, node: nodes.Where) -> Compiled:
        self._names.update(head for head in node.definitions if not head.args)
        named = {head: self(value) for head, value in node.definitions.items()}
        body = self(node.body)

        def compute(outer: Scope) -> mpf:
            scope = dict(outer)
            for head, value in named.items():
                function = partial(self._call, value, scope, *head.args) if head.args else None
                scope[head.func if function else head] = cache(function or partial(value, scope))
            return body(scope)

        return compute

    def _call(self, value: Compiled, scope: Scope, parameter: Symbol, x: mpf) -> mpf:
        """A named function. At an end of its range, where it has no value, it gives its limit."""
        mp = self.mp
        try:
            return _real(value({**scope, parameter: x}))
        except _FAILURES:
            if mp.isfinite(x) and not mp.isint(x):
                raise
        side = mp.sign(x) if mp.isinf(x) else -1 if x > 0 else 1
        with mp.workprec(6 * mp.goal):
            steps = [side * mp.ldexp(1, k * mp.goal * (1 if mp.isinf(x) else -1)) for k in (1, 2)]
            near, nearer = (
                _real(value({**scope, parameter: step if mp.isinf(x) else x + step}))
                for step in steps
            )
        if not nearer or not near or 1 / 3 < nearer / near < 3:
            return nearer
        return nearer * mp.inf if abs(nearer) > abs(near) else mp.zero

    def _clamped(self, node: nodes.Clamped) -> Compiled:
        value, x, lower, below, upper, above = map(self, node.args)

        def compute(scope: Scope) -> mpf:
            point, rounding = x(scope), 1024 * self.mp.eps
            if _difference(point, lower(scope)) <= rounding:
                return below(scope)
            return (above if _difference(upper(scope), point) <= rounding else value)(scope)

        return compute

    def _root(self, node: nodes.Root) -> Compiled:
        mp, (x, *ends) = self.mp, node.args[-1]
        sides, limits = [self._staged(side, x) for side in node.args[:2]], self(Tuple(*ends))
        signed = S.Zero in node.args[:2]
        given = sorted(node.free_symbols - self._names, key=str)
        found: dict[tuple[str, ...], mpf] = {}

        def compute(scope: Scope) -> mpf:
            left, right = (side(scope) for side in sides)

            def gap(point: mpf) -> mpf:
                pair = left(point), right(point)
                return pair[0] - pair[1] if signed else special.log_ratio(mp, *pair)

            # Start from this root at a lower precision, or else from the last one.
            key = tuple(mp.nstr(scope[symbol], 10) for symbol in given)
            guess = found.get(key, next(reversed(found.values()), None))
            found[key] = root(
                gap, LineMap(mp, *limits(scope)), guess, 1e-9 if key in found else 0.05
            )
            return found[key]

        return compute

    def _level_set(self, node: nodes.Binder) -> Compiled:
        mp, (x, *ends) = self.mp, node.args[-1]
        limits, parts = self(Tuple(*ends)), list(node.args[:-1])
        if isinstance(node, nodes.Crossings):
            parts[1:3] = [sympy.Le(*parts[1:3], evaluate=False)]
        lists = 2 if isinstance(node, nodes.Turns) else 1
        staged = [self._staged(part, x) for part in parts[:-lists]]
        listed = [self._points(part) for part in parts[-lists:]]
        brackets: list[list[tuple[mpf, mpf, int]]] = []

        def compute(scope: Scope) -> Any:
            lower, upper = limits(scope)
            line = Support(mp, lower, upper, whole=bool(x.is_integer))
            first, *rest = (part(scope) for part in staged)
            cuts = listed[0](scope)
            if isinstance(node, nodes.Turns):
                # The search is made once, and only the points are refined at each precision.
                if not brackets:
                    brackets.append([*line.brackets(first, rest, cuts, listed[1](scope))])
                return [*cuts, *(line.turn(first, *bracket) for bracket in brackets[0])]
            if isinstance(node, nodes.Chance):
                return line.chance(first, rest[0], rest[1], cuts)
            if isinstance(node, nodes.Crossings):
                return mp.fsum(map(first, line.crossings(rest[0], cuts)))
            return line.extreme(first, rest[0], cuts, -1 if isinstance(node, nodes.Smallest) else 1)

        return compute

    def _points(self, points: Basic) -> Callable[[Scope], Sequence[mpf]]:
        """Those of some points that are real numbers at the design."""
        if not isinstance(points, Tuple):
            return self(points)
        parts = [self(point) for point in points]

        def compute(scope: Scope) -> list[mpf]:
            found, cancelled = [], self.mp.cancelled
            for part in parts:
                try:
                    found.append(part(scope))
                except _FAILURES:
                    if part in needed:
                        raise
            self.mp.cancelled = cancelled
            return [x for x in found if x == x]

        needed = [part for part, point in zip(parts, points, strict=True) if point in self._names]
        return compute

    def _total(self, node: Any) -> Compiled:
        *inner, (x, *ends) = node.limits
        body = node.func(node.function, *inner) if inner else node.function
        mp, limits, discrete = self.mp, self(Tuple(*ends)), isinstance(node, sympy.Sum)
        outside, self._integrating = self._integrating, True
        staged, marks = (
            self._staged(body, x),
            self._points(_marks(body, Variable(x, ends[0], ends[1], discrete))),
        )
        self._integrating = outside

        def compute(scope: Scope) -> mpf:
            lower, upper = limits(scope)
            if discrete:
                return series(staged(scope), mp, lower, upper, marks(scope))
            area = integral(staged(scope), LineMap(mp, *sorted((lower, upper))), marks(scope))
            return area if lower <= upper else -area

        return compute


def _without_cancellation(node: Basic) -> Basic:
    """Student's c.d.f. as itself, since its form as a beta c.d.f. loses the far tail."""
    if type(node).__name__ == "betainc_regularized" and isinstance(node, Evaluable):
        return row if isinstance(row := node.in_table(), StudentMass) else node
    return node


def _first(value: mpf, _: mpf) -> mpf:
    return value


@lru_cache(maxsize=16)
def _fallback(compiler: _Compiler, node: Any) -> tuple[list[Symbol], Compiled] | None:
    """A function's integral or series, for arguments at which mpmath stalls."""
    symbols: list[Symbol] = []

    def fresh(argument: Basic) -> Basic:
        if isinstance(argument, Tuple):
            return Tuple(*map(fresh, argument))
        symbols.append(Dummy(real=True))
        return symbols[-1]

    row = node.func(*map(fresh, node.args))
    row = row.in_table() if isinstance(row, Evaluable) else row
    if not isinstance(row, Special) or isinstance(row, Mass):
        return None
    return symbols, compiler(readable(row.definition(row.spare())))


def _marks(integrand: Expr, over: Variable) -> Tuple:
    """Where the elementary factors of an integrand peak, alone and together."""
    powers = (factor.as_base_exp() for factor in Mul.make_args(integrand))
    logs = [
        power if base is S.Exp1 else power * sympy.log(base)
        for base, power in powers
        if not base.atoms(sympy.Function, sympy.Integral, sympy.Sum) - base.atoms(sympy.log)
    ]
    facts = Facts().with_variables(over)
    return Tuple(*landmarks([*logs, Add(*logs)], over, facts))

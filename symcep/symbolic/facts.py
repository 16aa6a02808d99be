"""A store of inequalities that SymPy's assumptions cannot hold (x ≤ n, 0 < p < 1), and a prover.

To prove a sign, each bounded symbol is written in terms of a fresh positive one that sweeps its
range, such as p = w/(1 + w). A polynomial in positive symbols whose terms share a sign has it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice, product

from sympy import Abs, Add, Expr, Max, Min, Mul, Pow, S, Symbol, exp, expand, floor, gamma, log
from sympy import together

from symcep.symbolic.algebra import (
    coefficients,
    compact,
    completed_square,
    factored,
    holds,
    symbols_of,
)
from symcep.symbolic.record import Variable

_MOST_BOUND_CHOICES = 8


@dataclass(frozen=True)
class Limit:
    """A bound on a symbol, in terms of symbols that come before it."""

    symbol: Symbol
    value: Expr
    side: int  # +1 for a lower bound, −1 for an upper one
    closed: bool


@dataclass(frozen=True)
class Facts:
    """What is known of some symbols. Every method that adds a fact returns a new store."""

    order: tuple[Symbol, ...] = ()
    limits: tuple[Limit, ...] = ()
    positives: tuple[Expr, ...] = ()
    integers: frozenset[Symbol] = frozenset()
    statistic: Variable | None = None

    def with_statistic(self, statistic: Variable) -> Facts:
        """Add the statistic with its range."""
        return replace(self.with_variables(statistic), statistic=statistic)

    def with_symbol(self, symbol: Symbol, *, integer: bool = False) -> Facts:
        """Add a symbol after all the others."""
        integers = self.integers | {symbol} if integer else self.integers
        return replace(self, order=(*self.order, symbol), integers=integers)

    def with_variables(self, *variables: Variable) -> Facts:
        """Add symbols with their ranges, which are open unless they are discrete."""
        facts = self
        for v in variables:
            limits = tuple(
                Limit(v.symbol, value, side, v.discrete)
                for side, end in ((1, v.lower), (-1, v.upper))
                for value in separate_limits(end, side)
            )
            facts = facts.with_symbol(v.symbol, integer=v.discrete)
            facts = replace(facts, limits=facts.limits + limits)
        return facts

    def assuming(self, formula: Expr, *, strict: bool = True) -> Facts:
        """Add that the formula is positive, or not negative."""
        formula = self.essential(formula)
        present = [symbol for symbol in self.order if holds(formula, symbol)]
        limit = self.limit_on(present[-1], formula, strict=strict) if present else None
        if limit is None:
            return replace(self, positives=(*self.positives, formula))
        kept = tuple(
            old
            for old in self.limits
            if (old.symbol, old.side) != (limit.symbol, limit.side)
            or not self.is_nonnegative(limit.side * (limit.value - old.value))
            or (limit.value == old.value and limit.closed)
        )
        return replace(self, limits=(*kept, limit))

    def limit_on(self, symbol: Symbol, formula: Expr, *, strict: bool) -> Limit | None:
        """`formula > 0` (or ≥) as a bound on the symbol, if it is linear with a known slope."""
        line = coefficients(formula, symbol, 1)
        side = self.sign(line[1]) if line else None
        if not line or not side:
            return None
        value = factored(-line[0] / line[1])
        if symbol in self.integers and (value.is_number or self.is_integer(value)):
            whole = floor(side * value) if value.is_number else side * value
            step = 1 if strict or whole != side * value else 0
            return Limit(symbol, side * (whole + step), side, closed=True)
        return Limit(symbol, value, side, closed=not strict)

    def is_integer(self, formula: Expr) -> bool:
        """Whether the formula is certainly a whole number."""
        whole = {s: Symbol(s.name, integer=True) for s in self.integers}
        return bool(formula.xreplace(whole).is_integer)

    def sign(self, formula: Expr) -> int | None:
        """+1, −1 or 0 if the formula has that sign but for isolated zeros; None if unknown."""
        return _sign(self._about(formula), formula, False)

    def is_positive(self, formula: Expr) -> bool:
        """Whether the formula is above 0 everywhere, the closed ends of ranges included."""
        return _sign(self._about(formula), formula, True) == 1

    def is_nonnegative(self, formula: Expr) -> bool:
        """Whether the formula is never below 0."""
        return self.sign(formula) in (0, 1)

    def essential(self, formula: Expr) -> Expr:
        """A formula with the same sign, from which the factors of known sign are gone."""
        kept = S.One
        for piece in Mul.make_args(factored(formula)):
            base, power = piece.as_base_exp()
            known = self.sign(piece) if piece.is_number or not base.is_Symbol else None
            if known is None and self.is_positive(piece):
                known = 1
            if known is not None and (piece.is_number or self.is_positive(known * piece)):
                kept *= known
            else:
                kept *= base if power.is_odd else piece
        return kept

    def tidy(self, formula: Expr) -> Expr:
        """The formula factored, with each sum short and turned so that it is positive."""
        if formula.is_infinite:
            return formula
        pieces = []
        for piece in Mul.make_args(factored(formula)):
            base, power = piece.as_base_exp()
            if base.is_Add and power.is_Integer and self.sign(base) == -1:
                pieces += [S.NegativeOne**power, compact(-base) ** power]
            else:
                pieces.append(compact(base) ** power if base.is_Add else piece)
        return Mul(*pieces)

    def _about(self, formula: Expr) -> Facts:
        """Only the facts that bear on the formula, so that proofs are shared between stores."""
        needed = set(formula.free_symbols)
        for symbol in reversed(self.order):
            if symbol in needed:
                needed.update(*(x.value.free_symbols for x in self.limits if x.symbol == symbol))
        return Facts(
            tuple(symbol for symbol in self.order if symbol in needed),
            tuple(limit for limit in self.limits if limit.symbol in needed),
            tuple(known for known in self.positives if known.free_symbols <= needed),
        )


def separate_limits(end: Expr, side: int) -> list[Expr]:
    """The finite limits that an end stands for: Max(a, b) + 1 is the lower limits a + 1 and b + 1."""
    for extreme in Add.make_args(end):
        if isinstance(extreme, Max if side > 0 else Min):
            return [end - extreme + part for part in extreme.args]
    return [] if end.is_infinite else [end]


@lru_cache(maxsize=16384)
def _sign(facts: Facts, formula: Expr, strict: bool) -> int | None:
    def of(part: Expr, strictly: bool = strict) -> int | None:
        return _sign(facts._about(part), part, strictly)

    if formula.is_number:
        known = {1: formula.is_extended_positive, -1: formula.is_extended_negative}
        return next((s for s in known if known[s]), 0 if formula.is_zero else None)
    for known in facts.positives:
        ratio = factored(formula / known)
        if ratio.is_number and ratio != 0:
            return of(ratio)
    if isinstance(formula, Mul):
        signs = [of(part) for part in formula.args]
        return None if None in signs else int(Mul(*signs))
    if isinstance(formula, exp | gamma):
        return 1
    if isinstance(formula, Pow) and formula.exp.is_odd:
        return of(formula.base)
    if isinstance(formula, Pow | Abs):
        return 1 if not strict or of(formula.args[0]) else None
    if isinstance(formula, log):
        return of(formula.args[0] - 1)
    extremes = sorted(formula.atoms(Max, Min), key=str)
    if extremes:
        signs = [of(formula.xreplace({extremes[0]: part})) for part in extremes[0].args]
        # A sum with a maximum in it is at least as large as with any one of its arguments.
        times = formula.coeff(extremes[0])
        if times.is_number and times != 0 and not (formula - times * extremes[0]).has(extremes[0]):
            pull = (1 if times > 0 else -1) * (1 if isinstance(extremes[0], Max) else -1)
            if pull in signs or (0 in signs and not strict and -pull not in signs):
                return pull
        agreed = set(signs) if strict else set(signs) - {0} or {0}
        return agreed.pop() if len(agreed) == 1 else None
    if isinstance(formula, Add):
        weak = {of(part, False) for part in formula.args}
        if weak in ({1}, {-1}) and any(of(part) for part in formula.args):
            return weak.pop()
        split = factored(formula)
        if not split.is_Add:
            return of(split)
        logs = [part.as_coeff_Mul() for part in formula.args]
        if all(times.is_Integer and isinstance(node, log) for times, node in logs):
            return of(Mul(*(node.args[0] ** times for times, node in logs)) - 1)
        for x in symbols_of(formula):
            square = None if x.is_nonnegative else completed_square(formula, x)
            if square and of(square[0]) and of(square[0]) == of(square[2]):
                return of(square[0])
    return _sign_over_ranges(facts, formula, strict)


def _sign_over_ranges(facts: Facts, formula: Expr, strict: bool) -> int | None:
    ends = [
        [x for x in facts.limits if (x.symbol, x.side) == (symbol, side)][::-1] or [None]
        for symbol in facts.order
        for side in (1, -1)
    ]
    for chosen in islice(product(*ends), _MOST_BOUND_CHOICES):
        swept, closed_tops = formula, []
        for symbol, lower, upper in reversed(
            list(zip(facts.order, chosen[::2], chosen[1::2], strict=True))
        ):
            if holds(swept, symbol):
                if strict and lower and upper and upper.closed:
                    closed_tops.append(formula.xreplace({symbol: upper.value}))
                swept = swept.xreplace({symbol: _sweep(symbol, lower, upper, strict)})
        above, below = (_shared_sign(part, strict) for part in together(swept).as_numer_denom())
        if above is not None and below:
            tops = (top for top in closed_tops if top != formula)
            if all(_sign(facts._about(top), top, True) == above * below for top in tops):
                return above * below
    return None


def _sweep(symbol: Symbol, lower: Limit | None, upper: Limit | None, strict: bool) -> Expr:
    """An expression in a fresh symbol w > 0 (or ≥ 0) that takes every value in the range."""
    start = lower or upper
    if start is None:
        return symbol
    name = f"~{symbol.name}"
    w = Symbol(name, nonnegative=True) if strict and start.closed else Symbol(name, positive=True)
    if lower and upper:
        return (lower.value + upper.value * w) / (1 + w)
    return start.value + start.side * w


def _shared_sign(polynomial: Expr, strict: bool) -> int | None:
    terms = Add.make_args(expand(polynomial, power_exp=False, log=False))
    if terms == (0,):
        return 0
    for sign in (1, -1):
        turned = [sign * term for term in terms]
        if all(term.is_nonnegative for term in turned) and (
            not strict or any(term.is_positive for term in turned)
        ):
            return sign
    return None

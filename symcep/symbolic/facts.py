"""A store of the inequalities that SymPy's assumptions cannot hold, such as x ≤ n and p < 1."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import permutations

from sympy import Add, Expr, Max, Min, Mul, S, Symbol, floor

from symcep.symbolic.algebra import coefficients, compact, factored, holds
from symcep.symbolic.record import Variable
from symcep.symbolic.signs import Inequalities, Limit, sign_of


@dataclass(frozen=True)
class Facts(Inequalities):
    """What is known of some symbols. Every method that adds a fact returns a new store."""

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
        formula, strict = unrounded(self.essential(formula), strict)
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

    def with_limits_ordered(self) -> Facts:
        """Add that a symbol's limits are in order: 0 < p < n − 1 makes n > 1."""
        facts = self
        for low, high in permutations(self.limits, 2):
            room = high.value - low.value
            opposite = low.symbol == high.symbol and low.side > high.side
            if opposite and room.free_symbols and facts.sign(room) is None:
                facts = facts.assuming(room, strict=not (low.closed and high.closed))
        return facts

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
        return sign_of(formula, self, strict=False)

    def is_positive(self, formula: Expr) -> bool:
        """Whether the formula is above 0 everywhere, the closed ends of ranges included."""
        return sign_of(formula, self, strict=True) == 1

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


def unrounded(formula: Expr, strict: bool) -> tuple[Expr, bool]:
    """The same inequality without its floor, if it is ⌊y⌋ + k > 0 or ≥ 0 for a whole k."""
    shift, rest = formula.as_coeff_Add()
    if isinstance(rest, floor) and shift.is_Integer:
        return rest.args[0] + shift - int(strict), False
    return formula, strict


def sharpened(symbol: Symbol, facts: Facts) -> Symbol:
    """A symbol of the same name that carries its known sign, so that roots and powers split."""
    if facts.is_positive(symbol):
        return Symbol(symbol.name, positive=True)
    return Symbol(symbol.name, nonnegative=True) if facts.sign(symbol) == 1 else symbol


def separate_limits(end: Expr, side: int) -> list[Expr]:
    """The finite limits that an end stands for: a lower end Max(a, b) + 1 is a + 1 and b + 1."""
    for extreme in Add.make_args(end):
        if isinstance(extreme, Max if side > 0 else Min):
            return [end - extreme + part for part in extreme.args]
    return [] if end.is_infinite else [end]

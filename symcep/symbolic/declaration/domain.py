"""The design's domain, inferred from what the laws need in order to be laws."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from sympy import (
    Basic,
    Expr,
    Ge,
    Gt,
    Le,
    Lt,
    Max,
    Min,
    Mul,
    Ne,
    Pow,
    S,
    Symbol,
    cos,
    count_ops,
    default_sort_key,
    gamma,
    log,
    pi,
    sin,
)

from symcep.errors import ModelError
from symcep.symbolic.algebra import coefficients, factored, holds, substituted, symbols_of, zeros
from symcep.symbolic.facts import Facts, sharpened, unrounded
from symcep.symbolic.nodes import Special


class DesignDomain:
    """The conditions found so far on some parameters, and the same as a store of facts."""

    def __init__(self) -> None:
        self.facts = Facts()
        self._needs: list[tuple[Expr, bool]] = []
        self._excluded: list[Expr] = []

    def copy(self) -> DesignDomain:
        """A domain that can grow without changing this one."""
        twin = DesignDomain()
        twin.facts, twin._needs, twin._excluded = self.facts, [*self._needs], [*self._excluded]
        return twin

    def add_parameters(self, declared: dict[Symbol, Symbol], integers: Iterable[Symbol]) -> None:
        """Add parameters, each with the assumptions of the symbol that the user declared."""
        whole = set(integers)
        for symbol, own in declared.items():
            self.facts = self.facts.with_symbol(symbol, integer=own.is_integer or symbol in whole)
            for side, weak, strict in (
                (1, own.is_nonnegative, own.is_positive),
                (-1, own.is_nonpositive, own.is_negative),
            ):
                if weak:
                    self.require(side * symbol, strict=bool(strict))
            if own.is_nonzero and not (own.is_positive or own.is_negative):
                self.exclude(symbol)

    def add_relation(self, relation: Basic) -> None:
        """Add an inequality of the user's."""
        if isinstance(relation, Ne):
            self.exclude(relation.lhs - relation.rhs)
        else:
            self.require(relation.gts - relation.lts, strict="=" not in relation.rel_op)

    def exclude(self, formula: Expr) -> None:
        """Leave out the designs at which the formula is 0."""
        known = (factored(formula / old).is_number for old in self._excluded)
        if not (self.facts.is_positive(formula**2) or any(known)):
            self._excluded.append(formula)

    def require(self, formula: Expr, *, strict: bool = True, about: Symbol | None = None) -> None:
        """Narrow the domain to where the formula is positive, or not negative."""
        formula, strict = unrounded(formula, strict)
        if self.facts.is_positive(formula) if strict else self.facts.is_nonnegative(formula):
            return
        if (strict and self.facts.is_nonnegative(-formula)) or self.facts.is_positive(-formula):
            whose = f"the law of {about}" if about is not None else "the model"
            raise ModelError(
                f"{whose} is not defined at any design: it needs {formula} "
                f"{'>' if strict else '>='} 0. Check its arguments and the symbols' assumptions"
            )
        formula = self.facts.essential(formula)
        self._needs.append((formula, strict))
        self.facts = self.facts.assuming(formula, strict=strict).with_limits_ordered()

    def require_on(self, formula: Expr, region: Facts, about: Symbol, strict: bool = True) -> None:
        """Require a formula to be positive wherever the random variables of `region` may lie."""
        random = [x for x in region.order if x not in self.facts.order and holds(formula, x)]
        if not random:
            if not region.is_positive(formula):
                self.require(formula, strict=strict, about=about)
            return
        region = self.within(region)
        if region.is_nonnegative(formula):
            return
        formula, x = region.essential(formula), random[-1]
        if not holds(formula, x):
            self.require_on(formula, region, about, strict)
            return
        if region.sign(formula) == -1:
            raise ModelError(f"the density of {about} is negative or undefined")
        try:
            for low in _lowest_values(formula, x, region):
                self.require_on(low, region, about, strict=False)
        except ModelError:
            advice = "correct its support" if x == about else f"truncate or change the law of {x}"
            raise ModelError(
                f"the density of {about} needs {formula} > 0, but {x} can break that; {advice}"
            ) from None

    def within(self, region: Facts) -> Facts:
        """A region's facts, with all that has been learnt of the design since it was made."""
        limits = tuple(x for x in region.limits if x.symbol not in self.facts.order)
        positives = tuple(dict.fromkeys(self.facts.positives + region.positives))
        return replace(region, limits=self.facts.limits + limits, positives=positives)

    def sharpen(self) -> dict[Symbol, Symbol]:
        """Give each parameter the sign that it is known to have, and return the replacements."""
        mapping = {symbol: sharpened(symbol, self.facts) for symbol in self.facts.order}
        self.facts = substituted(self.facts, mapping)
        self._needs = list(substituted(tuple(self._needs), mapping))
        self._excluded = list(substituted(tuple(self._excluded), mapping))
        return mapping

    def conditions(self) -> tuple[Basic, ...]:
        """The domain as relations, without those that simpler ones imply."""
        plain = {s: Symbol(s.name, real=True) for s in self.facts.order}
        back = {real: s for s, real in plain.items()}
        empty = substituted(Facts(self.facts.order, integers=self.facts.integers), plain)
        needs = list(substituted(tuple(self._needs), plain))
        for need in list(needs):
            others = empty
            for formula, strict in needs:
                # A bound on one symbol stays unless another on that symbol alone is tighter.
                alone = len(need[0].free_symbols) == 1
                if (formula, strict) != need and not (alone and len(formula.free_symbols) > 1):
                    others = others.assuming(formula, strict=strict)
            if others.is_positive(need[0]) if need[1] else others.is_nonnegative(need[0]):
                needs.remove(need)
        relations = [_relation(formula, strict, empty) for formula, strict in needs]
        relations += [Ne(*_sides(formula), evaluate=False) for formula in self._excluded]
        return substituted(tuple(relations), back)


def _lowest_values(formula: Expr, x: Symbol, region: Facts) -> list[Expr]:
    """Quantities that cannot be negative if the formula is positive throughout x's range.

    For a line that is also enough. A curve is tried at the ends and wherever it is seen to turn.
    """
    limits = {end.side: end.value for end in region.limits if end.symbol == x}
    if line := coefficients(formula, x, 1):
        return [
            factored(formula.xreplace({x: limits[side]})) if side in limits else -side * line[1]
            for side in (1, -1)
        ]
    turns = [*zeros(formula.diff(x), x)] if formula.is_polynomial(x) else []
    turns += [quarter * pi / 2 for quarter in range(-1, 4) if formula.has(sin, cos)]
    inside = (
        turn
        for turn in turns
        if turn.is_real and all(region.sign(s * (turn - end)) == 1 for s, end in limits.items())
    )
    values = (formula.xreplace({x: point}) for point in (*limits.values(), *inside))
    return [factored(value) for value in values if value.is_real]


def _sides(formula: Expr) -> tuple[Expr, Expr]:
    terms = formula.as_ordered_terms()
    below = sum((-term for term in terms if term.could_extract_minus_sign()), S.Zero)
    return formula + below, below


def _relation(formula: Expr, strict: bool, facts: Facts) -> Basic:
    symbols = symbols_of(formula)
    limit = facts.limit_on(symbols[0], formula, strict=strict) if len(symbols) == 1 else None
    if limit is None:
        return (Gt if strict else Ge)(*_sides(formula), evaluate=False)
    kinds = {(1, True): Ge, (1, False): Gt, (-1, True): Le, (-1, False): Lt}
    return kinds[limit.side, limit.closed](limit.symbol, limit.value, evaluate=False)


def needs_of(product: Expr) -> list[tuple[Expr, bool]]:
    """What must be positive in a density, simplest first, and whether it is needed to be real.

    The others are its factors as written, which are taken to be positive one by one.
    """
    for_real = {p.base for p in product.atoms(Pow) if not p.exp.is_Integer}
    for_real |= {function.args[0] for function in product.atoms(gamma, log)}
    # A sum's index is not a variable of the density.
    needs = [(f, True) for f in for_real if f.free_symbols <= product.free_symbols]
    called = (need for function in product.atoms(Special) for need in function.needs())
    needs += [(f, False) for f in called if f.free_symbols <= product.free_symbols]
    turn = S.One
    for factor in Mul.make_args(product):
        base, power = factor.as_base_exp()
        if factor.is_number or isinstance(base, log):
            turn *= factor
        elif power.is_odd and (base.is_Add or base.is_Symbol or isinstance(base, Max | Min)):
            needs.append((base, False))
    if turn.is_negative:
        soft = [f for f, real in needs if not real]
        needs = [need for need in needs if need[1]] + [(-Mul(*soft), False)]
    return sorted(
        ((f, real) for f, real in needs if not (f.is_number and f.is_positive)),
        key=lambda need: (len(need[0].free_symbols), count_ops(need[0]), default_sort_key(need[0])),
    )

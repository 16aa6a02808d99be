"""Proving the sign of a formula from bounds on its symbols.

When a formula's structure does not show its sign, each bounded symbol is written in terms of a
fresh positive one that sweeps its range, such as p = w/(1 + w). A polynomial in positive symbols
has the sign that all its terms share.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, product

from sympy import (
    Abs,
    Add,
    Dummy,
    Expr,
    Max,
    Min,
    Mul,
    Pow,
    S,
    Symbol,
    ceiling,
    count_ops,
    exp,
    expand,
    floor,
    gamma,
    log,
    together,
)

from symcep.symbolic import budget
from symcep.symbolic.algebra import completed_square, factored, holds, symbols_of
from symcep.symbolic.nodes import LogMass, NormalMass, Special
from symcep.symbolic.products import HIGHEST_DEGREE, is_expandable

_MOST_BOUND_CHOICES = 8
_LONGEST_PROOF = 150
_MOST_REGROUPED = 8


@dataclass(frozen=True)
class Limit:
    """A bound on a symbol, in terms of symbols that come before it."""

    symbol: Symbol
    value: Expr
    side: int  # +1 for a lower bound, −1 for an upper one
    closed: bool


@dataclass(frozen=True)
class Inequalities:
    """Symbols in order with their limits, and other quantities that are known to be positive."""

    order: tuple[Symbol, ...] = ()
    limits: tuple[Limit, ...] = ()
    positives: tuple[Expr, ...] = ()

    def about(self, formula: Expr) -> Inequalities:
        """Only the facts that bear on the formula, so that proofs are shared between stores."""
        needed = set(formula.free_symbols)
        for symbol in reversed(self.order):
            if symbol in needed:
                needed.update(*(x.value.free_symbols for x in self.limits if x.symbol == symbol))
        return Inequalities(
            tuple(symbol for symbol in self.order if symbol in needed),
            tuple(limit for limit in self.limits if limit.symbol in needed),
            tuple(known for known in self.positives if known.free_symbols <= needed),
        )


def sign_of(formula: Expr, facts: Inequalities, *, strict: bool) -> int | None:
    """+1, −1 or 0, or None if no proof is found. Unless `strict`, isolated zeros do not count."""
    return _sign(facts.about(formula), formula, strict)


@lru_cache(maxsize=16384)
def _sign(facts: Inequalities, formula: Expr, strict: bool) -> int | None:
    def of(part: Expr, strictly: bool = strict) -> int | None:
        return sign_of(part, facts, strict=strictly)

    budget.check()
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
    if isinstance(formula, exp | gamma) or (isinstance(formula, Special) and formula.is_positive):
        return 1
    if isinstance(formula, Pow) and formula.exp.is_odd:
        return of(formula.base)
    if isinstance(formula, Pow | Abs):
        return 1 if not strict or of(formula.args[0]) else None
    if isinstance(formula, log):
        return of(formula.args[0] - 1)
    if isinstance(formula, LogMass):
        return -1 if not strict or isinstance(formula.args[0], NormalMass) else None
    if extremes := sorted(formula.atoms(Max, Min), key=str):
        found = (_sign_by_cases(facts, formula, extreme, strict) for extreme in extremes)
        return next((sign for sign in found if sign is not None), None)
    if rounded := sorted(formula.atoms(floor, ceiling), key=str):
        last = next((symbol for symbol in reversed(facts.order) if holds(formula, symbol)), None)
        linear = last and formula.coeff(last).is_number and formula.coeff(last) != 0
        alone = linear and not holds(formula - formula.coeff(last) * last, last)
        by_limit = _sign_of_line(facts, formula, strict) if alone else None
        return by_limit or _sign_of_rounded(facts, formula, rounded[0], strict)
    if isinstance(formula, Add):
        weak = {of(part, False) for part in formula.args}
        if weak in ({1}, {-1}) and any(of(part) for part in formula.args):
            return weak.pop()
        split = factored(formula)
        if not split.is_Add:
            return of(split)
        for first, second in _regrouped(formula, facts):
            weak = {of(part, False) for part in (first, second)} - {0}
            if weak in ({1}, {-1}) and (of(first) or of(second)):
                return weak.pop()
        for x in symbols_of(formula):
            square = None if x.is_nonnegative else completed_square(formula, x)
            if square and of(square[0]) and of(square[0]) == of(square[2]):
                return of(square[0])
    if all(term.as_coeff_Mul()[1].is_Atom for term in Add.make_args(formula)):
        return _shared_sign(formula, strict) or _sign_of_line(facts, formula, strict)
    return _sign_over_ranges(facts, formula, strict)


def _sign_of_line(facts: Inequalities, formula: Expr, strict: bool) -> int | None:
    """A linear formula is extreme at a limit of its last symbol."""
    x = next((symbol for symbol in reversed(facts.order) if holds(formula, symbol)), None)
    for limit in (limit for limit in reversed(facts.limits) if limit.symbol == x):
        wanted = limit.side * (1 if formula.coeff(x) > 0 else -1)
        extreme, reached = formula.xreplace({x: limit.value}), strict and limit.closed
        found = sign_of(extreme, facts, strict=reached)
        if found == wanted or (found == 0 and not reached):
            return wanted
    return None


def _sign_by_cases(facts: Inequalities, formula: Expr, extreme: Expr, strict: bool) -> int | None:
    """A maximum or a minimum is one of its arguments, and lies beyond all of them."""
    cases = [formula.xreplace({extreme: part}) for part in extreme.args]
    signs = {sign_of(case, facts, strict=strict) for case in cases}
    agreed = signs if strict else signs - {0} or {0}
    if len(agreed) == 1 and None not in agreed:
        return agreed.pop()
    times = formula.coeff(extreme)
    if times.is_number and times != 0 and not (formula - times * extreme).has(extreme):
        pull = (1 if times > 0 else -1) * (1 if isinstance(extreme, Max) else -1)
        if pull in signs or (0 in signs and not strict):
            return pull
    return None


def _sign_of_rounded(facts: Inequalities, formula: Expr, whole: Expr, strict: bool) -> int | None:
    """A line in ⌊y⌋ lies between its values with y and with y − 1 in its place."""
    (y,), way, times = whole.args, -1 if isinstance(whole, floor) else 1, formula.coeff(whole)
    if not times.is_number or times == 0 or (formula - times * whole).has(whole):
        return None
    pull = way * (1 if times > 0 else -1)
    near, far = (formula.xreplace({whole: end}) for end in (y, y + way))
    if sign_of(near, facts, strict=strict) in ({pull} if strict else {pull, 0}):
        return pull
    if sign_of(far, facts, strict=False) in (-pull, 0):
        return -pull
    # Rounding y ≥ 0 down, or y ≤ 0 up, never takes it past 0.
    kept = not strict and formula == times * whole and sign_of(y, facts, strict=False) == -way
    return -pull if kept else None


def _regrouped(total: Add, facts: Inequalities) -> Iterator[tuple[Expr, Expr]]:
    """Pairs of quantities such that the sum has a sign if they share it."""
    if len(total.args) > _MOST_REGROUPED:
        return
    groups: dict[Expr, dict[Expr, tuple[Expr, Expr]]] = defaultdict(dict)
    for term in total.args:
        times, rest = term.as_coeff_Mul()
        scale, node = rest.as_independent(log, as_Add=False)
        if times.is_Integer and isinstance(node, log):
            groups[scale][term] = times, node
    for scale, logs in groups.items():
        if len(logs) > 1 and all(abs(times) <= HIGHEST_DEGREE for times, _ in logs.values()):
            ratio = Mul(*(node.args[0] ** times for times, node in logs.values()))
            yield scale * (ratio - 1), Add(*(term for term in total.args if term not in logs))
    grown = [term for term in total.args if term.has(exp)]
    for first, second in product(grown, total.args) if len(total.args) == 3 else ():
        if first.is_positive and second.is_negative:
            yield first + second, total - first - second
    # For positive a and b, a − b has the sign of log a − log b.
    if len(total.args) == 2:
        first, second = total.args[:: sign_of(total.args[0], facts, strict=False) or 1]
        powers = [factor.as_base_exp() for factor in Mul.make_args(-first / second)]
        positive = (sign_of(base, facts, strict=True) == 1 for base, _ in powers)
        varies = any(not power.is_number or abs(power) > HIGHEST_DEGREE for _, power in powers)
        if varies and all(positive) and sign_of(first, facts, strict=False) == 1:
            yield Add(*(power * log(base) for base, power in powers)), S.Zero


def _sign_over_ranges(facts: Inequalities, formula: Expr, strict: bool) -> int | None:
    if any(p.exp.is_Rational and abs(p.exp) > HIGHEST_DEGREE for p in formula.atoms(Pow)):
        return None
    ends: list[Sequence[Limit | None]] = [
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
        if count_ops(swept) > _LONGEST_PROOF or not is_expandable(swept):
            continue
        above, below = (_shared_sign(part, strict) for part in together(swept).as_numer_denom())
        if above is not None and below:
            tops = (top for top in closed_tops if top != formula)
            if all(sign_of(top, facts, strict=True) == above * below for top in tops):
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
    # SymPy would multiply out the whole part of an exponent such as 29.9, to no purpose.
    high = (p for p in polynomial.atoms(Pow) if p.exp.is_Rational and p.exp > 4 and p.exp.q > 1)
    masks = {power: Dummy(positive=True) for power in high if power.base.is_positive}
    terms = Add.make_args(expand(polynomial.xreplace(masks), power_exp=False, log=False))
    if terms == (0,):
        return 0
    for sign in (1, -1):
        turned = [sign * term for term in terms]
        if all(term.is_nonnegative for term in turned) and (
            not strict or any(term.is_positive for term in turned)
        ):
            return sign
    return None

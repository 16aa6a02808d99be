"""Functions on a whole half-line, which bound the tail of an integral or a sum.

A function of X ≥ 1 is held as Σ c·X^p·L^q, where L = 1 + log X and each c is a ball that may vary
with X. This is no asymptotic estimate: it encloses the function at every X ≥ 1.
"""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple, TypeAlias, cast

from flint import arb, fmpq

from symcep.precise.balls.reals import Real, Undecided, floor, fraction, hull
from symcep.precise.balls.varying import Expansion, Number, expanded, log

# The powers (p, q). They sort by their rate of growth.
Order: TypeAlias = tuple[Fraction | int, int]
_CONSTANT: Order = 0, 0
_LOGARITHM: Order = 0, 1
# Of those that decay, the rest are merged into one.
_MOST_TERMS = 3
_MOST_FACTORS = 8
_STEEPEST = 64


class Envelope(NamedTuple):
    """The bound height − rate·log X."""

    height: arb
    rate: arb


def _greatest(order: Order, unit: Order) -> arb:
    """The most that one monomial reaches in units of a faster one."""
    p, q = order[0] - unit[0], order[1] - unit[1]
    if p + q <= 0:
        return arb(1)
    peak = arb(fraction(Fraction(-q) / p))
    return ((peak - 1) * fraction(p)).exp() * peak**q


class Asymptotic(Expansion):
    __slots__ = ("terms",)

    def __init__(self, terms: Iterable[tuple[Order, Real]]) -> None:
        totals: dict[Order, Real] = {}
        for order, c in terms:
            if not arb(c).is_finite():
                raise Undecided("a tail could not be bounded")
            totals[order] = totals[order] + c if order in totals else c
        kept = sorted((order for order, c in totals.items() if not arb(c).is_zero()), reverse=True)
        self.terms = {order: totals[order] for order in kept}
        slow = [order for order in kept if order < _CONSTANT][_MOST_TERMS - 1 :]
        if len(slow) > 1:
            merged = {order: self.terms.pop(order) for order in slow}
            self.terms[slow[0]] = hull(*_bounds(merged, slow[0]))

    @classmethod
    def variable(cls, start: Real, direction: int) -> Asymptotic:
        """A variable that runs from `start` away from 0 (1), or towards it (−1)."""
        return cls([((direction, 0), start)])

    @property
    def lead(self) -> Order:
        return next(iter(self.terms), _CONSTANT)

    def __add__(self, other: Number | int) -> Asymptotic:
        return Asymptotic([*self.terms.items(), *_terms(other)])

    def __mul__(self, other: Number | int) -> Asymptotic:
        factors = _terms(other)
        return Asymptotic(
            ((p + r, q + s), c * d) for (p, q), c in self.terms.items() for (r, s), d in factors
        )

    def sign(self) -> int:
        lower, upper = _bounds(self.terms, self.lead)
        if self.terms and not (lower > 0 or upper < 0):
            raise Undecided("a sign could not be decided along a tail")
        return int(lower > 0) - int(upper < 0)

    def leans_positive(self) -> bool:
        return bool(self.terms and self.terms[self.lead] > 0)

    def range(self) -> arb:
        """A ball that holds all its values."""
        if self.lead > _CONSTANT:
            raise Undecided("a function could not be bounded along a tail")
        return hull(*_bounds(self.terms, _CONSTANT))

    def supremum(self) -> arb:
        """An upper bound. A monomial that grows is at least 1, so a negative multiple is below."""
        upper = _bounds(self.terms, max(self.lead, _CONSTANT))[1]
        if self.lead > _CONSTANT and not (upper <= 0 and self.lead[1] >= 0):
            raise Undecided("a tail could not be bounded")
        return upper

    def envelope(self) -> Envelope:
        """A straight line in log X that lies above it, from its start and its greatest slope."""
        growing = {order: arb(c).upper() for order, c in self.terms.items() if order > _CONSTANT}
        rest = Asymptotic(term for term in self.terms.items() if term[0] not in growing)
        slope = Asymptotic(
            term
            for (p, q), c in growing.items()
            for term in (((p, q), c * fraction(p)), ((p, q - 1), c * q))
        )
        return Envelope(sum(growing.values(), rest.supremum()).upper(), -slope.supremum())

    def power(self, exponent: int) -> Number:
        if not 0 < exponent <= _MOST_FACTORS:
            side = self.sign()
            return ((self * side).log() * exponent).exp() * (side if exponent % 2 else 1)
        return self if exponent == 1 else self * self.power(exponent - 1)

    def log(self) -> Asymptotic:
        if self.sign() < 1:
            raise Undecided("a tail could not be bounded")
        (p, q), first = self.lead, self.terms[self.lead]
        # log X is L − 1, and log L lies between 0 and log X.
        rate = fraction(p) + q * hull(0, 1) if q else fraction(p)
        power = Asymptotic([(_LOGARITHM, rate), (_CONSTANT, -rate)])
        if not q and first > 0:
            rest = Asymptotic(((r - p, s), c / first) for (r, s), c in [*self.terms.items()][1:])
            if abs(size := hull(0, rest.range())) < 0.5:
                return cast(Asymptotic, power + log(first) + rest * (1 / (1 + size)))
        ends = _bounds(self.terms, self.lead)
        return cast(Asymptotic, power + hull(*(end.log() for end in ends)))

    def log_size(self) -> Asymptotic:
        """An upper bound on the logarithm of its absolute value."""
        most = max(map(abs, _bounds(self.terms, self.lead)))
        return Asymptotic([(self.lead, most if self.terms else arb(1))]).log()

    def exp(self) -> Asymptotic:
        rate = self.terms.get(_LOGARITHM, fmpq(0))
        if self.lead > _LOGARITHM or not isinstance(rate, fmpq):
            height, decay = self.envelope()
            p = Fraction(-floor((16 * decay).lower().min(arb(16 * _STEEPEST))), 16)
            return Asymptotic([((p, 0), hull(0, height.exp()))])
        constant = self.terms.get(_CONSTANT, fmpq(0))
        rest = Asymptotic(term for term in self.terms.items() if term[0] < _CONSTANT)
        size = hull(0, rest.range())
        power = Asymptotic([((Fraction(int(rate.p), int(rate.q)), 0), arb(constant + rate).exp())])
        return cast(Asymptotic, power * (rest * size.exp() + 1 if abs(size) < 0.5 else size.exp()))

    def log_gamma(self) -> Number:
        if self.lead > _CONSTANT:
            # Stirling's series, whose remainder is between 0 and its next term.
            main = (self - fmpq(1, 2)) * self.log() - self + (2 * arb.pi()).log() / 2
            return main + self.power(-1) * hull(0, fmpq(1, 12))
        return (self.range() + 1).lgamma() - self.log()


def _terms(x: Number | int) -> list[tuple[Order, Real]]:
    x = expanded(x)
    if isinstance(x, Asymptotic):
        return list(x.terms.items())
    return [(_CONSTANT, fmpq(x) if isinstance(x, int) else x)]


def _bounds(terms: dict[Order, Real], unit: Order) -> tuple[arb, arb]:
    """The least and the most that the terms add up to, in units of a monomial as fast as any."""
    lower = upper = zero = arb(0)
    for order, c in terms.items():
        least, most = arb(c).lower(), arb(c).upper()
        if order != unit:
            size = _greatest(order, unit)
            least, most = least.min(zero) * size, most.max(zero) * size
        lower, upper = lower + least, upper + most
    return lower.lower(), upper.upper()

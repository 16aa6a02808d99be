"""Enclosures of a function over a set, and the operations that serve them and reals alike."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TypeAlias

from flint import arb, fmpq

from symcep.precise.balls.reals import Real, hull, is_infinite, real_sign

_MOST_EXACT_BITS = 2**14
_WIDE = 2**-10


class Varying(ABC):
    """A function of one variable. An operation that it cannot vouch for raises `Undecided`."""

    __slots__ = ()

    @abstractmethod
    def __add__(self, other: Number | int) -> Number: ...

    @abstractmethod
    def __mul__(self, other: Number | int) -> Number: ...

    @abstractmethod
    def power(self, exponent: int) -> Number: ...

    @abstractmethod
    def log(self) -> Number: ...

    @abstractmethod
    def sign(self) -> int:
        """The sign that it has throughout."""

    def __radd__(self, other: Real | int) -> Number:
        return self + other

    def __rmul__(self, other: Real | int) -> Number:
        return self * other

    def __neg__(self) -> Number:
        return self * -1

    def __sub__(self, other: Number | int) -> Number:
        return self + -other

    def __rsub__(self, other: Real | int) -> Number:
        return -self + other


class Expansion(Varying):
    """A function that is held by its own terms, and not by its logarithm."""

    __slots__ = ()

    @abstractmethod
    def exp(self) -> Expansion: ...

    @abstractmethod
    def leans_positive(self) -> bool:
        """A guess, on which only the width of an enclosure depends."""


Number: TypeAlias = Real | Varying


class Exponential(Varying):
    """±exp(exponent). Products and sums stay in logarithms, where a wide range costs nothing."""

    __slots__ = ("exponent", "side")

    def __init__(self, exponent: Expansion, side: int = 1) -> None:
        self.exponent, self.side = exponent, side

    def __add__(self, other: Number | int) -> Number:
        if isinstance(other, Exponential):
            alike = other.side == self.side
        else:
            alike = not isinstance(other, Varying) and other * self.side > 0
        if alike:
            return exp(log_sum([self.exponent, log(other * self.side)])) * self.side
        return expanded(self) + expanded(other)

    def __mul__(self, other: Number | int) -> Number:
        if isinstance(other, Exponential):
            return exp(self.exponent + other.exponent) * (self.side * other.side)
        if isinstance(other, Varying) or not (other > 0 or other < 0):
            return expanded(self) * other
        side = real_sign(other)
        scaled = self.exponent if other == side else expanded(self.exponent + log(other * side))
        return Exponential(scaled, self.side * side)

    def power(self, exponent: int) -> Number:
        return exp(self.exponent * exponent) * (self.side if exponent % 2 else 1)

    def log(self) -> Number:
        return self.exponent if self.side > 0 else expanded(self).log()

    def sign(self) -> int:
        return self.side


def expanded(x: Number | int) -> Real | Expansion:
    if not isinstance(x, Exponential):
        return x
    return x.exponent.exp() if x.side > 0 else -x.exponent.exp()


def sign(x: Number) -> int:
    return x.sign() if isinstance(x, Varying) else real_sign(x)


def compare(x: Number, y: Real) -> int:
    """The sign of x − y, where either may be infinite."""
    if not (is_infinite(x) or is_infinite(y)):
        return sign(x - y)

    def rank(z: Number) -> Real:
        if is_infinite(z):
            return fmpq(real_sign(z))
        return fmpq(0) if isinstance(z, Varying) or arb(z).is_finite() else arb.nan()

    return real_sign(rank(x) - rank(y))


def exp(x: Number) -> Number:
    if isinstance(x, Varying):
        return Exponential(expanded(x))
    return arb(x).exp()


def log(x: Number | int) -> Number:
    if isinstance(x, Varying):
        return x.log()
    return arb.neg_inf() if x == 0 else arb(x).log()


def power(base: Number, exponent: Number) -> Number:
    if isinstance(exponent, fmpq) and exponent.q == 1:
        whole = int(exponent.p)
        if isinstance(base, Varying):
            return base.power(whole)
        short = isinstance(base, fmpq) and base.height_bits() * abs(whole) < _MOST_EXACT_BITS
        return (base if short and base != 0 else arb(base)) ** whole
    if isinstance(base, Varying) or isinstance(exponent, Varying):
        return exp(exponent * log(base))
    return arb(base) ** arb(exponent)


def _is_wide(x: Real) -> bool:
    return isinstance(x, arb) and x.is_finite() and bool(x.rad() > _WIDE)


def log_sum(terms: Iterable[Number]) -> Number:
    """log Σ exp(term), with the greatest term taken out so that its variation cancels."""
    kept = [expanded(term) for term in terms if not (is_infinite(term) and sign(term) < 0)]
    if not kept:
        return arb.neg_inf()
    if not any(isinstance(x, Expansion) for x in kept) and any(map(_is_wide, kept)):
        ends = ([end(arb(term)) for term in kept] for end in (arb.lower, arb.upper))
        return hull(*map(log_sum, ends))
    top, rest = kept[0], []
    for term in kept[1:]:
        gap: Real | Expansion = expanded(term - top)
        if gap.leans_positive() if isinstance(gap, Expansion) else gap > 0:
            term, top = top, term
        rest.append(term)
    return top + log(sum((expanded(exp(term - top)) for term in rest), fmpq(1)))

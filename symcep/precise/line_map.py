"""A coordinate u that stretches an interval over the whole real line.

Near a finite end, u is the logarithm of the distance to it, and towards an infinite end the
logarithm of the size. Power laws become straight lines, and a step in u is a relative change.
"""

from math import inf
from typing import Generic

from symcep.precise.arithmetic import Library, Number


class LineMap(Generic[Number]):
    """The map between the open interval (lower, upper) and u: a logit, a logarithm or asinh."""

    def __init__(self, lower: Number | int, upper: Number | int, library: Library[Number]) -> None:
        self.lower, self.upper, self.library = lower, upper, library
        self.length, self.far = library.number(upper - lower), library.number(inf)
        self.bounded_below, self.bounded_above = lower > -inf, upper < inf

    def distances(self, u: Number | float) -> tuple[Number, Number, Number]:
        """The point at u, and how far it is from each end, each to full relative precision."""
        if self.bounded_below and self.bounded_above:
            odds = self.library.exp(u)
            above = self.length / (1 + odds)
            below = above * odds
            return (self.lower + below if u < 0 else self.upper - above), below, above
        if self.bounded_below:
            below = self.library.exp(u)
            return self.lower + below, below, self.far
        if self.bounded_above:
            above = self.library.exp(-u)
            return self.upper - above, self.far, above
        return self.library.sinh(u), self.far, self.far

    def point(self, u: Number | float) -> Number:
        return self.distances(u)[0]

    def log_stretch(self, u: Number, x: Number, below: Number, above: Number) -> Number:
        """log(dx/du), given the `distances` at u."""
        if self.bounded_below and self.bounded_above:
            return self.library.log(below * above / self.length)
        if self.bounded_below or self.bounded_above:
            return u if self.bounded_below else -u
        return self.library.log1p(x * x) / 2

    def coordinate(self, x: Number | int) -> Number:
        """The u of a point inside the interval."""
        log, number = self.library.log, self.library.number
        if self.bounded_below and self.bounded_above:
            return log(number(x - self.lower) / number(self.upper - x))
        if self.bounded_below:
            return log(x - self.lower)
        return -log(self.upper - x) if self.bounded_above else self.library.asinh(x)

    def holds(self, x: Number | int) -> bool:
        """Whether x lies strictly inside; False for NaN."""
        return self.lower < x < self.upper

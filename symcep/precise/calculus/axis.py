"""A coordinate u that stretches an interval over the whole real line.

Near a finite end, u is the logarithm of the distance to it, and towards an infinite end the
logarithm of the size. Power laws become straight lines, and a step in u is a relative change.
"""

from gmpy2 import asinh, cosh, exp, log, sinh

from symcep.precise.arithmetic import INF, Real, real

# x, and its distances from the lower and the upper end, each to full relative precision.
Point = tuple[Real, Real, Real]


class Axis:
    """The map between the open interval (lower, upper) and u."""

    def __init__(self, lower: Real, upper: Real) -> None:
        self.lower, self.upper = real(lower), real(upper)
        self.length = real(upper - lower)
        self.bounded_below, self.bounded_above = lower > -INF, upper < INF

    def point(self, u: Real) -> tuple[Point, Real]:
        """The point at u, and log(dx/du) there."""
        if self.bounded_below and self.bounded_above:
            odds = exp(u)
            above = self.length / (1 + odds)
            below = above * odds
            x = self.lower + below if u < 0 else self.upper - above
            return (x, below, above), log(below / (1 + odds))
        if self.bounded_below:
            below = exp(u)
            return (self.lower + below, below, INF), u
        if self.bounded_above:
            above = exp(-u)
            return (self.upper - above, INF, above), -u
        return (sinh(u), INF, INF), log(cosh(u))

    def coordinate(self, x: Real) -> Real:
        """The u of a point inside the interval."""
        if self.bounded_below and self.bounded_above:
            return log((x - self.lower) / (self.upper - x))
        if self.bounded_below:
            return log(x - self.lower)
        return -log(self.upper - x) if self.bounded_above else asinh(x)

    def holds(self, x: Real) -> bool:
        """Whether x lies strictly inside; False for NaN."""
        return bool(self.lower < real(x) < self.upper)

"""Logs of the probabilities that a standard law gives to intervals, far beyond underflow."""

import functools
import math
from abc import ABC, abstractmethod

import numpy as np
from scipy import special

from symcep.runtime.arrays import Floats, Mask
from symcep.runtime.batches import anywhere, apply_where, where
from symcep.runtime.extended import Extended, Number, absolute, maximum, nearest
from symcep.runtime.functions.logarithms import DOUBLE_HEADROOM, EXTENDED_HEADROOM, HALF_LOG_TWO_PI

# An interval with less than this share of a tail is integrated, not subtracted.
_NARROW_SHARE = 0.02


@functools.cache
def legendre_rule(count: int) -> tuple[Floats, Floats]:
    """Gauss's nodes and weights on [0, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / weights.sum()


class StandardLaw(ABC):
    """A family of laws. `side` is −1 for the tail below a point and +1 for the tail above it."""

    @abstractmethod
    def log_density(self, x: Number, *shapes: Number) -> Number: ...

    @abstractmethod
    def log_tail(self, side: int, x: Number, *shapes: Number) -> Number: ...

    @abstractmethod
    def log_mills(self, side: int, x: Number, *shapes: Number) -> Number:
        """log(tail/density), which stays moderate where both of them vanish."""

    def log_between(self, lower: Number, upper: Number, *shapes: Number) -> Number:
        """The log probability of an interval, from the two tails on its nearer side."""
        return self._log_between(
            lower, upper, where(lower >= upper, 0.0, upper - lower), False, *shapes
        )

    def log_interval(self, lower: Number, upper: Number, width: Number, *shapes: Number) -> Number:
        """The same, given a width that keeps its digits where the ends round to one number."""
        return self._log_between(lower, upper, width, True, *shapes)

    def _log_between(
        self, lower: Number, upper: Number, width: Number, exact: bool, *shapes: Number
    ) -> Number:
        below, above = self.log_tail(-1, upper, *shapes), self.log_tail(1, lower, *shapes)
        left = below < above
        whole = where(left, below, above)
        part = where(left, self.log_tail(-1, lower, *shapes), self.log_tail(1, upper, *shapes))
        share = -np.expm1(nearest(part - whole))
        result: Number = whole + np.log(share)
        narrow = (share < _NARROW_SHARE) & np.isfinite(nearest(width))
        if anywhere(narrow):
            narrow = narrow & self._smooth_between(lower, upper)
            result = apply_where(narrow, result, self._log_narrow, lower, width, *shapes)
            # A width that is a difference of rounded ends may have lost its digits.
            headroom = EXTENDED_HEADROOM if isinstance(width, Extended) else DOUBLE_HEADROOM
            lost = narrow & (width * headroom < absolute(lower)) & (not exact)
            result = where(lost, np.nan, result)
        result = where((width <= 0) | (whole == -np.inf), -np.inf, result)
        # Two infinite ends have overflowed, and may hold any mass between them.
        return where((lower == upper) & (absolute(lower) == np.inf), np.nan, result)

    def _smooth_between(self, lower: Number, upper: Number) -> Mask:
        """Whether the density's singularities are far from the interval."""
        return upper - lower < maximum(absolute(lower), 1.0)

    def _log_narrow(self, lower: Number, width: Number, *shapes: Number) -> Number:
        level, (nodes, weights) = self.log_density(lower, *shapes), legendre_rule(12)
        points = lower + width * nodes.reshape(-1, *[1] * np.ndim(nearest(level + width)))
        heights = np.exp(nearest(self.log_density(points, *shapes) - level))
        found: Number = level + np.log(width * np.einsum("i,i...", weights, heights))
        return found


class NormalLaw(StandardLaw):
    def log_density(self, x: Number, *shapes: Number) -> Number:
        return x * x * -0.5 - HALF_LOG_TWO_PI

    def log_tail(self, side: int, x: Number, *shapes: Number) -> Number:
        near = special.log_ndtr(-side * nearest(x))
        if not isinstance(x, Extended):
            return near
        far = (side * x > 1) & np.isfinite(x.head)
        return where(far, self.log_density(x) + self.log_mills(side, x), near)

    def log_mills(self, side: int, x: Number, *shapes: Number) -> Number:
        outward = x if side > 0 else -x
        rough = nearest(outward)
        result: Number = np.log(special.erfcx(rough * math.sqrt(0.5)) * math.sqrt(math.pi / 2))
        if isinstance(x, Extended):
            result = where(rough > 1e5, -np.log(outward) - 1 / (rough * rough + 2.5), result)
        inside = rough < -9
        return where(inside, -self.log_density(x), result) if anywhere(inside) else result

    def mean_excess(self, x: Number) -> Number:
        """E[Z − x | Z > x], the hazard less x. Far out, by Laplace's continued fraction."""
        far = 1 / (x + 2 / (x + 3 / (x + 4 / (x + 5 / (x + 6 / x)))))
        near: Number = np.exp(-self.log_mills(1, x)) - x
        return where(x > 30, far, near)

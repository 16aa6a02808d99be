"""One map from the real line onto any interval, under which tails fall at least exponentially."""

from typing import NamedTuple, overload

import numpy as np

from symcep.runtime.arrays import Batch
from symcep.runtime.batches import INF, where
from symcep.runtime.extended import Number


class Axis(NamedTuple):
    """Near a finite end the coordinate is the log of the distance, and far out that of the size."""

    lower: Batch
    upper: Batch

    @overload
    def point(self, u: Batch) -> Batch: ...
    @overload
    def point(self, u: Number) -> Number: ...
    def point(self, u: Number) -> Number:
        """The point at a coordinate, in the precision of the coordinate."""
        lower, upper = self
        growth: Number = np.exp(u)
        decay = 1 / growth
        gap = (upper - lower) / (1 + where(u < 0, decay, growth))
        bounded = where(u < 0, gap + lower, upper - gap)
        from_below = where(upper < INF, bounded, growth + lower)
        return where(lower > -INF, from_below, where(upper < INF, upper - decay, np.sinh(u)))

    def coordinate(self, point: Batch) -> Batch:
        """The inverse of `point`, which is infinite at an end and beyond it."""
        lower, upper = self
        above = where(lower > -INF, np.log(np.maximum(point - lower, 0)), 0.0)
        below = where(upper < INF, np.log(np.maximum(upper - point, 0)), 0.0)
        return where((lower > -INF) | (upper < INF), above - below, np.arcsinh(point))

    def log_stretch(self, u: Batch) -> Batch:
        """The log of the derivative of `point`."""
        lower, upper = self
        bounded: Batch = np.log(upper - lower) - np.logaddexp(0, u) - np.logaddexp(0, -u)
        unbounded: Batch = np.logaddexp(u, -u) - np.log(2)
        return where(
            lower > -INF, where(upper < INF, bounded, u), where(upper < INF, -u, unbounded)
        )

"""The tails of the gamma law, and what it shares with other laws on (0, ∞).

SciPy gives a tail where it can be trusted. Elsewhere the outer tail is the density times Mills'
ratio, which a Gauss rule finds in a fixed number of steps however large the shapes. Kernels take
the saddle-point form of Loader (2000), Fast and accurate computation of binomial probabilities.
"""

import functools
import math
from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from symcep.runtime.arrays import Batch, Floats, Mask
from symcep.runtime.batches import anywhere, apply_where, where
from symcep.runtime.extended import Extended, Number, absolute, extend, minimum, nearest
from symcep.runtime.functions.logarithms import exp_excess, log_gamma_kernel
from symcep.runtime.functions.masses import StandardLaw, legendre_rule

# Smaller tails are integrated. In `Extended` numbers that starts sooner, as the logs of two tails
# in doubles would not bear being subtracted, unless it is a slight shape that makes them small.
_SMALLEST_TAIL, _SMALLEST_EXTENDED_TAIL, _SLIGHT_SHAPE = 1e-250, 1e-40, 1e-10
# With no shape below this, log X is so nearly normal that a Gauss rule serves up to the mode.
_NARROW_SHAPE = 1e4
# Near the mode of a law with larger shapes than these, the rounding of x shows in Mills' ratio,
# and then in the tail too.
_NOISY_RATIO_SHAPE = 4e6
_NOISY_TAIL_SHAPE = 1e12
# With a smaller shape, the mass beyond a point that has overflowed or underflowed still counts.
_HEAVY_SHAPE = 0.06
_INTEGRATED_DROP = 40.0
# From this many standard deviations out, the log kernel is nearly straight.
_STEEP = 15


def is_tiny(tail: Batch, x: Number, least_shape: Batch) -> Mask:
    """Whether a tail in doubles is too small to give its log in the precision of x."""
    if not isinstance(x, Extended):
        return tail < _SMALLEST_TAIL
    return tail < where(least_shape > _SLIGHT_SHAPE, _SMALLEST_EXTENDED_TAIL, _SMALLEST_TAIL)


@functools.cache
def _laguerre_rule() -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.laguerre.laggauss(8)
    return nodes, weights / weights.sum()


class PositiveLaw(StandardLaw):
    """A law on (0, ∞) whose logarithm has a log-concave density, its kernel."""

    # Near the mode SciPy is quick and accurate while some shape is below this.
    _largest_shape_for_scipy = math.inf

    @abstractmethod
    def _tail(self, side: int, x: Batch, *shapes: Batch) -> Batch:
        """The tail in doubles."""

    @abstractmethod
    def _log_kernel(self, x: Number, *shapes: Number) -> Number:
        """log(x·density)."""

    @abstractmethod
    def _negative_slope(self, x: Number, *shapes: Number) -> Number:
        """Minus the first derivative of the log kernel in log x."""

    @abstractmethod
    def _curvature(self, x: Number, *shapes: Number) -> Number:
        """Minus its second derivative."""

    @abstractmethod
    def _drop_below_tangent(self, steps: Floats, x: Batch, *shapes: Batch) -> Batch:
        """How far it has dropped below its tangent after `steps` in log x, for doubles."""

    def _extended(self, x: Number, *shapes: Number) -> list[Number]:
        """The arguments as `Extended` numbers."""
        return [extend(v) for v in (x, *shapes)]

    def _alike(self, *arguments: Number) -> Sequence[Number]:
        return self._extended(*arguments) if Extended in map(type, arguments) else arguments

    def _smooth_between(self, lower: Number, upper: Number) -> Mask:
        return upper < 2 * lower

    def log_density(self, x: Number, *shapes: Number) -> Number:
        return self._log_kernel(*self._alike(x, *shapes)) - np.log(x)

    def log_tail(self, side: int, x: Number, *shapes: Number) -> Number:
        arguments = self._alike(x, *shapes)
        tail, doubtful = self._first_try(side, *arguments)
        return apply_where(doubtful, np.log(tail), self._log_integrated_tail, side, *arguments)

    def log_mills(self, side: int, x: Number, *shapes: Number) -> Number:
        arguments = self._alike(x, *shapes)
        tail, doubtful = self._first_try(side, *arguments)
        ratio = np.log(tail) - self._log_kernel(*arguments)
        ratio = apply_where(doubtful, ratio, self._log_integrated_ratio, side, *arguments)
        least = functools.reduce(minimum, map(nearest, shapes))
        if not isinstance(ratio, Extended) and anywhere(noisy := least > _NOISY_RATIO_SHAPE):
            central = absolute(self._negative_slope(x, *shapes)) < 0.005 * least
            ratio = where(noisy & central, np.nan, ratio)
        return ratio + np.log(x)

    def _first_try(self, side: int, x: Number, *shapes: Number) -> tuple[Batch, Mask]:
        """The tail in doubles, and where it must be integrated instead."""
        extended, rough = isinstance(x, Extended), [nearest(v) for v in (x, *shapes)]
        least = rough[1] if len(shapes) == 1 else where(rough[1] < rough[2], *rough[1:])
        unfit: Mask = least > _NARROW_SHAPE
        if isinstance(x, Extended):
            unfit = unfit | (rough[0] > 1e290) | (rough[0] < 1e-290)
            unfit = unfit & (x.head > 0) & (x.head < np.inf)
        elif anywhere(unfit):
            # Beyond 4.5 standard deviations, SciPy cuts a series short when the shape is huge.
            distance = side * self._negative_slope(*rough) / np.sqrt(self._curvature(*rough))
            huge = least > self._largest_shape_for_scipy
            unfit = (
                unfit & (distance > -9) & (distance < np.inf) & (huge | (absolute(distance) > 3))
            )
        if anywhere(unfit):
            rough[0] = where(unfit, 0.0, rough[0])
        tail = self._tail(side, *rough)
        if not extended and anywhere(heavy := least < _HEAVY_SHAPE):
            tail = where(heavy & ((x > 1e300) | (x < 1e-300)), np.nan, tail)
        if anywhere(tiny := is_tiny(tail, x, least)):
            unfit = unfit | (tiny & (x > 0) & (x < np.inf))
        return tail, unfit

    def _log_outer_ratio(self, x: Number, *shapes: Number) -> tuple[Batch, Number]:
        """The side of the mode that x is on, and the log of the tail there over the kernel."""
        fall, curvature = self._negative_slope(x, *shapes), self._curvature(x, *shapes)
        side, fall = where(fall > 0, 1.0, -1.0), absolute(fall)
        ratio = self._log_steep_ratio(side, fall, x, *shapes)
        gentle = fall * fall < _STEEP**2 * curvature
        ratio = apply_where(gentle, ratio, self._log_gentle_ratio, side, fall, x, *shapes)
        if isinstance(x, Extended):
            return side, ratio
        noisy = (curvature > _NOISY_TAIL_SHAPE) & (fall < 1e-4 * curvature)
        return side, where(noisy, np.nan, ratio)

    def _log_steep_ratio(self, side: Batch, fall: Number, *arguments: Number) -> Number:
        """The area under the tangent, corrected by Gauss–Laguerre quadrature."""
        nodes, weights = _laguerre_rule()
        steps = np.multiply.outer(nodes, side / nearest(fall))
        drop = self._drop_below_tangent(steps, *map(nearest, arguments))
        # A point beyond the range of doubles leaves no bend to speak of.
        losses = np.expm1(-np.where(np.isfinite(drop), drop, 0))
        return np.log1p(np.tensordot(weights, losses, 1)[()]) - np.log(fall)

    def _log_gentle_ratio(self, side: Batch, fall: Number, *arguments: Number) -> Number:
        """Gauss–Legendre quadrature, as far as a parabola takes to become negligible."""
        spread = np.sqrt(fall * fall + 2 * _INTEGRATED_DROP * self._curvature(*arguments))
        length = 2 * _INTEGRATED_DROP / (fall + spread)
        nodes, weights = legendre_rule(28)
        steps = np.multiply.outer(nodes, nearest(length))
        drops = steps * nearest(fall) + self._drop_below_tangent(
            side * steps, *map(nearest, arguments)
        )
        return np.log(length * np.tensordot(weights, np.exp(-drops), 1)[()])

    def _log_integrated_tail(self, side: int, *arguments: Number) -> Number:
        outward, ratio = self._log_outer_ratio(*arguments)
        outer = self._log_kernel(*arguments) + ratio
        return where(outward == side, outer, np.log1p(-np.exp(nearest(outer))))

    def _log_integrated_ratio(self, side: int, *arguments: Number) -> Number:
        outward, ratio = self._log_outer_ratio(*arguments)
        if not anywhere(outward != side):
            return ratio
        kernel = self._log_kernel(*arguments)
        return where(outward == side, ratio, np.log1p(-np.exp(nearest(kernel + ratio))) - kernel)


class GammaLaw(PositiveLaw):
    """Gamma(shape, rate 1)."""

    def _tail(self, side: int, x: Batch, *shapes: Batch) -> Batch:
        tail: Callable[..., Batch] = special.gammaincc if side > 0 else special.gammainc
        return tail(shapes[0], x)

    def _log_kernel(self, x: Number, *shapes: Number) -> Number:
        return log_gamma_kernel(x, *shapes)

    def _negative_slope(self, x: Number, *shapes: Number) -> Number:
        return x - shapes[0]

    def _curvature(self, x: Number, *shapes: Number) -> Number:
        return x

    def _drop_below_tangent(self, steps: Floats, x: Batch, *shapes: Batch) -> Batch:
        return x * nearest(exp_excess(steps))

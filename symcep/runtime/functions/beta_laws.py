"""The tails of the beta law, and of Student's law, which follow from them."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from symcep.runtime.arrays import Batch, Floats
from symcep.runtime.batches import anywhere, apply_where, negated, where
from symcep.runtime.extended import Number, absolute, minimum, nearest
from symcep.runtime.functions.logarithms import (
    HALF_LOG_TWO_PI,
    exp_excess,
    log1p_shortfall,
    poisson_deviance,
    stirling_remainder,
)
from symcep.runtime.functions.masses import StandardLaw
from symcep.runtime.functions.positive_laws import PositiveLaw, is_tiny

_betainc: Callable[..., Batch] = special.betainc
_betaincc: Callable[..., Batch] = special.betaincc
_stdtr: Callable[..., Batch] = special.stdtr

_NEXT = 1 + 2.0**-52
# A larger shape, beside a moderate one, does no more than rescale the odds near the mode.
_LIMITING_SHAPE = 1e100


class BetaLaw(PositiveLaw):
    """The odds X/(1 − X) of X ~ Beta(a, b)."""

    _largest_shape_for_scipy = 1e6

    def _extended(self, x: Number, *shapes: Number) -> list[Number]:
        x, a, b = super()._extended(x, *shapes)
        if not anywhere(nearest(a + b) > _LIMITING_SHAPE):
            return [x, a, b]
        limited_a = where((b < 1e30) & (a < 1e60 * x), minimum(a, _LIMITING_SHAPE), a)
        limited_b = where((a < 1e30) & (b * x < 1e60), minimum(b, _LIMITING_SHAPE), b)
        return [x * (limited_a / a) * (b / limited_b), limited_a, limited_b]

    def _tail(self, side: int, x: Batch, *shapes: Batch) -> Batch:
        a, b = shapes[::-side]
        # For whole shapes SciPy raises a rounded 1 − x to the power a + b. Moving one of them by
        # its last bit selects an accurate method.
        if anywhere(a + b > 500):
            a, b = where(a <= b, a * _NEXT, a), where(a <= b, b, b * _NEXT)
        share, rest = (1 / (1 + 1 / x), 1 / (1 + x))[::-side]
        # Rounding a share near 1 loses what remains of 1, so such a share is passed as that rest.
        flip = share > 0.5
        if not anywhere(flip):
            return _betainc(a, b, share)
        tail = _betainc(where(flip, b, a), where(flip, a, b), where(flip, rest, share))
        tail = where(flip, 1 - tail, tail)
        return apply_where(flip & (tail < 0.01), tail, _small_tail, a, b, share, rest)

    def _log_kernel(self, x: Number, *shapes: Number) -> Number:
        a, b = shapes
        both, fall = a + b, self._negative_slope(x, a, b)
        remainders = stirling_remainder(both) - stirling_remainder(a) - stirling_remainder(b)
        at_mode = np.log(a * b / both) * 0.5 + (remainders - HALF_LOG_TWO_PI)
        rest = both / (1 + x)
        return at_mode - poisson_deviance(a, rest * x, fall) - poisson_deviance(b, rest, -fall)

    def _negative_slope(self, x: Number, *shapes: Number) -> Number:
        a, b = shapes
        return (b * x - a) / (1 + x)

    def _curvature(self, x: Number, *shapes: Number) -> Number:
        return (shapes[0] + shapes[1]) / (2 + x + 1 / x)

    def _drop_below_tangent(self, steps: Floats, x: Batch, *shapes: Batch) -> Batch:
        # log(1 + p·expm1(s)) − p·s is unchanged by (p, s) → (1 − p, −s), so take the smaller p.
        share, signed = minimum(x, 1) / (1 + x), where(x < 1, 1.0, -1.0) * steps
        drop = share * exp_excess(signed) - log1p_shortfall(share * np.expm1(signed))
        return (shapes[0] + shapes[1]) * nearest(drop)


def _small_tail(a: Batch, b: Batch, share: Batch, rest: Batch) -> Batch:
    """`betaincc` is ten times slower, so it is kept for shares whose rounding matters."""
    steep = (a > 500) | (rest < 0.002 * b) | (rest < 0.002)
    found: Batch = apply_where(steep, _betainc(a, b, share), _betaincc, b, a, rest)
    return found


class StudentLaw(StandardLaw):
    """Student's T, whose df/T² is the odds of a Beta(df/2, ½) variable."""

    _odds = BetaLaw()

    def log_density(self, x: Number, *shapes: Number) -> Number:
        (df,) = shapes
        rough = nearest(df) / 2
        remainders = stirling_remainder(rough + 0.5) - stirling_remainder(rough)
        constant = rough * np.log1p(0.5 / rough) - 0.5 - HALF_LOG_TWO_PI + remainders
        return constant - (df + 1) * 0.5 * np.log1p(x * x / df)

    def log_tail(self, side: int, x: Number, *shapes: Number) -> Number:
        (df,) = shapes
        rough = nearest(x)
        cauchy = df == 1
        tail = _stdtr(nearest(df), -side * rough) if anywhere(negated(cauchy)) else rough
        if anywhere(cauchy):
            # With one degree of freedom SciPy loses digits near 0.
            tail = where(cauchy, np.arctan2(1, side * rough) / np.pi, tail)
        far = is_tiny(tail, x, nearest(df)) | (absolute(rough) > 1e100)
        return apply_where(far, np.log(tail), self._log_tail_by_odds, side, x, df)

    def _log_tail_by_odds(self, side: int, x: Number, df: Number) -> Number:
        outer = self._odds.log_tail(1, x * x / df, 0.5, df * 0.5) - math.log(2)
        return where(side * x > 0, outer, np.log1p(-np.exp(nearest(outer))))

    def log_mills(self, side: int, x: Number, *shapes: Number) -> Number:
        ratio = self.log_tail(side, x, *shapes) - self.log_density(x, *shapes)
        return apply_where(side * x > 10, ratio, self._log_outer_mills, absolute(x), shapes[0])

    def _log_outer_mills(self, x: Number, df: Number) -> Number:
        odds = df / (x * x)
        return self._odds.log_mills(-1, odds, df * 0.5, 0.5) + np.log(x / (2 * odds))

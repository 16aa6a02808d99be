"""Beta tails at many points for each pair of shapes, several times as fast as SciPy's.

Below a switch the lower tail is a power series, and above it the upper tail is Gauss's continued
fraction. Their coefficients are found once for each pair of shapes, and
a whole array then takes two operations for each. Neither tail is below 0.003 at the switch, so the
other follows by subtraction.
"""

import math

import numpy as np

from symcep.runtime.numbers.extended import Extended, Floats, Real
from symcep.runtime.numbers.logarithms import HALF_LOG_TWO_PI, stirling_remainder

_FEWEST_POINTS = 1200
_FEWEST_POINTS_FOR_A_PAIR = 8
_SMALL_SHAPES = 0.5, 20.0


def suits_series(x: Real, a: Real, b: Real) -> Real:
    """Where `log_beta_tail` is right, with a as the small shape; nowhere if it would not pay."""
    if not isinstance(x, np.ndarray) or x.size < _FEWEST_POINTS or Extended in map(type, (a, b)):
        return False
    suits = (a >= _SMALL_SHAPES[0]) & (a <= _SMALL_SHAPES[1]) & (b >= a) & (b < 1e100)
    shared = np.shape(suits) in ((), x.shape[1:]) and len(x) >= _FEWEST_POINTS_FOR_A_PAIR
    return suits if shared and np.mean(suits) > 0.5 else False


def log_beta_tail(side: int, odds: Floats, a: Real, b: Real) -> Real:
    """The log probability that X/(1 − X) is below or above `odds`, for X ~ Beta(a, b)."""
    a = np.clip(a, *_SMALL_SHAPES)
    a, b = np.broadcast_arrays(a, b)
    both, switch = a + b, a + 2 * np.sqrt(a) + 2.5
    share = odds / (1 + odds)
    below = share < switch / (b + 2.5 * switch - 1.5 * a)
    remainders = stirling_remainder(both) - stirling_remainder(a) - stirling_remainder(b)
    constant = (b - 0.5) * np.log1p(a / b) + 0.5 * np.log(a) + (remainders - HALF_LOG_TWO_PI)
    log_kernel = a * np.log(odds * (both / a)) + (constant - both * np.log1p(odds))
    ratio = np.where(below, _series(share * both, a, both) / a, _fraction(odds, a, b) / (b * share))
    outer = log_kernel + np.log(ratio)
    return np.where(below == (side < 0), outer, np.log1p(-np.exp(outer)))


def _orders(count: int, shapes: Floats) -> Floats:
    return np.arange(float(count)).reshape(-1, *[1] * shapes.ndim)


def _series(scaled: Floats, a: Floats, both: Floats) -> Floats:
    """₂F₁(1, a + b; a + 1; scaled/(a + b))."""
    k = _orders(math.ceil(33 + 10.5 * math.sqrt(a.max())), a)
    result = np.zeros_like(scaled)
    for coefficient in np.cumprod((1 + k / both) / (a + 1 + k), axis=0)[::-1]:
        result += coefficient
        result *= scaled
    return result + 1


def _fraction(odds: Floats, a: Floats, b: Floats) -> Floats:
    """₂F₁(1, 1 − a; b + 1; −1/odds)."""
    m = _orders(22 if a.min() < 1.5 else 15, a)
    middle = b + 2 * m + 1
    odd = (1 - a + m) * (b + m) / ((middle - 1) * middle)
    even = (m + 1) * (a + b + m) / (middle * (middle + 1))
    result = np.ones_like(odds)
    for first, second in zip(odd[::-1], even[::-1], strict=True):
        np.divide(second, result, out=result)
        result += odds
        np.divide(first, result, out=result)
        result += 1
    return 1 / result

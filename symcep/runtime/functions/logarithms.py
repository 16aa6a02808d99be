"""Sums, ratios and gamma functions on the log scale, for doubles and for `Extended` numbers."""

import functools
import math

import numpy as np
from scipy import special

from symcep.runtime.arrays import Batch
from symcep.runtime.batches import anywhere, apply_where, where
from symcep.runtime.extended import Extended, Number, absolute, maximum, minimum, nearest

# How many times larger than max(1, |sum|) the terms of a sum may be, for an error near 2e-13.
DOUBLE_HEADROOM = 1024.0
EXTENDED_HEADROOM = 2e18

HALF_LOG_TWO_PI = math.log(2 * math.pi) / 2
_STIRLING_FROM = 16.0


def total(*terms: Number, headroom: float = DOUBLE_HEADROOM) -> Number:
    """The sum, or NaN where its terms cancel too far to leave 12 digits of max(1, |sum|).

    The caller of a formula redoes the elements that are NaN in `Extended` numbers. The last term
    need not be looked at: if it is large and the sum is not, another term is large too.

    Args:
        headroom: In doubles, how many times larger than a large sum its terms may be.
    """
    result = sum(terms[1:], terms[0])
    size = sum(map(absolute, terms[1:-1]), absolute(terms[0]))
    if isinstance(result, Extended):
        if not anywhere(nearest(size) > EXTENDED_HEADROOM):
            return result
        return where(size > (absolute(result) + 1) * EXTENDED_HEADROOM, np.nan, result)
    large = size > DOUBLE_HEADROOM / 2
    if not anywhere(large):
        return result
    return where(large & (size > headroom / 2 * absolute(result)), np.nan, result)


def subtotal(*terms: Number) -> Number:
    """A `total` that may itself be cancelled by other terms, and so has little headroom."""
    return total(*terms, headroom=4)


def relative_total(first: Number, *others: Number) -> Number:
    """The sum, or NaN where it cancels too far; doubles must leave 12 digits of the sum itself."""
    result = sum(others, first)
    if isinstance(result, Extended):
        return total(first, *others)
    return where(
        sum(map(absolute, others), absolute(first)) > DOUBLE_HEADROOM * absolute(result),
        np.nan,
        result,
    )


def log_ratio(top: Number, bottom: Number, difference: Number) -> Number:
    """log(top/bottom), given top − bottom: log1p of a positive number whichever is the larger."""
    return np.sign(difference) * np.log1p(absolute(difference) / minimum(top, bottom))


def _log_add_two(a: Number, b: Number) -> Number:
    larger = maximum(a, b)
    if isinstance(larger, Extended):
        return larger + np.log1p(np.exp(where(np.isinf(larger.head), 0.0, -absolute(a - b))))
    # fmin turns the NaN of ∞ − ∞ into 0.
    return larger + np.log1p(np.exp(np.fmin(-np.abs(a - b), 0)))


def log_add_exp(*terms: Number) -> Number:
    """log Σ exp(term). It is several times quicker than `numpy.logaddexp`."""
    return functools.reduce(_log_add_two, terms)


def log_diff_exp(a: Number, b: Number) -> Number:
    """log(exp(a) − exp(b)); NaN in doubles where the rounding of a and b would swamp it."""
    gap = where(b == -np.inf, np.inf, a - b)
    if isinstance(gap, Extended):
        # Equal terms may have been rounded in opposite directions.
        return a + np.log(-np.expm1(-where((gap < 0) & (gap > -1e-13), 0.0, gap)))
    far: Batch = np.log1p(-np.exp(-gap))
    near: Batch = np.log(-np.expm1(-gap))
    rest = where(gap > 1, far, near)
    # An infinite b may be a small multiple of the log of something that overflowed.
    doubtful = (gap * DOUBLE_HEADROOM < minimum(absolute(a), 1)) | ((b == -np.inf) & (a > b))
    return where(doubtful, np.nan, a + rest)


def stirling_remainder(x: Number) -> Number:
    """log Γ(x) − (x − ½)·log x + x − ½·log 2π, as doubles."""
    x = nearest(x)
    inverse = 1 / x
    square = inverse * inverse
    series = 1 / 1260 - square * (1 / 1680 - square * (1 / 1188 - square * (691 / 360360)))
    series = inverse * (1 / 12 - square * (1 / 360 - square * series))
    if not anywhere(x < _STIRLING_FROM):
        return series
    direct = special.gammaln(x) - (x - 0.5) * np.log(x) + x - HALF_LOG_TWO_PI
    return where(x >= _STIRLING_FROM, series, direct)


def log_gamma(x: Number) -> Number:
    """log Γ(x) for x ≥ 0."""
    if not isinstance(x, Extended):
        return special.gammaln(x)
    rough, logarithm = nearest(x), np.log(x)
    stirling: Number = (x - 0.5) * logarithm - x + (HALF_LOG_TWO_PI + stirling_remainder(rough))
    if not anywhere(rough < _STIRLING_FROM):
        return stirling
    small: Number = special.gammaln(rough + 1) - logarithm
    return where(rough >= _STIRLING_FROM, stirling, small)


def log_rising(x: Number, step: Number) -> Number:
    """log Γ(x + step) − log Γ(x), with the large parts of Stirling's series subtracted exactly."""
    end = x + step
    rough, rough_end = nearest(x), nearest(end)
    large = (rough >= _STIRLING_FROM) & (rough_end >= _STIRLING_FROM)
    if not anywhere(large):
        return log_gamma(end) - log_gamma(x)
    remainders = stirling_remainder(rough_end) - stirling_remainder(rough)
    stirling = (x - 0.5) * log_ratio(end, x, step) + step * (np.log(end) - 1) + remainders
    if not anywhere(np.logical_not(large)):
        return stirling
    return where(large, stirling, log_gamma(end) - log_gamma(x))


def polygamma(order: int, x: Number) -> Number:
    """The derivative of log Γ of order + 1."""
    rough = nearest(x)
    if order:
        return np.asarray(special.polygamma(order, rough))[()]
    return where(np.isinf(rough), np.log(x), special.psi(rough))


def log1p_shortfall(x: Number) -> Number:
    """x − log(1 + x), by the series of atanh where the two nearly cancel."""
    direct = x - np.log1p(x)
    small = absolute(nearest(x)) < (1e-5 if isinstance(x, Extended) else 0.1)
    if not anywhere(small):
        return direct
    ratio = x / (2 + x)
    square = ratio * ratio
    series = 2 / 5 + square * (2 / 7 + square * (2 / 9 + square * (2 / 11)))
    return where(small, ratio * (x - square * (2 / 3 + square * series)), direct)


def deviance(y: Number, shape: Number) -> Number:
    """y − 1 − log y; NaN in doubles where `shape` times it would show the rounding of y."""
    excess = y - 1
    result = excess - np.log(y)
    if isinstance(y, Extended):
        return apply_where(absolute(nearest(excess)) < 1e-5, result, log1p_shortfall, excess)
    if not anywhere(shape > 1e6):
        return result
    return where((shape > 1e6) & (absolute(excess) < 0.002 + 10 / np.sqrt(shape)), np.nan, result)


def exp_excess(u: Number) -> Number:
    """exp(u) − 1 − u, with full relative precision."""
    direct = np.expm1(u) - u
    small = np.abs(nearest(u)) < (1e-5 if isinstance(u, Extended) else 0.02)
    if not anywhere(small):
        return direct
    series = 1 / 24 + u * (1 / 120 + u * (1 / 720 + u * (1 / 5040 + u / 40320)))
    return where(small, u * u * (1 / 2 + u * (1 / 6 + u * series)), direct)


def poisson_deviance(count: Number, mean: Number, excess: Number) -> Number:
    """count·log(count/mean) + mean − count, given mean − count without its cancellation."""
    share = excess / count
    near = count * log1p_shortfall(share)
    low = nearest(share) < -0.5
    return where(low, excess - count * np.log(mean / count), near) if anywhere(low) else near


def log_gamma_kernel(x: Number, shape: Number) -> Number:
    """shape·log x − x − log Γ(shape), as its value at the mode less a deviance."""
    at_mode = np.log(shape) * 0.5 - (HALF_LOG_TWO_PI + stirling_remainder(shape))
    return at_mode - poisson_deviance(shape, x, x - shape)


def log_poisson(count: Number, mean: Number) -> Number:
    """count·log(mean) − mean − log Γ(count + 1), whose terms cancel if the mean is large."""
    log_mean, large = np.log(mean), nearest(mean) > _STIRLING_FROM
    if not anywhere(large):
        return count * log_mean - mean - log_gamma(count + 1)
    stirling = log_gamma_kernel(mean, count + 1) - log_mean
    return apply_where(np.logical_not(large), stirling, log_poisson, count, mean)

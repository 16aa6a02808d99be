"""The density of slope·R + Z, for a χ variable R and a standard normal Z.

This integral over R is the one behind the noncentral t law. It is a parabolic cylinder function
(NIST's Digital Library of Mathematical Functions, 12.5.1), which SciPy loses at a large order.
Here it is Laplace's approximation in log R, in which nothing cancels, times a correction. That is a
smooth function of two bounded variables, and so is one Chebyshev series for all arguments.
"""

import functools
import math

import numpy as np
from numpy.polynomial import chebyshev

from symcep.runtime.arrays import Batch, Floats
from symcep.runtime.batches import BLOCK_SIZE, anywhere, apply_where, blocks_of, where
from symcep.runtime.extended import Number, absolute, nearest
from symcep.runtime.functions.logarithms import HALF_LOG_TWO_PI, exp_excess, stirling_remainder
from symcep.runtime.integration.integrands import TermsFunction
from symcep.runtime.integration.quadrature import integrate

# The series' numbers of terms in 1/df and in the tilt, and the size of one that can be dropped.
_TERMS, _NEGLIGIBLE_TERM = (28, 128), 4e-15


def log_chi_normal(df: Number, slope: Number, x: Number) -> Number:
    """The log density at x, where R has df degrees of freedom."""
    stretch = 1 + slope * slope
    share = slope / np.sqrt(stretch)
    peak, root, tilt = _peak(df, share * x)
    ratio = peak * peak / (df * stretch)
    residual = share * df / peak - x / stretch
    constant = math.log(2) / 2 - HALF_LOG_TWO_PI - stirling_remainder(df / 2)
    fall = df * (ratio - 1 - np.log(ratio)) + residual * residual + np.log(peak * root / df)
    return constant + _log_correction(0, nearest(df), tilt) - fall * 0.5


def chi_normal_mean(df: Number, slope: Number, x: Number) -> Number:
    """The mean of R, given that slope·R + Z is x."""
    length = np.sqrt(1 + slope * slope)
    peak, _, tilt = _peak(df, slope / length * x)
    first, zeroth = (_log_correction(power, nearest(df), tilt) for power in (1, 0))
    return peak / length * np.exp(first - zeroth)


def _peak(df: Number, centre: Number) -> tuple[Number, Number, Batch]:
    """Where r**df·exp(−(r − centre)²/2) is highest; √(centre² + 4·df); and centre over that."""
    root = np.sqrt(centre * centre + 4 * df)
    larger = (root + absolute(centre)) * 0.5
    return where(centre > 0, larger, df / larger), root, nearest(centre / root)


def _log_correction(power: int, df: Batch, tilt: Batch) -> Batch:
    """The log of the integral, with a factor (r/peak)**power, over Laplace's approximation."""
    if not anywhere(df < 1):
        return _from_series(power, df, tilt)
    tabled = _from_series(power, np.maximum(df, 1), tilt)
    few = np.broadcast_to(df < 1, np.shape(tabled))[()]
    return apply_where(few, tabled, _by_quadrature, power, df, tilt)


def _from_series(power: int, df: Batch, tilt: Batch) -> Batch:
    if np.size(tilt) <= 2 * BLOCK_SIZE or np.shape(df) != np.shape(tilt)[-1:]:
        return _clenshaw(power, df, tilt)
    # A block stays in the cache, and one of large df needs few terms.
    df, tilt = np.asarray(df), np.asarray(tilt)
    found, order = np.empty(tilt.shape), df.argsort()
    for part in blocks_of(len(df), math.ceil(BLOCK_SIZE * len(df) / tilt.size)):
        found[..., order[part]] = _clenshaw(power, df[order[part]], tilt.take(order[part], -1))
    return found


def _clenshaw(power: int, df: Batch, tilt: Batch) -> Batch:
    """Clenshaw's recurrence, with as many terms as the least df needs."""
    first, *others = _kept_series(power, df) if isinstance(df, float) else _series_at(power, df)
    twice, near, far = 2 * tilt, 0 * (tilt + df), 0.0
    for coefficient in reversed(others):
        following = twice * near
        following -= far
        following += coefficient
        near, far = following, near
    found: Batch = tilt * near - far + first
    return found


def _series_at(power: int, df: Batch) -> Floats:
    """The coefficients in the tilt, along a new first axis."""
    table = _series(power)
    basis = chebyshev.chebvander(2 / np.ravel(df) - 1, len(table) - 1).T
    widest = basis[:, np.nan_to_num(basis[1], nan=-1).argmax()] @ table
    count = np.flatnonzero(abs(widest) > _NEGLIGIBLE_TERM).max(initial=0) + 2
    found: Floats = table[:, :count].T @ basis
    return found.reshape(-1, *np.shape(df))


_kept_series = functools.lru_cache(64)(_series_at)


@functools.cache
def _series(power: int) -> Floats:
    """The correction's Chebyshev coefficients: a row for each in 2/df − 1."""
    rows, columns = map(chebyshev.chebpts1, _TERMS)
    values = _by_quadrature(power, 2 / (1 + rows[:, None]), columns)
    left, right = (np.linalg.inv(chebyshev.chebvander(x, len(x) - 1)) for x in (rows, columns))
    return np.asarray(left @ values @ right.T, float)


def _by_quadrature(power: int, df: Batch, tilt: Batch) -> Batch:
    def weight(df: Floats, rest: Floats) -> TermsFunction:
        # The peak's width in log r, which must not hide where exp(−r²/2) falls away.
        unit = np.sqrt(rest / np.maximum(df, rest))
        constant = np.log(np.minimum(df / rest, 1)) / 2 - HALF_LOG_TWO_PI

        def terms(nodes: Number) -> tuple[Number, ...]:
            u = nearest(nodes)
            v = unit * np.sinh(u)
            fall = df * (exp_excess(v) + (1 / rest - 1) * np.expm1(v) ** 2 / 2)
            return constant, np.where(v < 300, power * v - fall, -np.inf), np.log(np.cosh(u))

        return terms

    rest = np.clip((1 - tilt) / 2, 1e-17, 1 - 1e-16)
    return nearest(integrate(weight, None, [df, rest], []))

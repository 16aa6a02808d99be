"""Confidence limits, each found as the root of a tail probability.

SciPy's own inverses are not used. `betaincinv` and `fdtri` are wrong for some large shapes, such as
1000 beside 1e9, and `nctdtrinc` and `ncfdtrinc` lose digits and can hang for a large statistic.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from symcep.analysis.data.priors import generated
from symcep.runtime import Batch, Flags, Floats, find_root

# Beyond this noncentrality SciPy's series grow slow, and then fail.
_LARGEST_FOR_SCIPY = 1e4
# Beyond this one, the root of a noncentral χ² is normal.
_NEARLY_NORMAL = 1e6
# The terms of a Poisson mixture that are summed, in standard deviations from its mean.
_POISSON_NODES = np.arange(-9, 9.1, 0.5)[:, None]


def beta_odds_quantile(a: Batch, b: Batch, probability: float) -> Batch:
    """Return the quantile of X/(1 − X) for X ~ Beta(a, b), or NaN if a shape is 0."""

    def excess(log_odds: Floats, a: Floats, b: Floats) -> Floats:
        # The argument is the smaller of x and 1 − x, which doubles hold in full.
        near, mirrored = special.expit(-abs(log_odds)), log_odds > 0
        a, b = np.where(mirrored, b, a), np.where(mirrored, a, b)
        lower = mirrored == (probability > 0.5)
        tail = special.betainc(a, b, near, where=lower, out=np.empty(np.shape(near)))
        return _log_excess(special.betaincc(a, b, near, where=~lower, out=tail), probability)

    spread = np.sqrt(1 / a + 1 / b)
    guess = np.log(a / b) + special.ndtri(probability) * spread
    return np.exp(solve(excess, -np.inf, guess, spread / 8, a, b))


def gamma_quantile(shape: Batch, probability: float) -> Batch:
    """Return the quantile of the gamma law with scale 1, or NaN if the shape is 0."""
    # SciPy's `gammainc` is wrong beyond 4.5 standard deviations below a large mean.
    chi_squared = generated("normal_variance")
    tail = chi_squared.statistic_sf0 if probability > 0.5 else chi_squared.statistic_cdf0

    def excess(x: Floats, shape: Floats) -> Floats:
        return _log_excess(tail(2 * x, df=2 * shape, prior_shape=1, prior_scale=1), probability)

    guess = np.asarray(special.gammaincinv(shape, probability), float)
    return solve(excess, 0.0, guess, guess / np.sqrt(shape + 1) / 8, shape)


def wilson_limit(k: Batch, n: Batch, probability: float) -> Batch:
    """Return Wilson's score limit for a proportion."""
    z = special.ndtri(probability)
    limit: Batch = (k + z * z / 2 + z * np.sqrt(k * (n - k) / n + z * z / 4)) / (n + z * z)
    return limit


def t_noncentrality(t: Batch, df: Batch, probability: float) -> Batch:
    """Return the δ at which P(T > t) is `probability`."""
    t, df = np.broadcast_arrays(t, df)
    # By symmetry only t >= 0 is needed.
    tail = np.where(t < 0, 1 - probability, probability)
    # This far out δ is proportional to t, and further out t² would overflow.
    size = np.minimum(abs(t), 1e50)
    step = np.hypot(1, size / np.sqrt(2 * df))
    guess = size + special.ndtri(tail) * step
    root = solve(_t_excess, -np.inf, guess, step / 8, size, df, tail) * np.maximum(abs(t) / 1e50, 1)
    return np.where(t < 0, -root, root)


def f_noncentrality(f: Batch, df1: Batch, df2: Batch, probability: float) -> Batch:
    """Return the λ at which P(F > f) is `probability`, or 0 if it is more even there."""
    guess = df1 * f
    return solve(_f_excess, 0.0, guess, 1 + guess / 4, f, df1, df2, np.asarray(probability))


def chi_squared_noncentrality(x: Batch, df: Batch, probability: float) -> Batch:
    """Return the λ at which P(χ² > x) is `probability`, or 0 if it is more even there."""
    return solve(_chi_squared_excess, 0.0, x, 1 + np.sqrt(x), x, df, np.asarray(probability))


def solve(
    function: Callable[..., Floats], lower: float, guess: Batch, step: Batch, *arguments: Batch
) -> Floats:
    """Find each root of an increasing function above `lower`. It is NaN where the guess is."""
    guess, step, *others = np.broadcast_arrays(guess, step, *arguments)
    known, roots = np.isfinite(guess), np.full(guess.shape, np.nan)
    if known.any():
        chosen = tuple(other[known] for other in others)
        roots[known] = find_root(function, lower, np.inf, guess[known], step[known], chosen)
    return roots


def _log_excess(smaller_tail: Floats, probability: float) -> Floats:
    """Return a function that rises through 0 where the lower tail is `probability`."""
    if probability > 0.5:
        return np.log((1 - probability) / smaller_tail)
    return np.log(smaller_tail / probability)


def _t_excess(delta: Floats, t: Floats, df: Floats, tail: Floats) -> Floats:
    largest = np.sqrt(_LARGEST_FOR_SCIPY)
    cdf = np.asarray(special.nctdtr(df, np.clip(delta, -40, largest), t), float)
    # For so large a δ, T is positive and its square is a noncentral F.
    cdf = _with_far_f(cdf, delta > largest, delta**2, t**2, np.ones(()), df)
    return 1 - tail - _filled(cdf, t > delta)


def _f_excess(noncentrality: Floats, f: Floats, df1: Floats, df2: Floats, tail: Floats) -> Floats:
    cdf: Floats = special.ncfdtr(df1, df2, np.minimum(noncentrality, _LARGEST_FOR_SCIPY), f)
    cdf = _with_far_f(cdf, noncentrality > _LARGEST_FOR_SCIPY, noncentrality, f, df1, df2)
    return 1 - tail - _filled(cdf, df1 * f > df1 + noncentrality)


def _chi_squared_excess(noncentrality: Floats, x: Floats, df: Floats, tail: Floats) -> Floats:
    cdf = np.asarray(special.chndtr(x, df, np.minimum(noncentrality, _NEARLY_NORMAL)), float)
    variance = (noncentrality + df / 2) / (noncentrality + df)
    far = special.ndtr((np.sqrt(x) - np.sqrt(noncentrality + df - variance)) / np.sqrt(variance))
    cdf = np.where(noncentrality > _NEARLY_NORMAL, far, cdf)
    return 1 - tail - _filled(cdf, x > df + noncentrality)


def _with_far_f(cdf: Floats, far: Flags, *arguments: Floats) -> Floats:
    """Put the noncentral F's c.d.f. in the marked places, where the noncentrality is large.

    It is a Poisson mixture of central laws. The terms vary slowly, so the trapezoid rule with a
    step of half a standard deviation gives their sum. The weights are from Stirling's series.
    """
    if not far.any():
        return cdf
    noncentrality, f, df1, df2 = (np.broadcast_to(x, far.shape)[far] for x in arguments)
    mean = noncentrality / 2
    # Beyond this mean the Poisson law is normal to the last digit of the result.
    skewed = np.minimum(mean, 1e12)
    offset = _POISSON_NODES * np.sqrt(skewed)
    count = skewed + offset
    weights = np.exp(offset - (count + 0.5) * np.log1p(offset / skewed) - 1 / (12 * count))
    df = df1 + 2 * (mean + _POISSON_NODES * np.sqrt(mean))
    cdf = np.array(cdf)
    cdf[far] = np.average(special.fdtr(df, df2, f * df1 / df), axis=0, weights=weights)
    return cdf


def _filled(cdf: Floats, upper_tail: Flags) -> Floats:
    # SciPy returns NaN far out in either tail.
    return np.where(np.isnan(cdf), upper_tail, cdf)

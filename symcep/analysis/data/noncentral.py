"""Confidence limits for the noncentrality of t and F, from which effect sizes get intervals.

SciPy's own inverses, `nctdtrinc` and `ncfdtrinc`, lose digits and can hang for a large statistic.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import special

from symcep.analysis.data.checks import Floats
from symcep.runtime import find_root

# Beyond this noncentrality SciPy's series grow slow, and Patnaik's two-moment approximation to
# the noncentral chi-squared gives the limit to five digits.
_LARGEST_EXACT = 1e4


def t_noncentrality(t: Floats, df: Floats, probability: float) -> Floats:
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


def f_noncentrality(f: Floats, df1: Floats, df2: Floats, probability: float) -> Floats:
    """Return the λ at which P(F > f) is `probability`, or 0 if it is more even there."""
    guess = df1 * f
    return solve(_f_excess, 0.0, guess, 1 + guess / 4, f, df1, df2, np.asarray(probability))


def solve(
    function: Callable[..., Floats], lower: float, guess: Floats, step: Floats, *arguments: Floats
) -> Floats:
    """Find each root of an increasing function above `lower`. It is NaN where the guess is."""
    guess, step, *others = np.broadcast_arrays(guess, step, *arguments)
    known, roots = np.isfinite(guess), np.full(guess.shape, np.nan)
    if known.any():
        chosen = tuple(other[known] for other in others)
        roots[known] = find_root(function, lower, np.inf, guess[known], step[known], chosen)
    return roots


def _t_excess(delta: Floats, t: Floats, df: Floats, tail: Floats) -> Floats:
    large = delta > np.sqrt(_LARGEST_EXACT)
    cdf = special.nctdtr(df, np.clip(delta, -40, np.sqrt(_LARGEST_EXACT)), t)
    cdf = np.where(large, _patnaik(delta**2, t**2, np.ones(()), df), cdf)
    return 1 - tail - _filled(cdf, t > delta)


def _f_excess(noncentrality: Floats, f: Floats, df1: Floats, df2: Floats, tail: Floats) -> Floats:
    cdf: Floats = special.ncfdtr(df1, df2, np.minimum(noncentrality, _LARGEST_EXACT), f)
    cdf = np.where(noncentrality > _LARGEST_EXACT, _patnaik(noncentrality, f, df1, df2), cdf)
    return 1 - tail - _filled(cdf, df1 * f > df1 + noncentrality)


def _patnaik(noncentrality: Floats, f: Floats, df1: Floats, df2: Floats) -> Floats:
    mean = df1 + noncentrality
    return special.fdtr(mean * (mean / (mean + noncentrality)), df2, f * df1 / mean)


def _filled(cdf: Floats, upper_tail: NDArray[np.bool_]) -> Floats:
    # SciPy returns NaN far out in either tail.
    return np.where(np.isnan(cdf), upper_tail, cdf)

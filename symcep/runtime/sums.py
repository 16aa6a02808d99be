"""Short sums, term by term."""

import math

import numpy as np

from symcep.runtime.extended import Extended, Floats, Real, extend, nearest
from symcep.runtime.integrands import Integrand
from symcep.runtime.logarithms import DOUBLE_HEADROOM, EXTENDED_HEADROOM


def term_by_term(integrand: Integrand, count: Floats, extended: bool, most: int) -> Real:
    """Each element's log sum, or its average; NaN where the terms of the log weight cancel.

    All elements share one column of indices, so what depends on the index alone is done once.
    """
    index = np.arange(float(most))[:, None]
    nodes = extend(index) if extended else index
    terms = integrand.weight(*integrand.arguments)(nodes)
    first, *others = sorted(terms, key=lambda term: math.prod(np.shape(term)))
    whole = sum(others, first)
    heads, tails = whole.doubles() if isinstance(whole, Extended) else (whole, 0.0)
    heads = np.where(index < count, heads, -np.inf)
    peak = heads.argmax(axis=0), np.arange(len(count))
    level = heads[peak]
    finite = np.isfinite(level)
    logs = np.where(heads > -np.inf, (heads - level) + tails, -np.inf)
    rise = np.where(finite, logs.max(axis=0), 0.0)
    shares = np.exp(logs - rise)
    mass = shares.sum(axis=0)
    size = sum(np.abs(np.broadcast_to(nearest(term), heads.shape)[peak]) for term in terms)
    doubtful = size > (EXTENDED_HEADROOM if extended else DOUBLE_HEADROOM) * np.maximum(
        1, np.abs(level + np.log(mass))
    )
    if integrand.value is not None:
        values = nearest(integrand.value(*integrand.arguments)(nodes))
        mean = np.where(shares > 0, shares * values, 0.0).sum(axis=0) / mass
        return np.where(doubtful, np.nan, mean)
    level = np.where(doubtful | ~(finite | extended), np.nan, level)
    rest = np.where(finite, rise + np.log(mass), 0.0)
    return extend(level) + rest if extended else level + rest

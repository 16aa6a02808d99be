"""Sums that are short, or whose terms soon die out, taken term by term."""

import math

import numpy as np

from symcep.runtime.extended import Extended, Floats, extend, nearest
from symcep.runtime.integrands import AVERAGE_HEADROOM, Integrand
from symcep.runtime.logarithms import DOUBLE_HEADROOM, EXTENDED_HEADROOM

_TERMS_AT_ONCE = 65536
# The most terms for one sum, and for each of many sums that share the work on their indices.
_SHORT_SUM = 1024
_SHORT_SHARED_SUM = 16384


def short_sums(
    integrand: Integrand, counts: Floats, heads: Floats, tails: Floats, extended: bool
) -> None:
    """Fill in those of the NaN `heads` whose sums are short, and their `tails`."""
    # A law of counts is rarely much wider than Poisson's. `_term_by_term` sees it if it is.
    furthest = np.maximum(integrand.marks.max(axis=0), 0)
    taken = np.where(np.isinf(counts), furthest + 14 * np.sqrt(furthest) + 50, counts)
    shared = len(counts) > 8 and counts[0] == counts.min() == counts.max() < np.inf
    short = taken <= (_SHORT_SHARED_SUM if shared else _SHORT_SUM)
    pending = (np.isnan(heads) & short).nonzero()[0]
    most = int(taken[pending].max(initial=1))
    for start in range(0, len(pending), at_once := _TERMS_AT_ONCE // most):
        index = pending[start : start + at_once]
        found = _term_by_term(integrand.take(index), counts[index], most, extended)
        heads[index], tails[index] = found


def _term_by_term(
    integrand: Integrand, count: Floats, most: int, extended: bool
) -> tuple[Floats, Floats]:
    """Each element's log sum or average in two parts, from its first `most` terms.

    All elements share one column of indices, so what depends on the index alone is done once.
    """
    index = np.arange(float(most))[:, None]
    nodes = extend(index) if extended else index
    terms = integrand.weight(*integrand.arguments)(nodes)
    first, *others = sorted(terms, key=lambda term: math.prod(np.shape(term)))
    whole = sum(others, first)
    heads, tails = whole.doubles() if isinstance(whole, Extended) else (whole, None)
    if count.min() < most or np.shape(heads) != (most, len(count)):
        heads = np.where(index < count, heads, -np.inf)
    peak = heads.argmax(axis=0), np.arange(len(count))
    level, rise = heads[peak], 0.0
    finite = np.isfinite(level)
    logs = heads - np.where(finite, level, 0.0)
    if tails is not None:
        logs = np.where(heads > -np.inf, logs + tails, -np.inf)
        logs -= (rise := np.where(finite, logs.max(axis=0), 0.0))
    # Nearly all of a long sum underflows, which is slow.
    shares = np.exp(np.maximum(logs, -700))
    mass = shares.sum(axis=0)
    size = sum(np.abs(np.broadcast_to(nearest(term), heads.shape)[peak]) for term in terms)
    unfinished = (count > most) & ~((logs[-1] < -45) & (logs[-1] < logs[-2 % most] - 0.05))
    if integrand.value is not None:
        values = nearest(integrand.value(*integrand.arguments)(nodes))
        mean = np.where(logs > -700, shares * values, 0.0).sum(axis=0) / mass
        doubtful = unfinished | ~finite | ((size > AVERAGE_HEADROOM) & (not extended))
        return np.where(doubtful, np.nan, mean), np.zeros(len(count))
    headroom = EXTENDED_HEADROOM if extended else DOUBLE_HEADROOM
    rest = np.where(finite, rise + np.log(mass), 0.0)
    doubtful = unfinished | (size > headroom * np.maximum(1, np.abs(level + rest)))
    return np.where(doubtful | ~(finite | extended), np.nan, level), rest

"""Integrals, sums and quantiles of a log weight, in doubles.

This is a witness, so it shares nothing with the back ends, and finds each weight's peak by a search
of its own. Where it cannot see all of the mass, it answers NaN.

A weight maps points to logarithms. The points run along a new first axis, so that whatever the
weight holds from an outer computation broadcasts against them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit, logsumexp

Floats = NDArray[np.float64]
Weight = Callable[[Floats], Floats]

STEP = 0.125
# How much denser a refined rule is, and how many totals at once it can afford that for.
_THOROUGH, _FEW = 24, 3
_SEARCH_REACH = 48.0
_SEARCH_POINTS = 25
_SEARCH_ROUNDS = 12
_REACH = 12.0
_NEGLIGIBLE = np.log(1e-9)
_SUM_TERMS = 120
_CELL = 0.05
_CELL_REACH = 9.0


@dataclass(frozen=True)
class Range:
    """Limits, broadcast to the shape of the outer computation. A discrete range includes them."""

    lower: Floats
    upper: Floats
    discrete: bool = False

    def along(self, points: Floats) -> Floats:
        """Lay points along a new first axis."""
        return points.reshape(-1, *(1,) * self.lower.ndim)

    def from_line(self, u: Floats) -> tuple[Floats, Floats]:
        """Map the real line onto the range, with the logarithm of the map's slope."""
        lower, upper = self.lower - self.discrete / 2, self.upper + self.discrete / 2
        if np.isfinite(lower).any() and np.isfinite(upper).any():
            length = upper - lower
            x = np.where(u < 0, lower + length * expit(u), upper - length * expit(-u))
            log_slope = np.log(length) + log_expit(u) + log_expit(-u)
        elif np.isfinite(lower).any():
            x, log_slope = lower + np.exp(u), u
        elif np.isfinite(upper).any():
            x, log_slope = upper - np.exp(-u), -u
        else:
            x, log_slope = np.sinh(u), np.logaddexp(u, -u) - np.log(2)
        if self.discrete:
            return np.clip(np.round(x), self.lower, self.upper), log_slope
        return np.where((lower < x) & (x < upper), x, np.nan), log_slope


def log_total(weight: Weight, over: Range, step: float, cuts: Sequence[Floats] = ()) -> Floats:
    """log ∫ exp(weight), or the sum over a discrete range, taken piece by piece between cuts."""
    total: Floats = np.logaddexp.reduce(log_masses(weight, over, step, cuts))
    return total


def log_masses(weight: Weight, over: Range, step: float, cuts: Sequence[Floats]) -> Floats:
    """The same for each piece, along a new first axis. A discrete piece includes its upper cut."""
    if not len(cuts):
        return _log_mass(weight, over, step)[None]
    lower, upper, *inner = np.broadcast_arrays(over.lower - over.discrete, over.upper, *cuts)
    spare = np.clip(0, lower, upper)
    edges = np.sort(np.where(np.isfinite(inner), np.clip(inner, lower, upper), spare), axis=0)
    masses = []
    for left, right in pairwise([lower, *(np.floor(edges) if over.discrete else edges), upper]):
        # Cuts that differ only by rounding leave a piece with no points inside it.
        empty = right - left <= 1e-12 * np.minimum(abs(left), abs(right))
        piece = Range(left + over.discrete, right, over.discrete)
        masses.append(
            np.where(empty, -np.inf, 0 if empty.all() else _log_mass(weight, piece, step))
        )
    return np.array(masses)


def _log_mass(weight: Weight, over: Range, step: float) -> Floats:
    """A step of half `STEP` or less also searches far from the peak for other ones."""
    if step <= STEP / 2 and over.lower.size <= _FEW:
        step /= _THOROUGH
    terms = (_sum_terms if over.discrete else _integral_terms)(weight, over, step)
    # The mass must have died away beside every point at which the weight has no value.
    known = terms < np.inf
    terms = _known(terms)
    border = np.ones_like(known)
    border[1:-1] = ~(known[:-2] & known[2:])
    unseen = np.where(border, terms, -np.inf).max(axis=0) > terms.max(axis=0) + _NEGLIGIBLE
    total = np.where(unseen | ~known.any(axis=0), np.nan, logsumexp(terms, axis=0))
    return np.where(over.lower < over.upper + over.discrete, total, -np.inf)


def _sum_terms(weight: Weight, over: Range, step: float) -> Floats:
    """The terms around the peak, and one place beyond each end if the range is that short."""
    count = int(min(_SUM_TERMS / step, np.nan_to_num(over.upper - over.lower).max() + 3))
    first = over.lower - 1
    if not (over.upper - first < count).all():
        first = np.maximum(first, over.from_line(_peak(weight, over)[0])[0] - count // 2)
    points = first + over.along(np.arange(max(count, 3.0)))
    inside = (over.lower <= points) & (points <= over.upper)
    return np.where(inside, weight(np.clip(points, over.lower, over.upper)), -np.inf)


def _integral_terms(weight: Weight, over: Range, step: float) -> Floats:
    """The trapezoid rule in v, where the line's coordinate is centre + width·sinh(v).

    With the map onto the range, this is Takahasi and Mori's (1974) double exponential rule.
    """
    centre, width = _peak(weight, over)

    def terms(v: Floats) -> Floats:
        points, log_slope = over.from_line(centre + width * np.sinh(over.along(v)))
        found: Floats = weight(points) + log_slope + np.log(step * width * np.cosh(over.along(v)))
        return found

    if step <= STEP / 2:
        return terms(np.arange(-_REACH, _REACH, step))
    # A pilot grid spares the weight most of the far points, where it is slow.
    coarse = np.arange(-_REACH, _REACH + 1)
    heights = _known(terms(coarse))
    high = (heights >= heights.max(axis=0) + 1.5 * _NEGLIGIBLE).reshape(len(coarse), -1)
    seen = coarse[high[:, np.isfinite(heights.max(axis=0)).ravel()].any(axis=1)]
    return terms(np.arange(min(seen, default=0) - 1, max(seen, default=0) + 1 + step, step))


def quantiles(weight: Weight, over: Range, probabilities: Floats) -> Floats:
    """Invert the distribution function, to about 3e-4 in probability.

    The range has one axis: of length 1 for one law, or with one law for each probability.
    """
    centre, width = _peak(weight, over)
    v = over.along(np.arange(-_CELL_REACH, _CELL_REACH + _CELL / 2, _CELL))
    if over.discrete:
        # Cells hold one outcome each near the peak, and more of them further out.
        below, middle, above = (over.from_line(centre + side * width)[0] for side in (-1, 0, 1))
        spread = np.maximum((above - below) / 2, 1 / _CELL)
        edges = np.clip(middle + np.round(spread * np.sinh(v)), over.lower, over.upper + 1)
        middles = np.minimum((edges[:-1] + edges[1:] - 1) / 2, over.upper)
        logs = (weight(np.floor(middles)) + weight(np.ceil(middles))) / 2
    else:
        edges = centre + width * np.sinh(v)
        points, log_slope = over.from_line((edges[:-1] + edges[1:]) / 2)
        logs = weight(points) + log_slope
    logs = _known(logs + np.log(np.diff(edges, axis=0)))
    masses = np.exp(logs - logs.max(axis=0))
    masses /= masses.sum(axis=0)
    totals = masses.cumsum(axis=0)
    if totals.shape[1] == 1:
        cells = np.searchsorted(totals[:, 0], probabilities)
    else:
        cells = (totals < probabilities).sum(axis=0)
    at = np.minimum(cells, len(masses) - 1), np.arange(totals.shape[1])
    share = 1 - (totals[at] - probabilities) / masses[at]
    found = edges[at] + share * (edges[1:][at] - edges[at])
    return np.floor(found) if over.discrete else over.from_line(found)[0]


def _known(terms: Floats) -> Floats:
    return np.where(terms < np.inf, terms, -np.inf)


def _peak(weight: Weight, over: Range) -> tuple[Floats, Floats]:
    """Close in on the part of the line where the weight is within a factor e of its greatest."""
    left = np.full(over.lower.shape, -_SEARCH_REACH)
    spacing = -2 * left / (_SEARCH_POINTS - 1)
    index = over.along(np.arange(float(_SEARCH_POINTS)))
    for _ in range(_SEARCH_ROUNDS):
        points, log_slope = over.from_line(left + spacing * index)
        heights = _known(weight(points) + log_slope)
        high = heights >= heights.max(axis=0) - 1
        first = high.argmax(axis=0) - 1
        count = _SEARCH_POINTS - high[::-1].argmax(axis=0) - first
        left, spacing = left + first * spacing, spacing * count / (_SEARCH_POINTS - 1)
        if (count > 4).all():
            break
    length = spacing * (_SEARCH_POINTS - 1)
    return left + length / 2, length / 4

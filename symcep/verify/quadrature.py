"""Integrals, sums and quantiles of a log weight, in doubles.

This is a witness, so it shares nothing with the back ends and ignores the record's landmarks: it
finds each weight's peak by looking. Where it cannot see all of the mass, it answers NaN.

A weight maps points to logarithms. The points run along a new first axis, so that whatever the
weight holds from an outer computation broadcasts against them.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit, logsumexp

Floats = NDArray[np.float64]
Weight = Callable[[Floats], Floats]

_SEARCH_REACH = 48.0
_SEARCH_POINTS = 25
_SEARCH_ROUNDS = 12
_REACH = 12.0
_NEGLIGIBLE = np.log(1e-9)
_SUM_REACH = 160.0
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


def log_total(weight: Weight, over: Range, step: float) -> Floats:
    """log ∫ exp(weight), or the sum over a discrete range. A smaller step is more accurate."""
    _, terms = weighted_points(weight, over, step)
    total: Floats = logsumexp(terms, axis=0)
    return total


def weighted_points(weight: Weight, over: Range, step: float) -> tuple[Floats, Floats]:
    """The points of a rule, and the logarithms of their shares of the total."""
    centre, width = _peak(weight, over)
    if over.discrete:
        reach = round(_SUM_REACH / step**0.5)
        points = over.from_line(centre)[0] + over.along(np.arange(-reach, reach + 1.0))
        inside = (over.lower <= points) & (points <= over.upper)
        terms = np.where(inside, weight(np.clip(points, over.lower, over.upper)), -np.inf)
    else:
        v = over.along(np.arange(-_REACH, _REACH + step / 2, step))
        points, log_slope = over.from_line(centre + width * np.sinh(v))
        terms = weight(points) + log_slope + np.log(step * width * np.cosh(v))
    # The mass must have died away beside every point at which the weight has no value.
    known = terms < np.inf
    terms = np.where(known, terms, -np.inf)
    rim = np.ones_like(known)
    rim[1:-1] = ~(known[:-2] & known[2:])
    unseen = np.where(rim, terms, -np.inf).max(axis=0) > terms.max(axis=0) + _NEGLIGIBLE
    terms = np.where(unseen | ~known.any(axis=0), np.nan, terms)
    return points, np.where(over.lower < over.upper + over.discrete, terms, -np.inf)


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
        log_masses = (weight(np.floor(middles)) + weight(np.ceil(middles))) / 2
    else:
        edges = centre + width * np.sinh(v)
        points, log_slope = over.from_line((edges[:-1] + edges[1:]) / 2)
        log_masses = weight(points) + log_slope
    log_masses = _known(log_masses + np.log(np.diff(edges, axis=0)))
    masses = np.exp(log_masses - log_masses.max(axis=0))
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

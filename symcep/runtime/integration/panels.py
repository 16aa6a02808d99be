"""Chebyshev panels for integrals and for sums of any length, in doubles or `Extended` numbers.

The weights are those of Clenshaw and Curtis (1960), Numerische Mathematik 2, and a sum adds the
corrections of the Euler–Maclaurin formula.

A panel of 33 nodes is exact for the square of a polynomial of degree 16. So its error is the
square of the higher terms in the square root of its weight.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from symcep.runtime.arrays import Flags, Floats, Indices, Mask
from symcep.runtime.extended import Extended, extend, nearest
from symcep.runtime.integration.integrands import OFF_CENTRE, Integrand

_PANEL_DEGREE = 32


@functools.cache
def _panel_rule() -> tuple[Floats, Floats, Floats]:
    """Nodes on [0, 1]; the rows that give the high coefficients; the weights for an integral."""
    points = chebyshev.chebpts2(_PANEL_DEGREE + 1)
    coefficients = np.linalg.inv(chebyshev.chebvander(points, _PANEL_DEGREE))
    degrees = np.arange(0, _PANEL_DEGREE + 1, 2)
    weights = (1 / (1 - degrees**2)) @ coefficients[::2]
    return (points + 1) / 2, coefficients[_PANEL_DEGREE // 2 + 1 :].astype(float), weights


@functools.cache
def _summation_rule() -> tuple[Floats, Floats]:
    """Euler–Maclaurin's corrections to the weights: a column for each odd power of 2/length."""
    points = chebyshev.chebpts2(_PANEL_DEGREE + 1)
    coefficients = np.linalg.inv(chebyshev.chebvander(points, _PANEL_DEGREE))
    orders, bernoulli = range(1, _PANEL_DEGREE, 2), special.bernoulli(_PANEL_DEGREE)
    columns = []
    for order in orders:
        derivative = chebyshev.chebder(coefficients, order)
        change = chebyshev.chebval(1.0, derivative) - chebyshev.chebval(-1.0, derivative)
        columns.append(bernoulli[order + 1] / math.factorial(order + 1) * change)
    return np.array(columns).T, np.array(orders, dtype=float)[:, None]


@dataclass(slots=True)
class Panels:
    """Intervals from `left` up to `right`, each belonging to the element `owner`."""

    owner: Indices
    left: Floats
    right: Floats

    @staticmethod
    def between(owner: Indices, cuts: Floats) -> "Panels":
        """The panels between the sorted cuts in each column."""
        kept = cuts[1:] > cuts[:-1]
        return Panels(np.broadcast_to(owner, kept.shape)[kept], cuts[:-1][kept], cuts[1:][kept])

    def nodes(self, discrete: bool) -> tuple[Floats, Floats, Mask]:
        """The nodes' distances from the left end, their weights, and which panels are exact."""
        points, _, weights = _panel_rule()
        length = self.right - self.left - discrete
        offsets, scaled = points[:, None] * length, weights[:, None] * length
        if not discrete:
            return offsets, scaled, np.False_
        corrections, orders = _summation_rule()
        scaled += corrections @ (2 / np.maximum(length, _PANEL_DEGREE)) ** orders
        scaled[[0, -1]] += 0.5
        short, steps = length <= _PANEL_DEGREE, np.arange(_PANEL_DEGREE + 1.0)[:, None]
        offsets = np.where(short, np.minimum(steps, length), offsets)
        return offsets, np.where(short, steps <= length, scaled), short


@dataclass(slots=True)
class PanelSample:
    """What the nodes show of each panel.

    Attributes:
        level: With `rise`, the highest log weight; two doubles keep its absolute precision.
        logs: The log weight at each node, less the highest.
        roughness: The size of the terms that the rule cannot integrate, before squaring.
        size: The magnitude of what was added to get the highest log weight.
    """

    offsets: Floats
    level: Floats
    rise: Floats
    logs: Floats
    mass: Floats
    moment: Floats
    roughness: Floats
    size: Floats

    @property
    def height(self) -> Floats:
        return self.level + self.rise

    @property
    def flat(self) -> Flags:
        """Whether the log weight is so huge that its changes on the panel are lost in rounding."""
        found: Flags = np.less(-self.logs.min(axis=0), 1e-14 * np.abs(self.height))
        return found


def sample_panels(
    integrand: Integrand, panels: Panels, discrete: bool, extended: bool
) -> PanelSample:
    offsets, weights, exact = panels.nodes(discrete)
    nodes = (extend(panels.left) if extended else panels.left) + offsets
    if not discrete:
        nodes = nodes + OFF_CENTRE
    arguments = integrand.take(panels.owner).arguments
    terms = integrand.weight(*arguments)(nodes)
    whole = sum(terms[1:], terms[0])
    heads, tails = whole.doubles() if isinstance(whole, Extended) else (whole, 0.0)
    if isinstance(whole, Extended):
        # Extended numbers do not overflow, so +∞ is a formula's failure.
        heads = np.where(whole.head == np.inf, np.nan, heads)
    heads = np.broadcast_to(heads, offsets.shape)
    level = heads.max(axis=0)
    logs = np.where(np.isfinite(heads), (heads - level) + tails, -np.inf)
    peak = logs.argmax(axis=0), np.arange(len(level))
    rise = np.where(np.isfinite(level), logs[peak], 0.0)
    logs -= rise
    roots = np.exp(logs / 2)
    high_terms = _panel_rule()[1]
    roughness = np.abs(high_terms @ roots).sum(axis=0)
    masses = weights * roots * roots
    moment = np.zeros_like(level)
    if integrand.value is not None:
        values = np.where(roots > 0, nearest(integrand.value(*arguments)(nodes)) * roots, 0.0)
        moment = (weights * roots * values).sum(axis=0)
        scale = np.abs(values).max(axis=0)
        roughness = np.fmax(roughness, np.abs(high_terms @ values).sum(axis=0) / (10 * scale))
    size = np.sum([np.abs(np.broadcast_to(nearest(x), logs.shape)[peak]) for x in terms], axis=0)
    roughness = np.where(exact, 0.0, roughness)
    return PanelSample(offsets, level, rise, logs, masses.sum(axis=0), moment, roughness, size)


def hidden_rise(logs: Floats) -> tuple[Floats, Flags]:
    """How far a concave log weight may rise above the highest node, and whether that is an end.

    It lies below the extensions of its chords, so the gentler of the two sides gives a bound.
    """
    peak, panel = logs.argmax(axis=0), np.arange(logs.shape[1])
    beside = peak + np.array([[-2], [2]])
    drops = -logs[np.clip(beside, 0, _PANEL_DEGREE), panel]
    outside = (beside < -1) | (beside > _PANEL_DEGREE + 1)
    return 3 * np.where(outside, np.inf, drops).min(axis=0), outside.any(axis=0)


def finer_cuts(panels: Panels, sample: PanelSample, rough: Flags, discrete: bool) -> Floats:
    """Cut off the negligible ends of the rough panels, and divide what is left in three."""
    counts, panel = (
        (sample.logs > -45 - 5e-15 * np.abs(sample.height))[:, rough],
        np.flatnonzero(rough),
    )
    left, right = panels.left[rough], panels.right[rough]
    # On a panel of a few hundred doubles, a cut close to an end would be rounded onto it.
    counts |= right - left < 2e-13 * np.abs(left)
    first = np.maximum(counts.argmax(axis=0) - 1, 0)
    last = np.minimum(_PANEL_DEGREE + 1 - counts[::-1].argmax(axis=0), _PANEL_DEGREE)
    start, stop = sample.offsets[first, panel], sample.offsets[last, panel]
    inner = left + (start + (stop - start) * np.linspace(0, 1, 4)[:, None])
    inner[-1] = np.where(last == _PANEL_DEGREE, right, inner[-1])
    inner = np.minimum(np.rint(inner) if discrete else inner, right)
    return np.concatenate([[left], inner, [right]])

"""The robust rule: adaptive Chebyshev panels, for integrals and for sums of any length.

It copes with several peaks, cliffs, long plateaus and slow tails, in doubles or in `Extended`
numbers. A panel of 33 nodes is exact for the square of a polynomial of degree 16, so it is
accepted when the square root of its weight has no higher terms that matter to the total.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from symcep.runtime.extended import Extended, Floats, Indices, Real, extend, nearest
from symcep.runtime.integrands import DOUBLE_REACH, Integrand
from symcep.runtime.logarithms import DOUBLE_HEADROOM, EXTENDED_HEADROOM

_PANEL_DEGREE = 32
_LOG_TOLERANCE = math.log(1e-14)
_MOST_ROUNDS = 80
_MOST_PANELS = 3000
_EXTENDED_REACH = 1e7
_SEARCHED_REACH = 3000


@functools.cache
def _panel_rule() -> tuple[Floats, Real, Floats]:
    """Nodes on [0, 1]; the rows that give the high coefficients; the weights for an integral."""
    points = chebyshev.chebpts2(_PANEL_DEGREE + 1)
    coefficients = np.linalg.inv(chebyshev.chebvander(points, _PANEL_DEGREE))
    degrees = np.arange(0, _PANEL_DEGREE + 1, 2)
    weights = (1 / (1 - degrees**2)) @ coefficients[::2]
    return (points + 1) / 2, coefficients[_PANEL_DEGREE // 2 + 1 :], weights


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
class _Panels:
    """Intervals from `left` up to `right`, each belonging to the element `owner`."""

    owner: Indices
    left: Floats
    right: Floats

    @staticmethod
    def between(owner: Indices, cuts: Floats) -> "_Panels":
        """The panels between the sorted cuts in each column."""
        kept = cuts[1:] > cuts[:-1]
        return _Panels(np.broadcast_to(owner, kept.shape)[kept], cuts[:-1][kept], cuts[1:][kept])

    def nodes(self, discrete: bool) -> tuple[Floats, Floats, Real]:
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
class _Sample:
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


def _sample(integrand: Integrand, panels: _Panels, discrete: bool, extended: bool) -> _Sample:
    offsets, weights, exact = panels.nodes(discrete)
    nodes = (extend(panels.left) if extended else panels.left) + offsets
    arguments = integrand.take(panels.owner).arguments
    terms = integrand.weight(*arguments)(nodes)
    whole = sum(terms[1:], terms[0])
    heads, tails = whole.doubles() if isinstance(whole, Extended) else (whole, 0.0)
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
    size: Real = sum(np.abs(np.broadcast_to(nearest(term), logs.shape)[peak]) for term in terms)
    roughness = np.where(exact, 0.0, roughness)
    return _Sample(offsets, level, rise, logs, masses.sum(axis=0), moment, roughness, size)


def _first_cuts(marks: Floats, count: Floats | None, reach: float) -> Floats:
    """Sorted cuts for each element: at its marks, and in growing steps away from them."""
    if count is None:
        marks = np.clip(marks, 64 - reach, reach - 64)
        outer = np.array([[12.0], [40.0]])
        ladder = [marks, marks - 3, marks + 3, marks.min(axis=0) - outer, marks.max(axis=0) + outer]
        return np.sort(np.concatenate(ladder), axis=0)
    end = np.where(np.isinf(count), 4 * np.clip(marks.max(axis=0), 64, 1e300) // 1, count)
    rungs = math.ceil(math.log(max(end.max(), 64) / 32, 6))
    steps = np.append(0, 33 * 6.0 ** np.arange(rungs))[:, None]
    ladder = [steps + 0 * end, end - steps * np.isfinite(count), np.floor(marks)]
    return np.sort(np.clip(np.concatenate(ladder), 0, end), axis=0)


def _hidden_height(logs: Floats) -> Floats:
    """How far a concave peak between the nodes could rise above the highest of them."""
    peak, panel = logs.argmax(axis=0), np.arange(logs.shape[1])
    inner = np.clip(peak, 1, _PANEL_DEGREE - 1)
    drop = -np.minimum(logs[inner - 1, panel], logs[inner + 1, panel])
    return np.where((peak == inner) & np.isfinite(drop), 3 * drop, 0.0)


def _finer_cuts(panels: _Panels, sample: _Sample, rough: Real, discrete: bool) -> Floats:
    """Cut off the negligible ends of the rough panels, and divide what is left in three."""
    counts, panel = sample.logs[:, rough] > -45, np.flatnonzero(rough)
    first = np.maximum(counts.argmax(axis=0) - 1, 0)
    last = np.minimum(_PANEL_DEGREE + 1 - counts[::-1].argmax(axis=0), _PANEL_DEGREE)
    left, right = panels.left[rough], panels.right[rough]
    start, stop = sample.offsets[first, panel], sample.offsets[last, panel]
    inner = left + (start + (stop - start) * np.linspace(0, 1, 4)[:, None])
    inner[-1] = np.where(last == _PANEL_DEGREE, right, inner[-1])
    inner = np.minimum(np.rint(inner) if discrete else inner, right)
    return np.concatenate([[left], inner, [right]])


def adaptive_rule(integrand: Integrand, count: Floats | None, extended: bool) -> Real:
    """Each element's log total, or its average; NaN where the precision does not suffice.

    Args:
        count: How many terms each sum has, or None for integrals over the real line.
    """
    discrete, elements = count is not None, np.arange(integrand.marks.shape[1])
    reach = 1e307 if discrete else _EXTENDED_REACH if extended else DOUBLE_REACH
    headroom = EXTENDED_HEADROOM if extended else DOUBLE_HEADROOM
    cuts = _first_cuts(integrand.marks, count, reach)
    panels = _Panels.between(elements, cuts)
    # The outer ends so far, beyond which panels are added while the weight there still counts.
    frontier = cuts[[0, -1]]
    if count is not None:
        frontier[0], frontier[1, np.isfinite(count)] = np.nan, np.nan
    failed = np.zeros(len(elements), dtype=bool)
    least, highest = np.full((2, len(elements)), -np.inf)
    spent = np.zeros(len(elements), dtype=np.intp)
    accepted = []
    for turn in range(_MOST_ROUNDS):
        owner, width = panels.owner, panels.right - panels.left
        sample = _sample(integrand, panels, discrete, extended)
        height = sample.level + sample.rise
        # A lower bound on the log total, against which errors are judged.
        estimate = height + np.log(sample.mass)
        np.fmax.at(least, owner, estimate - np.where(sample.roughness < 0.05, 0, 50))
        np.fmax.at(highest, owner, height)
        excess = height + np.log(width) - least[owner]
        error = excess + 2 * np.log(np.minimum(sample.roughness, 1))
        error += np.where(sample.roughness > 0.05, _hidden_height(sample.logs), 0)
        noise = np.abs(height) * (1e-24 if extended else 1e-15)
        flat = -sample.logs.min(axis=0) < 1e-14 * np.abs(height)
        rough = (error > _LOG_TOLERANCE) & ~flat & (sample.roughness > np.minimum(noise, 1e-3))
        rough &= np.isfinite(highest[owner])

        place = np.maximum(np.abs(panels.left), np.abs(panels.right))
        jitter = 0 if extended else np.where(sample.roughness > 0, place / width, 0)
        lost = (sample.size + jitter) * np.exp(np.minimum(estimate - least[owner], 0))
        hopeless = (lost > headroom * (1 + np.abs(highest[owner]))) & (sample.roughness < 0.05)
        # A panel too narrow to divide must do as it is, if the log total can bear its error.
        narrowest = rough & (width < 1e-15 * place)
        bearable = error < np.log(3e-13 * (1 + np.abs(highest[owner])))
        hopeless |= np.isnan(height) | (narrowest & ~bearable)
        rough &= ~narrowest
        spent += np.bincount(owner, minlength=len(elements))
        failed[owner[hopeless]] = True
        failed |= spent > _MOST_PANELS
        kept = sample.level, sample.rise + np.log(sample.mass), sample.moment / sample.mass
        accepted.append((owner[~rough], np.array(kept)[:, ~rough]))

        batches = [_Panels.between(owner[rough], _finer_cuts(panels, sample, rough, discrete))]
        for end, side, edge in ((0, -1, panels.left), (-1, 1, panels.right)):
            counts = (excess + sample.logs[end] > _LOG_TOLERANCE - 4) & np.isfinite(height)
            # With no weight in sight yet, it may lie anywhere further out.
            searching = (highest[owner] == -np.inf) & (np.abs(edge) < _SEARCHED_REACH)
            counts |= searching & (extended and not discrete)
            outermost = edge == frontier[end, owner]
            frontier[end, owner[outermost & ~counts]] = np.nan
            growing = outermost & counts
            if growing.any():
                failed[owner[growing & (np.abs(edge) >= reach) & ~flat]] = True
                rungs = np.arange(4.0 + (min(4 * turn, 40) if discrete else 0))[:, None]
                steps = (4**rungs - 1) * side * width[growing]
                further = np.clip(edge[growing] + steps, -reach, reach)
                frontier[end, owner[growing]] = further[-1]
                batches.append(_Panels.between(owner[growing], further[::side]))
        owner, left, right = (
            np.concatenate([getattr(batch, field) for batch in batches])
            for field in ("owner", "left", "right")
        )
        alive = ~failed[owner]
        panels = _Panels(owner[alive], left[alive], right[alive])
        if not alive.any():
            break
    failed[panels.owner] = True
    if not extended:
        # A weight that doubles show as 0 everywhere may only have overflowed.
        failed |= highest == -np.inf
    owners, found = (np.concatenate(part, axis=-1) for part in zip(*accepted, strict=True))
    return _combined(owners, found, failed, integrand.value is not None, extended)


def _combined(owner: Indices, found: Floats, failed: Real, average: bool, extended: bool) -> Real:
    """Add up the accepted panels, given as rows: level, log mass above that level, and mean."""
    level, above, mean = found
    top, top_above = np.full((2, len(failed)), -np.inf)
    np.fmax.at(top, owner, level)
    above = above + (level - top[owner])
    np.fmax.at(top_above, owner, above)
    share = np.exp(above - top_above[owner])
    counted = share > 0
    mass = np.bincount(owner[counted], share[counted], len(failed))
    if average:
        moment = np.bincount(owner[counted], (share * mean)[counted], len(failed))
        return np.where(failed, np.nan, moment / mass)
    rest = np.where(np.isfinite(top), top_above + np.log(mass), 0.0)
    top[failed] = np.nan
    return extend(top) + rest if extended else top + rest

"""The chance that a study has not stopped before a look, given its statistic at that look.

The law of an earlier statistic given a later one is free of the parameter, and so is this chance:

    s_first = 1,    s_next(x) = E[s(X) where the study goes on at X | the next statistic is x]

It is smooth away from the boundaries, so a look needs about as many panels whatever its size.
"""

import math
from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from symcep.analysis.theory.stopping.moves import Move, Rotation
from symcep.analysis.theory.stopping.panels import NODES, ORDER, WEIGHTS, Polynomials, tabulate
from symcep.runtime import Floats

NEGLIGIBLE = 1e-12
# The panels beside a front are this many times its width, and each further one twice the last.
_FIRST_PANEL = 3.0
_PARTS_OF_NOISE = np.linspace(0, 1, 4)
# A singularity of this order is smooth enough to be left inside a panel.
_HIGHEST_ORDER = 7
# The Gauss rule, and beside it the same after a substitution that removes a root at either end.
_RULES = np.hstack([NODES, np.sin(np.pi / 2 * NODES) ** 2])
_RULE_WEIGHTS = np.hstack([WEIGHTS, WEIGHTS * np.pi / 2 * np.sin(np.pi * NODES)])


class _Kink(NamedTuple):
    """A singularity like size·|x − place|^order, on the side that faces 0."""

    place: float
    order: float
    size: float


class _Survival(NamedTuple):
    """A function on panels that cover the line in order.

    Attributes:
        fronts: The places and the widths of the steps that the last look's boundaries left.
    """

    panels: Polynomials
    kinks: list[_Kink]
    fronts: list[tuple[float, float]]


def stopping_parts(
    cuts: Floats, moves: Sequence[list[Move]], tolerance: float
) -> Iterator[Polynomials]:
    """For each look, s on the statistics at which the study stops there.

    Args:
        cuts: A row of four for each look. It goes on between the first two, and the last two.
        moves: Those that lead back to each look from the next, in the order of time.
        tolerance: For the last terms of a panel's series.
    """
    symmetric = np.hstack([-cuts[:, :1:-1], cuts[:, 2:]])
    even = bool(np.allclose(cuts, symmetric, rtol=1e-13, atol=0))
    now = _Survival(Polynomials.constant(-np.inf, np.inf, 1), [], [])
    for row, chain in zip((symmetric if even else cuts).tolist(), moves, strict=True):
        now, stopped = _cut(now, row)
        yield stopped
        if not np.count_nonzero(now.panels.powers):
            return
        for move in chain * (now.panels.left.size > 1):
            now = _Average(now, move).tabulated(tolerance, even)
    yield now.panels[now.panels.nonzero]


def _cut(before: _Survival, cuts: list[float]) -> tuple[_Survival, Polynomials]:
    """The function set to 0 where the study stops, and the part that is taken away."""
    jumps = [x for x in cuts if math.isfinite(x) and cuts.count(x) % 2]
    lefts = before.panels.left.tolist()
    edges = sorted({*lefts, *jumps})
    pieces = before.panels[[bisect(lefts, edge) - 1 for edge in edges]]
    pieces.layout[:2] = edges, [*edges[1:], np.inf]
    present = (abs(pieces.powers).sum(axis=0) > NEGLIGIBLE).tolist()
    alive = [there and bisect(cuts, x) % 2 == 1 for there, x in zip(present, edges, strict=True)]
    stopped = pieces[[place for place, there in enumerate(present) if there > alive[place]]]
    pieces.powers *= alive
    # Neighbours that are both 0 become one panel.
    running = pieces[[i for i in range(len(edges)) if not i or alive[i] or alive[i - 1]]]
    kinks = [kink for kink in before.kinks if bisect(cuts, kink.place) % 2]
    kinks += [_Kink(x, 0, 1) for x in jumps]
    return _Survival(running, kinks, [(x, 0) for x in jumps]), stopped


class _Average:
    """The mean of a function over one move back."""

    def __init__(self, before: _Survival, move: Move) -> None:
        self._before, self._move = before, move
        low, high = move.range
        self._noise_edges = edges = low + (high - low) * _PARTS_OF_NOISE
        self._noises = (edges[:-1] + (edges[1] - low) * NODES).ravel()
        logs = move.log_density(self._noises)
        masses = (np.exp(logs - (top := logs.max())).reshape(ORDER, -1) * WEIGHTS).ravel()
        total = masses.sum()
        self._masses, self._log_total = masses / total, top + math.log(total * (edges[1] - low))

    def tabulated(self, tolerance: float, even: bool) -> _Survival:
        """The mean as a function of the later statistic, which may be known to be `even`."""
        kinks, fronts = self._kinks(tolerance), self._fronts()
        edges = self._edges(sorted(kink.place for kink in kinks), fronts)
        if even:
            edges = [0, *(edge for edge in edges if edge > 0)]
        rooted = {kink.place for kink in kinks if kink.order % 1}
        outer = [high if high > 0 else low for low, high in pairwise(edges)]
        roots = [place if place in rooted else np.nan for place in outer]
        blur = min((width for _, width in fronts), default=edges[-1] - edges[0])
        panels = tabulate(
            lambda panels: self(panels.nodes.ravel()).reshape(ORDER, -1),
            Polynomials.over(*np.array([edges[:-1], edges[1:], roots, [0] * len(roots)])),
            # An error on a narrow panel weighs the less in the next mean.
            lambda panels: np.maximum(tolerance, tolerance * blur / (panels.right - panels.left)),
        )
        if even:
            panels = Polynomials.joined([panels.mirrored(), panels])
        limits = self._before.panels.powers[0]
        return _Survival(_with_limits(panels, limits[0], limits[-1]), kinks, fronts)

    def _kinks(self, tolerance: float) -> list[_Kink]:
        move, (own, own_order) = self._move, self._move.own_kink
        found = [_Kink(-own, own_order, 1), _Kink(own, own_order, 1)]
        for place, order, size in self._before.kinks:
            if fold := move.fold(place):
                found.append(_Kink(fold[0], order + move.smoothing, size * fold[1]))
        return [kink for kink in found if kink.order < _HIGHEST_ORDER and kink.size > tolerance]

    def _fronts(self) -> list[tuple[float, float]]:
        places, widths = np.array(self._before.fronts).reshape(-1, 2).T
        images = self._move.later(places[:, None], self._noises)
        centres = images @ self._masses
        widths = np.sqrt(widths**2 + (images - centres[:, None]) ** 2 @ self._masses)
        return list(zip(centres.tolist(), widths.tolist(), strict=True))

    def _edges(self, kinks: list[float], fronts: list[tuple[float, float]]) -> list[float]:
        """A mesh that is graded around the fronts, over all where the mean is not yet constant."""
        move, lefts = self._move, self._before.panels.left.tolist()
        ends = [move.later(x, noise) for x in (lefts[1], lefts[-1]) for noise in move.range]
        ends += [fold[0] for x in (lefts[1], lefts[-1]) if (fold := move.fold(x))]
        low, high = min(ends), max(ends)
        edges = {low, high, *(kink for kink in kinks if low < kink < high)}
        midway = [(a[0] + b[0]) / 2 for a, b in pairwise(fronts)]
        borders = [low, *midway, high]
        for (centre, width), *sides in zip(fronts, borders, borders[1:], strict=False):
            for border in sides:
                offset, step = 0.0, math.copysign(_FIRST_PANEL * width, border - centre)
                while abs(offset + step / 4) < abs(border - centre):
                    # An edge beside a kink would leave the next panel nearly singular.
                    edge, room = centre + offset, abs(step) / 4
                    if bisect(kinks, edge - room) == bisect(kinks, edge + room):
                        edges.add(edge)
                    offset, step = offset + step, 2 * step if offset else step
        return sorted(edges)

    def __call__(self, later: Floats) -> Floats:
        move, edges = self._move, self._before.panels.left[1:]
        if isinstance(move, Rotation) and move.dropped == 2 and later.min() * later.max() > 0:
            return self._without_memory(later, move)
        fixed = self._noise_edges[None].repeat(later.size, axis=0)
        breaks = np.concatenate([fixed, *move.noises(later[:, None], edges)], axis=1)
        breaks = np.fmax(np.fmin(breaks, move.range[1]), move.range[0])
        breaks.sort(axis=1)
        return self._integrals(later, breaks)

    def _without_memory(self, later: Floats, move: Rotation) -> Floats:
        """With 2 degrees of freedom a move that passes a point starts afresh from there."""
        edges = self._before.panels.left[1:] / move.kept
        points = np.concatenate([later, edges[edges * later[0] > 0]])
        order = np.argsort(-abs(points))
        points = points[order]
        (passing,) = move.noises(points[1:], points[:-1] * move.kept)
        breaks = np.fmin(self._noise_edges, np.append(np.inf, passing)[:, None])
        weights = -move.df * np.log(points / points[0])
        logs = np.log(np.maximum(self._integrals(points, breaks), 0)) + weights
        means = np.empty(points.size)
        means[order] = np.exp(np.logaddexp.accumulate(logs) - weights)
        return means[: later.size]

    def _integrals(self, later: Floats, breaks: Floats) -> Floats:
        """Integrate between each row's ordered noises, none of which lead across a panel's end."""
        move, source = self._move, self._before.panels
        lengths = breaks[:, 1:] - breaks[:, :-1]
        rows, _ = pairs = (lengths > 0).nonzero()
        starts, lengths = breaks[pairs], lengths[pairs]
        places = source.left[1:].searchsorted(move.earlier(later[rows], starts + lengths / 2))
        alive = np.flatnonzero(source.nonzero[places])
        rows, starts, lengths = rows[alive], starts[alive], lengths[alive]
        met, nodes, weights = source[places[alive]], NODES, WEIGHTS
        if np.count_nonzero(rooted := met.rooted):
            nodes, weights = (rule.take(rooted, axis=1) for rule in (_RULES, _RULE_WEIGHTS))
        noises = starts + lengths * nodes
        terms = np.exp(move.log_density(noises) - self._log_total)
        terms *= met(move.earlier(later[rows], noises))
        terms *= weights
        return np.bincount(rows, terms.sum(axis=0) * lengths, later.size).astype(float)


def _with_limits(panels: Polynomials, first: float, last: float) -> Polynomials:
    """Continue a function by its limits, which replace the outer panels that have reached them."""
    middles, variation = panels.powers[0], panels.variation
    start = int((abs(middles - first) + variation > NEGLIGIBLE).argmax())
    stop = middles.size - int((abs(middles - last) + variation > NEGLIGIBLE)[::-1].argmax())
    inner = panels[start : max(stop, start + 1)]
    below, above = (-np.inf, inner.left[0], first), (inner.right[-1], np.inf, last)
    return Polynomials.joined([Polynomials.constant(*below), inner, Polynomials.constant(*above)])

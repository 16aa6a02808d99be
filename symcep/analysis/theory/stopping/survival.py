"""The chance that a study has not stopped before a look, given its statistic at that look.

The law of an earlier statistic given a later one is free of the parameter, and so is this chance:

    s_first = 1,    s_next(x) = E[s(X) where the study goes on at X | the next statistic is x]

It is smooth away from the boundaries, so a look needs about as many panels whatever its size.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from symcep.analysis.theory.stopping.moves import Move, Rotation
from symcep.analysis.theory.stopping.panels import NODES, ORDER, WEIGHTS, Panels, tabulate
from symcep.runtime import Floats

NEGLIGIBLE = 1e-12
# Panels end at these distances from a boundary, in units of the blur that one look gives it.
_GRADING = np.append(0, 3.2 * (2.0 ** np.arange(1, 48) - 1))
_OFFSETS = np.append(-_GRADING[:0:-1], _GRADING)
_PARTS_OF_NOISE = np.linspace(0, 1, 4)
# A singularity of this order is smooth enough to be left inside a panel.
_HIGHEST_ORDER = 6
# The Gauss rule, and beside it the same after a substitution that removes a root at either end.
_RULES = np.hstack([NODES, np.sin(np.pi / 2 * NODES) ** 2])
_RULE_WEIGHTS = np.hstack([WEIGHTS, WEIGHTS * np.pi / 2 * np.sin(np.pi * NODES)])


@dataclass(frozen=True)
class _Survival:
    """A function on panels that cover the line in order.

    Attributes:
        kinks: Rows of the places, orders and rough sizes of its singularities.
        fronts: Rows of the places and the widths of the steps that the last boundaries left.
    """

    panels: Panels
    kinks: Floats
    fronts: Floats


def stopping_parts(
    cuts: Floats, moves: Sequence[Sequence[Move]], tolerance: float
) -> Iterator[Panels]:
    """For each look, s on the statistics at which the study stops there.

    Args:
        cuts: A row of four for each look. It goes on between the first two, and the last two.
        moves: Those that lead back to each look from the next, in the order of time.
        tolerance: For the last terms of a panel's series.
    """
    even = bool(np.allclose(*_paired(cuts), rtol=1e-13, atol=0))
    now = _Survival(Panels.constant(-np.inf, np.inf, 1), np.empty((3, 0)), np.empty((2, 0)))
    for row, chain in zip(cuts, moves, strict=False):
        now, stopped = _cut(now, np.append(-row[:1:-1], row[2:]) if even else row)
        yield stopped
        if not now.panels.powers.any():
            return
        for move in chain:
            now = _Average(now, move).tabulated(tolerance, even)
    yield now.panels[now.panels.powers.any(axis=0)]


def _paired(cuts: Floats) -> tuple[Floats, Floats]:
    """Cuts that are equal if the boundaries are symmetric about 0."""
    return cuts[:, 2:], -cuts[:, 1::-1]


def _cut(before: _Survival, row: Floats) -> tuple[_Survival, Panels]:
    """The function set to 0 where the study stops, and the part that is taken away."""
    jumps = np.array([x for x in row.tolist() if abs(x) < np.inf and (row == x).sum() % 2])
    edges = np.union1d(before.panels.left, jumps)
    pieces = before.panels[before.panels.left.searchsorted(edges, "right") - 1]
    pieces = replace(pieces, left=edges, right=np.append(edges[1:], np.inf))
    present = abs(pieces.powers).sum(axis=0) > NEGLIGIBLE
    going = row.searchsorted(edges, "right") % 2 == 1
    alive = present & going
    kept = np.append(True, alive[1:] | alive[:-1])
    running = replace(pieces, powers=pieces.powers * alive)[kept]
    running = replace(running, right=np.append(running.left[1:], np.inf))
    kinks = before.kinks[:, row.searchsorted(before.kinks[0]) % 2 == 1]
    kinks = np.hstack([kinks, [jumps, 0 * jumps, 0 * jumps + 1]])
    return _Survival(running, kinks, np.array([jumps, 0 * jumps])), pieces[present & ~going]


@dataclass(frozen=True)
class _Average:
    """The mean of a function over one move back."""

    before: _Survival
    move: Move

    @cached_property
    def _noise_edges(self) -> Floats:
        low, high = self.move.range
        edges: Floats = low + (high - low) * _PARTS_OF_NOISE
        return edges

    @cached_property
    def _rule(self) -> tuple[Floats, Floats, float]:
        """Noises, their probabilities, and the log of the density's constant."""
        edges = self._noise_edges
        noises = edges[:-1] + (edges[1] - edges[0]) * NODES
        logs = self.move.log_density(noises)
        masses = np.exp(logs - (top := logs.max())) * WEIGHTS
        total = masses.sum()
        return noises.ravel(), masses.ravel() / total, top + np.log(total * (edges[1] - edges[0]))

    def tabulated(self, tolerance: float, even: bool) -> _Survival:
        """The mean as a function of the later statistic, which may be known to be `even`."""
        source = self.before.panels
        if source.left.size == 1:
            return self.before
        kinks, fronts = self._kinks(tolerance), self._fronts()
        edges = self._edges(kinks[0], fronts)
        if even:
            edges = np.append(0, edges[edges > 0])
        # A root lies on the side of its kink that faces 0.
        outer = np.where(edges[1:] > 0, edges[1:], edges[:-1])
        roots = np.where((outer == kinks[0, kinks[1] % 1 > 0, None]).any(axis=0), outer, np.nan)
        blur = fronts[1].min() if fronts.size else edges[-1] - edges[0]
        panels = tabulate(
            lambda panels: self(panels.nodes.ravel()).reshape(ORDER, -1),
            Panels.over(edges[:-1], edges[1:], roots, np.zeros(outer.size, int)),
            lambda panels: tolerance * np.maximum(1, blur / (panels.right - panels.left)),
        )
        if even:
            panels = Panels.joined([panels.mirrored(), panels])
        return _Survival(_with_limits(panels, *source.powers[0, [0, -1]]), kinks, fronts)

    def _kinks(self, tolerance: float) -> Floats:
        places, orders, sizes = self.before.kinks
        own, order = self.move.own_kink
        if min(self.move.smoothing, order) >= _HIGHEST_ORDER:
            return np.empty((3, 0))
        noises, places = self.move.fold(places)
        if self.move.range[0] < 0:
            sizes = sizes * np.exp(self.move.log_density(noises))
        kinks = np.array([places, orders + self.move.smoothing, sizes])
        if order < _HIGHEST_ORDER:
            kinks = np.hstack([kinks, [[-own, own], [order, order], [1, 1]]])
        return kinks[
            :, np.isfinite(kinks[0]) & (kinks[1] < _HIGHEST_ORDER) & (kinks[2] > tolerance)
        ]

    def _fronts(self) -> Floats:
        (places, widths), (noises, masses, _) = self.before.fronts, self._rule
        images = self.move.later(places[:, None], noises)
        centres = images @ masses
        return np.array([centres, np.sqrt(widths**2 + (images - centres[:, None]) ** 2 @ masses)])

    def _edges(self, kinks: Floats, fronts: Floats) -> Floats:
        """A mesh that is graded around the fronts, over all where the mean is not yet constant."""
        ends = self.before.panels.left[[1, -1]]
        images = self.move.later(ends, self.move.range[:, None])
        images = np.append(images, self.move.fold(ends)[1])
        low, high = np.fmin.reduce(images), np.fmax.reduce(images)
        centres, widths = fronts[:, :, None]
        graded = centres + widths * _OFFSETS
        midway = np.concatenate([[[-np.inf]], (centres[1:] + centres[:-1]) / 2, [[np.inf]]])
        # An edge needs some room, in proportion to its panels.
        room = widths * (1 + abs(_OFFSETS) / 8)
        inside = (graded - room > low) & (graded + room < high)
        inside &= (graded > midway[:-1] + room * (_OFFSETS < 0)) & (
            graded < midway[1:] - room * (_OFFSETS > 0)
        )
        graded, room = graded[inside], room[inside]
        graded = graded[(abs(graded - kinks[:, None]) > room).all(axis=0)]
        return np.unique(np.concatenate([[low, high], graded, kinks.clip(low, high)]))

    def __call__(self, later: Floats) -> Floats:
        move, edges = self.move, self.before.panels.left[1:]
        if isinstance(move, Rotation) and move.dropped == 2 and later.min() * later.max() > 0:
            return self._without_memory(later, move)
        low, high = move.range
        fixed = np.broadcast_to(self._noise_edges, (later.size, _PARTS_OF_NOISE.size))
        breaks = np.hstack([fixed, *move.noises(later[:, None], edges)])
        breaks = np.fmax(np.fmin(breaks, high), low)
        breaks.sort(axis=1)
        return self._integrals(later, breaks)

    def _without_memory(self, later: Floats, move: Rotation) -> Floats:
        """With 2 degrees of freedom a move that passes a point starts afresh from there."""
        edges = self.before.panels.left[1:] / move.kept
        points = np.append(later, edges[edges * later[0] > 0])
        order = np.argsort(-abs(points))
        points = points[order]
        (passing,) = move.noises(points[1:], points[:-1] * move.kept)
        breaks = np.fmin(self._noise_edges, np.append(np.inf, passing)[:, None])
        weights = -move.df * np.log(points / points[0])
        logs = np.log(self._integrals(points, breaks).clip(0)) + weights
        means = np.empty(points.size)
        means[order] = np.exp(np.logaddexp.accumulate(logs) - weights)
        return means[: later.size]

    def _integrals(self, later: Floats, breaks: Floats) -> Floats:
        """Integrate between each row's ordered noises, none of which lead across a panel's end."""
        move, source = self.move, self.before.panels
        lengths = breaks[:, 1:] - breaks[:, :-1]
        rows, columns = (lengths > 0).nonzero()
        starts, lengths = breaks[rows, columns], lengths[rows, columns]
        places = source.left.searchsorted(move.earlier(later[rows], starts + lengths / 2)) - 1
        alive = source.powers.any(axis=0)[places].nonzero()[0]
        rows, starts, lengths, met = (
            rows[alive],
            starts[alive],
            lengths[alive],
            source[places[alive]],
        )
        nodes, weights = NODES, WEIGHTS
        if met.rooted.any():
            nodes, weights = (rule.take(met.rooted, axis=1) for rule in (_RULES, _RULE_WEIGHTS))
        noises = starts + lengths * nodes
        terms = np.exp(move.log_density(noises) - self._rule[2])
        terms *= met(move.earlier(later[rows], noises))
        terms *= weights
        return np.bincount(rows, terms.sum(axis=0) * lengths, later.size).astype(float)


def _with_limits(panels: Panels, first: float, last: float) -> Panels:
    """Continue a function by its limits, which replace the outer panels that have reached them."""
    middles, variation = panels.powers[0], panels.variation
    start = int((abs(middles - first) + variation > NEGLIGIBLE).argmax())
    stop = middles.size - int((abs(middles - last) + variation > NEGLIGIBLE)[::-1].argmax())
    inner = panels[start : max(stop, start + 1)]
    below, above = (-np.inf, inner.left[0], first), (inner.right[-1], np.inf, last)
    return Panels.joined([Panels.constant(*below), inner, Panels.constant(*above)])

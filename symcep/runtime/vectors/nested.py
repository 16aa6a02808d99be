"""The law of B for a pair with a continuous component, by nested level sets.

At a fixed outer component, {B ≤ b} is a level set in the inner one, whose conditional probability
is known. That is summed or integrated over the outer. The integrand has a square-root kink wherever
a level set appears or meets an end of the support, so the range is cut there.
"""

from functools import cache, lru_cache, partial, reduce
from typing import NamedTuple

import numpy as np

from symcep.runtime.arrays import Batch, Floats
from symcep.runtime.axis import Axis
from symcep.runtime.batches import INF, NAN, anywhere, apply_where
from symcep.runtime.extended import nearest
from symcep.runtime.fields import computed_once
from symcep.runtime.formulas.kernel import Kernel
from symcep.runtime.law_of_b.interface import LawOfB, LevelEquation, LevelSet, tie_width
from symcep.runtime.laws import Interval, Law, Setting, log_mass
from symcep.runtime.level_sets.cuts import LevelSets
from symcep.runtime.level_sets.densities import log_level_density
from symcep.runtime.level_sets.pieces import find_pieces
from symcep.runtime.roots import find_root
from symcep.runtime.vectors.description import OutOfReach, Section
from symcep.runtime.vectors.layout import Design
from symcep.runtime.vectors.outer import Integrands, integrals, span

# How far the outer's log density is followed down from its top: further for a small probability.
_DEPTHS, _SPARE_DEPTH = (45.0, 120.0, 750.0), 28.0
# The parts of a panel in the scan, the parts of a bracket, and how often that is divided.
_SCAN, _SECTIONS, _SECTIONINGS = 8, 128, 6
_MOST_KINKS, _MOST_OUTCOMES = 64, 2**17
# Relative errors: sought of a panel, bearable in the whole, and sought of a density.
_TOLERANCE, _BEARABLE, _DENSITY_TOLERANCE = 1e-11, 1e-9, 1e-9
_LEVEL_NOISE, _SMALL, _SAME_KINK = 1e-14, 1e-3, 1e-11
# The step of a difference in log B, and how far that with twice the step may be from it.
_STEP, _SMOOTH = 1e-3, 1e-4


class _Outer(NamedTuple):
    """One law of the pair. Both formulas take `arguments`, and the inner's then the outer value."""

    log_density: Kernel
    inner: Law
    arguments: tuple[Batch, ...]


class NestedLaw(LawOfB):
    """At a single design. The outer component is held as its coordinate on `Axis`, or if it is
    discrete as itself."""

    def __init__(self, design: Design, section: Section, truth: Design | None = None) -> None:
        """With a `truth`, there is one hypothesis: the law at those parameters."""
        (outer,) = (x for x in design.layout.components if x.name != section.inner)
        self._section, self._name, self._counted = section, outer.name, outer.discrete
        self._values = design.as_given()
        self._axis = Axis(*(np.float64(limit(self._values)) for limit in section.outer_support))
        arguments = tuple(self._values.values())
        self._laws = [
            _Outer(density, law, arguments)
            for density, law in zip(section.outer, (section.null, section.alternative), strict=True)
        ]
        if truth and section.likelihood:
            self._laws = [_Outer(*section.likelihood, tuple(truth.as_given().values()))]
        self._tails = lru_cache(256)(self._new_tails)
        self._edges, self._scan = cache(self._new_edges), cache(self._new_scan)

    def log_between(self, hypothesis: int, inner: LevelSet | None, outer: LevelSet | None) -> Batch:
        low, high = (
            self._tails(float(x.level if x else end))[hypothesis]
            for x, end in ((inner, -INF), (outer, INF))
        )
        found = high[0] - low[0] if high[0] < low[1] else low[1] - high[1]
        return np.float64(np.log(np.maximum(found, 0)))

    def highest_within(self, level_set: LevelSet) -> Batch:
        return np.minimum(level_set.level, self._top)

    def lowest_beyond(self, level_set: LevelSet) -> Batch:
        return np.maximum(level_set.level, self._bottom)

    def lowest(self, equation: LevelEquation, near: LevelSet | None = None) -> LevelSet:
        def residual(level: Batch) -> Batch:
            return np.float64(equation.residual(self, LevelSet(level)))

        low, high = (
            x - side * 10 * tie_width(x) for x, side in ((self._bottom, -1), (self._top, 1))
        )
        room = min((high - low) / 4, 0.01)
        start = np.clip(
            np.nan_to_num(near.level if near else 0.0, posinf=0, neginf=0), low + room, high - room
        )
        return LevelSet(find_root(residual, low, high, start, 1.0, tolerance=_TOLERANCE))

    def psi_prime(self, b: Batch) -> Batch:
        """ψ′(b) = −f1*(b)/f0*(ψ(b)), where f0*(b) = b·f1*(b)."""
        known = LevelSet(np.log(b))
        if b == INF or (b > 0 and not self._bottom <= known.level <= self._top):
            return np.float64(-0.0)
        partner = self.quantile(0, -self.log_odds(1, known), known)
        return -self._density(float(known.level)) / (b * self._density(float(partner.level)))

    def _new_tails(self, level: float) -> Floats:
        """P(log B ≤ level) and P(log B > level), in a row for each law."""
        if not np.isfinite(level):
            return np.tile(
                [level > 0, level < 0] if level == level else [NAN, NAN], (len(self._laws), 1)
            ).astype(float)
        for depth in _DEPTHS:
            found = self._total(partial(self._masses, level, depth), level, depth, _TOLERANCE)
            found = found.reshape(-1, 2)
            if found.min() > np.exp(_SPARE_DEPTH - depth) or not self._bottom < level < self._top:
                break
        # The two sides are found apart, so their sum shows whether any mass was missed.
        return np.where(abs(found.sum(1, keepdims=True) - 1) < _BEARABLE, found, NAN)

    def _masses(self, level: float, depth: float, w: Floats) -> Floats:
        sections = self._sections(w)
        level_set, rows = sections.level_set(np.float64(level)), []
        sides = [sections.between(None, level_set), sections.between(level_set, None)]
        if sections.folded:
            twice = 2 * sections.pieces[0].start
            sides = [
                [*side, *((twice - high, twice - low) for low, high in side)] for side in sides
            ]
        for law in self._laws:
            weight = self._log_weight(law, w)
            setting = sections.setting._replace(design=(*law.arguments, self._point(w)))
            for side in sides:
                found = apply_where(
                    weight > -depth, -INF, _log_mass, law.inner, setting, tuple(side)
                )
                rows.append(np.exp(weight + found))
        return np.array(rows)

    def _density(self, level: float) -> Batch:
        """The density of log B under H1."""

        def integrand(w: Floats) -> Floats:
            sections = self._sections(w)
            found = nearest(log_level_density(sections, sections.level_set(np.float64(level))))
            # Where B is level in the inner component, no cut there carries its density.
            flat = reduce(np.logical_or, (piece.flat for piece in sections.pieces))
            return np.exp(np.where(flat, NAN, found) + self._log_weight(self._laws[1], w))[None]

        if not self._bottom < level < self._top:
            return NAN
        small = self._tails(level).min()
        depth = next((x for x in _DEPTHS if small > np.exp(_SPARE_DEPTH - x)), _DEPTHS[-1])
        found = np.float64(self._total(integrand, level, depth, _DENSITY_TOLERANCE)[0])
        return found if np.isfinite(found) else self._slope_of_tail(level)

    def _slope_of_tail(self, level: float) -> Batch:
        """The same by Richardson's differences, where an inner density has a pole at a kink."""
        step = _STEP * min(1, self._top - level, level - self._bottom)
        side = self._tails(level)[1].argmin()
        near, far = (
            abs(self._tails(level + h)[1, side] - self._tails(level - h)[1, side]) / (2 * h)
            for h in (step, 2 * step)
        )
        return np.float64((4 * near - far) / 3 if abs(far / near - 1) < _SMOOTH else NAN)

    def _total(
        self, integrands: Integrands, level: float, depth: float, tolerance: float
    ) -> Floats:
        edges = self._edges(depth)
        if self._counted:
            return np.asarray(integrands(edges).sum(1))
        # Near an extreme of B, the small side of a level set feels the rounding of the level.
        noise = (
            _LEVEL_NOISE
            * max(abs(level), 1)
            / min(self._top - level, level - self._bottom, key=abs)
        )
        edges = np.union1d(edges, self._kinks(level, depth))
        return integrals(integrands, edges, lambda x: tolerance + abs(noise) * (x < _SMALL))

    def _point(self, w: Floats) -> Floats:
        return w if self._counted else np.asarray(self._axis.point(w))

    def _log_weight(self, law: _Outer, w: Floats) -> Floats:
        found = np.asarray(law.log_density.evaluate(self._point(w), law.arguments))
        return found if self._counted else found + self._axis.log_stretch(w)

    def _sections(self, w: Floats) -> LevelSets:
        section, values = self._section, {**self._values, self._name: self._point(w)}
        lower, upper = (limit(values) + np.float64(0) for limit in section.support)
        setting, laws = (
            Setting(tuple(values.values()), lower, upper, False),
            (section.null, section.alternative),
        )
        pieces = find_pieces(section.factor, laws, setting, values, has_atoms=False)
        if self._counted and any(anywhere(piece.flat) for piece in pieces):
            raise OutOfReach("B has atoms as well as a continuous part")
        return LevelSets(section.factor, laws, setting, pieces, False, False)

    def _limits(self, w: Floats) -> Floats:
        """The least and the greatest log B on each piece of each section; NaN for an empty one."""
        pieces = self._sections(w).pieces
        return np.array(
            [[np.where(p.start < p.end, x, NAN) + 0 * w for x in (p.least, p.most)] for p in pieces]
        )

    def _new_edges(self, depth: float) -> Floats:
        """The outcomes, or the ends of panels, on which the outer's laws have their mass."""
        hints = [np.float64(landmark(self._values)) for landmark in self._section.landmarks]
        spans = (
            span(law.log_density, law.arguments, self._axis, hints, depth, whole=self._counted)
            for law in self._laws
        )
        edges = np.unique(np.concatenate(list(spans)))
        if not self._counted:
            return edges
        if edges[-1] - edges[0] > _MOST_OUTCOMES:
            raise OutOfReach("there are too many outcomes")
        return np.arange(np.floor(edges[0]), np.ceil(edges[-1]) + 1)

    def _new_scan(self, depth: float) -> tuple[Floats, Floats]:
        """A grid, and the `_limits` on it. It holds the points at which B is locally extreme, so
        that no level set around one of them can hide between two others."""
        w = edges = self._edges(depth)
        if not self._counted:
            w = np.unique(np.linspace(edges[:-1], edges[1:], _SCAN + 1))
            limits = self._limits(w)
            for sign in (1, -1):
                w = np.r_[w, self._peaks(sign, w[: limits.shape[-1]], _highest(sign * limits))]
            w = np.unique(w)
        return w, self._limits(w)

    def _peaks(self, sign: int, w: Floats, heights: Floats) -> Floats:
        middle = heights[1:-1]
        raised = (middle >= heights[:-2]) & (middle >= heights[2:])
        places = np.flatnonzero(raised & (2 * middle - heights[:-2] - heights[2:] > _BEARABLE))
        low, high = w[places], w[places + 2]
        for _ in range(_SECTIONINGS - 2 if places.size else 0):
            grid = np.linspace(low, high, _SECTIONS + 1)
            best = _highest(sign * self._limits(grid.ravel())).reshape(grid.shape).argmax(0)
            low, high = (grid[np.clip(best + x, 0, _SECTIONS), range(len(best))] for x in (-1, 1))
        return (low + high) / 2

    def _kinks(self, level: float, depth: float) -> Floats:
        """Where the number of the level set's ends changes, by repeated division into many."""
        w, limits = self._scan(depth)
        grid = w[None]
        for left in range(_SECTIONINGS, -1, -1):
            ends = ((limits[:, 0] < level) & (level < limits[:, 1])).sum(0)
            kind = np.where(_highest(limits) <= level, -1, ends).reshape(grid.shape)
            row, place = (x[:_MOST_KINKS] for x in np.nonzero(np.diff(kind)))
            low, high = grid[row, place], grid[row, place + 1]
            if not (left and low.size):
                break
            grid = np.linspace(low, high, _SECTIONS + 1, axis=1)
            limits = self._limits(grid.ravel())
        # Rounding can show one kink as several, between which a density is all noise.
        kinks = np.sort(low + high) / 2
        return kinks[np.diff(kinks, prepend=-INF) > _SAME_KINK * np.maximum(abs(kinks), 1)]

    @computed_once
    def _top(self) -> float:
        return self._extreme(1)

    @computed_once
    def _bottom(self) -> float:
        return -self._extreme(-1)

    def _extreme(self, sign: int) -> float:
        """The supremum of ±log B, which is taken to be ∞ if it still rises where the scan ends."""
        heights = _highest(sign * self._scan(_DEPTHS[0])[1])
        ends, inner = heights[[0, -1]], heights[[1, -2]] if len(heights) > 1 else heights
        rising = (ends == heights.max()) & (ends - inner > _BEARABLE)
        if self._counted:
            rising &= self._edges(_DEPTHS[0])[[0, -1]] != self._axis
        return INF if rising.any() else heights.max()


def _highest(limits: Floats) -> Floats:
    """The greatest of each section's limits."""
    return np.asarray(np.fmax.reduce(limits, axis=(0, 1)))


def _log_mass(law: Law, setting: Setting, intervals: tuple[Interval, ...]) -> Batch:
    return nearest(log_mass(law, setting, intervals))

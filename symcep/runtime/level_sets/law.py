"""The law of B from level sets in doubles, and again in `Extended` numbers where those fail.

Doubles fail in three ways. A vague prior may put a cut beyond the largest of them. A cut may lie
nearer to the end of its piece, or in a narrower law, than they resolve. And when the hypotheses
are thousands of standard errors apart, the logs of their tails are too large to be compared.
"""

from collections.abc import Callable

import numpy as np

from symcep.runtime.arrays import Batch, Mask
from symcep.runtime.axis import Axis
from symcep.runtime.batches import INF, NAN, NO, YES, anywhere, apply_where, clamp, negated, where
from symcep.runtime.extended import Number, absolute, extend, nearest
from symcep.runtime.law_of_b.interface import LevelEquation, LevelSet
from symcep.runtime.level_sets.cuts import LevelSets
from symcep.runtime.level_sets.search import lowest_level_set
from symcep.runtime.level_sets.shape import Piece
from symcep.runtime.roots import find_root

_EDGE_OF_DOUBLES, _LOG_NEGLIGIBLE_MASS = 1e300, -650.0
# Nearer than this share of an end, a double leaves too few digits of the distance to it.
_NEAREST_SHARE = 1e-4
# Beyond these log odds, their rounding would pass a hundredth of the accuracy promised.
_LARGE_LOG_ODDS = 4000.0
# Log odds beyond which each law's remainder is one tail, and a step of log B that would show in a.
_APART, _VISIBLE_STEP = 12.0, 5e-12
# The logs of the least distance that `Extended` numbers hold from 0, and from another number.
_REACH_FROM_ZERO, _REACH_FROM_OTHERS = 1e6, 690.0
_LEAST_RESIDUAL = 1e-13


class LevelSetLaw(LevelSets):
    """Level sets in doubles, which are NaN where doubles cannot place a cut that matters."""

    def level_set(
        self, level: Batch, near: LevelSet | None = None, strict: bool = False
    ) -> LevelSet:
        return self.placed(super().level_set(level, near, strict))

    def lowest(self, equation: LevelEquation, near: LevelSet | None = None) -> LevelSet:
        return self.placed(lowest_level_set(self, equation, near or self.unknown()))

    def resolves(self, level_set: LevelSet, log_odds: Number) -> Mask:
        apart = (log_odds > _APART) & (log_odds < INF) & (not self.discrete)
        blurred: Mask = apart & (log_odds > _LARGE_LOG_ODDS)
        if anywhere(apart):
            for piece, cut in zip(self.pieces, level_set.cuts, strict=True):
                asked = apart & negated(blurred) & (piece.start < cut) & (cut < piece.end)
                blurred = apply_where(asked, blurred, _steps_visibly, self, nearest(cut))
        return negated(blurred)

    def refined(self) -> "LevelSetLaw | None":
        laws, setting, pieces = self.laws, self.setting, self.pieces
        return _ExtendedLaw(self.factor, laws, setting, pieces, self.has_atoms, self.discrete)

    def placed(
        self, found: LevelSet, given: Batch = NAN, log_negligible: float = _LOG_NEGLIGIBLE_MASS
    ) -> LevelSet:
        """The set, or NaN if doubles cannot place it. A cut at `given` is exact."""
        if self.discrete:
            return found
        lost: Mask = NO
        for piece, cut in zip(self.pieces, found.cuts, strict=True):
            for side, end in enumerate(piece[:2]):
                inward, limit = 1 - 2 * side, self.setting.end if side else self.setting.start
                gap = _NEAREST_SHARE * absolute(end) + 1 / _EDGE_OF_DOUBLES
                edge = where(gap < INF, end + inward * gap, -inward * _EDGE_OF_DOUBLES)
                if not anywhere(beside := cut > edge if side else cut < edge):
                    continue
                between = (piece.least < found.level) & (found.level < piece.most)
                if len(self.pieces) == 1:
                    # Where B has reached its limit in doubles, only the cut tells sets apart.
                    between = (piece.least <= found.level) & (found.level <= piece.most)
                    between = between & (absolute(found.level) < INF)
                crossed = between | ((piece.start < cut) & (cut < piece.end))
                # Beside a smooth turning point, the cut is no less sure than the level.
                beside = (
                    beside & crossed & (cut != given) & ((end == limit) | (piece.errors[side] > 0))
                )
                far = beside & (end == limit)
                mass = apply_where(far, np.float64(0), _log_mass_beyond, self, edge, side)
                lost = lost | (beside & (mass > log_negligible))
        return found.replaced_where(lost, self.unknown()) if anywhere(lost) else found


class _ExtendedLaw(LevelSetLaw):
    """The same, with each cut refined in `Extended` numbers, on a log scale within its piece."""

    def root(
        self, piece: Piece, hint: Number, function: Callable[..., Batch], *arguments: object
    ) -> Number:
        rough = nearest(super().root(piece, hint, function, *arguments))
        if self.discrete:
            return rough
        axis = Axis(piece.start, piece.end)
        lower, upper = (
            where((end == 0) | (absolute(end) == INF), _REACH_FROM_ZERO, _REACH_FROM_OTHERS)
            for end in axis
        )
        inside = clamp(rough, np.nextafter(piece.start, INF), np.nextafter(piece.end, -INF))
        origin = clamp(axis.coordinate(inside), -_REACH_FROM_OTHERS + 1, _REACH_FROM_OTHERS - 1)
        # Doubles are dense near 0, so a shift from the rough root has digits to spare.
        step = clamp(
            absolute(axis.coordinate(np.nextafter(inside, piece.guess)) - origin), 1e-14, 1.0
        )
        ends, problem = (-lower - origin, upper - origin), (axis, origin, function, arguments)
        shift = find_root(_shifted, *ends, 0.0, 8 * step, problem, tolerance=_LEAST_RESIDUAL)
        t = where(shift >= ends[1], piece.end, axis.point(extend(origin) + shift))
        return where(shift == shift, where(shift <= ends[0], piece.start, t), NAN)

    def odds_tolerance(self, log_odds: Number) -> Batch:
        return super().odds_tolerance(clamp(nearest(log_odds), -_APART, _APART))

    def resolves(self, level_set: LevelSet, log_odds: Number) -> Mask:
        return YES

    def refined(self) -> None:
        return None

    def placed(self, found: LevelSet, given: Batch = NAN, log_negligible: float = 0) -> LevelSet:
        return found


def _shifted(
    shift: Batch,
    axis: Axis,
    origin: Batch,
    function: Callable[..., Batch],
    arguments: tuple[object, ...],
) -> Batch:
    return function(axis.point(extend(origin) + shift), *arguments)


def _steps_visibly(law: LevelSets, cut: Batch) -> Mask:
    """Whether the law is so narrow that log B moves between two doubles."""
    return absolute(law.setting.attempt(law.factor.slope, cut) * np.spacing(cut)) > _VISIBLE_STEP


def _log_mass_beyond(law: LevelSets, edge: Batch, side: int) -> Batch:
    first, second = (law.setting.attempt(x.log_sf if side else x.log_cdf, edge) for x in law.laws)
    return np.fmax(first, second)

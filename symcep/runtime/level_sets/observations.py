"""What depends on where an observed statistic lies among the pieces."""

import numpy as np

from symcep.runtime.arrays import Batch, Mask
from symcep.runtime.batches import NAN, NO, anywhere, apply_where, negated, where
from symcep.runtime.extended import absolute, nearest
from symcep.runtime.formulas.evaluation import AccuracyError
from symcep.runtime.law_of_b.interface import LevelSet, tie_width
from symcep.runtime.level_sets.cuts import LevelSets
from symcep.runtime.level_sets.law import LevelSetLaw

# Shares of a tie: the rounding of a level, and a distance from a limit at which it may matter.
_ROUNDING, _NEAR_LIMIT = 2e-4, 100
_MOST_DOUBT = 1e-3
# Within the rounding of a break, log B moves by less than this unless it jumps.
_LEAST_JUMP = 1e-3


def level_beside_breaks(law: LevelSets, t: Batch, level: Batch) -> Batch:
    """log B(t), unless t is a break at which the formula gives the limit from neither side.

    Where two supports meet, the formula counts both or neither, as their ends happen to round. A
    single point has no probability, so it takes the B of the piece that it lies in.
    """
    found = level
    fits: Mask = NO
    for piece in law.pieces:
        inside = (piece.start <= t) & (t <= piece.end) & (piece.start < piece.end)
        for end, error, limit in zip(piece[:2], piece.errors, piece.limits, strict=True):
            if anywhere(beside := inside & (absolute(t - end) < error)):
                fits = fits | (
                    beside & ((level == limit) | (absolute(level - limit) < _LEAST_JUMP))
                )
                found = where(beside, limit, found)
    return where(fits, level, found)


def pvalue_at(law: LevelSetLaw, t: Batch, level: Batch) -> Batch:
    """P0(B ≤ B(t)), where `level` is log B(t)."""
    found = law.placed(law.through(t, level), t)
    pvalue = np.exp(nearest(law.log_between(0, None, found)))
    if law.discrete or len(law.pieces) == 1:
        return pvalue
    levelled: Mask = NO
    on_atom: Mask = NO
    for piece, cut in zip(law.pieces, found.cuts, strict=True):
        on_atom = on_atom | (piece.flat & (piece.start <= t) & (t <= piece.end))
        for limit in piece.limits:
            levelled = levelled | (
                (absolute(limit - level) < _NEAR_LIMIT * tie_width(level)) & (cut != t)
            )
    doubt = apply_where(levelled & negated(on_atom), np.float64(0), _doubtful_mass, law, t, found)
    if anywhere(doubt > _MOST_DOUBT * pvalue):
        raise AccuracyError(
            "B is constant to within rounding around this statistic, so the outcomes with a smaller"
            " B cannot be told in doubles; `symcep value` gives the p-value"
        )
    return pvalue


def _doubtful_mass(law: LevelSets, t: Batch, found: LevelSet) -> Batch:
    """The mass, on pieces other than that of t, whose log B is that of t to within rounding."""
    sides = []
    for sign in (-1, 1):
        moved = law.through(t, found.level + sign * _ROUNDING * tie_width(found.level))
        triples = zip(law.pieces, found.cuts, moved.cuts, strict=True)
        sides.append(LevelSet(NAN, tuple(where(p.flat, old, new) for p, old, new in triples)))
    return np.exp(nearest(law.log_between(0, *sides)))

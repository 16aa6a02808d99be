"""ψ′, from the density of B: a sum of m1/|slope of log B| over the points at one level."""

import numpy as np
from scipy import special

from symcep.runtime.arrays import Batch
from symcep.runtime.batches import INF, NAN, apply_where, clamp, negated, where
from symcep.runtime.extended import Number, absolute, extend, maximum, nearest
from symcep.runtime.functions.logarithms import log_add_exp
from symcep.runtime.law_of_b.interface import LevelSet, tie_width
from symcep.runtime.level_sets.cuts import LOG_TWO, LevelSets
from symcep.runtime.level_sets.law import LevelSetLaw

# B = 0 and ∞ are approached, not reached: this level is beyond any double's, with digits to spare.
_FARTHEST_LEVEL = 2000.0
# A distance from the level of a peak or a trough, within which log B is a parabola.
_NEAR_TURN = 3e-6
# The most that a parabola's product may change, and the least depth that places a cut.
_MOST_CHANGE, _LEAST_DEPTH = 1e-4, 1e-7
_SMALLEST_SLOPE = 1e-290


def psi_prime(law: LevelSetLaw, b: Batch) -> Batch:
    """ψ′(b) = −f1*(b)/f0*(ψ(b)), where f0*(b) = b·f1*(b)."""
    level = clamp(np.log(b), -_FARTHEST_LEVEL, _FARTHEST_LEVEL)
    for piece in law.pieces:
        # At a level that B only approaches, take the slope from the side on which it does.
        for limit, end, side in ((piece.most, piece.top, -1), (piece.least, piece.bottom, 1)):
            approached = (absolute(end) == INF) & (absolute(level - limit) < tie_width(limit))
            level = where(approached & negated(piece.flat), limit + side * tie_width(limit), level)
    known = law.level_set(level)
    log_odds = -law.log_odds(1, known)
    # In either tail, the rounding of a huge log probability would pass into the densities' ratio.
    resolved = law.resolves(known, absolute(log_odds))
    partner = law.quantile(0, where(resolved, log_odds, NAN), known)
    # The density at a far cut matters however little mass lies beyond it.
    partner = law.placed(partner, log_negligible=-INF)
    here, there = log_level_density(law, known), log_level_density(law, partner)
    for sign in (1, -1):
        turn = _extreme_turn(law, sign)
        near = (law, sign, turn, partner.level, there, special.log_expit(-sign * nearest(log_odds)))
        close = absolute(turn - partner.level) < _parabolic_depth(turn)
        there = apply_where(close, there, _log_density_near_turn, *near)
    found = -np.exp(nearest(where(absolute(here) == INF, here, here - there - level)))
    return where(np.isnan(known.level) | np.isnan(partner.level), NAN, found)


def log_level_density(law: LevelSets, at: LevelSet) -> Number:
    """The log density of log B under H1."""
    found: Number = -INF
    for piece, cut in zip(law.pieces, at.cuts, strict=True):
        reached = (piece.least <= at.level) & (at.level <= piece.most) & (absolute(cut) < INF)
        reached = reached | ((piece.start < cut) & (cut < piece.end))
        for limit, end in ((piece.most, piece.top), (piece.least, piece.bottom)):
            reached = reached & ((cut != end) | (absolute(limit) < INF))
        absent: Number = -INF
        weight = apply_where(reached & negated(piece.flat), absent, _log_weight, law, cut)
        atom = piece.flat & (piece.most == at.level)
        found = where(atom | (found == INF), INF, log_add_exp(found, weight))
    return found


def _log_weight(law: LevelSets, t: Number) -> Number:
    log_density = law.setting.evaluate(law.laws[1].log_density, t)
    slope = law.setting.evaluate(law.factor.slope, t)
    slope = apply_where(absolute(slope) < _SMALLEST_SLOPE, slope, _extended_slope, law, t)
    found: Number = log_density - np.log(absolute(slope)) + law.folded * LOG_TWO
    return where(log_density == -INF, -INF, found)


def _extended_slope(law: LevelSets, t: Number) -> Number:
    return law.setting.evaluate(law.factor.slope, extend(t))


def _extreme_turn(law: LevelSets, sign: int) -> Batch:
    """The highest level (sign 1) or the lowest (−1) if B turns smoothly there, and else NaN."""
    found: Batch = NAN
    record: Batch = -INF
    for piece in law.pieces:
        level, edge = (piece.most, piece.top) if sign > 0 else (piece.least, piece.bottom)
        error = where(edge == piece.start, *piece.errors)
        turns = (law.setting.start < edge) & (edge < law.setting.end) & (error == 0)
        better = sign * level > record
        found = where(better, where(turns, level, NAN), found)
        record = where(better, sign * level, record)
    return found


def _parabolic_depth(turn: Batch) -> Batch:
    """A turn near 0 has shallow flanks, and one far from 0 lies where the densities are steep."""
    return _NEAR_TURN * np.minimum(
        absolute(turn), np.maximum(1 / absolute(turn), 1e-6 * absolute(turn))
    )


def _log_density_near_turn(
    law: LevelSets, sign: int, turn: Batch, level: Batch, direct: Number, log_tail: Batch
) -> Number:
    """`log_level_density` where log B is too flat for its level to fix the cuts.

    There log B is a parabola, so the density times the tail beyond the level is all but constant.
    That product is extrapolated from two levels further out. If it varies, B has a plateau there,
    and the `direct` density serves as long as the level still places the cuts on both sides.
    """
    depth = _parabolic_depth(turn)

    def log_product(multiple: int) -> Number:
        at = LevelSets.level_set(law, turn - sign * multiple * depth)
        return log_level_density(law, at) + law.log_between(
            0, *((at, None) if sign > 0 else (None, at))
        )

    first, distance = log_product(1), absolute(turn - level)
    change = log_product(2) - first
    placed = law.folded or distance > _LEAST_DEPTH * maximum(1.0, absolute(turn))
    extrapolated = first + change * (distance / depth - 1) - log_tail
    return where(absolute(change) < _MOST_CHANGE, extrapolated, where(placed, direct, NAN))

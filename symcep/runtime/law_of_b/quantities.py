"""F0, F1, their inverses and the pairing ψ, as functions of batches."""

from collections.abc import Callable
from itertools import permutations

import numpy as np
from scipy import special

from symcep.runtime.batches import INF, NAN, Batch, apply_where, clamp, pick
from symcep.runtime.law_of_b.levels import Cuts, LawOfB, tie_width
from symcep.runtime.law_of_b.quantiles import quantile
from symcep.runtime.law_of_b.remote import BALANCED, imbalance, is_remote
from symcep.runtime.law_of_b.shape import Piece
from symcep.runtime.laws import Law

# B = 0 and ∞ are approached, not reached: this level is beyond any double's, with digits to spare.
_FARTHEST_LEVEL = 2000.0
# Relative distances from the level of a peak or a trough.
_NEAR_TURN = 1e-4
_NEAREST_TO_TURN = 1e-11


def _log_odds(law_of_b: LawOfB, law: Law, b: Batch) -> Batch:
    return law_of_b.log_odds(law, law_of_b.cuts(np.log(b)), np.log(b))


def _below(law_of_b: LawOfB, law: Law, b: Batch) -> Batch:
    return np.exp(special.log_expit(_log_odds(law_of_b, law, b)))


def _above(law_of_b: LawOfB, law: Law, b: Batch) -> Batch:
    return np.exp(special.log_expit(-_log_odds(law_of_b, law, b)))


def _inverse(law_of_b: LawOfB, law: Law, log_odds: Batch) -> Batch:
    return np.exp(quantile(law_of_b, law, log_odds)[0])


def _partner(law_of_b: LawOfB, given: Law, sought: Law, b: Batch) -> Batch:
    """The value whose upper tail under `sought` is the lower tail of b under `given`."""
    level = np.log(b)
    known = level, law_of_b.cuts(level)
    log_odds = law_of_b.log_odds(given, known[1], level)
    found = quantile(law_of_b, sought, -log_odds, known[1])
    if given is law_of_b.null:
        left = apply_where(
            is_remote(law_of_b, -log_odds), BALANCED, imbalance, law_of_b, found, known
        )
        return np.exp(found[0] + left.gap / left.by_r)
    left = apply_where(is_remote(law_of_b, log_odds), BALANCED, imbalance, law_of_b, known, found)
    return np.exp(found[0] + left.gap / left.by_a)


def _conditioning_statistic(law_of_b: LawOfB, b: Batch) -> Batch:
    return np.minimum(b, _partner(law_of_b, law_of_b.null, law_of_b.alternative, b))


def _psi_slope(law_of_b: LawOfB, b: Batch) -> Batch:
    """ψ′(b) = −f1*(b)/f0*(ψ(b)), where f0*(b) = b·f1*(b)."""
    level = clamp(np.log(b), -_FARTHEST_LEVEL, _FARTHEST_LEVEL)
    for piece in law_of_b.pieces:
        # At a level that B only approaches, take the slope from the side on which it does.
        for limit, end, side in _ends_of(piece):
            approached = (abs(end) == INF) & (abs(level - limit) < tie_width(limit))
            level = pick(approached, limit + side * tie_width(limit), level)
    cuts = law_of_b.cuts(level)
    here = _log_level_density(law_of_b, level, cuts)
    log_odds = -law_of_b.log_odds(law_of_b.alternative, cuts)
    partner, cuts = quantile(law_of_b, law_of_b.null, log_odds)
    there = _log_level_density(law_of_b, partner, cuts)
    for sign in (1, -1):
        turn = _extreme_turn(law_of_b, sign)
        close = abs(turn - partner) < _NEAR_TURN * abs(turn)
        near = (law_of_b, sign, turn, partner, cuts, special.log_expit(-sign * log_odds))
        there = apply_where(close, there, _log_density_near_turn, *near)
    return -np.exp(pick(abs(here) == INF, here, here - level - there))


def _ends_of(piece: Piece) -> tuple[tuple[Batch, Batch, int], ...]:
    """The highest and the lowest level, each with its end, and the sign of a move inward."""
    top, bottom = (pick(piece.rising, *pair) for pair in permutations((piece.end, piece.start)))
    return (piece.most, top, -1), (piece.least, bottom, 1)


def _extreme_turn(law_of_b: LawOfB, sign: int) -> Batch:
    """The highest level (sign 1) or the lowest (−1) if B turns smoothly there, and else NaN."""
    setting, found, record = law_of_b.setting, NAN, -INF
    for piece in law_of_b.pieces:
        level, edge, _ = _ends_of(piece)[sign < 0]
        turns = (setting.start < edge) & (edge < setting.end) & (not law_of_b.factor.breaks)
        better = sign * level > record
        found = pick(better, pick(turns, level, NAN), found)
        record = pick(better, sign * level, record)
    return found


def _log_density_near_turn(
    law_of_b: LawOfB, sign: int, turn: Batch, level: Batch, cuts: Cuts, log_tail: Batch
) -> Batch:
    """`_log_level_density` where log B is too flat for its level to fix the cuts.

    There log B is a parabola, so the density times the tail beyond the level is constant: cuts
    that are a little off, or further out, serve as well if their own tail is used.
    """
    nearest = turn - sign * _NEAREST_TO_TURN * abs(turn)
    too_near = sign * level > sign * nearest
    level, cuts = (
        pick(too_near, nearest, level),
        apply_where(too_near, cuts, LawOfB.cuts, law_of_b, nearest),
    )
    own_tail = law_of_b.log_between(law_of_b.null, *((cuts, None) if sign > 0 else (None, cuts)))
    return _log_level_density(law_of_b, level, cuts) + own_tail - log_tail


def _log_level_density(law_of_b: LawOfB, level: Batch, cuts: Cuts) -> Batch:
    """The log density of log B under H1: Σ m1/|slope of log B| over the points at this level."""
    found = -INF
    for piece, cut in zip(law_of_b.pieces, cuts, strict=True):
        reached = (piece.least <= level) & (level <= piece.most) & (abs(cut) < INF)
        for limit, end, _ in _ends_of(piece):
            reached = reached & ((cut != end) | (abs(limit) < INF))
        weight = apply_where(reached, -INF, LawOfB.log_weight, law_of_b, law_of_b.alternative, cut)
        atom = law_of_b.atomic & (piece.least == level) & (level == piece.most)
        found = np.logaddexp(found, pick(atom, INF, weight))
    return found


def pvalue_at(law_of_b: LawOfB, t: Batch, level: Batch) -> Batch:
    """P0(B ≤ B(t)), where `level` is log B(t)."""
    return np.exp(law_of_b.log_between(law_of_b.null, None, law_of_b.cuts_through(t, level)))


PAIRED: dict[str, Callable[[LawOfB, Batch], Batch]] = {
    "psi": lambda laws, b: _partner(laws, laws.alternative, laws.null, b),
    "psi_inverse": lambda laws, b: _partner(laws, laws.null, laws.alternative, b),
    "psi_prime": _psi_slope,
    "conditioning_statistic": _conditioning_statistic,
}
OF_B: dict[str, Callable[[LawOfB, Batch], Batch]] = {
    "cdf0": lambda laws, b: _below(laws, laws.null, b),
    "cdf1": lambda laws, b: _below(laws, laws.alternative, b),
    "sf0": lambda laws, b: _above(laws, laws.null, b),
    "sf1": lambda laws, b: _above(laws, laws.alternative, b),
    **PAIRED,
}
OF_PROBABILITY: dict[str, Callable[[LawOfB, Batch], Batch]] = {
    "cdf0_inverse": lambda laws, p: _inverse(laws, laws.null, special.logit(p)),
    "cdf1_inverse": lambda laws, p: _inverse(laws, laws.alternative, special.logit(p)),
    "sf0_inverse": lambda laws, p: _inverse(laws, laws.null, -special.logit(p)),
    "sf1_inverse": lambda laws, p: _inverse(laws, laws.alternative, -special.logit(p)),
}

"""The search for the level of B at which an equation in its probabilities holds.

Each piece is searched along the statistic, where the problem is smooth even at a peak, and where a
discrete one ends at an outcome.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from symcep.runtime.batches import INF, NAN, NO, Batch, apply_where, clamp, negated, pick
from symcep.runtime.extended import anywhere
from symcep.runtime.law_of_b.levels import Cuts, LawOfB, tie_width
from symcep.runtime.law_of_b.shape import search_start
from symcep.runtime.laws import Law
from symcep.runtime.roots import find_root

# A larger correction to a level cannot be put down to rounding.
_MOST_POLISH = 1e-5
# A search that leaves more of the excess than this has met a jump.
_SOLVED = 1e-11
_MODERATE_LOG_ODDS, _LOG_LEAST_MASS = 20.0, -750.0


class Excess(NamedTuple):
    """`function(law_of_b, cuts, level, *arguments)`, which grows with the level set.

    The level is None, or is given to make up for rounding in the cuts.
    """

    law_of_b: LawOfB
    function: Callable[..., Batch]
    arguments: tuple[Any, ...]

    def at(self, cuts: Cuts, level: Batch = None) -> Batch:
        return self.function(self.law_of_b, cuts, level, *self.arguments)


def quantile(
    law_of_b: LawOfB, law: Law, log_odds: Batch, near: Cuts | None = None
) -> tuple[Batch, Cuts]:
    """The lowest level whose level set has at least these log odds, and that set's cuts."""
    goal = log_odds - tie_width(log_odds) if law_of_b.atomic else log_odds
    found = (goal, tuple(goal for _ in law_of_b.pieces))
    found = apply_where(goal == -INF, found, _extreme_level, law_of_b, False)
    found = apply_where(goal == INF, found, _extreme_level, law_of_b, True)
    excess = Excess(law_of_b, _odds_above, (law, goal))
    level, cuts = apply_where(abs(goal) < INF, found, lowest_level, excess, near)
    if len(cuts) == 1 and anywhere(abs(goal) > _MODERATE_LOG_ODDS):
        # A lone cut is where the goal puts it, however little mass lies beyond.
        law_of_b.placed(pick(abs(goal) < -_LOG_LEAST_MASS, level, NAN), cuts, _LOG_LEAST_MASS)
    return polished(Excess(law_of_b, _odds_above, (law, log_odds)), level, cuts), cuts


def _odds_above(law_of_b: LawOfB, cuts: Cuts, level: Batch, law: Law, goal: Batch) -> Batch:
    return law_of_b.log_odds(law, cuts, level) - goal


def _extreme_level(law_of_b: LawOfB, highest: bool) -> tuple[Batch, Cuts]:
    if highest:
        return law_of_b.highest_within(law_of_b.everything()), law_of_b.everything()
    level = law_of_b.lowest_beyond(law_of_b.nothing())
    return level, law_of_b.cuts(level) if law_of_b.atomic else law_of_b.nothing()


def polished(excess: Excess, level: Batch, cuts: Cuts) -> Batch:
    """The `lowest_level`, moved, unless an atom, to the root between two doubles."""
    pieces = excess.law_of_b.pieces
    if not excess.law_of_b.steep:
        return level
    here, above = (excess.at(cuts, level + shift) for shift in (0, _MOST_POLISH))
    share = here / (above - here)
    movable = abs(share) < 1
    for piece in pieces:
        movable = movable & ((piece.least != level) | (piece.most != level))
    top = reduce(np.fmax, (piece.most for piece in pieces))
    return pick(movable, clamp(level - share * _MOST_POLISH, -INF, top), level)


def lowest_level(excess: Excess, near: Cuts | None) -> tuple[Batch, Cuts]:
    """The lowest level at which the excess is at least 0, and its cuts, sought `near` others."""
    law_of_b = excess.law_of_b
    near = near or tuple(NAN for _ in law_of_b.pieces)
    level, cuts, settled = INF, law_of_b.everything(), NO
    for place, piece in enumerate(law_of_b.pieces):
        # Where B levels off, only a search along that piece can place its cut.
        ceiling = level if law_of_b.atomic or not place else level + tie_width(level)
        open_ = negated(settled) & (piece.start < piece.end) & (piece.least < ceiling)
        like = tuple(pick(level < INF, *pair) for pair in zip(cuts, near, strict=True))
        new, new_cuts, solved = apply_where(
            open_, (level, cuts, NO), _lowest_in, excess, place, like
        )
        better = (negated(new > level) | solved) & (new != INF)
        level, settled = pick(better, new, level), settled | solved
        cuts = tuple(pick(better, *pair) for pair in zip(new_cuts, cuts, strict=True))
    if law_of_b.atomic and not law_of_b.setting.discrete:
        # A search that met the jump at an atom stopped within a tie of it.
        for piece in law_of_b.pieces:
            met = (piece.least == piece.most) & (abs(piece.most - level) < 2 * tie_width(level))
            level = pick(met, piece.most, level)
        cuts = law_of_b.cuts(level)
    return level, law_of_b.placed(level, cuts)


def _lowest_in(excess: Excess, place: int, like: Cuts) -> tuple[Batch, Cuts, Batch]:
    """`lowest_level` among one piece's levels (∞ if none), and whether no other can be better."""
    law_of_b, piece = excess.law_of_b, excess.law_of_b.pieces[place]
    if len(law_of_b.pieces) == 1 and not law_of_b.atomic:
        return _search_along(excess, place, like)
    # A search among finitely many outcomes tries the ends itself, if it has to.
    listed = (piece.end - piece.start < INF) & law_of_b.setting.discrete
    blank = (INF, like, NO)
    found = apply_where(listed, blank, _search_along, excess, place, like)
    result: tuple[Batch, Cuts, Batch] = apply_where(
        negated(listed), found, _from_ends, excess, place, like
    )
    return result


def _from_ends(excess: Excess, place: int, like: Cuts) -> tuple[Batch, Cuts, Batch]:
    """`_search_along`, if the piece's lowest and highest levels do not settle the matter."""
    law_of_b, piece = excess.law_of_b, excess.law_of_b.pieces[place]
    # Unless it is flat, a piece only approaches B = 0.
    attained = (piece.least > -INF) | (piece.most == -INF)
    bottom = apply_where(attained, law_of_b.nothing(), LawOfB.cuts, law_of_b, piece.least)
    at_bottom = attained & (excess.at(bottom) >= 0)
    at_top = excess.at(law_of_b.cuts(piece.most)) >= 0
    found = (pick(at_bottom, piece.least, INF), bottom, NO)
    result: tuple[Batch, Cuts, Batch] = apply_where(
        at_top & negated(at_bottom), found, _search_along, excess, place, like
    )
    return result


def _search_along(excess: Excess, place: int, like: Cuts) -> tuple[Batch, Cuts, Batch]:
    law_of_b = excess.law_of_b
    piece, discrete = law_of_b.pieces[place], law_of_b.setting.discrete
    search = (piece.start + discrete, piece.end, *search_start(piece, like[place], discrete))
    t = find_root(_excess_along, *search, (excess, place, like), whole=discrete)
    if discrete:
        t = t + piece.rising
        level = apply_where((piece.start < t) & (t <= piece.end), INF, LawOfB.level_at, law_of_b, t)
        return level, law_of_b.cuts_through(t, level, like, place), NO
    if len(law_of_b.pieces) == 1:
        level = law_of_b.level_at(t)
        return level, law_of_b.cuts_through(t, level), NO
    inside = (piece.start < t) & (t < piece.end) & negated(law_of_b.atomic)
    # B may fall to 0 only beyond the last double. The level there then bounds the answer.
    beyond = (t == pick(piece.rising, piece.start, piece.end)) & (piece.least == -INF)
    t = pick(beyond, np.nextafter(t, piece.guess), t)
    level = law_of_b.level_at(t)
    cuts = law_of_b.cuts_through(t, level, like, place)
    # The piece may not reach as high as was assumed.
    short = (t == pick(piece.rising, piece.end, piece.start)) & (piece.most == INF)
    left = apply_where(inside, INF, Excess.at, excess, cuts)
    return pick(short, INF, level), cuts, abs(left) < _SOLVED


def _excess_along(t: Batch, excess: Excess, place: int, like: Cuts) -> Batch:
    law_of_b, piece = excess.law_of_b, excess.law_of_b.pieces[place]
    if len(law_of_b.pieces) == 1 and not law_of_b.atomic:
        cuts: Cuts = (t,)
    else:
        level = clamp(law_of_b.level_at(t), piece.least, piece.most)
        cuts = law_of_b.cuts_through(t, level, like, place)
    return pick(piece.rising, 1.0, -1.0) * excess.at(cuts)

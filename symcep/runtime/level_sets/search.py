"""The search for the level set at which an equation in its probabilities holds.

Each piece is searched along the statistic, where the problem is smooth even at a peak, and where a
discrete one ends at an outcome.
"""

import numpy as np

from symcep.runtime.arrays import Batch, Mask
from symcep.runtime.batches import INF, NO, apply_where, clamp, negated, where
from symcep.runtime.extended import Number, absolute, nearest
from symcep.runtime.law_of_b.interface import LevelEquation, LevelSet, tie_width
from symcep.runtime.level_sets.cuts import LevelSets

# A search that leaves a larger residual than this has met a jump.
_SOLVED = 1e-11


def lowest_level_set(law: LevelSets, equation: LevelEquation, near: LevelSet) -> LevelSet:
    """See `LawOfB.lowest`."""
    best = law.whole()
    settled: Mask = NO
    for place, piece in enumerate(law.pieces):
        # Where B levels off, only a search along that piece can place its cut.
        ceiling = best.level if law.discrete or not place else best.level + tie_width(best.level)
        open_ = negated(settled) & (piece.start < piece.end) & (piece.least < ceiling)
        like = near.replaced_where(best.level < INF, best)
        blank: tuple[LevelSet, Mask] = best, NO
        new, solved = apply_where(open_, blank, _lowest_in, law, equation, place, like)
        better = (negated(new.level > best.level) | solved) & (new.level != INF)
        best, settled = best.replaced_where(better, new), settled | solved | np.isnan(new.level)
    if not law.has_atoms or law.discrete:
        return best
    # A search that met the jump at an atom may have stopped just short of it.
    met: Mask = NO
    for piece in law.pieces:
        met = met | (piece.flat & (absolute(piece.most - best.level) <= tie_width(best.level)))
    return apply_where(met & negated(settled), best, LevelSets.level_set, law, best.level)


def _lowest_in(
    law: LevelSets, equation: LevelEquation, place: int, like: LevelSet
) -> tuple[LevelSet, Mask]:
    """The lowest set among one piece's levels (∞ if none), and whether no other can be better."""
    piece, problem = law.pieces[place], (law, equation, place, like)
    if len(law.pieces) == 1 and not law.has_atoms:
        return _search_along(*problem)
    # A search among finitely many outcomes tries the ends itself, if it has to.
    listed = (piece.end - piece.start < INF) & law.discrete
    blank: tuple[LevelSet, Mask] = like._replace(level=INF), NO
    found = apply_where(listed, blank, _search_along, *problem)
    return apply_where(negated(listed), found, _from_ends, *problem)


def _from_ends(
    law: LevelSets, equation: LevelEquation, place: int, like: LevelSet
) -> tuple[LevelSet, Mask]:
    """`_search_along`, if the piece's lowest and highest levels do not settle the matter."""
    piece = law.pieces[place]
    # Unless it is flat, a piece only approaches B = 0.
    attained = (piece.least > -INF) | (piece.most == -INF)
    bottom = apply_where(attained, law.empty(), LevelSets.level_set, law, piece.least)
    at_bottom = attained & (equation.residual(law, bottom) >= -equation.slack)
    # An atom at the top belongs to a piece of its own.
    top = LevelSets.level_set(law, piece.most, strict=not law.discrete)
    at_top = equation.residual(law, top)
    blank: tuple[LevelSet, Mask] = bottom._replace(level=where(at_bottom, bottom.level, INF)), NO
    inside = negated(at_top < -equation.slack) & negated(at_bottom)
    if law.has_atoms and not law.discrete:
        # If the piece's whole mass is just enough, a gap in the range of B must not be crossed.
        exhausted = inside & (at_top <= equation.slack)
        blank, inside = (blank[0].replaced_where(exhausted, top), NO), inside & negated(exhausted)
    return apply_where(inside, blank, _search_along, law, equation, place, like)


def _search_along(
    law: LevelSets, equation: LevelEquation, place: int, like: LevelSet
) -> tuple[LevelSet, Mask]:
    piece = law.pieces[place]
    t = law.root(piece, like.cuts[place], _residual_along, law, equation, place, like)
    if law.discrete:
        t = t + where(piece.rising, 1.0, 0.0)
        level = apply_where((piece.start < t) & (t <= piece.end), INF, LevelSets.level_at, law, t)
        return law.through(t, level, like, place), NO
    if len(law.pieces) == 1:
        return law.through(t, law.level_at(t)), NO
    inside = (piece.start < t) & (t < piece.end)
    # B may fall to 0 only beyond the last double. The level there then bounds the answer.
    beyond = (t == piece.bottom) & (piece.least == -INF)
    t = where(beyond, np.nextafter(nearest(t), piece.guess), t)
    found = _through(law, t, place, like)
    # The piece may not reach as high as was assumed.
    short = (t == piece.top) & (piece.most == INF)
    left = apply_where(inside, INF, LevelEquation.residual, equation, law, found)
    return found._replace(level=where(short, INF, found.level)), absolute(left) < _SOLVED


def _through(law: LevelSets, t: Number, place: int, like: LevelSet) -> LevelSet:
    """The level set with a cut at t. Beside a break, the formula may be the next piece's."""
    piece, level = law.pieces[place], law.level_at(t)
    if law.factor.breaks:
        for end, error, limit in zip(piece[:2], piece.errors, piece.limits, strict=True):
            level = where((absolute(t - end) < error) & (absolute(limit) < INF), limit, level)
    return law.through(t, clamp(level, piece.least, piece.most), like, place)


def _residual_along(
    t: Number, law: LevelSets, equation: LevelEquation, place: int, like: LevelSet
) -> Batch:
    lone = len(law.pieces) == 1 and not law.has_atoms
    residual = equation.residual(
        law, LevelSet(0.0, (t,)) if lone else _through(law, t, place, like)
    )
    return where(law.pieces[place].rising, 1.0, -1.0) * (residual + equation.slack * law.discrete)

"""The law of B under each hypothesis, from its level sets on the statistic's scale.

A *level* is a value of log B. A level set {B ≤ b} is held as one *cut* in each piece: its part of
the piece lies before the cut if B rises there, and after it if not. A probability is held as its
log odds, which keep their relative precision in both tails.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import special

from symcep.runtime.lanes import INF, LARGEST, NAN, NO, Lane, clamp, negated, only_where, pick
from symcep.runtime.laws import Interval, Law, Setting, log_mass
from symcep.runtime.pieces import BayesFactor, Piece, search_start
from symcep.runtime.regions import Region, joined
from symcep.runtime.roots import Known, find_root

Cuts: TypeAlias = tuple[Lane, ...]
_Side: TypeAlias = tuple[Cuts | None, Cuts | None]

TIE = 1e-11
"""Levels this close, relative to max(1, |level|), are one atom. It serves for log odds too."""

_LOG_TWO = np.log(2)
# A larger correction to a level cannot be put down to rounding.
_MOST_POLISH = 1e-5
# Up to this probability, the complement loses too few digits to be worth computing afresh.
_LOG_NEARLY_ALL = np.log(31 / 32)


def tie_width(level: Lane) -> Lane:
    """How far from `level` another may be and still tie with it."""
    return TIE * pick(abs(level) < INF, clamp(abs(level), 1.0, INF), 0.0)


class LawOfB(NamedTuple):
    """B and its two laws at some designs. `atomic` says whether B may have atoms."""

    factor: BayesFactor
    null: Law
    alternative: Law
    setting: Setting
    pieces: tuple[Piece, ...]
    atomic: bool

    @property
    def folded(self) -> bool:
        """Whether the pieces cover only the half of the range above a centre of symmetry."""
        return self.factor.centre is not None

    @property
    def steep(self) -> bool:
        """Whether B may change much between neighbouring doubles, as where a support ends."""
        return bool(self.factor.breaks) and not self.setting.discrete

    def level_at(self, t: Lane) -> Lane:
        """log B at t, or its limit if t is infinite."""
        return self.setting.evaluate(self.factor.log_b01, t)

    def cuts(self, level: Lane, hint: Lane = NAN, *, strict: bool = False) -> Cuts:
        """The cuts of {log B ≤ level}, or of {log B < level}. One may lie near `hint`."""
        found: list[Lane] = []
        for piece in self.pieces:
            found.append(self._cut(piece, level, hint, strict))
            # B is nearly symmetric about a turning point.
            hint = pick(hint > piece.end, hint, 2 * piece.end - found[-1])
        return tuple(found)

    def cuts_through(self, t: Lane, level: Lane) -> Cuts:
        """The cuts of {B ≤ B(t)}, where `level` is log B(t). One of them is t itself."""
        if self.folded:
            t = self.pieces[0].start + abs(t - self.pieces[0].start)
        found = []
        for piece in self.pieces:
            inside = (piece.start <= t) & (t <= piece.end)
            hint = pick(inside, t, 2 * pick(t < piece.start, piece.start, piece.end) - t)
            unknown = self.atomic or negated(inside)
            found.append(only_where(unknown, t, LawOfB._cut, self, piece, level, hint, False))
        return tuple(found)

    def _cut(self, piece: Piece, level: Lane, hint: Lane, strict: bool) -> Lane:
        slack = tie_width(level) if self.atomic else 0.0
        if self.atomic:
            bound = level - slack if strict else level + slack
            everything = piece.most < bound if strict else piece.most <= bound
            nothing = piece.least >= bound if strict else piece.least > bound
            if self.setting.discrete:
                level = clamp(bound, -LARGEST, LARGEST)
            else:
                # Only a flat piece can tie: elsewhere an end of the piece is a single point.
                nothing = nothing | (piece.least >= level - slack)
                everything = everything | ((piece.most <= level + slack) & negated(nothing))
        else:
            everything, nothing = piece.most <= level, piece.least >= level
        edge = pick(everything ^ piece.rising, piece.start, piece.end)
        crosses = negated(everything | nothing) & (piece.start < piece.end) & (level == level)
        edge = pick(level == level, edge, NAN)
        return only_where(crosses, edge, LawOfB._crossing, self, piece, level, hint)

    def _crossing(self, piece: Piece, level: Lane, hint: Lane) -> Lane:
        discrete = self.setting.discrete
        arguments = (self.factor, self.setting, level, pick(piece.rising, 1.0, -1.0))
        guess, step = search_start(piece, hint, discrete)
        if discrete:
            # A hint is seldom more than an outcome or two away.
            step = pick(guess == np.ceil(hint), 1.0, step)
        search = (piece.start + discrete, piece.end, guess, step)
        known = Known() if discrete else self._nearer_end(piece, level)
        return find_root(_height, *search, arguments, whole=discrete, known=known)

    def _nearer_end(self, piece: Piece, level: Lane) -> Known:
        """`_height` at the end of the piece that is nearer in level, if that end is finite."""
        up, down = piece.most - level, level - piece.least
        at_end = piece.rising ^ (up > down)
        end, height = pick(at_end, piece.end, piece.start), pick(up > down, down, up)
        end = pick((abs(end) < INF) & (height < INF), end, NAN)
        turns = (self.setting.start < end) & (end < self.setting.end) & (not self.steep)
        return Known(end, pick(at_end, height, -height), pick(turns, 0.0, NAN))

    def everything(self) -> Cuts:
        """The cuts of the whole range."""
        return tuple(pick(piece.rising, piece.end, piece.start) for piece in self.pieces)

    def nothing(self) -> Cuts:
        """The cuts of the empty set."""
        return tuple(pick(piece.rising, piece.start, piece.end) for piece in self.pieces)

    def between(self, inner: Cuts | None, outer: Cuts | None) -> list[Interval]:
        """The intervals of the level set `outer` (None: all) less those of `inner` (None: none)."""
        ends = zip(self.pieces, inner or self.nothing(), outer or self.everything(), strict=True)
        return [(pick(p.rising, x, y), pick(p.rising, y, x)) for p, x, y in ends]

    def log_between(self, law: Law, inner: Cuts | None, outer: Cuts | None) -> Lane:
        """The log probability of `between(inner, outer)`."""
        found = log_mass(law, self.setting, joined(self.between(inner, outer)))
        return clamp(found + _LOG_TWO, -INF, np.float64(0)) if self.folded else found

    def log_odds(self, law: Law, cuts: Cuts, level: Lane = None) -> Lane:
        """The log odds of a level set. Its `level`, if given, makes up for rounding in the cuts."""
        sides = (None, cuts), (cuts, None)
        if law.summed:
            # Sum the side with fewer outcomes.
            inside, outside = (sum(np.fmax(y - x, 0) for x, y in self.between(*s)) for s in sides)
            found = -only_where(outside < inside, NAN, LawOfB._log_odds_of, self, law, *sides[::-1])
            return only_where(outside >= inside, found, LawOfB._log_odds_of, self, law, *sides)
        plain = len(cuts) == 1 and not isinstance(self.pieces[0].rising, np.ndarray)
        tail = (self.pieces[0].start < cuts[0]) & (cuts[0] < self.pieces[0].end) if plain else NO
        found = only_where(tail, NAN, LawOfB._log_odds_of_tail, self, law, cuts)
        found = only_where(negated(tail), found, LawOfB._log_odds_of, self, law, *sides)
        if level is None or not self.steep:
            return found
        log_spread = special.log_expit(found) + special.log_expit(-found)
        for piece, cut in zip(self.pieces, cuts, strict=True):
            within = (piece.start < cut) & (cut < piece.end) & (abs(found) < INF)
            found = found + only_where(within, 0.0, _missed, self, law, cut, level, log_spread)
        return found

    def log_weight(self, law: Law, t: Lane) -> Lane:
        """What the point t adds to the density of log B: the log of its density over |slope|."""
        log_density = self.setting.evaluate(law.log_density, t)
        slope = self.setting.evaluate(self.factor.slope, t)
        found = log_density - np.log(abs(slope)) + self.folded * _LOG_TWO
        return pick(log_density == -INF, -INF, found)

    def _log_odds_of(self, law: Law, side: _Side, rest: _Side) -> Lane:
        return self._log_odds_from(self.log_between(law, *side), law, rest)

    def _log_odds_of_tail(self, law: Law, cuts: Cuts) -> Lane:
        """With one piece, a single tail serves. That with less mass is most likely enough."""
        rising = bool(self.pieces[0].rising)
        upper = self.folded or rising != (law is self.null)
        log_p = self.setting.evaluate(law.log_sf if upper else law.log_cdf, cuts[0])
        log_p = clamp(log_p + _LOG_TWO, -INF, 0.0) if self.folded else log_p
        if upper == rising:
            return -self._log_odds_from(log_p, law, (None, cuts))
        return self._log_odds_from(log_p, law, (cuts, None))

    def _log_odds_from(self, log_p: Lane, law: Law, rest: _Side) -> Lane:
        afresh = (LawOfB.log_between, self, law, *rest)
        return log_p - only_where(log_p > _LOG_NEARLY_ALL, np.log1p(-np.exp(log_p)), *afresh)

    def region(self, inner: Cuts | None, outer: Cuts | None, shape: tuple[int, ...]) -> Region:
        """`between(inner, outer)` for the caller, with both halves of a symmetric range."""
        intervals = self.between(inner, outer)
        if self.folded:
            twice = 2 * self.pieces[0].start
            intervals[:0] = [(twice - high, twice - low) for low, high in reversed(intervals)]
        extent = (self.setting.start, self.setting.end)
        return Region.of_intervals(intervals, extent, shape, self.setting.discrete)

    def highest_within(self, cuts: Cuts) -> Lane:
        """The supremum of log B on a level set, or NaN if that is empty."""
        return reduce(np.fmax, self._levels_beside(cuts, inside=True))

    def lowest_beyond(self, cuts: Cuts) -> Lane:
        """The infimum of log B outside a level set, or NaN if nothing is outside."""
        return reduce(np.fmin, self._levels_beside(cuts, inside=False))

    def _levels_beside(self, cuts: Cuts, *, inside: bool) -> list[Lane]:
        levels = []
        for piece, cut in zip(self.pieces, cuts, strict=True):
            after = negated(piece.rising) if inside else piece.rising
            occupied = pick(after, cut < piece.end, cut > piece.start)
            t = cut + after if self.setting.discrete else cut
            # At an edge B may jump, but the piece knows its own limit there.
            limit = piece.most if inside else piece.least
            known = (cut == pick(after, piece.start, piece.end)) & (abs(cut) < INF)
            unknown = occupied & negated(known)
            levels.append(only_where(unknown, pick(occupied, limit, NAN), LawOfB.level_at, self, t))
        return levels

    def quantile(self, law: Law, log_odds: Lane, near: Cuts | None = None) -> tuple[Lane, Cuts]:
        """The lowest level whose level set has at least these log odds, and that set's cuts."""
        goal = log_odds - tie_width(log_odds) if self.atomic else log_odds
        found = (goal, tuple(goal for _ in self.pieces))
        found = only_where(goal == -INF, found, LawOfB._extreme, self, False)
        found = only_where(goal == INF, found, LawOfB._extreme, self, True)
        search = (self, _odds_above, (law, goal), near)
        level, cuts = only_where(abs(goal) < INF, found, LawOfB.lowest, *search)
        return self.polished(level, cuts, _odds_above, (law, log_odds)), cuts

    def polished(
        self, level: Lane, cuts: Cuts, excess: Callable[..., Lane], arguments: tuple[Any, ...]
    ) -> Lane:
        """The level from `lowest`, moved, unless an atom, to the root between two doubles."""
        if not self.steep:
            return level
        here, above = (excess(self, cuts, *arguments, level + h) for h in (0, _MOST_POLISH))
        share = here / (above - here)
        movable = abs(share) < 1
        for piece in self.pieces:
            movable = movable & ((piece.least != level) | (piece.most != level))
        top = reduce(np.fmax, (piece.most for piece in self.pieces))
        return pick(movable, clamp(level - share * _MOST_POLISH, -INF, top), level)

    def _extreme(self, highest: bool) -> tuple[Lane, Cuts]:
        if highest:
            return self.highest_within(self.everything()), self.everything()
        level = self.lowest_beyond(self.nothing())
        return level, self.cuts(level) if self.atomic else self.nothing()

    def lowest(
        self, excess: Callable[..., Lane], arguments: tuple[Any, ...], near: Cuts | None
    ) -> tuple[Lane, Cuts]:
        """The lowest level at which `excess(self, cuts, *arguments)`, which grows with it, is ≥ 0.

        Each piece is searched along the statistic, where the problem is smooth even at a peak, and
        where a discrete one ends at an outcome. The search starts at the cuts `near`.
        """
        level, cuts, settled = INF, self.everything(), NO
        for place in range(len(self.pieces)):
            piece = self.pieces[place]
            hint = pick(level < INF, cuts[place], near[place] if near else NAN)
            open_ = negated(settled) & (piece.start < piece.end) & (piece.least < level)
            search = (self, place, excess, arguments, hint)
            new, new_cuts, settled = only_where(open_, (level, cuts, settled), _lowest_in, *search)
            better = negated(new > level) & (new != INF)
            level = pick(better, new, level)
            cuts = tuple(pick(better, *pair) for pair in zip(new_cuts, cuts, strict=True))
        if self.atomic and not self.setting.discrete:
            # A search that met the jump at an atom stopped within a tie of it.
            for piece in self.pieces:
                met = (piece.least == piece.most) & (abs(piece.most - level) < 2 * tie_width(level))
                level = pick(met, piece.most, level)
            cuts = self.cuts(level)
        return level, cuts


def _height(t: Lane, factor: BayesFactor, setting: Setting, level: Lane, sign: Lane) -> Lane:
    return sign * (setting.evaluate(factor.log_b01, t) - level)


def _missed(law_of_b: LawOfB, law: Law, cut: Lane, level: Lane, log_spread: Lane) -> Lane:
    """The log odds between a cut and the true end of its level set, to first order."""
    rate = np.exp(law_of_b.log_weight(law, cut) - log_spread)
    return pick(rate < INF, rate * (level - law_of_b.level_at(cut)), 0.0)


def _odds_above(law_of_b: LawOfB, cuts: Cuts, law: Law, goal: Lane, level: Lane = None) -> Lane:
    return law_of_b.log_odds(law, cuts, level) - goal


def _lowest_in(
    law_of_b: LawOfB, place: int, excess: Callable[..., Lane], arguments: Any, hint: Lane
) -> tuple[Lane, Cuts, Lane]:
    """`LawOfB.lowest` among one piece's levels (∞ if none), and whether no other can be lower."""
    piece = law_of_b.pieces[place]
    search = (law_of_b, place, excess, arguments, hint)
    if len(law_of_b.pieces) == 1 and not law_of_b.atomic:
        return _search_along(*search)
    # Unless it is flat, a piece only approaches B = 0.
    attained = (piece.least > -INF) | (piece.most == -INF)
    bottom = only_where(attained, law_of_b.nothing(), LawOfB.cuts, law_of_b, piece.least)
    at_bottom = attained & (excess(law_of_b, bottom, *arguments) >= 0)
    at_top = excess(law_of_b, law_of_b.cuts(piece.most), *arguments) >= 0
    found = (pick(at_bottom, piece.least, INF), bottom, NO)
    result: tuple[Lane, Cuts, Lane] = only_where(
        at_top & negated(at_bottom), found, _search_along, *search
    )
    return result


def _search_along(
    law_of_b: LawOfB, place: int, excess: Callable[..., Lane], arguments: Any, hint: Lane
) -> tuple[Lane, Cuts, Lane]:
    piece, discrete = law_of_b.pieces[place], law_of_b.setting.discrete
    search = (piece.start + discrete, piece.end, *search_start(piece, hint, discrete))
    t = find_root(_excess_along, *search, (law_of_b, place, excess, arguments), whole=discrete)
    if discrete:
        t = t + piece.rising
    inside = (piece.start < t) & (t < piece.end)
    if len(law_of_b.pieces) > 1 and not discrete:
        # B may fall to 0 only beyond the last double. The level there then bounds the answer.
        beyond = (t == pick(piece.rising, piece.start, piece.end)) & (piece.least == -INF)
        t = pick(beyond, np.nextafter(t, piece.guess), t)
    level = law_of_b.level_at(t)
    cuts = law_of_b.cuts_through(t, level)
    if len(law_of_b.pieces) > 1:
        # The piece may not reach as high as was assumed.
        short = (t == pick(piece.rising, piece.end, piece.start)) & (piece.most == INF)
        level = pick(short, INF, level)
    return level, cuts, inside & negated(law_of_b.atomic)


def _excess_along(
    t: Lane, law_of_b: LawOfB, place: int, excess: Callable[..., Lane], arguments: Any
) -> Lane:
    piece = law_of_b.pieces[place]
    if len(law_of_b.pieces) == 1 and not law_of_b.atomic:
        cuts = (t,)
    else:
        level = law_of_b.level_at(t)
        cuts = law_of_b.cuts_through(t, clamp(level, piece.least, piece.most))
    return pick(piece.rising, 1.0, -1.0) * excess(law_of_b, cuts, *arguments)

"""The law of B under each hypothesis, from its level sets on the statistic's scale.

A *level* is a value of log B. A level set {B ≤ b} is held as one *cut* in each piece: its part of
the piece lies before the cut if B rises there, and after it if not. A probability is held as its
log odds, which keep their relative precision in both tails.
"""

from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import special

from symcep.runtime.batches import INF, LARGEST, NAN, Batch, apply_where, clamp, negated, pick
from symcep.runtime.extended import anywhere
from symcep.runtime.law_of_b.shape import BayesFactor, Piece, search_start
from symcep.runtime.laws import Interval, Law, Setting, log_mass
from symcep.runtime.regions import Region, joined
from symcep.runtime.roots import find_root

Cuts: TypeAlias = tuple[Batch, ...]
_Side: TypeAlias = tuple[Cuts | None, Cuts | None]

TIE = 1e-11
"""Levels this close, relative to max(1, |level|), are one atom. It serves for log odds too."""

_LOG_TWO = np.log(2)
# Up to this probability, the complement loses too few digits to be worth computing afresh.
_LOG_NEARLY_ALL = np.log(31 / 32)
_EDGE_OF_DOUBLES = 1e300
# Nearer than this share of an end, a double leaves too few digits of the distance to it.
_NEAREST_SHARE = 1e-5
_LOG_NEGLIGIBLE = -25.0
_NESTED_WORK = 100_000
_FAR_STATISTIC, _LOG_RANGE_OF_DOUBLES = 1e3, 750.0


class BeyondDoubles(Exception):
    """A cut that matters lies where doubles cannot place it."""


def tie_width(level: Batch) -> Batch:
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
    watchful: bool = False

    def watched(self) -> "LawOfB":
        """The same, but raising `BeyondDoubles` where another scale of the statistic would help."""
        return self if self.atomic or self.folded else LawOfB(*self[:-1], watchful=True)

    @property
    def folded(self) -> bool:
        """Whether the pieces cover only the half of the range above a centre of symmetry."""
        return self.factor.centre is not None

    @property
    def steep(self) -> bool:
        """Whether B may change much between neighbouring doubles, as where a support ends."""
        return bool(self.factor.breaks) and not self.setting.discrete

    def level_at(self, t: Batch) -> Batch:
        """log B at t, or its limit if t is infinite."""
        return self.setting.evaluate(self.factor.log_b01, t)

    def cuts(self, level: Batch, hint: Batch = NAN, *, strict: bool = False) -> Cuts:
        """The cuts of {log B ≤ level}, or of {log B < level}. One may lie near `hint`."""
        found: list[Batch] = []
        for piece in self.pieces:
            found.append(self._cut(piece, level, hint, strict))
            # B is nearly symmetric about a turning point.
            hint = pick(hint > piece.end, hint, 2 * piece.end - found[-1])
        return self.placed(level, tuple(found))

    def placed(self, level: Batch, cuts: Cuts, log_negligible: float = _LOG_NEGLIGIBLE) -> Cuts:
        """The cuts, unless a watchful law finds mass beyond one that doubles cannot place."""
        if not self.watchful:
            return cuts
        for end, inward in ((self.setting.start, 1), (self.setting.end, -1)):
            gap = _NEAREST_SHARE * abs(end) + 1 / _EDGE_OF_DOUBLES
            edge = pick(gap < INF, end + inward * gap, -inward * _EDGE_OF_DOUBLES)
            for piece, cut in zip(self.pieces, cuts, strict=True):
                if not anywhere(outside := cut < edge if inward > 0 else cut > edge):
                    continue
                reached = (piece.least <= level) & (level <= piece.most) & (abs(level) < INF)
                beyond = apply_where(outside & reached, -INF, _log_mass_beyond, self, edge, inward)
                if anywhere(beyond > log_negligible):
                    raise BeyondDoubles
        return cuts

    def cuts_through(self, t: Batch, level: Batch, like: Cuts | None = None, own: int = 0) -> Cuts:
        """The cuts of {B ≤ B(t)}, where `level` is log B(t). One of them is t itself.

        They are sought in the proportions of the cuts `like`, among which t has the place `own`.
        """
        if self.folded:
            t = self.pieces[0].start + abs(t - self.pieces[0].start)
        found = []
        for place, piece in enumerate(self.pieces):
            inside = (piece.start <= t) & (t <= piece.end)
            turn = pick(t < piece.start, piece.start, piece.end)
            hint = turn + (t - turn) * (like[place] - turn) / (like[own] - turn) if like else NAN
            hint = pick((piece.start < hint) & (hint < piece.end), hint, 2 * turn - t)
            hint = pick(inside, t, hint)
            if self.atomic:
                # Other values tie with t only among outcomes, at a break or on a flat piece.
                sloped = (piece.least < piece.most) & (not self.setting.discrete)
                inside = sloped & (piece.start < t) & (t < piece.end)
            unknown = negated(inside)
            found.append(apply_where(unknown, t, LawOfB._cut, self, piece, level, hint, False))
        return tuple(found)

    def _cut(self, piece: Piece, level: Batch, hint: Batch, strict: bool) -> Batch:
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
        return apply_where(crosses, edge, LawOfB._crossing, self, piece, level, hint)

    def _crossing(self, piece: Piece, level: Batch, hint: Batch) -> Batch:
        discrete = self.setting.discrete
        arguments = (self.factor, self.setting, level, pick(piece.rising, 1.0, -1.0))
        search = (piece.start + discrete, piece.end, *search_start(piece, hint, discrete))
        return find_root(_height, *search, arguments, whole=discrete)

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

    def log_between(self, law: Law, inner: Cuts | None, outer: Cuts | None) -> Batch:
        """The log probability of `between(inner, outer)`."""
        found = log_mass(law, self.setting, joined(self.between(inner, outer)))
        return clamp(found + _LOG_TWO, -INF, np.float64(0)) if self.folded else found

    def log_odds(self, law: Law, cuts: Cuts, level: Batch = None) -> Batch:
        """The log odds of a level set. Its `level`, if given, makes up for rounding in the cuts."""
        sides, piece = ((None, cuts), (cuts, None)), self.pieces[0]
        if law.summed:
            # Sum the side with fewer outcomes.
            inside, outside = (sum(np.fmax(y - x, 0) for x, y in self.between(*s)) for s in sides)
            found = -apply_where(
                outside < inside, NAN, LawOfB._log_odds_of, self, law, *sides[::-1]
            )
            return apply_where(outside >= inside, found, LawOfB._log_odds_of, self, law, *sides)
        plain = len(cuts) == 1 and not isinstance(piece.rising, np.ndarray)
        if plain and not anywhere(negated((piece.start < cuts[0]) & (cuts[0] < piece.end))):
            found = self._log_odds_of_tail(law, cuts)
        else:
            found = self._log_odds_of(law, *sides)
        if level is None or not self.steep:
            return found
        log_spread = special.log_expit(found) + special.log_expit(-found)
        for piece, cut in zip(self.pieces, cuts, strict=True):
            within = (piece.start < cut) & (cut < piece.end) & (abs(found) < INF)
            found = found + apply_where(within, 0.0, _missed, self, law, cut, level, log_spread)
        return found

    def log_weight(self, law: Law, t: Batch) -> Batch:
        """What the point t adds to the density of log B: the log of its density over |slope|."""
        log_density = self.setting.evaluate(law.log_density, t)
        slope = self.setting.evaluate(self.factor.slope, t)
        found = log_density - np.log(abs(slope)) + self.folded * _LOG_TWO
        return pick(log_density == -INF, -INF, found)

    def _log_odds_of(self, law: Law, side: _Side, rest: _Side) -> Batch:
        return self._log_odds_from(self.log_between(law, *side), law, rest)

    def _log_odds_of_tail(self, law: Law, cuts: Cuts) -> Batch:
        """With one piece, a single tail serves. That with less mass is most likely enough."""
        rising = bool(self.pieces[0].rising)
        upper = self.folded or rising != (law is self.null)
        if law.log_sf.work > _NESTED_WORK and not self.folded:
            # A double integral is split where the statistic is typical, unless it stops short.
            upper = anywhere(cuts[0] > self.pieces[0].guess)
        log_p = self.setting.evaluate(law.log_sf if upper else law.log_cdf, cuts[0])
        log_p = clamp(log_p + _LOG_TWO, -INF, 0.0) if self.folded else log_p
        if upper == rising:
            return -self._log_odds_from(log_p, law, (None, cuts))
        return self._log_odds_from(log_p, law, (cuts, None))

    def _log_odds_from(self, log_p: Batch, law: Law, rest: _Side) -> Batch:
        afresh = (LawOfB.log_between, self, law, *rest)
        return log_p - apply_where(log_p > _LOG_NEARLY_ALL, np.log1p(-np.exp(log_p)), *afresh)

    def region(self, inner: Cuts | None, outer: Cuts | None, shape: tuple[int, ...]) -> Region:
        """`between(inner, outer)` for the caller, with both halves of a symmetric range."""
        intervals = self.between(inner, outer)
        if self.folded:
            twice = 2 * self.pieces[0].start
            intervals[:0] = [(twice - high, twice - low) for low, high in reversed(intervals)]
        extent = (self.setting.start, self.setting.end)
        return Region.of_intervals(intervals, extent, shape, self.setting.discrete)

    def highest_within(self, cuts: Cuts) -> Batch:
        """The supremum of log B on a level set, or NaN if that is empty."""
        return reduce(np.fmax, self._levels_beside(cuts, inside=True))

    def lowest_beyond(self, cuts: Cuts) -> Batch:
        """The infimum of log B outside a level set, or NaN if nothing is outside."""
        return reduce(np.fmin, self._levels_beside(cuts, inside=False))

    def _levels_beside(self, cuts: Cuts, *, inside: bool) -> list[Batch]:
        levels = []
        for piece, cut in zip(self.pieces, cuts, strict=True):
            after = negated(piece.rising) if inside else piece.rising
            occupied = pick(after, cut < piece.end, cut > piece.start)
            t = cut + after if self.setting.discrete else cut
            # At an edge B may jump, but the piece knows its own limit there.
            limit = piece.most if inside else piece.least
            known = (cut == pick(after, piece.start, piece.end)) & (abs(cut) < INF)
            unknown = occupied & negated(known)
            found = pick(occupied, limit, NAN)
            levels.append(apply_where(unknown, found, _level_or_limit, self, piece, t))
        return levels


def _level_or_limit(law_of_b: LawOfB, piece: Piece, t: Batch) -> Batch:
    """log B at t. At ±∞, a B that has left the range of doubles spares a limit that may fail."""
    far = np.sign(t) * _FAR_STATISTIC * (abs(piece.guess) + piece.step)
    level = apply_where(
        abs(t) == INF, NAN, Setting.attempt, law_of_b.setting, law_of_b.factor.log_b01, far
    )
    limit = pick((t > 0) == piece.rising, piece.most, piece.least)
    gone = (abs(level) > _LOG_RANGE_OF_DOUBLES) & (level * limit == INF)
    return apply_where(negated(gone), limit, LawOfB.level_at, law_of_b, t)


def _log_mass_beyond(law_of_b: LawOfB, edge: Batch, inward: int) -> Batch:
    laws = law_of_b.null, law_of_b.alternative
    tails = (
        law_of_b.setting.attempt(law.log_cdf if inward > 0 else law.log_sf, edge) for law in laws
    )
    return np.fmax(*tails)


def _height(t: Batch, factor: BayesFactor, setting: Setting, level: Batch, sign: Batch) -> Batch:
    return sign * (setting.evaluate(factor.log_b01, t) - level)


def _missed(law_of_b: LawOfB, law: Law, cut: Batch, level: Batch, log_spread: Batch) -> Batch:
    """The log odds between a cut and the true end of its level set, to first order."""
    rate = np.exp(law_of_b.log_weight(law, cut) - log_spread)
    return pick(rate < INF, rate * (level - law_of_b.level_at(cut)), 0.0)

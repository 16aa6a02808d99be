"""Level sets of B on the scale of the statistic, and their probabilities.

A level set {B ≤ b} is held as one *cut* in each piece: its part of the piece lies before the cut if
B rises there, and after it if not.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import numpy as np

from symcep.runtime.arrays import Batch, Mask
from symcep.runtime.batches import (
    INF,
    LARGEST,
    NAN,
    NO,
    Batched,
    anywhere,
    apply_where,
    clamp,
    negated,
    where,
)
from symcep.runtime.extended import Number, absolute, nearest
from symcep.runtime.formulas.evaluation import Work
from symcep.runtime.law_of_b.interface import LawOfB, LevelSet, tie_width
from symcep.runtime.laws import Interval, Law, Setting, log_mass
from symcep.runtime.level_sets.shape import BayesFactor, Piece
from symcep.runtime.regions import Region, joined
from symcep.runtime.roots import find_root

_Side: TypeAlias = tuple[LevelSet | None, LevelSet | None]

LOG_TWO = np.log(2)
# Up to this probability, the complement loses too few digits to be worth computing afresh.
_LOG_NEARLY_ALL = np.log(31 / 32)
_FAR_STATISTIC, _LOG_RANGE_OF_DOUBLES = 1e3, 750.0


@dataclass(slots=True, eq=False)
class LevelSets(LawOfB, Batched):
    """B and the two laws of the statistic at some designs."""

    factor: BayesFactor
    laws: tuple[Law, Law]
    setting: Setting
    pieces: tuple[Piece, ...]
    has_atoms: bool
    discrete: bool

    def parts(self) -> tuple[object, ...]:
        return self.factor, self.laws, self.setting, self.pieces, self.has_atoms, self.discrete

    @property
    def folded(self) -> bool:
        """Whether the pieces cover only the half of the range above a centre of symmetry."""
        return self.factor.centre is not None

    def level_at(self, t: Number) -> Batch:
        """log B at t, or its limit if t is infinite."""
        return nearest(self.setting.evaluate(self.factor.log_b01, t))

    def root(
        self, piece: Piece, hint: Number, function: Callable[..., Batch], *arguments: object
    ) -> Number:
        """Where in the piece an increasing function of the statistic is 0. See `find_root`."""
        start = piece.search_start(nearest(hint), self.discrete)
        lower = piece.start + self.discrete
        return find_root(function, lower, piece.end, *start, arguments, whole=self.discrete)

    def level_set(
        self, level: Batch, near: LevelSet | None = None, strict: bool = False
    ) -> LevelSet:
        if self.has_atoms and not self.discrete:
            for piece in self.pieces:
                tied = piece.flat & (absolute(piece.most - level) <= tie_width(level))
                level = where(tied, piece.most, level)
        cuts: list[Number] = []
        hint: Number = NAN
        for place, piece in enumerate(self.pieces):
            cuts.append(self._cut(piece, level, near.cuts[place] if near else hint, strict))
            # B is nearly symmetric about a turning point.
            hint = 2 * piece.end - cuts[-1]
        return LevelSet(level, tuple(cuts))

    def through(
        self, t: Number, level: Batch, like: LevelSet | None = None, own: int = 0
    ) -> LevelSet:
        """{B ≤ B(t)}, where `level` is log B(t). One of its cuts is t itself.

        The others are sought in the proportions of those of `like`, in which t has the place `own`.
        """
        if self.folded:
            t = self.pieces[0].start + absolute(t - self.pieces[0].start)
        strict: Mask = NO
        if self.has_atoms and not self.discrete:
            # Rounding must not move t off its own atom, or onto one that its piece only approaches.
            for piece in self.pieces:
                within = (piece.start < t) & (t < piece.end)
                on_atom = piece.flat & (within | (absolute(level - piece.most) <= tie_width(level)))
                level = where(on_atom & (piece.start <= t) & (t <= piece.end), piece.most, level)
                level = where(within, clamp(level, piece.least, piece.most), level)
                strict = strict | (within & negated(piece.flat) & (level == piece.most))
        cuts, rough = [], nearest(t)
        for place, piece in enumerate(self.pieces):
            inside = (piece.start <= t) & (t <= piece.end)
            turn = where(rough < piece.start, piece.start, piece.end)
            ratio = nearest((like.cuts[place] - turn) / (like.cuts[own] - turn)) if like else NAN
            hint = turn + (rough - turn) * ratio
            hint = where((piece.start < hint) & (hint < piece.end), hint, 2 * turn - rough)
            hint = where(inside, rough, hint)
            if self.has_atoms or self.factor.breaks:
                # Other values tie with t only among outcomes, at a break or on a flat piece.
                sloped = (piece.least < piece.most) & (not self.discrete)
                inside = sloped & (piece.start < t) & (t < piece.end)
            search = (self, piece, level, hint, strict)
            cuts.append(apply_where(negated(inside), t, LevelSets._cut, *search))
        return LevelSet(level, tuple(cuts))

    def _cut(self, piece: Piece, level: Batch, hint: Number, strict: Mask) -> Number:
        if self.discrete:
            level = level + where(strict, -tie_width(level), tie_width(level))
            everything = where(strict, piece.most < level, piece.most <= level)
            nothing = where(strict, piece.least >= level, piece.least > level)
            level = clamp(level, -LARGEST, LARGEST)
        else:
            everything, nothing = piece.most <= level, piece.least >= level
            if self.has_atoms:
                everything = everything & negated(strict & nothing)
        edge = where(everything ^ piece.rising, piece.start, piece.end)
        crosses = negated(everything | nothing) & (piece.start < piece.end) & (level == level)
        found: Number = where(level == level, edge, NAN)
        return apply_where(crosses, found, type(self).crossing, self, piece, level, hint)

    def crossing(self, piece: Piece, level: Batch, hint: Number) -> Number:
        """Where log B passes a level that lies between the piece's limits."""
        sign = where(piece.rising, 1.0, -1.0)
        return self.root(piece, hint, _height, self.factor, self.setting, level, sign)

    def whole(self) -> LevelSet:
        return LevelSet(INF, tuple(piece.top for piece in self.pieces))

    def empty(self) -> LevelSet:
        return LevelSet(-INF, tuple(piece.bottom for piece in self.pieces))

    def between(self, inner: LevelSet | None, outer: LevelSet | None) -> list[Interval]:
        """The intervals of the level set `outer` (None: all) less those of `inner` (None: none)."""
        cuts = (inner or self.empty()).cuts, (outer or self.whole()).cuts
        ends = zip(self.pieces, *cuts, strict=True)
        return [(where(p.rising, x, y), where(p.rising, y, x)) for p, x, y in ends]

    def log_between(
        self, hypothesis: int, inner: LevelSet | None, outer: LevelSet | None
    ) -> Number:
        intervals = self.between(inner, outer)
        if self.has_atoms and not self.discrete:
            # Where B is 0 or ∞ one law has no mass at all, however the piece's ends round.
            absent = (p.least == INF if hypothesis else p.most == -INF for p in self.pieces)
            intervals = [(x, where(no, x, y)) for no, (x, y) in zip(absent, intervals, strict=True)]
        found = log_mass(self.laws[hypothesis], self.setting, joined(intervals))
        return clamp(found + LOG_TWO, -INF, np.float64(0)) if self.folded else found

    def log_odds(self, hypothesis: int, level_set: LevelSet) -> Number:
        lower, upper = (None, level_set), (level_set, None)
        piece, cut, found = self.pieces[0], level_set.cuts[0], LevelSets._log_odds_of
        if self.laws[hypothesis].summed:
            # Sum the side with fewer outcomes.
            inside, outside = (
                sum(np.fmax(nearest(y - x), 0) for x, y in self.between(*side))
                for side in (lower, upper)
            )
            unknown: Number = NAN
            above = apply_where(outside < inside, unknown, found, self, hypothesis, upper, lower)
            return apply_where(outside >= inside, -above, found, self, hypothesis, lower, upper)
        plain = len(self.pieces) == 1 and not isinstance(piece.rising, np.ndarray)
        if plain and not anywhere(negated((piece.start < cut) & (cut < piece.end))):
            return self._log_odds_of_tail(hypothesis, level_set)
        return self._log_odds_of(hypothesis, lower, upper)

    def _log_odds_of(self, hypothesis: int, side: _Side, rest: _Side) -> Number:
        return self._log_odds_from(self.log_between(hypothesis, *side), hypothesis, rest)

    def _log_odds_of_tail(self, hypothesis: int, level_set: LevelSet) -> Number:
        """With one piece, a single tail serves. That with less mass is most likely enough."""
        law, (piece,), (cut,) = self.laws[hypothesis], self.pieces, level_set.cuts
        rising = bool(piece.rising)
        upper = self.folded or rising == bool(hypothesis)
        if law.log_sf.work > Work.NESTED_INTEGRALS / 2 and not self.folded:
            # A double integral is split where the statistic is typical, unless it stops short.
            upper = anywhere(cut > piece.guess)
        log_p = self.setting.evaluate(law.log_sf if upper else law.log_cdf, cut)
        log_p = clamp(log_p + LOG_TWO, -INF, 0.0) if self.folded else log_p
        if upper == rising:
            return -self._log_odds_from(log_p, hypothesis, (None, level_set))
        return self._log_odds_from(log_p, hypothesis, (level_set, None))

    def _log_odds_from(self, log_p: Number, hypothesis: int, rest: _Side) -> Number:
        complement: Number = np.log1p(-np.exp(nearest(log_p)))
        afresh = (self, hypothesis, *rest)
        cancels = log_p > _LOG_NEARLY_ALL
        return log_p - apply_where(cancels, complement, LevelSets.log_between, *afresh)

    def region(
        self, inner: LevelSet | None, outer: LevelSet | None, shape: tuple[int, ...]
    ) -> Region:
        intervals = [(nearest(low), nearest(high)) for low, high in self.between(inner, outer)]
        if self.folded:
            twice = 2 * self.pieces[0].start
            intervals[:0] = [(twice - high, twice - low) for low, high in reversed(intervals)]
        extent = (self.setting.start, self.setting.end)
        return Region.of_intervals(intervals, extent, shape, self.discrete)

    def highest_within(self, level_set: LevelSet) -> Batch:
        return reduce(np.fmax, self._levels_beside(level_set, inside=True))

    def lowest_beyond(self, level_set: LevelSet) -> Batch:
        return reduce(np.fmin, self._levels_beside(level_set, inside=False))

    def _levels_beside(self, level_set: LevelSet, *, inside: bool) -> list[Batch]:
        levels = []
        for piece, cut in zip(self.pieces, level_set.cuts, strict=True):
            after = negated(piece.rising) if inside else piece.rising
            occupied = where(after, cut < piece.end, cut > piece.start)
            t = cut + where(after, 1.0, 0.0) if self.discrete else cut
            # At an edge B may jump, but the piece knows its own limit there.
            known = (cut == where(after, piece.start, piece.end)) & (
                (absolute(cut) < INF) | piece.flat
            )
            crossed = (piece.start < cut) & (cut < piece.end) & (not self.discrete)
            found = where(crossed, level_set.level, piece.most if inside else piece.least)
            if not self.discrete:
                # A cut may round to the end of a piece on which B goes on past the level.
                found = (np.minimum if inside else np.maximum)(found, level_set.level)
            unknown = occupied & negated(known | crossed)
            found = where(occupied, found, NAN)
            levels.append(apply_where(unknown, found, _level_or_limit, self, piece, nearest(t)))
        return levels


def _level_or_limit(law: LevelSets, piece: Piece, t: Batch) -> Batch:
    """log B at t. At ±∞, a B that has left the range of doubles spares a limit that may fail."""
    far = np.sign(t) * _FAR_STATISTIC * (absolute(piece.guess) + piece.step)
    level = apply_where(
        absolute(t) == INF, NAN, Setting.attempt, law.setting, law.factor.log_b01, far
    )
    limit = where((t > 0) == piece.rising, piece.most, piece.least)
    gone = (absolute(level) > _LOG_RANGE_OF_DOUBLES) & (level * limit == INF)
    return apply_where(negated(gone), limit, LevelSets.level_at, law, t)


def _height(t: Number, factor: BayesFactor, setting: Setting, level: Batch, sign: Batch) -> Batch:
    return sign * nearest(setting.evaluate(factor.log_b01, t) - level)

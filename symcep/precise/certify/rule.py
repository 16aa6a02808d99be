"""Enclosures of the law of B, of ψ, r, a and c, and of what follows from them.

Each of ψ, r, a and c is a root of ρ·F1(s) + F0(t) − 1, which rises with s and with t. The ordinary
solver proposes the root, and the sign is then proved at a level on either side of it.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import sympy
from flint import arb, fmpq
from gmpy2 import mpq

from symcep.precise.arithmetic import INF, Mpf, log, power_of_two
from symcep.precise.balls.reals import Real, Undecided, hull, is_infinite, real_sign
from symcep.precise.balls.varying import exp
from symcep.precise.balls.varying import log as log_of
from symcep.precise.certify.level_sets import Level, LevelSets
from symcep.precise.certify.model import BallModel, ball
from symcep.precise.certify.ties import UNSETTLED_BALANCE, are_mirror_images
from symcep.precise.inputs import Exact, numeric, symbolic
from symcep.precise.law.discrete import DiscreteLaw
from symcep.precise.law.interface import CDF0, CDF1, SF0, SF1, Tail, TailEquation
from symcep.precise.law.level_sets import Partition
from symcep.precise.law.regions import PreciseTest
from symcep.precise.precision import mp, once_per_precision
from symcep.symbolic.record import LawFormulas

_UNPROVED_TIE = "whether r = a; they agree to these digits"


class Bracket(NamedTuple):
    """Two levels with an unknown one between them. They are one object if it is known."""

    low: Level
    high: Level

    @classmethod
    def at(cls, level: Level) -> "Bracket":
        return cls(level, level)

    @property
    def height(self) -> Real:
        return _spanning([level.value for level in self.ends()])

    def ends(self) -> tuple[Level, ...]:
        return self[:1] if self.low is self.high else self


class ProvedTest:
    """The test at one design, for the length of one attempt. None stands for "there is none".

    Attributes:
        bits: How narrow a bracket is to be.
        unproved: What the enclosures hold whether or not it is true.
    """

    def __init__(self, test: PreciseTest, bits: int) -> None:
        self.test, self.bits, self.model = test, bits, BallModel(test.laws)
        self.record, self.odds = test.laws.record, ball(test.odds)
        self.unproved: set[str] = set()

    @cached_property
    def sets(self) -> LevelSets:
        return LevelSets(self.model, self.test.law)

    # Levels

    @once_per_precision
    def level(self, b: Exact) -> Level:
        exact = sympy.oo if b == INF else symbolic(b)
        return Level(ball(b), log_of(ball(b)), self.test.law.level(b), sympy.log(exact))

    def _level_at(self, y: Mpf) -> Level:
        return Level(exp(ball(y)), ball(y), self.test.law.level(mp.exp(y)))

    def _around(self, y: Mpf) -> Bracket:
        if not abs(y) < INF:
            raise Undecided("it is 0 or ∞, which B may only tend to")
        return Bracket(*(self._level_at(y + side * power_of_two(-self.bits)) for side in (-1, 1)))

    @once_per_precision
    def _through(self, t: Exact | int, closed: bool = True) -> Level:
        """The level of an atom, by one of its outcomes."""
        law, model, point = self.test.law, self.model, ball(t)
        if isinstance(law, DiscreteLaw):
            proposal = law.level_through(int(t), closed)
        else:
            proposal = law.level_through(numeric(t))
        exact = model.exact_log_b01(point) if isinstance(point, fmpq) else None
        value = model.exponential(self.record.log_b01, point)
        return Level(value, model.log_b01(point), proposal, exact, closed)

    def _observed(self, t: Exact) -> Bracket:
        if self.model.discrete or any(a <= ball(t) <= b for a, b in self.sets.atoms.values()):
            return Bracket.at(self._through(t))
        found, log_b = self._around(self.test.law.bayes_factor(numeric(t)).log), self.model.log_b01
        if not found.low.log < log_b(ball(t)) < found.high.log:
            raise Undecided("B could not be enclosed closely enough")
        return found

    def _solve(
        self, excess: Callable[[Level], Real], proposal: Partition, round_up: bool
    ) -> Bracket:
        """The level at which a rising function changes sign. `round_up` is as in `TailEquation`."""
        if self.model.discrete:
            if proposal.outcome is None:
                proposal = self.test.law.nearest(proposal, above=proposal.log < 0) or proposal
            atoms = [] if proposal.outcome is None else [proposal.outcome]
        else:
            distances = {t: self.model.log_b01(t) - ball(proposal.log) for t in self.sets.atoms}
            near = (t for t, distance in distances.items() if not abs(arb(distance)) > 2**-16)
            atoms = [mpq(int(t.p), int(t.q)) for t in near]
        for atom in atoms:
            without, within = (self._through(atom, closed) for closed in (False, True))
            before, after = excess(without), excess(within)
            if before < 0 <= after if round_up else before <= 0 < after:
                found = within if round_up else without
                # For a continuous statistic, only this proposal has the atom on its own side.
                return Bracket.at(
                    found if self.model.discrete else replace(found, proposal=proposal)
                )
        if not self.model.discrete:
            around = self._around(proposal.log)
            below, above = map(excess, around)
            # At an end of the range of B, every probability on one side is exactly 0 or 1.
            at_end = [isinstance(side, fmpq) and side == 0 for side in (below, above)]
            if (below < 0 or at_end[0]) and (above > 0 or at_end[1]) and not all(at_end):
                return around
        raise Undecided("no change of sign could be proved")

    # Probabilities

    @once_per_precision
    def _probability(self, law: LawFormulas, above: bool, level: Level) -> Real:
        segments = self.sets.segments(level)
        total = self.model.probability(law, [s[:2] for s in segments if s.above is above])
        for start, stop, side in segments:
            if side is None:
                total += hull(0, self.model.mass(law, start, stop))
        return total

    def _tail(self, tail: Tail, level: Level) -> Real:
        return self._probability(self.record.laws[tail.hypothesis], tail.above, level)

    def tail(self, tail: Tail, bracket: Bracket) -> Real:
        return _spanning([self._tail(tail, level) for level in bracket.ends()])

    def _excess(self, s: Level, t: Level, odds: Real) -> Real:
        """odds·F1(s) + F0(t) − 1, from whichever tails are the smaller."""
        if odds == 1 and self._tail(SF0, t) > fmpq(3, 4):
            return self._tail(CDF0, t) - self._tail(SF1, s)
        return odds * self._tail(CDF1, s) - self._tail(SF0, t)

    def pvalue(self, t: Exact) -> Real:
        return self.tail(CDF0, self._observed(t))

    def _quantile(self, tail: Tail, chance: Exact, round_up: bool) -> Bracket:
        if numeric(chance) > 0.5:
            tail, chance = ~tail, 1 - chance
        equation = TailEquation.quantile(tail, lambda: log(numeric(chance)), round_up)
        side, proposal = -1 if tail.above else 1, self.test.law.solve(equation)
        return self._solve(
            lambda x: side * (self._tail(tail, x) - ball(chance)), proposal, round_up
        )

    def quantile(self, tail: Tail, chance: Exact) -> Real:
        return self._quantile(tail, chance, True).height

    def classical(self, size: Exact) -> Bracket:
        return self._quantile(CDF0, size, False)

    def classical_beta(self, size: Exact) -> Real:
        law = self.test.laws.effect.law
        return _spanning([self._probability(law, True, x) for x in self.classical(size).ends()])

    # The pairing

    def _partner(self, level: Level, known: Tail, odds: Exact) -> Bracket:
        proposal, weight = self.test.rule.partner(level.proposal, known, odds), ball(odds)
        if known == CDF1:
            return self._solve(lambda t: self._excess(level, t, weight), proposal, True)
        return self._solve(lambda s: self._excess(s, level, weight), proposal, False)

    def psi(self, b: Exact, known: Tail = CDF1) -> Real:
        return self._partner(self.level(b), known, 1).height

    def conditioning_statistic(self, b: Exact) -> Real:
        partner = self.psi(b, SF0)
        return ball(b) if ball(b) < partner else arb(ball(b)).min(partner)

    def psi_prime(self, b: Exact) -> Real:
        """−f1*(b)/f0*(ψ(b)), equation (A.3) of Berger, Boukai and Wang."""
        level = self.level(b)
        partner = self._partner(level, CDF1, 1)
        return -self._density(1, Bracket.at(level)) / self._density(0, partner)

    def _density(self, hypothesis: int, bracket: Bracket) -> Real:
        """That of B, at any level in the bracket."""
        low, high = (self.sets.segments(level) for level in bracket)
        crossings = [self.sets.crossings(level) for level in bracket]
        sides = [[segment.above for segment in segments] for segments in (low, high)]
        if sides[0] != sides[1] or None in sides[0] or self.record.shape.breaks or not crossings[0]:
            raise Undecided("B may have a corner, a turn or an end at this level")
        total, model = arb(0), self.model
        for t in map(hull, *crossings):
            density = model.at(self.record.laws[hypothesis].log_density, t, True)
            total += density / abs(model.at(model.slope, t))
        return total / bracket.height

    def c(self) -> Real:
        tails = (CDF0, SF1) if self.odds == 1 else (CDF1, SF0)
        equation = TailEquation(tails, lambda: log(numeric(self.test.odds)), True)
        proposal = self.test.law.solve(equation)
        return self._solve(lambda b: self._excess(b, b, self.odds), proposal, True).height

    # The decision

    @cached_property
    def _threshold(self) -> Level:
        return self.level(self.test.rule.kappa)

    @cached_property
    def _order(self) -> int | None:
        """The sign of ρ·F1(κ) − (1 − F0(κ)); None if it is too near 0 to tell."""
        kappa, sets = self._threshold, self.sets
        excess = self._excess(kappa, kappa, self.odds)
        with suppress(Undecided):
            return real_sign(excess)
        # Mirror images have F1(1) = P0(B ≥ 1), which is 1 − F0(1) unless there is an atom at 1.
        mirrored = self.odds == 1 and kappa.value == 1 and are_mirror_images(self.model)
        if self.model.discrete:
            if mirrored and sets.are_alike(kappa, replace(kappa, closed=False)):
                return 0
            raise Undecided(UNSETTLED_BALANCE)
        if mirrored and all(sets.order(t, kappa) for t in sets.atoms):
            return 0
        return None

    def boundary(self, accept: bool) -> Bracket:
        """The level above which the test accepts, or that below which it rejects."""
        kappa = self._threshold
        if self._order is None:
            low, high = self._around(kappa.proposal.log)
            if not self._excess(low, kappa, self.odds) < 0 < self._excess(kappa, high, self.odds):
                raise Undecided("no change of sign could be proved")
            if not low.log < kappa.log < high.log:
                raise Undecided("no change of sign could be proved")
            self.unproved.add(_UNPROVED_TIE)
            return Bracket(kappa, high) if accept else Bracket(low, kappa)
        if self._order != (-1 if accept else 1):
            return Bracket.at(kappa)
        return self._partner(kappa, CDF1 if accept else SF0, self.test.odds)

    def critical_value(self, accept: bool) -> Real:
        """r or a: the value of B that is nearest to the boundary on its own side."""
        bracket = self.boundary(accept)
        if not (self.model.discrete or self.record.shape.has_atoms):
            return bracket.height
        level = bracket.high if accept else bracket.low
        if not self.model.discrete and self.sets.crossings(level):
            return bracket.height
        if bracket.low is not bracket.high:
            raise Undecided("the range of B ends too near the boundary of the test")
        if all(segment.above is (not accept) for segment in self.sets.segments(level)):
            return arb.pos_inf() if accept else arb.neg_inf()
        nearest = self.test.law.nearest(level.proposal, accept)
        if nearest is None:
            raise Undecided("the nearest value of B could not be located")
        if nearest.outcome is not None:
            # If no outcome lies between them, the two levels divide the range alike.
            found = self._through(nearest.outcome, closed=not accept)
            if self.sets.are_alike(level, found):
                return found.value
        elif is_infinite(ball(nearest.log)):
            found = replace(self.level(INF if accept else 0), closed=not accept)
            if self.sets.are_alike(level, found):
                return found.value
        else:
            around, side = self._around(nearest.log), 1 if accept else -1
            inner, outer = around[::side]
            none_nearer = side * (inner.log - level.log) < 0 or self.sets.are_alike(level, inner)
            if none_nearer and side * (self._tail(CDF1, outer) - self._tail(CDF1, level)) > 0:
                return around.height
        raise Undecided("the nearest value of B could not be located")

    def u_star(self) -> Real:
        chances = self.odds * self._tail(CDF1, self._threshold), self._tail(SF0, self._threshold)
        if all(isinstance(chance, fmpq) for chance in chances) or self._order is not None:
            return chances[(self._order or 0) > 0]
        return hull(*chances)

    def no_decision(self, hypothesis: int) -> Real:
        reject, accept = self.boundary(False), self.boundary(True)
        if len({*reject, *accept}) == 1:
            return fmpq(0)
        above = bool(self.tail(Tail(hypothesis, False), reject) > fmpq(1, 2))
        first, second = (self.tail(Tail(hypothesis, above), x) for x in (reject, accept))
        return first - second if above else second - first

    def error_probability(self, t: Exact) -> Real | None:
        point, sets = ball(t), self.sets
        b = self.model.exponential(self.record.log_b01, point)
        accept = sets.is_above(point, self._threshold)
        if not self.model.discrete and sets.order(point, self._threshold) == 0:
            raise Undecided("B is at the threshold itself")
        sides = {sets.is_above(point, level) for level in self.boundary(accept)}
        if len(sides) > 1:
            raise Undecided("B is too near a critical value")
        if sides.pop() != accept:
            return None
        return fmpq(0) if is_infinite(b) else (self.odds if accept else b) / (b + self.odds)

    def cut(self, bracket: Bracket, last: bool, accept: bool) -> Real | None:
        """The greatest or the least point at which a level divides the range."""
        found = [self.sets.segments(level) for level in bracket.ends()]
        sides = {tuple(segment.above for segment in segments) for segments in found}
        if len(sides) > 1 or None in next(iter(sides)):
            raise Undecided("the region could not be followed to the end of the range")
        if len(found[0]) == 1:
            return None
        lefts = [segments[-2 if last else 0] for segments in found]
        # A discrete statistic's cut is the outcome on the region's own side.
        shift = int(self.model.discrete and lefts[0].above != accept)
        return _spanning([left.stop + shift for left in lefts])


def _spanning(values: list[Real]) -> Real:
    exact = all(isinstance(value, fmpq) and value == values[0] for value in values)
    return values[0] if exact else hull(*values)

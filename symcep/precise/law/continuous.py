"""The law of B for a continuous statistic: each end of a level set is a root on one piece."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from itertools import pairwise

from gmpy2 import const_log2, exp, is_finite, is_nan, log

from symcep.precise.arithmetic import (
    INF,
    NAN,
    PrecisionLost,
    Real,
    accuracy,
    adjusted,
    close,
    compare,
    current_attempt,
    log_sum,
    magnitude,
    once_per_precision,
)
from symcep.precise.calculus.roots import Rising, Root, central_difference
from symcep.precise.inputs import Exact, numeric
from symcep.precise.law.levels import CDF1, SF1, Balance, LawOfB, Level
from symcep.precise.law.pieces import ROUGH_BITS, ROUGH_GAP, Piece


class ContinuousLaw(LawOfB):
    """B has a density, and an atom for each piece on which it is constant."""

    def sign(self, left: Callable[[], Real], right: Callable[[], Real]) -> int:
        with adjusted(min(ROUGH_BITS, accuracy())):
            gap = left() - right()
        return (1 if gap > 0 else -1) if abs(gap) > ROUGH_GAP else compare(left(), right())

    @once_per_precision
    def level(self, b: Exact) -> Level:
        return replace(self._divide(log(numeric(b)), ("given", b), careful=True), exact=b)

    def level_through(self, t: Real) -> Level:
        if self.folded:
            t = self.pieces[0].lower + abs(t - self.pieces[0].lower)
        lead = next((p for p in self.pieces if p.lower < t < p.upper and p.direction), None)
        y = self.laws.at_or_limit(self.laws.record.log_b01, t)
        return self._divide(y, "observed", lead=(lead, t), careful=lead is None)

    def _divide(
        self,
        y: Real,
        role: Hashable,
        *,
        lead: tuple[Piece | None, Real] = (None, None),
        careful: bool = False,
        closed: bool = True,
    ) -> Level:
        """The level log B = y.

        Args:
            role: Names the search, so that the next attempt can start where this one ends.
            lead: A piece whose dividing point is already known, and that point.
            careful: Whether y may be exactly a value at which the result jumps or vanishes.
            closed: Whether an atom at y counts as below the level.
        """
        places = []
        for index, piece in enumerate(self.pieces):
            if piece is lead[0]:
                places.append(lead[1])
            elif piece.direction:
                places.append(self._crossing(piece, y, (role, index), careful))
            else:
                value = piece.known_value(piece.lower)
                order = (
                    compare(value, y)
                    if careful and value != y
                    else 0
                    if close(value, y)
                    else value - y
                )
                places.append(piece.upper if order < 0 or (closed and not order) else piece.lower)
        return Level(y, tuple(places))

    def _crossing(self, piece: Piece, y: Real, key: Hashable, careful: bool) -> Real:
        for end, sign in ((piece.low_end, -1), (piece.high_end, 1)):
            if y == sign * INF:
                return end
            value = piece.value_beside(end, y)
            if not is_nan(value) and (
                sign * compare(y, value) >= 0 if careful else sign * y >= sign * value
            ):
                return end
        function = Rising(
            lambda t: piece.direction * (self.laws.log_b01(t) - y),
            lambda t: piece.direction * self.laws.slope(t),
            piece.settled,
        )
        root = piece.solve(function, key)
        if root.limit is None and abs(u := piece.axis.coordinate(root.place)) > function.settled:
            # If y is the limit of log B, rounding alone makes a root somewhere far out.
            end = piece.upper if u > 0 else piece.lower
            if is_nan(piece.known_value(end)) and abs(u) < 2**16:
                farther = piece.axis.point(2 * u)[0][0]
                if piece.axis.holds(farther) and close(function.value(farther), 0):
                    root = Root(end, 0)
        if careful and root.limit is not None and close(root.limit, 0):
            current_attempt().tied = True
        return root.place

    def locate(self, balance: Balance) -> Level:
        offset = balance.offset()
        if not is_finite(offset):
            highest = offset < 0
            values = [p.value(p.high_end if highest else p.low_end) for p in self.pieces]
            return self.extreme(highest, max(values) if highest else min(values))
        if magnitude(offset) > current_attempt().guard - 12:
            raise PrecisionLost
        balance = replace(balance, offset=lambda: offset)
        for piece in self.pieces:
            if not piece.direction and (level := self._locate_at_atom(balance, piece)):
                return level
        return self._locate_between_atoms(balance)

    def _locate_between_atoms(self, balance: Balance) -> Level:
        """Let each piece lead in turn. Where B is all but flat on one, only that one can."""
        key, found = ("leader", balance.sides), []
        leader = self.laws.findings.get(key)
        for index, piece in sorted(enumerate(self.pieces), key=lambda pair: pair[0] != leader):
            if piece.direction and (level := self._locate_on(balance, piece)):
                if not level.blurred:
                    self.laws.findings[key] = index
                    return level
                found.append(level)
        if not found:
            raise PrecisionLost
        return found[0]

    def _locate_at_atom(self, balance: Balance, piece: Piece) -> Level | None:
        y = piece.known_value(piece.lower)
        under, over = (self._divide(y, "atom", careful=True, closed=c) for c in (False, True))
        before, after = (compare(self.imbalance(balance, level), 0) for level in (under, over))
        if before > 0 or after < 0:
            return None
        return under if not before or (after and not balance.round_up) else over

    def _locate_on(self, balance: Balance, piece: Piece) -> Level | None:
        """Solve for the point of one piece, unless B does not take the solution there."""
        alone = len(self.pieces) == 1
        role = balance.sides, balance.round_up
        if not alone and not self._spans(balance, piece):
            return None
        latest, residual = Level(NAN, ()), NAN

        def value(t: Real) -> Real:
            nonlocal latest, residual
            # On a single piece the point alone fixes the level set, and B need not be computed.
            y = NAN if alone else self.laws.log_b01(t)
            latest = self._divide(y, role, lead=(piece, t))
            chances[:] = [self.log_chance(side, latest) for side in balance.sides]
            residual = self.imbalance(balance, latest)
            return piece.direction * residual

        def slope(t: Real) -> Real:
            rates = [
                self._log_rate(side.hypothesis, latest, t) - chance
                for side, chance in zip(balance.sides, chances, strict=True)
            ]
            return exp(log_sum(rates))

        chances: list[Real] = []
        key = "lead", role, self.pieces.index(piece)
        if self.laws.guess is not None:
            self.laws.hints[key] = self._divide(log(self.laws.guess), role).places[key[-1]]
            self.laws.findings[key] = accuracy()
        root = piece.solve(Rising(value, slope, piece.settled), key)
        if root.limit is not None and not close(root.limit, 0):
            return None
        if root.limit is not None:
            # The solution is all of a gap in the values of B.
            current_attempt().tied = True
            return self._divide(piece.value(root.place), role, lead=(piece, root.place))
        level = self._divide(self.laws.log_b01(root.place), role, lead=(piece, root.place))
        # The search has ended on a jump, unless the root is closer to a turn than can be shown.
        jumped = not alone and not close(residual, 0) and not self._is_at_turn(level)
        return replace(level, blurred=jumped)

    def _is_at_turn(self, level: Level) -> bool:
        turns = (a for a, b in pairwise(self.pieces) if a.direction * b.direction < 0)
        return any(close(piece.known_value(piece.upper), level.log) for piece in turns)

    def _spans(self, balance: Balance, piece: Piece) -> bool:
        """False if the solution is known to lie beyond the values that B takes on a piece."""

        def excess(end: Real, sign: int) -> Real:
            y = piece.known_value(end)
            if is_nan(y):
                return INF
            level = self._divide(y, ("end", sign), lead=(piece, end), closed=sign < 0)
            return sign * self.imbalance(balance, level)

        for end in ((piece.low_end, -1), (piece.high_end, 1)):
            with adjusted(min(ROUGH_BITS, accuracy())):
                rough = excess(*end)
            # Near a turning point, a small error in B is a large one in the probability.
            if (rough if abs(rough) > 1 else excess(*end)) < 0:
                return False
        return True

    def _log_rate(self, hypothesis: int, level: Level, lead: Real) -> Real:
        """log |dF/dt|, as the level moves with the point `lead`."""
        density = self.laws.marginals[hypothesis].log_density
        terms = [
            self.laws.at(density, t)
            + (0 if t == lead else log(abs(self.laws.slope(lead) / self.laws.slope(t))))
            for t in self.roots(level)
        ]
        return log_sum(terms) + (const_log2() if self.folded else 0)

    def roots(self, level: Level) -> list[Real]:
        """The points at which B crosses a level."""
        pairs = zip(self.pieces, level.places, strict=True)
        return [place for piece, place in pairs if piece.lower < place < piece.upper]

    def atom_is_above(self, level: Level) -> bool | None:
        """On which side of a level an atom at that very value falls; None if there is none."""
        for piece, place in zip(self.pieces, level.places, strict=True):
            if not piece.direction and close(piece.known_value(place), level.log):
                return bool(place == piece.lower)
        return None

    def touches(self, level: Level) -> bool:
        """Whether a level is the value, or the limit, of B at the end of a piece."""
        values = (piece.value(end) for piece in self.pieces for end in (piece.lower, piece.upper))
        return any(compare(value, level.log) == 0 for value in values)

    def log_psi_steepness(self, level: Level) -> Real:
        """log |ψ′| = log f1*(b) − log f0*(ψ(b)); −∞ where ψ is constant."""
        if not self.roots(level):
            return -INF
        partner = self.partner(level, CDF1)
        if self.atom_is_above(partner) is not None:
            return -INF
        ratio = self._log_density(1, level) - self._log_partner_density(level, partner)
        if not is_finite(ratio):
            raise PrecisionLost
        return ratio + partner.log - level.log

    def _log_density(self, hypothesis: int, level: Level) -> Real:
        """The log density of log B at a level, but for a factor that all levels share."""
        density = self.laws.marginals[hypothesis].log_density
        roots = self.roots(level)
        return log_sum(
            self.laws.at(density, t) - log(abs(self.laws.slope(t, sharp=True))) for t in roots
        )

    def _log_partner_density(self, level: Level, partner: Level) -> Real:
        """`_log_density` under H0 at ψ(level), even where that is all but a turning point."""
        for left, right in pairwise(self.pieces):
            turn = left.upper
            if not close(left.known_value(turn), partner.log):
                continue
            if len(self.pieces) > 2 or self.laws.record.shape.breaks:
                current_attempt().doubtful = True
                continue
            # The roots lie ε either side, with mass P = 2ε·m0 between them and slopes ±ε·(log B)″.
            log_between = self.log_chance(CDF1 if left.direction > 0 else SF1, level)
            log_between -= const_log2() if self.folded else 0
            scale = min(right.axis.length, left.axis.length, max(abs(turn), 1))
            curvature = central_difference(self.laws.slope, turn, scale)
            log_m0 = self.laws.at(self.laws.marginals[0].log_density, turn)
            return 2 * log_m0 + log(4 / abs(curvature)) - log_between
        return self._log_density(0, partner)

    def nearest(self, level: Level, above: bool) -> Level | None:
        if not self.laws.record.shape.has_atoms and all(piece.direction for piece in self.pieces):
            return level
        values = []
        for piece, place in zip(self.pieces, level.places, strict=True):
            near, far = (piece.low_end, piece.high_end)[:: 1 if above else -1]
            if place == near:
                values.append(piece.value(near))
            elif place != far:
                return level
        return Level((min if above else max)(values), level.places) if values else None

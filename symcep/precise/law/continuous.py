"""The law of B for a continuous statistic: each end of a level set is a root on one piece."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from itertools import pairwise

from gmpy2 import mpq

from symcep.precise.arithmetic import (
    INF,
    NAN,
    ZERO,
    Mpf,
    Point,
    close,
    compare,
    is_finite,
    is_nan,
    log,
    log_sum,
    magnitude,
    power_of_two,
    real,
)
from symcep.precise.calculus.mpfr import from_mpmath
from symcep.precise.inputs import Exact, numeric
from symcep.precise.law.interface import CDF1, SF1, TailEquation
from symcep.precise.law.level_sets import Partition, ScalarLaw
from symcep.precise.law.pieces import MonotonePiece
from symcep.precise.precision import (
    ROUGH_BITS,
    ROUGH_GAP,
    PrecisionLost,
    accuracy,
    adjusted,
    current_attempt,
    once_per_precision,
)
from symcep.precise.results import Estimate
from symcep.precise.roots import Crossing, central_difference

Pairing = Callable[[Partition], Partition]


class ContinuousLaw(ScalarLaw):
    """B has a density, and an atom for each piece on which it is constant."""

    def sign(self, left: Callable[[], Mpf], right: Callable[[], Mpf]) -> int:
        with adjusted(min(ROUGH_BITS, accuracy())):
            gap = left() - right()
        return (1 if gap > 0 else -1) if abs(gap) > ROUGH_GAP else compare(left(), right())

    @once_per_precision
    def level(self, b: Exact) -> Partition:
        return replace(self._divide(log(numeric(b)), ("given", b), careful=True), exact=b)

    def level_through(self, outcome: Point) -> Partition:
        t = max(outcome, self.laws.mirror(outcome)) if self.laws.folded else outcome
        lead = next(((p, t) for p in self.pieces if p.lower < t < p.upper and p.direction), None)
        y = self.laws.at_or_limit(self.laws.record.log_b01, t)
        return self._divide(y, "observed", lead=lead, careful=lead is None)

    def is_beyond(self, outcome: Point, level: Partition, above: bool) -> bool:
        order = compare(self.laws.at_or_limit(self.laws.record.log_b01, outcome), level.log)
        if order:
            return (order > 0) == above
        if (side := self._atom_is_above(level)) is not None:
            return side == above
        # B may be all but constant on a piece, and then only the places can tell.
        region = self.outcomes(level, None) if above else self.outcomes(None, level)
        slack = abs(real(outcome) or real(1)) * power_of_two(-(accuracy() // 2))
        return any(start - slack <= outcome <= stop + slack for start, stop in region)

    def _divide(
        self,
        y: Mpf,
        role: Hashable,
        *,
        lead: tuple[MonotonePiece, Point] | None = None,
        careful: bool = False,
        closed: bool = True,
    ) -> Partition:
        """The level log B = y.

        Args:
            role: Names the search, so that the next attempt can start where this one ends.
            lead: A piece whose dividing point is already known, and that point.
            careful: Whether y may be exactly a value at which the result jumps or vanishes.
            closed: Whether an atom at y counts as below the level.
        """
        places = []
        for index, piece in enumerate(self.pieces):
            if lead and piece is lead[0]:
                places.append(lead[1])
            elif piece.direction:
                places.append(self._crossing(piece, y, (role, index), careful))
            else:
                value = piece.known_value(piece.lower)
                tied = close(value, y)
                current_attempt().tied |= careful and tied and value != y
                places.append(piece.upper if (closed if tied else value < y) else piece.lower)
        return Partition(y, None, tuple(places))

    def _crossing(self, piece: MonotonePiece, y: Mpf, key: Hashable, careful: bool) -> Point:
        for end, sign in ((piece.low_end, -1), (piece.high_end, 1)):
            if y == sign * INF:
                return end
            value = piece.value_beside(end, y)
            if not is_nan(value) and (
                sign * compare(y, value) >= 0 if careful else sign * y >= sign * value
            ):
                return end

        def rising(t: Mpf) -> Mpf:
            return piece.direction * (self.laws.log_b01(t) - y)

        root = piece.solve(rising, key)
        if root.limit is None and abs(u := piece.axis.coordinate(root.place)) > piece.settled:
            # If y is the limit of log B, rounding alone makes a root somewhere far out.
            end = piece.upper if u > 0 else piece.lower
            if is_nan(piece.known_value(end)) and abs(u) < 2**16:
                farther = piece.axis.point(2 * u)
                if piece.axis.holds(farther) and close(rising(farther), 0):
                    root = Crossing(end, ZERO)
        if careful and root.limit is not None and close(root.limit, 0):
            current_attempt().tied = True
        return root.place

    def solve(self, equation: TailEquation) -> Partition:
        offset = equation.offset()
        if not is_finite(offset):
            highest = offset < 0
            values = [p.value(p.high_end if highest else p.low_end) for p in self.pieces]
            return replace(self.extreme(highest), log=max(values) if highest else min(values))
        if magnitude(offset) > current_attempt().guard - 12:
            raise PrecisionLost
        equation = replace(equation, offset=lambda: offset)
        for piece in self.pieces:
            if not piece.direction and (level := self._solve_at_atom(equation, piece)):
                return level
        return self._solve_between_atoms(equation)

    def _solve_between_atoms(self, equation: TailEquation) -> Partition:
        """Let each piece lead in turn. Where B is all but flat on one, only that one can."""
        key, found = ("leader", equation.tails), []
        leader = self.findings.get(key)
        for index, piece in sorted(enumerate(self.pieces), key=lambda pair: pair[0] != leader):
            if piece.direction and (level := self._solve_on(equation, piece)):
                if not level.blurred:
                    self.findings[key] = index
                    return level
                found.append(level)
        if not found:
            raise PrecisionLost
        return found[0]

    def _solve_at_atom(self, equation: TailEquation, piece: MonotonePiece) -> Partition | None:
        y = piece.known_value(piece.lower)
        under, over = (self._divide(y, "atom", careful=True, closed=c) for c in (False, True))
        before, after = (compare(self.residual(equation, level), 0) for level in (under, over))
        if before > 0 or after < 0:
            return None
        return under if not before or (after and not equation.round_up) else over

    def _solve_on(self, equation: TailEquation, piece: MonotonePiece) -> Partition | None:
        """Solve for the point of one piece, unless B does not take the solution there."""
        alone = len(self.pieces) == 1
        role = equation.tails, equation.round_up
        if not alone and not self._spans(equation, piece):
            return None

        def rising(t: Mpf) -> Mpf:
            # On a single piece the point alone fixes the level set, and B need not be computed.
            y = NAN if alone else self.laws.log_b01(t)
            return piece.direction * self.residual(equation, self._divide(y, role, lead=(piece, t)))

        key = "lead", role, self.pieces.index(piece)
        if self.laws.guess is not None:
            self.laws.hints[key] = self._divide(log(self.laws.guess), role).places[key[-1]]
            self.findings[key] = accuracy()
        root = piece.solve(rising, key)
        if root.limit is not None:
            if not close(root.limit, 0):
                return None
            # The solution is all of a gap in the values of B.
            current_attempt().tied = True
            return self._divide(piece.value(root.place), role, lead=(piece, root.place))
        level = self._divide(self.laws.log_b01(root.place), role, lead=(piece, root.place))
        # A search also ends on a jump if the root is closer to a turn than can be shown.
        return replace(level, blurred=not alone and root.jumps and not self._is_at_turn(level))

    def _is_at_turn(self, level: Partition) -> bool:
        turns = (a for a, b in pairwise(self.pieces) if a.direction * b.direction < 0)
        return any(close(piece.known_value(piece.upper), level.log) for piece in turns)

    def _spans(self, equation: TailEquation, piece: MonotonePiece) -> bool:
        """False if the solution is known to lie beyond the values that B takes on a piece."""

        def excess(end: Point, sign: int) -> Mpf:
            y = piece.known_value(end)
            if is_nan(y):
                return INF
            level = self._divide(y, ("end", sign), lead=(piece, end), closed=sign < 0)
            return sign * self.residual(equation, level)

        for end in ((piece.low_end, -1), (piece.high_end, 1)):
            with adjusted(min(ROUGH_BITS, accuracy())):
                rough = excess(*end)
            # Near a turning point, a small error in B is a large one in the probability.
            if (exact := rough if abs(rough) > 1 else excess(*end)) < 0 and not close(exact, 0):
                return False
        return True

    def nearest(self, level: Partition, above: bool) -> Partition | None:
        if not self.laws.record.shape.has_atoms and all(piece.direction for piece in self.pieces):
            return level
        values = []
        for piece, place in zip(self.pieces, level.places, strict=True):
            near, far = (piece.low_end, piece.high_end)[:: 1 if above else -1]
            if place == near:
                values.append(piece.value(near))
            elif place != far:
                return level
        return Partition((min if above else max)(values), None, level.places) if values else None

    def _atom_is_above(self, level: Partition) -> bool | None:
        """On which side of a level an atom at that very value falls; None if there is none."""
        for piece, place in zip(self.pieces, level.places, strict=True):
            if not piece.direction and close(piece.known_value(place), level.log):
                return place == piece.lower
        return None

    def psi_prime(self, b: Exact, partner: Pairing) -> Estimate:
        """ψ′(b) = −f1*(b)/f0*(ψ(b)), equation (A.3) of Berger, Boukai and Wang."""
        level = self.level(b)
        if not ((current_attempt().tied or not self._roots(level)) and self._touches(level)):
            log_steepness = self._log_steepness(level, partner)
            return Estimate(log_steepness, -1, mpq(0) if log_steepness == -INF else None)
        # A root may be born here, so the slope exists only if its limits from both sides agree.
        if 0 < numeric(b) < INF and self._atom_is_above(level) is None:
            shift = mpq(1, 2 ** (accuracy() // 3))
            sides = (mpq(from_mpmath(numeric(b))) * (1 + s) for s in (-shift, shift))
            left, right = (self._log_steepness(self.level(side), partner) for side in sides)
            if (left - right) ** 2 < numeric(shift):
                return Estimate((left + right) / 2, -1)
        return Estimate(NAN, refusal="psi has a corner or a jump at this b, so it has no slope")

    def _roots(self, level: Partition) -> list[Point]:
        """The points at which B crosses a level."""
        pairs = zip(self.pieces, level.places, strict=True)
        return [place for piece, place in pairs if piece.lower < place < piece.upper]

    def _touches(self, level: Partition) -> bool:
        """Whether a level is the value, or the limit, of B at the end of a piece."""
        values = (piece.value(end) for piece in self.pieces for end in (piece.lower, piece.upper))
        return any(compare(value, level.log) == 0 for value in values)

    def _log_steepness(self, level: Partition, pairing: Pairing) -> Mpf:
        """log |ψ′|; −∞ where ψ is constant."""
        if not self._roots(level) or self._atom_is_above(partner := pairing(level)) is not None:
            return -INF
        ratio = self._log_density(1, level) - self._log_partner_density(level, partner)
        if not is_finite(ratio):
            raise PrecisionLost
        return ratio + partner.log - level.log

    def _log_density(self, hypothesis: int, level: Partition) -> Mpf:
        """The log density of log B at a level, but for a factor that all levels share."""
        density = self.laws.marginals[hypothesis].log_density
        return log_sum(
            self.laws.at(density, t) - log(abs(self.laws.slope(t, guarded=True)))
            for t in self._roots(level)
        )

    def _log_partner_density(self, level: Partition, partner: Partition) -> Mpf:
        """`_log_density` under H0 at ψ(level), even where that is all but a turning point."""
        for left, right in pairwise(self.pieces):
            turn = left.upper
            if not close(left.known_value(turn), partner.log):
                continue
            if len(self.pieces) > 2 or self.laws.record.shape.breaks:
                current_attempt().doubtful = True
                continue
            # The roots lie ε either side, with mass P = 2ε·m0 between them and slopes ±ε·(log B)″.
            log_between = self.log_tail(CDF1 if left.direction > 0 else SF1, level)
            log_between -= log(2) if self.laws.folded else 0
            scale = min(right.axis.length, left.axis.length, max(abs(real(turn)), real(1)))
            curvature = central_difference(self.laws.slope, turn, scale)
            log_m0 = self.laws.at(self.laws.marginals[0].log_density, turn)
            return 2 * log_m0 - log(abs(curvature) / 4) - log_between
        return self._log_density(0, partner)

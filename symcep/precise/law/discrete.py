"""The law of B for a discrete statistic: each end of a level set is found by bisection."""

from collections.abc import Callable, Hashable
from functools import partial

from gmpy2 import mpq

from symcep.precise.arithmetic import (
    INF,
    ZERO,
    Mpf,
    Point,
    is_finite,
    is_nan,
    log,
    power_of_two,
    whole,
)
from symcep.precise.inputs import Exact, Size, numeric
from symcep.precise.law.interface import TailEquation
from symcep.precise.law.level_sets import Partition, ScalarLaw
from symcep.precise.law.pieces import MonotonePiece
from symcep.precise.law.statistic import StatisticLaws
from symcep.precise.law.turns import NO_TEST
from symcep.precise.precision import PrecisionLost, adjusted, once_per_precision
from symcep.precise.roots import first_true

_QUICK_BITS, _TIE_BITS = 48, 256
# A guess is likely to be a value of B, and telling which side of it that is takes many bits.
_OFF_THE_ATOM = 1 + 2.0**-24


class DiscreteLaw(ScalarLaw):
    """Every value of B is an atom. Outcomes whose B agree to hundreds of bits share one."""

    def __init__(self, laws: StatisticLaws) -> None:
        super().__init__(laws)
        ends = (k for piece in self.pieces for k in (piece.lower + 1, piece.upper) if is_finite(k))
        finite = all(is_finite(end) for end in laws.range())
        if finite and not any(self.sign(partial(laws.log_b01, k), lambda: ZERO) for k in ends):
            raise ValueError(NO_TEST)

    def sign(self, left: Callable[[], Mpf], right: Callable[[], Mpf], height: int = 0) -> int:
        for bits in (
            _QUICK_BITS,
            2 * _QUICK_BITS,
            _TIE_BITS + 4 * max(height, self.laws.size.height),
        ):
            with adjusted(bits):
                x, y = left(), right()
                if is_nan(x) or is_nan(y):
                    raise PrecisionLost
                if not (is_finite(x) and is_finite(y)) or abs(x - y) > power_of_two(20 - bits):
                    return int(x > y) - int(x < y)
        return 0

    @once_per_precision
    def level(self, b: Exact) -> Partition:
        height = Size.of([b]).height

        def below(k: int) -> bool:
            return self.sign(lambda: self.laws.log_b01(k), lambda: log(numeric(b)), height) <= 0

        return Partition(log(numeric(b)), b, self._places(below))

    def level_through(self, outcome: Point, closed: bool = True) -> Partition:
        def below(k: int) -> bool:
            order = self._order(k, outcome)
            return order <= 0 if closed else order < 0

        with adjusted(_QUICK_BITS):
            y = self.laws.log_b01(outcome)
        return Partition(y, None, self._places(below, near=outcome), outcome)

    def is_beyond(self, outcome: Point, level: Partition, above: bool) -> bool:
        runs = self.outcomes(level, None) if above else self.outcomes(None, level)
        return any(start < outcome <= stop for start, stop in runs)

    def _order(self, first: Point, second: Point) -> int:
        if first == second:
            return 0
        return self.sign(lambda: self.laws.log_b01(first), lambda: self.laws.log_b01(second))

    def _places(self, below: Callable[[int], bool], near: Point | None = None) -> tuple[Point, ...]:
        places = []
        for index, piece in enumerate(self.pieces):
            if near is not None and piece.lower < near <= piece.upper:
                self.laws.hints[index] = near
            first = self._first(piece, lambda k: not below(k), index)
            places.append(first - 1 if piece.direction > 0 else first)
        return tuple(places)

    def _first(self, piece: MonotonePiece, holds: Callable[[int], bool], key: Hashable) -> Point:
        """The first outcome, in order of rising B, from which `holds` is true; or one past all."""
        sign = piece.direction
        lower, upper = sorted((sign * (piece.lower + 1), sign * piece.upper))
        start = self.laws.hints.get(key, INF)
        start = start if is_finite(start) else whole(piece.inside)
        self.laws.hints[key] = sign * first_true(
            lambda k: holds(sign * k), lower, upper, sign * start
        )
        return self.laws.hints[key]

    def solve(self, equation: TailEquation) -> Partition:
        with adjusted(_QUICK_BITS):
            offset = equation.offset()
        if not is_finite(offset):
            return self.extreme(highest=offset < 0)

        def passed(k: int) -> bool:
            level = self.level_through(k)
            order = self.sign(lambda: self.residual(equation, level), lambda: ZERO)
            return order >= 0 if equation.round_up else order > 0

        least = None
        for index, piece in enumerate(self.pieces):
            key = equation.tails, equation.round_up, index
            if least is not None:
                self.laws.hints[key] = self.level_through(least).places[index]
            elif self.laws.guess is not None:
                self.laws.hints[key] = self.level(
                    mpq(float(self.laws.guess) * _OFF_THE_ATOM)
                ).places[index]
            k = self._first(piece, passed, key)
            found = piece.lower < k <= piece.upper and is_finite(k)
            if found and (least is None or self._order(k, least) < 0):
                least = k
        if least is None:
            return self.extreme(highest=True)
        return self.level_through(least, closed=equation.round_up)

    def nearest(self, level: Partition, above: bool) -> Partition | None:
        best = None
        for piece, place in zip(self.pieces, level.places, strict=True):
            k = place + 1 if (piece.direction > 0) == above else place
            if piece.lower < k <= piece.upper and is_finite(k):
                closer = best is None or self._order(k, best) == (-1 if above else 1)
                best = k if closer else best
        return (
            None if best is None else Partition(self.laws.log_b01(best), None, level.places, best)
        )

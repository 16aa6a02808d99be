"""The law of B for a discrete statistic: each end of a level set is found by bisection."""

from collections.abc import Callable, Hashable
from functools import partial

from gmpy2 import floor, is_finite, is_nan, log, mpq

from symcep.precise.arithmetic import (
    INF,
    PrecisionLost,
    Real,
    adjusted,
    once_per_precision,
    power_of_two,
    real,
)
from symcep.precise.calculus.roots import first_true
from symcep.precise.calculus.sums import whole
from symcep.precise.inputs import Exact, Size, numeric
from symcep.precise.law.levels import Balance, LawOfB, Level
from symcep.precise.law.pieces import Piece
from symcep.precise.law.statistic import Laws
from symcep.precise.law.turns import NO_TEST

_QUICK_BITS, _TIE_BITS = 48, 256
# A guess is likely to be a value of B, and telling which side of it that is takes many bits.
_OFF_THE_ATOM = 1 + mpq(1, 2**24)


class DiscreteLaw(LawOfB):
    """Every value of B is an atom. Outcomes whose B agree to hundreds of bits share one."""

    def __init__(self, laws: Laws) -> None:
        super().__init__(laws)
        ends = (k for piece in self.pieces for k in (piece.lower + 1, piece.upper) if abs(k) < INF)
        finite = all(abs(end) < INF for end in laws.range())
        if finite and not any(self.sign(partial(laws.log_b01, k), lambda: 0) for k in ends):
            raise ValueError(NO_TEST)

    def sign(self, left: Callable[[], Real], right: Callable[[], Real], height: int = 0) -> int:
        for bits in (
            _QUICK_BITS,
            2 * _QUICK_BITS,
            _TIE_BITS + 4 * max(height, self.laws.size.height),
        ):
            with adjusted(bits):
                x, y = real(left()), real(right())
                if is_nan(x) or is_nan(y):
                    raise PrecisionLost
                if not (is_finite(x) and is_finite(y)) or abs(x - y) > power_of_two(20 - bits):
                    return int(x > y) - int(x < y)
        return 0

    @once_per_precision
    def level(self, b: Exact) -> Level:
        height = Size.of([b]).height

        def below(k: Real) -> bool:
            return self.sign(lambda: self.laws.log_b01(k), lambda: log(numeric(b)), height) <= 0

        return Level(log(numeric(b)), self._places(below), exact=b)

    def level_through(self, t: Real, closed: bool = True) -> Level:
        def below(k: Real) -> bool:
            order = self._order(k, t)
            return order <= 0 if closed else order < 0

        with adjusted(_QUICK_BITS):
            y = self.laws.log_b01(t)
        return Level(y, self._places(below, near=t), outcome=t)

    def _order(self, first: Real, second: Real) -> int:
        if first == second:
            return 0
        return self.sign(lambda: self.laws.log_b01(first), lambda: self.laws.log_b01(second))

    def _places(self, below: Callable[[Real], bool], near: Real = None) -> tuple[Real, ...]:
        places = []
        for index, piece in enumerate(self.pieces):
            if near is not None and piece.lower < near <= piece.upper:
                self.laws.hints[index] = near
            first = self._first(piece, lambda k: not below(k), index)
            places.append(first - 1 if piece.direction > 0 else first)
        return tuple(places)

    def _first(self, piece: Piece, holds: Callable[[Real], bool], key: Hashable) -> Real:
        """The first outcome, in order of rising B, from which `holds` is true; or one past all."""
        sign = piece.direction
        lower, upper = sorted((sign * (piece.lower + 1), sign * piece.upper))
        start = self.laws.hints.get(key, INF)
        start = start if abs(start) < INF else whole(piece.inside, floor)
        self.laws.hints[key] = sign * first_true(
            lambda k: holds(sign * k), lower, upper, sign * start
        )
        return self.laws.hints[key]

    def locate(self, balance: Balance) -> Level:
        with adjusted(_QUICK_BITS):
            offset = real(balance.offset())
        if not is_finite(offset):
            return self.extreme(highest=offset < 0)

        def passed(k: Real) -> bool:
            level = self.level_through(k)
            order = self.sign(lambda: self.imbalance(balance, level), lambda: 0)
            return order >= 0 if balance.round_up else order > 0

        least = None
        for index, piece in enumerate(self.pieces):
            key = balance.sides, balance.round_up, index
            if least is not None:
                self.laws.hints[key] = self.level_through(least).places[index]
            elif self.laws.guess is not None:
                self.laws.hints[key] = self.level(self.laws.guess * _OFF_THE_ATOM).places[index]
            k = self._first(piece, passed, key)
            found = piece.lower < k <= piece.upper and abs(k) < INF
            if found and (least is None or self._order(k, least) < 0):
                least = k
        if least is None:
            return self.extreme(highest=True)
        return self.level_through(least, closed=balance.round_up)

    def nearest(self, level: Level, above: bool) -> Level | None:
        best = None
        for piece, place in zip(self.pieces, level.places, strict=True):
            k = place + 1 if (piece.direction > 0) == above else place
            if piece.lower < k <= piece.upper and abs(k) < INF:
                closer = best is None or self._order(k, best) == (-1 if above else 1)
                best = k if closer else best
        return None if best is None else Level(self.laws.log_b01(best), level.places, outcome=best)

"""A piece of the statistic's range on which B is monotone or constant, at one design."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property

from symcep.precise.arithmetic import (
    INF,
    MPMATH,
    NAN,
    ZERO,
    Interval,
    Mpf,
    Point,
    is_finite,
    is_nan,
    magnitude,
    power_of_two,
    real,
)
from symcep.precise.law.statistic import StatisticLaws
from symcep.precise.line_map import LineMap
from symcep.precise.precision import (
    LOG_2,
    ROUGH_BITS,
    ROUGH_GAP,
    PrecisionLost,
    SlowEnd,
    accuracy,
    adjusted,
    precision,
)
from symcep.precise.roots import Crossing, solve
from symcep.symbolic.nodes import Bound

_FARTHEST_HINT = 2**14


@dataclass(frozen=True)
class MonotonePiece:
    """An `Interval` of the range, and whether B rises (1), falls (−1) or is constant (0) on it.

    Attributes:
        blind: Where the direction could not be seen, so that no level set may end there.
    """

    laws: StatisticLaws
    lower: Point
    upper: Point
    direction: int
    blind: tuple[Interval, ...] = ()

    @cached_property
    def axis(self) -> LineMap[Mpf]:
        return LineMap(self.lower, self.upper, MPMATH)

    @cached_property
    def settled(self) -> float:
        """A coordinate beyond every scale that the design, or a far turn, can set."""
        sizes = (abs(magnitude(end)) for end in (self.lower, self.upper))
        return self.laws.settled + LOG_2 * max(0, *(size - self.laws.size.scale for size in sizes))

    @property
    def low_end(self) -> Point:
        """The end at which B is least."""
        return self.lower if self.direction >= 0 else self.upper

    @property
    def high_end(self) -> Point:
        return self.upper if self.direction >= 0 else self.lower

    @cached_property
    def inside(self) -> Mpf:
        """A point from which to start a search."""
        # A landmark that is an end but for rounding would be a poor start.
        grain = power_of_two(-ROUGH_BITS)
        landmarks = [x for x in self.laws.landmarks() if self.lower < x - abs(x) * grain]
        landmarks = [x for x in landmarks if x + abs(x) * grain < self.upper]
        landmarks = [x for x in landmarks if self.axis.coordinate(x) ** 2 < self.laws.settled**2]
        if landmarks or self.axis.length < INF:
            return landmarks[0] if landmarks else self.axis.point(ZERO)
        # A step of 1 is lost beside an end that is vast.
        outward = max(magnitude(self.lower), magnitude(self.upper), 8) - 8
        return self.axis.point(real(outward) * LOG_2 * (1 if self.upper == INF else -1))

    def solve(self, rising: Callable[[Mpf], Mpf], key: Hashable) -> Crossing:
        """A root on this piece, starting where the last search with this key ended."""
        hint, bits = self.laws.hints.get(key, NAN), self.laws.findings.get(key, 0)
        # A search that ran far out may have ended where a power of the statistic overflows.
        usable = self.axis.holds(hint) and abs(self.axis.coordinate(hint)) < _FARTHEST_HINT
        start = (hint, bits) if usable else (self.inside, 0)
        root = solve(rising, self.axis, *start, self.settled)
        self.laws.hints[key], self.laws.findings[key] = root.place, accuracy()
        return root

    def known_value(self, end: Point) -> Mpf:
        """log B at an end, seen from inside; NaN where only a limit would give it."""
        if not self.direction:
            return self.laws.log_b01(self.inside)
        if not is_finite(end):
            return NAN
        if any(end == self.laws.constant(point) for point in self.laws.record.shape.breaks):
            nudge = power_of_two(14 - precision()) * (abs(real(end)) or power_of_two(-(2**20)))
            end = end + (nudge if end == self.lower else -nudge)
        if not (end in self.laws.range() and self.laws.record.log_b01.has(Bound)):
            return self.laws.log_b01(end)
        # At an end of the range an integrand can degenerate, and then says nothing of the limit.
        try:
            value = self.laws.log_b01(end)
        except (PrecisionLost, SlowEnd):
            return NAN
        return value if is_finite(value) else NAN

    def value_beside(self, end: Point, y: Mpf) -> Mpf:
        """`known_value`, but only as accurately as it takes to tell it from y."""
        with adjusted(min(ROUGH_BITS, accuracy())):
            rough = self.known_value(end)
        return self.known_value(end) if abs(rough - y) < ROUGH_GAP else rough

    def value(self, end: Point) -> Mpf:
        """log B at an end, or its limit there."""
        known = self.known_value(end)
        if not is_nan(known):
            return known
        limit = self.laws.limit(self.laws.record.log_b01, self.axis, end)
        return limit if is_finite(limit) else INF if end == self.high_end else -INF

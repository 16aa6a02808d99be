"""Roots of monotone functions on an open interval, and searches among the integers.

mpmath's `findroot` does the solving, by the method of Anderson and Björck (1973). Left to itself
it accepts any point where the function is small, so it is given a bracket, and its root counts
only once the sign has been seen to change across a bracket that is narrow enough.
"""

from collections.abc import Callable
from typing import NamedTuple

from symcep.precise.arithmetic import (
    INF,
    Mpf,
    Point,
    is_finite,
    is_nan,
    magnitude,
    power_of_two,
    real,
)
from symcep.precise.line_map import LineMap
from symcep.precise.precision import (
    REACH,
    PrecisionLost,
    accuracy,
    adjusted,
    current_attempt,
    mp,
    precision,
)

_COARSEST_BITS = 36


class Crossing(NamedTuple):
    """Where a function changes sign, or else the end that it keeps its sign up to.

    Attributes:
        limit: What it tends to at that end; None if the sign changes.
        jumps: Whether it changes sign without being seen to come near 0.
    """

    place: Point
    limit: Mpf | None = None
    jumps: bool = False


def solve(
    rising: Callable[[Mpf], Mpf], axis: LineMap[Mpf], start: Point, start_bits: int, settled: float
) -> Crossing:
    """The root of an increasing function whose values are logarithms, so that their unit is 1.

    A chord across a narrow bracket doubles the bits, so all steps but the last are made cheaply.

    Args:
        start: A point that is thought to have `start_bits` of the root.
        settled: Beyond this |u|, values that have stopped changing have reached their limit.
    """
    bits = accuracy()
    if bits > max(2 * start_bits - 16, _COARSEST_BITS):
        with adjusted(bits // 2 + 8):
            rough = solve(rising, axis, start, start_bits, settled).place
        start = rough if axis.holds(rough) else start
    search = _RootSearch(rising, axis)
    return search.bracket(axis.coordinate(start), settled) or search.close_in()


class _RootSearch:
    """One search, in the axis's coordinate u.

    Attributes:
        ends: The nearest u on each side of the root, by whether the function is positive there.
        falls: Whether it has failed to rise inside the bracket, which only rounding can cause.
        narrow: Across a bracket of about this width, the function is straight to the accuracy.
    """

    def __init__(self, rising: Callable[[Mpf], Mpf], axis: LineMap[Mpf]) -> None:
        self.rising, self.axis = rising, axis
        self.values: dict[Mpf, Mpf] = {}
        self.ends: dict[bool, Mpf] = {}
        self.falls = False
        self.narrow = power_of_two(-(accuracy() // 2) - 6)
        # Where the function is 0 but for rounding, this puts the root at the edge of that stretch.
        # The edge moves with the precision, so a result that depends on it does not settle.
        self.offset = power_of_two(8 - precision())

    def value(self, u: Mpf) -> Mpf:
        if u not in self.values:
            self.values[u] = value = self.rising(self.axis.point(u)) + self.offset
            if is_nan(value):
                raise PrecisionLost
            if len(self.ends) < 2:
                self.ends[value > 0] = u
            elif self.ends[False] < u < self.ends[True]:
                self.falls |= abs(value) >= abs(self.values[self.ends[value > 0]])
                self.ends[value > 0] = u
        return self.values[u]

    def bracket(self, u: Mpf, settled: float) -> Crossing | None:
        """Stride towards the root until the sign changes. Return the answer if it never does.

        A root that lies closer to an end than the precision or MPFR's range can show is replaced
        by the nearest point that they can, which moves with the precision too.
        """
        axis, reach = self.axis, real(REACH * accuracy() // (2 * accuracy() + 32))
        u = min(max(u, -reach), reach)
        if not axis.holds(axis.point(u)):
            raise PrecisionLost
        value, stride = self.value(u), self.narrow
        outward = -1 if value > 0 else 1
        while outward * u < reach:
            stride = min(stride, reach - outward * u)
            while not axis.holds(axis.point(u + outward * stride)):
                stride /= 2
                if stride < 0.25:
                    return Crossing(axis.point(u), jumps=abs(value) > 64 * self.narrow)
            u += outward * stride
            before, value = value, self.value(u)
            if len(self.ends) == 2:
                return None
            if outward * u > settled and 4 * stride > abs(u) and _stalled(value, before):
                return Crossing(axis.upper if outward > 0 else axis.lower, value)
            gain = abs(before) - abs(value)
            beyond_root = 1.25 * stride * abs(value) / gain if 0 < gain < INF else INF
            stride = max(2 * stride, min(beyond_root, real(1)))
        current_attempt().out_of_reach = True
        return Crossing(axis.point(u), jumps=True)

    def close_in(self) -> Crossing:
        while not self._is_closed():
            low, high = self.ends[False], self.ends[True]
            if is_finite(slope := self._rise() / (high - low)):
                self._iterate(low, high, slope)
            # Bisection takes over where the function is too far from straight.
            while self.ends[True] - self.ends[False] > (high - low) / 8 and not self._is_closed():
                self.value((self.ends[False] + self.ends[True]) / 2)
        u, jumps = min(self.ends.values(), key=lambda u: abs(self.values[u])), not self._is_small()
        if is_finite(self._rise()):
            bracket = self.ends[False], self.ends[True]
            u = mp.findroot(self.value, bracket, solver="secant", maxsteps=1, verify=False)
        return Crossing(self.axis.point(u), jumps=jumps)

    def _iterate(self, low: Mpf, high: Mpf, slope: Mpf) -> None:
        # mpmath's tolerance is on the value, which is scaled here to be a distance.
        step = self.narrow / max(slope, real(1))
        options = {"solver": "anderson", "tol": step / 4, "maxsteps": 8, "verify": False}
        mp.findroot(lambda u: self.value(u) / slope, (low, high), **options)
        positive = min(self.ends, key=lambda side: abs(self.values[self.ends[side]]))
        beyond = self.ends[positive] + (-step if positive else step)
        if self.ends[False] < beyond < self.ends[True] and not self._is_closed():
            self.value(beyond)

    def _rise(self) -> Mpf:
        return self.values[self.ends[True]] - self.values[self.ends[False]]

    def _is_small(self) -> bool:
        return self._rise() <= 1024 * self.narrow

    def _is_closed(self) -> bool:
        low, high = self.ends[False], self.ends[True]
        noise = self.falls or self._rise() < self.offset
        if (noise or high - low <= 32 * self.narrow) and self._is_small():
            return True
        grain, x = power_of_two(4 - precision()), self.axis.point(low)
        unresolved = self.axis.point(high) - x <= grain * abs(x)
        return unresolved or high - low <= max(power_of_two(-accuracy()), grain * abs(low))


def _stalled(value: Mpf, before: Mpf) -> bool:
    """Whether a function has stopped changing, over a long stride, short of zero."""
    if not is_finite(value):
        return value == before
    # A huge value hides any change in its rounding.
    visible = magnitude(value) < precision() - 24
    tolerance = max(min(abs(value), real(1)) / 2**16, power_of_two(4 - accuracy()))
    return visible and abs(value - before) <= tolerance


def central_difference(function: Callable[[Mpf], Mpf], x: Point, scale: Point) -> Mpf:
    """The derivative of a function that is smooth within `scale` of x."""
    half = accuracy() // 2 + 2
    with adjusted(accuracy() + half, more_guard=max(magnitude(x) - magnitude(scale), 0)):
        step = scale * power_of_two(-half)
        return (function(x + step) - function(x - step)) / (2 * step)


def first_true(holds: Callable[[int], bool], lower: Point, upper: Point, start: Point) -> Point:
    """The least integer in [lower, upper] from which `holds` is true; upper + 1 if there is none.

    An exponential search (Bentley and Yao 1976), which is quick when the answer is near `start`.
    Either limit may be infinite, and is the answer if the search outruns 2^4096.
    """
    near = int(min(max(start, lower), upper))
    true_near = holds(near)
    sign, end = (-1, lower) if true_near else (1, upper)
    stride = 1
    while True:
        if near == end:
            return end if true_near else end + 1
        if stride.bit_length() > 4096:
            return end
        far = near + sign * stride if stride < sign * (end - near) else int(end)
        if holds(far) != true_near:
            break
        near, stride = far, stride * max(stride >> 4, 4)
    false, true = (far, near) if true_near else (near, far)
    while true - false > 1:
        middle = (false + true) // 2
        false, true = (false, middle) if holds(middle) else (middle, true)
    return true

"""Roots of monotone functions on an open interval, and searches among the integers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from gmpy2 import exp, get_context, is_finite, is_nan, mpz

from symcep.precise.arithmetic import (
    INF,
    NAN,
    ONE,
    REACH,
    PrecisionLost,
    Real,
    accuracy,
    adjusted,
    current_attempt,
    magnitude,
    power_of_two,
)
from symcep.precise.calculus.axis import Axis

_SLOPE_BITS = 20
_NEAR = 2.0**-10


class Root(NamedTuple):
    """Where a function is zero; or the end that it keeps its sign up to, with its limit there."""

    place: Real
    limit: Real = None


@dataclass(frozen=True)
class Rising:
    """An increasing function whose values are logarithms, so that their natural unit is 1.

    Attributes:
        slope: Its derivative, asked for only after `value` at the same point.
        settled: Beyond this |u|, values that have stopped changing have reached their limit.
    """

    value: Callable[[Real], Real]
    slope: Callable[[Real], Real]
    settled: float


def solve(function: Rising, axis: Axis, start: Real, start_bits: int = 0) -> Root:
    """The root of a function, from a point `start` that is thought to have `start_bits` of it.

    Newton's method doubles the bits at each step, so all steps but the last are made cheaply.
    """
    bits = accuracy()
    if bits > max(2 * start_bits - 12, _SLOPE_BITS + 16):
        with adjusted(bits // 2 + 6):
            rough = solve(function, axis, start, start_bits).place
        start = rough if axis.holds(rough) else start
    return _newton(function, axis, start)


def _newton(function: Rising, axis: Axis, start: Real) -> Root:
    """Newton's method in the axis's coordinate, kept inside a bracket.

    A root that lies closer to an end than the precision or MPFR's range can show is replaced by
    the nearest point that they can. That point moves with the precision, so a result that depends
    on it does not settle.
    """
    bits = accuracy()
    enough, reach = power_of_two(-(bits // 2) - 3), REACH * bits // (2 * bits + 32)
    u = min(max(axis.coordinate(start), -reach), reach)
    bracket, slope_bits = _Bracket(), _SLOPE_BITS
    stride, last_move, last_value = ONE * 2, INF, NAN
    while True:
        x = axis.point(u)[0][0]
        value = function.value(x)
        if is_nan(value):
            raise PrecisionLost
        if not value:
            return Root(x)
        bracket.ends[value > 0] = u, value
        # The slope needs only as many bits as the step is to gain.
        wanted = bits + magnitude(value) + 12 if abs(value) < enough * 256 else 0
        step = _step(function, axis, u, value, min(max(wanted, slope_bits), bits))
        if abs(step) < enough and abs(value) < enough:
            return Root(axis.point(u + step)[0][0])
        if abs(last_move) < _NEAR and not abs(step) < abs(last_move) / 2:
            # So near the root, only noise or a slope that has cancelled keeps steps from shrinking.
            if _is_noise(function, x, value):
                return Root(x)
            slope_bits = bits
        if len(bracket.ends) == 2:
            if not (bracket.holds(u + step) and abs(step) < abs(last_move) / 2):
                step = bracket.divide() - u
            if bracket.closed() or axis.point(u + step)[0][0] == x:
                return Root(x)
        else:
            outward = 1 if value < 0 else -1
            far = outward * u > function.settled and abs(u) / 4 < abs(last_move) < INF
            if far and _stalled(value, last_value):
                return Root(axis.upper if value < 0 else axis.lower, value)
            if outward * u >= reach:
                current_attempt().out_of_reach = True
                return Root(x)
            # Steps that do not shrink are creeping down an exponential tail.
            if not 0 < outward * step < min(stride, abs(last_move) * 0.9):
                step = outward * min(stride, reach - outward * u)
                stride *= 2
            while not axis.holds(axis.point(u + step)[0][0]):
                step /= 2
                if abs(step) < 0.25:
                    return Root(x)
        u, last_move, last_value = u + step, step, value


class _Bracket:
    """The nearest points (u, value) on each side of a root, by whether the value is positive."""

    def __init__(self) -> None:
        self.ends: dict[bool, tuple[Real, Real]] = {}
        self.by_chord = False

    def holds(self, u: Real) -> bool:
        return bool(self.ends[False][0] < u < self.ends[True][0])

    def closed(self) -> bool:
        below, above = self.ends[False][0], self.ends[True][0]
        grain = abs(below) * power_of_two(4 - get_context().precision)
        return bool(above - below < max(power_of_two(-accuracy()), grain))

    def divide(self) -> Real:
        """The middle, or by turns in a narrow bracket the chord's root, which may hug an end."""
        (below, low), (above, high) = self.ends[False], self.ends[True]
        chord = below + (above - below) * low / (low - high)
        self.by_chord = not self.by_chord and above - below < _NEAR and self.holds(chord)
        return chord if self.by_chord else (below + above) / 2


def _step(function: Rising, axis: Axis, u: Real, value: Real, bits: int) -> Real:
    """Newton's step, from a slope of `bits` bits unless so few leave nothing of it."""
    if not is_finite(value):
        return NAN
    (x, *_), log_stretch = axis.point(u)
    with adjusted(bits):
        slope = function.slope(x)
    if not slope > 0 and abs(value) < _NEAR:
        slope = function.slope(x)
    return -value / (slope * exp(log_stretch))


def _is_noise(function: Rising, x: Real, value: Real) -> bool:
    """Whether a value is mostly error, so that no point nearer the root can be told from x."""
    with adjusted(accuracy() + 32):
        return bool(abs(function.value(x) - value) > abs(value) / 4)


def _stalled(value: Real, before: Real) -> bool:
    """Whether a function has stopped changing, over a long stride, short of zero."""
    if not is_finite(value):
        return bool(value == before)
    # A huge value hides any change in its rounding.
    visible = magnitude(value) < get_context().precision - 24
    tolerance = max(min(abs(value), ONE) / 2**16, power_of_two(4 - accuracy()))
    return bool(visible and abs(value - before) <= tolerance)


def central_difference(function: Callable[[Real], Real], x: Real, scale: Real) -> Real:
    """The derivative of a function that is smooth within `scale` of x."""
    half = accuracy() // 2 + 2
    with adjusted(accuracy() + half, more_guard=max(magnitude(x) - magnitude(scale), 0)):
        step = scale * power_of_two(-half)
        return (function(x + step) - function(x - step)) / (2 * step)


def first_true(holds: Callable[[Real], bool], lower: Real, upper: Real, start: Real) -> Real:
    """The least integer in [lower, upper] from which `holds` is true; upper + 1 if there is none.

    The search widens from `start`, so it is quick when the answer is near. Either limit may be
    infinite, and is the answer if the search outruns what the precision can tell apart.
    """
    near = mpz(min(max(start, lower), upper))
    true_near = holds(near)
    sign, end = (-1, lower) if true_near else (1, upper)
    stride = mpz(1)
    while True:
        if near == end:
            return end if true_near else end + 1
        if stride.bit_length() > 4096:
            return end
        far = near + sign * stride if stride < abs(end - near) else end
        if holds(far) != true_near:
            break
        near, stride = far, stride * max(stride >> 4, 4)
    false, true = (far, near) if true_near else (near, far)
    while true - false > 1:
        middle = (false + true) // 2
        false, true = (false, middle) if holds(middle) else (middle, true)
    return true

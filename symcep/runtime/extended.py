"""Double-double numbers, of about 30 digits, with an exponent that does not overflow.

The arithmetic is that of Dekker (1971), Numerische Mathematik 18(3). It serves the few elements for
which doubles cancel or overflow. NumPy's own functions accept these numbers, so a formula is
written once for both kinds. Callers silence NumPy's warnings.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias, Union, cast, overload

import numpy as np
from numpy.typing import NDArray

from symcep.runtime.arrays import Batch, Floats, Mask

Number: TypeAlias = Union[Batch, "Extended"]
_Power: TypeAlias = int | NDArray[np.int32]

_POWER_OF_ZERO = -(2**29)
_LARGEST_EXPONENT = 1e8
_LOG_TABLE_STEPS = 1024


def _exact_sum(a: Batch, b: Batch) -> tuple[Batch, Batch]:
    """a + b rounded, and its rounding error (Knuth)."""
    rounded = a + b
    part = rounded - a
    return rounded, (a - (rounded - part)) + (b - part)


def _exact_product(a: Batch, b: Batch) -> tuple[Batch, Batch]:
    """a·b rounded, and its rounding error, from halves of 26 bits (Dekker)."""
    big_a, big_b = 134217729.0 * a, 134217729.0 * b
    head_a, head_b = big_a - (big_a - a), big_b - (big_b - b)
    tail_a, tail_b = a - head_a, b - head_b
    rounded = a * b
    error = (head_a * head_b - rounded) + head_a * tail_b + tail_a * head_b + tail_a * tail_b
    return rounded, error


def _normalised(head: Batch, tail: Batch, power: _Power) -> "Extended":
    """(head + tail)·2**power. An infinite head leaves a NaN tail, which is dropped."""
    if isinstance(head, float) and isinstance(tail, float) and not isinstance(power, np.ndarray):
        tail = tail if math.isfinite(tail) else 0.0
        total = head + tail
        fraction, shift = math.frexp(total)
        rest = math.ldexp(tail - (total - head), -shift) if math.isfinite(total) else 0.0
        return Extended(fraction, rest, int(power) + shift if fraction else _POWER_OF_ZERO)
    rounded = head + tail
    tail = tail - (rounded - head)
    if not math.isfinite(np.add.reduce(rounded, None)):
        finite = np.isfinite(rounded)
        rounded, tail = np.where(finite, rounded, head), np.where(finite, tail, 0.0)
    fractions, shifts = np.frexp(rounded)
    powers = power + shifts
    if not fractions.all():
        powers = np.where(fractions == 0, np.int32(_POWER_OF_ZERO), powers)
    return Extended(fractions, np.ldexp(tail, -shifts), powers)


class Extended:
    """(head + tail)·2**power, with ½ ≤ |head| < 1 unless it is 0 or not finite.

    Zero times infinity is zero here, which gives c·log(x) its limit at c = x = 0.
    """

    __slots__ = ("head", "power", "tail")

    def __init__(self, head: Batch, tail: Batch, power: _Power) -> None:
        self.head, self.tail, self.power = head, tail, power

    @property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(np.shape(self.head), np.shape(self.power))

    def parts(self) -> tuple[Batch, Batch, _Power]:
        return self.head, self.tail, np.asarray(self.power, np.int32)

    def rearranged(self, move: Callable[[Any], Any]) -> "Extended":
        """The result of indexing, reshaping or broadcasting."""
        return Extended(*map(move, np.broadcast_arrays(self.head, self.tail, self.power)))

    def doubles(self) -> tuple[Batch, Batch]:
        """The nearest double, and the remainder."""
        return np.ldexp(self.head, self.power), np.ldexp(self.tail, self.power)

    def __neg__(self) -> "Extended":
        return Extended(-self.head, -self.tail, self.power)

    def __abs__(self) -> "Extended":
        return Extended(absolute(self.head), np.sign(self.head) * self.tail, self.power)

    def __add__(self, other: Number) -> "Extended":
        other = extend(other)
        power: _Power
        if isinstance(self.power, int) and isinstance(other.power, int):
            power = max(self.power, other.power)
            mine, theirs = math.ldexp(1, self.power - power), math.ldexp(1, other.power - power)
            a = self.head * mine if mine or math.isfinite(self.head) else self.head
            b = other.head * theirs if theirs or math.isfinite(other.head) else other.head
            tails = self.tail * mine + other.tail * theirs
        else:
            power = np.maximum(self.power, other.power)
            down, others_down = self.power - power, other.power - power
            a, b = np.ldexp(self.head, down), np.ldexp(other.head, others_down)
            tails = np.ldexp(self.tail, down) + np.ldexp(other.tail, others_down)
        head, tail = _exact_sum(a, b)
        return _normalised(head, tail + tails, power)

    def __mul__(self, other: Number) -> "Extended":
        other = extend(other)
        head, tail = _exact_product(self.head, other.head)
        tail = tail + (self.head * other.tail + self.tail * other.head)
        if math.isnan(head if isinstance(head, float) else head.sum()):
            head = np.where(np.isnan(head) & np.isinf(self.head + other.head), 0.0, head)[()]
        return _normalised(head, tail, self.power + other.power)

    def __truediv__(self, other: Number) -> "Extended":
        other = extend(other)
        head = np.divide(self.head, other.head)
        product, error = _exact_product(head, other.head)
        tail = ((self.head - product) - error + self.tail - head * other.tail) / other.head
        return _normalised(head, tail, (self.power - other.power) * np.isfinite(head))

    def __sub__(self, other: Number) -> "Extended":
        return self + -extend(other)

    def __rsub__(self, other: Number) -> "Extended":
        return extend(other) - self

    def __rtruediv__(self, other: Number) -> "Extended":
        return extend(other) / self

    __radd__ = __add__
    __rmul__ = __mul__

    def __pow__(self, exponent: Number) -> "Extended":
        if isinstance(exponent, int) and 0 < exponent <= 64:
            half = self ** (exponent // 2) if exponent > 1 else extend(1)
            return half * half * self if exponent % 2 else half * half
        odd = np.cos(np.pi * nearest(exponent))
        sign = np.where(self.head < 0, np.where(np.abs(odd) == 1, odd, np.nan), 1.0)
        return _exp(_log(abs(self)) * exponent) * sign

    def _sign_of_difference(self, other: Number) -> Floats:
        other = extend(other)
        return np.where(np.isinf(self.head) & (self.head == other.head), 0, (self - other).head)

    def __lt__(self, other: Number) -> Mask:
        return self._sign_of_difference(other) < 0

    def __le__(self, other: Number) -> Mask:
        return self._sign_of_difference(other) <= 0

    def __gt__(self, other: Number) -> Mask:
        return self._sign_of_difference(other) > 0

    def __ge__(self, other: Number) -> Mask:
        return self._sign_of_difference(other) >= 0

    def __eq__(self, other: Number) -> Mask:  # type: ignore[override]
        return np.equal(self._sign_of_difference(other), 0)

    def __ne__(self, other: Number) -> Mask:  # type: ignore[override]
        return np.not_equal(self._sign_of_difference(other), 0)

    def __array_ufunc__(self, function: np.ufunc, method: str, *arguments: Number) -> Any:
        if function in _EXTENDED_FUNCTIONS:
            return _EXTENDED_FUNCTIONS[function](*map(extend, arguments))
        # The others, such as the arc tangent, neither overflow nor carry huge coefficients.
        outcome = function(*map(nearest, arguments))
        return extend(outcome) if outcome.dtype == float else outcome


class _Elementwise(Protocol):
    """A function whose result is `Extended` only if an argument is."""

    @overload
    def __call__(self, *arguments: Batch) -> Batch: ...
    @overload
    def __call__(self, *arguments: Number) -> Number: ...


# Type checkers lose track of unions in these, so they are given their types here.
absolute = cast(_Elementwise, abs)
maximum = cast(_Elementwise, np.maximum)
minimum = cast(_Elementwise, np.minimum)


def extend(x: Number) -> Extended:
    """x as an `Extended`, exactly."""
    if isinstance(x, Extended):
        return x
    if isinstance(x, int):
        return _normalised(float(x), float(x - int(float(x))), 0)
    return _normalised(np.asarray(x, dtype=float)[()], 0.0, 0)


def nearest(x: Number) -> Batch:
    """x as doubles."""
    return np.ldexp(x.head, x.power) if isinstance(x, Extended) else x


def extended_where(condition: Mask, chosen: Number, other: Number) -> Extended:
    """`numpy.where` for `Extended` numbers."""
    a, b = extend(chosen), extend(other)
    if not np.shape(condition):
        return a if condition else b
    heads, tails = np.where(condition, a.head, b.head), np.where(condition, a.tail, b.tail)
    return Extended(heads, tails, np.asarray(np.where(condition, a.power, b.power), np.int32))


@functools.cache
def _log_table() -> tuple[Floats, Floats]:
    """log(k/1024) for k = 512, …, 1024, from the series of 2·atanh."""
    points = extend(np.arange(_LOG_TABLE_STEPS // 2, _LOG_TABLE_STEPS + 1) / _LOG_TABLE_STEPS)
    ratio = (points - 1) / (points + 1)
    square, series = ratio * ratio, extend(0)
    for odd in range(65, 0, -2):
        series = series * square + extend(2) / odd
    heads, tails = (series * ratio).doubles()
    return np.asarray(heads), np.asarray(tails)


def _log(x: Extended) -> Extended:
    """power·log 2 + log c + 2·atanh((m − c)/(m + c)), with c the table's point nearest to m."""
    heads, tails = _log_table()
    usable = (x.head > 0) & (x.head < 1)
    everywhere = usable if isinstance(x.head, float) else np.all(usable)
    head = x.head if everywhere else np.where(usable, x.head, 0.5)
    steps = np.rint(head * _LOG_TABLE_STEPS)
    point, row = steps / _LOG_TABLE_STEPS, steps.astype(np.intp) - _LOG_TABLE_STEPS // 2
    top, top_tail = _exact_sum(head - point, x.tail)
    bottom, bottom_tail = _exact_sum(head, point)
    ratio = top / bottom
    product, error = _exact_product(ratio, bottom)
    rest = ((top - product) - error + top_tail - ratio * (bottom_tail + x.tail)) / bottom
    square, square_tail = _exact_product(ratio, ratio)
    cube, cube_tail = _exact_product(square, ratio)
    third = cube / 3
    third_tail = ((cube - 2 * third) - third + cube_tail + square_tail * ratio) / 3
    higher = cube * square * (1 / 5 + square * (1 / 7 + square / 9))
    ratio, ratio_tail = _exact_sum(ratio, third)
    rest = ratio_tail + rest * (1 + square) + third_tail + higher
    power = np.float64(x.power)
    octaves, octaves_tail = _exact_product(power, -heads[0])
    base, base_tail = _exact_sum(octaves, heads[row])
    base_tail = base_tail + (octaves_tail + (tails[row] - power * tails[0]))
    value, tail = _exact_sum(base, 2 * ratio)
    tail = tail + (base_tail + 2 * rest)
    if not everywhere:
        value = np.where(usable, value, np.log(x.head))[()]
    return _normalised(value, tail, 0)


def _exp(x: Extended) -> Extended:
    """A guess in doubles, and one Newton step."""
    rough = nearest(x)
    inside = np.abs(rough) < _LARGEST_EXPONENT
    octaves = np.rint(np.where(inside, rough, 0) / math.log(2))
    guess = _normalised(np.exp(rough - octaves * math.log(2)), 0.0, octaves.astype(np.int32))
    miss = extended_where(inside, x - _log(guess), 0.0)
    return guess * extend(miss + nearest(miss) ** 2 / 2 + 1)


def _expm1(x: Extended) -> Extended:
    """Near 0, a guess in doubles and one Newton step."""
    small = np.abs(nearest(x)) < 0.5
    if not small.any():
        return _exp(x) - 1
    guess = extend(np.expm1(nearest(x)))
    near = guess + (guess + 1) * (x - _log1p(guess))
    return near if small.all() else extended_where(small, near, _exp(x) - 1)


def _log1p(x: Extended) -> Extended:
    """The log of the rounded sum, and what the rounding took from a small x."""
    total = x + 1
    if not (small := np.abs(nearest(x)) < 1e-3).any():
        return _log(total)
    return _log(total) + extended_where(small, (x - (total - 1)) / total, 0.0)


def _sqrt(x: Extended) -> Extended:
    odd = x.power & 1
    head, tail = np.ldexp(x.head, odd), np.ldexp(x.tail, odd)
    root = np.sqrt(head)
    square, error = _exact_product(root, root)
    return _normalised(root, ((head - square) - error + tail) / (2 * root), x.power >> 1)


_EXTENDED_FUNCTIONS: dict[np.ufunc, Callable[..., Number | Mask]] = {
    np.add: Extended.__add__,
    np.subtract: Extended.__sub__,
    np.multiply: Extended.__mul__,
    np.divide: Extended.__truediv__,
    np.power: Extended.__pow__,
    np.less: Extended.__lt__,
    np.less_equal: Extended.__le__,
    np.greater: Extended.__gt__,
    np.greater_equal: Extended.__ge__,
    np.equal: Extended.__eq__,
    np.not_equal: Extended.__ne__,
    np.absolute: Extended.__abs__,
    np.log: _log,
    np.exp: _exp,
    np.expm1: _expm1,
    np.log1p: _log1p,
    np.sqrt: _sqrt,
    np.square: lambda x: x * x,
    np.sign: lambda x: extend(np.sign(x.head)),
    np.maximum: lambda a, b: extended_where((a >= b) | np.isnan(a.head), a, b),
    np.minimum: lambda a, b: extended_where((a <= b) | np.isnan(a.head), a, b),
    np.cosh: lambda x: (_exp(x) + _exp(-x)) * 0.5,
    np.sinh: lambda x: (_expm1(x) - _expm1(-x)) * 0.5,
    np.arcsinh: lambda x: extended_where(
        x.power > 64, (_log(abs(x)) + math.log(2)) * np.sign(x.head), np.arcsinh(nearest(x))
    ),
}

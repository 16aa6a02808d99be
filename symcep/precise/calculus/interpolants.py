"""Chebyshev series in place of a costly function of one number that is called again and again.

The line is divided into cells. A cell is fitted only once the calls in it have cost as much as a
fit does, so a function that is seldom called loses little. A cell that no series fits is halved,
as in Pachón, Platte and Trefethen's piecewise Chebfun (2010).
"""

from bisect import bisect_left
from collections.abc import Callable, Hashable
from functools import lru_cache
from itertools import accumulate
from operator import mul
from typing import cast

from gmpy2 import const_pi, context, cos, fma

from symcep.precise.calculus.mpfr import (
    MPFR,
    NAN,
    ONE,
    ZERO,
    Mpfr,
    fsum,
    is_finite,
    magnitude,
    power_of_two,
    real,
)
from symcep.precise.line_map import LineMap
from symcep.precise.precision import (
    PrecisionLost,
    UnsettledError,
    accuracy,
    adjusted,
    current_attempt,
    precision,
)

Function = Callable[[Mpfr], Mpfr]

_DEGREES = (8, 16, 32, 64)
# Beyond this accuracy, a series of the highest degree would cover next to nothing.
_MOST_BITS = 256
_MORE_BITS = 10
_DEEPEST = 24


def interpolant(
    function: Callable[..., Mpfr], lower: Mpfr, upper: Mpfr, relative: bool, *held: Mpfr
) -> Function:
    """The attempt's one interpolant for x ↦ function(x, *held), between two limits."""
    interpolants = cast(dict[Hashable, Function], current_attempt().interpolants)
    if (function, held) not in interpolants:
        axis = LineMap(lower, upper, MPFR)
        interpolants[function, held] = _Interpolant(lambda x: function(x, *held), axis, relative)
    return interpolants[function, held]


class _Interpolant:
    """A smooth function, to the accuracy of the attempt that made this.

    Args:
        axis: The range of x, with the coordinate that the series are in.
        relative: Whether the error counts beside the size of the values, as for a derivative. If
            not, the values are logarithms, whose unit is 1.
    """

    def __init__(self, function: Function, axis: LineMap[Mpfr], relative: bool) -> None:
        self.function, self.axis, self.relative = function, axis, relative
        self.bits = current_attempt().bits
        # Cells that move with the accuracy keep two attempts from sharing their errors.
        self.unit = ONE + (self.bits % 13) / 64
        self.cells: dict[int, _Cell] = {}

    def __call__(self, x: Mpfr) -> Mpfr:
        bits = accuracy()
        if not (bits <= self.bits <= _MOST_BITS and self.axis.holds(x)):
            return self.function(x)
        u = self.axis.coordinate(x)
        cell = self._cell(u)
        if cell.series is None:
            cell.spent += (bits / self.bits) ** 1.5
            if cell.spent < min(self.bits / 3, _DEGREES[-1]) or cell.depth == _DEEPEST:
                return self.function(x)
            self._fit(cell)
            return self(x)
        return cell.value(u, bits)

    def _cell(self, u: Mpfr) -> "_Cell":
        """The first cells end at 0, ±1, ±2, ±4 and so on."""
        octave = max(magnitude(u / self.unit), 0)
        index = octave if u >= 0 else -1 - octave
        if index not in self.cells:
            outer = self.unit * 2**octave if u >= 0 else -self.unit * 2**octave
            inner = outer / 2 if octave else ZERO
            self.cells[index] = _Cell((inner + outer) / 2, abs(outer - inner) / 2, 0)
        cell = self.cells[index]
        while cell.halves:
            cell = cell.halves[u > cell.middle]
        return cell

    def _fit(self, cell: "_Cell") -> None:
        """Give a cell its series, or halve it, or leave it to the function for good."""
        values: list[Mpfr] = []
        with adjusted(self.bits + _MORE_BITS):
            for degree in _DEGREES:
                cosines = _cosines(degree, precision())
                known, values = values, []
                for k in range(degree + 1):
                    reused = known and k % 2 == 0
                    u = cell.middle + cell.radius * cosines[k]
                    values.append(known[k // 2] if reused else self._sample(u))
                size, room = max(map(abs, values)), power_of_two(current_attempt().guard)
                if not all(map(is_finite, values)) or size > room:
                    cell.depth = _DEEPEST
                    return
                unit = size if self.relative else ONE
                series = _chebyshev(values, cosines)
                middle, last = (
                    _bits_below(series[k - 2 : k], unit) for k in (degree // 2 + 1, degree + 1)
                )
                if last > self.bits + 4:
                    cell.adopt(series, unit)
                    return
                # Carry the fall of the coefficients on to the highest degree.
                if last + (last - middle) * 2 * (_DEGREES[-1] / degree - 1) < 0.9 * self.bits:
                    break
        cell.halve()

    def _sample(self, u: Mpfr) -> Mpfr:
        try:
            return real(self.function(self.axis.point(u)))
        except (PrecisionLost, UnsettledError):
            # Nobody asked for this point, so its trouble only leaves the cell without a series.
            return NAN


class _Cell:
    """An interval of the coordinate: not yet fitted, or with a series, or with two halves."""

    def __init__(self, middle: Mpfr, radius: Mpfr, depth: int) -> None:
        self.middle, self.radius, self.depth = middle, radius, depth
        self.spent = 0.0
        self.halves: tuple[_Cell, ...] = ()
        self.series: list[Mpfr] | None = None
        # For each length of the series, the bits that it gives.
        self.bits_by_length: list[int] = []

    def halve(self) -> None:
        radius = self.radius / 2
        self.halves = tuple(
            _Cell(self.middle + s * radius, radius, self.depth + 1) for s in (-1, 1)
        )

    def adopt(self, series: list[Mpfr], unit: Mpfr) -> None:
        rests = list(accumulate(map(abs, reversed(series))))[::-1]
        self.series, self.bits_by_length = series, [_bits_below([rest], unit) for rest in rests]

    def value(self, u: Mpfr, bits: int) -> Mpfr:
        """By Clenshaw's recurrence."""
        assert self.series is not None
        y = (u - self.middle) / self.radius
        twice, later, last = y + y, ZERO, ZERO
        for coefficient in self.series[bisect_left(self.bits_by_length, bits + 4) : 0 : -1]:
            later, last = last, fma(twice, last, coefficient) - later
        return real(fma(y, last, self.series[0]) - later)


def _bits_below(terms: list[Mpfr], unit: Mpfr) -> int:
    size = sum(map(abs, terms))
    return magnitude(unit) - magnitude(size) if size else 4 * _MOST_BITS


@lru_cache(maxsize=64)
def _cosines(degree: int, bits: int) -> list[Mpfr]:
    """cos(πk/degree) once round the circle."""
    with context(precision=bits):
        return [cos(const_pi() * k / degree) for k in range(2 * degree)]


def _chebyshev(values: list[Mpfr], cosines: list[Mpfr]) -> list[Mpfr]:
    """The series through values at cos(πk/degree)."""
    degree = len(values) - 1
    weighted = [values[0] / 2, *values[1:-1], values[-1] / 2]
    series = [
        fsum(map(mul, weighted, (cosines[j * k % (2 * degree)] for k in range(degree + 1))))
        for j in range(degree + 1)
    ]
    return [x * (2 if 0 < j < degree else 1) / degree for j, x in enumerate(series)]

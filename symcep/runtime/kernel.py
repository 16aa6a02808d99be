"""A generated formula made into a function of arrays that is right over the range of doubles."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from symcep.runtime.arithmetic import DOUBLE_ARITHMETIC, EXTENDED_ARITHMETIC, Arithmetic
from symcep.runtime.extended import (
    Extended,
    Floats,
    Indices,
    Real,
    choose,
    extend,
    nearest,
    rearranged,
)
from symcep.runtime.fits import MOST_OCTAVES, Fit, octave_of
from symcep.runtime.integrands import Staged

_VALUES_AT_ONCE = 16384
_EXTENDED_AT_ONCE = 2048
_REMEMBERED_DESIGNS = 32
# Doubles are trusted with arguments up to here and down to its inverse, so that a product of five
# of them neither overflows nor underflows.
_MODERATE = 1e60
# Rough times in nanoseconds, from which a kernel judges whether a fit will repay its making.
_PLAIN_WORK = 3
_LOOK_UP_WORK = 15
_INTEGRAL_WORK = 200
_REDOING_WORK = 200
_CALL_WORK = 20_000
_FITTING_WORK = 250_000
_VALUES_PER_OCTAVE = 30


class AccuracyError(ValueError):
    """A value cannot be computed to the promised accuracy, so none is given."""


@dataclass(slots=True)
class _Memory:
    """What is kept for one design. Threads that race on it lose only work, never a value.

    Attributes:
        spent: The work done without a fit since the last fitting.
        asked: The single values that it was done for.
        redone: The last single x that needed extended numbers, and its value.
    """

    at: Staged
    fit: Fit | None = None
    spent: float = 0.0
    asked: list[float] = field(default_factory=list)
    redone: tuple[float, float] = (math.nan, math.nan)


class Kernel:
    """Evaluates `formula(xp, *design)(x)` as `kernel(x, *design)`, with broadcasting.

    It works in doubles, and redoes in `Extended` numbers the elements that overflow or cancel.
    An infinite x, or one at which the formula is 0/0, gives the limit. NaN gives NaN.

    Args:
        work: Roughly the nanoseconds that one value takes.
        logarithm: Whether the value is a log, which is wanted to 1e-12·max(1, |value|) and is
            never undefined. Other formulas give NaN where they are not real.
        smooth: Whether the formula has a meaning between whole values of x.
        inner: Whether it is part of another formula, where its errors may count for more, and
            which is left to refuse what cannot be computed.
    """

    def __init__(
        self,
        formula: Callable[..., Staged],
        work: int,
        logarithm: bool = True,
        smooth: bool = True,
        inner: bool = False,
    ) -> None:
        self._formula, self._work, self._refuses = formula, work, logarithm and not inner
        self._relative_tolerance = 2e-15 if inner else 1.5e-13
        self._fits = logarithm and smooth
        self._memory = functools.lru_cache(_REMEMBERED_DESIGNS)(self._new_memory)

    def _new_memory(self, design: tuple[float, ...]) -> _Memory:
        with np.errstate(all="ignore"):
            if all(map(_moderate, design)):
                return _Memory(self._formula(DOUBLE_ARITHMETIC, *map(np.float64, design)))
        return _Memory(lambda x: x * np.nan)

    def __call__(self, x: Real = 0.0, /, *design: Real) -> Real:
        for argument in (x, *design):
            if not isinstance(argument, float):
                with np.errstate(all="ignore"):
                    return self._broadcast([np.asarray(v, dtype=float) for v in (x, *design)])
        return self._one(x, design)

    def exactly(self, xp: Arithmetic, x: Real, *design: Real) -> Real:
        """The value within another formula, with the precision of that formula's arithmetic."""
        if xp.extended:
            return self._formula(xp, *design)(extend(x))
        return self(x + 0.0, *design)

    def inside(self, xp: Arithmetic, x: Real, *design: Real) -> Real:
        """The value within another formula that needs its range, but no more than its 16 digits."""
        if not xp.extended:
            return self(x, *design)
        given = [extend(v) for v in (x, *design)]
        held = functools.reduce(np.logical_and, [(abs(v.power) < 1000) | (v == 0) for v in given])
        values = self(choose(held, nearest(x), np.nan), *map(nearest, design))
        if not np.all(held):
            values = np.array(values)
            x, *rest = (
                rearranged(v, lambda a: np.broadcast_to(a, held.shape)[~held]) for v in given
            )
            values[~held] = self._in_extended(x, rest)
        return extend(values)

    def _one(self, x: float, design: tuple[float, ...]) -> np.float64:
        memory = self._memory(design)
        if memory.fit is not None and (value := memory.fit.at(x)) == value:
            return np.float64(value)
        last, value = memory.redone
        if x == last:
            return np.float64(value)
        with np.errstate(all="ignore"):
            value = memory.at(np.float64(x)) if _moderate(x) else math.nan
            redone = not math.isfinite(value)
            if redone:
                value = self._redo([np.array([x]), *design], strict=True)[0]
                memory.redone = x, value
            if self._fits and (redone or self._work > 4 * _LOOK_UP_WORK):
                self._note(memory, x, design)
        return np.float64(value)

    def _note(self, memory: _Memory, x: float, design: tuple[float, ...]) -> None:
        """Count a single value, and fit around such values once they have cost enough."""
        memory.asked.append(x)
        memory.spent += _CALL_WORK + self._work
        if memory.spent > _FITTING_WORK + 5 * _VALUES_PER_OCTAVE * self._work:
            asked, memory.asked = np.array(memory.asked), []
            near = octave_of(asked)[:, None] + np.arange(-2, 2)
            recent = np.abs(near - octave_of(asked)[-1] + 1024) % 2048 - 1024
            self._extend_fit(memory, np.unique(near[np.abs(recent) < 10]), design)

    def _extend_fit(self, memory: _Memory, octaves: Indices, design: Sequence[float]) -> None:
        fit, memory.spent = memory.fit or Fit(), 0.0
        octaves = octaves[np.abs(octaves % 2048 - 1023) < 190]
        octaves = octaves[fit.slots[octaves] == 0][: MOST_OCTAVES - fit.octave_count]
        if len(octaves):
            memory.fit = fit.extended_to(
                octaves,
                lambda x: self._block(memory.at, [x, *design], strict=False),
                self._relative_tolerance,
            )

    def _broadcast(self, arrays: list[Floats]) -> Real:
        shape = np.broadcast(*arrays).shape if len(arrays) > 1 else arrays[0].shape
        if not math.prod(shape):
            return np.empty(shape)
        x, *design = (self._single(array) for array in arrays)
        if not any(isinstance(v, np.ndarray) for v in design):
            if not isinstance(x, np.ndarray):
                return np.full(shape, self._one(x, tuple(design)))[()]
            values = self._one_design(x.ravel(), tuple(design)).reshape(x.shape)
            return values if values.shape == shape else np.broadcast_to(values, shape).copy()
        arguments = [x, *design]
        places = [i for i, v in enumerate(arguments) if isinstance(v, np.ndarray)]
        result = np.empty(shape)
        access: Real = [["writeonly"], *[["readonly"]] * len(places)]
        with np.nditer(
            [result, *(arguments[i] for i in places)],
            ["external_loop", "buffered"],
            access,
            buffersize=_VALUES_AT_ONCE,
        ) as blocks:
            for out, *parts in blocks:
                for place, part in zip(places, parts, strict=True):
                    arguments[place] = part
                out[...] = self._block(None, arguments, strict=True)
        return result

    def _single(self, array: Floats) -> Real:
        """The array's one value if it is known to have only one, else the array."""
        first = array.flat[0]
        if array.size == 1:
            return first
        constant = self._work > _LOOK_UP_WORK and first == array.flat[-1] and (array == first).all()
        return first if constant else array

    def _one_design(self, x: Floats, design: tuple[float, ...]) -> Floats:
        memory = self._memory(design)
        sample = x[:: max(1, len(x) // 8192)]
        if self._work > _PLAIN_WORK and len(x) > 256 and (sample[:256] % 1 == 0).all():
            low, high = x.min(), x.max()
            if high - low < len(x) / 4 and high < 2**52 and low > -(2**52):
                table = self._one_design(np.arange(low, high + 1), design)
                return self._in_blocks(x, functools.partial(_look_up, table, low), memory, design)
        work = self._work
        if len(x) > _VALUES_AT_ONCE and work < _INTEGRAL_WORK:
            work += round(_REDOING_WORK * np.isnan(memory.at(sample[::16])).mean())
        if not self._fits or work <= _LOOK_UP_WORK:
            return self._in_blocks(x, None, memory, design)
        self._consider_fit(memory, sample, len(x), work, design)
        return self._in_blocks(x, memory.fit, memory, design)

    def _consider_fit(
        self, memory: _Memory, sample: Floats, count: int, work: int, design: tuple[float, ...]
    ) -> None:
        """Fit the sample's octaves if doing without has cost, or would cost, more than that."""
        octaves = octave_of(np.ascontiguousarray(sample[np.isfinite(sample) & (sample != 0)]))
        if memory.fit is not None:
            octaves = octaves[memory.fit.slots[octaves] == 0]
        if len(octaves):
            memory.spent += 4 * _CALL_WORK + work * count * len(octaves) / len(sample)
            wanted = np.flatnonzero(np.bincount(octaves))
            if memory.spent > 4 * _FITTING_WORK + len(wanted) * _VALUES_PER_OCTAVE * work:
                self._extend_fit(memory, wanted, design)

    def _in_blocks(
        self,
        x: Floats,
        quick: Callable[[Floats], Floats] | None,
        memory: _Memory,
        design: tuple[float, ...],
    ) -> Floats:
        """Values from `quick`, and from the formula wherever that gives NaN."""
        result = np.empty(len(x))
        missed: list[Indices] = []
        for start in range(0, len(x), _VALUES_AT_ONCE):
            part = slice(start, start + _VALUES_AT_ONCE)
            if quick is None:
                result[part] = self._block(memory.at, [x[part], *design], strict=True)
                continue
            result[part] = values = quick(x[part])
            if math.isnan(values.sum()):
                missed.append(start + np.flatnonzero(np.isnan(values)))
            if missed and (part.stop >= len(x) or sum(map(len, missed)) > _VALUES_AT_ONCE / 2):
                index, missed = np.concatenate(missed), []
                result[index] = self._block(memory.at, [x[index], *design], strict=True)
        return result

    def _block(self, at: Staged | None, arguments: list[Real], strict: bool) -> Floats:
        """The values for flat arrays of one length, and single numbers.

        Args:
            at: The formula with the design already put in, if there is only one.
            strict: Whether to raise, and not give NaN, for a log that cannot be computed.
        """
        arrays = [v for v in arguments if isinstance(v, np.ndarray)]
        if all(map(self._all_moderate, arguments)):
            values = self._in_doubles(at, arguments, len(arrays[0]))
            if math.isfinite(_square_size(values)):
                return values
        else:
            moderate = functools.reduce(np.logical_and, map(_moderate, arguments))
            values = np.full(len(moderate), np.nan)
            if count := int(moderate.sum()):
                values[moderate] = self._in_doubles(at, _rows(arguments, moderate), count)
        values = values.copy()
        doubtful = np.flatnonzero(~np.isfinite(values))
        for start in range(0, len(doubtful), _EXTENDED_AT_ONCE):
            index = doubtful[start : start + _EXTENDED_AT_ONCE]
            values[index] = self._redo(_rows(arguments, index), strict)
        return values

    def _all_moderate(self, x: Real) -> bool:
        if not isinstance(x, np.ndarray):
            return bool(_moderate(x))
        if self._work <= _PLAIN_WORK:
            # Among a few elementary functions, an underflow that matters ends as an infinity.
            return _square_size(x) < _MODERATE**2
        size = np.abs(x)
        return bool(size.max() < _MODERATE and (size.min() * _MODERATE > 1 or _moderate(x).all()))

    def _in_doubles(self, at: Staged | None, arguments: list[Real], count: int) -> Floats:
        x, *design = arguments
        values: Floats = (at or self._formula(DOUBLE_ARITHMETIC, *design))(x)
        return values if np.ndim(values) else np.full(count, values, dtype=float)

    def _redo(self, arguments: list[Real], strict: bool) -> Floats:
        """The values in `Extended` numbers, and by their limits where they have none."""
        given = ~functools.reduce(np.logical_or, map(np.isnan, arguments))
        values = np.full(len(given), np.nan)
        x = np.broadcast_to(arguments[0], given.shape)
        if (plain := given & np.isfinite(x)).any():
            x_part, *design = _rows(arguments, plain)
            values[plain] = self._in_extended(extend(x_part), design)
        for side in (1, -1):
            if (undefined := given & np.isnan(values) & (x != -side * np.inf)).any():
                values[undefined] = self._limit(x[undefined], side, _rows(arguments[1:], undefined))
        if strict and self._refuses and (lost := given & np.isnan(values)).any():
            place = ", ".join(repr(float(v)) for v in _rows(arguments, lost.argmax()))
            raise AccuracyError(f"no value can be computed to full accuracy at ({place})")
        return values

    def _in_extended(self, x: Extended, design: Sequence[Real]) -> Real:
        return nearest(self._formula(EXTENDED_ARITHMETIC, *map(extend, design))(x))

    def _limit(self, x: Floats, side: int, design: Sequence[Real]) -> Real:
        """The limit from one side, judged from two points that are closer than any double."""

        def approach(octaves: int) -> Real:
            far, near = Extended(side / 2, 0.0, octaves), Extended(side / 2, 0.0, -octaves)
            nudged = extend(x) + extend(np.abs(x)) * (side * 2.0 ** (-octaves // 8))
            point = choose(np.isinf(x), far, choose(x == 0, near, nudged))
            return np.broadcast_to(self._in_extended(point, design), x.shape)

        close, closer = approach(1500), approach(3000)
        settled = (close == closer) | (np.abs(closer - close) < 1e-11 * (1 + np.abs(close)))
        unbounded = np.where(np.isinf(closer), closer, (closer - close) * np.inf)
        return np.where(settled, closer, unbounded)


def _moderate(x: Real) -> Real:
    size = abs(x)
    return (size < _MODERATE) & ((size * _MODERATE > 1) | (size == 0))


def _square_size(x: Floats) -> float:
    """Σx², as one quick test that all of x is moderate and none is NaN."""
    return float(np.einsum("i,i", x, x)) if len(x) > 9000 else float(x.dot(x))


def _rows(arguments: Sequence[Real], index: Real) -> list[Real]:
    return [v[index] if isinstance(v, np.ndarray) else v for v in arguments]


def _look_up(table: Floats, first: float, x: Floats) -> Floats:
    """The table's entries for first, first + 1, …; NaN for an x that is not whole."""
    offset = x - first
    index = offset.astype(np.intp)
    values: Floats = table.take(index, mode="clip")
    values[np.floor(x) != x] = np.nan
    return values

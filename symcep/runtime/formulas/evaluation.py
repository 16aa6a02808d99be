"""A formula evaluated in doubles, and again in `Extended` numbers where doubles will not do."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from symcep.runtime.arrays import Batch, Floats, Mask
from symcep.runtime.batches import Rows, blocks_of, rows_of, where
from symcep.runtime.extended import Extended, Number, absolute, extend, nearest
from symcep.runtime.formulas.arithmetic import (
    DOUBLE_ARITHMETIC,
    EXTENDED_ARITHMETIC,
    STRICT_ARITHMETIC,
)
from symcep.runtime.integration.integrands import NumberFunction

# Doubles are trusted with arguments up to here and down to its inverse, so that a product of five
# of them neither overflows nor underflows.
_MODERATE, _TINY = 1e60, 1e-60
_EXTENDED_AT_ONCE = 8192
# Nanoseconds per value: the most that a few elementary functions take, the least for an integral.
PLAIN_WORK = 3
INTEGRAL_WORK = 200


class Work(IntEnum):
    """What a formula holds, valued at roughly the nanoseconds that one of its values takes."""

    ELEMENTARY = 2
    GAMMA_FUNCTIONS = 12
    DISTRIBUTION_FUNCTIONS = 110
    INTEGRAL = 500
    INTEGRAL_OF_DISTRIBUTION_FUNCTIONS = 5_000
    NESTED_INTEGRALS = 200_000


class AccuracyError(ValueError):
    """A value cannot be computed to the promised accuracy, so none is given."""


@dataclass(frozen=True)
class Formula:
    """A generated function, `staged(xp, *design)(x)`, and what is known of it.

    Attributes:
        work: Roughly the nanoseconds that one value takes.
        logarithm: Whether the value is a log, which is wanted to 1e-12·max(1, |value|) and is
            never undefined. Other formulas give NaN where they are not real.
        smooth: Whether it has a meaning between whole values of x.
        inner: Whether it is part of another formula, where its errors may count for more, and
            which is left to refuse what cannot be computed.
        infinite: Whether an infinite value at moderate arguments is meant, and not an overflow.
    """

    staged: Callable[..., NumberFunction]
    work: int
    logarithm: bool = True
    smooth: bool = True
    inner: bool = False
    infinite: bool = False


def moderate(x: Batch) -> Mask:
    size = absolute(x)
    return (size < _MODERATE) & ((size * _MODERATE > 1) | (size == 0))


class Evaluation:
    """A formula with its design put in. Each argument is a number or a flat array of one length."""

    def __init__(self, formula: Formula, design: Sequence[Batch]) -> None:
        self.formula, self.design = formula, tuple(design)
        self._at: NumberFunction | None = None
        self._extended_at: NumberFunction | None = None
        self._moderate = all(map(self._all_moderate, design))

    def in_doubles(self, x: Batch) -> Batch:
        """The first try, which is NaN where it is in doubt."""
        if self._at is None:
            design = [v if isinstance(v, np.ndarray) else np.float64(v) for v in self.design]
            xp = STRICT_ARITHMETIC if self.formula.inner else DOUBLE_ARITHMETIC
            self._at = self.formula.staged(xp, *design)
        return nearest(self._at(x))

    def in_extended(self, x: Number) -> Number:
        if self._extended_at is None:
            self._extended_at = self.formula.staged(EXTENDED_ARITHMETIC, *map(extend, self.design))
        return self._extended_at(x)

    def one(self, x: float) -> tuple[float, bool]:
        """The value at single arguments, and whether it had to be redone."""
        usable = self._moderate and (_TINY < absolute(x) < _MODERATE or x == 0)
        value = float(self.in_doubles(np.float64(x))) if usable else math.nan
        if math.isfinite(value) or (self.formula.infinite and math.isinf(value)):
            return value, False
        return self._redone(np.array([x]), strict=True)[0], True

    def block(self, x: Batch, count: int, strict: bool = True) -> Floats:
        """`count` values.

        Args:
            strict: Whether to raise, and not give NaN, for a log that cannot be computed.
        """
        if self._moderate and self._all_moderate(x):
            found = self.in_doubles(x)
            values = np.asarray(found) if np.ndim(found) else np.full(count, found, dtype=float)
            if np.isfinite(values).all():
                return values
            values = values.copy()
        else:
            usable = np.asarray(functools.reduce(np.logical_and, map(moderate, (x, *self.design))))
            values = np.full(count, np.nan)
            if np.any(usable):
                values[usable] = self._part(usable).in_doubles(rows_of(x, usable))
        return self._completed(values, np.broadcast_to(x, count), strict)

    def columns(self, x: Floats) -> Floats:
        """The values at a column of x for each design, which shares what depends on it alone."""
        if not (self._moderate and self._all_moderate(x)):
            flat = self._part(np.arange(x.size) % x.shape[1])
            return flat.block(x.ravel(), x.size).reshape(x.shape)
        values = np.array(np.broadcast_to(self.in_doubles(x), x.shape), float)
        # A column is redone whole unless its values cost much more than its design may.
        most = len(x) / 2 if self.formula.work >= INTEGRAL_WORK else 1
        lost = np.flatnonzero(np.isnan(values).sum(axis=0) > most)
        for part in blocks_of(len(lost), math.ceil(_EXTENDED_AT_ONCE / len(x))):
            whole = lost[part]
            values[:, whole] = nearest(self._part(whole).in_extended(extend(x[:, whole])))
        return self._completed(values, x, strict=True)

    def _completed(self, values: Floats, x: Floats, strict: bool) -> Floats:
        """The values, with those that doubles left in doubt redone."""
        doubtful = np.nonzero(np.isnan(values) if self.formula.infinite else ~np.isfinite(values))
        for part in blocks_of(len(doubtful[0]), _EXTENDED_AT_ONCE):
            index = tuple(places[part] for places in doubtful)
            values[index] = self._part(index[-1])._redone(x[index], strict)
        return values

    def _all_moderate(self, x: Batch) -> bool:
        if isinstance(x, float):
            return _TINY < abs(x) < _MODERATE or x == 0
        if self.formula.work <= PLAIN_WORK and not self.formula.infinite:
            # Among a few elementary functions, an underflow that matters ends as an infinity.
            return bool(x.max() < _MODERATE and x.min() > -_MODERATE)
        size = np.abs(x)
        return bool(size.max() < _MODERATE and (size.min() * _MODERATE > 1 or np.all(moderate(x))))

    def _part(self, index: Rows) -> "Evaluation":
        varied = any(isinstance(v, np.ndarray) for v in self.design)
        return Evaluation(self.formula, rows_of(self.design, index)) if varied else self

    def _redone(self, x: Floats, strict: bool) -> Floats:
        """The values in `Extended` numbers, and by their limits where they have none."""
        given = ~functools.reduce(np.logical_or, map(np.isnan, (x, *self.design)))
        values = np.full(len(x), np.nan)
        if (plain := given & np.isfinite(x)).any():
            points = x[plain]
            # Single numbers are several times quicker than arrays of one.
            point = extend(points if len(points) > 1 else points[0])
            values[plain] = nearest(self._part(plain).in_extended(point))
        # An integral that fails at an ordinary point would fail just beside it too.
        # But before a refusal it is worth a try, since the point may be an end of the range.
        refusing = strict and self.formula.logarithm and not self.formula.inner
        ends = refusing and len(np.unique(x[given & np.isnan(values)])) <= 2
        approachable = given & ((x == 0) | np.isinf(x) | ends | (self.formula.work < INTEGRAL_WORK))
        for side in (1, -1):
            if (undefined := approachable & np.isnan(values) & (x != -side * np.inf)).any():
                values[undefined] = self._part(undefined)._limit(x[undefined], side)
        lost = given & np.isnan(values)
        if refusing and lost.any():
            place = ", ".join(repr(float(v)) for v in rows_of((x, *self.design), lost.argmax()))
            raise AccuracyError(f"no value can be computed to full accuracy at ({place})")
        return values

    def _limit(self, x: Floats, side: int) -> Floats:
        """The limit from one side, judged from three points that are closer than any double."""

        def approach(octaves: int) -> Floats:
            far, near = Extended(side / 2, 0.0, octaves), Extended(side / 2, 0.0, -octaves)
            nudged = extend(x) + extend(np.abs(x)) * (side * 2.0 ** (-octaves // 8))
            point = where(np.isinf(x), far, where(x == 0, near, nudged))
            return np.broadcast_to(nearest(self.in_extended(point)), x.shape)

        close, closer, closest = approach(1200), approach(2400), approach(4800)
        step, last_step = closer - close, closest - closer
        settled = (closer == closest) | (np.abs(last_step) < 1e-11 * (1 + np.abs(closer)))
        unbounded = np.where(last_step / step > 0.99, last_step * np.inf, np.nan)
        found = np.where(settled | np.isinf(closest), closest, unbounded)
        if (cancelled := np.isnan(close) & np.isinf(x)).any():
            # Terms that cancel so far out may have reached their limit much sooner.
            near, nearer = approach(20), approach(24)
            reached = np.abs(nearer - near) < 1e-13 * (1 + np.abs(nearer))
            found = np.where(cancelled & reached, nearer, found)
        if not (slow := np.isnan(found) & (last_step / step > 0)).any():
            return found
        # What converges like 1/log x is extrapolated, from much further out and twice over.
        a, b, c, d = (approach(2**power) for power in range(21, 25))
        rough, fine = 2 * c - b, 2 * d - c
        agreed = np.abs((4 * rough - (2 * b - a)) / 3 - (limit := (4 * fine - rough) / 3)) < 1e-12
        return np.where(slow & agreed & ((x == 0) | np.isinf(x)), limit, found)

"""What is kept for one design, so that many values, or many calls, cost little each.

A fit is made once doing without it has cost about as much as making it will. So a few values
never pay for a fit, and no run of calls takes more than a few times the best possible.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from symcep.runtime.arrays import Batch, Floats, Indices
from symcep.runtime.batches import blocks_of
from symcep.runtime.formulas.evaluation import INTEGRAL_WORK, PLAIN_WORK, Evaluation, Formula
from symcep.runtime.formulas.interpolant import MOST_OCTAVES, OCTAVES, Interpolant, octave_of

VALUES_AT_ONCE = 16384
_MOST_KNOWN_VALUES = 8192
_FITTED_OCTAVES_FROM_ONE = 190
# Rough times in nanoseconds.
_LOOK_UP_WORK = 15
_REDOING_WORK = 200
_CALL_WORK = 20_000
_FITTING_WORK = 250_000
_VALUES_PER_OCTAVE = 30

# Given a design, the points near which a function may change abruptly.
Breakpoints: TypeAlias = Callable[[Sequence[Batch]], list[float]]


class InterpolantCache:
    """Threads that race on it lose only work, never a value."""

    def __init__(
        self, formula: Formula, breakpoints: Breakpoints, design: tuple[Batch, ...]
    ) -> None:
        self.evaluation, self._breakpoints = Evaluation(formula, design), breakpoints
        self._work, self._fits = formula.work, formula.logarithm and formula.smooth
        self._fit: Interpolant | None = None
        # Costly values and those at whole numbers, which sums and searches ask for again and again.
        self._known: dict[float, float] = {}
        # The work done without a fit since the last fitting, and the single values among it.
        self._spent = 0.0
        # How many values have been asked for in each octave.
        self._demand: Batch = 0
        self._asked: list[float] = []

    def one(self, x: float) -> np.float64:
        """One value."""
        if self._fit is not None and (value := self._fit.at(x)) == value:
            return np.float64(value)
        if x in self._known:
            return np.float64(self._known[x])
        value, redone = self.evaluation.one(x)
        if redone or self._work > 4 * _LOOK_UP_WORK or float(x).is_integer():
            self._remember({x: value})
            if self._fits and not float(x).is_integer():
                self._note(x)
        return np.float64(value)

    def many(self, x: Floats) -> Floats:
        sample = x[:: max(1, len(x) // 8192)]
        costly, work = self._work >= INTEGRAL_WORK, self._work
        whole = work > PLAIN_WORK and (costly or len(x) > 256) and not (sample[:256] % 1 > 0).any()
        if whole and (found := self._at_whole_numbers(x, costly)) is not None:
            return found
        if len(x) > VALUES_AT_ONCE and not costly:
            work += round(_REDOING_WORK * np.isnan(self.evaluation.in_doubles(sample[::16])).mean())
        if not self._fits or work <= _LOOK_UP_WORK:
            return self._in_blocks(x, None)
        self._consider_fit(sample, len(x), work, whole)
        return self._in_blocks(x, self._fit)

    def _remember(self, values: dict[float, float]) -> None:
        if len(self._known) + len(values) > _MOST_KNOWN_VALUES:
            self._known = {}
        self._known.update(values)

    def _at_whole_numbers(self, x: Floats, costly: bool) -> Floats | None:
        """The values from a table of the distinct ones, if those are few."""
        low, high = x.min(), x.max()
        if len(x) > 256 and high - low < len(x) / 4 and max(high, -low) < 2**52:
            table = self.many(np.arange(low, high + 1))
            return self._in_blocks(x, functools.partial(_look_up, table, low))
        if not costly or len(x) > _MOST_KNOWN_VALUES // 2:
            return None
        distinct, places = np.unique(x, return_inverse=True)
        known = self._known
        values = np.array([known.get(point, math.nan) for point in distinct.tolist()])
        if (new := np.isnan(values) & ~np.isnan(distinct)).any():
            values[new] = self._in_blocks(distinct[new], self._fit)
            self._remember(dict(zip(distinct[new].tolist(), values[new].tolist(), strict=True)))
        return values[places]

    def _note(self, x: float) -> None:
        """Count a single value, and fit around such values once they have cost enough."""
        self._asked.append(x)
        self._spent += _CALL_WORK + self._work
        if self._spent > _FITTING_WORK + 5 * _VALUES_PER_OCTAVE * self._work:
            asked, self._asked = octave_of(np.array([*self._asked, x])), []
            self._spent = 0.0
            near = asked[:, None] + (np.arange(-6, 3) if _cheap(self._work) else np.arange(-1, 2))
            self._extend_fit(np.unique(near[np.abs((near - asked[-1] + 1024) % 2048 - 1024) < 12]))

    def _consider_fit(self, sample: Floats, count: int, work: int, whole: bool) -> None:
        points = sample[np.isfinite(sample) & (sample != 0)]
        octaves = octave_of(points)
        if self._fit is not None:
            octaves = octaves[self._fit.slots[octaves] == 0]
        if not len(octaves):
            return
        demand = self._demand + np.bincount(octaves, minlength=OCTAVES) * (count / len(sample))
        self._demand = demand
        self._spent += 4 * _CALL_WORK + work * count * len(octaves) / len(sample)
        if self._spent > 4 * _FITTING_WORK:
            wanted = np.flatnonzero(demand > (0 if _cheap(work) else _VALUES_PER_OCTAVE))
            self._extend_fit(wanted, functools.partial(self._ceiling, points.max(), whole))

    def _ceiling(self, asked: float, whole: bool) -> float:
        """How far to fit: a costly formula fails slowly beyond the range of its argument."""
        if self._work < INTEGRAL_WORK or not (whole or self.evaluation.formula.inner):
            return math.inf
        # An octave is fitted only once, so it is fitted to its end unless the formula fails there.
        end = float(np.ldexp(1.0 if asked > 0 else -0.5, math.frexp(asked)[1]))
        inside = np.array([end - abs(end) / 1024])
        return asked if whole or np.isnan(self.evaluation.block(inside, 1, False)[0]) else end

    def _extend_fit(
        self, octaves: Indices, ceiling: Callable[[], float] = lambda: math.inf
    ) -> None:
        fit = self._fit or Interpolant()
        octaves = octaves[np.abs(octaves % 2048 - 1023) < _FITTED_OCTAVES_FROM_ONE]
        octaves = octaves[fit.slots[octaves] == 0][: MOST_OCTAVES - fit.octave_count]

        def function(x: Floats) -> Floats:
            return self.evaluation.block(np.where(x > highest, np.nan, x), len(x), strict=False)

        if not len(octaves):
            return
        self._spent, highest = 0.0, ceiling()
        relative = 2e-15 if self.evaluation.formula.inner else 1.5e-13
        breakpoints = np.array(self._breakpoints(self.evaluation.design), np.float64)
        self._fit = fit.extended_to(octaves, function, relative, breakpoints)

    def _in_blocks(self, x: Floats, quick: Callable[[Floats], Floats] | None) -> Floats:
        """Values from `quick`, and from the formula wherever that gives NaN."""
        result = np.empty(len(x))
        missed: list[Indices] = []
        for part in blocks_of(len(x), VALUES_AT_ONCE):
            if quick is None:
                result[part] = self._from_formula(x[part])
                continue
            result[part] = values = quick(x[part])
            if math.isnan(values.sum()):
                missed.append(part.start + np.flatnonzero(np.isnan(values)))
            if missed and (part.stop >= len(x) or sum(map(len, missed)) > VALUES_AT_ONCE / 2):
                index, missed = np.concatenate(missed), []
                result[index] = self._from_formula(x[index])
        return result

    def _from_formula(self, x: Floats) -> Floats:
        if self._work < INTEGRAL_WORK or not self.evaluation.formula.inner:
            return self.evaluation.block(x, len(x))
        # Far out in the integral around it, the argument has reached its limit in doubles.
        distinct, places = np.unique(x, return_inverse=True)
        return self.evaluation.block(distinct, len(distinct))[places]


def _cheap(work: int) -> bool:
    """Whether fitting a spare octave costs less than one more round of calls would."""
    return _VALUES_PER_OCTAVE * work < _CALL_WORK


def _look_up(table: Floats, first: float, x: Floats) -> Floats:
    """The table's entries for first, first + 1, …; NaN for an x that is not whole."""
    values: Floats = table.take((x - first).astype(np.intp), mode="clip")
    values[np.floor(x) != x] = np.nan
    return values

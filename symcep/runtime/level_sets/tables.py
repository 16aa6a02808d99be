"""A discrete statistic whose B is an integral, with all its outcomes worked out together.

A search would ask for a few outcomes at a time, and each tail is a sum over many. All at once, they
share the work that does not depend on the outcome, and the searches then only look values up.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from symcep.runtime.arrays import Batch, Floats, Mask
from symcep.runtime.batches import INF, NAN, apply_where, clamp, rows_of, where
from symcep.runtime.formulas.evaluation import Work
from symcep.runtime.formulas.kernel import Kernel
from symcep.runtime.laws import Law, Setting
from symcep.runtime.level_sets.shape import BayesFactor

_MOST_OUTCOMES, _MOST_ENTRIES = 2000, 2**21
# With more outcomes than this, a test whose B is an integral of a sum would take minutes.
_MOST_SEARCHED = 1e12
# Designs are worked out together if their numbers of outcomes are within this factor.
_LIKE_SIZES = 1.3


class _Table(Kernel):
    """A kernel behind a look-up. A design ends with its first and last outcome and their shift."""

    def __init__(self, kernel: Kernel, look_up: Callable[..., Batch]) -> None:
        self.work, self._kernel, self._look_up = kernel.work, kernel, look_up

    def evaluate(
        self,
        x: ArrayLike,
        design: tuple[ArrayLike, ...],
        on_error: Literal["raise", "nan"] = "raise",
    ) -> Batch:
        t: Any = x
        found = self._look_up(t, *design[-3:])
        missing = (found != found) & (t == t)
        return apply_where(missing, found, self._kernel.evaluate, t, design[:-3], on_error)


def wants_tables(factor: BayesFactor, discrete: bool) -> bool:
    """Whether tables save work."""
    return discrete and factor.log_b01.work >= Work.INTEGRAL


def fits_a_table(setting: Setting) -> Mask:
    """Where a design has few enough outcomes for one."""
    return setting.end - setting.start <= _MOST_OUTCOMES


def tabulated(
    factor: BayesFactor, laws: tuple[Law, Law], setting: Setting
) -> tuple[BayesFactor, tuple[Law, Law], Setting]:
    """The same, with tables for those designs that have few outcomes."""
    if not wants_tables(factor, setting.discrete):
        return factor, laws, setting
    shape = np.broadcast(setting.start, setting.end, *setting.design).shape
    first, last = (np.broadcast_to(x, shape).ravel() for x in (setting.start + 1, setting.end))
    sizes = last - first + 1
    too_many = sizes[(sizes > _MOST_SEARCHED) & (sizes < INF)]
    if len(too_many) and factor.log_b01.work >= Work.NESTED_INTEGRALS:
        raise ValueError(
            f"this model's statistic may have at most 10^12 outcomes, but has {too_many[0]:.3g}"
        )
    order = np.argsort(sizes, kind="stable")
    order = order[(sizes[order] <= _MOST_OUTCOMES) & (sizes[order].cumsum() <= _MOST_ENTRIES)]
    if not len(order):
        return factor, laws, setting

    shifts, blocks, used = np.full(len(sizes), NAN), [np.full((8, 1), NAN)], 1
    kinds = np.log(sizes[order] + 4) // np.log(_LIKE_SIZES)
    for rows in np.split(order, np.flatnonzero(np.diff(kinds)) + 1):
        outcomes = first[rows] + np.arange(sizes[rows[-1]])[:, None]
        found = _columns(factor, laws[0], rows_of(setting, rows), outcomes, last[rows])
        shifts[rows] = used + len(outcomes) * np.arange(len(rows)) - first[rows]
        blocks.append(found.transpose(0, 2, 1).reshape(len(found), -1))
        used += outcomes.size
    levels, steps, *logs = np.concatenate(blocks, axis=1)

    def table(kernel: Kernel, values: Floats) -> Kernel:
        return _Table(kernel, partial(_at_outcome, values))

    def law(old: Law, own: list[Floats]) -> Law:
        kernels = map(table, (old.log_density, old.log_cdf, old.log_sf), own)
        return Law(
            next(kernels), next(kernels), next(kernels), old.summed and len(order) < len(sizes)
        )

    factor = replace(
        factor,
        log_b01=table(factor.log_b01, levels),
        slope=_Table(factor.slope, partial(_between_outcomes, steps)),
    )
    extra = (x.reshape(shape)[()] for x in (first, last, shifts))
    return (
        factor,
        (law(laws[0], logs[:3]), law(laws[1], logs[3:])),
        setting._replace(design=(*setting.design, *extra)),
    )


def _columns(
    factor: BayesFactor, null: Law, setting: Setting, outcomes: Floats, last: Floats
) -> Floats:
    """log B, its step to the next outcome, and the logs of each law's probabilities and tails."""
    t = np.minimum(outcomes, last)
    levels, log_m0 = (np.asarray(setting.attempt(x, t)) for x in (factor.log_b01, null.log_density))
    found = [levels, np.diff(levels, axis=0, append=NAN)]
    for logs in np.where(outcomes > last, -INF, [log_m0, log_m0 - levels]):
        below, above = (np.minimum(np.logaddexp.accumulate(x), 0) for x in (logs, logs[::-1]))
        found += [logs, below, np.vstack([above[-2::-1], np.full(len(last), -INF)])]
    return np.array(found)


def _at_outcome(values: Floats, t: Batch, first: Batch, last: Batch, shift: Batch) -> Batch:
    listed = (first <= t) & (t <= last) & (np.floor(t) == t) & (shift == shift)
    found: Batch = values[np.intp(where(listed, t + shift, 0.0))]
    return found


def _between_outcomes(steps: Floats, t: Batch, first: Batch, last: Batch, shift: Batch) -> Batch:
    """A slope that changes sign within half a step of each outcome at which B turns."""
    place = clamp(t - 0.5, first, last - 1)
    left = np.floor(place)
    before, after = (_at_outcome(steps, x, first, last - 1, shift) for x in (left, np.ceil(place)))
    return before + (after - before) * (place - left)

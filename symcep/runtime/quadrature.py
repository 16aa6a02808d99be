"""Integrals and sums for arrays of arguments: each element gets the cheapest rule that suffices."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from symcep.runtime.adaptive import adaptive_rule
from symcep.runtime.extended import Extended, Floats, Real, extend, nearest, rearranged
from symcep.runtime.integrands import Integrand, Staged
from symcep.runtime.sums import term_by_term
from symcep.runtime.trapezoid import glance, peak_rule

_PEAKS_AT_ONCE = 4096
_PANELLED_AT_ONCE = 96
_TERMS_AT_ONCE = 262_144
_SHORT_SUM = 1024
# For so few elements a call to NumPy costs more than its arithmetic.
_FEW_ELEMENTS = 6


def integrate(
    weight: Callable[..., Staged],
    value: Callable[..., Staged] | None,
    arguments: Sequence[Real],
    marks: Sequence[Real],
    *,
    count: Real = None,
    where: Real = True,
    spiky: bool = False,
    work: int = 0,
    extended: bool = False,
) -> Real:
    """The log of the total weight, or the weighted average of `value`; NaN where it is in doubt.

    The other arguments are those of `Integrand`, but may have any shapes that broadcast.

    Args:
        count: The number of terms of a sum over 0, 1, 2, …; None for an integral.
        where: Elements for which it is false are skipped, as having an empty range.
        work: Roughly the nanoseconds that one node takes, if that is many.
    """
    empty = -np.inf if value is None else 0.0
    if not (extended or np.ndarray in map(type, (where, count, *arguments))):
        if not where:
            return np.float64(empty)
        result = _glance_at(weight, value, arguments, marks, spiky) if count is None else math.nan
        if math.isfinite(result):
            return np.float64(result)
    shape = np.broadcast_shapes(*map(np.shape, (where, count, *arguments, *marks)))

    def flat(x: Real) -> Real:
        return np.broadcast_to(x, shape).ravel()

    size = math.prod(shape)
    hints = np.array([flat(nearest(mark)) for mark in marks] or [np.zeros(size)])
    usable = np.isfinite(hints)
    if not usable.all():
        hints = np.where(usable, hints, np.where(usable[0], hints[0], 0.0))
    integrand = Integrand(
        weight, value, tuple(rearranged(x, flat) for x in arguments), hints, spiky
    )
    counts = None if count is None else flat(nearest(count))
    wanted = flat(where if counts is None else where & (nearest(count) > 0))
    heads, tails = np.where(wanted, np.nan, empty), np.zeros(size)
    if counts is None and not extended:
        _try_quick_rules(integrand, heads, glanced=not shape)
    pending = np.flatnonzero(np.isnan(heads))
    most = 0 if counts is None else counts[pending].max(initial=0)
    # Sums over one range share the work on their indices.
    if 0 < most <= _SHORT_SUM * (16 if len(pending) > 8 and not np.shape(count) else 1):
        rule, at_once = functools.partial(term_by_term, most=most), int(_TERMS_AT_ONCE / most)
    else:
        rule, at_once = functools.partial(adaptive_rule), _PANELLED_AT_ONCE
    for start in range(0, len(pending), at_once):
        index = pending[start : start + at_once]
        terms: Real = None if counts is None else counts[index]
        found = rule(integrand.take(index), terms, extended)
        heads[index], tails[index] = found.doubles() if isinstance(found, Extended) else (found, 0)
    return (
        extend(heads.reshape(shape)) + tails.reshape(shape)
        if extended
        else heads.reshape(shape)[()]
    )


def _glance_at(
    weight: Callable[..., Staged],
    value: Callable[..., Staged] | None,
    arguments: Sequence[Real],
    marks: Sequence[Real],
    spiky: bool,
) -> float:
    """The fixed grid, midway between the marks if it covers them all."""
    usable = [mark for mark in marks if math.isfinite(mark)] or [0.0]
    low, high = min(usable), max(usable)
    if high - low > 60 or low < -200 or high > 200:
        return math.nan
    return glance(weight(*arguments), value and value(*arguments), (low + high) / 2, usable * spiky)


def _try_quick_rules(integrand: Integrand, results: Floats, glanced: bool) -> None:
    """Fill in those of the NaN `results` that a trapezoid rule can vouch for."""
    pending = np.flatnonzero(np.isnan(results))
    if len(pending) <= _FEW_ELEMENTS and not glanced:
        for index in pending:
            one = integrand.take(index)
            results[index] = _glance_at(
                one.weight, one.value, one.arguments, list(one.marks), one.spiky
            )
    for fineness in (1, 2, 4):
        pending = np.flatnonzero(np.isnan(results))
        # The coarsest grid saves arithmetic, at the risk of a second round of calls.
        if (fineness == 1 and len(pending) < 256) or (fineness == 4 and len(pending) < 32):
            continue
        if fineness > 1 and len(pending) > 128:
            # Cliffs defeat every grid, which a few of the elements are enough to show.
            pilot = peak_rule(integrand.take(pending[:: len(pending) // 16]), fineness)
            if np.isnan(pilot).mean() > 0.7:
                continue
        everything = len(pending) == len(results)
        for start in range(0, len(pending), _PEAKS_AT_ONCE):
            part = slice(start, start + _PEAKS_AT_ONCE)
            chosen = part if everything else pending[part]
            results[chosen] = peak_rule(integrand.take(chosen), fineness)

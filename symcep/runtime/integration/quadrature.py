"""Integrals and sums for arrays of arguments: each element gets the cheapest rule that suffices."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from symcep.runtime.batches import blocks_of
from symcep.runtime.extended import Floats, Real, extend, nearest, rearranged
from symcep.runtime.integration.adaptive import adaptive_rule
from symcep.runtime.integration.fixed_grid import glance, on_fixed_grid
from symcep.runtime.integration.integrands import Integrand, Staged
from symcep.runtime.integration.peak_grid import PEAKS_IN_ONE_CALL, on_peak_grid
from symcep.runtime.integration.sums import by_strides, term_by_term, terms_needed

# Given each sum's number of terms, and whether to extend, it gives the results in two parts.
_Rule: TypeAlias = Callable[[Integrand, Real, bool], tuple[Floats, Floats]]

_SHORT_SUM = 4096
_TERMS_AT_ONCE = 32768
_PEAKS_AT_ONCE = 4096
_PANELLED_AT_ONCE = 96
_STRIDED_AT_ONCE = 256
# Up to these numbers of elements, the calls to NumPy cost more than the arithmetic.
_GLANCED_SINGLY = 3
_GLANCED_TOGETHER = 96
_SPIKY_GLANCED_TOGETHER = 8


def integrate(
    weight: Callable[..., Staged],
    value: Callable[..., Staged] | None,
    arguments: Sequence[Real],
    breakpoints: Sequence[Real],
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
        work: Roughly the nanoseconds that one node takes, if the weight holds an integral or a sum.
    """
    empty, costly, narrow_features = -np.inf if value is None else 0.0, work > 0, spiky
    if not (extended or np.ndarray in map(type, (where, count, *arguments))):
        if not where:
            return np.float64(empty)
        if count is None:
            result = glance(
                weight(*arguments),
                value and value(*arguments),
                breakpoints,
                narrow_features,
                costly,
            )
            if math.isfinite(result):
                return np.float64(result)
    shape = np.broadcast_shapes(
        *{getattr(x, "shape", ()) for x in (where, count, *arguments, *breakpoints)}
    )

    def flat(x: Real) -> Real:
        return (x if np.shape(x) == shape else np.full(shape, x)).ravel()

    flat_arguments = tuple(rearranged(x, flat) for x in arguments)
    integrand = Integrand(
        weight, value, flat_arguments, _usable(breakpoints, shape), narrow_features, costly
    )
    counts = None if count is None else flat(np.asarray(nearest(count)))
    wanted = flat(np.asarray(where if count is None else where & (nearest(count) > 0)))
    heads, tails = np.where(wanted, np.nan, empty), np.zeros(len(wanted))

    def fill_in(rule: _Rule, suitable: Real, at_once: int) -> None:
        pending = (np.isnan(heads) & suitable).nonzero()[0]
        for part in blocks_of(len(pending), at_once):
            index = pending[part]
            terms = None if counts is None else counts[index]
            heads[index], tails[index] = rule(integrand.take(index), terms, extended)

    if counts is not None:
        needed = terms_needed(integrand, counts)
        short = needed <= (_SHORT_SUM // 4 if costly or extended else _SHORT_SUM)
        fill_in(term_by_term, short, int(_TERMS_AT_ONCE // needed[short].max(initial=1)))
        fill_in(by_strides, ~short & (not costly), _STRIDED_AT_ONCE)
    elif not extended:
        if shape:
            _try_glances(integrand, heads)
        _try_peaks(integrand, heads)
    fill_in(adaptive_rule, True, _PANELLED_AT_ONCE)
    if extended:
        return extend(heads.reshape(shape)) + tails.reshape(shape)
    return (heads + tails).reshape(shape)[()]


def _usable(breakpoints: Sequence[Real], shape: tuple[int, ...]) -> Floats:
    """The breakpoints as rows, with the first, or else 0, in place of any that is not finite."""
    rows = np.zeros((len(breakpoints) or 1, *shape))
    for place, point in enumerate(breakpoints):
        rows[place] = nearest(point)
    rows = rows.reshape(len(rows), -1)
    finite = np.isfinite(rows)
    return rows if finite.all() else np.where(finite, rows, np.where(finite[0], rows[0], 0.0))


def _try_glances(integrand: Integrand, results: Floats) -> None:
    """Fill in those of a few NaN `results` that the fixed grid can vouch for."""
    pending = np.isnan(results).nonzero()[0]
    most = _SPIKY_GLANCED_TOGETHER if integrand.narrow_features else _GLANCED_TOGETHER
    if 1 < len(pending) <= most and not integrand.costly:
        results[pending] = on_fixed_grid(integrand.take(pending))
        pending = np.isnan(results).nonzero()[0]
    for index in pending if len(pending) <= _GLANCED_SINGLY else ():
        one = integrand.take(index)
        weight, value = one.weight(*one.arguments), one.value and one.value(*one.arguments)
        results[index] = glance(
            weight, value, one.breakpoints.tolist(), one.narrow_features, one.costly
        )


def _try_peaks(integrand: Integrand, results: Floats) -> None:
    """Fill in those of the NaN `results` that a grid on the peak can vouch for."""
    for fineness in (1, 2, 4):
        pending = np.isnan(results).nonzero()[0]
        if not len(pending):
            return
        # The coarsest grid saves arithmetic, at the risk of a second round of calls.
        if (fineness == 1 and len(pending) < 256) or (fineness == 4 and len(pending) < 32):
            continue
        if fineness > 1 and len(pending) > 128:
            # Cliffs defeat every grid, which a few of the elements are enough to show.
            pilot = on_peak_grid(integrand.take(pending[:: len(pending) // 16]), fineness)
            if np.isnan(pilot).mean() > 0.7:
                continue
        everything = len(pending) == len(results)
        at_once = PEAKS_IN_ONE_CALL if integrand.narrow_features else _PEAKS_AT_ONCE
        for part in blocks_of(len(pending), at_once):
            chosen = part if everything else pending[part]
            results[chosen] = on_peak_grid(integrand.take(chosen), fineness)

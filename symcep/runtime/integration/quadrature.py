"""Integrals and sums for arrays of arguments: each element gets the cheapest rule that suffices."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from symcep.runtime.arrays import Floats, Mask
from symcep.runtime.batches import blocks_of, rearranged
from symcep.runtime.extended import Number, extend, nearest
from symcep.runtime.integration.adaptive import adaptive_rule
from symcep.runtime.integration.fixed_grid import on_fixed_grid
from symcep.runtime.integration.integrands import Integrand, NumberFunction, TermsFunction
from symcep.runtime.integration.peak_grid import PEAKS_IN_ONE_CALL, on_peak_grid
from symcep.runtime.integration.shared import integrals_on_shared_grid, sums_on_shared_indices
from symcep.runtime.integration.sums import by_strides, term_by_term, terms_needed

# Given each sum's number of terms, and whether to extend, it gives the results in two parts.
_Rule: TypeAlias = Callable[[Integrand, Any, bool], tuple[Floats, Floats]]
_Kind = TypeVar("_Kind", bound=np.generic)

_SHORT_SUM = 4096
_TERMS_AT_ONCE = 32768
_PEAKS_AT_ONCE = 4096
_PANELLED_AT_ONCE = 96
_STRIDED_AT_ONCE = 256
# Up to these numbers of elements, the calls to NumPy cost more than the arithmetic.
_FEW_TAKEN_SINGLY = 3
_FEW_INTEGRALS = 96
_FEW_WITH_NARROW_FEATURES = 8
# With more elements to a design than this, an inner formula is quicker by its interpolant.
_MOST_SHARING = 2048


def integrate(
    weight: Callable[..., TermsFunction],
    value: Callable[..., NumberFunction] | None,
    arguments: Sequence[Number],
    breakpoints: Sequence[Number],
    *,
    count: Number | None = None,
    where: Mask = True,
    spiky: bool = False,
    work: int = 0,
    shared: bool = False,
    extended: bool = False,
) -> Number:
    """The log of the total weight, or the weighted average of `value`; NaN where it is in doubt.

    The other arguments are those of `Integrand`, but may have any shapes that broadcast.

    Args:
        count: The number of terms of a sum over 0, 1, 2, …; None for an integral.
        where: Elements for which it is false are skipped, as having an empty range.
        spiky: Whether the integrand has `narrow_features`.
        work: Positive if the weight holds an integral or a sum of its own.
        shared: Whether that inner total is the same for all the elements of a design.
    """
    empty, costly = -np.inf if value is None else 0.0, work > 0
    if not (extended or np.ndarray in map(type, (where, count, *arguments))):
        if not where:
            return np.float64(empty)
        if count is None:
            points = [x for x in map(float, cast(Sequence[float], breakpoints)) if math.isfinite(x)]
            staged = weight(*arguments), value and value(*arguments)
            if math.isfinite(result := on_fixed_grid(*staged, points or [0.0], spiky, costly)):
                return result
    shape = np.broadcast_shapes(
        *{getattr(x, "shape", ()) for x in (where, count, *arguments, *breakpoints)}
    )

    def flat(x: NDArray[_Kind]) -> NDArray[_Kind]:
        return (x if np.shape(x) == shape else np.full(shape, x)).ravel()

    flat_arguments = rearranged(tuple(arguments), flat)
    integrand = Integrand(weight, value, flat_arguments, _usable(breakpoints, shape), spiky, costly)
    counts = None if count is None else flat(np.asarray(nearest(count)))
    wanted = flat(np.asarray(where if count is None else where & (nearest(count) > 0)))
    heads, tails = np.where(wanted, np.nan, empty), np.zeros(len(wanted))

    def fill_in(rule: _Rule, suitable: Mask, at_once: int) -> None:
        pending = (np.isnan(heads) & suitable).nonzero()[0]
        for part in blocks_of(len(pending), at_once):
            index = pending[part]
            terms = None if counts is None else counts[index]
            heads[index], tails[index] = rule(integrand.take(index), terms, extended)

    # Sums with a length for each column have several designs, which share no terms.
    in_columns = count is not None and len(shape) == 2 and np.shape(count) == shape[1:]
    if value is None and not extended and wanted.all() and wanted.size:
        if in_columns:
            heads = sums_on_shared_indices(weight, arguments, np.asarray(count), shape).ravel()
        elif shared and not spiky and (columns := _as_columns(arguments, shape)):
            heads = integrals_on_shared_grid(weight, *columns, integrand.breakpoints).ravel()
    if counts is not None:
        needed = terms_needed(integrand, counts)
        short = needed <= (_SHORT_SUM // 4 if costly or extended or in_columns else _SHORT_SUM)
        fill_in(term_by_term, short, int(_TERMS_AT_ONCE // needed[short].max(initial=1)))
        fill_in(by_strides, ~short & (not costly), _STRIDED_AT_ONCE)
    elif not extended:
        if shape:
            _try_fixed_grid(integrand, heads)
        _try_peak_grids(integrand, heads)
    fill_in(adaptive_rule, True, _PANELLED_AT_ONCE)
    if value is not None:
        # An average is infinite only where its values overflowed.
        heads[np.isinf(heads)] = np.nan
    if extended:
        return extend(heads.reshape(shape)) + tails.reshape(shape)
    return (heads + tails).reshape(shape)[()]


def _as_columns(
    arguments: Sequence[Number], shape: tuple[int, ...]
) -> tuple[Sequence[Number], tuple[int, ...]] | None:
    """The arguments and their shape with a column for each design, if a shared grid may pay."""
    if len(shape) == 1 and sum(len(np.shape(x)) for x in arguments) == 1:
        arguments, shape = rearranged(tuple(arguments), lambda x: x[:, None]), (*shape, 1)
    shape = (1, *shape) if len(shape) == 1 else shape
    suitable = len(shape) == 2 and shape[0] <= _MOST_SHARING
    return (arguments, shape) if suitable and math.prod(shape) > _FEW_TAKEN_SINGLY else None


def _usable(breakpoints: Sequence[Number], shape: tuple[int, ...]) -> Floats:
    """The breakpoints as rows, with the first, or else 0, in place of any that is not finite."""
    rows = np.zeros((len(breakpoints) or 1, *shape))
    for place, point in enumerate(breakpoints):
        rows[place] = nearest(point)
    rows = rows.reshape(len(rows), -1)
    finite = np.isfinite(rows)
    return rows if finite.all() else np.where(finite, rows, np.where(finite[0], rows[0], 0.0))


def _try_fixed_grid(integrand: Integrand, results: Floats) -> None:
    """Fill in those of a few NaN `results` that the fixed grid resolves."""
    pending = np.isnan(results).nonzero()[0]
    most = _FEW_WITH_NARROW_FEATURES if integrand.narrow_features else _FEW_INTEGRALS
    singly = len(pending) <= _FEW_TAKEN_SINGLY
    if singly or (len(pending) <= most and not integrand.costly):
        for index in pending if singly else [pending]:
            some = integrand.take(index)
            results[index] = on_fixed_grid(
                some.weight(*some.arguments),
                some.value and some.value(*some.arguments),
                some.breakpoints.tolist() if singly else some.breakpoints,
                some.narrow_features,
                some.costly,
            )


def _try_peak_grids(integrand: Integrand, results: Floats) -> None:
    """Fill in those of the NaN `results` that a grid on the peak resolves."""
    for fineness in (1, 2, 4):
        pending = np.isnan(results).nonzero()[0]
        if not len(pending):
            return
        # The coarsest grid saves arithmetic, at the risk of a second round of calls.
        if (fineness == 1 and len(pending) < 256) or (fineness == 4 and len(pending) < 32):
            continue
        if (fineness > 1 or integrand.narrow_features) and len(pending) > 128:
            # Cliffs defeat a grid, which a few of the elements are enough to show.
            pilot = on_peak_grid(integrand.take(pending[:: len(pending) // 16]), fineness)
            if np.isnan(pilot).mean() > (0.7 if fineness > 1 else 0.5):
                continue
        everything = len(pending) == len(results)
        at_once = PEAKS_IN_ONE_CALL if integrand.narrow_features else _PEAKS_AT_ONCE
        for part in blocks_of(len(pending), at_once):
            chosen = part if everything else pending[part]
            results[chosen] = on_peak_grid(integrand.take(chosen), fineness)

"""Integrals and sums on nodes that many elements share, such as all the outcomes of a design.

The arguments keep their own shapes, with a column for each design. A term is then computed once for
all the elements that it does not tell apart, and a sum inside an integrand once for each node. Each
rule gives logs in doubles, and NaN where it is in doubt.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from symcep.runtime.arrays import Batch, Floats
from symcep.runtime.batches import Rows, blocks_of, rearranged
from symcep.runtime.extended import Number
from symcep.runtime.integration.fixed_grid import fixed_grid, pilot_range
from symcep.runtime.integration.integrands import OFF_CENTRE, TermsFunction, by_nodes
from symcep.runtime.integration.trapezoid import log_total, without_cancelled

_MOST_TERMS, _TERMS_AT_ONCE = 1024, 2**18
_FINEST_GRID, _WIDEST_BREAKPOINTS = 16, 16
# Smaller roots would underflow when squared, which is slow.
_LEAST_LOG_ROOT = -350.0


def sums_on_shared_indices(
    weight: Callable[..., TermsFunction],
    arguments: Sequence[Number],
    count: Floats,
    shape: tuple[int, ...],
) -> Floats:
    """Every term of the short ones among sums whose number of terms depends on the column alone."""
    found, order = np.full(shape, np.nan), np.argsort(count)
    order = order[count[order] <= _MOST_TERMS]
    for part in blocks_of(len(order), _width(shape[0] * count[order].max(initial=0))):
        columns = order[part]
        last = count[columns] - 1
        index = np.arange(max(last[-1] + 1, 1))[:, None, None]
        terms = weight(*_columns_of(arguments, columns))
        beyond = np.where(index > last, -np.inf, 0.0)
        roots, level, constant, size = _sample(terms, np.minimum(index, last), beyond)
        found[:, columns] = without_cancelled(_mass(roots), level, constant, size)
    return found


def integrals_on_shared_grid(
    weight: Callable[..., TermsFunction],
    arguments: Sequence[Number],
    shape: tuple[int, ...],
    breakpoints: Floats,
) -> Floats:
    """The trapezoid rule on the fixed grid, whose step is halved until it resolves most peaks."""
    found, low, high = np.full(shape, np.nan), breakpoints.min(), breakpoints.max()
    if high - low > _WIDEST_BREAKPOINTS:
        return found
    centre, side = (low + high) / 2 + OFF_CENTRE, math.ceil((high - low) / 2) + 4
    pilot = np.arange(-2 * side, 2 * side + 1)[:, None, None] / 2
    fineness = 2
    for block in blocks_of(shape[1], 4 * _width(shape[0] * len(pilot))):
        given, values = _columns_of(arguments, block), found[:, block]
        reach = pilot_range(weight(*given), centre, pilot)
        while True:
            offsets, log_spacing = (x[:, None, None] for x in fixed_grid(fineness, *reach))
            for part in blocks_of(values.shape[1], _width(shape[0] * len(offsets))):
                terms = weight(*_columns_of(given, part))
                roots, level, constant, size = _sample(terms, offsets + centre, log_spacing)
                values[:, part] = log_total(roots, _mass(roots), level, constant, size)
            # A finer grid pays only if enough elements share it, and enough of them need it.
            left = np.isnan(values).mean()
            if left * shape[0] < fineness / 8 or fineness == _FINEST_GRID or shape[0] == 1:
                break
            fineness *= 2
        if left > 0.5:
            break
    return found


def _width(terms: float) -> int:
    """How many columns to take at once, if each has this many terms."""
    return max(1, int(_TERMS_AT_ONCE // max(terms, 1)))


def _columns_of(arguments: Sequence[Number], columns: Rows) -> tuple[Number, ...]:
    return rearranged(tuple(arguments), lambda x: x[..., columns] if x.shape[-1] > 1 else x)


def _sample(
    weight: TermsFunction, nodes: Floats, log_spacing: Floats
) -> tuple[Floats, Floats, Batch, Batch]:
    """The roots of the weights over the highest, and the other arguments of `log_total`."""
    # The terms that are shared are added up before they are spread over all the elements.
    terms = sorted([log_spacing, *weight(nodes)], key=lambda term: math.prod(np.shape(term)))
    constant, logs = by_nodes(terms, nodes)
    peak = logs.argmax(axis=0)[None]

    def at_peak(term: Floats) -> Floats:
        found: Floats = np.take_along_axis(np.broadcast_to(term, logs.shape), peak, 0)[0]
        return found

    varying = (x for x in terms if type(x) is np.ndarray and x.ndim == nodes.ndim)
    level, size = at_peak(logs), sum(abs(at_peak(term)) for term in varying)
    logs -= level
    logs *= 0.5
    return np.exp(np.maximum(logs, _LEAST_LOG_ROOT, out=logs), out=logs), level, constant, size


def _mass(roots: Floats) -> Floats:
    found: Floats = np.einsum("i...,i...->...", roots, roots)
    return found

"""One piece of logic for one problem or for many.

A *batch* is a NumPy scalar, shared by all the problems, or a flat array with an entry for each.
Scalars are many times quicker than arrays of one entry, and tell a formula that a design is shared.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy import ndarray

Batch: TypeAlias = Any
Nested = TypeVar("Nested")

INF = np.float64(np.inf)
NAN = np.float64(np.nan)
# Between two of these, `&`, `|` and `^` are a hundred times quicker than `==` or a Python bool.
YES, NO = np.True_, np.False_
LARGEST = np.finfo(np.float64).max
BLOCK_SIZE = 2**14


def pick(condition: Batch, chosen: Batch, other: Batch) -> Batch:
    """`np.where`, without its cost for a scalar."""
    if type(condition) is ndarray:
        return np.where(condition, chosen, other)
    return chosen if condition else other


def clamp(value: Batch, lowest: Batch, highest: Batch) -> Batch:
    """`np.clip`, without its cost for a scalar."""
    under, over = value < lowest, value > highest
    if type(under) is ndarray or type(over) is ndarray:
        return np.where(under, lowest, np.where(over, highest, value))
    return lowest if under else highest if over else value


def negated(condition: Batch) -> Batch:
    """Logical not. `~` is slow on a NumPy scalar, and turns a Python bool into an integer."""
    return ~condition if type(condition) is ndarray else NO if condition else YES


def rows_of(batches: Nested, rows: Any) -> Nested:
    """Keep the given rows of a batch, or of every batch in nested tuples."""
    found: Any = batches
    if isinstance(batches, np.ndarray):
        found = batches[rows]
    elif isinstance(batches, tuple):
        found = tuple.__new__(type(batches), [rows_of(batch, rows) for batch in batches])
    kept: Nested = found
    return kept


def filled_like(batches: Any, count: int) -> Any:
    """Fresh arrays of `count` entries that hold `batches`, nested as they are."""
    if isinstance(batches, tuple):
        return tuple.__new__(type(batches), [filled_like(batch, count) for batch in batches])
    return np.full(count, batches)


def store_rows(target: Any, rows: Any, batches: Any) -> None:
    """Write `batches` into the given rows of `target`, which is nested in the same way."""
    if isinstance(target, tuple):
        for part, batch in zip(target, batches, strict=True):
            store_rows(part, rows, batch)
    else:
        target[rows] = batches


def apply_where(needed: Batch, other: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)` where `needed`, and `other` elsewhere, without computing it there."""
    if type(needed) is not ndarray:
        return function(*arguments) if needed else other
    rows = needed.nonzero()[0]
    if rows.size == 0:
        return other
    if rows.size == needed.size:
        return function(*arguments)
    result = filled_like(other, needed.size)
    store_rows(result, rows, function(*rows_of(arguments, rows)))
    return result


def batch_size(batches: tuple[Any, ...]) -> int | None:
    """The length of the arrays among nested batches, or None if all are scalars."""
    for batch in batches:
        if type(batch) is ndarray:
            return batch.size
        if isinstance(batch, tuple) and (count := batch_size(batch)) is not None:
            return count
    return None


def blocks_of(count: int, size: int = BLOCK_SIZE) -> Iterator[slice]:
    """Slices that cover `count` rows."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def blockwise(function: Callable[..., Batch], *arguments: Any, size: int = BLOCK_SIZE) -> Batch:
    """`function(*arguments)`, some rows at a time so that its temporaries stay small."""
    count = batch_size(arguments)
    if count is None or 0 < count <= size:
        return function(*arguments)
    result = np.empty(count)
    for rows in blocks_of(count, size):
        result[rows] = function(*rows_of(arguments, rows))
    return result


def distinct_rows(batches: tuple[Batch, ...]) -> tuple[Batch, Batch]:
    """One row for each distinct combination of values, and the place of every row among them."""
    arrays = [batch for batch in batches if isinstance(batch, np.ndarray)]
    if not arrays:
        return 0, 0
    order = np.lexsort(arrays)
    fresh = np.arange(order.size) == 0
    for array in arrays:
        ordered = array[order]
        fresh[1:] |= ordered[1:] != ordered[:-1]
    places = np.empty_like(order)
    places[order] = np.cumsum(fresh) - 1
    return order[fresh], places

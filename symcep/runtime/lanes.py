"""One piece of logic for one problem or for many.

A *lane* is a NumPy scalar, shared by all the problems, or a flat array with an entry for each.
Scalars are many times quicker than arrays of one entry, and tell a formula that a design is shared.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy import ndarray

Lane: TypeAlias = Any
Lanes = TypeVar("Lanes")

INF = np.float64(np.inf)
NAN = np.float64(np.nan)
# Between two of these, `&`, `|` and `^` are a hundred times quicker than `==` or a Python bool.
YES, NO = np.True_, np.False_
LARGEST = np.finfo(np.float64).max
LANES_PER_BLOCK = 2**14


def pick(condition: Lane, chosen: Lane, other: Lane) -> Lane:
    """`np.where`, without its cost for a scalar."""
    if type(condition) is ndarray:
        return np.where(condition, chosen, other)
    return chosen if condition else other


def clamp(value: Lane, lowest: Lane, highest: Lane) -> Lane:
    """`np.clip`, without its cost for a scalar."""
    under, over = value < lowest, value > highest
    if type(under) is ndarray or type(over) is ndarray:
        return np.where(under, lowest, np.where(over, highest, value))
    return lowest if under else highest if over else value


def negated(condition: Lane) -> Lane:
    """Logical not. `~` is slow on a NumPy scalar, and turns a Python bool into an integer."""
    return ~condition if type(condition) is ndarray else NO if condition else YES


def rows_of(lanes: Lanes, rows: Any) -> Lanes:
    """Keep the given rows of a lane, or of every lane in nested tuples."""
    found: Any = lanes
    if isinstance(lanes, np.ndarray):
        found = lanes[rows]
    elif isinstance(lanes, tuple):
        found = tuple.__new__(type(lanes), [rows_of(lane, rows) for lane in lanes])
    kept: Lanes = found
    return kept


def filled_like(lanes: Any, count: int) -> Any:
    """Fresh arrays of `count` entries that hold `lanes`, nested as they are."""
    if isinstance(lanes, tuple):
        return tuple.__new__(type(lanes), [filled_like(lane, count) for lane in lanes])
    return np.full(count, lanes)


def store_rows(target: Any, rows: Any, lanes: Any) -> None:
    """Write `lanes` into the given rows of `target`, which is nested in the same way."""
    if isinstance(target, tuple):
        for part, lane in zip(target, lanes, strict=True):
            store_rows(part, rows, lane)
    else:
        target[rows] = lanes


def only_where(needed: Lane, other: Any, function: Callable[..., Any], *arguments: Any) -> Any:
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


def lane_count(lanes: tuple[Any, ...]) -> int | None:
    """The length of the arrays among nested lanes, or None if all are scalars."""
    for lane in lanes:
        if type(lane) is ndarray:
            return lane.size
        if isinstance(lane, tuple) and (count := lane_count(lane)) is not None:
            return count
    return None


def blocks_of(count: int, size: int = LANES_PER_BLOCK) -> Iterator[slice]:
    """Slices that cover `count` rows."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def blockwise(function: Callable[..., Lane], *arguments: Any, size: int = LANES_PER_BLOCK) -> Lane:
    """`function(*arguments)`, some rows at a time so that its temporaries stay small."""
    count = lane_count(arguments)
    if count is None or 0 < count <= size:
        return function(*arguments)
    result = np.empty(count)
    for rows in blocks_of(count, size):
        result[rows] = function(*rows_of(arguments, rows))
    return result


def distinct_rows(lanes: tuple[Lane, ...]) -> tuple[Lane, Lane]:
    """One row for each distinct combination of the lanes, and the place of every row among them."""
    arrays = [lane for lane in lanes if isinstance(lane, np.ndarray)]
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

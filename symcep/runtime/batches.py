"""One piece of logic for one problem or for many.

Scalars are many times quicker than arrays of one entry, and tell a formula that a design is shared.
These functions take either, in doubles or `Extended` numbers, alone or nested in tuples.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias, TypeVar, TypeVarTuple, overload

import numpy as np
from numpy import ndarray

from symcep.runtime.arrays import Batch, Flags, Indices, Mask
from symcep.runtime.extended import Extended, Number, extend, extended_where

Rows: TypeAlias = Indices | Flags | slice | int | np.intp
Nested = TypeVar("Nested")
Arguments = TypeVarTuple("Arguments")

INF: float = np.float64(np.inf)
NAN: float = np.float64(np.nan)
# Between two of these, `&`, `|` and `^` are a hundred times quicker than `==` or a Python bool.
YES, NO = np.True_, np.False_
LARGEST: float = np.finfo(np.float64).max
BLOCK_SIZE = 2**14


class Batched(ABC):
    """An object that holds batches, and that its constructor rebuilds from its `parts`."""

    @abstractmethod
    def parts(self) -> tuple[object, ...]: ...


def anywhere(condition: Mask) -> bool:
    """`numpy.any`, without its microseconds on a single value."""
    return bool(condition.any() if type(condition) is ndarray else condition)


def negated(condition: Mask) -> Mask:
    """Logical not. `~` is slow on a NumPy scalar, and turns a Python bool into an integer."""
    return ~condition if type(condition) is ndarray else NO if condition else YES


@overload
def where(condition: Mask, chosen: Mask, other: Mask) -> Mask: ...
@overload
def where(condition: Mask, chosen: Batch, other: Batch) -> Batch: ...
@overload
def where(condition: Mask, chosen: Number, other: Number) -> Number: ...
def where(condition: Mask, chosen: Any, other: Any) -> Any:
    """`numpy.where`, without its cost for a scalar."""
    if type(chosen) is Extended or type(other) is Extended:
        return extended_where(condition, chosen, other)
    if type(condition) is ndarray:
        return np.where(condition, chosen, other)
    taken = chosen if condition else other
    # Python's own numbers would raise where NumPy's give an infinity.
    return np.float64(taken) if type(taken) is float or type(taken) is int else taken


@overload
def clamp(value: Batch, lowest: Batch, highest: Batch) -> Batch: ...
@overload
def clamp(value: Number, lowest: Number, highest: Number) -> Number: ...
def clamp(value: Number, lowest: Number, highest: Number) -> Number:
    """`numpy.clip`, without its cost for a scalar."""
    under, over = value < lowest, value > highest
    if type(under) is ndarray or type(over) is ndarray:
        return where(under, lowest, where(over, highest, value))
    return lowest if under else highest if over else value


@np.errstate(over="ignore", under="ignore")
def quiet_exp(level: Batch) -> Batch:
    """exp, with no warning where it leaves the range of doubles."""
    return np.exp(level)


def rearranged(nested: Nested, move: Callable[[Any], Any]) -> Nested:
    """`move` applied to every array in nested tuples. Anything else is left as it is."""
    found: Any = nested
    if type(found) is ndarray:
        found = move(found)
    elif isinstance(found, tuple):
        found = tuple.__new__(type(found), [rearranged(part, move) for part in found])
    elif type(found) is Extended and found.shape:
        found = found.rearranged(move)
    elif isinstance(found, Batched):
        found = type(found)(*rearranged(found.parts(), move))
    moved: Nested = found
    return moved


def rows_of(nested: Nested, rows: Rows) -> Nested:
    """The given rows of every batch in nested tuples."""
    return rearranged(nested, lambda part: part[rows])


def with_rows(nested: Nested, shape: tuple[int, ...], rows: Rows, values: Nested) -> Nested:
    """A copy of `nested` in the given shape, with `values` in some of its rows."""
    old: Any = nested
    new: Any = values
    if isinstance(old, tuple):
        parts = [with_rows(x, shape, rows, y) for x, y in zip(old, new, strict=True)]
        old = tuple.__new__(type(old), parts)
    elif type(old) is Extended or type(new) is Extended:
        old = Extended(*with_rows(extend(old).parts(), shape, rows, extend(new).parts()))
    else:
        old = np.full(shape, old)
        old[rows] = new
    merged: Nested = old
    return merged


@overload
def apply_where(
    needed: Mask, other: Mask, function: Callable[[*Arguments], Mask], *arguments: *Arguments
) -> Mask: ...
@overload
def apply_where(
    needed: Mask, other: Batch, function: Callable[[*Arguments], Batch], *arguments: *Arguments
) -> Batch: ...
@overload
def apply_where(
    needed: Mask, other: Number, function: Callable[[*Arguments], Number], *arguments: *Arguments
) -> Number: ...
@overload
def apply_where(
    needed: Mask, other: Nested, function: Callable[[*Arguments], Nested], *arguments: *Arguments
) -> Nested: ...
def apply_where(
    needed: Mask, other: Any, function: Callable[[*Arguments], Any], *arguments: *Arguments
) -> Any:
    """`function(*arguments)` where `needed`, and `other` elsewhere, without computing it there."""
    if type(needed) is not ndarray:
        return function(*arguments) if needed else other
    if (count := np.count_nonzero(needed)) == 0:
        return other
    if count == needed.size:
        return function(*arguments)
    shape = max(needed.shape, getattr(other, "shape", ()), key=len)
    if len(shape) == 1 and shape == needed.shape:
        rows = needed.nonzero()[0]
        return with_rows(other, shape, rows, function(*rearranged(arguments, _taking(rows))))
    shape = np.broadcast_shapes(needed.shape, getattr(other, "shape", ()))
    chosen = np.broadcast_to(needed, shape)
    taken = rearranged(arguments, lambda part: np.broadcast_to(part, shape)[chosen])
    return with_rows(other, shape, chosen, function(*taken))


def _taking(rows: Indices) -> Callable[[Any], Any]:
    return lambda part: part[rows] if part.size > 1 else part.flat[0]


def batch_size(nested: Sequence[object]) -> int | None:
    """The length of the arrays in nested tuples, or None if there are only scalars."""
    for part in nested:
        if type(part) is ndarray or (type(part) is Extended and part.shape):
            return int(part.shape[0])
        inner = part.parts() if isinstance(part, Batched) else part
        if isinstance(inner, tuple) and (count := batch_size(inner)) is not None:
            return count
    return None


def blocks_of(count: int, size: int = BLOCK_SIZE) -> Iterator[slice]:
    """Slices that cover `count` rows."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def blockwise(
    function: Callable[[*Arguments], Batch], *arguments: *Arguments, size: int = BLOCK_SIZE
) -> Batch:
    """`function(*arguments)`, some rows at a time so that its temporaries stay small."""
    count = batch_size(arguments)
    if count is None or 0 < count <= size:
        return function(*arguments)
    result = np.empty(count)
    for rows in blocks_of(count, size):
        result[rows] = function(*rows_of(arguments, rows))
    return result


def distinct_rows(batches: Sequence[Batch]) -> tuple[Indices, Indices]:
    """One row for each distinct combination of values, and the place of every row among them."""
    arrays = [batch for batch in batches if isinstance(batch, np.ndarray)]
    if not arrays:
        return np.zeros(1, np.intp), np.zeros(1, np.intp)
    order = np.lexsort(arrays)
    fresh = np.arange(order.size) == 0
    for array in arrays:
        ordered = array[order]
        fresh[1:] |= ordered[1:] != ordered[:-1]
    places = np.empty_like(order)
    places[order] = np.cumsum(fresh) - 1
    return order[fresh], places

"""A generated formula made into a function of arrays that is right over the range of doubles."""

import functools
import math
from collections.abc import Callable
from typing import Any, Literal, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from symcep.runtime.arrays import Batch, Floats, Mask
from symcep.runtime.batches import apply_where, blocks_of, distinct_rows, negated, rows_of, where
from symcep.runtime.extended import Extended, Number, extend, nearest
from symcep.runtime.formulas.arithmetic import EXTENDED_ARITHMETIC, Arithmetic
from symcep.runtime.formulas.cache import VALUES_AT_ONCE, Breakpoints, InterpolantCache
from symcep.runtime.formulas.evaluation import (
    INTEGRAL_WORK,
    PLAIN_WORK,
    AccuracyError,
    Evaluation,
    Formula,
)
from symcep.runtime.formulas.protocols import Real, Staged
from symcep.runtime.integration.integrands import NumberFunction

_Design: TypeAlias = tuple[Batch, ...]

_REMEMBERED_DESIGNS = 32
_LARGEST_IN_DOUBLES = 100
_MOST_GROUPS, _LEAST_IN_A_GROUP = 256, 2000
# Nanoseconds: a few times what a fit costs.
_WORK_FOR_A_GROUP = 3_000_000


class Kernel:
    """Evaluates `staged(xp, *design)(x)` as `kernel(x, *design)`, with broadcasting.

    It works in doubles, and redoes in `Extended` numbers the elements that overflow or cancel.
    An infinite x, or one at which the formula is 0/0, gives the limit. NaN gives NaN.
    The arguments are those of `Formula`.

    Attributes:
        breakpoints: Where a fit must be checked. A model sets it to the landmarks of its laws.
    """

    def __init__(self, staged: Callable[..., Staged], work: int, **traits: bool) -> None:
        of_numbers = cast(Callable[..., NumberFunction], staged)
        self.work, self._formula = work, Formula(of_numbers, work, **traits)
        self.breakpoints: Breakpoints = lambda design: []
        new_cache = functools.partial(
            InterpolantCache, self._formula, lambda x: self.breakpoints(x)
        )
        self._cache: Callable[..., InterpolantCache]
        self._cache = functools.lru_cache(_REMEMBERED_DESIGNS)(new_cache)

    @np.errstate(all="ignore")
    def __call__(self, x: ArrayLike = 0.0, /, *design: ArrayLike) -> Batch:
        return self.evaluate(x, design)

    def evaluate(
        self,
        x: ArrayLike,
        design: tuple[ArrayLike, ...],
        on_error: Literal["raise", "nan"] = "raise",
    ) -> Batch:
        """The value, for a caller that has silenced NumPy's warnings."""
        try:
            if isinstance(x, float):
                for argument in design:
                    if not isinstance(argument, float):
                        break
                else:
                    return self._cache(design).one(x)
            return self._broadcast([np.asarray(v, dtype=float) for v in (x, *design)])
        except AccuracyError:
            if on_error == "raise":
                raise
        arrays = np.broadcast_arrays(*(np.asarray(v, dtype=float) for v in (x, *design)))
        points, *rest = (array.ravel() for array in arrays)
        values = Evaluation(self._formula, rest).block(points, len(points), strict=False)
        return values.reshape(arrays[0].shape)[()]

    def exactly(self, xp: Arithmetic, x: Real, *design: Real) -> Real:
        """The value within another formula, in the precision of that formula's arithmetic."""
        point, *rest = cast(tuple[Number, ...], (x, *design))
        if xp.extended:
            return self.in_extended(point, *rest)
        return self.evaluate(nearest(point) + 0.0, tuple(map(nearest, rest)))

    def inside(self, xp: Arithmetic, x: Real, *design: Real) -> Real:
        """The value within another formula that needs its range, but no more than its 16 digits."""
        given = cast(tuple[Number, ...], (x, *design))
        point, *rest = map(nearest, given)
        if not xp.extended:
            return self.evaluate(point, tuple(rest))
        held = functools.reduce(np.logical_and, (_fits_a_double(extend(v)) for v in given))
        values = self.evaluate(where(held, point, np.nan), tuple(rest))
        return extend(nearest(apply_where(negated(held), values, self.in_extended, *given)))

    def in_arithmetic(self, xp: Arithmetic, x: Batch, *design: Batch) -> Batch:
        """The formula as it stands in another arithmetic of doubles, with no second try."""
        return nearest(self._formula.staged(xp, *design)(x))

    def closely(self, xp: Arithmetic, x: Real, *design: Real) -> Real:
        """The value within another formula, to a small absolute error however large it is."""
        values = cast(Number, self.inside(xp, x, *design))
        large = xp.extended and np.abs(nearest(values)) > _LARGEST_IN_DOUBLES
        return apply_where(large, values, self.in_extended, *cast(tuple[Number, ...], (x, *design)))

    def in_extended(self, *arguments: Number) -> Number:
        """The value at (x, *design) in `Extended` numbers, or NaN where it has only a limit."""
        x, *design = map(extend, arguments)
        if all(not v.shape and _fits_a_double(v) and not v.tail for v in design):
            return self._cache(tuple(float(nearest(v)) for v in design)).evaluation.in_extended(x)
        return self._formula.staged(EXTENDED_ARITHMETIC, *design)(x)

    def _broadcast(self, arrays: list[Floats]) -> Batch:
        shape = np.broadcast(*arrays).shape
        if not math.prod(shape):
            return np.empty(shape)
        x, *design = arguments = [self._single(array) for array in arrays]
        places = [i for i, v in enumerate(arguments) if isinstance(v, np.ndarray)]
        if not places:
            return np.full(shape, self._cache(tuple(design)).one(float(x)))[()]
        if places == [0] and isinstance(x, np.ndarray):
            values = self._cache(tuple(design)).many(x.ravel()).reshape(x.shape)
            return values if values.shape == shape else np.broadcast_to(values, shape).copy()
        result = np.empty(shape)
        if (groups := self._groups(design, result.size)) is not None:
            return self._by_groups(result, x, *groups)
        varied = np.broadcast_shapes((1,) * len(shape), *map(np.shape, design))
        # An inner formula may be quick in x, and yet hold a sum that depends on the design.
        costly = self.work > PLAIN_WORK or self._formula.inner
        if costly and 1 < result.size // math.prod(varied) <= VALUES_AT_ONCE:
            return self._by_columns(np.broadcast_to(x, shape), design, varied)
        operands = [result, *(arguments[place] for place in places)]
        access: Any = [["writeonly"], *[["readonly"]] * len(places)]
        with np.nditer(
            operands, ["external_loop", "buffered"], access, buffersize=VALUES_AT_ONCE
        ) as blocks:
            for out, *parts in blocks:
                for place, part in zip(places, parts, strict=True):
                    arguments[place] = part
                out[...] = Evaluation(self._formula, arguments[1:]).block(arguments[0], len(out))
        return result

    def _by_columns(self, x: Floats, design: list[Batch], varied: tuple[int, ...]) -> Floats:
        """The values, where the design has the shape `varied` and x has further axes."""
        order = np.argsort(np.greater(varied, 1), kind="stable")
        moved = x.transpose(order)
        columns = moved.reshape(-1, math.prod(varied))
        flat = tuple(np.broadcast_to(v, varied).ravel() if np.ndim(v) else v for v in design)
        result = np.empty(columns.shape)
        for part in blocks_of(columns.shape[1], VALUES_AT_ONCE // len(columns)):
            result[:, part] = Evaluation(self._formula, rows_of(flat, part)).columns(
                columns[:, part]
            )
        return np.ascontiguousarray(result.reshape(moved.shape).transpose(np.argsort(order)))

    def _groups(
        self, design: list[Batch], count: int
    ) -> tuple[list[_Design], NDArray[np.uint8]] | None:
        """The distinct designs and the place of each design among them, if fits will pay."""
        most = min(count * self.work // _WORK_FOR_A_GROUP, count // _LEAST_IN_A_GROUP, _MOST_GROUPS)
        if self.work < INTEGRAL_WORK or most < 2:
            return None
        shape = np.broadcast(*design).shape
        batches = tuple(np.broadcast_to(v, shape).ravel() if np.ndim(v) else v for v in design)
        sample = rows_of(batches, slice(None, None, max(1, math.prod(shape) // 512)))
        if len(distinct_rows(sample)[0]) > most:
            return None
        chosen, places = distinct_rows(batches)
        if len(chosen) > most:
            return None
        return [rows_of(batches, row) for row in chosen], places.astype(np.uint8).reshape(shape)

    def _by_groups(
        self, result: Floats, x: Batch, designs: list[_Design], places: NDArray[np.uint8]
    ) -> Floats:
        x, places = (
            np.broadcast_to(x, result.shape).ravel(),
            np.broadcast_to(places, result.shape).ravel(),
        )
        order, ends = np.argsort(places, kind="stable"), np.bincount(places).cumsum()
        for design, rows in zip(designs, np.split(order, ends[:-1]), strict=True):
            result.ravel()[rows] = self._cache(design).many(x[rows])
        return result

    def _single(self, array: Floats) -> Batch:
        """The array's one value if it is known to have only one, else the array."""
        first = array.flat[0]
        if array.size == 1:
            return first
        worth_a_look = self.work > PLAIN_WORK and first == array.flat[-1]
        return first if worth_a_look and (array == first).all() else array


def _fits_a_double(x: Extended) -> Mask:
    return (np.abs(x.power) < 1000) | (x.head == 0)

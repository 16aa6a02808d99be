"""Sets of values of the statistic."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from symcep.runtime.arrays import Batch, Floats, Mask
from symcep.runtime.batches import INF, NAN, Rows, clamp, where
from symcep.runtime.designs import as_batch, as_numbers, as_shaped
from symcep.runtime.extended import Number, nearest

Interval: TypeAlias = tuple[Batch, Batch]

_MOST_SHOWN = 12


def joined(intervals: Iterable[tuple[Number, Number]]) -> list[tuple[Number, Number]]:
    """Join neighbours that touch, leaving an empty interval in the place of the first."""
    runs: list[tuple[Number, Number]] = []
    for low, high in intervals:
        if runs:
            last_low, last_high = runs[-1]
            touching = last_high == low
            runs[-1] = (last_low, where(touching, last_low, last_high))
            low = where(touching, last_low, low)
        runs.append((low, high))
    return runs


def _packed(intervals: list[Interval], shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """The lower and upper ends along a last axis, without the empty intervals as far as can be."""
    if not shape:
        lower, upper = np.array([x for x in intervals if x[0] < x[1]] or [(NAN, NAN)], float).T
        return lower, upper
    lows, highs = (
        np.stack([as_shaped(end, shape) for end in ends], axis=-1)
        for ends in zip(*intervals, strict=True)
    )
    used = lows < highs
    order = np.argsort(~used, axis=-1, kind="stable")[..., : used.sum(axis=-1).max(initial=1)]
    lower, upper = (np.take_along_axis(np.where(used, x, NAN), order, -1) for x in (lows, highs))
    return lower, upper


@dataclass(frozen=True, eq=False, repr=False)
class Region:
    """A union of closed intervals of the statistic, or of runs of integers if it is discrete.

    Attributes:
        lower: The lower ends, in order along the last axis, with NaN in unused places. The other
            axes are those of the arguments that gave the region.
        upper: The upper ends, likewise.
        support: The lowest and the highest value that the statistic can take.
    """

    lower: Floats
    upper: Floats
    discrete: bool
    support: tuple[Batch, Batch] = field(repr=False)

    def __post_init__(self) -> None:
        # A region may be cached and handed to other callers.
        for ends in (self.lower, self.upper):
            ends.flags.writeable = False

    @classmethod
    def of_intervals(
        cls, intervals: Iterable[Interval], extent: Interval, shape: tuple[int, ...], discrete: bool
    ) -> Self:
        """The union of ordered intervals (low, high] within `extent`, given as batches."""
        lower, upper = _packed([(nearest(x), nearest(y)) for x, y in joined(intervals)], shape)
        lower = lower + discrete
        start, end = (as_shaped(limit, shape) for limit in extent)
        return cls(lower, upper, discrete, (start + discrete, end))

    @classmethod
    def concatenated(cls, blocks: Sequence[Self]) -> Self:
        """Flat arrays of regions, one after another."""
        stops = np.cumsum([len(block.lower) for block in blocks])
        ends = np.full((2, stops[-1], max(block.lower.shape[1] for block in blocks)), NAN)
        for stop, block in zip(stops, blocks, strict=True):
            rows, columns = block.lower.shape
            ends[:, stop - rows : stop, :columns] = block.lower, block.upper
        least, most = (np.concatenate([block.support[i] for block in blocks]) for i in (0, 1))
        return cls(ends[0], ends[1], blocks[0].discrete, (least, most))

    def arranged(self, rows: Rows, shape: tuple[int, ...]) -> Self:
        """Some rows of a flat array of regions, in a shape."""
        lower, upper = (
            ends[rows].reshape(*shape, ends.shape[1]) for ends in (self.lower, self.upper)
        )
        least, most = (np.asarray(limit)[rows].reshape(shape) for limit in self.support)
        return type(self)(lower, upper, self.discrete, (least, most))

    def batches(self, shape: tuple[int, ...]) -> tuple[Interval, ...]:
        """The inverse of `of_intervals`, at a wider shape. An unused place is (∞, ∞]."""
        lows, highs = np.fmin(self.lower - self.discrete, INF), np.fmin(self.upper, INF)
        if lows.ndim == 1:
            return tuple(zip(lows, highs, strict=True))
        places = range(lows.shape[-1])
        return tuple(
            (as_batch(lows[..., i], shape), as_batch(highs[..., i], shape)) for i in places
        )

    def contains(self, statistic: ArrayLike) -> Mask:
        """Whether each value lies in the region. The values broadcast with the region's designs."""
        t = np.asarray(as_numbers("the statistic", statistic))
        inside: Mask = np.False_
        for place in range(self.lower.shape[-1]):
            inside = inside | ((self.lower[..., place] <= t) & (t <= self.upper[..., place]))
        return inside & (t == np.floor(t)) if self.discrete else inside

    def complement(self) -> Self:
        """The rest of the statistic's range."""
        shape = self.lower.shape[:-1]
        start, end = (
            as_batch(self.support[0] - self.discrete, shape),
            as_batch(self.support[1], shape),
        )
        edges = [start, *(clamp(t, start, end) for ends in self.batches(shape) for t in ends), end]
        gaps = zip(edges[::2], edges[1::2], strict=True)
        return self.of_intervals(gaps, (start, end), shape, self.discrete)

    def __str__(self) -> str:
        shape = self.lower.shape[:-1]
        if not shape:
            return self._text(())
        if np.prod(shape) > _MOST_SHOWN:
            return f"regions of shape {shape}"
        return "; ".join(self._text(place) for place in np.ndindex(shape))

    def __repr__(self) -> str:
        return f"Region({self})"

    def _text(self, place: tuple[int, ...]) -> str:
        ends = zip(self.lower[place], self.upper[place], strict=True)
        return " or ".join(self._run(low, high) for low, high in ends if low == low) or "empty"

    def _run(self, low: float, high: float) -> str:
        if self.discrete:
            return f"{{{low:.0f}}}" if low == high else f"{{{low:.0f}, ..., {high:.0f}}}"
        # Enough digits to tell the ends apart.
        digits = next((d for d in range(6, 17) if f"{low:.{d - 2}g}" != f"{high:.{d - 2}g}"), 17)
        opening, closing = "(" if low == -np.inf else "[", ")" if high == np.inf else "]"
        return f"{opening}{low:.{digits}g}, {high:.{digits}g}{closing}"

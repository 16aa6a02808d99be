"""The first size at which a probability reaches a target, for smooth and for saw-toothed curves."""

import math
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from scipy import special

from symcep.runtime import Batch, Flags, Floats, find_root

OfSize = Callable[[int], Batch]
OfSizes = Callable[[Floats], Flags]

_GROWTH = 4
_FAR_SCORE, _TINY = 16.0, 1e-300
_SIZES_AT_ONCE, _MOST_PARTS = 2048, 256
_FIRST_BLOCK = 32
_MOST_SCANNED = 1_000_000
_NOISE = 1e-9


def first_on_curve(chance: OfSize, target: float, low: int, high: int) -> int | None:
    """The first size that reaches the target, for a curve that changes slowly with log size."""
    chance = cache(chance)
    if chance(low) >= target:
        return low
    before = size = low
    while size < high:
        after = min(_GROWTH * size, high)
        # A local maximum may pass the target between two sizes that both fall short.
        if chance(before) <= chance(size) > chance(after) + _NOISE:
            top = _maximise(chance, target, before, size, after)
            if chance(top) >= target:
                return _crossing(chance, target, before, top)
        if chance(after) >= target:
            return _crossing(chance, target, size, after)
        before, size = size, after
    top = _maximise(chance, target, before, high, high) if chance(high) > chance(before) else high
    return _crossing(chance, target, before, top) if chance(top) >= target else None


def _maximise(chance: OfSize, target: float, low: int, top: int, high: int) -> int:
    """Bisect towards a local maximum, but stop at any size that reaches the target."""
    while max(top - low, high - top) > 1 and chance(top) < target:
        probe = (low + top) // 2 if top - low > high - top else (top + high) // 2
        if chance(probe) > chance(top):
            top, probe = probe, top
        low, high = (probe, high) if probe < top else (low, probe)
    return top


def _crossing(chance: OfSize, target: float, short: int, enough: int) -> int:
    """The first size of a bracket that reaches the target."""

    def excess(size: Batch) -> Batch:
        # On the probit scale a power is close to linear in the size.
        scores = special.ndtri(np.clip([chance(int(size)), target], 0, 1))
        gap = np.clip(scores[0], -_FAR_SCORE, _FAR_SCORE) - min(scores[1], _FAR_SCORE / 2)
        return (1 if chance(int(size)) >= target else -1) * np.float64(abs(gap) + _TINY)

    return int(find_root(excess, short, enough, short, enough - short, whole=True)) + 1


def first_in_scan(holds: OfSizes, steady: OfSizes, start: int, stop: int) -> int | None:
    """Try every size from `start` to `stop`, upwards or downwards, until one `holds`.

    Args:
        steady: Whether the saw has no edge between each size and the next. Rare events have teeth
            that are millions of sizes long, and only the ends of such a stretch need be tried.
    """
    tried = 0
    for sizes in _worth_trying(holds, steady, start, stop):
        if (found := holds(sizes)).any():
            return int(sizes[found.argmax()])
        if (tried := tried + sizes.size) > _MOST_SCANNED:
            raise ValueError(
                f"the probability stays close to the target over more than {_MOST_SCANNED:,} sizes "
                f"from {start:,}, too many to try one by one"
            )
    return None


def _worth_trying(holds: OfSizes, steady: OfSizes, start: int, stop: int) -> Iterator[Floats]:
    # Short teeth stay near the target for a number of sizes that grows like their root.
    direction, block = (1 if stop >= start else -1), _FIRST_BLOCK + math.isqrt(start)
    while (left := (stop - start) * direction + 1) > 0:
        yield from _unsteady(holds, steady, start, start + direction * (min(block, left) - 1))
        start, block = start + direction * block, 2 * block


def _unsteady(holds: OfSizes, steady: OfSizes, first: int, last: int) -> Iterator[Floats]:
    """The sizes from `first` to `last`, less the stretches that fail at both ends of one tooth."""
    if (count := abs(last - first) + 1) <= _SIZES_AT_ONCE:
        yield first + np.sign(last - first) * np.arange(count, dtype=float)
        return
    parts = min(math.ceil(2 * count / _SIZES_AT_ONCE), _MOST_PARTS)
    ends = np.linspace(first, last, parts + 1).round()
    held = holds(ends)
    for part in np.flatnonzero(held[:-1] | held[1:] | ~steady(ends)):
        yield from _unsteady(holds, steady, int(ends[part]), int(ends[part + 1]))

"""The first size at which a probability reaches a target, for smooth and for saw-toothed curves."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import special

from symcep.runtime.extended import Floats

OfSize = Callable[[int], float]

_GROWTH = 4
_MOST_INTERPOLATIONS = 8
_FIRST_BLOCK, _LARGEST_BLOCK = 64, 16384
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
        # A hump may pass the target between two sizes that both fall short.
        if chance(before) <= chance(size) > chance(after) + _NOISE:
            top = _climb(chance, target, before, size, after)
            if chance(top) >= target:
                return _crossing(chance, target, before, top)
        if chance(after) >= target:
            return _crossing(chance, target, size, after)
        before, size = size, after
    top = _climb(chance, target, before, high, high) if chance(high) > chance(before) else high
    return _crossing(chance, target, before, top) if chance(top) >= target else None


def _climb(chance: OfSize, target: float, low: int, top: int, high: int) -> int:
    """Close in on the top of a hump, or on any point of it that reaches the target."""
    while max(top - low, high - top) > 1 and chance(top) < target:
        probe = (low + top) // 2 if top - low > high - top else (top + high) // 2
        if chance(probe) > chance(top):
            top, probe = probe, top
        low, high = (probe, high) if probe < top else (low, probe)
    return top


def _crossing(chance: OfSize, target: float, short: int, enough: int) -> int:
    """Narrow a bracket. On the probit scale a power is close to linear in the root of the size."""
    older, newer, tries = short, enough, 0
    while enough - short > 1:
        with np.errstate(all="ignore"):
            first, second, goal = special.ndtri([chance(older), chance(newer), target])
            root = older**0.5 + (newer**0.5 - older**0.5) * (goal - first) / (second - first)
        guess = (short + enough) / 2
        if (
            tries < _MOST_INTERPOLATIONS
            and np.isfinite(second)
            and short < root * abs(root) <= enough
        ):
            guess = root**2
        older, newer, tries = newer, min(math.ceil(guess), enough - 1), tries + 1
        short, enough = (short, newer) if chance(newer) >= target else (newer, enough)
    return enough


def first_in_scan(holds: Callable[[Floats], np.ndarray], start: int, stop: int) -> int | None:
    """Try every size from `start` to `stop`, upwards or downwards, until one `holds`."""
    direction, block, tried = (1 if stop >= start else -1), _FIRST_BLOCK, 0
    while (left := abs(stop - start) + 1 - tried) > 0:
        if tried > _MOST_SCANNED:
            raise ValueError(
                f"the probability stays close to the target over more than {_MOST_SCANNED:,} sizes "
                f"from {start:,}, too many to try one by one"
            )
        sizes = start + direction * np.arange(tried, tried + min(block, left), dtype=float)
        if (found := holds(sizes)).any():
            return int(sizes[found.argmax()])
        tried, block = tried + sizes.size, min(4 * block, _LARGEST_BLOCK)
    return None

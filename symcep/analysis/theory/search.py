"""The first size at which a probability reaches a target, for smooth and for saw-toothed curves."""

from collections.abc import Callable

import numpy as np

from symcep.runtime.extended import Floats

OfSize = Callable[[Floats], Floats]

_POINTS = 16
_FIRST_SPAN = 4096
_FIRST_BLOCK, _LARGEST_BLOCK = 128, 16384
_MOST_SCANNED = 1_000_000
_NOISE = 1e-9


def spread(low: float, high: float, points: int) -> Floats:
    """Whole numbers from `low` to `high`: all of them if few, else in geometric steps."""
    if high - low < points:
        return np.arange(low, high + 1, dtype=float)
    return np.unique(np.geomspace(low, high, points).round())


def first_on_curve(chance: OfSize, target: float, low: int, high: int) -> int | None:
    """The first size that reaches the target, for a smooth curve that may rise and fall."""
    # Most studies are small, and huge designs cost the most.
    for start, stop in ((low, min(low + _FIRST_SPAN, high)), (low + _FIRST_SPAN // 2, high)):
        if start <= stop and (found := _zoom(chance, target, start, stop)) is not None:
            return found
    return None


def _zoom(chance: OfSize, target: float, low: float, high: float) -> int | None:
    sizes = spread(low, high, _POINTS)
    values = chance(sizes)
    first = int(np.argmax(np.append(values >= target, True)))
    if first == 0 or sizes.size > high - low:
        return int(sizes[first]) if first < sizes.size else None
    # A hump may pass the target between two points that both fall short.
    for top in range(1, min(first, sizes.size - 1)):
        before, after = values[top - 1], values[top + 1]
        if values[top] > min(before, after) + _NOISE and before < values[top] >= after:
            found = _zoom(chance, target, sizes[top - 1] + 1, sizes[top + 1] - 1)
            if found is not None:
                return found
    if first == sizes.size:
        return None
    if sizes[first] - sizes[first - 1] == 1:
        return int(sizes[first])
    return _zoom(chance, target, sizes[first - 1] + 1, sizes[first] - 1) or int(sizes[first])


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
        tried, block = tried + sizes.size, min(2 * block, _LARGEST_BLOCK)
    return None

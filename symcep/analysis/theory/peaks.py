"""The peak or the root of a function of one variable, on an interval of any kind."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from symcep.runtime import Floats, Real, find_root

LogFunction = Callable[[Floats], Floats]

_GRID = np.linspace(-1, 1, 33)
_FIRST_REACH, FARTHEST = 8.0, 700.0
_FINEST, _ROUNDING = 1e-13, 1e-13
_PEAK_ERROR = 1e-10
# The polynomial through this many points on each side, and what its last terms add near the middle.
_AROUND, _LAST_TERMS_REACH = 4, 10
_TO_TERMS = np.linalg.inv(np.vander(np.arange(-_AROUND, _AROUND + 1), increasing=True))
_NEWTON_STEPS = 4


@dataclass(frozen=True)
class Axis:
    """A smooth map from a coordinate on the whole line onto the interval (lower, upper)."""

    lower: float
    upper: float

    def point(self, y: Real) -> Real:
        """The point at coordinate y."""
        if self.lower == -np.inf:
            return np.sinh(y) if self.upper == np.inf else self.upper - np.exp(-y)
        if self.upper == np.inf:
            return self.lower + np.exp(y)
        return self.lower + (self.upper - self.lower) * special.expit(y)

    def coordinate(self, point: float) -> float:
        """The inverse of `point`, infinite at a finite end and beyond it."""
        if self.lower == -np.inf and self.upper == np.inf:
            return math.asinh(point)
        below, above = (
            0 if gap == np.inf else math.log(gap) if gap > 0 else -np.inf
            for gap in (point - self.lower, self.upper - point)
        )
        return below - above

    def log_stretch(self, y: Floats) -> Real:
        """The log of the derivative of `point`."""
        if self.lower == -np.inf:
            return np.logaddexp(y, -y) - np.log(2) if self.upper == np.inf else -y
        if self.upper == np.inf:
            return y
        return np.log(self.upper - self.lower) + special.log_expit(y) + special.log_expit(-y)

    def pull_back(self, log_f: LogFunction) -> LogFunction:
        """`log_f` as a function of the coordinate; -inf where that rounds onto an end."""

        def pulled(y: Floats) -> Floats:
            points = self.point(y)
            inside = (points > self.lower) & (points < self.upper)
            if inside.all():
                return log_f(points)
            values = np.full(y.shape, -np.inf)
            values[inside] = log_f(points[inside])
            return values

        return pulled


def summit(
    log_f: LogFunction, error: float, centre: float = 0, reach: float = _FIRST_REACH
) -> tuple[float, float]:
    """Climb on a grid that moves outwards while the best point is at its edge, then closes in.

    It ends once a polynomial through the points around the best one is within about `error`.
    """
    closing = False
    while True:
        grid = np.minimum(np.maximum(centre + reach * _GRID, -FARTHEST), FARTHEST)
        values = log_f(grid)
        if (height := float(values.max())) == -np.inf and reach < FARTHEST:
            reach *= 2
            continue
        # Of points that are level but for rounding, the nearest keeps the climb from wandering.
        level = values >= height - _ROUNDING * max(1, abs(height))
        best = int(np.where(level, abs(_GRID), np.inf).argmin())
        centre = float(grid[best])
        spacing = 2 * reach / (_GRID.size - 1)
        if _AROUND <= best < _GRID.size - _AROUND:
            terms = (_TO_TERMS @ (values[best - _AROUND : best + _AROUND + 1] - height)).tolist()
            if terms[2] < 0 and (abs(terms[-1]) + abs(terms[-2])) * _LAST_TERMS_REACH < error:
                shift, gain = _top(terms)
                return centre + shift * spacing, height + gain
        if reach < _FINEST or not math.isfinite(height) or (closing and level.all()):
            return centre, height
        closing = closing or 0 < best < _GRID.size - 1
        reach = spacing if closing else 2 * reach


def _top(terms: list[float]) -> tuple[float, float]:
    """Where within (−1, 1) the polynomial with these terms is largest, and its value there."""
    x = 0.0
    for _ in range(_NEWTON_STEPS):
        value = slope = bend = 0.0
        for term in reversed(terms):
            value, slope, bend = value * x + term, slope * x + value, bend * x + 2 * slope
        if bend < 0:
            x = min(max(x - slope / bend, -1), 1)
    return x, value


def peak(
    log_f: LogFunction,
    lower: float,
    upper: float,
    near: float | None = None,
    reach: float = _FIRST_REACH,
) -> tuple[float, float]:
    """The point in (lower, upper) at which a single-peaked `log_f` is largest, and that value.

    The first grid is laid around `near`, as far as `reach` in the coordinate of `Axis`.
    """
    axis = Axis(lower, upper)
    centre = 0 if near is None else min(max(axis.coordinate(near), -FARTHEST), FARTHEST)
    with np.errstate(divide="ignore", invalid="ignore"):
        y, height = summit(axis.pull_back(log_f), _PEAK_ERROR, centre, reach)
    return float(axis.point(y)), height


def root(f: Callable[[float], float], lower: float, upper: float) -> float:
    """Where an increasing function of one float crosses 0, or the nearer end if it does not."""
    guess, step = Axis(lower, upper).point(0.0), min(1.0, (upper - lower) / 4)
    return float(find_root(lambda x: np.float64(f(float(x))), lower, upper, guess, step))

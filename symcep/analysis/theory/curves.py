"""The peak and the area of a positive function of one variable, given by its logarithm."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy import special

from symcep.analysis.theory.panels import WEIGHTS, nodes_of, tabulate
from symcep.runtime import find_root
from symcep.runtime.extended import Floats, Real

LogFunction = Callable[[Floats], Floats]

_GRID = np.linspace(-1, 1, 33)
_FIRST_REACH, FARTHEST = 8.0, 700.0
_FINEST, _ROUNDING = 1e-13, 1e-13
_PEAK_ERROR, _ROUGH_PEAK_ERROR = 1e-10, 0.01
# The polynomial through this many points on each side, and what its last terms add near the middle.
_AROUND, _LAST_TERMS_REACH = 4, 10
_TO_TERMS = np.linalg.inv(np.vander(np.arange(-_AROUND, _AROUND + 1), increasing=True))
_NEWTON_STEPS = 4
_NEGLIGIBLE = 45  # e^-45 of the peak adds nothing to a double.
_DISTANCES = 2.0 ** np.r_[-30:-8:2, -8:12]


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


def _summit(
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
        y, height = _summit(axis.pull_back(log_f), _PEAK_ERROR, centre, reach)
    return float(axis.point(y)), height


class Curve:
    """exp(log_f) on an interval, tabulated around its peak and around any other `landmarks`."""

    def __init__(
        self, log_f: LogFunction, lower: float, upper: float, landmarks: Iterable[float] = ()
    ) -> None:
        self._axis = axis = Axis(lower, upper)
        pulled = axis.pull_back(log_f)

        def log_mass(y: Floats) -> Floats:
            values: Floats = pulled(y) + axis.log_stretch(y)
            return values

        with np.errstate(invalid="ignore"):
            summit, self._height = _summit(log_mass, _ROUGH_PEAK_ERROR)
        if not np.isfinite(self._height):
            raise ValueError("the function to be integrated vanishes wherever it was tried")
        centres = [summit, *filter(np.isfinite, map(axis.coordinate, landmarks))]
        edges = self._edges(log_mass, np.array(centres))
        width = np.diff(edges)[np.searchsorted(edges, summit).clip(max=edges.size - 2)]
        self._panels = tabulate(
            lambda left, right: np.exp(log_mass(nodes_of(left, right)) - self._height)[None],
            edges,
            1e-12 * width,
        )
        self._area = float(self._panels.integrals.sum())

    def _edges(self, log_mass: LogFunction, centres: Floats) -> Floats:
        """Points at doubling distances, from where the function starts to fall until it is gone."""
        steps = np.multiply.outer([-1, 1], _DISTANCES)
        rays = (centres[:, None, None] + steps).reshape(-1, _DISTANCES.size)
        rays, near = rays.clip(-FARTHEST, FARTHEST), (_DISTANCES <= 1).sum()
        values = np.full(rays.shape, -np.inf)
        values[:, :near] = log_mass(rays[:, :near])
        floor = self._height - _NEGLIGIBLE
        # Far points are tried only as they are needed: a density may be hard to compute there.
        for place in range(near, _DISTANCES.size):
            if not (alive := values[:, place - 1] >= floor).any():
                break
            values[alive, place] = log_mass(rays[alive, place])
        falling = (values < values[:, :1] - 0.5) | (_DISTANCES >= 1)
        started = np.logical_or.accumulate(falling, axis=1)
        gone = np.logical_or.accumulate(started & (values < floor), axis=1)
        started[:, 1:] &= ~gone[:, :-1]
        return np.union1d(centres, rays[started])

    @property
    def log_area(self) -> float:
        """The log of the integral."""
        return float(np.log(self._area) + self._height)

    @property
    def nodes(self) -> tuple[Floats, Floats]:
        """The points of a quadrature rule that suits the function, and their log weights."""
        first, last = self._panels.left[0], self._panels.right[-1]
        # Short panels keep the rule good when the function is multiplied by a smooth one.
        edges = np.union1d(np.append(self._panels.left, last), np.arange(first, last))
        y = nodes_of(edges[:-1], edges[1:])
        log_weights = np.log(np.diff(edges)[:, None] * WEIGHTS) + self._axis.log_stretch(y)
        points = self._axis.point(y)
        inside = (points > self._axis.lower) & (points < self._axis.upper)
        return points[inside], log_weights[inside]

    def shares(self, landmark: float) -> tuple[float, float]:
        """The parts of the area below and above one of the landmarks, each summed on its own."""
        above = self._panels.left >= self._axis.coordinate(landmark)
        below, beyond = np.bincount(above, self._panels.integrals[0], 2) / self._area
        return float(below), float(beyond)

    def quantile(self, share: float) -> float:
        """The point with that part of the area below it."""
        panels, area = self._panels, share * self._area
        index = min(np.searchsorted(panels.integrals[0].cumsum(), area), panels.left.size - 1)
        ends = panels.left[index], panels.right[index]
        y = root(lambda y: (panels.integral_to(np.array([y]))[0] - area) / self._area, *ends)
        return float(self._axis.point(y))


def root(f: Callable[[float], float], lower: float, upper: float) -> float:
    """Where an increasing function of one float crosses 0, or the nearer end if it does not."""
    guess, step = Axis(lower, upper).point(0.0), min(1.0, (upper - lower) / 4)
    return float(find_root(lambda x: np.float64(f(float(x))), lower, upper, guess, step))

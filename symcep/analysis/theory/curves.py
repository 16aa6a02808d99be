"""The peak and the area of a positive function of one variable, given by its logarithm."""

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
_FINEST, _FLAT = 1e-13, 1e-7
_NEARLY_FLAT = 0.01
_NEGLIGIBLE = 45  # e^-45 of the peak adds nothing to a double.
_DISTANCES = 2.0 ** np.arange(-30, 12)


@dataclass(frozen=True)
class Axis:
    """A smooth map from a coordinate on the whole line onto the interval (lower, upper)."""

    lower: float
    upper: float

    def point(self, y: Real) -> Real:
        """The point at coordinate y."""
        if np.isfinite(self.lower) and np.isfinite(self.upper):
            return self.lower + (self.upper - self.lower) * special.expit(y)
        if np.isfinite(self.lower):
            return self.lower + np.exp(y)
        return self.upper - np.exp(-y) if np.isfinite(self.upper) else np.sinh(y)

    def coordinate(self, point: Real) -> Real:
        """The inverse of `point`, infinite at a finite end."""
        if np.isinf(self.lower) and np.isinf(self.upper):
            return np.arcsinh(point)
        with np.errstate(divide="ignore"):
            below, above = np.log(np.maximum([point - self.lower, self.upper - point], 0))
        return (below if np.isfinite(self.lower) else 0) - (above if np.isfinite(self.upper) else 0)

    def log_stretch(self, y: Floats) -> Real:
        """The log of the derivative of `point`."""
        if np.isfinite(self.lower) and np.isfinite(self.upper):
            return np.log(self.upper - self.lower) + special.log_expit(y) + special.log_expit(-y)
        if np.isfinite(self.lower):
            return y
        return -y if np.isfinite(self.upper) else np.logaddexp(y, -y) - np.log(2)

    def pull_back(self, log_f: LogFunction) -> LogFunction:
        """`log_f` as a function of the coordinate; -inf where that rounds onto an end."""

        def pulled(y: Floats) -> Floats:
            points = self.point(y)
            inside = (points > self.lower) & (points < self.upper)
            values = np.full(y.shape, -np.inf)
            values[inside] = log_f(points[inside])
            return values

        return pulled


def _summit(
    log_f: LogFunction, flat: float, centre: float = 0, reach: float = _FIRST_REACH
) -> tuple[float, float]:
    """Climb on a grid that moves outwards while the best point is at its edge, then closes in.

    Once both neighbours are within `flat` of the best point, a parabola through them finishes.
    """
    closing = False
    while True:
        grid = (centre + reach * _GRID).clip(-FARTHEST, FARTHEST)
        values = log_f(grid)
        best = int(np.argmax(values))
        centre, height = float(grid[best]), float(values[best])
        spacing, at_edge = reach * (_GRID[1] - _GRID[0]), best in (0, _GRID.size - 1)
        if not at_edge:
            before, after = height - values[[best - 1, best + 1]]
            if 0 < before + after < flat:
                shift = (before - after) / (before + after) / 2
                return centre + shift * spacing, height + shift * (before - after) / 4
        if reach < _FINEST:
            return centre, height
        level = height - np.sort(values)[-2] < 1e-15
        closing = closing or level or not at_edge or abs(centre) == FARTHEST
        reach = spacing if closing else 2 * reach


def peak(
    log_f: LogFunction,
    lower: float,
    upper: float,
    near: float | None = None,
    reach: float = _FIRST_REACH,
) -> Floats:
    """The point in (lower, upper) at which a single-peaked `log_f` is largest, and that value.

    The first grid is laid around `near`, as far as `reach` in the coordinate of `Axis`.
    """
    axis = Axis(lower, upper)
    centre = 0 if near is None else np.clip(axis.coordinate(near), -FARTHEST, FARTHEST)
    with np.errstate(invalid="ignore"):
        y, height = _summit(axis.pull_back(log_f), _FLAT, centre, reach)
    return np.array([axis.point(y), height])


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
            summit, self._height = _summit(log_mass, _NEARLY_FLAT)
        if not np.isfinite(self._height):
            raise ValueError("the function to be integrated vanishes wherever it was tried")
        centres = [summit, *filter(np.isfinite, map(axis.coordinate, landmarks))]
        edges = np.unique(np.concatenate([self._edges(log_mass, centre) for centre in centres]))
        width = np.diff(edges)[np.searchsorted(edges, summit).clip(max=edges.size - 2)]
        self._panels = tabulate(
            lambda left, right: np.exp(log_mass(nodes_of(left, right)) - self._height)[None],
            edges,
            1e-12 * width,
        )
        self._area = float(self._panels.integrals.sum())

    def _edges(self, log_mass: LogFunction, centre: float) -> Floats:
        """Points at doubling distances, from where the function starts to fall until it is gone."""
        top = log_mass(np.array([centre]))[0]
        edges = [centre]
        for sign in (-1, 1):
            # Far points are tried one at a time: a density may be hard to compute out there.
            near = centre + sign * _DISTANCES[_DISTANCES <= 1]
            first = int(np.argmax(np.append(log_mass(near)[:-1] < top - 0.5, True)))
            for distance in _DISTANCES[first:]:
                edges.append(float(np.clip(centre + sign * distance, -FARTHEST, FARTHEST)))
                if log_mass(np.array(edges[-1:]))[0] < self._height - _NEGLIGIBLE:
                    break
        return np.array(edges)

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

    def share_below(self, points: Real) -> Real:
        """The part of the area below each point."""
        return self._share_below(self._axis.coordinate(points))

    def share_above(self, landmark: float) -> float:
        """The part above one of the landmarks, summed in its own right."""
        beyond = self._panels.left >= self._axis.coordinate(landmark)
        return float(self._panels.integrals[0, beyond].sum()) / self._area

    def _share_below(self, y: Real) -> Real:
        panels = self._panels
        index = np.maximum(np.searchsorted(panels.left, np.ravel(y), side="right") - 1, 0)
        before = np.append(0, np.cumsum(panels.integrals[0]))[index]
        within = panels[index].integrals_below(np.ravel(y))[0]
        return ((before + within) / self._area).reshape(np.shape(y))[()]

    def quantile(self, share: float) -> float:
        """The point with that part of the area below it."""
        panels = self._panels
        reached = np.cumsum(panels.integrals[0]) / self._area
        index = min(int(np.searchsorted(reached, share)), reached.size - 1)
        y = root(lambda y: self._share_below(y) - share, panels.left[index], panels.right[index])
        return float(self._axis.point(y))


def root(f: Callable[[float], float], lower: float, upper: float, whole: bool = False) -> float:
    """Where an increasing function of one float crosses 0, or the nearer end if it does not.

    If `whole`, the last integer at which it is at most 0.
    """
    lower, upper = float(lower), float(upper)
    guess = float(Axis(lower, upper).point(0.0))
    step = min(1.0, (upper - lower) / 4)
    if whole:
        guess, step = np.floor(guess), 1.0
    return float(
        find_root(lambda x: np.float64(f(float(x))), lower, upper, guess, step, whole=whole)
    )

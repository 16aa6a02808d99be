"""The area under a positive function of one variable, given by its logarithm."""

from collections.abc import Iterable

import numpy as np

from symcep.analysis.theory.panels import WEIGHTS, nodes_of, tabulate
from symcep.analysis.theory.peaks import FARTHEST, Axis, LogFunction, root, summit
from symcep.runtime import Floats

_ROUGH_PEAK_ERROR = 0.01
_NEGLIGIBLE = 45  # e^-45 of the peak adds nothing to a double.
_DISTANCES = 2.0 ** np.r_[-30:-8:2, -8:12]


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
            top, self._height = summit(log_mass, _ROUGH_PEAK_ERROR)
        if not np.isfinite(self._height):
            raise ValueError("the function to be integrated vanishes wherever it was tried")
        centres = [top, *filter(np.isfinite, map(axis.coordinate, landmarks))]
        edges = self._edges(log_mass, np.array(centres))
        width = np.diff(edges)[np.searchsorted(edges, top).clip(max=edges.size - 2)]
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
        index = int(panels.integrals[0, :-1].cumsum().searchsorted(area))
        ends = panels.left[index], panels.right[index]
        y = root(lambda y: (panels.integral_to(np.array([y]))[0] - area) / self._area, *ends)
        return float(self._axis.point(y))

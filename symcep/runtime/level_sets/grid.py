"""A grid of log B that is verified to pass over no feature that carries mass.

The range is cut into cells, and each law's density is integrated over each cell from the values at
its nodes. A narrow feature between two nodes would leave its mass out of that sum. So cells are
divided until the sums agree with the exact distribution functions.
"""

import numpy as np

from symcep.runtime.arrays import Floats
from symcep.runtime.axis import Axis
from symcep.runtime.batches import INF
from symcep.runtime.formulas.evaluation import AccuracyError
from symcep.runtime.integration.panels import Panels
from symcep.runtime.laws import Law, Setting
from symcep.runtime.level_sets.shape import BayesFactor, Piece

MOST_UNSEEN_MASS = 1e-9
_MOST_ROUNDS, _MOST_CELLS = 60, 4000
# Distances from each landmark, in units of the null law's width: cells near it, and points far out.
_NEAR_STEPS = 4.0 ** np.arange(-2, 21)
_FAR_STEPS = np.exp(np.concatenate([np.arange(0, 12, 1 / 4), range(12, 29)]))
_FIRST_REACH = 16
# Doubles end at these coordinates, and resolve no narrower cell.
_LAST_COORDINATE, _LAST_COUNT, _NARROWEST = 690.0, 2.0**53, 1e-13
# Keeps a cell's outer nodes off a break, at which the density may jump.
_INSET = 1e-11


def verified_grid(
    factor: BayesFactor,
    laws: tuple[Law, Law],
    setting: Setting,
    whole: Piece,
    scale: float,
    landmarks: Floats,
) -> tuple[Floats, Floats]:
    """Points of the piece in order, and log B at each, for one design."""
    cells = _Cells(factor, laws, setting, whole)
    landmarks = landmarks[np.isfinite(landmarks)]
    edges = cells.edges_at(_around(landmarks, scale))
    for _ in range(_MOST_ROUNDS):
        masses = cells.masses(edges)
        if np.abs(masses.sum(axis=1) - (0.5 if factor.centre else 1)).max() < MOST_UNSEEN_MASS:
            break
        unseen = np.abs(np.diff(cells.cdfs(edges)) - masses).max(axis=0)
        rough = np.flatnonzero(~(unseen < MOST_UNSEEN_MASS / 4))
        finer = cells.edges_within(edges[rough], edges[rough + 1])
        if not len(finer := np.setdiff1d(finer, edges)):
            break
        if len(edges := np.union1d(edges, finer)) > _MOST_CELLS:
            raise _unverified()
    else:
        raise _unverified()
    points, levels = cells.nodes(edges)

    # Turning points beyond the mass still matter to a statistic that is observed there.
    ends = [end for end in (whole.start + setting.discrete, whole.end) if np.isfinite(end)]
    far = [landmarks[0] + side * scale * _FAR_STEPS for side in (-1, 1)]
    far += [end + side * scale / _FAR_STEPS[::2] for end in ends for side in (-1, 1)]
    more = np.concatenate([*far, ends if setting.discrete else []])
    more = np.floor(more) if setting.discrete else more
    more = more[
        (whole.start < more) & (more <= whole.end if setting.discrete else more < whole.end)
    ]
    more = more[(more < points[0]) | (more > points[-1])]
    levels = np.append(levels, setting.attempt(factor.log_b01, more))
    points, first = np.unique(np.append(points, more), return_index=True)
    return points, levels[first]


def _unverified() -> AccuracyError:
    return AccuracyError(
        "the turning points of B cannot be verified at this design: its laws have features that"
        " no grid resolves"
    )


def _around(landmarks: Floats, scale: float) -> Floats:
    """Points in growing steps from each landmark, as far as the next one."""
    gaps = np.diff(np.unique(landmarks), prepend=-INF, append=INF) / 2
    gaps[[0, -1]] = _FIRST_REACH * scale
    steps = scale * _NEAR_STEPS
    return np.concatenate(
        [
            [point, *(point - steps[steps <= before]), *(point + steps[steps <= after])]
            for point, before, after in zip(np.unique(landmarks), gaps, gaps[1:], strict=False)
        ]
    )


class _Cells:
    """Cells between edges: coordinates on the piece's `Axis`, or for counts the next outcome."""

    def __init__(
        self, factor: BayesFactor, laws: tuple[Law, Law], setting: Setting, whole: Piece
    ) -> None:
        self._factor, self._laws, self._setting = factor, laws, setting
        self._discrete, self._axis = setting.discrete, Axis(whole.start, whole.end)
        self._sampled: dict[tuple[float, float], tuple[Floats, Floats, Floats]] = {}

    def edges_at(self, points: Floats) -> Floats:
        """The edges at these points and at the ends."""
        lower, upper = self._axis
        points = points[(lower < points) & (points < upper)]
        if self._discrete:
            return np.unique([lower + 1, *np.floor(points) + 1, upper + 1])
        return np.unique([-INF, *np.atleast_1d(self._axis.coordinate(points)), 0.0, INF])

    def edges_within(self, left: Floats, right: Floats) -> Floats:
        """Edges that divide these cells, as far as doubles can."""
        shares, steps = np.array([[0.25], [0.5], [0.75]]), np.array([[0.25], [0.5], [1], [2]])
        finite = np.isfinite(right - left)
        outward = [
            end + side * steps * (4 + np.abs(end))
            for end, side in ((left[right == INF], 1), (right[left == -INF], -1))
        ]
        low, high = left[finite], right[finite]
        if self._discrete:
            inner = np.floor(low + (high - low) * shares)
            edges: Floats = np.concatenate([inner.ravel(), *(np.floor(x).ravel() for x in outward)])
            return np.extract(np.abs(edges) < _LAST_COUNT, edges)
        t_low, t_high = self._axis.point(low), self._axis.point(high)
        wide = (t_high - t_low > _NARROWEST * np.abs(t_low)) & (high - low > _NARROWEST)
        edges = np.concatenate([(low + (high - low) * shares)[:, wide], *outward], axis=None)
        edges = np.clip(edges, -_LAST_COORDINATE, _LAST_COORDINATE)
        t, (lower, upper) = self._axis.point(edges), self._axis
        return np.extract(np.minimum(t - lower, upper - t) > _NARROWEST * np.abs(t), edges)

    def masses(self, edges: Floats) -> Floats:
        """Each law's mass in each cell, from its nodes; 0 in an endless cell."""
        cells = list(zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True))
        if new := [c for c in cells if c not in self._sampled and c[1] - c[0] < INF]:
            self._sampled.update(zip(new, self._sample(*np.transpose(new)), strict=True))
        return np.transpose([self._sampled[c][2] if c in self._sampled else (0, 0) for c in cells])

    def nodes(self, edges: Floats) -> tuple[Floats, Floats]:
        """The points that `masses` used, in order, and log B at each."""
        cells = zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True)
        samples = [self._sampled[cell] for cell in cells if cell in self._sampled]
        points, levels, _ = (np.concatenate(parts) for parts in zip(*samples, strict=True))
        return points, levels

    def cdfs(self, edges: Floats) -> Floats:
        """Each law's exact probability up to each edge."""
        t = edges - 1 if self._discrete else np.asarray(self._axis.point(edges))
        inside = (self._setting.start < t) & (t < self._setting.end)
        found = np.tile(np.where(t > self._setting.start, 1.0, 0.0), (2, 1))
        for row, law in zip(found, self._laws, strict=True):
            row[inside] = np.exp(self._setting.attempt(law.log_cdf, t[inside]))
        # Where a far tail has no value, that nearer in stands for it.
        return np.fmin.accumulate(found[:, ::-1], axis=1)[:, ::-1]

    def _sample(self, left: Floats, right: Floats) -> list[tuple[Floats, Floats, Floats]]:
        panels = Panels(np.arange(len(left)), left, right)
        offsets, weights, _ = panels.nodes(self._discrete)
        t = left + offsets
        if not self._discrete:
            u = t + _INSET * (right - left - 2 * offsets)
            t, weights = (
                np.asarray(self._axis.point(u)),
                weights * np.exp(self._axis.log_stretch(u)),
            )
        setting, (null, alternative) = self._setting, self._laws
        levels = np.asarray(setting.attempt(self._factor.log_b01, t))
        log_m0 = np.asarray(setting.attempt(null.log_density, t))
        log_m1 = log_m0 - levels
        # Where m0 is 0, or its log so large that rounding shows, B does not give m1.
        if (apart := ~(np.abs(log_m0) < 1e3)).any():
            log_m1[apart] = setting.attempt(alternative.log_density, t[apart])
        terms = np.nan_to_num(np.exp([log_m0, log_m1]) * weights, posinf=0, neginf=0)
        last = None if self._discrete else -1
        return list(zip(t[:last].T, levels[:last].T, terms.sum(axis=1).T, strict=True))

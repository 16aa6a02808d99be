"""Rough quantiles of the statistic, which say where sums and integrals over it must look."""

import numpy as np

from symcep.analysis.theory.peaks import FARTHEST, Axis
from symcep.analysis.theory.study import Study, Truth
from symcep.runtime import Floats

_FIRST_GRID = np.linspace(-8, 8, 33)
_PARTS = np.linspace(0, 1, 17)
_MOST_ROUNDS = 20
_SLACK = 1 / 32


def spans(study: Study, truth: Truth, *tails: float) -> Floats:
    """For each tail, the ends (lower, upper) beyond each of which lies at most that probability.

    An end is too far out by no more than a small part of the span, or by one outcome.
    """
    (lower, upper), discrete = study.support(), study.info.discrete
    axis, grid = Axis(lower - discrete, upper + discrete), _FIRST_GRID
    for _ in range(_MOST_ROUNDS):
        points = axis.point(grid)
        below, above = study.tail("cdf", points, truth), study.tail("sf", points, truth)
        # Each quantile lies between the point at its place and the next.
        places = np.array([(below[:, None] <= tails).sum(0), (above[:, None] > tails).sum(0)])
        points = np.concatenate([[lower], points.clip(lower, upper), [upper]])
        before, after = points[places], points[places + 1]
        with np.errstate(invalid="ignore"):
            rough = after - before > np.maximum(_SLACK * (before[1] - after[0]), discrete)
        if not rough.any():
            break
        wider = np.concatenate([4 * grid[:1], grid, 4 * grid[-1:]]).clip(-FARTHEST, FARTHEST)
        start, stop = wider[places[rough], None], wider[places[rough] + 1, None]
        grid = np.union1d(grid, start * (1 - _PARTS) + stop * _PARTS)
    ends = np.array([before[0], after[1]]).T
    return np.floor(ends) if discrete else ends

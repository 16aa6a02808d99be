"""The statistics that share a value of B, which give the density of B under any truth."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from symcep.analysis.theory.study import Study, Truth
from symcep.runtime import Batch, Floats, Region

_ROOT_TOLERANCE = 1e-7


@dataclass(frozen=True)
class LevelPoints:
    """The `points` at which log B is `level`, each weighted by 1/|slope of log B|."""

    study: Study
    level: float
    points: Floats
    log_weights: Floats

    @classmethod
    def bounding(cls, study: Study, region: Region, level: float) -> Self:
        """The set at the ends of a region that is cut at this level."""
        ends = np.append(region.lower, region.upper)
        points = ends[(region.support[0] < ends) & (ends < region.support[1])]
        # An end may also be a jump of B.
        points = points[abs(study.log_b01(points) - level) < _ROOT_TOLERANCE * max(1, abs(level))]
        slopes = abs(study.log_b01_slope(points))
        if not (points.size and slopes.all()):
            raise ValueError(
                f"B has no density at log B = {level:.6g}: an atom, or too near an end of its range"
            )
        return cls(study, level, points, -np.log(slopes))

    def log_density(self, truth: Truth | Floats) -> Batch:
        """The log density of log B at this level."""
        terms = [
            self.study.log_likelihood(float(point), truth) + log_weight
            for point, log_weight in zip(self.points, self.log_weights, strict=True)
        ]
        found: Batch = np.logaddexp.reduce(terms, axis=0)
        return found

    def log_ratio(self, truth: Truth | Floats) -> Batch:
        """The log of that density over the density under H1."""
        return self.log_density(truth) - self._under_h1

    @cached_property
    def _under_h1(self) -> Batch:
        return self.log_density("H1")

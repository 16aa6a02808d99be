"""A model seen as a random walk: its statistic, rescaled, is a running sum of observations."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symcep.analysis.theory.curves import root
from symcep.analysis.theory.panels import WEIGHTS, nodes_of
from symcep.analysis.theory.study import Study, Truth
from symcep.runtime.extended import Floats, Real

# A step's tails are cut at these probabilities. Outcomes are cheap, so a lattice reaches further.
_TAIL, _LATTICE_TAIL = 1e-35, 1e-200
_FEW_OUTCOMES, _MOST_OUTCOMES = 1000, 1_000_000
_MOST_PANELS = 2000
# The statistic is the sum itself, the sum over √n, or the mean.
_POWERS = (0.0, 0.5, 1.0)
_TOLERANCE = 1e-9
_HISTORIES = (50, 5_000, 500_000, 50_000_000)


@dataclass(frozen=True)
class Step:
    """The law of the sum over one batch of observations: `scale` times the study's statistic."""

    study: Study
    scale: float
    truth: Truth

    def density(self, x: Floats) -> Floats:
        """The density of the sum, or its probability on a lattice."""
        found: Floats = np.exp(self.study.log_likelihood(x / self.scale, self.truth)) / self.scale
        return found

    @cached_property
    def support(self) -> tuple[float, float]:
        """The ends of the sum's range."""
        lower, upper = self.study.support()
        return lower * self.scale, upper * self.scale

    @cached_property
    def reach(self) -> tuple[float, float]:
        """Where the sum lies but for a negligible chance."""
        tail = _LATTICE_TAIL if self.study.info.discrete else _TAIL
        lower, upper = self.support
        if self.study.info.discrete:
            if upper - lower < _FEW_OUTCOMES:
                return lower, upper
            return max(self._quantile(tail, -1), lower), min(self._quantile(tail, 1) + 1, upper)
        return (
            lower if np.isfinite(lower) else self._quantile(tail, -1),
            upper if np.isfinite(upper) else self._quantile(tail, 1),
        )

    @cached_property
    def width(self) -> float:
        """A panel over which the density is close to a polynomial: about 2.5 deviations."""
        return self._quantile(0.1, 1) - self._quantile(0.1, -1)

    def _quantile(self, tail: float, side: int) -> float:
        """The sum beyond which, on that side, lies the probability `tail`."""
        name = "cdf" if side < 0 else "sf"

        def excess(statistic: float) -> float:
            if self.truth == "H0":
                beyond = getattr(self.study, f"statistic_{name}0")(statistic)
            else:
                beyond = getattr(self.study, name)(statistic, self.truth)
            return float(side * (np.log(tail) - np.log(beyond)))

        lower, upper = self.study.support()
        return self.scale * root(excess, lower, upper, self.study.info.discrete)

    @cached_property
    def masses(self) -> tuple[Floats, Floats]:
        """Points within reach and their probabilities: the outcomes, or a quadrature rule."""
        lower, upper = self.reach
        if self.study.info.discrete:
            if not upper - lower <= _MOST_OUTCOMES:
                raise ValueError(f"one look can have more than {_MOST_OUTCOMES:,} outcomes")
            outcomes = np.arange(lower, upper + 1)
            return outcomes, self.density(outcomes)
        if not upper - lower <= _MOST_PANELS * self.width:
            raise ValueError(_not_a_sum(self.study))
        edges = np.linspace(lower, upper, int((upper - lower) / self.width) + 2)
        points = nodes_of(edges[:-1], edges[1:])
        masses = self.density(points) * WEIGHTS * (edges[1] - edges[0])
        if not abs(masses.sum() - 1) < _TOLERANCE / 10:
            raise ValueError(
                f"the statistic of {self.study.info.name} has no smooth density for so small a "
                "batch; look less often (`every`), or in batches of even size"
            )
        return points.ravel(), masses.ravel()


@dataclass(frozen=True)
class Walk:
    """A study whose statistic at size n, times n to the `power`, is the sum so far."""

    study: Study
    size: str
    power: float

    @classmethod
    def of(cls, study: Study, size: str, batch: int) -> "Walk":
        """Find the scaling under which B is the likelihood ratio of the whole path."""
        study.require_free(size, "to count observations")
        if study.info.null_averaged:
            raise ValueError(f"a sequential test needs a simple H0, and {study.info.name} has none")
        if study.info.has_atoms and not study.info.discrete:
            raise ValueError(_not_a_sum(study))
        study.at(**{size: 100 * batch}).complete_design()
        try:
            study.at(**{size: batch}).complete_design()
        except ValueError as fault:
            raise ValueError(f"{_not_a_sum(study)} ({fault})") from None
        for power in _POWERS[: 1 if study.info.discrete else None]:
            if (walk := cls(study, size, power))._is_martingale(batch):
                return walk
        raise ValueError(_not_a_sum(study))

    def _is_martingale(self, batch: int) -> bool:
        """Whether 1/B keeps its mean over a further batch under H0, as a likelihood ratio does."""
        step = self.step(batch, "H0")
        points, masses = (row[step.masses[1] > 0] for row in step.masses)
        mean = masses @ points
        spread = np.sqrt(masses @ (points - mean) ** 2)
        cut_ends = np.array([0, -1])[np.not_equal(step.reach, step.support)]
        for deviations in (-1, 1.5):
            # Once the data outweigh the prior, the next batch is within reach under H1 as well.
            for batches in _HISTORIES:
                total = batches * mean + deviations * spread * np.sqrt(batches)
                total = np.clip(total, batches * points[0], batches * points[-1])
                total = total.round() if self.study.info.discrete else total
                before = self.log_b01(total, batches * batch)
                after = self.log_b01(total + points, (batches + 1) * batch)
                if not np.isfinite(before):
                    return False
                terms = np.log(masses) + before - after
                if (terms[cut_ends] < 2 * np.log(_TOLERANCE)).all():
                    break
            if not abs(np.logaddexp.reduce(terms)) < _TOLERANCE * max(1, abs(before)):
                return False
        return True

    def at(self, sizes: Real) -> Study:
        """The fixed-sample study of each size."""
        return self.study.at(**{self.size: sizes})

    def scale(self, sizes: Real) -> Real:
        """The sum over the statistic."""
        return sizes**self.power

    def log_b01(self, sums: Real, sizes: Real) -> Real:
        """log B given the sum so far."""
        return self.at(sizes).log_b01(sums / self.scale(sizes))

    def ends_above(self, b: float, sizes: Floats) -> tuple[Floats, Floats]:
        """The intervals of the sum in which B > b, as (size, interval), padded with NaN."""
        region = self.at(sizes).region(b).complement()
        scale = self.scale(sizes)[:, None]
        return region.lower * scale, region.upper * scale

    def step(self, batch: int, truth: Truth) -> Step:
        """The law of a batch's sum, under H0 or at an effect."""
        return Step(self.at(float(batch)), self.scale(float(batch)), truth)


def _not_a_sum(study: Study) -> str:
    return (
        f"{study.info.name} cannot be run sequentially: its statistic must be a running sum or "
        "mean that holds all that the observations say, under one prior at every size"
    )

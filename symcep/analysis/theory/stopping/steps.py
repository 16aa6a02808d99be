"""A model seen as a random walk: its statistic, rescaled, is a running sum of observations."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from symcep.analysis.theory.stopping.panels import WEIGHTS, nodes_of
from symcep.analysis.theory.study import Study, Truth
from symcep.runtime import Batch, Floats

# A step's tails are cut at these probabilities. Outcomes are cheap, so a lattice reaches further.
_TAIL, _LATTICE_TAIL = 1e-35, 1e-200
# Paths with less probability than this are dropped.
NEGLIGIBLE = 1e-40
# Below this B, on a line and on a lattice, the density under H1 is too small a density under H0
# magnified too much.
SMALLEST_B, SMALLEST_ATOM = 1e-22, 1e-180
_MOST_OUTCOMES = 1_000_000
_MOST_PANELS = 2000
# The statistic is the sum itself, the sum over √n, or the mean.
_POWERS = (0.0, 0.5, 1.0)
_TOLERANCE = 1e-9
_HISTORIES = (50, 5_000, 500_000, 50_000_000)


@dataclass(frozen=True, eq=False)
class Increment:
    """The law of the sum over one batch of observations: `scale` times the study's statistic.

    Attributes:
        support: The ends of the sum's range.
        reach: Where the sum lies but for a negligible chance.
        width: A panel over which the density is close to a polynomial: about 2.5 deviations.
    """

    study: Study
    truth: Truth
    scale: float
    support: Floats
    reach: Floats
    width: float

    @classmethod
    def of(cls, study: Study, truth: Truth) -> "Increment":
        """The law of the statistic itself."""
        support = np.array(study.support())
        if study.info.discrete:
            return cls(study, truth, 1, support, study.central_interval(truth, _LATTICE_TAIL), 1)
        reach = np.where(np.isfinite(support), support, study.central_interval(truth, _TAIL))
        return cls(study, truth, 1, support, reach, np.ptp(study.central_interval(truth, 0.1)))

    def scaled(self, factor: float) -> "Increment":
        """The law of that multiple."""
        sizes = factor * self.scale, factor * self.support, factor * self.reach, factor * self.width
        return Increment(self.study, self.truth, *sizes)

    def density(self, x: Floats) -> Floats:
        """The density of the sum, or its probability on a lattice."""
        found: Floats = np.exp(self.study.log_likelihood(x / self.scale, self.truth)) / self.scale
        return found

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
                "batch; if it is a running sum, look less often or in batches of even size"
            )
        return points.ravel(), masses.ravel()

    @cached_property
    def moments(self) -> tuple[float, float]:
        """The mean and the standard deviation."""
        points, masses = self.masses
        mean = float(masses @ points)
        return mean, float(np.sqrt(masses @ (points - mean) ** 2))


@dataclass(frozen=True)
class RandomWalk:
    """A study whose statistic at size n, times n to the `power`, is the sum so far."""

    study: Study
    size: str
    power: float
    _statistic: Callable[[float, Truth], Increment]

    @classmethod
    def of(cls, study: Study, size: str, sizes: Floats) -> "RandomWalk":
        """Find the scaling under which B is the likelihood ratio of the whole path."""
        study.require_free(size, "to count observations")
        if study.info.null_averaged:
            raise ValueError(f"a sequential test needs a simple H0, and {study.info.name} has none")
        if study.info.has_atoms and not study.info.discrete:
            raise ValueError(_not_a_sum(study))
        study.at(**{size: sizes[-1]}).complete_design()
        batch = float(np.diff(sizes, prepend=0).min())
        try:
            study.at(**{size: [batch, batch * _HISTORIES[-1]]}).complete_design()
        except ValueError as fault:
            raise ValueError(f"{_not_a_sum(study)} ({fault})") from None
        statistic = cache(lambda batch, truth: Increment.of(study.at(**{size: batch}), truth))
        for power in _POWERS[: 1 if study.info.discrete else None]:
            if (walk := cls(study, size, power, statistic))._is_martingale(batch):
                return walk
        raise ValueError(_not_a_sum(study))

    def _is_martingale(self, batch: float) -> bool:
        """Whether 1/B keeps its mean over a further batch under H0, as a likelihood ratio does."""
        # That mean is made up where H1 predicts the batch: near H0, unless H1 is a single value.
        step = self.step(batch, "H0" if self.study.info.alternative_averaged else "H1")
        points, masses = (row[step.masses[1] > 0] for row in step.masses)
        under_h0 = np.log(masses) + (0 if step.truth == "H0" else self.log_b01(points, batch))
        mean, spread = step.moments
        cut_ends = np.array([0, -1])[np.not_equal(step.reach, step.support)]
        for deviations in (-1, 1.5):
            # Once the data outweigh the prior, the next batch is within reach under H1 as well.
            for batches in _HISTORIES:
                total = batches * mean + deviations * spread * np.sqrt(batches)
                total = np.clip(total, batches * points[0], batches * points[-1])
                total = total.round() if self.study.info.discrete else total
                before = float(self.log_b01(total, batches * batch))
                after = self.log_b01(total + points, (batches + 1) * batch)
                if not np.isfinite(before):
                    return False
                terms = under_h0 + before - after
                if (terms[cut_ends] < 2 * np.log(_TOLERANCE)).all():
                    break
            if not abs(np.logaddexp.reduce(terms)) < _TOLERANCE * max(1, abs(before)):
                return False
        return True

    def at(self, sizes: Batch) -> Study:
        """The fixed-sample study of each size."""
        return self.study.at(**{self.size: sizes})

    def scale(self, sizes: Batch) -> Batch:
        """The sum over the statistic."""
        return sizes**self.power

    def log_b01(self, sums: Batch, sizes: Batch) -> Floats:
        """log B given the sum so far."""
        return np.asarray(self.at(sizes).log_b01(sums / self.scale(sizes)))

    def slope(self, sums: Batch, sizes: Batch) -> Batch:
        """The derivative of log B with respect to the sum."""
        return self.at(sizes).log_b01_slope(sums / self.scale(sizes)) / self.scale(sizes)

    def above(self, b: Batch, sizes: Batch, *, inclusive: bool = False) -> Floats:
        """The lower and upper ends of the sums at which B > b; both are ∞ if there are none.

        The likelihood ratio of a walk mixes exponentials of the sum, so they form one interval.
        """
        study = self.at(sizes)
        region = (study.region_below(b) if inclusive else study.region(b)).complement()
        ends = np.array([region.lower[..., 0], np.fmax.reduce(region.upper, axis=-1)])
        found: Floats = np.fmin(ends * self.scale(sizes), np.inf)
        return found

    def step(self, batch: float, truth: Truth) -> Increment:
        """The law of a batch's sum, under H0 or at an effect."""
        return self._statistic(batch, truth).scaled(batch**self.power)


def _not_a_sum(study: Study) -> str:
    return (
        f"{study.info.name} cannot be run sequentially: its statistic must be a running sum or "
        "mean that holds all that the observations say, under one prior at every size"
    )

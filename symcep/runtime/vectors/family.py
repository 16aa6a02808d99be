"""The law of B of a vector statistic at each design: exact where that can be had, else bounded."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import numpy as np

from symcep.runtime.arrays import Batch, Floats, Indices, Mask
from symcep.runtime.batches import negated, quiet_exp
from symcep.runtime.critical import Critical
from symcep.runtime.designs import show_values
from symcep.runtime.extended import nearest
from symcep.runtime.fields import computed_once
from symcep.runtime.formulas.evaluation import AccuracyError
from symcep.runtime.law_of_b.interface import LawOfB, LevelSet, tie_width
from symcep.runtime.law_of_b.retry import Solved, with_retry
from symcep.runtime.level_sets.pieces import flat_level
from symcep.runtime.regions import Region
from symcep.runtime.vectors.bounds import Bounded, BoundedLaw, SimulatedLaw, simulated_levels
from symcep.runtime.vectors.description import Likelihood, Marginal, OutOfReach, Section, Term
from symcep.runtime.vectors.lattice import lattice_cdf, lattice_law, outcome_at
from symcep.runtime.vectors.layout import Design
from symcep.runtime.vectors.nested import NestedLaw
from symcep.runtime.vectors.sampling import simulate
from symcep.runtime.vectors.terms import accurate_sum, quick_sum

# A law may hold some tens of megabytes.
_LAWS_KEPT = 8
_PROBES = 32


class VectorFamily:
    """Every method takes a single design."""

    def __init__(
        self,
        log_b01: Sequence[Term],
        hypotheses: tuple[Marginal, Marginal],
        likelihood: Likelihood,
        section: Section | None,
    ) -> None:
        self._log_b01, self._hypotheses = log_b01, hypotheses
        self._likelihood, self._section = likelihood, section
        self.exact: Callable[[Design], LawOfB] = lru_cache(_LAWS_KEPT)(self._new_exact)
        self.bounded: Callable[[Design], BoundedLaw] = lru_cache(_LAWS_KEPT)(self._new_bounded)
        self.solved: Callable[..., Solved | Bounded] = lru_cache(_LAWS_KEPT)(self._new_solved)

    def draws(
        self, design: Design, hypothesis: int | None, count: int, rng: np.random.Generator
    ) -> Floats:
        """Rows of cells. With no hypothesis, the design holds the true parameters."""
        marginal = None if hypothesis is None else self._hypotheses[hypothesis]
        return simulate(design, marginal, self._likelihood.draws, count, rng)

    @np.errstate(all="ignore")
    def degenerate(self, design: Design) -> bool:
        """Whether B is 1 at each of some draws under both hypotheses."""
        rng = np.random.default_rng(0)
        with suppress(OutOfReach):
            cells = np.concatenate([self.draws(design, h, _PROBES, rng) for h in (0, 1)])
            values, flat = design.named(cells), flat_level(design.layout.info.discrete)
            rough, error = quick_sum(self._log_b01, values)
            if not np.any(np.abs(rough) > flat + error):
                return bool(np.all(np.abs(accurate_sum(self._log_b01, values)) < flat))
        return False

    def require_varying(self, design: Design) -> None:
        if self.degenerate(design):
            shown = show_values(design.values)
            raise ValueError(f"H0 and H1 give the statistic the same law at {shown}: B is always 1")

    def each(self, function: Callable[[Any, Batch], Batch], design: Design, x: Floats) -> Floats:
        """`function(law, x)` for the exact law, one value at a time."""
        law = self.exact(design)
        points, places = np.unique(x, return_inverse=True)
        return np.array([with_retry(function, law, x) if x == x else x for x in points])[places]

    def cdf_bounds(self, hypothesis: int, design: Design, levels: Floats) -> Floats:
        """Lower and upper bounds on P(log B ≤ level), which are equal where it is exact."""
        try:
            return np.tile(self.each(partial(_cdf, hypothesis), design, levels), (2, 1))
        except OutOfReach:
            return np.where(np.isnan(levels), np.nan, self.bounded(design).cdf(hypothesis, levels))

    def cdf_at(self, design: Design, truth: Design, levels: Floats) -> Floats:
        """P(log B ≤ level) at true parameters: exact if it can be, else a share of draws."""
        with suppress(OutOfReach):
            if design.layout.info.discrete:
                return lattice_cdf(truth, self._log_b01, self._likelihood.log_density, levels)
            if self._section and self._section.likelihood and not design.layout.info.has_atoms:
                law = NestedLaw(design, self._section, truth)
                return np.array([with_retry(partial(_cdf, 0), law, level) for level in levels])
        drawn, _ = self._simulated(design, truth, None)
        return np.sort(drawn).searchsorted(levels + tie_width(levels), "right") / len(drawn)

    def _simulated(
        self, design: Design, source: Design, hypothesis: int | None
    ) -> tuple[Floats, Floats]:
        prior = () if hypothesis is None else self._hypotheses[hypothesis].prior
        draw = partial(self.draws, source, hypothesis)
        return simulated_levels(design, self._log_b01, draw, [*prior, *self._likelihood.draws])

    @np.errstate(all="ignore")
    def outcome_at(self, design: Design, level: float) -> Floats:
        """The cells of an outcome with the least log B that is at least the level."""
        return outcome_at(design, self._log_b01, self._hypotheses[0].log_density, level)

    def _new_exact(self, design: Design) -> LawOfB:
        if design.layout.info.discrete:
            return lattice_law(design, self._log_b01, [x.log_density for x in self._hypotheses])
        if self._section and not design.layout.info.has_atoms:
            return NestedLaw(design, self._section)
        raise OutOfReach("the statistic is neither discrete nor a pair without atoms")

    def _new_bounded(self, design: Design) -> BoundedLaw:
        try:
            drawn = [self._simulated(design, design, hypothesis) for hypothesis in (0, 1)]
        except OutOfReach as fault:
            raise AccuracyError(f"the law of B is too large to be exact, and {fault}") from None
        return BoundedLaw(*(SimulatedLaw.of(*levels) for levels in drawn))

    @np.errstate(all="ignore")
    def _new_solved(
        self, design: Design, prior_odds10: float, loss_ratio: float
    ) -> Solved | Bounded:
        self.require_varying(design)
        with suppress(OutOfReach, AccuracyError):
            return Solved.of(self.exact(design), prior_odds10, loss_ratio)
        return self.bounded(design).solved(prior_odds10, loss_ratio)


def _cdf(hypothesis: int, law: LawOfB, level: Batch) -> Batch:
    level_set: LevelSet = law.level_set(level)
    return quiet_exp(nearest(law.log_between(hypothesis, None, level_set)))


class VectorCritical(Critical):
    """The test for a vector statistic, whose regions are known through B alone."""

    def __init__(
        self,
        problems: Sequence[Callable[[], Solved | Bounded]],
        places: Indices,
        again: Callable[[], Critical],
    ) -> None:
        """`places` says which of the distinct problems each entry is."""
        self._solvers, self._places, self._again = problems, places, again
        self._bounds = self._for_each(lambda part: (*part.solution[:4], isinstance(part, Bounded)))

    @computed_once
    def bounded(self) -> Mask:
        return self._spread(self._bounds[4]) > 0

    def decide(self, statistic: Batch, log_b01: Batch) -> tuple[Mask, Mask]:
        rejected = log_b01 <= self.levels[0]
        return rejected, (log_b01 >= self.levels[1]) & negated(rejected)

    def _for_each(self, fields: Callable[[Any], Sequence[Batch]]) -> Sequence[Batch]:
        rows = [fields(solve()) for solve in self._solvers]
        return list(np.array(rows, float).T if rows else np.empty((5, 0)))

    def _spread(self, batch: Batch) -> Batch:
        return np.asarray(batch)[self._places]

    def _region(self, place: int) -> Region:
        raise ValueError("a vector statistic has no intervals: compare its B with r and a")

    def __repr__(self) -> str:
        return f"Critical(r={self.r}, a={self.a}{', bounded=True' * bool(np.any(self.bounded))})"

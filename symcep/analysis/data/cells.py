"""The results of tests whose statistic is all the cells of a table of counts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from symcep.analysis.data import posteriors
from symcep.analysis.data.checks import quietly
from symcep.analysis.data.descriptives import Rate
from symcep.analysis.data.differences import beta_difference
from symcep.analysis.data.display import wording
from symcep.analysis.data.intervals import chi_squared_noncentrality, wilson_limit
from symcep.analysis.data.numerals import number, setting
from symcep.analysis.data.posteriors import EffectPosterior
from symcep.analysis.data.presentation import DataResult
from symcep.analysis.data.priors import generated
from symcep.analysis.data.run import Run
from symcep.analysis.data.screens import Screen, screen_of
from symcep.runtime import Batch, Floats, Posterior, Result, computed_once

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from symcep.analysis.data.display.report import Page

_MOST_CELLS_SHOWN, _MOST_VALUES_SHOWN = 40, 8
_AS_GIVEN = "as given"
_BOUNDED = (
    "There are too many outcomes to list, so the limits on B01 are bounds, and the exact region "
    "of no decision is narrower. An error probability is exact all the same."
)


class CellsResult(DataResult):
    """`statistic`, `df` and `pvalue` are those of Pearson's chi-squared test.

    Attributes:
        correction: Whether they have Yates's continuity correction where `df` is 1.
    """

    statistic_name = "chi-squared"
    has_regions = False
    correction = False
    # How many axes one test's `tested` has.
    _rank = 1

    def _test(
        self, run: Run, module: ModuleType, tested: Batch, design: Mapping[str, Batch]
    ) -> None:
        """The design must be valid even for the tests that have no result."""
        blank = np.where(run.failed, np.nan, 0.0) + np.zeros(np.shape(run.level))
        tested = tested + blank.reshape(blank.shape + (1,) * self._rank)
        self.__dict__ = vars(module.test(tested, **design, **run.rule))
        self.tested = vars(self).pop("statistic")

    def table_of(self, tested: Batch) -> Floats:
        """Return the module's statistic as a table, with a row for each sample."""
        return np.asarray(tested)

    def tested_of(self, table: Floats) -> Floats:
        """Return the module's statistic for a table."""
        return table

    @computed_once
    def observed(self) -> Floats:
        """The counts, with the samples on the last axis but one and the categories on the last."""
        return self.table_of(self.tested)

    @computed_once
    def expected(self) -> Floats:
        """The counts that fit H0 best."""
        rows, columns = (self.observed.sum(axis, keepdims=True) for axis in (-1, -2))
        found: Floats = rows * columns / rows.sum(-2, keepdims=True)
        return found

    @computed_once
    def df(self) -> Batch:
        """The degrees of freedom, to which a category that was never seen adds nothing."""
        return self._per_test((self.observed.shape[-2] - 1) * (self._columns_seen - 1))

    def shown(self, tested: Batch) -> Batch:
        """Return the chi-squared statistic."""
        return self._chi_squared(0.5 * (self.correction & (self.df == 1)))

    @computed_once
    def pvalue(self) -> Batch:
        """The classical p-value. One-sided, it is that of the statistic's signed root."""
        if not self.question.sign:
            return np.where(self.df == 0, 1.0, special.chdtrc(self.df, self.statistic))[()]
        z = self.question.sign * np.sign(self.effect_size) * np.sqrt(self.statistic)
        return np.where(self.df == 0, 1.0, special.ndtr(-z))[()]

    @computed_once
    def screen(self) -> Screen | None:
        """The estimates of a screen, or None if this is not a batch that can give them."""
        return screen_of(self.log_b01, self.statistic)

    def remarks(self) -> list[str]:
        """Return sentences about this kind of test that belong beside its decision."""
        return [*super().remarks(), *[_BOUNDED] * bool(np.any(self.bounded))]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields by name: plain Python values for one test, arrays for a batch."""
        labels = {"bounded": self.bounded, "null_averaged": self.null_averaged}
        shape = np.shape(self.log_b01)
        return super().to_dict() | {
            name: np.broadcast_to(x, shape) if shape else bool(x) for name, x in labels.items()
        }

    def plotted_cell(self) -> tuple[int, int, str]:
        """Return the row, the column and the name of the count that `plot` varies."""
        raise NotImplementedError

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw B and the decision as one count changes, and the rest of its row makes up for it."""
        from symcep.analysis.data.display.cell_plots import plot_along_cell

        return plot_along_cell(self, ax)

    def page(self, source: Sequence[wording.Row] = ()) -> Page:
        """Return the content of the report."""
        page = super().page(source)
        if np.ndim(self.log_b01):
            return page
        return page._replace(plots={"data": self.plot_data, "regions": self.plot, **page.plots})

    @property
    def _columns_seen(self) -> Batch:
        found: Batch = (self.observed.sum(-2) > 0).sum(-1)
        return found

    @quietly
    def _chi_squared(self, correction: Batch = 0.0) -> Batch:
        gaps = np.abs(self.observed - self.expected) - np.expand_dims(correction, (-1, -2))
        terms = np.where(self.expected == 0, 0, np.maximum(gaps, 0) ** 2 / self.expected)
        found: Batch = terms.sum((-1, -2))
        return found


class ProportionsResult(CellsResult):
    """The result of a test of two proportions."""

    effect_name = "difference in proportions"
    parameter_range = (-1, 1)
    comparison = "minus"

    def table_of(self, tested: Batch) -> Floats:
        """Return the successes and the failures of each sample."""
        trials = np.stack(np.broadcast_arrays(self.design["n1"], self.design["n2"]), -1)
        return np.stack([tested, trials - tested], -1)

    def tested_of(self, table: Floats) -> Floats:
        """Return the successes."""
        return table[..., 0]

    def plotted_cell(self) -> tuple[int, int, str]:
        """Return the first sample's successes."""
        return 0, 0, f"successes in {self.descriptives[0].name}"

    def hypotheses(self) -> tuple[str, str]:
        """Return H0 and H1 in words."""
        first = "the first probability is the "
        sides = "the two probabilities differ", first + "larger", first + "smaller"
        return "the two probabilities are equal", sides[self.question.sign]

    def acceptance(self) -> str:
        """Say what accepting H0 shows. A one-sided test says nothing of the other side."""
        null, alternative = self.hypotheses()
        return alternative.replace(" is ", " is not ") if self.question.sign else null

    @computed_once
    def posterior(self) -> EffectPosterior:
        """The law of the first probability minus the second under H1, given the data."""
        laws = generated("two_binomials").posterior(self.tested, **self.design)
        law = self._difference_law(*(x.arguments for x in laws.values()))
        return EffectPosterior(self.effect_name, law, self.effect_scale, self.effect_size)

    def effect_scale(self) -> posteriors.Scale:
        """Return the map from the difference in H1's direction to the effect size."""
        return posteriors.linear(self.question.sign or 1)

    def densities(self) -> dict[str, tuple[Floats, Batch, Batch]]:
        """Return differences that span the posterior, with the prior and the posterior."""
        shapes = self.design["prior_a"], self.design["prior_b"]
        return self._densities(self.posterior, self._difference_law(shapes, shapes).pdf, 0.0)

    def summary(self, source: Sequence[wording.Row] = ()) -> wording.Description:
        """Return the texts that are printed, where the effect size stands for the difference."""
        parts = super().summary(source)
        return parts._replace(details=[x for x in parts.details if x[0] != self.difference_name])

    def _difference_law(self, first: Sequence[Batch], second: Sequence[Batch]) -> Posterior:
        shapes = (*second, *first) if self.question.sign < 0 else (*first, *second)
        return beta_difference(shapes, bool(self.question.sign), self.effect_size)

    def _effect(self) -> Batch:
        shares = self.tested / self.observed.sum(-1)
        found: Batch = shares[..., 0] - shares[..., 1]
        return found

    def _effect_limit(self, probability: float) -> Batch:
        """Return Newcombe's (1998) hybrid score limit, which joins Wilson's for each sample."""
        successes, trials = np.moveaxis(np.stack([self.tested, self.observed.sum(-1)]), -1, 1)
        margins = (
            wilson_limit(k, n, side) - k / n
            for k, n, side in zip(successes, trials, (probability, 1 - probability), strict=True)
        )
        found: Batch = self._effect() + np.sign(probability - 0.5) * np.hypot(*margins)
        return found


class CategoriesResult(CellsResult):
    """The result of a test on counts in several categories.

    Attributes:
        categories: The user's names for them, if any.
    """

    parameter_range = (0, np.inf)
    categories: Sequence[str] = ()

    @property
    def difference(self) -> None:
        """There is no one difference between several categories."""

    @computed_once
    def cell_names(self) -> list[str]:
        """A name for each cell, row by row."""
        raise NotImplementedError

    @computed_once
    @quietly
    def descriptives(self) -> tuple[Rate, ...]:
        """Each cell's name, with the total of its row, its count and its share of that total."""
        totals = np.broadcast_to(self.observed.sum(-1, keepdims=True), self.observed.shape)
        columns = (
            np.moveaxis(x.reshape(*x.shape[:-2], len(self.cell_names)), -1, 0)
            for x in (totals, self.observed, self.observed / totals)
        )
        return tuple(map(Rate, self.cell_names, *columns))

    @computed_once
    def posterior(self) -> EffectPosterior:
        """The law under H1 of each cell's probability, given the data, in the counts' shape."""
        return self._posterior_of("each cell's probability", ...)

    def plotted_cell(self) -> tuple[int, int, str]:
        """Return the cell that adds most to the chi-squared statistic."""
        row, column = np.unravel_index(place := self._furthest, self.observed.shape)
        return int(row), int(column), f"count of {self.cell_names[place]}"

    def credible_intervals(self) -> dict[str, tuple[Batch, Batch]]:
        """Return the 95% credible interval of the cell that adds most to chi-squared."""
        law = self._furthest_posterior
        return {law.name: law.interval(0.95)}

    def densities(self) -> dict[str, tuple[Floats, Batch, Batch]]:
        """Return values of that cell's probability, with its prior and posterior."""
        _, design = self._as_binomial(self._furthest_index)
        prior = partial(generated("binomial").prior_density, **design)
        null = self.expected.flat[self._furthest] / design["n"]
        return self._densities(self._furthest_posterior, prior, null)

    def plot_data(self, ax: Axes | None = None) -> Axes:
        """Draw each cell's share of its row, beside the share that fits H0."""
        from symcep.analysis.data.display.cell_plots import plot_shares

        return plot_shares(self, ax)

    def summary(self, source: Sequence[wording.Row] = ()) -> wording.Description:
        """Return the texts that are printed, with a row for each cell."""
        parts = super().summary(source)
        if not parts.further:
            return parts
        index = np.unravel_index(
            np.arange(min(self.observed.size, _MOST_CELLS_SHOWN)), np.shape(self.tested)
        )
        ends = np.array(self._posterior_of("", index).interval(0.95)).T
        table = [("Cell", "count", "expected", "share", "95% credible interval under H1")]
        table += [
            (x.name, number(x.events, 6), number(fit, 4), number(x.rate), wording.span(interval))
            for x, fit, interval in zip(self.descriptives, self.expected.flat, ends, strict=False)
        ]
        table += [("...", "", "", "", "")] * (self.observed.size > _MOST_CELLS_SHOWN)
        details = [row for row in parts.details if row[0] != "Posterior"]
        return parts._replace(further=[table], details=details)

    @computed_once
    @quietly
    def _furthest(self) -> int:
        self.require_single()
        return int(np.nanargmax((self.observed - self.expected) ** 2 / self.expected))

    @property
    def _furthest_index(self) -> tuple[Any, ...]:
        return np.unravel_index(self._furthest, np.shape(self.tested))

    @computed_once
    def _furthest_posterior(self) -> EffectPosterior:
        name = f"the probability of {self.cell_names[self._furthest]}"
        return self._posterior_of(name, self._furthest_index)

    def _posterior_of(self, name: str, index: Any) -> EffectPosterior:
        count, design = self._as_binomial(index)
        law = generated("binomial").posterior(count, **design)
        return EffectPosterior(name, law, self.effect_scale, count / design["n"])

    def _as_binomial(self, index: Any) -> tuple[Batch, dict[str, Batch]]:
        """Under H1 a cell against the rest of its row is binomial, with a beta prior."""
        shapes = self._prior_shapes + np.zeros(np.shape(self.tested))
        totals = np.nan_to_num(np.sum(self.tested, -1, keepdims=True), nan=1) + 0 * shapes
        others = shapes.sum(-1, keepdims=True) - shapes
        design = {"n": totals[index], "p0": 0.5, "prior_a": shapes[index], "prior_b": others[index]}
        return np.asarray(self.tested)[index], design

    @property
    def _prior_shapes(self) -> Batch:
        return self.design["prior_a"]

    def _effect(self) -> Batch:
        return self._effect_of(self._chi_squared())

    def _effect_limit(self, probability: float) -> Batch:
        seen = np.where(self.df == 0, np.nan, self._chi_squared())
        limit = chi_squared_noncentrality(seen, self.df, probability)
        # Where the fit is good, the upper limit would fall below the estimate.
        return self._effect_of(np.maximum(limit, seen) if probability > 0.5 else limit)

    def _effect_of(self, chi_squared: Batch) -> Batch:
        return np.sqrt(chi_squared / self.n)


class MultinomialResult(CategoriesResult):
    """The result of a test of counts against given probabilities."""

    effect_name = "Cohen's w"

    def table_of(self, tested: Batch) -> Floats:
        """Return the counts as the one row of a table."""
        return np.expand_dims(tested, -2)

    def tested_of(self, table: Floats) -> Floats:
        """Return the one row."""
        return table[..., 0, :]

    @computed_once
    def expected(self) -> Floats:
        """The counts that H0 expects."""
        return self.table_of(np.sum(self.tested, -1, keepdims=True) * self.design["p0"])

    @computed_once
    def df(self) -> Batch:
        """The degrees of freedom."""
        return self._per_test(self.observed.shape[-1] - 1)

    @computed_once
    def cell_names(self) -> list[str]:
        """The name of each category."""
        return _names(self.categories, "category", self.observed.shape[-1])

    def hypotheses(self) -> tuple[str, str]:
        """Return H0 and H1 in words."""
        null = np.asarray(self.design["p0"])
        words = "all equal" if not np.ptp(null) else listed(null)
        return f"the probabilities are {words}", f"the probabilities are not {words}"

    def sensitivity(self, factors: ArrayLike) -> Result:
        """Repeat the test with the prior made wider by each factor, or narrower if below 1."""
        return super().sensitivity(np.expand_dims(factors, -1))


class ContingencyResult(CategoriesResult):
    """The result of a test of a table with fixed row totals."""

    effect_name = "Cramer's V"
    parameter_range = (0, 1)
    _rank = 2

    @computed_once
    def cell_names(self) -> list[str]:
        """The name of each cell, row by row."""
        rows, columns = self.observed.shape[-2:]
        return [
            f"{category} in {sample}"
            for sample in _names(self.naming.groups, "row", rows)
            for category in _names(self.categories, "column", columns)
        ]

    def hypotheses(self) -> tuple[str, str]:
        """Return H0 and H1 in words."""
        return "all rows have the same probabilities", "the rows differ in their probabilities"

    @property
    def _prior_shapes(self) -> Batch:
        return np.expand_dims(self.design["prior_a"], (-1, -2))

    def _effect_of(self, chi_squared: Batch) -> Batch:
        shorter = np.clip(self._columns_seen, 2, self.observed.shape[-2])
        found: Batch = np.minimum(np.sqrt(chi_squared / (self.n * (shorter - 1))), 1)
        return found


def listed(values: Floats) -> str:
    """Write out a value for each category, if they are few and the same throughout a batch."""
    if values.shape[-1] > _MOST_VALUES_SHOWN:
        return _AS_GIVEN
    columns = [setting(column, 4) for column in np.moveaxis(values, -1, 0)]
    return _AS_GIVEN if _AS_GIVEN in columns else ", ".join(columns)


def _names(given: Sequence[str], noun: str, count: int) -> list[str]:
    return list(given) or [f"{noun} {place}" for place in range(1, count + 1)]

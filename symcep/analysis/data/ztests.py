"""z tests of a mean, and what the t tests share with them."""

from typing import TypeVar, Unpack

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from symcep.analysis.data import posteriors
from symcep.analysis.data.checks import Alternative, NanPolicy, quietly
from symcep.analysis.data.moments import Moments
from symcep.analysis.data.presentation import DataResult
from symcep.analysis.data.priors import Prior, z_prior
from symcep.analysis.data.result import ConfidenceInterval, Question
from symcep.analysis.data.run import Options, Run
from symcep.analysis.data.samples import Sampler, given_moments
from symcep.runtime import Batch, computed_once

_Kind = TypeVar("_Kind", bound="ZResult")


class ZResult(DataResult):
    """The result of a z test."""

    statistic_name = "z"
    effect_name = "standardised effect"
    comparison = "minus"
    estimate: Batch
    standard_error: Batch

    @computed_once
    def pvalue(self) -> Batch:
        """The classical p-value."""
        if self.question.sign:
            return self._null_law("statistic_sf0", self.tested)
        return 2 * self._null_law("statistic_sf0", np.abs(self.tested))

    @property
    def difference(self) -> Batch | None:
        """The first mean minus the second, or minus H0's, in the data's own units."""
        return self.statistic * self.standard_error if self._samples else None

    def difference_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval:
        """Return the two-sided confidence interval of `difference`."""
        low, high = self._interval(self._parameter_limit, confidence_level, 0)
        return ConfidenceInterval(low - self.question.null, high - self.question.null)

    def effect_scale(self) -> posteriors.Scale:
        """Return the map that undoes the change of sign, if there was one."""
        return posteriors.linear(self.question.sign or 1)

    def shown(self, tested: Batch) -> Batch:
        """Undo the change of sign that turns "less" into "greater"."""
        return (self.question.sign or 1) * tested

    def _effect(self) -> Batch:
        return self.statistic / self._root_n

    def _effect_limit(self, probability: float) -> Batch:
        return (self.statistic + self._quantile(probability)) / self._root_n

    def _parameter_limit(self, probability: float) -> Batch:
        return self.estimate + self._quantile(probability) * self.standard_error

    def _quantile(self, probability: float) -> Batch:
        return special.ndtri(probability)

    @property
    def _null_effect(self) -> float:
        return 0.0

    @property
    def _root_n(self) -> Batch:
        return np.sqrt(self.design["n"])


class EstimateResult(ZResult):
    """The result of a z test of an estimate. Its `effect_size` is in the estimate's own units."""

    effect_name = "estimate"

    def effect_scale(self) -> posteriors.Scale:
        """Return the map from standard errors to the estimate's units."""
        return posteriors.linear(self.question.sign or 1, self.standard_error)

    @property
    def _root_n(self) -> Batch:
        return 1 / self.standard_error


@quietly
def ztest(
    x: ArrayLike,
    popmean: ArrayLike,
    sigma: ArrayLike,
    k: ArrayLike | None = None,
    *,
    axis: int | None = 0,
    nan_policy: NanPolicy = "propagate",
    alternative: Alternative = "two-sided",
    keepdims: bool = False,
    prior_scale: ArrayLike | None = None,
    prior_location: ArrayLike = 0,
    **options: Unpack[Options],
) -> ZResult:
    """Test whether the mean of `x` is `popmean`, when the standard deviation `sigma` is known.

    Under H1, (mean − popmean)/sigma is normal about `prior_location`, with variance `k` (2 by
    default) or, if that is given instead, standard deviation `prior_scale`.
    """
    run = Run(alternative, options)
    prior = z_prior(run, k, prior_scale, prior_location)
    sampler = Sampler(run, axis, nan_policy, keepdims)
    (sample,) = sampler.summaries({"x": x})
    null = sampler.per_test("popmean", run.summary("popmean", popmean))
    deviation = sampler.per_test("sigma", run.positive("sigma", sigma))
    return _z_test(run, prior, sample, null, deviation)


@quietly
def ztest_from_stats(
    mean: ArrayLike,
    nobs: ArrayLike,
    popmean: ArrayLike,
    sigma: ArrayLike,
    k: ArrayLike | None = None,
    *,
    alternative: Alternative = "two-sided",
    prior_scale: ArrayLike | None = None,
    prior_location: ArrayLike = 0,
    **options: Unpack[Options],
) -> ZResult:
    """`ztest` from the sample's mean and size."""
    run = Run(alternative, options)
    prior = z_prior(run, k, prior_scale, prior_location)
    sample = given_moments(run, mean, None, nobs)
    null = run.summary("popmean", popmean)
    return _z_test(run, prior, sample, null, run.positive("sigma", sigma))


@quietly
def ztest_from_estimate(
    estimate: ArrayLike,
    standard_error: ArrayLike,
    prior_scale: ArrayLike,
    *,
    alternative: Alternative = "two-sided",
    **options: Unpack[Options],
) -> EstimateResult:
    """Test whether the effect behind a normal estimate with a known standard error is 0.

    Under H1 the effect is normal about 0 with standard deviation `prior_scale`. That is the size
    of a typical real effect in the estimate's own units, so it has no default.
    """
    run = Run(alternative, options)
    value, error = run.summary("estimate", estimate), run.summary("standard_error", standard_error)
    run.faults.refuse(error <= 0, "standard_error must be positive")
    scale = run.positive("prior_scale", prior_scale)
    variance = (scale / error) ** 2
    usable = (variance > 0) & (variance < np.inf)
    run.faults.refuse(
        np.logical_not(usable), "standard_error and prior_scale are too far apart for doubles"
    )
    prior = z_prior(run, np.where(usable, variance, 1)[()], None, 0)._replace(
        name="normal on the effect, centre 0, scale {width}", shown={"width": scale}
    )
    question = Question("z-test of an estimate", "the effect", 0, run.sign, (1,), "estimate")
    return mean_result(EstimateResult, run, prior, question, value / error, error, n=np.float64(1))


def _z_test(run: Run, prior: Prior, sample: Moments, null: Batch, sigma: Batch) -> ZResult:
    run.faults.refuse(sample.size < 1, "too few observations: a z-test needs at least 1")
    question = Question("z-test", "the mean", null, run.sign, (sample.size,))
    error = sigma / np.sqrt(sample.size)
    return mean_result(
        ZResult, run, prior, question, sample.above(null) / error, error, n=sample.size
    )


def mean_result(
    kind: type[_Kind],
    run: Run,
    prior: Prior,
    question: Question,
    statistic: Batch,
    error: Batch,
    **design: Batch,
) -> _Kind:
    """Return the result of a statistic that is an estimate's distance from H0 in `error`s."""
    result = kind(run, prior, question, (run.sign or 1) * statistic, design)
    result.standard_error, result.estimate = error, question.null + statistic * error
    return result

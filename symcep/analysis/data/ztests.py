"""z tests of a mean, and what the t tests share with them."""

from typing import TypeVar, Unpack

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from symcep.analysis.data.checks import Alternative, NanPolicy, quietly
from symcep.analysis.data.moments import Moments
from symcep.analysis.data.presentation import DataResult
from symcep.analysis.data.priors import Prior, z_prior
from symcep.analysis.data.result import Question
from symcep.analysis.data.run import Options, Run
from symcep.analysis.data.samples import Sampler, given_moments
from symcep.runtime import Batch, computed_once

_Kind = TypeVar("_Kind", bound="ZResult")


class ZResult(DataResult):
    """The result of a z test."""

    statistic_name = "z"
    effect_name = "standardised effect"
    estimate: Batch
    standard_error: Batch

    @computed_once
    def pvalue(self) -> Batch:
        """The classical p-value."""
        if self.question.sign:
            return self._null_law("statistic_sf0", self.tested)
        return 2 * self._null_law("statistic_sf0", np.abs(self.tested))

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
    sample = given_moments(run, mean, 0, nobs)
    null = run.summary("popmean", popmean)
    return _z_test(run, prior, sample, null, run.positive("sigma", sigma))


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

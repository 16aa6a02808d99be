"""Tests of a normal variance, and of the ratio of two."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from symcep.analysis.data import posteriors
from symcep.analysis.data.checks import Alternative, NanPolicy, quietly
from symcep.analysis.data.intervals import beta_odds_quantile, gamma_quantile
from symcep.analysis.data.moments import Moments
from symcep.analysis.data.presentation import DataResult
from symcep.analysis.data.priors import conjugate_prior, sided
from symcep.analysis.data.result import Question
from symcep.analysis.data.run import Options, Run
from symcep.analysis.data.samples import Sampler, given_moments
from symcep.runtime import Batch, computed_once


class VarianceResult(DataResult):
    """The result of a test of one variance. Its `effect_size` is the standard deviation."""

    statistic_name = "chi-squared"
    effect_name = "standard deviation"
    parameter_range = (0, np.inf)

    def effect_scale(self) -> posteriors.Scale:
        """Return the map from the variance over H0's to the standard deviation."""
        return posteriors.power(0.5, self.question.null)

    def _effect(self) -> Batch:
        return self.question.null * np.sqrt(self.tested / self.design["df"])

    def _effect_limit(self, probability: float) -> Batch:
        chi_squared = 2 * gamma_quantile(self.design["df"] / 2, 1 - probability)
        return self.question.null * np.sqrt(self.tested / chi_squared)


class VarianceRatioResult(DataResult):
    """The result of a test of two variances."""

    statistic_name = "F"
    effect_name = "variance ratio"
    parameter_range = (0, np.inf)
    logarithmic = True
    comparison = "over"

    def effect_scale(self) -> posteriors.Scale:
        """Return the map that undoes the exchange of the samples, if there was one."""
        return posteriors.power(-1) if self.question.sign < 0 else posteriors.linear()

    @computed_once
    def df(self) -> tuple[Batch, Batch]:
        """The degrees of freedom of the first and of the second sample."""
        first, second = self.question.sizes
        return self._per_test(first - 1), self._per_test(second - 1)

    def shown(self, tested: Batch) -> Batch:
        """Undo the exchange of the samples that turns "less" into "greater"."""
        return tested ** (self.question.sign or 1)

    @computed_once
    def pvalue(self) -> Batch:
        """The classical p-value."""
        if self.question.sign:
            return self._null_law("statistic_sf0", self.tested)
        return super().pvalue

    def _effect(self) -> Batch:
        return self.shown(self.tested)

    def _effect_limit(self, probability: float) -> Batch:
        first, second = self.df
        f = beta_odds_quantile(second / 2, first / 2, probability) * first / second
        return self._effect() * f


@quietly
def variance_test(
    x: ArrayLike,
    sigma: ArrayLike,
    *,
    axis: int | None = 0,
    nan_policy: NanPolicy = "propagate",
    alternative: Alternative = "two-sided",
    keepdims: bool = False,
    prior_shape: ArrayLike = 2,
    prior_scale: ArrayLike = 2,
    **options: Unpack[Options],
) -> VarianceResult:
    """Test whether normal data have the standard deviation `sigma`.

    Under H1 the variance over sigma² is inverse gamma with `prior_shape` and `prior_scale`.
    """
    run = Run(alternative, options)
    sampler = Sampler(run, axis, nan_policy, keepdims)
    (sample,) = sampler.summaries({"x": x})
    null = sampler.per_test("sigma", run.positive("sigma", sigma))
    return _one_variance(run, sample, null, prior_shape, prior_scale)


@quietly
def variance_test_from_stats(
    std: ArrayLike,
    nobs: ArrayLike,
    sigma: ArrayLike,
    *,
    alternative: Alternative = "two-sided",
    prior_shape: ArrayLike = 2,
    prior_scale: ArrayLike = 2,
    **options: Unpack[Options],
) -> VarianceResult:
    """`variance_test` from the sample's standard deviation (ddof=1) and size."""
    run = Run(alternative, options)
    sample = given_moments(run, None, std, nobs)
    return _one_variance(run, sample, run.positive("sigma", sigma), prior_shape, prior_scale)


@quietly
def variance_ratio_test(
    a: ArrayLike,
    b: ArrayLike,
    *,
    axis: int | None = 0,
    nan_policy: NanPolicy = "propagate",
    alternative: Alternative = "two-sided",
    keepdims: bool = False,
    prior_shape: ArrayLike = 0.5,
    **options: Unpack[Options],
) -> VarianceRatioResult:
    """Test whether two normal samples have the same variance.

    Under H1 the variance of a over that of b is beta prime, with both shapes `prior_shape`.
    """
    run = Run(alternative, options)
    first, second = Sampler(run, axis, nan_policy, keepdims).summaries({"a": a, "b": b})
    return _two_variances(run, first, second, prior_shape)


@quietly
def variance_ratio_test_from_stats(
    std1: ArrayLike,
    nobs1: ArrayLike,
    std2: ArrayLike,
    nobs2: ArrayLike,
    *,
    alternative: Alternative = "two-sided",
    prior_shape: ArrayLike = 0.5,
    **options: Unpack[Options],
) -> VarianceRatioResult:
    """`variance_ratio_test` from each sample's standard deviation (ddof=1) and size."""
    run = Run(alternative, options)
    first = given_moments(run, None, std1, nobs1, "1")
    return _two_variances(run, first, given_moments(run, None, std2, nobs2, "2"), prior_shape)


def _require_spread(run: Run, sample: Moments) -> None:
    run.faults.refuse(sample.size < 2, "too few observations: a variance needs at least 2")
    run.faults.refuse(
        sample.constant | (sample.norm == 0),
        "zero variance: all values of a sample are equal, up to rounding",
    )


def _one_variance(
    run: Run, sample: Moments, sigma: Batch, shape: ArrayLike, scale: ArrayLike
) -> VarianceResult:
    name = "inverse gamma on the variance over H0's, shape {prior_shape}, scale {prior_scale}"
    model = sided("normal_variance", run.sign)
    prior = conjugate_prior(run, model, name, prior_shape=shape, prior_scale=scale)
    _require_spread(run, sample)
    question = Question(
        "test of a variance", "the standard deviation", sigma, run.sign, (sample.size,)
    )
    return VarianceResult(run, prior, question, (sample.norm / sigma) ** 2, {"df": sample.size - 1})


def _two_variances(
    run: Run, first: Moments, second: Moments, shape: ArrayLike
) -> VarianceRatioResult:
    name = "beta prime on the ratio of the variances, both shapes {prior_shape}"
    prior = conjugate_prior(run, sided("variance_ratio", abs(run.sign)), name, prior_shape=shape)
    _require_spread(run, first)
    _require_spread(run, second)
    sizes = (first.size, second.size)
    question = Question("test of two variances", "the ratio of the variances", 1, run.sign, sizes)
    if run.sign < 0:
        first, second = second, first
    design = {"df1": first.size - 1, "df2": second.size - 1}
    f = (first.norm / second.norm) ** 2 * design["df2"] / design["df1"]
    run.faults.refuse(f == 0, "the ratio of the variances is too small for a double")
    return VarianceRatioResult(run, prior, question, f, design)

"""t tests, from observations or from summary statistics."""

from math import sqrt
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from symcep.analysis.data import checks, numerals
from symcep.analysis.data.checks import Alternative, NanPolicy, quietly
from symcep.analysis.data.intervals import t_noncentrality
from symcep.analysis.data.moments import Moments, paired_moments, within_groups
from symcep.analysis.data.priors import Prior, PriorScale, generated, t_prior
from symcep.analysis.data.result import Question
from symcep.analysis.data.run import Options, Run
from symcep.analysis.data.samples import Sampler, given_moments
from symcep.analysis.data.ztests import ZResult, mean_result
from symcep.runtime import Batch, Mask, computed_once

_TWO_SAMPLE_SCALE = sqrt(2)
_CONSTANT = "zero variance: the values do not vary, or only by rounding, so t is undefined"


class TResult(ZResult):
    """The result of a t test."""

    statistic_name = "t"
    effect_name = "Cohen's d"

    def _effect_limit(self, probability: float) -> Batch:
        return t_noncentrality(self.statistic, self.design["df"], probability) / self._root_n

    def _quantile(self, probability: float) -> Batch:
        return np.asarray(special.stdtrit(self.design["df"], probability), float)


class MarginResult(TResult):
    """The result of a t test of equivalence or of non-inferiority."""

    @computed_once
    def pvalue(self) -> Batch:
        """The classical p-value, at the edge of H0."""
        module, margin = generated("t_two_sided"), self.design["margin"]
        sizes = {name: self.design[name] for name in ("n", "df")}
        if self.question.sign:
            return self._per_test(module.sf(self.tested, -margin, **sizes))
        tails = (module.sf(abs(self.tested), edge, **sizes) for edge in (margin, -margin))
        return self._per_test(np.minimum(sum(tails), 1))

    @property
    def opposite(self) -> Mask:
        """False: H0 and H1 cover every effect."""
        return False

    def hypotheses(self) -> tuple[str, str]:
        """Return H0 and H1 in words."""
        sign, null, margin = self.question.sign, self.question.null, self.design["margin"]
        subject, size = self.question.subject, f"{numerals.setting(margin, 4)} standard deviations"
        if sign:
            edge = f"{size} {'below' if sign > 0 else 'above'} {numerals.setting(null)}"
            return f"{subject} is more than {edge}", f"{subject} is not more than {edge}"
        reach = f"{size} of {numerals.setting(null)}"
        return f"{subject} is within {reach}", f"{subject} is not within {reach}"

    def acceptance(self) -> str:
        """Say what accepting H0 shows."""
        return self.hypotheses()[0]


@quietly
def ttest_1samp(
    a: ArrayLike,
    popmean: ArrayLike,
    axis: int | None = 0,
    nan_policy: NanPolicy = "propagate",
    alternative: Alternative = "two-sided",
    *,
    keepdims: bool = False,
    prior_scale: PriorScale = 1,
    prior_location: ArrayLike = 0,
    prior_df: float = 1,
    margin: ArrayLike | None = None,
    **options: Unpack[Options],
) -> TResult:
    """Test whether the mean of `a` is `popmean`.

    Under H1, (mean − popmean)/σ is `prior_location` + `prior_scale` × Student's t with `prior_df`
    degrees of freedom: Cauchy by default, and normal for `prior_df=math.inf`.

    A `margin`, in standard deviations, makes H0 an interval: |d| < margin for equivalence, and with
    a one-sided `alternative`, d < −margin ("greater") or d > margin ("less") for non-inferiority.
    """
    run = Run(alternative, options)
    prior = t_prior(run, prior_scale, prior_location, prior_df, margin)
    sampler = Sampler(run, axis, nan_policy, keepdims)
    (sample,) = sampler.summaries({"a": a})
    null = sampler.per_test("popmean", run.summary("popmean", popmean))
    return _one_sample(run, prior, sample, null)


@quietly
def ttest_1samp_from_stats(
    mean: ArrayLike,
    std: ArrayLike,
    nobs: ArrayLike,
    popmean: ArrayLike = 0,
    alternative: Alternative = "two-sided",
    *,
    prior_scale: PriorScale = 1,
    prior_location: ArrayLike = 0,
    prior_df: float = 1,
    margin: ArrayLike | None = None,
    **options: Unpack[Options],
) -> TResult:
    """`ttest_1samp` from a sample's summary, or `ttest_rel` from that of the differences."""
    run = Run(alternative, options)
    prior = t_prior(run, prior_scale, prior_location, prior_df, margin)
    sample = given_moments(run, mean, std, nobs)
    return _one_sample(run, prior, sample, run.summary("popmean", popmean))


@quietly
def ttest_rel(
    a: ArrayLike,
    b: ArrayLike,
    axis: int | None = 0,
    nan_policy: NanPolicy = "propagate",
    alternative: Alternative = "two-sided",
    *,
    keepdims: bool = False,
    prior_scale: PriorScale = 1,
    prior_location: ArrayLike = 0,
    prior_df: float = 1,
    margin: ArrayLike | None = None,
    **options: Unpack[Options],
) -> TResult:
    """Test whether the paired differences a − b have mean 0. The prior is `ttest_1samp`'s."""
    run = Run(alternative, options)
    prior = t_prior(run, prior_scale, prior_location, prior_df, margin)
    sampler = Sampler(run, axis, nan_policy, keepdims)
    first, second = sampler.arrange({"a": a, "b": b}, paired=True)
    precision = np.maximum(first.precision, second.precision)
    *terms, differences = paired_moments(first.values, second.values, precision)
    run.samples += map(sampler.shaped_moments, terms)
    sample = sampler.screened(differences, [first, second])
    run.faults.refuse(sample.size < 2, "too few observations: a t-test needs 2 complete pairs")
    run.faults.refuse(sample.constant, "zero variance: all differences are equal, up to rounding")
    question = Question(
        "paired t-test", "the mean difference", 0, run.sign, (sample.size,), "pairs"
    )
    return _t_test(run, prior, question, sample.above(0), sample.norm, sample.size, sample.size - 1)


@quietly
def ttest_ind(
    a: ArrayLike,
    b: ArrayLike,
    *,
    axis: int | None = 0,
    equal_var: bool = True,
    nan_policy: NanPolicy = "propagate",
    alternative: Alternative = "two-sided",
    trim: float = 0,
    method: None = None,
    keepdims: bool = False,
    prior_scale: PriorScale = _TWO_SAMPLE_SCALE,
    prior_location: ArrayLike = 0,
    prior_df: float = 1,
    margin: ArrayLike | None = None,
    **options: Unpack[Options],
) -> TResult:
    """Test whether two independent samples have the same mean.

    The prior is `ttest_1samp`'s, on (mean of a − mean of b)/σ. `equal_var=False` runs Welch's form,
    whose error probability is approximate. Trimming and resampling are refused.
    """
    checks.require_exact_method(method)
    if trim:
        raise ValueError("trim must be 0: the trimmed statistic has no exact law under H0")
    run = Run(alternative, options)
    prior = t_prior(run, prior_scale, prior_location, prior_df, margin)
    samples = Sampler(run, axis, nan_policy, keepdims).summaries({"a": a, "b": b})
    return _two_samples(run, prior, samples[0], samples[1], equal_var)


@quietly
def ttest_ind_from_stats(
    mean1: ArrayLike,
    std1: ArrayLike,
    nobs1: ArrayLike,
    mean2: ArrayLike,
    std2: ArrayLike,
    nobs2: ArrayLike,
    equal_var: bool = True,
    alternative: Alternative = "two-sided",
    *,
    prior_scale: PriorScale = _TWO_SAMPLE_SCALE,
    prior_location: ArrayLike = 0,
    prior_df: float = 1,
    margin: ArrayLike | None = None,
    **options: Unpack[Options],
) -> TResult:
    """`ttest_ind` from each sample's mean, standard deviation (ddof=1) and size."""
    run = Run(alternative, options)
    prior = t_prior(run, prior_scale, prior_location, prior_df, margin)
    first = given_moments(run, mean1, std1, nobs1, "1")
    return _two_samples(run, prior, first, given_moments(run, mean2, std2, nobs2, "2"), equal_var)


@quietly
def ttest_from_t(
    t: ArrayLike,
    nobs1: ArrayLike,
    nobs2: ArrayLike | None = None,
    *,
    alternative: Alternative = "two-sided",
    prior_scale: PriorScale | None = None,
    prior_location: ArrayLike = 0,
    prior_df: float = 1,
    margin: ArrayLike | None = None,
    **options: Unpack[Options],
) -> TResult:
    """Test a reported t: one-sample or paired, or pooled two-sample if `nobs2` is given.

    The prior's default scale is that of `ttest_1samp` or of `ttest_ind`. The data's units are
    unknown, so `confidence_interval` is in standard deviations.
    """
    run = Run(alternative, options)
    sizes = [run.count("nobs1", nobs1)]
    if nobs2 is not None:
        sizes.append(run.count("nobs2", nobs2))
    if prior_scale is None:
        prior_scale = 1 if nobs2 is None else _TWO_SAMPLE_SCALE
    prior = t_prior(run, prior_scale, prior_location, prior_df, margin)
    n, df = _design(run, *sizes)
    question = Question("t-test", "the standardised effect", 0, run.sign, tuple(sizes))
    return mean_result(_kind(prior), run, prior, question, run.summary("t", t), n**-0.5, n=n, df=df)


def _kind(prior: Prior) -> type[TResult]:
    return MarginResult if "margin" in prior.parameters else TResult


def _one_sample(run: Run, prior: Prior, sample: Moments, null: Batch) -> TResult:
    n, df = _design(run, sample.size)
    question = Question("one-sample t-test", "the mean", null, run.sign, (n,))
    run.faults.refuse(sample.constant, _CONSTANT)
    return _t_test(run, prior, question, sample.above(null), sample.norm, n, df)


def _two_samples(
    run: Run, prior: Prior, first: Moments, second: Moments, equal_var: bool
) -> TResult:
    sizes = (first.size, second.size)
    n, df = _design(run, *sizes)
    question = Question("two-sample t-test", "the difference of the means", 0, run.sign, sizes)
    difference = first.above(second.origin, second.shift)
    within, constant = within_groups([first, second], np.abs(difference) * np.sqrt(df))
    run.faults.refuse(constant & (np.abs(difference) < np.inf), _CONSTANT)
    if equal_var:
        result = _t_test(run, prior, question, difference, within, n, df)
        result.pooled_norms = (first.norm, second.norm)
        return result
    run.faults.refuse(
        np.minimum(*sizes) < 2, "too few observations: Welch's test needs 2 per group"
    )
    errors = [sample.norm / np.sqrt(sample.size * (sample.size - 1)) for sample in (first, second)]
    error = np.hypot(*errors)
    # Satterthwaite's degrees of freedom.
    df = 1 / sum((part / error) ** 4 / (size - 1) for part, size in zip(errors, sizes, strict=True))
    question = question._replace(title="Welch two-sample t-test (approximate)")
    result = _t_test(run, prior, question, difference, error * np.sqrt(df * n), n, df)
    result.approximate = True
    return result


def _design(run: Run, first: Batch, second: Batch | None = None) -> tuple[Batch, Batch]:
    """Return the effective size and the degrees of freedom."""
    if second is None:
        run.faults.refuse(first < 2, "too few observations: a t-test needs at least 2")
        return first, first - 1
    total = first + second
    too_few = (first < 1) | (second < 1) | (total < 3)
    run.faults.refuse(too_few, "too few observations: a t-test needs 1 per group and 3 in all")
    return first * second / total, total - 2


def _t_test(
    run: Run,
    prior: Prior,
    question: Question,
    difference: Batch,
    norm: Batch,
    n: Batch,
    df: Batch,
) -> TResult:
    run.faults.refuse(np.abs(difference) + norm == np.inf, checks.TOO_LARGE)
    error = norm / np.sqrt(df * n)
    return mean_result(_kind(prior), run, prior, question, difference / error, error, n=n, df=df)

"""One-way analysis of variance."""

from collections.abc import Sequence
from functools import reduce
from types import ModuleType
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from symcep.analysis.data import checks, posteriors
from symcep.analysis.data.checks import Faults, NanPolicy, quietly
from symcep.analysis.data.intervals import f_noncentrality
from symcep.analysis.data.moments import Moments, within_groups
from symcep.analysis.data.presentation import DataResult
from symcep.analysis.data.priors import PriorScale, f_prior, generated
from symcep.analysis.data.result import Question
from symcep.analysis.data.run import Options, Run
from symcep.analysis.data.samples import Sampler, given_moments
from symcep.runtime import Batch, computed_once


class AnovaResult(DataResult):
    """The result of a one-way analysis of variance."""

    statistic_name = "F"
    effect_name = "eta squared"
    parameter_range = (0, 1)

    @computed_once
    def pvalue(self) -> Batch:
        """The classical p-value."""
        return self._null_law("statistic_sf0", self.tested)

    def hypotheses(self) -> tuple[str, str]:
        """H0 and H1 in words."""
        return "all groups have the same mean", "the groups' means differ"

    def effect_scale(self) -> posteriors.Scale:
        """Return the map from the noncentrality to the share of the variance explained."""
        return posteriors.share(self.n)

    @property
    def effect_model(self) -> ModuleType:
        """The same test with the noncentrality as its parameter."""
        return generated("f_noncentral")

    def _effect(self) -> Batch:
        return self.tested / (self.tested + self.design["df2"] / self.design["df1"])

    def _effect_limit(self, probability: float) -> Batch:
        noncentrality = f_noncentrality(
            self.tested, self.design["df1"], self.design["df2"], probability
        )
        return self.effect_scale().effect(noncentrality)


@quietly
def f_oneway(
    *samples: ArrayLike,
    axis: int | None = 0,
    equal_var: bool = True,
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
    prior_scale: PriorScale = 1,
    **options: Unpack[Options],
) -> AnovaResult:
    """Test whether groups with one variance have the same mean. Their sizes may differ."""
    if not equal_var:
        raise ValueError(
            "equal_var=False (Welch's F) is not offered, since no error probability is known to "
            "hold for it; ttest_ind compares two groups with unequal variances"
        )
    _require_groups(len(samples), "; pass each as an argument of its own, as in f_oneway(*groups)")
    run = Run("two-sided", options)
    named = {f"sample {number}": sample for number, sample in enumerate(samples, 1)}
    groups = Sampler(run, axis, nan_policy, keepdims).summaries(named)
    return _anova_of_groups(run, groups, prior_scale)


@quietly
def f_oneway_from_stats(
    means: ArrayLike,
    stds: ArrayLike,
    nobs: ArrayLike,
    *,
    prior_scale: PriorScale = 1,
    **options: Unpack[Options],
) -> AnovaResult:
    """`f_oneway` from the groups' means, standard deviations (ddof=1) and sizes.

    The first axis of each runs over the groups; `stds` and `nobs` may be one number for all.
    """
    run = Run("two-sided", options)
    given = {"means": means, "stds": stds, "nobs": nobs}
    columns = [checks.numbers(*pair) for pair in given.items()]
    for name, values in given.items():
        run.align(name, values, ["groups", -1])
    count = len(np.atleast_1d(columns[0]))
    _require_groups(count)
    if any(column.ndim and len(column) != count for column in columns):
        raise ValueError(f"stds and nobs must each have one entry for each of the {count} means")
    rows = zip(*(column if column.ndim else [column] * count for column in columns), strict=True)
    precision = checks.precision(means)
    groups = [given_moments(run, mean, std, size, precision=precision) for mean, std, size in rows]
    return _anova_of_groups(run, groups, prior_scale)


@quietly
def f_oneway_from_f(
    f: ArrayLike, nobs: ArrayLike, *, prior_scale: PriorScale = 1, **options: Unpack[Options]
) -> AnovaResult:
    """`f_oneway` from a reported F and the list of the groups' sizes."""
    run = Run("two-sided", options)
    sizes = [run.count("nobs", size) for size in np.atleast_1d(checks.numbers("nobs", nobs))]
    _require_groups(len(sizes))
    design = _anova_design(run.faults, sizes)
    return _anova(run, run.spread("F", f), sizes, design, prior_scale)


def _require_groups(count: int, hint: str = "") -> None:
    if count < 2:
        raise ValueError(f"an analysis of variance needs at least 2 groups, but got {count}{hint}")


def _anova_design(faults: Faults, sizes: Sequence[Batch]) -> dict[str, Batch]:
    total, df1 = reduce(np.add, sizes), np.float64(len(sizes) - 1)
    faults.refuse(reduce(np.minimum, sizes) < 1, "too few observations: a group is empty")
    cause = "too few observations: with one per group there are no residual degrees of freedom"
    faults.refuse(total <= len(sizes), cause)
    effective = sum(size * (total - size) for size in sizes) / (total * df1)
    return {"n": effective, "df1": df1, "df2": total - len(sizes)}


def _anova_of_groups(run: Run, groups: Sequence[Moments], prior_scale: PriorScale) -> AnovaResult:
    sizes = [group.size for group in groups]
    design = _anova_design(run.faults, sizes)
    means = [group.above(groups[0].origin) for group in groups]
    grand = sum(map(np.multiply, sizes, means)) / sum(sizes)
    gaps = (np.sqrt(size) * (mean - grand) for size, mean in zip(sizes, means, strict=True))
    between = reduce(np.hypot, gaps)
    within, constant = within_groups(groups, between)
    cause = "zero variance: the values do not vary within any group, or only by rounding"
    run.faults.refuse(constant, cause)
    f = (between / within) ** 2 * design["df2"] / design["df1"]
    result = _anova(run, f, sizes, design, prior_scale)
    result.pooled_norms = tuple(group.norm for group in groups)
    return result


def _anova(
    run: Run, f: Batch, sizes: Sequence[Batch], design: dict[str, Batch], scale: PriorScale
) -> AnovaResult:
    prior = f_prior(run, scale, slopes=False)
    question = Question("one-way analysis of variance", sizes=tuple(sizes))
    return AnovaResult(run, prior, question, f, design)

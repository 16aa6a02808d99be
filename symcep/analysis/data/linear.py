"""Correlation and linear regression."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from symcep.analysis.data import checks, posteriors
from symcep.analysis.data.anova import AnovaResult
from symcep.analysis.data.checks import TOO_LARGE, Alternative, Faults, NanPolicy, quietly
from symcep.analysis.data.descriptives import Naming, thinned
from symcep.analysis.data.moments import Moments, centred, line, norm
from symcep.analysis.data.priors import SLOPE_SCALES, PriorScale, f_prior, named_scale, t_prior
from symcep.analysis.data.result import Question
from symcep.analysis.data.run import Options, Run
from symcep.analysis.data.samples import OBSERVATIONS, Sampler, observations
from symcep.analysis.data.ttests import TResult
from symcep.runtime import Batch, Floats

EXACT_FIT = "zero residual variance: the fit is exact, so the statistic is infinite"
# Closer to singular than this, a design's F would keep fewer than about seven digits.
LEAST_SINGULAR_VALUE = 1e-9


class RegressionResult(AnovaResult):
    """The result of a regression's overall test. Its `effect_size` is R²."""

    effect_name = "R squared"
    comparison = "against"

    def hypotheses(self) -> tuple[str, str]:
        """H0 and H1 in words."""
        return "every slope is 0", "at least one slope is not 0"


class PearsonResult(TResult):
    """The result of a test of correlation. `statistic` is the correlation; `r` is a bound on B."""

    statistic_name = "correlation"
    effect_name = "correlation"
    parameter_range = (-1, 1)
    comparison = "with"

    @property
    def difference(self) -> None:
        """None: a correlation compares no means."""

    def effect_scale(self) -> posteriors.Scale:
        """Return the map from the standardised slope to the correlation."""
        return posteriors.correlation(self.question.sign or 1)

    @property
    def correlation(self) -> Batch:
        """The sample correlation."""
        return self._effect()

    def shown(self, tested: Batch) -> Batch:
        """Return the correlation that has this t."""
        return np.sin(np.arctan(super().shown(tested) / np.sqrt(self.design["df"])))

    def _effect(self) -> Batch:
        return self.shown(self.tested)

    def _effect_limit(self, probability: float) -> Batch:
        # Fisher's transformation, as in SciPy. It is arcsinh(t/√df), which does not cancel.
        centre = np.arcsinh(super().shown(self.tested) / np.sqrt(self.design["df"]))
        return np.tanh(centre + special.ndtri(probability) / np.sqrt(self.n - 3))

    def _parameter_limit(self, probability: float) -> Batch:
        return self._effect_limit(probability)


@quietly
def pearsonr(
    x: ArrayLike,
    y: ArrayLike,
    prior_scale: PriorScale = 1,
    *,
    alternative: Alternative = "two-sided",
    method: None = None,
    axis: int | None = 0,
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
    **options: Unpack[Options],
) -> PearsonResult:
    """Test whether x and y are uncorrelated, as a regression of one on the other."""
    checks.require_exact_method(method)
    run = Run(alternative, options)
    sampler = Sampler(run, axis, nan_policy, keepdims)
    first, second = sampler.arrange({"x": x, "y": y}, paired=True)
    fit = line(first.values, second.values, (first.precision, second.precision))
    across, along = (sampler.screened(part, [first, second]) for part in (fit.x, fit.y))
    run.samples += across, along
    _require_pairs(run.faults, across.size)
    cause = "zero variance: x or y is constant, up to rounding, so there is no correlation"
    run.faults.refuse(across.constant | along.constant, cause)
    explained, residual = sampler.shaped(fit.explained), sampler.shaped(fit.residual)
    rounding = rounding_share(fit.x, first.precision) + rounding_share(fit.y, second.precision)
    run.faults.refuse(residual / along.norm <= sampler.shaped(rounding), EXACT_FIT)
    return _correlation(run, explained / residual, across.size, prior_scale)


@quietly
def pearsonr_from_stats(
    r: ArrayLike,
    nobs: ArrayLike,
    prior_scale: PriorScale = 1,
    *,
    alternative: Alternative = "two-sided",
    **options: Unpack[Options],
) -> PearsonResult:
    """`pearsonr` from the sample correlation and the number of pairs."""
    run = Run(alternative, options)
    correlation, size = run.summary("r", r), run.count("nobs", nobs)
    _require_pairs(run.faults, size)
    run.faults.refuse(np.abs(correlation) > 1, "a correlation must lie between -1 and 1")
    run.faults.refuse(np.abs(correlation) == 1, EXACT_FIT)
    slope = correlation / np.sqrt((1 - correlation) * (1 + correlation))
    return _correlation(run, slope, size, prior_scale)


@quietly
def regression(
    X: ArrayLike,
    y: ArrayLike,
    prior_scale: PriorScale = 1,
    *,
    axis: int | None = 0,
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
    **options: Unpack[Options],
) -> RegressionResult:
    """Test whether every slope of y on the columns of X is 0. An intercept is always fitted.

    X has a row for each observation; any axes before those run over tests. `axis` is y's axis of
    observations, so that one call tests many outcomes.
    """
    run = Run("two-sided", options)
    sampler = Sampler(run, axis, nan_policy, keepdims)
    (response,) = sampler.arrange({"y": y}, paired=True)
    design = observations("X", X)
    run.align("X", X, [OBSERVATIONS, None])
    outcome, table = response.values, np.atleast_1d(design.values)
    predictors = table[None, :] if table.ndim == 1 else np.swapaxes(table, -1, -2)
    *tests, count, rows = predictors.shape
    if rows != outcome.shape[-1] or count == 0:
        raise ValueError(
            f"X needs a row for each of y's {outcome.shape[-1]} values and a column for each "
            f"predictor, but its shape is {table.shape}"
        )
    columns = np.empty((*np.broadcast_shapes(tuple(tests), outcome.shape[:-1]), count + 1, rows))
    columns[..., :-1, :], columns[..., -1, :] = predictors, outcome
    if not (usable := np.isfinite(columns)).all():
        sampler.screen(response)
        sampler.screen(design._replace(values=predictors.reshape(*tests, count * rows)))
        np.copyto(columns, np.nan, where=~usable.all(axis=-2, keepdims=True))
    precision = np.empty(columns.shape[:-1])
    precision[..., :-1], precision[..., -1] = design.precision, response.precision
    names = getattr(X, "columns", [getattr(X, "name", None)] * count)
    names = [f"x{i}" if name in (None, "") else str(name) for i, name in enumerate(names, 1)]
    run.naming = (
        Naming((*(run.naming.groups or ["y"]), *names))
        if run.naming.groups or hasattr(X, "columns")
        else Naming()
    )
    run.points = [*np.roll(thinned(columns), 1, axis=0)] if columns.ndim == 2 else []
    ratio, size = _explained_over_residual(columns, precision, run, sampler)
    return _regression(run, ratio, size, np.float64(count), prior_scale)


@quietly
def regression_from_stats(
    r_squared: ArrayLike,
    nobs: ArrayLike,
    predictors: ArrayLike,
    prior_scale: PriorScale = 1,
    **options: Unpack[Options],
) -> RegressionResult:
    """`regression` from R² (not adjusted) and the numbers of observations and predictors."""
    run = Run("two-sided", options)
    share = run.summary("r_squared", r_squared)
    size, count = run.count("nobs", nobs), run.count("predictors", predictors)
    run.faults.refuse(count < 1, "a regression needs at least 1 predictor")
    _require_rows(run.faults, size, count)
    run.faults.refuse((share < 0) | (share > 1), "r_squared must lie between 0 and 1")
    run.faults.refuse(share == 1, EXACT_FIT)
    return _regression(run, share / (1 - share), size, count, prior_scale)


def _require_pairs(faults: Faults, size: Batch) -> None:
    faults.refuse(size < 3, "too few observations: a correlation needs 3 complete pairs")


def _require_rows(faults: Faults, size: Batch, predictors: Batch | int) -> None:
    cause = "too few observations: no residual degrees of freedom are left after the predictors"
    faults.refuse(size < predictors + 2, cause)


def rounding_share(sample: Moments, precision: Batch) -> Batch:
    """Return the share of a sample's spread that may be rounding, but never a visible share."""
    arithmetic: Batch = checks.EPSILON * (8 + np.sqrt(sample.size))
    given: Batch = np.minimum(sample.rounding / sample.norm, precision**0.4)
    return arithmetic + given


def _correlation(run: Run, slope: Batch, size: Batch, scale: PriorScale) -> PearsonResult:
    name = "Zellner-Siow (Cauchy) on the standardised slope, scale {scale}"
    prior = t_prior(run, named_scale(scale, SLOPE_SCALES))._replace(name=name)
    question = Question("test of correlation", "the correlation", 0, run.sign, (size,), "pairs")
    t = (run.sign or 1) * slope * np.sqrt(size - 2)
    return PearsonResult(run, prior, question, t, {"n": size, "df": size - 2})


def _explained_over_residual(
    columns: Floats, precision: Batch, run: Run, sampler: Sampler
) -> tuple[Batch, Batch]:
    """Return R²/(1 − R²) of the last column on the others, and the number of complete rows."""
    count = columns.shape[-2] - 1
    deviations, moments = centred(columns, precision)
    size = sampler.shaped(np.broadcast_to(moments.size, columns.shape[:-1])[..., 0])
    by_column = [np.broadcast_to(field, columns.shape[:-1]) for field in moments]
    for place in range(-1, count):
        run.samples.append(sampler.shaped_moments(Moments(*(x[..., place][()] for x in by_column))))
    _require_rows(run.faults, size, count)
    if columns.shape[-1] < count + 2:
        return np.nan * size, size
    huge = np.asarray(~np.isfinite(moments.norm).all(axis=-1))
    sampler.refuse(huge, TOO_LARGE)
    deviations[huge] = 0
    constant = np.asarray(moments.constant) | huge[..., None]
    sampler.refuse(constant[..., -1], "zero variance: y is constant, up to rounding")
    cause = "collinear design: a predictor is constant, and an intercept is always fitted"
    sampler.refuse(constant.any(axis=-1), cause)
    deviations /= np.where(constant, 1, moments.norm)[..., None]
    triangle = np.asarray(np.linalg.qr(np.swapaxes(deviations, -1, -2), mode="r"))
    rounding = np.sum(rounding_share(moments, precision), axis=-1)
    least = np.linalg.svdvals(triangle[..., :-1, :-1])[..., -1]
    collinear = least <= LEAST_SINGULAR_VALUE + rounding
    sampler.refuse(collinear, "collinear design: a predictor is a linear combination of the others")
    residual = abs(triangle[..., -1, -1])
    sampler.refuse(residual <= rounding, EXACT_FIT)
    return sampler.shaped((norm(triangle[..., :-1, -1]) / residual) ** 2), size


def _regression(
    run: Run, ratio: Batch, size: Batch, count: Batch, scale: PriorScale
) -> RegressionResult:
    prior = f_prior(run, scale, slopes=True)
    design = {"n": size, "df1": count, "df2": size - count - 1}
    question = Question("test of a linear regression", sizes=(size,))
    return RegressionResult(run, prior, question, ratio * design["df2"] / count, design)

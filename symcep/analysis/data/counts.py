"""Tests on counts: a proportion, Poisson rates, and a 2×2 table given its margins."""

from functools import cached_property, partial
from typing import Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from symcep.analysis.data import checks
from symcep.analysis.data.checks import Alternative, Floats, any_true, quietly
from symcep.analysis.data.noncentral import solve
from symcep.analysis.data.priors import Prior, conjugate_prior, generated, sided
from symcep.analysis.data.result import ConfidenceInterval, DataResult, Question
from symcep.analysis.data.run import Options, Run

# Counts whose log probabilities are this close are equally likely, as in SciPy and R.
_TIE = 1e-7
_COUNTS_TRIED = 256
_EXPOSURE = "units of exposure"


class CountResult(DataResult):
    """The result of a test on a count. As in SciPy, `statistic` is the estimate, not the count."""

    statistic_name = "count"
    parameter_range = (0, np.inf)
    estimate: Floats

    @cached_property
    def statistic(self) -> Floats:
        """The estimate of the tested parameter."""
        return self.effect_size

    @cached_property
    def pvalue(self) -> Floats:
        """The exact p-value. Two-sided, it sums the counts that are no likelier than this one."""
        if self.question.sign > 0:
            return self._null_law("statistic_sf0", self.tested - 1)
        if self.question.sign < 0:
            return self._null_law("statistic_cdf0", self.tested)
        opposite = self._opposite()
        below = self._null_law("statistic_cdf0", np.minimum(self.tested, opposite))
        above = self._null_law("statistic_sf0", np.maximum(self.tested, opposite) - 1)
        return np.minimum(below + above, 1)

    def _effect(self) -> Floats:
        return self.estimate

    def _null_mean(self) -> Floats:
        return self.design["n"] * self.design["p0"]

    def _opposite(self) -> Floats:
        """Return the nearest count beyond the mean that is no likelier than the one seen."""
        level = self._null_law("log_m0", self.tested) + _TIE
        mean = self._null_mean()
        # A count this far above its mean is impossible, or less likely than 0 is.
        highest = np.minimum(generated(self.prior.model).support(**self.design)[1], 4 * mean + 1000)
        upwards = self.tested > mean
        likelier = np.floor(mean) + upwards
        rarer = np.where(upwards, -1, np.ceil(highest) + 1)
        # Each round tries many counts for one test, and bisects for a large batch.
        parts = max(_COUNTS_TRIED // (np.size(level) + 1), 2)
        fractions = np.arange(1, parts).reshape(-1, *[1] * np.ndim(level)) / parts
        while any_true(abs(gap := rarer - likelier) > np.maximum(np.spacing(rarer), 1)):
            tried = likelier + np.trunc(gap * fractions)
            likely = (self._null_law("log_m0", tried) > level) | (tried == likelier)
            steps = likely.sum(axis=0) + np.arange(2).reshape(-1, *[1] * np.ndim(level))
            likelier, rarer = likelier + np.trunc(gap * (steps / parts))
        return rarer


class BinomialResult(CountResult):
    """The result of a test of a proportion."""

    statistic_name = "successes"
    effect_name = "proportion"
    parameter_range = (0, 1)

    @property
    def k(self) -> Floats:
        """The number of successes."""
        return self._counted(self.tested)

    @property
    def proportion_estimate(self) -> Floats:
        """The share of successes."""
        return self.effect_size

    @quietly
    def proportion_ci(
        self,
        confidence_level: float = 0.95,
        method: Literal["exact", "wilson", "wilsoncc"] = "exact",
    ) -> ConfidenceInterval:
        """Return Clopper and Pearson's interval, or Wilson's with or without correction."""
        checks.require_choice("method", method, ("exact", "wilson", "wilsoncc"))
        if method == "exact":
            return self.confidence_interval(confidence_level)
        correction = 0.5 if method == "wilsoncc" else 0.0
        limit = partial(self._wilson, correction=correction)
        return self._interval(limit, confidence_level, self.question.sign)

    def _wilson(self, probability: float, correction: float) -> Floats:
        z, n = special.ndtri(probability), self.design["n"]
        k = np.clip(self.tested + np.sign(z) * correction, 0, n)
        return (k + z * z / 2 + z * np.sqrt(k * (n - k) / n + z * z / 4)) / (n + z * z)

    def _effect_limit(self, probability: float) -> Floats:
        return _clopper_pearson(self.tested, self.design["n"], probability)


class PoissonResult(CountResult):
    """The result of a test of a Poisson rate."""

    effect_name = "rate"

    def _null_mean(self) -> Floats:
        return self.design["exposure"] * self.design["rate0"]

    def _effect_limit(self, probability: float) -> Floats:
        shape = self.tested + (probability > 0.5)
        limit = np.where(shape == 0, 0, special.gammaincinv(shape, probability))
        return limit / self.design["exposure"]


class RateRatioResult(CountResult):
    """The result of a test of two Poisson rates."""

    statistic_name = "first count"
    effect_name = "rate ratio"
    exposure_ratio: Floats

    def _effect_limit(self, probability: float) -> Floats:
        total = self.design["n"]
        share = _clopper_pearson(self.tested, total, probability)
        rest = _clopper_pearson(total - self.tested, total, 1 - probability)
        return share / rest / self.exposure_ratio


class TableResult(CountResult):
    """The result of a test of a 2×2 table."""

    statistic_name = "top-left count"
    effect_name = "odds ratio"

    def _null_mean(self) -> Floats:
        design = self.design
        return design["m"] * design["n1"] / (design["n1"] + design["n2"])

    def _effect_limit(self, probability: float) -> Floats:
        module = generated("two_by_two")
        margins = [self.design[name] for name in ("n1", "n2", "m")]
        beyond = self.tested - (probability < 0.5)

        def excess(log_odds: Floats, count: Floats, n1: Floats, n2: Floats, m: Floats) -> Floats:
            return module.sf(count, log_odds, n1=n1, n2=n2, m=m) - probability

        lowest, highest = generated(self.prior.model).support(**self.design)
        guess = np.where((lowest <= beyond) & (beyond < highest), 0.0, np.nan)
        limit = np.exp(solve(excess, -np.inf, guess, np.ones(()), beyond, *margins))
        return np.select([beyond < lowest, beyond >= highest], [0.0, np.inf], limit)


@quietly
def binomtest(
    k: ArrayLike,
    n: ArrayLike,
    p: ArrayLike = 0.5,
    alternative: Alternative = "two-sided",
    *,
    prior_a: ArrayLike = 1,
    prior_b: ArrayLike = 1,
    **options: Unpack[Options],
) -> BinomialResult:
    """Test whether k successes in n trials have the probability p. Under H1 it is Beta(a, b)."""
    run = Run(alternative, options)
    prior = _beta_prior(run, "the probability", prior_a, prior_b)
    successes, trials = run.faults.count("k", k), run.faults.count("n", n)
    null = checks.finite("p", p)
    if any_true((null <= 0) | (null >= 1)):
        raise ValueError(f"p must lie strictly between 0 and 1, not {p!r}")
    run.faults.refuse(trials < 1, "too few observations: n must be at least 1")
    run.faults.refuse(successes > trials, "k, the successes, must not exceed n, the trials")
    question = Question("binomial test", "the probability", null, run.sign, (trials,), "trials")
    result = BinomialResult(run, prior, question, successes, {"n": trials, "p0": null})
    result.estimate = successes / trials
    return result


@quietly
def poisson_test(
    k: ArrayLike,
    exposure: ArrayLike = 1,
    rate: ArrayLike = 1,
    alternative: Alternative = "two-sided",
    *,
    prior_shape: ArrayLike = 1,
    prior_rate: ArrayLike | None = None,
    **options: Unpack[Options],
) -> PoissonResult:
    """Test whether k events in an exposure, such as a time, come at the given rate.

    Under H1 the rate is Gamma(`prior_shape`, `prior_rate`), by default with mean `rate`.
    """
    run = Run(alternative, options)
    null, shape = checks.positive("rate", rate), checks.positive("prior_shape", prior_shape)
    prior = conjugate_prior(
        sided("poisson_rate", run.sign),
        "gamma on the rate, shape {prior_shape}, rate {prior_rate}",
        prior_shape=shape,
        prior_rate=shape / null if prior_rate is None else prior_rate,
    )
    count, extent = run.faults.count("k", k), _exposure(run, "exposure", exposure)
    question = Question("test of a Poisson rate", "the rate", null, run.sign, (extent,), _EXPOSURE)
    result = PoissonResult(run, prior, question, count, {"exposure": extent, "rate0": null})
    result.estimate = count / extent
    return result


@quietly
def poisson_ratio_test(
    k1: ArrayLike,
    exposure1: ArrayLike,
    k2: ArrayLike,
    exposure2: ArrayLike,
    *,
    alternative: Alternative = "two-sided",
    prior_a: ArrayLike = 1,
    prior_b: ArrayLike = 1,
    **options: Unpack[Options],
) -> RateRatioResult:
    """Test whether two Poisson rates are equal, given the total count.

    Under H1 the first sample's expected share of that total is Beta(a, b).
    """
    run = Run(alternative, options)
    prior = _beta_prior(run, "the first sample's share of the events", prior_a, prior_b)
    first, second = run.faults.count("k1", k1), run.faults.count("k2", k2)
    sizes = (_exposure(run, "exposure1", exposure1), _exposure(run, "exposure2", exposure2))
    run.faults.refuse(first + second < 1, "too few observations: neither sample has an event")
    subject = "the ratio of the rates"
    question = Question("test of two Poisson rates", subject, 1, run.sign, sizes, _EXPOSURE)
    design = {"n": first + second, "p0": sizes[0] / (sizes[0] + sizes[1])}
    result = RateRatioResult(run, prior, question, first, design)
    result.exposure_ratio = sizes[0] / sizes[1]
    result.estimate = first / second / result.exposure_ratio
    return result


@quietly
def fisher_exact(
    table: ArrayLike,
    alternative: Alternative | None = None,
    *,
    method: None = None,
    prior_scale: ArrayLike = 1,
    **options: Unpack[Options],
) -> TableResult:
    """Test whether a 2×2 table has the odds ratio 1, given its margins.

    Under H1 the log odds ratio is normal about 0 with standard deviation `prior_scale`. Axes before
    the last two run over tables.
    """
    checks.require_exact_method(method)
    run = Run(alternative or "two-sided", options)
    prior = Prior(
        sided("two_by_two", run.sign),
        {"prior_sd": checks.positive("prior_scale", prior_scale)},
        "normal on the log odds ratio, centre 0, scale {prior_sd}",
        {"prior_sd": 1},
    )
    cells = checks.numbers("table", table)
    if cells.shape[-2:] != (2, 2):
        raise ValueError(f"the table must be 2 by 2, but its shape is {cells.shape}")
    a, b, c, d = (run.faults.count("each cell", cells[..., i, j]) for i, j in np.ndindex(2, 2))
    empty = (a + b == 0) | (c + d == 0) | (a + c == 0) | (b + d == 0)
    run.faults.refuse(empty, "too few observations: a row or a column of the table is all zeros")
    question = Question("test of a 2 by 2 table", "the odds ratio", 1, run.sign, (a + b, c + d))
    result = TableResult(run, prior, question, a, {"n1": a + b, "n2": c + d, "m": a + c})
    result.estimate = (a * d) / (b * c)
    return result


def _beta_prior(run: Run, subject: str, a: ArrayLike, b: ArrayLike) -> Prior:
    name = "Beta({prior_a}, {prior_b}) on " + subject
    return conjugate_prior(sided("binomial", run.sign), name, prior_a=a, prior_b=b)


def _exposure(run: Run, name: str, values: ArrayLike) -> Floats:
    exposure = run.faults.require(name, values)
    run.faults.refuse(exposure <= 0, f"{name} must be positive")
    return exposure


def _clopper_pearson(k: Floats, n: Floats, probability: float) -> Floats:
    if probability < 0.5:
        return np.where(k == 0, 0, special.betaincinv(k, n - k + 1, probability))
    return np.where(k == n, 1, special.betaincinv(k + 1, n - k, probability))

"""The results of tests on counts, with their exact p-values and intervals."""

from functools import partial
from typing import Literal

import numpy as np
from scipy import special

from symcep.analysis.data import checks, posteriors
from symcep.analysis.data.checks import quietly
from symcep.analysis.data.intervals import beta_odds_quantile, gamma_quantile, solve, wilson_limit
from symcep.analysis.data.presentation import DataResult
from symcep.analysis.data.priors import generated
from symcep.analysis.data.result import ConfidenceInterval
from symcep.runtime import Batch, Floats, anywhere, computed_once

# Counts whose log probabilities are this close are equally likely, as in SciPy and R.
_TIE = 1e-7
# About this many counts cost the generated modules no more than one does.
_COUNTS_TRIED = 256


class CountResult(DataResult):
    """The result of a test on a count. As in SciPy, `statistic` is the estimate, not the count."""

    statistic_name = "count"
    parameter_range = (0, np.inf)
    estimate: Batch

    @computed_once
    def statistic(self) -> Batch:
        """The estimate of the tested parameter."""
        return self.effect_size

    @computed_once
    def pvalue(self) -> Batch:
        """The exact p-value. Two-sided, it sums the counts that are no likelier than this one."""
        if self.question.sign > 0:
            return self._null_law("statistic_sf0", self.tested - 1)
        if self.question.sign < 0:
            return self._null_law("statistic_cdf0", self.tested)
        other = self._other_tail()
        below = self._null_law("statistic_cdf0", np.minimum(self.tested, other))
        above = self._null_law("statistic_sf0", np.maximum(self.tested, other) - 1)
        return np.minimum(below + above, 1)

    def _effect(self) -> Batch:
        return self.estimate

    def _null_mean(self) -> Batch:
        return self.design["n"] * self.design["p0"]

    def _other_tail(self) -> Batch:
        """Return the nearest count beyond the mean that is no likelier than the one seen."""
        level = self._null_law("log_m0", self.tested) + _TIE
        mean = self._null_mean()
        # A count this far above its mean is impossible, or less likely than 0 is.
        highest = np.minimum(generated(self.prior.model).support(**self.design)[1], 4 * mean + 1000)
        upwards = self.tested > mean
        # The search starts just short of the mean, since even the mode may tie with the count seen.
        likelier = np.where(upwards, np.floor(mean) + 1, np.ceil(mean) - 1)
        rarer = np.where(upwards, -1, np.ceil(highest) + 1)
        # Each round tries many counts for one test, and bisects for a large batch.
        parts = max(_COUNTS_TRIED // (np.size(level) + 1), 2)
        fractions = np.arange(1, parts).reshape(-1, *[1] * np.ndim(level)) / parts
        while anywhere(abs(gap := rarer - likelier) > np.maximum(np.spacing(rarer), 1)):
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
    def k(self) -> Batch:
        """The number of successes."""
        return self._counted(self.tested)

    @property
    def proportion_estimate(self) -> Batch:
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

    def _wilson(self, probability: float, correction: float) -> Batch:
        n = self.design["n"]
        k = np.clip(self.tested + np.sign(probability - 0.5) * correction, 0, n)
        return wilson_limit(k, n, probability)

    def _effect_limit(self, probability: float) -> Batch:
        return 1 / (1 + 1 / _clopper_pearson_odds(self.tested, self.design["n"], probability))


class PoissonResult(CountResult):
    """The result of a test of a Poisson rate."""

    effect_name = "rate"

    def _null_mean(self) -> Batch:
        return self.design["exposure"] * self.design["rate0"]

    def _effect_limit(self, probability: float) -> Batch:
        shape = self.tested + (probability > 0.5)
        limit = np.where(shape == 0, 0, gamma_quantile(shape, probability))
        return limit / self.design["exposure"]


class RateRatioResult(CountResult):
    """The result of a test of two Poisson rates."""

    statistic_name = "first count"
    effect_name = "rate ratio"
    comparison = "over"
    given_totals = True
    exposure_ratio: Batch

    def effect_scale(self) -> posteriors.Scale:
        """Return the map from the first sample's share of the events to the rate ratio."""
        return posteriors.odds(self.exposure_ratio)

    def _effect_limit(self, probability: float) -> Batch:
        odds = _clopper_pearson_odds(self.tested, self.design["n"], probability)
        return odds / self.exposure_ratio


class TableResult(CountResult):
    """The result of a test of a 2×2 table."""

    statistic_name = "top-left count"
    effect_name = "odds ratio"
    comparison = "over"
    given_totals = True

    def effect_scale(self) -> posteriors.Scale:
        """Return the map from the log odds ratio to the odds ratio."""
        return posteriors.EXPONENTIAL

    def _null_mean(self) -> Batch:
        design = self.design
        return design["m"] * design["n1"] / (design["n1"] + design["n2"])

    def _effect_limit(self, probability: float) -> Batch:
        module = generated("two_by_two")
        margins = [self.design[name] for name in ("n1", "n2", "m")]
        beyond = self.tested - (probability < 0.5)

        def excess(log_odds: Floats, count: Floats, n1: Floats, n2: Floats, m: Floats) -> Floats:
            above: Floats = module.sf(count, log_odds, n1=n1, n2=n2, m=m)
            return above - probability

        lowest, highest = generated(self.prior.model).support(**self.design)
        # The search starts from Woolf's limit, with the half of a continuity correction.
        n1, n2, m = margins
        a = beyond + 0.5
        b, c, d = n1 - a, m - a, n2 - m + a
        error = np.sqrt(1 / a + 1 / b + 1 / c + 1 / d)
        woolf = np.log(a / b * d / c) + special.ndtri(probability) * error
        guess = np.where((lowest <= beyond) & (beyond < highest), woolf, np.nan)
        limit = np.exp(
            solve(excess, -np.inf, guess, error * np.minimum(error, 1), beyond, *margins)
        )
        return np.select([beyond < lowest, beyond >= highest], [0.0, np.inf], limit)


def _clopper_pearson_odds(k: Batch, n: Batch, probability: float) -> Batch:
    """Return Clopper and Pearson's limit as odds, which keep their digits near both 0 and 1."""
    if probability < 0.5:
        return np.where(k == 0, 0, beta_odds_quantile(k, n - k + 1, probability))
    return np.where(k == n, np.inf, beta_odds_quantile(k + 1, n - k, probability))

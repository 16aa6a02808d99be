"""The probability that a law of the statistic gives to intervals, with full relative precision.

Intervals are open below and closed above, so that continuous and discrete statistics share them:
a discrete range starts one below its first outcome.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache, partial, reduce
from typing import NamedTuple, TypeAlias

import numpy as np

from symcep.runtime.batches import (
    INF,
    NAN,
    Batch,
    apply_where,
    batch_size,
    blockwise,
    clamp,
    negated,
    pick,
)
from symcep.runtime.formulas.evaluation import AccuracyError
from symcep.runtime.formulas.kernel import Kernel

Interval: TypeAlias = tuple[Batch, Batch]

_LOG_HALF = np.log(0.5)
# A difference of two tails that is a smaller share of them than this has lost too many digits.
_LEAST_SHARE = 1 / 128
_GAUSS_NODES = 12
_GRADED_FROM, _GRADES = 16, 40
_MANY_GAUSS_PANELS = 64
_MOST_GAUSS_PANELS = 8192
_MOST_TERMS = 4096
_INTERVALS_AT_ONCE = 256


@dataclass(frozen=True)
class Law:
    """The logarithms of a law's density, P(T ≤ t) and P(T > t), as functions of (t, *design).

    Attributes:
        summed: Whether the law is discrete with tails that cost more than a short run of outcomes.
    """

    log_density: Kernel
    log_cdf: Kernel
    log_sf: Kernel
    summed: bool = False


class Setting(NamedTuple):
    """Designs as batches, with the statistic's range (start, end] at each."""

    design: tuple[Batch, ...]
    start: Batch
    end: Batch
    discrete: bool

    def evaluate(self, formula: Kernel, t: Batch) -> Batch:
        """A formula's value at t."""
        if isinstance(t, np.ndarray):
            return formula(t, *self.design)
        if self.discrete and batch_size(self.design) is None:
            return _at_outcome(formula, float(t), self.design)
        return formula.at(float(t), self.design)

    def attempt(self, formula: Kernel, t: Batch) -> Batch:
        """`evaluate`, with NaN where no value can be computed."""
        try:
            return self.evaluate(formula, t)
        except AccuracyError:
            return formula.leniently(t, *self.design)


@lru_cache(1024)
def _at_outcome(formula: Kernel, t: float, design: tuple[float, ...]) -> Batch:
    """Searches among outcomes come back to the same few again and again."""
    return formula(t, *design)


def log_mass(law: Law, setting: Setting, intervals: Iterable[Interval]) -> Batch:
    """The log probability of disjoint intervals within the range. Any of them may be empty."""
    parts = [
        apply_where(negated(low >= high), -INF, _log_between, law, setting, low, high)
        for low, high in intervals
    ]
    return clamp(reduce(_log_add, parts), -INF, np.float64(0))


def _log_add(x: Batch, y: Batch) -> Batch:
    """`np.logaddexp`, which is slow for a scalar and for an array alike."""
    larger = pick(x > y, x, y)
    return pick(larger == -INF, x + y, larger + np.log1p(np.exp(-abs(x - y))))


def _log_between(law: Law, setting: Setting, low: Batch, high: Batch) -> Batch:
    cut_below, cut_above = low > setting.start, high < setting.end
    found = pick((low == low) & (high == high), np.float64(0), NAN)
    found = apply_where(
        cut_below & (high >= setting.end), found, Setting.evaluate, setting, law.log_sf, low
    )
    found = apply_where(
        cut_above & (low <= setting.start), found, Setting.evaluate, setting, law.log_cdf, high
    )
    inner = cut_below & cut_above
    if law.summed:
        few = inner & (high - low <= _MOST_TERMS)
        found = apply_where(few, found, _log_total, law, setting, low, high)
        inner = inner & negated(few)
    return apply_where(inner, found, _log_inner, law, setting, low, high)


def _log_inner(law: Law, setting: Setting, low: Batch, high: Batch) -> Batch:
    """The difference of the two smaller tails, or, where that cancels, the density's total."""
    above = setting.evaluate(law.log_sf, low)
    left = above > _LOG_HALF
    larger = apply_where(left, above, Setting.evaluate, setting, law.log_cdf, high)
    smaller = apply_where(left, -INF, Setting.evaluate, setting, law.log_cdf, low)
    smaller = apply_where(negated(left), smaller, Setting.evaluate, setting, law.log_sf, high)
    share = -np.expm1(pick(smaller < larger, smaller - larger, 0 * np.exp(smaller + larger)))
    found = larger + np.log(share)
    cancels = (share < _LEAST_SHARE) & (larger > -INF)
    return apply_where(cancels, found, _log_total, law, setting, low, high)


def _log_total(law: Law, setting: Setting, low: Batch, high: Batch) -> Batch:
    few = (high - low <= _MOST_TERMS) & setting.discrete
    found = NAN
    for needed, rule in ((few, _log_terms), (negated(few), _log_panels)):
        in_blocks = partial(blockwise, rule, size=_INTERVALS_AT_ONCE)
        found = apply_where(needed, found, in_blocks, law, setting, low, high)
    return found


def _log_terms(law: Law, setting: Setting, low: Batch, high: Batch) -> Batch:
    outcomes = low + _column(np.arange(1, np.max(high - low) + 1))
    logs = setting.evaluate(law.log_density, np.where(outcomes <= high, outcomes, np.nan))
    return _log_column_sums(np.where(outcomes <= high, logs, -INF))


def _log_panels(
    law: Law, setting: Setting, low: Batch, high: Batch, panels: int = 1, coarse: Batch = INF
) -> Batch:
    """Gauss–Legendre rules on more and more panels, until two agree."""
    shares, log_weights = _gauss_rule(panels)
    logs = _log_smooth_density(law, setting, low + (high - low) * shares)
    fine = _log_column_sums(logs + log_weights) + np.log(high - low)
    # A kink or a run of outcomes converges slowly, so less is asked of a rule with many panels.
    tolerance = 1e-12 if panels < _MANY_GAUSS_PANELS else 1e-9
    unsettled = abs(fine - coarse) > tolerance * (1 + abs(fine))
    if panels == _MOST_GAUSS_PANELS and np.any(unsettled):
        raise AccuracyError("the probability of a region cannot be computed to full accuracy")
    return apply_where(unsettled, fine, _log_panels, law, setting, low, high, 2 * panels, fine)


def _log_smooth_density(law: Law, setting: Setting, t: Batch) -> Batch:
    """The log density, with the probability of an outcome k spread smoothly over (k − 1, k].

    That serves for a long run of outcomes with a small share of the mass, as it is nearly level.
    """
    if not setting.discrete:
        return setting.evaluate(law.log_density, t)
    outcome = np.floor(t + 0.5)
    here, after = (setting.evaluate(law.log_density, k) for k in (outcome, outcome + 1))
    return np.where(here == after, here, here + (after - here) * (t + 0.5 - outcome))


@cache
def _gauss_rule(panels: int) -> tuple[Batch, Batch]:
    nodes, weights = np.polynomial.legendre.leggauss(_GAUSS_NODES)
    edges = np.arange(panels + 1) / panels
    if panels >= _GRADED_FROM:
        # Between two modes, the mass may lie in a sliver at each end.
        slivers = 0.5 ** np.arange(1, _GRADES) / panels
        edges = np.unique([*edges, *slivers, *(1 - slivers)])
    starts, widths = _column(edges[:-1]), _column(np.diff(edges))
    return _column(starts + widths * (nodes + 1) / 2), _column(np.log(widths * weights / 2))


def _column(values: Batch) -> Batch:
    return values.reshape(-1, 1)


def _log_column_sums(logs: Batch) -> Batch:
    top = np.nan_to_num(logs.max(axis=0), neginf=0)
    sums = top + np.log(np.exp(logs - top).sum(axis=0))
    return sums[0] if sums.size == 1 else sums

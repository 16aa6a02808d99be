"""The probability that a law of the statistic gives to intervals, with full relative precision.

Intervals are open below and closed above, so that continuous and discrete statistics share them:
a discrete range starts one below its first outcome.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, reduce
from typing import NamedTuple, TypeAlias

import numpy as np

from symcep.runtime.arrays import Batch, Floats
from symcep.runtime.batches import (
    INF,
    NAN,
    apply_where,
    blockwise,
    clamp,
    negated,
    rows_of,
    where,
)
from symcep.runtime.extended import Extended, Number, absolute, extend, nearest
from symcep.runtime.formulas.evaluation import AccuracyError, Work
from symcep.runtime.formulas.kernel import Kernel
from symcep.runtime.functions.masses import legendre_rule

Interval: TypeAlias = tuple[Number, Number]

_LOG_HALF = np.log(0.5)
# A difference of two tails that is a smaller share of them than this has lost too many digits.
_LEAST_SHARE = 1 / 128
_GAUSS_NODES = 12
_GRADED_FROM, _GRADES = 16, 40
_MANY_GAUSS_PANELS = 64
# The second is for a density that is an integral in `Extended` numbers, at a millisecond a node.
_MOST_GAUSS_PANELS, _MOST_COSTLY_PANELS = 8192, 128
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

    def at(self, formula: Kernel, t: Batch) -> Batch:
        """A formula's value at t."""
        return formula.evaluate(t, self.design)

    def attempt(self, formula: Kernel, t: Batch) -> Batch:
        """`at`, with NaN where no value can be computed."""
        return formula.evaluate(t, self.design, on_error="nan")

    def evaluate(self, formula: Kernel, t: Number) -> Number:
        """A formula's value in the precision of t. A limit is a double in either case."""
        if not isinstance(t, Extended):
            return formula.evaluate(t, self.design)
        unknown: Number = np.full(np.broadcast(t.head, *self.design).shape, NAN)[()]
        ordinary = np.isnan(unknown) & np.isfinite(t.head) & (t.head != 0)
        found = apply_where(ordinary, unknown, Setting._in_extended, self, formula, t)
        limit = np.isnan(nearest(found)) & (t == nearest(t))
        return apply_where(limit, found, Setting.attempt, self, formula, nearest(t))

    def _in_extended(self, formula: Kernel, t: Number) -> Number:
        spread = np.zeros(np.broadcast(nearest(t), *self.design).shape)[()]
        return extend(formula.in_extended(t, *self.design)) + spread


def log_mass(law: Law, setting: Setting, intervals: Iterable[Interval]) -> Number:
    """The log probability of disjoint intervals within the range. Any of them may be empty."""
    empty: Number = -INF
    parts = [
        apply_where(negated(low >= high), empty, _log_between, law, setting, low, high)
        for low, high in intervals
    ]
    return clamp(reduce(_log_add, parts), -INF, np.float64(0))


def _log_add(x: Number, y: Number) -> Number:
    """`np.logaddexp`, which is slow for a scalar and for an array alike."""
    larger = where(x > y, x, y)
    return where(larger == -INF, x + y, larger + np.log1p(np.exp(-absolute(nearest(x - y)))))


def _log_between(law: Law, setting: Setting, low: Number, high: Number) -> Number:
    cut_below, cut_above = low > setting.start, high < setting.end
    found: Number = where((low == low) & (high == high), 0.0, NAN)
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


def _log_inner(law: Law, setting: Setting, low: Number, high: Number) -> Number:
    """The difference of the two smaller tails, or, where that cancels, the density's total."""
    above = setting.evaluate(law.log_sf, low)
    left = above > _LOG_HALF
    larger = apply_where(left, above, Setting.evaluate, setting, law.log_cdf, high)
    beyond = (setting, law.log_sf, high)
    smaller = apply_where(left, above, Setting.evaluate, setting, law.log_cdf, low)
    smaller = apply_where(negated(left), smaller, Setting.evaluate, *beyond)
    gap = nearest(smaller - larger)
    share = -np.expm1(where(smaller < larger, gap, 0 * np.exp(nearest(smaller + larger))))
    found: Number = larger + np.log(share)
    cancels = (share < _LEAST_SHARE) & (larger > -INF)
    return apply_where(cancels, found, _log_total, law, setting, low, high)


def _log_total(law: Law, setting: Setting, low: Number, high: Number) -> Number:
    if isinstance(low, Extended) or isinstance(high, Extended):
        return _log_panels(law, setting, low, high)
    few = (high - low <= _MOST_TERMS) & setting.discrete
    found = apply_where(few, NAN, _in_blocks, _log_terms, law, setting, low, high)
    return apply_where(negated(few), found, _in_blocks, _log_panels, law, setting, low, high)


def _in_blocks(
    rule: Callable[[Law, Setting, Batch, Batch], Number],
    law: Law,
    setting: Setting,
    low: Batch,
    high: Batch,
) -> Batch:
    return blockwise(lambda *x: nearest(rule(*x)), law, setting, low, high, size=_INTERVALS_AT_ONCE)


def _log_terms(law: Law, setting: Setting, low: Batch, high: Batch) -> Number:
    outcomes = low + _column(np.arange(1, np.max(high - low) + 1))
    logs = setting.at(law.log_density, np.where(outcomes <= high, outcomes, np.nan))
    return _log_column_sums(np.where(outcomes <= high, logs, -INF))


def _log_panels(
    law: Law, setting: Setting, low: Number, high: Number, panels: int = 1, coarse: Number = INF
) -> Number:
    """Gauss–Legendre rules on more and more panels, until two agree."""
    shares, log_weights = _gauss_rule(panels)
    logs = _log_smooth_density(law, setting, low + (high - low) * shares)
    fine = _log_column_sums(logs + log_weights) + np.log(high - low)
    # A kink or a run of outcomes converges slowly, so less is asked of a rule with many panels.
    tolerance = 1e-12 if panels < _MANY_GAUSS_PANELS else 1e-9
    unsettled = absolute(nearest(fine - coarse)) > tolerance * (1 + absolute(nearest(fine)))
    costly = isinstance(logs, Extended) and law.log_density.work >= Work.INTEGRAL
    if panels >= (_MOST_COSTLY_PANELS if costly else _MOST_GAUSS_PANELS) and np.any(unsettled):
        raise AccuracyError("the probability of a region cannot be computed to full accuracy")
    return apply_where(unsettled, fine, _log_panels, law, setting, low, high, 2 * panels, fine)


def _log_smooth_density(law: Law, setting: Setting, t: Number) -> Number:
    """The log density, with the probability of an outcome k spread smoothly over (k − 1, k].

    That serves for a long run of outcomes with a small share of the mass, as it is nearly level.
    """
    if not setting.discrete:
        return setting.evaluate(law.log_density, t)
    t = nearest(t)
    outcome = np.floor(t + 0.5)
    here, after = (setting.at(law.log_density, k) for k in (outcome, outcome + 1))
    return np.where(here == after, here, here + (after - here) * (t + 0.5 - outcome))


@cache
def _gauss_rule(panels: int) -> tuple[Floats, Floats]:
    nodes, weights = legendre_rule(_GAUSS_NODES)
    edges = np.arange(panels + 1) / panels
    if panels >= _GRADED_FROM:
        # Between two modes, the mass may lie in a sliver at each end.
        slivers = 0.5 ** np.arange(1, _GRADES) / panels
        edges = np.unique([*edges, *slivers, *(1 - slivers)])
    starts, widths = _column(edges[:-1]), _column(np.diff(edges))
    return _column(starts + widths * nodes), _column(np.log(widths * weights))


def _column(values: Floats) -> Floats:
    return values.reshape(-1, 1)


def _log_column_sums(logs: Number) -> Number:
    top = np.nan_to_num(np.max(nearest(logs), axis=0), neginf=0)
    rest = np.log(np.exp(nearest(logs - top)).sum(axis=0))
    sums: Number = extend(top) + rest if isinstance(logs, Extended) else top + rest
    return rows_of(sums, 0) if top.size == 1 else sums

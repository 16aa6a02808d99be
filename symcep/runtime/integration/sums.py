"""Sums from some of their terms: all that count, or evenly spaced ones around a peak.

If the terms are smooth, every k-th of them gives the same trapezoid sum as all of them do. Each
rule gives a log sum or an average in two parts, the first of which is NaN where it is in doubt.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from symcep.runtime.arrays import Batch, Flags, Floats
from symcep.runtime.batches import rearranged
from symcep.runtime.extended import Extended, Number, extend, nearest
from symcep.runtime.functions.logarithms import DOUBLE_HEADROOM, EXTENDED_HEADROOM
from symcep.runtime.integration.integrands import AVERAGE_HEADROOM, Integrand
from symcep.runtime.integration.trapezoid import NEGLIGIBLE_DROP, is_resolved

_STRIDES = np.arange(-44.0, 45.0)
_MOST_STEPS_TO_A_PEAK = 16
# Smaller shares would underflow, which is slow.
_LEAST_LOG_SHARE = -700.0


def terms_needed(integrand: Integrand, count: Floats) -> Floats:
    """How many terms count. An endless law of counts is rarely much wider than Poisson's."""
    furthest = np.maximum(integrand.breakpoints.max(axis=0), 0)
    return np.where(np.isinf(count), furthest + 14 * np.sqrt(furthest) + 50, count)


def term_by_term(integrand: Integrand, count: Floats, extended: bool) -> tuple[Floats, Floats]:
    """All elements share one row of indices, so what depends on the index alone is done once."""
    index = np.arange(terms_needed(integrand, count).max() // 1)
    terms = _Terms(integrand, extended)
    sample = terms.sample(index, index < count[:, None] if count.min() < len(index) else None)
    last, before = sample.logs[:, -1], sample.logs[:, -2 % len(index)]
    falling = last + terms.rounding(sample) < np.minimum(before - 0.05, -NEGLIGIBLE_DROP - 10)
    finished = (count <= len(index)) | falling
    return terms.result(sample, finished, 0.0)


def by_strides(integrand: Integrand, count: Floats, extended: bool) -> tuple[Floats, Floats]:
    """It fails where an end of the range cuts a wide peak."""
    terms, last = _Terms(integrand, extended), count[:, None] - 1
    breakpoints = np.clip(np.floor(integrand.breakpoints.T), 1, last - 1)
    heights = terms.heights(breakpoints) if breakpoints.shape[1] > 1 else np.zeros_like(breakpoints)
    start = np.take_along_axis(breakpoints, heights.argmax(axis=1, keepdims=True), axis=1)
    centre, width = _maximise_terms(terms.heights, start, last)
    stride = np.maximum(np.floor(0.55 * width), 1)
    nodes = centre + _STRIDES * stride
    inside = np.clip(nodes, 0, last)
    sample = terms.sample(inside, inside == nodes)
    sure = sample.logs[:, [0, -1]].max(axis=1) < -NEGLIGIBLE_DROP - terms.rounding(sample)
    noise = 0 if extended else sample.level
    sure &= (stride[:, 0] == 1) | is_resolved(np.sqrt(sample.shares.T), sample.mass, noise)
    sure &= nodes[:, -1] < 2.0**53
    if breakpoints.shape[1] > 1:
        elsewhere = (breakpoints < nodes[:, :1]) | (breakpoints > nodes[:, -1:])
        sure &= ~(
            elsewhere & (heights > terms.heights(centre + 0 * breakpoints) - NEGLIGIBLE_DROP)
        ).any(axis=1)
    return terms.result(sample, sure, np.log(stride[:, 0]))


def _maximise_terms(
    heights: Callable[[Floats], Floats], centre: Floats, last: Floats
) -> tuple[Floats, Floats]:
    """Newton's method on whole numbers, within a bracket: roughly the peak's place and width."""
    low, high = np.zeros_like(last), last
    for _ in range(_MOST_STEPS_TO_A_PEAK):
        span = np.ceil(np.sqrt(np.minimum(centre, last - centre)) / 4)
        left, middle, right = np.split(heights(centre + span * [-1, 0, 1]), 3, axis=1)
        width = span / np.sqrt(np.maximum(2 * middle - left - right, 1e-9))
        rises = right > left
        low, high = np.where(rises, centre, low), np.where(rises, high, centre)
        target = centre + (right - left) * (0.5 * width * width / span)
        target = np.maximum(target, low + (centre - low) / 64)
        target = np.minimum(target, centre + np.minimum((high - centre) * (63 / 64), 64 * centre))
        target = np.clip(np.rint(target), 1, last - 1)
        moved, centre = abs(target - centre) > width, target
        if not moved.any():
            break
    # Where the terms fall steeply from an end, they are all needed however little they bend.
    return centre, np.where((centre == 1) | (centre == last - 1), 1.0, width)


@dataclass(slots=True)
class _TermSample:
    """Some terms of each sum, as a row.

    Attributes:
        level: With `rise`, the highest log term; two doubles keep its absolute precision.
        logs: The log terms less the highest, whose exponentials are `shares` and add up to `mass`.
        size: The magnitude of what was added to get the highest.
    """

    nodes: Number
    level: Floats
    rise: Floats
    logs: Floats
    shares: Floats
    mass: Floats
    size: Batch


class _Terms:
    """The terms of some sums, at indices that are one row for all or a row for each."""

    def __init__(self, integrand: Integrand, extended: bool) -> None:
        self._arguments = [rearranged(x, lambda part: part[:, None]) for x in integrand.arguments]
        self._weight, self._value = integrand.weight(*self._arguments), integrand.value
        self._extended, self._count = extended, integrand.breakpoints.shape[1]

    def heights(self, index: Floats) -> Floats:
        """The log terms as doubles, less a constant for each sum."""
        terms = self._weight(extend(index) if self._extended else index)
        varying = (term for term in terms if np.shape(term)[-1:] == index.shape[-1:])
        return np.asarray(nearest(sum(varying, 0 * index)))

    def sample(self, index: Floats, inside: Flags | None) -> _TermSample:
        nodes, shape = extend(index) if self._extended else index, (self._count, index.shape[-1])
        terms = self._weight(nodes)
        first, *others = sorted(terms, key=lambda term: math.prod(np.shape(term)))
        whole = sum(others, first)
        heads, tails = whole.doubles() if isinstance(whole, Extended) else (whole, None)
        heads = np.broadcast_to(
            heads if inside is None else np.where(inside, heads, -np.inf), shape
        )
        peak = np.arange(self._count), heads.argmax(axis=1)
        level, rise = heads[peak], np.zeros(self._count)
        finite = np.isfinite(level)
        logs = heads - np.where(finite, level, 0.0)[:, None]
        if tails is not None:
            logs = np.where(heads > -np.inf, logs + tails, -np.inf)
            rise = np.where(finite, logs.max(axis=1), 0.0)
            logs -= rise[:, None]
        shares = np.exp(np.maximum(logs, _LEAST_LOG_SHARE))
        size = sum(np.abs(np.broadcast_to(nearest(term), shape)[peak]) for term in terms)
        return _TermSample(nodes, level, rise, logs, shares, shares.sum(axis=1), size)

    def rounding(self, sample: _TermSample) -> Floats:
        """A bound on the error of the log terms, which must not pass for a fall."""
        return np.where(np.isfinite(sample.size), sample.size, 0) * (
            1e-24 if self._extended else 1e-14
        )

    def result(self, sample: _TermSample, sure: Flags, log_stride: Batch) -> tuple[Floats, Floats]:
        finite = np.isfinite(sample.level)
        if self._value is not None:
            values = nearest(self._value(*self._arguments)(sample.nodes))
            moments = np.where(
                sample.logs > _LEAST_LOG_SHARE, sample.shares * np.asarray(values), 0.0
            )
            sure = sure & finite & ((sample.size < AVERAGE_HEADROOM) | self._extended)
            return np.where(sure, moments.sum(axis=1) / sample.mass, np.nan), np.zeros(self._count)
        headroom = EXTENDED_HEADROOM if self._extended else DOUBLE_HEADROOM
        rest = np.where(finite, sample.rise + np.log(sample.mass) + log_stride, 0.0)
        cancels = sample.size > headroom * np.maximum(1, np.abs(sample.level + rest))
        return np.where(sure & ~cancels & (finite | self._extended), sample.level, np.nan), rest

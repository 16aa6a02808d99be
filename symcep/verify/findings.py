"""What a check finds, and when a disagreement counts as a failure."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from symcep.verify.plain import NotEvaluable
from symcep.verify.quadrature import STEP, Floats

TOLERANCE = 1e-6
# The grids are not nested, so a feature that one of them misses moves the next one's answer.
_STEPS = (STEP, 0.6 * STEP, 0.35 * STEP)


class Grade(StrEnum):
    """The outcome of a check, from best to worst."""

    PASSED = "checked"
    UNDECIDED = "undecided"
    FAILED = "FAILED"


@dataclass(frozen=True)
class Outcome:
    """A grade, and the largest discrepancy that was seen: NaN if none was measured."""

    grade: Grade
    error: float = np.nan


UNDECIDED = Outcome(Grade.UNDECIDED)


def within(gaps: ArrayLike, tolerance: float = TOLERANCE) -> Outcome:
    """Judge discrepancies that have no error of their own. NaN fails."""
    if not np.size(gaps):
        return UNDECIDED
    error = float(np.max(np.abs(gaps)))
    return Outcome(Grade.PASSED if error <= tolerance else Grade.FAILED, error)


def refined(gaps_at: Callable[[float], Floats]) -> Outcome:
    """Judge discrepancies that were measured with a finite step, and are NaN where that failed.

    Agreement is no accident, so it passes at once. A disagreement may be the measurement's own
    fault, so it fails only if it stays the same as the step shrinks.
    """
    history = []
    for step in _STEPS:
        try:
            history.append(np.clip(np.ravel(gaps_at(step)), -1e300, 1e300))
        except NotEvaluable:
            return UNDECIDED
        least = np.fmin.reduce(np.abs(history))
        if not least.size or (np.isnan(least).all() and step < STEP):
            return UNDECIDED
        if (error := float(np.fmax.reduce(least))) <= TOLERANCE:
            return Outcome(Grade.PASSED, error)
    steady = (np.ptp(history, axis=0) < 0.02 * least) & (least > 10 * TOLERANCE)
    return Outcome(Grade.FAILED if steady.any() else Grade.UNDECIDED, error)


def log_gap(found: Floats, witness: Floats) -> Floats:
    """The relative difference of two numbers that are given by their logarithms."""
    size = np.maximum(1, np.minimum(abs(found), abs(witness)) / 1e3)
    return np.where(found == witness, 0, (found - witness) / size)


def answered(values: ArrayLike) -> Floats:
    """NaN from a generated module is a wrong answer, and must not pass for a failed measurement."""
    return np.where(np.isnan(values), np.inf, values)


def overall(outcomes: Iterable[Outcome]) -> Outcome:
    """One outcome for many: the worst grade, with the largest error that it came with."""
    ranks = list(Grade)
    return max(
        outcomes,
        key=lambda outcome: (ranks.index(outcome.grade), np.nan_to_num(outcome.error)),
        default=UNDECIDED,
    )

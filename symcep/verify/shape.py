"""Checks of B as a function of the statistic."""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy.special import expit

from symcep.precise import nesting
from symcep.symbolic.record import Form
from symcep.verify.findings import (
    TOLERANCE,
    UNDECIDED,
    Grade,
    Outcome,
    answered,
    log_gap,
    overall,
    refined,
    within,
)
from symcep.verify.laws import closed_form_outcomes
from symcep.verify.quadrature import Floats
from symcep.verify.trial import Trial

_PATTERNS = {
    Form.DECREASING: ["-"],
    Form.INCREASING: ["+"],
    Form.PEAK: ["+-"],
    Form.TROUGH: ["-+"],
    Form.ONE_TURN: ["+-", "-+"],
}
# How many quantiles go through the tails and the bulk, by the nesting of integrals in the c.d.f.
_QUANTILES = ((49, 400), (33, 20), (9, 2))
_MOST_SPLITS = 8
# The error allowed to a distribution function.
_CDF_ERROR = 4e-9


def factor_is_ratio(trial: Trial) -> Outcome:
    """log B, in the record and in the module, is the difference of the two log densities."""
    points = trial.typical
    found = trial.call("log_b01", points)
    ratio = trial.call("log_m0", points) - trial.call("log_m1", points)
    formula = partial(trial.plain, trial.record.log_b01, points)
    emitted = refined(lambda step: log_gap(answered(found), formula(step)))
    return overall([within(log_gap(found, ratio)), emitted])


def closed_forms_match(trial: Trial) -> Outcome:
    """Each form in special functions equals the integral or series that the module evaluates."""
    record = trial.record
    pairs = zip(trial.marginals, record.laws, strict=True)
    outcomes = [found for pair in pairs for found in closed_form_outcomes(*pair, record)]
    if (closed := record.closed_form(record.log_b01)) is not record.log_b01:
        t, found = trial.typical, answered(trial.call("log_b01", trial.typical))
        outcomes.append(refined(lambda step: log_gap(found, trial.plain(closed, t, step))))
    return overall(outcomes)


def shape_holds(trial: Trial) -> Outcome:
    """B rises and falls as claimed, turns only where it may, and has the module's level sets."""
    shape = trial.record.shape
    grid, log_b, settled = _monotone_cells(trial)
    rises = np.diff(log_b)
    moving = np.flatnonzero(abs(rises) > 1e-9 * np.maximum(1, np.minimum(abs(log_b[1:]), 1e12)))
    signs = np.sign(rises[moving])
    turns = np.flatnonzero(np.diff(signs))
    pattern = "".join("+" if sign > 0 else "-" for sign in np.append(signs[:1], signs[turns + 1]))
    holds = any(pattern in whole for whole in _PATTERNS.get(shape.form, [pattern]))
    holds &= not np.isnan(log_b).any()
    if shape.turning_points is not None:
        claimed = trial.marginals[0].inside((*shape.turning_points, *shape.breaks))
        brackets = zip(grid[moving[turns]], grid[moving[turns + 1] + 1], strict=True)
        holds &= all(((left <= claimed) & (claimed <= right)).any() for left, right in brackets)
    if holds and (shape.form is Form.GENERAL or shape.turning_points):
        # The module must find each turn, whether by a search or from its own copy of a formula.
        heights = log_b[np.r_[0, moving[turns] + 1, -1]].clip(-200, 200)
        holds = _level_sets_hold(trial, grid, log_b, 0.53 * heights[1:] + 0.47 * heights[:-1])
    if shape.centre is not None:
        mirrored = 2 * trial.plain(shape.centre) - trial.typical
        gaps = [
            log_gap(m.log_density(trial.typical), m.log_density(mirrored)) for m in trial.marginals
        ]
        holds &= within(gaps).grade is Grade.PASSED
    return UNDECIDED if holds and not settled else Outcome(Grade.PASSED if holds else Grade.FAILED)


def _monotone_cells(trial: Trial) -> tuple[Floats, Floats, bool]:
    """A grid through both laws, log B on it, and whether B can be monotone on each of its cells.

    P0(cell)/P1(cell) is a mean of B, so it lies between B at the ends unless B turns inside. A cell
    that fails this is split until the turn shows, however narrow, provided that it carries mass.
    """
    depth = max(nesting(law.log_cdf) for law in trial.record.laws)
    tails, bulk = _QUANTILES[min(depth, 2)]
    probabilities = np.r_[expit(np.linspace(-12, 12, tails)), np.arange(0.5, bulk) / bulk]
    breaks = trial.marginals[0].inside(trial.record.shape.breaks)
    found = [np.r_[law.quantiles(probabilities), law.cuts] for law in trial.marginals]
    points: Floats
    if trial.support.discrete:
        points = np.union1d(*map(np.round, found))
    else:
        # At a break itself the density is a matter of convention.
        nudges, points = 1e-9 * (1 + abs(breaks)), np.union1d(*found)
        points = points[(abs(points[:, None] - breaks) > nudges).all(axis=1)]
        points = np.r_[points, breaks - nudges, breaks + nudges]
    if trial.is_costly:
        # Each value of a c.d.f. would take about a second.
        return np.sort(points), trial.call("log_b01", np.sort(points)), True
    table = np.empty((4, 0))
    for _ in range(_MOST_SPLITS):
        points = points[(trial.support.lower <= points) & (points <= trial.support.upper)]
        rows = [
            points,
            trial.call("log_b01", points),
            *(m.tails[0](points) for m in trial.marginals),
        ]
        # Between the supports of a mixture's parts there may be no density, and so no B.
        possible = np.isfinite(rows[1])
        if not possible.all():
            possible |= np.maximum(*(m.log_density(points) for m in trial.marginals)) > -np.inf
        table = np.c_[table, np.array(rows)[:, possible]]
        grid, log_b, *cdfs = table = table[:, np.argsort(table[0])]
        masses = np.diff(cdfs)
        mean, slack = np.log(masses[0] / masses[1]), TOLERANCE + (_CDF_ERROR / masses).sum(axis=0)
        low, high = np.sort([log_b[:-1], log_b[1:]], axis=0)
        smooth = (np.diff(np.searchsorted(breaks, grid)) == 0) | trial.support.discrete
        failing = smooth & (masses > 10 * _CDF_ERROR).all(axis=0)
        failing &= (mean < low - slack) | (mean > high + slack)
        points = np.linspace(grid[:-1][failing], grid[1:][failing], 5)[1:-1].ravel()
        points = np.setdiff1d(points.round() if trial.support.discrete else points, grid)
        if not 0 < points.size <= 60:
            break
    return grid, log_b, not failing.any()


def _level_sets_hold(trial: Trial, grid: Floats, log_b: Floats, levels: Floats) -> bool:
    for level in levels:
        inside = trial.module.region(np.exp(level), **trial.keywords).contains(grid)
        if ((inside != (log_b <= level)) & (abs(log_b - level) > TOLERANCE)).any():
            return False
    return True

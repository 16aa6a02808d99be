"""Checks of the first half of a derivation: the rules, the marginals, and B with its shape."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from symcep.symbolic.record import Form, Identity
from symcep.verify.findings import (
    UNDECIDED,
    Grade,
    Outcome,
    answered,
    log_gap,
    overall,
    refined,
    within,
)
from symcep.verify.plain import NotEvaluable, plain, weight_of
from symcep.verify.quadrature import Floats, Range, log_total
from symcep.verify.simulation import declared_log_density, simulate
from symcep.verify.trial import Trial

_DRAWS = 4000
# By the Dvoretzky-Kiefer-Wolfowitz inequality, a right law fails with at most this chance.
_FALSE_ALARM = 1e-9


def identity_holds(trial: Trial, identity: Identity) -> Outcome:
    """Integrate what a rule recognised, at three values of the symbols that stay free."""
    values = dict(trial.values)
    for index, variable in enumerate(identity.free):
        _, over = weight_of(variable.symbol, variable, values)
        values[variable.symbol] = over.from_line(np.roll([-1.3, 0.2, 1.1], index) + index / 7)[0]
    return refined(
        lambda step: log_gap(
            plain(identity.right, values, step), plain(identity.left, values, step)
        )
    )


def mass_is_one(trial: Trial) -> Outcome:
    """Each marginal density has total mass 1."""
    if trial.is_costly:
        return UNDECIDED

    def gap(hypothesis: int, step: float) -> Floats:
        cuts = trial.inside(trial.record.shape.breaks)
        masses = _log_masses(trial, hypothesis, np.unique(cuts), step)
        if trial.support.discrete and np.isnan(masses[-1]):
            # A tail that falls like a power is too long to add up, so its formula stands in.
            cut = trial.typical[hypothesis][-1:]
            masses = _log_masses(trial, hypothesis, cut, step)
            masses[-1:] = np.log(trial.call(f"statistic_sf{hypothesis}", cut))
        return np.asarray(np.logaddexp.reduce(masses))

    return overall(refined(partial(gap, hypothesis)) for hypothesis in (0, 1))


def tails_match(trial: Trial) -> Outcome:
    """The statistic's distribution and survival functions are the integrals of its density."""
    if trial.is_costly and not trial.support.discrete:
        return overall(refined(partial(_central_gaps, trial, index)) for index in (0, 1))

    def gaps(hypothesis: int, step: float) -> Floats:
        points = np.append(trial.typical[hypothesis][::2], trial.inside(trial.record.shape.breaks))
        cuts = np.unique(points[points < trial.support.upper])
        masses = np.exp(_log_masses(trial, hypothesis, cuts, step))
        cdf, sf = (answered(trial.call(f"statistic_{f}{hypothesis}", cuts)) for f in ("cdf", "sf"))
        return np.append(np.diff(np.r_[0, cdf, 1]) - masses, np.diff(np.r_[1, sf, 0]) + masses)

    return overall(refined(partial(gaps, hypothesis)) for hypothesis in (0, 1))


def _central_gaps(trial: Trial, hypothesis: int, step: float) -> Floats:
    """The same on one short interval, which a Gauss rule covers with few points."""
    ends = trial.quantiles(hypothesis, [0.4, 0.6])[[0, -1]]
    nodes, weights = np.polynomial.legendre.leggauss(round(1 / step))
    half = (ends[1] - ends[0]) / 2
    mass = half * weights @ trial.call(f"m{hypothesis}", ends.mean() + half * nodes)
    cdf, sf = (answered(trial.call(f"statistic_{f}{hypothesis}", ends)) for f in ("cdf", "sf"))
    return np.append(cdf + sf - 1, np.diff(cdf) - mass)


def _log_masses(trial: Trial, hypothesis: int, cuts: Floats, step: float) -> Floats:
    """The log probability of each piece into which `cuts` divide the range."""
    support = trial.support
    starts = np.floor(cuts) + 1 if support.discrete else cuts
    ends = np.floor(cuts) if support.discrete else cuts
    pieces = np.c_[np.append(support.lower, starts), np.append(ends, support.upper)]
    density = trial.density(hypothesis)
    return np.array(
        [log_total(density, Range(lower, upper, support.discrete), step) for lower, upper in pieces]
    )


def declaration_matches(trial: Trial) -> Outcome:
    """Each marginal is what the declared laws give by direct quadrature, or else by simulation."""
    return overall(_declaration_outcomes(trial))


def _declaration_outcomes(trial: Trial) -> Iterator[Outcome]:
    for index in (0, 1):
        outcome = _by_quadrature(trial, index)
        yield _by_simulation(trial, index) if outcome.grade is Grade.UNDECIDED else outcome


def _by_quadrature(trial: Trial, index: int) -> Outcome:
    points = trial.typical[index]
    found = answered(trial.call(f"log_m{index}", points))

    def gaps(step: float) -> Floats:
        direct = declared_log_density(trial.hypotheses[index], trial.record.statistic)
        return log_gap(found, trial.plain(direct, points, step))

    return refined(gaps)


def _by_simulation(trial: Trial, index: int) -> Outcome:
    try:
        drawn = simulate(trial.hypotheses[index], trial.values, _DRAWS, np.random.default_rng(0))
    except NotEvaluable:
        return UNDECIDED
    if np.isnan(drawn).any():
        return UNDECIDED
    points = np.quantile(drawn, np.linspace(0.05, 0.95, 13), method="nearest")
    shares = (drawn[:, None] <= points).mean(axis=0)
    bound = np.sqrt(np.log(2 / _FALSE_ALARM) / (2 * _DRAWS))
    return within(trial.call(f"statistic_cdf{index}", points) - shares, bound)


def factor_is_ratio(trial: Trial) -> Outcome:
    """log B, in the record and in the module, is the difference of the two log densities."""
    points = np.concatenate(trial.typical)
    found = trial.call("log_b01", points)
    ratio = trial.call("log_m0", points) - trial.call("log_m1", points)
    formula = partial(trial.plain, trial.record.log_b01, points)
    emitted = refined(lambda step: log_gap(answered(found), formula(step)))
    return overall([within(log_gap(found, ratio)), emitted])


def shape_holds(trial: Trial) -> Outcome:
    """On a grid through both laws, B rises and falls as claimed, and turns only where it may."""
    shape = trial.record.shape
    probabilities = 1 / (1 + np.exp(np.linspace(-12, 12, 49)))
    grid = np.union1d(*(trial.quantiles(index, probabilities) for index in (0, 1)))
    log_b = trial.call("log_b01", grid)
    rises = np.diff(log_b)
    moving = np.flatnonzero(abs(rises) > 1e-9 * np.maximum(1, np.minimum(abs(log_b[1:]), 1e12)))
    signs = np.sign(rises[moving])
    turns = np.flatnonzero(np.diff(signs))
    pattern = "".join("+" if sign > 0 else "-" for sign in np.append(signs[:1], signs[turns + 1]))
    allowed = {
        Form.DECREASING: ["-"],
        Form.INCREASING: ["+"],
        Form.PEAK: ["+-"],
        Form.TROUGH: ["-+"],
        Form.ONE_TURN: ["+-", "-+"],
    }.get(shape.form, [pattern])
    holds = any(pattern in whole for whole in allowed) and not np.isnan(log_b).any()
    if shape.turning_points is not None:
        claimed = trial.inside((*shape.turning_points, *shape.breaks))
        brackets = zip(grid[moving[turns]], grid[moving[turns + 1] + 1], strict=True)
        holds &= all(((left <= claimed) & (claimed <= right)).any() for left, right in brackets)
    if shape.centre is not None:
        points = np.concatenate(trial.typical)
        mirrored = 2 * trial.plain(shape.centre) - points
        gaps = [
            log_gap(trial.call(f, points), trial.call(f, mirrored)) for f in ("log_m0", "log_m1")
        ]
        holds &= within(gaps).grade is Grade.PASSED
    return Outcome(Grade.PASSED if holds else Grade.FAILED)

"""The hearing of a model with a vector statistic, by enumeration, by cells or by simulation."""

import time
import warnings

import numpy as np
from scipy import special

import symcep
from tests.judge.cells import Bounds
from tests.judge.hearing import DERIVING, Hearing, _listed, _weights
from tests.judge.vector_models import vector_designs

_NEGLIGIBLE, _TIE = 1e-14, 1e-10
_MOST_OUTCOMES, _FEW_OUTCOMES, _DRAWS = 600_000, 2000, 40_000


def log_marginals(case, columns):
    """log m0 and log m1, for a list of each component's values."""
    return np.array(
        [
            sum(
                (law.logpmf if whole else law.logpdf)(columns[j])
                for j, whole in enumerate(case.discrete)
                for law in [chain(columns[:j])]
            )
            for chain in case.chains
        ]
    )


def log_b01(case, columns):
    return np.subtract(*log_marginals(case, columns))


def draw(case, hypothesis, count, rng):
    columns = []
    for _ in case.discrete:
        columns.append(case.chains[hypothesis](columns).rvs(count, random_state=rng))
    return columns


def _last_outcome(law):
    end = law.support()[1]
    return end if np.all(np.isfinite(end)) else law.isf(_NEGLIGIBLE)


def enumerated(case):
    """Every outcome that either hypothesis makes possible, or None if there are too many."""
    columns = []
    for _ in case.discrete:
        laws = [chain(columns) for chain in case.chains]
        counts = np.maximum(*map(_last_outcome, laws)) + np.ones(len(columns[0]) if columns else 1)
        if counts.sum() > 8 * _MOST_OUTCOMES:
            return None
        owner = np.repeat(np.arange(len(counts)), counts.astype(int))
        new = np.arange(len(owner)) - np.searchsorted(owner, owner)
        columns = [*(column[owner] for column in columns), new]
        if case.shape[1:] and len(columns) % case.shape[1] == 0:
            full = new == counts[owner] - 1
            columns = [column[full] for column in columns]
    return columns if len(columns[0]) <= _MOST_OUTCOMES else None


def sorted_test(levels, p0, p1, odds=1.0, loss=1.0):
    """log r, log a and u* for listed outcomes, by sorting them and applying the rule to each."""
    order = np.argsort(levels)
    levels, p0, p1 = levels[order], p0[order], p1[order]
    at_most = np.r_[0, p1.cumsum()][np.searchsorted(levels, levels + _TIE, "right")]
    at_least = p0[::-1].cumsum()[::-1][np.searchsorted(levels, levels - _TIE)]
    low = levels <= np.log(odds * loss) + _TIE
    u_star = min(odds * p1[low].sum(), p0[~low].sum())
    rejecting = low & (odds * at_most <= u_star * (1 + 1e-11))
    accepting = ~low & (at_least <= u_star * (1 + 1e-11))
    return levels[rejecting].max(initial=-np.inf), levels[accepting].min(initial=np.inf), u_star


def pair_cdf(case, hypothesis, level):
    """P(log B ≤ level), to about 1e-4: the first component by its quantiles, the second by cuts."""
    chain = case.chains[hypothesis]
    first = chain([])
    if case.discrete[0]:
        outer = np.arange(_last_outcome(first) + 1)
        weights = first.pmf(outer)
    else:
        edges = special.ndtr(np.linspace(-5, 5, 2001))
        outer, weights = first.ppf((edges[:-1] + edges[1:]) / 2), np.diff(edges)
    law, column = chain([outer[:, None]]), outer[:, None]
    if case.discrete[1]:
        grid = np.arange(np.max(_last_outcome(law)) + 1) + 0 * column
        return weights @ (law.pmf(grid) * (log_b01(case, [column, grid]) <= level)).sum(1)
    shares = np.r_[1e-7, 1e-5, 1e-3, np.linspace(0.004, 0.996, 250), 1 - 1e-3, 1 - 1e-5, 1 - 1e-7]
    grid = law.ppf(shares) + 0 * column
    inside = log_b01(case, [column, grid]) <= level
    row, place = np.nonzero(np.diff(inside))
    low, high, leaving = grid[row, place], grid[row, place + 1], inside[row, place]
    for _ in range(16):
        same = (log_b01(case, [outer[row], middle := (low + high) / 2]) <= level) == leaving
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    cuts = np.where(leaving, 1, -1) * chain([outer[row]]).cdf(low)
    return weights @ inside[:, -1] + weights[row] @ cuts


def hear_vector(seed):
    """Judge the module at two designs, and `value` at the first."""
    cases, rng = vector_designs(seed), np.random.default_rng([seed, 2])
    hearing, derivation = Hearing(cases[0].source), None
    with hearing.asking("derive", "derive(model)", DERIVING):
        exec(hearing.source, namespace := {"__name__": "model_file"})
        derivation = symcep.derive(namespace["model"])
    for index, case in enumerate(cases if derivation else ()):
        judge_vector(hearing, derivation, case, _weights(rng) if index else {}, rng, not index)
    return hearing


def judge_vector(hearing, derivation, case, weights, rng, exact=True):
    """Judge one design."""
    keywords = case.design | weights
    odds, loss = weights.get("prior_odds10", 1), weights.get("loss_ratio", 1)
    call, result = f"test(x, {_listed(keywords)})", None
    columns = list(np.concatenate([draw(case, h, 32, rng) for h in (0, 1)], axis=1))
    x, levels = np.stack(columns, -1).reshape(-1, *case.shape), log_b01(case, columns)

    def compare(name, found, right, error=0.0, stage="module"):
        hearing.compare(stage, name, call, found, Bounds(right - error, right + error))

    with hearing.asking("module", call):
        tested = derivation.module.test(x, **keywords)
        compare("log_b01", tested.log_b01, levels, 1e-9)
        found, result = tested.critical, tested
        sign = np.where(result.rejected, 1, -1)[decided := result.rejected | result.accepted]
        reports = 1 / (1 + np.exp(np.minimum(sign * (np.log(odds) - levels[decided]), 700)))
        compare("error_probability", result.error_probability[decided], reports, 1e-9)
    if result is None:
        return
    if exact:
        with hearing.asking("value", call):
            digits = derivation.value("log_b01", at=x[0].tolist(), digits=10, **case.design)
            compare("log_b01", float(digits), levels[0], 1e-9, "value")
    start, (low, high) = time.process_time(), found.levels
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        outcomes = enumerated(case) if all(case.discrete) and not found.bounded else None
        if outcomes is not None:
            logs = log_marginals(case, outcomes)
            every, masses = logs[0] - logs[1], np.exp(logs)
            low, high, u_star = sorted_test(every, *masses, odds, loss)
            compare("u_star", found.u_star, u_star, 1e-10)
            # With endless outcomes, r and a are settled only as far as the mass between them.
            for h, mass in enumerate(masses):
                between = mass[(low + _TIE < every) & (every < high - _TIE)].sum()
                compare(f"no_decision{h}", getattr(found, f"no_decision{h}"), between, 1e-10)
            if (
                masses[:, np.minimum(abs(every - low), abs(every - high)) < _TIE].min(initial=1)
                > 1e-9
            ):
                for name, level in (("r", low), ("a", high)):
                    right = np.exp(level) if abs(level) < np.inf else level
                    compare(name, getattr(found, name), right)
                    if exact and len(every) < _FEW_OUTCOMES:
                        with hearing.asking("value", call):
                            digits = derivation.value(name, digits=10, **keywords)
                            compare(name, float(digits), right, stage="value")
        else:
            _judge_balance(compare, case, found, odds, loss, rng)
    hearing.seconds["judge"] += time.process_time() - start
    hearing.counts["decisions"] += len(levels)
    agrees = (result.rejected == (levels <= low + _TIE)) & (
        result.accepted == (levels >= high - _TIE)
    )
    agrees |= outcomes is None and np.fmin(abs(levels - low), abs(levels - high)) < 1e-8
    hearing.require("module", "decision", agrees, lambda i: f"{call}: the decision at {x[i]}")


def _judge_balance(compare, case, found, odds, loss, rng):
    """Both sides must have the mass u*, or if r and a are bounds, no more and not much less."""
    cut, (low, high) = np.log(odds * loss), np.nan_to_num(found.levels, nan=[-np.inf, np.inf])
    if len(case.discrete) == 2 and not (found.bounded or all(case.discrete)):
        error, slack = (1e-3 if case.discrete[1] else 2e-4) * max(odds, 1), 0

        def cdf(hypothesis, level):
            return pair_cdf(case, hypothesis, level)
    else:
        drawn = [log_b01(case, draw(case, h, _DRAWS, rng)) for h in (0, 1)]
        error, slack = 4 * max(odds, 1) / np.sqrt(_DRAWS), 0.04 * max(odds, 1)

        def cdf(hypothesis, level):
            return np.mean(drawn[hypothesis] <= level)

    u_star = min(odds * cdf(1, cut), 1 - cdf(0, cut))
    sides = {"u_star": found.u_star, "r": odds * cdf(1, low), "a": 1 - cdf(0, high)}
    for name, mass in sides.items():
        compare(f"the mass of {name}", mass, u_star - slack / 2, error + slack / 2)

"""Random inputs from the whole of a model's domain, edges included."""

from __future__ import annotations

import re
import sys
from types import ModuleType

import numpy as np

from symcep.symbolic.record import DesignParameter, ScalarRecord
from symcep.verify.plain import NotEvaluable
from symcep.verify.quadrature import Range
from symcep.verify.trial import Trial

# Real parameters that, like whole ones, grow with the sample. Any other is taken to be a scale.
_SIZES = re.compile(r"(n|df|exposure)\d*")
_MOST_TRIES = 2000


def random_trial(record: ScalarRecord, module: ModuleType, rng: np.random.Generator) -> Trial:
    """A design with sizes from 1 to 10⁹ and scales from 0.01 to 100, at which there is a test."""
    for _ in range(_MOST_TRIES):
        design = [_parameter(parameter, rng) for parameter in record.parameters]
        trial = Trial(record, module, design)
        try:
            if not module.degenerate(**trial.keywords):
                return trial
        except ValueError:
            continue
    return Trial(record, module, record.examples[0])


def _parameter(parameter: DesignParameter, rng: np.random.Generator) -> float:
    # One draw in six is an edge.
    share = float(np.clip(rng.uniform(-0.1, 1.1), 0, 1))
    if parameter.integer or _SIZES.fullmatch(parameter.keyword):
        # Squaring gives ordinary sizes as much attention as huge ones.
        size = 10 ** (9 * share**2)
        return float(round(size)) if parameter.integer else float(f"{size + 1:.3g}")
    scale = float(f"{10 ** (4 * share - 2):.3g}")
    if parameter.symbol.is_nonnegative:
        return round(1 - scale, 5) if scale < 0.5 and rng.random() < 0.15 else scale
    return float(rng.choice([0, scale, -scale, scale]))


def random_statistics(trial: Trial, rng: np.random.Generator) -> list[float]:
    """A likely value under each hypothesis, one in a tail, and one at an extreme of the range."""
    support = trial.support
    lower, upper = float(support.lower[0]), float(support.upper[0])
    with np.errstate(all="ignore"):
        try:
            likely = [float(m.quantiles([rng.uniform(0.001, 0.999)])[0]) for m in trial.marginals]
        except NotEvaluable:
            likely = [float(support.from_line(np.zeros(1))[0][0])] * 2
    end = (lower, upper)[rng.integers(2)]
    tail = _towards(likely[0], end, 10 ** rng.uniform(0, 3))
    end = (lower, upper)[rng.integers(2)]
    edge = float(np.clip(end, -sys.float_info.max, sys.float_info.max))
    extreme = edge if rng.random() < 0.4 else _towards(likely[0], end, 10 ** rng.uniform(3, 290))
    points = [*likely, tail, extreme]
    return [float(np.round(point)) for point in points] if support.discrete else points


def random_levels(trial: Trial, statistics: list[float], rng: np.random.Generator) -> list[float]:
    """Values of b a little below B at each statistic, or now and then far below."""
    with np.errstate(all="ignore"):
        log_b = np.nan_to_num(trial.call("log_b01", statistics)).clip(-600, 600)
    # A step down keeps b off the atoms and off the greatest B, where F0 and F1 are steep.
    steps = 10 ** rng.uniform(-3, -1 if rng.random() < 0.7 else 1.9, len(statistics))
    return [float(b) for b in np.exp(log_b - steps)]


def random_probability(trial: Trial, inverse: str, b: float, rng: np.random.Generator) -> float:
    """An argument for an inverse. Most are near that of b, so that the result is no underflow."""
    anywhere, share = float(10 ** -(12 * rng.random() ** 3)), rng.uniform(0.5, 1)
    if rng.random() < 0.2:
        return anywhere
    near = float(trial.call(inverse.removesuffix("_inverse"), b))
    return near * share if near > 1e-290 else anywhere


def random_effect(trial: Trial, rng: np.random.Generator) -> float:
    lower, upper = trial.module.effect_range(**trial.keywords)
    if lower == upper:
        return float(lower)
    line = Range(np.asarray(lower, dtype=float), np.asarray(upper, dtype=float))
    return float(line.from_line(np.asarray(rng.uniform(-2, 2)))[0])


def random_weights(rng: np.random.Generator) -> dict[str, float]:
    """Prior odds and a ratio of losses, each from 0.01 to 100, and one time in four 1."""
    return {
        name: 1.0 if rng.random() < 0.25 else float(f"{10 ** rng.triangular(-2, 0, 2):.2g}")
        for name in ("prior_odds10", "loss_ratio")
    }


def _towards(start: float, end: float, factor: float) -> float:
    """Move a factor nearer to a finite end, or a factor further out towards an infinite one."""
    if np.isinf(end):
        return start + float(np.sign(end)) * factor * max(abs(start), 1)
    return end + (start - end) / factor

"""How strong the evidence can be: over a class of priors, or over all data."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy import special

from symcep.analysis.theory import checks
from symcep.analysis.theory.modules import ModelLike
from symcep.analysis.theory.panels import WEIGHTS, nodes_of, tabulate
from symcep.analysis.theory.peaks import LogFunction, peak
from symcep.analysis.theory.report import Report
from symcep.analysis.theory.study import Study
from symcep.runtime import Floats, quiet_exp

# Panels' ends about the likelihood's mode and towards the null value, in its rough deviations.
_AROUND_MODE = np.array([-9, -6, -4, -2, 0, 2, 4, 6, 9])
_TOWARDS_NULL = 4.0 ** np.arange(-4, 1)
# Then multiples of the last of those, beyond which no prior that is best in its class reaches.
_BEYOND_MODE = np.array([2, 4, 8])
_PANEL_ERROR = 1e-9
# Beyond these, every bound rounds to 1 or to 0.
_LEAST_HEIGHT, _GREATEST_HEIGHT = 1e-13, 800


@dataclass(frozen=True, repr=False)
class Bounds(Report):
    """The least B over each class of priors under H1, and the least error probability B/(1+B).

    The classes are "any", then "symmetric", "unimodal" (and symmetric) and "normal" about the
    null value, and for a p-value "beta": the laws Beta(ξ ≤ 1, 1) of p, which give −e·p·log p.
    """

    b01: dict[str, float]
    error_probability: dict[str, float]

    @classmethod
    def of(cls, b01: dict[str, float]) -> Self:
        """Add the error probabilities."""
        return cls(b01, {name: b / (1 + b) for name, b in b01.items()})

    def _layout(self) -> dict[str, object]:
        rows = [
            {"priors": name, "least B": b, "least error": self.error_probability[name]}
            for name, b in self.b01.items()
        ]
        return {"rows": rows}


def evidence_bounds(model: ModelLike, statistic: float, /, **design: float) -> Bounds:
    """The least B that any prior in a class could give this statistic.

    Priors stay within the range of H1. The symmetric classes need that to be the whole line.
    """
    study = Study.single(model, design)
    null, (lower, upper) = study.point_null(), study.effect_range()
    if not study.has_effects:
        raise ValueError(f"H1 of {study.info.name} is a single value, so there is no prior to vary")
    statistic = study.observed(statistic)
    log_null = study.log_density(statistic, null)

    mode, top = peak(partial(study.log_density, statistic), lower, upper)
    # Priors may lie as close to H0 as one likes if H1 reaches it, and then no bound is above 1.
    least = 0 if lower <= null <= upper else -np.inf
    heights = {"any": top - log_null}
    if lower == -np.inf and upper == np.inf:
        heights |= _symmetric_heights(
            lambda x: study.log_density(statistic, null + x) - top, abs(mode - null), top - log_null
        )
    return Bounds.of({name: float(quiet_exp(-max(x, least))) for name, x in heights.items()})


def _symmetric_heights(log_share: LogFunction, mode: float, height: float) -> dict[str, float]:
    """The log of the largest mean likelihood ratio in each class of priors symmetric about 0.

    The ratio is largest, with the log `height`, at a distance `mode` from 0. `log_share` is the
    log of its share of that.
    """
    if not _LEAST_HEIGHT < height < _GREATEST_HEIGHT:
        return dict.fromkeys(("symmetric", "unimodal", "normal"), height)

    def pair(x: Floats) -> Floats:
        means: Floats = np.exp(log_share(np.array([x, -x]))).sum(axis=0) / 2
        return means

    deviation = mode / math.sqrt(2 * height)
    near = mode + deviation * _AROUND_MODE
    edges = np.concatenate([[0], deviation * _TOWARDS_NULL, near, near[-1] * _BEYOND_MODE])
    edges = np.unique(np.maximum(edges, 0))
    panels = tabulate(lambda *ends: pair(nodes_of(*ends))[None], edges, _PANEL_ERROR * deviation)
    exponents = nodes_of(panels.left, panels.right).ravel() ** 2 / -2
    masses = (panels.values[0] * WEIGHTS * (panels.right - panels.left)[:, None]).ravel()

    def uniform(half_width: Floats) -> Floats:
        return np.maximum(panels.integral_to(half_width), 0) / half_width

    def normal(sd: Floats) -> Floats:
        means: Floats = np.exp(exponents / sd[:, None] ** 2) @ masses / sd
        return means * math.sqrt(2 / math.pi)

    def best(mean: Callable[[Floats], Floats], near: float) -> float:
        found = peak(lambda x: np.log(mean(x)), edges[1], np.inf, max(near, 2 * edges[1]), 1 / 2)
        # A likelihood that levels off is best served by an ever wider prior.
        return height + math.log(max(math.exp(found[1]), panels.values[0, -1, -1]))

    # Every symmetric prior mixes pairs of points, and every unimodal one mixes uniform laws.
    return {
        "symmetric": best(pair, mode),
        "unimodal": best(uniform, mode + deviation),
        "normal": best(normal, mode),
    }


def pvalue_bounds(pvalue: float) -> Bounds:
    """The least B that a two-sided z-test with this p-value can have, and −e·p·log p."""
    if not 0 < (p := checks.number("the p-value", pvalue)) <= 1:
        raise ValueError(f"the p-value must be above 0 and at most 1, but is {p:g}")
    z = -special.ndtri_exp(np.log(p) - np.log(2))
    beta = float(-np.e * p * np.log(p)) if p < 1 / np.e else 1.0
    return Bounds.of(evidence_bounds("z_two_sided", z, n=1).b01 | {"beta": beta})


@dataclass(frozen=True, repr=False)
class EvidenceRange(Report):
    """The ends of the range of B, and the smallest errors that they would let a test report."""

    least_b01: float
    largest_b01: float
    least_alpha_star: float
    least_beta_star: float


def evidence_range(model: ModelLike, /, **design: float) -> EvidenceRange:
    """How strong the evidence can be, whatever the data. For `zellner_g` this is Clarke's bound."""
    study = Study.single(model, design)
    least, largest = float(study.cdf1_inverse(0)), float(study.cdf0_inverse(1))
    return EvidenceRange(least, largest, least / (1 + least), 1 / (1 + largest))

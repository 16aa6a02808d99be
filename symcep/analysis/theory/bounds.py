"""How strong the evidence can be: over a class of priors, or over all data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from symcep.analysis.theory import checks
from symcep.analysis.theory.curves import Curve, LogFunction, peak
from symcep.analysis.theory.report import Report, rows_of
from symcep.analysis.theory.study import ModelLike, Study
from symcep.runtime.extended import Floats, Real

if TYPE_CHECKING:
    pass


@dataclass(frozen=True, repr=False)
class Bounds(Report):
    """The least B over each class of priors under H1, and the least error probability B/(1+B).

    The classes are "any", then "symmetric", "unimodal" (and symmetric) and "normal" about the
    null value, and for a p-value "beta": the laws Beta(ξ ≤ 1, 1) of p, which give −e·p·log p.
    """

    b01: dict[str, float]
    error_probability: dict[str, float]

    @classmethod
    def of(cls, b01: dict[str, float]) -> Bounds:
        """Add the error probabilities."""
        return cls(b01, {name: b / (1 + b) for name, b in b01.items()})

    def _layout(self) -> dict[str, Any]:
        columns = {"priors": [*self.b01], "least B": [*self.b01.values()]}
        return {"rows": rows_of(columns | {"least error": [*self.error_probability.values()]})}


def evidence_bounds(model: ModelLike, statistic: float, /, **design: Any) -> Bounds:
    """The least B that any prior in a class could give this statistic.

    Priors stay within the range of H1. The symmetric classes need that to be the whole line.
    """
    study, statistic = Study.single(model, design), checks.finite("the statistic", statistic)
    null, (lower, upper) = study.point_null(), study.effect_range()
    if not study.has_effects:
        raise ValueError(f"H1 of {study.info.name} is a single value, so there is no prior to vary")
    study.test(statistic)  # Refuses a statistic that the model cannot give.
    log_null = study.log_density(statistic, null)

    def log_ratio(effect: Floats) -> Real:
        return study.log_density(statistic, effect) - log_null

    mode, height = peak(log_ratio, lower, upper)
    heights = {"any": height}
    if np.isinf(lower) and np.isinf(upper):
        heights |= _symmetric_heights(lambda x: log_ratio(null + x), abs(mode - null) or 1.0)
    # Each class holds priors as close to H0 as one likes, so no bound is above 1.
    return Bounds.of({name: float(np.exp(-max(height, 0))) for name, height in heights.items()})


def _symmetric_heights(log_ratio: LogFunction, near: float) -> dict[str, float]:
    """The log of the largest mean likelihood ratio in each class of priors symmetric about 0."""

    def log_pair(x: Floats) -> Real:
        return np.logaddexp(*log_ratio(np.stack([x, -x]))) - np.log(2)

    folded = Curve(log_pair, 0, np.inf)
    x, log_weights = folded.nodes
    masses = np.exp(log_weights + log_pair(x) - folded.log_area)

    def log_normal(deviation: Floats) -> Real:
        mean = np.exp(-((x / deviation[:, None]) ** 2) / 2) @ masses / deviation
        return folded.log_area + np.log(mean * np.sqrt(2 / np.pi))

    def log_uniform(half_width: Floats) -> Real:
        return folded.log_area + np.log(folded.share_below(half_width) / half_width)

    # Every symmetric prior mixes pairs of points, and every unimodal one mixes uniform laws. A
    # uniform law that holds almost none of the likelihood is not the best, nor accurately known.
    narrowest = folded.quantile(1e-3)
    with np.errstate(divide="ignore", over="ignore"):
        return {
            "symmetric": peak(log_pair, 0, np.inf, near, reach=1)[1],
            "unimodal": peak(log_uniform, narrowest, np.inf, narrowest + near, reach=1)[1],
            "normal": peak(log_normal, 0, np.inf, near, reach=1)[1],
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


def evidence_range(model: ModelLike, /, **design: Any) -> EvidenceRange:
    """How strong the evidence can be, whatever the data. For `zellner_g` this is Clarke's bound."""
    study = Study.single(model, design)
    least, largest = float(study.cdf1_inverse(0)), float(study.cdf0_inverse(1))
    return EvidenceRange(least, largest, least / (1 + least), 1 / (1 + largest))

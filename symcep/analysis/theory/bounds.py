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
from symcep.analysis.theory.report import Report
from symcep.analysis.theory.study import Study
from symcep.runtime import Floats, find_root, local_maxima, log_integrals, quiet_exp

# No prior that is best in its class reaches beyond this multiple of the likelihood's extent,
# which is its furthest mode and this many of its rough deviations.
_BEYOND_MODE, _DEVIATIONS = 8, 9
# A narrower prior, as a share of the nearest mode's distance, is the null value itself.
_NARROWEST = 1e-3
_NEGLIGIBLE_DROP = 50
_AT_OPTIMUM = 1e-10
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
    log_null = float(study.log_density(statistic, null))

    log_likelihood = partial(study.log_density, statistic)
    modes = local_maxima(log_likelihood, lower, upper)
    # Priors may lie as close to H0 as one likes if H1 reaches it, and then no bound is above 1.
    least = 0 if lower <= null <= upper else -np.inf
    heights = {"any": (height := modes[0].height - log_null)}
    if lower == -np.inf and upper == np.inf:
        floor = modes[0].height - _NEGLIGIBLE_DROP
        distances = np.array([abs(x - null) for x, top in modes if top >= floor])
        heights |= _symmetric_heights(
            lambda x: np.asarray(log_likelihood(null + x) - log_null), distances, height
        )
    return Bounds.of({name: float(quiet_exp(-max(x, least))) for name, x in heights.items()})


def _symmetric_heights(
    log_ratio: Callable[[Floats], Floats], modes: Floats, height: float
) -> dict[str, float]:
    """The log of the largest mean likelihood ratio in each class of priors symmetric about 0.

    The ratio peaks at the distances `modes` from 0, and has the log `height` at the first. Every
    symmetric prior mixes pairs of points, and every unimodal one mixes uniform laws, so only those
    need be tried (Berger and Sellke 1987, section 3).
    """
    if not _LEAST_HEIGHT < height < _GREATEST_HEIGHT:
        return dict.fromkeys(("symmetric", "unimodal", "normal"), height)
    deviation = modes[0] / math.sqrt(2 * height)
    far = _BEYOND_MODE * (modes.max() + _DEVIATIONS * deviation)
    edges = np.unique([0, *modes, far])
    narrowest = edges[1] * _NARROWEST

    def pair(x: Floats) -> Floats:
        # The integrals for different priors share most of their nodes.
        distinct, places = np.unique(x, return_inverse=True)
        return np.logaddexp(log_ratio(distinct), log_ratio(-distinct))[places] - math.log(2)

    def uniform(half_width: float) -> float:
        parts = log_integrals(pair, np.minimum(edges, half_width))
        return float(np.logaddexp.reduce(parts) - np.log(half_width))

    def best_uniform(mode: float) -> float:
        # Widening the prior raises its mean until the ratio at its edge has fallen to that mean.
        def excess(width: float) -> float:
            return np.float64(uniform(width) - pair(np.array([width]))[0])

        return uniform(
            float(find_root(excess, narrowest, far, mode, deviation, tolerance=_AT_OPTIMUM))
        )

    def normal(sd: Floats) -> Floats:
        parts = log_integrals(lambda x, sd: pair(x) - (x / sd) ** 2 / 2, edges[:, None], sd)
        return np.asarray(np.logaddexp.reduce(parts) - np.log(sd * math.sqrt(math.pi / 2)))

    def best(mean: Callable[[Floats], Floats], mode: float) -> float:
        return local_maxima(mean, narrowest, far, mode, 1 / 2)[0].height

    searches: dict[str, Callable[[float], float]] = {
        "symmetric": partial(best, pair),
        "unimodal": best_uniform,
        "normal": partial(best, normal),
    }
    # A likelihood that levels off is best served by an ever wider prior.
    widest = pair(edges[-1:])[0]
    return {name: max(widest, *map(search, edges[1:-1])) for name, search in searches.items()}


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

"""What a p-value says about B, and how strong the evidence can be at all."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from scipy import special

from symcep.analysis.theory import checks, plots
from symcep.analysis.theory.curves import Curve, LogFunction, peak
from symcep.analysis.theory.report import Report, rows_of
from symcep.analysis.theory.study import ModelLike, Study, Truth, posterior_null
from symcep.runtime import TIE
from symcep.runtime.extended import Floats, Real

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike


# Past the tolerance within which a probability ties with an atom's tail.
_JUST_UNDER = 1 - 1000 * TIE
_SIZES = (10, 30, 100, 300, 1e3, 3e3, 1e4, 3e4, 1e5, 3e5, 1e6)


def cut_of_size(study: Study, size: float, null: Literal["H0", "H1"] = "H0") -> float:
    """The cut on B of the largest test of `null` within `size`; infinite if no test is so small."""
    b = float(study.cdf0_inverse(size) if null == "H0" else study.sf1_inverse(size))
    if not (study.info.discrete or study.info.has_atoms):
        return b
    # A quantile can land on an atom that takes the size too far: then stop short of that atom.
    slack = 1 + TIE
    if null == "H0":
        below = float(study.probability0(study.region_below(b)))
        if study.cdf0(b) <= size * slack:
            return b
        return float(study.cdf0_inverse(below * _JUST_UNDER)) if below else -np.inf
    if study.probability1(study.region_below(b).complement()) <= size * slack:
        return b
    above = float(study.sf1(b))
    return float(study.sf1_inverse(above * _JUST_UNDER)) if above else np.inf


def lowest(study: Study, over: str, objective: Callable[[Study], Floats]) -> Study:
    """The study at that value of the positive parameter `over` which minimises `objective`."""
    study.require_free(over, "to vary")
    if study.info.parameters[study.parameters.index(over)].integer:
        raise ValueError(f"{over} is a whole number; vary a prior's scale")
    best = peak(lambda values: -objective(study.at(**{over: values})), 1e-6, 1e6, near=1)[0]
    if not 1.001e-6 < best < 0.999e6:
        raise ValueError(f"there is no best {over}: B keeps falling as it nears {best:.0e}")
    return study.at(**{over: float(best)})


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

    The classes that are symmetric about the null value need an effect on the whole line.
    """
    study, statistic = Study.single(model, design), checks.finite("the statistic", statistic)
    null, (lower, upper) = study.point_null(), study.effect_range()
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
class TrueNulls(Report):
    """The share of true nulls among the results whose p-value lies in a band.

    Attributes:
        share: That share if the false nulls follow H1, or all have the effect that was given.
        least_share: Its least value over all alternatives, which all have `least_at` as effect.
    """

    share: float
    least_share: float | None
    least_at: float | None


def true_null_share(
    model: ModelLike,
    band: float | tuple[float, float] = (0.04, 0.05),
    /,
    *,
    prior_null: float = 0.5,
    effect: float | None = None,
    **design: Any,
) -> TrueNulls:
    """How many results with p in a `band`, or at exactly one value, come from true nulls.

    Args:
        prior_null: The share of true nulls among all that are tested.
    """
    study, prior_null = Study.single(model, design), checks.probability("prior_null", prior_null)
    effect = study.checked_effect(effect)
    ends = checks.pair("band", band) if np.ndim(band) else (band, band)
    low, high = (checks.number("an end of the band", end) for end in ends)
    if not (0 <= low <= high < 1 and high > 0):
        raise ValueError(f"the band must run upwards inside [0, 1), but is {low:g} to {high:g}")
    log_chance: Callable[[Any], Real]
    if low == high:
        if study.info.discrete:
            raise ValueError("a discrete statistic has few p-values; give a band")
        log_chance = study.level_set(float(study.cdf0_inverse(high))).log_density
    else:
        cuts = cut_of_size(study, low) if low else -np.inf, cut_of_size(study, high)
        log_chance = partial(_log_chance_between, study, *map(study.at_most, cuts))
    if (log_null := log_chance("H0")) == -np.inf:
        raise ValueError(f"no result of this design has a p-value between {low:g} and {high:g}")

    def share(log_alternative: float) -> float:
        return float(posterior_null(log_null - log_alternative, (1 - prior_null) / prior_null))

    found = share(log_chance("H1" if effect is None else effect))
    if study.info.effect is None:
        return TrueNulls(found, None, None)
    least_at, height = _likeliest_effect(study, float(study.cdf0_inverse(high)), log_chance)
    return TrueNulls(found, share(height), least_at)


def _log_chance_between(study: Study, inner: Any, outer: Any, truth: Truth) -> Real:
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(study.chance(outer, truth) - study.chance(inner, truth), 0))


def _likeliest_effect(
    study: Study, b: float, log_chance: Callable[[Any], Real]
) -> tuple[float, float]:
    """The chance of a band has a hump beyond each edge of it: climb each, and keep the highest."""
    ends, region = study.effect_range(), study.region(b)
    edges = np.append(region.lower, region.upper)
    humps = []
    for edge in edges[np.isfinite(edges) & ~np.isin(edges, study.support())].tolist() or edges[:1]:
        mode = peak(partial(study.log_density, edge), *ends)[0]
        humps.append(peak(log_chance, *ends, mode, reach=1 / 4))
    effect, height = max(humps, key=lambda hump: (round(hump[1], 10), hump[0]))
    return float(effect), float(height)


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


@dataclass(frozen=True, repr=False)
class LindleyCurve(Report):
    """B and Pr(H0|x) at even prior odds, for results that look equally significant at each size."""

    size: str
    sizes: Floats
    b01: Floats
    posterior_null: Floats
    _held: str

    def _layout(self) -> dict[str, Any]:
        columns = {self.size: self.sizes, "B": self.b01, "Pr(H0|x)": self.posterior_null}
        return {"rows": rows_of(columns)}

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw Pr(H0|x) against the size."""
        return plots.lindley(self, self._held, ax)


def jeffreys_lindley(
    model: ModelLike,
    /,
    *,
    pvalue: float | None = None,
    statistic: float | None = None,
    sizes: ArrayLike = _SIZES,
    size: str = "n",
    **design: Any,
) -> LindleyCurve:
    """Follow the evidence for H0 as the size grows while the p-value, or the statistic, stays put.

    The p-value is 0.05 if neither is given. For a discrete statistic it is the next one up.
    """
    study = Study.single(model, design)
    study.require_free(size, "to use as the size")
    grid = np.array([checks.positive("a size", n) for n in np.ravel(sizes).tolist()])
    study = study.at(**{size: grid})
    if statistic is None:
        pvalue = checks.probability("pvalue", 0.05 if pvalue is None else pvalue)
        b01, held = study.cdf0_inverse(pvalue), f"p = {pvalue:g}"
    elif pvalue is None:
        statistic = checks.finite("statistic", statistic)
        b01, held = study.test(statistic).b01, f"{study.info.statistic} = {statistic:g}"
    else:
        raise ValueError("hold either the p-value or the statistic fixed, not both")
    with np.errstate(divide="ignore"):
        return LindleyCurve(size, grid, b01, posterior_null(np.log(b01)), held)

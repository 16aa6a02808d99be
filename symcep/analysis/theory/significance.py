"""What a given p-value says about H0: over many studies, and as a study grows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from symcep.analysis.theory import checks, plots
from symcep.analysis.theory.decisions import posterior_null
from symcep.analysis.theory.level_sets import LevelPoints
from symcep.analysis.theory.modules import ModelLike
from symcep.analysis.theory.report import Report, rows_of
from symcep.analysis.theory.rules import cut_of_size
from symcep.analysis.theory.size_path import SampleSizePath, SizeFunction
from symcep.analysis.theory.study import Effect, Study, Truth
from symcep.runtime import Batch, Floats, Region, local_maxima

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike


_SIZES = (10, 30, 100, 300, 1e3, 3e3, 1e4, 3e4, 1e5, 3e5, 1e6)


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
    effect: Effect | None = None,
    **design: float,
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
    log_chance: Callable[[Truth | Floats], Batch]
    if low == high:
        if study.info.discrete:
            raise ValueError("a discrete statistic has few p-values; give a band")
        outer = study.region(cut := cut_of_size(study, high))
        log_chance = LevelPoints.bounding(study, outer, np.log(cut)).log_density
    else:
        inner = study.at_most(cut_of_size(study, low) if low else -np.inf)
        outer = study.at_most(cut_of_size(study, high))
        log_chance = partial(_log_chance_between, study, inner, outer)
    if (log_null := log_chance("H0")) == -np.inf:
        raise ValueError(f"no result of this design has a p-value between {low:g} and {high:g}")

    def share(log_alternative: Batch) -> float:
        return float(posterior_null(log_null - log_alternative, (1 - prior_null) / prior_null))

    found = share(log_chance("H1" if effect is None else effect))
    if not study.has_effects:
        return TrueNulls(found, None, None)
    least_at, height = _likeliest_effect(study, outer, log_chance)
    return TrueNulls(found, share(height), least_at)


def _log_chance_between(study: Study, inner: Region, outer: Region, truth: Truth | Floats) -> Batch:
    with np.errstate(divide="ignore"):
        return np.log(np.maximum(study.chance(outer, truth) - study.chance(inner, truth), 0))


def _likeliest_effect(
    study: Study, region: Region, log_chance: Callable[[Truth | Floats], Batch]
) -> tuple[float, float]:
    """The chance of a band has a hump beyond each edge of it: climb each, and keep the highest."""
    lower, upper = study.effect_range()
    edges = np.append(region.lower, region.upper)
    humps = []
    for edge in edges[np.isfinite(edges) & ~np.isin(edges, study.support())].tolist() or edges[:1]:
        for mode in local_maxima(partial(study.log_density, edge), lower, upper):
            humps += local_maxima(log_chance, lower, upper, mode.point, reach=1 / 4)
    effect, height = max(humps, key=lambda hump: (round(hump[1], 10), hump[0]))
    return float(effect), float(height)


@dataclass(frozen=True, repr=False)
class LindleyCurve(Report):
    """B and Pr(H0|x) at even prior odds, for results that look equally significant at each size."""

    size: str
    sizes: Floats
    b01: Floats
    posterior_null: Floats
    _held: str

    def _layout(self) -> dict[str, object]:
        columns = {self.size: self.sizes, "B": self.b01, "Pr(H0|x)": self.posterior_null}
        return {"rows": rows_of(columns)}

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw Pr(H0|x) against the size."""
        return plots.lindley(self.sizes, self.posterior_null, self.size, self._held, ax)


def jeffreys_lindley(
    model: ModelLike,
    /,
    *,
    pvalue: float | None = None,
    statistic: float | None = None,
    sizes: ArrayLike = _SIZES,
    size: str = "n",
    **design: float | SizeFunction,
) -> LindleyCurve:
    """Follow the evidence for H0 as the size grows while the p-value, or the statistic, stays put.

    The p-value is 0.05 if neither is given. For a discrete statistic it is the next one up.
    As in `plan`, a function in the design follows the size.
    """
    grid = np.array([checks.positive("a size", n) for n in np.ravel(sizes).tolist()])
    study = SampleSizePath.of(model, size, design).at(grid)
    if statistic is None:
        pvalue = checks.probability("pvalue", 0.05 if pvalue is None else pvalue)
        b01: Batch
        b01, held = study.cdf0_inverse(pvalue), f"p = {pvalue:g}"
    elif pvalue is None:
        statistic = checks.finite("statistic", statistic)
        b01, held = study.test(statistic).b01, f"{study.info.statistic} = {statistic:g}"
    else:
        raise ValueError("hold either the p-value or the statistic fixed, not both")
    with np.errstate(divide="ignore"):
        posterior = posterior_null(np.log(b01))
    return LindleyCurve(size, grid, np.asarray(b01), np.asarray(posterior), held)

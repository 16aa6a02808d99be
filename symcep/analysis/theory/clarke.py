"""The examples in Clarke's discussion of Bayes factors and credible intervals."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from symcep.analysis.theory import checks
from symcep.analysis.theory.decisions import posterior_null
from symcep.analysis.theory.modules import ModelLike, load
from symcep.analysis.theory.report import Report
from symcep.analysis.theory.study import Study
from symcep.runtime import Batch, CumulativeIntegral, common_shape, quiet_exp

_AREA_TOLERANCE = 1e-7
_LEAST_LEVEL = 1e-8
# A level this near to a mass beside the spike equals it, as far as the quadrature can tell.
_TIED_LEVEL = 1e-10


@dataclass(frozen=True, repr=False)
class SpikeAndSlab(Report):
    """The posterior of the effect under a prior that mixes H0's point with H1's density.

    Attributes:
        spike: The mass at the null value, Pr(H0|x); `below` and `above` lie either side of it.
        interval: The credible interval with exactly level/2 in each tail. It is None if an end
            would have to split the spike; `exists` says which.
        impossible_levels: The open range of levels at which that happens.
    """

    b01: float
    spike: float
    below: float
    above: float
    level: float
    exists: bool
    interval: tuple[float, float] | None
    impossible_levels: tuple[float, float] | None
    _study: Study = field(compare=False)
    _statistic: float

    def density(self, effect: ArrayLike) -> Batch:
        """The density of the slab, whose integral is 1 − `spike`."""
        study, statistic = self._study, self._statistic
        log_joint = study.log_joint(statistic, effect)
        return (self.below + self.above) * quiet_exp(log_joint - study.log_m1(statistic))

    def _content(self) -> dict[str, object]:
        return super()._content() | {"interval": self.interval}

    def _layout(self) -> dict[str, object]:
        absent = f"none exists at level {self.level:g}: an end would have to split the spike"
        content = self._content()
        return content | {"interval": self.interval if content.pop("exists") else absent}


def spike_and_slab(
    model: ModelLike,
    statistic: float,
    /,
    *,
    level: float = 0.05,
    prior_odds10: float = 1,
    **design: float,
) -> SpikeAndSlab:
    """The posterior of the effect, and its equal-tailed 1 − `level` interval if there is one."""
    study = Study.single(model, design)
    level, odds = checks.probability("level", level), checks.positive("prior_odds10", prior_odds10)
    if level < _LEAST_LEVEL:
        raise ValueError(f"level must be at least {_LEAST_LEVEL:g} for the interval to be accurate")
    null = study.point_null()
    study.require_prior()
    statistic = study.observed(statistic)
    result, log_m1 = study.test(statistic), study.log_m1(statistic)
    spike = float(posterior_null(result.log_b01, odds))
    slab = float(posterior_null(-result.log_b01, 1 / odds))

    log_joint, modes = partial(study.log_joint, statistic), study.posterior_modes(statistic)
    posterior = CumulativeIntegral(log_joint, *study.effect_range(), [null, *modes])
    if not abs(posterior.log_total - log_m1) < _AREA_TOLERANCE * max(1, abs(log_m1)):
        raise ValueError("the posterior is too narrow or too singular to be integrated accurately")
    below, above = (slab * share for share in posterior.shares(null))

    def end(mass_below: float) -> float:
        return posterior.quantile(
            (mass_below - (spike if mass_below > below + spike / 2 else 0)) / slab
        )

    thinner = min(below, above)
    impossible = 2 * thinner, min(1.0, 2 * (thinner + spike))
    exists = not impossible[0] * (1 + _TIED_LEVEL) < level < impossible[1] * (1 - _TIED_LEVEL)
    return SpikeAndSlab(
        *(float(result.b01), spike, below, above, level, exists),
        interval=(end(level / 2), end(1 - level / 2)) if exists else None,
        impossible_levels=impossible if impossible[0] < impossible[1] else None,
        _study=study,
        _statistic=statistic,
    )


def line_against_plane(y1: ArrayLike, y2: ArrayLike, sigma: ArrayLike = 1) -> Batch:
    """The Bayes factor for two N(θ, 1) values sharing one mean, against their having two.

    Each mean has the prior N(0, σ²). Arguments broadcast.
    """
    first, second = checks.finite_array("y1", y1), checks.finite_array("y2", y2)
    deviation = checks.finite_array("sigma", sigma)
    common_shape({"y1": first, "y2": second, "sigma": deviation})
    pairs = np.stack(np.broadcast_arrays(first, second), -1)
    return quiet_exp(load("line_against_plane").log_b01(pairs, sigma=deviation))


@dataclass(frozen=True, repr=False)
class Replication(Report):
    """Pearson's test of equal cells, and B against a uniform Dirichlet prior, on copied data."""

    copies: int
    chi_squared: float
    pvalue: float
    b01: float
    log_b01: float


def replication(counts: ArrayLike, copies: int = 1) -> Replication:
    """Copy every observation: both methods reject any misfit in the end."""
    copies = checks.count("copies", copies)
    cells = np.asarray(checks.finite_array("counts", counts))
    if (
        np.ndim(cells) != 1
        or cells.size < 2
        or ((cells < 0) | (cells % 1 > 0)).any()
        or not cells.any()
    ):
        raise ValueError("counts must be two or more whole numbers, none negative and not all 0")
    cells = cells * copies
    chi_squared = float(((cells - cells.mean()) ** 2).sum() / cells.mean())
    equal = np.full(cells.size, 1 / cells.size)
    log_b01 = float(load("multinomial").log_b01(cells, n=cells.sum(), p0=equal))
    pvalue = float(special.chdtrc(cells.size - 1, chi_squared))
    return Replication(copies, chi_squared, pvalue, float(quiet_exp(log_b01)), log_b01)

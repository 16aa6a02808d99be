"""The statistic's law under a hypothesis, from `scipy.stats` and adaptive Gauss quadrature."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special, stats

TAILS = special.ndtr([-12.0, -6, -3, -1])
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(14)
# The two highest Legendre coefficients of a panel show how well its nodes resolve it.
_HIGHEST = np.polynomial.legendre.legvander(_NODES, 13)[:, -2:] * _WEIGHTS[:, None] * 13
_FARTHEST = 150.0
_MOST_HALVINGS = 16


class Law:
    """A SciPy law with its arguments. Freezing one would take a millisecond."""

    def __init__(self, family, *shapes, **place):
        self.family, self.shapes, self.place = family, shapes, place

    def __getattr__(self, name):
        if name == "logpdf" and isinstance(self.family, stats.rv_discrete):
            name = "logpmf"
        return lambda *at: getattr(self.family, name)(*at, *self.shapes, **self.place)

    def quantiles(self, tails):
        """The points that leave these masses in each tail, and the median, along a last axis."""
        return np.concatenate([self.ppf(np.append(tails, 0.5)), self.isf(tails)], axis=-1)


@dataclass(frozen=True)
class Space:
    """A parameter's range, with a map from the real line on which to integrate."""

    to_line: Callable
    from_line: Callable
    log_slope: Callable


REAL = Space(np.arcsinh, np.sinh, lambda u: np.log(np.cosh(u)))
POSITIVE = Space(np.log, np.exp, lambda u: u)
UNIT = Space(special.logit, special.expit, lambda u: special.log_expit(u) + special.log_expit(-u))


@dataclass(frozen=True)
class Family:
    """The statistic's law given the parameter.

    Attributes:
        law: The law at an array of parameters.
        likely: For a column of statistics, parameters that span each one's likelihood.
        kinks: The statistics at which the density at one parameter is not smooth.
        kinked: The inverse of that, for a column of statistics.
        unit: A change in the statistic that matters, from which its rounding is judged.
    """

    space: Space
    law: Callable
    likely: Callable
    kinks: Callable = lambda theta: ()
    kinked: Callable = lambda x: x[:, :0]
    unit: float = np.inf
    discrete: bool = False


@dataclass(frozen=True)
class Point:
    """A prior's mass at one value."""

    weight: float
    value: float

    @property
    def corners(self):
        return [self.value]

    def statistics(self, family):
        return family.law(self.value).quantiles(special.ndtr(np.arange(-8, 0, 0.4)))

    def log_mean(self, family, function, x):
        return getattr(family.law(self.value), function)(x), np.zeros(len(x))


@dataclass(frozen=True)
class Slab:
    """`weight` times a continuous law's density, between two limits."""

    weight: float
    law: Law
    lower: float = -np.inf
    upper: float = np.inf

    @cached_property
    def ends(self):
        lower, upper = self.law.support()
        return max(lower, self.lower), min(upper, self.upper)

    @property
    def mass(self):
        lower, upper = self.ends
        if self.law.cdf(lower) > 0.5:
            return self.weight * max(self.law.sf(lower) - self.law.sf(upper), 0)
        return self.weight * max(self.law.cdf(upper) - self.law.cdf(lower), 0)

    @property
    def corners(self):
        return list(self.ends)

    @cached_property
    def cuts(self):
        return np.clip(self.law.quantiles(TAILS), *self.ends)

    def statistics(self, family):
        parameters = np.clip(self.law.quantiles(special.ndtr([-6, -4, -2.5, -1.2])), *self.ends)
        law = family.law(np.unique(parameters)[:, None])
        return law.quantiles(special.ndtr([-7.5, -4.5, -2.5, -1])).ravel()

    def log_mean(self, family, function, x):
        """log ∫ f(x|θ)·g(θ) dθ for the density or the c.d.f., with its relative error."""
        column, space = x[:, None], family.space
        own = np.broadcast_to(self.cuts, (len(x), len(self.cuts)))
        cuts = np.hstack([own, family.likely(column), family.kinked(column)])
        cuts = np.clip(np.where(np.isnan(cuts), own[:, :1], cuts), *self.ends)
        cuts = np.sort(np.clip(space.to_line(cuts), -_FARTHEST, _FARTHEST), axis=1)

        def log_integrand(rows, u):
            given = getattr(family.law(space.from_line(u)), function)(column[rows])
            return given + self._log_density(space, u) + space.log_slope(u)

        return _log_integrals(log_integrand, cuts, -35.0 if function == "logcdf" else -np.inf)

    def _log_density(self, space, u):
        if self.law.family is stats.pareto:
            # SciPy takes the logarithm of a density that underflows. Its logarithm is exponential.
            start, (shape,) = np.log(self.law.place["scale"]), self.law.shapes
            return stats.expon.logpdf(np.maximum(u - start, 0), scale=1 / shape) - u
        if self.law.family is not stats.beta:
            return self.law.logpdf(space.from_line(u))
        # Doubles are too coarse near 1, where the density may have a pole.
        a, b = self.law.shapes
        return stats.beta.logpdf(
            special.expit(-abs(u)), *np.where(u < 0, [[[a]], [[b]]], [[[b]], [[a]]])
        )


def _log_integrals(log_integrand, cuts, log_negligible):
    """One integral for each row of cuts. Panels are halved until their errors do not matter."""
    rows = np.repeat(np.arange(len(cuts)), cuts.shape[1] - 1)
    left, right = cuts[:, :-1].ravel(), cuts[:, 1:].ravel()
    rows, left, right = rows[left < right], left[left < right], right[left < right]
    log_totals, log_errors = np.full((2, len(cuts)), -np.inf)
    for halvings_left in reversed(range(_MOST_HALVINGS)):
        middle, half = (left + right) / 2, (right - left) / 2
        logs = log_integrand(rows, middle[:, None] + half[:, None] * _NODES)
        top = logs.max(axis=1)
        heights = np.exp(logs - np.where(top > -np.inf, top, 0)[:, None])
        sums = heights @ _WEIGHTS
        log_mass = top + np.log(sums * half)
        # The rule's error is about the square of the last coefficients; QUADPACK's power is safer.
        unresolved = np.nan_to_num(abs(heights @ _HIGHEST).sum(axis=1) / sums) ** 1.5
        rounding = np.minimum(4e-16 * np.maximum(1, abs(middle)) / half, 1)
        rounding += 1e-15 * np.nan_to_num(abs(top), posinf=0)
        so_far = log_totals.copy()
        np.logaddexp.at(so_far, rows, log_mass)
        # Where the integrand is steep, a peak between two nodes may stand far above both.
        hidden = np.nan_to_num(top - np.sort(logs, axis=1)[:, -3], posinf=0)
        matters = log_mass + hidden + np.log(unresolved) > np.maximum(
            so_far[rows] - 28, log_negligible
        )
        halved = matters & (unresolved > rounding) & (halvings_left > 0)
        np.logaddexp.at(log_totals, rows[~halved], log_mass[~halved])
        log_error = log_mass + np.log(unresolved + rounding)
        np.logaddexp.at(log_errors, rows[~halved], log_error[~halved])
        if not halved.any():
            break
        rows = np.tile(rows[halved], 2)
        left, right = np.r_[left[halved], middle[halved]], np.r_[middle[halved], right[halved]]
    return log_totals, np.nan_to_num(np.exp(log_errors - log_totals))


@dataclass(frozen=True)
class Values:
    """A marginal law at some statistics.

    Attributes:
        log_shares: Each part's share of the density, in a row for each part.
        density_error: Relative, whereas `cdf_error` is absolute.
    """

    log_density: np.ndarray
    log_shares: np.ndarray
    density_error: np.ndarray
    part_cdfs: np.ndarray
    cdf: np.ndarray
    cdf_error: np.ndarray


def marginal(family, parts, x):
    """The mixture of the family's laws over a prior, whose parts have a total mass of 1."""

    def weighted(function):
        logs, errors = np.array([p.log_mean(family, function, x) for p in parts]).swapaxes(0, 1)
        return logs + np.log([[part.weight] for part in parts]), errors

    logs, errors = weighted("logpdf")
    log_density = np.logaddexp.reduce(logs)
    shares = np.where(logs > -np.inf, logs - log_density, -np.inf)
    rounding = 1e-14 * (np.nan_to_num(abs(log_density), posinf=0) + 4 * abs(x) / family.unit)
    # An integral that is not resolved at all may be wrong by any factor.
    errors = np.where(errors > 0.01, 1 + abs(np.nan_to_num(logs, neginf=0)) / 2, errors)
    density_error = (np.exp(shares) * errors).sum(axis=0) + rounding
    logs, errors = weighted("logcdf")
    cdfs = np.exp(logs)
    cdf_error = (cdfs * errors).sum(axis=0) + 1e-14
    return Values(log_density, shares, density_error, cdfs, cdfs.sum(axis=0), cdf_error)

"""A module's posterior, carried to the scale of a test's effect size."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.typing import ArrayLike
from scipy import special

from symcep.analysis.data import checks
from symcep.analysis.data.checks import all_true, quietly
from symcep.runtime import AccuracyError, Axis, Batch, Floats, Posterior, computed_once, find_root

# The interpolant covers densities down to this log ratio to the highest.
_DEPTH = 30
_GRID_POINTS, _MOST_GRIDS, _DEGREES = 33, 24, (80, 160, 512)
# The error allowed in its probabilities, and the smallest tail that it is trusted with.
_TOLERANCE, _LEAST_TAIL = 1e-10, 1e-3
# A mean is the trapezoid rule over the quantiles at these normal scores.
_SCORES = np.linspace(-7.5, 7.5, 61)


class Scale(NamedTuple):
    """A monotone map from a model's parameter to an effect size.

    Attributes:
        parameter: The inverse map, and `slope` the absolute value of its derivative.
        sign: -1 if the map decreases.
    """

    effect: Callable[[Batch], Batch]
    parameter: Callable[[Batch], Batch]
    slope: Callable[[Batch], Batch]
    sign: int = 1
    is_linear: bool = False


def linear(sign: int = 1, unit: Batch = 1.0) -> Scale:
    """Return the scale sign·unit·x."""
    return Scale(
        lambda x: sign * unit * x, lambda y: sign * y / unit, lambda y: 1 / unit, sign, True
    )


def power(exponent: float, factor: Batch = 1.0) -> Scale:
    """Return the scale factor·x^exponent, for positive x."""
    return Scale(
        lambda x: factor * x**exponent,
        lambda y: (y / factor) ** (1 / exponent),
        lambda y: (y / factor) ** (1 / exponent - 1) / np.abs(exponent * factor),
        1 if exponent > 0 else -1,
    )


def share(rest: Batch) -> Scale:
    """Return the scale x/(x + rest), for positive x."""
    return Scale(
        lambda x: 1 / (1 + rest / x), lambda y: rest * y / (1 - y), lambda y: rest / (1 - y) ** 2
    )


def odds(unit: Batch) -> Scale:
    """Return the scale of a probability's odds, in this unit."""
    return Scale(
        lambda x: x / (1 - x) / unit,
        lambda y: 1 / (1 + 1 / (unit * y)),
        lambda y: unit / (1 + unit * y) ** 2,
    )


def correlation(sign: int) -> Scale:
    """Return the scale of the correlation that a standardised slope, times `sign`, gives."""
    return Scale(
        lambda x: sign * np.sin(np.arctan(x)),
        lambda y: sign * y / np.sqrt((1 - y) * (1 + y)),
        lambda y: ((1 - y) * (1 + y)) ** -1.5,
        sign,
    )


EXPONENTIAL = Scale(np.exp, np.log, np.reciprocal)


class EffectPosterior:
    """The effect size's law under H1 given the data, with the methods of a frozen SciPy law.

    Attributes:
        name: What the effect size measures.
    """

    def __init__(
        self, name: str, law: Posterior, scale: Callable[[], Scale], estimate: Batch
    ) -> None:
        """`scale` is a method of the result, which unlike a `Scale` can be pickled."""
        self.name, self._law, self._scale, self._estimate = name, law, scale, estimate

    def __repr__(self) -> str:
        return f"Posterior of {self.name} under H1"

    @quietly
    def support(self) -> tuple[Batch, Batch]:
        """The limits of the effect size."""
        scale = self._scale()
        low, high = [scale.effect(end) + 0.0 for end in self._law.support()][:: scale.sign]
        return low, high

    def pdf(self, x: ArrayLike) -> Batch:
        """The density."""
        return self.carried(self._law.pdf, x)

    @quietly
    def logpdf(self, x: ArrayLike) -> Batch:
        """The natural logarithm of the density."""
        effect, parameter, outside = self._located(x)
        found = self._law.logpdf(parameter) + np.log(self._scale().slope(effect))
        return np.where(outside, -np.inf, found)[()]

    @quietly
    def carried(self, density: Callable[[Batch], Batch], x: ArrayLike) -> Batch:
        """A density of the model's parameter, as one of the effect size."""
        effect, parameter, outside = self._located(x)
        found = density(parameter)
        return np.where(outside | (found == 0), 0, found * self._scale().slope(effect))[()]

    def cdf(self, x: ArrayLike) -> Batch:
        """The probability of a value at most x."""
        return (self._law.cdf if self._scale().sign > 0 else self._law.sf)(self._located(x)[1])

    def sf(self, x: ArrayLike) -> Batch:
        """The probability of a value above x."""
        return (self._law.sf if self._scale().sign > 0 else self._law.cdf)(self._located(x)[1])

    def ppf(self, q: ArrayLike) -> Batch:
        """The quantile with probability q below it."""
        return self._quantile(q, self._scale().sign)

    def isf(self, q: ArrayLike) -> Batch:
        """The quantile with probability q above it."""
        return self._quantile(q, -self._scale().sign)

    def median(self) -> Batch:
        """The median."""
        return self.ppf(0.5)

    def interval(self, confidence: ArrayLike = 0.95) -> tuple[Batch, Batch]:
        """The credible interval with this probability, and equal tails."""
        level = checks.numbers("confidence", confidence)
        if not all_true((level >= 0) & (level <= 1)):
            raise ValueError(f"confidence must lie between 0 and 1, not {level}")
        return self.ppf((1 - level) / 2), self.isf((1 - level) / 2)

    @quietly
    def mean(self) -> Batch:
        """The mean. It is refused where the tail is so heavy that there may be none."""
        scale = self._scale()
        if scale.is_linear:
            return scale.effect(self._law.mean())
        scores = _SCORES.reshape(-1, *[1] * np.ndim(self._estimate))
        tails = special.ndtr(scores[: len(scores) // 2 + 1])
        quantiles = np.concatenate([self.ppf(tails), self.isf(tails[-2::-1])])
        weights = np.exp(-(scores**2) / 2)
        terms = quantiles * weights / weights.sum()
        if np.any(np.isinf(terms[-1]) | (terms[-1] > 1e-7 * abs(terms).sum(axis=0))):
            raise ValueError("this posterior's tail is too heavy for a mean: use `median`")
        found: Batch = terms.sum(axis=0)
        return found

    @quietly
    def _located(self, x: ArrayLike) -> tuple[Batch, Batch, Any]:
        """Return effect sizes, the parameter's nearest values, and which are out of range."""
        effect, (low, high) = checks.numbers("the effect", x), self.support()
        parameter = self._scale().parameter(np.clip(effect, low, high))
        return effect, parameter, (effect < low) | (effect > high)

    @quietly
    def _quantile(self, q: ArrayLike, side: int) -> Batch:
        """Return the effect at which the parameter has q below it (side 1) or above it (-1)."""
        tail = checks.numbers("q", q)
        central = all_true((tail >= _LEAST_TAIL) & (tail <= 1 - _LEAST_TAIL))
        if not (central and not np.ndim(self._estimate) and self._interpolated_cdf):
            return self._scale().effect((self._law.ppf if side > 0 else self._law.isf)(tail))
        cdf, below = self._interpolated_cdf, np.ravel(tail if side > 0 else 1 - tail)
        low, high = cdf.domain
        start = np.full(below.shape, (low + high) / 2)
        found = find_root(lambda u, p: cdf(u) - p, low, high, start, (high - low) / 16, (below,))
        quantiles = np.reshape(Axis(*self._law.support()).point(found), tail.shape)
        return self._scale().effect(quantiles[()])

    @computed_once
    @quietly
    def _interpolated_cdf(self) -> Chebyshev | None:
        """One test's c.d.f. in the coordinate of `Axis`, or None if it is not accurate.

        The module's c.d.f. may be a double integral, on which a quantile can take seconds. Its
        density is normalised by other means, so a total of 1 shows that no mass was missed.
        """
        axis = Axis(*self._law.support())

        def log_density(u: Floats) -> Floats:
            return np.asarray(self._law.logpdf(axis.point(u)) + axis.log_stretch(u))

        centre = float(axis.coordinate(self._located(self._estimate)[1]))
        try:
            window = _mass_window(log_density, centre if np.isfinite(centre) else 0.0)
            for degree in _DEGREES if window else ():
                density = Chebyshev.interpolate(lambda u: np.exp(log_density(u)), degree, window)
                cdf = density.integ(lbnd=density.domain[0])
                if np.abs(cdf.coef[-8:]).sum() + abs(cdf(cdf.domain[1]) - 1) < _TOLERANCE:
                    return cdf
        except AccuracyError:
            pass
        return None


def _mass_window(log_density: Callable[[Floats], Floats], centre: float) -> list[float] | None:
    """Widen or narrow a grid until it just holds the part of a density that matters."""
    low, high = centre - 0.5, centre + 0.5
    for _ in range(_MOST_GRIDS):
        grid = np.linspace(low, high, _GRID_POINTS)
        values = log_density(grid)
        if not np.isfinite(values.max()):
            return None
        first, last = np.flatnonzero(values > values.max() - _DEPTH)[[0, -1]]
        width, closed = high - low, (first > 0, last < _GRID_POINTS - 1)
        low = grid[first - 1] if closed[0] else low - width
        high = grid[last + 1] if closed[1] else high + width
        if all(closed) and high - low > width / 2:
            return [low, high]
    return None

"""Logs of the probabilities that four standard laws give to intervals, far beyond underflow.

SciPy gives a tail while a double can hold it. Further out, the tail is the density times Mills'
ratio, which Gauss–Laguerre quadrature finds in a fixed number of steps however large the shapes.
"""

import functools
import math
from abc import ABC, abstractmethod

import numpy as np
from scipy import special

from symcep.runtime.extended import Extended, Floats, Real, anywhere, choose, extend, nearest
from symcep.runtime.logarithms import (
    HALF_LOG_TWO_PI,
    log1p_shortfall,
    log_gamma,
    log_ratio,
    stirling_remainder,
)

_SMALLEST_TAIL = 1e-250
# With huge shapes, Mills' ratio is used beyond this many standard deviations.
_FAR_OUT = 3
_NEXT = 1 + 2.0**-52
# An interval with less than this share of a tail is integrated, not subtracted.
_NARROW_SHARE = 0.02


@functools.cache
def _laguerre_rule() -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.laguerre.laggauss(40)
    return nodes[:, None], weights / weights.sum()


@functools.cache
def _legendre_rule() -> list[tuple[float, float]]:
    nodes, weights = np.polynomial.legendre.leggauss(12)
    return list(zip((nodes + 1) / 2, weights / 2, strict=True))


def _poisson_deviance(count: Real, mean: Real) -> Real:
    """count·log(count/mean) + mean − count, without the cancellation near count = mean."""
    excess = (mean - count) / count
    far = count * (np.log(count) - np.log(mean)) + mean - count
    return choose(np.abs(excess) < 0.9, count * log1p_shortfall(excess), far)


class StandardLaw(ABC):
    """A family of laws. `side` is −1 for the tail below a point and +1 for the tail above it."""

    @abstractmethod
    def log_density(self, x: Real, *shapes: Real) -> Real: ...

    @abstractmethod
    def log_tail(self, side: int, x: Real, *shapes: Real) -> Real: ...

    @abstractmethod
    def log_mills(self, side: int, x: Real, *shapes: Real) -> Real:
        """log(tail/density), which stays moderate where both of them vanish."""

    def log_between(self, lower: Real, upper: Real, *shapes: Real) -> Real:
        """The log probability of an interval, from the two tails on its nearer side."""
        below, above = self.log_tail(-1, upper, *shapes), self.log_tail(1, lower, *shapes)
        left = below < above
        whole = choose(left, below, above)
        part = choose(left, self.log_tail(-1, lower, *shapes), self.log_tail(1, upper, *shapes))
        share = -np.expm1(nearest(part - whole))
        result = whole + np.log(share)
        narrow = (share < _NARROW_SHARE) & np.isfinite(nearest(upper - lower))
        if anywhere(narrow):
            narrow &= self._smooth_between(lower, upper)
            result = choose(narrow, self._log_narrow(lower, upper, shapes), result)
        return choose((lower >= upper) | (whole == -np.inf), -np.inf, result)

    def _smooth_between(self, lower: Real, upper: Real) -> Real:
        """Whether the density's singularities are far from the interval."""
        return upper - lower < np.maximum(abs(lower), 1.0)

    def _log_narrow(self, lower: Real, upper: Real, shapes: tuple[Real, ...]) -> Real:
        width, level = upper - lower, self.log_density(lower, *shapes)
        mean = sum(
            weight * np.exp(nearest(self.log_density(lower + node * width, *shapes) - level))
            for node, weight in _legendre_rule()
        )
        return level + np.log(mean * width)


class NormalLaw(StandardLaw):
    def log_density(self, x: Real, *shapes: Real) -> Real:
        return x * x * -0.5 - HALF_LOG_TWO_PI

    def log_tail(self, side: int, x: Real, *shapes: Real) -> Real:
        near = special.log_ndtr(-side * nearest(x))
        if not isinstance(x, Extended):
            return near
        far = (side * x > 1) & np.isfinite(x.head)
        return choose(far, self.log_density(x) + self.log_mills(side, x), near)

    def log_mills(self, side: int, x: Real, *shapes: Real) -> Real:
        outward = x if side > 0 else -x
        rough = nearest(outward)
        result = np.log(special.erfcx(rough * math.sqrt(0.5)) * math.sqrt(math.pi / 2))
        if isinstance(x, Extended):
            result = choose(rough > 1e100, -np.log(outward), result)
        inside = rough < -9
        return choose(inside, -self.log_density(x), result) if anywhere(inside) else result


class _PositiveLaw(StandardLaw):
    """A law on (0, ∞) whose log has a log-concave density."""

    @abstractmethod
    def _tail(self, side: int, x: Real, *shapes: Real) -> tuple[Real, Real]:
        """The tail in doubles, and where it is too far out to be trusted."""

    @abstractmethod
    def _log_kernel(self, x: Real, *shapes: Real) -> Real:
        """log(x·density)."""

    @abstractmethod
    def _fall(self, side: int, x: Real, *shapes: Real) -> Real:
        """How fast the log kernel falls outwards, per unit of log x."""

    @abstractmethod
    def _bend(self, side: int, steps: Floats, x: Real, *shapes: Real) -> Floats:
        """How far it has dropped below its tangent after `steps` in log x."""

    def log_density(self, x: Real, *shapes: Real) -> Real:
        return self._log_kernel(x, *shapes) - np.log(x)

    def _smooth_between(self, lower: Real, upper: Real) -> Real:
        return upper < 2 * lower

    def _steep(self, side: int, x: Real, *shapes: Real) -> Real:
        """Where tail and density are both so sensitive to x that their ratio would be noisy."""
        least = functools.reduce(np.minimum, shapes)
        spread = np.sqrt(1 / sum(1 / shape for shape in shapes))
        return (
            (least > 1e4)
            & (self._fall(side, x, *shapes) > _FAR_OUT * spread)
            & (x > 0)
            & (x < np.inf)
        )

    def _log_far_ratio(self, side: int, far: Real, x: Real, *shapes: Real) -> Real:
        """log(tail/kernel) where `far` holds."""
        far, fall = np.asarray(far), self._fall(side, x, *shapes)
        rough = [np.broadcast_to(nearest(v), far.shape)[far] for v in (fall, x, *shapes)]
        nodes, weights = _laguerre_rule()
        bend = self._bend(side, nodes / rough[0], *rough[1:])
        correction = np.zeros(far.shape)
        # A point beyond the range of doubles leaves no bend to speak of.
        correction[far] = np.log(weights @ np.exp(-np.where(np.isnan(bend), 0, bend)))
        return correction[()] - np.log(fall)

    def _split(self, side: int, x: Real, *shapes: Real) -> tuple[Real, Real]:
        """The log tail from SciPy, and where Mills' ratio must be used in its place."""
        rough, rough_shapes = nearest(x), shapes
        if isinstance(x, Extended):
            rough_shapes = tuple(np.minimum(nearest(shape), 1e305) for shape in shapes)
        tail, far = self._tail(side, rough, *rough_shapes)
        if isinstance(x, Extended):
            outside = (rough > 1e290) | (rough < 1e-290)
            outward = (rough > 1) == (side > 0)
            inward = outside & ~outward & (x > 0) & (x < np.inf)
            far = (far | (outside & outward)) & ~inward
            if anywhere(inward):
                other = self._log_kernel(x, *shapes) - np.log(self._fall(-side, x, *shapes))
                tail = np.where(inward, -np.expm1(nearest(other)), tail)
        if anywhere(far):
            far = far & (x > 0) & (x < np.inf)
        return np.log(tail), far

    def log_tail(self, side: int, x: Real, *shapes: Real) -> Real:
        if Extended in map(type, (x, *shapes)):
            x, shapes = extend(x), tuple(map(extend, shapes))
        near, far = self._split(side, x, *shapes)
        if not anywhere(far):
            return near
        ratio = self._log_far_ratio(side, far, x, *shapes)
        return choose(far, self._log_kernel(x, *shapes) + ratio, near)

    def log_mills(self, side: int, x: Real, *shapes: Real) -> Real:
        if Extended in map(type, (x, *shapes)):
            x, shapes = extend(x), tuple(map(extend, shapes))
        near, far = self._split(side, x, *shapes)
        far = far | self._steep(side, nearest(x), *map(nearest, shapes))
        ratio = near - self._log_kernel(x, *shapes)
        if anywhere(far):
            ratio = choose(far, self._log_far_ratio(side, far, x, *shapes), ratio)
        return ratio + np.log(x)


class GammaLaw(_PositiveLaw):
    """Gamma(shape, rate 1)."""

    def _tail(self, side: int, x: Real, *shapes: Real) -> tuple[Real, Real]:
        (shape,) = shapes
        tail: Real = special.gammaincc(shape, x) if side > 0 else special.gammainc(shape, x)
        far = tail < _SMALLEST_TAIL
        # Beyond 4.5 standard deviations, SciPy cuts its series short when the shape is huge.
        if anywhere(shape > 1e4):
            distance = side * (x - shape) / np.sqrt(shape)
            far = far | ((shape > 1e4) & (distance > _FAR_OUT))
            opposite = np.asarray((shape > 1e4) & (distance < -_FAR_OUT) & (distance > -9))
            if opposite.any():
                ratio = self._log_far_ratio(-side, opposite, x, shape)
                tail = np.where(opposite, -np.expm1(self._log_kernel(x, shape) + ratio), tail)
        return tail, far

    def _log_kernel(self, x: Real, *shapes: Real) -> Real:
        (shape,) = shapes
        rest = np.log(shape) * 0.5 - HALF_LOG_TWO_PI - stirling_remainder(nearest(shape))
        if isinstance(x, Extended):
            return rest + shape * log_ratio(x, shape, x - shape) + (shape - x)
        return rest - _poisson_deviance(shape, x)

    def _fall(self, side: int, x: Real, *shapes: Real) -> Real:
        return side * (x - shapes[0])

    def _bend(self, side: int, steps: Floats, x: Real, *shapes: Real) -> Floats:
        # exp(s) − 1 − s is the shortfall of log1p at expm1(s).
        growth = np.expm1(side * steps)
        bend: Floats = x * np.where(steps < 0.5, log1p_shortfall(growth), growth - side * steps)
        return bend


class BetaLaw(_PositiveLaw):
    """The odds X/(1 − X) of X ~ Beta(a, b)."""

    def _tail(self, side: int, x: Real, *shapes: Real) -> tuple[Real, Real]:
        a, b = shapes[::-side]
        # For whole shapes SciPy raises a rounded 1 − x to the power a + b. Moving one of them by
        # its last bit selects an accurate method.
        if anywhere(a + b > 500):
            a, b = choose(a <= b, a * _NEXT, a), choose(a <= b, b, b * _NEXT)
        share, rest = (1 / (1 + 1 / x), 1 / (1 + x))[::-side]
        # Rounding a share near 1 loses what remains of 1, so such a share is passed as that rest.
        flip = share > 0.5
        if not anywhere(flip):
            tail = special.betainc(a, b, share)
            return tail, tail < _SMALLEST_TAIL
        tail = special.betainc(choose(flip, b, a), choose(flip, a, b), choose(flip, rest, share))
        tail = choose(flip, 1 - tail, tail)
        small = flip & (tail < 0.01)
        if anywhere(small) and not isinstance(tail, np.ndarray):
            tail = special.betaincc(b, a, rest)
        elif anywhere(small):
            a, b, share, rest = (np.broadcast_to(v, tail.shape)[small] for v in (a, b, share, rest))
            again = special.betainc(a, b, share)
            # `betaincc` is several times slower, so it is kept for shares whose rounding matters.
            steep = (a > 500) | (rest < 0.002 * b) | (rest < 0.002)
            again[steep] = special.betaincc(b[steep], a[steep], rest[steep])
            tail[small] = again
        return tail, tail < _SMALLEST_TAIL

    def _log_kernel(self, x: Real, *shapes: Real) -> Real:
        a, b = shapes
        both = a + b
        if isinstance(x, Extended):
            constant = log_gamma(both) - log_gamma(a) - log_gamma(b)
            return constant - a * np.log1p(1 / x) - b * np.log1p(x)
        remainders = stirling_remainder(both) - stirling_remainder(a) - stirling_remainder(b)
        constant = np.log(a * b / both) / 2 - HALF_LOG_TWO_PI + remainders
        return (
            constant
            - _poisson_deviance(a, both * (x / (1 + x)))
            - _poisson_deviance(b, both / (1 + x))
        )

    def _fall(self, side: int, x: Real, *shapes: Real) -> Real:
        a, b = shapes
        return side * (b * x - a) / (1 + x)

    def _bend(self, side: int, steps: Floats, x: Real, *shapes: Real) -> Floats:
        # log(1 + p·expm1(s)) − p·s is unchanged by (p, s) → (1 − p, −s), so take the smaller p.
        share = np.minimum(x, 1) / (1 + x)
        signed = np.where(x < 1, side, -side) * steps
        growth = np.expm1(signed)
        near = share * log1p_shortfall(growth) - log1p_shortfall(share * growth)
        far = np.log1p(share * growth) - share * signed
        bend: Floats = (shapes[0] + shapes[1]) * np.where(steps < 0.5, near, far)
        return bend


class StudentLaw(StandardLaw):
    """Student's T, whose df/T² is the odds of a Beta(df/2, ½) variable."""

    _odds = BetaLaw()

    def log_density(self, x: Real, *shapes: Real) -> Real:
        (df,) = shapes
        rough = nearest(df) / 2
        remainders = stirling_remainder(rough + 0.5) - stirling_remainder(rough)
        constant = rough * np.log1p(0.5 / rough) - 0.5 - HALF_LOG_TWO_PI + remainders
        return constant - (df + 1) * 0.5 * np.log1p(x * x / df)

    def log_tail(self, side: int, x: Real, *shapes: Real) -> Real:
        (df,) = shapes
        rough = nearest(x)
        tail = special.stdtr(nearest(df), -side * rough)
        if anywhere(cauchy := df == 1):
            # With one degree of freedom SciPy loses digits near 0.
            tail = np.where(cauchy, np.arctan2(1, side * rough) / np.pi, tail)[()]
        far = (tail < _SMALLEST_TAIL) | (side * rough > 1e100)
        if not anywhere(far):
            return np.log(tail)
        odds = choose(far, df / (x * x), 0.0)
        return choose(far, self._odds.log_tail(-1, odds, df * 0.5, 0.5) - math.log(2), np.log(tail))

    def log_mills(self, side: int, x: Real, *shapes: Real) -> Real:
        return self.log_tail(side, x, *shapes) - self.log_density(x, *shapes)

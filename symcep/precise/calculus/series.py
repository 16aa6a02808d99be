"""Integrals of bell-shaped curves, from the Taylor series that their differential equations give.

A term costs a few multiplications, where a node of a quadrature rule costs a special function.
"""

from collections.abc import Callable, Iterator
from itertools import compress, count, repeat

from gmpy2 import const_pi, exp, fmma, is_finite, log, sqrt

from symcep.precise.arithmetic import (
    INF,
    LOG_2,
    ONE,
    ZERO,
    Real,
    accuracy,
    adjusted,
    depth,
    log_sum,
    power_of_two,
)

# q(x), l(x) and u(x), for the curve exp(q)·P(l < Z < u). q is quadratic, and l and u are linear.
SkewNormal = Callable[[Real], tuple[Real, Real, Real]]
LogNormalMass = Callable[[Real, Real], Real]

_MOST_PANELS = 200


def log_pearson_integral(power: Real, rate: Real, bend: int, start: Real, stop: Real) -> Real:
    """log ∫ f(x)/f(middle) dx between two close points.

    f solves x·(1 + bend·x)·f′ = (power − rate·x)·f. The gamma density has bend 0, and the density
    of a beta variable's odds has bend 1.
    """
    tolerance = power_of_two(-accuracy() - 12)
    with adjusted(more_guard=accuracy()):
        middle, radius = (start + stop) / 2, abs(stop - start) / 2
        scale = radius / (middle * (1 + bend * middle))
        near, far = (power - rate * middle) * scale, -rate * radius * scale
        near_step, far_step = (1 + 2 * bend * middle) * scale, bend * radius * scale
        least = abs(near) + abs(far)
        before, term, total, k = ONE, near, ONE, 1
        while k < least or abs(term) + abs(before) > tolerance * total:
            near -= near_step
            before, term = term, fmma(near, term, far, before) / (k + 1)
            k += 2
            total += term / k
            near, far = near - near_step, far - far_step
            before, term = term, fmma(near, term, far, before) / k
            far -= far_step
        return log(2 * radius * total)


def log_skew_normal_integral(
    curve: SkewNormal, log_mass: LogNormalMass, start: Real, stop: Real, log_size: Real
) -> Real:
    """log ∫ exp(q)·P(l < Z < u) dx, which is roughly `log_size`; None if it is too steep."""
    panels, parts = [(start, stop)], []
    for _ in range(_MOST_PANELS):
        start, stop = panels.pop()
        part = _panel(curve, log_mass, start, stop, log_size)
        if part is None:
            panels += (start, (start + stop) / 2), ((start + stop) / 2, stop)
        else:
            parts.append(part)
        if not panels:
            return log_sum(parts)
    return None


class _Bell:
    """exp(height + slope·y + bend·y²), for y from −1 to 1."""

    def __init__(self, height: Real, slope: Real, bend: Real) -> None:
        self.height, self.slope, self.bend = height, slope, bend
        # The logarithm of a bound on the sum of its Taylor terms' sizes.
        self.growth = abs(slope) + abs(bend)

    @property
    def top(self) -> Real:
        inside = abs(self.slope) < -2 * self.bend
        rise = -(self.slope**2) / (4 * self.bend) if inside else abs(self.slope) + self.bend
        return self.height + rise

    def terms(self, factor: Real) -> Iterator[Real]:
        """The Taylor coefficients of factor·exp(slope·y + bend·y²)."""
        slope, twice, before, term = self.slope, 2 * self.bend, ZERO, factor
        for k in count(1):
            yield term
            before, term = term, fmma(slope, term, twice, before) / k


def _bells(curve: SkewNormal, start: Real, stop: Real) -> tuple[_Bell, list[tuple[Real, _Bell]]]:
    """exp(q), and the terms of exp(q)·dP/dy: each a factor and a curve."""
    (left, *lows), (height, *limits), (right, *highs) = map(
        curve, (start, (start + stop) / 2, stop)
    )
    slope, bend = (right - left) / 2, (right + left) / 2 - height
    sources = []
    for sign, low, limit, high in zip((-1, 1), lows, limits, highs, strict=True):
        if is_finite(limit) and (rate := (high - low) / 2):
            bell = _Bell(height - limit**2 / 2, slope - limit * rate, bend - rate**2 / 2)
            sources.append((sign * rate / sqrt(2 * const_pi()), bell))
    return _Bell(height, slope, bend), sources


def _panel(
    curve: SkewNormal, log_mass: LogNormalMass, start: Real, stop: Real, log_size: Real
) -> Real:
    """The integral over one interval; None if the series would cancel too much."""
    radius = (stop - start) / 2
    unit = log_size - log(radius)
    main, sources = _bells(curve, start, stop)
    floor = unit - depth() - main.growth - 8
    counts = [bell.top + log(abs(factor)) > floor for factor, bell in sources]
    kept = list(compress(sources, counts))
    growth = max([main.growth, *(bell.growth for _, bell in kept)])
    if growth > 2 * depth():
        return None
    bounds = [bell.height + log(abs(factor)) + bell.growth - unit for factor, bell in kept]
    loss = main.growth + max([ZERO, *bounds])
    if loss > 8 * depth():
        return None
    tolerance = power_of_two(-accuracy() - 16)
    with adjusted(accuracy() + 16 + int(loss / LOG_2)):
        main, sources = _bells(curve, start, stop)
        kept = list(compress(sources, counts))
        streams = [bell.terms(factor * exp(bell.height - unit)) for factor, bell in kept]
        inflows = (
            streams[0] if len(streams) == 1 else map(sum, zip(repeat(0), *streams, strict=False))
        )
        total = term = exp(main.height - unit + log_mass(*curve((start + stop) / 2)[1:]))
        slope, twice, before, k, least = main.slope, 2 * main.bend, ZERO, 1, 2 * growth
        for first, second in zip(inflows, inflows, strict=False):
            before = (fmma(slope, term, twice, before) + first) / k
            term = (fmma(slope, before, twice, term) + second) / (k + 1)
            k += 2
            total += term / k
            if k > least and abs(before) + abs(term) + abs(first) + abs(second) < tolerance:
                break
        return log_size + log(2 * total) if total > 0 else -INF

"""The Gauss–Legendre rule, for products of normal densities and probabilities.

These have no singularity. On them it needs a third of the trapezoid rule's nodes, since it wastes
none on the ends.
"""

from collections.abc import Callable
from functools import lru_cache
from math import cos, pi, sqrt, tan

from gmpy2 import comb, context, exp, fmms, fsum, get_context, log, log2, mpfr

from symcep.precise.arithmetic import (
    ONE,
    ZERO,
    Real,
    accuracy,
    adjusted,
    depth,
    magnitude,
    power_of_two,
)
from symcep.precise.axis import Axis
from symcep.precise.survey import Survey

_LEAST_BITS = 14


def gauss(log_weight: Callable[[Real], Real], axis: Axis, seen: Survey, steepness: Real) -> Real:
    """log ∫ exp(log_weight) where it is not negligible; None if one rule does not resolve it."""
    start, stop = (_edge(log_weight, axis, seen, side) for side in (0, 1))
    middle, radius = (start + stop) / 2, (stop - start) / 2
    # A cliff much narrower than the range could hide between an end and the first node.
    if steepness * radius > sqrt(2 * depth()):
        return None
    bits, working = accuracy(), get_context()
    top = seen.top - log(radius)
    order = 8 * (bits // 15 + 2)
    # Nodes at one ample precision serve most designs.
    rule = _rule(order, max(2 * order + 64, working.precision))
    # Each row is a node's share of the sum, and of the last two Legendre coefficients.
    rows: list[tuple[Real, Real, Real]] = []
    spare = 0
    for x, weight, legendre in rule:
        place = middle + radius * x
        while True:
            working.precision -= spare
            try:
                share = weight * exp(log_weight(place) - top)
            finally:
                working.precision += spare
            spare, assumed = max(min(-magnitude(share) - 16, bits - _LEAST_BITS), 0), spare
            if spare + 10 > assumed:
                break
        rows.append((share, share * legendre, share * legendre * x))
    total, last, second_last = map(fsum, zip(*rows, strict=True))
    # The rule is exact up to twice the degree of these two, and the coefficients fall ever faster.
    reached = -2.5 * log2(len(rule) * (abs(last) + 2 * abs(second_last)) / total)
    return seen.top + log(total) if reached >= bits else None


def _edge(log_weight: Callable[[Real], Real], axis: Axis, seen: Survey, side: int) -> Real:
    """The lower (0) or upper (1) limit, or the point short of it where the weight has died."""
    alive, dead = seen.reach[side], seen.beyond[side]
    distance = axis.point(alive)[0][1 + side]
    if 16 * distance < axis.point(seen.peaks[0].place)[0][1 + side]:
        return axis.upper if side else axis.lower
    cut = seen.top - depth()
    with adjusted(_LEAST_BITS):
        for _ in range(7):
            (x, *_), log_slope = axis.point(u := (alive + dead) / 2)
            alive, dead = (u, dead) if log_weight(x) + log_slope > cut else (alive, u)
    return axis.point(dead)[0][0]


@lru_cache(maxsize=32)
def _rule(order: int, precision: int) -> list[tuple[Real, Real, Real]]:
    """From left to right: each root of P_order, its weight, and P_(order − 1) there."""
    with context(precision=precision + 16):
        ratios = [mpfr(k * k) / (4 * k * k - 1) for k in range(1, order)]
        half = [_root(order, index, ratios) for index in range(order // 2)]
        return [(-x, weight, -legendre) for x, weight, legendre in half] + half[::-1]


def _estimate(order: int, index: int) -> float:
    """Gatteschi and Pittaluga's expansion, which has about 14 digits away from the ends."""
    unit = 1 / (order + 0.5)
    angle = (index + 0.75) * pi * unit
    cot = 1 / tan(angle)
    return cos(angle + unit**2 * cot * (1 / 8 - unit**2 * (33 + 31 * cot**2) / 384))


def _root(order: int, index: int, ratios: list[Real]) -> tuple[Real, Real, Real]:
    """Refine the estimate on the Taylor series that Legendre's equation gives there."""
    x = mpfr(_estimate(order, index))
    # The recurrence for monic polynomials takes one fused operation a step.
    before, value = ONE, x
    for ratio in ratios:
        before, value = value, fmms(x, value, ratio, before)
    leading = mpfr(comb(2 * order, order)) / 2**order
    before, value = before * leading * order / (2 * order - 1), value * leading
    room = 1 - x * x
    series = [value, order * (before - x * value) / room]
    step = -series[0] / series[1]
    tolerance = power_of_two(-get_context().precision)
    size = 2 * step
    while abs(size * series[-1]) + abs(size * series[-2] / step) > tolerance * abs(step):
        k = len(series) - 2
        top = 2 * (k + 1) ** 2 * x * series[-1] + (k - order) * (k + order + 1) * series[-2]
        series.append(top / ((k + 1) * (k + 2) * room))
        size *= 2 * step
    for _ in range(get_context().precision.bit_length() - 2):
        value = slope = ZERO
        for coefficient in reversed(series):
            value, slope = value * step + coefficient, slope * step + value
        step -= (change := value / slope)
        if abs(change) * order**2 < tolerance:
            break
    x += step
    return x, 2 / ((1 - x * x) * slope**2), (1 - x * x) * slope / order

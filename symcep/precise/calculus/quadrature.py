"""Integrals of a log weight over any interval, to a relative accuracy.

The interval is stretched over the real line, sampled on a pilot grid, and summed by the trapezoid
rule. Where one even grid will not do, the interval is split at the narrow feature. Each half then
sees that on a logarithmic scale, where a feature of any width is about one unit wide. mpmath's
`quad` has an absolute tolerance, and steps over narrow peaks.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

from symcep.precise.calculus.mpfr import INF, MPFR, NAN, ZERO, Mpfr, exp, is_finite, magnitude, real
from symcep.precise.calculus.pilot import pilot_grid
from symcep.precise.calculus.trapezoid import NarrowFeature, Trapezoid, Weighted, features
from symcep.precise.line_map import LineMap
from symcep.precise.precision import PrecisionLost, accuracy, adjusted, depth, precision

# Takes a point, and its distances from the lower and the upper limit.
Integrand = Callable[[Mpfr, Mpfr, Mpfr], Weighted]

_MOST_SPLITS = 24
_NEAR_END = 6
# Features farther apart than this on the line are joined by a logarithmic scale of their own.
_LONG_STRETCH = 80


def integrate(
    integrand: Integrand, lower: Mpfr, upper: Mpfr, landmarks: Sequence[Mpfr] = ()
) -> Weighted:
    """log ∫ exp(log weight), and the mean of the integrand's value under that weight."""
    if not lower < upper:
        return (-INF if lower >= upper else NAN), NAN
    return _integrate(integrand, lower, upper, landmarks, -INF, _MOST_SPLITS)


def combine(parts: Sequence[Weighted]) -> Weighted:
    """Add up integrals or terms, and weigh their means."""
    total = MPFR.log_sum(log_weight for log_weight, _ in parts)
    means = [
        exp(log_weight - total) * mean
        for log_weight, mean in parts
        if mean is not None and log_weight > -INF
    ]
    return total, sum(means, ZERO) if means else None


def _integrate(
    integrand: Integrand,
    lower: Mpfr,
    upper: Mpfr,
    landmarks: Sequence[Mpfr],
    floor: Mpfr,
    splits: int,
) -> Weighted:
    """Integrate a part of the range, unless its log weight stays below `floor`."""
    axis = LineMap(lower, upper, MPFR)

    def on_line(u: Mpfr) -> Weighted:
        point = axis.distances(u)
        log_weight, value = integrand(*point)
        # Close to a singular limit, an infinite weight means only that the distance was lost.
        lost = log_weight == INF and abs(u) > _NEAR_END
        return (NAN if lost else log_weight + axis.log_stretch(u, *point)), value

    pilot = pilot_grid(lambda u: on_line(u)[0], axis, landmarks)
    if not is_finite(pilot.top) or pilot.top < floor:
        return (-INF if pilot.top < floor else pilot.top), NAN
    # The last bits of a huge logarithm are noise, and no accuracy can be had beyond them.
    bits = min(accuracy(), precision() - magnitude(pilot.top) - 12)
    if bits < 8 or not pilot.peaks:
        return pilot.top, on_line(pilot.reach[0])[1]
    if not splits:
        raise PrecisionLost
    floor = max(floor, pilot.log_mass - depth() - 40)
    places = features(pilot)
    with adjusted(bits, more_guard=accuracy() - bits):
        if places[-1] - places[0] > _LONG_STRETCH:
            stops = [-INF, *places, INF]
            return _in_parts(lambda u, *_: on_line(u), stops, (), floor, splits - 1)
        try:
            return Trapezoid(on_line, pilot).integrate()
        except NarrowFeature as feature:
            middle, in_tail = axis.point(feature.place), feature.in_tail
    if not real(lower) < middle < real(upper):
        raise PrecisionLost
    known = [*landmarks, *(axis.point(peak.place) for peak in pilot.peaks)]
    if in_tail:
        return _integrate(integrand, lower, upper, [*known, middle], floor, splits - 1)
    return _in_parts(integrand, [lower, middle, upper], known, floor, splits - 1)


def _in_parts(
    integrand: Integrand, stops: list[Mpfr], landmarks: Sequence[Mpfr], floor: Mpfr, splits: int
) -> Weighted:
    def part(start: Mpfr, stop: Mpfr) -> Weighted:
        before = real(start - stops[0]) if start != stops[0] else ZERO
        after = real(stops[-1] - stop) if stop != stops[-1] else ZERO

        def shifted(x: Mpfr, below: Mpfr, above: Mpfr) -> Weighted:
            return integrand(x, below + before, above + after)

        return _integrate(shifted, start, stop, landmarks, floor, splits)

    return combine([part(start, stop) for start, stop in pairwise(stops) if start < stop])

"""Sums of a log weight over a run of integers, at a cost that does not grow with its length.

Terms near the ends and the peaks are added one by one. Between them the terms vary slowly, and
Gregory's formula, which is Euler and Maclaurin's with differences for derivatives, turns their sum
into an integral and a few differences.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from math import ceil, floor

from gmpy2 import mpq, mpz

from symcep.precise.calculus.mpfr import (
    INF,
    MPFR,
    NAN,
    ONE,
    ZERO,
    Mpfr,
    exp,
    fsum,
    is_finite,
    log1p,
    magnitude,
    power_of_two,
)
from symcep.precise.calculus.pilot import pilot_grid
from symcep.precise.calculus.quadrature import combine, integrate
from symcep.precise.calculus.trapezoid import Weighted
from symcep.precise.line_map import LineMap
from symcep.precise.precision import PrecisionLost, accuracy, adjusted, depth, precision, spend

# Takes an integer, or any real number between the limits.
Term = Callable[[Mpfr], Weighted]

_STEEP_FALL = 0.3


def add_up(term: Term, lower: mpq, upper: mpq, landmarks: Sequence[Mpfr] = ()) -> Weighted:
    """log Σ exp(log weight) from `lower` to `upper`, and the mean of the term's value."""
    lower, upper = _whole(lower, ceil), _whole(upper, floor)
    if not lower <= upper:
        return (-INF if lower > upper else NAN), NAN

    def smooth(x: Mpfr, *_: Mpfr) -> Weighted:
        # Terms such as log Γ(x + a) − log Γ(x + b) cancel more as x grows.
        if -256 < x < 256:
            return term(x)
        with adjusted(more_guard=max(magnitude(x) - 8, 0)):
            return term(x)

    block = 2 * accuracy() + 60
    spend(float(min(upper - lower, 2 * block)) / 8)
    if upper - lower < 2 * block:
        return _few([smooth(mpq(k)) for k in range(lower, upper + 1)])
    axis = LineMap(lower, upper, MPFR)

    def on_line(u: Mpfr) -> Mpfr:
        point = axis.distances(u)
        return smooth(*point)[0] + axis.log_stretch(u, *point)

    pilot = pilot_grid(on_line, axis, landmarks)
    if pilot.top == -INF:
        # A first term can stand alone, as in a power series at 0.
        ends = (lower, lower + 1, upper - 1, upper)
        return _few([term(mpq(end)) for end in ends if abs(end) < INF])
    if not is_finite(pilot.top):
        return pilot.top, NAN
    peaks = [mpz(axis.point(peak.place)) for peak in pilot.peaks]
    anchors = sorted({*peaks, *(end for end in (lower, upper) if abs(end) < INF)})
    terms = {k: smooth(mpq(k)) for k in anchors}
    cut = max(log_weight for log_weight, _ in terms.values()) - depth()
    cut -= magnitude(min(upper - lower, 2**40))
    parts = []
    stops = sorted({lower, *anchors, upper})
    for start, stop in pairwise(stops):
        start, alive_after = _walk(smooth, terms, start, stop, 1, block, cut)
        stop, alive_before = _walk(smooth, terms, stop, start, -1, block, cut)
        if stop - start > 1 and (alive_after or alive_before):
            parts.append(_gregory(smooth, start + 1, stop - 1, landmarks, cut))
    return combine([*terms.values(), *parts])


def _few(terms: Sequence[Weighted]) -> Weighted:
    """A term with no weight and an infinite value leaves the mean undetermined, as 0·∞ is."""
    total, mean = combine(terms)
    undetermined = any(value is not None and abs(value) == INF for _, value in terms)
    return total, NAN if undetermined else mean


def _whole(x: mpq, rounding: Callable[[mpq], int]) -> mpz:
    """x rounded by `ceil` or `floor` to an exact integer, unless it is not finite."""
    return mpz(rounding(mpq(x))) if is_finite(x) else x


def _walk(
    term: Term, terms: dict[mpz, Weighted], start: mpz, stop: mpz, sign: int, most: int, cut: Mpfr
) -> tuple[mpz, bool]:
    """Take terms from `start` towards `stop`. Return the last, and whether it still counts."""
    if abs(start) == INF:
        return start, False
    k = start
    count = most if abs(stop - start) > 3 * most else abs(stop - start) - 1
    # Differences converge slowly where the terms fall steeply, so those are taken one by one too.
    while abs(k - start) < count or (
        abs(stop - k) > 1 and terms[k - sign][0] - terms[k][0] > _STEEP_FALL
    ):
        k += sign
        terms[k] = term(mpq(k))
        if terms[k][0] < cut and terms[k][0] <= terms[k - sign][0]:
            return k, False
    return k, True


def _gregory(term: Term, first: mpz, last: mpz, landmarks: Sequence[Mpfr], cut: Mpfr) -> Weighted:
    """The sum from `first` to `last` of terms that vary slowly."""
    log_integral, mean = integrate(lambda x, *_: term(x), first, last, landmarks)
    weight, moment = ONE, mean
    for end, sign in ((first, 1), (last, -1)):
        if abs(end) < INF and term(mpq(end))[0] > cut:
            more_weight, more_moment = _end_correction(term, end, sign, log_integral, cut)
            weight += more_weight
            moment = None if moment is None else moment + more_moment
    return log_integral + log1p(weight - 1), None if moment is None else moment / weight


def _end_correction(
    term: Term, end: mpz, sign: int, log_unit: Mpfr, cut: Mpfr
) -> tuple[Mpfr, Mpfr]:
    """Σ G(k+1)·Δ^k f at one end, for the weight and for weight times value, in `log_unit`s."""
    bits = accuracy()
    tolerance = max(power_of_two(-bits - 4), exp(cut - log_unit))
    totals = [ZERO, ZERO]
    diagonals: list[list[Mpfr]] = [[], []]
    small = 0
    # Each order of differences loses a bit.
    with adjusted(2 * bits):
        for order in range(bits):
            log_weight, value = term(mpq(end + sign * order))
            weight = exp(log_weight - log_unit)
            for index, entry in enumerate((weight, ZERO if value is None else weight * value)):
                diagonal = [entry]
                for earlier in diagonals[index]:
                    diagonal.append(diagonal[-1] - earlier)
                diagonals[index] = diagonal
                coefficient = _gregory_coefficient(order + 1, precision())
                totals[index] += coefficient * diagonal[-1]
            small = small + 1 if abs(diagonals[0][-1]) < tolerance else 0
            if small == 3:
                return totals[0], totals[1]
    raise PrecisionLost


@lru_cache(maxsize=8192)
def _gregory_coefficient(order: int, bits: int) -> Mpfr:
    """The coefficient of z^order in z/log(1 + z): 1, 1/2, −1/12, 1/24, ..."""
    if not order:
        return ONE
    return -fsum(
        (-1) ** k * _gregory_coefficient(order - k, bits) / (k + 1) for k in range(1, order + 1)
    )

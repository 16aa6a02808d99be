"""Logarithms of normal, Student, gamma and beta probabilities, exact in relative terms in any tail.

The gamma and beta laws share one plan: a series of positive terms for the lower tail, a continued
fraction far out in the upper tail, and a Taylor series where large shapes make both slow.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import count

from gmpy2 import const_log2, const_pi, erf, exp, get_context, is_nan, lngamma, log, log1p, sqrt

from symcep.precise.arithmetic import (
    INF,
    LOG_2,
    NAN,
    ONE,
    ZERO,
    Real,
    accuracy,
    adjusted,
    depth,
    log_complement,
    log_difference,
    log_sum,
    magnitude,
    power_of_two,
    real,
)
from symcep.precise.calculus.series import log_pearson_integral

_HALF = ONE / 2


def log_gamma(x: Real) -> Real:
    """log Γ(x), remembered, since sums and masses ask for the same few again and again."""
    return _log_gamma(x, -(-get_context().precision // 64) * 64)


@lru_cache(maxsize=4096)
def _log_gamma(x: Real, precision: int) -> Real:
    with adjusted(more_guard=precision - get_context().precision):
        return lngamma(x)


class _Tails:
    """A law on (0, ∞) at one point x.

    Attributes:
        a: The power of x that the lower tail starts with.
        mode: Where x·density is greatest.
    """

    a: Real
    x: Real
    mode: Real

    def log_front(self, x: Real) -> Real:
        raise NotImplementedError

    def ratio(self) -> tuple[Real, Real]:
        """(p, q): term k of the series is term k − 1 times (p + q·k)/(a + k)."""
        raise NotImplementedError

    def fraction(self) -> Iterator[tuple[Real, Real]]:
        """The pairs (numerator, denominator) of the upper tail's continued fraction."""
        raise NotImplementedError

    def equation(self) -> tuple[Real, int]:
        """The density's rate and bend, in the sense of `log_pearson_integral`."""
        raise NotImplementedError

    def log_tail(self, upper: bool) -> Real:
        front, cut = self.log_front(self.x), depth()
        beyond = self.x > self.mode
        if self.a > 60 * cut and front > -cut / 3:
            tail = self._near_mode(front - cut, 1 if beyond else -1)
            return tail if beyond == upper else log_complement(tail)
        huge = self.a > 1000 * cut and abs(log(self.x / self.mode)) < 0.05
        if huge or (beyond and front < -cut / 10 and self.ratio()[0] > 1):
            pairs = self.fraction() if beyond else _lower_fraction(self.a, *self.ratio())
            tail = front + log(_continued_fraction(pairs, front))
            return tail if beyond == upper else log_complement(tail)
        if not (beyond or upper):
            return front + log(self._series())
        # The upper tail is what the series leaves of 1, so the series needs that many more bits.
        extra = 8 + int(-front / LOG_2) if beyond and front < 0 else 8
        while True:
            with adjusted(accuracy() + extra):
                lower = self.log_front(self.x) + log(self._series())
            lost = -magnitude(lower) if lower < 0 else 2 * extra + accuracy()
            if lost <= extra:
                return log_complement(lower) if upper else lower
            extra = lost + 4

    def _near_mode(self, floor: Real, side: int) -> Real:
        """The tail on one side of x, out to where the front has fallen to `floor`."""
        rate, bend = self.equation()
        variance = (1 + bend * self.mode) / self.a
        reach = sqrt(log(self.x / self.mode) ** 2 + 2 * depth() * variance)
        while self.log_front(stop := self.mode * exp(side * reach)) > floor:
            reach *= 1.04
        middle = (self.x + stop) / 2
        rest = log_pearson_integral(self.a - 1, rate, bend, self.x, stop)
        return self.log_front(middle) - log(middle) + rest

    def _series(self) -> Real:
        p, q = self.ratio()
        denominator = self.a
        term = total = 1 / denominator
        tolerance = power_of_two(-accuracy() - 12)
        while term > total * tolerance:
            for _ in range(6):
                p += q
                denominator += 1
                term = term * p / denominator
                total += term
        return total


class _Gamma(_Tails):
    def __init__(self, a: Real, x: Real) -> None:
        self.a, self.x, self.mode = a, x, a

    def log_front(self, x: Real) -> Real:
        return self.a * log(x) - x - log_gamma(self.a)

    def ratio(self) -> tuple[Real, Real]:
        return self.x, ZERO

    def equation(self) -> tuple[Real, int]:
        return ONE, 0

    def fraction(self) -> Iterator[tuple[Real, Real]]:
        a = self.a
        denominator = self.x + 1 - a
        yield ONE, denominator
        for k in count(1):
            denominator += 2
            yield k * (a - k), denominator


class _Beta(_Tails):
    """The law of the odds, at odds x ≤ 1."""

    def __init__(self, a: Real, b: Real, x: Real) -> None:
        self.a, self.b, self.x, self.mode = a, b, x, a / b

    def log_front(self, x: Real) -> Real:
        a, b = self.a, self.b
        return a * log(x) - (a + b) * log1p(x) + log_gamma(a + b) - log_gamma(a) - log_gamma(b)

    def ratio(self) -> tuple[Real, Real]:
        share = self.x / (1 + self.x)
        return (self.a + self.b - 1) * share, share

    def equation(self) -> tuple[Real, int]:
        return self.b + 1, 1

    def fraction(self) -> Iterator[tuple[Real, Real]]:
        rest = 1 / (1 + self.x)
        return _lower_fraction(self.b, (self.a + self.b - 1) * rest, rest)


def _lower_fraction(a: Real, p: Real, q: Real) -> Iterator[tuple[Real, Real]]:
    """The series as a continued fraction: DLMF 8.9.1 and 8.17.22, with the denominators cleared."""
    yield ONE, a
    for k in count():
        yield -(a + k) * (p + q * (k + 1)), a + (2 * k + 1)
        yield (k + 1) * (p - q * (a + k)), a + (2 * k + 2)


def _continued_fraction(pairs: Iterator[tuple[Real, Real]], log_front: Real) -> Real:
    """n1/(d1 + n2/(d2 + ...)), by the recurrence for its convergents."""
    # Far out it converges at once, and formulas cancel the factor in front of it.
    bits = min(accuracy() + 12 + 2 * max(magnitude(log_front), 0), get_context().precision - 8)
    tolerance, enough = power_of_two(-bits), power_of_two(-accuracy() - 12)
    top, old_top, bottom, old_bottom, value, change = ZERO, ONE, ONE, ZERO, ZERO, INF
    for index, (numerator, denominator) in enumerate(pairs, 1):
        top, old_top = denominator * top + numerator * old_top, top
        bottom, old_bottom = denominator * bottom + numerator * old_bottom, bottom
        if index % 8 == 0:
            before, value = value, top / bottom
            last_change, change = change, abs(1 - before / value)
            # A small change that has stopped shrinking is the recurrence's own rounding.
            if not change > tolerance or last_change <= change < enough:
                break
            top, old_top, bottom, old_bottom = value, old_top / bottom, ONE, old_bottom / bottom
    return value


def _gamma_tail(a: Real, x: Real, upper: bool) -> Real:
    if x <= 0 or x == INF:
        return ZERO if (x <= 0) == upper else -INF
    return _Gamma(a, x).log_tail(upper)


def _beta_tail(a: Real, b: Real, odds: Real, upper: bool) -> Real:
    if odds <= 0 or odds == INF:
        return ZERO if (odds <= 0) == upper else -INF
    if odds > 1:
        return _Beta(b, a, 1 / odds).log_tail(not upper)
    return _Beta(a, b, odds).log_tail(upper)


def _normal_tail(x: Real, upper: bool) -> Real:
    """The tails of |Z| at x ≥ 0."""
    half_square, cut = x * x / 2, depth()
    if not upper and half_square < 1:
        return log(erf(sqrt(half_square)))
    # MPFR's own erfc is hundreds of times slower than this between the middle and the far tail.
    if half_square < cut / 11:
        context, extra = get_context(), int(1.5 * half_square) + 4
        context.precision += extra
        tail = 1 - erf(sqrt(half_square))
        context.precision -= extra
        return log(tail) if upper else log1p(-tail)
    if half_square == INF:
        return -INF if upper else ZERO
    if half_square > cut:
        fraction = _continued_fraction(_Gamma(_HALF, half_square).fraction(), half_square)
    else:
        # The same fraction from the bottom up, which is quicker where its length is known.
        y = float(half_square)
        length = int((cut + y + 6) ** 2 / (16 * y)) + 2
        rest = denominator = half_square + (2 * length + 0.5)
        for k in range(length, 0, -1):
            denominator -= 2
            rest = denominator - k * (k - 0.5) / rest
        fraction = 1 / rest
    tail = log(sqrt(half_square / const_pi()) * fraction) - half_square
    return tail if upper else log_complement(tail)


def _between(tail: Callable[[Real, bool], Real], lower: Real, upper: Real) -> Real:
    """log P(lower < X < upper) for a law on (0, ∞), from the two tails that cancel least."""
    if not lower < upper:
        return -INF if lower >= upper else NAN
    if upper == INF:
        return tail(lower, True)
    if lower <= 0:
        return tail(upper, False)
    extra = 8
    while True:
        with adjusted(accuracy() + extra):
            large = tail(upper, False)
            if large < -LOG_2:
                mass = log_difference(large, tail(lower, False))
            else:
                large = tail(lower, True)
                mass = log_difference(large, tail(upper, True))
            if large - mass <= extra * LOG_2 or large == -INF or extra > 4 * lower.precision:
                return mass
        extra = 4 * extra if mass == -INF else int((large - mass) / LOG_2) + 8


def _symmetric(tail: Callable[[Real, bool], Real], lower: Real, upper: Real) -> Real:
    """log P(lower < X < upper) for a symmetric law, given the tails of |X|."""
    if is_nan(lower) or is_nan(upper):
        return NAN
    if upper <= 0:
        lower, upper = -upper, -lower
    if lower >= 0:
        return _between(tail, lower, upper) - const_log2()
    if max(-lower, upper) < 1:
        halves = tail(-lower, False), tail(upper, False)
        return log_sum(halves) - const_log2()
    return log_complement(log_sum((tail(-lower, True), tail(upper, True))) - const_log2())


def log_normal_mass(lower: Real, upper: Real) -> Real:
    if lower == -INF or upper == INF:
        x = real(lower if upper == INF else -upper)
        # One tail, not far out: the commonest case of all, in the fewest steps.
        if -2 < x < 1:
            return log((1 - erf(x / sqrt(2))) / 2)
    return _symmetric(_normal_tail, real(lower), real(upper))


def log_student_mass(df: Real, lower: Real, upper: Real) -> Real:
    df = real(df)
    if not df > 0:
        return NAN
    return _symmetric(
        lambda x, side: _beta_tail(_HALF, df / 2, x * x / df, side), real(lower), real(upper)
    )


def log_gamma_mass(shape: Real, lower: Real, upper: Real) -> Real:
    shape = real(shape)
    if not shape > 0:
        return NAN
    return _between(lambda x, side: _gamma_tail(shape, x, side), real(lower), real(upper))


def log_beta_mass(a: Real, b: Real, lower: Real, upper: Real) -> Real:
    a, b = real(a), real(b)
    if not (a > 0 and b > 0):
        return NAN
    return _between(lambda x, side: _beta_tail(a, b, x, side), real(lower), real(upper))

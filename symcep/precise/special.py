"""The rows of the table of special functions that need more than one call of mpmath.

Probabilities are logarithms, right in relative terms in any tail. mpmath's `betainc` and `gammainc`
fail in far tails and at large shapes, so those tails are taken from its hypergeometric series.
Numbers in brackets are those of formulas in NIST's Digital Library of Mathematical Functions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from gmpy2 import mpq

from symcep.precise.arithmetic import (
    INF,
    MPMATH,
    NAN,
    ZERO,
    Library,
    Number,
    Real,
    is_finite,
    is_nan,
    log,
    log1p,
    log_complement,
    log_difference,
    log_sum,
    magnitude,
    real,
    real_valued,
    whole,
)
from symcep.precise.calculus.mpfr import MPFR, from_mpmath, to_mpmath
from symcep.precise.calculus.quadrature import integrate
from symcep.precise.precision import LOG_2, accuracy, adjusted, depth, mp, precision

Tail = Callable[[Real, bool], Real]

polygamma = real_valued(lambda order, x: mp.polygamma(int(order), x))


def log_gamma(x: Real | mpq) -> Real:
    """log Γ(x), remembered, since sums and masses ask for the same few again and again."""
    return _log_gamma(x, -(-precision() // 64) * 64)


@lru_cache(maxsize=4096, typed=True)
def _log_gamma(given: Real | mpq, bits: int) -> Real:
    with adjusted(more_guard=bits - precision()):
        x = real(given)
        return INF if x == INF or whole(x) == x <= 0 else real_valued(mp.loggamma)(x)


def _hypergeometric(above: list[Real], below: list[Real], z: Real, bits: int) -> Real:
    """The series with 1 and `above` over `below`, to the first term that is negligible.

    `hyp1f1` and `hyp2f1` would first try transformations, which cancel at large shapes.
    """
    # mpmath sums in fixed point, where a tiny z beside a vast parameter needs room.
    with mp.workprec(bits + max(0, *map(magnitude, above + below))):
        kinds = ("Z", *"R" * (len(above) + len(below)))
        total: Real = mp.hypsum(
            len(above) + 1, len(below), kinds, [1, *above, *below], z, maxterms=10**8
        )
    return total


@dataclass(frozen=True)
class _Shapes:
    """Gamma(a), or if b is given the law of the odds of Beta(a, b), at odds of at most 1."""

    a: Real
    b: Real | None = None

    def log_front(self, x: Real) -> Real:
        """log(x·density), which stands in front of each series."""
        return _log_kernel(MPMATH, x, self.a, self.b) - self._log_constant()

    def _log_constant(self) -> Real:
        a, b = self.a, self.b
        return log_gamma(a) if b is None else log_gamma(a) + log_gamma(b) - log_gamma(a + b)

    def log_tail(self, x: Real, upper: bool) -> Real:
        a, b = self.a, self.b
        mode = a if b is None else a / b
        front, beyond = self.log_front(x), x > mode
        # Far out a series converges at once, and formulas cancel the factor in front of it.
        bits = min(accuracy() + 2 * max(magnitude(front), 0), precision())
        if a > 10_000 * depth() and abs(x / mode - 1) < 0.01:
            tail = self._by_quadrature(x, beyond)
        elif beyond and front < min(magnitude(a), 0) * LOG_2 - (bits + 64) * LOG_2:
            # [8.11.2], and [8.17.9] for the other tail. The least term is about exp(front).
            series = _hypergeometric([1 - a], [] if b is None else [b + 1], -1 / x, bits)
            tail = front + log(series / x if b is None else series * (1 + x) / (b * x))
        elif beyond or upper:
            return self._by_complement(x, upper, front if beyond else ZERO)
        else:
            tail = front + self._log_lower_series(x, bits)
        return tail if beyond == upper else log_complement(tail)

    def _log_lower_series(self, x: Real, bits: int) -> Real:
        """[8.5.1] and [8.17.8], whose terms are positive."""
        a, b = self.a, self.b
        above, z = ([], x) if b is None else ([a + b], x / (1 + x))
        return log(_hypergeometric(above, [a + 1], z, bits) / a)

    def _by_complement(self, x: Real, upper: bool, log_size: Real) -> Real:
        """The upper tail is what the series leaves of 1, so the series needs as many more bits."""
        extra = 8 + max(int(-log_size / LOG_2), 0)
        while True:
            with adjusted(accuracy() + extra):
                lower = self.log_front(x) + self._log_lower_series(x, accuracy())
            lost = -magnitude(lower) if lower < 0 else 2 * extra + accuracy()
            if lost <= extra:
                return log_complement(lower) if upper else lower
            extra = lost + 4

    def _by_quadrature(self, x: Real, upper: bool) -> Real:
        """Near the mode of a narrow law, a series would need about √a terms."""
        a, b = from_mpmath(self.a), None if self.b is None else from_mpmath(self.b)
        start, stop = map(from_mpmath, (x, INF) if upper else (ZERO, x))
        total, _ = integrate(
            lambda y, *_: (_log_kernel(MPFR, y, a, b) - MPFR.log(y), None),
            start,
            stop,
            [from_mpmath(x * (1 + side / mp.sqrt(self.a))) for side in (-1, 1)],
        )
        return real(to_mpmath(total)) - self._log_constant()


def _log_kernel(library: Library[Number], x: Number, a: Number, b: Number | None) -> Number:
    return a * library.log(x) - (x if b is None else (a + b) * library.log1p(x))


def _gamma_tail(a: Real, x: Real, upper: bool) -> Real:
    if x <= 0 or x == INF:
        return ZERO if (x <= 0) == upper else -INF
    return _Shapes(a).log_tail(x, upper)


def _beta_tail(a: Real, b: Real, odds: Real, upper: bool) -> Real:
    if odds <= 0 or odds == INF:
        return ZERO if (odds <= 0) == upper else -INF
    if odds > 1:
        return _Shapes(b, a).log_tail(1 / odds, not upper)
    return _Shapes(a, b).log_tail(odds, upper)


def _normal_tail(x: Real, upper: bool) -> Real:
    """The tails of |Z| at x ≥ 0. Far out, mpmath's `erfc` works to as many bits as x has."""
    if magnitude(x) > 12 or not is_finite(x):
        return _gamma_tail(real(0.5), x * x / 2, upper)
    y = x / mp.sqrt(2)
    if x < 1 and not upper:
        return log(mp.erf(y))
    with mp.workprec(min(accuracy() + 12 + 4 * max(magnitude(x), 0), precision())):
        tail = mp.erfc(y)
    return log(tail) if upper else log1p(-tail)


def _between(tail: Tail, lower: Real, upper: Real) -> Real:
    """log P(lower < X < upper) for a law on (0, ∞), from the two tails that cancel least."""
    if not lower < upper:
        return -INF if lower >= upper else NAN
    if upper == INF:
        return tail(lower, True)
    if lower <= 0:
        return tail(upper, False)
    extra, most = 8, 4 * precision()
    while True:
        with adjusted(accuracy() + extra):
            large = tail(upper, False)
            if large < -LOG_2:
                mass = log_difference(large, tail(lower, False))
            else:
                large = tail(lower, True)
                mass = log_difference(large, tail(upper, True))
            if large - mass <= extra * LOG_2 or large == -INF or extra > most:
                return mass
        extra = 4 * extra if mass == -INF else int((large - mass) / LOG_2) + 8


def _symmetric(tail: Tail, lower: Real, upper: Real) -> Real:
    """log P(lower < X < upper) for a symmetric law, given the tails of |X|."""
    if is_nan(lower) or is_nan(upper):
        return NAN
    if upper <= 0:
        lower, upper = -upper, -lower
    log_two: Real = +mp.ln2
    if lower >= 0:
        return _between(tail, lower, upper) - log_two
    if max(-lower, upper) < 1:
        return log_sum((tail(-lower, False), tail(upper, False))) - log_two
    outside = [tail(end, True) for end in (-lower, upper) if end < INF]
    return log_complement(log_sum(outside) - log_two)


def log_normal_mass(lower: Real | mpq, upper: Real | mpq) -> Real:
    return _symmetric(_normal_tail, real(lower), real(upper))


def log_student_mass(*arguments: Real | mpq) -> Real:
    df, lower, upper = map(real, arguments)
    if not df > 0:
        return NAN
    return _symmetric(lambda x, side: _beta_tail(real(0.5), df / 2, x * x / df, side), lower, upper)


def log_gamma_mass(*arguments: Real | mpq) -> Real:
    shape, lower, upper = map(real, arguments)
    if not shape > 0:
        return NAN
    return _between(lambda x, side: _gamma_tail(shape, x, side), lower, upper)


def log_beta_mass(*arguments: Real | mpq) -> Real:
    a, b, lower, upper = map(real, arguments)
    if not (a > 0 and b > 0):
        return NAN
    return _between(lambda x, side: _beta_tail(a, b, x, side), lower, upper)

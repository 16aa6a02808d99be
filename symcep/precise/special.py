"""The rows of the table of special functions that need more than one call of mpmath.

Probabilities are logarithms, right in relative terms in any tail. mpmath's `betainc` and `gammainc`
fail in far tails and at large shapes, so those tails are taken from its hypergeometric series.
Each function takes the library of its arguments, which inside an integrand is MPFR. Numbers in
brackets are those of formulas in NIST's Digital Library of Mathematical Functions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import count
from math import inf, nan
from typing import Generic, cast

from symcep.precise.arithmetic import Library, Mpf, Number, magnitude, real_valued, whole
from symcep.precise.calculus.mpfr import MPFR, from_mpmath, to_mpmath
from symcep.precise.calculus.quadrature import integrate
from symcep.precise.precision import LOG_2, accuracy, adjusted, depth, mp, precision

# From x, and whether it is the upper tail that is wanted, to the logarithm of that tail.
LogTail = Callable[[Number, bool], Number]

_polygamma = real_valued(lambda order, x: mp.polygamma(int(order), x))
_loggamma = real_valued(lambda x: mp.inf if x == inf or whole(x) == x <= 0 else mp.loggamma(x))


def polygamma(library: Library[Number], order: Number, x: Number) -> Number:
    return library.call(_polygamma, order, x)


def log_gamma(library: Library[Number], x: Number) -> Number:
    """log Γ(x), remembered, since sums and masses ask for the same few again and again."""
    return cast(Number, _remembered_log_gamma(library, x, -(-precision() // 64) * 64))


def _log_gamma(library: Library[Number], x: Number, bits: int) -> Number:
    with adjusted(more_guard=bits - precision()):
        return library.call(_loggamma, x)


_remembered_log_gamma = lru_cache(maxsize=4096, typed=True)(_log_gamma)


def _hypergeometric(above: int, bits: int, z: Mpf, *parameters: Mpf) -> Mpf:
    """The series with 1 and the first parameters above, to the first term that is negligible.

    `hyp1f1` and `hyp2f1` would first try transformations, which cancel at large shapes.
    """
    kinds, below = ("Z", *"R" * len(parameters)), len(parameters) - above
    # mpmath sums in fixed point, where a tiny z beside a vast parameter needs room.
    with mp.workprec(bits + max(0, *map(magnitude, parameters))):
        total: Mpf = mp.hypsum(above + 1, below, kinds, [1, *parameters], z, maxterms=10**8)
    return total


@dataclass(frozen=True)
class _GammaOrBeta(Generic[Number]):
    """Gamma(a), or if b is given the law of the odds of Beta(a, b), at odds of at most 1."""

    library: Library[Number]
    a: Number
    b: Number | None = None

    def log_tail(self, x: Number, upper: bool) -> Number:
        library, a, b = self.library, self.a, self.b
        mode = a if b is None else a / b
        front, beyond = self._log_kernel(x) - self._log_constant(), x > mode
        # Far out a series converges at once, and formulas cancel the factor in front of it.
        bits = min(accuracy() + 2 * max(library.magnitude(front), 0), precision())
        if a > 10_000 * depth() and abs(x / mode - 1) < 0.01:
            tail = self._by_quadrature(x, beyond)
        elif beyond and front < (min(library.magnitude(a), 0) - bits - 64) * LOG_2:
            # [8.11.2], and [8.17.9] for the other tail. The least term is about exp(front).
            series = self._series([1 - a], [] if b is None else [b + 1], -1 / x, bits)
            tail = front + library.log(series / x if b is None else series * (1 + x) / (b * x))
        elif beyond or upper:
            return self._by_complement(x, upper, float(front) if beyond else 0)
        else:
            tail = front + self._log_lower_series(x, bits)
        return tail if beyond == upper else library.log_complement(tail)

    def _log_kernel(self, x: Number) -> Number:
        """log(x·density), but for its constant."""
        rest = x if self.b is None else (self.a + self.b) * self.library.log1p(x)
        return self.a * self.library.log(x) - rest

    def _log_constant(self) -> Number:
        a, b, gamma = self.a, self.b, partial(log_gamma, self.library)
        return gamma(a) if b is None else gamma(a) + gamma(b) - gamma(a + b)

    def _series(self, above: list[Number], below: list[Number], z: Number, bits: int) -> Number:
        return self.library.call(partial(_hypergeometric, len(above), bits), z, *above, *below)

    def _log_lower_series(self, x: Number, bits: int) -> Number:
        """[8.5.1] and [8.17.8], whose terms are positive."""
        above, z = ([], x) if self.b is None else ([self.a + self.b], x / (1 + x))
        return self.library.log(self._series(above, [self.a + 1], z, bits) / self.a)

    def _by_complement(self, x: Number, upper: bool, log_size: float) -> Number:
        """The upper tail is what the series leaves of 1, so the series needs as many more bits."""
        extra = 8 + max(int(-log_size / LOG_2), 0)
        while True:
            with adjusted(accuracy() + extra):
                lower = self._log_kernel(x) - self._log_constant()
                lower += self._log_lower_series(x, accuracy())
            lost = -self.library.magnitude(lower) if lower < 0 else 2 * extra + accuracy()
            if lost <= extra:
                return self.library.log_complement(lower) if upper else lower
            extra = lost + 4

    def _by_quadrature(self, x: Number, upper: bool) -> Number:
        """Near the mode of a narrow law, a series would need about √a terms."""

        def log_integral(*arguments: Mpf) -> Mpf:
            end, a, *b = map(from_mpmath, arguments)
            law, limits = _GammaOrBeta(MPFR, a, *b), (end, inf) if upper else (0, end)
            breakpoints = [end * (1 + side * a**-0.5) for side in (-1, 1)]
            start, stop = map(MPFR.number, limits)
            total, _ = integrate(
                lambda y, *_: (law._log_kernel(y) - MPFR.log(y), None), start, stop, breakpoints
            )
            return to_mpmath(total)

        shapes = [self.a] if self.b is None else [self.a, self.b]
        return self.library.call(log_integral, x, *shapes) - self._log_constant()


def _tail(library: Library[Number], a: Number, b: Number | None, x: Number, upper: bool) -> Number:
    if x <= 0 or x >= inf:
        return library.number(0 if (x <= 0) == upper else -inf)
    if b is not None and x > 1:
        return _GammaOrBeta(library, b, a).log_tail(1 / x, not upper)
    return _GammaOrBeta(library, a, b).log_tail(x, upper)


def _normal_tail(library: Library[Number], x: Number, upper: bool) -> Number:
    """The tails of |Z| at x ≥ 0. Far out, mpmath's `erfc` works to as many bits as x has."""
    if not x < 4096:
        return _tail(library, library.number(0.5), None, x * x / 2, upper)
    y = x * library.sqrt(0.5)
    if x < 1 and not upper:
        return library.log(library.call(mp.erf, y))
    bits = min(accuracy() + 12 + 4 * max(library.magnitude(x), 0), precision())
    tail = library.call(partial(_erfc, bits), y)
    return library.log(tail) if upper else library.log1p(-tail)


def _erfc(bits: int, y: Mpf) -> Mpf:
    with mp.workprec(bits):
        value: Mpf = mp.erfc(y)
    return value


def _between(
    library: Library[Number], tail: LogTail[Number], lower: Number, upper: Number
) -> Number:
    """log P(lower < X < upper) for a law on (0, ∞), from the two tails that cancel least."""
    if not lower < upper:
        return library.number(-inf if lower >= upper else nan)
    if upper >= inf:
        return tail(lower, True)
    if lower <= 0:
        return tail(upper, False)
    extra, most = 8, 4 * precision()
    while True:
        with adjusted(accuracy() + extra):
            large = tail(upper, False)
            if large < -LOG_2:
                mass = library.log_difference(large, tail(lower, False))
            else:
                large = tail(lower, True)
                mass = library.log_difference(large, tail(upper, True))
            if large - mass <= extra * LOG_2 or large <= -inf or extra > most:
                return mass
        extra = 4 * extra if mass <= -inf else int((large - mass) / LOG_2) + 8


def _symmetric(
    library: Library[Number], tail: LogTail[Number], lower: Number, upper: Number
) -> Number:
    """log P(lower < X < upper) for a symmetric law, given the tails of |X|."""
    if upper <= 0:
        lower, upper = -upper, -lower
    log_two = library.log(2)
    if not lower < 0 < upper:
        return _between(library, tail, lower, upper) - log_two
    if max(-lower, upper) < 1:
        return library.log_sum((tail(-lower, False), tail(upper, False))) - log_two
    outside = [tail(end, True) for end in (-lower, upper) if end < inf]
    return library.log_complement(library.log_sum(outside) - log_two)


def log_normal_mass(library: Library[Number], lower: Number, upper: Number) -> Number:
    return _symmetric(library, partial(_normal_tail, library), lower, upper)


def _cauchy_tail(library: Library[Number], x: Number, upper: bool) -> Number:
    """A tail of |X|, from the arctangent of the smaller one."""
    far = x > 1
    smaller = library.log(library.atan(1 / x if far else x) / (2 * library.atan(1)))
    return smaller if upper == far else library.log_complement(smaller)


def log_student_mass(library: Library[Number], df: Number, lower: Number, upper: Number) -> Number:
    def tail(x: Number, side: bool) -> Number:
        if df == library.number(1):
            return _cauchy_tail(library, x, side)
        return _tail(library, library.number(0.5), df / 2, x * x / df, side)

    return _symmetric(library, tail, lower, upper) if df > 0 else library.number(nan)


def log_gamma_mass(library: Library[Number], a: Number, lower: Number, upper: Number) -> Number:
    tail = partial(_tail, library, a, None)
    return _between(library, tail, lower, upper) if a > 0 else library.number(nan)


def log_beta_mass(
    library: Library[Number], a: Number, b: Number, lower: Number, upper: Number
) -> Number:
    tail = partial(_tail, library, a, b)
    return _between(library, tail, lower, upper) if a > 0 and b > 0 else library.number(nan)


def owens_t(library: Library[Number], h: Number, a: Number) -> Number:
    """Owen's T, which mpmath lacks, by a series that at h = 0 is Euler's for the arctangent.

    A slope above 1 is first turned into its reciprocal (Owen 1956).
    """

    def beyond(x: Number) -> Number:
        return library.exp(_normal_tail(library, max(x, -x), True)) / 2

    if a < 0:
        return -owens_t(library, h, -a)
    if a > 1:
        near, far = beyond(h), beyond(a * h)
        return (near + far) / 2 - near * far - owens_t(library, a * h, 1 / a)
    if not (a * h) ** 2 < 2 * depth() + 16:
        return beyond(h) / 2
    share, rate = a * a / (1 + a * a), (1 + a * a) * h * h / 2
    weight = power = partial_sum = total = library.number(1)
    tolerance = library.number(2) ** (-accuracy() - 8)
    for k in count(1):
        weight, power = weight * share * (2 * k) / (2 * k + 1), power * rate / k
        partial_sum += power
        total += (term := weight * partial_sum)
        if term <= tolerance * total:
            break
    return a * library.exp(-rate) * total / ((1 + a * a) * 2 * library.call(lambda: +mp.pi))

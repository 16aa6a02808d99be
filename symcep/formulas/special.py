"""The special functions for which mpmath's own will not do, and the quantile functions."""

from __future__ import annotations

from functools import lru_cache, partial
from itertools import count

from mpmath import mpf

from symcep.formulas.calculus import Context, Function, LineMap, integral, root
from symcep.symbolic.nodes import table

# Past 2 to this power an exponential is 0 or ∞ for any purpose, and slow to work out.
_HUGE = 2000
_LARGEST_GAMMA_SHAPE = 200


def exp(mp: Context, x: mpf) -> mpf:
    return mp.exp(x * mp.inf if mp.mag(x) > _HUGE else x)


def erfc(mp: Context, x: mpf) -> mpf:
    return mp.erfc(x) if mp.mag(x) < 200 else exp(mp, -x * x) / (x * mp.sqrt(mp.pi)) + 2 * (x < 0)


def gamma(mp: Context, x: mpf) -> mpf:
    return _gamma(mp, x, mp.prec)


@lru_cache(maxsize=4096)
def _gamma(mp: Context, x: mpf, precision: int) -> mpf:
    """Sums ask for the same factorials again and again. At a pole, 1/Γ is to be 0."""
    return mp.inf if mp.isnpint(x) else mp.gamma(x)


def pcfd(mp: Context, order: mpf, z: mpf) -> mpf:
    """From two of Kummer's series (DLMF 12.7.14). mpmath tries a slow asymptotic one first."""
    if z * z > 8 * mp.prec:
        return mp.pcfd(order, z)

    def terms(nu: mpf, x: mpf) -> list[tuple[object, ...]]:
        bases = [2, mp.pi, mp.exp(-x * x / 4), -x]
        parts: list[tuple[object, ...]] = [
            (bases, [nu / 2, 0.5, 1, 0], [], [(1 - nu) / 2], [-nu / 2], [0.5], x * x / 2),
            (bases, [(nu + 1) / 2, 0.5, 1, 1], [], [-nu / 2], [(1 - nu) / 2], [1.5], x * x / 2),
        ]
        return parts if x else parts[:1]

    return mp.hypercomb(terms, [order, z])


def lowergamma(mp: Context, shape: mpf, x: mpf) -> mpf:
    return _incomplete_gamma(mp, shape, 0, x)


def uppergamma(mp: Context, shape: mpf, x: mpf) -> mpf:
    return _incomplete_gamma(mp, shape, x, mp.inf)


def _incomplete_gamma(mp: Context, shape: mpf, lower: mpf, upper: mpf) -> mpf:
    """mpmath's series stalls at a large shape, where the integral itself is quick."""
    if lower < upper and abs(shape) < _LARGEST_GAMMA_SHAPE:
        return mp.gammainc(shape, lower, upper)
    axis = LineMap(mp, mp.convert(lower), upper)
    return integral(lambda x: exp(mp, (shape - 1) * mp.log(x) - x), axis, [shape])


def betainc_regularized(mp: Context, a: mpf, b: mpf, lower: mpf, upper: mpf) -> mpf:
    return _beta_cdf(mp, a, b, upper) - _beta_cdf(mp, a, b, lower)


def _beta_cdf(mp: Context, a: mpf, b: mpf, x: mpf) -> mpf:
    """The continued fraction of DLMF 8.17.22. mpmath's series is slow near 1, and can give 0."""
    if not 0 < x < 1:
        return x if mp.isnan(x) else mp.mpf(x >= 1)
    if x > (a + 1) / (a + b + 2):
        return 1 - _beta_fraction(mp, b, a, 1 - x)
    return _beta_fraction(mp, a, b, x)


def _beta_fraction(mp: Context, a: mpf, b: mpf, x: mpf) -> mpf:
    c, d = mp.one, 1 / (1 - (a + b) * x / (a + 1))
    value, tolerance = d, mp.tolerance / 2**16
    for m in count(1):
        middle = a + 2 * m
        for term in (m * (b - m) / (middle - 1), -(a + m) * (a + b + m) / (middle + 1)):
            term *= x / middle
            c, d = 1 + term / c, 1 / (1 + term * d)
            value *= c * d
        if abs(c * d - 1) < tolerance:
            break
    return value * x**a * (1 - x) ** b * gamma(mp, a + b) / (gamma(mp, a + 1) * gamma(mp, b))


def log_ratio(mp: Context, left: mpf, right: mpf) -> mpf:
    """A gap that is nearly straight where its sides are tail probabilities or Bayes factors."""
    if left <= 0 or right <= 0:
        return mp.inf if left > 0 else -mp.inf
    return mp.asinh(mp.log(left / right))


def _quantile(axis: LineMap, cdf: Function, sf: Function, p: mpf) -> mpf:
    mp = axis.mp
    if not 0 < p < 1:
        mp.cancelled = True
        return axis.upper if p >= 1 else axis.lower
    if p < 0.5:
        return root(lambda x: log_ratio(mp, cdf(x), p), axis)
    return root(lambda x: log_ratio(mp, 1 - p, sf(x)), axis)


def erfcinv(mp: Context, x: mpf) -> mpf:
    if abs(1 - x) < 0.5:
        return mp.erfinv(1 - x)
    line = LineMap(mp, -mp.inf, mp.inf)
    return -_quantile(line, lambda y: erfc(mp, -y) / 2, lambda y: erfc(mp, y) / 2, x / 2)


def erfinv(mp: Context, x: mpf) -> mpf:
    return mp.erfinv(x) if abs(x) < 0.5 else erfcinv(mp, 1 - x)


def betaincinv(mp: Context, a: mpf, b: mpf, p: mpf) -> mpf:
    unit = LineMap(mp, mp.zero, mp.one)
    return _quantile(
        unit, lambda x: _beta_cdf(mp, a, b, x), lambda x: _beta_cdf(mp, b, a, 1 - x), p
    )


def StudentMass(mp: Context, df: mpf, _: mpf, t: mpf) -> mpf:
    """The mass below t."""
    if t * t < min(df, 1):
        return (1 + mp.sign(t) * _beta_cdf(mp, mp.mpf(0.5), df / 2, t * t / (df + t * t))) / 2
    outside = _beta_cdf(mp, df / 2, mp.mpf(0.5), df / (df + t * t)) / 2
    return outside if t < 0 else 1 - outside


def stdtrit(mp: Context, df: mpf, p: mpf) -> mpf:
    cdf, line = partial(StudentMass, mp, df, -mp.inf), LineMap(mp, -mp.inf, mp.inf)
    return mp.zero if p == 0.5 else _quantile(line, cdf, lambda t: cdf(-t), p)


def gammaincinv(mp: Context, shape: mpf, p: mpf) -> mpf:
    return _quantile(LineMap(mp, mp.zero, mp.inf), *_gamma_tails(mp, shape), p)


def gammainccinv(mp: Context, shape: mpf, p: mpf) -> mpf:
    cdf, sf = _gamma_tails(mp, shape)
    return 1 / _quantile(LineMap(mp, mp.zero, mp.inf), lambda x: sf(1 / x), lambda x: cdf(1 / x), p)


def _gamma_tails(mp: Context, shape: mpf) -> tuple[Function, Function]:
    whole = mp.gamma(shape)
    return lambda x: lowergamma(mp, shape, x) / whole, lambda x: uppergamma(mp, shape, x) / whole


def LambertW(mp: Context, x: mpf, branch: int = 0) -> mpf:
    return mp.lambertw(x, int(branch))


def hyper(mp: Context, upper: tuple[mpf, ...], lower: tuple[mpf, ...], z: mpf) -> mpf:
    kind = {(1, 1): table.Hyp1F1, (2, 1): table.Hyp2F1}.get((len(upper), len(lower)))
    return kind.row.mpmath(mp, *upper, *lower, z) if kind else mp.hyper(upper, lower, z)


besselk, besseli = table.BesselK.row.mpmath, table.BesselI.row.mpmath

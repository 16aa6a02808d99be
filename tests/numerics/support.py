"""Compiling a formula, and slow references that share nothing with the runtime."""

import mpmath
import numpy as np

from symcep import runtime
from symcep.emit.numpy import kernel_source

mp = mpmath.mp.clone()
mp.dps = 45


def compiled(formula, *arguments, **options):
    namespace = dict(vars(runtime))
    exec(kernel_source("_kernel", formula, arguments, **options), namespace)
    return namespace["_kernel"]


def assert_logs_close(found, expected, tolerance=1e-12):
    found, expected = np.broadcast_arrays(found, np.asarray(expected, dtype=float))
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(found[~finite], expected[~finite])
    errors = np.abs(found[finite] - expected[finite]) / np.maximum(1, np.abs(expected[finite]))
    assert errors.max(initial=0) <= tolerance, (found, expected)


def log_gamma_tail(side, x, shape):
    x, a = mp.mpf(x), mp.mpf(shape)
    return _log_tail(
        side, lambda u: a * u - mp.exp(u) - mp.loggamma(a), mp.log(x), a - x, x, mp.log(a)
    )


def log_odds_tail(side, x, a, b):
    x, a, b = mp.mpf(x), mp.mpf(a), mp.mpf(b)
    constant = mp.loggamma(a + b) - mp.loggamma(a) - mp.loggamma(b)
    slope, bend = (a - b * x) / (1 + x), (a + b) * x / (1 + x) ** 2
    return _log_tail(
        side,
        lambda u: constant + a * u - (a + b) * mp.log1p(mp.exp(u)),
        mp.log(x),
        slope,
        bend,
        mp.log(a / b),
    )


def _log_tail(side, log_density, u, slope, bend, mode):
    """Integrate a log-concave density away from its mode, on panels that double in length."""
    outward = 1 if u > mode else -1
    level, step = log_density(u), min(1, 1 / (abs(slope) + mp.sqrt(bend)))
    if abs(level) > 1e25:
        return level if side == outward else mp.zero
    cuts = [mp.zero, step]
    while log_density(u + outward * cuts[-1]) > level - 70:
        ahead = log_density(u + 2 * outward * cuts[-1]) > level - 1e4
        cuts.append(cuts[-1] * (2 if ahead else 1.01))
    with mp.workdps(30 + int(mp.log10(1 + abs(level)))):
        rule = {"method": "gauss-legendre", "maxdegree": 4}
        area = mp.quad(lambda s: mp.exp(log_density(u + outward * s) - level), cuts, **rule)
    return level + mp.log(area) if side == outward else mp.log1p(-mp.exp(level) * area)

"""Extended numbers against mpmath, as arrays and one at a time."""

import operator

import numpy as np
import pytest

from symcep.runtime.batches import rearranged
from symcep.runtime.extended import Extended, extend, nearest
from symcep.runtime.functions.logarithms import log_gamma
from tests.numerics.support import mp


@pytest.fixture(autouse=True)
def _quiet():
    with np.errstate(all="ignore"):
        yield


def exact(x):
    parts = (np.ravel(part) for part in np.broadcast_arrays(x.head, x.tail, x.power))
    return [mp.ldexp(mp.mpf(h) + mp.mpf(t), int(p)) for h, t, p in zip(*parts, strict=True)]


def sample(seed, octaves):
    rng = np.random.default_rng(seed)
    powers = rng.integers(-octaves, octaves, 60, dtype=np.int32)
    return Extended(rng.uniform(0.5, 1, 60), rng.uniform(-5e-17, 5e-17, 60), powers)


def check(ours, theirs, arguments, tolerance, floor=0):
    expected = [theirs(*values) for values in zip(*map(exact, arguments), strict=True)]
    first = exact(ours(*(rearranged(x, lambda part: part[0]) for x in arguments)))
    for found, value in zip(exact(ours(*arguments)) + first, [*expected, expected[0]], strict=True):
        assert abs(found - value) <= tolerance * max(abs(value), floor)


@pytest.mark.parametrize("octaves", [3, 3000])
@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_arithmetic(operation, octaves):
    check(operation, operation, [sample(1, octaves), sample(2, octaves)], 1e-29)


@pytest.mark.parametrize(
    ("ours", "theirs", "octaves", "tolerance", "floor"),
    [
        (np.sqrt, mp.sqrt, 3000, 1e-30, 0),
        (np.log, mp.log, 3, 1e-25, 1),
        (np.log, mp.log, 3000, 1e-25, 1),
        (np.log1p, mp.log1p, 80, 1e-19, 0),
        (np.exp, mp.exp, 12, 1e-24, 0),
        (lambda x: np.expm1(-x), lambda x: mp.expm1(-x), 20, 1e-17, 0),
        (lambda x: (-x) ** 3 * x**-0.5, lambda x: -(x**2.5), 3000, 1e-24, 0),
    ],
)
def test_functions(ours, theirs, octaves, tolerance, floor):
    check(ours, theirs, [sample(3, octaves)], tolerance, floor)


def test_log_gamma_is_absolutely_precise():
    check(log_gamma, mp.loggamma, [sample(4, 33)], 1e-26, floor=1e12)


@pytest.mark.parametrize("wrap", [float, np.atleast_1d])
def test_zeros_and_infinities(wrap):
    zero, infinity, huge = extend(wrap(0.0)), extend(wrap(np.inf)), extend(1e300) * 1e300
    assert nearest(zero * np.log(zero)) == 0
    assert nearest(infinity + huge) == nearest(1 / zero) == nearest(np.exp(huge)) == np.inf
    assert nearest(np.exp(-infinity)) == nearest(huge / infinity) == nearest(np.sqrt(zero)) == 0
    assert nearest(zero + 1 / huge * huge) == 1
    assert np.isnan(nearest(infinity - infinity))
    assert np.isnan(nearest(zero / zero))
    assert np.isnan(nearest(np.log(zero - 1)))
    assert huge < infinity
    assert infinity == np.inf
    assert nearest(np.maximum(1 / zero, huge)) == np.inf
    assert nearest(np.minimum(1 / zero, huge) / huge) == 1

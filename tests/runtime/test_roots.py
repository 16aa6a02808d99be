import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from symcep.runtime import find_root


def both_ways(function, lower, upper, goals, **options):
    """Roots of function(x) = goal, solved as one batch and one at a time."""

    def excess(x, goal):
        return function(x) - goal

    batch = find_root(excess, lower, upper, 1.0, 1.0, (goals,), **options)
    return batch, [find_root(excess, lower, upper, 1.0, 1.0, (g,), **options) for g in goals]


def test_roots_over_the_whole_range_of_doubles():
    goals = np.random.default_rng(0).uniform(-700, 700, 200)
    for found in both_ways(np.log, 0, np.inf, goals):
        assert_allclose(found, np.exp(goals), rtol=3e-13)
    for found in both_ways(np.arcsinh, -np.inf, np.inf, goals):
        assert_allclose(found, np.sinh(goals), rtol=3e-13)


def test_a_narrow_feature_far_from_the_guess():
    goals = np.array([-0.9, 0.0, 0.3])
    for found in both_ways(lambda x: np.tanh(x - 1e9), 0, np.inf, goals):
        assert_allclose(found, 1e9 + np.arctanh(goals), rtol=1e-15)


def test_without_a_root_the_limit_is_returned():
    for found in both_ways(np.arctan, 0, np.inf, np.array([-1.0, 2.0, np.nan])):
        assert_array_equal(found, [0, np.inf, np.nan])


@pytest.mark.parametrize("place", [0.0, -3.7, 1e-200, 1e200])
def test_a_jump_is_found(place):
    found = find_root(lambda x: np.where(x > place, 1.0, -1.0)[()], -np.inf, np.inf, 1.0, 1.0)
    assert found == pytest.approx(place, rel=1e-14, abs=1e-30)


def test_whole_roots_are_the_last_integer_not_above():
    goals = np.array([-1.0, 0, 1, 2, 2.5, 1000, 31622.7766, 1e9])
    for found in both_ways(np.sqrt, 0, 10**12, goals, whole=True):
        assert_array_equal(found, [-1, 0, 1, 4, 6, 10**6, 10**9 - 1, 10**12])


@pytest.mark.parametrize("guess", [-1e300, -1e150, -1e20, 1e20, 1e300])
@pytest.mark.parametrize("upper", [0.02, np.inf])
def test_a_guess_on_a_far_plateau(guess, upper):
    goals, guess = np.array([-1.5, -0.3, 1e-9]), min(guess, upper / 2)
    arguments = (-np.inf, upper, guess, 0.4 * abs(guess))
    batch = find_root(lambda x, goal: np.arctan(x) - goal, *arguments, (goals,))
    single = [find_root(lambda x, goal: np.arctan(x) - goal, *arguments, (g,)) for g in goals]
    assert_allclose([batch, single], [np.tan(goals)] * 2, rtol=1e-13)


def test_a_function_that_has_no_value_at_its_root():
    def function(x):
        return np.where(abs(x * x - 2) < 1e-14, np.nan, 1e200 * (x * x - 2))[()]

    assert find_root(function, 0, np.inf, 1.0, 1.0) == pytest.approx(np.sqrt(2), rel=1e-14)

"""The density of slope·χ + Z, against mpmath's parabolic cylinder function."""

import mpmath
import numpy as np
import pytest
from scipy import stats

from symcep.runtime.extended import extend, nearest
from symcep.runtime.functions.beta_laws import StudentLaw
from symcep.runtime.integration.chi_normal import chi_normal_mean, log_chi_normal

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@mpmath.workdps(40)
def exact(df, slope, x):
    df, slope, x = map(mpmath.mpf, (df, slope, x))
    length = mpmath.sqrt(1 + slope**2)
    z = slope * x / length
    zeroth, first = (mpmath.gamma(k) * mpmath.pcfd(-k, -z) / length**k for k in (df, df + 1))
    constant = 2 ** (df / 2 - 1) * mpmath.gamma(df / 2) * mpmath.sqrt(2 * mpmath.pi)
    return float(mpmath.log(zeroth / constant) + z**2 / 4 - x**2 / 2), float(first / zeroth)


def test_random_arguments_singly_in_a_batch_and_extended():
    rng = np.random.default_rng(0)
    df = 10 ** rng.uniform(-1.5, 2.3, 40)
    slope, x = rng.normal(size=(2, 40)) * 10 ** rng.uniform(-1.5, 1.5, (2, 40))
    logs, means = np.transpose([exact(*row) for row in zip(df, slope, x, strict=True)])
    singly = [log_chi_normal(*row) for row in zip(df, slope, x, strict=True)]
    extended = nearest(log_chi_normal(*map(extend, (df, slope, x))))
    for found in (log_chi_normal(df, slope, x), singly, extended):
        assert found == pytest.approx(logs, rel=1e-13, abs=1e-13)
    assert log_chi_normal(df, slope, np.tile(x, (1000, 1)))[-1] == pytest.approx(singly, abs=1e-12)
    assert chi_normal_mean(df, slope, x) == pytest.approx(means, rel=1e-12)


def test_nothing_cancels_at_a_huge_slope_or_df():
    x = np.linspace(0.5, 8, 9)
    found = log_chi_normal(np.float64(7), np.float64(1e40), 1e40 * x) + np.log(1e40)
    assert found == pytest.approx(stats.chi(7).logpdf(x), abs=1e-13)
    found = log_chi_normal(np.float64(1e30), np.float64(3e-15), x)
    assert found == pytest.approx(stats.norm(3).logpdf(x), abs=1e-13)


def test_an_interval_whose_ends_are_one_double_has_the_mass_of_its_width():
    width = np.array([1e-30, 1e-9, 0.5])
    found = StudentLaw().log_interval(np.float64(2), 2 + width, width, 1)
    assert found == pytest.approx(np.log(np.arctan(width / (5 + 2 * width)) / np.pi), abs=1e-13)

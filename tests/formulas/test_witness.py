"""The formulas, `value` and the module share no numerical code, and agree."""

import random
import subprocess
import sys

import pytest
import sympy as sp
from scipy import stats

from symcep.formulas.functions import Integral, Sum
from tests.formulas.support import agree, derived, number

# Each parameter is drawn from a range, in hundredths unless its ends are integers.
RANGES = {
    "z_two_sided": {"n": (1, 500), "k": (0.1, 5.0), "delta": (-2.0, 2.0)},
    "two_normal_priors": {"n": (1, 50), "g0": (0.01, 2.0), "g1": (0.01, 2.0)},
    "zellner_g": {"df1": (1, 6), "df2": (2, 60), "g": (0.5, 80.0)},
    "normal_variance": {"df": (1, 40), "prior_shape": (0.5, 4.0), "prior_scale": (0.5, 9.0)},
    "z_one_sided": {"n": (1, 100), "k": (0.1, 5.0)},
    "two_normals": {"v": (0.1, 3.0), "m": (-3.0, 3.0)},
    "gamma_pair": {"s": (0.5, 30.0), "v": (0.2, 3.0)},
    "inverse_gamma_pair": {"s": (0.5, 9.0)},
    "student_scale": {"s": (0.5, 9.0)},
    "log_normal": {"v": (0.3, 3.0)},
    "laplace_pair": {"s": (0.2, 3.0)},
    "two_peaks": {},
    "uniform_pareto": {
        "n": (1, 6),
        "prior_minimum": (0.3, 0.95),
        "prior_shape": (1, 3),
        "theta0": (1, 1),
    },
    "poisson_rate": {
        "exposure": (1, 30),
        "rate0": (0.5, 2.0),
        "prior_shape": (1, 3),
        "prior_rate": (1, 3),
    },
    "two_peaks_of_counts": {},
}


def drawn(rng, low, high):
    return str(rng.randint(low, high) if isinstance(low, int) else round(rng.uniform(low, high), 2))


@pytest.mark.parametrize("name", RANGES)
def test_three_witnesses_agree_at_a_random_design(name):
    d, rng = derived(name), random.Random(name)
    design = {key: drawn(rng, *ends) for key, ends in RANGES[name].items()}
    doubles = {key: float(value) for key, value in design.items()}
    of_b = [
        "cdf0",
        "cdf1",
        *["psi", "psi_inverse", "psi_prime"] * (not d.record.statistic.discrete),
    ]
    # Finding the turning points is slow, and the slope needs all that the others do.
    of_b = of_b[-1:] if d.record.shape.turning_points is None else of_b
    points = [(quantity, drawn(rng, 0.2, 1.5)) for quantity in of_b]
    for quantity, at in [*points, ("r", None), ("a", None)]:
        found = number(getattr(d, quantity), design, at, 16)
        assert agree(found, d.value(quantity, at=at, digits=17, **design), 14), quantity
        fast = getattr(d.module, quantity)(*[float(at)] if at else [], **doubles)
        assert float(found) == pytest.approx(fast, rel=1e-8), quantity


@pytest.mark.parametrize(
    ("n", "minimum", "r", "a"), [(5, "0.5", 1, 1.884325), (2, "0.55", 0, 1), (2, "0.9", 0, 2.43)]
)
def test_atoms_decide_whole(n, minimum, r, a):
    d, design = (
        derived("uniform_pareto"),
        {"n": n, "prior_minimum": minimum, "prior_shape": 1, "theta0": 1},
    )
    assert [float(number(x, design, digits=10)) for x in (d.r, d.a)] == pytest.approx(
        [r, a], abs=1e-6
    )


def test_a_decision_that_is_never_made_has_no_critical_value():
    d, design = derived("binomial"), {"n": 2, "p0": "0.5", "prior_a": 1, "prior_b": 1}
    assert (number(d.r, design, digits=10), float(number(d.a, design, digits=10))) == (-sp.oo, 1.5)


@pytest.mark.parametrize("name", ["zellner_g", "normal_variance"])
def test_a_formula_is_right_beyond_the_range_of_b(name):
    d = derived(name)
    design = {key: str(value) for key, value in d.module.INFO.example.items()}
    assert [float(number(x, design, 10**9, 10)) for x in (d.cdf0, d.psi_prime)] == [1, 0]
    assert agree(number(d.psi, design, 10**9, 10), d.value("psi", at=10**9, **design), 9)


def test_a_far_tail_keeps_its_digits():
    d, design = derived("off_centre"), {"m": 0, "s": 1, "v": 3}
    for quantity in ("cdf0", "psi_inverse", "psi_prime"):
        expected = d.value(quantity, at="1e-200", **design)
        assert agree(number(getattr(d, quantity), design, "1e-200", 15), expected, 13)


def test_a_design_outside_the_domain_is_refused():
    with pytest.raises(ValueError, match="cannot be evaluated"):
        number(derived("z_two_sided").psi, {"n": 20, "k": -2, "delta": 0}, "0.5")


u = sp.Symbol("u", real=True)
k = sp.Symbol("k", integer=True, nonnegative=True)


@pytest.mark.parametrize(
    ("total", "expected"),
    [
        (
            Integral(sp.exp(-((u - 10**6) ** 2) * 10**10), (u, -sp.oo, sp.oo)),
            sp.sqrt(sp.pi) / 10**5,
        ),
        (
            Integral(sp.exp(-u) * u ** sp.Rational(-99, 100), (u, 0, sp.oo)),
            sp.gamma(sp.Rational(1, 100)),
        ),
        (Integral(1 / sp.sqrt(1 - u**2), (u, -1, 1)), sp.pi),
        (Integral(sp.log(u) * sp.exp(-u), (u, 0, sp.oo)), -sp.EulerGamma),
        (Integral(1 / ((1 + u) * (1 + u / 10**30)), (u, 0, sp.oo)), 30 * sp.log(10)),
        (Sum(10 ** (4 * k) / sp.gamma(k + 1), (k, 0, sp.oo)), sp.exp(10**4)),
    ],
    ids=["narrow", "singular", "singular at both ends", "signed", "plateau", "broad sum"],
)
def test_hard_integrals_and_sums(total, expected):
    assert agree(total.evalf(15), expected.evalf(20), 14)


def test_the_posterior_is_the_known_law():
    design = {"n": 10, "x": 7, "prior_a": 2, "prior_b": 3}
    found = number(derived("binomial").posterior, design, "0.4", 15)
    assert float(found) == pytest.approx(stats.beta(9, 6).pdf(0.4), rel=1e-12)


def test_the_posterior_is_0_outside_its_prior():
    density, design = derived("z_one_sided").posterior, {"n": 4, "k": 1, "z": 1}
    law = stats.truncnorm(-0.4 / 0.2**0.5, float("inf"), 0.4, 0.2**0.5)
    for at in ("-0.3", "0.3"):
        assert float(number(density, design, at, 15)) == pytest.approx(
            law.pdf(float(at)), rel=1e-12
        )
    with pytest.raises(ValueError, match="posterior"):
        _ = derived("exponential_pair").posterior


def test_evaluating_a_formula_loads_neither_solver():
    program = (
        "import sys, symcep; a = symcep.derive('poisson_rate').a\n"
        "print(a.subs({s: 10 if s.name == 'exposure' else 1 for s in a.free_symbols}).evalf(7))\n"
        "print({'symcep.precise', 'symcep.runtime'} & set(sys.modules))"
    )
    shown = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert shown.stdout.split() == ["2.768678", "set()"]

"""The ends of a level set, in closed form."""

import numpy as np
import pytest
import sympy as sp

import symcep
from symcep.symbolic.levels import explicit_ends, inverse


def ends_at(name, **numbers):
    ends = explicit_ends(symcep.derive(name).record)
    return [float(e.subs({s: numbers[s.name] for s in e.free_symbols})) for e in ends]


def test_the_ends_for_a_normal_mean_are_the_papers():
    found = ends_at("z_two_sided", n=5, k=2, delta=1, b=1)
    assert found == pytest.approx([-1.617082, 2.249537], abs=1e-6)


def test_zellners_end_gives_back_the_statistic():
    f = 26 * 0.35 / (3 * 0.65)
    assert ends_at("zellner_g", df1=3, df2=26, g=30, b=0.4292684) == pytest.approx([f], rel=1e-6)


def test_both_of_lamberts_branches_are_found_in_order():
    design = {"df": 19, "prior_shape": 2, "prior_scale": 2}
    lower, upper = ends_at("normal_variance", b=0.3611260, **design)
    assert upper == pytest.approx(35, rel=1e-6)
    assert 0 < lower < 19
    # B is proportional to exp(−Q/2)·(2 + Q/2)^11.5.
    heights = [-q / 2 + 11.5 * np.log(2 + q / 2) for q in (lower, upper)]
    assert heights[0] == pytest.approx(heights[1], abs=1e-10)


@pytest.mark.parametrize("name", ["z_one_sided", "hyper_g", "binomial", "cauchy_pair"])
def test_no_end_is_made_up(name):
    assert explicit_ends(symcep.derive(name).record) == ()


def test_only_one_to_one_operations_are_undone():
    x, y = sp.Symbol("x", real=True), sp.Symbol("y", positive=True)
    assert inverse((x - 1) ** 2, x, y) is None
    assert inverse(x + sp.exp(x), x, y) is None
    assert inverse(3 * sp.exp(2 * x) + 1, x, y) == sp.log(y / 3 - sp.Rational(1, 3)) / 2

"""The judge of vector models: against a planted fault, and on a small sample."""

import signal
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import symcep
from symcep.generated import two_binomials
from tests.judge.hearing import WRONG, Hearing
from tests.judge.vector_hearing import hear_vector, judge_vector
from tests.judge.vector_models import FAMILIES, VectorCase, vector_designs

pytestmark = pytest.mark.skipif(
    not hasattr(signal, "SIGPROF"), reason="Windows has no processor timer"
)


def test_a_slightly_wrong_prior_is_caught():
    law = FAMILIES["binomial"].predictive
    chains = (
        lambda earlier: law(20, 1 + earlier[0], 18 - earlier[0]) if earlier else law(17, 1, 1),
        lambda earlier: law(20 if earlier else 17, 1, 1),
    )
    case = VectorCase("", {"n1": 17, "n2": 20}, chains, (True, True), (2,))

    def faults(**changes):
        hearing, derivation = Hearing(), SimpleNamespace(module=two_binomials)
        changed = replace(case, design=case.design | changes)
        judge_vector(hearing, derivation, changed, {}, np.random.default_rng(0), exact=False)
        return {(outcome, kind) for outcome, kind, _ in hearing.remarks}

    assert faults() == set()
    assert {(WRONG, f"module: {name}") for name in ("a", "log_b01")} <= faults(prior_a=1.0001)


@pytest.mark.parametrize("seed", [1, 33, 40])
def test_both_back_ends_are_right_on_a_random_model(seed):
    hearing = hear_vector(seed)
    assert hearing.remarks == [], f"see python -m tests.judge --vectors --replay {seed}"
    assert hearing.counts["sharply"] > 50


@pytest.mark.parametrize(
    ("seed", "design", "slope"),
    [(29, {}, -0.32914929), (46, {"a3": 0.7, "b4": 2.5, "point2": 4, "size1": 0.4}, -1.25417325)],
    ids=["rounding shows one kink as several", "a density has a pole at a kink"],
)
def test_the_slope_of_psi_beside_a_kink(seed, design, slope):
    """The values are central differences of ψ."""
    exec(vector_designs(seed)[0].source, namespace := {})
    found = symcep.derive(namespace["model"]).module.psi_prime(0.7, **design)
    assert found == pytest.approx(slope)

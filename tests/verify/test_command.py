"""`symcep check`, and a seeded sample of the comparison with exact values."""

from types import SimpleNamespace

import numpy as np
import pytest

import symcep
from symcep.cli import main
from symcep.verify import report
from symcep.verify.accuracy import comparisons
from symcep.verify.inputs import random_trial
from symcep.verify.trial import Trial


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["check", *arguments])
    return stop.value.code, *capsys.readouterr()


def test_check_shows_its_three_kinds_of_evidence(capsys):
    status, out, _ = run(capsys, "binomial", "n=12", "p0=0.3", "--designs", "0", "--draws", "2000")
    assert status == 0
    for words in ("proved", "have mass 1", "binomial.log_b01(", "n=12, p0=0.3", "No check failed"):
        assert words in out


@pytest.mark.parametrize(
    ("fault", "shown"),
    [(lambda x: x + 1e-9, "FAILED"), (lambda x: np.nan, "nan"), (lambda x: np.log(0.0), "Warning")],
    ids=["error", "NaN", "warning"],
)
def test_a_fault_in_generated_code_gives_status_1(capsys, monkeypatch, fault, shown):
    right = symcep.derive("exponential_pair").module
    broken = SimpleNamespace(**{**vars(right), "a": lambda: fault(right.a())})
    monkeypatch.setattr(report, "load_module", lambda _: broken)
    status, out, _ = run(capsys, "exponential_pair", "--accuracy", "--designs", "0")
    assert status == 1
    assert shown in next(line for line in out.splitlines() if "exponential_pair.a() gave" in line)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "give one or more models"),
        (("binomial", "--all"), "give one or more models"),
        (("binomal",), "did you mean 'binomial'"),
        (("binomial", "n=0"), "n"),
        (("binomial", "m=3"), "m"),
    ],
)
def test_bad_input_is_refused_before_any_work(capsys, arguments, cause):
    status, out, err = run(capsys, *arguments)
    assert (status, out) == (2, "")
    assert cause in err


@pytest.mark.parametrize(
    "name", ["z_two_sided", "poisson_rate", "normal_variance", "two_normal_priors", "f_test"]
)
def test_generated_code_meets_its_targets_on_a_sample_of_the_domain(name):
    derivation, rng = symcep.derive(name), np.random.default_rng(8)
    trials = [random_trial(derivation.record, derivation.module, rng) for _ in range(2)]
    found = [comparison for trial in trials for comparison in comparisons(trial, rng, 1)]
    assert [comparison.call for comparison in found if comparison.misses] == []
    assert sum(comparison.error >= 0 for comparison in found) > 60


@pytest.mark.parametrize(
    ("function", "fault", "missed"),
    [
        ("critical", lambda f: lambda **k: f(**{**k, "loss_ratio": 7}), "critical.reject"),
        ("test", lambda f: lambda t, **k: f(t, **{**k, "prior_odds10": 7}), "test.error_prob"),
        ("log_b01", lambda f: lambda t, **k: f(t, **k) + 1e-9 * (np.size(t) > 999), "in a batch"),
        ("posterior", lambda f: lambda t, **k: f(t + 1e-7, **k), "posterior.mean"),
        ("region", lambda f: lambda b, **k: f(b * (1 - 1e-6), **k), "region"),
    ],
)
def test_faults_in_weights_regions_and_batches_are_seen(function, fault, missed):
    derivation = symcep.derive("z_two_sided")
    right = vars(derivation.module)
    broken = SimpleNamespace(**{**right, function: fault(right[function])})
    trial = Trial(derivation.record, broken, derivation.record.examples[0])
    found = comparisons(trial, np.random.default_rng(3), 5)
    assert any(comparison.misses and missed in comparison.function for comparison in found)


def test_processes_give_the_same_report(capsys):
    arguments = "exponential_pair", "zellner_g", "--accuracy", "--designs", "0", "--jobs"
    # The errors may differ in their last bit with what a module has cached, so they are left out.
    alone, shared = (
        [line.partition("e-")[0] for line in run(capsys, *arguments, jobs)[1].splitlines()]
        for jobs in "12"
    )
    assert alone == shared
    assert len(alone) > 40

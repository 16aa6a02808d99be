"""The self-check passes right derivations, and catches ones that were broken on purpose."""

import sys
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
import sympy as sp
import sympy.stats as st

import symcep
from symcep.emit.module import load_module
from symcep.symbolic.engine import derive_record
from symcep.symbolic.integration import kernels
from symcep.symbolic.record import Form, Shape, Status, Topic
from symcep.verify import checks, verified
from symcep.verify.findings import Grade
from symcep.verify.long_run import error_rates
from symcep.verify.trial import Trial


def record_of(name):
    return symcep.derive(name).record


def failures(record):
    return {f.check.claim for f in checks.findings(record) if f.outcome.grade is Grade.FAILED}


def altered(record, **functions):
    """The record's module, with some functions replaced."""
    return SimpleNamespace(**{**vars(load_module(record)), **functions})


@pytest.mark.parametrize(
    "name", ["z_two_sided", "negative_binomial", "uniform_pareto", "cauchy_pair", "anova"]
)
def test_every_check_is_settled_and_passes(name):
    assert {f.outcome.grade for f in checks.findings(record_of(name))} == {Grade.PASSED}


def test_a_broken_kernel_rule_stops_the_derivation(monkeypatch):
    # Γ(x) in place of Γ(x + 1), and so on, in every rule that has a gamma function.
    right = kernels.log_gamma
    monkeypatch.setattr(kernels, "log_gamma", lambda x: right(x + 1))
    x = sp.Symbol("x", nonnegative=True, integer=True)
    rate, shape = sp.symbols("rate shape", positive=True)
    model = symcep.Model(
        "broken",
        data=st.Poisson(x, rate),
        null=sp.Eq(rate, 3),
        alternative=st.Gamma(rate, shape, 2),
    )
    with pytest.raises(symcep.ModelError):
        symcep.derive(model)


def test_a_rule_that_is_off_by_a_little_is_named():
    record = record_of("z_two_sided")
    index, step = next((i, s) for i, s in enumerate(record.steps) if s.identities)
    wrong = replace(step.identities[0], right=step.identities[0].right + sp.Rational(1, 10**4))
    steps = (*record.steps[:index], replace(step, identities=(wrong,)), *record.steps[index + 1 :])
    with pytest.raises(symcep.ModelError, match=step.rule):
        verified(replace(record, steps=steps))


def with_law(record, **changes):
    law = replace(record.laws[1], **changes)
    return replace(record, laws=(record.laws[0], law))


def test_a_wrong_constant_in_a_marginal_is_caught():
    record = record_of("z_two_sided")
    broken = with_law(record, log_density=record.laws[1].log_density + sp.Rational(1, 1000))
    assert {"m0 and m1 have mass 1", "B = m0/m1"} <= failures(broken)


def test_the_distribution_function_of_another_law_is_caught():
    record = record_of("exponential_pair")
    x, law = record.statistic.symbol, record.laws[1]
    tails = {f: getattr(law, f).subs(x, x * sp.Rational(101, 100)) for f in ("log_cdf", "log_sf")}
    claims = {"G0 and G1 are the integrals of m0 and m1", "f0* = b·f1*"}
    assert claims <= failures(with_law(record, **tails))


@pytest.mark.parametrize("name", ["z_two_sided", "zellner_g"], ids=["quadrature", "simulation"])
def test_a_consistent_derivation_of_the_wrong_model_is_caught(name):
    record = record_of(name)
    broken = replace(record, alternative=replace(record.alternative, recipes=record.null.recipes))
    assert failures(broken) == {"m0 and m1 follow from the declared laws"}


@pytest.mark.parametrize("shape", [Shape(Form.DECREASING, ()), Shape(Form.PEAK, (sp.Integer(2),))])
def test_a_wrong_shape_is_caught(shape):
    with pytest.raises(symcep.ModelError, match="shape"):
        verified(replace(record_of("z_two_sided"), shape=shape))


def narrow_trough():
    """B has a trough 0.001 wide, narrower than the gaps between the quantiles of either law."""
    x, theta = sp.symbols("x theta", real=True)
    spike = (sp.Rational(1, 1000), sp.Eq(theta, sp.Rational(7, 10)))
    return derive_record(
        symcep.Model(
            "narrow_trough",
            data=st.Normal(x, theta, sp.Rational(1, 10**4)),
            null=st.Normal(theta, 0, 1),
            alternative=symcep.Mixture((1 - spike[0], st.Normal(theta, 0, 2)), spike),
        )
    )


def test_a_turn_between_the_points_of_the_grid_is_caught():
    record = narrow_trough()
    assert not failures(record)
    blind = tuple(replace(law, landmarks=()) for law in record.laws)
    assert "B has the shape claimed" in failures(
        replace(record, laws=blind, shape=Shape(Form.PEAK, None))
    )


def test_a_search_that_misses_a_turn_is_caught(monkeypatch):
    record = narrow_trough()
    careless = load_module(replace(record, shape=Shape(Form.PEAK, (sp.S.Zero,))))
    monkeypatch.setattr(checks, "load_module", lambda _: altered(record, region=careless.region))
    assert "B has the shape claimed" in failures(record)


LAW, TAILS = (
    "the law at an effect is the declared one",
    "the tails at an effect are integrals of the density",
)
NULL, MIXTURE = (
    "the law at the null value is m0",
    "the law at an effect, averaged over the prior, is m1",
)
MASS, PRIOR = "the prior has mass 1", "the prior is the declared one"


def moved(effect, to):
    """The law at an effect, with the effect replaced by a function of it."""
    theta, names = effect.variable.symbol, ("log_density", "log_cdf", "log_sf")
    return replace(effect.law, **{f: getattr(effect.law, f).subs(theta, to(theta)) for f in names})


def doubled_prior(effect):
    return effect.log_prior.subs(effect.variable.symbol, 2 * effect.variable.symbol) + sp.log(2)


def doubled(effect):
    return moved(effect, lambda theta: 2 * theta)


def wrong_tail(name):
    return lambda e: {"law": replace(e.law, **{name: getattr(doubled(e), name)})}


@pytest.mark.parametrize(
    ("name", "changes", "claims"),
    [
        (
            "z_two_sided",
            lambda e: {"law": doubled(e), "log_prior": e.log_prior + 1},
            {LAW, MASS, PRIOR, MIXTURE},
        ),
        # The two faults cancel in the mixture, so only the declaration shows them.
        ("z_two_sided", lambda e: {"law": doubled(e), "log_prior": doubled_prior(e)}, {LAW, PRIOR}),
        ("z_two_sided", lambda e: {"log_prior": doubled_prior(e)}, {PRIOR, MIXTURE}),
        ("z_two_sided", lambda e: {"null_value": sp.Rational(1, 1000)}, {NULL}),
        ("z_two_sided", wrong_tail("log_cdf"), {TAILS}),
        ("z_two_sided", wrong_tail("log_sf"), {TAILS}),
        ("poisson_rate", lambda e: {"law": doubled(e)}, {LAW, NULL, MIXTURE}),
        ("uniform_pareto", lambda e: {"log_prior": e.log_prior + 1e-4}, {MASS, PRIOR, MIXTURE}),
        # H1 is one point, so there is no mixture to show it.
        ("normal_pair", lambda e: {"law": moved(e, lambda d: 2 * d - e.null_value)}, {LAW}),
        # The statistic is built from other laws, so the declaration is simulated.
        ("t_informed", lambda e: {"law": doubled(e), "log_prior": doubled_prior(e)}, {LAW, PRIOR}),
    ],
)
def test_a_wrong_prior_or_law_at_an_effect_is_caught(name, changes, claims):
    record = record_of(name)
    effect = replace(record.effect, posterior=None, **changes(record.effect))
    assert failures(replace(record, effect=effect, examples=record.examples[:1])) == claims


def with_density(posterior, change):
    return {"law": replace(posterior.law, log_density=posterior.law.log_density + change)}


def named_wrongly(posterior):
    (law,) = posterior.statements
    return {"statements": (replace(law, arguments=law.arguments[::-1]),)}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (lambda p: with_density(p, sp.Rational(1, 10**4)), {"Bayes", "mass", "tails", "named"}),
        (lambda p: {"law": replace(p.law, log_sf=p.law.log_cdf)}, {"tails"}),
        (lambda p: {"mean": p.mean * sp.Rational(1001, 1000)}, {"mean"}),
        (lambda p: {"mean": sp.oo}, {"mean"}),
        (named_wrongly, {"named"}),
    ],
)
def test_a_wrong_posterior_is_caught(changes, words):
    record = record_of("binomial")
    posterior = replace(record.effect.posterior, **changes(record.effect.posterior))
    broken = replace(record, effect=replace(record.effect, posterior=posterior))
    found = failures(replace(broken, examples=record.examples[:1]))
    assert all("posterior" in claim for claim in found)
    assert all(any(word in claim for claim in found) for word in words)


def test_a_wrong_closed_form_is_caught():
    record = record_of("hyper_g")
    (formula, closed), *others = record.closed_forms
    wrong = ((formula, closed + sp.Rational(1, 10**4)), *others)
    broken = replace(record, closed_forms=wrong, examples=record.examples[:1])
    assert failures(broken) == {"the closed forms equal their integrals"}


@pytest.mark.parametrize(
    ("function", "claim"), [("psi", "F0(ψ(b)) = 1 − F1(b)"), ("psi_prime", "ψ′ is the slope of ψ")]
)
def test_a_wrong_pairing_is_caught(monkeypatch, function, claim):
    record = record_of("z_one_sided")
    right = getattr(load_module(record), function)
    module = altered(record, **{function: lambda b, **design: 1.001 * right(b, **design)})
    monkeypatch.setattr(checks, "load_module", lambda _: module)
    assert claim in failures(record)


def test_a_partner_beyond_the_doubles_does_not_fail_the_pairing():
    x, rate = sp.symbols("x rate", positive=True)
    prior = st.Gamma(rate, 3, sp.Rational(1, 3))
    hypotheses = {"null": [prior, rate < 3], "alternative": [prior, rate > 3]}
    record = derive_record(symcep.Model("sharp", data=st.Gamma(x, 200, 1 / rate), **hypotheses))
    assert load_module(record).psi(7e-6) == np.inf
    assert failures(record) == set()


def test_a_step_wider_than_the_range_of_b_does_not_fail_a_right_slope():
    x, theta = sp.symbols("x theta", real=True)
    null, narrow = sp.Eq(theta, 0), st.Normal(theta, 0, sp.Rational(1, 50))
    alternative = symcep.Mixture((sp.Rational(9, 10), null), (sp.Rational(1, 10), narrow))
    model = symcep.Model("faint", data=st.Normal(x, theta, 3), null=null, alternative=alternative)
    assert failures(derive_record(model)) == set()


def test_a_step_is_checked_only_if_its_check_was_settled():
    record = record_of("exponential_pair")
    doubted = replace(
        record, steps=tuple(replace(s, status=Status.UNDECIDED) for s in record.steps)
    )
    assert {step.status for step in verified(doubted).steps} == {Status.CHECKED}
    blind = replace(doubted, null=replace(record.null, recipes=()))
    undecided = {s.topic for s in verified(blind).steps if s.status is Status.UNDECIDED}
    assert Topic.MARGINALS in undecided and Topic.SHAPE not in undecided


@pytest.mark.parametrize("name", ["z_two_sided", "binomial", "uniform_pareto", "t_one_sided"])
def test_reported_errors_are_the_long_run_rates(name):
    record = record_of(name)
    trial = Trial(record, load_module(record), record.examples[0])
    groups = list(error_rates(trial, 8000, np.random.default_rng(0)))
    assert {group.hypothesis for group in groups} == {0, 1}
    assert all(group.agrees for group in groups)


def test_the_simulation_sees_errors_that_are_misreported():
    record = record_of("z_two_sided")
    swapped = replace(record, null=replace(record.null, recipes=record.alternative.recipes))
    trial = Trial(swapped, load_module(record), record.examples[0])
    groups = error_rates(trial, 4000, np.random.default_rng(0))
    assert not all(group.agrees for group in groups)


@pytest.mark.parametrize("size", [100, 10_000])
def test_two_distant_peaks_raise_no_false_alarm(size):
    z, theta = sp.symbols("z theta", real=True)
    density = sum(sp.exp(-200 * (theta - mean) ** 2) for mean in (-1, 2)) * sp.sqrt(50 / sp.pi)
    model = symcep.Model(
        "two_peaks",
        data=st.Normal(z, sp.sqrt(size) * theta, 1),
        null=sp.Eq(theta, 0),
        alternative=st.ContinuousRV(theta, density),
    )
    assert failures(derive_record(model)) == set()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no processor timer")
def test_a_check_that_never_ends_is_undecided(monkeypatch):
    monkeypatch.setattr(checks, "_SECONDS", 0.3)
    monkeypatch.setattr(checks.laws, "mass_is_one", lambda _: all(True for _ in count()))
    found = {f.check.claim: f.outcome.grade for f in checks.findings(record_of("exponential_pair"))}
    assert found["m0 and m1 have mass 1"] is Grade.UNDECIDED
    assert found["B = m0/m1"] is Grade.PASSED


def test_hypotheses_that_are_the_same_at_every_example_are_refused(monkeypatch):
    record = record_of("normal_pair")
    same = altered(record, degenerate=lambda **_: True)
    monkeypatch.setattr(checks, "load_module", lambda _: same)
    with pytest.raises(symcep.ModelError, match="identical"):
        verified(record)


def test_a_bayes_factor_that_is_flat_over_the_bulk_raises_no_false_alarm():
    x, theta = sp.symbols("x theta", real=True)
    model = symcep.Model(
        "overlap",
        data=st.Normal(x, sp.sqrt(20) * theta, 1),
        null=[st.Normal(theta, 0, 1), abs(theta) < 2],
        alternative=st.Normal(theta, 0, 1),
    )
    assert not failures(derive_record(model))


def wrong_where(is_wrong, monkeypatch):
    """A z-test with the example n = 40000, whose module has a wrong B at some sample sizes."""

    def load(record):
        right = load_module(record).log_b01
        return altered(record, log_b01=lambda z, n: right(z, n=n) + is_wrong(n))

    monkeypatch.setattr(checks, "load_module", load)
    z, d = sp.symbols("z d", real=True)
    n = sp.Symbol("n", positive=True)
    laws = {"data": st.Normal(z, sp.sqrt(n) * d, 1), "alternative": st.Normal(d, 0, 1)}
    return derive_record(symcep.Model("far", **laws, null=sp.Eq(d, 0), example={n: 40000}))


def test_a_failure_at_a_far_design_costs_only_that_design(monkeypatch):
    module = load_module(verified(wrong_where(lambda n: n < 50, monkeypatch)))
    assert module.log_b01(0, n=40000) == pytest.approx(np.log(40001) / 2, rel=1e-12)
    with pytest.raises(ValueError, match="n"):
        module.log_b01(0, n=20)


def test_a_failure_at_the_example_costs_the_model(monkeypatch):
    with pytest.raises(symcep.ModelError, match="B = m0/m1"):
        verified(wrong_where(lambda n: n > 1000, monkeypatch))

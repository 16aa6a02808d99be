"""The other rules, prior odds and losses, and Lindley's and Louis's comments."""

import numpy as np
import pytest
from scipy import stats

import symcep
from symcep.analysis.theory.level_sets import LevelPoints
from symcep.analysis.theory.modules import load
from symcep.analysis.theory.study import Study
from tests.theory.figures import paper, rounded


def test_table_1():
    found = symcep.compare_rules("z_two_sided", [0, 1, 1.5, 1.96, 3, 4], effect=1, n=20)
    accept, neither, reject = "accept", "no decision", "reject"
    assert {name: list(rule.decision) for name, rule in found.rules.items()} == {
        "T1*": [accept, accept, neither, reject, reject, reject],
        "T2*": [accept, accept, reject, reject, reject, reject],
        "Bayes": [accept, accept, accept, reject, reject, reject],
        "classical": [accept, accept, accept, reject, reject, reject],
        "p-value": [neither, neither, neither, reject, reject, reject],
    }
    reports = [0.135078, 0.202785, np.nan, 0.495709, 0.073546, 0.002604]
    assert found.rules["T1*"].report == pytest.approx(reports, abs=5e-7, nan_ok=True)
    assert found.rules["T2*"].reject_at == rounded(2.553114)
    assert found.rules["T2*"].report[2] > 0.5
    assert found.rules["classical"].report == pytest.approx([0.006] * 3 + [0.05] * 3, abs=1e-6)
    assert found.conditioning_statistic[1] == rounded(0.2263903)
    assert [found.disagreement.c0, found.disagreement.c1] == rounded([0.9830490, 5.918856])


def test_the_papers_classical_figures():
    for design, z, p in paper("p_value"):
        assert symcep.compare_rules("z_two_sided", z, **design).rules["p-value"].report == p
    for design, level, cut in paper("classical_cut_at_alpha"):
        rule = symcep.compare_rules("z_two_sided", level=level, **design).rules["classical"]
        assert rule.reject.lower[1] == cut
    for design, effect, error in paper("classical_type2_error_at_theta"):
        rule = symcep.compare_rules("z_two_sided", effect=effect, **design).rules["classical"]
        assert rule.probabilities.at_effect.accept == error
    designs, _, quantiles = zip(*paper("t_quantile"), strict=True)
    module, n = load("multisample"), [design["n"] for design in designs]
    cuts = module.region(module.cdf0_inverse(0.05, n=n), n=n).lower[:, 0]
    assert tuple(np.sqrt(cuts)) == quantiles


def test_illustration_3_from_its_summaries():
    ((_, _, statistic),) = paper("statistic_from_printed_summaries")
    spreads = np.sqrt([26.65 / 12, 21.56 / 12])
    result = symcep.ttest_ind_from_stats(30.59, spreads[0], 13, 27.78, spreads[1], 13)
    assert result.statistic**2 == statistic


def test_example_2():
    found = symcep.compare_rules("exponential_pair", level=0.25)
    classical = found.rules["classical"].probabilities
    assert [(classical.null.reject,), (classical.alternative.accept,)] == [
        tuple(value for *_, value in paper(name)) for name in ("cdf0", "one_minus_cdf1")
    ]
    assert found.rules["T2*"].probabilities.null.reject == paper("cdf0_at_c")[0][2]
    assert symcep.evidence_range("exponential_pair").largest_b01 == paper("largest_b01")[0][2]
    for quantity, cut in (("cdf0_inverse", "c0"), ("one_minus_cdf1_inverse", "c1")):
        for _, level, value in paper(quantity):
            gap = symcep.compare_rules("exponential_pair", level=level).disagreement
            assert getattr(gap, cut) == value


@pytest.mark.parametrize(("level", "between"), [(0.05, "keep"), (0.6, "reject")])
def test_two_statisticians(level, between):
    gap = symcep.compare_rules("exponential_pair", level=level).disagreement
    c0, c1 = 2 * level**0.5, 2 * (1 - level)
    assert gap.between == between
    assert [gap.null, gap.alternative] == pytest.approx([abs(c1**2 - c0**2) / 4, abs(c1 - c0) / 2])
    closed = symcep.compare_rules("exponential_pair", level=(3 - 5**0.5) / 2).disagreement
    assert closed.c0 == pytest.approx(closed.c1)


def test_conditioning_on_the_ancillary_distance_from_1():
    study, b = Study.of("exponential_pair", {}), 0.3
    sets = {x: LevelPoints.bounding(study, study.region(x), np.log(x)) for x in (b, 2 - b)}
    null, other = (
        [np.exp(level_set.log_density(truth)) / x for x, level_set in sets.items()]
        for truth in ("H0", "H1")
    )
    assert [null[0] / sum(null), other[1] / sum(other)] == pytest.approx([b / 2, 0.5])


@pytest.mark.parametrize(
    ("level", "size", "accepted"), [(0.05, 22, 0), (22 / 1024, 22, 0), (0.1, 22, 1), (0.001, 0, 0)]
)
def test_a_discrete_classical_test_keeps_its_size(level, size, accepted):
    found = symcep.compare_rules("binomial", [1, 2, 5], level=level, n=10, p0=0.5)
    assert "T2*" not in found.rules
    assert found.rules["classical"].probabilities.null.reject == pytest.approx(size / 1024)
    assert found.rules["p-value"].report[1] == pytest.approx(stats.binomtest(2, 10).pvalue)
    assert found.disagreement.c1 == pytest.approx(11 * 252 / 1024 if accepted else np.inf)


@pytest.mark.parametrize(
    ("odds", "loss", "expected"),
    [
        (0.25, 1, [0.25, 6.257713, 0.1717953, 0.8182798, 0.2857835]),
        (0.5, 1, [0.5, 5.753164, 0.3605209, 0.6172449, 0.2206401]),
        (1, 1, [1, 3.259615, 0.7605981, 0.1883451, 0.09362259]),
        (2, 1, [3.973069e-5, 2, 0.8775311, 0.1224682, 0.3706273]),
        (4, 1, [2.161911e-16, 4, 0.6739463, 0.3260537, 0.7096142]),
        (1, 0.25, [0.25, 3.895576, 0.6871811, 0.3028940, 0.1875673]),
        (1, 4, [0.1856994, 4, 0.6739463, 0.3189945, 0.2041545]),
    ],
)
def test_prior_odds_and_losses(odds, loss, expected):
    module, options = load("z_two_sided"), {"n": 20, "prior_odds10": odds, "loss_ratio": loss}
    test = module.critical(**options)
    assert [test.r, test.a, test.u_star, test.no_decision0, test.no_decision1] == rounded(expected)
    result = module.test([12, 0], **options)
    assert list(result.decision) == ["reject", "accept"]
    assert result.error_probability == pytest.approx([result.b01[0], odds] / (result.b01 + odds))
    chances = symcep.decision_probabilities("z_two_sided", **options)
    assert [odds * chances.alternative.reject, chances.null.accept] == rounded([expected[2]] * 2)


def test_a_statistic_at_a_jump_of_b_has_one_decision():
    design = {"n": 5, "theta0": 1, "prior_minimum": 0.5, "prior_shape": 1}
    found = symcep.compare_rules("uniform_pareto", [1, 1.001], **design)
    for name in ("T1*", "Bayes", "classical"):
        assert list(found.rules[name].decision) == ["accept", "reject"]


def test_nothing_is_decided_if_the_bayes_cut_is_above_every_b():
    assert symcep.decision_probabilities("z_two_sided", n=20, loss_ratio=7).null.no_decision == 1


def test_lindleys_interval():
    rule = symcep.bayes_rule(undecided_losses=(0.2, 0.2))
    assert [rule.reject_at, rule.accept_at] == pytest.approx([0.25, 4])
    found = symcep.compare_rules("z_two_sided", [0, 1, 3], n=20, undecided_losses=(0.2, 0.2))
    assert list(found.rules["Lindley"].decision) == ["accept", "no decision", "reject"]


def test_the_bayes_rule_has_the_least_expected_loss():
    rng = np.random.default_rng(5)
    for odds, loss, wait0, share in rng.uniform([0.2, 0.2, 0, 0], [5, 5, 1, 1], (50, 4)):
        rule = symcep.bayes_rule(
            prior_odds10=odds, loss_ratio=loss, undecided_losses=(wait0, share * loss)
        )
        b = np.exp(rng.normal(0, 2, 100))
        p1 = odds / (b + odds)
        best = np.argmin([1 - p1, wait0 * (1 - p1) + share * loss * p1, loss * p1], axis=0)
        assert (best == (b > rule.reject_at) * 1 + (b >= rule.accept_at)).all()
        assert ((best == 0) == (p1 >= rule.reject_posterior1)).all()


def test_clarkes_loss_threshold():
    assert symcep.bayes_rule(loss_ratio=1 / 19).reject_posterior1 == pytest.approx(19 / 20)


def test_the_papers_conditioning_is_not_ancillary():
    assert not symcep.ancillarity("z_two_sided", n=20)
    assert not symcep.ancillarity("exponential_pair")


def test_louis():
    even = symcep.calibrated_test("z_two_sided", prior_null=0.5, n=20)
    assert even.reject.lower[1] ** 2 == rounded(9.842511)
    assert even.size == pytest.approx(stats.chi2.sf(9.842511, 1), rel=1e-6)
    calibrated = symcep.calibrated_test("z_two_sided", n=20)
    assert [calibrated.prior_null, calibrated.size] == rounded([0.05081835, 0.05])
    best = symcep.calibrated_test("z_two_sided", over="k", n=20)
    assert [best.prior_null, best.design["k"]] == rounded([0.1000530, 0.1420729])
    for design, z, prior in paper("prior_h0_for_posterior_0.05"):
        size = 2 * stats.norm.sf(z)
        assert symcep.calibrated_test("z_two_sided", size=size, **design).prior_null == prior


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: symcep.bayes_rule(undecided_losses=(1, 0.2)), "less than a wrong one"),
        (lambda: symcep.bayes_rule(undecided_losses=(0, 0.2)), "positive"),
        (lambda: symcep.bayes_rule(undecided_losses=0.2), "two numbers"),
        (lambda: symcep.bayes_rule(prior_odds10=np.inf), "finite"),
        (lambda: symcep.compare_rules("z_two_sided", level=5, n=20), "level"),
        (lambda: symcep.calibrated_test("binomial", n=3, p0=0.5), "size as small"),
        (lambda: symcep.calibrated_test("z_two_sided", over="n"), "whole number|no best"),
        (lambda: symcep.calibrated_test("z_two_sided", over="k", size=0.5, n=20), "no best k"),
        (lambda: symcep.calibrated_test("z_two_sided", prior_null=0.5, size=0.1, n=2), "fixes"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_no_scale_is_sought_for_a_discrete_test():
    with pytest.raises(ValueError, match="jumps"):
        symcep.calibrated_test("binomial", n=20, p0=0.5, over="prior_a")

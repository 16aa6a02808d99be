"""The tests of two proportions, of counts in categories and of contingency tables."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import symcep
from symcep import contingency_test, multinomial_test, proportions_test

TABLE = [[10, 5, 5], [4, 8, 13]]
GRADES = pd.DataFrame(
    TABLE, pd.Index(["new", "old"], name="arm"), pd.Index(["low", "mid", "high"], name="grade")
)


@pytest.mark.parametrize(
    ("result", "log_b01", "a", "composite"),
    [
        (lambda: proportions_test(12, 17, 6, 20), -2.002463746, 2.146529177, True),
        (lambda: multinomial_test([14, 8, 8]), 1.506016627, 3.570553781, False),
        (lambda: contingency_test(TABLE), -1.34253624, 2.301477205, True),
    ],
)
def test_known_values_and_the_label_of_a_composite_null(result, log_b01, a, composite):
    found = pickle.loads(pickle.dumps(result()))
    assert [found.log_b01, found.a] == pytest.approx([log_b01, a], 1e-9)
    assert found.to_dict()["null_averaged"] == composite
    assert all(("average over" in text) == composite for text in (found.methods(), repr(found)))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("correction", [True, False])
def test_the_classical_results_are_scipys(seed, correction):
    rng = np.random.default_rng(seed)
    table, p = rng.integers(1, 30, (2 + seed % 2, 2 + seed // 2)), rng.dirichlet([5] * 4)
    found, right = contingency_test(table, correction), stats.chi2_contingency(table, correction)
    assert [*found, found.df] == pytest.approx([*right[:3]])
    assert found.expected == pytest.approx(right.expected_freq)
    assert found.effect_size == pytest.approx(stats.contingency.association(table))
    (k1, rest1), (k2, rest2) = square = table[:2, :2]
    counts, right = (k1, k1 + rest1, k2, k2 + rest2), stats.chi2_contingency(square, correction)
    assert [*proportions_test(*counts, correction=correction)] == pytest.approx([*right[:2]])
    side = "greater" if k1 * rest2 > k2 * rest1 else "less"
    assert proportions_test(*counts, side, correction=correction).pvalue == pytest.approx(
        right.pvalue / 2
    )
    cells = square.ravel()
    assert [*multinomial_test(cells, p)] == pytest.approx([*stats.chisquare(cells, p * sum(cells))])


def test_default_priors_are_centred_as_for_one_proportion():
    one, two = symcep.binomtest(9, 200, 0.02), multinomial_test([9, 191], [0.02, 0.98])
    assert [two.log_b01, two.r, two.a] == pytest.approx([one.log_b01, one.r, one.a])
    assert multinomial_test([3, 4, 5], [0.2, 0.3, 0.5]).design["prior_a"] == pytest.approx(
        [1, 1.5, 2.5]
    )
    centred = proportions_test(30, 400, 21, 250, baseline=0.05).design
    assert [centred["prior_a"], centred["prior_b"]] == pytest.approx([1, 19])


def test_two_proportions_are_a_table_and_their_sides_average_to_the_whole():
    sides = [proportions_test(12, 17, 6, 20, side).bf10 for side in ("greater", "less")]
    assert sides[0] > sides[1]
    assert np.mean(sides) == pytest.approx(contingency_test([[12, 5], [6, 14]]).bf10)


def test_confidence_intervals():
    # Newcombe (1998), table II, method 10.
    assert proportions_test(56, 70, 48, 80).confidence_interval() == pytest.approx(
        (0.0524, 0.3339), abs=5e-5
    )
    close = multinomial_test([12, 10, 12, 11, 14, 12])
    assert close.effect_interval() == (0, close.effect_size)
    for scale in (1, 10**6):
        result = multinomial_test(np.array([30, 10, 8]) * scale)
        noncentrality = result.n * np.square(result.effect_interval())
        tails = stats.ncx2.sf(result.statistic, 2, noncentrality)
        assert tails == pytest.approx([0.025, 0.975], 1e-5)


@pytest.mark.parametrize("side", ["two-sided", "greater", "less"])
def test_the_posterior_of_a_difference(side):
    first, second = stats.beta(13, 6), stats.beta(7, 15)
    y, weights = (np.array(x) / 2 for x in np.polynomial.legendre.leggauss(40))

    def density(d):
        x = max(-d, 0) + (1 - abs(d)) * (y + 0.5)
        return (1 - abs(d)) * weights @ (first.pdf(x + d) * second.pdf(x))

    def integral(f, low, high):
        return integrate.quad(f, low, high, points=[0], epsabs=0, epsrel=1e-10)[0]

    low, high = {"two-sided": (-1, 1), "greater": (0, 1), "less": (-1, 0)}[side]
    law, mass = proportions_test(12, 17, 6, 20, side).posterior, integral(density, low, high)
    end = law.interval(0.9)[0]
    assert law.support() == (low, high)
    assert [integral(density, low, end) / mass, law.cdf(end)] == pytest.approx([0.05] * 2, 1e-8)
    assert law.pdf(end) == pytest.approx(density(end) / mass, 1e-9)
    assert law.mean() == pytest.approx(integral(lambda d: d * density(d), low, high) / mass, 1e-8)


def test_the_posterior_of_a_difference_in_a_large_study_is_nearly_normal():
    law = proportions_test(10**6, 10**7, 10**6 + 9000, 10**7).posterior
    deviation = np.sqrt((0.1 * 0.9 + 0.1009 * 0.8991) / 10**7)
    assert law.interval(0.95) == pytest.approx(stats.norm.interval(0.95, -9e-4, deviation), 1e-5)


def test_the_posterior_of_each_cell_is_a_margin_of_the_dirichlet_law():
    shapes = np.add(TABLE, 2)
    right = stats.beta(shapes, shapes.sum(1, keepdims=True) - shapes)
    law = contingency_test(TABLE, prior_a=2).posterior
    assert np.array([*law.interval(0.9), law.mean()]) == pytest.approx(
        np.array([*right.interval(0.9), right.mean()])
    )
    assert multinomial_test([3, 4, 5], [0.2, 0.3, 0.5]).posterior.mean() == pytest.approx(
        np.array([4, 5.5, 7.5]) / 17
    )


def test_a_level_withholds_a_weak_decision():
    assert contingency_test(TABLE, level=[0.05, 0.25]).decision.tolist() == [
        "no decision",
        "reject",
    ]


def test_a_batch_agrees_with_its_tests_and_flags_those_that_fail():
    tables = np.array([TABLE, [[0, 0, 0], [1, 2, 3]], [[1, 2, np.nan], [1, 2, 3]], [[1, 0, 9]] * 2])
    batch = contingency_test(tables, invalid="flag").to_dict()
    assert list(batch["status"][1:3]) == [
        "row 1 of the table is all zeros",
        "a count is missing (NaN)",
    ]
    for place in (0, 3):
        single = contingency_test(tables[place]).to_dict()
        assert {name: values[place] for name, values in batch.items()} == pytest.approx(single)
    pairs = proportions_test([12, 30, 3], [17, 20, 0], 6, 20, invalid="flag")
    assert pairs.log_b01 == pytest.approx([-2.002463746, np.nan, np.nan], nan_ok=True)


def test_a_result_does_not_change_with_the_callers_array():
    counts = np.array([14.0, 8, 8])
    result = multinomial_test(counts)
    counts[0] = 1
    assert result.statistic == pytest.approx(2.4) and result.descriptives[0].events == 14


def test_large_studies_decide_and_say_that_their_limits_are_bounds():
    table = np.random.default_rng(0).multinomial(2000, [0.05, 0.1, 0.15, 0.2, 0.2, 0.3], 5)
    for result, decision in (
        (contingency_test(table), "accept"),
        (proportions_test(10**6, 10**7, 10**6 + 9000, 10**7), "reject"),
    ):
        assert result.decision == decision and result.to_dict()["bounded"]
        assert "are bounds" in " ".join(repr(result).split()) and "bounds" in result.methods()


@pytest.mark.parametrize(
    ("result", "name"),
    [
        (lambda: proportions_test(3, 9, 8, 10, "less", names=["new", "old"]), "new minus old"),
        (lambda: multinomial_test(GRADES.loc["new"], [0.2, 0.3, 0.5]), "the probability of low"),
        (lambda: contingency_test(GRADES), "low in new"),
    ],
)
def test_a_report_has_the_users_names_and_four_plots(result, name):
    from matplotlib.figure import Figure

    page = result().page()
    assert name in page.methods
    assert list(page.plots) == ["data", "regions", "posterior", "sensitivity"]
    for draw in page.plots.values():
        assert draw(Figure().add_subplot()).has_data()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: proportions_test(11, 10, 1, 10), "k1, the successes, must not exceed n1"),
        (lambda: proportions_test(1, 10, 0, 0), "n2 must be at least 1"),
        (lambda: proportions_test(0.3, 10, 1, 10), "k1 must be a whole number"),
        (lambda: proportions_test(1, 9, 1, 9, baseline=0.1, prior_a=2), "not both"),
        (lambda: multinomial_test([5]), "two or more categories"),
        (lambda: multinomial_test([0, 0]), "too few observations"),
        (lambda: multinomial_test([3, -4]), "not a whole number"),
        (lambda: multinomial_test([3, 4], [0.5, 0.4]), "must add up to 1, not 0.9"),
        (lambda: multinomial_test([3, 4], [1, 0]), "above 0"),
        (lambda: multinomial_test([3, 4], [0.5, 0.4, 0.1]), "p has 3 values, but there are 2"),
        (lambda: multinomial_test(GRADES.sum(), GRADES.sum()[::-1] / 45), "not in the same order"),
        (lambda: contingency_test([1, 2, 3]), "at least 2 by 2"),
        (lambda: contingency_test(GRADES.mul([1, 0], axis=0)), r"row 2 \(old\) .* all zeros"),
        (lambda: contingency_test(GRADES.assign(All=GRADES.sum(axis=1))), "'All' holds the totals"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()

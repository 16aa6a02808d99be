"""The share of true nulls, local false discovery rates and q-values of a batch."""

import numpy as np
import pandas
import polars
import pytest
from pytest import approx
from scipy import optimize, stats

import symcep


@pytest.fixture
def genes():
    values = np.random.default_rng(3).normal(size=(60, 12))
    values[:15] += 1.5
    return pandas.DataFrame(values, [f"gene {number}" for number in range(60)])


def test_the_estimates_are_those_of_the_normal_mixture():
    rng = np.random.default_rng(2)
    errors = rng.uniform(0.2, 1, 300)
    estimates = rng.normal(0, np.hypot(errors, 2 * (rng.random(300) < 0.3)))
    null, real = (stats.norm.pdf(estimates, 0, np.hypot(errors, scale)) for scale in (0, 2))
    share = optimize.brentq(lambda x: np.sum((null - real) / (x * null + (1 - x) * real)), 0, 0.99)
    local = share * null / (share * null + (1 - share) * real)
    result = symcep.ztest_from_estimate(estimates, errors, 2)
    assert result.b01 == approx(null / real) and result.null_share == approx(share)
    assert result.local_fdr == approx(local)
    assert result.qvalue == approx([local[local <= x].mean() for x in local])


def test_qvalues_hold_when_the_prior_is_right():
    rng = np.random.default_rng(4)
    null = rng.random(100_000) < 0.8
    values = rng.normal(size=(12, 100_000)) + ~null * rng.standard_cauchy(100_000)
    result = symcep.ttest_1samp(values, 0)
    assert result.null_share == approx(0.8, abs=0.005)
    for q in (0.01, 0.05, 0.2):
        chosen = null[result.qvalue <= q]
        assert chosen.mean() == approx(q, abs=3.5 * np.sqrt(q / len(chosen)))


def test_outcomes_in_rows_keep_their_labels_and_a_bad_one_is_left_out(genes):
    expected = symcep.ttest_1samp(genes[1:], 0, axis=1)
    genes.iloc[0] = 1
    table = symcep.ttest_1samp(genes, 0, axis=1, invalid="flag").to_frame().set_index("outcome")
    assert table.index.equals(genes.index) and np.isnan(table.qvalue_estimate["gene 0"])
    assert table.qvalue_estimate[1:].to_numpy() == approx(expected.qvalue)


def test_a_polars_frame_names_the_outcomes_by_its_columns(genes):
    result = symcep.ttest_1samp(polars.DataFrame(genes.T.to_dict("list")), 0)
    assert result.to_dict()["outcome"].tolist() == genes.index.tolist()


@pytest.mark.parametrize(("t", "share"), [(0, 1), (1e40, 0)])
def test_the_share_may_be_at_either_end(t, share):
    result = symcep.ttest_from_t(t + np.linspace(0, 0.1, 20) * max(t, 1), 30)
    assert result.null_share == share and (result.qvalue == share).all()


def test_a_few_tests_or_one_under_many_priors_are_no_screen():
    for t, scale in (([1, 2, 3], 1), (2, np.linspace(0.5, 2, 30))):
        result = symcep.ttest_from_t(t, 20, prior_scale=scale)
        assert "q-value" not in str(result)
        with pytest.raises(ValueError, match="at least 10 outcomes"):
            _ = result.qvalue


def test_a_report_labels_the_estimates_and_leads_with_the_strongest(genes, tmp_path):
    result = symcep.ttest_1samp(genes, 0, axis=1)
    result.report(tmp_path / "screen.md")
    text = (tmp_path / "screen.md").read_text(encoding="utf-8")
    assert "q-value (est.)" in text and "and not error probabilities" in text
    assert f"---|\n| {genes.index[result.b01.argmin()]} | reject" in text
    assert (tmp_path / "screen-screen.png").exists()

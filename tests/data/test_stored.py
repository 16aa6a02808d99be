"""Results that version 0.2.0 pickled load whole: one of each kind, before and after printing."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from symcep.analysis.figures import new_figure

KINDS = (
    *("ttest_rel", "ttest_ind", "informed", "flagged", "no result", "ztest", "f_oneway"),
    *("pearsonr", "regression", "variance_test", "variance_ratio_test", "binomtest", "counts"),
    *("poisson_test", "poisson_ratio_test", "fisher_exact"),
)


@pytest.fixture(scope="module")
def stored():
    return pickle.loads(Path(__file__).with_name("results_0_2_0.pickle").read_bytes())


@pytest.mark.parametrize("state", ["unread", "read"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_result_has_its_fields(stored, kind, state):
    result, fields = stored[kind][state], stored[kind]["fields"]
    found = {name: np.asarray(value).tolist() for name, value in result.to_dict().items()}
    assert found.keys() == fields.keys()
    for name, value in fields.items():
        is_number = np.asarray(value).dtype.kind == "f"
        assert found[name] == (approx(value, rel=1e-9, nan_ok=True) if is_number else value), name
    interval = np.array(stored[kind]["interval"])
    assert np.array(result.confidence_interval()) == approx(interval, rel=1e-9, nan_ok=True)
    assert result.question.title in str(result) and result._repr_html_()
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_a_stored_result_keeps_its_prior_and_its_methods(stored):
    result = stored["binomtest"]["read"]
    assert "Beta(1, 1)" in result.methods()
    assert result.sensitivity([1]).log_b01 == approx([stored["binomtest"]["fields"]["log_b01"]])
    assert result.plot(new_figure().add_subplot()).lines


@pytest.mark.parametrize("kind", ["ttest_ind", "pearsonr", "f_oneway", "poisson_ratio_test"])
def test_a_stored_result_gains_a_posterior_and_draws_its_report(stored, kind):
    result = stored[kind]["read"]
    assert "credible interval" in result.methods()
    for draw in result.page().plots.values():
        assert draw(new_figure().add_subplot()).lines

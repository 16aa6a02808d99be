"""Results survive a pickle, a later release and a stream that has only ASCII."""

import dataclasses
import importlib
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from sympy import Eq, Symbol, sqrt, symbols
from sympy.stats import Normal

import symcep


def declared(prior_mean=0):
    z, mu = symbols("z mu", real=True)
    n, tau = Symbol("n", positive=True, integer=True), Symbol("τ", positive=True)
    data, prior = Normal(z, sqrt(n) * mu, 1), Normal(mu, prior_mean, tau)
    return symcep.derive(symcep.Model("mine", data=data, null=Eq(mu, 0), alternative=prior))


@pytest.fixture(scope="module")
def derivation():
    return declared()


def results(model, design):
    """One of each kind that holds on to its model, with something that only the model can tell."""
    half = 0.5
    fixed, test = design | {"n": 20}, symcep.sequential(model, max_n=12, effect=0.5, **design)
    return [
        (symcep.plan(model, effect=0.5, size="m", n=lambda m: m // half, **design), "at", 30),
        (test, "cdf0", 2),
        (test.monitor().update([0.5, 1]), "update", [2, 1, 2]),
        (symcep.compare_rules(model, [1, 3], **fixed), "__repr__"),
        (symcep.calibrated_test(model, **fixed), "__repr__"),
        (symcep.conditional_errors(model, 1, **fixed), "type2_error", 0.5),
        (symcep.spike_and_slab(model, 3, **fixed), "density", 0.5),
    ]


def readings(found):
    return [(str(result), str(getattr(result, name)(*at))) for result, name, *at in found]


def test_results_of_any_kind_of_model_cross_to_another_process(derivation, tmp_path, monkeypatch):
    path, *_ = derivation.write(tmp_path / "plain", formats=())
    standalone, *_ = derivation.write(tmp_path / "alone", standalone=True, formats=())
    monkeypatch.syspath_prepend(path.parent)
    models = derivation, path, standalone, importlib.import_module("mine")
    found = results("z_two_sided", {})
    for model in models:
        found += results(model, {"τ": 1})
    # Another model of the same name must not take the first one's place.
    assert declared(prior_mean=1).module
    data = pickle.dumps(pickle.loads(pickle.dumps(found)))
    del sys.modules["mine"]
    code = (
        "import pickle, sys\n"
        "for result, name, *at in pickle.load(sys.stdin.buffer):\n"
        "    print(result); print(getattr(result, name)(*at))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], input=data)
    expected = [line for pair in readings(found) for text in pair for line in text.splitlines()]
    assert printed.decode("ascii").splitlines() == expected
    assert "tau=1" in printed.decode("ascii")


def test_a_plan_opens_where_its_functions_cannot_run():
    found = symcep.plan("binomial", effect=0.7, p0=0.5, size="m", n=lambda m: 2 * m)
    loaded = pickle.loads(pickle.dumps(found))
    loaded._path.tied["n"] = dataclasses.replace(loaded._path.tied["n"], python=(3, 2))
    assert loaded == found
    assert loaded.to_dict() == found.to_dict()
    with pytest.raises(ValueError, match=r"Python 3\.2"):
        loaded.at(10)


def test_results_pickled_by_release_0_2_0_load_whole():
    stored = Path(__file__).with_name("results_0_2_0.pickle").read_bytes()
    data, contents, texts = pickle.loads(stored)
    found = pickle.loads(data)
    assert len({type(result) for result in found}) == 10
    assert [result.to_dict() for result in found] == contents
    assert list(map(str, found)) == texts
    assert list(found[2].rules["T1*"].reject.contains([2, 3])) == [True, False]
    assert found[9].plot(Figure().add_subplot()).get_title().endswith("p = 0.05")

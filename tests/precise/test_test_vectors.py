"""`symcep test-vectors`."""

import csv
import json
import sys
from fractions import Fraction
from math import comb

import mpmath
import pytest

from symcep.cli import main

MODEL = '''"""Ünïcode."""
from sympy import Eq, Symbol
from sympy.stats import Normal
from symcep import Model

x, mean, value = Symbol("x", real=True), Symbol("mean", real=True), Symbol("value", positive=True)
model = Model("mine", data=Normal(x, mean, 1), null=Eq(mean, 0), alternative=Normal(mean, 0, value))
'''


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(["test-vectors", *line.split(), "--jobs", "1"])
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        if status:
            return err
        table, described = (tmp_path / name for name in out.split())
        rows = list(csv.DictReader(table.read_text().splitlines()))
        return rows, json.loads(described.read_text())

    return run


def _is_double(text):
    return Fraction(text) == Fraction(float(text))


def test_binomial_vectors_are_the_nearest_doubles_to_the_fractions(run):
    rows, described = run("binomial")
    assert [row["value"] for row in rows] == [x["value"] for x in described["vectors"]]
    assert all(row["proved"] == "true" for row in rows) and {"1", "10000"} < {r["n"] for r in rows}
    assert all(_is_double(row[name] or "0") for row in rows for name in ("p0", "prior_a", "at"))
    assert "no test" in described["omitted"][0]["note"]
    assert (
        "Binomial(" in described["model"]["source"] and "Beta" in described["model"]["definition"]
    )
    pvalues = [row for row in rows if row["quantity"] == "pvalue"]
    assert len(pvalues) > 5
    for row in pvalues:
        tail = (comb(20, k) for k in range(21) if abs(k - 10) >= abs(int(row["at"]) - 10))
        assert float(row["double"]) == sum(tail) / 2**20


@mpmath.workdps(80)
def test_a_users_design_is_rounded_to_doubles_and_the_outputs_belong_to_those(run, tmp_path):
    (tmp_path / "mine.py").write_text(MODEL, encoding="utf-8")
    rows, described = run("mine.py value=0.3 --digits 30")
    assert described["model"]["source"] == MODEL
    logs = [row for row in rows if row["quantity"] == "log_b01"]
    assert max(float(row["at"]) for row in logs) > 1e6
    for row in logs:
        assert Fraction(row["value_"]) == Fraction(0.3) and _is_double(row["at"])
        variance, x = 1 + mpmath.mpf(0.3) ** 2, mpmath.mpf(row["at"])
        truth = (mpmath.log(variance) - x**2 * (1 - 1 / variance)) / 2
        assert float(row["double"]) == float(truth)
        assert mpmath.mpf(row["value"]) == mpmath.mpf(mpmath.nstr(truth, 30))


def test_probabilities_in_a_design_still_add_up_to_one(run):
    rows, described = run("multinomial n=6 p0=0.1,0.2,0.7")
    shares = described["vectors"][0]["design"]["p0"]
    assert sum(map(Fraction, shares)) == 1 and all(map(_is_double, shares))
    assert all(row["proved"] == "true" for row in rows) and not described["omitted"]


def test_without_python_flint_nothing_is_called_proved(run, monkeypatch):
    for name in [name for name in sys.modules if ".balls" in name or ".certify" in name]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "flint", None)
    rows, _ = run("exponential_pair")
    assert all(row["proved"] == "false" and "python-flint" in row["note"] for row in rows)


def test_only_its_own_files_are_written_over(run, tmp_path):
    mine = tmp_path / "exponential_pair_vectors.csv"
    mine.write_text("mine")
    assert "did not generate" in run("exponential_pair", 2) and mine.read_text() == "mine"
    mine.unlink()
    assert run("exponential_pair") == run("exponential_pair")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("binomial n=5 p0=2", "needs p0 < 1"),
        ("binomial --digits 10", "at least 25"),
        ("binomial n=1:2000 p0=0.5", "the most is 1,000"),
        ("z_two_sided n=5 k=1e400", "range of doubles"),
        ("z_two_sided n=5 k=1e-400", "range of doubles"),
    ],
)
def test_bad_input_writes_nothing(run, tmp_path, line, message):
    assert message in run(line, 2) and not list(tmp_path.iterdir())

"""`symcep value` and `symcep table`."""

import csv
import io
import shutil

import pytest

import symcep
from symcep.cli import main, table_rows
from symcep.cli.table_lists import read_list
from symcep.emit.pdf import compile_pdf
from tests.precise.support import rounded
from tests.reference import rows

MODEL = """
from sympy import Eq, Symbol
from sympy.stats import Normal
from symcep import Model

x, mean = Symbol("x_%", real=True), Symbol("mean", real=True)
sigma = Symbol("σ", positive=True)
model = Model("mine", data=Normal(x, mean, 1), null=Eq(mean, 0), alternative=Normal(mean, 0, sigma))
"""


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return (out, err) if status == 0 else err

    return run


def test_value_prints_the_number_alone(run):
    assert run("value exponential_pair a --digits 20") == ("1.4142135623730950488\n", "")
    assert run("value exponential_pair cdf0 --at 1e-300 --digits 3")[0] == "2.50e-601\n"
    assert run("value z_two_sided log_b01 n=1 k=7/3 --at -2 --digits 4")[0] == "-0.7980\n"
    assert run("value exponential_pair a --digits 5 --certify")[0] == "[1.4141, 1.4143]\n"


def test_value_shows_exact_answers_exactly(run):
    assert run("value binomial a n=10 p0=0.5") == ("2.70703125\n", "")
    assert run("value binomial cdf1 n=10 p0=0.5 --at 1 --digits 4") == (
        "0.5455\n",
        "exactly 6/11\n",
    )
    assert run("value binomial cdf1 n=10 p0=0.5 --at 1 --fraction")[0] == "6/11\n"
    assert run("value binomial r n=2 p0=0.5")[0] == "-inf\n"


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1, 2,5:15:5", "1 2 5 10 15"),
        ("0.1:0.35:0.1", "0.1 0.2 0.3"),
        ("1:0:-1/3", "1 2/3 1/3 0"),
        ("10:1e4:x10", "10 100 1000 10000"),
    ],
)
def test_lists_and_ranges_are_exact(text, values):
    assert read_list("n", text) == values.split()


def test_a_two_way_table_is_the_papers(run):
    out, _ = run("table anova a n=2:4 p=2:10:2 --across p --digits 4")
    found = {row["n"]: row for row in csv.DictReader(io.StringIO(out))}
    cells = [
        r for r in rows("paper_tables") if r["source"] == "Table 5" and r["design"]["n"] in found
    ]
    assert len(cells) == 15
    for cell in cells:
        text = found[cell["design"]["n"]][f"a at p={cell['design']['p']}"]
        assert text == str(rounded(cell["computed"], 4))


def test_test_vectors_and_formats(run):
    line = "table exponential_pair cdf0 a --at 1e-9,1/3 --digits 3"
    assert run(line)[0] == "b,cdf0,a\n1e-9,2.50e-19,1.41\n1/3,0.0278,1.41\n"
    assert "| 1e-9 | 2.50e-19 | 1.41 |\n" in run(line + " --format markdown")[0]
    assert (
        r"$1\times10^{-9}$ & $2.50\times10^{-19}$ & $1.41$ \\" in run(line + " --format latex")[0]
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_a_users_names_stay_text_in_latex(run, tmp_path):
    (path := tmp_path / "mine.py").write_text(MODEL, encoding="utf-8")
    run(f"table {path} log_b01 σ=1,sqrt(2) --at 0,2 --out {tmp_path / 'table.tex'}")
    table = (tmp_path / "table.tex").read_text(encoding="utf-8")
    assert "$0.346574$" in table
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    assert compile_pdf(f"{preamble}\n{table}\\end{{document}}").startswith(b"%PDF")
    assert "model file" in run(f"table {path} a σ=1 --out {path}", 2)


def test_workers_change_nothing(monkeypatch):
    record = symcep.derive("exponential_rate").record
    grid = {"n": ["1", "400", "2", "1e6"], "rate0": ["1", "0.01"], "prior_shape": ["2"]}
    table = table_rows.ValueTable(
        record, ["r", "a", "accept_cut"], {**grid, "prior_rate": ["3", "90"]}, [], 12
    )
    alone = table_rows.tabulate(table, lambda *_: None, jobs=1)
    monkeypatch.setattr(table_rows, "_SOLO_SECONDS", 0)
    seen = []
    assert table_rows.tabulate(table, lambda *counts: seen.append(counts), jobs=2) == alone
    assert (seen[0], seen[-1]) == ((0, 16), (16, 16))


def test_an_interrupt_leaves_the_old_file(monkeypatch, tmp_path, run):
    def interrupted(self, rows):
        yield (*rows[0], "1")
        raise KeyboardInterrupt

    (out := tmp_path / "table.csv").write_text("old")
    monkeypatch.setattr(table_rows.ValueTable, "compute", interrupted)
    run(f"table z_two_sided a n=1:9 --out {out}", 130)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("value z_two_sided a n=20 --digits 0", "at least 1"),
        ("value z_two_sided a n=20 --fraction", "not known to be a fraction"),
        ("table z_two_sided n=1:3", "at least one quantity"),
        ("table z_two_sided a n=", "NAME=VALUE"),
        ("table z_two_sided a n=1,,2", "empty entry"),
        ("table z_two_sided a n=5:1", "empty or endless"),
        ("table z_two_sided a n=1:5:0", "empty or endless"),
        ("table z_two_sided a n=1:1e12", "more than 100,000"),
        ("table z_two_sided a n=1:1000 k=1:1000", "1,000,000 rows"),
        ("table z_two_sided a n=3:0:-1", "but n = 0"),
        ("table z_two_sided a n=3 --at 1", "no --at"),
        ("table z_two_sided psi m0 n=3 --at 1", "two tables"),
        ("table z_two_sided a n=3 --across k", "--across"),
        ("table z_two_sided a n=3 --format xls", "unknown format"),
        ("table binomial a n=2,1 p0=0.5", "at n=1, p0=0.5"),
    ],
)
def test_bad_input(run, line, message):
    assert message in run(line, 2)


def test_certify_says_what_it_takes_as_given(run):
    out, err = run("value z_one_sided a n=20 --digits 7 --certify")
    assert out == "[2.824582, 2.824584]\n"
    assert "given: the derived formulas" in err and "shape of B (decreasing)" in err


def test_a_certified_table_has_bounds_and_names_the_rows_with_a_tie(run):
    out, err = run("table exponential_pair cdf0 --at 0.5,1.5 --digits 2 --certify")
    assert out == "b,cdf0,cdf0_lower,cdf0_upper\n0.5,0.063,0.062,0.064\n1.5,0.56,0.55,0.57\n"
    assert err.count("given:") == 2 and err.count("unproved: for cdf0 at b=0.5:") == 1


def test_a_table_that_cannot_be_proved_is_not_written(run, tmp_path):
    err = run(f"table t_one_sided a n=5,6 --certify --out {tmp_path / 'a.csv'}", 2)
    assert "integral inside an integral" in err and not list(tmp_path.iterdir())

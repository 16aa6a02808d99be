"""A short run through every dependency, for the lowest versions that pyproject.toml allows."""

import pickle

import openpyxl
import pytest

import symcep
from symcep.cli import _COMMANDS, main

ROWS = [("y", "g"), (4.1, "a"), (5.3, "a"), (4.8, "a"), (6.2, "b"), (7.1, "b"), (6.6, "b")]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("--help", "derive"),
        *((f"{name} --help", "Usage") for name in _COMMANDS),
        ("theory monitor --help", "--max-n"),
        ("list", "z_two_sided"),
        ("derive t_one_sided --out out", "t_one_sided.py"),
        ("show exponential_pair", "exponential_pair"),
        ("check exponential_pair --designs 0 --draws 1000", "exponential_pair"),
        ("value z_two_sided a n=20 --digits 30", "3.25961523977481810727702907176"),
        ("value z_two_sided a n=20 --digits 12 --certify", "3.2596152397"),
        ("table binomial a n=10,20 p0=1/2", "2.70703"),
        ("test ttest_ind six.csv --value y --group g --report six.html", "4.372"),
        ("test ttest_ind six.xlsx --value y --group g", "4.372"),
        ("test linear_test six.csv --formula y~g", "19.11"),
        ("value two_binomials a n1=17 n2=20 --digits 10", "2.146529177"),
        ("plan binomial p0=0.5 --effect 0.7 --plot plan.png", "0.815563"),
        ("theory rules t_two_sided n=20 --at 1 --at 3", "reject"),
        ("theory bounds --pvalue 0.05", "0.409313"),
        ("theory sequential z_two_sided --max-n 50", "3.42722"),
    ],
)
def test_a_command(line, expected, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "six.csv").write_text("".join(f"{y},{g}\n" for y, g in ROWS))
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.save("six.xlsx")
    with pytest.raises(SystemExit) as stop:
        main(line.split())
    printed = capsys.readouterr()
    assert stop.value.code == 0, printed.err
    assert expected in printed.out


def test_batches_of_tests_on_data():
    counts = symcep.binomtest([2, 5], 10)
    assert list(counts.pvalue) == pytest.approx([112 / 1024, 1])
    assert symcep.fisher_exact([[4, 36], [15, 20]]).log_b01 == pytest.approx(-3.47701858042)
    assert symcep.ttest_from_t([0.1, 5], 20).decision.tolist() == ["accept", "reject"]


def test_a_plan_with_a_lambda_pickles():
    found = symcep.plan("z_two_sided", effect=0.5, size="m", n=lambda m: 2 * m)
    assert pickle.loads(pickle.dumps(found)).at(10).to_dict() == found.at(10).to_dict()

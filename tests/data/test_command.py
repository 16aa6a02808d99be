"""`symcep test` on files as people save them."""

import csv
import subprocess
import sys

import numpy as np
import openpyxl
import pytest
from pytest import approx
from scipy import stats

import symcep
from tests.data.samples import DRUG_1, DRUG_2, PAIRED_T, UNPAIRED_LOG_B01, UNPAIRED_T

ROWS = [(x, group, i) for group, xs in ((1, DRUG_1), (2, DRUG_2)) for i, x in enumerate(xs, 1)]
LONG = "extra,group,ID\n" + "".join(f"{x},{group},{i}\n" for x, group, i in ROWS)
WIDE = "one,two\n" + "".join(f"{x},{y}\n" for x, y in zip(DRUG_1, DRUG_2, strict=True))
GERMAN = LONG.replace(",", ";").replace(".", ",")
UNPAIRED = "ttest_ind --value extra --group group"
PAIRED = "ttest_rel --value extra --group group --pair ID"


@pytest.mark.parametrize(
    "content",
    [
        LONG,
        GERMAN,
        "\ufeff" + LONG.replace("\n", "\r\n"),
        LONG.replace("\n", "\r"),
        GERMAN.replace(";", "\t"),
        "Sleep, 1905, two drugs, ten patients\n\n" + GERMAN,
        "extra\nsep=;\n" + GERMAN.replace("\n", ";\n\n   \n;;\n"),
        " " + LONG.upper().replace(",", " , ").replace("-", "\N{MINUS SIGN}"),
        LONG.replace(",1,", ', "1" ,').replace(",10\n", ',"10" \n'),
        pytest.param(LONG.replace(",10\n", "," + "x" * 200_000 + "\n"), id="long cell"),
        '"' + GERMAN.strip().replace(";", '","').replace("\n", '"\n"') + '"',
    ],
)
def test_forms_of_one_file(run, content):
    found = run(f"{UNPAIRED} --json", content)
    assert (found["statistic"], found["log_b01"]) == approx((UNPAIRED_T, UNPAIRED_LOG_B01))
    assert (found["decision"], found["error_probability"]) == ("no decision", None)
    assert (found["n"], found["dropped"]) == (20, 0)


def test_workbook(run, tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "data.XLSX"
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    for row in [[], ["Sleep"], ("Extra", "Group", "ID"), *ROWS]:
        sheet.append([None, *row])
    sheet["G5"] = "a note in the margin"
    book.save(path)
    assert run(f"{PAIRED} --levels 2,1 --json", path)["statistic"] == approx(PAIRED_T)
    book.copy_worksheet(sheet)
    sheet["B6"] = "#DIV/0!"
    book.save(path)
    assert "--sheet" in run(PAIRED, path, fails=True)
    assert "row 6, column 'Extra': '#DIV/0!'" in run(f"{PAIRED} --sheet data", path, fails=True)


def test_a_decimal_comma_is_for_a_workbooks_text_cells(run, tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "data.xlsx"
    for cell in ("x", 1.125, "2,5", 250, 0.5):
        book.active.append([cell])
    book.save(path)
    assert "--decimal" in run("ttest_1samp --value x", path, fails=True)
    found = run("ttest_1samp --value x --decimal , --json", path)
    assert found["statistic"] == approx(symcep.ttest_1samp([1.125, 2.5, 250, 0.5], 0).statistic)


def test_standard_input():
    command = [sys.executable, "-m", "symcep", "test", "ttest_rel", "-", "--value", "two,one"]
    out = subprocess.run(command, input=WIDE, capture_output=True, text=True, check=True).stdout
    assert out.startswith("Reject H0") and "two minus one" in out


def test_pairs_are_matched_by_label_and_drops_are_counted(run):
    lines = [*LONG.splitlines()[1:], "NA,1,11", "3,2,11", "4,,12"]
    np.random.default_rng(0).shuffle(lines)
    content = "\n".join(["extra,group,ID", *lines])
    found = run(f"{PAIRED} --json", content)
    assert (found["statistic"], found["n"], found["dropped"]) == approx((-PAIRED_T, 10, 3))
    assert "group 1 minus group 2" in found["data"]
    assert "3 rows with a missing value" in run(PAIRED, content)
    assert run(f"{PAIRED} --drop-unpaired --json", LONG + "5,1,99\n")["dropped"] == 1
    assert run("ttest_rel --value one,two --json", WIDE + "5,\n")["dropped"] == 1
    assert run("ttest_ind --value one,two --json", WIDE + "5,\n")["n"] == 21


COUNTS = "k,n,arm,won\n3,10,a,yes\n4,5,a,no\n1,9,b,no\n,4,b,yes\n2,6,a,yes\n0,7,b,no\n"


@pytest.mark.parametrize(
    ("command", "content", "function", "arguments"),
    [
        ("--value extra --where group=2 --popmean 1", LONG, "ttest_1samp", (DRUG_2, 1)),
        ("--value one --sigma 2 --k 1", WIDE, "ztest", (DRUG_1, 0, 2, 1)),
        ("--value extra --group group", LONG, "f_oneway", (DRUG_1, DRUG_2)),
        ("--value one --value two", WIDE, "pearsonr", (DRUG_1, DRUG_2)),
        ("--value one --predictor *", WIDE, "regression", (DRUG_2, DRUG_1)),
        ("--value one --sigma 2", WIDE, "variance_test", (DRUG_1, 2)),
        ("--value two,one", WIDE, "variance_ratio_test", (DRUG_2, DRUG_1)),
        ("--value k --trials n --p 0.3", COUNTS, "binomtest", (10, 37, 0.3)),
        ("--value won --success YES", COUNTS, "binomtest", (3, 6)),
        ("--value k --trials n --group arm", COUNTS, "fisher_exact", ([[9, 12], [1, 15]],)),
        ("--value k --rate 1.5", COUNTS, "poisson_test", (10, 5, 1.5)),
        ("--value k --exposure n --group arm", COUNTS, "poisson_ratio_test", (9, 21, 1, 16)),
    ],
)
def test_every_function(run, command, content, function, arguments):
    found, expected = (
        run(f"{function} {command} --json", content),
        getattr(symcep, function)(*arguments),
    )
    assert (found["statistic"], found["log_b01"]) == approx((expected.statistic, expected.log_b01))


@pytest.mark.parametrize(
    ("command", "content", "cause"),
    [
        (
            UNPAIRED,
            "Title\n\n" + LONG.replace("\n3.4,1", "\n\nabout 3,1"),
            "row 10, column 'extra'",
        ),
        (UNPAIRED, LONG.replace("3.7", "3_7"), "not a number"),
        (UNPAIRED, LONG.replace("3.7", "inf"), "row 8, column 'extra': 'inf' is infinite"),
        (UNPAIRED, LONG.replace("3.7", "3,7"), "row 8 has more cells"),
        (UNPAIRED, LONG.replace(",1,7", ',1,"7'), "quote"),
        (UNPAIRED, GERMAN.replace("3,7", "3.7"), "mix points and commas"),
        (UNPAIRED, LONG + "1,3,1\n", "has 3 with values"),
        (UNPAIRED, LONG.replace("ID", "extra"), "more than once"),
        (UNPAIRED, LONG.replace("extra", "gain"), "no column 'extra'; the header has 'gain'"),
        (UNPAIRED, LONG.encode("utf-16-le"), "--encoding"),
        (UNPAIRED, "extra,group\n", "no rows"),
        (UNPAIRED, "", "empty"),
        (UNPAIRED + " --sigma 2", LONG, "--sigma does not apply"),
        (UNPAIRED + " --prior-scale 0", LONG, "positive"),
        ("ttest_rel --value extra --group group", LONG, "never paired by order"),
        (PAIRED, LONG + "5,1,99\n", "ID '99' (row 22) is in one group only"),
        (PAIRED, LONG + "5,1,3\n", "more than once"),
        ("f_oneway --value x --group g", "x,g\n1,a\n2,A\n3,b\n4,b\n", "one label or two"),
        ("ttest_1samp --value x --by g", "x,g\n1,a\n2,a.\n3,a\n", "one label or two"),
        ("ttest_1samp --value x --where g=1", "x,g\n1,1\n2,1.0\n3,1\n", "one label or two"),
        ("f_oneway --value x --group g", "x,g\n1,EU\n2,NA\n3,AS\n4,AS\n", "--levels"),
        ("ttest_1samp --value x", 'x,g\n"1,234",a\n987,b\n', "thousands"),
        ("ttest_1samp --value x", "x;g\n1.234;a\n987;b\n", "thousands"),
        ("ttest_1samp --value x --popmean 1500", "x;g\n1.234;a\n1.987;b\n", "thousands"),
        (
            "ttest_1samp --value x",
            "g,x\na,1\nb,2\nTotal,3\n",
            "row 4 ('Total') looks like a summary",
        ),
        ("binomtest --value k", COUNTS, "not 0 or 1"),
        ("ttest_1samp --value extra --popmean nan", LONG, "--popmean must be a finite"),
        ("ttest --value x", LONG, "unknown test"),
    ],
)
def test_refusal(run, command, content, cause):
    assert cause in run(command, content, fails=True)


def test_labels_that_look_the_same_are_the_same(run):
    content = "x,g\n1,é\n2 000, e\u0301\n3,É\n5,É \n"
    found = run("ttest_ind --value x --group g --exact-labels --json", content)
    assert found["statistic"] == approx(symcep.ttest_ind([3, 5], [1, 2000]).statistic)


def test_a_stated_decimal_mark_settles_thousands(run):
    found = run("ttest_1samp --value x --decimal , --json", "x;g\n1.234;a\n987;b\n2.001,5;c\n")
    assert found["statistic"] == approx(symcep.ttest_1samp([1234, 987, 2001.5], 0).statistic)


def test_three_decimals_throughout_are_no_thousands(run):
    found = run("ttest_1samp --value x --json", "x\tg\n523.125\ta\n300.000\tb\n412.500\tc\n")
    assert found["statistic"] == approx(symcep.ttest_1samp([523.125, 300, 412.5], 0).statistic)


def test_screening_gives_each_outcome_its_own_result(run):
    rng = np.random.default_rng(3)
    outcomes = {f"g{size}": rng.normal(size=(2, size)) for size in (3, 700, 4, 20, 5)}
    lines = [
        f"{name},{x},{group},{i}"
        for name, values in outcomes.items()
        for (group, i), x in np.ndenumerate(values)
    ]
    lines += [f"=1+1,7,{group},{i}" for group in (0, 1) for i in range(3)] + ["lone,1,0,0"]
    rng.shuffle(lines)
    content = "\n".join(["gene,extra,group,ID", *lines])
    for command in (UNPAIRED, PAIRED):
        found = {row["by"]["gene"]: row for row in run(f"{command} --by gene --json", content)}
        for name, values in outcomes.items():
            expected = getattr(symcep, command.split()[0])(*values).to_dict()
            for field in ("log_b01", "statistic", "a", "n", "effect_low", "decision", "status"):
                assert found[name][field] == approx(expected[field])
        assert "zero variance" in found["=1+1"]["status"]
        assert found["lone"]["decision"] is found["lone"]["log_b01"] is None
    rows = csv.DictReader(run(f"{PAIRED} --by gene --csv", content).splitlines())
    assert {row["gene"] for row in rows} == {*outcomes, "'=1+1", "lone"}
    text = run(f"{PAIRED} --by gene", content)
    assert "2 without a result" in text and "undefined" not in text


def test_labels_stay_text_in_a_spreadsheet(run):
    altered, plain = ["@x", "-x", "007", "SEPT2", "1-2", "2310009E13"], ["TP53", "12", "a,b"]
    content = "g;x\n" + "".join(f"{label};{x}\n" for label in altered + plain for x in (1, 3))
    rows = csv.DictReader(run("ttest_1samp --value x --by g --csv", content).splitlines())
    assert [row["g"] for row in rows] == ["'" + label for label in altered] + plain


@pytest.mark.parametrize(("value", "header"), [("*", ",a,b"), ("1,2", ",1,2")])
def test_a_row_of_data_is_not_taken_for_the_header(run, value, header):
    assert run(f"ttest_rel --value {value} --json", header + "\n0,1,2\n1,4,2\n2,9,3\n")["n"] == 3


@pytest.mark.parametrize("count", [3, 128, 256])
def test_many_labels(run, count):
    rng = np.random.default_rng(count)
    values = rng.normal(size=(count, 3))
    lines = [f"{x},{group},{i}" for (group, i), x in np.ndenumerate(values)] + ["9,0,out"]
    content = "\n".join(["x,g,i", *rng.permutation(lines)])
    found = run("f_oneway --value x --group g --json", content)
    assert found["statistic"] == approx(stats.f_oneway([*values[0], 9], *values[1:]).statistic)
    found = run("ttest_ind --value x --group i --levels 0,2 --by g --json", content)
    assert sorted(int(row["by"]["g"]) for row in found) == list(range(count))
    assert {row["n"] for row in found} == {2}


def test_screening_columns(run):
    found = run("ttest_ind --value * --group group --json", LONG)
    assert [row["by"] for row in found] == [{"value": "extra"}, {"value": "ID"}]
    assert [row["statistic"] for row in found] == approx([UNPAIRED_T, 0])


def test_an_error_probability_is_never_written_as_zero(run):
    content = "x\n" + "1\n1.001\n" * 200
    (row,) = csv.DictReader(run("ttest_1samp --value x --csv", content).splitlines())
    mantissa, exponent = map(float, row["error_probability"].split("e"))
    assert np.log(mantissa) + exponent * np.log(10) == approx(float(row["log_b01"]), rel=1e-11)
    assert run("ttest_1samp --value x --json", content)["bf10"] is None


def test_report(run, tmp_path):
    run(f"{PAIRED} --report {tmp_path}/r.html", LONG)
    assert "group 1 minus group 2" in (tmp_path / "r.html").read_text()
    assert ".html" in run(f"{PAIRED} --report {tmp_path}/r.doc", LONG, fails=True)

"""Formulas, tables of counts and screens from a file."""

import csv
from math import lgamma

import numpy as np
import openpyxl
import pytest
from pytest import approx
from scipy import stats

import symcep
from symcep.cli import main
from tests.data.samples import DRUG_1, DRUG_2, PAIRED_T, SIX, SIX_T, UNPAIRED_T

SIX_CSV = "g,y\n" + "".join(f"{g},{y}\n" for g, y in SIX)
SLEEP = "Extra,drug,ID\n" + "".join(
    f"{x},{drug},{i}\n" for drug, xs in ((1, DRUG_1), (2, DRUG_2)) for i, x in enumerate(xs)
)
CELLS = "arm,outcome,n\nnew,died,4\nnew,lived,36\nold,died,15\nold,lived,20\n"
RAW = "arm,outcome\n" + "".join(
    f"{arm},{outcome}\n" * int(n) for arm, outcome, n in csv.reader(CELLS.splitlines()[1:])
)
LONG = "--value outcome --group arm"
CROSS = "arm,died,lived\nnew,4,36\nold,15,20\n"
MARGINS = ",died,lived,{0}\nnew,4,36,40\nold,15,20,35\n{0},19,56,75\n"


def log_beta(*shapes):
    return sum(map(lgamma, shapes)) - lgamma(sum(shapes))


UNIFORM_LOG_B01 = log_beta(20, 57) - log_beta(5, 37) - log_beta(16, 21)


@pytest.mark.parametrize(
    ("options", "content"),
    [
        (LONG, RAW),
        (f"{LONG} --count n", CELLS),
        (f"{LONG} --count n", CELLS + "new,Total,40\nold,Total,35\nTotal,Total,75\nA note,,\n"),
        (f"{LONG} --count n", CELLS.replace("36", "30\nnew,lived,6").replace("died", "1")
         .replace("lived", "0")),
        ("", CROSS),
        ("--count died,lived", CROSS),
        ("--group arm", "died,lived,arm\n4,36,new\n15,20,old\n"),
        ("", "arm;died;lived;note\nnew;4;36;see text\nold;15;20;\n"),
        ("", "Deaths, by arm\nExported,2024\n\n" + MARGINS.format("Total") + "Source: none\n"),
        ("", MARGINS.format("Gesamt")),
        ("", '"died" "lived"\n"new" 4 36\n"old" 15 20\n'),
        ("", "outcome,died,lived\narm,,\nnew,4,36\nold,15,20\n"),
        ("", ",0,1\nnew,4,36\nold,15,20\n"),
        ("", "arm,1,2\n2,4,36\n1,15,20\n"),
    ],
)  # fmt: skip
def test_layouts_of_one_table(run, options, content):
    for function, log_b01 in [
        ("fisher_exact", -3.47701858042),
        ("proportions_test", UNIFORM_LOG_B01),
        ("contingency_test", UNIFORM_LOG_B01),
    ]:
        found = run(f"{function} {options} --json", content)
        assert (found["log_b01"], found["n"], found["dropped"]) == approx((log_b01, 75, 0))
        assert found.get("difference", -1) < 0


def test_a_cross_table_in_a_workbook(run, tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "data.xlsx"
    book.active.append(["Read me"])
    sheet = book.create_sheet("Table")
    for row in [["Deaths"], [], [None, "died", "lived"], ["new", 4, 36], ["old", 15, 20]]:
        sheet.append([None, *row])
    book.save(path)
    assert run("proportions_test --json", path)["log_b01"] == approx(UNIFORM_LOG_B01)


def test_a_table_keeps_its_names_and_counts_what_is_dropped(run):
    content, words = CELLS + "old,NA,25\n", "25 of 100 observations dropped"
    for function in ("fisher_exact", "contingency_test"):
        assert run(f"{function} {LONG} --count n --json", content)["caution"] == words
    assert "(outcome died: arm new over arm old)" in run(f"fisher_exact {LONG} --count n", CELLS)


def test_a_table_for_each_stratum(run):
    content = "site,arm,died,lived\nx,new,4,36\nx,old,15,20\ny,old,1,5\ny,new,0,6\nz,new,1,1\n"
    for function in ("fisher_exact", "contingency_test"):
        x, y, z = run(f"{function} --by site --json", content)
        assert (x["n"], y["n"], z["decision"]) == (75, 12, None)
    assert run("fisher_exact --where site=y --json", content)["log_b01"] == 0


@pytest.mark.parametrize(
    ("options", "content"),
    [
        ("", "kind,n\nz,10\na,20\nm,30\n"),
        ("--value kind --count n", "n,kind\n10,z\n20,a\n30,m\n60,Total\n"),
        ("--count *", "z,a,m\n10,20,30\n"),
        ("--value kind --levels z,a,m", "kind\n" + "a\n" * 20 + "z\n" * 10 + "m\n" * 30),
    ],
)
def test_probabilities_follow_the_categories(run, options, content):
    found = run(f"multinomial_test {options} --p 1/4,0.25,1/2 --prior-a 1 --json", content)
    expected = 30 * np.log(1 / 4) + 30 * np.log(1 / 2) - log_beta(11, 21, 31) + log_beta(1, 1, 1)
    assert (found["log_b01"], found["statistic"]) == approx((expected, 10 / 3))


def test_levels_may_add_a_category_that_was_never_seen(run):
    content = "face\n" + "1\n2\n2\n" * 4
    assert run("multinomial_test --value face --levels 1,2,3 --json", content)["df"] == 2


def test_frequencies_in_other_tests(run):
    content = "g,y,n\na,1,3\na,2,0\na,4,2\nb,3,1\nb,5,4\nb,NA,2\n"
    a, b = [1, 1, 1, 4, 4], [3, 5, 5, 5, 5]
    expected = stats.ttest_ind(a, b).statistic
    found = run("ttest_ind --value y --group g --count n --json", content)
    assert (found["statistic"], found["dropped"]) == approx((expected, 2))
    (found,) = run("linear_test --formula y~g --count n --json", content)
    assert found["statistic"] == approx(expected**2)
    found = run("poisson_test --value y --count n --rate 2 --json", content)
    assert found["log_b01"] == approx(symcep.poisson_test(34, 10, 2).log_b01)


def test_a_column_with_no_success(run):
    found = run("binomtest --value a,b --json", "a,b\nyes,no\nno,no\nyes,no\nyes,no\n")
    assert [row["statistic"] for row in found] == [0.75, 0]


def test_formula(run):
    (found,) = run("linear_test --formula y~g --json", SIX_CSV + "NA,3\nb,.\n")
    assert (found["term"], found["statistic"], found["dropped"]) == ("g", approx(SIX_T**2), 2)
    (found,) = run("linear_test --formula extra~C(drug) --subject id --json", SLEEP)
    assert (found["statistic"], found["log_b01"]) == approx((PAIRED_T**2, -2.91317694))
    (row,) = csv.DictReader(
        run("linear_test --formula y~g --pairwise g --csv", SIX_CSV).splitlines()
    )
    assert (row["comparison"], float(row["statistic"])) == ("a - b", approx(SIX_T))


def test_formula_against_least_squares(run):
    """The covariate has no value in the first blocks of rows, which leave its kind open."""
    rng = np.random.default_rng(5)
    x, y, g = rng.uniform(1, 5, 50), rng.normal(size=50), rng.integers(3, size=50)
    rows = [f"{a!r};{b!r};{'uvw'[c]}\n" for a, b, c in zip(x.tolist(), y.tolist(), g, strict=True)]
    content = "x;y.1;g\n" + ";1;u\n" * 700 + "".join(rows).replace(".", ",")
    columns = np.column_stack([np.log(x), x, np.eye(3)[g]])
    full, reduced = (np.linalg.lstsq(columns[:, first:], y)[1][0] for first in (0, 1))
    found = run("linear_test --formula `y.1`~log(x)+x+g --ss-type 3 --json", content)
    assert found[0]["statistic"] == approx((reduced - full) / (full / 45))
    assert [term["df1"] for term in found] == [1, 1, 2]


def test_a_formula_needs_no_name_of_a_test(tmp_path, capsys):
    (path := tmp_path / "six.csv").write_text(SIX_CSV)
    with pytest.raises(SystemExit, match="0"):
        main(["test", str(path), "--formula", "y ~ g", "--report", str(tmp_path / "r.md")])
    assert capsys.readouterr().out.startswith("1 term: 1 reject")
    assert "y by g" in (tmp_path / "r.md").read_text()


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ("--welch", {"equal_var": False}),
        ("--margin 0.3 --prior-scale Medium", {"margin": 0.3, "prior_scale": 0.5**0.5}),
        ("--level 0.01 --prior-scale 2", {"level": 0.01, "prior_scale": 2}),
    ],
)
def test_keywords(run, options, keywords):
    found = run(f"ttest_ind --value extra --group drug {options} --json", SLEEP)
    expected = symcep.ttest_ind(DRUG_1, DRUG_2, **keywords)
    assert (found["log_b01"], found["r"], found["df"]) == approx(
        (expected.log_b01, expected.r, expected.df)
    )
    assert (found["credible_low"], found["credible_high"]) == approx(
        expected.posterior.interval(0.95)
    )
    assert found["statistic"] == approx(UNPAIRED_T)
    assert found["descriptives"][0] == approx(
        {"name": "1", "n": 10, "mean": 0.75, "sd": 1.78900966}
    )


def test_a_one_sided_informed_prior(run):
    values = stats.zscore(np.arange(35.0), ddof=1) + 2.4 / np.sqrt(35)
    prior = "--prior-location 0.35 --prior-scale 0.102 --prior-df 3"
    content = "\n".join(["y", *map(str, values)])
    found = run(f"ttest_1samp --value y --alternative greater {prior} --json", content)
    assert found["log_b01"] == approx(-2.45387906978)


def test_outcomes_in_rows(run, tmp_path):
    values = np.random.default_rng(2).normal(size=(12, 7)).round(2) + np.arange(7) // 4
    values[3, 1] = np.nan
    rows = (f"G{i}," + ",".join(map(str, row)) + "\n" for i, row in enumerate(values))
    content = ",c1,c2,c3,c4,t1,t2,t3\n" + "".join(rows)
    command = "ttest_ind --outcomes-in-rows --value t* --value c*"
    found = run(f"{command} --json --report {tmp_path}/r.html", content)
    expected = stats.ttest_ind(values[:, 4:], values[:, :4], axis=1, nan_policy="omit")
    assert [row["statistic"] for row in found] == approx(expected.statistic)
    assert (found[3]["by"], found[3]["dropped"]) == ({"outcome": "G3"}, 1)
    assert 0 <= found[0]["qvalue_estimate"] <= found[0]["local_fdr_estimate"]
    assert "G11" in (tmp_path / "r.html").read_text()
    found = run("ttest_rel --outcomes-in-rows --value t1,t2,t3 --value c1,c3,c4 --json", content)
    expected = stats.ttest_rel(values[:, 4:], values[:, [0, 2, 3]], axis=1)
    assert [row["statistic"] for row in found] == approx(expected.statistic)


def test_estimates_with_standard_errors(run):
    content = "beta se snp\n0.5 0.1 rs1\n-0.02 0.2 rs2\n0.1 0 rs3\n"
    command = "ztest_from_estimate --value beta --standard-error se --prior-scale 0.3 --by snp"
    first, _, last = csv.DictReader(run(f"{command} --csv", content).splitlines())
    expected = stats.norm.logpdf(0.5, 0, 0.1) - stats.norm.logpdf(0.5, 0, np.hypot(0.1, 0.3))
    assert (first["snp"], float(first["log_b01"])) == ("rs1", approx(expected))
    assert "must be positive" in last["status"]


@pytest.mark.parametrize(
    ("command", "content", "cause"),
    [
        ("fisher_exact", CELLS, "--value outcome --group arm --count n"),
        ("fisher_exact", CROSS.replace("36", ""), "row 2 has no count in column 'lived'"),
        ("fisher_exact", CROSS.replace("36", "3.5"), "'3.5' is not a count"),
        ("fisher_exact", CROSS + "mid,1,2\n", "contingency_test"),
        ("fisher_exact --value died,lived --group arm", CROSS, "for a cross-table --count"),
        (f"fisher_exact {LONG} --alternative less", RAW, "--success"),
        ("contingency_test", "new,4,36\nold,15,20\nmid,1,2\n", "names or counts"),
        ("contingency_test", "1,4,36\n2,15,20\n3,1,2\n", "names or counts"),
        ("contingency_test", "a,b,c\n1,4,36\n2,15,20\n", "labels or counts"),
        ("contingency_test", CROSS + "Summe,19,56\n", "'Summe' holds the totals"),
        ("contingency_test", CROSS + "Total,19,57\n", "does not hold the totals"),
        ("contingency_test", CROSS + "new,1,1\n", "repeats its labels"),
        (f"contingency_test {LONG}", CELLS, "--count"),
        ("contingency_test --value outcome", RAW, "needs --group"),
        ("multinomial_test --value n", CELLS + "mid,died,4\n", "--count"),
        ("multinomial_test", "k,n\nja,31\nnein,22\nGesamt,53\n", "holds the totals"),
        ("multinomial_test --value arm --p 1/4,3/4", RAW, "--levels"),
        ("multinomial_test --value arm --levels new,odl", RAW, "no 'odl'"),
        ("multinomial_test --value arm --p 1/0", RAW, "--p takes numbers"),
        ("binomtest --value outcome --success died --p 0.1,0.9", RAW, "one number"),
        ("binomtest --value outcome", RAW, "--success"),
        ("ttest_1samp --value y --count n", "y,n\n1,1e9\n2,1\n", "--count repeats rows"),
        ("ttest_ind", SIX_CSV, "needs --value"),
        ("ttest_ind --formula y~g", SIX_CSV, "use linear_test"),
        ("ttest_1samp --value y --welch", SIX_CSV, "--welch does not apply"),
        ("linear_test", SIX_CSV, "needs --formula"),
        ("linear_test --formula y~h", SIX_CSV, "no column 'h'"),
        ("linear_test --formula y~g --by g", SIX_CSV, "--by does not apply"),
        ("linear_test --formula y~x", "x,y\n1,2\n2,3\n3?,5\n4,4\n", "row 4, column 'x'"),
        ("linear_test --formula y~__import__('os')", SIX_CSV, "not allowed"),
        ("ttest_ind --outcomes-in-rows --value y", SIX_CSV, "--value once for each"),
        ("ztest_from_estimate --value y --standard-error g", SIX_CSV, "needs --prior-scale"),
    ],
)
def test_refusal(run, command, content, cause):
    assert cause in run(command, content, fails=True)

"""Every format and spelling in which data are saved gives the clean file's result."""

import bz2
import gzip
import lzma
import sys

import numpy as np
import pandas
import pyreadstat
import pytest
from pytest import approx
from scipy import stats

from symcep.analysis.data.reading import Source, read_table
from symcep.analysis.data.tables import source
from tests.data.samples import SIX, SIX_T

GROUPS = "ttest_ind --value y --group g"


def lines(form):
    return "".join(form.format(i=i, g=g, y=y) + "\n" for i, (g, y) in enumerate(SIX, 1))


LONG = "g,y\n" + lines("{g},{y}")
SURVEY = 'g,y\n"Which arm, a or b?",Your score (1-10)\n{id:Q1},{id:Q2}\n' + lines("{g},{y}")


def t_and_dropped(run, content, options=""):
    found = run(f"{GROUPS} {options} --json", content)
    return found["statistic"], found["dropped"]


@pytest.mark.parametrize(
    "content",
    [
        "g y\n" + lines("{g} {y}"),
        "Table of y for each g\n\n  g      y\n" + lines("  {g}  \t {y} "),
        '"g" "y"\n' + lines('"{i}" "{g} arm" {y}'),
        '"note" "x" "y" "g"\n' + lines('"{i}" "n"  {y} "{g}"'),
        "  g   y\n" + lines("{i} {g} {y}"),
        "y\tg\n" + lines("r{i}\t{y}\t{g}"),
        "x,y,g\n" + lines("{i},1.{i},{y},{g}"),
        "body weight\tg\ty\n" + lines("{i}\t{g}\t{y}"),
        "g,y\n" + lines("{g},{y}%"),
        "g;y\n" + lines("{g};{y} €").replace(".", ","),
        "g,y\n" + lines('{g},"$1,00{y}"'),
        "g;y\n" + lines("{g};#{y}").replace(".", ",").replace("#", "1.00"),
    ],
)
def test_spellings(run, content):
    assert t_and_dropped(run, content) == approx((SIX_T, 0))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["é", "€", "°C", "Größe", "año – 1", "™"])
def test_encodings_are_recognised(tmp_path, encoding, word):
    path = tmp_path / "data.csv"
    for text in (f"{word}\r\n{word}\r\n", f"g;{word}\n" + "a;1\n" * 2000 + f"b;{word}\n"):
        path.write_bytes(text.encode(encoding))
        assert read_table(Source(str(path)), {}, {"x": [word]}).labels[word].names[-1] == word


def test_a_named_encoding(run):
    content = LONG.replace("a", "対照").encode("cp932")
    assert "対照" in run(f"{GROUPS} --encoding cp932", content)
    assert "is not utf-8 text" in run(f"{GROUPS} --encoding utf-8", content, fails=True)
    assert "unknown encoding" in run(f"{GROUPS} --encoding klingon", content, fails=True)


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_text(run, tmp_path, monkeypatch, suffix, library):
    path, content = tmp_path / f"data.csv.{suffix}", library.compress(LONG.encode("utf-16"))
    path.write_bytes(content)
    assert t_and_dropped(run, path) == approx((SIX_T, 0))
    for damaged in (content[:-12], LONG.encode()):
        path.write_bytes(damaged)
        assert "cannot be" in run(GROUPS, path, fails=True)
    path.write_bytes(content)
    monkeypatch.setattr(source, "_MOST_GIB", 1e-8)
    assert "GiB of text" in run(GROUPS, path, fails=True)


def test_missing_codes(run):
    content = LONG + "a,999\nb,999.0\n-9,3\nb,Refused\n"
    codes = "--missing 999 --missing -9 --missing refused --missing ."
    assert t_and_dropped(run, content, codes) == approx((SIX_T, 4))
    assert "--missing" in run(GROUPS, content, fails=True)
    german = "g;y\n" + lines("{g};{y}").replace(".", ",") + "a;-99,9\n"
    assert t_and_dropped(run, german, "--missing -99.9") == approx((SIX_T, 1))


def test_a_missing_code_leaves_identifiers_alone(run):
    content = "id,g,y\n" + "".join(f"{7 + i % 3},{g},{y}\n" for i, (g, y) in enumerate(SIX))
    assert run("ttest_rel --value y --group g --pair id --missing 9 --json", content)["n"] == 3


def test_na_is_missing_unless_among_abbreviations(run):
    anova = "f_oneway --value y --group g --json"
    assert run(anova, LONG + "NA,1\n")["dropped"] == 1
    regions = LONG.replace("a", "EU") + "NA,1\n"
    assert "--missing=NA" in run(anova, regions, fails=True)
    assert run(f"{anova} --missing=NA", regions)["dropped"] == 1


def test_further_header_rows(run):
    assert "row 2, column 'y'" in (refusal := run(GROUPS, SURVEY, fails=True))
    assert "--skip 2" in refusal
    assert "--skip 1" in run(GROUPS, LONG.replace("y\n", "y\n1,kg\n"), fails=True)
    assert t_and_dropped(run, SURVEY, "--skip 2") == approx((SIX_T, 0))
    assert "no rows of data" in run(f"{GROUPS} --skip 400", SURVEY, fails=True)
    assert t_and_dropped(run, LONG.replace("y\n", "y\nTreatment,\n")) == approx((SIX_T, 1))


def test_skipping_never_loses_data_silently(run):
    assert "would pass over data" in run(f"{GROUPS} --skip 2", "Trial\n\n" + LONG, fails=True)
    assert t_and_dropped(run, "Trial\n\n" + SURVEY, "--skip 2") == approx((SIX_T, 0))
    assert "skipping 1 row under the header" in run(f"{GROUPS} --skip 1 --json", LONG)["data"]


def test_missing_codes_in_one_list_are_refused(run):
    for codes in ("999,-99", "98,99", "NA;99"):
        assert "repeat --missing" in run(f"{GROUPS} --missing {codes}", LONG, fails=True)
    commas = (LONG + "a,99.9\n").replace(",", ";").replace(".", ",")
    for options in ("--missing 99.9", "--missing 99,9 --decimal ,"):
        assert t_and_dropped(run, commas, options) == approx((SIX_T, 1))


@pytest.mark.parametrize("mark", ["", "\N{BYTE ORDER MARK}"])
def test_a_repeated_header_is_not_a_category(run, mark):
    command = "contingency_test --value died --group drug --json"
    part = "drug,died\n" + "a,yes\na,no\nb,no\n" * 3
    assert "row 11 repeats the header" in run(command, part + mark + part, fails=True)
    alike = "drug,died\n" + "none,died\ndrug,died\ndrug,lived\n" * 3
    assert run(command, alike)["n"] == 9


@pytest.mark.parametrize("test", ["fisher_exact", "proportions_test", "contingency_test"])
def test_cells_are_not_taken_for_observations(run, test):
    cells = "g,y,n\nnew,1,4\nnew,0,36\nold,1,15\nold,0,20\n"
    assert "--count" in run(f"{test} --value y --group g", cells, fails=True)


@pytest.mark.parametrize(("success", "failure"), ["TF", "yn"])
def test_initials_of_true_and_yes_are_successes(run, success, failure):
    found = run("binomtest --value y --json", "\n".join(["y", success, *[failure] * 3]))
    assert found["statistic"] == 0.25


def test_times_are_not_read_as_nanoseconds(run, tmp_path):
    frame = pandas.DataFrame(SIX, columns=["g", "y"])
    frame.assign(y=pandas.to_timedelta(frame.y, "s")).to_parquet(path := tmp_path / "t.parquet")
    assert "is not a number" in run(GROUPS, path, fails=True)


def test_questions_are_not_taken_for_categories(run):
    content = "g,y\nWhich arm?,Did it help?\n" + "a,yes\na,no\nb,no\nb,maybe\n" * 3
    command = "contingency_test --value y --group g --json"
    assert "--skip 1" in run(command, content, fails=True)
    assert run(f"{command} --skip 1", content)["n"] == 12


def test_true_and_false(run):
    content = "won,g\nTRUE,a\nFALSE,a\ntrue,b\nTrue,b\nNA,b\n"
    found = run("binomtest --value won --json", content.upper())
    assert (found["statistic"], found["n"], found["dropped"]) == (0.75, 4, 1)
    expected = stats.ttest_1samp([1, 0, 1, 1], 0).statistic
    assert run("ttest_1samp --value won --json", content)["statistic"] == approx(expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (LONG.replace("4.1", "410%"), "different units"),
        ("g,y\n" + "a,1.5\nb,2.5\n" * 400 + "a,TRUE\n", "different units"),
        ("g,y\n" + lines("{g},${y}").replace("$7", "£7"), "different units"),
        ('g,y\na,"$1,234"\na,$987\nb,$15\n', "thousands"),
        ('g,y\na,"−1,234"\na,987\nb,15\n', "thousands"),
        ("x g y\n" + lines("{i} {g} {y}") + "7   5.5\n", "row 8 has fewer cells"),
        ("x\ty\tg\n" + lines("1{i}\t2{i}\t{y}\t{g}"), "one cell more"),
        (gzip.compress(LONG.encode(), mtime=0), "end its name in its format"),
    ],
)
def test_refusal(run, content, cause):
    assert cause in run(GROUPS, content, fails=True)


@pytest.fixture
def coded():
    """The six with their groups as codes, and two rows that each lack a value."""
    rows = [(1.0 + (g == "b"), y) for g, y in SIX] + [(9.0, 5.0), (1.0, 999.0)]
    return pandas.DataFrame(rows, columns=["G", "y"]).assign(dose=[1.0, 2, 3, 1, 2, 4, 1, 1])


def test_spss(run, tmp_path, coded):
    labels = {"G": {1: "a", 2: "b", 9: "refused"}, "y": {999: "refused"}, "dose": {1: "lowest"}}
    missing = {"G": [9], "y": [{"lo": 900, "hi": 999}]}
    pyreadstat.write_sav(
        coded, path := tmp_path / "data.sav", variable_value_labels=labels, missing_ranges=missing
    )
    assert t_and_dropped(run, path) == approx((SIX_T, 2))
    for levels in ("b,a", "2,1"):
        found = run(f"{GROUPS} --levels {levels} --json", path)
        assert (found["statistic"], found["data"]) == (approx(-SIX_T), "y: G b minus G a")
    group, dose = run("linear_test --formula y~g+dose --json", path)
    assert [sample["name"] for sample in group["descriptives"]] == ["a", "b"] and dose["df1"] == 1
    assert "no column 'x'; the header has 'G'" in run("ttest_1samp --value x", path, fails=True)


def test_stata(run, tmp_path, coded):
    frame = coded.replace({9.0: np.nan, 999.0: np.nan}).astype({"y": "float32"})
    frame["G"] = frame["G"].map({1: "a", 2: "b"}).astype("category")
    frame.to_stata(path := tmp_path / "data.dta", write_index=False)
    assert t_and_dropped(run, path) == approx((SIX_T, 2), rel=1e-10)
    assert "G a minus G b" in run(GROUPS, path)


def test_sas(run, tmp_path, coded):
    pyreadstat.write_xport(coded, path := tmp_path / "data.xpt")
    assert t_and_dropped(run, path, "--missing 9 --missing 999") == approx((SIX_T, 2))


def test_codes_that_share_a_label_stay_apart(run, tmp_path, coded):
    labels = {"G": {1: "drug", 2: "drug"}}
    pyreadstat.write_sav(coded[:6], path := tmp_path / "data.sav", variable_value_labels=labels)
    assert "drug (1) minus G drug (2)" in run(GROUPS, path)


def test_parquet(run, tmp_path, coded):
    frame = coded.replace({9.0: None, 999.0: None}).astype({"y": "float32", "G": "Int64"})
    frame = frame.assign(dose=frame["dose"].astype(str).astype("category"), won=frame["y"] > 5)
    frame.iloc[[3, 0, 1, 2, 4, 5, 6, 7]].to_parquet(path := tmp_path / "data.parquet")
    assert t_and_dropped(run, path) == approx((SIX_T, 2), rel=1e-10)
    assert run("linear_test --formula y~dose --json", path)[0]["df1"] == 3
    assert run("binomtest --value won --json", path)["statistic"] == 0.5
    assert len(run("ttest_1samp --value * --json", path)) == 4


@pytest.mark.parametrize(("suffix", "library"), [("sav", "pyreadstat"), ("parquet", "pyarrow")])
def test_a_data_set_that_cannot_be_read(run, tmp_path, monkeypatch, suffix, library):
    path = tmp_path / f"data.{suffix}"
    assert "there is no file" in run(GROUPS, path, fails=True)
    path.write_text(LONG)
    assert "cannot be read as" in run(GROUPS, path, fails=True)
    monkeypatch.setitem(sys.modules, library, None)
    assert "symcep[files]" in run(GROUPS, path, fails=True)

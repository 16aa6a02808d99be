"""Files that could be read wrongly give the clean file's result, or a message with the cause."""

import csv
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pytest
from pytest import approx
from scipy import stats

from symcep.analysis.data.reading import Source, read_table
from symcep.cli import main
from tests.data.samples import SIX, SIX_T

GROUPS = "ttest_ind --value y --group g"
ANOVA = "f_oneway --value y --group g"
PAIRS = "ttest_rel --value u,v"
PAIRS_T = 2.32379001


def lines(form, rows=SIX):
    return "".join(form.format(i=i, g=g, y=y) + "\n" for i, (g, y) in enumerate(rows, 1))


LONG = "g,y\n" + lines("{g},{y}")
NUMBERED = "id,g,y\n" + lines("{i},{g},{y}")
WIDE = "id,u,v\n1,2,1\n2,3,1\n3,5,2\n4,4,4\n"
NAMED = "id,u,v\nAnn,2,1\nBo,3,1\nCy,5,2\nDi,4,4\n"


def workbook(path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path / "data.xlsx")
    return path / "data.xlsx"


def open_document(path, rows):
    """Write rows of (text, further attributes)."""
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )

    def cell(value, attributes=""):
        if value is None:
            return f"<table:table-cell {attributes}/>"
        kind = f'"float" office:value="{value}"' if isinstance(value, float) else '"string"'
        text = f"<text:p>{value}</text:p>"
        return f"<table:table-cell {attributes} office:value-type={kind}>{text}</table:table-cell>"

    body = "".join(
        f"<table:table-row>{''.join(cell(*parts) for parts in row)}</table:table-row>"
        for row in rows
    )
    with zipfile.ZipFile(path / "data.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path / "data.ods"


def test_a_merged_label_belongs_to_all_its_rows(run, tmp_path):
    rows = [["A title"], ["site", "g", "y"], *(["x", *row] for row in SIX)]
    path = workbook(tmp_path, rows, ["A1:C1", "A3:A8", "B3:B5", "B6:B8"])
    found = run(f"{GROUPS} --where site=x --json", path)
    assert (found["statistic"], found["dropped"]) == approx((SIX_T, 0))
    assert "rows 3 to 4" in run(GROUPS, workbook(tmp_path, rows, ["C3:C4"]), fails=True)


def test_merged_cells_and_formulas_in_open_document(run, tmp_path):
    span = 'table:number-rows-spanned="3"'
    rows = [[(None,) if i % 3 else (g, span), (y,)] for i, (g, y) in enumerate(SIX)]
    rows.insert(0, [("g",), ("y",)])
    assert run(f"{GROUPS} --json", open_document(tmp_path, rows))["statistic"] == approx(SIX_T)
    rows[2][1] = (None, 'table:formula="of:=1+1"')
    assert "recalculate" in run(GROUPS, open_document(tmp_path, rows), fails=True)


def test_labels_on_first_rows_only_are_refused(run):
    content = "g,y\na,4.1\n,5.3\n,4.8\nb,6.2\n,7.1\n,6.6\n"
    assert "fill the labels down" in run(GROUPS, content, fails=True)


@pytest.mark.parametrize(
    ("stored", "refused"), [("<v></v>", True), ("<v>0</v>", True), ("<v>5.3</v>", False)]
)
def test_a_formula_needs_its_stored_value(run, tmp_path, stored, refused):
    path = workbook(tmp_path, [("g", "y"), SIX[0], ("a", "=5+0.3"), *SIX[2:]])
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text.replace("<v />", "<v></v>").replace("<v></v>", stored))
    found = run(f"{GROUPS} --json", path, fails=refused)
    if refused:
        assert "row 3, column 'y'" in found and "recalculate" in found
    else:
        assert found["statistic"] == approx(SIX_T)


def test_formulas_in_other_columns_do_not_matter(run, tmp_path):
    path = workbook(tmp_path, [("g", "y", "twice"), *((*row, "=B2*2") for row in SIX)])
    assert run(f"{GROUPS} --json", path)["statistic"] == approx(SIX_T)


@pytest.mark.parametrize(
    "content",
    [
        '"y"\t"g"\t"note"\n' + lines('"{i}"\t{y}\t"{g}"\t'),
        '"id"\t"y"\t"g"\t"note"\n' + lines('"r{i}"\t1{i}\t{y}\t"{g}"\t'),
        '"g","y"\n' + lines('"{i}","{g}",{y}'),
        "y\tg\tnote\n" + lines("{i}\t{y}\t{g}\t"),
        "g\ty\tnote\n" + lines("{i}\t{g}\t{y}\t"),
        "g,y,note\n" + lines("{g},{y},,"),
        "id,g,y\n" + lines("{i},{g},{y},"),
        "id,g,y,note\n" + lines("{i},{g},{y},x,"),
    ],
)
def test_row_names_and_trailing_separators(run, content):
    assert run(f"{GROUPS} --json", content)["statistic"] == approx(SIX_T)


def test_row_names_in_doubt_are_refused(run):
    content = "id\tx\ty\tnote\n" + lines("{i}\t1{i}\t2.{i}\t{y}\t")
    assert "row name" in run("ttest_1samp --value y", content, fails=True)


@pytest.mark.parametrize(
    ("command", "content", "named"),
    [
        (PAIRS, WIDE + "M,3.5,2\nSD,1.29,1.41\n", "rows 6 ('M'), 7 ('SD')"),
        (PAIRS, WIDE + "\nSumme,14,8\nNote: made up\n", "row 7 ('Summe')"),
        (PAIRS, WIDE + ",3.5,2\n", "row 6"),
        (PAIRS, WIDE + "N,4,4\n", "row 6"),
        (PAIRS, WIDE + "Total,15,7\n", "row 6"),
        (PAIRS, WIDE + "Mdn,3.5,1.5\n", "row 6"),
        (PAIRS, WIDE.replace("v\n", "v\nMoyenne,3.5,2\n"), "row 2"),
        (PAIRS, WIDE.replace("\n", "\nP") + "rom.,3.5,2\n", "row 6"),
        (PAIRS, NAMED + "M,3.5,2\nSD,1.29,1.41\n", "rows 6 ('M'), 7 ('SD')"),
        (PAIRS, NAMED + "M,3.5,2\nSD,1.29,1.41\nCV,0.37,0.71\n", "rows 6 ('M'), 7 ('SD')"),
        (PAIRS, NAMED + "Gesamt,14,8\n", "row 6"),
        (PAIRS, "u,v\n2,1\n3,1\n5,2\n4,4\n3.5,2\n1.290994,1.414214\n", "rows 6, 7"),
        (PAIRS, "u,v,\n2,1,\n3,1,\n5,2,\n4,4,\n3.5,2,x\n1.290994,1.414214,y\n", "more cells"),
        (PAIRS, "u,v,note\n2,1,\n3,1,\n5,2,\n4,4,\n3.5,2,avg\n", "row 6"),
        (ANOVA, LONG + "Overall,5.68\n", "row 8"),
        (ANOVA, LONG + "M a,4.73\nM b,6.63\n", "rows 8 ('M a'), 9 ('M b')"),
        (ANOVA, LONG.replace("b,6.2", "MW,4.73\nb,6.2") + "MW,6.63\n", "rows 5 ('MW'), 9"),
        (GROUPS, NUMBERED + "M,a,4.73\nM,b,6.63\nSD,a,0.6\nSD,b,0.45\n", "rows 8 ('M'), 9"),
        (GROUPS, NUMBERED.replace("4,b", "avg,a,4.7\n4,b"), "row 5"),
        ("ttest_1samp --value y --by g", NUMBERED + "Σ,b,19.9\n", "row 8"),
        ("binomtest --value k --trials n", "lab,k,n\nL1,3,9\nL2,4,8\nL3,1,9\nAll,8,26\n", "row 5"),
    ],
)
def test_summary_rows_are_refused(run, command, content, named):
    assert named in run(command, content, fails=True)


@pytest.mark.parametrize(
    ("command", "content", "n"),
    [
        (PAIRS, WIDE + "5,3.5,2\n", 5),
        (PAIRS, WIDE + "4b,3.5,2\n", 5),
        (PAIRS, WIDE + "pilot,6,3\n", 5),
        (PAIRS, NAMED + "Total,6,3\n", 5),
        (PAIRS + " --all-rows", WIDE + "M,3.5,2\n", 5),
        ("ttest_1samp --value y", "y\n2\n4\n6\n4\n", 4),
        (ANOVA, LONG + "c,9.4\n", 7),
        (ANOVA, LONG + "mean,5.7\nmean,5.9\n", 8),
        (GROUPS, NUMBERED + "M,,5.68\n", 6),
    ],
)
def test_observations_are_not_taken_for_summaries(run, command, content, n):
    assert run(f"{command} --json", content)["n"] == n


def test_random_tables_are_read_and_their_summaries_refused(tmp_path):
    rng, path = np.random.default_rng(12), tmp_path / "data.csv"
    statistics = [np.mean, np.sum, lambda x, axis: np.std(x, axis, ddof=1)]
    for trial in range(120):
        size, decimals = rng.choice([5, 12, 40, 700]), rng.integers(3)
        values = rng.normal(50, 10, (size, 2)).round(decimals)
        ids = [str, "S{:02}".format, lambda i: "".join(chr(97 + int(d)) for d in str(i))][trial % 3]
        text = "id,u,v\n" + "".join(f"{ids(i)},{u},{v}\n" for i, (u, v) in enumerate(values))
        path.write_text(text)
        assert read_table(Source(str(path)), {"value": ["u,v"]}, {}).size == size
        u, v = rng.choice(statistics)(values, axis=0).round(decimals + 2)
        path.write_text(f"{text}xyz,{u},{v}\n")
        with pytest.raises(ValueError, match=f"row {size + 2} "):
            read_table(Source(str(path)), {"value": ["u,v"]}, {})


@pytest.mark.parametrize("mark", [".", "#NULL!", "#N/A", "<NA>", ".a", "\\N", "?", " n.a. "])
def test_missing_marks(run, mark):
    content = LONG + f"{mark},5.7\n{mark},9\nb,{mark}\n"
    german = content.replace(",", ";").replace("4.", "4,").replace("5.", "5,")
    for form in (content, german.replace("6.", "6,").replace("7.", "7,")):
        found = run(f"{ANOVA} --json", form)
        assert (found["statistic"], found["dropped"]) == approx((SIX_T**2, 3))
    assert "missing" in run("ttest_1samp --value y --by g --json", content)[-1]["status"]


def test_a_workbooks_errors_are_no_groups(run, tmp_path):
    path = workbook(tmp_path, [("g", "y"), *SIX, ("#N/A", 1), ("#REF!", 2), ("a", "#N/A")])
    found = run(f"{ANOVA} --json", path)
    assert (found["statistic"], found["dropped"]) == approx((SIX_T**2, 3))


@pytest.mark.parametrize("label", ["**a**", "<b>a</b>&nbsp;", "\x1b[32ma\x1b[0m"])
def test_pasted_markup_makes_no_new_group(run, label):
    assert "one label or two" in run(ANOVA, f"{LONG}{label},5\n", fails=True)


def test_a_dash_may_be_a_group_or_none(run):
    assert "--levels" in run(ANOVA, LONG + "-,1\n-,2\n", fails=True)
    assert run(f"{ANOVA} --json", LONG.replace("a", "+").replace("b", "-"))["n"] == 6


def test_many_drops_stand_beside_the_decision(run, tmp_path):
    content, words = LONG + "a,NA\n" * 4, "4 of 10 rows dropped"
    assert words in run(f"{GROUPS} --report {tmp_path}/r.md", content).splitlines()[1]
    assert words in (tmp_path / "r.md").read_text().splitlines()[2]
    assert [*run(f"{GROUPS} --json", content).items()][1] == ("caution", words)
    assert next(csv.DictReader(run(f"{GROUPS} --csv", content).splitlines()))["caution"] == words
    screen = run("ttest_1samp --value y --by g", content)
    assert "1 of them dropped" in screen.splitlines()[1] and "reject    4 of 7 rows" in screen
    assert "Caution" not in run(GROUPS, LONG + LONG[4:] + "a,NA\n")


@pytest.mark.parametrize("size", [5, 40_000])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('"1"5,a', " has a quote"),
        ('7,"open', " has a quote"),
        ("nan(x),a", ", column 'y'"),
        ("1,5,a", " has more cells"),
    ],
)
def test_a_wrong_row_is_named_in_a_file_of_any_size(run, size, line, cause):
    half = "1.25,a\n2.5,b\n" * size
    assert f"row {2 * size + 2}{cause}" in run(GROUPS, f"y,g\n{half}{line}\n{half}", fails=True)


def test_a_long_file_with_odd_rows(run):
    values = np.random.default_rng(8).normal(0, 300, 3000).round(2)
    odd = ["", ", ,", "NA,a,", '7,a,"two\nlines"', "\N{MINUS SIGN}1 234.5"]
    rows = [f"{x},a," for x in values]
    content = "\n".join(["y,g,note", *rows[:1700], *odd, *rows[1700:]])
    found = run("ttest_1samp --value y --json", content)
    expected = stats.ttest_1samp([*values, 7, -1234.5], 0).statistic
    assert (found["statistic"], found["dropped"]) == approx((expected, 1))


@pytest.mark.parametrize(
    "command",
    [
        "test ttest_ind x.csv --value y --group supp --group dose",
        "test ttest_ind x.csv --value y --alternative=less --alternative greater",
        "plan z_two_sided --loss-ratio 2 --loss-ratio 3",
        "theory monitor z_two_sided x.csv --max-n 3 --max-n 4",
    ],
)
def test_a_single_option_is_not_repeated(capsys, command):
    with pytest.raises(SystemExit, match="2"):
        main(command.split())
    assert "is given 2 times" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_closed_standard_input():
    script = '"$0" -m symcep test ttest_1samp - --value y <&-'
    done = subprocess.run(["sh", "-c", script, sys.executable], capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr.startswith("symcep: standard input")

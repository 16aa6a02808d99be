"""A long file is read partly by Arrow, and must give what reading it row by row gives."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from symcep.analysis.data import reading
from symcep.analysis.data.reading import Source, read_table
from symcep.analysis.data.tables import bulk

ROWS = 3000
ODD_ROW = 1700
VALUES = np.random.default_rng(8).normal(0, 300, ROWS).round(2)
GROUPS = np.random.default_rng(9).choice(["a", "b c", "é", "NA"], ROWS)


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Read lines under a header in short stretches; `read.plain` counts the rows Arrow took."""
    read_plain = bulk.read_plain

    def counting(*arguments):
        stretch = read_plain(*arguments)
        read.plain += stretch.size if stretch else 0
        return stretch

    def read(lines, header="x,g,note", labels=("g",)):
        path, read.plain = tmp_path / "long.csv", 0
        path.write_text("\n".join([header, *lines]), encoding="utf-8")
        return read_table(Source(str(path)), {"value": ["x"]}, {"group": labels})

    monkeypatch.setattr(reading, "_STRETCH", 4000)
    monkeypatch.setattr(reading, "_STRETCH_PER_COLUMN", 1)
    monkeypatch.setattr(bulk, "read_plain", counting)
    return read


def lines(form="{},{},", mark="."):
    return [form.format(str(x).replace(".", mark), g) for x, g in zip(VALUES, GROUPS, strict=True)]


def labels_of(table):
    return [table.labels["g"].names[code] for code in table.labels["g"].codes]


@pytest.mark.parametrize(
    ("header", "form", "mark"),
    [
        ("x,g,note", "{},{},", "."),
        ("x,g", "{},{},,", "."),
        ("x,g,note", " {} , {} ", "."),
        ('"x","g","note"', '"{}","{}","a,""b"', "."),
        ("x;g;note", "{};{};1.5", ","),
        ("x\tg\tnote", '{}\t{}\t5" disk', "."),
    ],
)
def test_plain_forms(read, header, form, mark):
    table = read(lines(form, mark), header)
    assert read.plain > ROWS / 2
    assert_array_equal(table.numbers["x"], VALUES)
    assert labels_of(table) == list(GROUPS)
    assert sorted(table.labels["g"].names) == sorted(set(GROUPS))


@pytest.mark.parametrize(
    ("line", "value", "label"),
    [
        ("n/A,a,", np.nan, "a"),
        (" NA ,a,", np.nan, "a"),
        (",,only a note", np.nan, ""),
        ("\N{MINUS SIGN}1 234.5,a,", -1234.5, "a"),
        ("7", 7, ""),
        ("7,a,,,", 7, "a"),
        ('7, "a",', 7, "a"),
        ('7,a,"two\nlines"', 7, "a"),
        ('7,a,"' + "8,b,\n" * 2000 + '"', 7, "a"),
    ],
    ids=lambda item: str(item)[:20],
)
def test_one_odd_row(read, line, value, label):
    table = read([*lines()[:ODD_ROW], line, *lines()[ODD_ROW:]])
    assert read.plain
    assert_array_equal(table.numbers["x"], np.insert(VALUES, ODD_ROW, value))
    assert labels_of(table) == [*GROUPS[:ODD_ROW], label, *GROUPS[ODD_ROW:]]


@pytest.mark.parametrize("labels", [(), ("g",)])
@pytest.mark.parametrize("blank", ["", ",,", ", ,", "  ", '"","",""'])
def test_a_blank_row_is_skipped(read, blank, labels):
    table = read([*lines()[:ODD_ROW], blank, *lines()[ODD_ROW:]], labels=labels)
    assert_array_equal(table.numbers["x"], VALUES)
    assert_array_equal(table.rows, np.delete(np.arange(ROWS + 1), ODD_ROW) + 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("about 3,a,", ", column 'x': 'about 3' is not a number"),
        ("1,5,a,b", " has more cells"),
        ('7,a,"open', " has a quote"),
        ('"1,5",a,', ", column 'x': '1,5'"),
    ],
)
def test_a_wrong_row_is_named(read, line, cause):
    with pytest.raises(ValueError, match=f"row {ODD_ROW + 2}{cause}"):
        read([*lines()[:ODD_ROW], line, *lines()[ODD_ROW:]])


def test_a_summary_is_refused_wherever_a_stretch_ends(read):
    body = lines()
    for size in range(700, 1100, 7):
        with pytest.raises(ValueError, match=f"row {size + 2} is marked 'total'"):
            read([*body[:size], "9,Total,", *[",,"] * 90])


def test_whole_numbers_keep_a_late_comma_in_doubt(read):
    whole = ["7;a"] * 1500 + ["250;a"] + ["7;a"] * 1500
    assert read([*whole, "1,5;a"], "x;g").numbers["x"][-1] == 1.5
    assert read.plain
    with pytest.raises(ValueError, match="thousands"):
        read([*whole, "1,500;a"], "x;g")


NUMBERS = [
    *("", " ", "NA", "Null", "-nan", "nan(x)", "inf", "-Infinity", "1e5", "1E-400", "+3", "-.5"),
    *("1.", "1,5", "1.234", "1,234", "250", "1 000", "1_0", "0x1F", "1d2", " 4 ", '"5"', '" 6"'),
    *('""', '"1,5"', '"', "\u00a07", "\u0663", "0.1234567890123456789", "9007199254740993"),
]
TEXTS = ["", " ", "NA", "a ", '"a"', ' "a"', '"a" ', '"a\nb"', '"a""b"', 'a"b', '"', "a;b", "\0"]


@pytest.mark.parametrize("seed", range(150))
def test_both_ways_of_reading_agree(read, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    separator, mark = [(",", "."), (";", ","), ("\t", "."), (";", ".")][seed % 4]
    values = (VALUES.round() if seed % 3 == 0 else VALUES)[:1200]
    rows = [[f"{x:g}".replace(".", mark), "a", "b"] for x in values]
    for row in rng.integers(330, 1100, 2):
        place = rng.integers(3)
        rows[row][place] = rng.choice(np.array(TEXTS if place else NUMBERS, object))
    content = [separator.join(row) for row in rows]

    def outcome(stretch):
        monkeypatch.setattr(reading, "_STRETCH", stretch)
        try:
            table = read(content, separator.join(["x", "g", "note"]))
        except ValueError:
            return "refused"
        return [*map(str, table.numbers["x"])], labels_of(table), table.rows.tolist()

    assert outcome(2000) == outcome(10**6)

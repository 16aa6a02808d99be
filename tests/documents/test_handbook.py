"""The handbook's contents, and the site."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from symcep import catalogue
from symcep.cli import main
from symcep.emit.documents.blocks import Strong
from symcep.handbook import handbook, paper
from tests.reference import rows


@pytest.mark.parametrize("number", range(1, 6))
def test_the_papers_tables_are_recomputed_and_marked(number):
    expected = [row for row in rows("paper_tables") if row["source"] == f"Table {number}"]
    table = paper.tables()[number - 1]
    cells = [cell for row in table.rows for cell in row[1:]]
    if number == 1:
        expected = [row for row in expected if row["quantity"] in ("p_value", "error_probability")]
        cells = [cell for row in table.rows for cell in row[1:3]]
    for (value, *note), row in zip(cells, expected, strict=True):
        assert isinstance(value, Strong) == (row["agrees"] == "no")
        if note:
            value = value.text
            assert note == [f" ({row['printed']})"]
        assert float(value) == pytest.approx(float(row["computed"]), abs=5e-4)


def test_every_model_has_a_section_and_a_line_in_the_index():
    tex = handbook()
    for pattern in (
        r"\\label\{model:(\w+)\}",
        r"\\pageref\{model:(\w+)\}",
        r"generated import (\w+)",
    ):
        assert sorted(re.findall(pattern, tex)) == catalogue.names()


def status(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(["handbook", *map(str, arguments)])
    return ended.value.code


def test_the_handbook_replaces_only_itself(tmp_path, capsys):
    out = tmp_path / "book.tex"
    out.write_text("my own notes")
    assert status("--out", out) == 2
    assert "did not generate" in capsys.readouterr().err
    assert out.read_text() == "my own notes"
    out.unlink()
    assert status("--out", out) == status("--out", out) == 0
    assert out.read_text() == handbook()
    assert status("--out", tmp_path / "book.docx") == 2


def test_the_site_builds_with_its_mathematics(tmp_path, monkeypatch):
    for module in ("mkdocs", "mkdocstrings", "latex2mathml"):
        pytest.importorskip(module, reason="the docs extra is not installed")
    monkeypatch.setenv("SYMCEP_SITE_MODELS", "z_two_sided")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    built = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    page = (tmp_path / "catalogue/z_two_sided/index.html").read_text(encoding="utf-8")
    article = page.partition('role="main"')[2].partition("<footer")[0]
    assert article.count("<math") > 50
    assert not re.search(r"\\[a-z]|\$", article)
    assert not re.search(r'<(script|link)[^>]*"https?:', page)
    assert "ttest_ind" in (tmp_path / "api/index.html").read_text(encoding="utf-8")

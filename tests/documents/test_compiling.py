"""Every document compiles, with nothing in the margin."""

import re
import shutil
from itertools import chain

import pytest

from symcep import catalogue
from symcep.cli import main
from symcep.emit import pdf
from symcep.emit.documents.article import render
from symcep.files import is_generated
from symcep.handbook import handbook
from tests.documents.models import UNSEEN, derived
from tests.documents.test_catalogue import committed

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
SMALL = r"\documentclass{article}\begin{document}%s\end{document}"


def faults(tex):
    _, log = pdf.typeset(tex)
    return re.findall(
        r"^(?:Overfull|Missing character|LaTeX (?:Font )?Warning).*", log, re.MULTILINE
    )


@needs_latex
@pytest.mark.parametrize("name", catalogue.names())
def test_a_committed_document_compiles(name):
    _, tex = committed(name)
    assert faults(tex) == []
    assert r"\resizebox{0.9" not in tex, "an equation had to be shrunk"


@needs_latex
@pytest.mark.parametrize("name", UNSEEN)
def test_a_users_document_compiles(name):
    assert faults(render(derived(name).record, "latex")) == []


@needs_latex
def test_fragments_share_a_plain_paper():
    fragments = (render(derived(name).record, "fragment") for name in ("anova", "mixture", "anova"))
    preamble = r"\documentclass{article}\usepackage{amsmath,booktabs,pgfplots}"
    # The paper's own commands survive, even those that a fragment uses for itself.
    before = r"\pgfplotsset{compat=1.16}\newcommand{\fitted}{ours}\begin{document}\appendix"
    after = r"\def\ours{ours}\edef\now{\fitted}\ifx\now\ours\else\clobbered\fi\end{document}"
    assert faults("\n".join(chain([preamble, before], fragments, [after]))) == []


@needs_latex
def test_the_handbook_compiles():
    assert faults(handbook()) == []


@needs_latex
def test_shell_escape_is_off():
    _, log = pdf.typeset(SMALL % r"x\typeout{escape=\the\pdfshellescape}")
    assert "escape=0" in log


@needs_latex
def test_a_pdf_is_marked_as_generated(tmp_path):
    path = tmp_path / "small.pdf"
    path.write_bytes(pdf.compile_pdf(SMALL % "x"))
    assert is_generated(path)
    assert re.fullmatch(rb"%PDF.*startxref\n\d+\n%%EOF\n", path.read_bytes(), re.DOTALL)


@needs_latex
@pytest.mark.parametrize(
    ("tex", "message"),
    [
        (SMALL % r"\nonsense", "pdflatex failed: Undefined control sequence"),
        (r"\documentclass{article}\usepackage{absent}x", "cannot find absent.sty; install"),
    ],
)
def test_a_failure_names_its_cause(tex, message):
    with pytest.raises(ValueError, match=message):
        pdf.compile_pdf(tex)


def test_without_latex_the_error_says_what_to_install(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match="2"):
        main(["handbook", "--out", str(tmp_path / "book.pdf")])
    assert "install TeX Live" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())

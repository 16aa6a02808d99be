"""Compiling a LaTeX document with whichever engine is installed."""

import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from symcep.files import BANNER

_OPTIONS = ("-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape")
_ENGINES = {
    "pdflatex": _OPTIONS,
    "lualatex": _OPTIONS,
    "xelatex": _OPTIONS,
    "tectonic": ("--untrusted", "--keep-logs"),
}
_INSTALL = (
    "install TeX Live, MacTeX or MiKTeX (on Debian and Ubuntu: apt install"
    " texlive-latex-recommended texlive-pictures texlive-fonts-recommended lmodern)"
)
_LONGEST_RUN = 600
_MOST_RUNS = 4


def engine() -> str:
    """The first LaTeX engine on the PATH. If there is none, the error says what to install."""
    for name in _ENGINES:
        if shutil.which(name):
            return name
    raise ValueError(f"a PDF needs LaTeX, and none of {', '.join(_ENGINES)} was found; {_INSTALL}")


def typeset(tex: str) -> tuple[bytes, str]:
    """The PDF and the engine's log. The work is done in a temporary folder."""
    name = engine()
    with TemporaryDirectory() as folder:
        source = Path(folder, "document.tex")
        source.write_text(tex, encoding="utf-8")
        for _ in range(_MOST_RUNS):
            _run(name, source)
            log = source.with_suffix(".log").read_text(encoding="utf-8", errors="replace")
            if "Rerun to get cross-references right" not in log:
                break
        return source.with_suffix(".pdf").read_bytes(), log


def compile_pdf(tex: str) -> bytes:
    """Compile a whole LaTeX document, without shell escape. A failure is a `ValueError`."""
    # A comment before the closing offset moves no object, and marks the file as ours to replace.
    body, keyword, offset = typeset(tex)[0].rpartition(b"startxref")
    return body + f"% {BANNER}\n".encode() + keyword + offset


def _run(name: str, source: Path) -> None:
    try:
        run = subprocess.run(
            [name, *_ENGINES[name], source.name],
            cwd=source.parent,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=_LONGEST_RUN,
        )
    except subprocess.TimeoutExpired:
        raise ValueError(f"{name} did not finish within {_LONGEST_RUN} seconds") from None
    if run.returncode == 0:
        return
    if missing := re.search(r"File `(.+?)' not found", run.stdout):
        raise ValueError(f"{name} cannot find {missing[1]}; {_INSTALL}")
    error = re.search(r"^(?:!|error:) (.+)", run.stdout, re.MULTILINE)
    raise ValueError(f"{name} failed: {error[1] if error else run.stdout.strip()[-200:]}")

"""A result as HTML, Markdown or LaTeX. Whatever the user named stays plain text in each."""

import re
import unicodedata
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from zlib import crc32

from jinja2 import Environment, PackageLoader, StrictUndefined

from symcep import __version__
from symcep.analysis.data.display import wording
from symcep.analysis.figures import figure_bytes, new_figure

_PICTURE_FORMATS = {"html": "svg", "md": "png", "tex": "pdf"}
_CAPTIONS = {
    "regions": "The Bayes factor against the statistic. The shading gives the decision, and the "
    "dotted lines its bounds on B01.",
    "sensitivity": "The Bayes factor and the decision for these data under narrower and wider "
    "priors. The dotted lines are the bounds for rejecting and for accepting.",
    "data": "The data, with at most 1,000 observations of each sample.",
    "posterior": "The prior and the posterior of the effect size, both given that H1 holds.",
    "screen": "The estimated false discovery rates, with the tests in the order of their evidence.",
    "evidence": "Each test's Bayes factor. The grey bar is its interval of no decision.",
}
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "/": r"/\allowbreak{}",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "−": "$-$",
}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau"
_GREEK += " upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
for _name in _GREEK.split():
    _case = "CAPITAL" if _name.istitle() else "SMALL"
    _letter = unicodedata.lookup(f"GREEK {_case} LETTER {_name.upper().replace('LAMBDA', 'LAMDA')}")
    _LATEX[_letter] = f"$\\{_name}$"


class Page(NamedTuple):
    """A report's content. `plots` draw on given axes, under names that start with a caption's."""

    title: str
    summary: wording.Description
    methods: str
    plots: Mapping[str, Callable[[Any], object]]


class Reportable(Protocol):
    """Whatever has a report."""

    def page(self, source: Sequence[wording.Row] = ()) -> Page: ...


def _report_format(path: Path) -> str:
    """Return "html", "md" or "tex" according to the file's name."""
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in _PICTURE_FORMATS:
        raise ValueError(f"a report's name must end in .html, .md or .tex, not {path.name!r}")
    return suffix


def _picture(draw: Callable[[Any], object], format: str) -> bytes:
    figure = new_figure()
    draw(figure.add_subplot())
    return figure_bytes(figure, format)


def report_files(
    result: Reportable, path: Path, source: Sequence[wording.Row] = (), command: str = ""
) -> dict[Path, str | bytes]:
    """Return the report, and its pictures beside it unless the format can hold them."""
    format = _report_format(path)
    title, summary, methods, plots = result.page(source)
    files: dict[Path, str | bytes] = {}
    figures = []
    for kind, draw in plots.items():
        content = _picture(draw, _PICTURE_FORMATS[format])
        if format == "html":
            address = "data:image/svg+xml;base64," + b64encode(content).decode()
        else:
            address = f"{_safe_stem(path)}-{kind}.{_PICTURE_FORMATS[format]}"
            files[path.with_name(address)] = content
        figures.append((address, _CAPTIONS[kind.partition("-")[0]]))
    template = _templates().get_template(f"report.{format}.jinja")
    files[path] = template.render(
        title=title if title[1] == "-" else title[0].upper() + title[1:],
        summary=summary,
        figures=figures,
        methods=methods,
        citation=wording.CITATION,
        version=__version__,
        command=command,
    )
    return files


def notebook_html(summary: wording.Description) -> str:
    """Return a summary as a piece of HTML."""
    return _templates().get_template("summary.html.jinja").render(summary=summary)


def _safe_stem(path: Path) -> str:
    """Return a name that needs no quoting in LaTeX or a link, and that differs between reports."""
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", path.stem).strip("-")
    return stem if stem == path.stem else f"{stem or 'report'}-{crc32(bytes(Path(path.stem))):08x}"


def _relations(text: str) -> str:
    return text.replace("<=", "≤").replace(">=", "≥")


def _markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]|#$~@]", r"\\\g<0>", " ".join(text.split()))
    # A bracket followed by a space starts no tag, and is easier to read as it is.
    return re.sub(r"<(?! )", "&lt;", escaped.replace("&", "&amp;"))


def _latex(text: str) -> str:
    plain = unicodedata.normalize("NFC", " ".join(text.split()))
    # Braces stop ligatures such as the dash that TeX makes of two hyphens.
    return re.sub(r"([-,])(?=\1)", r"\1{}", "".join(map(_latex_character, plain)))


def _latex_character(character: str) -> str:
    if character in _LATEX:
        return _LATEX[character]
    if " " <= character <= "~":
        return character
    # pdflatex stops at a character that it does not know, so the template prints its code point.
    shown = character if character.isprintable() else ""
    return f"\\foreign{{{shown}}}{{{ord(character):04X}}}"


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("symcep.analysis.data.display"),
        autoescape=lambda name: ".html" in (name or ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(relations=_relations, markdown=_markdown, latex=_latex)
    return environment

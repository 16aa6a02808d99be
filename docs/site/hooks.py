"""What MkDocs does beyond its settings: the catalogue's pages, and mathematics as MathML."""

import html
import os
import re
from itertools import accumulate

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

import symcep
from symcep import catalogue
from symcep.emit.documents.characters import markdown_text
from symcep.emit.documents.usage import from_catalogue

_FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
_SIZED = re.compile(r"\\[Bb]igg?([lr])")
# What the converter calls things, and the signs that it spaces unlike TeX.
_SPELLINGS = {"{aligned}": "{split}", r"\vert": "|", r"\thinspace": r"\,"}
_SPACINGS = {
    "<mi>&#x0007E;</mi>": "<mo>&#x0223C;</mo>",
    "<mo>&#x0002F;</mo>": '<mo lspace="0" rspace="0">/</mo>',
}


def _names() -> list[str]:
    """Deriving every model takes minutes, so a draft may name a few in SYMCEP_SITE_MODELS."""
    chosen = os.environ.get("SYMCEP_SITE_MODELS", "").split()
    return [catalogue.require(name) for name in chosen] or catalogue.names()


def on_config(config: MkDocsConfig) -> None:
    pages = [{name: f"catalogue/{name}.md"} for name in _names()]
    config.nav.append({"Catalogue": ["catalogue/index.md", *pages]})


def on_files(files: Files, config: MkDocsConfig) -> None:
    index = ["# The catalogue", "", "| Model | Question |", "|---|---|"]
    for name in _names():
        derivation = symcep.derive(name)
        record, page = derivation.record, from_catalogue(derivation.document("markdown"), name)
        files.append(File.generated(config, f"catalogue/{name}.md", content=page))
        index.append(
            f"| [`{name}`]({name}.md) | {markdown_text(record.question or record.title)} |"
        )
    files.append(File.generated(config, "catalogue/index.md", content="\n".join(index)))


def on_page_content(page_html: str, **_: object) -> str:
    """Browsers draw MathML themselves, so the site needs no script and no network for it."""
    return _FORMULA.sub(_mathml, page_html)


def _mathml(formula: re.Match[str]) -> str:
    tex = re.sub(r"\\mathrm(\{.\})", r"\\text\1", html.unescape(formula[2]))
    for ours, known in _SPELLINGS.items():
        tex = tex.replace(ours, known)
    tex = r"\\".join(map(_stretched, tex.split(r"\cr")))
    mathml = convert(tex, display="block" if formula[1] == "div" else "inline")
    for loose, tight in _SPACINGS.items():
        mathml = mathml.replace(loose, tight)
    return mathml


def _stretched(line: str) -> str:
    """Brackets that stretch in place of sized ones, on which the converter misplaces exponents."""
    sides = _SIZED.findall(line)
    depths = list(accumulate((1 if side == "l" else -1 for side in sides), initial=0))
    paired = min(depths) == depths[-1] == 0
    return _SIZED.sub(lambda size: paired * {"l": r"\left", "r": r"\right"}[size[1]], line)

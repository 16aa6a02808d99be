"""What MkDocs does beyond its settings: the catalogue's pages, and mathematics as MathML."""

import html
import os
import re

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

import symcep
from symcep import catalogue
from symcep.emit.documents.characters import markdown_text
from symcep.emit.documents.usage import from_catalogue

_FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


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

    def mathml(formula: re.Match[str]) -> str:
        tex = html.unescape(formula[2]).replace(r"\cr", r"\\").replace("{aligned}", "{split}")
        return convert(tex, display="block" if formula[1] == "div" else "inline")

    return _FORMULA.sub(mathml, page_html)

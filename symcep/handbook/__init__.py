"""The handbook: the general theory, the whole catalogue, and the paper's tables recomputed."""

import re
from importlib import import_module
from pathlib import Path

from symcep import catalogue
from symcep.emit.documents.formats import environment
from symcep.emit.documents.usage import from_catalogue
from symcep.handbook import paper
from symcep.runtime import Info
from symcep.symbolic.record import Topic

_PAIRING = re.compile(rf"(?<=\\subsection\{{{Topic.PAIRING}\}}\n).*?(?=\n\\subsection)", re.DOTALL)
_STEP = re.compile(r"Step \d+")


def handbook() -> str:
    """The handbook as one LaTeX document. Its chapters are the catalogue's generated documents."""
    infos: list[Info] = []
    bodies = []
    for name in catalogue.names():
        module = import_module(f"symcep.generated.{name}")
        document = Path(str(module.__file__)).with_suffix(".tex").read_text(encoding="utf-8")
        body = document.partition("\\begin{document}\n")[2].rpartition("\\end{document}")[0]
        infos.append(module.INFO)
        bodies.append(from_catalogue(body, name))
    chapters = [
        (info, *body.split("\n", 1))
        for info, body in zip(infos, _citing(infos, bodies), strict=True)
    ]
    index = catalogue.by_question()
    template = Path(__file__).with_name("handbook.jinja").read_text(encoding="utf-8")
    return (
        environment()
        .from_string(template)
        .render(chapters=chapters, index=index, tables=paper.tables(), figure=paper.figure())
    )


def _citing(infos: list[Info], bodies: list[str]) -> list[str]:
    """Cite the general theory in place of the pairing of atoms, which is the same in all."""
    cited = []
    for info, body in zip(infos, bodies, strict=True):
        (pairing,) = _PAIRING.findall(body)
        citation = f"\\textbf{{{_STEP.findall(pairing)[0]}}}. As in Section~\\ref{{atoms}}.\n"
        cited.append(body.replace(pairing, citation) if info.discrete or info.has_atoms else body)
    return cited

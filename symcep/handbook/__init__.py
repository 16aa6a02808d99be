"""The handbook: the general theory, the whole catalogue, and the paper's tables recomputed."""

import re
from collections import Counter
from importlib import import_module
from pathlib import Path

from symcep import catalogue
from symcep.emit.documents.formats import environment
from symcep.emit.documents.usage import from_catalogue
from symcep.handbook import paper
from symcep.runtime import Info
from symcep.symbolic.record import Topic

_PAIRING = re.compile(rf"(?<=\\subsection\{{{Topic.PAIRING}\}}\n).*?(?=\n\\subsection)", re.DOTALL)
_STEP = re.compile(r"Step (\d+)")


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
    index: dict[str, list[Info]] = {}
    for info in sorted(infos, key=lambda info: info.question.casefold()):
        index.setdefault(info.question or info.title, []).append(info)
    template = Path(__file__).with_name("handbook.jinja").read_text(encoding="utf-8")
    return (
        environment()
        .from_string(template)
        .render(chapters=chapters, index=index, tables=paper.tables(), figure=paper.figure())
    )


def _citing(infos: list[Info], bodies: list[str]) -> list[str]:
    """Cite the general theory in place of a pairing that models share word for word."""
    pairings = [_PAIRING.findall(body)[0] for body in bodies]
    words = [tuple(_STEP.sub("", pairing).split()) for pairing in pairings]
    counts = Counter(words)
    cited = []
    for info, body, pairing, key in zip(infos, bodies, pairings, words, strict=True):
        first, *later = _STEP.findall(pairing)
        steps = f"Steps {first}--{later[-1]}" if later else f"Step {first}"
        atoms = info.discrete or info.has_atoms
        where = r"Section~\ref{atoms}" if atoms else r"Sections~\ref{psi} and~\ref{test}"
        citation = f"\\textbf{{{steps}}}. As in {where}.\n"
        cited.append(body.replace(pairing, citation) if counts[key] > 1 else body)
    return cited

"""The handbook: the general theory, the whole catalogue, and the paper's tables recomputed."""

from importlib import import_module
from pathlib import Path

from symcep import catalogue
from symcep.emit.documents.formats import environment
from symcep.emit.documents.usage import from_catalogue
from symcep.handbook import paper


def handbook() -> str:
    """The handbook as one LaTeX document. Its chapters are the catalogue's generated documents."""
    modules = [import_module(f"symcep.generated.{name}") for name in catalogue.names()]
    chapters = []
    for module in modules:
        document = Path(str(module.__file__)).with_suffix(".tex").read_text(encoding="utf-8")
        body = document.partition("\\begin{document}\n")[2].rpartition("\\end{document}")[0]
        heading, _, rest = from_catalogue(body, module.INFO.name).partition("\n")
        chapters.append((module.INFO, heading, rest))
    index: dict[str, list[object]] = {}
    for module in sorted(modules, key=lambda module: module.INFO.question.casefold()):
        index.setdefault(module.INFO.question or module.INFO.title, []).append(module.INFO)
    template = Path(__file__).with_name("handbook.jinja").read_text(encoding="utf-8")
    return (
        environment()
        .from_string(template)
        .render(chapters=chapters, index=index, tables=paper.tables(), figure=paper.figure())
    )

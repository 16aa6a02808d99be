"""A whole document, part by part."""

from symcep.emit.documents.blocks import Block, Emphasis, Paragraph, Strong
from symcep.emit.documents.declaration import declaration
from symcep.emit.documents.formats import FORMATS, write
from symcep.emit.documents.steps import derivation, summary
from symcep.emit.documents.typesetter import Page
from symcep.emit.documents.usage import usage
from symcep.symbolic.vectors.record import AnyRecord


def render(record: AnyRecord, format: str) -> str:
    """Write the record's document as "latex", "fragment", "markdown" or "text"."""
    if format not in FORMATS:
        raise ValueError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    page = Page(record, flat=format == "text")
    blocks: list[Block] = [
        *([Paragraph((Emphasis(record.question),))] if record.question.strip() else []),
        Paragraph(summary(record), spaced=True),
        *declaration(record, page),
        *derivation(record, page),
        *usage(record, page, with_figures=format in ("latex", "fragment")),
    ]
    if record.citation.strip():
        blocks.append(Paragraph((Strong("Source."), " ", record.citation), spaced=True))
    return write(format, title=record.title, name=record.name, blocks=blocks)

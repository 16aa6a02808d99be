"""Laying out blocks in each format, through its template."""

import re
import textwrap
from collections.abc import Callable
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from symcep.emit.documents import characters, layout
from symcep.emit.documents.blocks import (
    Code,
    Display,
    Emphasis,
    Formula,
    Inline,
    Strong,
    Table,
    Words,
)
from symcep.files import BANNER

FORMATS = ("latex", "fragment", "markdown", "text")
_TERMINAL_WIDTH = 80
_SOURCE_WIDTH = 100
_NO_BREAK = "\u00a0"


def _latex(word: Inline) -> str:
    if isinstance(word, str):
        return characters.latex_text(word)
    if isinstance(word, Formula):
        return f"${characters.latex_math(word.tex)}$"
    command = {Code: "texttt", Strong: "textbf", Emphasis: "emph"}[type(word)]
    return f"\\{command}{{{characters.latex_text(word.text)}}}"


def _markdown(word: Inline) -> str:
    if isinstance(word, str):
        return characters.markdown_text(word)
    if isinstance(word, Formula):
        return f"${characters.markdown_math(word.tex)}$"
    if isinstance(word, Code):
        return characters.markdown_code(word.text)
    stars = "**" if isinstance(word, Strong) else "*"
    return stars + characters.markdown_text(word.text).strip() + stars


def _plain(word: Inline) -> str:
    if isinstance(word, Formula):
        text = characters.plain_math(word.tex)
        return text.replace(" ", _NO_BREAK) if len(text) < _TERMINAL_WIDTH // 3 else text
    return characters.one_line(word if isinstance(word, str) else word.text)


def _words(spell: Callable[[Inline], str]) -> Callable[[Words | str], str]:
    return lambda words: spell(words) if isinstance(words, str) else "".join(map(spell, words))


def _filled(text: str, first: str = "", later: str = "", width: int = _TERMINAL_WIDTH) -> str:
    filled = textwrap.fill(
        text,
        width,
        initial_indent=first,
        subsequent_indent=later,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return filled.replace(_NO_BREAK, " ")


def _plain_display(display: Display) -> str:
    """Equations aligned on their signs, and broken outside brackets where that is enough."""
    sides = [[*map(characters.plain_math, (line.left, line.right))] for line in display.lines]
    indent = max((len(left) for left, _ in sides if len(left) < _TERMINAL_WIDTH // 4), default=0)
    lines = []
    for left, right in sides:
        lead = "" if len(left) > indent else f"{left:>{indent}} "
        depth, pieces = 0, []
        for part in re.split(r"(?<![=+−~≤≥<>])(?= )|(?=/)", right if lead else f"{left} {right}"):
            # Before a sign is the best place to break, and between two factors the worst.
            awkward = 0 if part[:2] in (" +", " −", " =") else 1 if part[:1] == "/" else 2
            pieces.append(layout.Piece(part, len(part), 4 * depth + awkward))
            depth += sum(map(part.count, "([{")) - sum(map(part.count, ")]}"))
        for line in layout.breaks(pieces, _TERMINAL_WIDTH - 4 - len(lead), 2):
            lines.append("    " + lead + "".join(piece.tex for piece in line).strip())
            lead = " " * (indent + 3)
    return "\n".join(lines)


def _markdown_paragraph(text: str) -> str:
    """Keep a paragraph that opens as a list or a rule does from being read as one."""
    return re.sub(r"^(\d*)([-+.)=!:])", lambda m: f"{m[1]}&#{ord(m[2])};", text.strip())


def _plain_table(table: Table) -> str:
    rows = [[_words(_plain)(cell) for cell in row] for row in (table.head, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["─" * width for width in widths])
    aligns = [">" if letter == "r" else "<" for letter in table.columns]
    cells = (zip(row, aligns, widths, strict=True) for row in rows)
    lines = ("  " + "  ".join(f"{c:{align}{width}}" for c, align, width in row) for row in cells)
    return "\n".join(line.replace(_NO_BREAK, " ").rstrip() for line in lines)


@cache
def environment() -> Environment:
    # Jinja's usual delimiters are all valid LaTeX.
    made = Environment(
        loader=PackageLoader("symcep.emit.documents"),
        undefined=StrictUndefined,
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    made.globals["banner"] = BANNER
    made.filters.update(
        kind=lambda block: type(block).__name__.lower(),
        latex=_words(_latex),
        markdown=_words(_markdown),
        plain=_words(_plain),
        latex_math=characters.latex_math,
        markdown_math=characters.markdown_math,
        markdown_paragraph=_markdown_paragraph,
        plain_display=_plain_display,
        plain_table=_plain_table,
        filled=_filled,
        source=lambda text: _filled(text, width=_SOURCE_WIDTH),
    )
    return made


def write(template: str, **context: object) -> str:
    """Fill in templates/`template`.jinja."""
    return environment().get_template(f"{template}.jinja").render(context)

"""A summary laid out for a terminal."""

import textwrap
from collections.abc import Sequence

from symcep.analysis.data.display.wording import Description, Row

_WIDTH = 96
# A label must not steer the terminal.
_CONTROLS = dict.fromkeys({*range(32), *range(127, 160)} - {ord("\n")}, "?")


def text(parts: Description) -> str:
    """Lay out a summary for a terminal."""
    indent = 2 + max(len(label) for label, _ in parts.evidence + parts.details)
    blocks = [
        [_wrapped(sentence) for sentence in (parts.verdict, *parts.meaning)],
        [_wrapped(words, label.ljust(indent)) for label, words in parts.evidence],
        _aligned(parts.table, indent - 2 if parts.evidence else 0),
        *(_aligned(table, indent - 2) for table in parts.further),
        [_wrapped(words, label.ljust(indent)) for label, words in parts.details],
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines).translate(_CONTROLS)


def _aligned(rows: Sequence[Row], first_width: int) -> list[str]:
    """Return the lines of a table with its columns lined up."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widths[:1] = [max(width, first_width) for width in widths[:1]]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _wrapped(words: str, label: str = "") -> str:
    hanging = " " * len(label)
    return textwrap.fill(
        words,
        _WIDTH,
        initial_indent=label,
        subsequent_indent=hanging,
        break_long_words=False,
        break_on_hyphens=False,
    )

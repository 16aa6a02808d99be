"""Users' text as Python source, laid out as the formatter would."""

import textwrap
import unicodedata

LINE_LENGTH = 100


def _escaped(character: str) -> str:
    """The character itself if it is harmless and one column wide, and otherwise its escape."""
    narrow = unicodedata.east_asian_width(character) not in "WF"
    plain = character.isprintable() and unicodedata.category(character)[0] != "M"
    if narrow and plain and character != "\\":
        return character
    return character.encode("unicode_escape").decode()


def literal(text: str) -> str:
    """A string literal on one line."""
    quote = "'" if text.count('"') > text.count("'") else '"'
    return quote + "".join(map(_escaped, text)).replace(quote, "\\" + quote) + quote


def wrapped_literal(text: str, indent: int, before: str = "") -> str:
    """`before` and a string literal, split over lines if need be, with room for a comma."""
    room = LINE_LENGTH - indent - len(before) - len(",")
    lines, line = [], ""
    for character in text:
        if len(literal(line + character)) > room:
            cut = line.rfind(" ") + 1 if " " in line[len(line) // 2 :] else len(line)
            lines.append(line[:cut])
            line = line[cut:]
        line += character
    return before + ("\n" + " " * indent).join(map(literal, [*lines, line]))


def prose(text: str, indent: int, width: int = LINE_LENGTH) -> str:
    """Text for the inside of a docstring, wrapped, with all lines but the first indented."""
    lines = textwrap.wrap(text, width - indent, break_on_hyphens=False)
    escaped = ["".join(map(_escaped, line)).replace('"', '\\"') for line in lines]
    if any(len(line) > LINE_LENGTH - indent for line in escaped):
        return prose(text, indent, indent + (width - indent) * 2 // 3)
    return ("\n" + " " * indent).join(escaped)

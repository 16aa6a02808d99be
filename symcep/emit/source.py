"""Users' text as Python source, laid out as the formatter would."""

import re
import textwrap
import unicodedata

LINE_LENGTH = 100

_OPERATOR = re.compile(r" [-+=] |(?<=,) |(?<!\*)\*(?!\*)|/")
_LAST_CALL = re.compile(r"^( +)((?:(?:\w+=)?lambda v: )?_\w+\()(.*)\),$", re.MULTILINE)
_SET_OUT = re.compile(
    r"^(?P<start>( +).*[(\[{])\n(?P<items>(?:\2    \S.*,\n)+)\2(?P<end>[)\]}],)$", re.MULTILINE
)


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


def formula_lines(text: str, indent: int) -> str:
    """A formula for the inside of a docstring, broken before its loosest operators."""
    lines: list[str] = []
    rest, depth = "".join(map(_escaped, text)).replace('"', '\\"'), 0
    while len(rest) > (room := LINE_LENGTH - indent - 4 * bool(lines)):
        breaks = []
        for found in _OPERATOR.finditer(rest[: room + 2], room // 3):
            before = rest[: found.start()]
            nesting = depth + before.count("(") - before.count(")")
            if found.start() <= room:
                breaks.append((nesting, found[0] in "*/", -found.start()))
        nesting, _, place = min(breaks, default=(depth, False, -len(rest)))
        lines.append(rest[:-place])
        rest, depth = rest[-place:].lstrip(), nesting
    return ("\n" + " " * (indent + 4)).join([*lines, *filter(None, [rest])])


def compacted(source: str) -> str:
    """The source with each bracket that was set out an item to a line on one line, if it fits."""

    def joined(found: re.Match[str]) -> str:
        items = " ".join(line.strip() for line in found["items"].splitlines()).removesuffix(",")
        line = found["start"] + items + found["end"]
        return line if len(line) <= LINE_LENGTH else found[0]

    shorter = _SET_OUT.sub(joined, source)
    return source if shorter == source else compacted(shorter)


def with_calls_broken(source: str) -> str:
    """The source with the arguments of each call that ends too long a line on their own line."""

    def broken(found: re.Match[str]) -> str:
        indent, start, arguments = found.groups()
        if len(found[0]) <= LINE_LENGTH:
            return found[0]
        if len(indent) + 4 + len(arguments) > LINE_LENGTH:
            arguments = re.sub(r"(?<=\]), ", f",\n{indent}    ", arguments) + ","
        return f"{indent}{start}\n{indent}    {arguments}\n{indent}),"

    return _LAST_CALL.sub(broken, source)

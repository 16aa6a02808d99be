"""Mathematics as measured pieces of TeX, and the breaking of long formulas into lines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

# Widths are in ems. This one fits the text block of LaTeX's standard article at every font size.
LINE = 31.0
_SHORT = 9.0
_SCRIPT_SCALE = 0.75
_SIZES = ("", r"\big", r"\bigg", r"\Bigg")
_WIDTHS = {
    **dict.fromkeys("=<>≤≥≠∼∈→≈∝", 1.33),
    **dict.fromkeys("+−×±∪", 1.2),
    **dict.fromkeys("()[]!,;.′|ijlt", 0.38),
    **dict.fromkeys("mw∞∣", 0.9),
    " ": 0.0,
}


@dataclass(frozen=True)
class Piece:
    """TeX that stays on one line.

    Attributes:
        depth: How deep inside the formula a break before this piece would be; None forbids one.
        carry: What starts the new line after such a break.
    """

    tex: str
    width: float
    depth: int | None = None
    carry: str = ""


@dataclass(frozen=True)
class Math:
    """A run of pieces.

    Attributes:
        height: 0 for one plain line, 1 with brackets, 2 with a stacked fraction, 3 if taller.
    """

    pieces: tuple[Piece, ...] = ()
    height: int = 0

    def __add__(self, other: Math | str) -> Math:
        other = atom(other) if isinstance(other, str) else other
        return Math(self.pieces + other.pieces, max(self.height, other.height))

    @property
    def tex(self) -> str:
        return "".join(piece.tex for piece in self.pieces)

    @property
    def width(self) -> float:
        return sum(piece.width for piece in self.pieces)

    def deeper(self, levels: int) -> Math:
        """The same, with every break less welcome."""
        pieces = (p if p.depth is None else replace(p, depth=p.depth + levels) for p in self.pieces)
        return Math(tuple(pieces), self.height)


def atom(tex: str, height: int = 0) -> Math:
    """One piece, measured by its characters."""
    scripts = "".join(re.findall(r"[_^](\{[^{}]*\})", tex))
    return solid(tex, _measure(tex) - (1 - _SCRIPT_SCALE) * _measure(scripts), height)


def _measure(tex: str) -> float:
    tex = tex.replace("\\ ", ".").replace(" }", ".")
    visible = re.sub(r"\\(mathrm|mathcal|text|bar|hat|tilde|[Bb]igg?[lr]?)|[\\{}_^]", "", tex)
    visible = visible.replace("qquad", "mm.").replace("quad", "m")
    return sum(_WIDTHS.get(c, 0.78 if c.isupper() else 0.54) for c in visible)


def solid(tex: str, width: float, height: int = 0) -> Math:
    return Math((Piece(tex, width),), height)


def gap(tex: str, carry: str = "") -> Math:
    """A sign or a space before which a line may break."""
    return Math((Piece(tex, _measure(tex), 0, carry),))


def joined(parts: Iterable[Math], between: Math | str) -> Math:
    first, *rest = parts
    for part in rest:
        first = first + between + part
    return first


def fenced(inside: Math, opening: str = "(", closing: str = ")") -> Math:
    """Brackets of a stated size: unlike `\\left` and `\\right`, they let a line break inside."""
    size = _SIZES[inside.height]
    width = 0.4 + 0.15 * inside.height
    left, right = (size + side if size else "" for side in "lr")
    inside = inside.deeper(3 if inside.width > _SHORT else 9)
    whole = solid(left + opening, width) + inside + solid(right + closing, width)
    return Math(whole.pieces, max(1, inside.height))


def bracketed(inside: Math) -> Math:
    """Round brackets, or square ones where the inside has brackets of its own."""
    return fenced(inside, "[", "]") if "(" in inside.tex else fenced(inside)


def scripted(base: Math, mark: str, script: Math) -> Math:
    """A superscript (mark "^") or a subscript (mark "_")."""
    tex = re.sub(r"\\[Bb]igg?[lr]?", "", script.tex)
    signs = sum(tex.count(sign) for sign in "+−=")
    return base + solid(f"{mark}{{{tex}}}", _SCRIPT_SCALE * (script.width - 0.4 * signs) + 0.05)


def stacked(top: Math, bottom: Math, command: str = r"\frac") -> Math:
    width = max(top.width, bottom.width) + (0.3 if command == r"\frac" else 1.5)
    height = 3 if max(top.height, bottom.height) > 1 else 2
    return solid(f"{command}{{{top.tex}}}{{{bottom.tex}}}", width, height)


def root(inside: Math) -> Math:
    return solid(rf"\sqrt{{{inside.tex}}}", inside.width + 1, inside.height)


def breaks(pieces: Sequence[Piece], room: float, indent: float) -> list[Sequence[Piece]]:
    """Lines of at most `room`, preferring few lines, shallow breaks and even lengths."""
    reach = [0.0, *accumulate(piece.width for piece in pieces)]
    if reach[-1] <= room:
        return [pieces]
    depths = {i: piece.depth for i, piece in enumerate(pieces) if i and piece.depth is not None}
    best: dict[int, tuple[float, tuple[int, ...]]] = {0: (0.0, (0,))}
    for end, depth in (*depths.items(), (len(pieces), 0)):
        options = []
        for start, (cost, path) in best.items():
            extra = indent + _measure(pieces[start].carry) if start else 0
            spare = room - extra - (reach[end] - reach[start])
            misfit = 5 * (spare / room) ** 2 if spare >= 0 else 50 - 20 * spare
            options.append((round(cost + 8 + 1.5 * depth + misfit, 6), (*path, end)))
        best[end] = min(options)
    return [pieces[start:end] for start, end in pairwise(best[len(pieces)][1])]


def lines(math: Math, room: float) -> list[Math]:
    """The formula in lines, each after the first being indented."""
    return [
        atom(rf"\quad {{}}{line[0].carry} " if index else "") + Math(tuple(line), math.height)
        for index, line in enumerate(breaks(math.pieces, room, 1))
    ]

"""The parts of a document, in no particular format. A plain string is always text, never markup."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Formula:
    tex: str


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Strong:
    text: str


@dataclass(frozen=True)
class Emphasis:
    text: str


Inline = str | Formula | Code | Strong | Emphasis
Words = tuple[Inline, ...]


def say(pattern: str, *values: Inline | Words) -> Words:
    """Our own words, with mathematics between dollar signs and `{0}`, `{1}`, ... for `values`."""
    words: list[Inline] = []
    for part in filter(None, re.split(r"(\$[^$]+\$|\{\d+\})", pattern)):
        if re.fullmatch(r"\{\d+\}", part):
            value = values[int(part[1:-1])]
            words += value if isinstance(value, tuple) else [value]
        else:
            words.append(Formula(part[1:-1]) if part[0] == part[-1] == "$" else part)
    return tuple(words)


def listed(items: list[Words], last: str = " and ", between: str = ", ") -> Words:
    """One, two and three."""
    joints = [*[between] * (len(items) - 2), last][: len(items) - 1]
    return tuple(
        word for item, joint in zip(items, [*joints, ""], strict=False) for word in (*item, joint)
    )


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    """`spaced` sets it off from what comes before, as the start of a step is."""

    words: Words
    spaced: bool = False


@dataclass(frozen=True)
class Line:
    """A displayed line, aligned with its neighbours between `left` and `right`.

    Attributes:
        ends: Whether an equation ends here, and so takes a number.
    """

    left: str
    right: str
    ends: bool = True


@dataclass(frozen=True)
class Display:
    """`too_wide` marks the rare formula that no breaking fits into a line, and that must shrink."""

    lines: tuple[Line, ...]
    numbered: bool = True
    too_wide: bool = False


@dataclass(frozen=True)
class Table:
    """`columns` has a letter for each: l, c or r, for its alignment."""

    columns: str
    head: tuple[Words, ...]
    rows: tuple[tuple[Words, ...], ...]
    caption: Words = ()


@dataclass(frozen=True)
class Listing:
    lines: tuple[str, ...]

    WIDTH: ClassVar[int] = 64

    @property
    def is_plain(self) -> bool:
        """Whether LaTeX can set it verbatim."""
        return all(line.isascii() and len(line) <= self.WIDTH for line in self.lines)


@dataclass(frozen=True)
class Box:
    blocks: tuple[Block, ...]


@dataclass(frozen=True)
class Curve:
    """Points to draw.

    Attributes:
        style: "solid", "dashed", "guide", "dots" or "rings"; or, to fill an area, "reject",
            "undecided" or "accept".
    """

    style: str
    points: tuple[tuple[str, str], ...]
    label: Words = ()


@dataclass(frozen=True)
class Axis:
    """Each of the `ticks` is a position and its label."""

    label: Words
    least: str
    most: str
    ticks: tuple[tuple[str, Words], ...]
    logarithmic: bool = False


@dataclass(frozen=True)
class Panel:
    """`width` is a share of the line's."""

    x: Axis
    y: Axis
    curves: tuple[Curve, ...]
    width: float = 0.38


@dataclass(frozen=True)
class Figure:
    """`height` is a share of the line's width."""

    panels: tuple[Panel, ...]
    caption: Words
    height: float = 0.26


Block = Heading | Paragraph | Display | Table | Listing | Box | Figure

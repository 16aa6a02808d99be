"""Results that print themselves as aligned text and convert themselves for JSON."""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from symcep.runtime import Region
from symcep.text import printable

Row = Mapping[str, object]


class Report:
    """A dataclass whose public fields are its content. Fields that are None are left out."""

    def __getstate__(self) -> dict[str, object]:
        """Private caches stay out of a pickle, so that later releases are free to change them."""
        fields = {field.name for field in dataclasses.fields(self)}  # type: ignore[arg-type]
        return {name: x for name, x in vars(self).items() if name in fields or name[0] != "_"}

    def _content(self) -> dict[str, object]:
        names = [field.name for field in dataclasses.fields(self)]  # type: ignore[arg-type]
        found = {name: getattr(self, name) for name in names if not name.startswith("_")}
        return {name: value for name, value in found.items() if value is not None}

    def _layout(self) -> dict[str, object]:
        """What is printed: values, and lists of rows, which become tables."""
        return self._content()

    def to_dict(self) -> dict[str, Any]:
        """The content as plain Python values, with None for a number that is not finite."""
        return {name: plain(value) for name, value in self._content().items()}

    def __repr__(self) -> str:
        return as_text(self._layout())


def plain(value: object) -> object:
    """`value` in the types that JSON has. A region becomes a list of intervals."""
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {name: plain(item) for name, item in value.items()}
    if hasattr(value, "complement"):
        region = cast(Region, value)  # A standalone module has a class of its own.
        intervals = zip(region.lower, region.upper, strict=True)
        return [plain(ends) for ends in intervals if not np.isnan(ends[0])]
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def rows_of(columns: Mapping[str, ArrayLike]) -> list[Row]:
    """Turn columns, which broadcast against each other, into rows."""
    flat = [column.ravel() for column in np.broadcast_arrays(*columns.values())]
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*flat, strict=True)]


def as_text(content: Row) -> str:
    """Values under each other, then each table, in ASCII so that any stream can take them."""
    tables = {name: value for name, value in content.items() if isinstance(value, list)}
    values = [[name, cell(value)] for name, value in content.items() if name not in tables]
    blocks = [_aligned(values)] if values else []
    for rows in filter(None, tables.values()):
        blocks.append(_aligned([list(rows[0]), *([*map(cell, row.values())] for row in rows)]))
    return "\n\n".join(blocks)


def cell(value: object) -> str:
    """One value as short text."""
    if isinstance(value, Mapping):
        return ", ".join(f"{name}={cell(item)}" for name, item in value.items()) or "none"
    if isinstance(value, np.ndarray | np.generic):
        return cell(value.tolist())
    if isinstance(value, list | tuple):
        return ", ".join(map(cell, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        whole = value.is_integer() and abs(value) < 1e15
        return "-" if math.isnan(value) else str(int(value)) if whole else f"{value:.6g}"
    return str(value)


def _aligned(lines: Iterable[Sequence[str]]) -> str:
    lines = [[printable(text, "ascii") for text in line] for line in lines]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)

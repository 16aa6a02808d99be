"""Finding a table's header, and in it the columns that the user named."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import chain
from typing import NamedTuple

from symcep.analysis.data.tables.cells import listed

# The header is looked for in this many rows.
ROWS_SEARCHED = 100


class Header(NamedTuple):
    """A row that may be the header, as one separator splits it."""

    row: int
    names: list[str]
    separator: str


def find_header(candidates: Iterable[Header], wanted: Sequence[str]) -> Header:
    """Return the first row that names every wanted column, split into the most cells.

    This passes over titles and settles the separator, with no guess from the data below.
    """
    ranked = sorted(candidates, key=_rank)
    if not any(name.strip() for row in ranked for name in row.names):
        raise ValueError("the table is empty")
    for row in ranked:
        if holds(row, wanted):
            return row._replace(names=[name.strip() for name in row.names])
    found = max(ranked, key=lambda row: (sum(holds(row, [name]) for name in wanted), _words(row)))
    absent = [name for name in wanted if not holds(found, [name])]
    raise ValueError(f"there is no column {listed(absent)}; the header has {listed(found.names)}")


def _rank(row: Header) -> tuple[bool, int, int, int]:
    # A lone cell that names the one wanted column is a title if a wider row names it too.
    filled = sum(bool(name.strip()) for name in row.names)
    return filled < 2, row.row, -filled, -len(row.names)


def _words(row: Header) -> int:
    return sum(name.strip()[:1].isalpha() for name in row.names)


def folded(name: str) -> str:
    """Return a name without its letter case and stray spaces."""
    return " ".join(name.casefold().split())


def holds(row: Header, wanted: Sequence[str]) -> bool:
    """Whether a row names every wanted column. Patterns alone do not match a row of numbers."""
    names = _Names(row.names)
    only_patterns = all("*" in name for name in wanted)
    return all(map(names.matches, wanted)) and not (only_patterns and not _words(row))


class _Names:
    """Finds columns by name, by name in any letter case, by a list with commas or by a pattern."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._folded: dict[str, list[int]] = {}
        for index, name in enumerate(names):
            self._folded.setdefault(folded(name), []).append(index)
        self._folded.pop("", None)

    def matches(self, wanted: str, taken: Sequence[int] = ()) -> list[list[int]]:
        """Return, for each column meant, the places that could be it."""
        if places := self._folded.get(folded(wanted)):
            return [[i for i in places if self._names[i].strip() == wanted.strip()] or places]
        if "," in wanted:
            parts = [self.matches(part, taken) for part in wanted.split(",")]
            return [*chain.from_iterable(parts)] if all(parts) else []
        if "*" not in wanted:
            return []
        pattern = folded(wanted).replace("[", "[[]")
        fitting = (i for name, at in self._folded.items() if fnmatchcase(name, pattern) for i in at)
        return [[index] for index in sorted(fitting) if index not in taken]


def column_places(header: Header, roles: Mapping[str, Sequence[str]]) -> dict[str, list[int]]:
    """Return the indices of each role's columns."""
    names, places = _Names(header.names), dict[str, list[int]]()
    # Patterns come last, and leave out the columns that have another role.
    for role in sorted(roles, key=lambda role: any("*" in name for name in roles[role])):
        taken = [*chain.from_iterable(places.values())]
        choices = [found for name in roles[role] for found in names.matches(name, taken)]
        for found in choices:
            if len(found) > 1:
                raise ValueError(f"the header has {header.names[found[0]]!r} more than once")
        places[role] = [found[0] for found in choices]
    uses = Counter(header.names[i] for role in places if "where" not in role for i in places[role])
    if repeated := [name for name, times in uses.items() if times > 1]:
        raise ValueError(f"the column {listed(repeated)} is used twice")
    return places

"""Finding a table's header, and in it the columns that the user named."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import chain, takewhile
from typing import NamedTuple

from symcep.analysis.data.tables.cells import is_missing, is_number, listed

# The header is looked for in this many rows.
ROWS_SEARCHED = 100
# It may go on for this many rows under the names.
_MOST_HEADINGS = 5

Roles = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Wanted:
    """The columns to read, by name under their roles.

    Attributes:
        either: Columns of numbers or of labels, according to what they hold.
        first: A role of labels that, if it names no column, takes the first one that has no role,
            if that stands before the named columns of numbers.
        rest: A role of numbers that, if it names no column, takes all that have no other role
            and are not mere words.
        totals: Whether rows that summarise others are let through.
    """

    numbers: Roles
    labels: Roles
    either: Roles = field(default_factory=dict)
    first: str = ""
    rest: str = ""
    totals: bool = False

    @property
    def roles(self) -> Roles:
        """The roles of all kinds."""
        return {**self.labels, **self.either, **self.numbers}

    @property
    def names(self) -> list[str]:
        """The names that the header must have."""
        return [*chain(*self.roles.values())]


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
    for row in ranked if wanted else [_above_counts(ranked)]:
        if not wanted or holds(row, wanted):
            return row._replace(names=[name.strip() for name in row.names])
    found = max(ranked, key=lambda row: (sum(holds(row, [name]) for name in wanted), _words(row)))
    absent = [name for name in wanted if not holds(found, [name])]
    raise ValueError(f"there is no column {listed(absent)}; the header has {listed(found.names)}")


def _rank(row: Header) -> tuple[bool, bool, int, int, int]:
    # A lone cell that names the one wanted column is a title if a wider row names it too.
    filled = sum(bool(name.strip()) for name in row.names)
    return filled < 2, row.separator == " ", row.row, -filled, -len(row.names)


def _above_counts(ranked: Sequence[Header]) -> Header:
    """Return the header of a table of counts: the first row that reaches its last count."""
    counted = [row for row in ranked if holds(row, [])]
    if not counted:
        raise ValueError("there is no table of counts; name the outcome's column with --value")
    separator = Counter(row.separator for row in counted).most_common(1)[0][0]
    width = max(_reach(row, is_number) for row in counted if row.separator == separator)
    rows = sorted(row for row in ranked if row.separator == separator and _reach(row, str.strip))
    place = next(i for i, row in enumerate(rows) if _reach(row, str.strip) >= width)
    # R's `write.table` puts no cell above the rows' labels.
    is_data = rows[place] in counted and rows[place].names[0].strip()
    return rows[place - bool(place and is_data and len(rows[place - 1].names) == width - 1 > 1)]


def _reach(row: Header, counts: Callable[[str], object]) -> int:
    """Return the number of a row's last cell of some kind."""
    return max((place for place, name in enumerate(row.names, 1) if counts(name)), default=0)


def further_headings(rows: Sequence[Sequence[str]]) -> list[tuple[int, int]]:
    """Find more of the header, such as a survey's questions or units, in the rows under it.

    Such a row has no number, and no cell that another row has. It stands above a column of
    numbers, or above two of labels that repeat.

    Returns:
        The index of each such row, paired with that of each column that gives it away.
    """

    def is_heading(cells: Sequence[str]) -> bool:
        return all(
            is_missing(cell) or (not is_number(cell) and sum(x[place] == cell for x in rows) == 1)
            for place, cell in enumerate(cells)
        )

    top = len([*takewhile(is_heading, rows[:_MOST_HEADINGS])])
    numeric, repeating = [], []
    for place in range(len(rows[0])) if top else ():
        below = [cells[place] for cells in rows[top:] if not is_missing(cells[place])]
        if below and not all(is_missing(cells[place]) for cells in rows[:top]):
            numeric += [place] * (2 * sum(map(is_number, below)) > len(below))
            repeating += [place] * (len(below) >= 3 * len(set(below)))
    places = numeric or repeating * (len(repeating) > 1)
    return [(i, place) for i in range(top) for place in places if not is_missing(rows[i][place])]


def _words(row: Header) -> int:
    return sum(name.strip()[:1].isalpha() for name in row.names)


def folded(name: str) -> str:
    """Return a name without its letter case and stray spaces."""
    return " ".join(name.casefold().split())


def holds(row: Header, wanted: Sequence[str]) -> bool:
    """Whether a row names every wanted column. Patterns alone do not match a row of numbers.

    With none wanted, it is whether the row may be part of a table of counts.
    """
    if not wanted:
        return _reach(row, is_number) > 1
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

    def matches(self, wanted: str, taken: Container[int] = ()) -> list[list[int]]:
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


def column_places(header: Header, roles: Roles) -> dict[str, list[int]]:
    """Return the indices of each role's columns."""
    names, places = _Names(header.names), dict[str, list[int]]()
    # Patterns come last, and leave out the columns that have another role.
    for role in sorted(roles, key=lambda role: any("*" in name for name in roles[role])):
        taken = {*chain.from_iterable(places.values())}
        choices = [found for name in roles[role] for found in names.matches(name, taken)]
        for found in choices:
            if len(found) > 1:
                raise ValueError(f"the header has {header.names[found[0]]!r} more than once")
        places[role] = [found[0] for found in choices]
    uses = Counter(header.names[i] for role in places if "where" not in role for i in places[role])
    if repeated := [name for name, times in uses.items() if times > 1]:
        raise ValueError(f"the column {listed(repeated)} is used twice")
    return places

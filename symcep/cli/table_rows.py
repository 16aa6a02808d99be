"""Tables of values over a grid of designs, computed on every core."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import prod
from typing import NamedTuple, Self

from symcep.cli.table_lists import MOST_ROWS, read_arrays, read_list
from symcep.precise import Problem, Takes, VectorProblem, known_quantity, problem_of
from symcep.symbolic.vectors.record import AnyRecord, VectorRecord
from symcep.values import settled_values
from symcep.workers import cores, mapped

# A table that takes less than this is done before other processes could have started.
_SOLO_SECONDS = 0.5
_LONGEST_RUN = 16

Row = tuple[str, ...]


class ComputedRow(NamedTuple):
    """A row's inputs and outputs, and the remarks on their proofs."""

    cells: Row
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class ValueTable:
    """What to tabulate.

    Attributes:
        grid: The values of each design parameter; the last varies fastest.
        points: The values of `at`, for the quantities that take one.
        certify: Whether each value is proved, and followed by its bounds.
    """

    record: AnyRecord
    quantities: Sequence[str]
    grid: Mapping[str, Sequence[str]]
    points: Sequence[str]
    digits: int
    certify: bool = False

    @classmethod
    def read(
        cls,
        record: AnyRecord,
        quantities: Sequence[str],
        design: Mapping[str, str],
        at: str | None,
        digits: int,
        certify: bool = False,
    ) -> Self:
        """The table whose lists of values are given as text."""
        arrays = set()
        if isinstance(record, VectorRecord):
            arrays = {p.keyword for p in record.parameters if record.shape(p.symbol)}
            arrays |= {"--at" for name in quantities if _takes(name) is Takes.STATISTIC}

        def values(name: str, text: str) -> list[str]:
            return (read_arrays if name in arrays else read_list)(name, text)

        grid = {name: values(name, text) for name, text in design.items()}
        points = [] if at is None else values("--at", at)
        return cls(record, quantities, grid, points, digits, certify)

    @property
    def inputs(self) -> dict[str, Sequence[str]]:
        """The input columns and their values. That of the points is named for what they are."""
        kinds = set(map(_takes, self.quantities)) - {Takes.NOTHING}
        if len(kinds) > 1:
            needs = " and ".join(sorted(kind.value for kind in kinds))
            raise ValueError(f"--at cannot be both {needs}; make two tables")
        if not self.points:
            return dict(self.grid)
        if not kinds:
            raise ValueError("these quantities depend on the design alone, so they take no --at")
        name = {
            Takes.STATISTIC: ",".join(v.symbol.name for v in self.record.components),
            Takes.LEVEL: self.record.level.name,
            Takes.PROBABILITY: "probability",
        }[kinds.pop()]
        return {**self.grid, "at" if name in (*self.grid, *self.quantities) else name: self.points}

    @property
    def outputs(self) -> list[str]:
        endings = ("", "_lower", "_upper") if self.certify else ("",)
        return [name + ending for name in self.quantities for ending in endings]

    def _request(self, row: Row) -> tuple[AnyRecord, list[tuple[str, object]], dict[str, str]]:
        at = row[-1] if self.points else None
        requests: list[tuple[str, object]] = [
            (name, None if _takes(name) is Takes.NOTHING else at) for name in self.quantities
        ]
        return self.record, requests, dict(zip(self.grid, row, strict=False))

    def problem(self, row: Row) -> Problem | VectorProblem:
        return problem_of(*self._request(row))

    def rows(self) -> list[Row]:
        """Every row's inputs, checked before any is computed."""
        count = prod(map(len, self.inputs.values()))
        if count > MOST_ROWS:
            raise ValueError(f"this table would have {count:,} rows; the most is {MOST_ROWS:,}")
        rows = list(product(*self.inputs.values()))
        self.problem(rows[0]).check(self.digits)
        for row in rows[1:]:
            self.problem(row)
        return rows

    def compute(self, rows: Sequence[Row]) -> Iterator[ComputedRow]:
        """Each row with its values."""
        for row in rows:
            where = ", ".join(map("=".join, zip(self.inputs, row, strict=True)))
            place = f"at {where}: " if where else ""
            try:
                found = self._proved(row, place) if self.certify else self._settled(row)
            except ValueError as error:
                raise ValueError(f"{place}{error}") from None
            yield found

    def _settled(self, row: Row) -> ComputedRow:
        values = settled_values(*self._request(row), self.digits)
        return ComputedRow((*row, *(value.text for value in values)))

    def _proved(self, row: Row, place: str) -> ComputedRow:
        from symcep.precise.certify import enclose

        cells, notes = [*row], []
        found = enclose(self.problem(row), self.digits)
        for name, enclosure in zip(self.quantities, found, strict=True):
            cells += [enclosure.text, *enclosure.texts]
            notes += enclosure.notes(f"for {name} {place}")
        return ComputedRow(tuple(cells), tuple(notes))


def _takes(name: str) -> Takes:
    return known_quantity(name).takes


def tabulate(
    table: ValueTable, progress: Callable[[int, int], None], jobs: int | None = None
) -> list[ComputedRow]:
    """Compute the whole table. `progress` is told how many rows are done, and of how many."""
    rows, done = table.rows(), []
    jobs = jobs or cores()
    deadline = time.monotonic() + _SOLO_SECONDS
    progress(0, len(rows))
    for row in table.compute(rows):
        done.append(row)
        progress(len(done), len(rows))
        if jobs > 1 and time.monotonic() > deadline and len(rows) - len(done) > 1:
            break
    rest = rows[len(done) :]
    length = max(min(len(rest) // (4 * jobs), _LONGEST_RUN), 1)
    runs = [rest[start : start + length] for start in range(0, len(rest), length)]
    with mapped(partial(_compute_run, table), runs, jobs) as finished:
        for run in finished:
            done += run
            progress(len(done), len(rows))
    return done


def _compute_run(table: ValueTable, rows: Sequence[Row]) -> list[ComputedRow]:
    return list(table.compute(rows))

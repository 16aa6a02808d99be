"""The outcomes of a discrete vector as parallel lines, and formulas along those lines.

A linear term is looked up in a table. The same tables bound how far a formula can rise between two
points of a line, so that stretches which stay low are dropped unseen, by branch and bound. The
bound is computed from the tables' second differences, and assumes nothing about their shape.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from symcep.runtime.arrays import Batch, Floats, Indices
from symcep.runtime.batches import blocks_of
from symcep.runtime.formulas.kernel import Kernel
from symcep.runtime.vectors.description import OutOfReach, Term
from symcep.runtime.vectors.layout import Design
from symcep.runtime.vectors.terms import joined, split, tie_proof_sum

_MOST_LINES, _MOST_CELLS, _LONGEST_TABLE = 1_500_000, 12_000_000, 2**18
_STRETCHES_AT_ONCE, _SAMPLED = 2**14, 61
# Into how many parts a stretch is divided, and a margin that is far beyond the tables' rounding.
_BRANCHES, _MARGIN = 4, 1e-3


class Lines(NamedTuple):
    """The outcomes `starts[i] + t * direction`, for t from 0 to below `lengths[i]`.

    Attributes:
        truncated: Whether a component with no limit was cut short.
    """

    starts: Floats
    lengths: Indices
    direction: Floats
    truncated: bool

    @property
    def size(self) -> int:
        return int(self.lengths.sum())

    def outcomes(self) -> Floats:
        line, place = _ragged(self.lengths)
        return self.starts[line] + place[:, None] * self.direction


def _ragged(counts: Indices) -> tuple[Indices, Indices]:
    """Every pair (i, j) with j below `counts[i]`."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def all_lines(design: Design, reach: float) -> Lines:
    """Every outcome at a single design, with an infinite limit replaced by ±`reach`.

    The lines run along the last cell that is free. The last cell of a total is not: it makes up
    what the others leave.
    """
    components, count = design.layout.components, design.cells
    names, width = [component.name for component in components], design.event[-1]
    owners = [components[0]] * count if design.lengths else components
    totals = {}
    for cell, component in enumerate(owners):
        if component.total and component.axes:
            totals[cell] = (
                component.total,
                list(range(cell - cell % width, cell - cell % width + width)),
            )
        elif component.total:
            group = sorted(map(names.index, component.total.names))
            totals |= dict.fromkeys(group, (component.total, group))
    free = [cell for cell in range(count) if cell not in totals or cell != totals[cell][1][-1]]

    def at_cell(value: Batch, cell: int) -> Batch:
        if not (design.lengths and np.ndim(value)):
            return value
        whole = np.broadcast_to(value, (len(np.asarray(value)), *design.lengths))
        return whole.reshape(len(whole), -1)[:, cell]

    starts, lengths, direction, truncated = (
        np.zeros((1, count)),
        np.ones(1, np.intp),
        np.zeros(count),
        False,
    )
    for cell, component in enumerate(owners):
        values = design.named(starts)
        lower, upper = (at_cell(limit(values), cell) for limit in component.limits)
        if cell in totals:
            total, group = totals[cell]
            left = at_cell(total.value(values), cell) - starts[:, group] @ np.ones(len(group))
            if cell == group[-1]:
                starts[:, cell], direction[cell] = left, -direction[group].sum()
                continue
            upper = np.minimum(upper, left)
        truncated = truncated or bool(np.isinf(upper - lower).any())
        starts[:, cell] = lower = np.ceil(np.where(np.isinf(lower), -reach, lower))
        spans = (
            np.floor(np.where(np.isinf(upper), np.maximum(lower, 0) + reach, upper))
            - starts[:, cell]
            + 1
        )
        spans = np.maximum(spans, 0)
        if cell == free[-1] and spans.max() <= _LONGEST_TABLE:
            lengths, direction[cell] = spans.astype(np.intp), 1
        elif cell == free[-1] or spans.sum() > min(_MOST_LINES, _MOST_CELLS / count):
            raise OutOfReach("there are too many outcomes")
        else:
            line, place = _ragged(spans.astype(np.intp))
            starts = starts[line]
            starts[:, cell] += place
    return Lines(starts[lengths > 0], lengths[lengths > 0], direction, truncated)


def inseparable(design: Design, terms: Sequence[Term]) -> list[Term]:
    """The terms that hold a component, and yet cannot be tabulated."""
    unknown = design.named(np.full((1, design.cells), np.nan))
    return [
        t for t in terms if not t.linear and any(np.isnan(x).any() for x in t.arguments(unknown))
    ]


class _Table(NamedTuple):
    """A term along the lines: at the place t of line i it is `values[first[i] + t * step]`."""

    values: Any
    first: Indices
    step: int


def _tabulated(
    design: Design,
    terms: Sequence[Term],
    lines: Lines,
    evaluate: Callable[[Kernel, Sequence[Batch]], Any],
) -> tuple[Any, list[_Table]]:
    """The part of a separable formula that is constant on each line, and the tables of the rest."""
    constant, tables = np.zeros(len(lines.starts)), []
    for kernel, first, step, others in _scalar_terms(design, terms, lines):
        if step is None:
            constant = constant + evaluate(kernel, [first, *others]).sum()
            continue
        last = first + step * (lines.lengths - 1) if step else first
        low, high = min(first.min(), last.min()), max(first.max(), last.max())
        if high - low > 2 * _LONGEST_TABLE:
            raise OutOfReach("there are too many outcomes")
        values = _table(evaluate, kernel, low, high, *others)
        places = (first - low).astype(np.intp)
        if step > 0:
            tables.append(_Table(values, places, step))
        elif step < 0:
            tables.append(_Table(values[::-1].copy(), len(values) - 1 - places, -step))
        else:
            constant = constant + values[places]
    return constant, tables


@lru_cache(4)
def _table(
    evaluate: Callable[[Kernel, Sequence[Batch]], Any],
    kernel: Kernel,
    low: float,
    high: float,
    *others: float,
) -> Any:
    """A term at each whole number of a range. log B and a density often share one."""
    return evaluate(kernel, [np.arange(low, high + 1), *others])


def _scalar_terms(
    design: Design, terms: Sequence[Term], lines: Lines
) -> Iterator[tuple[Kernel, Any, int | None, list[Any]]]:
    """Each index of each linear term by itself: its first argument at the starts, how that moves
    with each outcome, and its other arguments. A constant term comes whole, with no step."""
    at_starts = design.named(lines.starts)
    probe = design.named(lines.starts[:1] + np.outer([0, 1], lines.direction))
    for term in terms:
        first, *others = term.arguments(at_starts)
        if not term.linear:
            yield term.kernel, first, None, others
            continue
        moving, *others = (x.reshape(2, -1) for x in np.broadcast_arrays(*term.arguments(probe)))
        shape = np.broadcast(*term.arguments(probe)).shape[1:]
        firsts = np.broadcast_to(first, (len(lines.starts), *shape)).reshape(len(lines.starts), -1)
        for index, (here, there) in enumerate(moving.T):
            yield term.kernel, firsts[:, index], int(there - here), [x[0, index] for x in others]


def _in_doubles(kernel: Kernel, arguments: Sequence[Batch]) -> Batch:
    return kernel.evaluate(arguments[0], tuple(arguments[1:]), on_error="nan")


def pruned(
    design: Design, terms: Sequence[Term], lines: Lines, floor: float, width: int, most: int
) -> Lines:
    """Stretches of at most `width` outcomes, which hold all where the formula is above `floor`.

    Between two points a function lies above its chord by at most a quarter of their distance,
    times the sum of the falls in its slope.
    """
    if not lines.size:
        return lines
    separable = not inseparable(design, terms)
    constant, tables = _tabulated(design, terms if separable else (), lines, _in_doubles)
    falls = [np.r_[0, 0, np.cumsum(np.maximum(-np.diff(x.values, 2), 0))] for x in tables]
    kept, count = [], 0

    def search(line: Indices, start: Indices, length: Indices, widest: int, allowed: float) -> None:
        nonlocal count
        if separable:
            near = far = constant[line]
            rise = 0.0
            for table, fall in zip(tables, falls, strict=True):
                first, span = table.first[line] + start * table.step, (length - 1) * table.step
                near, far = near + table.values[first], far + table.values[first + span]
                rise += (fall[first + span] - fall[first]) * span / 4
            possible = np.flatnonzero(~(np.maximum(near, far) + rise < floor - _MARGIN))
            line, start, length = line[possible], start[possible], length[possible]
        if widest == width:
            kept.append((line, start, length))
            if (count := count + int(length.sum())) > allowed:
                raise OutOfReach("there are too many outcomes")
            return
        widest //= _BRANCHES
        owner, part = _ragged((length + widest - 1) // widest)
        for rows in blocks_of(len(owner), _STRETCHES_AT_ONCE):
            parent, skipped = owner[rows], part[rows] * widest
            rest = np.minimum(length[parent] - skipped, widest)
            search(line[parent], start[parent] + skipped, rest, widest, allowed)

    widest = width
    while widest < lines.lengths.max():
        widest *= _BRANCHES
    # A sample of the lines goes first, to end a hopeless search early.
    every = np.arange(len(lines.lengths))
    sampled = every % _SAMPLED == _SAMPLED // 2
    for line, allowed in ((every[sampled], 1.25 * most / _SAMPLED), (every[~sampled], most)):
        search(line, 0 * line, lines.lengths[line], widest, allowed)
    line, start, length = np.concatenate([np.zeros((3, 0), np.intp), *kept], axis=1)
    return lines._replace(
        starts=lines.starts[line] + start[:, None] * lines.direction, lengths=length
    )


class FormulaOnLines:
    """A sum of terms to full accuracy, on lines of at most `width` outcomes."""

    def __init__(self, design: Design, terms: Sequence[Term], lines: Lines, width: int) -> None:
        self._design, self._lines, self._rest = design, lines, inseparable(design, terms)
        separable = [term for term in terms if term not in self._rest]
        self._constant, tables = _tabulated(design, separable, lines, split)
        self._windows = []
        for values, first, step in tables:
            padded = np.r_[values, np.zeros(width * step)]
            self._windows.append((sliding_window_view(padded, width * step)[:, ::step], first))

    def at(self, rows: slice, wanted: Any) -> Floats:
        """The values on some of the lines, at the places that a mask selects."""
        total = np.empty(wanted.shape, complex)
        total[...] = self._constant[rows, None]
        for windows, first in self._windows:
            total += windows[first[rows]]
        found: Floats = joined(total)[wanted]
        if self._rest and found.size:
            line, place = np.nonzero(wanted)
            cells = self._lines.starts[rows][line] + place[:, None] * self._lines.direction
            found += tie_proof_sum(self._rest, self._design.named(cells))
        return found

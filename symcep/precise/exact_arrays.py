"""A vector model's arrays as exact SymPy numbers, and the values that its statistic can take."""

from collections.abc import Iterator
from itertools import count, takewhile

from gmpy2 import mpq
from sympy import Add, Expr, Symbol, ceiling

from symcep.precise.inputs import Exact, symbolic
from symcep.precise.vectors.values import Index, Values


def element(values: Values, symbol: Symbol, index: Index) -> Expr:
    """One element of an array or of a total."""
    index = values.narrowed(symbol, index)
    if symbol.name in values.given:
        return symbolic(values.given[symbol.name][index])
    total = dict(values.record.totals)[symbol]
    return Add(*(_at(values, total.term, i) for i in values.along(total.axes, index)))


def _at(values: Values, formula: Expr, index: Index) -> Expr:
    return formula.xreplace({x: element(values, x, index) for x in formula.free_symbols})


def next_range(design: Values, start: tuple[Exact, ...]) -> tuple[Expr, Expr]:
    """The limits of the statistic's next cell, given its first ones."""
    record, cells, values = design.record, design.cells, design.at(start)
    symbol, index = cells[len(start)]
    (component,) = (x for x in record.components if x.symbol == symbol)
    least, most = (_at(values, end, index) for end in (component.lower, component.upper))
    for fixed in (fixed for fixed in record.sums if symbol in fixed.members):
        row = list(values.along(record.shape(symbol)[-1:], index))
        places = [cells.index((member, i)) for member in fixed.members for i in row]
        taken = Add(*(symbolic(start[place]) for place in places if place < len(start)))
        rest = _at(values, fixed.total, index) - taken
        least, most = max(least, rest) if max(places) == len(start) else least, min(most, rest)
    return least, most


def outcomes(design: Values, start: tuple[Exact, ...] = ()) -> Iterator[tuple[Exact, ...]]:
    """Those of a statistic of counts that begin with these cells. There may be no end to them."""
    if len(start) == len(design.cells):
        yield start
        return
    least, most = next_range(design, start)
    for k in takewhile(lambda k: k <= most, count(int(ceiling(least)))):
        yield from outcomes(design, (*start, mpq(k)))

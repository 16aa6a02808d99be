"""The exact values of a vector model's arrays, and its formulas at them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from math import prod
from typing import TypeAlias

from gmpy2 import mpq
from sympy import Basic, Expr, Symbol, Tuple

from symcep.precise.arithmetic import ZERO, Mpf, Ratio, ratio
from symcep.precise.compiler import compile_formula
from symcep.precise.compiler.rationals import exact_exponential
from symcep.precise.compiler.tabulation import with_interpolants
from symcep.precise.inputs import Exact, Size, numeric, symbolic
from symcep.precise.precision import precision
from symcep.precise.results import Estimate
from symcep.symbolic.algebra import symbols_of
from symcep.symbolic.vectors.record import Axes, VectorRecord, layers_of

# A place along each of the statistic's axes, which is 0 along those that an array lacks.
Index: TypeAlias = tuple[int, ...]
Elements: TypeAlias = Mapping[Index, Exact]


@lru_cache(maxsize=512)
def compiled(formula: Expr) -> tuple[tuple[Symbol, ...], Callable[..., Mpf]]:
    """A formula's symbols, and the formula as a function of them."""
    symbols = tuple(symbols_of(formula))
    return symbols, compile_formula(with_interpolants(formula), symbols)


def added(terms: Iterable[Mpf]) -> Mpf:
    """A sum, which stays a fraction if its terms are."""
    listed = list(terms)
    fractions = [term.fraction for term in listed if isinstance(term, Ratio)]
    return ratio(sum(fractions)) if listed and len(fractions) == len(listed) else sum(listed, ZERO)


@dataclass(frozen=True, eq=False)
class Values:
    """A design, and perhaps a value of the statistic. `given` has the elements by name."""

    record: VectorRecord
    lengths: tuple[int, ...]
    given: Mapping[str, Elements]
    _totals: dict[tuple[Symbol, Index, int], Mpf] = field(default_factory=dict)

    @property
    def size(self) -> Size:
        return Size.of(x for elements in self.given.values() for x in elements.values())

    @property
    def origin(self) -> Index:
        return (0,) * len(self.lengths)

    def along(self, axes: Axes, start: Index | None = None) -> Iterator[Index]:
        """Every index that differs from `start` only on these axes."""
        places = zip(start or self.origin, self.lengths, strict=True)
        return product(*(range(k) if a in axes else (i,) for a, (i, k) in enumerate(places)))

    def narrowed(self, symbol: Symbol, index: Index) -> Index:
        """The index of the symbol's element that goes with an index of the statistic."""
        axes = self.record.shape(symbol)
        return tuple(place if axis in axes else 0 for axis, place in enumerate(index))

    @property
    def cells(self) -> list[tuple[Symbol, Index]]:
        """The numbers that make up the statistic, in order."""
        symbols = (v.symbol for v in self.record.components)
        return [(x, index) for x in symbols for index in self.along(self.record.shape(x))]

    def as_example(self) -> tuple[Basic, ...]:
        """The design in the form of `Record.examples`."""

        def nested(symbol: Symbol, axes: Axes, index: Index) -> Basic:
            if not axes:
                return symbolic(self.given[symbol.name][index])
            return Tuple(*(nested(symbol, axes[1:], i) for i in self.along(axes[:1], index)))

        symbols = (parameter.symbol for parameter in self.record.parameters)
        return tuple(nested(x, self.record.shape(x), self.origin) for x in symbols)

    def at(self, outcome: Iterable[Exact]) -> Values:
        """The design with the first cells of the statistic, or all of them."""
        observed: dict[str, dict[Index, Exact]] = {}
        for (x, index), value in zip(self.cells, outcome, strict=False):
            observed.setdefault(x.name, {})[index] = value
        return Values(self.record, self.lengths, {**self.given, **observed})

    def of(self, symbol: Symbol, index: Index) -> Mpf:
        """One element of an array or of a total, at the precision in force."""
        index = self.narrowed(symbol, index)
        if symbol.name in self.given:
            return numeric(self.given[symbol.name][index])
        if (key := (symbol, index, precision())) not in self._totals:
            node = dict(self.record.totals)[symbol]
            terms = (self.element(node.term, i) for i in self.along(node.axes, index))
            self._totals[key] = added(terms)
        return self._totals[key]

    def element(self, formula: Expr, index: Index) -> Mpf:
        """A formula that holds no `Over`, at one index."""
        symbols, function = compiled(formula)
        return function(*(self.of(symbol, index) for symbol in symbols))

    def _terms(self, formula: Expr) -> list[tuple[Expr, Index]]:
        return [(x, index) for axes, x in layers_of(formula).items() for index in self.along(axes)]

    def whole(self, formula: Expr) -> Mpf:
        """One of the record's logarithms."""
        return added(self.element(*term) for term in self._terms(formula))

    def exponential(self, formula: Expr) -> Estimate:
        """exp(formula), with its fraction if each term has one."""
        fractions: list[mpq] = []
        for term, index in self._terms(formula):
            symbols = compiled(term)[0]
            fractions.append(exact_exponential(term, symbols, [self.of(x, index) for x in symbols]))
            if fractions[-1] is None:
                return Estimate(self.whole(formula))
        return Estimate(self.whole(formula), exact=prod(fractions))

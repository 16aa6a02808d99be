"""Sums along the axes of arrays, taken apart until each parameter stands outside them."""

from collections.abc import Collection, Iterable, Sequence
from typing import TypeAlias

from sympy import Add, Expr, S, Symbol, expand

from symcep.errors import ModelError
from symcep.symbolic.algebra import factored, holds, symbols_of
from symcep.symbolic.declaration.problem import SymbolTable
from symcep.symbolic.facts import Facts
from symcep.symbolic.logform import collected, split
from symcep.symbolic.vectors.record import Axes, Over

# A log density, as the term that is summed along each set of axes.
Layers: TypeAlias = dict[Axes, Expr]


def added(*sums: Layers) -> Layers:
    """The sum of some layers."""
    keys = sorted({axes for layers in sums for axes in layers})
    found = {axes: collected(Add(*(x.get(axes, S.Zero) for x in sums))) for axes in keys}
    return {axes: term for axes, term in found.items() if term != 0}


def negated(layers: Layers) -> Layers:
    return {axes: -term for axes, term in layers.items()}


def as_formula(layers: Layers) -> Expr:
    return Add(*(Over(term, *axes) if axes else term for axes, term in layers.items()))


def monomials(formula: Expr, *, multiplied_out: bool = True) -> list[Expr]:
    """The terms of a sum of logarithms, with their coefficients multiplied out."""
    logs, rest = split(formula)
    terms = [x * node for node, times in logs.items() for x in Add.make_args(expand(times))]
    others = Add.make_args(expand(rest, log=False) if multiplied_out else rest)
    return [x for x in (*terms, *map(factored if multiplied_out else S, others)) if x != 0]


class Arrays:
    """The shapes of one model's symbols, and a symbol for each sum that its derivation meets.

    Attributes:
        facts: What is known of the design and the statistic.
        sums: What some arrays add up to along their last axes, by name.
    """

    def __init__(
        self, shapes: dict[str, Axes], lengths: Sequence[Expr], names: SymbolTable, facts: Facts
    ) -> None:
        self.shapes, self._lengths, self._names, self.facts = dict(shapes), lengths, names, facts
        self.sums: dict[str, Expr] = {}
        self.totals: dict[Symbol, Over] = {}
        self._bounds: dict[Symbol, list[tuple[Expr, bool]]] = {}

    def shape(self, symbol: Symbol) -> Axes:
        return self.shapes.get(symbol.name, ())

    def with_totals(self, facts: Facts) -> Facts:
        """Add each total, with the limits that its terms give it."""
        for total in (total for total in self.totals if total not in facts.order):
            facts = facts.with_symbol(total, integer=bool(total.is_integer))
            for margin, strict in self._bounds[total]:
                facts = facts.assuming(margin, strict=strict)
        return facts

    def layered(self, formula: Expr, axes: Axes) -> Layers:
        """A sum along the axes, with each term left only on those that it needs."""
        if not axes:
            return added({(): formula})
        parts = []
        for term in monomials(formula, multiplied_out=False):
            kept = list(axes)
            for axis in reversed(axes):
                constant, varying = self._apart(term, axis)
                if (known := self._known_total(varying, axis)) is not None:
                    term = constant * known
                    kept.remove(axis)
            parts.append({tuple(kept): term})
        return added(*parts)

    def total(self, formula: Expr, axes: Iterable[int], unknown: Collection[Symbol] = ()) -> Expr:
        """The sum along some axes, in symbols for totals, none of which may hide an unknown."""
        for axis in sorted(axes, reverse=True):
            parts = (self._apart(term, axis) for term in monomials(formula))
            formula = Add(*(c * self._total(varying, axis, unknown) for c, varying in parts))
        return formula

    def _apart(self, term: Expr, axis: int) -> tuple[Expr, Expr]:
        along = [x for x in term.free_symbols if axis in self.shape(x)]
        return term.as_independent(*along, as_Add=False) if along else (term, S.One)

    def _known_total(self, term: Expr, axis: int) -> Expr | None:
        if term == 1:
            return self._lengths[axis]
        last = term.is_Symbol and self.shape(term)[-1] == axis
        return self.sums.get(term.name) if last else None

    def _total(self, term: Expr, axis: int, unknown: Collection[Symbol]) -> Expr:
        if (known := self._known_total(term, axis)) is not None:
            return known
        for x in (x for x in unknown if holds(term, x)):
            raise ModelError(
                f"no rule integrates out {x}, since it does not come out of the sum of {term} "
                "over an array; use a conjugate prior, or a fixed value, for it"
            )
        if (inner := self.totals.get(term)) and inner.axes[0] < axis:
            # The last axis goes first, as that is where an array has a fixed sum.
            return self.total(self.total(inner.term, [axis]), inner.axes)
        node = Over(term, axis)
        return next((x for x, old in self.totals.items() if old == node), None) or self._new(node)

    def _new(self, node: Over) -> Symbol:
        term, facts = node.term, self.with_totals(self.facts)
        # A multinomial count's own limit is no bound on its totals that is worth a symbol.
        tops = [x.value for x in facts.limits if x.symbol == term and x.side < 0]
        tops = [self.total(top, node.axes) for top in tops if term.name not in self.sums]
        strict, weak = facts.is_positive(term), facts.is_nonnegative(term)
        sign = {"positive": True} if strict else {"nonnegative": True} if weak else {}
        whole = {"integer": True} if facts.is_integer(term) else {}
        wishes = [f"{term.name}_total"] if term.is_Symbol else [f"S_{k}" for k in range(1, 99)]
        total = self._names.fresh(*wishes, **sign, **whole)
        axes = {axis for x in symbols_of(term) for axis in self.shape(x)} - set(node.axes)
        self.shapes[total.name], self.totals[total] = tuple(sorted(axes)), node
        self._bounds[total] = [(total, strict)] * weak + [(top - total, False) for top in tops]
        return total

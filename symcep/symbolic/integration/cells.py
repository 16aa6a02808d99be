"""Terms that hold on different regions, put together as one piecewise formula."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sympy import And, Basic, Expr, Ge, Le, Piecewise, S, expand

from symcep.errors import ModelError
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.terms import Term, is_counted
from symcep.symbolic.logform import collected, expanded, log_add

_MOST_EDGES = 8


@dataclass(frozen=True)
class Cell:
    """A region, with the log weights that each sum of terms has there.

    Attributes:
        edges: Quantities that are not negative in this cell. The first cell that fits applies.
    """

    edges: tuple[Expr, ...]
    facts: Facts
    weights: tuple[tuple[Expr, ...], ...]


def cells(sums: Sequence[Sequence[Term]], facts: Facts, edges: tuple[Expr, ...] = ()) -> list[Cell]:
    """Divide the space until every term, none of which has a variable left, is on or off."""
    sums = [[kept for term in terms if (kept := term.pruned(facts))] for terms in sums]
    if len(edges) > _MOST_EDGES:
        raise ModelError(
            "the supports and kinks of the laws cut the statistic into too many pieces"
        )
    edge = next((c for terms in sums for term in terms for c in term.constraints), None)
    if edge is None:
        weights = tuple(tuple(expanded(term.weight, facts) for term in terms) for terms in sums)
        return [Cell(edges, facts, weights)]
    counted = is_counted(edge, facts)
    # Two cases that meet at the edge must not both count there, even if no proof parts them.
    others = () if counted else (c for terms in sums for t in terms for c in t.constraints)
    opposite = {c for c in others if expand(c + edge) == 0}

    def side(met: set[Expr], broken: set[Expr]) -> list[list[Term]]:
        kept = ([term for term in terms if broken.isdisjoint(term.constraints)] for terms in sums)
        return [
            [replace(t, constraints=tuple(c for c in t.constraints if c not in met)) for t in terms]
            for terms in kept
        ]

    inside, outside = side({edge}, opposite), side(opposite, {edge})
    return cells(inside, facts.assuming(edge, strict=not counted), (*edges, edge)) + cells(
        outside, facts.assuming(-edge), edges
    )


def has_many_orders(terms: Iterable[Term]) -> bool:
    """Whether the terms have so many moving edges that their cells are best not listed."""
    edges = {edge for term in terms for edge in term.constraints if len(edge.free_symbols) > 1}
    return len(edges) > _MOST_EDGES


def piecewise(found: Sequence[Cell], values: Sequence[Expr], facts: Facts) -> Expr:
    """The formula that has each value in its cell."""
    kept: list[tuple[Expr, tuple[Expr, ...]]] = []
    for cell, value in zip(found, values, strict=True):
        # SymPy would join these cases itself, but in a time that is exponential in their number.
        while kept and kept[-1][0] == value and set(cell.edges) <= set(kept[-1][1]):
            kept.pop()
        kept.append((value, cell.edges))
    return Piecewise(*((v, And(*(_relation(e, facts) for e in edges))) for v, edges in kept))


def _relation(edge: Expr, facts: Facts) -> Basic:
    for symbol in reversed(facts.order):
        if edge.has(symbol) and (limit := facts.limit_on(symbol, edge, strict=False)):
            return (Ge if limit.side > 0 else Le)(symbol, limit.value)
    return Ge(edge, S.Zero)


def log_total(terms: Sequence[Term], facts: Facts) -> Expr:
    """The logarithm of a sum of terms that have no variables left."""
    found = cells([terms], facts)
    return piecewise(found, [collected(log_add(c.weights[0], c.facts)) for c in found], facts)

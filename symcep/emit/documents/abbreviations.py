"""Naming the long parts that a derivation repeats."""

from collections import Counter
from collections.abc import Sequence

from sympy import Basic, Dummy, Expr, Symbol, ordered, preorder_traversal

from symcep.emit.documents.algebra import size
from symcep.emit.documents.special import Group, Integration, Summation

# 1 + kn is read at a glance however often it comes; a name for it would only have to be looked up.
_SHORTEST = 3.5
_LEAST_SAVING = 7
_MOST_NAMES = 4


def abbreviations(formulas: Sequence[Basic], design: frozenset[Symbol]) -> dict[Expr, Symbol]:
    """A symbol for each part that is worth one. A later part may hold the symbol of an earlier."""
    names: dict[Expr, Symbol] = {}
    while len(names) < _MOST_NAMES:
        counts = Counter(
            part
            for formula in formulas
            for part in preorder_traversal(formula)
            if isinstance(part, Group) and not part.has(Integration, Summation)
        )
        savings = {
            part: (counts[part] - 1) * (size(part) - 1)
            for part in ordered(counts)
            if size(part) >= _SHORTEST and len(part.free_symbols - design) <= 1
        }
        best = max(savings, key=savings.__getitem__, default=None)
        if best is None or savings[best] < _LEAST_SAVING:
            break
        names[best] = Dummy(f"part{len(names)}")
        formulas = [formula.xreplace({best: names[best]}) for formula in formulas]
    return names

"""log B = log m0 − log m1, with all that the two share cancelled before any number is put in."""

from sympy import Expr, S, Symbol, oo

from symcep.symbolic.algebra import holds
from symcep.symbolic.integration.cells import Cell
from symcep.symbolic.integration.polish import polished
from symcep.symbolic.logform import collected, log_add, separate, split
from symcep.symbolic.nodes import Bound, LogIntegral


def log_ratio(cell: Cell, t: Symbol) -> Expr:
    """log B in a cell whose weights are those of H0 and of H1."""
    null, alternative = cell.weights
    if not null or not alternative:
        return oo if null else -oo
    # A single closed form goes inside each of the other side's integrals: 1/B = ∫ L·g.
    for sign, single, others in ((-1, null, alternative), (1, alternative, null)):
        if len(single) == 1 and is_closed(single[0], t):
            ratios = (_moved_inside(collected(other - single[0]), t) for other in others)
            return polished(collected(sign * log_add(ratios, cell.facts)), (t,), cell.facts)
    difference = log_add(null, cell.facts) - log_add(alternative, cell.facts)
    return polished(collected(difference), (t,), cell.facts)


def is_closed(formula: Expr, t: Symbol) -> bool:
    """Whether no integral or sum in the formula depends on the statistic."""
    return not any(holds(node, t) for node in formula.atoms(Bound))


def _moved_inside(total: Expr, t: Symbol) -> Expr:
    """Move the terms in t into the innermost integral that holds t."""
    logs, _ = split(total)
    nodes = [n for n in logs if isinstance(n, LogIntegral) and holds(n, t)]
    if len(nodes) != 1 or logs[nodes[0]] != S.One:
        return total
    (node,) = nodes
    constant, varying = separate(total - node, t)
    weight = _moved_inside(collected(node.log_weight + varying), t)
    return constant + node.func(weight, *node.args[1:])

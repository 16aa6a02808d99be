"""An order between two parameters as a limit on their difference, or on their ratio."""

from dataclasses import replace
from itertools import permutations

from sympy import Expr, S, Symbol, expand, expand_power_base, log, oo

from symcep.symbolic.algebra import holds
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.terms import Term, depth, reduced
from symcep.symbolic.logform import expanded
from symcep.symbolic.record import Equation, Variable


def in_a_contrast(term: Term, facts: Facts, contrast: Symbol) -> tuple[Term, Equation | None]:
    """The term after a change of variable, and that change, if it leaves fewer integrals."""
    for larger, smaller in permutations(term.variables, 2):
        x, y = larger.symbol, smaller.symbol
        edges = [edge for edge in term.constraints if holds(edge, x, y)]
        ranges = {(v.lower, v.upper, v.discrete) for v in (larger, smaller)}
        if len(edges) != 1 or expand(edges[0] - x + y) != 0:
            continue
        if ranges == {(-oo, oo, False)}:
            value, stretch, start = y + contrast, S.Zero, S.Zero
        elif ranges == {(0, oo, False)}:
            value, stretch, start = y * contrast, log(y), S.One
        else:
            continue
        others = tuple(v for v in term.variables if v != larger)
        kept = tuple(edge for edge in term.constraints if edge not in edges)
        frame = Term((), (Variable(contrast, start, oo), *others), kept)
        moved: list[Expr] = [expand_power_base(f.xreplace({x: value})) for f in term.factors]
        factors = tuple(expanded(factor, frame.facts(facts)) for factor in (*moved, stretch))
        changed = replace(frame, factors=factors)
        before, after = (depth(reduced([t], facts, hopeful=True)) for t in (term, changed))
        if after < before:
            return changed, Equation(x, value)
    return term, None

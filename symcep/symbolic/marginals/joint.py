"""The joint density of the statistic and every variable behind it, on one branch."""

from __future__ import annotations

from dataclasses import replace
from itertools import product

from sympy import Expr, S, Symbol, oo

from symcep.errors import ModelError
from symcep.symbolic.algebra import factored, holds, solutions, substituted
from symcep.symbolic.declaration.laws import Density
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.pieces import pieces
from symcep.symbolic.integration.terms import Term, products, sharp
from symcep.symbolic.logform import log_of
from symcep.symbolic.marginals.branches import Branch, coupling, law_terms
from symcep.symbolic.products import in_gammas
from symcep.symbolic.record import Variable


def statistic_range(branch: Branch, facts: Facts) -> Variable:
    """A range that holds every value of the statistic on this branch."""
    data = branch.data
    if data.expression in (law.symbol for law in data.laws):
        return replace(branch.box(data.expression), symbol=data.statistic)
    region = branch.region(data.laws[-1], facts).with_variables(branch.boxes[-1])
    if all(law.variable.discrete for law in data.laws):
        return _range_of_count(branch)
    ends = [
        next((end for end in tries if region.sign(side * (data.expression - end)) == 1), -side * oo)
        for side, tries in ((1, (S.One, S.Zero, S.NegativeOne)), (-1, (S.Zero, S.One)))
    ]
    return Variable(data.statistic, *ends)


def _range_of_count(branch: Branch) -> Variable:
    """The range of a sum or a difference of counts."""
    data = branch.data
    lower = upper = start = data.expression.xreplace({law.symbol: S.Zero for law in data.laws})
    for box in (branch.box(law.symbol) for law in data.laws):
        slope = data.expression.diff(box.symbol)
        if slope not in (-1, 0, 1) or not start.is_Integer:
            raise ModelError(
                "a discrete statistic must be a sum or a difference of counts; or give its own "
                "law, or a Sample, as `data`"
            )
        if slope != 0:
            low, high = (box.lower, box.upper)[::slope]
            lower, upper = lower + slope * low, upper + slope * high
    return Variable(data.statistic, lower, upper, discrete=True)


def joint_terms(
    branch: Branch, prior: list[Term], statistic: Variable, design: Facts
) -> list[Term]:
    """The prior's terms times the data's, with the statistic left free."""
    data, t, facts = branch.data, statistic.symbol, design.with_statistic(statistic)
    pivot, values = _pivot(branch, t)
    terms = prior
    for law in data.laws:
        if law != pivot:
            region = branch.region(law, design)
            terms = products(terms, law_terms(law, branch.box(law.symbol), region), facts)
    found = []
    for term, value in product(terms, values):
        term, mapping = sharp(term, facts)
        known = term.facts(facts)
        law, value = substituted((pivot, value), mapping)
        value = known.tidy(value) if value.is_Mul else value
        stretch = factored(value.diff(t))
        if not known.sign(stretch):
            raise ModelError(
                f"symcep cannot tell whether {t} rises or falls with {pivot.symbol}; declare the "
                "signs of the symbols in its definition"
            )
        whole = Variable(law.symbol, -oo, oo)
        edges = (edge.xreplace({law.symbol: value}) for edge in coupling(law, whole))
        frame = (term * Term(constraints=tuple(edges))).pruned(facts)
        if frame is None:
            continue
        formula = _denested(in_gammas(law.formula, {law.symbol: value}))
        formula *= known.sign(stretch) * stretch
        for piece in pieces(formula, t, frame.facts(facts)):
            joined = frame * replace(piece, factors=())
            factor = log_of(piece.factors[0], joined.facts(facts))
            found.append(sharp(replace(joined, factors=(*joined.factors, factor)), facts)[0])
    return found


def _denested(formula: Expr) -> Expr:
    """(x**p)**q as x**(p·q) where p need not be whole, since x is then not negative."""
    return formula.replace(
        lambda part: part.is_Pow and part.base.is_Pow and not part.base.exp.is_Integer,
        lambda part: part.base.base ** (part.base.exp * part.exp),
    )


def _pivot(branch: Branch, t: Symbol) -> tuple[Density, list[Expr]]:
    """The variable that the statistic replaces, and its values in terms of the statistic."""
    data = branch.data
    candidates: list[tuple[bool, bool, int, Density, list[Expr]]] = []
    counted = all(law.variable.discrete for law in data.laws)
    for law in data.laws:
        if law.symbol == data.expression:
            return law, [t]
        free = not any(law.symbol in other.parents for other in data.laws)
        if free and law.variable.discrete == counted and holds(data.expression, law.symbol):
            values = solutions(data.expression, law.symbol, t)
            linear = data.expression.diff(law.symbol, 2) == 0
            if values:
                candidates.append(
                    (law.variable.lower != -oo, not linear, len(candidates), law, values)
                )
    if not candidates:
        raise ModelError(f"symcep cannot solve the definition of {t} for any law in it")
    return min(candidates, key=lambda candidate: candidate[:3])[3:]

"""The terms of a formula, grouped by the one sum of counts that each depends on."""

from collections import defaultdict

from sympy import Add, Expr, Mul, Piecewise, S, Symbol, expand, ordered

from symcep.symbolic.algebra import holds, symbols_of
from symcep.symbolic.logform import collected
from symcep.symbolic.nodes import Bound
from symcep.symbolic.vectors.arrays import monomials
from symcep.symbolic.vectors.record import VectorRecord


def by_linear_form(record: VectorRecord, layer: Expr) -> dict[Expr | None, Expr]:
    """Keys are integer combinations of counts and totals; 0 has the constant, None the rest."""
    if layer == 0:
        return {}
    if not record.discrete or layer.has(Piecewise):
        return {None: layer}
    groups: dict[Expr | None, Expr] = defaultdict(lambda: S.Zero)
    for term in monomials(layer, multiplied_out=False):
        groups[_linear_form(record, term)] += term
    # An integral keeps its digits only with the terms that cancel it.
    if groups.get(None, S.Zero).has(Bound):
        return {None: layer}
    order = [*ordered(form for form in groups if form is not None), None]
    return {form: collected(groups[form]) for form in order if form in groups}


def in_terms_of(formula: Expr, form: Expr, total: Symbol) -> Expr:
    """The formula with one of a linear form's symbols replaced, so that the form is `total`."""
    x = symbols_of(form)[-1]
    moved = formula.xreplace({x: expand(x + (total - form) / form.diff(x))})
    return moved.replace(lambda part: part.is_Add and part.is_polynomial(), expand)


def _linear_form(record: VectorRecord, term: Expr) -> Expr | None:
    held = [x for x in record.observed if holds(term, x)]
    if not all(node.term.is_Symbol for _, node in record.totals_in(Add(*held))):
        return None
    if len(held) < 2:
        return Add(*held)
    for total in ordered(term.atoms(Add)):
        slopes = [total.diff(x) for x in held]
        if all(slope.is_Rational and slope != 0 for slope in slopes):
            form = Add(*map(Mul, slopes, held)).as_content_primitive()[1]
            form *= 1 if slopes[0] > 0 else -1
            if not holds(in_terms_of(term, form, Symbol("~sum")), *held):
                return form
    return None

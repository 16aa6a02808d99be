"""Marking the costly terms of an integrand that its variable enters through one number alone.

Such a term is one interpolant, whichever node of whichever integral asks for it. That turns a
double integral into a single one and a few dozen samples.
"""

from __future__ import annotations

from functools import lru_cache

from sympy import Add, Basic, Dummy, Expr, Mul, Piecewise, S, Symbol

from symcep.symbolic.facts import Facts
from symcep.symbolic.landmarks import landmarks
from symcep.symbolic.nodes import Bound, LogIntegral, LogMass, NormalMass
from symcep.symbolic.record import Variable


class Tabulated(Expr):
    """A function of one number: arguments (formula, variable, the order of derivative that it is).

    A positive variable asks for a logarithmic scale.
    """

    is_commutative = True

    @property
    def free_symbols(self) -> set[Symbol]:
        return set(self.args[0].free_symbols) - {self.args[1]}


class Lookup(Expr):
    """Arguments (a `Tabulated` function, the point to take it at)."""

    is_commutative = True
    is_extended_real = True
    is_number = False

    def _eval_derivative(self, x: Symbol) -> Expr:
        function, point = self.args
        formula, variable, order = function.args
        slope = Tabulated(formula.diff(variable), variable, order + 1)
        return Lookup(slope, point) * point.diff(x)


@lru_cache(maxsize=512)
def with_interpolants(formula: Basic, *varying: Symbol) -> Basic:
    """The same formula, with a `Lookup` for each interpolant that holds no `varying` symbol."""
    if not formula.has(Bound) or isinstance(formula, Lookup):
        return formula
    if not isinstance(formula, LogIntegral):
        return formula.func(*(with_interpolants(part, *varying) for part in formula.args))
    terms = list(Add.make_args(with_interpolants(formula.log_weight, *varying)))
    for index, term in enumerate(() if formula.discrete else terms):
        tabulated = _term(term, formula.variable)
        if not any(interpolant.has(*varying) for interpolant in tabulated.atoms(Tabulated)):
            terms[index] = tabulated
    return formula.func(Add(*terms), *formula.args[1:])


def _term(term: Expr, outer: Symbol) -> Expr:
    factor, node = term.as_coeff_Mul()
    if outer not in node.free_symbols:
        return term
    if isinstance(node, LogIntegral):
        return factor * _integral(node, outer)
    if isinstance(node, LogMass) and not isinstance(mass := node.args[0], NormalMass):
        moving = [part for part in mass.args if part.has(outer)]
        if len(moving) == 1 and moving[0] not in mass.shapes:
            x = Dummy("x", positive=True) if mass.start == 0 else Dummy("x", real=True)
            body = LogMass(mass.func(*(x if part in moving else part for part in mass.args)))
            return factor * Lookup(Tabulated(body, x, S.Zero), moving[0])
    return term


def _integral(node: LogIntegral, outer: Symbol) -> Expr:
    x, inner = Dummy("x", real=True), node.variable
    terms = Add.make_args(node.log_weight)
    constant, weight = (Add(*(t for t in terms if t.has(inner) == way)) for way in (False, True))
    points: set[Expr] = set()
    gathered = _gathered(weight, inner, outer, x, points)
    if len(points) == 1 and not (node.lower.has(outer) or node.upper.has(outer)):
        breakpoints = [mark for mark in node.landmarks if not mark.has(outer)]
        if len(breakpoints) < len(node.landmarks):
            over = Variable(inner, node.lower, node.upper, node.discrete)
            breakpoints += landmarks(Add.make_args(gathered), over, Facts().with_variables(over))
        body = node.func(gathered, inner, node.lower, node.upper, dict.fromkeys(breakpoints))
        return constant + Lookup(Tabulated(body, x, S.Zero), *points)
    if outer.is_positive:
        x = Dummy("x", positive=True)
    return Lookup(Tabulated(node.xreplace({outer: x}), x, S.Zero), outer)


def _gathered(formula: Basic, inner: Symbol, outer: Symbol, x: Symbol, points: set[Expr]) -> Basic:
    """Put x for each greatest part that holds `outer` and not `inner`, and note it in `points`."""
    if not formula.has(outer):
        return formula
    if not formula.has(inner):
        points.add(formula)
        return x
    if isinstance(formula, Bound | Lookup | Piecewise):
        # Its parts may be conditions, or hold a variable of its own, so they cannot be taken out.
        points.update((outer, inner))
        return formula
    parts = formula.args
    if isinstance(formula, Add | Mul):
        apart = formula.func(*(part for part in parts if not part.has(inner)))
        parts = (apart, *(part for part in parts if part.has(inner)))
    return formula.func(*(_gathered(part, inner, outer, x, points) for part in parts))

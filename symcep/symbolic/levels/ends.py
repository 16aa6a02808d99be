"""The solutions of B(t) = b, where a few quick rules give them a formula.

SymPy's `solve` can run for minutes and returns only one branch of Lambert's W, so it is not used.
"""

from __future__ import annotations

from sympy import Add, Dummy, Expr, LambertW, Mul, Pow, S, Symbol, exp, log, sqrt

from symcep.symbolic.algebra import factored
from symcep.symbolic.display import exponential
from symcep.symbolic.nodes import Bound, LogMass
from symcep.symbolic.record import Form, ScalarRecord

MONOTONE = (Form.DECREASING, Form.INCREASING)


def explicit_ends(record: ScalarRecord) -> tuple[Expr, ...]:
    """The solutions of B(t) = b in increasing order, or none if the rules do not find them all.

    A monotone B has one. Otherwise there are two, and one may lie outside the statistic's range.
    """
    shape, statistic = record.shape, record.statistic
    t = statistic.symbol
    constant, varying = record.log_b01.as_independent(t, as_Add=True)
    if shape.breaks or shape.form is Form.GENERAL or varying.has(Bound, LogMass):
        return ()
    target = log(record.level) - constant
    ends = _solve(varying, t, target)
    if not ends or (shape.form in MONOTONE and len(ends) > 1):
        ends = _solve_transformed(varying, t, target) if statistic.lower.is_nonnegative else ()
    counts = {Form.PEAK: (2,), Form.TROUGH: (2,), Form.ONE_TURN: (1, 2)}.get(shape.form, (1,))
    return ends if len(ends) in counts else ()


def inverse(formula: Expr, x: Symbol, value: Expr) -> Expr | None:
    """Solve formula = value by undoing one operation at a time, where each is one-to-one."""
    while formula != x:
        if isinstance(formula, Add | Mul):
            constant, rest = formula.as_independent(x, as_Add=formula.is_Add)
            if rest == formula:
                return None
            formula, value = rest, value - constant if formula.is_Add else value / constant
        elif isinstance(formula, exp):
            formula, value = formula.args[0], log(value)
        elif isinstance(formula, log):
            formula, value = formula.args[0], exp(value)
        elif isinstance(formula, Pow) and not formula.base.has(x):
            formula, value = formula.exp, log(value) / log(formula.base)
        elif isinstance(formula, Pow) and _is_one_to_one(formula, x):
            formula, value = formula.base, value ** (1 / formula.exp)
        else:
            return None
    return value


def _is_one_to_one(power: Pow, x: Symbol) -> bool:
    """A real power with a fractional exponent has a base that is not negative."""
    return not power.exp.has(x) and bool(power.base.is_nonnegative or not power.exp.is_integer)


def _solve_transformed(formula: Expr, t: Symbol, target: Expr) -> tuple[Expr, ...]:
    """Solve for log t or a power of t, if a positive statistic enters only through it."""
    u = Dummy("u", real=True)
    powers = sorted((p for p in formula.atoms(Pow) if p.base == t and not p.exp.has(t)), key=str)
    for inner in (log(t), *powers):
        outer = formula.xreplace({inner: u})
        if inner.is_Pow:
            outer = outer.xreplace({log(t): log(u) / inner.exp})
        if outer.has(t):
            continue
        roots = _solve(outer, u, target)
        if not inner.is_Pow:
            return tuple(exponential(root) for root in roots)
        if len(roots) == 1 or inner.exp.is_positive or inner.exp.is_negative:
            ordered = roots[::-1] if inner.exp.is_negative else roots
            return tuple(root ** (1 / inner.exp) for root in ordered)
    return ()


def _solve(formula: Expr, t: Symbol, target: Expr) -> tuple[Expr, ...]:
    """Solve polynomial + Σ weight·log(argument) = target, in the cases that have a formula."""
    names = {atom: Dummy() for atom in sorted(formula.atoms(log), key=str) if atom.has(t)}
    named = formula.xreplace(names)
    logs = [(named.diff(name), atom.args[0]) for atom, name in names.items()]
    rest = named.xreplace(dict.fromkeys(names.values(), S.Zero))
    if any(weight.has(t, *names.values()) for weight, _ in logs) or not rest.is_polynomial(t):
        return ()
    *slopes, offset = rest.as_poly(t).all_coeffs()
    target -= offset
    match [factored(slope) for slope in slopes], logs:
        case [slope], []:
            return (target / slope,)
        case [curvature, slope], []:
            centre = factored(-slope / (2 * curvature))
            depth = _collected(2 * (factored(-curvature * centre**2) - target))
            half_width = sqrt(factored(-1 / (2 * curvature)) * depth)
            return centre - half_width, centre + half_width
        case [], [(weight, argument)]:
            root = inverse(argument, t, _power(target, weight))
            return () if root is None else (root,)
        case [], [(weight, top), (other, bottom)] if factored(weight + other) == 0:
            return _solve_ratio(top / bottom, t, _power(target, weight))
        case [slope], [(weight, argument)]:
            return _solve_lambert(slope, weight, argument, t, target)
    return ()


def _collected(terms: Expr) -> Expr:
    """Add up the terms that hold no logarithm, since they often cancel."""
    logarithms, plain = terms.as_independent(log, as_Add=True)[::-1]
    return logarithms + factored(plain)


def _power(target: Expr, weight: Expr) -> Expr:
    """exp(target/weight), as a product of powers."""
    terms = (term.as_independent(log, as_Add=False) for term in Add.make_args(target))
    return exponential(Add(*(factored(size / weight) * rest for size, rest in terms)))


def _linear(formula: Expr, t: Symbol) -> tuple[Expr, Expr] | None:
    """The slope and the intercept, if the formula is a line in t."""
    slope = formula.diff(t)
    return None if slope.has(t) else (slope, formula.xreplace({t: S.Zero}))


def _solve_ratio(ratio: Expr, t: Symbol, value: Expr) -> tuple[Expr, ...]:
    """Solve (p·t + q)/(r·t + s) = value."""
    top, bottom = (_linear(side, t) for side in ratio.as_numer_denom())
    if top is None or bottom is None:
        return ()
    v = Dummy("v")
    return (factored((v * bottom[1] - top[1]) / (top[0] - v * bottom[0])).xreplace({v: value}),)


def _solve_lambert(
    slope: Expr, weight: Expr, argument: Expr, t: Symbol, target: Expr
) -> tuple[Expr, ...]:
    """Solve slope·t + weight·log(u) = target, where u = p·t + q, as k·u·exp(k·u) = x."""
    line = _linear(argument, t)
    if line is None or not line[0].is_positive:
        return ()
    p, q = line
    k = factored(slope / (p * weight))
    x = k * _power(target + slope * q / p, weight)
    branches = (0,) if k.is_positive else (0, -1) if k.is_negative else ()
    return tuple(LambertW(x, branch, evaluate=False) / (k * p) - q / p for branch in branches)

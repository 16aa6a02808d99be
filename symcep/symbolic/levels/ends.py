"""The solutions of B(t) = b, where a few quick rules give them a formula.

SymPy's `solve` can run for minutes and returns only one branch of Lambert's W, so it is not used.
"""

from __future__ import annotations

from functools import lru_cache

from sympy import (
    Add,
    Dummy,
    Expr,
    LambertW,
    Mul,
    Piecewise,
    Pow,
    S,
    Symbol,
    count_ops,
    exp,
    log,
    sign,
    sqrt,
)
from sympy.core.function import AppliedUndef

from symcep.symbolic.algebra import factored, holds
from symcep.symbolic.display import exponential
from symcep.symbolic.facts import Facts
from symcep.symbolic.levels.cases import design_facts
from symcep.symbolic.logform import collected, expanded, split
from symcep.symbolic.nodes import Bound, LogAddExp, LogMass
from symcep.symbolic.record import Form, ScalarRecord

MONOTONE = (Form.DECREASING, Form.INCREASING)


@lru_cache(maxsize=64)
def explicit_ends(record: ScalarRecord) -> tuple[Expr, ...]:
    """The solutions of B(t) = b in increasing order, or none if the rules do not find them all.

    A monotone B has one. Otherwise there are two, and one may lie outside the statistic's range.
    """
    shape, statistic = record.shape, record.statistic
    t = statistic.symbol
    log_b, back = with_one_root(record)
    constant, varying = log_b.as_independent(t, as_Add=True)
    if shape.breaks or shape.form is Form.GENERAL or varying.has(Bound, LogMass):
        return ()
    target = log(record.level) - constant
    ends = _solve(varying, t, target)
    if not ends or (shape.form in MONOTONE and len(ends) > 1):
        ends = _solve_transformed(varying, t, target) if statistic.lower.is_nonnegative else ()
    counts = {Form.PEAK: (2,), Form.TROUGH: (2,), Form.ONE_TURN: (1, 2)}.get(shape.form, (1,))
    return tuple(end.xreplace(back) for end in ends) if len(ends) in counts else ()


def plain_log_b(record: ScalarRecord) -> Expr:
    """log B as a person would write it."""
    log_b, back = with_one_root(record)
    return log_b.xreplace(back) if back else record.closed_form(log_b)


@lru_cache(maxsize=64)
def with_one_root(record: ScalarRecord) -> tuple[Expr, dict[Expr, Expr]]:
    """log B with one symbol for a root such as √(n·p·(1 − p)), and the way back.

    Factoring would otherwise take 1 − p apart in terms of √p.
    """
    design = {parameter.symbol for parameter in record.parameters}
    ratio = record.laws[0].log_density - record.laws[1].log_density
    for product in (
        () if ratio.has(Bound, Piecewise, LogAddExp) else sorted(ratio.atoms(Mul), key=str)
    ):
        powers = (factor.as_base_exp() for factor in product.args)
        under = [x for x, power in powers if power == S.Half and x.free_symbols <= design]
        in_sums = set().union(*(x.free_symbols for x in under if x.is_Add))
        free = [x for x in under if x.is_Symbol and x not in in_sums]
        if free and in_sums & set(under) and all(x.is_Symbol or not x.is_positive for x in under):
            root, rest = Symbol("√", positive=True), [x for x in under if x != free[0]]
            gone = {sqrt(free[0]): root / Mul(*map(sqrt, rest)), free[0]: root**2 / Mul(*rest)}
            log_b = at_point(ratio.xreplace(gone), root, root, design_facts(record))
            return log_b, {root: Mul(*map(sqrt, under))}
    return record.log_b01, {}


def folded_end(record: ScalarRecord, centre: Expr) -> tuple[Expr, ...]:
    """The solution of B(t) = b above a centre of symmetry, if the rules find it."""
    if ends := explicit_ends(record):
        return ends[1:]
    t, distance = record.statistic.symbol, Dummy("x", positive=True)
    constant, varying = record.log_b01.as_independent(t, as_Add=True)
    if varying.has(Bound, LogMass):
        return ()
    varying = at_point(varying, t, centre + distance, design_facts(record))
    more, varying = varying.as_independent(distance, as_Add=True)
    ends = _solve_transformed(varying, distance, log(record.level) - constant - more)
    return (centre + ends[0],) if len(ends) == 1 else ()


def at_point(logarithm: Expr, t: Symbol, point: Expr, facts: Facts) -> Expr:
    """A sum of logarithms at a value of the statistic, with what then cancels gone."""
    moved = logarithm.xreplace({t: point})
    if moved.has(AppliedUndef):
        return collected(moved)
    logs, rest = split(expanded(moved, facts))
    plain = Add(*map(factored, Add.make_args(rest)))
    plain = min(plain, factored(plain), key=count_ops)
    return Add(plain, *(times * node for node, times in logs.items()))


def limit_of_b(record: ScalarRecord, end: Expr, unbounded: Expr) -> Expr | None:
    """The limit of an elementary B at a point, or None if the rules do not find it.

    `unbounded` is 0 or ∞, whichever B tends to there if log B has no bound.
    """
    t, facts = record.statistic.symbol, design_facts(record)
    value = S.NaN if end.is_infinite else record.log_b01.xreplace({t: end})
    if not value.has(S.NaN, S.ComplexInfinity, S.Infinity, S.NegativeInfinity):
        return exponential(at_point(value, t, t, facts))
    x = Dummy("x", positive=True)
    in_logs = record.log_b01.xreplace({log(t): x})
    if not holds(in_logs, t) and in_logs.is_polynomial(x):
        return unbounded
    towards = (
        sign(end) / x if end.is_infinite else end + (-x if end == record.statistic.upper else x)
    )
    logs, rest = split(record.log_b01.xreplace({t: towards}))
    order, limit = S.Zero, rest
    for node, times in logs.items():
        if not holds(node, x):
            limit += times * node
        elif isinstance(node, log) and not holds(times, x) and (lead := _leading(node.args[0], x)):
            limit, order = limit + times * log(lead[0]), order + times * lead[1]
        else:
            return None
    constant, varying = limit.as_independent(x, as_Add=True)
    lead = _leading(varying, x) if varying != 0 else (S.Zero, S.One)
    if lead is None:
        return None
    if facts.sign(lead[1]) == -1 or facts.is_positive(factored(order) ** 2):
        return unbounded
    if factored(order) != 0 or facts.sign(lead[1]) is None:
        return None
    return exponential(at_point(constant + (lead[0] if lead[1] == 0 else 0), t, t, facts))


def _leading(formula: Expr, x: Symbol) -> tuple[Expr, Expr] | None:
    """(c, k) such that a ratio of polynomials, or a power, is c·x^k as x falls to 0."""
    size, power = formula.as_coeff_exponent(x)
    if not holds(size, x):
        return size, power
    sides = [side.as_poly(x) for side in factored(formula).as_numer_denom()]
    if None in sides:
        return None
    ((above,), top), ((below,), bottom) = (side.terms()[-1] for side in sides)
    return factored(top / bottom), S(above - below)


def inverse(formula: Expr, x: Symbol, value: Expr) -> Expr | None:
    """Solve formula = value by undoing one operation at a time, where each is one-to-one."""
    while formula != x:
        if isinstance(formula, Add | Mul):
            constant, rest = formula.as_independent(x, as_Add=formula.is_Add)
            if rest == formula:
                return next(iter(_solve_ratio(formula, x, value)), None)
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

"""What the sign of an elementary derivative says of a function's shape."""

from sympy import Expr, Mul, Pow, S, Symbol, cot, count_ops, default_sort_key, polygamma, tan

from symcep.symbolic.algebra import all_zeros, coefficients, holds, solutions
from symcep.symbolic.display import readable
from symcep.symbolic.facts import Facts
from symcep.symbolic.logform import separate
from symcep.symbolic.nodes import Bound, LogAddExp, LogDiffExp, LogGamma, LogMass, Special
from symcep.symbolic.products import has_high_powers
from symcep.symbolic.record import Form, Shape

MIRROR = {
    Form.DECREASING: Form.INCREASING,
    Form.INCREASING: Form.DECREASING,
    Form.PEAK: Form.TROUGH,
    Form.TROUGH: Form.PEAK,
}
_LONGEST_SLOPE = 400


def slope_of(log_b: Expr, t: Symbol, facts: Facts) -> Expr | None:
    """The derivative, factored, if it is elementary."""
    _, varying = separate(log_b, t)
    special = varying.atoms(Bound, LogMass, Special) - varying.atoms(LogGamma)
    hard = any(holds(node, t) for node in special)
    if hard or count_ops(varying) > _LONGEST_SLOPE:
        return None
    sums = varying.atoms(LogAddExp, LogDiffExp)
    if any(node.has(Bound, LogMass, LogGamma) or len(node.args) > 2 for node in sums):
        return None
    if any(map(has_high_powers, sums)):
        return None
    slope = varying.xreplace({node: readable(node) for node in sums}).diff(t)
    return None if slope.has(polygamma) else facts.tidy(slope)


def poles(slope: Expr, t: Symbol, facts: Facts) -> tuple[Expr, ...] | None:
    """Where inside its range a function may jump, or turn without a flat slope. None if unknown."""
    if any(holds(wave, t) for wave in slope.atoms(tan, cot)):
        return None
    ends = [limit for limit in facts.limits if limit.symbol == t]
    below = {p.base for p in slope.atoms(Pow) if holds(p.base, t) and not p.exp.is_nonnegative}
    found: list[Expr] = []
    for base in sorted(below, key=default_sort_key):
        points = () if facts.sign(base) else all_zeros(base, t)
        if points is None:
            return None
        inside = [
            point
            for point in points
            if not any(facts.is_nonnegative(end.side * (end.value - point)) for end in ends)
        ]
        # Other roots are mostly false ones, of a sum whose sign the prover missed.
        if inside and not base.is_polynomial(t):
            return None
        found += inside
    return tuple(dict.fromkeys(found))


def from_slope(slope: Expr, t: Symbol, facts: Facts) -> Shape | None:
    """The shape of a function with this derivative, as far as it can be proved."""
    breaks = poles(slope, t, facts)
    if breaks is None:
        return None
    if breaks and slope.as_numer_denom()[0] == slope:
        return Shape(Form.GENERAL, None, breaks)
    if breaks:
        unsigned = (f for f in Mul.make_args(slope.as_numer_denom()[0]) if not facts.sign(f))
        shape = from_slope(Mul(*unsigned), t, facts)
        return Shape(Form.GENERAL, shape.turning_points if shape else None, breaks)
    if direction := facts.sign(slope):
        return Shape(Form.INCREASING if direction > 0 else Form.DECREASING, ())
    unknown = [f for f in Mul.make_args(slope) if holds(f, t) and not facts.sign(f)]
    if not unknown:
        return Shape(Form.ONE_TURN, ())
    if len(unknown) == 1 and facts.sign(unknown[0].diff(t)):
        roots = solutions(unknown[0], t, S.Zero)
        bend = facts.sign(slope / unknown[0] * unknown[0].diff(t))
        form = {1: Form.TROUGH, -1: Form.PEAK}.get(bend or 0, Form.ONE_TURN)
        explicit = roots and len(roots) == 1 and unknown[0].is_polynomial(t)
        return Shape(form, (facts.tidy(roots[0]),) if roots and explicit else None)
    polynomials = [coefficients(factor, t, 2) for factor in unknown]
    if len(unknown) == 1 and polynomials[0] and polynomials[0][2] == 0:
        return Shape(Form.ONE_TURN, None)
    leads = (p[2] or p[1] if p else S.Zero for p in polynomials)
    if all(facts.is_positive(lead**2) for lead in leads):
        return Shape(Form.GENERAL, all_zeros(Mul(*unknown), t))
    return None

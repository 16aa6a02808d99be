"""The shape of B as a function of the statistic, from the sign of a slope or from a theorem."""

from dataclasses import replace

from sympy import Expr, Function, Mul, S, Symbol, count_ops, expand, polygamma

from symcep.symbolic.algebra import coefficients, factored, holds, solutions, zeros
from symcep.symbolic.bayes_factor import is_closed, log_ratio
from symcep.symbolic.declaration.domain import Domain
from symcep.symbolic.display import readable
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.cells import Cell
from symcep.symbolic.integration.rewrites import rescaled
from symcep.symbolic.integration.terms import Term
from symcep.symbolic.logform import collected, expanded, separate
from symcep.symbolic.marginals.marginal import Marginal
from symcep.symbolic.nodes import Bound, LogAddExp, LogDiffExp, LogGamma, LogMass
from symcep.symbolic.record import Equation, Form, Shape, Status, Step, Topic, Variable

_MIRROR = {
    Form.DECREASING: Form.INCREASING,
    Form.INCREASING: Form.DECREASING,
    Form.PEAK: Form.TROUGH,
    Form.TROUGH: Form.PEAK,
}
_CONCLUSIONS = {
    Form.DECREASING: "So {0} decreases.",
    Form.INCREASING: "So {0} increases.",
    Form.PEAK: "So {0} has at most one peak, and is monotone on each side of it.",
    Form.TROUGH: "So {0} has at most one trough, and is monotone on each side of it.",
    Form.ONE_TURN: "So {0} turns at most once, at a peak or a trough according to the design.",
    Form.GENERAL: "So {0} is monotone between the zeros of this slope.",
}
_LONGEST_SLOPE = 400
_B = Symbol("B")


def shape_of(
    found: list[Cell], sides: tuple[Marginal, Marginal], statistic: Variable, domain: Domain
) -> tuple[Shape, Step]:
    """The shape, with its proof. Designs at which B is constant are left out of the domain."""
    t = statistic.symbol
    facts = domain.facts.with_variables(statistic)
    if len(found) > 1:
        return _in_pieces(found, statistic, facts)
    centre = S.Zero if _is_symmetric(sides, statistic) else None
    proof = _by_slope(log_ratio(found[0], t), t, facts, domain)
    if proof is None or (proof[0].form not in _MIRROR and proof[0].turning_points is None):
        proof = _by_theorem(sides, t, facts) or proof
    if proof is None:
        text = "No theorem fixes the shape of {0}. Its turning points are found at each design."
        step = Step(Topic.SHAPE, "numerical search", text, (_B,), status=Status.UNDECIDED)
        return Shape(Form.GENERAL, None, centre=centre), step
    shape, step = proof
    if centre is not None and shape.form in (Form.PEAK, Form.TROUGH):
        shape = replace(shape, turning_points=(centre,))
    step = replace(step, text=f"{step.text} {_CONCLUSIONS[shape.form]}")
    return replace(shape, centre=centre), step


def _slope(log_b: Expr, t: Symbol, facts: Facts) -> Expr | None:
    """The derivative, factored, if it is elementary."""
    _, varying = separate(log_b, t)
    hard = any(holds(node, t) for node in varying.atoms(Bound, LogMass))
    if hard or count_ops(varying) > _LONGEST_SLOPE:
        return None
    sums = varying.atoms(LogAddExp, LogDiffExp)
    if any(node.has(Bound, LogMass, LogGamma) or len(node.args) > 2 for node in sums):
        return None
    slope = varying.xreplace({node: readable(node) for node in sums}).diff(t)
    return None if slope.has(polygamma) else facts.tidy(slope)


def _by_slope(log_b: Expr, t: Symbol, facts: Facts, domain: Domain) -> tuple[Shape, Step] | None:
    slope = _slope(log_b, t, facts)
    if slope is None:
        return None
    for factor in Mul.make_args(slope.as_numer_denom()[0]):
        if not holds(factor, t) and not factor.is_number:
            domain.exclude(factor.as_base_exp()[0])
    shape = _from_slope(slope, t, facts)
    equation = Equation(Function("B'")(t) / Function("B")(t), slope)
    text = "The logarithm of {0} has an elementary derivative."
    step = Step(Topic.SHAPE, "sign of the slope", text, (_B,), (equation,))
    return (shape, step) if shape else None


def _from_slope(slope: Expr, t: Symbol, facts: Facts) -> Shape | None:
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
        return Shape(Form.GENERAL, zeros(Mul(*unknown), t))
    return None


def _in_pieces(found: list[Cell], statistic: Variable, facts: Facts) -> tuple[Shape, Step]:
    t = statistic.symbol
    edges = dict.fromkeys(edge for cell in found for edge in cell.edges if holds(edge, t))
    breaks = tuple(dict.fromkeys(facts.tidy(point) for edge in edges for point in zeros(edge, t)))
    flat, points = False, list[Expr]()
    explicit = True
    for cell in found:
        log_b = log_ratio(cell, t)
        slope = _slope(log_b, t, cell.facts) if holds(log_b, t) else S.Zero
        part = _from_slope(slope, t, cell.facts) if slope else None
        flat = flat or slope == 0
        if slope != 0:
            explicit = explicit and part is not None and part.turning_points is not None
            points += (part and part.turning_points) or ()
    shape = Shape(
        Form.GENERAL,
        tuple(dict.fromkeys(points)) if explicit else None,
        breaks,
        has_atoms=flat and not statistic.discrete,
    )
    text = "The formula for {0} changes from piece to piece, and each piece is taken by itself."
    if shape.has_atoms:
        text += " Where {0} is constant, its law has an atom."
    status = Status.PROVED if explicit else Status.UNDECIDED
    return shape, Step(Topic.SHAPE, "piece by piece", text, (_B,), status=status)


def _by_theorem(
    sides: tuple[Marginal, Marginal], t: Symbol, facts: Facts
) -> tuple[Shape, Step] | None:
    for (single, mixed), mirrored in ((sides, False), (sides[::-1], True)):
        if len(single.reduced) != 1 or single.reduced[0].variables:
            continue
        reference = single.reduced[0].weight
        if not is_closed(reference, t):
            continue
        for terms in (mixed.joint, mixed.reduced):
            if proof := _of_mixture(_ratio_slopes(terms, reference, t, facts), t, facts):
                shape, step = proof
                shape = replace(shape, form=_MIRROR[shape.form]) if mirrored else shape
                return shape, replace(step, terms=(_B, _B if mirrored else 1 / _B, *step.terms))
    return _separated(sides, t, facts)


def _ratio_slopes(
    terms: tuple[Term, ...], reference: Expr, t: Symbol, facts: Facts
) -> list[tuple[Expr, Facts]] | None:
    """For each term, the slope in t of its logarithm less the reference, and where that holds."""
    found = []
    for term in terms:
        term = rescaled(term, t, facts)
        ranges = [end for v in term.variables for end in (v.lower, v.upper)]
        inside = term.facts(facts)
        slope = _slope(collected(term.weight - reference), t, inside)
        if slope is None or any(holds(part, t) for part in (*term.constraints, *ranges)):
            return None
        found.append((slope, inside))
    return found


def _of_mixture(
    slopes: list[tuple[Expr, Facts]] | None, t: Symbol, facts: Facts
) -> tuple[Shape, Step] | None:
    """The shape of 1/(a mixture of ratios), from a property that mixing preserves."""
    if not slopes:
        return None
    signs = {inside.sign(slope) for slope, inside in slopes} - {0}
    if signs in ({1}, {-1}):
        way = "increases" if signs == {1} else "decreases"
        text = f"{{1}} is a mixture of likelihood ratios, each of which {way} with {{2}}."
        form = Form.DECREASING if signs == {1} else Form.INCREASING
        return Shape(form, ()), Step(Topic.SHAPE, "monotone likelihood ratio", text, (t,))
    design = set(facts.order)
    shared = [f for f in Mul.make_args(slopes[0][0]) if holds(f, t) and f.free_symbols <= design]
    turning = Mul(*(factor for factor in shared if not facts.sign(factor)))
    signs = {inside.sign(inside.tidy(slope / turning)) for slope, inside in slopes} - {0}
    shape = _from_slope(-turning if signs == {1} else turning, t, facts)
    if signs in ({1}, {-1}) and shape and shape.form in _MIRROR:
        text = "{1} is a mixture of likelihood ratios whose slopes all change sign with {2}."
        return shape, Step(Topic.SHAPE, "likelihood ratios that turn together", text, (turning,))
    # The slope of each ratio, per unit of an increasing function of t, never falls.
    speeds = [S.One, Mul(*shared), *(f**2 for f in shared)]
    for speed in dict.fromkeys(facts.sign(s) * s for s in speeds if facts.sign(s)):
        if all(inside.is_nonnegative(factored((s / speed).diff(t))) for s, inside in slopes):
            scale = "{2}" if speed == 1 else "an increasing function of {2}"
            text = (
                f"{{1}} is a mixture of likelihood ratios that are log-convex in {scale}, and "
                "mixing preserves that."
            )
            return Shape(Form.PEAK, None), Step(Topic.SHAPE, "log-convexity", text, (t,))
    return None


def _separated(
    sides: tuple[Marginal, Marginal], t: Symbol, facts: Facts
) -> tuple[Shape, Step] | None:
    """Two priors on either side of a point: compare each marginal with the law at that point."""
    first = sides[0].joint[0]
    likelihood = first.factors[-1]
    for v in (v for v in first.variables if holds(likelihood, v.symbol)):
        for end in (end for end in (v.lower, v.upper) if not end.is_infinite):
            reference = likelihood.xreplace({v.symbol: end})
            if not reference.free_symbols <= set(facts.order) or reference.has(S.ComplexInfinity):
                continue
            slopes = [_ratio_slopes(side.joint, reference, t, facts) or [] for side in sides]
            signs = [{inside.sign(slope) for slope, inside in side} for side in slopes]
            if signs in ([{1}, {-1}], [{-1}, {1}]):
                text = (
                    "Against the law at {1}, one marginal is a mixture of increasing likelihood "
                    "ratios, and the other of decreasing ones."
                )
                form = Form.INCREASING if signs[0] == {1} else Form.DECREASING
                return Shape(form, ()), Step(Topic.SHAPE, "separated priors", text, (_B, end))
    return None


def _is_symmetric(sides: tuple[Marginal, Marginal], statistic: Variable) -> bool:
    """Whether both densities are even: t → −t is undone by turning the real variables too."""
    if statistic.lower != -statistic.upper:
        return False

    def mirrors(term: Term, other: Term) -> bool:
        turned = [statistic, *(v for v in term.variables if v.lower == -v.upper)]
        mirror = term.weight.xreplace({v.symbol: -v.symbol for v in turned})
        gap = expanded(mirror, Facts()) - expanded(other.weight, Facts())
        plain = not (term.constraints or other.constraints) and term.variables == other.variables
        return plain and factored(expand(gap, log=False)) == 0

    def even(terms: tuple[Term, ...]) -> bool:
        images = [sum(mirrors(term, other) for other in terms) for term in terms]
        return all(count == 1 for count in images)

    return all(even(side.reduced) or even(side.joint) for side in sides)

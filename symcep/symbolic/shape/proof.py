"""Choosing the rule that proves the shape of B."""

from dataclasses import replace

from sympy import Expr, Function, Mul, S, Symbol, expand

from symcep.errors import ModelError
from symcep.symbolic.algebra import all_zeros, factored, holds
from symcep.symbolic.bayes_factor import flat_design
from symcep.symbolic.declaration.domain import DesignDomain
from symcep.symbolic.facts import Facts
from symcep.symbolic.generators import Generators
from symcep.symbolic.integration.cells import Cell
from symcep.symbolic.integration.terms import Term
from symcep.symbolic.logform import expanded
from symcep.symbolic.marginals.marginal import Marginal
from symcep.symbolic.record import Equation, Form, Shape, Status, Step, Topic, Variable
from symcep.symbolic.shape.positivity import by_total_positivity
from symcep.symbolic.shape.slopes import MIRROR, from_slope, slope_of
from symcep.symbolic.shape.theorems import by_theorem

_CONCLUSIONS = {
    Form.DECREASING: "So {0} decreases.",
    Form.INCREASING: "So {0} increases.",
    Form.PEAK: "So {0} has at most one peak, and is monotone on each side of it.",
    Form.TROUGH: "So {0} has at most one trough, and is monotone on each side of it.",
    Form.ONE_TURN: "So {0} turns at most once, at a peak or a trough according to the design.",
    Form.GENERAL: "So {0} is monotone between the zeros of this slope.",
}
_EITHER_WAY = "So {0} is monotone, in a direction that depends on the design."
_B = Symbol("B")


def shape_of(
    found: list[Cell],
    ratios: list[Expr],
    sides: tuple[Marginal, Marginal],
    statistic: Variable,
    domain: DesignDomain,
) -> tuple[Shape, Step]:
    """The shape, with its proof. Designs at which B is constant are left out of the domain."""
    t = statistic.symbol
    facts = domain.facts.with_variables(statistic)
    if len(found) > 1:
        return _in_pieces(found, ratios, statistic, facts)
    centre = S.Zero if _is_symmetric(sides, statistic) else None
    proof = _by_slope(ratios[0], t, facts, domain)
    if proof is None or (proof[0].form not in MIRROR and proof[0].turning_points is None):
        proof = by_theorem(sides, t, facts) or proof or by_total_positivity(sides, t, facts)
    if proof is None:
        text = "No theorem fixes the shape of {0}. Its turning points are found at each design."
        step = Step(Topic.SHAPE, "numerical search", text, (_B,), status=Status.UNDECIDED)
        return Shape(Form.GENERAL, None, centre=centre), step
    shape, step = proof
    if centre is not None and shape.form in (Form.PEAK, Form.TROUGH):
        shape = replace(shape, turning_points=(centre,))
    never_turns = shape.form is Form.ONE_TURN and shape.turning_points == ()
    conclusion = _EITHER_WAY if never_turns else _CONCLUSIONS[shape.form]
    step = replace(step, text=f"{step.text} {conclusion}")
    return replace(shape, centre=centre), step


def _by_slope(
    log_b: Expr, t: Symbol, facts: Facts, domain: DesignDomain
) -> tuple[Shape, Step] | None:
    slope = slope_of(log_b, t, facts)
    if slope is None:
        return None
    for factor in Mul.make_args(slope.as_numer_denom()[0]):
        if not holds(factor, t) and not factor.is_number:
            domain.exclude(factor.as_base_exp()[0])
    shape = from_slope(slope, t, facts)
    equation = Equation(Function("B'")(t) / Function("B")(t), slope)
    text = "The logarithm of {0} has an elementary derivative."
    step = Step(Topic.SHAPE, "sign of the slope", text, (_B,), (equation,), status=Status.PROVED)
    return (shape, step) if shape else None


def _in_pieces(
    found: list[Cell], ratios: list[Expr], statistic: Variable, facts: Facts
) -> tuple[Shape, Step]:
    t = statistic.symbol
    breaks = [point for cell in found for edge in cell.edges for point in _crossings(edge, t)]
    flat, explicit, points = False, True, list[Expr]()
    for cell, log_b in zip(found, ratios, strict=True):
        if not holds(log_b, t):
            flat = True
            continue
        # At a design that makes the hypotheses one, there is no test and so no atom.
        tied = flat_design(cell, t)
        if tied and not all(Generators(facts).are_equal(r.xreplace(tied), S.Zero) for r in ratios):
            flat = True
        slope = slope_of(log_b, t, cell.facts)
        part = from_slope(slope, t, cell.facts) if slope else None
        explicit = explicit and part is not None and part.turning_points is not None
        points += (part and part.turning_points) or ()
        breaks += part.breaks if part else ()
    shape = Shape(
        Form.GENERAL,
        tuple(dict.fromkeys(points)) if explicit else None,
        tuple(dict.fromkeys(map(facts.tidy, breaks))),
        has_atoms=flat and not statistic.discrete,
    )
    text = "The formula for {0} changes from piece to piece, and each piece is taken by itself."
    if shape.has_atoms:
        text += " Where {0} is constant, its law has an atom."
    status = Status.PROVED if explicit else Status.UNDECIDED
    return shape, Step(Topic.SHAPE, "piece by piece", text, (_B,), status=status)


def _crossings(edge: Expr, t: Symbol) -> tuple[Expr, ...]:
    """The values of t at which a cell's edge changes sign."""
    above, below = (all_zeros(part, t) for part in factored(edge).as_numer_denom())
    if above is None or below is None:
        raise ModelError(
            f"the formula for B changes where {edge} = 0, which symcep cannot solve for {t}; "
            "write the supports and kinks so that they are linear in it"
        )
    return above + below


def _is_symmetric(sides: tuple[Marginal, Marginal], statistic: Variable) -> bool:
    """Whether both densities are even: t → −t is undone by turning the real variables too."""
    if statistic.lower != -statistic.upper:
        return False

    def mirrors(term: Term, other: Term) -> bool:
        if term.constraints or other.constraints or len(term.variables) != len(other.variables):
            return False
        turned = {statistic.symbol: -statistic.symbol}
        for v, image in zip(term.variables, other.variables, strict=True):
            if v == replace(image, symbol=v.symbol, lower=-image.upper, upper=-image.lower):
                turned[v.symbol] = -image.symbol
            elif v != image:
                return False
        gap = expanded(term.weight.xreplace(turned), Facts()) - expanded(other.weight, Facts())
        return bool(factored(expand(gap, log=False)) == 0)

    def even(terms: tuple[Term, ...]) -> bool:
        images = [sum(mirrors(term, other) for other in terms) for term in terms]
        return all(count == 1 for count in images)

    return all(even(side.reduced) or even(side.joint) for side in sides)

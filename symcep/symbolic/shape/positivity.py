"""The shape of B from that of the ratio of two priors, in an exponential family.

The kernel exp(η(θ)·T(t)), with monotone η and T, is totally positive. So m0 − b·m1 changes sign no
more often than the difference of the priors does, and in the same order if as often.

The same holds for the noncentral t, which is such a family in the product of θ and a χ variable. On
each side of 0, the density of that product is a totally positive kernel in turn (Karlin 1968, Total
Positivity).
"""

from dataclasses import replace

from sympy import Expr, Mul, Symbol, oo

from symcep.symbolic.algebra import coefficients, factored, holds, substituted
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.rewrites import chi_kernel, rescaled
from symcep.symbolic.integration.terms import Term
from symcep.symbolic.logform import collected
from symcep.symbolic.marginals.marginal import Marginal, hull
from symcep.symbolic.record import Form, Shape, Status, Step, Topic, Variable
from symcep.symbolic.shape.slopes import MIRROR, from_slope, poles, slope_of

_TEXT = (
    "The law of {1} is FAMILY, so {0} crosses any level no more often than the ratio of the two "
    "priors does."
)


def by_total_positivity(
    sides: tuple[Marginal, Marginal], t: Symbol, facts: Facts
) -> tuple[Shape, Step] | None:
    """The shape, if both hypotheses give one parameter a prior and nothing else differs."""
    plain = _without_chi(sides, t, facts)
    joints = plain or [side.joint for side in sides]
    first = joints[0][0]
    tested = [v.symbol for v in first.variables if holds(first.factors[-1], v.symbol)]
    if len(tested) != 1:
        return None
    theta = Symbol(tested[0].name, real=True)
    null, alternative = ([_in_terms_of(theta, term) for term in joint] for joint in joints)
    way = _direction([*null, *alternative], theta, t, facts)
    if way is None:
        return None
    form = _of_priors(null, alternative, theta, t, facts)
    if form is None:
        swapped = _of_priors(alternative, null, theta, t, facts)
        form = swapped and MIRROR.get(swapped, swapped)
    if form is None:
        return None
    monotone = form in (Form.INCREASING, Form.DECREASING)
    shape = Shape(form if way > 0 else MIRROR[form], ()) if monotone else Shape(form, None)
    family = "an exponential family in {2}" + (" times a χ variable" if plain else "")
    text = _TEXT.replace("FAMILY", family)
    return shape, Step(
        Topic.SHAPE, "total positivity", text, (Symbol("B"), t, theta), status=Status.PROVED
    )


def _without_chi(
    sides: tuple[Marginal, Marginal], t: Symbol, facts: Facts
) -> list[tuple[Term, ...]] | None:
    """The terms with their χ variable at 1, if it multiplies all that θ and t share."""
    found, degrees = [], set()
    for side in sides:
        terms = []
        for term in (rescaled(term, t, facts) for term in side.declared):
            if len(term.variables) != 2 or term.constraints:
                return None
            over, chi = term.variables
            kernel = chi_kernel(term.weight, chi.symbol)
            if kernel is None or (chi.lower, chi.upper) != (0, oo):
                return None
            theta, centre = over.symbol, kernel.centre
            apart = kernel.constant - centre**2 / 2
            line = coefficients(centre, theta, 1)
            if not line or line[1] == 0 or holds(factored(line[0] / line[1]), t):
                return None
            if holds(kernel.df, theta, t) or factored(apart.diff(t).diff(theta)) != 0:
                return None
            degrees.add(kernel.df)
            terms.append(Term((apart, centre), (over,)))
        found.append(tuple(terms))
    return found if len(degrees) == 1 else None


def _in_terms_of(theta: Symbol, term: Term) -> Term:
    """Each term has its own symbol for the parameter, with the sign that it has there."""
    same = {v.symbol: theta for v in term.variables if v.symbol.name == theta.name}
    return substituted(replace(term, uses=()), same)


def _range(term: Term, theta: Symbol) -> Variable | None:
    return next((v for v in term.variables if v.symbol == theta and not v.discrete), None)


def _direction(terms: list[Term], theta: Symbol, t: Symbol, facts: Facts) -> int | None:
    """+1 if the terms share an exponential family in which t rises with θ, and −1 if it falls."""
    scores: list[Expr] = []
    for term in terms:
        coupled = any(holds(constraint, t, theta) for constraint in term.constraints)
        if coupled or _range(term, theta) is None:
            return None
        scores.append(term.weight.diff(t))
    mixed = factored(scores[0].diff(theta))
    same = all(factored(score - scores[0]) == 0 for score in scores)
    alone = scores[0].free_symbols <= {theta, *facts.order}
    separable = not any(holds(f, t) and holds(f, theta) for f in Mul.make_args(mixed))
    # η must be monotone across the gaps between the ranges too.
    span = hull(theta, [v for term in terms if (v := _range(term, theta))], facts)
    inside = facts.with_variables(span)
    if not (same and alone and separable) or any(poles(mixed, x, inside) != () for x in (t, theta)):
        return None
    return inside.sign(mixed) or None


def _of_priors(
    above: list[Term], below: list[Term], theta: Symbol, t: Symbol, facts: Facts
) -> Form | None:
    """The shape of the ratio of two priors, of which the upper one lives on one interval."""
    inner, *more = (v for term in above if (v := _range(term, theta)))
    outer = [v for term in below if (v := _range(term, theta))]
    if more:
        return None

    def in_order(low: Expr, high: Expr) -> bool:
        if low.is_infinite or high.is_infinite:
            return bool(low == -oo or high == oo)
        return facts.is_nonnegative(high - low)

    under = [in_order(v.upper, inner.lower) for v in outer]
    over = [in_order(inner.upper, v.lower) for v in outer]
    if all(a or b for a, b in zip(under, over, strict=True)):
        return Form.INCREASING if all(under) else Form.DECREASING if all(over) else Form.PEAK
    if len(below) > 1 or len(above[0].variables + below[0].variables) > 2:
        return None
    inside = facts.with_variables(inner)
    slope = slope_of(collected(above[0].weight - below[0].weight), theta, inside)
    if slope is None or holds(slope, t):
        return None
    shape = from_slope(slope, theta, inside) if slope != 0 else Shape(Form.PEAK, None)
    if shape is None or shape.form is Form.GENERAL:
        return None
    if inner == outer[0]:
        return shape.form
    nested = in_order(outer[0].lower, inner.lower) and in_order(inner.upper, outer[0].upper)
    return Form.PEAK if nested and shape.form not in (Form.TROUGH, Form.ONE_TURN) else None

"""Theorems that give the shape of B when its marginals are mixtures."""

from dataclasses import replace

from sympy import And, Expr, Mul, Piecewise, S, Symbol, log

from symcep.symbolic.algebra import factored, holds
from symcep.symbolic.bayes_factor import is_closed
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.rewrites import rescaled
from symcep.symbolic.integration.terms import Term
from symcep.symbolic.logform import collected, expanded, split
from symcep.symbolic.marginals.marginal import Marginal
from symcep.symbolic.nodes import LogIntegral, Special
from symcep.symbolic.record import Form, Shape, Status, Step, Topic, Variable
from symcep.symbolic.shape.slopes import MIRROR, from_slope, poles, slope_of

_B = Symbol("B")


def by_theorem(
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
                shape = replace(shape, form=MIRROR[shape.form]) if mirrored else shape
                return shape, replace(step, terms=(_B, _B if mirrored else 1 / _B, *step.terms))
    return _separated(sides, t, facts)


def _ratio_slopes(
    terms: tuple[Term, ...], reference: Expr, t: Symbol, facts: Facts
) -> list[tuple[Expr, Facts]] | None:
    """For each term, the slope in t of its logarithm less the reference, and where that holds."""
    found = []
    for term in terms:
        term = _with_definition(rescaled(term, t, facts), t, facts)
        ranges = [end for v in term.variables for end in (v.lower, v.upper)]
        inside = term.facts(facts)
        slope = slope_of(collected(term.weight - reference), t, inside)
        if slope is None or any(holds(part, t) for part in (*term.constraints, *ranges)):
            return None
        # Neither a sign nor convexity carries across a pole.
        if poles(slope, t, inside) != ():
            return None
        found.append((slope, inside))
    return found


def _with_definition(term: Term, t: Symbol, facts: Facts) -> Term:
    """A special function of t as its defining integral, which is one more mixture."""
    inside = term.facts(facts)

    def is_true(case: Expr) -> bool:
        return all(c is S.true or inside.is_positive(c.gts - c.lts) for c in And.make_args(case))

    for node, times in split(term.weight)[0].items():
        function = node.args[0]
        if times == 1 and isinstance(node, log) and isinstance(function, Special) and node.has(t):
            forms = function.log_definition(function.spare())
            cases = forms.args if isinstance(forms, Piecewise) else [(forms, S.true)]
            form = next(value for value, case in cases if case is not S.false and is_true(case))
            (total,) = form.atoms(LogIntegral)
            over = Variable(total.variable, total.lower, total.upper, total.discrete)
            weight = term.weight - node + form - total + total.log_weight
            weight = expanded(weight, inside.with_variables(over))
            return Term((weight,), (*term.variables, over), term.constraints)
    return term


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
        return Shape(form, ()), Step(
            Topic.SHAPE, "monotone likelihood ratio", text, (t,), status=Status.PROVED
        )
    design = set(facts.order)
    shared = [f for f in Mul.make_args(slopes[0][0]) if holds(f, t) and f.free_symbols <= design]
    turning = Mul(*(factor for factor in shared if not facts.sign(factor)))
    signs = {inside.sign(inside.tidy(slope / turning)) for slope, inside in slopes} - {0}
    shape = from_slope(-turning if signs == {1} else turning, t, facts)
    if signs in ({1}, {-1}) and shape and shape.form in MIRROR:
        text = "{1} is a mixture of likelihood ratios whose slopes all change sign with {2}."
        return shape, Step(
            Topic.SHAPE,
            "likelihood ratios that turn together",
            text,
            (turning,),
            status=Status.PROVED,
        )
    # The slope of each ratio, per unit of an increasing function of t, never falls.
    candidates = (S.One, Mul(*shared), *(f**2 for f in shared))
    speeds = (s for s in candidates if facts.sign(s) and poles(1 / s, t, facts) == ())
    for speed in dict.fromkeys(facts.sign(s) * s for s in speeds):
        if all(inside.is_nonnegative(factored((s / speed).diff(t))) for s, inside in slopes):
            scale = "{2}" if speed == 1 else "an increasing function of {2}"
            text = (
                f"{{1}} is a mixture of likelihood ratios that are log-convex in {scale}, and "
                "mixing preserves that."
            )
            return Shape(Form.PEAK, None), Step(
                Topic.SHAPE, "log-convexity", text, (t,), status=Status.PROVED
            )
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
                return Shape(form, ()), Step(
                    Topic.SHAPE, "separated priors", text, (_B, end), status=Status.PROVED
                )
    return None

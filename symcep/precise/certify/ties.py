"""Proving that two numbers are equal, which no ball can show."""

from collections.abc import Callable

from sympy import Add, Expr, S, expand, log, ordered

from symcep.precise.balls.reals import Real, Undecided
from symcep.precise.balls.varying import compare
from symcep.precise.certify.model import BallModel
from symcep.precise.compiler.rationals import MOST_TERMS, exact_exponential
from symcep.symbolic.levels.symmetry import swapping
from symcep.symbolic.nodes import LogAddExp, LogGamma, LogIntegral

UNSETTLED_BALANCE = "two of its probabilities may be tied, but that could not be proved"


def exact_order(
    left: Real, right: Real, formulas: Callable[[], tuple[Expr | None, Expr | None]]
) -> int:
    """The sign of left − right, for two values of log B. Their formulas may show a tie."""
    try:
        return compare(left, right)
    except Undecided:
        first, second = formulas()
        if first is not None and second is not None and are_equal(first, second):
            return 0
        raise Undecided("two values of B may be tied, but that could not be proved") from None


def are_equal(left: Expr, right: Expr) -> bool:
    """Whether two logarithms, with no symbols left in them, can be shown to be the same."""
    if any(side.has(S.NaN, S.ComplexInfinity) for side in (left, right)):
        return False
    if left == right:
        return True
    if _vanishes(left - right):
        return True
    ways = (False, True) if left.has(LogIntegral, LogAddExp) else ()
    return any(_vanishes(_normal_form(left, way) - _normal_form(right, False)) for way in ways)


def _expanded(formula: Expr) -> Expr:
    return expand(formula, power_exp=False, log=False)


def _normal_form(formula: Expr, reflected: bool) -> Expr:
    """With constants taken out of each integral and sum, which may first be run backwards."""

    def rewritten(node: LogIntegral) -> Expr:
        x, weight, ends = node.variable, node.log_weight, (node.lower, node.upper)
        if reflected and ends == (-S.Infinity, S.Infinity):
            weight = weight.xreplace({x: -x})
        elif reflected and all(
            end.is_Integer if node.discrete else end.is_Rational for end in ends
        ):
            weight = weight.xreplace({x: sum(ends) - x})
        constant, varying = _expanded(_normal_form(weight, reflected)).as_independent(
            x, as_Add=True
        )
        return constant + node.func(varying, x, *ends, ())

    if isinstance(formula, LogIntegral):
        return rewritten(formula)
    if isinstance(formula, LogAddExp):
        # About their mean, the terms of log(1 + e^x) and of log(1 + e^−x) are the same.
        terms = [_normal_form(term, reflected) for term in formula.args]
        mean = Add(*terms) / len(terms)
        return mean + LogAddExp(*ordered(_expanded(term - mean) for term in terms))
    if not formula.has(LogIntegral, LogAddExp):
        return formula
    return formula.func(*(_normal_form(part, reflected) for part in formula.args))


def _vanishes(gap: Expr) -> bool:
    gap = _expanded(gap)
    # Γ(x + k) is Γ(x) times k factors, however large x is.
    starts: list[Expr] = []
    for x in sorted(node.args[0] for node in gap.atoms(LogGamma) if node.args[0].is_number):
        start = next((s for s in starts if (x - s).is_Integer and x - s <= MOST_TERMS), x)
        starts.append(start)
        rising = Add(*(log(start + k) for k in range(x - start)))
        gap = gap.xreplace({LogGamma(x): LogGamma(start) + rising})
    return bool(gap == 0 or exact_exponential(gap, (), ()) == 1)


def are_mirror_images(model: BallModel) -> bool:
    """Whether a reflection of the statistic swaps m0 and m1, and so turns B into 1/B."""
    null, alternative = model.record.laws
    ends = model.record.statistic.lower, model.record.statistic.upper
    if all(end.is_infinite for end in ends):
        totals = [x + y for x in null.landmarks for y in alternative.landmarks]
    else:
        totals = [] if any(end.is_infinite for end in ends) else [sum(ends)]
    for total in (total.xreplace(model.design) for total in totals):
        gap = null.log_density.xreplace({model.t: total - model.t}) - alternative.log_density
        allowed = total.is_Integer if model.discrete else total.is_real
        if allowed and _expanded(gap.xreplace(model.design)) == 0:
            return True
    return not model.discrete and swapping(model.record) is not None

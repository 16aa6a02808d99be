"""The posterior mean, and the designs and data for which it exists."""

from collections.abc import Mapping
from typing import TypeAlias

from sympy import Add, And, Expr, Function, Gt, Piecewise, S, Symbol, exp, expand, log, oo

from symcep.symbolic.algebra import completed_square, holds
from symcep.symbolic.asymptotics import tail_power
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.rewrites import as_scale_mixture
from symcep.symbolic.integration.terms import Term, limit_from
from symcep.symbolic.logform import log_of, separate
from symcep.symbolic.posterior.bayes import Bayes
from symcep.symbolic.record import Variable

# For the lower tail and the upper one, the quantities that are positive if its part is finite.
Margins: TypeAlias = tuple[list[Expr], list[Expr]]


def margins_of_mean(
    joint: Mapping[tuple[Term, Term], Term], over: Variable, facts: Facts
) -> Margins | None:
    """When the mean is finite, if the tails tell. `joint` maps (likelihood, prior) to a product."""
    inside = facts.with_variables(over)
    found: Margins = [], []
    for side, end, margins in ((-1, over.lower, found[0]), (1, over.upper, found[1])):
        for pair, term in joint.items() if end.is_infinite else ():
            edges = [c for c in term.constraints if c.free_symbols <= {*inside.order}]
            limits = (limit_from(c, over, inside) for c in edges if holds(c, over.symbol))
            if any(limit and limit[0] == -side for limit in limits):
                continue
            of_data, of_prior = (tail_power(part, over, side, inside) for part in pair)
            # Either suffices: a prior with a mean, or a likelihood that is at most 1/|θ|.
            if _is_below(of_prior, -2, facts) or _is_below(of_data, -1, facts) or of_data == -1:
                continue
            if of_data is None or of_prior is None:
                return None
            margin = facts.tidy(-2 - of_data - of_prior)
            if not facts.is_positive(margin):
                if any(not holds(edge, over.symbol) for edge in edges):
                    return None
                margins.append(facts.essential(margin))
    return found


def _is_below(power: Expr | None, bound: int, facts: Facts) -> bool:
    return power is not None and (power is -oo or facts.is_positive(bound - power))


def mean_of(bayes: Bayes, margins: Margins | None, facts: Facts, variance: Symbol) -> Expr | None:
    """The mean, with the value that it has where a tail is too heavy."""
    if margins is None:
        return None
    below, above = (
        And(*(S.false if facts.is_nonnegative(-m) else Gt(m, 0) for m in side)) for side in margins
    )
    otherwise = ((oo, below), (-oo, above), (S.NaN, True))
    if (below & above) is S.false:
        return Piecewise(*otherwise)
    for margin in (*margins[0], *margins[1]):
        facts = facts.assuming(margin)
    parts = _given_the_others(bayes, facts, variance) or _by_sign(bayes, facts)
    mean = Add(
        *(times * _exp(bayes.log_share(terms, facts), facts) for times, terms in parts if terms)
    )
    return Piecewise((mean, below & above), *otherwise)


def _exp(logarithm: Expr, facts: Facts) -> Expr:
    if isinstance(logarithm, Piecewise):
        return Piecewise(*((_exp(value, facts), case) for value, case in logarithm.args))
    value = exp(logarithm)
    return facts.tidy(value) if not value.atoms(Function) and value is not S.NaN else value


def _by_sign(bayes: Bayes, facts: Facts) -> list[tuple[Expr, list[Term]]]:
    """The positive part and the negative part, each as its sign and its integrals."""
    theta, parts = bayes.over.symbol, []
    for sign in (S.One, S.NegativeOne):
        size = Term((log(sign * theta),), constraints=(sign * theta,))
        parts.append((sign, bayes.integrals((term * size for term in bayes.joint), facts)))
    return parts


def _given_the_others(
    bayes: Bayes, facts: Facts, variance: Symbol
) -> list[tuple[Expr, list[Term]]] | None:
    """Multiples of integrals that add up to the mean, if it is normal given the other variables.

    Unlike the positive and negative parts, they do not cancel where the mean is near 0.
    """
    theta, parts = bayes.running, []
    for term in bayes.integrals(bayes.joint, facts):
        if term.constraints or (bayes.over.lower, bayes.over.upper) != (-oo, oo):
            return None
        term = as_scale_mixture(term, bayes.statistic, facts, variance) or term
        square = completed_square(separate(term.weight, theta)[1], theta)
        if square is None:
            return None
        inside, others = term.facts(facts), [v.symbol for v in term.variables]
        above, below = square[1].as_numer_denom()
        for summand in Add.make_args(expand(above)) if holds(square[1], *others) else (above,):
            times, varying = inside.tidy(summand / below).as_independent(*others, as_Add=False)
            if not (sign := inside.sign(varying)):
                return None
            parts.append((sign * times, [term * Term((log_of(sign * varying, inside),))]))
    return parts

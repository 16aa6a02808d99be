"""The posterior's range, density and tails, and its step in the document."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import TypeAlias

from sympy import Expr, Function, Max, Min, S, Symbol

from symcep.symbolic.algebra import holds, substituted, zeros
from symcep.symbolic.display import exponential, readable
from symcep.symbolic.facts import Facts, sharpened
from symcep.symbolic.integration.remainder import bound
from symcep.symbolic.integration.terms import Term, limit_from
from symcep.symbolic.integration.textbook import closed_form
from symcep.symbolic.marginals.effect import EffectTerms
from symcep.symbolic.marginals.marginal import Marginal, SpareSymbols
from symcep.symbolic.marginals.modes import at_typical_values, term_modes
from symcep.symbolic.nodes import Bound
from symcep.symbolic.posterior.bayes import Bayes
from symcep.symbolic.posterior.mean import margins_of_mean, mean_of
from symcep.symbolic.posterior.naming import named
from symcep.symbolic.record import (
    Equation,
    LawFormulas,
    PosteriorFormulas,
    Status,
    Step,
    Topic,
    Variable,
)

# The formulas, their step, and the density's closed form as in `Record.closed_forms`.
Derived: TypeAlias = tuple[PosteriorFormulas, Step, tuple[tuple[Expr, Expr], ...]]


def posterior_of(
    effect: EffectTerms, m1: Marginal, statistic: Variable, design: Facts, spare: SpareSymbols
) -> Derived:
    """The posterior under a continuous prior, with integrals left where no kernel fits."""
    over, given = effect.formulas.variable, design.with_statistic(statistic)
    theta, anywhere = over.symbol, given.with_variables(over)
    candidates = product(effect.likelihood, effect.prior)
    pairs = {pair: term for pair in candidates if (term := (pair[1] * pair[0]).pruned(anywhere))}
    joint = tuple(pairs.values())
    support = _support(joint, over, given)
    inside = given.with_variables(support)
    running = sharpened(spare.running, given.with_variables(replace(over, symbol=spare.running)))
    # Where m1 is an integral over the parameter, that must not capture the free one.
    bound_names = (v.symbol for term in m1.reduced for v in term.variables)
    renamed = substituted(m1.reduced, {x: running for x in bound_names if x.name == theta.name})
    bayes = Bayes(
        statistic.symbol,
        over,
        joint,
        tuple(bound(renamed, given)),
        running,
        _landmarks(effect, joint, anywhere),
    )
    whole = bayes.integrals(joint, inside)
    tails = (
        [cut for term in whole if (cut := (term * Term(constraints=(edge,))).pruned(inside))]
        for edge in (theta - bayes.running, bayes.running - theta)
    )
    log_cdf, log_sf = (bayes.log_share(terms, inside) for terms in tails)
    log_density = bayes.log_ratio(bound(joint, inside), inside)
    posterior = PosteriorFormulas(
        support,
        LawFormulas(log_density, log_cdf, log_sf, bayes.landmarks),
        mean_of(bayes, margins_of_mean(pairs, over, given), given, spare.variance),
        named(bayes, support, given),
    )
    closed = closed_form(log_density, design, statistic, support)
    shown = closed.logarithm if closed else log_density
    step = _step(posterior, shown, statistic.symbol)
    return posterior, step, ((log_density, shown),) if closed else ()


def _support(joint: Sequence[Term], over: Variable, facts: Facts) -> Variable:
    """The prior's range, narrowed by the limits that the statistic sets in every term."""
    inside = facts.with_variables(over)
    own = (
        [c for c in term.constraints if holds(c, over.symbol) and c.free_symbols <= {*inside.order}]
        for term in joint
    )
    first, *others = ([limit_from(c, over, inside) for c in edges] for edges in own)
    shared = [limit for limit in first if limit and all(limit in other for other in others)]

    def tightest(side: int, start: Expr) -> Expr:
        ends = [end for way, end in shared if way == side]
        loose = start.is_infinite or any(facts.is_nonnegative(side * (x - start)) for x in ends)
        return (Max if side > 0 else Min)(*ends, *[start] * (not loose)) if ends else start

    return replace(over, lower=tightest(1, over.lower), upper=tightest(-1, over.upper))


def _landmarks(effect: EffectTerms, joint: Sequence[Term], facts: Facts) -> tuple[Expr, ...]:
    """The modes of the posterior's parts, of the likelihood and of the prior, and any kinks."""
    over, found = effect.formulas.variable, list[Expr]()
    for term in joint:
        found += [] if term.variables else term_modes(Term((term.weight,)), over, facts)
    for term in (*effect.likelihood, *effect.prior):
        edges = [point for edge in term.constraints for point in zeros(edge, over.symbol)]
        found += term_modes(term, over, facts) + at_typical_values(edges, term, over.symbol, facts)
    return tuple(dict.fromkeys(found))


def _step(posterior: PosteriorFormulas, log_density: Expr, t: Symbol) -> Step:
    theta, given = posterior.variable.symbol, Function("given")
    density, prior = Function("g_1")(theta, given(t)), Function("g_1")(theta)
    likelihood, m1 = Function("f")(t, given(theta)), Function("m_1")(t)
    text = "By Bayes' theorem, given {2} the density of {0} under {1} is {3}, with {4} the prior."
    terms = [theta, Symbol("H_1"), t, likelihood * prior / m1, prior]
    equations = [Equation(density, exponential(log_density))]
    if posterior.statements:
        law, *cuts = posterior.statements
        if law.parts:
            text += " It is a mixture of known laws, one for each part of the prior."
        else:
            equations.append(Equation(theta, Function(law.law)(*law.arguments), "~"))
            text += " Its kernel is that of a known law"
            text += f", truncated to {' and '.join(('{5}', '{6}')[: len(cuts)])}." if cuts else "."
            terms += [cut.subject for cut in cuts]
    if posterior.mean is not None and not posterior.mean.has(Bound, S.NaN):
        equations.append(Equation(Function("E_1")(theta, given(t)), readable(posterior.mean)))
    return Step(
        Topic.POSTERIOR,
        "Bayes' theorem",
        text,
        tuple(terms),
        tuple(equations),
        status=Status.PROVED,
    )

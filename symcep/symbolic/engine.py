"""Model to record, one stage after another."""

from collections.abc import Sequence
from dataclasses import replace

from sympy import Max, Min, Symbol

from symcep.model import Model
from symcep.symbolic import budget, masses, narrative
from symcep.symbolic.algebra import holds, symbols_of
from symcep.symbolic.bayes_factor import log_ratio
from symcep.symbolic.cells import cells, piecewise
from symcep.symbolic.design import examples, parameters
from symcep.symbolic.domain import Domain, sharpened
from symcep.symbolic.effect import effect_of, hull
from symcep.symbolic.joint import Branch, Prior, branches, joint_terms, statistic_range
from symcep.symbolic.laws import substituted
from symcep.symbolic.levels import level_steps
from symcep.symbolic.marginal import Marginal, law, marginal, tail, where_mass_lies
from symcep.symbolic.nodes import Bound
from symcep.symbolic.problem import Names, Problem, read_problem
from symcep.symbolic.record import Hypothesis, Record, Variable
from symcep.symbolic.samples import from_summaries, without_nuisances
from symcep.symbolic.shape import shape_of
from symcep.symbolic.sufficient import from_sample
from symcep.symbolic.terms import Term, bound, tightened


@budget.limited()
def derive_record(model: Model) -> Record:
    """Derive everything that the other stages need, or raise `ModelError`."""
    problem, names, domain = _surveyed(model)
    found = [branches(side, domain) for side in (problem.null, problem.alternative)]
    doubts = list(masses.doubts(found[0] + found[1], domain))
    listed = parameters(problem.design, dict(problem.defaults), domain.facts)
    designs = examples(listed, domain.conditions(), dict(problem.example))
    masses.settle(doubts, [dict(zip((p.symbol for p in listed), d, strict=True)) for d in designs])
    for side, role in zip(found, ("null", "alternative"), strict=True):
        masses.check_weights(side, role)

    priors = [Prior(side, domain.facts) for side in found]
    variance = names.fresh("xi", "v", "w", positive=True)
    statistic, sides = _marginals(priors, problem.null.data.statistic, variance)
    t, design = statistic.symbol, domain.facts
    facts = design.with_statistic(statistic)
    running = Symbol(names.fresh("v", "s", "w", "u").name, **t.assumptions0)
    hints = tuple(mark for m in sides for mark in where_mass_lies(m, statistic, facts))
    tails = [[tail(m, statistic, design, running, way) for way in (-1, 1)] for m in sides]
    laws = [
        law(m, two, statistic, design, running, hints) for m, two in zip(sides, tails, strict=True)
    ]

    parts = cells([bound(m.reduced, facts) for m in sides], facts)
    log_b01 = piecewise(parts, lambda cell: log_ratio(cell, t), facts)
    if not holds(log_b01, t):
        raise masses.identical(t)
    shape, shape_step = shape_of(parts, sides, statistic, domain)
    effect = effect_of(problem, statistic, domain, names, (running, variance))
    conditions = domain.conditions()

    steps = [*problem.steps, narrative.mass_step(doubts)]
    if effect and not effect.law.log_density.has(Bound):
        steps.append(narrative.likelihood_step(t, effect.variable.symbol, effect.law.log_density))
    for index, m in enumerate(sides):
        steps += narrative.marginal_steps(index, m, laws[index], statistic, design)
    steps.append(narrative.tail_step(laws, [*tails[0], *tails[1]], statistic, design))
    steps += [narrative.ratio_step(log_b01, t), shape_step]
    plain = {problem.null.data.statistic: t}
    statements = substituted(problem.statements, plain)
    null, alternative = (
        Hypothesis(
            said, its_law, _is_averaged(prior.branches), tuple(map(prior.recipe, prior.branches))
        )
        for said, its_law, prior in zip(statements[1:], laws, priors, strict=True)
    )
    symbols = [t, *problem.design, *([effect.variable.symbol] if effect else [])]
    record = Record(
        name=model.name,
        title=model.title,
        question=model.question,
        citation=model.citation,
        statistic=statistic,
        parameters=listed,
        conditions=conditions,
        examples=examples(listed, conditions, dict(problem.example)),
        level=Symbol(names.unused("b"), positive=True),
        data=statements[0],
        null=null,
        alternative=alternative,
        log_b01=log_b01,
        shape=shape,
        effect=effect,
        reduction=problem.reduction,
        steps=substituted(tuple(steps[: len(problem.steps)]), plain)
        + tuple(steps[len(problem.steps) :]),
        declared=tuple((s, names.declared.get(s.name, s)) for s in symbols),
    )
    masses.check_distinct(record)
    return replace(record, steps=record.steps + level_steps(record))


def _surveyed(model: Model) -> tuple[Problem, Names, Domain]:
    """Reduce samples to a statistic, find the domain, and give each parameter its known sign."""
    problem, names = read_problem(model)
    problem = without_nuisances(from_summaries(problem, names), names)
    domain = Domain()
    laws = problem.null.data.laws
    ends = [
        end for x in laws if x.variable.discrete for end in (x.variable.lower, x.variable.upper)
    ]
    whole = symbols_of(*problem.counts, *ends) if ends or problem.counts else []
    domain.add_parameters({s: names.declared[s.name] for s in problem.design}, whole)
    for count in problem.counts:
        domain.require(count)
    for relation in problem.where:
        domain.add_relation(relation)
    for side in (problem.null, problem.alternative):
        branches(side, domain)
    problem = substituted(problem, domain.sharpen())
    return from_sample(problem, domain, names), names, domain


def _marginals(
    priors: Sequence[Prior], plain: Symbol, variance: Symbol
) -> tuple[Variable, tuple[Marginal, Marginal]]:
    """The statistic with its range, and its density under each hypothesis."""
    design = priors[0].facts
    statistic = hull(
        plain, [statistic_range(b, design) for p in priors for b in p.branches], design
    )
    while True:
        statistic = replace(
            statistic,
            symbol=sharpened(plain, design.with_variables(replace(statistic, symbol=plain))),
        )
        facts = design.with_statistic(statistic)
        null, alternative = (
            marginal(
                [x for b in p.branches for x in joint_terms(b, p.terms(b), statistic, design)],
                statistic.symbol,
                facts,
                variance,
            )
            for p in priors
        )
        # A moving support may leave part of that range with no mass under either hypothesis.
        terms = bound([*null.reduced, *alternative.reduced], facts)
        spans = [
            tightened(Term((), (statistic,), x.constraints), design).variables[0] for x in terms
        ]
        reached = hull(statistic.symbol, spans, design)
        if reached == statistic or reached.lower.has(Min) or reached.upper.has(Max):
            return (statistic if reached == statistic else reached), (null, alternative)
        statistic = reached


def _is_averaged(found: Sequence[Branch]) -> bool:
    return len(found) > 1 or bool(found[0].priors)

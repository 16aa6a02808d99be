"""Model to record, one stage after another."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from sympy import Symbol

from symcep.errors import ModelError
from symcep.joint import JOINT_LAWS
from symcep.model import Model, Sample
from symcep.symbolic import budget, narrative
from symcep.symbolic.algebra import holds, substituted, symbols_of
from symcep.symbolic.backward import backward_laws
from symcep.symbolic.bayes_factor import log_ratios
from symcep.symbolic.declaration.design import examples, parameters, usable
from symcep.symbolic.declaration.domain import DesignDomain
from symcep.symbolic.declaration.fixing import special_case
from symcep.symbolic.declaration.nuisances import without_nuisances
from symcep.symbolic.declaration.problem import Declaration, SymbolTable
from symcep.symbolic.declaration.reading import read_problem
from symcep.symbolic.declaration.summaries import from_summaries
from symcep.symbolic.integration.cells import cells, piecewise
from symcep.symbolic.integration.remainder import bound
from symcep.symbolic.integration.textbook import closed_forms
from symcep.symbolic.levels import level_steps
from symcep.symbolic.marginals import masses
from symcep.symbolic.marginals.branches import Branch, branches
from symcep.symbolic.marginals.effect import effect_of
from symcep.symbolic.marginals.marginal import SpareSymbols, laws_of, marginals
from symcep.symbolic.marginals.prior import JointPrior
from symcep.symbolic.marginals.sufficient import from_sample
from symcep.symbolic.posterior import Derived, posterior_of
from symcep.symbolic.products import with_bases_held
from symcep.symbolic.record import Hypothesis, ScalarRecord
from symcep.symbolic.shape import shape_of
from symcep.symbolic.vectors.derivation import vector_record
from symcep.symbolic.vectors.reading import read_vector
from symcep.symbolic.vectors.record import AnyRecord
from symcep.symbolic.vectors.samples import has_pair


def derive_record(model: Model, fixed: Mapping[Any, Any] | None = None) -> AnyRecord:
    """Derive everything that the other stages need, or raise `ModelError`.

    Args:
        fixed: Numbers to put in for some design parameters, by keyword or by symbol.
    """
    with budget.limited():
        if _is_vector(model, fixed):
            problem, names, layout = read_vector(model)
            problem, domain = _in_domain(problem, names, fixed)
            return vector_record(model, problem, names, layout, domain)
        record, posterior = _test(model, fixed)
    if posterior is None or record.effect is None:
        return record
    try:
        with budget.limited(budget.POSTERIOR_SECONDS):
            formulas, step, closed = posterior()
    except ModelError:
        # The test stands without its posterior, and asking for that is refused.
        return record
    effect = replace(record.effect, posterior=formulas)
    return replace(
        record,
        effect=effect,
        steps=(*record.steps, step),
        closed_forms=record.closed_forms + closed,
    )


def _is_vector(model: Model, fixed: Mapping[Any, Any] | None) -> bool:
    if isinstance(model.data, Sample):
        problem, names, domain = _declared(model, fixed)
        return has_pair(problem, domain, names)
    return isinstance(model.data, tuple)


def _test(
    model: Model, fixed: Mapping[Any, Any] | None
) -> tuple[ScalarRecord, Callable[[], Derived] | None]:
    """The record without its posterior, and the way to that if the prior has a density."""
    declared, names, domain = _declared(model, fixed)
    problem = from_sample(declared, domain, names)
    found = _branches(problem, domain)
    doubts = masses.doubts(_branches(declared, domain), domain) if problem.reduction else []
    doubts += masses.doubts(found, domain)
    for side in found:
        for room in JointPrior(side, domain.facts).room():
            domain.require(room)
    listed = parameters(problem.design, dict(problem.defaults), domain.facts)
    designs = examples(listed, domain.conditions(), dict(problem.example))
    masses.check_numerically(doubts, listed, designs)

    priors = [JointPrior(side, domain.facts) for side in found]
    spare = SpareSymbols(
        names.fresh("xi", "v", "w", positive=True), names.fresh("v", "s", "w", "u")
    )
    statistic, sides = marginals(priors, problem.null.data.statistic, spare)
    laws, tails = laws_of(sides, statistic, domain.facts, spare)

    t, facts = statistic.symbol, domain.facts.with_statistic(statistic)
    parts = cells([bound(side.reduced, facts) for side in sides], facts)
    ratios = log_ratios(parts, t, facts)
    log_b01 = with_bases_held(piecewise(parts, ratios, facts))
    if not holds(log_b01, t):
        raise ModelError(
            f"the hypotheses are identical: both give {t} the same law, so B is always 1. Change "
            "`null` or `alternative`"
        )
    shape, shape_step = shape_of(parts, ratios, sides, statistic, domain)
    terms = effect_of(problem, statistic, domain, names, spare)
    effect = terms.formulas if terms else None

    said, first_steps = substituted(
        (problem.statements, problem.steps), {problem.null.data.statistic: t}
    )
    steps = (
        *first_steps,
        *narrative.statistic_steps(doubts, t, effect),
        *narrative.marginal_steps(0, sides[0], laws[0], statistic, domain.facts),
        *narrative.marginal_steps(1, sides[1], laws[1], statistic, domain.facts),
        narrative.tail_step(laws, tails, statistic, domain.facts),
        narrative.factor_step(log_b01, statistic, domain.facts),
        shape_step,
    )
    symbols = [t, *problem.design, *([effect.variable.symbol] if effect else [])]
    conditions = domain.conditions()
    record = ScalarRecord(
        name=model.name,
        title=model.title,
        question=model.question,
        citation=model.citation,
        statistic=statistic,
        parameters=listed,
        conditions=conditions,
        examples=usable(designs, listed, conditions),
        level=Symbol(names.unused("b"), positive=True),
        data=said[0],
        null=Hypothesis(said[1], priors[0].averaged, priors[0].recipes()),
        alternative=Hypothesis(said[2], priors[1].averaged, priors[1].recipes()),
        log_b01=log_b01,
        closed_forms=closed_forms(log_b01, laws, statistic, domain.facts),
        laws=(laws[0], laws[1]),
        shape=shape,
        effect=effect,
        reduction=problem.reduction,
        backward=backward_laws(problem, domain, names) or (),
        steps=steps,
        declared=tuple((s, names.declared.get(s.name, s)) for s in symbols),
    )
    record = replace(record, steps=steps + level_steps(record))
    if not terms or not terms.prior:
        return record, None
    return record, partial(posterior_of, terms, sides[1], statistic, domain.facts, spare)


def _declared(
    model: Model, fixed: Mapping[Any, Any] | None
) -> tuple[Declaration, SymbolTable, DesignDomain]:
    """Reduce summaries to laws, and find the domain."""
    problem, names = read_problem(model)
    if any(said.law in JOINT_LAWS for lines in problem.statements for said in lines):
        raise ModelError(
            "a Multinomial or Dirichlet law needs a vector statistic: list the cells in `data`, "
            "or give their number with `shapes`"
        )
    problem = without_nuisances(from_summaries(problem, names), names)
    problem, domain = _in_domain(problem, names, fixed)
    return problem, names, domain


def _in_domain(
    problem: Declaration, names: SymbolTable, fixed: Mapping[Any, Any] | None
) -> tuple[Declaration, DesignDomain]:
    """Find the domain, put in the fixed values, and give each parameter its known sign."""
    domain = _domain(problem, names)
    if fixed is not None and fixed != {}:
        problem = special_case(problem, domain, fixed)
        domain = _domain(problem, names, domain.facts.integers)
    return substituted(problem, domain.sharpen()), domain


def _domain(
    problem: Declaration, names: SymbolTable, integers: Iterable[Symbol] = ()
) -> DesignDomain:
    counted = (law.variable for law in problem.null.data.laws if law.variable.discrete)
    whole = symbols_of(*problem.counts, *(end for v in counted for end in (v.lower, v.upper)))
    domain = DesignDomain()
    domain.add_parameters({s: names.declared[s.name] for s in problem.design}, (*whole, *integers))
    for count in problem.counts:
        domain.require(count)
    for relation in problem.where:
        domain.add_relation(relation)
    _branches(problem, domain)
    return domain


def _branches(problem: Declaration, domain: DesignDomain) -> list[list[Branch]]:
    return [branches(side, domain) for side in (problem.null, problem.alternative)]

"""From the declaration of a vector model to its record."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import pairwise

from sympy import Add, Expr, Gt, Piecewise, S, Symbol, count_ops, expand

from symcep.errors import ModelError
from symcep.joint import JOINT_LAWS
from symcep.model import Model
from symcep.symbolic import narrative
from symcep.symbolic.algebra import factored, holds, substituted
from symcep.symbolic.backward import backward_laws
from symcep.symbolic.declaration.design import examples, parameters
from symcep.symbolic.declaration.domain import DesignDomain
from symcep.symbolic.declaration.laws import Density
from symcep.symbolic.declaration.problem import Declaration, Fixed, SymbolTable
from symcep.symbolic.facts import Facts, sharpened
from symcep.symbolic.integration.cells import Cell, cells, log_total, piecewise
from symcep.symbolic.integration.polish import polished
from symcep.symbolic.integration.remainder import bound
from symcep.symbolic.integration.terms import Term, reduced
from symcep.symbolic.logform import collected, log_add, log_gamma
from symcep.symbolic.marginals import masses
from symcep.symbolic.marginals.branches import Branch, branches, law_terms
from symcep.symbolic.marginals.effect import with_free_parameters
from symcep.symbolic.marginals.marginal import Marginal, SpareSymbols, hull, marginal
from symcep.symbolic.marginals.prior import JointPrior
from symcep.symbolic.nodes import LogGamma
from symcep.symbolic.posterior.naming import law_of
from symcep.symbolic.products import with_bases_held
from symcep.symbolic.record import Draw, Equation, Hypothesis, Record, Statement, Variable
from symcep.symbolic.vectors.arrays import Arrays, Layers, added, as_formula, negated
from symcep.symbolic.vectors.contrasts import in_a_contrast
from symcep.symbolic.vectors.elimination import (
    Joint,
    Removal,
    across,
    eliminated,
    groups_of,
    is_plain,
    joint_density,
    plain_prior,
)
from symcep.symbolic.vectors.examples import vector_examples
from symcep.symbolic.vectors.reading import Layout, is_array_law, joined, sum_of
from symcep.symbolic.vectors.record import (
    RENORMALISED,
    Axis,
    FixedSum,
    JointPosterior,
    Likelihood,
    VectorRecord,
)
from symcep.symbolic.vectors.samples import from_samples
from symcep.symbolic.vectors.sections import section_of, with_likelihood
from symcep.symbolic.vectors.steps import vector_steps


@dataclass(frozen=True)
class _Side:
    """One hypothesis at each stage. Its marginal density is `marginal` times `layers`."""

    branches: list[Branch]
    prior: JointPrior
    joints: list[Joint]
    removals: tuple[Removal, ...]
    terms: list[Term]
    changes: tuple[Equation, ...]
    marginal: Marginal
    layers: Layers


def vector_record(
    model: Model, declared: Declaration, names: SymbolTable, layout: Layout, domain: DesignDomain
) -> VectorRecord:
    """Derive everything that the other stages need of a vector model, or raise `ModelError`."""
    lengths = declared.counts[: len(layout.axes)]
    problem, reductions = from_samples(declared, layout, domain, names)
    found = [branches(side, domain) for side in (problem.null, problem.alternative)]
    raw = [branches(side, domain) for side in (declared.null, declared.alternative)]
    joint_laws = [
        x for side in found for b in side for x in b.laws if x.statement.law in JOINT_LAWS
    ]
    for law in (law for law in joint_laws if is_array_law(law.statement)):
        domain.require(lengths[layout.shapes[law.symbol.name][-1]] - 1, about=law.symbol)
    doubts = masses.doubts(raw, domain) + (masses.doubts(found, domain) if raw != found else [])
    doubts = [doubt for doubt in doubts if doubt.symbol not in {x.symbol for x in joint_laws}]
    components, sharper = _components(found, domain.facts)
    found = [_sharpened(side, sharper, domain.facts) for side in found]
    gone = set(names.declared) - {x.name for x in problem.design}
    fixed = gone - {law.symbol.name for side in found for b in side for law in b.laws}
    fixed -= {x.name for side in (problem.null, problem.alternative) for x in side.choices}
    shapes = {name: axes for name, axes in layout.shapes.items() if name not in fixed}
    arrays = Arrays(shapes, lengths, names, domain.facts)
    for side in found:
        for room in plain_prior(side, arrays, domain.facts).room():
            domain.require(room)
    design = domain.facts
    arrays.facts = design.with_variables(*components)
    counted = _sums(found[0][0].data.laws)
    shares = _design_probabilities(found, arrays, problem.design)
    listed, conditions = (
        parameters(problem.design, dict(problem.defaults), design),
        domain.conditions(),
    )
    masses.check_numerically(doubts, listed, examples(listed, conditions, dict(problem.example)))

    spare = SpareSymbols(
        names.fresh("xi", "v", "w", positive=True), names.fresh("v", "s", "w", "u")
    )
    known = (*counted, *shares)
    contrast = names.fresh("delta", "rho", "omega", positive=True)
    null, alternative = (
        _side(x, components, known, arrays, design, spare, contrast) for x in found
    )
    facts = arrays.with_totals(arrays.facts)

    def finished(scalar: Expr, layers: Layers) -> Expr:
        moving = tuple(v.symbol for v in reversed(components) if not v.discrete)
        scalar = polished(_with_sums(scalar, counted), moving, facts)
        return with_bases_held(as_formula(layers) + scalar)

    parts = cells([bound(side.marginal.reduced, facts) for side in (null, alternative)], facts)
    ratios = [finished(_log_ratio(cell), {}) for cell in parts]
    log_b01 = piecewise(parts, ratios, facts)
    log_b01 += finished(S.Zero, added(null.layers, negated(alternative.layers)))
    if not holds(log_b01, *sharper.values(), *arrays.totals):
        raise ModelError(
            "the hypotheses are identical: both give the statistic the same law, so B is always 1. "
            "Change `null` or `alternative`"
        )
    totals = [log_total(bound(x.marginal.reduced, facts), facts) for x in (null, alternative)]
    said, first_steps, reductions = substituted(
        (problem.statements, problem.steps, reductions), sharper
    )
    likelihood, at_truth = _likelihood(problem, sharper, components, counted, arrays, domain, names)
    posterior = _posterior(alternative, totals[1], arrays)
    drawn = (law.symbol for side in found for branch in side for law in branch.laws)
    symbols = dict.fromkeys([*drawn, *problem.design, *likelihood.parameters])
    wished, simplexes = dict(problem.example), {x.members[0].name for x in shares}
    record = Record(
        name=model.name,
        title=model.title,
        question=model.question,
        citation=model.citation,
        parameters=listed,
        conditions=conditions,
        examples=vector_examples(
            listed, conditions, wished, lengths, replace(layout, shapes=shapes), simplexes
        ),
        level=Symbol(names.unused("b"), positive=True),
        data=joined(said[0]),
        null=_hypothesis(said[1], null, arrays, design),
        alternative=_hypothesis(said[2], alternative, arrays, design),
        log_b01=log_b01,
        backward=backward_laws(problem, domain, names) or (),
        steps=(*first_steps, narrative.mass_step(doubts)),
        declared=tuple((x, names.declared.get(x.name, x)) for x in symbols),
    )
    sides = null.marginal, alternative.marginal
    nested = (
        None if counted else section_of(record, components, sides, (parts, ratios), domain, spare)
    )
    vector = VectorRecord(
        **vars(record),
        components=components,
        axes=tuple(map(Axis, layout.axes, lengths)),
        shapes=tuple(arrays.shapes.items()),
        totals=tuple(arrays.totals.items()),
        sums=known,
        log_marginals=(finished(totals[0], null.layers), finished(totals[1], alternative.layers)),
        likelihood=likelihood,
        section=with_likelihood(nested[0], *at_truth, spare) if nested else None,
        posterior=posterior,
        reductions=reductions,
    )
    work = [(side.marginal, side.removals, side.changes) for side in (null, alternative)]
    steps = vector_steps(vector, work, nested[1] if nested else None, design)
    return replace(vector, steps=(*record.steps, *steps))


def _components(
    found: list[list[Branch]], facts: Facts
) -> tuple[tuple[Variable, ...], dict[Symbol, Symbol]]:
    """Each component on the union of its ranges, and its symbol with the sign that this gives."""
    every = [branch for side in found for branch in side]
    components: list[Variable] = []
    for place, x in enumerate(law.symbol for law in every[0].data.laws):
        ranges = []
        for branch in every:
            own, box = branch.data.laws[place].variable, branch.box(x)
            unknown = [law.symbol for law in branch.priors]
            lower = box.lower if holds(own.lower, *unknown) else own.lower
            upper = box.upper if holds(own.upper, *unknown) else own.upper
            ranges.append(replace(own, lower=lower, upper=upper))
        components.append(hull(x, ranges, facts))
        facts = facts.with_variables(components[-1])
    sharper = {v.symbol: sharpened(v.symbol, facts) for v in components}
    return substituted(tuple(components), sharper), sharper


def _sharpened(side: list[Branch], components: dict[Symbol, Symbol], design: Facts) -> list[Branch]:
    """The branches in symbols that carry the signs on which all of them agree."""
    choices: dict[Symbol, set[Symbol]] = {}
    for branch in side:
        for x in (law.symbol for law in branch.priors):
            choices.setdefault(x, set()).add(sharpened(x, design.with_variables(branch.box(x))))
    agreed = {x: own.pop() for x, own in choices.items() if len(own) == 1}
    return [substituted(branch, agreed | components) for branch in side]


def _sums(laws: Sequence[Density]) -> tuple[FixedSum, ...]:
    return tuple(
        FixedSum(tuple(law.symbol for law in group), sum_of(group[0].statement))
        for group in groups_of(laws)
        if group[0].statement.law in JOINT_LAWS
    )


def _know(arrays: Arrays, sums: Sequence[FixedSum]) -> None:
    arrays.sums = {x.members[0].name: x.total for x in sums if len(x.members) == 1}


def _with_sums(formula: Expr, sums: Sequence[FixedSum]) -> Expr:
    """The formula with a list's fixed sum put into each Γ, where that is shorter."""
    last = {x.members[-1]: x.total - Add(*x.members[:-1]) for x in sums if x.members[1:]}

    def shorter(argument: Expr) -> Expr:
        return log_gamma(min(argument, expand(argument.xreplace(last)), key=count_ops))

    return formula.replace(LogGamma, shorter) if last else formula


def _design_probabilities(
    found: list[list[Branch]], arrays: Arrays, design: tuple[Symbol, ...]
) -> tuple[FixedSum, ...]:
    """The design's arrays that must add up to 1. Any other probabilities must be seen to."""
    needed = []
    for branch in (branch for side in found for branch in side):
        priors = _sums(branch.priors)
        _know(arrays, priors)
        last = {x.members[-1]: 1 - Add(*x.members[:-1]) for x in priors if x.members[1:]}
        for group in groups_of(branch.laws):
            if group[0].statement.law != "Multinomial":
                continue
            chances = [law.statement.arguments[1] for law in group]
            axis = arrays.shape(group[0].symbol)[-1:]
            if chances[0] in design and axis and arrays.shape(chances[0])[-1:] == axis:
                needed.append(FixedSum((chances[0],), S.One))
            elif (total := factored(across(group, chances, arrays)[0].xreplace(last))) != 1:
                raise ModelError(
                    f"the probabilities of {', '.join(law.symbol.name for law in group)} add up to "
                    f"{total}, not 1; give them a Dirichlet law, or make the last 1 less the rest"
                )
    return tuple(dict.fromkeys(needed))


def _side(
    found: list[Branch],
    components: tuple[Variable, ...],
    sums: Sequence[FixedSum],
    arrays: Arrays,
    design: Facts,
    spare: SpareSymbols,
    contrast: Symbol,
) -> _Side:
    prior, joints, done = plain_prior(found, arrays, design), [], []
    for branch, plain in zip(found, prior.branches, strict=True):
        _know(arrays, (*sums, *_sums(branch.priors)))
        own = joint_density(branch, prior.terms(plain), components, arrays, design)
        joints += own
        done += [eliminated(joint, branch, arrays) for joint in own]
    _know(arrays, sums)
    # The parts of a mixture keep only what sets them apart, each as one number.
    layers, terms = done[0].layers, []
    for joint in done:
        apart = added(joint.layers, negated(layers))
        terms.append(joint.term * Term(tuple(arrays.total(x, axes) for axes, x in apart.items())))
    given = arrays.with_totals(design.with_variables(*components[:-1]))
    removals = tuple(removal for joint in done for removal in joint.removals)
    inside = given.with_statistic(components[-1])
    changed = [in_a_contrast(term, inside, contrast) for term in terms]
    whole = marginal([term for term, _ in changed], components[-1], given, spare)
    changes = tuple(dict.fromkeys(change for _, change in changed if change))
    return _Side(found, prior, joints, removals, terms, changes, whole, layers)


def _log_ratio(cell: Cell) -> Expr:
    null, alternative = (log_add(weights, cell.facts) for weights in cell.weights)
    if null.is_infinite or alternative.is_infinite:
        return null if null.is_infinite else S.Infinity
    return collected(null - alternative)


def _hypothesis(
    said: tuple[Statement, ...], side: _Side, arrays: Arrays, design: Facts
) -> Hypothesis:
    kept = (side.prior.normaliser(b, place) for b in side.prior.branches for place in b.cuts)
    if any(not mass.free_symbols <= {*design.order} for mass in kept):
        cuts = [s for s in said if not (s.law or s.subject.is_Equality)]
        said = tuple(replace(s, note=RENORMALISED) if s in cuts else s for s in said)
    plain = all(is_plain(law, arrays) for branch in side.branches for law in branch.laws)
    whole = JointPrior(side.branches, design)
    return Hypothesis(joined(said), whole.averaged, whole.recipes() if plain else ())


def _likelihood(
    problem: Declaration,
    sharper: dict[Symbol, Symbol],
    components: tuple[Variable, ...],
    counted: Sequence[FixedSum],
    arrays: Arrays,
    domain: DesignDomain,
    names: SymbolTable,
) -> tuple[Likelihood, tuple[list[Term], Facts]]:
    """The law at given parameters; and its terms, with what is known of the symbols in them."""
    free, side, mapping = with_free_parameters(problem, domain, names)
    (branch,) = substituted(tuple(branches(side, free)), sharper)
    tested = tuple(mapping[x] for x in problem.tested)
    own = copy(arrays)
    own.facts = free.facts.with_variables(*components)
    _know(own, counted)
    joints = joint_density(branch, [Term()], components, own, free.facts)
    scalar = log_total(bound([joint.term for joint in joints], own.facts), own.facts)
    cells = (
        tuple(law.statement.arguments[1] for law in group)
        for group in groups_of(branch.laws)
        if group[0].statement.law == "Multinomial"
    )
    likelihood = Likelihood(
        tested,
        tuple(c for c in free.conditions() if holds(c, *tested)),
        tuple(FixedSum(chances, S.One) for chances in cells if set(chances) <= set(tested)),
        with_bases_held(scalar + as_formula(joints[0].layers)),
        joined(said for law in branch.laws for said in _declaration(law, problem)),
        tuple(
            _density(law, branch, free.facts)
            for law in branch.laws
            if law.statement.law not in JOINT_LAWS
        ),
    )
    return likelihood, ([joint.term for joint in joints], free.facts)


def _declaration(law: Density, problem: Declaration) -> Sequence[Statement]:
    """A component's law; or the equation that defines it, and the law that follows that."""
    for said, following in pairwise(problem.statements[0]):
        if said.subject.is_Equality and said.subject.lhs.name == law.symbol.name:
            return said, following
    return (law.statement,)


def _density(law: Density, branch: Branch, facts: Facts) -> Draw:
    region = branch.region(law, facts)
    terms = [replace(x, variables=x.variables[1:]) for x in law_terms(law, law.variable, region)]
    inside = region.with_variables(law.variable)
    return Draw(law.variable, with_bases_held(log_total(bound(terms, inside), inside)))


def _posterior(side: _Side, log_m1: Expr, arrays: Arrays) -> JointPosterior | None:
    """None unless every part of the prior has a density for the same parameters."""
    first = side.branches[0]
    symbols = [law.symbol for law in first.priors]
    values = {tuple(x for _, x in b.picks if isinstance(x, Fixed)) for b in side.branches}
    if not symbols or len(values) > 1:
        return None
    design = arrays.facts
    variables = tuple(hull(x, [b.box(x) for b in side.branches], design) for x in symbols)
    facts = arrays.with_totals(design.with_variables(*variables))
    terms = []
    for term in (joint.term for joint in side.joints):
        ends = ((v.symbol, s, x) for v in term.variables for s, x in ((1, v.lower), (-1, v.upper)))
        edges = (s * (x - end) for x, s, end in ends if not end.is_infinite)
        terms.append(Term(term.factors, (), (*term.constraints, *edges)))
    layers = added(side.joints[0].layers, negated(side.layers))
    if any(joint.layers != side.joints[0].layers for joint in side.joints):
        return None
    scalar = log_total(terms, facts) + layers.pop((), S.Zero) - log_m1
    density = as_formula(layers) + (scalar if scalar.has(Piecewise) else collected(scalar))
    said = _named(side, arrays.with_totals(design)) if len(side.joints) == 1 else ()
    return JointPosterior(variables, with_bases_held(density), joined(said))


def _named(side: _Side, facts: Facts) -> list[Statement]:
    """The posterior as known laws, in the reverse of the order in which its variables left."""
    (term,) = side.terms
    (done,) = reduced([replace(term, constraints=())], facts, hopeful=True)
    laws = [
        law_of(Term((use.weight,)), use.over, use.after.facts(facts).with_variables(use.over))
        for use in reversed(done.uses)
    ]
    laws += [removal.conditional for removal in reversed(side.removals)]
    if side.marginal.mixed or done.variables or not all(laws):
        return []
    cuts = (Statement(Gt(*_sides(edge), evaluate=False)) for edge in term.constraints)
    return sorted([*(said for law in laws for said in law), *cuts], key=lambda said: not said.law)


def _sides(edge: Expr) -> tuple[Expr, Expr]:
    below = Add(*(-x for x in Add.make_args(edge) if x.could_extract_minus_sign()))
    return edge + below, below

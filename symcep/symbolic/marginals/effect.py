"""The statistic's law at a given value of the tested parameter, and that parameter's prior."""

from dataclasses import dataclass, replace

from sympy import Add, Basic, Eq, Ge, Gt, S, Symbol, floor, log, oo

from symcep.errors import ModelError
from symcep.symbolic.algebra import holds, substituted
from symcep.symbolic.declaration.domain import DesignDomain
from symcep.symbolic.declaration.laws import Density
from symcep.symbolic.declaration.problem import Data, Declaration, Fixed, Hierarchy, SymbolTable
from symcep.symbolic.integration.cells import log_total
from symcep.symbolic.integration.remainder import bound
from symcep.symbolic.integration.terms import Term, reduced, sharp_terms
from symcep.symbolic.logform import split
from symcep.symbolic.marginals.branches import branches
from symcep.symbolic.marginals.joint import joint_terms, statistic_range
from symcep.symbolic.marginals.marginal import SpareSymbols, hull, laws_of, marginal
from symcep.symbolic.marginals.modes import term_modes
from symcep.symbolic.marginals.prior import JointPrior
from symcep.symbolic.nodes import LogSum
from symcep.symbolic.products import with_bases_held
from symcep.symbolic.record import EffectFormulas, LawFormulas, Variable


@dataclass(frozen=True)
class EffectTerms:
    """The finished formulas, and the two densities as terms in which the effect is free."""

    formulas: EffectFormulas
    likelihood: tuple[Term, ...]
    prior: tuple[Term, ...]


def with_free_parameters(
    problem: Declaration, domain: DesignDomain, names: SymbolTable
) -> tuple[DesignDomain, Hierarchy, dict[Symbol, Symbol]]:
    """The domain and the data when the tested parameters may take any value that the laws allow."""
    free = domain.copy()
    own = {x: names.declared.get(x.name, x) for x in problem.tested}
    free.add_parameters(own, ())
    side = Hierarchy(problem.planning.data, ())
    branches(side, free)
    mapping = free.sharpen()
    return free, substituted(side, mapping), mapping


def effect_of(
    problem: Declaration,
    statistic: Variable,
    domain: DesignDomain,
    names: SymbolTable,
    spare: SpareSymbols,
) -> EffectTerms | None:
    """None unless one parameter is tested."""
    if len(problem.tested) != 1:
        return None
    try:
        free, side, mapping = with_free_parameters(problem, domain, names)
        (branch,) = branches(side, free)
        statistic = _widened(
            statistic,
            statistic_range(branch, free.facts),
            set(mapping.values()) - set(domain.facts.order),
        )
        joint = joint_terms(branch, [Term()], statistic, free.facts)
        m = marginal(joint, statistic, free.facts, spare)
        (at_effect,), _ = laws_of([m], statistic, free.facts, spare)
    except ModelError:
        # The test stands without this law; only planning needs it.
        return None
    (tested,) = problem.tested
    symbol = mapping[tested]
    over, prior = _image_prior(problem.planning, tested, symbol, domain.copy(), spare) or _prior(
        problem.planning, tested, symbol, domain.copy()
    )
    inside = domain.facts.with_variables(over)
    log_prior = with_bases_held(log_total(bound(prior, inside), inside)) if prior else None
    marks = (
        mark
        for term in prior
        for mark in term_modes(replace(term, factors=(Add(*term.factors),)), over, inside)
    )
    null = problem.null.choices[tested].only if tested in problem.null.choices else None
    fixed = isinstance(null, Fixed) and null.value.free_symbols <= set(problem.design)
    null_value = null.value if fixed and isinstance(null, Fixed) else problem.null_value
    own = (c for c in free.conditions() if holds(c, symbol))
    conditions = [relaxed for c in own if (relaxed := _with_limit(c, at_effect)) is not None]
    ends = (end for v in branch.boxes if v.discrete for end in (v.lower, v.upper))
    if any(holds(end, symbol) for end in ends):
        conditions.append(Eq(symbol, floor(symbol), evaluate=False))
    formulas = EffectFormulas(
        over,
        tuple(conditions),
        at_effect,
        log_prior,
        tuple(dict.fromkeys(marks)),
        null_value,
        JointPrior([branch], free.facts).recipes(),
    )
    return EffectTerms(formulas, m.reduced, prior)


def _widened(statistic: Variable, own: Variable, effects: set[Symbol]) -> Variable:
    """A support that moves with the effect may reach beyond the two hypotheses' ranges."""
    least = S.Zero if statistic.symbol.is_nonnegative else -oo
    return replace(
        statistic,
        lower=least if holds(own.lower, *effects) else statistic.lower,
        upper=oo if holds(own.upper, *effects) else statistic.upper,
    )


def _with_limit(condition: Basic, law: LawFormulas) -> Basic | None:
    """The condition without its ban on a noncentrality of 0, where a series has its first term."""
    gap = condition.lhs - condition.rhs
    if gap.as_base_exp()[1].is_even:
        return None
    formulas = (law.log_density, law.log_cdf, law.log_sf)
    in_series = all(f.has(LogSum) and log(gap) not in split(f)[0] for f in formulas)
    relaxed = in_series and isinstance(condition, Gt) and law.log_density.has(log(gap))
    return Ge(*condition.args, evaluate=False) if relaxed else condition


def _image_prior(
    side: Hierarchy, tested: Symbol, symbol: Symbol, domain: DesignDomain, spare: SpareSymbols
) -> tuple[Variable, tuple[Term, ...]] | None:
    """The same as `_prior`, for a parameter declared as a function of continuous variables.

    Its density is found as a statistic's would be, by a change of variable.
    """
    fixed, design = side.choices[tested].only, domain.facts
    if not isinstance(fixed, Fixed):
        return None
    inner = [choice for x, choice in side.choices.items() if x in fixed.parents]
    laws = [c.only for c in inner if isinstance(c.only, Density) and not c.only.variable.discrete]
    rest = tuple(x for x in side.items if x != side.choices[tested] and x not in inner)
    needed = set().union(*(item.parents for item in (*rest, *inner)))
    if not laws or len(laws) < len(inner) or not needed.isdisjoint(law.symbol for law in laws):
        return None
    try:
        found = branches(Hierarchy(Data(symbol, fixed.value, tuple(laws)), rest), domain)
        over = hull(symbol, [statistic_range(branch, design) for branch in found], design)
        prior = JointPrior(found, design)
        joint = [x for b in found for x in joint_terms(b, prior.terms(b), over, design)]
        return over, marginal(joint, over, design, spare).reduced
    except ModelError:
        return None


def _prior(
    side: Hierarchy, tested: Symbol, symbol: Symbol, domain: DesignDomain
) -> tuple[Variable, tuple[Term, ...]]:
    """The parameter's range, and the terms of its density if it has one."""
    found = branches(replace(side, data=replace(side.data, laws=())), domain)
    prior, design = JointPrior(found, domain.facts), domain.facts
    terms = sharp_terms([term for branch in found for term in prior.terms(branch)], design)
    own = [
        next((v for v in term.variables if v.symbol.name == tested.name), None) for term in terms
    ]
    ranges = [v for v in own if v is not None and not v.discrete]
    if len(ranges) < len(own):
        values = [
            item.value
            for branch in found
            for _, item in branch.picks
            if isinstance(item, Fixed) and item.symbol == tested
        ]
        spans = [v for v in own if v] + [Variable(symbol, value, value) for value in values]
        known = [
            v for v in spans if (v.lower.free_symbols | v.upper.free_symbols) <= set(design.order)
        ]
        whole = Variable(symbol, -oo, oo)
        return (hull(symbol, spans, design) if known == spans else whole), ()
    over = hull(symbol, ranges, design)
    facts = design.with_variables(over)
    freed: list[Term] = []
    for term, v in zip(terms, ranges, strict=True):
        ends = ((1, v.lower), (-1, v.upper))
        edges = tuple(way * (v.symbol - end) for way, end in ends if not end.is_infinite)
        rest = Term(
            term.factors, tuple(x for x in term.variables if x != v), term.constraints + edges
        )
        freed += filter(None, [substituted(rest, {v.symbol: symbol}).pruned(facts)])
    return over, tuple(reduced(freed, facts))

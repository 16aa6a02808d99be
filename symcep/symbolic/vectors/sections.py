"""A pair of components as a scalar problem in one of them, for nested level sets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sympy import Expr, Piecewise

from symcep.errors import ModelError
from symcep.symbolic import budget
from symcep.symbolic.algebra import holds
from symcep.symbolic.declaration.design import keyword_for
from symcep.symbolic.declaration.domain import DesignDomain
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.cells import Cell, log_total
from symcep.symbolic.integration.polish import polished
from symcep.symbolic.integration.remainder import bound
from symcep.symbolic.integration.terms import Term
from symcep.symbolic.marginals.marginal import Marginal, SpareSymbols, laws_of, marginal
from symcep.symbolic.marginals.modes import term_modes
from symcep.symbolic.nodes import Bound
from symcep.symbolic.products import with_bases_held
from symcep.symbolic.record import (
    DesignParameter,
    Form,
    LawFormulas,
    Record,
    ScalarRecord,
    Shape,
    Step,
    Variable,
)
from symcep.symbolic.shape import shape_of
from symcep.symbolic.vectors.record import Section

_SECONDS = 8


@dataclass(frozen=True)
class _Choice:
    """Which component is the inner one, and the shape of B in it."""

    inner: Variable
    outer: Variable
    shape: Shape
    step: Step

    @property
    def difficulty(self) -> tuple[bool, ...]:
        """A level set that can reach an end of its range gives the outer integral more kinks."""
        shape, ends = self.shape, (self.inner.lower, self.inner.upper)
        unbounded = (end.is_infinite for end in ends)
        return shape.form is Form.GENERAL, not all(unbounded), shape.turning_points is None


def section_of(
    record: Record,
    components: Sequence[Variable],
    sides: tuple[Marginal, Marginal],
    ratios: tuple[list[Cell], list[Expr]],
    domain: DesignDomain,
    spare: SpareSymbols,
) -> tuple[Section, Step] | None:
    """The section whose level sets are simplest, with the proof of its shape; if there is one."""
    choices = []
    for outer, inner in (components, components[::-1]) if len(components) == 2 else ():
        if not inner.discrete and not any(
            holds(x, inner.symbol) for x in (outer.lower, outer.upper)
        ):
            given = domain.copy()
            given.facts = given.facts.with_variables(outer)
            try:
                choices.append(_Choice(inner, outer, *shape_of(*ratios, sides, inner, given)))
            except ModelError:
                continue
    found = []
    for choice in sorted(choices, key=lambda choice: choice.difficulty):
        try:
            with budget.limited(_SECONDS):
                found.append((_section(record, choice, sides, domain, spare), choice.step))
        except ModelError:
            # The other component may do, and bounds serve if neither does.
            continue
        if not any(law.log_cdf.has(Bound) for law in found[-1][0].inner.laws):
            return found[-1]
    return found[0] if found else None


def _section(
    record: Record,
    choice: _Choice,
    sides: tuple[Marginal, Marginal],
    domain: DesignDomain,
    spare: SpareSymbols,
) -> Section:
    inner, outer = choice.inner, choice.outer
    (null, null_marks, null_law), (alternative, marks, law) = (
        _factorised(side, inner, outer, domain.facts, spare) for side in sides
    )
    key = keyword_for(outer.symbol.name)
    parameters = (*record.parameters, DesignParameter(outer.symbol, key, outer.discrete, None))
    scalar = ScalarRecord(
        **vars(replace(record, parameters=parameters, examples=(), steps=())),
        statistic=inner,
        laws=(null_law, law),
        shape=choice.shape,
        effect=None,
        reduction=None,
    )
    return Section(scalar, outer, (null, alternative), tuple(dict.fromkeys(null_marks + marks)))


def with_likelihood(
    section: Section, terms: list[Term], facts: Facts, spare: SpareSymbols
) -> Section:
    """Add the law at given parameters, of which `facts` know, if the rules find it."""
    inner, outer = section.inner.statistic, section.outer
    try:
        with budget.limited(_SECONDS):
            whole = marginal(terms, inner, facts.with_variables(outer), spare)
            density, _, law = _factorised(whole, inner, outer, facts, spare)
    except ModelError:
        return section
    return replace(section, likelihood=(density, law))


def _factorised(
    pair: Marginal, inner: Variable, outer: Variable, design: Facts, spare: SpareSymbols
) -> tuple[Expr, list[Expr], LawFormulas]:
    """The outer's log density, its modes, and the inner's law given the outer."""
    given = design.with_variables(outer)
    whole = [term * Term((), (inner,)) for term in pair.joint]
    own = marginal(whole, outer, design, spare).reduced
    density = polished(log_total(bound(own, given), given), (outer.symbol,), given)
    if density.has(Piecewise):
        raise ModelError(f"the law of {outer.symbol} is not one formula")
    modes = [x for term in own for x in term_modes(term, outer, given)]
    joint, declared, *parts = (
        tuple(replace(term, factors=(-density, *term.factors)) for term in terms)
        for terms in (pair.joint, pair.declared, *pair.parts)
    )
    (law,), _ = laws_of([Marginal(joint, tuple(parts), declared)], inner, given, spare)
    return with_bases_held(density), modes, law

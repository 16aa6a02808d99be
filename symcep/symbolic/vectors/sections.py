"""A pair of components as a scalar problem in one of them, for nested level sets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sympy import Expr, Piecewise

from symcep.errors import ModelError
from symcep.symbolic.algebra import holds
from symcep.symbolic.declaration.design import keyword_for
from symcep.symbolic.declaration.domain import DesignDomain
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
    Record,
    ScalarRecord,
    Shape,
    Step,
    Variable,
)
from symcep.symbolic.shape import shape_of
from symcep.symbolic.vectors.record import Section


@dataclass(frozen=True)
class _Choice:
    """Which component is the inner one, and the shape of B in it."""

    inner: Variable
    outer: Variable
    domain: DesignDomain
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
                choices.append(
                    _Choice(inner, outer, given, *shape_of(*ratios, sides, inner, given))
                )
            except ModelError:
                continue
    found = []
    for choice in sorted(choices, key=lambda choice: choice.difficulty):
        try:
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
    inner, outer, given = choice.inner, choice.outer, choice.domain.facts
    densities, marks, conditionals = [], [], []
    for side in sides:
        whole = [term * Term((), (inner,)) for term in side.joint]
        own = marginal(whole, outer, domain.facts, spare)
        density = polished(log_total(bound(own.reduced, given), given), (outer.symbol,), given)
        if density.has(Piecewise):
            raise ModelError(f"the law of {outer.symbol} is not one formula")
        densities.append(density)
        marks += [x for term in (*own.reduced, *whole) for x in term_modes(term, outer, given)][:2]
        joint, *parts = (
            tuple(replace(x, factors=(-density, *x.factors)) for x in terms)
            for terms in (side.joint, *side.parts)
        )
        conditionals.append(Marginal(joint, tuple(parts), side.mixed))
    laws, _ = laws_of(conditionals, inner, given, spare)
    key = keyword_for(outer.symbol.name)
    parameters = (*record.parameters, DesignParameter(outer.symbol, key, outer.discrete, None))
    scalar = ScalarRecord(
        **vars(replace(record, parameters=parameters, examples=(), steps=())),
        statistic=inner,
        laws=(laws[0], laws[1]),
        shape=choice.shape,
        effect=None,
        reduction=None,
    )
    null, alternative = map(with_bases_held, densities)
    return Section(scalar, outer, (null, alternative), tuple(dict.fromkeys(marks)))

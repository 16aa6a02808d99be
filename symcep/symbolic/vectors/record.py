"""The record of a model whose statistic is a list of numbers, or one array.

A symbol that has a shape stands for each element of its array. An axis is a place in the shape of
the statistic, counted from 0, and `Over` sums along axes.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

from sympy import Add, Basic, Expr, Function, Piecewise, Symbol

from symcep.symbolic.record import (
    Draw,
    LawFormulas,
    Record,
    ScalarRecord,
    Statement,
    SufficientStatistic,
    Variable,
)

Axes: TypeAlias = tuple[int, ...]
# The note on an inequality whose mass depends on a hyperparameter, so that no rejection draws it.
RENORMALISED = "renormalised given the laws that follow"


class Over(Function):
    """The sum of a term along some axes: arguments (term, *axes)."""

    is_commutative = True

    @property
    def term(self) -> Expr:
        return self.args[0]

    @property
    def axes(self) -> Axes:
        return tuple(map(int, self.args[1:]))


def layers_of(formula: Expr) -> dict[Axes, Expr]:
    """A record's formula as what is summed along each set of axes, the empty one first."""
    sums = sorted((x for x in Add.make_args(formula) if isinstance(x, Over)), key=lambda x: x.axes)
    return {(): formula - Add(*sums)} | {x.axes: x.term for x in sums}


@dataclass(frozen=True)
class Axis:
    """`name` is that of the declared length, and `length` a design parameter or a fixed number."""

    name: str
    length: Expr


@dataclass(frozen=True)
class FixedSum:
    """Symbols that add up to `total`. A single one does so along its last axis."""

    members: tuple[Symbol, ...]
    total: Expr


@dataclass(frozen=True)
class Likelihood:
    """The law of the statistic at given values of the tested parameters.

    Attributes:
        conditions: What those values must meet, besides `sums`.
        statements: The law of each component, which for a sample is not the one declared.
        densities: That of each component that has a law of its own, given the earlier ones.
    """

    parameters: tuple[Symbol, ...]
    conditions: tuple[Basic, ...]
    sums: tuple[FixedSum, ...]
    log_density: Expr
    statements: tuple[Statement, ...]
    densities: tuple[Draw, ...]


@dataclass(frozen=True)
class Section:
    """A pair of components as one continuous statistic, at a fixed value of the other.

    Attributes:
        inner: That scalar problem, with the outer component as its last design parameter. Its laws
            are conditional, but its log B is that of the pair.
        log_densities: The outer component's own, under H0 and under H1.
        landmarks: Where these have their mass.
        likelihood: The outer's log density and the inner's conditional law at given parameters.
    """

    inner: ScalarRecord
    outer: Variable
    log_densities: tuple[Expr, Expr]
    landmarks: tuple[Expr, ...]
    likelihood: tuple[Expr, LawFormulas] | None = None


@dataclass(frozen=True)
class JointPosterior:
    """The law under H1 of every parameter that has a prior, given the statistic.

    Attributes:
        statements: Known laws, each given those before it, and then any inequalities that truncate
            them; or nothing.
    """

    variables: tuple[Variable, ...]
    log_density: Expr
    statements: tuple[Statement, ...]


@dataclass(frozen=True)
class VectorRecord(Record):
    """A model with a vector statistic. An example's value for an array is a nested `Tuple`.

    Attributes:
        components: In declared order, with limits that may hold earlier ones. An array is the only
            component of its statistic.
        shapes: The axes of each array, by name.
        totals: Each symbol that stands for a sum along an axis, after those that it holds.
        sums: What the components, and any probabilities in the design, add up to.
        log_marginals: log m0 and log m1. `Over` occurs in a formula only as a term of it.
        reductions: For each component, if all come from samples: the sample's place among them, and
            a term that may hold the earlier components.
    """

    components: tuple[Variable, ...]
    axes: tuple[Axis, ...]
    shapes: tuple[tuple[str, Axes], ...]
    totals: tuple[tuple[Symbol, Over], ...]
    sums: tuple[FixedSum, ...]
    log_marginals: tuple[Expr, Expr]
    likelihood: Likelihood
    section: Section | None
    posterior: JointPosterior | None
    reductions: tuple[tuple[int, SufficientStatistic], ...]

    @property
    def discrete(self) -> bool:
        return all(component.discrete for component in self.components)

    @property
    def observed(self) -> list[Symbol]:
        """The components, and the totals that hold them."""
        found = [component.symbol for component in self.components]
        for total, node in self.totals:
            found += [total] * node.has(*found)
        return found

    @property
    def has_atoms(self) -> bool:
        """Whether some value of B may have a positive probability."""
        if self.section:
            return self.section.inner.shape.has_atoms
        return self.discrete or self.log_b01.has(Piecewise)

    @property
    def why_no_posterior(self) -> str:
        """The words of a refusal to give the posterior; empty if there is one."""
        if self.posterior:
            return ""
        return (
            "a posterior needs a density for the parameters under H1, and there is none, as when "
            "H1 puts probability on single values; declare a continuous prior"
        )

    def totals_in(self, formula: Basic) -> list[tuple[Symbol, Over]]:
        """The totals that a formula needs, each after those that it holds."""
        found: list[tuple[Symbol, Over]] = []
        for total, node in reversed(self.totals):
            if formula.has(total) or any(later.has(total) for _, later in found):
                found.insert(0, (total, node))
        return found

    def shape(self, symbol: Symbol) -> Axes:
        """A symbol's axes; none if it is one number."""
        return dict(self.shapes).get(symbol.name, ())


AnyRecord: TypeAlias = ScalarRecord | VectorRecord

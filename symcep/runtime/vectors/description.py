"""What the module of a model with a vector statistic says about it.

Its formulas take a mapping from names to values: the design, the lengths, the components and the
parameters of the data's law. Where the model has axes, every array in it has all of them last, with
length 1 where it has no such index, so that broadcasting is index notation.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from symcep.runtime.designs import Condition, DesignFormula, Parameter, Values
from symcep.runtime.formulas.kernel import Kernel
from symcep.runtime.laws import Law
from symcep.runtime.level_sets.shape import BayesFactor

ArgumentList: TypeAlias = Callable[[Values], Sequence[Any]]


class OutOfReach(ValueError):
    """The law of B cannot be had exactly at a bearable cost."""


@dataclass(frozen=True)
class Total:
    """These components, or the last axis of one that is an array, add up to a formula."""

    names: tuple[str, ...]
    text: str
    value: DesignFormula


@dataclass(frozen=True)
class Component:
    """One number of the statistic, or the array that is all of it.

    Its limits may depend on the components before it.
    """

    name: str
    discrete: bool
    limits: tuple[DesignFormula, DesignFormula]
    axes: tuple[str, ...] = ()
    total: Total | None = None


@dataclass(frozen=True)
class Term:
    """One term of a logarithm: `kernel(*arguments(values))`, summed over the axes that it has.

    Attributes:
        linear: Whether the first argument is an integer combination of discrete components, and
            the others hold no component.
    """

    kernel: Kernel
    arguments: ArgumentList
    linear: bool = False


@dataclass(frozen=True)
class Draw:
    """A declared law, with the name and the order of arguments that it has in `sympy.stats`.

    "Eq" is a point, and "Mixture" has the weights of its `parts` as arguments.
    """

    name: str | tuple[str, ...]
    family: str
    arguments: ArgumentList
    axes: tuple[str, ...] = ()
    parts: Sequence["Draw"] = ()


@dataclass(frozen=True)
class Marginal:
    """A hypothesis: log m, and the prior, which may be cut down to where `restriction` holds."""

    log_density: Sequence[Term]
    prior: Sequence[Draw]
    restriction: DesignFormula | None = None


@dataclass(frozen=True)
class Likelihood:
    """The law of the data at given values of its parameters."""

    parameters: Sequence[Parameter]
    conditions: Sequence[Condition]
    log_density: Sequence[Term]
    draws: Sequence[Draw]


@dataclass(frozen=True)
class Section:
    """A pair as a problem in its continuous component `inner`, at a fixed value of the other.

    That other, the outer component, is the last argument of the inner's formulas.

    Attributes:
        null: With `alternative`, the inner's conditional law.
        factor: The joint log B.
        outer: The outer's log density under each hypothesis.
        landmarks: Hints as to where the outer has its mass.
        likelihood: The outer's log density and the inner's law, with the parameters of the data's
            law after the design.
    """

    inner: str
    support: tuple[DesignFormula, DesignFormula]
    null: Law
    alternative: Law
    factor: BayesFactor
    outer: tuple[Kernel, Kernel]
    outer_support: tuple[DesignFormula, DesignFormula]
    landmarks: Sequence[DesignFormula] = ()
    likelihood: tuple[Kernel, Law] | None = None

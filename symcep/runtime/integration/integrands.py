"""What the quadrature rules are given: one integrand for each element of some flat arguments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from symcep.runtime.arrays import Batch, Floats
from symcep.runtime.batches import Rows, rows_of
from symcep.runtime.extended import Number, nearest

NumberFunction: TypeAlias = Callable[[Number], Number]
# The terms of a log weight are kept apart so that their sizes can be judged.
TermsFunction: TypeAlias = Callable[[Number], Sequence[Number]]

# In doubles, exp(u) and its square stay in range for |u| up to here.
DOUBLE_REACH = 300.0
# Keeps nodes off 0 itself, where a smooth weight such as exp(−1/x²)/x² has no formula.
OFF_CENTRE = 1e-30
# An average feels the absolute error of a log weight, whose terms may be this large in doubles.
AVERAGE_HEADROOM = 1e7


def by_nodes(terms: Sequence[Number], nodes: Floats) -> tuple[Batch, Floats]:
    """The sum of a log weight's terms that are the same at all nodes, and that of the others.

    Apart from the first, which may be huge, the second keeps its shape.
    """
    constant: Batch = 0.0
    varying = None
    for term in terms:
        if type(term) is np.ndarray and term.ndim == nodes.ndim:
            varying = term if varying is None else varying + term
        else:
            constant = constant + nearest(term)
    return constant, 0 * nodes if varying is None else varying


@dataclass(slots=True)
class Integrand:
    """A positive weight on the real line or on 0, 1, 2, …, and perhaps a value to average.

    Attributes:
        weight: Given the arguments, the function that returns the terms of the log weight. The
            variable has been mapped so that its tails fall at least exponentially.
        value: Likewise for the value, which is returned whole.
        arguments: Each a single number, or a flat array with an entry for each element.
        breakpoints: Hints as to where the weight lies, with a column for each element.
        narrow_features: Whether a breakpoint may be a spike or a cliff that a grid could miss.
        costly: Whether the weight holds an integral or a sum of its own.
    """

    weight: Callable[..., TermsFunction]
    value: Callable[..., NumberFunction] | None
    arguments: tuple[Number, ...]
    breakpoints: Floats
    narrow_features: bool
    costly: bool

    def take(self, index: Rows) -> "Integrand":
        """The integrands of some elements."""
        arguments = rows_of(self.arguments, index)
        return Integrand(
            self.weight,
            self.value,
            arguments,
            self.breakpoints[:, index],
            self.narrow_features,
            self.costly,
        )

"""Functions held as piecewise polynomials, so that any part of their integral can be read off."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import legendre

from symcep.runtime.extended import Floats

ORDER = 16
_ROOTS, _GAUSS_WEIGHTS = legendre.leggauss(ORDER)
# The Gauss rule on (0, 1).
NODES, WEIGHTS = (_ROOTS + 1) / 2, _GAUSS_WEIGHTS / 2
_TO_SERIES = np.linalg.inv(legendre.legvander(_ROOTS, ORDER - 1))
_TO_ANTIDERIVATIVE = legendre.legint(_TO_SERIES, lbnd=-1) / 2

_MOST_HALVINGS = 40
_MOST_ROUGH_PANELS = 400


def interpolation(fractions: Floats) -> Floats:
    """Rows that take the values at `NODES` to those at `fractions` of the panel."""
    rows: Floats = legendre.legvander(2 * fractions - 1, ORDER - 1) @ _TO_SERIES
    return rows


def nodes_of(left: Floats, right: Floats) -> Floats:
    """The Gauss nodes of each panel, along a new last axis."""
    return left[:, None] + (right - left)[:, None] * NODES


@dataclass(frozen=True)
class Panels:
    """Intervals, and the values of functions at their nodes, as (function, panel, node)."""

    left: Floats
    right: Floats
    values: Floats

    def __getitem__(self, chosen: np.ndarray) -> "Panels":
        return Panels(self.left[chosen], self.right[chosen], self.values[:, chosen])

    @staticmethod
    def joined(parts: "list[Panels]") -> "Panels":
        """All the panels of `parts`, in that order."""
        return Panels(
            np.concatenate([part.left for part in parts]),
            np.concatenate([part.right for part in parts]),
            np.concatenate([part.values for part in parts], axis=1),
        )

    @cached_property
    def integrals(self) -> Floats:
        """Each function's integral over each panel."""
        return self.values @ WEIGHTS * (self.right - self.left)

    @property
    def errors(self) -> Floats:
        """How far part of a panel's integral may be off, judged by the series' last terms."""
        last_terms = np.abs(self.values @ _TO_SERIES[-2:].T).max(axis=(0, 2))
        errors: Floats = last_terms * (self.right - self.left) / ORDER
        return errors

    def integrals_below(self, limits: Floats | float) -> Floats:
        """Each function's integral over the part of each panel below its limit. NaN takes none."""
        width = self.right - self.left
        fractions = (limits - self.left) / width
        found = self.integrals * (fractions >= 1)
        cut = np.flatnonzero((fractions > 0) & (fractions < 1))
        rows = legendre.legvander(2 * fractions[cut] - 1, ORDER) @ _TO_ANTIDERIVATIVE
        found[:, cut] = (self.values[:, cut] * rows).sum(axis=-1) * width[cut]
        return found


def tabulate(functions: Callable[[Floats, Floats], Floats], edges: Floats, error: float) -> Panels:
    """Halve the panels between `edges` until each is within `error`, or halving stops helping.

    `functions` takes the panels' ends and returns `Panels.values`. Callers check the total against
    a value that they know, since noise or a singularity can leave a panel rough.
    """
    left, right = edges[:-1], edges[1:]
    done = []
    for halvings_left in range(_MOST_HALVINGS, -1, -1):
        panels = Panels(left, right, functions(left, right))
        middle = (left + right) / 2
        rough = (panels.errors > error) & (left < middle) & (middle < right)
        if not (halvings_left and 0 < rough.sum() <= _MOST_ROUGH_PANELS):
            break
        done.append(panels[~rough])
        left, right = np.append(left[rough], middle[rough]), np.append(middle[rough], right[rough])
    if not done:
        return panels
    panels = Panels.joined([*done, panels])
    return panels[np.argsort(panels.left)]

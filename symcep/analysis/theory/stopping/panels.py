"""Densities held as piecewise polynomials, so that any part of their integral can be read off.

Each panel holds the values at its Gauss–Legendre nodes, which makes a convolution a product with a
matrix: Nyström's method (Atkinson 1997, The Numerical Solution of Integral Equations, chapter 4).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.polynomial import chebyshev, legendre
from numpy.typing import NDArray

from symcep.runtime import Flags, Floats, Indices

ORDER = 16
_ROOTS, _GAUSS_WEIGHTS = legendre.leggauss(ORDER)
# The Gauss rule on (0, 1).
NODES, WEIGHTS = (_ROOTS + 1) / 2, _GAUSS_WEIGHTS / 2
_TO_LAST_TERMS = np.linalg.inv(legendre.legvander(_ROOTS, ORDER - 1))[-2:].T
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_ROOTS, ORDER - 1))
_TO_ANTIDERIVATIVE = chebyshev.chebint(_TO_SERIES, lbnd=-1) / 2

_MOST_HALVINGS = 40
_MOST_ROUGH_PANELS = 400


def _series(coefficients: NDArray[np.floating], fractions: Floats) -> Floats:
    """Sum Chebyshev series on (0, 1), one for each column of the coefficients."""
    # T_k(x) = cos(k arccos x).
    angles = np.arccos((2 * fractions - 1).clip(-1, 1))
    values: Floats = np.cos(angles[..., None] * np.arange(len(coefficients))) @ coefficients
    return values


def last_terms(values: Floats) -> Floats:
    """The larger of the last two terms of the series through these values at `NODES`."""
    terms = abs(values.reshape(-1, ORDER) @ _TO_LAST_TERMS)
    larger: Floats = np.maximum(terms[:, 0], terms[:, 1])
    return larger.reshape(values.shape[:-1])


def interpolation(fractions: Floats) -> Floats:
    """Rows that take the values at `NODES` to those at `fractions` of the panel."""
    return _series(_TO_SERIES, fractions)


def lower_parts(fractions: Floats) -> Floats:
    """Matrices that set a panel to 0 above a fraction, as nearly as a polynomial can."""
    return _series(_lower_part_series(), fractions).reshape(*fractions.shape, ORDER, ORDER)


@cache
def _lower_part_series() -> Floats:
    """Each entry of such a matrix is an integral of two polynomials, and so is one itself."""
    points = chebyshev.chebpts1(2 * ORDER)
    fractions = (points[:, None] + 1) / 2
    rows = interpolation(fractions * NODES)
    parts = np.einsum("fki,fk,fkj->fij", rows / WEIGHTS, fractions * WEIGHTS, rows)
    return np.linalg.solve(chebyshev.chebvander(points, 2 * ORDER - 1), parts.reshape(-1, ORDER**2))


def nodes_of(left: Floats, right: Floats) -> Floats:
    """The Gauss nodes of each panel, along a new last axis."""
    return left[:, None] + (right - left)[:, None] * NODES


@dataclass(frozen=True)
class PiecewisePolynomial:
    """Intervals, and the values of functions at their nodes, as (function, panel, node)."""

    left: Floats
    right: Floats
    values: Floats

    def __getitem__(self, chosen: Flags | Indices) -> "PiecewisePolynomial":
        return PiecewisePolynomial(self.left[chosen], self.right[chosen], self.values[:, chosen])

    @staticmethod
    def joined(parts: "list[PiecewisePolynomial]") -> "PiecewisePolynomial":
        """All the panels of `parts`, in that order."""
        return PiecewisePolynomial(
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
        errors: Floats = last_terms(self.values).max(axis=0) * (self.right - self.left) / ORDER
        return errors

    def integrals_below(self, limits: Floats | float) -> Floats:
        """Each function's integral over the part of each panel below its limit."""
        width = self.right - self.left
        fractions = (limits - self.left) / width
        found = self.integrals * (fractions >= 1)
        cut = np.flatnonzero((fractions > 0) & (fractions < 1))
        rows = _series(_TO_ANTIDERIVATIVE, fractions[cut])
        found[:, cut] = (self.values[:, cut] * rows).sum(axis=-1) * width[cut]
        return found

    def integrals_between(self, lower: Floats | float, upper: Floats | float) -> Floats:
        """The same over the part between two limits."""
        return self.integrals_below(upper) - self.integrals_below(lower)


def tabulate(
    functions: Callable[[Floats, Floats], Floats], edges: Floats, error: float
) -> PiecewisePolynomial:
    """Halve the panels between `edges` until each is within `error`, or halving stops helping.

    `functions` takes the panels' ends and returns the values. Callers check the total against
    a value that they know, since noise or a singularity can leave a panel rough.
    """
    left, right = edges[:-1], edges[1:]
    done = []
    for halvings_left in range(_MOST_HALVINGS, -1, -1):
        panels = PiecewisePolynomial(left, right, functions(left, right))
        middle = (left + right) / 2
        rough = (panels.errors > error) & (left < middle) & (middle < right)
        if not (halvings_left and 0 < rough.sum() <= _MOST_ROUGH_PANELS):
            break
        done.append(panels[~rough])
        left, right = np.append(left[rough], middle[rough]), np.append(middle[rough], right[rough])
    if not done:
        return panels
    panels = PiecewisePolynomial.joined([*done, panels])
    return panels[np.argsort(panels.left)]

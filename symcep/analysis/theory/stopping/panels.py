"""Piecewise polynomials through Gauss–Legendre nodes, which may end in a square root.

Interpolating at those nodes leaves an error that is nearly orthogonal to smooth weights, so
integrals of the polynomials are far more accurate than their values.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.polynomial import legendre

from symcep.runtime import Flags, Floats, Indices

ORDER = 16
_ROOTS, _GAUSS_WEIGHTS = legendre.leggauss(ORDER)
# The Gauss rule on (0, 1), as columns.
NODES, WEIGHTS = (_ROOTS[:, None] + 1) / 2, _GAUSS_WEIGHTS[:, None] / 2
_TO_SERIES = np.linalg.inv(legendre.legvander(_ROOTS, ORDER - 1))
_TO_POWERS = np.array(
    [np.pad(legendre.leg2poly(unit), (0, ORDER - 1 - i)) for i, unit in enumerate(np.eye(ORDER))]
).T
_ONE, _MIRROR = np.eye(ORDER, 1), np.array([-1, -1, -1, -1, 1, 1])[:, None]
_MOST_HALVINGS = 60
_MOST_ADDED = 100


class Polynomials:
    """Polynomials in 2v − 1, where x = origin + span·v, or origin + span·v² if `rooted`.

    Attributes:
        left: With `right`, where each holds. A constant may reach to infinity.
        powers: The coefficients, as (function, power, panel); the first axis may be absent.
    """

    # A look costs mostly in calls to NumPy, so the six numbers of a panel share one array.
    def __init__(self, layout: Floats, powers: Floats) -> None:
        self.layout, self.powers = layout, powers
        self.left: Floats = layout[0]
        self.right: Floats = layout[1]
        self.origin: Floats = layout[2]
        self.span: Floats = layout[3]

    @staticmethod
    def over(left: Floats, right: Floats, roots: Floats, owner: Floats | Indices) -> "Polynomials":
        """Zeros. A panel that ends at its entry of `roots` is rooted there."""
        origin = np.where(right == roots, right, left)
        layout = [left, right, origin, left - origin + (right - origin), origin == roots, owner]
        return Polynomials(np.array(layout), np.zeros((ORDER, left.size)))

    @staticmethod
    def constant(left: float, right: float, value: float) -> "Polynomials":
        """One panel."""
        return Polynomials(np.array([left, right, 0, np.inf, 0, 0])[:, None], _ONE * value)

    @staticmethod
    def joined(parts: "Sequence[Polynomials]") -> "Polynomials":
        """All the panels of `parts`, in that order."""
        layout = np.concatenate([part.layout for part in parts], axis=1)
        return Polynomials(layout, np.concatenate([part.powers for part in parts], axis=-1))

    def __getitem__(self, chosen: Flags | Indices | list[int] | slice) -> "Polynomials":
        if isinstance(chosen, slice) or (isinstance(chosen, np.ndarray) and chosen.dtype == bool):
            return Polynomials(self.layout[:, chosen], self.powers[..., chosen])
        return Polynomials(self.layout.take(chosen, 1), self.powers.take(chosen, -1))

    def mirrored(self) -> "Polynomials":
        """The same function of −x."""
        return Polynomials(self.layout.take([1, 0, 2, 3, 4, 5], 0) * _MIRROR, self.powers)[::-1]

    def owned_by(self, owner: Indices) -> "Polynomials":
        """The same with other owners."""
        return Polynomials(np.vstack([self.layout[:-1], owner]), self.powers)

    @property
    def owner(self) -> Indices:
        """Each panel's place in some list of the caller's."""
        return np.asarray(self.layout[5], int)

    @property
    def rooted(self) -> Flags:
        """Which are polynomials in the root of the distance from their origin."""
        found: Flags = self.layout[4] > 0
        return found

    @property
    def nonzero(self) -> Flags:
        """Which are not 0 throughout."""
        return np.asarray(self.powers.any(axis=0))

    @property
    def roots(self) -> Floats:
        """Where each has its square root, or NaN."""
        return np.where(self.rooted, self.origin, np.nan)

    @property
    def nodes(self) -> Floats:
        """As (node, panel)."""
        found: Floats = self.origin + self.span * np.where(self.rooted, NODES**2, NODES)
        return found

    @property
    def stretch(self) -> Floats:
        """|dx/dv| at the nodes."""
        found: Floats = abs(self.span) * np.where(self.rooted, 2 * NODES, 1)
        return found

    @property
    def variation(self) -> Floats:
        """A bound on how far each is from its value at the middle."""
        found: Floats = abs(self.powers[1:]).sum(axis=0)
        return found

    def __call__(self, x: Floats) -> Floats:
        """Each polynomial at a column of points."""
        return _horner(self.powers, self._variable(x))

    def integrals(self, lower: Floats, upper: Floats) -> Floats:
        """Each polynomial's integral with respect to v, over the x between two limits."""
        ends = self._variable(np.clip([lower, upper], self.left, self.right))
        powers = np.moveaxis(self.powers / np.arange(1, ORDER + 1)[:, None], -2, 0)[..., None, :]
        antiderivative = ends * _horner(powers, ends)
        found: Floats = np.diff(antiderivative, axis=-2)[..., 0, :] * np.sign(self.span) / 2
        return found

    def _variable(self, x: Floats) -> Floats:
        v: Floats = (x - self.origin) * (2 / self.span)
        if np.count_nonzero(self.layout[4]):
            v = np.where(self.rooted, np.sqrt(2 * abs(v)), v)
        v -= 1
        return v


def _horner(powers: Floats, x: Floats) -> Floats:
    total: Floats = powers[-1] * x
    for coefficient in powers[-2:0:-1]:
        total += coefficient
        total *= x
    total += powers[0]
    return total


def tabulate(
    functions: Callable[[Polynomials], Floats],
    panels: Polynomials,
    allowed: Callable[[Polynomials], Floats],
) -> Polynomials:
    """Fit the values at the nodes, halving each panel whose last terms are more than `allowed`.

    Noise can leave a panel rough, so callers check a total that they know.
    """
    done, most = [], panels.left.size + _MOST_ADDED
    for halvings_left in range(_MOST_HALVINGS, -1, -1):
        series = _TO_SERIES @ functions(panels)
        panels = Polynomials(panels.layout, _TO_POWERS @ series)
        last_terms = abs(series[..., -2:, :]).reshape(-1, panels.left.size).max(axis=0)
        rough = last_terms > allowed(panels)
        if not (halvings_left and 0 < np.count_nonzero(rough) <= most):
            break
        done.append(panels[~rough])
        split = panels[rough]
        middle = (split.left + split.right) / 2
        ends = np.append(split.left, middle), np.append(middle, split.right)
        panels = Polynomials.over(*ends, np.tile(split.roots, 2), np.tile(split.owner, 2))
    if not done:
        return panels
    panels = Polynomials.joined([*done, panels])
    return panels[np.argsort(panels.left)]

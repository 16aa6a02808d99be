"""Piecewise polynomials through Gauss–Legendre nodes, which may end in a square root.

Interpolating at those nodes leaves an error that is nearly orthogonal to smooth weights, so
integrals of the polynomials are far more accurate than their values.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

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
_MOST_HALVINGS = 60
_MOST_ADDED = 100


@dataclass(frozen=True, slots=True)
class Panels:
    """Polynomials in 2v − 1, where x = origin + span·v, or origin + span·v² if `rooted`.

    Attributes:
        left: With `right`, where each holds. A constant may reach to infinity.
        owner: Each panel's place in some list of the caller's.
        powers: The coefficients, as (function, power, panel); the first axis may be absent.
    """

    left: Floats
    right: Floats
    origin: Floats
    span: Floats
    rooted: Flags
    owner: Indices
    powers: Floats

    @staticmethod
    def over(left: Floats, right: Floats, roots: Floats, owner: Indices) -> "Panels":
        """Panels that hold 0. One that ends at its entry of `roots` is rooted there."""
        backwards, width = right == roots, right - left
        origin, span = np.where(backwards, right, left), np.where(backwards, -width, width)
        powers = np.zeros((ORDER, left.size))
        return Panels(left, right, origin, span, origin == roots, owner, powers)

    @staticmethod
    def constant(left: float, right: float, value: float) -> "Panels":
        """One panel."""
        powers = np.zeros((ORDER, 1))
        powers[0] = value
        ends = np.array([[left], [right], [0], [np.inf]])
        return Panels(ends[0], ends[1], ends[2], ends[3], ends[2] > 0, np.zeros(1, int), powers)

    @staticmethod
    def joined(parts: "Sequence[Panels]") -> "Panels":
        """All the panels of `parts`, in that order."""
        fields = ([getattr(part, name) for part in parts] for name in Panels.__slots__)
        return Panels(*(np.concatenate(arrays, axis=-1) for arrays in fields))

    def __getitem__(self, chosen: Flags | Indices | slice) -> "Panels":
        return Panels(*[getattr(self, name)[..., chosen] for name in Panels.__slots__])

    def mirrored(self) -> "Panels":
        """The same function of −x."""
        ends = -self.right, -self.left, -self.origin, -self.span
        return Panels(*ends, self.rooted, self.owner, self.powers)[::-1]

    @property
    def roots(self) -> Floats:
        """Where each has its square root, or NaN."""
        return np.where(self.rooted, self.origin, np.nan)

    @property
    def nodes(self) -> Floats:
        """As (node, panel)."""
        return self.origin + self.span * np.where(self.rooted, NODES**2, NODES)

    @property
    def stretch(self) -> Floats:
        """|dx/dv| at the nodes."""
        return abs(self.span) * np.where(self.rooted, 2 * NODES, 1)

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
        v = (x - self.origin) * (2 / self.span)
        if self.rooted.any():
            v = np.where(self.rooted, np.sqrt(2 * abs(v)), v)
        return v - 1


def _horner(powers: Floats, x: Floats) -> Floats:
    total: Floats = powers[-1] * x
    for coefficient in powers[-2:0:-1]:
        total += coefficient
        total *= x
    total += powers[0]
    return total


def tabulate(
    functions: Callable[[Panels], Floats], panels: Panels, allowed: Callable[[Panels], Floats]
) -> Panels:
    """Fit the values at the nodes, halving each panel whose last terms are more than `allowed`.

    Noise can leave a panel rough, so callers check a total that they know.
    """
    done, most = [], panels.left.size + _MOST_ADDED
    for halvings_left in range(_MOST_HALVINGS, -1, -1):
        series = _TO_SERIES @ functions(panels)
        panels = replace(panels, powers=_TO_POWERS @ series)
        last_terms = abs(series[..., -2:, :]).reshape(-1, panels.left.size).max(axis=0)
        rough = last_terms > allowed(panels)
        if not (halvings_left and 0 < np.count_nonzero(rough) <= most):
            break
        done.append(panels[~rough])
        split = panels[rough]
        middle = (split.left + split.right) / 2
        ends = np.append(split.left, middle), np.append(middle, split.right)
        panels = Panels.over(*ends, np.tile(split.roots, 2), np.tile(split.owner, 2))
    if not done:
        return panels
    panels = Panels.joined([*done, panels])
    return panels[np.argsort(panels.left)]

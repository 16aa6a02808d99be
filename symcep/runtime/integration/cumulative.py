"""Integrals and quantiles of a positive function that is given by its logarithm.

The range is cut at given breakpoints, such as the function's modes. `Axis` maps each piece onto
the real line, where a peak of any width at an end of the piece is a few units wide.
"""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from symcep.runtime.arrays import Batch, Floats
from symcep.runtime.axis import Axis
from symcep.runtime.extended import Number, nearest
from symcep.runtime.integration.adaptive import adaptive_rule
from symcep.runtime.integration.integrands import DOUBLE_REACH, Integrand, TermsFunction
from symcep.runtime.roots import find_root

# Shares of an integral: the error that rounded points may cause, and what a quantile may miss by.
_NOISY_TOLERANCE, _QUANTILE_TOLERANCE = 1e-10, 1e-12
# Far points can be costly, so on an endless piece the first panels stop short of them.
_AWAY_FROM_INFINITY = 35.0


def log_integrals(log_f: Callable[..., Batch], edges: ArrayLike, *arguments: ArrayLike) -> Floats:
    """The log of the integral of exp(log_f(x, *arguments)) between neighbouring edges.

    The edges run along the first axis, and their other axes broadcast with the arguments.
    """

    def weight(lower: Floats, upper: Floats, *arguments: Floats) -> TermsFunction:
        axis, inside = Axis(lower, upper), (np.nextafter(lower, upper), np.nextafter(upper, lower))

        def terms(nodes: Number) -> tuple[Number, ...]:
            u = nearest(nodes)
            points = np.clip(axis.point(u), *inside)
            return log_f(points, *arguments), axis.log_stretch(u)

        return terms

    ends = np.asarray(edges, float)
    given = np.broadcast_arrays(ends[:-1], ends[1:], *(np.asarray(x, float) for x in arguments))

    @np.errstate(all="ignore")
    def filled(known: Floats, extended: bool, log_error: Batch) -> Floats:
        found, pending = known.copy(), np.isnan(known)
        if pending.any():
            lower, upper, *_ = flat = tuple(x[pending] for x in given)
            centres = _AWAY_FROM_INFINITY * (1.0 * np.isinf(lower) - np.isinf(upper))
            integrand = Integrand(weight, None, flat, centres[None], True, False)
            bearable = np.broadcast_to(log_error, found.shape)[pending]
            found[pending] = np.add(*adaptive_rule(integrand, None, extended, bearable))
        return found

    found = filled(np.where(given[0] < given[1], np.nan, -np.inf), False, -np.inf)
    # At a jump, or where the function feels the rounding of its argument, a piece need only be
    # accurate beside the whole. Undivided panels give the size of that.
    rough = filled(found, True, np.inf).max(axis=0)
    found = filled(found, True, rough + np.log(_NOISY_TOLERANCE))
    if np.isnan(found).any():
        raise ValueError("the function is too narrow or too singular to be integrated accurately")
    return found


class CumulativeIntegral:
    """The integral of exp(log_f) from `lower` to `upper`, and its parts.

    Attributes:
        log_total: The log of the whole integral.
    """

    def __init__(
        self,
        log_f: Callable[[Floats], Batch],
        lower: float,
        upper: float,
        breakpoints: Iterable[float],
    ) -> None:
        self._log_f = log_f
        points = np.fromiter(breakpoints, float)
        with np.errstate(all="ignore"):
            # A mode at an end of the range is no breakpoint.
            inside = abs(np.asarray(Axis(lower, upper).coordinate(points))) < DOUBLE_REACH
        self._edges = np.union1d([lower, upper], points[inside])
        parts = log_integrals(log_f, self._edges)
        self.log_total = float(np.logaddexp.reduce(parts))
        if self.log_total == -np.inf:
            raise ValueError("the function to be integrated vanishes wherever it was tried")
        self._shares = np.exp(parts - self.log_total)

    def shares(self, breakpoint: float) -> tuple[float, float]:
        """The parts of the total below and above a breakpoint, each summed on its own."""
        above = self._edges[:-1] >= breakpoint
        return float(self._shares[~above].sum()), float(self._shares[above].sum())

    def quantile(self, share: float) -> float:
        """The point with that part of the total below it."""
        place = int(self._shares[:-1].cumsum().searchsorted(share))
        axis = Axis(*self._edges[place : place + 2])
        below = share - self._shares[:place].sum()
        above = self._shares[place] - below
        if min(below, above) <= _QUANTILE_TOLERANCE:
            return float(axis.lower if below < above else axis.upper)

        def excess(u: float) -> float:
            first, second = log_integrals(self._log_f, np.r_[axis.lower, axis.point(u), axis.upper])
            return np.float64(first - second - np.log(below / above))

        u = find_root(excess, -np.inf, np.inf, 0.0, 1.0, tolerance=_QUANTILE_TOLERANCE)
        with np.errstate(all="ignore"):
            return float(axis.point(u))

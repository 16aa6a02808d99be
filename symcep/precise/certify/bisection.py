"""Proving that B stays on one side of a level, by enclosing it and its slope on small cells."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

from flint import arb, ctx, fmpq

from symcep.precise.balls.reals import Real, Undecided, ball_precision, floor, goal, hull, trying
from symcep.precise.certify.model import BallModel, Run
from symcep.precise.compiler import nesting

ROUGH_BITS = 20
_CELL_WORK = 4e5
_SHORTEST_RUN = 16
MISSED_CROSSING = "B crosses a level at a point that could not be located"


class Claim(NamedTuple):
    """That B is above a level throughout a run, or below it.

    Attributes:
        is_above: Tells the side of one point, exactly even at a tie.
    """

    run: Run
    log_level: Real
    above: bool
    is_above: Callable[[Real], bool]


class Bisection:
    """Proves claims whose two ends are known to be on the claimed side."""

    def __init__(self, model: BallModel) -> None:
        self.model, self.costly = model, nesting(model.record.log_b01) > 0
        self._proved: list[Claim] = []

    def prove(self, claim: Claim) -> None:
        """Raises `Undecided` if it cannot."""
        cells, widest = self._left_to_prove(claim), arb.pos_inf()
        while cells:
            left, right = cells.pop()
            width = right - left
            if self.model.discrete and width < _SHORTEST_RUN:
                for k in range(floor(left) + 1, floor(right)):
                    self._margin(fmpq(k), claim)
            elif not width > widest and self._settles(left, right, claim):
                # Its neighbour is next, and is not worth a test if it is much wider.
                widest = 3 * width if self.costly else widest
            else:
                middle = _middle(left, right)
                if not left < middle < right:
                    raise Undecided(MISSED_CROSSING)
                if self.model.discrete:
                    middle = fmpq(floor(middle))
                    self._margin(middle, claim)
                cells += [(left, middle), (middle, right)]
        self._proved.append(claim)

    def _left_to_prove(self, claim: Claim) -> list[Run]:
        """What is beyond a farther level is beyond this one."""
        cells = [claim.run]
        for (start, stop), log_level, above, _ in self._proved:
            farther = log_level > claim.log_level if above else log_level < claim.log_level
            if above == claim.above and farther:
                cells = [part for cell in cells for part in _without(cell, start, stop)]
        return cells

    def _margin(self, t: Real, claim: Claim) -> Real:
        """How far log B is from the level at a point, which must be on the claimed side."""
        if claim.is_above(t) != claim.above:
            raise Undecided(MISSED_CROSSING)
        return (self.model.log_b01(t) - claim.log_level) * (1 if claim.above else -1)

    def _settles(self, left: Real, right: Real, claim: Claim) -> bool:
        """Whether B's values on a cell, or its slope there, keep it on its side."""
        model, cell = self.model, hull(left, right)
        values = slope = arb.nan()
        with trying(_CELL_WORK), _roughly(ROUGH_BITS):
            values = arb(model.log_b01(cell))
            if values > claim.log_level if claim.above else values < claim.log_level:
                return True
            if not (claim.above or self.costly):
                # The ball of a probability in B may hold 0, and then has no logarithm.
                most = arb(model.at(model.record.log_b01, cell, exponentiate=True)).upper()
                if most.log() < claim.log_level:
                    return True
        # An integral's slope is enclosed no better than its value.
        if self.costly and not values.rad() < 1:
            return False
        with trying(_CELL_WORK), _roughly(ROUGH_BITS if self.costly else goal() // 2):
            slope = arb(model.at(model.slope, cell))
        room = self._margin(left, claim) + self._margin(right, claim)
        return bool(abs(slope) > 0 or room > slope.abs_upper() * (right - left))


def _without(cell: Run, start: Real, stop: Real) -> list[Run]:
    """The parts of a cell that may lie outside an interval."""
    left, right = cell
    if not (start < right and left < stop):
        return [cell]
    parts = (left, start), (stop, right)
    return [(a, b) for a, b in parts if not a >= b]


def _roughly(bits: int) -> AbstractContextManager[None]:
    return ball_precision(bits, ctx.prec - bits)


def _middle(left: Real, right: Real) -> arb:
    """A short binary fraction, so that the proofs for different levels share their cells."""
    if left < -1 and right > 1:
        return arb(0)
    sizes = [arb(abs(end)) + (0 if left * right > 0 else 1) for end in (left, right)]
    if sizes[0] > 64 * sizes[1] or sizes[1] > 64 * sizes[0]:
        power = floor(((sizes[0] * sizes[1]).log() / arb(4).log()).mid())
        return (1 if left + right > 0 else -1) * arb(2) ** power
    unit = arb(2) ** floor((arb(right - left).log() / arb(2).log() - 0.5).mid())
    return floor((arb(left + right) / (2 * unit) + 0.5).mid()) * unit

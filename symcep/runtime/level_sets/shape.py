"""What is known of the shape of B: from the derivation, and on each piece of the range."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from symcep.runtime.arrays import Batch, Mask
from symcep.runtime.batches import INF, NAN, where
from symcep.runtime.designs import DesignFormula
from symcep.runtime.formulas.kernel import Kernel


@dataclass(frozen=True)
class BayesFactor:
    """log B as a function of (t, *design), and what the derivation proved about its shape.

    Attributes:
        turning_points: None if they must be found as roots of the slope.
        centre: The point about which both laws are symmetric, if there is one.
        landmarks: Hints as to where the two laws have their mass, those of H0 first.
    """

    log_b01: Kernel
    slope: Kernel
    form: Literal["decreasing", "increasing", "peak", "trough", "one_turn", "general"]
    turning_points: Sequence[DesignFormula] | None = ()
    breaks: Sequence[DesignFormula] = ()
    centre: DesignFormula | None = None
    landmarks: Sequence[DesignFormula] = ()


class Break(NamedTuple):
    """A point at which log B may have a kink or a jump, and how far rounding may have moved it."""

    point: Batch
    error: Batch


class Piece(NamedTuple):
    """An interval (start, end], perhaps empty, on which log B runs between `least` and `most`.

    Attributes:
        guess: With `step`, where a search within it starts.
        errors: How far rounding may have moved each end, if that is a break, and otherwise 0.
    """

    start: Batch
    end: Batch
    guess: Batch
    step: Batch
    rising: Mask = False
    least: Batch = NAN
    most: Batch = NAN
    errors: tuple[Batch, Batch] = (0.0, 0.0)

    @property
    def flat(self) -> Mask:
        return (self.least == self.most) & (self.start < self.end)

    @property
    def limits(self) -> tuple[Batch, Batch]:
        """log B at the start and at the end."""
        return where(self.rising, self.least, self.most), where(self.rising, self.most, self.least)

    @property
    def bottom(self) -> Batch:
        """The end at which B is least."""
        return where(self.rising, self.start, self.end)

    @property
    def top(self) -> Batch:
        """The end at which B is greatest."""
        return where(self.rising, self.end, self.start)

    def search_start(self, hint: Batch, discrete: bool) -> tuple[Batch, Batch]:
        """A guess and a first stride for a search, from `hint` if that lies inside."""
        guess = where((self.start < hint) & (hint < self.end), hint, self.guess)
        behind, ahead = guess - self.start, self.end - guess
        room = where(behind < ahead, behind, ahead)
        step = where((room > 0) & (room < INF), 0.4 * room, self.step)
        if not discrete:
            return guess, step
        # A hint is seldom more than an outcome or two away.
        return np.ceil(guess), where(guess == hint, 1.0, np.ceil(step))

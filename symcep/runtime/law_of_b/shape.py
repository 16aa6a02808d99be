"""What is known of the shape of B: from the derivation, and on each piece of the range."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from symcep.runtime.batches import (
    INF,
    Batch,
    pick,
)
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


class Piece(NamedTuple):
    """An interval (start, end], perhaps empty, on which log B runs between `least` and `most`.

    `guess` and `step` start a search within it. A flat piece has `least == most`.
    """

    start: Batch
    end: Batch
    guess: Batch
    step: Batch
    rising: Batch
    least: Batch
    most: Batch


def search_start(piece: Piece, hint: Batch, discrete: bool) -> tuple[Batch, Batch]:
    """A guess and a first stride for a search in the piece, from `hint` if that lies inside."""
    guess = pick((piece.start < hint) & (hint < piece.end), hint, piece.guess)
    behind, ahead = guess - piece.start, piece.end - guess
    room = pick(behind < ahead, behind, ahead)
    step = pick((room > 0) & (room < INF), 0.4 * room, piece.step)
    # A hint is seldom more than an outcome or two away.
    return (np.ceil(guess), pick(guess == hint, 1.0, np.ceil(step))) if discrete else (guess, step)

"""The test for a B that is given as a list of atoms, as the B of a stopped experiment is."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from symcep.runtime.batches import Batch
from symcep.runtime.law_of_b.levels import TIE, tie_width


class AtomTest(NamedTuple):
    """The fields of `Critical`, with a mask of the atoms for each decision in place of regions."""

    r: float
    a: float
    u_star: float
    boundary_atom: float
    gamma: float
    no_decision0: float
    no_decision1: float
    rejects: Batch
    accepts: Batch


def critical_of_atoms(
    log_b: ArrayLike, p0: ArrayLike, p1: ArrayLike, prior_odds10: float = 1, loss_ratio: float = 1
) -> AtomTest:
    """The test for outcomes with these log B and probabilities, in any order and with any ties."""
    levels, null, alternative = (np.asarray(values, np.float64) for values in (log_b, p0, p1))
    values, places = np.unique(levels, return_inverse=True)
    fresh = np.concatenate([[True], np.diff(values) > tie_width(values[1:])])
    values, places = values[fresh], (np.cumsum(fresh) - 1)[places]

    level = np.log(prior_odds10 * loss_ratio)
    low = values <= level + tie_width(level)
    widths = np.where(low, prior_odds10 * np.bincount(places, alternative), 0.0)
    widths = np.where(low, widths, np.bincount(places, null))
    # Each atom occupies (top − width, top] of U: from the lowest B up, and from the highest down.
    tops = np.where(low, np.cumsum(widths), np.cumsum(widths[::-1])[::-1])
    u_star = min(widths[low].sum(), widths[~low].sum())
    decides = (tops <= u_star * (1 + TIE)) & (u_star > 0)
    boundary = np.flatnonzero(~decides & (tops - widths < u_star * (1 - TIE)))[:1]

    with np.errstate(over="ignore"):
        b = np.exp(values)
    return AtomTest(
        r=b[decides & low].max(initial=-np.inf),
        a=b[decides & ~low].min(initial=np.inf),
        u_star=u_star,
        boundary_atom=next(iter(b[boundary]), np.nan),
        gamma=next(iter(1 - (tops[boundary] - u_star) / widths[boundary]), np.nan),
        no_decision0=null[~decides[places]].sum(),
        no_decision1=alternative[~decides[places]].sum(),
        rejects=(decides & low)[places],
        accepts=(decides & ~low)[places],
    )

"""The balance of F1 and 1 − F0 for hypotheses that lie thousands of standard errors apart.

Both are then all but 1, and the logs of what remains are so large that their rounding, and that of
the cuts, would show in B. One Newton step from tails in `Extended` numbers puts that right.
"""

from typing import NamedTuple

import numpy as np

from symcep.runtime.batches import INF, NAN, Batch, apply_where, negated, pick
from symcep.runtime.extended import nearest
from symcep.runtime.formulas.kernel import Kernel
from symcep.runtime.law_of_b.levels import Cuts, LawOfB
from symcep.runtime.laws import Law

# Beyond these log odds, the rounding would pass a hundredth of the accuracy promised.
_REMOTE_LOG_ODDS = 4000.0
# Doubles are out by at most this share of a log tail, and `Extended` numbers by this much in all.
_MOST_ROUNDING = 1e-12
# The most that rounding a cut moves a log tail by, where the law is very narrow.
_MOST_STEP = 1e-6


class Imbalance(NamedTuple):
    """log(1 − F1(r)) − log F0(a), and how fast it falls as log r and as log a rise."""

    gap: Batch
    by_r: Batch
    by_a: Batch


BALANCED = Imbalance(0.0, 1.0, 1.0)


def is_remote(law_of_b: LawOfB, log_odds: Batch) -> Batch:
    """Whether a balance at these log odds needs the step."""
    return (log_odds > _REMOTE_LOG_ODDS) & (log_odds < INF) & (not law_of_b.atomic)


def imbalance(law_of_b: LawOfB, r: tuple[Batch, Cuts], a: tuple[Batch, Cuts]) -> Imbalance:
    """What is left of the equation at these levels and cuts; nothing where that cannot be told."""
    rough = law_of_b.log_between(law_of_b.null, None, a[1])
    above, by_r = _remainder(law_of_b, law_of_b.alternative, *r, rough, lower=False)
    below, by_a = _remainder(law_of_b, law_of_b.null, *a, rough, lower=True)
    # The tails at the cuts may not make up the mass, as when a law has two modes.
    doubt = _MOST_ROUNDING * -rough + _MOST_STEP * (len(law_of_b.pieces) == 1)
    whole = (abs(above) + abs(below) < doubt) & (by_r * by_a > 0)
    clear = whole & (abs(above - below) > _MOST_ROUNDING)
    return Imbalance(
        pick(clear, above - below, 0.0), pick(clear, by_r, 1.0), pick(clear, by_a, 1.0)
    )


def _remainder(
    law_of_b: LawOfB, law: Law, level: Batch, cuts: Cuts, rough: Batch, *, lower: bool
) -> tuple[Batch, Batch]:
    """The log mass on one side of a level, less `rough`, and the size of its slope in the level."""
    mass, change = np.float64(0), np.float64(0)
    for piece, cut in zip(law_of_b.pieces, cuts, strict=True):
        within, before = (piece.start < cut) & (cut < piece.end), piece.rising == lower
        for side, tail in ((before, law.log_cdf), (negated(before), law.log_sf)):
            arguments = (law_of_b, law.log_density, tail, cut, level, rough)
            excess, rate, miss = apply_where(within & side, (NAN,) * 3, _exact_tail, *arguments)
            # A tail that is far too large holds the law's mode, so the set is not near its end.
            counts = excess < -rough / 2
            share = pick(counts, np.exp(excess + rate * (miss if lower else -miss)), 0.0)
            mass, change = mass + share, change + pick(counts, share * rate, 0.0)
    return np.log(mass), change / mass


def _exact_tail(
    law_of_b: LawOfB, density: Kernel, tail: Kernel, cut: Batch, level: Batch, rough: Batch
) -> tuple[Batch, Batch, Batch]:
    """A log tail less `rough`, the size of its slope in the level, and the level less the cut's."""
    design, factor = law_of_b.setting.design, law_of_b.factor
    log_tail = tail.precisely(cut, *design)
    hazard = np.exp(nearest(density.precisely(cut, *design) - log_tail))
    rate = hazard / abs(law_of_b.setting.evaluate(factor.slope, cut))
    return nearest(log_tail - rough), rate, -nearest(factor.log_b01.precisely(cut, *design) - level)

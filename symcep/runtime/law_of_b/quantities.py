"""F0, F1, their inverses and the pairing ψ, for any law of B."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special

from symcep.runtime.arrays import Batch
from symcep.runtime.batches import NAN, where
from symcep.runtime.extended import nearest
from symcep.runtime.law_of_b.interface import LawOfB


def _tail(hypothesis: int, sign: int, law: LawOfB, b: Batch) -> Batch:
    log_odds = nearest(law.log_odds(hypothesis, law.level_set(np.log(b))))
    return np.exp(special.log_expit(sign * log_odds))


def _quantile(hypothesis: int, sign: int, law: LawOfB, probability: Batch) -> Batch:
    return np.exp(law.quantile(hypothesis, sign * special.logit(probability)).level)


def _partner(sought: int, law: LawOfB, b: Batch) -> Batch:
    """The value whose upper tail under `sought` is the lower tail of b under the other law."""
    known = law.level_set(np.log(b))
    log_odds = -law.log_odds(1 - sought, known)
    resolved = law.resolves(known, log_odds if sought else -log_odds)
    return np.exp(law.quantile(sought, where(resolved, log_odds, NAN), known).level)


PAIRED: dict[str, Callable[[LawOfB, Batch], Batch]] = {
    "psi": partial(_partner, 0),
    "psi_inverse": partial(_partner, 1),
    "conditioning_statistic": lambda law, b: np.minimum(b, _partner(1, law, b)),
}
OF_B: dict[str, Callable[[LawOfB, Batch], Batch]] = {
    "cdf0": partial(_tail, 0, 1),
    "cdf1": partial(_tail, 1, 1),
    "sf0": partial(_tail, 0, -1),
    "sf1": partial(_tail, 1, -1),
    **PAIRED,
}
OF_PROBABILITY: dict[str, Callable[[LawOfB, Batch], Batch]] = {
    "cdf0_inverse": partial(_quantile, 0, 1),
    "cdf1_inverse": partial(_quantile, 1, 1),
    "sf0_inverse": partial(_quantile, 0, -1),
    "sf1_inverse": partial(_quantile, 1, -1),
}

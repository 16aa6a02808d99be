"""What must be read beside a decision, because the decision alone would mislead."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from symcep.analysis.data.result import Inference
from symcep.runtime import Mask

# Dropping this share of the data, or more, is said beside the decision.
_MANY = 0.1
# An accepted H0 with a smaller p-value than this owes its acceptance to the prior.
_POOR_FIT = 0.05


class Caution(NamedTuple):
    """A fact about some tests, as a template over `Dropped`, and what follows from it."""

    applies: Mask
    fact: str
    consequence: str


def brief(result: Inference) -> NDArray[Any]:
    """Return the facts about each test as one phrase, which is empty if there are none."""
    shape = np.shape(result.log_b01)
    facts = np.full(shape, "", dtype=object)
    for caution in _cautions(result):
        for index in map(tuple, np.argwhere(np.broadcast_to(caution.applies, shape))):
            facts[index] += "; " * bool(facts[index]) + _stated(caution, result, index)
    return facts


def sentences(result: Inference) -> list[str]:
    """Return the cautions about a single test in full."""
    found = (caution for caution in _cautions(result) if caution.applies)
    return [f"Caution: {_stated(caution, result, ())}{caution.consequence}." for caution in found]


def _cautions(result: Inference) -> list[Caution]:
    number, offered, _ = result.dropped
    differ = result.variance_checks[0]
    has_welch = bool(result.pooled_norms) and result.statistic_name == "t"
    welch = ". Welch's form (equal_var=False, or --welch) allows for them" * has_welch
    return [
        Caution(
            np.isfinite(result.log_b01) & (number > 0) & (number >= _MANY * offered),
            "{number} of {offered} {unit}s dropped",
            " for missing data. The decision holds for the rest",
        ),
        Caution(
            np.isfinite(result.log_b01) & result.unequal_variances,
            "unequal variances",
            " in groups of unequal size. The test assumes one variance, so its decision and error "
            "probability cannot be trusted" + welch,
        ),
        Caution(
            np.isfinite(result.log_b01) & differ & np.logical_not(result.unequal_variances),
            "unequal variances",
            ". The test assumes one variance. At these group sizes that matters less, but its "
            "error probability is only approximate" + welch,
        ),
        Caution(
            result.pooled_contrasts > 1,
            "assumes sphericity",
            ", that is, equal variances for all differences between a subject's values. Without "
            "it the test rejects too often",
        ),
        Caution(
            result.opposite,
            "the data point the other way",
            " from H1. A one-sided test cannot find an effect on that side",
        ),
        Caution(
            result.accepted & (result.pvalue < _POOR_FIT),
            f"p < {_POOR_FIT} against H0",
            ". H0 is accepted only because the prior under H1 expects effects unlike the one seen. "
            "If an effect of this size matters, use a prior that allows for it",
        ),
    ]


def _stated(caution: Caution, result: Inference, index: tuple[int, ...]) -> str:
    if "{" not in caution.fact:
        return caution.fact
    *counts, unit = result.dropped
    number, offered = (int(np.broadcast_to(x, np.shape(result.log_b01))[index]) for x in counts)
    return caution.fact.format(number=number, offered=offered, unit=unit)

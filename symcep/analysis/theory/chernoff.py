"""How fast the no-decision region vanishes when both hypotheses are simple."""

from collections.abc import Callable

import numpy as np
from scipy import special

from symcep.analysis.theory.modules import ModelLike
from symcep.analysis.theory.study import Study
from symcep.runtime import Floats, find_root, local_maxima, log_integrals

_MOST_OUTCOMES = 10_000_000
_TAIL = 1e-30


def chernoff_rate(model: ModelLike, /, **design: float) -> float:
    """I = −log min over t of ∫ m0^t m1^(1−t), the information of Chernoff (1952).

    Over N independent copies of this design, the chance of no decision falls like exp(−N·I).
    """
    study = Study.single(model, design)
    if study.info.null_averaged or study.info.alternative_averaged:
        raise ValueError(
            f"{study.info.name} averages over a prior, so no decision is not exponentially rare; "
            "a Chernoff rate needs two simple hypotheses"
        )
    if study.info.discrete:
        return max(-_least_log_sum(study), 0.0)
    return max(local_maxima(_exponent(study), 0, 1, near=0.5, reach=2)[0].height, 0.0)


def _spans(study: Study, tail: float) -> Floats:
    return np.append(study.central_interval("H0", tail), study.central_interval("H1", tail))


def _least_log_sum(study: Study) -> float:
    """log E1[B^t] is convex in t, so it is least where its slope is 0."""
    if not np.ptp(ends := _spans(study, _TAIL)) < _MOST_OUTCOMES:
        raise ValueError(f"the statistic has more than {_MOST_OUTCOMES:,} likely outcomes")
    outcomes = np.arange(ends.min(), ends.max() + 1)
    log_b01 = np.asarray(study.log_b01(outcomes))
    if not (shared := np.isfinite(log_b01)).any():
        return -np.inf
    log_m1, log_b01 = study.log_m1(outcomes[shared]), log_b01[shared]
    t = find_root(lambda t: special.softmax(log_m1 + t * log_b01) @ log_b01, 0.0, 1.0, 0.5, 0.25)
    return float(special.logsumexp(log_m1 + t * log_b01))


def _exponent(study: Study) -> Callable[[Floats], Floats]:
    """−log ∫ m0^t m1^(1−t). At the best t the mass lies about B = 1, and it ends at B = 0 or ∞."""
    regions = study.region(0), study.region(1), study.region_below(np.inf)
    cuts = [ends for region in regions for ends in (region.lower, region.upper)]
    edges = np.unique(np.concatenate([np.array(study.support()), _spans(study, 0.25), *cuts]))
    edges = edges[~np.isnan(edges), None]

    def log_f(x: Floats, t: Floats) -> Floats:
        return t * study.log_m0(x) + (1 - t) * study.log_m1(x)

    return lambda t: -np.logaddexp.reduce(log_integrals(log_f, edges, t))

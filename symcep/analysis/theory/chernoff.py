"""How fast the no-decision region vanishes when both hypotheses are simple."""

import numpy as np
from scipy import special

from symcep.analysis.theory.curves import Curve
from symcep.analysis.theory.modules import ModelLike
from symcep.analysis.theory.peaks import root
from symcep.analysis.theory.quantiles import spans
from symcep.analysis.theory.study import Study
from symcep.runtime import Floats, Real

_MOST_OUTCOMES = 10_000_000
_TAIL = 1e-30
_MOST_ROUNDS = 20
# A quadrature rule still serves when the log of its integrand is tilted by this much.
_SMALL_TILT = 4


def chernoff_rate(model: ModelLike, /, **design: float) -> float:
    """I = −log min over t of ∫ m0^t m1^(1−t).

    Over N independent copies of this design, the chance of no decision falls like exp(−N·I).
    """
    study = Study.single(model, design)
    if study.info.null_averaged or study.info.alternative_averaged:
        raise ValueError(
            f"{study.info.name} averages over a prior, so no decision is not exponentially rare; "
            "a Chernoff rate needs two simple hypotheses"
        )
    discrete, t = study.info.discrete, 0.5
    tail = _TAIL if discrete else 0.25
    marks = np.concatenate([spans(study, "H0", tail), spans(study, "H1", tail)]).ravel()
    # The integrand moves with t, so the quadrature is laid out again until it stays where it was.
    for _ in range(_MOST_ROUNDS):
        points, log_weights = _outcomes(marks) if discrete else _nodes(study, t, marks)
        log_masses, log_b01 = study.log_m1(points) + log_weights, study.log_b01(points)
        shared = np.isfinite(log_b01)
        if not shared.any():
            return np.inf
        before, (t, least) = t, _minimum(log_masses[shared], log_b01[shared])
        if discrete or abs(t - before) * np.ptp(log_b01[shared]) < _SMALL_TILT:
            return max(-least, 0.0)
    raise ValueError(f"the Chernoff integral of {study.info.name} does not settle at this design")


def _minimum(log_masses: Floats, log_b01: Floats) -> tuple[float, float]:
    """The t in [0, 1] at which the convex log E1[B^t] is least, and that value."""
    t = root(lambda t: float(special.softmax(log_masses + t * log_b01) @ log_b01), 0, 1)
    return t, float(special.logsumexp(log_masses + t * log_b01))


def _outcomes(ends: Floats) -> tuple[Floats, Real]:
    if not np.ptp(ends) < _MOST_OUTCOMES:
        raise ValueError(f"the statistic has more than {_MOST_OUTCOMES:,} likely outcomes")
    return np.arange(ends.min(), ends.max() + 1), 0.0


def _nodes(study: Study, t: float, landmarks: Floats) -> tuple[Floats, Real]:
    t = min(max(t, 1e-9), 1 - 1e-9)
    lower, upper = study.support()
    return Curve(
        lambda x: t * study.log_m0(x) + (1 - t) * study.log_m1(x), lower, upper, landmarks
    ).nodes

"""Simulation of the claim that the reported errors are the long-run conditional error rates.

Trials are grouped by U = min(F1(B), 1 − F0(B)), which carries the same information as S and also
serves when B has atoms. A value of U pairs a value of B that rejects with one that accepts.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from symcep.verify.quadrature import Floats
from symcep.verify.trial import Design

_BANDS = (0.01, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4)
# Beyond these values B is not a double, and all such trials are spread out like one atom.
_LOG_LIMIT = 690.0
_NODES = 80

Call = Callable[[str, Floats], Floats]


@dataclass(frozen=True)
class ErrorBand:
    """Trials under one hypothesis, with neighbouring values of the conditioning statistic.

    Attributes:
        lowest: The least error probability that a wrong decision would have reported here.
        reported: The mean of those error probabilities.
        observed: The share of the trials in which the decision was wrong.
    """

    hypothesis: int
    trials: int
    lowest: float
    highest: float
    reported: float
    observed: float

    @property
    def standard_error(self) -> float:
        return float(np.sqrt(self.reported * (1 - self.reported) / self.trials))

    @property
    def agrees(self) -> bool:
        """Within five standard errors, and a few trials more for the sake of tiny rates."""
        return abs(self.observed - self.reported) <= 5 * self.standard_error + 3 / self.trials


def error_rates(trial: Design, draws: int, rng: np.random.Generator) -> Iterator[ErrorBand]:
    """Simulate `draws` statistics under each hypothesis, and test them with the module."""
    critical = trial.module.critical(**trial.keywords)
    with np.errstate(all="ignore"):
        drawn = [trial.simulate(index, draws, rng) for index in (0, 1)]
    results = [trial.module.test(statistics, **trial.keywords) for statistics in drawn]
    call = _law_of_b(trial, np.concatenate([result.log_b01 for result in results]))
    for index, result in enumerate(results):
        u = _conditioning_value(
            call, result.log_b01, trial.has_atoms and not trial.law_is_slow, rng
        )
        paired = u < critical.u_star
        wrong = (result.accepted if index else result.rejected)[paired]
        partners = call("sf0_inverse" if index else "cdf1_inverse", u[paired])
        with np.errstate(divide="ignore"):
            reports = expit(-np.log(partners) if index else np.log(partners))
        reports = np.where(wrong, result.error_probability[paired], reports)
        # The boundary atom makes no decision, and so no report.
        decides = (
            partners >= critical.a * (1 - 1e-9) if index else partners <= critical.r * (1 + 1e-9)
        )
        bands = np.digitize(reports.round(9), _BANDS)
        for band in np.unique(bands[decides]):
            members = decides & (bands == band)
            shown, rate = reports[members], wrong[members].mean()
            yield ErrorBand(index, len(shown), shown.min(), shown.max(), shown.mean(), rate)


def _law_of_b(trial: Design, log_b: Floats) -> Call:
    """The module's cdf1, sf0 and their inverses; from a table, if they are slow or only bounded."""
    if not trial.law_is_slow:
        return trial.call
    nodes = np.unique(np.quantile(log_b.clip(-_LOG_LIMIT, _LOG_LIMIT), np.linspace(0, 1, _NODES)))
    table = {name: trial.tail(name, np.exp(nodes)) for name in ("cdf1", "sf0")}

    def call(function: str, at: Floats) -> Floats:
        if function in table:
            return np.asarray(np.interp(np.log(at), nodes, table[function]))
        order = slice(None, None, 1 if function == "cdf1_inverse" else -1)
        return np.asarray(
            np.exp(np.interp(at, table[function.removesuffix("_inverse")][order], nodes[order]))
        )

    return call


def _conditioning_value(call: Call, log_b: Floats, atoms: bool, rng: np.random.Generator) -> Floats:
    """U for each trial, with each atom spread evenly over the jump that it makes."""
    distinct, which = np.unique(np.clip(log_b, -_LOG_LIMIT, _LOG_LIMIT), return_inverse=True)
    b, small = np.exp(distinct), distinct <= 1e-12
    start = np.concatenate([call("cdf1", b[small]), call("sf0", b[~small])])
    end = start.copy()
    if atoms:
        below = b * (1 - 1e-9)
        end = np.concatenate([call("cdf1", below[small]), call("sf0", below[~small])])
    end[distinct == -_LOG_LIMIT] = 0
    end[distinct == _LOG_LIMIT] = 0
    spread: Floats = start[which] + rng.random(len(log_b)) * (end - start)[which]
    return spread

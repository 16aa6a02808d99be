"""The outcome of a test."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from symcep.runtime.arrays import Batch, Mask
from symcep.runtime.batches import blocks_of, quiet_exp
from symcep.runtime.critical import Critical
from symcep.runtime.designs import Info, Values, as_numbers, common_shape, insist
from symcep.runtime.fields import computed_once

_DECISIONS = np.array(["no decision", "reject", "accept"], dtype=object)
_SIGNS = np.array([np.nan, 1.0, -1.0])
_FIELDS = ("statistic", "log_b01", "r", "a", "decision", "error_probability")


class _Source(Protocol):
    """What a result asks of its model when a costly field is read."""

    @property
    def info(self) -> Info: ...

    def critical(self, prior_odds10: Any, loss_ratio: Any, given: Values) -> Critical: ...

    def pvalue(self, statistic: Batch, level: Batch, given: Values) -> Batch: ...


def checked_odds(name: str, value: object) -> Batch:
    """Prior odds or a loss ratio, as a float or an array."""
    if type(value) is float and 0 < value < np.inf:
        return value
    number = as_numbers(name, value)
    insist((number > 0) & (number < np.inf), name, number, "positive and finite")
    return number


def _entries(table: NDArray[Any], places: int | NDArray[np.int8]) -> Any:
    """`table[places]`. In blocks, small integers are not first widened all at once."""
    if not isinstance(places, np.ndarray):
        return table[places]
    flat, found = places.ravel(), np.empty(places.size, table.dtype)
    for part in blocks_of(places.size):
        table.take(flat[part], out=found[part], mode="wrap")
    return found.reshape(places.shape)


def _logistic(log_odds: Batch) -> Batch:
    """The probability with these log odds. An array is overwritten, which is much quicker."""
    if not isinstance(log_odds, np.ndarray):
        return special.expit(log_odds)
    with np.errstate(over="ignore", under="ignore"):
        np.exp(np.negative(log_odds, out=log_odds), out=log_odds)
        log_odds += 1
        return np.reciprocal(log_odds, out=log_odds)


class Result:
    """A test's Bayes factor, decision and conditional error probability.

    Scalar arguments give scalars, and arrays give arrays. All but `statistic` and `log_b01` is
    computed when first read. A NaN statistic gives NaN and "no decision".

    Attributes:
        statistic: The observed statistic.
        log_b01: The natural logarithm of B = m0/m1, the Bayes factor for H0.
        design: The design parameters, with their defaults filled in.
        prior_odds10: ρ, the prior odds for H1 that the test was built with.
        loss_ratio: ℓ, the loss of a wrong acceptance over that of a wrong rejection.
    """

    def __init__(
        self,
        source: _Source,
        statistic: Batch,
        log_b01: Batch,
        design: Values,
        prior_odds10: Batch,
        loss_ratio: Batch,
    ) -> None:
        self._source, self._observed = source, statistic
        self.statistic, self.log_b01, self.design = statistic, log_b01, design
        self.prior_odds10, self.loss_ratio = prior_odds10, loss_ratio

    @property
    def info(self) -> Info:
        """The model's description."""
        return self._source.info

    @property
    def null_averaged(self) -> bool:
        """Whether H0 is composite, so that the Type I error is an average over its prior."""
        return self.info.null_averaged

    @computed_once
    def b01(self) -> Batch:
        """B, the Bayes factor for H0."""
        return quiet_exp(self.log_b01)

    @computed_once
    def log_bf10(self) -> Batch:
        """The natural logarithm of 1/B."""
        return -self.log_b01

    @computed_once
    def bf10(self) -> Batch:
        """1/B, the Bayes factor for H1."""
        return quiet_exp(-self.log_b01)

    @computed_once
    def critical(self) -> Critical:
        """The critical values and regions, in the shape of the design alone."""
        return self._source.critical(self.prior_odds10, self.loss_ratio, self.design)

    @computed_once
    def r(self) -> Batch:
        """The largest value of B that rejects."""
        return self._for_each(self.critical.r)

    @computed_once
    def a(self) -> Batch:
        """The smallest value of B that accepts."""
        return self._for_each(self.critical.a)

    @property
    def bounded(self) -> Mask:
        """Whether `r`, `a` and `pvalue` are bounds. The error probability is exact in any case."""
        return self.critical.bounded

    @computed_once
    def rejected(self) -> Mask:
        """Whether H0 is rejected."""
        return self._decided[0]

    @computed_once
    def accepted(self) -> Mask:
        """Whether H0 is accepted."""
        return self._decided[1]

    @computed_once
    def decision(self) -> str | NDArray[np.object_]:
        """One of "reject", "no decision" and "accept", or an array of them."""
        words: str | NDArray[np.object_] = _entries(_DECISIONS, self._verdict)
        return words

    @computed_once
    def error_probability(self) -> Batch:
        """B/(B + ρ) on rejecting, ρ/(B + ρ) on accepting, and NaN for no decision."""
        return _logistic(self._log_odds_wrong())

    @computed_once
    def log_error_probability(self) -> Batch:
        """The natural logarithm of `error_probability`, which does not underflow."""
        return special.log_expit(self._log_odds_wrong())

    @computed_once
    def pvalue(self) -> Batch:
        """The probability under H0 of a B at most as large as the observed one."""
        return self._source.pvalue(self._observed, self.log_b01, self.design)

    def posterior_null(self, prior_odds10: ArrayLike | None = None) -> Batch:
        """Pr(H0 | data) at these prior odds for H1; by default, at the test's own."""
        odds = self.prior_odds10 if prior_odds10 is None else prior_odds10
        odds = checked_odds("prior_odds10", odds)
        common_shape({"the result": self.log_b01, "prior_odds10": odds})
        return _logistic(self.log_b01 - np.log(odds))

    @computed_once
    def _decided(self) -> tuple[Mask, Mask]:
        return self.critical.decide(self._observed, self.log_b01)

    @computed_once
    def _verdict(self) -> int | NDArray[np.int8]:
        """The decision's place in `_DECISIONS`."""
        rejected, accepted = self.rejected, self.accepted
        if isinstance(rejected, np.ndarray) and isinstance(accepted, np.ndarray):
            return rejected.view(np.int8) + np.int8(2) * accepted.view(np.int8)
        return 1 if rejected else 2 if accepted else 0

    def _log_odds_wrong(self) -> Batch:
        """The posterior log odds that the decision is wrong."""
        log_odds: Batch = _entries(_SIGNS, self._verdict)
        if type(self.prior_odds10) is float and self.prior_odds10 == 1:
            log_odds *= self.log_b01
        else:
            log_odds *= self.log_b01 - np.log(self.prior_odds10)
        return log_odds

    def _for_each(self, value: Batch) -> Batch:
        scalar = not isinstance(self.log_b01, np.ndarray)
        return value if scalar else np.broadcast_to(value, np.shape(self.log_b01))

    def __repr__(self) -> str:
        fields = [f"{name}={_shown(getattr(self, name))}" for name in _FIELDS]
        if np.any(self.bounded):
            fields.append("r_and_a='bounds'")
        if self.null_averaged:
            fields.append("type_i_error='averaged over the prior under H0'")
        return f"{type(self).__name__}({', '.join(fields)})"


def _shown(value: object) -> str:
    if isinstance(value, np.ndarray):
        return np.array2string(value, precision=6, threshold=8, separator=", ")
    return repr(value) if isinstance(value, str) else f"{value:.6g}"

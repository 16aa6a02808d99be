"""The law of the tested parameter under H1, given the statistic."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from symcep.runtime.arrays import Batch
from symcep.runtime.batches import (
    INF,
    NAN,
    anywhere,
    apply_where,
    blockwise,
    quiet_exp,
    where,
)
from symcep.runtime.designs import (
    DesignFormula,
    Values,
    as_batch,
    as_numbers,
    as_shaped,
    checked_probability,
    common_shape,
    show_values,
)
from symcep.runtime.extended import nearest
from symcep.runtime.formulas.arithmetic import DOUBLE_ARITHMETIC
from symcep.runtime.formulas.evaluation import AccuracyError
from symcep.runtime.formulas.kernel import Kernel
from symcep.runtime.laws import Law, Setting, log_mass
from symcep.runtime.roots import find_root
from symcep.runtime.statistic import log_density_at

# The statistic's key among the values that a posterior's formulas take. No keyword has a space.
STATISTIC = "the statistic"

_Quantity: TypeAlias = Callable[..., Batch]


@dataclass(frozen=True)
class PosteriorLaw:
    """A model's posterior. Its formulas take the statistic, as `STATISTIC`, and then the design.

    Attributes:
        law: Takes the parameter before those.
        mean: None if the derivation could not tell whether there is one.
        mean_may_be_undefined: Whether NaN is a value of `mean`, and not a failure.
        landmarks: A staged function that gives a list of hints as to where the mass lies.
    """

    law: Law
    limits: tuple[DesignFormula, DesignFormula]
    mean: Kernel | None
    mean_may_be_undefined: bool = False
    landmarks: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        for kernel in (self.law.log_density, self.law.log_cdf, self.law.log_sf):
            kernel.breakpoints = self.landmarks_at

    def landmarks_at(self, values: Sequence[Batch]) -> list[Any]:
        """The landmarks, given the statistic and the design."""
        t, *design = (np.asarray(value)[()] for value in values)
        with np.errstate(all="ignore"):
            points = self.landmarks(DOUBLE_ARITHMETIC, *design)(t) if self.landmarks else []
        return [np.asarray(point, dtype=float)[()] for point in points]


class Posterior:
    """The tested parameter's law under H1, with the methods of a frozen law in `scipy.stats`.

    Their arguments broadcast with the statistic and the design.
    """

    def __init__(
        self,
        formulas: PosteriorLaw,
        values: Values,
        remake: tuple[Callable[..., "Posterior"], tuple[Any, ...]],
    ) -> None:
        self._formulas, self._values, self._remake = formulas, values, remake
        self._shape = common_shape(values)
        self._limits = [limit(values) for limit in formulas.limits]

    def __reduce__(self) -> tuple[Any, ...]:
        return self._remake

    def __repr__(self) -> str:
        return f"Posterior({f'shape {self._shape}' if self._shape else show_values(self._values)})"

    def pdf(self, x: ArrayLike) -> Batch:
        """The density."""
        return quiet_exp(self.logpdf(x))

    def logpdf(self, x: ArrayLike) -> Batch:
        """The natural logarithm of the density."""
        return self._apply(log_density_at, as_numbers("the effect", x))

    def cdf(self, x: ArrayLike) -> Batch:
        """The probability of a value at most x."""
        return quiet_exp(self.logcdf(x))

    def logcdf(self, x: ArrayLike) -> Batch:
        """The natural logarithm of `cdf`."""
        return self._apply(_log_tail, as_numbers("the effect", x), -1.0)

    def sf(self, x: ArrayLike) -> Batch:
        """The probability of a value above x."""
        return quiet_exp(self.logsf(x))

    def logsf(self, x: ArrayLike) -> Batch:
        """The natural logarithm of `sf`."""
        return self._apply(_log_tail, as_numbers("the effect", x), 1.0)

    def ppf(self, q: ArrayLike) -> Batch:
        """The quantile with probability q below it."""
        return self._quantile(checked_probability(q), -1.0)

    def isf(self, q: ArrayLike) -> Batch:
        """The quantile with probability q above it."""
        return self._quantile(checked_probability(q), 1.0)

    def median(self) -> Batch:
        """The median."""
        return self.ppf(0.5)

    def interval(self, confidence: ArrayLike) -> tuple[Batch, Batch]:
        """The credible interval with this probability, and equal tails."""
        tail = (1 - checked_probability(confidence, "the confidence")) / 2
        return self.ppf(tail), self.isf(tail)

    def support(self) -> tuple[Batch, Batch]:
        """The limits of the parameter."""
        lower, upper = (as_shaped(as_batch(end, self._shape), self._shape) for end in self._limits)
        return np.copy(lower)[()], np.copy(upper)[()]

    def mean(self) -> Batch:
        """The mean, which is infinite or NaN where its integral diverges."""
        if self._formulas.mean is None:
            raise ValueError(
                "the posterior mean is not known to exist for this model: use `median`"
            )
        found, t = self._formulas.mean(*self._values.values()), self._values[STATISTIC]
        if not self._formulas.mean_may_be_undefined:
            self._refuse_lost("mean", (found != found) & (t == t))
        return found

    def _apply(self, quantity: _Quantity, *arguments: Batch) -> Batch:
        """`quantity(law, setting, *arguments)`, for flat batches of them all."""
        shape = common_shape({"the argument": arguments[0], **self._values})
        design = tuple(as_batch(value, shape) for value in self._values.values())
        lower, upper, *flat = (as_batch(value, shape) for value in (*self._limits, *arguments))
        setting = Setting(design, lower, upper, discrete=False)
        given = (design[0] == design[0]) & (flat[0] == flat[0])
        with np.errstate(all="ignore"):
            found = apply_where(given, NAN, blockwise, quantity, self._formulas.law, setting, *flat)
        return as_shaped(found, shape)

    def _quantile(self, probability: Batch, side: float) -> Batch:
        landmarks = self._formulas.landmarks_at([*self._values.values()])
        # Only the smaller tail has the digits to solve for, and 1 − q is exact above ½.
        large = probability > 0.5
        smaller, sides = where(large, 1 - probability, probability), where(large, -side, side)
        found, t = self._apply(_tail_quantile, smaller, sides, *landmarks), self._values[STATISTIC]
        self._refuse_lost("quantile", (found != found) & (t == t) & (smaller == smaller))
        return found

    def _refuse_lost(self, name: str, lost: Any) -> None:
        if anywhere(lost):
            shown = show_values(self._values, lost)
            raise AccuracyError(f"the posterior {name} cannot be computed at {shown}")


def _log_tail(law: Law, setting: Setting, x: Batch, side: Batch) -> Batch:
    """The log probability below x (side −1) or above it (1)."""
    low = where((side > 0) & (x > setting.start), x, setting.start)
    high = where((side < 0) & (x < setting.end), x, setting.end)
    return nearest(log_mass(law, setting, [(low, high)]))


def _tail_quantile(
    law: Law, setting: Setting, probability: Batch, side: Batch, *landmarks: Batch
) -> Batch:
    """The point that cuts off a tail with this probability."""
    end = where(side > 0, setting.end, setting.start) + 0 * probability
    arguments = (law, setting, np.log(probability), side, landmarks)
    return apply_where(probability > 0, end, _solved, *arguments)


def _solved(
    law: Law, setting: Setting, level: Batch, side: Batch, landmarks: tuple[Batch, ...]
) -> Batch:
    def residual(x: Batch, setting: Setting, level: Batch, side: Batch) -> Batch:
        return side * (level - _log_tail(law, setting, x, side))

    guess, step = _start(law, setting, landmarks)
    return find_root(residual, setting.start, setting.end, guess, step, (setting, level, side))


def _start(law: Law, setting: Setting, landmarks: Sequence[Batch]) -> tuple[Batch, Batch]:
    """The landmark with the highest density, and the width that such a density suggests."""
    lower, upper = setting.start, setting.end
    best = where(upper < INF, upper - 1 - np.abs(upper), 0.0)
    best = where(
        lower > -INF, where(upper < INF, lower / 2 + upper / 2, lower + 1 + np.abs(lower)), best
    )
    height: Batch = -INF
    for point in landmarks:
        inside = (lower < point) & (point < upper)
        found = apply_where(inside, -INF, Setting.attempt, setting, law.log_density, point)
        best, height = where(found > height, point, best), where(found > height, found, height)
    width, size = np.exp(-height), np.abs(best) + 1
    return best, where((width > 0) & (width < size), width, size)

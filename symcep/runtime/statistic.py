"""The statistic: its range, its laws as callers ask for them, and its value for raw data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from symcep.runtime.arrays import Batch, Floats, Mask
from symcep.runtime.batches import INF, anywhere, apply_where, clamp, where
from symcep.runtime.designs import (
    Condition,
    DesignFormula,
    Info,
    Values,
    as_numbers,
    checked_design,
    common_shape,
    show_values,
)
from symcep.runtime.extended import absolute, nearest
from symcep.runtime.formulas.kernel import Kernel
from symcep.runtime.laws import Law, Setting, log_mass


@dataclass(frozen=True)
class Effect:
    """The tested parameter. `law` takes it after the design, and `log_prior` before.

    Attributes:
        limits: Those of its prior under H1.
        conditions: What it must meet, under the key `Info.effect`, for `law` to be a law.
    """

    law: Law
    limits: tuple[DesignFormula, DesignFormula]
    conditions: Sequence[Condition] = ()
    log_prior: Kernel | None = None
    null_value: DesignFormula | None = None


@dataclass(frozen=True)
class Reduction:
    """The statistic as the sum, maximum or minimum of `term(observation, *design)`.

    Attributes:
        limits: Those of one observation.
        size_parameter: The design parameter that is the number of observations, if one is.
        sample: Which sample it is of, where a vector statistic has several.
    """

    term: Kernel
    operation: Literal["sum", "max", "min"]
    limits: tuple[DesignFormula, DesignFormula]
    discrete: bool
    size: DesignFormula
    size_parameter: str | None = None
    sample: int = 0

    def apply(
        self, info: Info, observations: object, axis: int, given: Values, *earlier: Batch
    ) -> Batch:
        """The statistic of the observations along `axis`. `term` may take `earlier` components."""
        sample = np.moveaxis(np.atleast_1d(as_numbers("the observations", observations)), axis, -1)
        count = sample.shape[-1]
        if self.size_parameter:
            given = {self.size_parameter: count, **given}
        values = checked_design(info, given)
        size = self.size(values)
        if anywhere(size != count):
            shown = show_values({"size": size}, size != count)
            raise ValueError(f"there are {count} observations, but the design has {shown}")
        values = {name: np.expand_dims(value, -1) for name, value in values.items()}
        common_shape({"the observations": sample, **values})
        lower, upper = (limit(values) for limit in self.limits)
        check_range("observation", sample, lower, upper, self.discrete)
        combine: Callable[..., Batch] = getattr(np, self.operation)
        others = (np.expand_dims(component, -1) for component in earlier)
        return combine(self.term(sample, *values.values(), *others), axis=-1)


def check_range(name: str, t: Batch, lower: Batch, upper: Batch, discrete: bool) -> None:
    """Raise a `ValueError` if a value other than NaN is one that the variable cannot take."""
    if type(t) is float and type(lower) is float and type(upper) is float:
        if lower < t < upper and (not discrete or t.is_integer()):
            return
    elif _plainly_inside(np.asarray(t), lower, upper) and not (discrete and _has_fraction(t)):
        return
    faults: tuple[tuple[Mask, str, Values], ...] = (
        (absolute(t) == INF, "must be finite", {}),
        (t < lower, "is below its range", {"the least possible": lower}),
        (t > upper, "is above its range", {"the greatest possible": upper}),
        (discrete and np.floor(t) < t, "must be a whole number", {}),
    )
    for found, fault, limit in faults:
        if anywhere(found):
            raise ValueError(f"the {name} {fault}: {show_values({'value': t, **limit}, found)}")


def _plainly_inside(t: Floats, lower: Batch, upper: Batch) -> bool:
    """Whether all is finite and in range, from the extremes alone. No may be wrong."""
    if not t.size or np.ndim(lower + upper):
        return False
    least, most = t.min(), t.max()
    return bool(lower <= least and most <= upper and least > -INF and most < INF)


def _has_fraction(t: Batch) -> bool:
    return anywhere(np.floor(t) != t)


def log_density_at(law: Law, setting: Setting, t: Batch) -> Batch:
    """The log density, which is −∞ where the statistic cannot be."""
    possible = (setting.start + setting.discrete <= t) & (t <= setting.end) & (absolute(t) < INF)
    if setting.discrete:
        possible = possible & (np.floor(t) == t)
    return apply_where(possible, where(t == t, -INF, t), Setting.at, setting, law.log_density, t)


def cdf_at(law: Law, setting: Setting, t: Batch) -> Batch:
    """P(T ≤ t)."""
    return probability_of(law, setting, ((setting.start, t),))


def sf_at(law: Law, setting: Setting, t: Batch) -> Batch:
    """P(T > t)."""
    return probability_of(law, setting, ((t, setting.end),))


def probability_of(law: Law, setting: Setting, intervals: tuple[tuple[Batch, Batch], ...]) -> Batch:
    """The probability of disjoint intervals (low, high], which may reach beyond the range."""

    def within(t: Batch) -> Batch:
        return clamp(np.floor(t) if setting.discrete else t, setting.start, setting.end)

    inside = [(within(low), within(high)) for low, high in intervals]
    return np.exp(nearest(log_mass(law, setting, inside)))

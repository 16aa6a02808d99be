"""A model's domain: the designs that callers give, checked and remembered."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from symcep.runtime.arrays import Batch
from symcep.runtime.designs import (
    DesignFormula,
    Info,
    Values,
    as_batch,
    checked_design,
    common_shape,
)
from symcep.runtime.laws import Setting

DESIGNS_KEPT = 256
_HASHABLE_SEQUENCES = (tuple, range)


class Checked(NamedTuple):
    """Checked design parameters, their common shape, and the limits of the statistic."""

    values: dict[str, Batch]
    shape: tuple[int, ...]
    lower: Batch
    upper: Batch

    def shape_with(self, others: Values) -> tuple[int, ...]:
        """The shape that the design and other arguments broadcast to."""
        return common_shape({**others, **self.values} if self.shape else others)

    def batches(self, shape: tuple[int, ...]) -> tuple[Batch, ...]:
        """The parameters, broadcast to a shape."""
        if not self.shape:
            return tuple(self.values.values())
        return tuple(as_batch(value, shape) for value in self.values.values())

    def spread(self, value: Batch) -> Batch:
        """A value that depends on the design, in the design's shape."""
        return value + np.zeros(self.shape)


class Domain:
    """Checks designs. `support` gives the statistic's limits."""

    def __init__(self, info: Info, support: tuple[DesignFormula, DesignFormula]) -> None:
        self._info, self._support = info, support
        self._names = tuple(parameter.name for parameter in info.parameters)
        self._seen = lru_cache(DESIGNS_KEPT)(self._single)

    def checked(self, given: Values) -> Checked:
        """The design for a caller's keywords."""
        try:
            return self._seen(*given.items())
        except TypeError:  # several designs, which are not cached
            pass
        return self._new(given)

    def named(self, batches: tuple[Batch, ...]) -> dict[str, Batch]:
        """The design parameters among the batches, which may end with an effect."""
        return dict(zip(self._names, batches, strict=False))

    def setting(self, batches: tuple[Batch, ...]) -> Setting:
        """The batches with the statistic's range."""
        values, discrete = self.named(batches), self._info.discrete
        lower, upper = self._support[0](values), self._support[1](values)
        return Setting(batches, np.float64(lower) - discrete, np.float64(upper), discrete)

    def _single(self, *pairs: tuple[str, object]) -> Checked:
        for _, value in pairs:
            if isinstance(value, _HASHABLE_SEQUENCES):
                raise TypeError("a sequence of designs is too large to keep")
        return self._new(dict(pairs))

    def _new(self, given: Values) -> Checked:
        values = checked_design(self._info, given)
        lower, upper = self._support[0](values), self._support[1](values)
        return Checked(values, common_shape(values), lower, upper)

"""From what the caller passed, as SciPy takes it, to one summary per test."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from symcep.analysis.data.checks import (
    TOO_LARGE,
    Faults,
    Floats,
    all_true,
    is_masked,
    numbers,
    require_choice,
)
from symcep.analysis.data.moments import Moments, moments
from symcep.runtime import anywhere


class Sampler:
    """Applies SciPy's `axis`, `nan_policy` and `keepdims` to a test's samples."""

    def __init__(
        self, faults: Faults, axis: int | None, nan_policy: str, keepdims: bool = False
    ) -> None:
        require_choice("nan_policy", nan_policy, ("propagate", "omit", "raise"))
        if axis is not None and not isinstance(axis, (int, np.integer)):
            raise ValueError(f"axis must be an integer or None, not {axis!r}")
        self._faults = faults
        self._axis = axis
        self._nan_policy = nan_policy
        self._keepdims = keepdims
        self._ndim = 1

    def summaries(self, samples: Mapping[str, ArrayLike]) -> list[Moments]:
        """Return the moments of independent samples."""
        arrays = self.arrange(samples)
        return [
            self.screened(moments(array), [array], [sample])
            for array, sample in zip(arrays, samples.values(), strict=True)
        ]

    def arrange(self, samples: Mapping[str, ArrayLike], paired: bool = False) -> list[Floats]:
        """Return each sample with its observations on the last axis."""
        arrays = [observations(name, sample) for name, sample in samples.items()]
        self._ndim = max(1, *[array.ndim for array in arrays])
        if self._ndim == 2 and self._axis in (0, -2):
            _refuse_column_beside_vector(arrays)
        arrays = [self._observations_last(array) for array in arrays]
        if paired and arrays[0].shape[-1] != arrays[1].shape[-1]:
            sizes = " and ".join(str(array.shape[-1]) for array in arrays)
            raise ValueError(f"paired samples must have equal lengths, but have {sizes} values")
        if self._ndim > 1:
            try:
                np.broadcast_shapes(*(array.shape[:-1] for array in arrays))
            except ValueError:
                shapes = " and ".join(str(np.shape(sample)) for sample in samples.values())
                raise ValueError(f"samples of shapes {shapes} differ outside the axis") from None
        return arrays

    def screened(self, found: Moments, arrays: list[Floats], samples: list[ArrayLike]) -> Moments:
        """Shape the moments of arranged samples. Screen those if the moments hint at a fault."""
        if not all_true((found.size == arrays[0].shape[-1]) & (found.norm < np.inf)):
            for array, sample in zip(arrays, samples, strict=True):
                self.screen(array, sample)
            self._faults.refuse(self.shaped(~np.isfinite(found.norm)), TOO_LARGE)
        return Moments(*map(self.shaped, found)) if self._keepdims else found

    def screen(self, array: Floats, sample: ArrayLike) -> None:
        """Refuse infinities, and apply the policy for NaN. Masked values are always omitted."""
        self._faults.refuse(self.shaped(np.isinf(array).any(axis=-1)), "an observation is infinite")
        if self._nan_policy == "omit":
            return
        missing = np.isnan(array).any(axis=-1)
        if self._nan_policy == "raise" and anywhere(missing):
            raise ValueError("an observation is missing (NaN), and nan_policy is 'raise'")
        if not is_masked(sample):
            cause = "an observation is missing (NaN); nan_policy='omit' leaves it out"
            self._faults.flag(self.shaped(missing), cause)

    def shaped(self, values: Floats) -> Floats:
        """Give one value per test the shape of the result."""
        if not self._keepdims:
            return values
        if self._axis is None:
            return np.reshape(values, (1,) * self._ndim)
        return np.expand_dims(np.array(values, ndmin=self._ndim - 1), self._axis)

    def per_test(self, name: str, values: Floats) -> Floats:
        """Shape a null value. As in SciPy it may have the data's axes, with length 1 on `axis`."""
        if values.ndim == 0:
            return values
        if values.ndim >= self._ndim:
            values = self._observations_last(values)
            if values.shape[-1] != 1:
                raise ValueError(f"{name} must be one number per test, not one per observation")
            values = values[..., 0]
        return self.shaped(values)

    def _observations_last(self, array: Floats) -> Floats:
        if self._axis is None:
            return array.ravel()
        if not -self._ndim <= self._axis < self._ndim:
            raise ValueError(f"axis {self._axis} is out of range for {self._ndim}-dimensional data")
        if array.ndim < self._ndim:
            array = array.reshape((1,) * (self._ndim - array.ndim) + array.shape)
        return array if self._ndim == 1 else np.moveaxis(array, self._axis, -1)


def given_moments(
    faults: Faults, mean: ArrayLike, std: ArrayLike, nobs: ArrayLike, suffix: str = ""
) -> Moments:
    """Return the moments of a sample from its mean, standard deviation (ddof=1) and size."""
    size = faults.count("nobs" + suffix, nobs)
    origin = faults.require("mean" + suffix, mean)
    norm = faults.spread("std" + suffix, std) * np.sqrt(size - (size > 0))
    return Moments(size, origin, 0.0, norm)


def _refuse_column_beside_vector(arrays: list[Floats]) -> None:
    """Broadcasting would take each value of the vector for a sample of its own."""
    vectors = [array for array in arrays if array.ndim == 1 and array.size > 1]
    if vectors and all(array.shape[1] == 1 for array in arrays if array.ndim == 2):
        shapes = " and ".join(str(array.shape) for array in arrays)
        raise ValueError(f"samples of shapes {shapes} mix columns and vectors; ravel the columns")


def observations(name: str, sample: ArrayLike) -> Floats:
    """Return a sample as doubles, unless it holds integers whose differences doubles would blur."""
    array = numbers(name, sample)
    if getattr(getattr(sample, "dtype", None), "kind", "i") in "iuO" and array.size:
        highest, lowest = array.max(), array.min()
        size = max(highest, -lowest)
        narrow = size > 2**53 and highest - lowest < 2**-26 * size
        if narrow and np.any(np.asarray(sample).astype(object) != array.astype(object)):
            raise ValueError(f"{name} has integers that doubles would round; subtract an offset")
    return array

"""From observations to sizes, means and spreads, whatever their offset and scale."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from symcep.analysis.data.checks import Faults, Floats, any_true, numbers, require_choice

# Rows are taken in blocks of about this many values, which stay in the processor's cache.
_BLOCK = 1 << 15
# A root sum of squares within these limits met neither underflow nor overflow.
_SAFE_NORMS = (1e-140, 1e140)


class Moments(NamedTuple):
    """A sample's summary. Its mean is `origin + shift`, kept apart so that an offset cancels.

    Attributes:
        norm: The root of the sum of squared deviations from the mean.
    """

    size: Floats
    origin: Floats
    shift: Floats
    norm: Floats

    def above(self, origin: Floats | float, shift: Floats | float = 0.0) -> Floats:
        """Return the mean minus `origin + shift`."""
        return (self.origin - origin) + (self.shift - shift)


class Sampler:
    """Applies SciPy's `axis`, `nan_policy` and `keepdims` to a test's samples."""

    def __init__(
        self, faults: Faults, axis: int | None, nan_policy: str, keepdims: bool = False
    ) -> None:
        require_choice("nan_policy", nan_policy, ("propagate", "omit", "raise"))
        if axis is not None and not isinstance(axis, int | np.integer):
            raise ValueError(f"axis must be an integer or None, not {axis!r}")
        self._faults = faults
        self._axis = axis
        self._nan_policy = nan_policy
        self._keepdims = keepdims
        self._ndim = 1

    def arrange(self, samples: Mapping[str, ArrayLike], paired: bool = False) -> list[Floats]:
        """Return each sample with observations on the last axis, and NaN for each one omitted."""
        arrays = [observations(name, sample) for name, sample in samples.items()]
        self._ndim = max(1, *[array.ndim for array in arrays])
        arrays = [self._observations_last(array) for array in arrays]
        if paired and len({array.shape[-1] for array in arrays}) > 1:
            sizes = " and ".join(str(array.shape[-1]) for array in arrays)
            raise ValueError(f"paired samples must have equal lengths, but have {sizes} values")
        if self._ndim > 1:
            try:
                np.broadcast_shapes(*(array.shape[:-1] for array in arrays))
            except ValueError:
                shapes = " and ".join(str(np.shape(sample)) for sample in samples.values())
                raise ValueError(f"samples of shapes {shapes} differ outside the axis") from None
        clean = [
            self.screened(array, masked=hasattr(sample, "filled"))
            for array, sample in zip(arrays, samples.values(), strict=True)
        ]
        if paired and any(new is not old for new, old in zip(clean, arrays, strict=True)):
            incomplete = np.isnan(clean[0]) | np.isnan(clean[1])
            return [np.where(incomplete, np.nan, array) for array in clean]
        return clean

    def screened(self, array: Floats, masked: bool = False) -> Floats:
        """Refuse infinities, and apply the policy for NaN. Masked values are always omitted."""
        if np.isfinite(array).all():
            return array
        infinite, missing = np.isinf(array), np.isnan(array).any(axis=-1)
        self._faults.refuse(self.shaped(infinite.any(axis=-1)), "an observation is infinite")
        if self._nan_policy == "raise" and any_true(missing):
            raise ValueError("an observation is missing (NaN), and nan_policy is 'raise'")
        if self._nan_policy == "propagate" and not masked:
            cause = "an observation is missing (NaN); nan_policy='omit' leaves it out"
            self._faults.flag(self.shaped(missing), cause)
        return np.where(infinite, np.nan, array)

    def summaries(self, samples: Mapping[str, ArrayLike]) -> list[Moments]:
        """Return the moments of independent samples."""
        return [self.moments(array) for array in self.arrange(samples)]

    def moments(self, array: Floats) -> Moments:
        """Return the moments of an arranged sample, in the shape of the result."""
        found = _moments(array)
        return Moments(*map(self.shaped, found)) if self._keepdims else found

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


def given_moments(
    faults: Faults, mean: ArrayLike, std: ArrayLike, nobs: ArrayLike, suffix: str = ""
) -> Moments:
    """Return the moments of a sample from its mean, standard deviation (ddof=1) and size."""
    size = faults.count(f"nobs{suffix}", nobs)
    origin = faults.require(f"mean{suffix}", mean)
    norm = faults.spread(f"std{suffix}", std) * np.sqrt(np.maximum(size - 1, 0))
    return Moments(size, origin, np.zeros(()), norm)


def centred(array: Floats) -> tuple[Floats, Moments]:
    """Return deviations from the mean along the last axis, 0 where omitted, and the moments."""
    if array.shape[-1] == 0:
        array = np.full((*array.shape[:-1], 1), np.nan)
    size, origin = np.float64(array.shape[-1]), array[..., 0]
    # Subtracting an observation is exact when the offset is huge, and leaves a constant sample 0.
    deviations = array - origin[..., None]
    total = _sum(deviations)
    if any_true(total != total):
        missing = np.isnan(array)
        size = size - missing.sum(axis=-1)
        origin = np.take_along_axis(array, missing.argmin(axis=-1)[..., None], axis=-1)[..., 0]
        deviations = np.where(missing, 0.0, array - origin[..., None])
        shift = _sum(deviations) / np.maximum(size, 1)
        np.subtract(deviations, shift[..., None], out=deviations, where=~missing)
    else:
        shift = total / size
        deviations -= shift[..., None]
    return deviations, Moments(size, origin[()], shift, norm(deviations))


def norm(array: Floats) -> Floats:
    """Return the Euclidean length along the last axis, also where squares leave the range."""
    length: Floats = np.sqrt(np.einsum("...i,...i->...", array, array))
    if any_true((length < _SAFE_NORMS[0]) | (length > _SAFE_NORMS[1])):
        _, exponent = np.frexp(np.abs(array).max(axis=-1))
        scaled = np.ldexp(array, -exponent[..., None])
        length = np.ldexp(np.sqrt(np.einsum("...i,...i->...", scaled, scaled)), exponent)
    return length


def _sum(array: Floats) -> Floats:
    # einsum is several times faster than sum on many short rows.
    return np.einsum("...i->...", array) if array.ndim > 1 else np.add.reduce(array)


def _moments(array: Floats) -> Moments:
    if array.size <= _BLOCK:
        return centred(array)[1]
    if array.ndim == 1:
        return _pooled([_moments(array[i : i + _BLOCK]) for i in range(0, len(array), _BLOCK)])
    rows = array.reshape(-1, array.shape[-1])
    # Where the tests, not the observations, are adjacent in memory, a block must be wide too.
    step = max(_BLOCK // rows.shape[1], 1 if rows.strides[1] == rows.itemsize else 256)
    found = np.empty((len(Moments._fields), len(rows)))
    for start in range(0, len(rows), step):
        block = slice(start, start + step)
        for target, values in zip(found, centred(rows[block])[1], strict=True):
            target[block] = values
    size, *others = found.reshape(-1, *array.shape[:-1])
    # One size for all rows is one design, which the generated modules solve once.
    return Moments(size.flat[0] if size.min() == size.max() else size, *others)


def _pooled(parts: list[Moments]) -> Moments:
    """Return the moments of a sample from those of its parts."""
    each = Moments(*np.array([part for part in parts if part.size] or parts).T)
    size, means = each.size.sum(), each.above(each.origin[0])
    shift = (each.size / size) @ means
    spreads = np.append(each.norm, np.sqrt(each.size) * (means - shift))
    return Moments(size, each.origin[0], shift, norm(spreads))

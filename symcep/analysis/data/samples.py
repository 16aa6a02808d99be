"""From what the caller passed, as SciPy takes it, to one summary per test."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from symcep.analysis.data import checks
from symcep.analysis.data.checks import TOO_LARGE, all_true, is_masked, numbers, require_choice
from symcep.analysis.data.descriptives import Naming, thinned
from symcep.analysis.data.moments import Moments, centred, summarised
from symcep.analysis.data.run import Run
from symcep.runtime import Batch, Floats, Mask, anywhere

# The key under which `Run.align` matches the observations of paired samples.
OBSERVATIONS = "observations"

_PerTest = TypeVar("_PerTest", bound=Batch | Mask)


class Observations(NamedTuple):
    """A sample as doubles, with the observations on the last axis.

    Attributes:
        precision: The relative spacing of each test's values, as they were given.
        masked: Whether NaN stands for a masked value, which is always omitted.
    """

    values: Floats
    precision: Batch
    masked: bool


class Sampler:
    """Applies SciPy's `axis`, `nan_policy` and `keepdims` to a test's samples."""

    def __init__(self, run: Run, axis: int | None, nan_policy: str, keepdims: bool) -> None:
        require_choice("nan_policy", nan_policy, ("propagate", "omit", "raise"))
        if axis is not None and not isinstance(axis, (int, np.integer)):
            raise ValueError(f"axis must be an integer or None, not {axis!r}")
        self._run, self._faults = run, run.faults
        self._axis = axis
        self._nan_policy = nan_policy
        self._keepdims = keepdims
        self._ndim = 1

    def summaries(self, samples: Mapping[str, ArrayLike]) -> list[Moments]:
        """Return the moments of independent samples."""
        found = [
            self.screened(centred(sample.values, sample.precision)[1], [sample])
            for sample in self.arrange(samples)
        ]
        self._run.samples += found
        return found

    def arrange(self, samples: Mapping[str, ArrayLike], paired: bool = False) -> list[Observations]:
        """Return each sample with its observations on the last axis."""
        given = [observations(name, sample) for name, sample in samples.items()]
        self._ndim = max(1, *[sample.values.ndim for sample in given])
        if self._ndim == 2 and self._axis in (0, -2):
            _refuse_column_beside_vector([sample.values for sample in given])
        found = [*map(self._arranged, given)]
        lengths = [sample.values.shape[-1] for sample in found]
        if paired and len(set(lengths)) > 1:
            sizes = " and ".join(map(str, lengths))
            raise ValueError(f"paired samples must have equal lengths, but have {sizes} values")
        self._run.offered = lengths[0] if paired else sum(lengths)
        self._run.naming = Naming.of(samples.values())
        if found[0].values.ndim == 1:
            self._run.points = [thinned(sample.values) for sample in found]
        else:
            try:
                np.broadcast_shapes(*(sample.values.shape[:-1] for sample in found))
            except ValueError:
                shapes = " and ".join(str(sample.values.shape) for sample in given)
                raise ValueError(f"samples of shapes {shapes} differ outside the axis") from None
        for (name, labelled), sample in zip(samples.items(), given, strict=True):
            self._run.align(name, labelled, self._axis_keys(paired)[-sample.values.ndim :])
        return found

    def screened(self, found: Moments, samples: Sequence[Observations]) -> Moments:
        """Shape the moments of arranged samples. Screen those if the moments hint at a fault."""
        if not all_true((found.size == samples[0].values.shape[-1]) & (found.norm < np.inf)):
            for sample in samples:
                self.screen(sample)
            self.refuse(~np.isfinite(found.norm), TOO_LARGE)
        return self.shaped_moments(found)

    def shaped_moments(self, found: Moments) -> Moments:
        """Give moments the shape of the result."""
        return Moments(*map(self.shaped, found)) if self._keepdims else found

    def screen(self, sample: Observations) -> None:
        """Refuse infinities, and apply the policy for NaN."""
        self.refuse(np.isinf(sample.values).any(axis=-1), "an observation is infinite")
        if self._nan_policy == "omit":
            return
        missing = np.isnan(sample.values).any(axis=-1)
        if self._nan_policy == "raise" and anywhere(missing):
            raise ValueError("an observation is missing (NaN), and nan_policy is 'raise'")
        if not sample.masked:
            cause = "an observation is missing (NaN); nan_policy='omit' leaves it out"
            self._faults.flag(self.shaped(missing), cause)

    def refuse(self, where: Mask, cause: str) -> None:
        """Refuse the marked tests."""
        self._faults.refuse(self.shaped(where), cause)

    def shaped(self, values: _PerTest) -> _PerTest | NDArray[Any]:
        """Give one value per test the shape of the result."""
        if not self._keepdims:
            return values
        if self._axis is None:
            return np.reshape(np.asarray(values), (1,) * self._ndim)
        return np.expand_dims(np.array(values, ndmin=self._ndim - 1), self._axis)

    def per_test(self, name: str, values: Batch) -> Batch:
        """Shape a null value. As in SciPy it may have the data's axes, with length 1 on `axis`."""
        if not isinstance(values, np.ndarray):
            return values
        if values.ndim >= self._ndim:
            values = self._observations_last(values)
            if values.shape[-1] != 1:
                raise ValueError(f"{name} must be one number per test, not one per observation")
            values = values[..., 0]
        return self.shaped(values)

    def _axis_keys(self, paired: bool) -> list[Hashable]:
        """Say which axes of the samples are matched: those of the tests, and of pairs."""
        if self._axis is None:
            return [OBSERVATIONS, *range(1, self._ndim)] if paired else [None] * self._ndim
        keys: list[Hashable] = [*range(1 - self._ndim, 0)]
        keys.insert(self._axis % self._ndim, OBSERVATIONS if paired else None)
        return keys

    def _arranged(self, sample: Observations) -> Observations:
        values, spacing, masked = sample
        if np.ndim(spacing):
            spacing = self._observations_last(np.broadcast_to(spacing, values.shape))
            spacing = spacing.max(axis=-1, initial=0)
        return Observations(self._observations_last(values), spacing, masked)

    def _observations_last(self, array: Floats) -> Floats:
        if self._axis is None:
            return array.ravel()
        if not -self._ndim <= self._axis < self._ndim:
            raise ValueError(f"axis {self._axis} is out of range for {self._ndim}-dimensional data")
        if array.ndim < self._ndim:
            array = array.reshape((1,) * (self._ndim - array.ndim) + array.shape)
        return array if self._ndim == 1 else np.moveaxis(array, self._axis, -1)


def given_moments(
    run: Run,
    mean: ArrayLike | None,
    std: ArrayLike | None,
    nobs: ArrayLike,
    suffix: str = "",
    precision: Batch | None = None,
) -> Moments:
    """Return a sample's moments from its mean, standard deviation (ddof=1) and size.

    None stands for a summary that the test does not need.
    """
    size = run.count("nobs" + suffix, nobs)
    origin = np.nan if mean is None else run.summary("mean" + suffix, mean)
    deviation = np.nan if std is None else run.spread("std" + suffix, std)
    precision = checks.precision(mean) if precision is None else precision
    found = summarised(
        size, origin, np.float64(0), deviation * np.sqrt(size - (size > 0)), precision
    )
    run.samples.append(found)
    return found


def _refuse_column_beside_vector(arrays: list[Floats]) -> None:
    """Broadcasting would take each value of the vector for a sample of its own."""
    vectors = [array for array in arrays if array.ndim == 1 and array.size > 1]
    if vectors and all(array.shape[1] == 1 for array in arrays if array.ndim == 2):
        shapes = " and ".join(str(array.shape) for array in arrays)
        raise ValueError(f"samples of shapes {shapes} mix columns and vectors; ravel the columns")


def observations(name: str, sample: ArrayLike) -> Observations:
    """Return a sample as doubles, unless it holds integers whose differences doubles would blur."""
    array = numbers(name, sample)
    if getattr(getattr(sample, "dtype", None), "kind", "i") in "iuO" and array.size:
        highest, lowest = array.max(), array.min()
        size = max(highest, -lowest)
        narrow = size > 2**53 and highest - lowest < 2**-26 * size
        if narrow and np.any(np.asarray(sample).astype(object) != array.astype(object)):
            raise ValueError(f"{name} has integers that doubles would round; subtract an offset")
    return Observations(array, checks.precision(sample), is_masked(sample))

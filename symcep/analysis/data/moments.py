"""Means, spreads and straight-line fits along the last axis, whatever the offset and scale.

NaN is left out. An infinity makes the spread NaN.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from symcep.analysis.data.checks import EPSILON, all_true, quietly
from symcep.runtime import Batch, Flags, Floats, Mask, anywhere

# BLAS multiplies fastest, but on longer vectors than this it would start threads.
_BLAS_LENGTH = 1 << 13
# A root sum of squares within these limits met neither underflow nor overflow.
_SAFE_NORMS = (1e-140, 1e140)
# A few operations on one number leave results whose standard deviation is below this many times
# their relative spacing.
_ROUNDING_UNITS = 3
# A variance this small beside the mean square keeps only some eleven digits in sums of powers.
_LEAST_SPREAD = 1e-4


class Moments(NamedTuple):
    """A sample's summary. Its mean is `origin + shift`, kept apart so that an offset cancels.

    Attributes:
        norm: The root of the sum of squared deviations from the mean.
        rounding: The `norm` that rounding alone may give to values of this size and precision.
    """

    size: Batch
    origin: Batch
    shift: Batch
    norm: Batch
    rounding: Batch

    @property
    def constant(self) -> Mask:
        """Whether the values are all equal but for rounding, as are 0.3 and 0.1 + 0.2."""
        return self.norm <= self.rounding

    def above(self, origin: Batch, shift: Batch = 0.0) -> Batch:
        """Return the mean minus `origin + shift`."""
        return (self.origin - origin) + (self.shift - shift)


class LineFit(NamedTuple):
    """The least-squares line of y on x, over the complete pairs.

    Attributes:
        explained: The length of y's deviations along x's, with the slope's sign.
        residual: The length of the rest. It gives 1 − r² in full when r is near ±1.
    """

    x: Moments
    y: Moments
    explained: Batch
    residual: Batch


def summarised(size: Batch, origin: Batch, shift: Batch, norm: Batch, precision: Batch) -> Moments:
    """Return the moments of values that were rounded to this relative spacing."""
    unit = _ROUNDING_UNITS * precision
    rounding = np.hypot(unit * (origin + shift) * np.sqrt(size), unit * norm)
    return Moments(size, origin, shift, norm, rounding)


def paired_moments(first: Floats, second: Floats, precision: Batch) -> list[Moments]:
    """Return the moments of each sample over the complete pairs, and those of the differences.

    The differences keep the rounding of their terms.
    """
    found = centred(first - second, precision, overwrite=True)[1]
    incomplete: Mask = np.False_
    if anywhere(found.size < first.shape[-1]):
        incomplete = np.isnan(first) | np.isnan(second)
        first, second = np.where(incomplete, 0, first), np.where(incomplete, 0, second)
    terms = [_from_sums(values, found.size, incomplete, precision) for values in (first, second)]
    return [*terms, found._replace(rounding=found.rounding + terms[0].rounding)]


def _from_sums(values: Floats, size: Batch, left_out: Mask, precision: Batch) -> Moments:
    """Return moments by sums of powers, which needs no copy, unless an offset would cancel."""
    mean, squares = _sum(values) / size, _dot(values, values)
    spread = np.sqrt(squares - size * mean**2)
    if _any_unsafe(spread) or not all_true(spread**2 > _LEAST_SPREAD * squares):
        return centred(np.where(left_out, np.nan, values), precision)[1]
    return summarised(size, mean, np.float64(0), spread, precision)


def line(x: Floats, y: Floats, precisions: tuple[Batch, Batch]) -> LineFit:
    """Fit y on x."""
    if x.shape != y.shape:
        x, y = np.broadcast_arrays(x, y)
    (u, across), (v, along) = map(centred, (x, y), precisions)
    if anywhere((across.size < x.shape[-1]) | (along.size < x.shape[-1])):
        complete = np.where(np.isnan(x) | np.isnan(y), np.nan, (x, y))
        (u, across), (v, along) = map(centred, complete, precisions)
    return LineFit(across, along, *_projected(u, v, across.norm, along.norm))


def within_groups(groups: Sequence[Moments], between: Batch) -> tuple[Batch, Mask]:
    """Return the pooled `norm`, and whether it is rounding alone.

    Args:
        between: The distance between the groups' means, beside which a spread may vanish.
    """
    pooled = reduce(np.hypot, (group.norm for group in groups))
    constant = reduce(np.logical_and, (group.constant for group in groups))
    return pooled, constant | (pooled <= EPSILON * between)


@quietly
def compare_variances(sizes: Sequence[Batch], norms: Sequence[Batch]) -> tuple[Mask, Mask]:
    """Return whether variances plainly differ, and whether pooling them misleads at these sizes.

    Both need Bartlett's test to reject at 1%. The first needs one standard deviation to be twice
    another, and the second Brown and Forsythe's (1974) denominator of F to be far from the pooled.
    """
    n, spread = np.split(np.array(np.broadcast_arrays(*sizes, *norms)), 2)
    df, total, between_df = n - 1, n.sum(axis=0), len(n) - 1
    within_df = df.sum(axis=0)
    over_pooled = (spread / np.hypot.reduce(spread)) ** 2 * within_df / df
    correction = 1 + ((1 / df).sum(axis=0) - 1 / within_df) / (3 * between_df)
    bartlett = -(df * np.log(over_pooled)).sum(axis=0) / correction
    distortion = ((1 - n / total) * over_pooled).sum(axis=0) / between_df
    differ = special.chdtrc(between_df, bartlett) < 0.01
    fourfold = over_pooled.max(axis=0) > 4 * over_pooled.min(axis=0)
    return differ & fourfold, differ & (abs(np.log(distortion)) > 0.4)


def centred(array: Floats, precision: Batch, overwrite: bool = False) -> tuple[Floats, Moments]:
    """Return the deviations from the mean, 0 where left out, and the moments."""
    if array.shape[-1] == 0:
        array = np.full((*array.shape[:-1], 1), np.nan)
    size: Batch = np.float64(array.shape[-1])
    origin: Batch = +array[..., 0]
    if anywhere(origin != origin):
        origin = _first(array, ~np.isnan(array))
    # Subtracting an observation is exact when the offset is huge, and leaves a constant sample 0.
    order: Literal["C", "K"] = "C" if size**2 > array.size else "K"
    in_place = overwrite and (order == "K" or array.flags.c_contiguous)
    deviations = np.subtract(array, _column(origin), out=array if in_place else None, order=order)
    total = _sum(deviations)
    if anywhere(total != total):
        missing = np.isnan(array)
        size = size - np.count_nonzero(missing, axis=-1 if array.ndim > 1 else None)
        holes = np.nonzero(missing)
        deviations[holes] = 0
        shift = _sum(deviations) / np.maximum(size, 1)
        deviations -= _column(shift)
        deviations[holes] = 0
    else:
        shift = total / size
        deviations -= _column(shift)
    return deviations, summarised(size, origin, shift, norm(deviations), precision)


def norm(array: Floats) -> Batch:
    """Return the Euclidean length, also where squares leave the range of doubles."""
    length = np.sqrt(_dot(array, array))
    if _any_unsafe(length):
        _, exponent = np.frexp(np.abs(array).max(axis=-1, initial=0))
        scaled = np.ldexp(array, -_column(exponent))
        length = np.ldexp(np.sqrt(_dot(scaled, scaled)), exponent)
    return length


def _any_unsafe(length: Batch) -> bool:
    return anywhere((length < _SAFE_NORMS[0]) | (length > _SAFE_NORMS[1]))


def _projected(u: Floats, v: Floats, u_norm: Batch, v_norm: Batch) -> tuple[Batch, Batch]:
    """Return the lengths of v along u and at right angles to it. Both are overwritten."""
    if _any_unsafe(u_norm) or _any_unsafe(v_norm):
        u /= _column(u_norm + (u_norm == 0))
        u_norm = 1.0
    explained = _dot(u, v) / u_norm
    u *= _column(explained / u_norm)
    v -= u
    return explained, norm(v)


def _first(array: Floats, marked: Flags) -> Batch:
    return np.take_along_axis(array, marked.argmax(axis=-1, keepdims=True), axis=-1)[..., 0][()]


def _column(values: Batch) -> Batch:
    return values[..., None] if isinstance(values, np.ndarray) else values


def _sum(array: Floats) -> Batch:
    # einsum is several times faster than sum on many short rows.
    total: Batch = np.einsum("...i->...", array) if array.ndim > 1 else np.add.reduce(array)
    return total


def _dot(first: Floats, second: Floats) -> Batch:
    total: Batch
    if first.ndim > 1:
        total = np.einsum("...i,...i->...", first, second)
    elif len(first) <= _BLAS_LENGTH:
        total = first.dot(second)
    else:
        rest = len(first) % _BLAS_LENGTH
        rows = (array[rest:].reshape(-1, _BLAS_LENGTH) for array in (first, second))
        total = np.float64(first[:rest].dot(second[:rest]) + np.vecdot(*rows).sum())
    return total

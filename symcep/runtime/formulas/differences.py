"""A slope far out, checked against differences of the function that it is the slope of.

There a slope's formula is often a difference of huge terms, while the function's own stable form
is right and changes smoothly on the scale of the point itself.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from symcep.runtime.batches import blockwise
from symcep.runtime.extended import Floats, Real, amended, anywhere, extend, nearest
from symcep.runtime.formulas.evaluation import AccuracyError

# Terms of this size can cancel without harm.
_FAR_POINT = 1e5
_DIFFERENCE_STEP = 2.0**-8
_DIFFERENCES = 6
# Out here a function that overflows later is a plain power of its argument.
_POWER_LAW_OCTAVES = np.array([[200], [250], [300]])


@dataclass(frozen=True)
class CheckedSlope:
    """`slope(x, *design)`, mended where it is NaN or `function` shows it to be wrong."""

    function: Real
    slope: Real

    def __call__(self, lower: Real, upper: Real, x: Real, *design: Real) -> Real:
        """The slope of a function that is defined from `lower` to `upper`."""
        found = self.slope(x, *design)
        if not anywhere(far := (abs(x) > _FAR_POINT) & (abs(x) < np.inf)):
            return found
        with np.errstate(all="ignore"):
            # The function may jump or end at a limit, so the differences keep clear of both.
            far = far & (np.minimum(x - lower, upper - x) > abs(x) / 32)
            return amended(found, far, partial(blockwise, self._mended), found, x, *design)

    def _mended(self, found: Real, x: Real, *design: Real) -> Real:
        shape = np.shape(found)
        found, x = np.broadcast_arrays(np.atleast_1d(found), x)
        # A power of 2 keeps the points exact.
        step = np.copysign(np.ldexp(_DIFFERENCE_STEP, np.frexp(x)[1] - 1), x)
        points = x + step * np.arange(-_DIFFERENCES, _DIFFERENCES + 1)[:, None]
        try:
            values = self.function(np.where(np.isfinite(points), points, np.nan), *design)
        except AccuracyError:
            return found.reshape(shape)[()]
        estimate, error = _newton_slope(values[_DIFFERENCES::-1], -step)
        # A kink just beside x shows only in the differences on its other side.
        error = np.fmax(error, abs(_newton_slope(values[_DIFFERENCES:], step)[0] - estimate))
        # A bend that is narrower than the step shows only as a slight roughness.
        smooth = error * abs(x) < 1e-6 * np.maximum(1, abs(values[_DIFFERENCES]))
        wrong = smooth & (abs(found - estimate) > 2 * error)
        lost = np.isnan(found) & (error < 1e-7 * np.maximum(1, abs(estimate)))
        found = np.where(wrong | lost, estimate, found)
        overflows = np.isinf(values[_DIFFERENCES])
        return amended(found, overflows, self._overflowed, found, x, *design).reshape(shape)[()]

    def _overflowed(self, found: Real, x: Real, *design: Real) -> Real:
        """The slope from those at three nearer points, if they show it to be a whole power of x."""
        nearer = np.copysign(np.minimum(2.0**_POWER_LAW_OCTAVES, abs(x)), x)
        first, _, last = self.function(nearer, *design)
        # Only the exponential of a huge number defeats a formula this early.
        found = np.where(np.isnan(found) & np.isinf(first), first * np.sign(x), found)
        nearer = np.where(np.isfinite(last), nearer, np.nan)
        slopes = self(-np.inf, np.inf, nearer, *design)
        powers = np.diff(np.log2(abs(slopes)), axis=0) / np.diff(_POWER_LAW_OCTAVES, axis=0)
        power = np.rint(powers[-1])
        steady = (abs(powers - power) < 1e-11).all(axis=0)
        found = np.where(steady, slopes[-1] * (x / nearer[-1]) ** power, found)
        return amended(found, np.isnan(found), self._from_extended, x, *design)

    def _from_extended(self, x: Real, *design: Real) -> Real:
        """The slope from differences of the function over x, which doubles hold."""
        shares = 1 - _DIFFERENCE_STEP * np.arange(_DIFFERENCES + 1)[:, None]
        values = nearest(self.function.precisely(extend(x) * shares, *design) / extend(x))
        estimate, error = _newton_slope(values, np.array(-_DIFFERENCE_STEP))
        return np.where(error < 1e-7 * abs(estimate), estimate, np.nan)


def _newton_slope(values: Floats, step: Floats) -> tuple[Floats, Floats]:
    """The slope at the first row by Newton's forward differences, and a bound on its error."""
    terms = [np.diff(values, order, axis=0)[0] / order for order in range(1, _DIFFERENCES + 1)]
    noise = 5e-13 * np.maximum(1, abs(values[0]))
    error = noise + 50 * (abs(terms[-1]) + abs(terms[-2]))
    return (sum(terms[::2]) - sum(terms[1::2])) / step, error / abs(step)

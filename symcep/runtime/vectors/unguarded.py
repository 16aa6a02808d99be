"""Many values of a formula that holds an integral, where 12 digits of each would cost too much.

With large counts the terms of an integrand cancel, and a kernel then integrates again in `Extended`
numbers, which is some fifty times slower. Here doubles serve throughout, and a sample of the values
is held against the kernel's own to measure what that loses.
"""

from collections.abc import Callable, Sequence
from typing import Unpack

import numpy as np

from symcep.runtime.arrays import Batch, Floats
from symcep.runtime.batches import rows_of
from symcep.runtime.formulas.arithmetic import Arithmetic, IntegralOptions
from symcep.runtime.formulas.kernel import Kernel
from symcep.runtime.formulas.protocols import Real, StagedTerms

_CHECKED = 8


def _sum(first: Real, *others: Real) -> Real:
    return sum(others, first)


class _Unguarded(Arithmetic):
    """Doubles, in which no sum is NaN for having cancelled."""

    subtotal = staticmethod(_sum)

    def log_integral(
        self,
        weight: Callable[..., StagedTerms],
        arguments: Sequence[Real],
        breakpoints: Sequence[Real],
        **options: Unpack[IntegralOptions],
    ) -> Real:
        def as_one_term(xp: Arithmetic, *given: Real) -> StagedTerms:
            terms = weight(xp, *given)
            return lambda u: [_sum(*terms(u))]

        return Arithmetic.log_integral(self, as_one_term, arguments, breakpoints, **options)


_UNGUARDED = _Unguarded(extended=False, total=_sum)


def unguarded(kernel: Kernel, arguments: Sequence[Batch]) -> tuple[Floats, float]:
    """The values, and the largest error, relative to max(1, |value|), among those checked."""
    shape = np.broadcast(*arguments).shape
    x, *design = flat = tuple(
        np.broadcast_to(v, shape).ravel() if np.ndim(v) else np.float64(v) for v in arguments
    )
    found = np.array(kernel.in_arithmetic(_UNGUARDED, x, *design), float, ndmin=1)
    checked = ~np.isfinite(found)
    checked[:: 1 + len(found) // _CHECKED] = True
    x, *design = rows_of(flat, checked)
    accurate = kernel.evaluate(x, tuple(design))
    errors = np.abs(found[checked] - accurate) / np.maximum(np.abs(accurate), 1)
    found[checked] = accurate
    return found.reshape(shape), errors[np.isfinite(errors)].max(initial=0)

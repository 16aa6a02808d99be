"""Sums of terms, which keep their digits however far the terms cancel.

A *split* value is a whole number and a remainder, held as the two parts of a complex number. Whole
numbers add without rounding, so a sum of split values is as accurate as its remainders are.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from symcep.runtime.arrays import Batch, Floats
from symcep.runtime.designs import Values
from symcep.runtime.extended import extend
from symcep.runtime.formulas.evaluation import INTEGRAL_WORK
from symcep.runtime.formulas.kernel import Kernel
from symcep.runtime.law_of_b.interface import tie_width
from symcep.runtime.vectors.description import OutOfReach, Term
from symcep.runtime.vectors.unguarded import unguarded

Split: TypeAlias = NDArray[np.complex128]

# The most by which a plain sum may be wrong, relative to the size of its terms, and how many times
# the errors of an integral may exceed those that were seen.
_ROUNDING, _SAFETY = 1e-12, 100
# An integral takes longer than its `Work` says where each row has other arguments.
_INTEGRAL_FACTOR = 4
# How many times larger than max(1, |sum|) the terms may be.
_HEADROOM = 64.0
# The sizes up to which a term is accurate enough in doubles: in closed form, and as an integral.
_SMALL, _SMALL_INTEGRAL = 16.0, 1024.0


def _plain_sum(terms: Sequence[Term], values: Values) -> tuple[Batch, Batch]:
    """The sum for each row in doubles, and the sum of the sizes of its terms."""
    total: Batch = 0.0
    size: Batch = 0.0
    for term in terms:
        first, *others = term.arguments(values)
        value = term.kernel.evaluate(first, tuple(others))
        total, size = total + _by_row(value), size + _by_row(np.abs(value))
    return total, size


def quick_sum(terms: Sequence[Term], values: Values) -> tuple[Batch, Batch]:
    """The sum for each row in doubles alone, and a bound on its error."""
    total, size = _plain_sum([x for x in terms if x.kernel.work < INTEGRAL_WORK], values)
    integrals, error = _integrals(terms, values)
    return total + integrals, _ROUNDING * size + _SAFETY * error


def tie_proof_sum(terms: Sequence[Term], values: Values) -> Batch:
    """The sum for each of many rows, accurate enough to tell which values tie."""
    integrals, error = _integrals(terms, values)
    if np.any(error > tie_width(integrals) / 2):
        raise OutOfReach("there are too many outcomes that each need a precise integral")
    return accurate_sum([x for x in terms if x.kernel.work < INTEGRAL_WORK], values) + integrals


def _integrals(terms: Sequence[Term], values: Values) -> tuple[Batch, Batch]:
    """The sum of the terms that hold an integral, `unguarded`, and an estimate of its error."""
    total: Batch = 0.0
    error: Batch = 0.0
    for term in (x for x in terms if x.kernel.work >= INTEGRAL_WORK):
        value, relative = unguarded(term.kernel, term.arguments(values))
        total, error = total + _by_row(value), error + relative * _by_row(np.fmax(np.abs(value), 1))
    return total, error


def work_of(terms: Sequence[Term]) -> int:
    """Roughly the nanoseconds that `quick_sum` takes for a row, if there are no axes."""
    return sum(
        x.kernel.work * (_INTEGRAL_FACTOR if x.kernel.work >= INTEGRAL_WORK else 1) for x in terms
    )


def accurate_sum(terms: Sequence[Term], values: Values) -> Batch:
    """The sum for each row, to 12 digits of max(1, |sum|)."""
    total, size = _plain_sum(terms, values)
    cancels = size > _HEADROOM * np.maximum(np.abs(total), 1)
    if not np.any(cancels):
        return total
    parts = (_by_row(split(term.kernel, term.arguments(values))) for term in terms)
    return np.where(cancels, joined(sum(parts, np.zeros((), complex))), total)[()]


def split(kernel: Kernel, arguments: Sequence[Batch]) -> Split:
    """A formula's values, from `Extended` numbers where they are large."""
    first, *others = (
        x.item() if isinstance(x, np.ndarray) and x.size == 1 else x for x in arguments
    )
    shape = np.broadcast(*arguments).shape
    if isinstance(first, np.ndarray) and not any(map(np.ndim, others)):
        low, high = first.min(), first.max()
        if (
            high - low < first.size / 2
            and ((places := (first - low).astype(np.intp)) + low == first).all()
        ):
            table = split(kernel, [np.arange(low, high + 1), *others])
            return np.asarray(table[places], complex).reshape(shape)
    flat = [np.broadcast_to(x, shape).ravel() if np.ndim(x) else x for x in (first, *others)]
    head, tail = kernel.evaluate(flat[0], tuple(flat[1:]), on_error="nan"), np.zeros(())
    small = _SMALL if kernel.work < INTEGRAL_WORK else _SMALL_INTEGRAL
    if np.any((np.abs(head) > small) & np.isfinite(head)):
        better, rest = extend(kernel.in_extended(*flat)).doubles()
        known = np.isfinite(better)  # Elsewhere the formula has only a limit.
        head, tail = np.where(known, better, head), np.where(known, rest, 0.0)
    found = np.empty(np.shape(head), complex)
    found.real = whole = np.rint(head)
    found.imag = np.where(np.isfinite(whole), head - whole + tail, 0.0)
    return found.reshape(shape)


def joined(value: Split | Floats) -> Floats:
    """The double nearest to a split value."""
    return value.real + value.imag


def _by_row(value: Batch | Split) -> Any:
    """The sum over all axes but the first. `sum` is slow along a short axis."""
    if not isinstance(value, np.ndarray) or value.ndim < 2:
        return value
    return np.einsum("ij->i", value.reshape(len(value), -1))

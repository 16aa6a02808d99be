"""Raising the precision until the rounding of a result is beyond doubt.

A computation is repeated at rising precision, each attempt starting from the roots of the one
before. The difference between the last two bounds the error of the earlier, so it overstates that
of the later. The digits are settled when the whole of that range rounds one way.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil, log2

from symcep.precise.arithmetic import is_finite, is_nan, magnitude, power_of_two
from symcep.precise.inputs import Size
from symcep.precise.precision import (
    LOG_2,
    Attempt,
    PrecisionLost,
    UnsettledError,
    precision,
    running,
    unit_cost,
)
from symcep.precise.results import Estimate, SettledValue, exact_value, rounded_value, to_decimal

# By how many integrals deep the formulas go.
MOST_DIGITS = (5000, 1000, 50)
_TIE_BITS = (1024, 384, 192)
_MOST_BITS = (2**15, 2**12, 2**9)
_MOST_GUARD = 2**12
_MARGIN, _STEP = 12, 20
# The work, in short formulas, that the first full attempt may take. It grows beyond these bits, as
# a power of them, since each level of integrals needs more nodes.
_FIRST_WORK, _PLAIN_BITS, _GROWTH = (3e5, 1e6, 4e5), (300, 300, 64), (1, 1, 2)
# Later attempts share a multiple of what that one took, within these bounds.
_LATER_TIMES, _LEAST_LATER_WORK, _MOST_LATER_SHARE = 40, 1.5e5, 3


@dataclass(frozen=True)
class Effort:
    """What sets the precisions of a computation.

    Attributes:
        nesting: How many integrals deep it goes.
        size: That of the inputs that enter the formulas.
        height: The length in bits of the longest input of any kind.
        solves: Whether it needs the law of B, and not one formula alone.
    """

    nesting: int
    size: Size
    height: int
    solves: bool


def check_digits(digits: object, nesting: int) -> None:
    most = MOST_DIGITS[min(nesting, 2)]
    if isinstance(digits, bool) or not hasattr(digits, "__index__") or digits.__index__() < 1:
        raise ValueError(f"digits must be a whole number of at least 1, not {digits!r}")
    if digits.__index__() > most:
        kind = ("closed forms", "single integrals", "nested integrals")[min(nesting, 2)]
        raise ValueError(f"digits is at most {most} for {kind}, such as this; got {digits}")


def settle(
    compute: Callable[[], Sequence[Estimate]], digits: int, effort: Effort
) -> list[SettledValue]:
    """The results of `compute`, each correctly rounded to `digits` significant digits."""
    check_digits(digits, effort.nesting)
    digits, kind = int(digits), min(effort.nesting, 2)
    bits = wanted = ceil(digits * log2(10)) + _MARGIN
    tie_bits = max(wanted + 64, _TIE_BITS[kind] + 4 * effort.height)
    most_bits = max(wanted + 256, _MOST_BITS[kind], 2 * tie_bits if kind < 2 else 0)
    runner = _Runner(compute, effort, wanted)
    # An exact answer needs no more than a rough attempt to show itself.
    rough = effort.size.telling_bits
    for first in (rough, bits) if effort.solves and rough < bits else (bits,):
        earlier, met = runner.run(first)
        trusted = not met.tied and (first >= rough or not effort.solves)
        if trusted and all(estimate.exact is not None for estimate in earlier):
            return [exact_value(estimate.exact, digits) for estimate in earlier]
    bits += _STEP
    while bits <= most_bits + _STEP:
        later, met = runner.run(bits)
        final = bits >= tie_bits
        guard = met.guard + 32 + max([0, *(magnitude(x.log) for x in later)])
        with running(Attempt(bits, guard)):
            values = [
                _settled(old, new, digits, bits, final)
                for old, new in zip(earlier, later, strict=False)
            ]
        usable = not met.doubtful and (final or not met.tied) and len(earlier) == len(later)
        if usable and all(isinstance(value, SettledValue) for value in values):
            for refusal in filter(None, (result.refusal for result in later)):
                raise ValueError(refusal)
            return [value for value in values if isinstance(value, SettledValue)]
        shortfall = max((value for value in values if isinstance(value, int)), default=0)
        if met.out_of_reach and shortfall:
            raise UnsettledError("this value needs a statistic beyond 10^±10,000,000")
        earlier, before = later, bits
        bits += max(_STEP, shortfall + _STEP) if usable else 2 * bits
        bits = min([bits, *(stop for stop in (tie_bits, most_bits) if before < stop)])
    raise UnsettledError(f"{digits} digits of this value were not settled at {most_bits} bits")


class _Runner:
    """Runs attempts, with guard bits that grow when noise spoils one, until the work runs out."""

    def __init__(
        self, compute: Callable[[], Sequence[Estimate]], effort: Effort, wanted: int
    ) -> None:
        self.compute, self.size, self.wanted, self.more_guard = compute, effort.size, wanted, 0
        bits = max(wanted, effort.size.telling_bits) + effort.size.guard(0)
        kind = min(effort.nesting, 2)
        growth = max(wanted / _PLAIN_BITS[kind], 1) ** _GROWTH[kind]
        work = _FIRST_WORK[kind] * unit_cost(bits) * growth
        self.allowance = self.first_allowance = work
        self.measured = False

    def run(self, bits: int) -> tuple[Sequence[Estimate], Attempt]:
        while True:
            # Later attempts keep their guard. At one precision, two would round alike, and agree.
            guard = self.size.guard(min(bits, self.wanted)) + self.more_guard
            met = Attempt(bits, guard, allowance=self.allowance)
            try:
                with running(met):
                    estimates = self.compute()
                break
            except PrecisionLost:
                if self.more_guard > _MOST_GUARD + bits:
                    raise UnsettledError(
                        "this value is lost in rounding at every precision"
                    ) from None
                self.more_guard = 2 * self.more_guard + max(bits, 64)
            finally:
                self.allowance = met.allowance
        if bits >= self.wanted and not self.measured:
            spent, self.measured = self.first_allowance - self.allowance, True
            most = _MOST_LATER_SHARE * self.first_allowance
            self.allowance = max(_LEAST_LATER_WORK, min(_LATER_TIMES * spent, most))
        return estimates, met


def _settled(
    old: Estimate, new: Estimate, digits: int, bits: int, final: bool
) -> SettledValue | int:
    """The value, or else about how many bits are missing."""
    if new.exact is not None:
        return exact_value(new.exact, digits)
    if new.may_vanish and new.log < -0.6 * bits * LOG_2 and not abs(new.log - old.log) < 1:
        return exact_value(0, digits) if final else bits
    if not is_finite(new.log):
        alike = new.log == old.log or (is_nan(new.log) and is_nan(old.log))
        return rounded_value(new, digits, bits) if alike else bits
    error = abs(new.log - old.log) + power_of_two(4 - bits)
    if new.sign != old.sign or not error < 0.5:
        return bits
    missing = magnitude(error) + ceil(digits * log2(10)) + 4
    if missing > 0:
        return missing
    if to_decimal(new.log - error, digits) == to_decimal(new.log + error, digits):
        return rounded_value(new, digits, -magnitude(error) + _STEP)
    if final and magnitude(error) < -bits / 2:
        # Still on the line between two roundings: a tie, which goes away from zero.
        return rounded_value(Estimate(new.log + 2 * error, new.sign), digits, precision())
    return bits // 2

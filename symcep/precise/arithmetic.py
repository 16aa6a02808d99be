"""Working precision, and arithmetic on logarithms, over gmpy2's MPFR numbers.

Two precisions are in force. The *accuracy* is how many bits a quadrature, a series or a root aims
for. Arithmetic carries *guard* bits beyond that, to absorb cancellation. Both belong to the running
thread, and neither touches mpmath's or the caller's.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from math import log as float_log
from typing import Any, ParamSpec, TypeAlias, TypeVar

import gmpy2
from gmpy2 import (
    exp,
    expm1,
    fsum,
    get_context,
    get_exp,
    is_finite,
    is_nan,
    is_regular,
    log,
    log1p,
    mpfr,
)

# An `mpfr`, or an `mpq` for as long as a number can be kept exact.
Real: TypeAlias = Any
Curves: TypeAlias = dict[Hashable, Callable[[Real], Real]]
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

INF, NAN, ZERO, ONE = mpfr("inf"), mpfr("nan"), mpfr(0), mpfr(1)
_TWO = mpfr(2)
LOG_2 = float_log(2)
# MPFR holds magnitudes up to 2^(2^30). A number out to e^REACH can still be raised to a power.
REACH = 2**26


class PrecisionLost(ArithmeticError):
    """Rounding noise has swamped a step, which must be repeated with more guard bits."""


class UnsettledError(ValueError):
    """The digits of a value could not be established."""


class SlowEnd(UnsettledError):
    """An integral or a sum still has mass beyond e^±REACH."""

    def __init__(self) -> None:
        super().__init__("this value needs an integral that converges too slowly at one end")


@dataclass
class Attempt:
    """One computation at one precision, and what it met on the way.

    Attributes:
        bits: The accuracy that it aims for. Single steps may ask for less, or for more.
        curves: The functions that it has tabulated.
        tied: Two numbers that could not be told apart were taken to be equal.
        doubtful: A step needs more accuracy than this attempt has, whatever the result looks like.
        out_of_reach: A root lay beyond e^±REACH, and the farthest point stood in for it.
    """

    bits: int
    guard: int
    curves: Curves
    tied: bool = False
    doubtful: bool = False
    out_of_reach: bool = False


_attempt: ContextVar[Attempt] = ContextVar("attempt")
current_attempt = _attempt.get


@contextmanager
def attempt(bits: int, guard: int, curves: Curves | None = None) -> Iterator[Attempt]:
    """Work to an accuracy of `bits`, in a context of our own."""
    token = _attempt.set(Attempt(bits, guard, {} if curves is None else curves))
    try:
        with gmpy2.context(precision=bits + guard):
            yield _attempt.get()
    finally:
        _attempt.reset(token)


def accuracy() -> int:
    """The number of bits that are wanted."""
    return int(get_context().precision) - _attempt.get().guard


def depth() -> float:
    """How far below the largest term the logarithm of a term must lie to be negligible."""
    return accuracy() * LOG_2 + 6


@contextmanager
def adjusted(bits: int | None = None, *, more_guard: int = 0) -> Iterator[None]:
    """Change the accuracy to `bits`, or add guard bits, for one step."""
    context, state = get_context(), _attempt.get()
    before = context.precision, state.guard
    context.precision = (accuracy() if bits is None else bits) + state.guard + more_guard
    state.guard += more_guard
    try:
        yield
    finally:
        context.precision, state.guard = before


def once_per_precision(method: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Keep a method's results on its object, by its arguments and the precisions in force."""

    @wraps(method)
    def remembering(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        known: dict[Hashable, Result] = vars(arguments[0]).setdefault("_known", {})
        key = method, *arguments[1:], *keywords.items(), get_context().precision, accuracy()
        if key not in known:
            known[key] = method(*arguments, **keywords)
        return known[key]

    return remembering


def real(x: Real) -> Real:
    """x as an `mpfr`, whose arithmetic gives ∞ or NaN where an `mpq`'s would raise."""
    return x if type(x) is mpfr else mpfr(x)


def power_of_two(exponent: int) -> Real:
    return _TWO**exponent


def magnitude(x: Real) -> int:
    """About log2 |x|; 0 where that is not finite."""
    if type(x) is not mpfr:
        x = mpfr(x)
    return int(get_exp(x)) if is_regular(x) else 0


def compare(x: Real, y: Real) -> int:
    """The sign of x − y for two logarithms; 0, noted as a tie, if half the accuracy cannot tell."""
    if is_nan(real(x)) or is_nan(real(y)):
        raise PrecisionLost
    if not (is_finite(real(x)) and is_finite(real(y))):
        return int(x > y) - int(x < y)
    if close(x, y):
        _attempt.get().tied = True
        return 0
    return 1 if x > y else -1


def close(x: Real, y: Real) -> bool:
    """Whether two logarithms agree to half the accuracy."""
    return bool(x == y or abs(x - y) <= power_of_two(-(accuracy() // 2)))


def log_sum(terms: Iterable[Real]) -> Real:
    """log Σ exp(term)."""
    values = list(terms)
    if any(value != value for value in values):
        return NAN
    top = real(max(values, default=-INF))
    if len(values) < 2 or not is_finite(top):
        return top
    values.remove(max(values))
    floor = max(values) - get_context().precision * LOG_2
    return top + log1p(fsum([exp(value - top) for value in values if value >= floor]))


def log_complement(x: Real) -> Real:
    """log(1 − exp(x)), where a positive x is rounding noise on 0."""
    if x >= 0:
        return -INF
    return log(-expm1(x)) if x > -1 else log1p(-exp(x))


def log_difference(x: Real, y: Real) -> Real:
    """log(exp(x) − exp(y))."""
    return real(x) if y == -INF else x + log_complement(y - x)

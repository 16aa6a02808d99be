"""The working precision, and the state of one attempt at a computation.

The *accuracy* is how many bits a quadrature, a series or a root aims for. Arithmetic carries
*guard* bits beyond that, to absorb cancellation. Both are set on a private mpmath context, and on
MPFR for the compiled integrands. mpmath's caches are shared by all its contexts, so threads take
turns, one attempt at a time.
"""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import wraps
from math import inf, log, pow
from typing import ParamSpec, TypeVar

import gmpy2
from mpmath.ctx_mp import MPContext

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

mp = MPContext()

LOG_2 = log(2)
# MPFR holds magnitudes up to 2^(2^30). A number out to e^REACH can still be raised to a power.
REACH = 2**26
# Logarithms that differ by the gap when computed to these few bits really do differ.
ROUGH_BITS, ROUGH_GAP = 22, 2.0**-10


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
        accuracy: That of the step in hand, and `guard` likewise.
        interpolants: The functions that it has tabulated.
        allowance: The work that it may still do, in the units of `spend`.
        tied: Two numbers that could not be told apart were taken to be equal.
        doubtful: A step needs more accuracy than this attempt has, whatever the result looks like.
        out_of_reach: A root lay beyond e^±REACH, and the farthest point stood in for it.
        out_of_range: A term was beyond 2^±(2^30), and ∞ or 0 stood in for it.
    """

    bits: int
    guard: int
    interpolants: dict[Hashable, object] = field(default_factory=dict)
    allowance: float = inf
    accuracy: int = 0
    tied: bool = False
    doubtful: bool = False
    out_of_reach: bool = False
    out_of_range: bool = False


_TURN = threading.RLock()
_attempts: list[Attempt] = []


def current_attempt() -> Attempt:
    return _attempts[-1]


@contextmanager
def running(state: Attempt) -> Iterator[Attempt]:
    """Make an attempt, and leave the caller's precisions as they were."""
    with _TURN, gmpy2.context(), mp.workprec(mp.prec):
        _attempts.append(state)
        try:
            _set(state, state.bits, state.guard)
            yield state
        finally:
            _attempts.pop()


def _set(state: Attempt, bits: int, guard: int) -> None:
    state.accuracy, state.guard = bits, guard
    mp.prec = gmpy2.get_context().precision = bits + guard


class adjusted:
    """Change the accuracy to `bits`, or add guard bits, for one step.

    A class, since every node of a quadrature enters one, and a generator would cost a tenth more.
    """

    def __init__(self, bits: int | None = None, *, more_guard: int = 0) -> None:
        self.state = state = _attempts[-1]
        self.before = state.accuracy, state.guard
        self.within = state.accuracy if bits is None else bits, state.guard + more_guard

    def __enter__(self) -> None:
        _set(self.state, *self.within)

    def __exit__(self, *_: object) -> None:
        _set(self.state, *self.before)


def accuracy() -> int:
    """The number of bits that are wanted."""
    return _attempts[-1].accuracy


def precision() -> int:
    """The number of bits that arithmetic carries."""
    return _attempts[-1].accuracy + _attempts[-1].guard


def depth() -> float:
    """How far below the largest term the logarithm of a term must lie to be negligible."""
    return accuracy() * LOG_2 + 6


def unit_cost(bits: int) -> float:
    """The work of evaluating one short formula."""
    return 1 + pow(bits / 1500, 1.6)


def spend(formulas: float) -> None:
    """Count work, so that a search that cannot succeed ends in an error, on any machine alike."""
    state = _attempts[-1]
    state.allowance -= formulas * unit_cost(state.accuracy + state.guard)
    if state.allowance < 0:
        raise UnsettledError("the digits of this value were not settled within the limit on work")


def once_per_precision(method: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Keep a method's results on its object, by its arguments and the precisions in force."""

    @wraps(method)
    def remembering(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        known: dict[Hashable, Result] = vars(arguments[0]).setdefault("_known", {})
        key = method, *arguments[1:], *keywords.items(), precision(), accuracy()
        if key not in known:
            known[key] = method(*arguments, **keywords)
        return known[key]

    return remembering

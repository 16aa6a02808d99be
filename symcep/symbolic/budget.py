"""A limit on one derivation's work, so that a hard model is refused and never hangs."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar

from mpmath.libmp import NoConvergence
from sympy import BasePolynomialError

from symcep.errors import ModelError

SECONDS = 30
POSTERIOR_SECONDS = 10
OPTIONAL_SECONDS = 5
_Arguments = ParamSpec("_Arguments")
_Found = TypeVar("_Found")
_GIVING_UP = (
    ArithmeticError,
    AttributeError,
    BasePolynomialError,
    NoConvergence,
    NotImplementedError,
    RecursionError,
    LookupError,
    TypeError,
    ValueError,
)

# Processor time, not the clock's, so that a busy machine refuses nothing that an idle one derives.
_deadline: ContextVar[float] = ContextVar("deadline", default=float("inf"))


class Late(Exception):
    """The work took too long."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise `Late` in the work. Only the main thread has such a timer, and Windows has none."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        raise Late

    before = signal.signal(signal.SIGVTALRM, interrupt)
    outer, _ = signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
        signal.setitimer(signal.ITIMER_VIRTUAL, outer)


@contextmanager
def limited(seconds: float | None = None) -> Iterator[None]:
    """Start the count for one derivation, and refuse a model on which SymPy gives up."""
    seconds = seconds or SECONDS
    token = _deadline.set(time.thread_time() + seconds)
    try:
        with time_limit(seconds):
            yield
    except Late:
        raise ModelError(
            f"the model is beyond symcep's rules: no derivation was found in {seconds} s. Use "
            "fewer pieces, mixture parts or levels, or fix a symbol at a number"
        ) from None
    except ModelError:
        raise
    except _GIVING_UP as error:
        raise ModelError(
            f"the model is beyond symcep's rules: its algebra ended in {type(error).__name__}. "
            "Try a simpler form of its densities, or fix a symbol at a number"
        ) from error
    finally:
        _deadline.reset(token)


def optional(work: Callable[_Arguments, _Found | None]) -> Callable[_Arguments, _Found | None]:
    """For a search that only improves the display: None if it is hard, and its time is its own."""

    @wraps(work)
    def attempt(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Found | None:
        start = time.thread_time()
        try:
            with limited(OPTIONAL_SECONDS):
                return work(*arguments, **keywords)
        except ModelError:
            return None
        finally:
            _deadline.set(_deadline.get() + time.thread_time() - start)

    return attempt


def check() -> None:
    """Stop if time is up, where there is no timer. Every small step of algebra calls this."""
    if time.thread_time() > _deadline.get():
        raise Late

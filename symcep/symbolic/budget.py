"""A limit on one derivation's work, so that a hard model is refused and never hangs."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sympy import BasePolynomialError

from symcep.errors import ModelError

SECONDS = 30

# Processor time, not the clock's, so that a busy machine refuses nothing that an idle one derives.
_deadline: ContextVar[float] = ContextVar("deadline", default=float("inf"))


@contextmanager
def limited() -> Iterator[None]:
    """Start the count for one derivation, and refuse a model on which SymPy gives up."""
    token = _deadline.set(time.thread_time() + SECONDS)
    try:
        yield
    except (ArithmeticError, BasePolynomialError, NotImplementedError, RecursionError) as error:
        raise ModelError(
            f"the model is beyond symcep's rules: its algebra ended in {type(error).__name__}. "
            "Try a simpler form of its densities, or fix a symbol at a number"
        ) from error
    finally:
        _deadline.reset(token)


def check() -> None:
    """Refuse the model if its time is up. Every small step of algebra calls this."""
    if time.thread_time() > _deadline.get():
        raise ModelError(
            f"the model is beyond symcep's rules: no derivation was found in {SECONDS} s. Use "
            "fewer pieces, mixture parts or levels, or fix a symbol at a number"
        )

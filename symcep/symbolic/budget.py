"""A limit on one derivation's work, so that a hard model is refused and never hangs."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from symcep.errors import ModelError

SECONDS = 30

# Processor time, not the clock's, so that a busy machine refuses nothing that an idle one derives.
_deadline: ContextVar[float] = ContextVar("deadline", default=float("inf"))


@contextmanager
def limited() -> Iterator[None]:
    """Start the count for one derivation."""
    token = _deadline.set(time.thread_time() + SECONDS)
    try:
        yield
    finally:
        _deadline.reset(token)


def check() -> None:
    """Refuse the model if its time is up. Every small step of algebra calls this."""
    if time.thread_time() > _deadline.get():
        raise OutOfTime(
            f"the model is beyond symcep's rules: no derivation was found in {SECONDS} s. Use "
            "fewer pieces, mixture parts or levels, or fix a symbol at a number"
        )


class OutOfTime(ModelError):
    """The derivation used up its time."""

"""Exact fractions and real balls, their precision, and the limit on a proof's work."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from math import pow
from typing import Any, TypeAlias

from flint import arb, ctx, fmpq

from symcep.precise.enclosure import UnprovedError

# A number that is known exactly, or a ball that holds it. A NaN ball holds anything.
Real: TypeAlias = fmpq | arb

# Arb has one precision for the whole process.
_LOCK = threading.RLock()


class Undecided(ArithmeticError):
    """The balls are too wide to decide something. More precision may help."""


@dataclass
class Account:
    """The operations that a proof may still make."""

    left: float


@dataclass
class _Work:
    goal: int
    account: Account


_work = _Work(53, Account(float("inf")))


@contextmanager
def ball_precision(bits: int, guard: int = 0) -> Iterator[None]:
    """Aim for `bits` bits in integrals and sums, with `guard` more in the arithmetic."""
    with _LOCK:
        before = _work.goal, ctx.prec
        _work.goal, ctx.prec = bits, bits + guard
        try:
            yield
        finally:
            _work.goal, ctx.prec = before


@contextmanager
def allowing(operations: float) -> Iterator[Account]:
    """Limit the work by a count, so that a proof gives up at the same point on any machine."""
    with _LOCK:
        before, _work.account = _work.account, Account(operations)
        try:
            yield _work.account
        finally:
            _work.account = before


@contextmanager
def trying(operations: float) -> Iterator[None]:
    """A step that a proof can do without. It is dropped if it is undecided, or takes too long."""
    outer = _work.account
    share = min(operations * operation_cost(ctx.prec), outer.left)
    with suppress(Undecided, UnprovedError), allowing(share) as account:
        yield
    outer.left -= share - account.left
    spend(0)


def operation_cost(bits: int) -> float:
    return 1 + pow(bits / 600, 1.6)


def spend(operations: float) -> None:
    _work.account.left -= operations * operation_cost(ctx.prec)
    if _work.account.left < 0:
        raise UnprovedError("its proof would pass the limit on work")


def goal() -> int:
    """The number of bits that are wanted."""
    return _work.goal


def fraction(number: Any) -> fmpq:
    """Anything that has `as_integer_ratio`."""
    return fmpq(*map(int, number.as_integer_ratio()))


def fingerprint(x: Real) -> Hashable:
    """A key under which to keep what was found at a finite number. Balls cannot be hashed."""
    return x if isinstance(x, fmpq) else (x.mid().man_exp(), x.rad().man_exp())


def is_infinite(x: Real) -> bool:
    return isinstance(x, arb) and not x.is_finite() and bool(abs(x) == arb.pos_inf())


def hull(*numbers: Real | int) -> arb:
    first, *rest = map(arb, numbers)
    for number in rest:
        first = first.union(number)
    return first


def real_sign(x: Real) -> int:
    if x > 0 or x < 0 or x == 0:
        return int(x > 0) - int(x < 0)
    raise Undecided("two numbers could not be told apart")


def floor(x: Real) -> int:
    whole = x.floor() if isinstance(x, fmpq) else x.floor().unique_fmpz()
    if whole is None:
        raise Undecided("a number could not be told from an integer")
    return int(whole)

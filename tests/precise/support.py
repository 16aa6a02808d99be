"""Shared by the tests of exact values."""

from decimal import ROUND_HALF_UP, Context, Decimal

import symcep
from symcep.precise import Problem


def settled(model, quantity, at=None, digits=15, **design):
    """The `SettledValue` of a quantity of a catalogue name or a `Model`."""
    record = symcep.derive(model).record if isinstance(model, str) else model
    return Problem(record, [(quantity, at)], design).values(digits)[0]


def decimal(*arguments, **design):
    return Decimal(settled(*arguments, **design).text)


def rounded(text, digits):
    context = Context(digits, ROUND_HALF_UP, Emin=-(10**17), Emax=10**17)
    return context.create_decimal(str(text))


def agrees(model, quantity, expected, at=None, **design):
    """Whether a quantity rounds to `expected`, at as many digits as that has."""
    digits = len(Decimal(expected).as_tuple().digits)
    return decimal(model, quantity, at, digits, **design) == Decimal(expected)

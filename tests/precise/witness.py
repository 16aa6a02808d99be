"""Comparison with a ball that Arb has proved to hold the true value."""

from flint import arb

from symcep.precise.balls.reals import fraction


def holds(number, truth, digits):
    """Whether an mpf is within a quarter of a unit in its last digit of all of a ball."""
    sign, mantissa, exponent, _ = number._mpf_
    found = (-1) ** sign * arb(int(mantissa)) * arb(2) ** int(exponent)
    return bool(abs(found / truth - 1) < arb(10) ** -digits / 4)


def ball(number):
    """The ball around anything that has `as_integer_ratio`."""
    return arb(fraction(number))

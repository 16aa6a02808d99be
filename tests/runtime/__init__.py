"""Tests of generated modules and the runtime under them."""

from fractions import Fraction
from functools import cache

import symcep
from symcep.emit.module import load_module


@cache
def record(name):
    return symcep.symbolic.engine.derive_record(name)


@cache
def module(name):
    """A catalogue model's module, emitted afresh."""
    return load_module(record(name))


def design_of(row):
    return {name: float(Fraction(value)) for name, value in row["design"].items()}

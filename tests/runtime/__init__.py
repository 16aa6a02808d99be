"""Tests of generated modules and the runtime under them."""

from fractions import Fraction
from functools import cache
from importlib import import_module

from symcep.emit.module import load_module
from symcep.symbolic.engine import derive_record


@cache
def record(name):
    return derive_record(import_module(f"symcep.derivations.{name}").model)


@cache
def module(name):
    """A catalogue model's module, emitted afresh."""
    return load_module(record(name))


def design_of(row):
    return {name: float(Fraction(value)) for name, value in row["design"].items()}

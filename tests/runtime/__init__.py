"""Tests of generated modules and the runtime under them."""

from fractions import Fraction
from importlib import import_module

from symcep.emit.module import load_module
from symcep.symbolic.engine import derive_record


def module(name):
    """A catalogue model's module."""
    return import_module(f"symcep.generated.{name}")


def module_of(model):
    """The module of a model that is declared on the spot."""
    return load_module(derive_record(model))


def design_of(row):
    return {name: float(Fraction(value)) for name, value in row["design"].items()}

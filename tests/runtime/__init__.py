"""Tests of generated modules and the runtime under them."""

from fractions import Fraction
from importlib import import_module
from types import SimpleNamespace

from symcep.emit.module import load_module
from symcep.runtime import ListedLaw, solve_critical
from symcep.symbolic.engine import derive_record


def module(name):
    """A catalogue model's module."""
    return import_module(f"symcep.generated.{name}")


def module_of(model):
    """The module of a model that is declared on the spot."""
    return load_module(derive_record(model))


def design_of(row):
    return {name: float(Fraction(value)) for name, value in row["design"].items()}


def critical_of_atoms(log_b01, p0, p1, odds=1.0, loss=1.0):
    """The test for listed outcomes, with the fields of `Critical` and a mask for each decision."""
    law = ListedLaw(log_b01, p0, p1)
    found = solve_critical(law, odds, loss)
    rejects, accepts = found.decide(log_b01)
    chances = {f"no_decision{h}": found.undecided(law, h) for h in (0, 1)}
    masks = {"rejects": rejects, "accepts": accepts}
    return SimpleNamespace(**found._asdict(), **chances, **masks, u_star=found.u_star)

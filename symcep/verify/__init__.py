"""Holds the formulas, the digits and the emitted code against each other."""

from symcep.verify.checks import verified

__all__ = ["verified"]

"""Formulas as the source of vectorised NumPy functions."""

from symcep.emit.numpy.functions import kernel_source

__all__ = ["kernel_source"]

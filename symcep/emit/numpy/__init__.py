"""Formulas as the source of vectorised NumPy functions."""

from symcep.emit.numpy.kernels import kernel_source

__all__ = ["kernel_source"]

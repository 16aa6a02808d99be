"""Formulas as the source of vectorised NumPy functions."""

from symcep.emit.numpy.functions import by_name, kernel_source, list_source
from symcep.emit.numpy.glossary import glossary

__all__ = ["by_name", "glossary", "kernel_source", "list_source"]

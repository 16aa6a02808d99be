"""From a record's formulas to Python functions."""

from symcep.precise.compiler.writer import compile_formula, compile_integrand, nesting

__all__ = ["compile_formula", "compile_integrand", "nesting"]

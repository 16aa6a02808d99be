"""From a record's formulas to functions over MPFR numbers."""

from symcep.precise.compiler.writer import compile_formula, nesting

__all__ = ["compile_formula", "nesting"]

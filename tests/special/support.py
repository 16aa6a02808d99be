"""Formulas by SymPy's and mpmath's own functions, with none of symcep's evaluators."""

from types import SimpleNamespace

import sympy as sp
from sympy.functions.special.beta_functions import betainc_regularized

from symcep.symbolic.display import exponential
from symcep.symbolic.nodes import Special

SYMPY = SimpleNamespace(**vars(sp) | {"betainc_regularized": betainc_regularized})


def value_of(logarithm, point):
    """exp(logarithm), where `point` gives each symbol's value by name."""
    formula = exponential(logarithm)
    formula = formula.subs({s: sp.nsimplify(point[s.name]) for s in formula.free_symbols})
    formula = formula.replace(
        lambda part: isinstance(part, Special), lambda f: f.in_terms_of(f.row.sympy, SYMPY)
    )
    return float(formula.evalf(20))

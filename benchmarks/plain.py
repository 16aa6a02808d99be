"""What a user would get from a derivation's formulas with `lambdify`, `quad` and `brentq`."""

import functools
import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from typing import Any

import numpy as np
import sympy
from scipy import integrate, optimize, special

from symcep import Derivation, catalogue, derive

_HYPERGEOMETRIC = {0: special.hyp0f1, 1: special.hyp1f1, 2: special.hyp2f1}
_SPECIAL = {"hyper": lambda above, below, x: _HYPERGEOMETRIC[len(above)](*above, *below, x)}
# What a lambdified formula raises if it overflows, or holds a function that SciPy lacks.
UNUSABLE = (ValueError, ArithmeticError, NameError, TypeError, NotImplementedError)


def catalogue_derivations() -> Iterator[Derivation]:
    """The derivation of every built-in model whose statistic is one number."""
    return map(_derived, scalar_models())


def scalar_models() -> list[str]:
    """Those models' names. The others have benchmarks of their own."""
    modules = {name: import_module(f"symcep.generated.{name}") for name in catalogue.names()}
    return [name for name, module in modules.items() if not module.INFO.components]


@functools.cache
def _derived(name: str) -> Derivation:
    return derive(name)


def plain_function(derivation: Derivation, name: str, design: Mapping[str, float]) -> Any:
    """A formula as a function of the statistic alone, with its constants worked out."""
    record, design = derivation.record, derivation.module.complete_design(**design)
    formula, statistic = getattr(derivation, name), sympy.Symbol("t")
    values = {p.symbol.name: sympy.Rational(str(design[p.keyword])) for p in record.parameters}
    values[record.statistic.symbol.name] = statistic
    formula = formula.xreplace({symbol: values[symbol.name] for symbol in formula.free_symbols})
    formula = formula.replace(
        lambda part: isinstance(part, sympy.log) and isinstance(part.args[0], sympy.gamma),
        lambda part: sympy.loggamma(*part.args[0].args),
    )
    constants = {part for part in formula.atoms(sympy.Function, sympy.Pow) if part.is_number}
    formula = formula.xreplace({part: part.evalf() for part in constants})
    return sympy.lambdify(statistic, formula, [_SPECIAL, "scipy", "numpy"])


def plain_critical(
    derivation: Derivation, design: Mapping[str, float]
) -> Callable[[], object] | None:
    """Solves for r and a within brackets that are known to hold; None if it cannot."""
    module = derivation.module
    if module.INFO.has_atoms or len(derivation.m1.atoms(sympy.Integral)) > 1:
        return None
    found = module.critical(**design)
    least = module.cdf1_inverse(module.cdf1(found.r, **design) / 2, **design)
    most = module.sf0_inverse(module.sf0(found.a, **design) / 2, **design)
    regions = module.region([least, most], **design)
    brackets = np.stack([regions.lower, regions.upper], axis=-1).transpose(1, 2, 0)
    if np.isnan(brackets).any():
        return None
    try:
        log_b01, m0, m1 = (plain_function(derivation, f, design) for f in ("log_b01", "m0", "m1"))
    except UNUSABLE:
        return None

    def end(bracket: np.ndarray, level: float) -> float:
        if bracket[0] == bracket[1]:
            return float(bracket[0])
        spare = 1e-6 * (bracket[1] - bracket[0])
        return optimize.brentq(lambda t: log_b01(t) - level, bracket[0] - spare, bracket[1] + spare)

    def cdf(density: Any, level: float) -> float:
        intervals = ((end(low, level), end(high, level)) for low, high in brackets)
        return sum(integrate.quad(density, *ends, epsabs=0, epsrel=1e-10)[0] for ends in intervals)

    def solve() -> tuple[float, float]:
        below0, below1 = cdf(m0, 0), cdf(m1, 0)
        if below0 + below1 < 1:
            return 1, math.exp(
                optimize.brentq(lambda x: cdf(m0, x) + below1 - 1, 0, math.log(most))
            )
        return math.exp(optimize.brentq(lambda x: cdf(m1, x) + below0 - 1, math.log(least), 0)), 1

    def quietly() -> tuple[float, float]:
        with warnings.catch_warnings(action="ignore"):
            return solve()

    try:
        quietly()
    except UNUSABLE:
        return None
    return quietly

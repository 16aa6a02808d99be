"""The functions that generated formulas call, as `xp.log` and so on, in two precisions."""

import functools
from collections.abc import Callable

import numpy as np

from symcep.runtime.extended import Real, choose, extend
from symcep.runtime.functions.beta_laws import BetaLaw, StudentLaw
from symcep.runtime.functions.logarithms import (
    deviance,
    exp_excess,
    log_add_exp,
    log_diff_exp,
    log_gamma,
    log_poisson,
    log_ratio,
    log_rising,
    polygamma,
    relative_total,
    stirling_remainder,
    subtotal,
    total,
)
from symcep.runtime.functions.masses import NormalLaw
from symcep.runtime.functions.positive_laws import GammaLaw
from symcep.runtime.integration.integrands import Staged
from symcep.runtime.integration.quadrature import integrate

__all__ = [
    "DOUBLE_ARITHMETIC",
    "EXTENDED_ARITHMETIC",
    "STRICT_ARITHMETIC",
    "Arithmetic",
    "Real",
    "Staged",
]


def _on_extended(function: Callable[..., Real]) -> Callable[..., Real]:
    """Extend the arguments first, so that a constant such as log 2 has all its digits too."""
    return lambda *arguments: function(*map(extend, arguments))


class Arithmetic:
    """Doubles, or `Extended` numbers. Either gives NaN for a value that it cannot vouch for."""

    inf, nan = np.float64("inf"), np.float64("nan")
    normal, student, gamma, beta = NormalLaw(), StudentLaw(), GammaLaw(), BetaLaw()

    def __init__(self, extended: bool, total: Callable[..., Real] = total) -> None:
        def typed(*functions: Callable[..., Real]) -> list[Callable[..., Real]]:
            return [_on_extended(function) if extended else function for function in functions]

        self.extended = extended
        self.number: Callable[[float], Real] = extend if extended else np.float64
        self.pi = self.number(np.pi) + 1.2246467991473532e-16
        self.log, self.log1p, self.log_ratio = typed(np.log, np.log1p, log_ratio)
        self.exp, self.expm1, self.sqrt = typed(np.exp, np.expm1, np.sqrt)
        self.square, self.power = typed(np.square, np.power)
        self.abs, self.sign, self.floor, self.ceil = np.abs, np.sign, np.floor, np.ceil
        self.maximum, self.minimum = np.maximum, np.minimum
        self.sin, self.cos, self.tan = np.sin, np.cos, np.tan
        self.asin, self.acos, self.atan, self.atan2 = np.arcsin, np.arccos, np.arctan, np.arctan2
        self.sinh, self.cosh, self.tanh = np.sinh, np.cosh, np.tanh
        self.asinh, self.acosh, self.atanh = np.arcsinh, np.arccosh, np.arctanh
        self.log_gamma, self.log_rising = typed(log_gamma, log_rising)
        self.stirling_remainder = stirling_remainder
        self.log_add_exp, self.log_diff_exp = typed(log_add_exp, log_diff_exp)
        self.deviance, self.exp_excess, self.log_poisson = typed(deviance, exp_excess, log_poisson)
        self.total, self.subtotal, self.relative_total = total, subtotal, relative_total
        self.polygamma, self.where = polygamma, choose
        self.both, self.either, self.negate = np.logical_and, np.logical_or, np.logical_not

    def log_integral(
        self,
        weight: Callable[..., Staged],
        arguments: list[Real],
        breakpoints: list[Real],
        **options: Real,
    ) -> Real:
        """log ∫ exp(weight) over the real line, or a log sum. The options are `integrate`'s."""
        bound = functools.partial(weight, self)
        return integrate(bound, None, arguments, breakpoints, extended=self.extended, **options)

    def average(
        self,
        value: Callable[..., Staged],
        weight: Callable[..., Staged],
        arguments: list[Real],
        breakpoints: list[Real],
        **options: Real,
    ) -> Real:
        """The mean of `value` under the weight of `log_integral`."""
        bound = functools.partial(weight, self), functools.partial(value, self)
        return integrate(*bound, arguments, breakpoints, extended=self.extended, **options)


DOUBLE_ARITHMETIC = Arithmetic(extended=False)
# For a formula whose value may itself be cancelled by another's.
STRICT_ARITHMETIC = Arithmetic(extended=False, total=subtotal)
EXTENDED_ARITHMETIC = Arithmetic(extended=True)

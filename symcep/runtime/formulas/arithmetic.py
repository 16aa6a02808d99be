"""The functions that generated formulas call, as `xp.log` and so on, in two precisions."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypedDict, Unpack

import numpy as np

from symcep.runtime.arrays import Mask
from symcep.runtime.batches import INF, NAN, where
from symcep.runtime.extended import extend
from symcep.runtime.formulas.protocols import (
    NormalTails,
    Real,
    RealFunction,
    Staged,
    StagedTerms,
    Tails,
)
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
from symcep.runtime.integration.chi_normal import chi_normal_mean, log_chi_normal
from symcep.runtime.integration.quadrature import integrate

_integrate: RealFunction = integrate


class IntegralOptions(TypedDict, total=False):
    """What a generated module may say of an integral. See `integrate`."""

    count: Real
    where: Mask
    spiky: bool
    work: int
    shared: bool


def _as_member(function: Callable[..., Any]) -> "staticmethod[..., Real]":
    return staticmethod(function)


class Arithmetic:
    """Doubles, or `Extended` numbers. Either gives NaN for a value whose digits are in doubt."""

    inf, nan = INF, NAN
    normal: NormalTails = NormalLaw()
    student: Tails = StudentLaw()
    gamma: Tails = GammaLaw()
    beta: Tails = BetaLaw()

    abs, sign, floor, ceil = map(_as_member, (np.abs, np.sign, np.floor, np.ceil))
    maximum, minimum = map(_as_member, (np.maximum, np.minimum))
    sin, cos, tan = map(_as_member, (np.sin, np.cos, np.tan))
    asin, acos, atan, atan2 = map(_as_member, (np.arcsin, np.arccos, np.arctan, np.arctan2))
    sinh, cosh, tanh = map(_as_member, (np.sinh, np.cosh, np.tanh))
    asinh, acosh, atanh = map(_as_member, (np.arcsinh, np.arccosh, np.arctanh))
    both, either, negate = np.logical_and, np.logical_or, np.logical_not
    where = _as_member(where)
    subtotal = _as_member(subtotal)
    relative_total = _as_member(relative_total)
    polygamma = _as_member(polygamma)
    stirling_remainder = _as_member(stirling_remainder)

    def __init__(self, extended: bool, total: RealFunction = total) -> None:
        self.extended, self.total = extended, total
        self.number: Callable[[float], Real] = extend if extended else np.float64
        self.pi = self.number(np.pi) + 1.2246467991473532e-16
        self.log, self.log1p, self.sqrt = map(self._typed, (np.log, np.log1p, np.sqrt))
        self.exp, self.expm1 = map(self._typed, (np.exp, np.expm1))
        self.square, self.power = map(self._typed, (np.square, np.power))

    def _typed(self, function: RealFunction) -> RealFunction:
        """Extend the arguments first, so that a constant such as log 2 has all its digits too."""
        return (lambda *x: function(*map(extend, x))) if self.extended else function

    def log_ratio(self, top: Real, bottom: Real, difference: Real) -> Real:
        return self._typed(log_ratio)(top, bottom, difference)

    def log_add_exp(self, *terms: Real) -> Real:
        return self._typed(log_add_exp)(*terms)

    def log_diff_exp(self, a: Real, b: Real) -> Real:
        return self._typed(log_diff_exp)(a, b)

    def log_gamma(self, x: Real) -> Real:
        return self._typed(log_gamma)(x)

    def log_rising(self, x: Real, step: Real) -> Real:
        return self._typed(log_rising)(x, step)

    def log_poisson(self, count: Real, mean: Real) -> Real:
        return self._typed(log_poisson)(count, mean)

    def deviance(self, y: Real, shape: Real) -> Real:
        return self._typed(deviance)(y, shape)

    def exp_excess(self, u: Real) -> Real:
        return self._typed(exp_excess)(u)

    def log_chi_normal(self, df: Real, slope: Real, x: Real) -> Real:
        return self._typed(log_chi_normal)(df, slope, x)

    def chi_normal_mean(self, df: Real, slope: Real, x: Real) -> Real:
        return self._typed(chi_normal_mean)(df, slope, x)

    def log_integral(
        self,
        weight: Callable[..., StagedTerms],
        arguments: Sequence[Real],
        breakpoints: Sequence[Real],
        **options: Unpack[IntegralOptions],
    ) -> Real:
        """log ∫ exp(weight) over the real line, or a log sum."""
        bound = functools.partial(weight, self)
        return _integrate(bound, None, arguments, breakpoints, extended=self.extended, **options)

    def average(
        self,
        value: Callable[..., Staged],
        weight: Callable[..., StagedTerms],
        arguments: Sequence[Real],
        breakpoints: Sequence[Real],
        **options: Unpack[IntegralOptions],
    ) -> Real:
        """The mean of `value` under the weight of `log_integral`."""
        bound = functools.partial(weight, self), functools.partial(value, self)
        return _integrate(*bound, arguments, breakpoints, extended=self.extended, **options)


DOUBLE_ARITHMETIC = Arithmetic(extended=False)
# For a formula whose value may itself be cancelled by another's.
STRICT_ARITHMETIC = Arithmetic(extended=False, total=subtotal)
EXTENDED_ARITHMETIC = Arithmetic(extended=True)

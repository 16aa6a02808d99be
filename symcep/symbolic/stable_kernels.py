"""Gamma kernels, A·log v − c·v, written about their peaks.

Both terms are about A·log A, but near the peak their sum changes by only a few units.
"""

from dataclasses import dataclass

from sympy import Add, Expr, S, Symbol, expand, log, sqrt

from symcep.symbolic.algebra import coefficients, factored, holds
from symcep.symbolic.stable_logs import LARGE_COEFFICIENT, Logs, separated
from symcep.symbolic.stable_nodes import Deviance, Offset


@dataclass(frozen=True)
class GammaKernel:
    """shape·log(base) − rate·base, less a constant, where the base is linear in the variable.

    Attributes:
        rest: The sum's other terms, logs apart.
    """

    base: Expr
    shape: Expr
    rate: Expr
    rest: Expr

    @property
    def peak(self) -> Expr:
        return self.shape / self.rate


def gamma_kernel(logs: Logs, rest: Expr, variable: Symbol) -> GammaKernel | None:
    """The sum's gamma kernel, if it has one whose shape may be large."""
    rest = Add(*(_opened(term, variable) for term in Add.make_args(rest)))
    terms = (term for term in Add.make_args(rest) if holds(term, variable))
    linear = Add(*(term for term in terms if not holds(term / variable, variable)))
    for node, times in logs.items() if linear != 0 else ():
        base = node.args[0]
        if not (isinstance(node, log) and holds(base, variable) and base.is_polynomial(variable)):
            continue
        line = coefficients(base, variable, 1)
        if not line or holds(times, variable):
            continue
        # A small number in the shape is left with the log, where it cannot make the shape negative.
        number, shape = expand(times).as_coeff_Add()
        shape += number if number >= LARGE_COEFFICIENT else 0
        rate = factored(-linear / variable / line[1])
        if shape.is_positive and rate.is_positive:
            return GammaKernel(base, shape, rate, rest - linear)
    return None


def _opened(term: Expr, variable: Symbol) -> Expr:
    """(√v − c)² multiplied out, to show its term in v."""
    if not term.has(sqrt(variable)):
        return term
    root = Symbol("~root", positive=True)
    found = coefficients(term.xreplace({variable: root**2}), root, 2)
    return Add(*(c * sqrt(variable) ** k for k, c in enumerate(found))) if found else term


def about_peak(kernel: GammaKernel, logs: Logs, variable: Symbol) -> Expr:
    """The sum with the kernel as its value at the peak, less shape·(y − 1 − log y).

    That value cancels against the law's constant, so those terms become a formula of their own.
    """
    start = kernel.base.xreplace({variable: S.Zero})
    at_peak = kernel.shape * log(kernel.peak) - kernel.shape + kernel.rate * start
    others = Add(*(times * node for node, times in logs.items()), kernel.rest)
    logs, rest = separated(others - kernel.shape * log(kernel.base) + at_peak)
    terms = [*(times * node for node, times in logs.items()), *Add.make_args(rest)]
    constants = at_peak.free_symbols
    constant = Add(*(term for term in terms if term.free_symbols <= constants))
    fall = kernel.shape * Deviance(factored(kernel.base / kernel.peak), kernel.shape)
    kept = (term for term in terms if not term.free_symbols <= constants)
    return Add(*kept, Offset(constant, Symbol("~unused"), S.Zero), -fall)

"""Gamma kernels, A·log v − c·v, and Poisson's, written about their peaks.

Both terms are about A·log A, but near the peak their sum changes by only a few units.
This is the saddle-point form of Loader (2000), "Fast and accurate computation of binomial
probabilities".
"""

from dataclasses import dataclass
from itertools import product

from sympy import Add, Expr, Mul, S, Symbol, expand, log, pi, sqrt

from symcep.emit.numpy.stable.logs import LARGE_COEFFICIENT, Logs, separated
from symcep.emit.numpy.stable.nodes import (
    Deviance,
    ExactInnerFormula,
    LogPoisson,
    StirlingRemainder,
)
from symcep.symbolic.algebra import coefficients, factored, holds
from symcep.symbolic.nodes import LogGamma

# A rate, a scale, and the roots of a precision and of a variance.
_POWERS = (1, -1, 2, -2)


@dataclass(frozen=True)
class GammaKernel:
    """shape·log v − rate·v, less a constant, where v = base**power and the base is linear.

    Attributes:
        rest: The sum's other terms, logs apart.
    """

    base: Expr
    power: int
    shape: Expr
    rate: Expr
    rest: Expr

    @property
    def peak(self) -> Expr:
        """The base at the peak."""
        return (self.shape / self.rate) ** (S.One / self.power)


def gamma_kernel(logs: Logs, rest: Expr, variable: Symbol) -> GammaKernel | None:
    """The sum's gamma kernel, if it has one whose shape may be large."""
    terms = Add.make_args(
        Add(*(_opened(t, variable) for t in Add.make_args(multiplied_out(rest, variable))))
    )
    for node, times in logs.items():
        base = node.args[0]
        if not (isinstance(node, log) and holds(base, variable) and base.is_polynomial(variable)):
            continue
        line = coefficients(base, variable, 1)
        if not line or holds(times, variable):
            continue
        for power in _POWERS if base == variable else (1,):
            moving = variable**power
            linear = Add(
                *(t for t in terms if holds(t, variable) and not holds(t / moving, variable))
            )
            # A small number stays with the log, where it cannot make the shape negative.
            number, shape = expand(times / power).as_coeff_Add()
            shape += number if number >= LARGE_COEFFICIENT else 0
            shape += 0 if shape.is_positive or shape.is_number else 1
            rate = factored(-linear / moving / line[1])
            if shape.is_positive and rate.is_positive:
                return GammaKernel(base, power, shape, rate, Add(*terms) - linear)
    return None


def multiplied_out(terms: Expr, variable: Symbol) -> Expr:
    """Each c·(a − b) in the variable as c·a − c·b, which shows how large its rounding can be."""

    def products(term: Expr) -> list[Expr]:
        sums = [f for f in Mul.make_args(term) if f.is_Add and holds(f, variable)]
        # An index is exact, and so is its distance from another.
        exact = variable.is_integer and not any(holds(f - variable, variable) for f in sums)
        if exact or all(f.is_nonnegative or f.is_nonpositive for f in sums):
            return [term]
        others = Mul(*(f for f in Mul.make_args(term) if f not in sums))
        return [Mul(others, *parts) for parts in product(*(f.args for f in sums))]

    return Add(*(part for term in Add.make_args(terms) for part in products(term)))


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
    at_peak = kernel.shape * log(kernel.shape / kernel.rate) - kernel.shape + kernel.rate * start
    others = Add(*(times * node for node, times in logs.items()), kernel.rest)
    logs, rest = separated(others - kernel.shape * kernel.power * log(kernel.base) + at_peak)
    terms = [part * node for node, c in logs.items() for part in Add.make_args(expand(c))]
    terms += Add.make_args(rest)
    constants = at_peak.free_symbols
    constant = Add(*(term for term in terms if term.free_symbols <= constants)).replace(
        LogGamma, lambda x: _by_stirling(x) if expand(x - kernel.shape).is_number else LogGamma(x)
    )
    fall = kernel.shape * Deviance(
        factored(kernel.base**kernel.power * kernel.rate / kernel.shape), kernel.shape
    )
    kept = (term for term in terms if not term.free_symbols <= constants)
    return Add(*kept, ExactInnerFormula(constant, Symbol("~unused"), S.Zero), -fall)


def _by_stirling(x: Expr) -> Expr:
    return (x - S.Half) * log(x) - x + (log(2) + log(pi)) / 2 + StirlingRemainder(x)


def with_poisson_kernel(logs: Logs, rest: Expr, variable: Symbol) -> tuple[Logs, Expr]:
    """k·log λ − λ − log Γ(k + 1) as one node, where k is the variable plus a constant."""
    fixed = {n: c for n, c in logs.items() if isinstance(n, log) and not holds(n, variable)}
    powers = {node: times.diff(variable) for node, times in fixed.items()}
    if not all(power.is_Rational for power in powers.values()):
        return logs, rest
    mean = Mul(*(node.args[0] ** power for node, power in powers.items()))
    if mean.is_number or -mean not in Add.make_args(expand(rest)):
        return logs, rest
    for node, times in logs.items():
        if isinstance(node, LogGamma) and times == -1 and node.args[0].diff(variable) == 1:
            count = node.args[0] - 1
            left = {n: expand(c - count * powers.get(n, 0)) for n, c in logs.items() if n != node}
            return {n: c for n, c in left.items() if c != 0}, rest + mean + LogPoisson(count, mean)
    return logs, rest

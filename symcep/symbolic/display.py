"""From the logarithms that the back ends evaluate to the formulas that people read."""

from sympy import (
    Add,
    Basic,
    Expr,
    Integral,
    Mul,
    Piecewise,
    S,
    Sum,
    besseli,
    besselk,
    exp,
    hyper,
    log,
    zeta,
)

from symcep.symbolic.nodes import (
    Average,
    Bound,
    LogAddExp,
    LogDiffExp,
    LogGamma,
    LogIntegral,
    LogMass,
)
from symcep.symbolic.nodes.table import BesselI, BesselK, Hyp1F1, Hyp2F1, Zeta
from symcep.symbolic.products import gamma_of, power_of

_LOGARITHMS = (log, LogGamma, LogMass, LogAddExp, LogDiffExp, LogIntegral, Piecewise)


def exponential(logarithm: Expr) -> Expr:
    """exp(logarithm) as a product of powers, with `Integral`, `Sum`, `gamma` and bare masses."""
    if logarithm is S.NegativeInfinity:
        return S.Zero
    factors, exponent = [], S.Zero
    for term in Add.make_args(logarithm):
        logs = [factor for factor in Mul.make_args(term) if isinstance(factor, _LOGARITHMS)]
        if len(logs) == 1:
            power = Mul(*(factor for factor in Mul.make_args(term) if factor is not logs[0]))
            factors.append(power_of(_argument(logs[0]), readable(power)))
        else:
            exponent += readable(term)
    return Mul(*factors, exp(exponent))


def readable(formula: Expr) -> Expr:
    """The same value as `formula`, with no node of ours left but bare masses."""
    if isinstance(formula, Average):
        weight = exponential(formula.log_weight)
        return _total(formula, readable(formula.value) * weight) / _total(formula, weight)
    if isinstance(formula, exp):
        return exponential(formula.args[0])
    if isinstance(formula, _LOGARITHMS) and not isinstance(formula, log | Piecewise):
        return log(_argument(formula))
    return formula.func(*map(readable, formula.args)) if formula.args else formula


def tabled(function: Basic) -> Basic:
    """One of SymPy's Bessel, hypergeometric or zeta functions as its row of the table."""
    if isinstance(function, besseli | besselk):
        return (BesselI if isinstance(function, besseli) else BesselK)(*function.args)
    if isinstance(function, zeta):
        return Zeta(*(*function.args, S.One)[:2])
    if isinstance(function, hyper):
        upper, lower, z = function.args
        kind = {(1, 1): Hyp1F1, (2, 1): Hyp2F1}.get((len(upper), len(lower)))
        return kind(*upper, *lower, z) if kind else function
    return function


def _argument(logarithm: Expr) -> Expr:
    """The quantity that a node is the logarithm of."""
    if isinstance(logarithm, LogGamma):
        return gamma_of(readable(logarithm.args[0]))
    if isinstance(logarithm, LogAddExp):
        return Add(*map(exponential, logarithm.args))
    if isinstance(logarithm, LogDiffExp):
        return exponential(logarithm.args[0]) - exponential(logarithm.args[1])
    if isinstance(logarithm, LogIntegral):
        return _total(logarithm, exponential(logarithm.log_weight))
    if isinstance(logarithm, Piecewise):
        return Piecewise(*((exponential(value), case) for value, case in logarithm.args))
    return readable(logarithm.args[0])


def _total(node: Bound, integrand: Expr) -> Expr:
    return (Sum if node.discrete else Integral)(integrand, (node.variable, node.lower, node.upper))

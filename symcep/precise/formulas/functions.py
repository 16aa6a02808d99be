"""SymPy's standard special functions and integrals, in place of the record's own nodes.

Each class here is a subclass of SymPy's of the same name. It prints, differentiates and lambdifies
as that does, but it is never rewritten behind the user's back, and its `evalf` can be trusted.
"""

from __future__ import annotations

from typing import Any

import sympy
from sympy import Add, Dummy, Expr, Mul, S, Symbol, exp, gamma, log, sign, sqrt
from sympy.functions.special import beta_functions

from symcep.precise.formulas.numbers import Translatable
from symcep.symbolic.algebra import factored
from symcep.symbolic.display import exponential, readable
from symcep.symbolic.facts import Facts
from symcep.symbolic.landmarks import landmarks
from symcep.symbolic.logform import expanded
from symcep.symbolic.nodes import (
    BetaMass,
    GammaMass,
    LogGamma,
    LogIntegral,
    LogMass,
    LogSum,
    Mass,
    NormalMass,
    StudentMass,
)
from symcep.symbolic.record import Variable


class _Inert(Translatable):
    args: tuple[Expr, ...]

    @classmethod
    def eval(cls, *arguments: Expr) -> None:
        return None

    def doit(self, **hints: Any) -> Expr:
        """SymPy's own function, with all of its rewriting."""
        return type(self).__bases__[-1](*(argument.doit(**hints) for argument in self.args))


class erfc(_Inert, sympy.erfc):
    def in_record(self) -> Expr:
        return exp(log(2) + LogMass(NormalMass(sqrt(2) * self.args[0], S.Infinity)))


class lowergamma(_Inert, sympy.lowergamma):
    def in_record(self) -> Expr:
        shape, x = self.args
        return exp(LogGamma(shape) + LogMass(GammaMass(shape, 0, x)))


class uppergamma(_Inert, sympy.uppergamma):
    def in_record(self) -> Expr:
        shape, x = self.args
        return exp(LogGamma(shape) + LogMass(GammaMass(shape, x, S.Infinity)))


class betainc_regularized(_Inert, beta_functions.betainc_regularized):
    def in_record(self) -> Expr:
        a, b, *limits = self.args
        fractions = (limit.as_numer_denom() for limit in limits)
        odds = (top / (bottom - top) if bottom != top else S.Infinity for top, bottom in fractions)
        return exp(LogMass(BetaMass(a, b, *odds)))


class hyper(_Inert, sympy.hyper):
    """₂F₁(a, b; c; z) where one of a and b lies between 0 and c, so that Euler's integral holds."""

    def __new__(cls, upper: Any, lower: Any, z: Expr) -> hyper:
        made: hyper = super().__new__(cls, upper, lower, z, evaluate=False)
        return made

    def in_record(self) -> Expr:
        (a, b), (c,), z = self.args
        if not (b.is_positive and (c - b).is_positive):
            a, b = b, a
        x = Dummy("x", positive=True)
        weight = (b - 1) * log(x) + (a - c) * log(1 + x) - a * log(1 + (1 - z) * x)
        total = LogIntegral(weight, x, 0, S.Infinity, (1, 1 / (1 - z)))
        return exp(total + LogGamma(c) - LogGamma(b) - LogGamma(c - b))


class LambertW(sympy.LambertW):
    """On its real branches. SymPy takes the lower one to be complex at every negative symbol."""

    is_extended_real = True


class _Total(Translatable):
    function: Expr
    limits: tuple[tuple[Symbol, Expr, Expr], ...]

    def in_record(self) -> Expr:
        """Weigh by the positive factors of the integrand, and average those that change sign."""
        total = self.function
        for limits in self.limits:
            over = Variable(*limits, discrete=isinstance(self, Sum))
            facts = Facts().with_variables(over)
            weight, value = S.Zero, S.One
            for part in Mul.make_args(total):
                base, exponent = part.as_base_exp()
                if not exponent.is_integer or facts.is_nonnegative(base):
                    weight += exponent if base is S.Exp1 else exponent * log(base)
                elif exponent == 1:
                    value *= part
                else:
                    weight, value = (
                        weight + exponent * log(abs(base)),
                        value * sign(base) ** exponent,
                    )
            marks = landmarks(Add.make_args(weight), over, facts) + landmarks([weight], over, facts)
            node = (LogSum if over.discrete else LogIntegral)(weight, *limits, marks)
            total = exp(node) * node.average(value)
        return total


class Integral(_Total, sympy.Integral):
    pass


class Sum(_Total, sympy.Sum):
    pass


def standard(formula: Expr) -> Expr:
    """A formula of the record, in SymPy's standard functions."""
    return _standard(readable(_with_hypergeometric(formula)))


def standard_exponential(formula: Expr) -> Expr:
    """The quantity whose logarithm is a formula of the record, in SymPy's standard functions."""
    return _standard(exponential(_with_hypergeometric(formula)))


def _standard(formula: Expr) -> Expr:
    if not formula.args:
        return formula
    arguments = [_standard(argument) for argument in formula.args]
    if isinstance(formula, Mass):
        return _probability(type(formula), *arguments)
    subclasses = {sympy.Integral: Integral, sympy.Sum: Sum, sympy.LambertW: LambertW}
    return subclasses.get(type(formula), formula.func)(*arguments)


def _probability(law: type[Mass], *arguments: Expr) -> Expr:
    """A tail is written as a function of its own, and never as one minus the other tail."""
    *shapes, lower, upper = arguments
    if lower == law.start:
        return _tail(law, shapes, upper, above=False)
    if upper is S.Infinity:
        return _tail(law, shapes, lower, above=True)
    return _tail(law, shapes, upper, above=False) - _tail(law, shapes, lower, above=False)


def _tail(law: type[Mass], shapes: list[Expr], x: Expr, *, above: bool) -> Expr:
    if law is NormalMass:
        return erfc((x if above else -x) / sqrt(2)) / 2
    if law is StudentMass:
        (df,) = shapes
        share = (1 + (-x if above else x) / sqrt(df + x**2)) / 2
        return betainc_regularized(df / 2, df / 2, 0, share)
    if law is GammaMass:
        return (uppergamma if above else lowergamma)(*shapes, x) / gamma(*shapes)
    top, bottom = x.as_numer_denom()
    if above:
        return betainc_regularized(*shapes[::-1], 0, bottom / (top + bottom))
    return betainc_regularized(*shapes, 0, top / (top + bottom))


def _with_hypergeometric(formula: Expr) -> Expr:
    found = formula.replace(lambda node: type(node) is LogIntegral, _euler)
    return formula if found == formula else expanded(found, Facts())


def _euler(integral: LogIntegral) -> Expr:
    """Recognise ∫ x^(β−1)·(x + p)^(−μ)·(x + q)^(−ν) dx over x > 0, after mapping the range there.

    It is p^(β−μ)·q^(−ν)·Beta(β, μ + ν − β)·₂F₁(ν, β; μ + ν; 1 − p/q).
    """
    x, lower, upper = Dummy("x", positive=True), integral.lower, integral.upper
    if lower.is_infinite:
        return integral
    point, stretch = lower + x, S.Zero
    if upper is not S.Infinity:
        point, stretch = (lower + upper * x) / (1 + x), log(upper - lower) - 2 * log(1 + x)
    weight = integral.log_weight.xreplace({integral.variable: point}) + stretch
    powers: dict[Expr, Expr] = {S.Zero: S.Zero}
    constant, rest = weight.as_independent(x, as_Add=True)
    for term in Add.make_args(rest):
        times, node = term.as_independent(x, as_Add=False)
        if not isinstance(node, log):
            return integral
        for part in Mul.make_args(factored(node.args[0])):
            base, power = part.as_base_exp() if part.has(x) else (part, S.One)
            if (slope := base.diff(x)).has(x) or power.has(x):
                return integral
            constant += times * power * log(abs(slope or base))
            if slope:
                shift = factored(base.xreplace({x: 0}) / slope)
                powers[shift] = powers.get(shift, S.Zero) + times * power
    beta = powers.pop(S.Zero) + 1
    if len(powers) != 2:
        return integral
    p, q = sorted(powers, key=sympy.default_sort_key)
    mu, nu = -powers[p], -powers[q]
    constant += (beta - mu) * log(p) - nu * log(q)
    constant += LogGamma(beta) + LogGamma(mu + nu - beta) - LogGamma(mu + nu)
    return constant + log(hyper((nu, beta), (mu + nu,), factored(1 - p / q)))

"""Laws that `sympy.stats` lacks: the noncentral t, χ² and F, and an earlier study's posterior."""

from __future__ import annotations

from typing import Any

from sympy import Dummy, Expr, Integral, Interval, S, Sum, Symbol, exp, gamma, oo, pi, sqrt
from sympy.stats import ChiSquared, FDistribution, Normal, Poisson
from sympy.stats.crv import SingleContinuousDistribution, SingleContinuousPSpace
from sympy.stats.crv_types import ChiSquaredDistribution, FDistributionDistribution
from sympy.stats.rv import RandomSymbol

from symcep.errors import ModelError
from symcep.model import as_expression


class Auxiliary(Symbol):
    """A variable behind a law. It equals none of the user's, so a shared name is refused."""


class NoncentralDistribution(SingleContinuousDistribution):
    """A law whose density is an integral or a series, but which is built from simple ones."""

    set = Interval(0, oo)

    def construction(self, x: Symbol) -> Expr:
        """The variable x as an expression in central laws."""
        raise NotImplementedError

    def _count(self, x: Symbol) -> RandomSymbol:
        """The number of pairs of degrees of freedom that the noncentrality adds."""
        return Poisson(Auxiliary(f"J_{x.name}", integer=True), self.noncentrality / 2)

    def _mixture(self, density: Expr, j: Symbol) -> Expr:
        """The mean of a density over the Poisson law of that number, j."""
        rate = self.noncentrality / 2
        return Sum(exp(-rate) * rate**j / gamma(j + 1) * density, (j, 0, oo))


class NoncentralTDistribution(NoncentralDistribution):
    _argnames = ("df", "noncentrality")
    set = S.Reals

    def construction(self, x: Symbol) -> Expr:
        z, v = Auxiliary(f"Z_{x.name}", real=True), Auxiliary(f"V_{x.name}", positive=True)
        return (Normal(z, 0, 1) + self.noncentrality) / sqrt(ChiSquared(v, self.df) / self.df)

    def pdf(self, x: Expr) -> Expr:
        v = Dummy("U", positive=True)
        spread = sqrt(v / self.df)
        given = spread * exp(-((x * spread - self.noncentrality) ** 2) / 2) / sqrt(2 * pi)
        return Integral(given * ChiSquaredDistribution(self.df).pdf(v), (v, 0, oo))


class NoncentralChiSquaredDistribution(NoncentralDistribution):
    _argnames = ("df", "noncentrality")

    def construction(self, x: Symbol) -> Expr:
        return ChiSquared(x, self.df + 2 * self._count(x))

    def pdf(self, x: Expr) -> Expr:
        j = Dummy("j", integer=True, nonnegative=True)
        return self._mixture(ChiSquaredDistribution(self.df + 2 * j).pdf(x), j)


class NoncentralFDistribution(NoncentralDistribution):
    _argnames = ("df1", "df2", "noncentrality")

    def construction(self, x: Symbol) -> Expr:
        df = self.df1 + 2 * self._count(x)
        return df / self.df1 * FDistribution(Auxiliary(f"X_{x.name}", positive=True), df, self.df2)

    def pdf(self, x: Expr) -> Expr:
        j = Dummy("j", integer=True, nonnegative=True)
        df = self.df1 + 2 * j
        central = FDistributionDistribution(df, self.df2).pdf(x * self.df1 / df)
        return self._mixture(central * self.df1 / df, j)


class PosteriorDistribution(SingleContinuousDistribution):
    """Arguments (the law of an earlier statistic, and the prior unless that is flat)."""


def _variable(kind: type[SingleContinuousDistribution], x: Symbol, *arguments: Any) -> RandomSymbol:
    name = kind.__name__.removesuffix("Distribution")
    if not isinstance(x, Symbol):
        raise ModelError(f"the first argument of {name} must be a symbol, not {x!r}")
    values = (as_expression(argument, f"an argument of {name}") for argument in arguments)
    return SingleContinuousPSpace(x, kind(*values)).value


def NoncentralT(t: Symbol, df: Expr | float, noncentrality: Expr | float) -> RandomSymbol:
    """The law of (Z + noncentrality)/√(V/df), for a standard normal Z and a χ² variable V."""
    return _variable(NoncentralTDistribution, t, df, noncentrality)


def NoncentralChiSquared(x: Symbol, df: Expr | float, noncentrality: Expr | float) -> RandomSymbol:
    """The noncentral χ² law, whose mean is df + noncentrality."""
    return _variable(NoncentralChiSquaredDistribution, x, df, noncentrality)


def NoncentralF(
    f: Symbol, df1: Expr | float, df2: Expr | float, noncentrality: Expr | float
) -> RandomSymbol:
    """The F law whose numerator is a noncentral χ² variable."""
    return _variable(NoncentralFDistribution, f, df1, df2, noncentrality)


def Posterior(
    parameter: Symbol, data: RandomSymbol, prior: RandomSymbol | None = None
) -> RandomSymbol:
    """An earlier study's posterior, to serve as a prior.

    Args:
        data: The law of the earlier study's statistic, which becomes a design parameter.
        prior: The earlier study's prior, which may be improper. By default it is flat, on the
            positive numbers if the parameter is declared positive and otherwise on the whole line.
    """
    laws = (data,) if prior is None else (data, prior)
    if not all(isinstance(law, RandomSymbol) for law in laws):
        raise ModelError(
            "a Posterior takes the law of the earlier statistic, such as Normal(z0, theta, 1), and "
            "optionally the law of the parameter before it"
        )
    return _variable(PosteriorDistribution, parameter, *laws)

"""The quantile functions of the standard laws, and the scale on which a statistic follows one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from sympy import Expr, S, Symbol

from symcep.symbolic.algebra import factored, holds
from symcep.symbolic.levels.ends import inverse
from symcep.symbolic.nodes import (
    BetaMass,
    GammaMass,
    LogMass,
    Mass,
    NormalMass,
    StudentMass,
    Written,
)
from symcep.symbolic.record import LawFormulas, Variable


class Quantile(Written):
    """Arguments (*shapes, p). SciPy has a function of each subclass's name."""

    subscripts = 0
    semicolons: ClassVar[tuple[int, ...]] = ()
    is_extended_real = True


class ndtri(Quantile):
    head = "Φ^{−1}"
    legend = "$Φ^{−1}$ is the standard normal quantile function"


class stdtrit(Quantile):
    head = "T^{−1}"
    legend = "$T^{−1}_{ν}$ is Student’s quantile function"
    subscripts = 1


class gammaincinv(Quantile):
    head = r"\mathrm{P}^{−1}"
    legend = r"$\mathrm{P}^{−1}(s, p)$ is the gamma law’s quantile, by shape and probability"


class gammainccinv(Quantile):
    head = r"\mathrm{Q}^{−1}"
    legend = r"$\mathrm{Q}^{−1}(s, p)$ is the gamma law’s quantile, by shape and upper tail"


class betaincinv(Quantile):
    head = "I^{−1}"
    legend = "$I^{−1}(·, ·; p)$ is the beta law’s quantile, by shapes and probability"
    semicolons = (2,)


@dataclass(frozen=True)
class Scale:
    """A monotone function of the statistic that follows a standard law.

    Attributes:
        variable: A symbol for the function's value, on its range.
        forward: The function, in the statistic.
        backward: The statistic, in the variable.
        mass: The statistic's c.d.f.
    """

    variable: Variable
    forward: Expr
    backward: Expr
    mass: Mass

    def quantile(self, p: Expr) -> Expr:
        """The variable's value where the statistic's c.d.f. is p."""
        mass, rises = self.mass, self.mass.upper is not S.Infinity
        if isinstance(mass, BetaMass):
            return betaincinv(*(mass.shapes if rises else mass.shapes[::-1]), p)
        if isinstance(mass, GammaMass):
            return (gammaincinv if rises else gammainccinv)(*mass.shapes, p)
        lower = ndtri(p) if isinstance(mass, NormalMass) else stdtrit(*mass.shapes, p)
        return lower if rises else -lower


def standard_scale(law: LawFormulas, t: Symbol, name: str) -> Scale | None:
    """The statistic's scale, if its c.d.f. is one tail of a law with a named quantile function."""
    mass = law.log_cdf.args[0] if isinstance(law.log_cdf, LogMass) else None
    if not isinstance(mass, NormalMass | StudentMass | GammaMass | BetaMass):
        return None
    rises = mass.lower == mass.start
    if not (rises or mass.upper is S.Infinity) or any(holds(x, t) for x in mass.shapes):
        return None
    forward = mass.upper if rises else mass.lower
    x = Symbol(name, positive=True) if mass.start == 0 else Symbol(name, real=True)
    variable, value = Variable(x, mass.start, S.Infinity), x
    if isinstance(mass, BetaMass):
        variable, value = Variable(x, S.Zero, S.One), x / (1 - x) if rises else (1 - x) / x
    backward = inverse(forward, t, value)
    if backward is None:
        return None
    if isinstance(mass, BetaMass):
        forward = factored((forward if rises else 1) / (1 + forward))
    return Scale(variable, forward, backward, mass)

"""The functions that a person writes in place of longer expressions."""

from typing import ClassVar

from sympy import Basic, Expr, Function, S, Symbol, polygamma

from symcep.symbolic.nodes import BetaMass, GammaMass, Mass, NormalMass


class Group(Function):
    """A sum that stays whole: SymPy would spread the 2 of 2(1 + kn) over its terms."""

    nargs = 1


class Special(Function):
    """An inert function, with the words that define it for the reader."""

    legend: ClassVar[str] = ""


class NormalDensity(Special):
    legend = "$φ$ is the standard normal density"


class NormalCdf(Special):
    legend = "$Φ$ is the standard normal distribution function"


class StudentCdf(Special):
    """Arguments (degrees of freedom, x)."""

    legend = "$T_{ν}$ is Student’s distribution function with $ν$ degrees of freedom"


class LowerGamma(Special):
    legend = r"$\mathrm{P}(s, x)$ is the regularised lower incomplete gamma function"


class UpperGamma(Special):
    legend = r"$\mathrm{Q}(s, x)$ is the regularised upper incomplete gamma function"


class IncompleteBeta(Special):
    """Arguments (x, a, b)."""

    legend = "$I_{x}(·, ·)$ is the regularised incomplete beta function"


class Beta(Special):
    legend = r"$\mathrm{Beta}(·, ·)$ is the beta function"


class Choose(Special):
    """The binomial coefficient."""


class Factorial(Special):
    """x!"""


class Gamma(Special):
    """Γ(x), which SymPy would evaluate for an integer x."""


class Total(Special):
    """Arguments (body, variable, lower, upper)."""

    @property
    def free_symbols(self) -> set[Symbol]:
        body, variable, lower, upper = self.args
        return set(body.free_symbols - {variable} | lower.free_symbols | upper.free_symbols)


class Integration(Total):
    """An integral, which SymPy would rearrange."""


class Summation(Total):
    """A sum, likewise."""


class PlusMinus(Special):
    """Arguments (centre, spread)."""


class Exp(Special):
    """The exponential, which SymPy would otherwise split and merge."""


def legend_of(part: Basic) -> str:
    """The words that define a function for the reader, if it needs any."""
    if isinstance(part, polygamma):
        return "$Ψ = Γ′/Γ$ is the digamma function"
    return part.legend if isinstance(part, Special) else ""


def tails(mass: Mass) -> Expr:
    """A mass in terms of the usual distribution functions."""
    if mass.upper is S.Infinity:
        return _tail(mass, mass.lower, above=True)
    below = _tail(mass, mass.upper, above=False)
    return below if mass.lower == mass.start else below - _tail(mass, mass.lower, above=False)


def _tail(mass: Mass, x: Expr, above: bool) -> Expr:
    if isinstance(mass, GammaMass):
        return (UpperGamma if above else LowerGamma)(*mass.shapes, x)
    if isinstance(mass, BetaMass):
        a, b = mass.shapes
        top, bottom = x.as_numer_denom()
        whole = top + bottom
        return IncompleteBeta(bottom / whole, b, a) if above else IncompleteBeta(top / whole, a, b)
    cdf = NormalCdf if isinstance(mass, NormalMass) else StudentCdf
    return cdf(*mass.shapes, -x if above else x)

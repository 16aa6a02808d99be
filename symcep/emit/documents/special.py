"""The functions that a person writes in place of longer expressions."""

from typing import ClassVar

from sympy import Basic, Function, LambertW, Symbol

from symcep.symbolic.nodes import Written


class Group(Function):
    """A sum that stays whole: SymPy would spread the 2 of 2(1 + kn) over its terms."""

    nargs = 1


class Shorthand(Function):
    """An inert function, with the words that define it for the reader."""

    legend: ClassVar[str] = ""


class NormalDensity(Shorthand):
    legend = "$φ$ is the standard normal density"


class Beta(Shorthand):
    legend = r"$\mathrm{Beta}(·, ·)$ is the beta function"


class Choose(Shorthand):
    """The binomial coefficient."""


class Factorial(Shorthand):
    """x!"""


class Gamma(Shorthand):
    """Γ(x), which SymPy would evaluate for an integer x."""


class Total(Shorthand):
    """Arguments (body, variable, lower, upper)."""

    @property
    def free_symbols(self) -> set[Symbol]:
        body, variable, lower, upper = self.args
        return set(body.free_symbols - {variable} | lower.free_symbols | upper.free_symbols)


class Integration(Total):
    """An integral, which SymPy would rearrange."""


class Summation(Total):
    """A sum, likewise."""


class Multiplication(Summation):
    """A product, which is set as a sum is."""


class PlusMinus(Shorthand):
    """Arguments (centre, spread)."""


class Exp(Shorthand):
    """The exponential, which SymPy would otherwise split and merge."""


def legend_of(part: Basic) -> str:
    """The words that define a function for the reader, if it needs any."""
    if isinstance(part, LambertW):
        return "$W_{0}$ and $W_{−1}$ are the real branches of Lambert’s function"
    return part.legend if isinstance(part, Shorthand | Written) else ""

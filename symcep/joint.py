"""The multinomial and Dirichlet laws, of an array along its last axis or of a list of symbols.

Each element is declared as a law of its own, whose density is that element's factor of the joint
one. `symcep.symbolic.vectors` supplies the factor that they share, and their fixed sum.
"""

from collections.abc import Sequence
from typing import Any

from sympy import Expr, Interval, Symbol, factorial, gamma
from sympy.core.symbol import Str
from sympy.stats.crv import SingleContinuousDistribution, SingleContinuousPSpace
from sympy.stats.drv import SingleDiscreteDistribution, SingleDiscretePSpace
from sympy.stats.rv import RandomSymbol

from symcep.errors import ModelError
from symcep.model import as_expression

JOINT_LAWS = ("Multinomial", "Dirichlet")


class MultinomialDistribution(SingleDiscreteDistribution):
    """One count. `members` names the counts of its list, and is empty for an array."""

    _argnames = ("n", "p", "members")

    @property
    def set(self) -> Interval:
        return Interval(0, self.n)

    def pdf(self, x: Symbol) -> Expr:
        return self.p**x / factorial(x)


class DirichletDistribution(SingleContinuousDistribution):
    """One probability. `members` is as in `MultinomialDistribution`."""

    _argnames = ("a", "members")
    set = Interval(0, 1)

    def pdf(self, p: Symbol) -> Expr:
        return p ** (self.a - 1) / gamma(self.a)


def Multinomial(x: Symbol | Sequence[Symbol], n: Any, p: Any) -> list[RandomSymbol]:
    """Counts that add up to n, with probabilities that add up to 1.

    Args:
        x: A list of symbols; or one that has a shape, whose last axis runs over the cells.
        n: The number of trials.
        p: A list as long as `x`, or one expression for every cell.
    """
    trials = as_expression(n, "the Multinomial's n")
    return [
        SingleDiscretePSpace(cell, MultinomialDistribution(trials, chance, members)).value
        for cell, chance, members in _elements("Multinomial", x, p)
    ]


def Dirichlet(p: Symbol | Sequence[Symbol], a: Any) -> list[RandomSymbol]:
    """Probabilities that add up to 1, with a density in proportion to the product of p**(a − 1).

    Args:
        p: A list of symbols; or one that has a shape, whose last axis runs over the cells.
        a: A list as long as `p`, or one expression for every cell.
    """
    return [
        SingleContinuousPSpace(cell, DirichletDistribution(shape, members)).value
        for cell, shape, members in _elements("Dirichlet", p, a)
    ]


def _elements(law: str, cells: Any, values: Any) -> list[tuple[Symbol, Expr, Str]]:
    listed = isinstance(cells, list | tuple)
    cells = list(cells) if listed else [cells]
    if not all(isinstance(cell, Symbol) for cell in cells) or len(set(cells)) < 1 + listed:
        raise ModelError(f"a {law} law needs a symbol that has a shape, or two or more in a list")
    values = values if isinstance(values, list | tuple) else [values] * len(cells)
    if len(values) != len(cells):
        raise ModelError(
            f"the {law} law has {len(values)} values for {len(cells)} listed "
            f"symbol{'s' * listed}; list a symbol for each value"
        )
    members = Str(", ".join(cell.name for cell in cells) if listed else "")
    return [
        (cell, as_expression(value, f"an argument of the {law} law"), members)
        for cell, value in zip(cells, values, strict=True)
    ]

"""What formulas for the law of B need beyond the record's vocabulary. Every node is inert."""

from __future__ import annotations

from typing import Any, Self

from sympy import Eq, Expr, Piecewise, S, Symbol, preorder_traversal, sympify
from sympy.core.function import AppliedUndef


class Node(Expr):
    """A real number whose arguments need not all be numbers."""

    is_commutative = True
    is_extended_real = True

    def __new__(cls, *arguments: Any) -> Self:
        made: Self = Expr.__new__(cls, *map(sympify, arguments))
        return made

    @property
    def is_number(self) -> bool:
        # A name means nothing outside of the `Where` that defines it.
        known = {head.func for node in self.atoms(Where) for head in node.definitions}
        return not self.free_symbols and all(f.func in known for f in self.atoms(AppliedUndef))


class Where(Node):
    """Where(body, (name, formula), ...). A name is a symbol, or a function of one symbol."""

    @classmethod
    def closure(cls, body: Expr, definitions: dict[Expr, Expr]) -> Self:
        """The body with those of the definitions that it needs, in the order of their first use."""
        heads = {head.func if head.args else head: head for head in definitions}
        needed: dict[Expr, Expr] = {}
        pending = [body]
        for formula in pending:
            for part in preorder_traversal(formula):
                head = heads.get(part.func if isinstance(part, AppliedUndef) else part)
                if head is not None and head not in needed:
                    pending.append(needed.setdefault(head, definitions[head]))
        return cls(body, *needed.items())

    @property
    def body(self) -> Expr:
        return self.args[0]

    @property
    def definitions(self) -> dict[Expr, Expr]:
        return dict(pair.args for pair in self.args[1:])

    @property
    def free_symbols(self) -> set[Symbol]:
        named = self.definitions.items()
        free = (value.free_symbols - set(head.args) for head, value in named)
        return set(self.body.free_symbols).union(*free) - {head for head, _ in named}


class Clamped(Node):
    """Clamped(value, x, lower, below, upper, above): the value, as long as lower < x < upper.

    It is `below` where x ≤ lower, and `above` where x ≥ upper.
    """

    def piecewise(self) -> Expr:
        """The same as a `Piecewise`."""
        value, x, lower, below, upper, above = self.args
        return Piecewise((below, x <= lower), (above, x >= upper), (value, True))

    def _eval_derivative(self, s: Symbol) -> Expr:
        value, x, lower, below, upper, above = self.args
        return self.func(value.diff(s), x, lower, below.diff(s), upper, above.diff(s))


def for_levels(value: Expr, b: Expr, least: Expr, below: Any, most: Expr, above: Any) -> Expr:
    """A formula that holds between two values of B, and needs no clamp if those are 0 and ∞."""
    whole = least == 0 and most is S.Infinity
    return value if whole else Clamped(value, b, least, below, most, above)


class Binder(Node):
    """A node whose last argument is (variable, lower, upper), and which binds that variable."""

    @property
    def variable(self) -> Symbol:
        return self.args[-1][0]

    @property
    def free_symbols(self) -> set[Symbol]:
        return set().union(*(argument.free_symbols for argument in self.args)) - {self.variable}

    def _eval_subs(self, old: Expr, new: Expr) -> Expr | None:
        return self if old == self.variable else None


class Root(Binder):
    """Root(left, right, (x, lower, upper)): the x at which left = right, where left − right rises.

    The sides are not negative, unless one of them is 0. If they never meet, the value is the limit
    at which they come closest.
    """

    @property
    def equation(self) -> Eq:
        return Eq(*self.args[:2], evaluate=False)

    def _eval_derivative(self, x: Symbol) -> Expr:
        gap = self.args[0] - self.args[1]
        return (-gap.diff(x) / gap.diff(self.variable)).xreplace({self.variable: self})


class Turns(Binder):
    """Turns(B(t), G0(t), G1(t), breaks, landmarks, (t, lower, upper)): where B turns or breaks.

    It stands for a tuple of points, in the place of the `cuts` of the nodes below. Between two
    cuts, B is monotone or constant. A variable that is an integer runs over whole numbers.
    """


class Chance(Binder):
    """Chance(condition, G(t), 1 − G(t), cuts, (t, lower, upper)): the condition's probability."""


class Crossings(Binder):
    """Crossings(term, B(t), b, cuts, (t, lower, upper)): the term's sum over roots of B(t) = b."""


class Largest(Binder):
    """Largest(value, condition, cuts, (t, lower, upper)): the supremum where the condition holds.

    Between two cuts the value is monotone, and the condition changes at most once.
    """


class Smallest(Largest):
    """The infimum that goes with `Largest`."""

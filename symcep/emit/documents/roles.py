"""What each symbol is to the reader, which decides how a formula is best arranged."""

from dataclasses import dataclass, field

from sympy import Basic, Symbol

from symcep.symbolic.facts import Facts


@dataclass(frozen=True)
class Roles:
    """`design` holds the constants; every other symbol is a variable. `whole` ones are integers.

    `facts` are what is known of the constants.
    """

    design: frozenset[Symbol] = frozenset()
    whole: frozenset[Symbol] = frozenset()
    statistic: Symbol | None = None
    facts: Facts = field(default_factory=Facts)

    def variables(self, formula: Basic) -> set[Symbol]:
        return set(formula.free_symbols - self.design)

    def counts(self, formula: Basic) -> bool:
        """Whether the formula holds only counts and degrees of freedom."""
        return all(s in self.whole or s.name[:2] == "df" for s in formula.free_symbols)

    def is_whole(self, formula: Basic) -> bool:
        return bool(
            formula.xreplace(dict.fromkeys(self.whole, Symbol("n", integer=True))).is_integer
        )

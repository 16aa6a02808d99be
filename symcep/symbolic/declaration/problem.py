"""A declaration as plain records, and the names of its symbols."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from sympy import Basic, Expr, Symbol, default_sort_key

from symcep.errors import ModelError
from symcep.symbolic.declaration.laws import Density
from symcep.symbolic.record import Statement, Step, SufficientStatistic

_MOST_SYMBOLS = 24


@dataclass(frozen=True)
class Fixed:
    """A parameter that is set to a value."""

    symbol: Symbol
    value: Expr

    @property
    def parents(self) -> set[Symbol]:
        return set(self.value.free_symbols)


@dataclass(frozen=True)
class Choice:
    """What a hypothesis says of one parameter: options with their probabilities."""

    options: tuple[tuple[Expr, Density | Fixed], ...]

    @property
    def symbol(self) -> Symbol:
        return self.options[0][1].symbol

    @property
    def parents(self) -> set[Symbol]:
        return set().union(*(w.free_symbols | option.parents for w, option in self.options))

    @property
    def only(self) -> Density | Fixed | None:
        """The option, if there is just one."""
        return self.options[0][1] if len(self.options) == 1 else None


@dataclass(frozen=True)
class Truncation:
    """An inequality that truncates and renormalises the laws listed before it."""

    condition: Basic

    @property
    def parents(self) -> set[Symbol]:
        return set(self.condition.free_symbols)


@dataclass(frozen=True)
class Data:
    """The statistic as an expression in random variables. It may be one of them itself."""

    statistic: Symbol
    expression: Expr
    laws: tuple[Density, ...]

    @property
    def parents(self) -> set[Symbol]:
        found = self.expression.free_symbols.union(*(law.parents for law in self.laws))
        return set(found) - {law.symbol for law in self.laws}


@dataclass(frozen=True)
class Hierarchy:
    """The data together with one hypothesis."""

    data: Data
    items: tuple[Choice | Truncation, ...]

    @property
    def choices(self) -> dict[Symbol, Choice]:
        return {item.symbol: item for item in self.items if isinstance(item, Choice)}


@dataclass(frozen=True)
class Declaration:
    """A model in working symbols, which are real and carry no other assumption at first.

    Attributes:
        planning: The side from which the law at a given effect comes; H1 unless samples intervene.
        tested: The parameters of the data's law that the hypotheses speak of.
        sample_size: Set while `data` is still the law of one observation.
        counts: Expressions that must be whole and at least 1.
        statements: The data, H0 and H1 as declared, for display.
    """

    null: Hierarchy
    alternative: Hierarchy
    planning: Hierarchy
    tested: tuple[Symbol, ...]
    design: tuple[Symbol, ...]
    nuisance: tuple[Symbol, ...]
    where: tuple[Basic, ...]
    defaults: tuple[tuple[Symbol, Expr], ...]
    example: tuple[tuple[Symbol, Expr], ...]
    statements: tuple[tuple[Statement, ...], ...]
    sample_size: Expr | None = None
    counts: tuple[Expr, ...] = ()
    null_value: Expr | None = None
    reduction: SufficientStatistic | None = None
    steps: tuple[Step, ...] = ()


class SymbolTable:
    """The user's symbols by name, and fresh symbols that clash with none of them."""

    def __init__(self, symbols: Iterable[Symbol]) -> None:
        self.declared: dict[str, Symbol] = {}
        for symbol in sorted(symbols, key=default_sort_key):
            if self.declared.setdefault(symbol.name, symbol) != symbol:
                raise ModelError(
                    f"two different symbols are named {symbol.name!r}: their assumptions differ, "
                    "or a law was given the name as a string. Create it once, and pass that "
                    "symbol everywhere"
                )
        if len(self.declared) > _MOST_SYMBOLS:
            raise ModelError(f"a model may have {_MOST_SYMBOLS} symbols, not {len(self.declared)}")
        self._taken = set(self.declared)

    def unused(self, *wishes: str) -> str:
        """The first wish that is free, or else the first with underscores after it."""
        name = next((wish for wish in wishes if wish not in self._taken), wishes[0])
        while name in self._taken:
            name += "_"
        return name

    def fresh(self, *wishes: str, **assumptions: bool) -> Symbol:
        """A new real symbol, whose name is taken from now on."""
        name = self.unused(*wishes)
        self._taken.add(name)
        return Symbol(name, real=True, **assumptions)


def in_ancestral_order(parents: dict[Symbol, set[Symbol]], what: str) -> list[Symbol]:
    """The keys, each after those that it depends on, and otherwise in the order given."""
    graph = {key: [other for other in parents if other in parents[key]] for key in parents}
    try:
        tuple(TopologicalSorter(graph).static_order())
    except CycleError as error:
        circle = " and ".join(sorted({symbol.name for symbol in error.args[1]}))
        raise ModelError(f"the {what} of {circle} depend on each other in a circle") from None
    ordered: list[Symbol] = []

    def visit(key: Symbol) -> None:
        for parent in graph[key]:
            visit(parent)
        if key not in ordered:
            ordered.append(key)

    for key in graph:
        visit(key)
    return ordered

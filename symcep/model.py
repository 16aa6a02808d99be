"""What a user declares: the law of a statistic, and two hypotheses about its parameters."""

from __future__ import annotations

import keyword
from collections.abc import Container, Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

from sympy import Basic, Eq, Expr, Function, S, Symbol, SympifyError, Tuple, sympify
from sympy.core.relational import Relational
from sympy.logic.boolalg import And, BooleanTrue, Or
from sympy.stats.joint_rv import JointRandomSymbol
from sympy.stats.rv import RandomSymbol

from symcep.errors import ModelError

_LONGEST_EXPONENT = 1000


class Summary(Function):
    """A summary of a normal `Sample`: arguments (law of one observation, size, groups)."""

    is_real = True
    is_commutative = True


class GroupMean(Summary):
    """The mean of one group."""


class GrandMean(Summary):
    """The mean of all observations."""


class WithinSquares(Summary):
    """The sum of squared deviations from the group means."""


class OverGroups(Function):
    """A sum over the groups of a `Sample`."""

    is_commutative = True


class Sample:
    """Independent observations with one law, in `groups` groups of `size` each.

    As a model's `data`, a sample stands for its sufficient statistic, which symcep finds. A normal
    sample also has summaries from which to build a statistic, as in `Eq(t, ...)`. With several
    groups, each has its own mean, and a hypothesis gives the law of every one of them.

    Args:
        law: The law of one observation, such as `Rayleigh(x, sigma)`.
        size: The number of observations in a group.
        groups: The number of groups.

    Attributes:
        mean: The mean of a group. With several groups, use it inside `sum_over_groups`.
        grand_mean: The mean of all observations.
        within_squares: The sum over all observations of the squared distance to the group's mean.
    """

    def __init__(self, law: RandomSymbol, size: Expr | int, groups: Expr | int = 1) -> None:
        if not isinstance(law, RandomSymbol):
            raise ModelError("a Sample needs a sympy.stats law, such as Poisson(x, rate)")
        self.law = law
        self.size = as_expression(size, "a Sample's size")
        self.groups = as_expression(groups, "a Sample's number of groups")
        self.mean = GroupMean(law, self.size, self.groups)
        self.grand_mean = GrandMean(law, self.size, self.groups)
        self.within_squares = WithinSquares(law, self.size, self.groups)

    def sum_over_groups(self, term: Expr) -> Expr:
        """The sum of `term` over the groups, such as `sum_over_groups(sample.mean**2)`."""
        return OverGroups(term)


class Mixture:
    """A prior that is one of several, each with a probability.

    Args:
        parts: Pairs (weight, law or `Eq(parameter, value)`), all for one parameter.
    """

    def __init__(self, *parts: tuple[Expr | float, RandomSymbol | Eq]) -> None:
        if not parts or not all(
            isinstance(part, tuple) and len(part) == 2 and isinstance(part[1], RandomSymbol | Eq)
            for part in parts
        ):
            raise ModelError("a Mixture takes pairs (weight, law), such as (w, Normal(d, 0, 1))")
        self.parts = tuple((as_expression(w, "a Mixture's weight"), law) for w, law in parts)


Item: TypeAlias = RandomSymbol | Relational | And | Or | BooleanTrue | Mixture


class Model:
    """A test to derive: laws and priors, never results.

    Args:
        name: A Python identifier, which names the generated files.
        data: The statistic's law; or `Eq(statistic, expression)`, in independent laws or in the
            summaries of a normal `Sample`; or a `Sample`, for its sufficient statistic; or a list
            of those, for a vector statistic. A later law may hold an earlier statistic.
        null: One item or a list: `Eq(parameter, value)`, a parameter's law, a `Mixture`, or an
            inequality, which truncates and renormalises the laws listed before it. A later item
            may give the law of an earlier one's hyperparameter.
        alternative: The same, for H1.
        shapes: The symbols that stand for each element of an array, with its lengths, such as
            `{x: (rows, columns), n: rows}`. A length is a design parameter.
        defaults: Values of design parameters, which may be expressions in the others.
        nuisance: Symbols that must cancel from the law of the statistic.
        where: Inequalities that narrow the design's domain.
        example: A design for checks and documents.
        title: The document's title.
        question: The question that the test answers, in one line.
        citation: Where the model comes from.

    Raises:
        ModelError: If an argument is not of a kind listed here.
    """

    def __init__(
        self,
        name: str,
        *,
        data: RandomSymbol | Eq | Sample | Iterable[RandomSymbol | Eq | Sample],
        null: Item | Iterable[Item],
        alternative: Item | Iterable[Item],
        shapes: Mapping[Symbol, Symbol | Iterable[Symbol]] | None = None,
        defaults: Mapping[Symbol, Any] | None = None,
        nuisance: Symbol | Iterable[Symbol] = (),
        where: Relational | Iterable[Relational] = (),
        example: Mapping[Symbol, Any] | None = None,
        title: str = "",
        question: str = "",
        citation: str = "",
    ) -> None:
        if not (isinstance(name, str) and name.isidentifier()) or keyword.iskeyword(name):
            raise ModelError(
                f"the name {name!r} cannot name a Python module: use letters, digits and "
                "underscores, and put free text in `title`"
            )
        if not all(isinstance(text, str) for text in (title, question, citation)):
            raise ModelError("`title`, `question` and `citation` must be strings")
        self.name = name
        self.shapes = _shapes(shapes)
        self.data = _data(data, is_array=bool(self.shapes))
        self.null = _hypothesis(null, "null")
        self.alternative = _hypothesis(alternative, "alternative")
        self.defaults = _values(defaults, "defaults")
        self.example = _values(example, "example", self.shapes)
        self.nuisance = _listed(nuisance)
        if not all(isinstance(symbol, Symbol) for symbol in self.nuisance):
            raise ModelError("`nuisance` must list symbols")
        self.where = _inequalities(where)
        self.title = title or name.replace("_", " ")
        self.question = question
        self.citation = citation

    def __repr__(self) -> str:
        return f"<Model {self.name}>"


def _listed(items: Any) -> tuple[Any, ...]:
    """One item or a list, in which a joint law is itself a list."""
    return sum(map(_listed, items), ()) if isinstance(items, list | tuple) else (items,)


def _not_joint(items: tuple[Any, ...]) -> tuple[Any, ...]:
    for item in (item for item in items if isinstance(item, JointRandomSymbol)):
        raise ModelError(
            f"the law of {item} is not that of one number. Use symcep.Multinomial or "
            "symcep.Dirichlet, or list the law of each component given the earlier ones"
        )
    return items


def _data(given: Any, *, is_array: bool) -> Any:
    """The one item of a statistic that is a number, or else a tuple of them."""
    items = _not_joint(_listed(given))
    if len(items) == 1 and not is_array and isinstance(items[0], RandomSymbol | Eq | Sample):
        return items[0]
    if not items or not all(isinstance(item, RandomSymbol | Eq | Sample) for item in items):
        raise ModelError(
            "`data` must be a sympy.stats law, Eq(statistic, expression) or a Sample, or a list "
            f"of those, not {given!r}"
        )
    return items


def _shapes(given: Mapping[Symbol, Any] | None) -> dict[Symbol, tuple[Symbol, ...]]:
    given = {} if given is None else given
    if isinstance(given, Mapping):
        shapes = {symbol: _listed(lengths) for symbol, lengths in given.items()}
        if all(isinstance(x, Symbol) for key, shape in shapes.items() for x in (key, *shape)):
            return {symbol: shape for symbol, shape in shapes.items() if shape}
    raise ModelError(
        "`shapes` must map symbols to the symbols of their lengths, such as {x: k}. For a given "
        "length, derive with `fixed={k: 3}`"
    )


def as_expression(value: Any, role: str) -> Expr:
    """A user's number or formula. Text is read as a number only: `sympify` would run it."""
    try:
        read = _fraction(str(value)) if isinstance(value, str | Decimal) else value
        found = S.One * sympify(read, strict=True)
    except (ArithmeticError, SympifyError, TypeError, ValueError):
        found = None
    if not isinstance(found, Expr):
        raise ModelError(f"{role} must be a number or a SymPy expression, not {value!r}")
    return found


def _fraction(text: str) -> Fraction:
    if "/" not in text and abs(Decimal(text).adjusted()) > _LONGEST_EXPONENT:
        raise OverflowError
    return Fraction(text)


def _values(
    given: Mapping[Symbol, Any] | None, role: str, arrays: Container[Symbol] = ()
) -> dict[Symbol, Expr]:
    def read(key: Symbol, value: Any) -> Expr:
        if key in arrays and isinstance(value, list | tuple) and value:
            return Tuple(*(read(key, element) for element in value))
        return as_expression(value, f"`{role}` of {key}")

    given = {} if given is None else given
    if not isinstance(given, Mapping) or not all(isinstance(key, Symbol) for key in given):
        raise ModelError(f"`{role}` must map symbols to values, such as {{n: 20}}")
    return {key: read(key, value) for key, value in given.items()}


def _is_true(item: Any) -> bool:
    return item is True or item is S.true


def _is_false(item: Any) -> bool:
    return item is False or item is S.false


def _hypothesis(given: Any, role: str) -> tuple[Item, ...]:
    # An inequality that the symbol's assumptions already imply arrives as True.
    items = tuple(S.true if _is_true(item) else item for item in _not_joint(_listed(given)))
    for item in items:
        if _is_false(item):
            raise ModelError(
                f"an item of `{role}` is False, so its meaning is lost. Write Eq(theta, 0), not "
                "theta == 0; and check the symbol's assumptions: one that may equal 0 is declared "
                "nonnegative or real, not positive"
            )
        if not isinstance(item, Item):
            raise ModelError(
                f"`{role}` holds {item!r}; each item must be Eq(parameter, value), a "
                "sympy.stats law, a Mixture or an inequality"
            )
    if all(map(_is_true, items)):
        raise ModelError(f"`{role}` says nothing: give Eq(parameter, value) or a parameter's law")
    return items


def _inequalities(given: Any) -> tuple[Basic, ...]:
    found: list[Basic] = []
    for item in _listed(given):
        if isinstance(item, And):
            found.extend(_inequalities(item.args))
        elif isinstance(item, Relational) and not isinstance(item, Eq):
            found.append(item)
        elif not _is_true(item):
            raise ModelError(f"`where` must list inequalities that can hold, not {item!r}")
    return tuple(found)

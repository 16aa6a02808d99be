"""A model formula as its variables and terms. Formulaic parses it, and nothing in it is run."""

import ast
import re
from collections.abc import Callable
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from symcep.runtime import Batch, Floats

_LONGEST, _MOST_CROSSINGS = 5000, 10
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")},
    "I": np.positive,
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
}
_BACKTICKS = "a name with spaces or signs in it, or one such as class, goes in backticks: `my name`"


class Variable(NamedTuple):
    """A column, or arithmetic on columns.

    Attributes:
        text: The variable as the formula writes it.
        is_factor: Whether the formula makes it categorical, as in C(dose).
        arithmetic: Its expression, if it is not a plain column.
    """

    text: str
    columns: tuple[str, ...]
    is_factor: bool = False
    arithmetic: ast.expr | None = None

    @property
    def name(self) -> str:
        """What it is called in a sentence."""
        return self.text if self.arithmetic else self.columns[0]

    def computed(self, numbers: Callable[[str], Floats]) -> Floats:
        """Return its values, given those of each column."""
        assert self.arithmetic is not None
        return np.asarray(_evaluate(self.arithmetic, numbers))


Term = frozenset[Variable]


class Formula(NamedTuple):
    """A parsed formula. `terms` has each term under its name, after the terms that it contains."""

    text: str
    response: Variable
    predictors: tuple[Variable, ...]
    terms: dict[str, Term]


@lru_cache(64)
def parsed(text: str) -> Formula:
    """Parse a formula such as "y ~ x + C(a) * b"."""
    left, right = _sides(text)
    if len(left) != 1 or len(left[0].factors) != 1:
        raise ValueError("the formula needs one outcome to the left of ~")
    if not any(str(term) == "1" for term in right):
        raise ValueError("an intercept is always fitted: take 0 or -1 out of the formula")
    written = {str(term): term.factors for term in right if str(term) != "1"}
    if not written:
        raise ValueError("the formula has no term to test")
    distinct = {factor.expr: factor for factors in written.values() for factor in factors}
    variables = {expression: _variable(factor) for expression, factor in distinct.items()}
    response = _variable(left[0].factors[0])
    if response.is_factor or response.name in {variable.name for variable in variables.values()}:
        raise ValueError(f"the outcome {response.text} must be numbers, and no predictor as well")
    terms = {name: frozenset(variables[x.expr] for x in parts) for name, parts in written.items()}
    places = {term: place for place, term in enumerate(terms.values())}
    last: dict[Term, int] = {}
    for name, term in sorted(terms.items(), key=lambda item: len(item[1])):
        ordered = [variables[factor.expr] for factor in written[name]]
        parts = [part for part in combinations(ordered, len(term) - 1) if part]
        if absent := [part for part in parts if frozenset(part) not in places]:
            missing = ":".join(variable.text for variable in absent[0])
            raise ValueError(f"the formula has {name} without {missing}; add it, or cross with *")
        last[term] = max([places[term], *(last[frozenset(part)] for part in parts)])
    in_order = sorted(terms.items(), key=lambda item: (last[item[1]], len(item[1])))
    return Formula(text, response, tuple(variables.values()), dict(in_order))


def _sides(text: str) -> tuple[list[Any], list[Any]]:
    import formulaic
    from formulaic.errors import FormulaicError

    if not isinstance(text, str) or len(text) > _LONGEST:
        raise ValueError(f"the formula must be text of at most {_LONGEST} characters")
    # Each crossing doubles the terms that the parser lists.
    plain = re.sub(r"`[^`]*`|I\([^()]*\)", "x", text)
    powers = re.findall(r"(?:\*\*|\^)\s*(\d+)", plain)
    if max([plain.count("*") - 2 * len(powers), *(2 * int(x) for x in powers)]) > _MOST_CROSSINGS:
        raise ValueError(f"the formula crosses too many variables: the most is {_MOST_CROSSINGS} *")
    if re.search(r"[~+]\s*\.(?!\w)", plain):
        raise ValueError("name each predictor: . for all the other columns is not read")
    if "|" in plain or "Error(" in plain:
        raise ValueError("the formula takes no random effects; for repeated measures give subject")
    if plain.count("~") != 1:
        raise ValueError("the formula needs one ~, as in y ~ x + C(group)")
    try:
        found: Any = formulaic.Formula(text, _ordering="none")
        return list(found.lhs), list(found.rhs)
    except (FormulaicError, SyntaxError, AttributeError, RecursionError) as error:
        cause = str(error).partition("\n")[0].partition(" (<")[0].rstrip(".")
        raise ValueError(f"the formula cannot be read ({cause}); {_BACKTICKS}") from None


def _variable(factor: Any) -> Variable:
    text = factor.expr
    if factor.eval_method.name == "LOOKUP":
        return Variable(text if re.fullmatch(r"[\w.]+", text) else f"`{text}`", (text,))
    tree = ast.parse(re.sub(r"`([^`]*)`", lambda name: f"Q({name[1]!r})", text), mode="eval").body
    match tree:
        # No test depends on how a factor is coded, so C's other arguments are not looked at.
        case ast.Call(func=ast.Name(id="C" | "factor"), args=[first, *_]) if name := _column(first):
            return Variable(text, (name,), is_factor=True)
    if name := _column(tree):
        return Variable(text, (name,))
    columns: list[str] = []

    def noted(name: str) -> Floats:
        columns.append(name)
        return np.empty(0)

    with np.errstate(all="ignore"):
        _evaluate(tree, noted)
    if not columns:
        raise ValueError(f"{text} in the formula names no column; {_BACKTICKS}")
    return Variable(text, tuple(dict.fromkeys(columns)), arithmetic=tree)


def _column(node: ast.expr) -> str | None:
    """Return the column that a node names, as x, as x.y or as Q("x y")."""
    match node:
        case ast.Name(id=name) | ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(str(name))]):
            return name
        case ast.Attribute(value=owner, attr=name) if prefix := _column(owner):
            return f"{prefix}.{name}"
    return None


def _evaluate(node: ast.expr, numbers: Callable[[str], Floats]) -> Batch:
    if name := _column(node):
        return numbers(name)
    match node:
        case ast.Constant(value=int() | float() as value):
            return float(value)
        case ast.UnaryOp(op=operator, operand=operand):
            function, operands = _OPERATORS.get(type(operator)), [operand]
        case ast.BinOp(left=left, op=operator, right=right):
            function, operands = _OPERATORS.get(type(operator)), [left, right]
        case ast.Call(func=called, args=[argument], keywords=[]):
            name = (_column(called) or "").removeprefix("np.")
            function, operands = _FUNCTIONS.get(name), [argument]
        case _:
            function, operands = None, []
    if function is None:
        raise ValueError(
            f"{ast.unparse(node)[:60]} is not allowed in a formula, which takes columns, C(), "
            f"arithmetic in I(), and {', '.join([*_FUNCTIONS][:-1])}"
        )
    found: Batch = function(*(_evaluate(operand, numbers) for operand in operands))
    return found

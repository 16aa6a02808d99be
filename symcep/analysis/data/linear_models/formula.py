"""A model formula as its variables and terms. Formulaic parses it, and nothing in it is run."""

import ast
import keyword
import re
import sys
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate, combinations
from math import prod
from typing import Any, NamedTuple

import numpy as np

from symcep.runtime import Batch, Floats

_LONGEST, _MOST_TERMS = 5000, 10_000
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
_FACTOR_MAKERS = ("C", "factor", "as.factor")
_BACKTICKS = "a name with spaces or signs in it goes in backticks: `my name`"
# A column's name: in backticks, in Patsy's Q(), or bare.
_NAME = re.compile(r"""`([^`]*)`|\bQ\((?:'([^']*)'|"([^"]*)")\)|((?:\w|[^\s\0-\x7f])+)""")
_MASK = re.compile(r"_masked_([0-9a-f]+)_")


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
    tested = [term.factors for term in right if str(term) != "1"]
    if not tested:
        raise ValueError("the formula has no term to test")
    variables = {factor.expr: _variable(factor) for factors in tested for factor in factors}
    written = {":".join(variables[x.expr].text for x in factors): factors for factors in tested}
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
    from formulaic.parser.algos import tokenize

    if len(text) > _LONGEST:
        raise ValueError(f"the formula must be text of at most {_LONGEST} characters")
    masked = _NAME.sub(_masked, text)
    if "|" in masked or re.search(r"\bError\(", masked):
        raise ValueError("the formula takes no random effects; for repeated measures give subject")
    try:
        shapes = ("x" if _is_variable(token) else token.token for token in tokenize(masked))
        _check_outline("".join(shapes).replace("**", "^"))
        found: Any = formulaic.Formula(masked, _ordering="none")
        return list(found.lhs), list(found.rhs)
    except (FormulaicError, SyntaxError, AttributeError, RecursionError) as error:
        cause = _as_written(str(error)).partition("\n")[0].partition(" (<")[0].rstrip(".")
        raise ValueError(f"the formula cannot be read ({cause}); {_BACKTICKS}") from None


def _is_variable(token: Any) -> bool:
    return token.kind.name in ("NAME", "PYTHON") and token.token != "."


def _check_outline(outline: str) -> None:
    """Refuse what the parser would misread or choke on. `outline` has x for each variable."""
    if outline.count("~") != 1:
        raise ValueError("the formula needs one ~, as in y ~ x + C(group)")
    if _most_terms(outline) > _MOST_TERMS:
        raise ValueError(f"the formula crosses too many variables: over {_MOST_TERMS:,} terms")
    if re.search(r"[~+]\.(?!\d)", outline):
        raise ValueError("name each predictor: . for all the other columns is not read")
    # The parser takes signs for operations on sets of terms, so that y - x is y and x^2 is x.
    if re.search(r"[-+*/:^].*~", outline):
        raise ValueError("the formula needs one outcome; arithmetic goes in I(), as in I(y - x)")
    if re.search(r"(x|\(x\))\^", outline):
        raise ValueError("a power of a variable goes in I(), as in I(x**2)")


def _most_terms(text: str) -> int:
    """Bound the products that the parser would list, which grow exponentially."""
    depths = accumulate((character == "(") - (character == ")") for character in text)
    outer = "".join(x if depth or x != "+" else "~" for x, depth in zip(text, depths, strict=True))
    total = 0
    for summand in outer.split("~"):
        choices = prod(part.count("+") + 2 for part in re.split(r"[*:/]", summand))
        total += choices ** min(prod(map(int, re.findall(r"\^[\s(]*(\d+)", summand))), 20)
    return total


def _masked(name: re.Match[str]) -> str:
    """Hide from the parsers any name that they might take for more than a name."""
    bare = name[name.lastindex or 0]
    is_plain = bare.isascii() and (name[4] or bare.isidentifier()) and not keyword.iskeyword(bare)
    return bare if is_plain and name[0][-1] != ")" else f"_masked_{name[0].encode().hex()}_"


def _as_written(text: str) -> str:
    return _MASK.sub(lambda mask: bytes.fromhex(mask[1]).decode(), text)


def _unquoted(text: str) -> str:
    return _NAME.sub(lambda name: name[name.lastindex or 0], _as_written(text))


def term_key(name: str) -> list[str]:
    """Return what two spellings of a term share, whatever their spaces, quotes and order."""
    return sorted("".join(_unquoted(name).split()).replace("^", "**").split(":"))


def _variable(factor: Any) -> Variable:
    if factor.eval_method.name == "LOOKUP":
        return Variable(_as_written(factor.expr), (_unquoted(factor.expr),))
    token = factor.token
    source = token.source[token.source_start : token.source_end + 1].removeprefix("{")
    text, tree = _as_written(source), ast.parse(source.strip().replace("^", "**"), mode="eval").body
    match tree:
        case ast.Call(func=called, args=[first, *_], keywords=options) if _column(
            called
        ) in _FACTOR_MAKERS and (name := _column(first)):
            # No test depends on how a factor is coded, but a list of levels may leave rows out.
            if any(option.arg == "levels" for option in options):
                raise ValueError(f"{text} lists levels; pick the rows in the data instead")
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
    """Return the column that a node names, as x or as x.y."""
    match node:
        case ast.Name(id=name):
            return _unquoted(name)
        case ast.Attribute(value=owner, attr=name) if prefix := _column(owner):
            return f"{prefix}.{_unquoted(name)}"
    return None


def _evaluate(node: ast.expr, numbers: Callable[[str], Floats]) -> Batch:
    if name := _column(node):
        return numbers(name)
    match node:
        case ast.Constant(value=int() | float() as value) if value <= sys.float_info.max:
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
            f"{_as_written(ast.unparse(node))[:60]} is not allowed in a formula, which takes "
            f"columns, C(), arithmetic in I(), and {', '.join([*_FUNCTIONS][:-1])}"
        )
    found: Batch = function(*(_evaluate(operand, numbers) for operand in operands))
    return found

"""What `symcep plan` and `symcep theory` share: reading a model and design, showing a result."""

import ast
import inspect
import json
import math
import operator
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, Protocol, cast

import typer

from symcep.cli.arguments import settings
from symcep.files import write_files

DesignValue = float | tuple[Any, ...] | Callable[[float], Any]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Plot = Annotated[Path | None, typer.Option(help="Write a plot to this .png, .pdf or .svg file.")]
Effect = Annotated[float | None, typer.Option(help="A value of the tested parameter.")]
Size = Annotated[str, typer.Option(help="The design parameter that measures the study's size.")]
PriorOdds = Annotated[float, typer.Option(help="The prior odds for H1.")]
LossRatio = Annotated[
    float, typer.Option(help="The loss of a wrong acceptance over that of a wrong rejection.")
]

_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


class _Plottable(Protocol):
    def plot(self, ax: object) -> object: ...


def module_of(model: str | ModuleType) -> ModuleType:
    """The generated module for a catalogue name, a generated file or a model file."""
    from symcep.analysis.theory.modules import load

    return load(model)


def read_design(
    words: list[str] | None, size: str | None = None, lists: Collection[str] = ()
) -> dict[str, DesignValue]:
    """Read NAME=VALUE words. A value is arithmetic; if it uses `size`, it becomes a function.

    Only the names in `lists` take several values with commas between, so 10,500 is not misread.
    """
    design: dict[str, DesignValue] = {}
    for name, text in settings(words).items():
        try:
            tree = ast.parse(text.replace("^", "**"), mode="eval").body
            follows = any(isinstance(x, ast.Name) and x.id == size for x in ast.walk(tree))
            evaluate = _evaluate if name in lists else _arithmetic
            value = evaluate(tree, size, math.nan if follows else 0.0)
            design[name] = partial(evaluate, tree, size) if follows else _real(value)
        except (SyntaxError, TypeError, ValueError, ArithmeticError, RecursionError, MemoryError):
            also = f", or arithmetic in {size} such as 2*{size}-2" if size else ""
            raise ValueError(
                f"{name}={text[:40]} is not a number such as 0.5 or 1/3{also}"
            ) from None
    return design


def read_keywords(words: list[str] | None, lists: Collection[str] = ()) -> dict[str, Any]:
    """Read the keywords of a test on data: numbers, words, within=a,b and levels=a:2,b:3."""
    found: dict[str, Any] = {}
    for name, text in settings(words).items():
        if name == "levels":
            found[name] = read_design(text.replace(":", "=").split(","))
        elif name == "within":
            found[name] = tuple(text.split(","))
        elif name in ("formula", "term") or text.replace("-", "").isalpha():
            found[name] = {"true": True, "false": False, "inf": math.inf}.get(text.lower(), text)
        else:
            found |= read_design([f"{name}={text}"], lists=lists)
    return found


def _real(value: Any) -> Any:
    return tuple(map(_real, value)) if isinstance(value, tuple) else float(value)


def _evaluate(node: ast.expr, size: str | None, n: float) -> Any:
    if isinstance(node, ast.Tuple | ast.List):
        return tuple(_evaluate(item, size, n) for item in node.elts)
    return _arithmetic(node, size, n)


def _arithmetic(node: ast.expr, size: str | None, n: float) -> float:
    part = partial(_arithmetic, size=size, n=n)
    match node:
        case ast.Constant(value=int() | float() as value):
            return float(value)
        case ast.Name(id=name) if name == size:
            return n
        case ast.Call(func=ast.Name(id="sqrt"), args=[argument], keywords=[]):
            return _OPERATORS[ast.Pow](part(argument), 0.5)
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](part(operand))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](part(left), part(right))
    raise ValueError("not arithmetic")


def analyse(
    name: str,
    model: str | ModuleType,
    design: Mapping[str, object],
    /,
    *at: object,
    **options: object,
) -> Any:
    """Call the analysis of this name, keeping the design's names apart from its options."""
    from symcep.analysis import theory
    from symcep.analysis.theory.named_tests import is_test

    function = getattr(theory, name)
    parameters = inspect.signature(function).parameters.values()
    taken = {parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY}
    module = model if is_test(model) else module_of(model)
    known = set() if isinstance(module, str) else {x.name for x in module.INFO.parameters}
    for word in sorted(taken.intersection(design) - known):
        raise ValueError(
            f"{word} is not a design parameter; write --{word.replace('_', '-')} VALUE"
        )
    escaped = {key + "_" * (key in taken): value for key, value in design.items()}
    return function(module, *at, **options, **escaped)


def show(result: object, as_json: bool, plot: Path | None = None, drawn: object = None) -> None:
    """Print a report or a mapping, after writing the plot of `drawn`, or of the result itself."""
    from symcep.analysis.theory.report import as_text, plain

    if as_json:
        text = json.dumps(plain(result), allow_nan=False)
    else:
        text = as_text(result) if isinstance(result, Mapping) else str(result)
    if plot is not None:
        from symcep.analysis.figures import figure_bytes, new_figure

        figure = new_figure()
        cast(_Plottable, drawn or result).plot(figure.add_subplot())
        write_files({plot: figure_bytes(figure, plot.suffix.lower().removeprefix("."))})
    print(text)

"""Reading a vector model as one declaration, whose data are the laws of all its components."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace

from sympy import Add, Eq, Expr, S, Symbol, Tuple, flatten

from symcep.errors import ModelError
from symcep.joint import JOINT_LAWS
from symcep.model import Model, Sample
from symcep.symbolic.algebra import substituted
from symcep.symbolic.declaration.laws import Density, exact, symbol_of
from symcep.symbolic.declaration.problem import (
    Choice,
    Data,
    Declaration,
    Fixed,
    Hierarchy,
    SymbolTable,
    Truncation,
)
from symcep.symbolic.declaration.reading import read_problem
from symcep.symbolic.record import Statement
from symcep.symbolic.vectors.equations import defined_component, with_ties_solved
from symcep.symbolic.vectors.record import Axes

_WHOLE = Symbol("~statistic")


@dataclass(frozen=True)
class Layout:
    """What a `Declaration` does not hold. Its `counts` are the lengths, then the samples' sizes.

    Attributes:
        axes: The names of the lengths.
        sampled: The names of the data's laws that are those of one observation in a sample.
        example: The arrays of the user's example, by name.
    """

    axes: tuple[str, ...]
    shapes: dict[str, Axes]
    sampled: tuple[str, ...]
    example: dict[str, Tuple]

    def axes_of(self, symbols: Iterable[Symbol]) -> set[int]:
        return {axis for symbol in symbols for axis in self.shapes.get(symbol.name, ())}


def read_vector(model: Model) -> tuple[Declaration, SymbolTable, Layout]:
    """Read a model, and refuse it if its components or its shapes do not fit together."""
    items = model.data if isinstance(model.data, tuple) else (model.data,)
    samples = [item for item in items if isinstance(item, Sample)]
    defined = {item.lhs: defined_component(item) for item in items if isinstance(item, Eq)}
    laws = [
        defined[x.lhs][0] if isinstance(x, Eq) else x.law if isinstance(x, Sample) else x
        for x in items
    ]
    symbols = [symbol_of(law) for law in laws]
    if len({x.name for x in symbols}) < len(symbols):
        raise ModelError("two laws in `data` share one name; give each its own")
    if model.nuisance or any(sample.groups != 1 for sample in samples):
        raise ModelError(
            "a vector statistic takes no `nuisance` and no `groups`: give each parameter a prior "
            "in both hypotheses, and list a Sample for each group"
        )
    lengths = _lengths(model, symbols, bool(samples))
    counts = (*lengths, *(exact(sample.size) for sample in samples))
    # As one sum, the components and the counts are all read by the rules for one statistic.
    whole = copy(model)
    whole.data = Eq(_WHOLE, Add(*laws, *counts), evaluate=False)
    whole.null, whole.alternative = with_ties_solved(model.null, model.alternative)
    whole.example = {x: flatten([value])[0] for x, value in model.example.items()}
    problem, names = read_problem(whole, as_declared=True)
    working = {x: Symbol(x.name, real=True) for x in names.declared.values()}
    layout = Layout(
        tuple(length.name for length in lengths),
        {x.name: tuple(map(lengths.index, shape)) for x, shape in model.shapes.items()},
        tuple(symbol_of(sample.law).name for sample in samples),
        {x.name: exact(value) for x, value in model.example.items() if isinstance(value, Tuple)},
    )
    if strays := sorted(set(layout.shapes) - set(names.declared)):
        raise ModelError(f"`shapes` holds {strays[0]}, which no law or hypothesis does")
    own = _components(problem, [working[x] for x in symbols])
    latent = [law for law in problem.null.data.laws if law not in own]
    null, alternative = (
        Hierarchy(
            Data(side.data.statistic, S.Zero, own),
            (*side.items, *(Choice(((S.One, law),)) for law in latent)),
        )
        for side in (problem.null, problem.alternative)
    )
    for side in (null, alternative):
        _check_shapes(side, layout)
    said: list[Statement] = []
    for x, law in zip(symbols, own, strict=True):
        if x in defined:
            inner = defined[x][1][1].subject
            said += substituted(defined[x][1], {inner: names.fresh(inner.name)} | working)
        elif x.name in layout.sampled:
            said.append(replace(law.statement, note="independently for each observation"))
        else:
            said.append(law.statement)
    hidden = tuple(law.statement for law in latent)
    problem = replace(
        problem,
        null=null,
        alternative=alternative,
        planning=alternative,
        tested=(*problem.tested, *(law.symbol for law in latent)),
        statements=(tuple(said), *((*lines, *hidden) for lines in problem.statements[1:])),
        counts=tuple(count.xreplace(working) for count in counts),
    )
    return problem, names, layout


def _lengths(model: Model, symbols: list[Symbol], sampled: bool) -> tuple[Symbol, ...]:
    """The statistic's shape, which holds that of every other array."""
    lengths = model.shapes.get(symbols[0], ())
    if model.shapes and (len(symbols) > 1 or sampled or not lengths):
        raise ModelError("with `shapes`, `data` must be one law, whose symbol has a shape")
    for x, shape in model.shapes.items():
        if shape != tuple(dict.fromkeys(length for length in lengths if length in shape)):
            raise ModelError(
                f"the shape of {x} must be different lengths out of the statistic's {lengths}, "
                "in that order"
            )
    return lengths


def _components(problem: Declaration, symbols: list[Symbol]) -> tuple[Density, ...]:
    """The declared laws in order, once each is seen to hold only those before it."""
    laws = {law.symbol: law for law in problem.null.data.laws}
    priors = (*problem.null.items, *problem.alternative.items)
    held = set().union(*(x.parents for x in (*priors, *laws.values()) if x not in laws.values()))
    held = held.union(*(law.parents for x, law in laws.items() if x not in symbols))
    for place, x in enumerate(symbols):
        if x not in laws or x in held:
            raise ModelError(f"{x} is part of the statistic, so no prior may set it or hold it")
        for later in (other for other in symbols[place + 1 :] if other in laws[x].parents):
            raise ModelError(f"the law of {x} holds {later}, so list {later} before it in `data`")
    return tuple(laws[x] for x in symbols)


def _check_shapes(side: Hierarchy, layout: Layout) -> None:
    options: list[Density | Fixed] = [*side.data.laws]
    for item in side.items:
        about = item.parents | ({item.symbol} if isinstance(item, Choice) else set())
        if isinstance(item, Choice) and item.only:
            options.append(item.only)
        elif layout.axes_of(about) or any(map(_is_joint_option, _options(item))):
            raise ModelError(
                "an inequality or a Mixture must be about single numbers with laws of their own, "
                "not about an array or part of a Dirichlet law"
            )
    for option in options:
        x, axes = option.symbol, layout.axes_of([option.symbol])
        for other in sorted(option.parents, key=str):
            if not layout.axes_of([other]) <= axes:
                raise ModelError(f"{x} depends on {other}, so `shapes` must give it those lengths")
        if isinstance(option, Density) and is_array_law(option.statement):
            if not axes:
                raise ModelError(
                    f"the {option.statement.law} law of {x} needs its length: give `shapes={{{x}: "
                    "k}`, or list a symbol for each cell"
                )
            if max(axes) in layout.axes_of(sum_of(option.statement).free_symbols):
                raise ModelError(f"the number of trials behind {x} must be the same in every cell")


def _options(item: Choice | Truncation) -> list[Density | Fixed]:
    return [option for _, option in item.options] if isinstance(item, Choice) else []


def _is_joint_option(option: Density | Fixed) -> bool:
    return isinstance(option, Density) and option.statement.law in JOINT_LAWS


def is_array_law(said: Statement) -> bool:
    """Whether this is a joint law along an axis, as opposed to one of a list."""
    return said.law in JOINT_LAWS and not said.arguments[-1].name


def sum_of(said: Statement) -> Expr:
    """What the elements of a joint law add up to."""
    return said.arguments[0] if said.law == "Multinomial" else S.One


def joined(statements: Iterable[Statement]) -> tuple[Statement, ...]:
    """The statements with one for each joint law. That of a list has `Tuple`s for its cells."""
    groups: dict[object, list[Statement]] = {}
    for place, said in enumerate(statements):
        listed = said.law in JOINT_LAWS and not is_array_law(said)
        groups.setdefault(said.arguments[-1] if listed else place, []).append(said)
    found = []
    for first, *others in groups.values():
        if first.law in JOINT_LAWS:
            *trials, value, _ = first.arguments
            subject = first.subject
            if others:
                subject = Tuple(subject, *(said.subject for said in others))
                value = Tuple(value, *(said.arguments[-2] for said in others))
            first = Statement(subject, first.law, (*trials, value))
        found.append(first)
    return tuple(found)

"""Reading a model, and refusing the mistakes that show without any mathematics."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import permutations

from sympy import Basic, Eq, Expr, Gt, Lt, S, Symbol, default_sort_key
from sympy.core.function import AppliedUndef
from sympy.stats.rv import RandomSymbol

from symcep.errors import ModelError
from symcep.model import Item, Mixture, Model, Sample, Summary
from symcep.symbolic.algebra import coefficients, substituted
from symcep.symbolic.declaration.laws import (
    Density,
    affine_image,
    constructed,
    exact,
    nested_laws,
    read_law,
    symbol_of,
    within_doubles,
)
from symcep.symbolic.declaration.problem import (
    Choice,
    Data,
    Declaration,
    Fixed,
    Hierarchy,
    SymbolTable,
    Truncation,
    in_ancestral_order,
)
from symcep.symbolic.record import Statement


def read_problem(model: Model, *, as_declared: bool = False) -> tuple[Declaration, SymbolTable]:
    """Read a model, and refuse it if its parts do not fit together.

    Args:
        as_declared: Keep each prior on its own symbol, even if a parameter is a line in that.
    """
    declared = model.data.law if isinstance(model.data, Sample) else model.data
    specified = {choice.symbol for choice in _choices(model.null + model.alternative)}
    data = _data(declared, specified)
    sides = [Hierarchy(data, _items(items)) for items in (model.null, model.alternative)]
    size = exact(model.data.size) if isinstance(model.data, Sample) else None
    if isinstance(model.data, Sample) and model.data.groups != 1:
        raise ModelError("with several groups, define the statistic: Eq(y, ...) in their summaries")
    parents = data.parents | (size.free_symbols if size is not None else set())
    if data.expression.has(Summary):
        observed = {law.symbol for law in data.laws}
        parents |= data.expression.free_symbols - observed
    _check_sides(sides, parents, data)
    random = specified | set().union(*(side.choices for side in sides))
    used = parents.union(*(item.parents for side in sides for item in side.items))
    design = used - random - set(model.nuisance)
    where = tuple(exact(condition) for condition in model.where)
    values = [
        tuple((key, exact(value)) for key, value in given.items())
        for given in (model.defaults, model.example)
    ]
    mentions = {
        "where": set().union(*(condition.free_symbols for condition in where)),
        "defaults": set().union(*({key} | value.free_symbols for key, value in values[0])),
        "example": set().union(*({key} | value.free_symbols for key, value in values[1])),
    }
    own = {data.statistic, *(law.symbol for law in data.laws), *model.nuisance}
    names = SymbolTable(used.union(random, own, *mentions.values()))
    # A default may bring in a parameter that no law holds, as `df: n - 1` can.
    design |= set().union(*(value.free_symbols for key, value in values[0] if key in design))
    for role, symbols in mentions.items():
        if strays := symbols - (design - random - own):
            raise ModelError(f"`{role}` holds {_listing(strays)}, which is not a design parameter")
    null, alternative = (s if as_declared else _with_affine_priors(s, parents) for s in sides)
    problem = Declaration(
        null,
        alternative,
        alternative,
        tested=tuple(sorted(parents & random, key=default_sort_key)),
        design=tuple(sorted(design, key=default_sort_key)),
        nuisance=model.nuisance,
        where=where,
        defaults=values[0],
        example=values[1],
        statements=(
            _data_statements(data, size),
            *(tuple(map(_statement, side.items)) for side in sides),
        ),
        sample_size=size,
        counts=() if size is None else (size,),
    )
    working = {symbol: Symbol(name, real=True) for name, symbol in names.declared.items()}
    return substituted(problem, working), names


def _with_affine_priors(side: Hierarchy, parents: set[Symbol]) -> Hierarchy:
    """Turn `Eq(theta, shift + scale*w)` and a law for w into a law for theta."""
    for choice, inner in permutations(side.choices.values(), 2):
        fixed, law, w = choice.only, inner.only, inner.symbol
        rest = [item for item in side.items if item not in (choice, inner)]
        if not isinstance(fixed, Fixed) or not isinstance(law, Density) or law.variable.discrete:
            continue
        line = coefficients(fixed.value, w, 1)
        if line and line[1].is_positive and w not in parents.union(*(x.parents for x in rest)):
            image = Choice(((S.One, affine_image(law, fixed.symbol, *line)),))
            items = tuple(image if x == choice else x for x in side.items if x != inner)
            return _with_affine_priors(replace(side, items=items), parents)
    return side


def _listing(symbols: Iterable[Symbol]) -> str:
    return ", ".join(sorted(symbol.name for symbol in symbols))


def _data(declared: RandomSymbol | Eq, specified: set[Symbol]) -> Data:
    if isinstance(declared, RandomSymbol):
        statistic, expression = symbol_of(declared), declared
    else:
        statistic, expression = declared.args
        if not isinstance(statistic, Symbol) or not nested_laws(expression):
            raise ModelError("`data` as an equation must be Eq(symbol, expression in laws)")
    expression = constructed(expression)
    laws = [read_law(rv) for rv in nested_laws(expression)]
    if len({law.symbol for law in laws}) < len(laws):
        raise ModelError("two different laws in `data` share one name; give each its own")
    if laws[0].symbol in specified and isinstance(declared, RandomSymbol):
        raise ModelError(f"{statistic} is the statistic, so a hypothesis cannot set it")
    by_symbol = {law.symbol: law for law in laws if law.symbol not in specified}
    order = in_ancestral_order({x: law.parents for x, law in by_symbol.items()}, "laws")
    data = Data(statistic, exact(expression), tuple(by_symbol[x] for x in order))
    if statistic in data.parents:
        raise ModelError(f"the statistic {statistic} appears in its own law")
    if data.expression.has(AppliedUndef) or any(x.formula.has(AppliedUndef) for x in data.laws):
        raise ModelError("`data` holds an undefined function; write its formula out")
    return data


def _option(item: RandomSymbol | Eq) -> Density | Fixed:
    if isinstance(item, RandomSymbol):
        return read_law(item)
    left, right = exact(item).args
    if not isinstance(left, Symbol):
        left, right = right, left
    if not isinstance(left, Symbol) or left in right.free_symbols or right.is_infinite:
        raise ModelError(f"{item} must have the form Eq(parameter, finite value)")
    within_doubles(right, left)
    return Fixed(left, right)


def _choices(items: Iterable[Item]) -> Iterator[Choice]:
    for item in items:
        if isinstance(item, Mixture):
            choice = Choice(tuple((exact(w), _option(part)) for w, part in item.parts))
            if len({option.symbol for _, option in choice.options}) > 1:
                raise ModelError("all parts of a Mixture must be about one parameter")
            yield choice
        elif isinstance(item, RandomSymbol | Eq):
            yield Choice(((S.One, _option(item)),))


def _items(declared: tuple[Item, ...]) -> tuple[Choice | Truncation, ...]:
    """The items in order, with a law that is only named inside another put after that one."""
    listed = {choice.symbol for choice in _choices(declared)}
    items: list[Choice | Truncation] = []
    for item in declared:
        if item is S.true:
            items += [Truncation(sign) for sign in _contradicted_signs(items)]
            continue
        items += list(_choices([item])) or [Truncation(exact(item))]
        parts = [part for _, part in item.parts] if isinstance(item, Mixture) else [item]
        for rv in (rv for part in parts for rv in nested_laws(part)):
            if symbol_of(rv) not in listed:
                listed.add(symbol_of(rv))
                items += _choices([rv])
    for cut in [item for item in items if isinstance(item, Truncation)]:
        held = cut.parents
        for x in items:
            if isinstance(x, Choice) and x.symbol in held and isinstance(x.only, Fixed):
                held |= x.parents
        about = [i for i, x in enumerate(items) if isinstance(x, Choice) and x.symbol in held]
        if not about:
            raise ModelError(
                f"the inequality {cut.condition} has no law to truncate: give its parameter a "
                "proper prior in the same hypothesis, or put a condition on the design in `where`"
            )
        if items.index(cut) < about[-1]:
            items.remove(cut)
            items.insert(about[-1], cut)
    for sign in _contradicted_signs(items):
        raise ModelError(
            f"{sign.lhs} is declared {'positive' if sign.rel_op == '>' else 'negative'}, but its "
            f"prior is not: declare it real, or add {sign} after the prior to truncate it"
        )
    return tuple(items)


def _contradicted_signs(items: list[Choice | Truncation]) -> list[Basic]:
    """The sign of each symbol that is declared to have one, but whose uncut law crosses 0.

    SymPy reduces that inequality to True, so this is what an item that is True stood for.
    """
    cuts = [item.condition for item in items if isinstance(item, Truncation)]
    laws = (law for x in items if isinstance(x, Choice) for _, law in x.options)
    signs = []
    for v in (law.variable for law in laws if isinstance(law, Density)):
        if v.symbol.is_nonnegative and v.lower.is_extended_negative:
            signs.append(Gt(v.symbol, 0, evaluate=False))
        if v.symbol.is_nonpositive and v.upper.is_extended_positive:
            signs.append(Lt(v.symbol, 0, evaluate=False))
    bounded = {(cut.gts, ">") for cut in cuts if _is_order(cut) and cut.lts.is_nonnegative}
    bounded |= {(cut.lts, "<") for cut in cuts if _is_order(cut) and cut.gts.is_nonpositive}
    return [sign for sign in dict.fromkeys(signs) if (sign.lhs, sign.rel_op) not in bounded]


def _is_order(condition: Basic) -> bool:
    return hasattr(condition, "gts")


def _check_sides(sides: list[Hierarchy], parents: set[Symbol], data: Data) -> None:
    roles = ("null", "alternative")
    for side, other, role, other_role in zip(sides, sides[::-1], roles, roles[::-1], strict=True):
        choices = [item for item in side.items if isinstance(item, Choice)]
        # This refuses two symbols with one name, which would mislead the tests below.
        SymbolTable(parents.union(side.choices, *(item.parents for item in side.items)))
        for symbol in side.choices:
            if sum(choice.symbol == symbol for choice in choices) > 1:
                raise ModelError(f"`{role}` specifies {symbol} twice; a Mixture combines priors")
        in_ancestral_order({choice.symbol: choice.parents for choice in choices}, "priors")
        needed = parents.union(*(item.parents for item in side.items))
        if data.statistic in needed:
            raise ModelError(f"`{role}` depends on the statistic {data.statistic}; a prior cannot")
        if omitted := (needed & set(other.choices)) - set(side.choices):
            raise ModelError(
                f"`{other_role}` specifies {_listing(omitted)}, but `{role}` does not: give it a "
                f"value or a prior in `{role}` too"
            )
        if idle := set(side.choices) - parents.union(*(choice.parents for choice in choices)):
            raise ModelError(f"`{role}` specifies {_listing(idle)}, on which nothing depends")


def _data_statements(data: Data, size: Expr | None) -> tuple[Statement, ...]:
    laws = tuple(law.statement for law in data.laws)
    if size is not None:
        return (replace(laws[-1], note="independently for each observation"), *laws[:-1])
    if data.expression == data.statistic:
        return laws[::-1]
    return (Statement(Eq(data.statistic, data.expression, evaluate=False)), *laws)


def _statement(item: Choice | Truncation | Density | Fixed) -> Statement:
    if isinstance(item, Truncation):
        return Statement(item.condition)
    if isinstance(item, Fixed):
        return Statement(Eq(item.symbol, item.value, evaluate=False))
    if isinstance(item, Density):
        return item.statement
    if item.only:
        return _statement(item.only)
    weights, options = zip(*item.options, strict=True)
    return Statement(item.symbol, "Mixture", weights, parts=tuple(map(_statement, options)))

"""A special case of a model: some design parameters at given numbers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sympy import Basic, Expr, Symbol

from symcep.errors import ModelError
from symcep.model import as_expression
from symcep.symbolic.algebra import substituted, symbols_of
from symcep.symbolic.declaration.design import is_met, keyword_for
from symcep.symbolic.declaration.domain import DesignDomain
from symcep.symbolic.declaration.laws import Density, exact, within_doubles
from symcep.symbolic.declaration.problem import Declaration


def special_case(
    problem: Declaration, domain: DesignDomain, fixed: Mapping[str | Symbol, Any]
) -> Declaration:
    """The declaration without the fixed parameters. `domain` is that of the general model."""
    values, conditions = _values(problem.design, fixed), domain.conditions()
    for symbol, value in values.items():
        if symbol in domain.facts.integers and not value.is_integer:
            raise ModelError(f"{symbol} cannot be fixed at {value}: it must be a whole number")
    if (broken := _broken(conditions, values)) is not None:
        place = " and ".join(f"{x} = {values[x]}" for x in symbols_of(broken))
        raise ModelError(f"the fixed {place} is outside the domain: it needs {broken}")

    def still_valid(pairs: tuple[tuple[Symbol, Expr], ...]) -> tuple[tuple[Symbol, Expr], ...]:
        """Defaults or examples, without those that the fixed values have put outside the domain."""
        kept = ((x, value.xreplace(values)) for x, value in pairs if x not in values)
        return tuple(
            (x, value)
            for x, value in kept
            if not value.is_number or _broken(conditions, {**values, x: value}) is None
        )

    laws = {law: law.at(values) for law in _laws(problem)}
    special = substituted(replace(problem, design=(), defaults=(), example=()), laws | values)
    defaults = still_valid(problem.defaults)
    # A parameter that served only a fixed one's default goes with it.
    idle = set(symbols_of(*(value for x, value in problem.defaults if x in values)))
    idle -= set(symbols_of(*(value for _, value in defaults), *problem.counts))
    for side in (problem.null, problem.alternative):
        idle -= side.data.parents.union(*(item.parents for item in side.items))
    return replace(
        special,
        design=tuple(x for x in problem.design if x not in values and x not in idle),
        where=tuple(c for c in special.where if c.free_symbols and not c.free_symbols & idle),
        defaults=tuple(pair for pair in defaults if pair[0] not in idle),
        example=tuple(pair for pair in still_valid(problem.example) if pair[0] not in idle),
    )


def _laws(problem: Declaration) -> list[Density]:
    sides = (problem.null, problem.alternative, problem.planning)
    options = (x for side in sides for choice in side.choices.values() for _, x in choice.options)
    priors = [option for option in options if isinstance(option, Density)]
    return priors + [law for side in sides for law in side.data.laws]


def _broken(conditions: tuple[Basic, ...], values: dict[Symbol, Expr]) -> Basic | None:
    decided = (c for c in conditions if c.free_symbols <= set(values))
    return next((c for c in decided if not is_met(c, values)), None)


def _values(design: tuple[Symbol, ...], fixed: Mapping[str | Symbol, Any]) -> dict[Symbol, Expr]:
    """Each fixed parameter, named by its keyword or its symbol, with its exact value."""
    if not isinstance(fixed, Mapping):
        raise ModelError("`fixed` must map design parameters to numbers, such as {'n': 20}")
    keywords = {keyword_for(x.name): x for x in design}
    known = {x.name: x for x in design} | keywords
    values: dict[Symbol, Expr] = {}
    for key, given in fixed.items():
        symbol = known.get(str(key))
        if symbol is None:
            listing = ", ".join(keywords) or "none"
            raise ModelError(f"cannot fix {str(key)!r}: the design parameters are {listing}")
        if symbol in values:
            raise ModelError(f"{symbol} is fixed twice")
        value = exact(as_expression(given, f"the fixed value of {symbol}"))
        if not (value.is_number and value.is_real):
            raise ModelError(f"{symbol} must be fixed at a finite real number, not {given!r}")
        within_doubles(value, symbol)
        values[symbol] = value
    return values

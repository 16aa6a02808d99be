"""Removing nuisance parameters from a statistic's law, by invariance."""

from dataclasses import replace
from itertools import product

from sympy import Expr, S, Symbol

from symcep.errors import ModelError
from symcep.symbolic.algebra import factored, substituted, symbols_of
from symcep.symbolic.declaration.laws import Density, affine_image
from symcep.symbolic.declaration.problem import Choice, Declaration, Fixed, Hierarchy, SymbolTable
from symcep.symbolic.facts import Facts
from symcep.symbolic.record import Equation, Status, Step, Topic


def without_nuisances(problem: Declaration, names: SymbolTable) -> Declaration:
    """Measure the tested parameter in units of the nuisances, and see that they all cancel."""
    nuisances = problem.nuisance
    if not nuisances:
        return problem
    for parameter in problem.tested:
        choice = problem.planning.choices[parameter]
        if not choice.parents.isdisjoint(nuisances):
            problem = _standardised(problem, parameter, names.fresh("delta", "d"))
    sides = []
    for side in (problem.null, problem.alternative, problem.planning):
        expression = Facts().tidy(side.data.expression)
        side = replace(side, data=replace(side.data, expression=expression))
        left = side.data.parents.union(*(c.parents for c in side.choices.values())) & set(nuisances)
        if left:
            raise ModelError(
                f"the nuisance parameter {symbols_of(*left)[0]} does not cancel from the law of "
                f"{side.data.statistic}; choose a statistic and a prior that are invariant to it"
            )
        sides.append(side)
    text = "The nuisance parameters cancel. Under {0} and under {1} in turn:"
    step = Step(
        Topic.STATISTIC,
        "invariance",
        text,
        (Symbol("H_0"), Symbol("H_1")),
        tuple(Equation(side.data.statistic, _at_fixed(side)) for side in sides[:2]),
        status=Status.PROVED,
    )
    return replace(
        problem,
        null=sides[0],
        alternative=sides[1],
        planning=sides[2],
        steps=(*problem.steps, step),
    )


def _at_fixed(side: Hierarchy) -> Expr:
    fixed = {x: c.only.value for x, c in side.choices.items() if isinstance(c.only, Fixed)}
    return side.data.expression.xreplace(fixed)


def _standardised(problem: Declaration, parameter: Symbol, effect: Symbol) -> Declaration:
    """Write the parameter as shift + scale·effect, if that frees its priors of the nuisances."""
    null = problem.null.choices[parameter].only
    shifts = [null.value] if isinstance(null, Fixed) else []
    scales = [symbol for symbol in problem.nuisance if symbol.is_positive]
    for shift, scale in product([*shifts, S.Zero, *problem.nuisance], [S.One, *scales]):
        sides = [
            _in_units(side, parameter, effect, shift, scale)
            for side in (problem.null, problem.alternative)
        ]
        if all(side.choices[effect].parents.isdisjoint(problem.nuisance) for side in sides):
            text = "The effect is measured in the units of the nuisance parameters."
            equation = Equation(effect, (parameter - shift) / scale)
            return replace(
                problem,
                null=sides[0],
                alternative=sides[1],
                planning=sides[1],
                tested=tuple(effect if x == parameter else x for x in problem.tested),
                steps=(
                    *problem.steps,
                    Step(
                        Topic.STATISTIC,
                        "standardising",
                        text,
                        (),
                        (equation,),
                        status=Status.PROVED,
                    ),
                ),
            )
    return problem


def _in_units(
    side: Hierarchy, parameter: Symbol, effect: Symbol, shift: Expr, scale: Expr
) -> Hierarchy:
    old = {parameter: shift + scale * effect}

    def option(part: Density | Fixed) -> Density | Fixed:
        if isinstance(part, Fixed):
            return Fixed(effect, factored((part.value - shift) / scale))
        return affine_image(part, effect, -shift / scale, 1 / scale)

    items = tuple(
        Choice(tuple((weight, option(part)) for weight, part in item.options))
        if isinstance(item, Choice) and item.symbol == parameter
        else substituted(item, old)
        for item in side.items
    )
    return Hierarchy(substituted(side.data, old), items)

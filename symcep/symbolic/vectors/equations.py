"""The equations of a vector model: ties between parameters, and components defined by others."""

from collections.abc import Sequence

from sympy import Dummy, Eq, Interval, Symbol, solve
from sympy.stats import ContinuousRV
from sympy.stats.rv import RandomSymbol

from symcep.errors import ModelError
from symcep.model import Item, Mixture
from symcep.symbolic.algebra import coefficients
from symcep.symbolic.declaration.laws import affine_image, exact, nested_laws, read_law, symbol_of
from symcep.symbolic.record import Statement


def with_ties_solved(*hypotheses: Sequence[Item]) -> list[tuple[Item, ...]]:
    """Each equation as Eq(parameter, value), for the parameter that nothing else there gives."""
    every = [item for items in hypotheses for item in items]
    drawn = _with_laws(every)
    stated = {x.lhs for x in every if isinstance(x, Eq) and isinstance(x.lhs, Symbol)}
    solved = []
    for items in map(list, hypotheses):
        known, waiting = _with_laws(items), [i for i, x in enumerate(items) if isinstance(x, Eq)]
        # The left side may be a design parameter, so that is the second reading to try.
        while found := _next_tie(items, waiting, (drawn | stated) - known, drawn - known):
            place, unknown = found
            items[place] = _solved_for(unknown, items[place])
            known.add(unknown)
            waiting.remove(place)
        solved.append(tuple(items))
    return solved


def _with_laws(items: Sequence[Item]) -> set[Symbol]:
    parts = [part for x in items if isinstance(x, Mixture) for _, part in x.parts]
    formulas = [*parts, *(x for x in items if not isinstance(x, Mixture))]
    found = {symbol_of(law) for formula in formulas for law in nested_laws(formula)}
    return found | {part.lhs for part in parts if isinstance(part, Eq)}


def _next_tie(
    items: Sequence[Item], waiting: Sequence[int], *readings: set[Symbol]
) -> tuple[int, Symbol] | None:
    """An equation that holds just one of the unknowns, and that one."""
    for unknowns in readings:
        for place in waiting:
            if len(held := exact(items[place]).free_symbols & unknowns) == 1:
                return place, held.pop()
    return None


def _solved_for(unknown: Symbol, tie: Eq) -> Eq:
    if tie.lhs == unknown:
        return tie
    # The unknown's sign picks between two roots, but need not be shown to hold at a single one.
    plain = Dummy(real=True)
    roots = solve(tie.xreplace({unknown: plain}), plain, check=False)
    roots = roots if len(roots) == 1 else solve(tie, unknown)
    if len(roots) != 1:
        raise ModelError(f"{tie} does not give {unknown} one value; write it as Eq({unknown}, ...)")
    return Eq(unknown, roots[0], evaluate=False)


def defined_component(definition: Eq) -> tuple[RandomSymbol, tuple[Statement, Statement]]:
    """The law of `Eq(component, a + b*law)`, given any other laws in it; and its declaration."""
    component, formula = definition.lhs, exact(definition.rhs)
    laws = {symbol_of(law): law for law in definition.rhs.atoms(RandomSymbol)}
    for x in sorted(laws, key=str) if isinstance(component, Symbol) else ():
        law, line = read_law(laws[x]), coefficients(formula, x, 1)
        if line and line[1].is_positive and not law.variable.discrete:
            image = affine_image(law, component, *line)
            support = Interval(image.variable.lower, image.variable.upper).xreplace(laws)
            said = Statement(Eq(component, formula, evaluate=False)), law.statement
            return ContinuousRV(component, image.formula.xreplace(laws), support), said
    raise ModelError(
        f"in a list of `data`, {exact(definition)} must be Eq(symbol, a + b*law), with a "
        "continuous law and a positive b; or declare the component's own law"
    )

"""Putting a function together from parts, with all that is constant worked out once."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import add
from typing import TypeAlias

from flint import arb

from symcep.precise.balls.reals import Real, Undecided, is_infinite
from symcep.precise.balls.varying import Number, Varying

Function: TypeAlias = Callable[[Number], Number]
# A constant, or a function of the variable.
Part: TypeAlias = Real | Function


def as_function(part: Part) -> Function:
    return part if callable(part) else lambda x: part


def applied(operation: Callable[..., Number], parts: Sequence[Part]) -> Part:
    if not any(map(callable, parts)):
        return operation(*parts)
    functions = list(map(as_function, parts))
    if len(functions) == 1:
        (only,) = functions
        return lambda x: operation(only(x))
    return lambda x: operation(*[function(x) for function in functions])


def folded(operation: Callable[[Number, Number], Number], parts: Sequence[Part]) -> Part:
    """The parts' sum or product."""
    functions = [part for part in parts if callable(part)]
    constants = [part for part in parts if not callable(part)]
    if constants:
        constant = reduce(operation, constants)
        if operation is add and any(map(is_infinite, constants)):
            # Arb would leave a radius on the sum, which then looks unknown.
            constant = sum(x for x in constants if not arb(x).is_finite())
        if not functions:
            return constant
        functions.append(as_function(constant))
    return reduce(lambda f, g: lambda x: operation(f(x), g(x)), functions)


def first_with_value(*functions: Function) -> Function:
    def first(x: Number) -> Number:
        for function in functions[:-1]:
            try:
                if isinstance(found := function(x), Varying) or arb(found).is_finite():
                    return found
            except Undecided:
                continue
        return functions[-1](x)

    return first

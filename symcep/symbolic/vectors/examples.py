"""Designs for checks and documents, in which each array has all its elements."""

from math import prod

from sympy import Array, Basic, Expr, Integer, Rational, Symbol, Tuple

from symcep.errors import ModelError
from symcep.symbolic.algebra import holds
from symcep.symbolic.declaration.design import examples, is_met
from symcep.symbolic.record import DesignParameter
from symcep.symbolic.vectors.reading import Layout

_LONGEST = 12


def vector_examples(
    listed: tuple[DesignParameter, ...],
    conditions: tuple[Basic, ...],
    wished: dict[Symbol, Expr],
    lengths: tuple[Expr, ...],
    layout: Layout,
    simplexes: set[str],
) -> tuple[tuple[Basic, ...], ...]:
    """The user's design and one more. Both are short, so that their outcomes can be listed."""
    wished = wished | _lengths_of_example(layout, lengths)
    symbols, found = [p.symbol for p in listed], []
    for row, values in enumerate(examples(listed, conditions, wished)[:2]):
        design = dict(zip(symbols, values, strict=True))
        for axis, length in enumerate(lengths):
            if length in design and (row or length not in wished):
                sizes = ({length: Integer(k)} for k in range(3 - (row + axis) % 2, _LONGEST))
                fits = (x for x in sizes if all(is_met(c, design | x) for c in conditions))
                design |= next(fits, {})
        shapes = {
            x: [int(lengths[a].subs(design)) for a in layout.shapes.get(x.name, ())] for x in design
        }
        arrays = {
            x: layout.example[x.name]
            if not row and x.name in layout.example
            else _array(x, shape, design, conditions, x.name in simplexes, bool(row))
            for x, shape in shapes.items()
            if shape
        }
        found.append(tuple((design | arrays).values()))
    return tuple(found)


def _lengths_of_example(layout: Layout, lengths: tuple[Expr, ...]) -> dict[Symbol, Expr]:
    found: dict[Expr, Expr] = {length: length for length in lengths if length.is_number}
    for name, value in layout.example.items():
        axes, shape = layout.shapes[name], _shape(value)
        pairs = zip(axes, shape, strict=False)
        if len(shape) != len(axes) or any(found.setdefault(lengths[a], k) != k for a, k in pairs):
            raise ModelError(f"the `example` of {name} does not have the shape that is declared")
    return {length: size for length, size in found.items() if length.is_Symbol}


def _shape(value: Basic) -> tuple[Integer, ...]:
    """The lengths of nested tuples; none if they are ragged."""
    inner = {_shape(part) for part in value} if isinstance(value, Tuple) else set()
    return (Integer(len(value)), *inner.pop()) if len(inner) == 1 else ()


def _array(
    x: Symbol,
    shape: list[int],
    design: dict[Symbol, Rational],
    conditions: tuple[Basic, ...],
    is_simplex: bool,
    uneven: bool,
) -> Tuple:
    """Elements near the design's value. Unequal ones show faults that equal ones hide."""
    value, last, own = design[x], shape[-1], [c for c in conditions if holds(c, x)]
    if is_simplex:
        weights = [1 + uneven * place for place in range(last)]
        elements = [Rational(weight, sum(weights)) for weight in weights] * prod(shape[:-1])
    else:
        step = (1 if value.is_Integer else value / 8) if uneven else 0
        elements = [value + step * place for place in range(prod(shape))]
        if not all(c.free_symbols == {x} and is_met(c, {x: e}) for c in own for e in elements):
            elements = [value] * len(elements)
    return _nested(Array(elements, shape).tolist())


def _nested(values: object) -> Tuple:
    return Tuple(*map(_nested, values)) if isinstance(values, list) else values

"""The shapes of a vector statistic and its design, and the checks on both."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from symcep.runtime.arrays import Batch, Flags, Floats, Indices, Mask
from symcep.runtime.batches import anywhere, distinct_rows
from symcep.runtime.designs import (
    Info,
    Parameter,
    Values,
    as_numbers,
    checked_design,
    common_shape,
    insist,
    show_values,
)
from symcep.runtime.statistic import check_range
from symcep.runtime.vectors.description import Component, Total

# How far from 1 probabilities may add up, and the distance that is only rounding.
_NEARLY_ONE, _ROUNDED_ONE = 1e-9, 1e-15
# Sums of counts must be exact in doubles.
_LARGEST_COUNT = 1e14


@dataclass(frozen=True, eq=False)
class Layout:
    """A model's components and axes. `lengths` are those that were fixed when it was derived."""

    info: Info
    components: Sequence[Component]
    axes: tuple[str, ...]
    lengths: Mapping[str, int]

    def design(self, given: Values, statistic: Floats | None = None) -> "Design":
        """The checked design. A length that it leaves open is read from the statistic."""
        parameters = {parameter.name: parameter for parameter in self.info.parameters}
        values = {
            name: as_numbers(name, x) if name in parameters else x for name, x in given.items()
        }
        lengths = self._lengths(values, statistic)
        named = {name: float(length) for name, length in lengths.items()}
        values |= {name: length for name, length in named.items() if name in parameters}
        complete = len(lengths) == len(self.axes)
        for name, parameter in parameters.items():
            complete = complete and (name in values or parameter.fill is not None)
            if complete:
                value = values[name] if name in values else parameter.fill({**values, **named})  # type: ignore[misc]
                values[name] = self._with_axes(parameter, value, lengths, name in given)
        values = checked_design(replace(self.info, conditions=()), values)
        if not complete:
            raise ValueError(f"{self._open_length(lengths)} cannot be read from the design")
        for name in (name for name, parameter in parameters.items() if parameter.integer):
            insist(values[name] <= _LARGEST_COUNT, name, values[name], "at most 1e14")
        defaults = [p for p in parameters.values() if p.fill and p.name not in given]
        for condition in self.info.conditions:
            condition.check(values | named, defaults)
        shape = common_shape(values)
        batch = shape[: len(shape) - len(self.axes)]
        return Design(self, values | named, batch, tuple(lengths[axis] for axis in self.axes))

    def _open_length(self, lengths: Mapping[str, int]) -> str:
        return "the length " + next(axis for axis in self.axes if axis not in lengths)

    def _lengths(self, values: Values, statistic: Floats | None) -> dict[str, int]:
        claims: list[tuple[str, float, str]] = [
            (axis, length, f"the model has {axis} = {length}")
            for axis, length in self.lengths.items()
        ]
        for parameter in self.info.parameters:
            name = parameter.name
            shape = np.shape(values.get(name, 0))
            if name in self.axes and name in values:
                if shape or not float(values[name]).is_integer() or values[name] < 1:
                    raise ValueError(f"{name} must be one positive whole number, being a length")
                claims.append((name, values[name], f"{name} = {values[name]:g}"))
            for axis, length in zip(parameter.axes[::-1], shape[::-1], strict=False):
                claims.append((axis, length, f"{name} has {length} values for {axis}"))
        if statistic is not None:
            for axis, length in zip(self.axes[::-1], statistic.shape[::-1], strict=False):
                claims.append((axis, length, f"the statistic has {length}"))
        found: dict[str, tuple[int, str]] = {}
        for axis, size, source in claims:
            first, first_source = found.setdefault(axis, (int(size), source))
            if size != first:
                raise ValueError(f"the lengths differ: {first_source}, but {source}")
            if not size:
                raise ValueError(f"the length {axis} must be at least 1, but {source}")
        return {axis: length for axis, (length, _) in found.items()}

    def _with_axes(
        self, parameter: Parameter, value: Batch, lengths: Mapping[str, int], given: bool
    ) -> Batch:
        """The value with all the model's axes. A default has them already, unless it is a float."""
        if not (parameter.axes or np.ndim(value)):
            return value
        event = tuple(lengths[axis] if axis in parameter.axes else 1 for axis in self.axes)
        array = np.asarray(value)
        if given:
            own = tuple(lengths[axis] for axis in parameter.axes)
            batch = array.shape[: max(array.ndim - len(own), 0)]
            array = np.broadcast_to(array, batch + own).reshape(batch + event)
        full: Floats = array + np.zeros(event)
        if not parameter.simplex:
            return full
        total = full.sum(self.axes.index(parameter.axes[-1]) - len(event), keepdims=True)
        if anywhere(wrong := np.abs(total - 1) > _NEARLY_ONE):
            shown = show_values({"the sum": total}, wrong)
            raise ValueError(f"the probabilities {parameter.name} must add up to 1, but {shown}")
        return full / np.where(np.abs(total - 1) > _ROUNDED_ONE, total, 1.0)


@dataclass(frozen=True, eq=False)
class Design:
    """Checked designs of one set of lengths. Each array has the batch's axes, then the model's.

    Formulas are evaluated on *rows*: the batch flattened, with the statistic as a row of *cells*.
    """

    layout: Layout
    values: dict[str, Batch]
    shape: tuple[int, ...]
    lengths: tuple[int, ...]

    @property
    def event(self) -> tuple[int, ...]:
        """The shape of one statistic."""
        return self.lengths or (len(self.layout.components),)

    @property
    def cells(self) -> int:
        return math.prod(self.event)

    def as_given(self) -> dict[str, Batch]:
        """The parameters in the shapes that callers use."""
        found, axes = {}, self.layout.axes
        for parameter in self.layout.info.parameters:
            value = self.values[parameter.name]
            if isinstance(value, np.ndarray):
                lacking = [
                    place - len(axes) for place, x in enumerate(axes) if x not in parameter.axes
                ]
                value = np.array(value.squeeze(tuple(lacking)))
            found[parameter.name] = value if np.ndim(value) else float(value)
        return found

    def shape_with(self, others: Mapping[str, tuple[int, ...]]) -> tuple[int, ...]:
        """The shape that the batch and other shapes broadcast to."""
        shapes = {**others, "the design": self.shape}
        return common_shape({name: np.broadcast_to(0.0, x) for name, x in shapes.items() if x})

    def in_rows(self, shape: tuple[int, ...] = ()) -> "Design":
        """The designs broadcast to `shape` and flattened. What they share has a single row."""

        def flat(value: Floats) -> Floats:
            event = value.shape[value.ndim - len(self.lengths) :]
            batch = shape if value.size != math.prod(event) else (1,) * value.ndim
            return np.broadcast_to(value, batch + event).reshape(-1, *event)

        values = {n: flat(x) if isinstance(x, np.ndarray) else x for n, x in self.values.items()}
        return replace(self, values=values, shape=(math.prod(shape),) if self.shape else ())

    def part(self, rows: slice) -> "Design":
        """Some rows of designs that are in rows."""
        values = {
            name: x[rows] if isinstance(x, np.ndarray) and len(x) > 1 else x
            for name, x in self.values.items()
        }
        return replace(self, values=values)

    def distinct(self, shape: tuple[int, ...]) -> tuple[list["Design"], Indices]:
        """Each distinct design by itself, and the place among them of every entry of `shape`."""
        if not math.prod(shape):
            return [], np.zeros(shape, np.intp)
        rows = self.in_rows(self.shape)
        varied = (x for x in rows.values.values() if isinstance(x, np.ndarray) and len(x) > 1)
        chosen, places = distinct_rows([c for x in varied for c in x.reshape(len(x), -1).T])
        singles = [rows.part(slice(row, row + 1))._single() for row in chosen]
        return singles, np.broadcast_to(places.reshape(self.shape), shape)

    def _single(self) -> "Design":
        values = {n: x if np.ndim(x) > 1 else np.asarray(x).item() for n, x in self.values.items()}
        return replace(self, values=values, shape=())

    # A single design is the key under which its law of B is kept.
    def __hash__(self) -> int:
        return hash(self._key())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Design) and self._key() == other._key()

    def _key(self) -> tuple[bytes, ...]:
        return tuple(np.asarray(value).tobytes() for value in self.values.values())

    def batch_of(self, statistic: Floats) -> tuple[int, ...]:
        """The shape of a batch of statistics."""
        rank = len(self.event)
        if statistic.shape[-rank:] != self.event:
            names = ", ".join(component.name for component in self.layout.components)
            wanted = f"{self.cells} components ({names}) on its last axis"
            if self.lengths:
                wanted = f"the shape {self.event} for ({', '.join(self.layout.axes)})"
            raise ValueError(f"the statistic must have {wanted}, but has shape {statistic.shape}")
        return statistic.shape[:-rank]

    def named(self, cells: Floats) -> dict[str, Batch]:
        """What formulas take, for rows of cells."""
        names = (component.name for component in self.layout.components)
        parts = [cells.reshape(-1, *self.lengths)] if self.lengths else cells.T
        return self.values | dict(zip(names, parts, strict=True))

    def cells_of(self, values: Values) -> Floats:
        """The inverse of `named`."""
        parts = [values[component.name] for component in self.layout.components]
        return np.stack(parts, -1).reshape(-1, self.cells)

    def totals(self, values: Values) -> Iterator[tuple[Total, Batch]]:
        """Each total that the statistic must have, with the sum that it does have."""
        for component in self.layout.components:
            if (total := component.total) and component.axes:
                yield total, np.einsum("...j->...", values[component.name])[..., None]
            elif total:
                yield total, sum(values[name] for name in total.names)

    def impossible(self, cells: Floats) -> Flags:
        """The rows that the statistic cannot be. One with a NaN is not among them."""
        values = self.named(cells)
        faults: list[Mask] = [found != total.value(values) for total, found in self.totals(values)]
        for component in self.layout.components:
            x, (lower, upper) = values[component.name], component.limits
            faults += [x < lower(values), x > upper(values), np.isinf(x)]
            faults += [np.floor(x) < x] if component.discrete else []
        if not any(map(anywhere, faults)):
            return np.zeros(len(cells), bool)
        by_row = (np.reshape(fault, (len(cells), -1)).any(1) for fault in faults)
        return reduce(np.logical_or, by_row, np.zeros(len(cells), bool)) & ~np.isnan(cells).any(1)

    def check(self, cells: Floats) -> None:
        """Raise a `ValueError` that says why, if a row is impossible."""
        if not self.impossible(cells).any():
            return
        values = self.named(cells)
        for total, found in self.totals(values):
            wanted = total.value(values)
            if anywhere(wrong := np.abs(found - wanted) > 0):
                shown = show_values({"their sum": found, total.text: wanted}, wrong)
                raise ValueError(f"the counts must add up to {total.text}, but {shown}")
        for component in self.layout.components:
            lower, upper = (limit(values) for limit in component.limits)
            name = f"component {component.name}"
            check_range(name, values[component.name], lower, upper, component.discrete)

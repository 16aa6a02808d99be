"""What a generated module says about its model, and the checks on what callers pass to it."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np

from symcep.runtime.arrays import Batch, Mask
from symcep.runtime.batches import anywhere, negated

Values: TypeAlias = Mapping[str, Any]
DesignFormula: TypeAlias = Callable[[Values], Any]


@dataclass(frozen=True)
class Parameter:
    """A design parameter. `default` is a formula as text, or None if the parameter is required.

    Attributes:
        axes: For an array, the names of its lengths.
        simplex: Whether it adds up to 1 along its last axis.
    """

    name: str
    integer: bool = False
    default: str | None = None
    fill: DesignFormula | None = field(default=None, repr=False, compare=False)
    axes: tuple[str, ...] = ()
    simplex: bool = False


@dataclass(frozen=True)
class Condition:
    """A relation that the design, or the effect, must meet."""

    text: str
    holds: DesignFormula = field(repr=False, compare=False)

    def check(self, values: Values, defaults: Sequence[Parameter] = ()) -> None:
        """Raise a `ValueError` that shows the first values to break the relation."""
        broken = self.holds(values) == 0
        if broken is not False and anywhere(broken):
            named = [name for name in values if re.search(rf"\b{re.escape(name)}\b", self.text)]
            shown = show_values({name: values[name] for name in named or values}, broken)
            notes = [f" (by default {p.name} = {p.default})" for p in defaults if p.name in named]
            raise ValueError(f"the model needs {self.text}, but {shown}{''.join(notes)}")


@dataclass(frozen=True)
class BackwardLaw:
    """The law of a statistic given its value in a larger study, which is free of the parameter.

    The statistic is `centre` + `scale`·X, and `family` says what X is.

    Attributes:
        family: "normal": X has variance 1, and goes back as a Brownian bridge. "Student": that over
            the root of a χ² variable with `df` degrees of freedom, going back by a random rotation.
            "gamma": a sum, of which a beta share came earlier. "binomial", "Poisson" or "negative
            binomial": a count, of which a hypergeometric, binomial or beta-binomial part did.
        information: Proportional to the amount of data. It is a gamma's shape, a binomial's trials.
    """

    family: str
    information: DesignFormula = field(repr=False, compare=False)
    centre: DesignFormula = field(default=lambda design: 0.0, repr=False, compare=False)
    scale: DesignFormula = field(default=lambda design: 1.0, repr=False, compare=False)
    df: DesignFormula = field(default=lambda design: 0.0, repr=False, compare=False)


@dataclass(frozen=True)
class Info:
    """A model's description. Formulas are text.

    Attributes:
        interface: The version of the runtime's interface that the module was generated for.
        null_averaged: Whether H0 is averaged over a prior, and with it the Type I error.
        has_atoms: Whether a single value of B may have positive probability.
        effect: The tested parameter's name, or None unless there is exactly one.
        backward: One for each component of the statistic, or none if none was derived.
        components: The names of the parts of a vector statistic; none if it is one number.
    """

    interface: int
    name: str
    title: str
    question: str
    statistic: str
    support: tuple[str, str]
    discrete: bool
    has_atoms: bool
    null_averaged: bool
    alternative_averaged: bool
    parameters: Sequence[Parameter] = ()
    conditions: Sequence[Condition] = ()
    example: Mapping[str, Any] = field(default_factory=dict, hash=False)
    effect: str | None = None
    effect_range: tuple[str, str] | None = None
    null_effect: str | None = None
    backward: Sequence[BackwardLaw] = field(default=(), hash=False)
    components: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "parameters", tuple(self.parameters))
        object.__setattr__(self, "conditions", tuple(self.conditions))
        object.__setattr__(self, "example", MappingProxyType(dict(self.example)))


def as_numbers(name: str, value: object) -> Batch:
    """A float or an array of floats, so that no product of integers can overflow."""
    if type(value) is float:
        return value
    try:
        if isinstance(value, int | np.floating | np.integer):
            return float(value)
        array = np.asanyarray(value)
        if value is None or array.dtype.kind not in "biufO":
            raise TypeError
        array = array.astype(np.float64, copy=False)
    except OverflowError:
        raise ValueError(f"{name} is too large for a double") from None
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a real number or an array of them") from None
    array = np.asarray(array if type(array) is np.ndarray else np.ma.filled(array, np.nan))
    return array if array.ndim else float(array)


def show_values(values: Values, where: Mask = True) -> str:
    """`name = value` for each entry, taken at the first place that `where` breakpoints."""
    breakpoints, *arrays = np.broadcast_arrays(where, *values.values())
    place = np.argmax(breakpoints)
    pairs = zip(values, arrays, strict=True)
    return ", ".join(f"{name} = {array.flat[place]:.15g}" for name, array in pairs)


def insist(holds: Mask, name: str, value: Batch, wanted: str) -> None:
    """Raise a `ValueError` that says what `name` must be, unless `holds` everywhere."""
    if holds is not True and anywhere(broken := negated(holds)):
        raise ValueError(f"{name} must be {wanted}, but {show_values({name: value}, broken)}")


def checked_probability(probability: object, name: str = "the probability") -> Batch:
    """A probability as a float or an array, which may hold NaN."""
    value = as_numbers(name, probability)
    insist(negated((value < 0) | (value > 1)), name, value, "between 0 and 1")
    return value


def common_shape(values: Values) -> tuple[int, ...]:
    """The shape that the values broadcast to."""
    if np.ndarray not in map(type, values.values()):
        return ()
    shapes = {name: value.shape for name, value in values.items() if type(value) is np.ndarray}
    distinct = set(shapes.values())
    try:
        return distinct.pop() if len(distinct) == 1 else np.broadcast_shapes(*distinct)
    except ValueError:
        shown = ", ".join(f"{name} has shape {shape}" for name, shape in shapes.items())
        raise ValueError(f"the arguments do not broadcast: {shown}") from None


def checked_design(info: Info, given: Values) -> dict[str, Batch]:
    """Every design parameter, in order, as a float or an array, with the defaults filled in."""
    values: dict[str, Batch] = {}
    defaults = []
    for parameter in info.parameters:
        name = parameter.name
        if name in given:
            value = given[name]
        elif parameter.fill is None:
            raise _keyword_error(info, given)
        else:
            value = parameter.fill(values)
            defaults.append(parameter)
        values[name] = value = as_numbers(name, value)
        if type(value) is not float:
            common_shape(values)
            insist(np.isfinite(value), name, value, "finite")
            insist(not parameter.integer or value == np.floor(value), name, value, "a whole number")
        elif not (value.is_integer() if parameter.integer else math.isfinite(value)):
            insist(False, name, value, "a whole number" if math.isfinite(value) else "finite")
    if len(values) < len(given) + len(defaults):
        raise _keyword_error(info, given)
    for condition in info.conditions:
        condition.check(values, defaults)
    return values


def _keyword_error(info: Info, given: Values) -> ValueError:
    names = [parameter.name for parameter in info.parameters]
    unknown = [name for name in given if name not in names]
    if not unknown:
        missing = [p.name for p in info.parameters if p.fill is None and p.name not in given]
        plural = "s" if len(missing) > 1 else ""
        return ValueError(f"{info.name} needs the design parameter{plural} {', '.join(missing)}")
    others = {"prior_odds10", "loss_ratio"} - {unknown[0]}
    close = get_close_matches(unknown[0].lower(), [*names, *others], n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"it has {', '.join(names) or 'none'}"
    return ValueError(f"{info.name} has no design parameter {unknown[0]!r}; {hint}")


def as_batch(value: Batch, shape: tuple[int, ...]) -> Batch:
    """A value broadcast to `shape` and flattened, or a scalar if it is the same throughout."""
    if type(value) is not np.ndarray:
        return value
    if value.size and value.flat[0] == value.flat[-1] and (value == value.flat[0]).all():
        return float(value.flat[0])
    return (value if value.shape == shape else np.broadcast_to(value, shape)).ravel()


def as_shaped(batch: Batch, shape: tuple[int, ...]) -> Batch:
    """The inverse of `as_batch`."""
    if isinstance(batch, np.ndarray):
        return batch.reshape(shape)
    return np.full(shape, batch) if shape else np.float64(batch)

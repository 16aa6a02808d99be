"""Checking input. A fault in one test of a batch either stops the call or is kept as its status."""

from collections.abc import Callable
from functools import cache, reduce
from typing import Any, Literal, ParamSpec, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from symcep.runtime import Batch, Flags, Floats, Mask, anywhere

Alternative: TypeAlias = Literal["two-sided", "greater", "less"]
NanPolicy: TypeAlias = Literal["propagate", "omit", "raise"]

EPSILON = float(np.finfo(float).eps)
TOO_LARGE = "the values are too large for doubles"

_Parameters = ParamSpec("_Parameters")
_Value = TypeVar("_Value")


class Faults:
    """Why some tests of a batch have no result. Only the first cause found for each is kept."""

    def __init__(self, invalid: object) -> None:
        require_choice("invalid", invalid, ("raise", "flag"))
        self._raises = invalid == "raise"
        self._found: list[tuple[Flags, str]] = []

    def __bool__(self) -> bool:
        return bool(self._found)

    def flag(self, where: Mask, cause: str) -> None:
        """Give the marked tests no result, whatever the caller chose for `invalid`."""
        if anywhere(where):
            self._found.append((np.asarray(where), cause))

    def refuse(self, where: Mask, cause: str) -> None:
        """Refuse the marked tests."""
        if not anywhere(where):
            return
        for earlier, _ in self._found:
            where = where & ~earlier
        if self._raises and anywhere(where):
            if np.size(where) > 1:
                index = ", ".join(map(str, np.argwhere(where)[0]))
                cause += f" (at index {index}; invalid='flag' runs the other tests)"
            raise ValueError(cause)
        self.flag(where, cause)

    def failed(self) -> Flags:
        """Mark the tests that have no result."""
        return reduce(np.logical_or, (where for where, _ in self._found))

    def status(self, shape: tuple[int, ...]) -> NDArray[np.object_]:
        """Return "ok", or the cause, for each test."""
        status = np.full(shape, "ok", dtype=object)
        for where, cause in reversed(self._found):
            status[np.broadcast_to(where, shape)] = cause
        return status


def all_true(where: Mask) -> bool:
    """`np.all`, but many times faster on a single value."""
    return bool(where.all() if type(where) is np.ndarray else where)


def numbers(name: str, values: ArrayLike) -> Floats:
    """Return real numbers as doubles. None, pandas' NA and masked entries become NaN."""
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"found {'text' if array.dtype.kind in 'UST' else array.dtype}")
        if array.dtype.kind == "O" and hasattr(values, "isna"):
            array = np.where(values.isna(), np.nan, array)
        doubles = array.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None
    if type(values) is not np.ndarray and is_masked(values):
        doubles = np.where(np.ma.getmaskarray(np.ma.asarray(values)), np.nan, doubles)
    return doubles


def is_masked(values: object) -> bool:
    """Whether this is a masked array, or a list of rows of which one is."""
    has_rows = isinstance(values, (list, tuple)) and values and hasattr(values[0], "__len__")
    rows: Any = values if has_rows else [values]
    return any(isinstance(row, np.ma.MaskedArray) for row in rows)


def precision(values: object) -> Batch:
    """Return the relative spacing of the numbers as they were given: 0 if they are integers.

    A data frame has one for each column.
    """
    kinds = getattr(values, "dtypes", None)
    if kinds is None:
        return _spacing(np.asarray(values).dtype)
    return np.array([*map(_spacing, kinds)]) if hasattr(values, "columns") else _spacing(kinds)


@cache
def _spacing(kind: object) -> float:
    # NumPy, pandas and Polars have types of their own, but name them alike.
    name = str(getattr(kind, "numpy_dtype", kind)).lower()
    if name in ("float16", "float32"):
        return float(np.finfo(name).eps)
    return 0.0 if name.startswith(("int", "uint", "bool")) else EPSILON


def own_numbers(name: str, values: ArrayLike) -> Batch:
    """Return a copy, since a result computes its fields after the caller may have reused these."""
    return np.float64(values) if type(values) is float else +numbers(name, values)


def finite(name: str, values: ArrayLike) -> Batch:
    """Return a setting that may be any finite number."""
    array = own_numbers(name, values)
    if not all_true(np.isfinite(array)):
        raise ValueError(f"{name} must be a finite number, not {array}")
    return array


def positive(name: str, values: ArrayLike) -> Batch:
    """Return a setting that must be above zero."""
    if isinstance(values, str):
        raise ValueError(f"{name} must be a number here; {values!r} has no meaning for this test")
    array = own_numbers(name, values)
    if not all_true((array > 0) & (array < np.inf)):
        raise ValueError(f"{name} must be positive and finite, not {array}")
    return array


def require_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    """Refuse a value that is not among the choices."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def require_exact_method(method: object) -> None:
    """Refuse SciPy's resampling methods."""
    if method is not None:
        raise ValueError("method must be None: the test rests on the statistic's exact law")


def quietly(function: Callable[_Parameters, _Value]) -> Callable[_Parameters, _Value]:
    """Silence NumPy's warnings: the arithmetic also runs on tests that were refused."""
    return np.errstate(all="ignore")(function)

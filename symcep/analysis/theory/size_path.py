"""A study as a function of its size."""

import pickle
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from symcep.analysis.theory import checks
from symcep.analysis.theory.modules import ModelLike
from symcep.analysis.theory.search import first_on_curve
from symcep.analysis.theory.study import Study
from symcep.runtime import Batch

SizeFunction = Callable[[float], Any]

_SMALL_SIZES = 64


@dataclass(frozen=True)
class SampleSizePath:
    """`study` holds the fixed parameters, and `tied` how the others follow the size.

    None stands for the size itself.
    """

    study: Study
    tied: Mapping[str, SizeFunction | None]

    @classmethod
    def of(cls, model: ModelLike, size: str, design: Mapping[str, object]) -> Self:
        """Sort the design into fixed values and functions of the size."""
        given = Study.of(model, design)
        tied: dict[str, SizeFunction | None] = {
            name: value for name, value in given.design.items() if callable(value)
        }
        fixed = {name: value for name, value in given.design.items() if name not in tied}
        study = Study.single(given.module, fixed)
        free = [name for name in study.parameters if name not in given.design]
        if size in study.array_parameters and size not in tied:
            raise ValueError(
                f"{size} has several values, so say how they follow the size: {size}=lambda n: "
                f"[n, n] in Python, or {size}={size},{size} in a command"
            )
        if study.is_vector and not tied and size not in study.parameters:
            # Groups of sizes n1, n2, … are all of size n.
            tied = {name: None for name in free if name.rstrip("0123456789") == size}
        if size not in tied and (size in study.parameters or not tied):
            study.require_free(size, "to use as the size")
            tied[size] = None
        return cls(study, tied)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"tied": {name: f and _Stored.of(f) for name, f in self.tied.items()}}

    @property
    def title(self) -> str:
        """The name under which it was asked for."""
        return self.study.info.name

    def described(self, size: int) -> dict[str, object]:
        """What a reader needs beside the design, at this size."""
        return {}

    def at(self, sizes: ArrayLike) -> Study:
        """The study at one size, or at an array of them."""
        given = np.asarray(sizes, dtype=float)[()]
        arrays = self.study.array_parameters
        return self.study.at(
            **{name: _follow(name, f, given, name in arrays) for name, f in self.tied.items()}
        )

    def limits(self, most: int) -> tuple[int, int]:
        """The first and the last size, up to `most`, with a valid design and a B that varies."""
        faults: list[ValueError] = []

        def valid(size: int, must_vary: bool = True) -> bool:
            try:
                study = self.at(size)
                return not study.degenerate() if must_vary else bool(study.complete_design())
            except ValueError as fault:
                faults.append(fault)
            except ArithmeticError:
                pass
            return False

        first = next(filter(valid, range(1, min(_SMALL_SIZES, most) + 1)), None)
        first = first or first_on_curve(valid, 1, 1, most)
        if first is None:
            raise faults[0] if faults else ValueError("B is 1 at every size, so there is no test")
        if valid(most, must_vary=False):
            return first, most
        return first, (first_on_curve(lambda size: not valid(size), 1, first, most) or most) - 1


@dataclass(frozen=True)
class _Stored:
    """A user's function in a pickle. It may be a lambda, which only cloudpickle can store.

    Its bytecode suits one version of Python, so it is loaded only when called, and whatever holds
    it opens under any version.
    """

    python: tuple[int, int]
    data: bytes

    @classmethod
    def of(cls, function: SizeFunction) -> "_Stored":
        if isinstance(function, _Stored):
            return _Stored(function.python, function.data)
        import cloudpickle

        return cls(sys.version_info[:2], cloudpickle.dumps(function))

    @cached_property
    def _function(self) -> SizeFunction:
        if self.python != sys.version_info[:2]:
            version = ".".join(map(str, self.python))
            raise ValueError(
                f"this plan's functions of the size were stored by Python {version}, and run only "
                "there; plan again to see other sizes"
            )
        function: SizeFunction = pickle.loads(self.data)
        return function

    def __call__(self, size: float) -> float:
        return cast(float, self._function(size))


def _follow(name: str, function: SizeFunction | None, sizes: Batch, array: bool) -> Batch:
    """A user's function is given one size at a time, as it may hold `round` or an `if`."""
    if function is None:
        return sizes
    checked = checks.finite_array if array else checks.number
    values = np.array([checked(name, function(size)) for size in np.ravel(sizes).tolist()])
    return values.reshape(np.shape(sizes) + values.shape[1:])[()]

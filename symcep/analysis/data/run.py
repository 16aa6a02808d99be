"""What every call of a test starts from: its direction, its rule and its checked arguments."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from symcep.analysis.data import checks
from symcep.analysis.data.checks import Faults, all_true, require_choice
from symcep.analysis.data.descriptives import Counts, Naming
from symcep.analysis.data.moments import Moments
from symcep.runtime import Batch, Floats, Mask

SIDES = ("two-sided", "greater", "less")


class Options(TypedDict, total=False):
    """The keywords that every test takes.

    Attributes:
        prior_odds10: The prior odds for H1 that the test is built with; 1 by default.
        loss_ratio: The loss of a wrong acceptance over that of a wrong rejection; 1 by default.
        level: The largest error probability at which the test decides; by default, any.
        names: What the samples are called; by default, the names of pandas or Polars series.
        invalid: With "flag", data that cannot be tested give NaN and a `status`, not an error.
    """

    prior_odds10: ArrayLike
    loss_ratio: ArrayLike
    level: ArrayLike | None
    names: Sequence[str] | None
    invalid: Literal["raise", "flag"]


class Run:
    """One call's settings, and the faults found in its data so far.

    Attributes:
        sign: 0 for a two-sided alternative, 1 for "greater" and -1 for "less". It indexes `SIDES`.
        rule: The prior odds and the loss ratio, where they were given.
        offered: The observations or pairs that each test was given, missing ones included.
        samples: What the descriptive statistics are made of.
        points: Some observations of each sample, for the plot of a single test.
    """

    def __init__(self, alternative: str, options: Options) -> None:
        require_choice("alternative", alternative, SIDES)
        self.sign = (0, 1, -1)[SIDES.index(alternative)]
        self.rule: dict[str, Any] = dict(options)
        self.faults = Faults(self.rule.pop("invalid", "raise"))
        self.offered: int | None = None
        self._labels: dict[Hashable, tuple[str, Any]] = {}
        self._columns: list[str] | None = None
        self.samples: list[Moments | Counts] = []
        self.points: list[Floats] = []
        self.naming = Naming()
        self._names, self.level = self.rule.pop("names", None), self.rule.pop("level", None)
        if self.level is not None:
            self.level = self.finite("level", self.level)
            if not all_true((self.level > 0) & (self.level < 1)):
                raise ValueError(f"level must lie strictly between 0 and 1, not {self.level}")
        for name, setting in self.rule.items():
            if name not in Options.__annotations__:
                raise TypeError(f"this test takes no keyword argument {name!r}")
            self.align(name, setting)

    def named(self) -> Naming:
        """Return the names of the data, with those that the caller gave the samples."""
        if self._names is None:
            return self.naming
        names = [self._names] if isinstance(self._names, str) else self._names
        if len(names) != len(self.samples):
            raise ValueError(f"names must hold {len(self.samples)} names, one for each sample")
        return self.naming._replace(groups=tuple(map(str, names)))

    @property
    def outcomes(self) -> Any:
        """The pandas labels or Polars column names along the last axis of the tests, or None."""
        return self._labels.get(-1, ("", self._columns))[1]

    def align(self, name: str, values: Any, axes: Iterable[Hashable] | None = None) -> None:
        """Refuse a pandas object that pairs with an earlier one differently by label and by order.

        Objects with no label in common, such as two parts of one column, go by position.

        Args:
            axes: A key for each axis. Axes with one key are matched, and those with None are not.
                By default they are counted from the last, as in broadcasting.
        """
        if not hasattr(values, "iloc"):
            if axes and hasattr(values, "columns") and [*axes][-1] == -1:
                self._columns = values.columns
            return
        for axis, labels in zip(axes or range(-values.ndim, 0), values.axes, strict=False):
            other, known = self._labels.setdefault(axis, (name, labels))
            matched = axis is not None and len(known) == len(labels)
            if matched and not known.equals(labels) and not set(known).isdisjoint(labels):
                raise ValueError(
                    f"{other} and {name} have pandas labels in common, but not in the same order; "
                    "to pair them by label, first use .align(..., join='inner') or .loc, and to "
                    "pair them by position, pass .to_numpy()"
                )

    def summary(self, name: str, values: ArrayLike) -> Batch:
        """Return a summary of the data as numbers. A NaN in it propagates, as in SciPy."""
        self.align(name, values)
        array = checks.own_numbers(name, values)
        if not all_true(np.isfinite(array)):
            self.faults.flag(np.isnan(array), f"{name} is missing (NaN)")
            self.faults.refuse(np.isinf(array), f"{name} is infinite")
        return array

    def count(self, name: str, values: ArrayLike) -> Batch:
        """Return a size or a count, which must be whole and not negative."""
        array = self.summary(name, values)
        self.faults.refuse(np.abs(array) != np.floor(array), f"{name} must be a whole number >= 0")
        return array

    def cells(self, name: str, values: Floats, rank: int) -> Floats:
        """Return counts of which each test has an array with `rank` axes."""
        faults = {
            "is missing (NaN)": (self.faults.flag, np.isnan(values)),
            "is infinite": (self.faults.refuse, np.isinf(values)),
            "is not a whole number >= 0": (self.faults.refuse, np.abs(values) != np.floor(values)),
        }
        for fault, (note, found) in faults.items():
            note(found.any(tuple(range(-rank, 0))), f"{name} {fault}")
        return values

    @property
    def failed(self) -> Mask:
        """The tests that have no result."""
        return self.faults.failed() if self.faults else False

    def or_ones(self, values: Batch, rank: int = 0) -> Floats:
        """Return a copy with ones for the tests that have no result, which need a valid design."""
        return np.where(np.expand_dims(self.failed, tuple(range(-rank, 0))), 1.0, values)

    def spread(self, name: str, values: ArrayLike) -> Batch:
        """Return a standard deviation, which must not be negative."""
        array = self.summary(name, values)
        self.faults.refuse(array < 0, f"{name} must not be negative")
        return array

    def finite(self, name: str, values: ArrayLike) -> Batch:
        """Return a setting that may be any finite number."""
        self.align(name, values)
        return checks.finite(name, values)

    def positive(self, name: str, values: ArrayLike) -> Batch:
        """Return a setting that must be above zero."""
        self.align(name, values)
        return checks.positive(name, values)

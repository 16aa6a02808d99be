"""What a test's data are called, and their descriptive statistics."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from symcep.analysis.data.moments import Moments
from symcep.runtime import Batch

# A result keeps at most this many observations of each sample, for its plot.
MOST_POINTS = 1000


class Counts(NamedTuple):
    """A sample's successes or events, and its trials or exposure."""

    events: Batch
    size: Batch


class Measurements(NamedTuple):
    """The descriptive statistics of a sample of measurements. What was not given is NaN."""

    name: str
    n: Batch
    mean: Batch
    sd: Batch


class Rate(NamedTuple):
    """The descriptive statistics of a count: `events` in `n` trials or units of exposure."""

    name: str
    n: Batch
    events: Batch
    rate: Batch


class Naming(NamedTuple):
    """The user's names for the samples, for what was measured, and for what tells samples apart."""

    groups: tuple[str, ...] = ()
    outcome: str = ""
    factor: str = ""

    @classmethod
    def of(cls, samples: Iterable[object]) -> "Naming":
        """Take the names of pandas or Polars series. One name for all is that of the outcome."""
        names = [getattr(sample, "name", None) for sample in samples]
        texts = tuple(name for name in names if isinstance(name, str) and name)
        if len(texts) < len(names):
            return cls()
        return cls(outcome=texts[0]) if len(set(texts)) == 1 < len(texts) else cls(texts)

    @classmethod
    def of_table(cls, table: Any) -> "Naming":
        """Take the names of a pandas cross-table, whose first column counts the successes."""
        if not hasattr(table, "iloc") or not (table.index.name or table.index.dtype.kind == "O"):
            return cls()
        outcome = f"{table.columns.name or ''} {table.columns[0]}".strip()
        return cls(tuple(map(str, table.index)), outcome, str(table.index.name or ""))

    def phrase(self, comparison: str) -> str:
        """Say what was tested. `comparison`, such as "minus", joins the first sample to others."""
        if self.factor and not comparison:
            return f"{self.outcome} by {self.factor}"
        names = [f"{self.factor} {name}".strip() for name in self.groups]
        if comparison and names[1:]:
            names[:2] = [f"{names[0]} {comparison} {names[1]}"]
        listed = ", ".join(names[:6]) + f" and {len(names) - 6} more" * (len(names) > 6)
        return ": ".join(filter(None, (self.outcome, listed)))


def described(
    samples: Sequence[Moments | Counts], naming: Naming
) -> tuple[Measurements | Rate, ...]:
    """Return each sample's descriptive statistics under its name."""
    names = naming.groups or [f"sample {number}" for number in range(1, len(samples) + 1)]
    return tuple(map(_described, names, samples))


def _described(name: str, sample: Moments | Counts) -> Measurements | Rate:
    if isinstance(sample, Counts):
        return Rate(name, sample.size, sample.events, sample.events / sample.size)
    deviation = np.where(sample.size > 1, sample.norm / np.sqrt(sample.size - 1), np.nan)[()]
    return Measurements(name, sample.size, sample.above(0), deviation)


def thinned(values: NDArray[Any]) -> NDArray[Any]:
    """Return a copy of at most `MOST_POINTS` values, spread evenly along the last axis."""
    size = values.shape[-1]
    if size <= MOST_POINTS:
        return values.copy()
    return values[..., np.linspace(0, size - 1, MOST_POINTS).astype(int)]

"""From a data frame to the complete rows of a formula's variables."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas

from symcep.analysis.data import checks
from symcep.analysis.data.linear import rounding_share
from symcep.analysis.data.linear_models.formula import Formula, Variable
from symcep.analysis.data.moments import Moments, centred
from symcep.analysis.data.run import Run
from symcep.analysis.data.samples import OBSERVATIONS, observations
from symcep.analysis.data.tables.cells import is_missing, is_number, listed
from symcep.runtime import Flags, Floats, Indices

_NUMERIC = ("floating", "integer", "mixed-integer-float", "decimal", "empty")


class Factor(NamedTuple):
    """A categorical variable: its levels, and each row's place among them, or -1 if missing."""

    name: str
    levels: list[str]
    codes: Indices

    def at(self, rows: Any) -> "Factor":
        """Return the variable in some rows."""
        return self._replace(codes=self.codes[rows])


class Covariate(NamedTuple):
    """A numeric variable, centred and in units of its root mean square deviation.

    Attributes:
        rounding: The share of its spread that may be rounding.
    """

    name: str
    values: Floats
    moments: Moments
    rounding: float

    @classmethod
    def of(cls, name: str, values: Floats, precision: float) -> "Covariate":
        """Standardise finite values, and refuse constant ones."""
        deviations, moments = centred(values, precision)
        if not np.isfinite(moments.norm):
            raise ValueError(f"{name}: {checks.TOO_LARGE}")
        if moments.constant:
            raise ValueError(f"zero variance: {name} is constant, up to rounding")
        deviations /= moments.norm / np.sqrt(moments.size)
        return cls(name, deviations, moments, float(rounding_share(moments, precision)))

    @property
    def unit(self) -> float:
        """The root mean square deviation."""
        return float(self.moments.norm / np.sqrt(self.moments.size))

    @property
    def raw(self) -> Floats:
        """The values in their own units."""
        return self.values * self.unit + self.moments.above(0)

    def at(self, rows: Any) -> "Covariate":
        """Return the variable in some rows."""
        return self._replace(values=self.values[rows])


class Data(NamedTuple):
    """The complete rows. `offered` counts the incomplete ones too."""

    response: Covariate
    predictors: dict[Variable, Factor | Covariate]
    subjects: Factor | None
    offered: int


class _Numbers(NamedTuple):
    name: str
    values: Floats
    precision: float


def complete_rows(formula: Formula, frame: Any, subject: str | None, omit: bool) -> Data:
    """Read the variables, and leave out or refuse the rows in which one is missing."""
    variables = (formula.response, *formula.predictors)
    wanted = [name for variable in variables for name in variable.columns]
    if subject is not None and subject in wanted:
        raise ValueError(f"the subject column {subject!r} must not be in the formula as well")
    series = _columns(frame, [*wanted, *[subject] * (subject is not None)])
    read = [_read(x, series, numeric=x is formula.response) for x in variables]
    read += [] if subject is None else [_factor(subject, series[subject])]
    kept = np.ones(len(series[wanted[0]]), bool)
    for column in read:
        missing = column.codes < 0 if isinstance(column, Factor) else np.isnan(column.values)
        if not omit and missing.any():
            raise ValueError(f"a value of {column.name} is missing, and nan_policy is 'raise'")
        kept &= ~missing
    if np.count_nonzero(kept) < 3:
        raise ValueError("too few observations: a linear model needs 3 complete rows")
    response, *others = (_in_rows(column, kept) for column in read)
    subjects = None if subject is None else others.pop()
    assert isinstance(response, Covariate) and not isinstance(subjects, Covariate)
    return Data(response, dict(zip(formula.predictors, others, strict=True)), subjects, len(kept))


def _columns(frame: Any, names: Sequence[Any]) -> dict[str, Any]:
    """Return the named columns of a pandas or Polars frame, or of a mapping, as pandas series."""
    if hasattr(type(frame), "collect") or not (hasattr(frame, "keys") or hasattr(frame, "columns")):
        raise ValueError("data must be a pandas or Polars DataFrame, or a dict of columns")
    # The `columns` of an Arrow table are its values.
    present = list(getattr(frame, "column_names", getattr(frame, "columns", frame)))
    found, run = {}, Run("two-sided", {})
    for name in dict.fromkeys(names):
        if name not in present:
            raise ValueError(
                f"there is no column {name!r}; there are {listed([*map(str, present)])}"
            )
        if present.count(name) > 1:
            raise ValueError(f"the data have the column {name!r} more than once")
        run.align(name, frame[name], [OBSERVATIONS])
        found[name] = _series(name, frame[name])
    if len({len(column) for column in found.values()}) > 1:
        raise ValueError("the columns must have equal lengths")
    return found


def _series(name: str, column: Any) -> Any:
    if isinstance(column, pandas.Series):
        return column
    kind = getattr(column, "dtype", None)
    if type(kind).__name__ in ("Categorical", "Enum"):  # Those of Polars.
        return pandas.Series(
            pandas.Categorical(column.to_list(), column.unique().drop_nulls().sort().to_list())
        )
    column = column.to_numpy() if hasattr(column, "null_count") else column
    if np.ndim(column) != 1:
        raise ValueError(f"the column {name!r} must have one value for each row")
    return pandas.Series(column)


def _read(variable: Variable, series: dict[str, Any], numeric: bool) -> Factor | _Numbers:
    column, name = series[variable.columns[0]], variable.name
    if variable.arithmetic:
        inputs = {part: _numbers(part, series[part]) for part in variable.columns}
        values = variable.computed(lambda part: inputs[part].values)
        given = ~np.isnan([part.values for part in inputs.values()]).any(axis=0)
        if (wrong := given & ~np.isfinite(values)).any():
            at = (f"{part.name} = {part.values[wrong.argmax()]:g}" for part in inputs.values())
            raise ValueError(f"{name} is not a finite number at {', '.join(at)}")
        precision = max(checks.EPSILON, *(part.precision for part in inputs.values()))
        return _Numbers(name, np.where(given, values, np.nan), precision)
    kind = pandas.api.types.infer_dtype(column)
    if numeric or (kind in _NUMERIC and not variable.is_factor):
        return _numbers(name, column)
    factor = _factor(name, column)
    stated = variable.is_factor or kind in ("categorical", "boolean")
    numerals = 2 * sum(map(is_number, factor.levels)) > len(factor.levels)
    if not stated and (kind != "string" or numerals):
        raise ValueError(
            f"the column {name!r} is neither plain numbers nor plain labels: it has "
            f"{listed(factor.levels, 4)}; convert it to numbers, or write C({variable.text})"
        )
    filled = [level for level in factor.levels if level.strip()]
    marks = [level for level in filled if is_missing(level)]
    # NA may be a level only among abbreviations like it.
    if marks and not stated and not all(level.isupper() and level[1:] for level in filled):
        raise ValueError(
            f"{marks[0]!r} in column {name!r} may be a level or a missing value; replace it by "
            f"None, or write C({variable.text})"
        )
    return factor


def _numbers(name: str, column: Any) -> _Numbers:
    if pandas.api.types.infer_dtype(column) == "string":
        raise ValueError(f"{name} must hold real numbers: found text")
    values, precision, _ = observations(name, column)
    if np.isinf(values).any():
        raise ValueError(f"an observation of {name} is infinite")
    return _Numbers(name, values, float(precision))


def _factor(name: str, column: Any) -> Factor:
    codes, levels = pandas.factorize(column, sort=True)
    names = [str(x).removesuffix(".0") if isinstance(x, float) else str(x) for x in levels.tolist()]
    # Blank text is how readers of SPSS and Stata files give a missing label.
    blank = [code for code, text in enumerate(names) if not text.strip()]
    return Factor(name, names, np.where(np.isin(codes, blank), -1, codes) if blank else codes)


def _in_rows(column: Factor | _Numbers, kept: Flags) -> Factor | Covariate:
    if isinstance(column, _Numbers):
        return Covariate.of(column.name, column.values[kept], column.precision)
    codes = column.codes[kept]
    occurs = np.bincount(codes, minlength=len(column.levels)) > 0
    levels = [level for level, used in zip(column.levels, occurs, strict=True) if used]
    if len(levels) < 2:
        raise ValueError(f"{column.name} needs at least 2 levels, but has only {levels[0]!r}")
    return Factor(column.name, levels, (np.cumsum(occurs) - 1)[codes])

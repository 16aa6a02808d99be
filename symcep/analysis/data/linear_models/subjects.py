"""Repeated measures: each subject's values as contrasts of the within-subject factors."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import NamedTuple, NoReturn

import numpy as np

from symcep.analysis.data.linear_models.fit import cell_codes, cell_name, contrasts
from symcep.analysis.data.linear_models.formula import Term, Variable
from symcep.analysis.data.linear_models.variables import Covariate, Data, Factor
from symcep.runtime import Floats


class Units(NamedTuple):
    """The independent units of a design: its subjects, or else its rows.

    Attributes:
        values: The standardised response, by unit and then by each within-subject factor.
    """

    name: str
    between: Mapping[Variable, Factor | Covariate]
    within: Mapping[Variable, Factor]
    values: Floats

    @classmethod
    def of(cls, data: Data) -> "Units":
        """A factor is within subjects if it varies within any."""
        if (subjects := data.subjects) is None:
            return cls("observations", data.predictors, {}, data.response.values)
        firsts = np.unique(subjects.codes, return_index=True)[1]
        between: dict[Variable, Factor | Covariate] = {}
        within: dict[Variable, Factor] = {}
        for variable, column in data.predictors.items():
            values = column.codes if isinstance(column, Factor) else column.values
            varies = values != values[firsts][subjects.codes]
            if varies.any() and isinstance(column, Covariate):
                raise ValueError(
                    f"{column.name} varies within {_who(subjects, subjects.codes[varies.argmax()])}"
                    f", and only a factor may; write C({variable.text}) if it is one"
                )
            if isinstance(column, Covariate):
                between[variable] = column.of(column.name, column.raw[firsts], 0)._replace(
                    rounding=column.rounding
                )
            elif varies.any():
                within[variable] = column
            else:
                between[variable] = column.at(firsts)
        return cls("subjects", between, within, _cell_means(data, subjects, [*within.values()]))

    def responses(self, part: Term) -> Floats:
        """Return each unit's orthonormal contrasts of these factors, averaged over the others."""
        found = self.values
        for variable, factor in self.within.items():
            size = len(factor.levels)
            weights = contrasts(size) if variable in part else np.full((size, 1), 1 / size)
            found = np.tensordot(found, weights, (1, 0))
        return found.reshape(len(found), -1)


def _who(subjects: Factor, subject: int) -> str:
    return f"{subjects.name} {subjects.levels[subject]!r}"


def _cell_means(data: Data, subjects: Factor, within: Sequence[Factor]) -> Floats:
    """Average the rows of each subject and cell. Unequal numbers would give unequal variances."""
    shape = [len(factor.levels) for factor in (subjects, *within)]
    if (sizes := np.bincount(subjects.codes)).min() < prod(shape[1:]):
        _refuse_incomplete(subjects, int(sizes.argmin()), within)
    cells = cell_codes([subjects, *within])
    counts = np.bincount(cells, minlength=prod(shape))
    if not counts.all():
        _refuse_incomplete(subjects, int(counts.argmin()) // prod(shape[1:]), within)
    usual = np.bincount(counts).argmax()
    if (odd := counts != usual).any():
        subject, *cell = map(int, np.unravel_index(odd.argmax(), shape))
        raise ValueError(
            f"incomplete or repeated subject: {_who(subjects, subject)} has {counts[odd.argmax()]} "
            f"rows{' with ' * bool(within)}{cell_name(within, cell)}, where most have {usual}; "
            "average each subject's repeats first, or leave the subject out"
        )
    means: Floats = np.bincount(cells, data.response.values).reshape(shape) / usual
    return means


def _refuse_incomplete(subjects: Factor, subject: int, within: Sequence[Factor]) -> NoReturn:
    rows = subjects.codes == subject
    seen = set(zip(*(factor.codes[rows].tolist() for factor in within), strict=True))
    cells = product(*(range(len(factor.levels)) for factor in within))
    raise ValueError(
        f"incomplete subject: {_who(subjects, subject)} has no value with "
        f"{cell_name(within, next(cell for cell in cells if cell not in seen))}; every subject "
        "needs every level of the factors that vary within any subject"
    )

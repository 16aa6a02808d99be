"""Least squares by a QR decomposition, with factors coded by orthonormal contrasts."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import accumulate, pairwise
from math import prod
from typing import NamedTuple

import numpy as np

from symcep.analysis.data.linear import LEAST_SINGULAR_VALUE
from symcep.analysis.data.linear_models.formula import Term, Variable
from symcep.analysis.data.linear_models.variables import Covariate, Factor
from symcep.runtime import Floats, Indices

_MOST_COLUMNS = 2000
# The design is built this many numbers at a time, so that memory does not grow with rows × columns.
_BLOCK = 2**17


def contrasts(levels: int) -> Floats:
    """Return Helmert's contrasts as orthonormal columns that each add up to 0."""
    sizes = np.arange(1, levels)
    columns = np.triu(np.ones((levels, levels - 1))) - np.eye(levels, levels - 1, -1) * sizes
    normalised: Floats = columns / np.sqrt(sizes * (sizes + 1))
    return normalised


def cell_codes(factors: Sequence[Factor]) -> Indices:
    """Number each row's combination of levels, with the last factor's changing fastest."""
    return np.ravel_multi_index([x.codes for x in factors], [len(x.levels) for x in factors])


def cell_name(factors: Sequence[Factor], levels: Sequence[int]) -> str:
    """Name a combination of levels for a message."""
    pairs = zip(factors, levels, strict=True)
    return ", ".join(f"{factor.name} = {factor.levels[level]!r}" for factor, level in pairs)


class Projection(NamedTuple):
    """A term's columns X̃, after projecting out those that it is tested given.

    Attributes:
        root: The triangular factor of X̃ᵀX̃.
        explained: The responses' coordinates in an orthonormal basis of X̃, a column for each.
    """

    root: Floats
    explained: Floats

    @property
    def size(self) -> float:
        """The effective number of observations: trace(X̃ᵀX̃) over the term's columns."""
        return float(np.sum(self.root**2) / len(self.root))


class Fit:
    """The fit of some responses on an intercept and on terms.

    Attributes:
        df: The residual degrees of freedom of each response.
        residual_root: The triangular factor of the residuals' sums of squares and products.
    """

    def __init__(
        self,
        terms: Mapping[Term, str],
        predictors: Mapping[Variable, Factor | Covariate],
        responses: Floats,
        unit: str,
    ) -> None:
        """`terms` have their names, and start with the intercept. `unit` names the rows."""
        self._responses, rows = responses, len(responses)
        self._parts = {term: [predictors[x] for x in predictors if x in term] for term in terms}
        factors = [[x for x in parts if isinstance(x, Factor)] for parts in self._parts.values()]
        widths = [prod(len(factor.levels) - 1 for factor in parts) for parts in factors]
        if (count := sum(widths)) > _MOST_COLUMNS:
            raise ValueError(
                f"the model has {count:,} coefficients, and the most is {_MOST_COLUMNS:,}; a "
                "column that names the subjects goes in subject, not in the formula"
            )
        for name, parts in zip(terms.values(), factors, strict=True):
            _refuse_empty_cell(name, parts)
        if rows <= count:
            raise ValueError(
                f"too few {unit}: {rows} leave no residual degrees of freedom after {count} "
                "coefficients" + "; for repeated measures, give subject" * (unit != "subjects")
            )
        spans = pairwise(accumulate(widths, initial=0))
        self._columns = {term: range(*span) for term, span in zip(terms, spans, strict=True)}
        self._coding = {len(x.levels): contrasts(len(x.levels)) for xs in factors for x in xs}
        total = count + responses.shape[1]
        self._triangle = np.zeros((total, total))
        for block in self._blocks():
            self._triangle = np.asarray(np.linalg.qr(np.vstack([self._triangle, block]), mode="r"))
        self.df, self.residual_root = rows - count, self._triangle[count:, count:]
        self._count = count
        self._refuse_collinear(terms)

    def projection(self, term: Term, ss_type: int) -> Projection:
        """Project out all other terms (type 3), or those that do not contain this one (type 2)."""
        given = [
            column
            for other, columns in self._columns.items()
            if other != term and (ss_type == 3 or not term < other)
            for column in columns
        ]
        order = [*given, *self._columns[term], *range(self._count, len(self._triangle))]
        triangle = np.asarray(np.linalg.qr(self._triangle[:, order], mode="r"))
        own = slice(len(given), len(given) + len(self._columns[term]))
        return Projection(triangle[own, own], triangle[own, own.stop :])

    def residuals(self) -> Floats:
        """Return the first response's residuals."""
        upper = self._triangle[: self._count]
        weights = np.append(-np.linalg.solve(upper[:, : self._count], upper[:, self._count]), 1)
        return np.concatenate([block[:, : len(weights)] @ weights for block in self._blocks()])

    def _blocks(self) -> Iterator[Floats]:
        """Yield some rows at a time of the design, with the responses beside it."""
        width = len(self._triangle)
        step = max(_BLOCK // width, 4 * width)
        for start in range(0, len(self._responses), step):
            rows = slice(start, start + step)
            ones = np.ones((len(self._responses[rows]), 1))
            products = (
                reduce(_products, (self._coded(part, rows) for part in parts), ones)
                for parts in self._parts.values()
            )
            yield np.hstack([*products, self._responses[rows]])

    def _coded(self, part: Factor | Covariate, rows: slice) -> Floats:
        if isinstance(part, Covariate):
            return part.values[rows, None]
        return self._coding[len(part.levels)].take(part.codes[rows], axis=0)

    def _refuse_collinear(self, terms: Mapping[Term, str]) -> None:
        design = self._triangle[: self._count, : self._count]
        covariates = (x for xs in self._parts.values() for x in xs if isinstance(x, Covariate))
        limit = LEAST_SINGULAR_VALUE + sum(covariate.rounding for covariate in covariates)
        lengths = np.linalg.norm(design, axis=0)
        if not (dependent := abs(design.diagonal()) <= limit * lengths).any():
            return
        column = int(dependent.argmax())
        weights = np.linalg.solve(design[:column, :column], design[:column, column])
        involved = {*np.flatnonzero(abs(weights) * lengths[:column] > 1e-6 * lengths[column])}
        name = next(terms[term] for term in terms if column in self._columns[term])
        others = [terms[term] for term in terms if term and involved & {*self._columns[term]}]
        rest = " and ".join(other for other in others if other != name) or "the intercept"
        raise ValueError(f"collinear terms: {name} cannot be told apart from {rest}; remove one")


def _products(first: Floats, second: Floats) -> Floats:
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)


def _refuse_empty_cell(name: str, factors: Sequence[Factor]) -> None:
    if len(factors) < 2:
        return
    shape = [len(factor.levels) for factor in factors]
    counts = np.bincount(cell_codes(factors), minlength=prod(shape))
    if not counts.all():
        cell = cell_name(factors, [*map(int, np.unravel_index(counts.argmin(), shape))])
        raise ValueError(
            f"empty cell: {name} has no observation with {cell}; merge or leave out levels, or "
            "take the interaction out of the formula"
        )

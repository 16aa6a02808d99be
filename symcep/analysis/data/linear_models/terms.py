"""The test of each term of a linear model: `f_test` at the term's effective size."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from symcep.analysis.data.descriptives import Naming, thinned
from symcep.analysis.data.linear import EXACT_FIT
from symcep.analysis.data.linear_models.fit import Fit, Projection, cell_codes, contrasts
from symcep.analysis.data.linear_models.formula import Formula, Term
from symcep.analysis.data.linear_models.results import LevelEffects, TermResult
from symcep.analysis.data.linear_models.subjects import Units
from symcep.analysis.data.linear_models.variables import Covariate, Data, Factor
from symcep.analysis.data.moments import Moments, compare_variances
from symcep.analysis.data.priors import PriorScale, f_prior
from symcep.analysis.data.result import Dropped, Question
from symcep.analysis.data.run import Options, Run
from symcep.runtime import Floats, Indices, computed_once


class Settings(NamedTuple):
    """The arguments of `linear_test` that every term shares."""

    ss_type: int
    sphericity: bool
    prior_scale: PriorScale
    rule: Options


def term_results(
    formula: Formula, data: Data, settings: Settings
) -> tuple[dict[str, TermResult], list[str]]:
    """Test each term in the stratum of its within-subject part, and name the within factors."""
    units = Units.of(data)
    within = frozenset(units.within)
    strata: dict[Term, dict[Term, str]] = {frozenset(): {frozenset(): "the intercept"}}
    for name, term in formula.terms.items():
        strata.setdefault(term & within, {})[term - within] = name
    tested = {term & within for term in formula.terms.values()}
    fitted = {part: _Stratum(data, units, part, strata[part]) for part in strata if part in tested}
    results = {
        name: fitted[term & within].test(name, term, settings)
        for name, term in formula.terms.items()
    }
    return results, [factor.name for factor in units.within.values()]


class _Stratum:
    """The terms with one within-subject part, fitted on the units' contrasts of that part."""

    def __init__(self, data: Data, units: Units, part: Term, terms: Mapping[Term, str]) -> None:
        self._data, self._units, self._part = data, units, part
        self._fit = Fit(terms, units.between, units.responses(part), units.name)
        numeric = (x for x in (data.response, *units.between.values()) if isinstance(x, Covariate))
        # The response is standardised, so this is the length of residuals that are only rounding.
        self._rounding = sum(x.rounding for x in numeric) * np.sqrt(len(units.values))
        if np.linalg.norm(self._fit.residual_root) <= self._rounding:
            raise ValueError(f"{EXACT_FIT}, for {[*terms.values()][-1]}")

    def test(self, name: str, term: Term, settings: Settings) -> TermResult:
        data, fit = self._data, self._fit
        projection = fit.projection(term - self._part, settings.ss_type)
        columns, responses = projection.explained.shape
        pooled = settings.sphericity or columns > 1 or responses == 1
        if pooled:
            ratio = np.sum(projection.explained**2) / np.sum(fit.residual_root**2)
            df1, df2 = columns * responses, fit.df * responses
        else:
            ratio, df1, df2 = self._hotelling(name, projection), responses, fit.df - responses + 1
        parts = [column for variable, column in data.predictors.items() if variable in term]
        factors = [part for part in parts if isinstance(part, Factor)]
        run = Run("two-sided", settings.rule)
        is_factorial = len(factors) == len(parts)
        if factors:
            self._describe_cells(run, factors)
        elif isinstance(only := parts[0], Covariate) and not parts[1:]:
            run.samples = [data.response.moments, only.moments]
            run.naming = Naming((data.response.name, only.name), f"{data.response.name}, adjusted")
        title = ("F test of a term", "Hotelling test of a term")[not pooled] + " of a linear model"
        question = Question(title, sizes=(len(self._units.values),), unit=self._units.name)
        prior = f_prior(run, settings.prior_scale, slopes=not is_factorial)
        design = {"n": projection.size, "df1": float(df1), "df2": float(df2)}
        result = TermResult(run, prior, question, ratio * df2 / df1, design)
        result.term, result.response = name, data.response.name
        result.variables, result.is_factorial = tuple(part.name for part in parts), is_factorial
        result.pooled_contrasts = responses if pooled else 1
        result.dropped = Dropped(data.offered - len(data.response.values), data.offered, "row")
        if len(parts) == 1:
            self._add_estimates(result, term, projection)
        if responses == 1:
            self._check_variances(result, term)
        return result

    def _hotelling(self, name: str, projection: Projection) -> float:
        root = self._fit.residual_root
        if self._fit.df < len(root) or np.linalg.svdvals(root)[-1] <= self._rounding:
            cause = "too few subjects" if self._fit.df < len(root) else "collinear measurements"
            raise ValueError(
                f"{cause}: the covariance of the {len(root)} contrasts of {name} cannot be "
                "estimated; sphericity=True (--sphericity) assumes it instead"
            )
        return float(np.sum(np.linalg.solve(root.T, projection.explained[0]) ** 2))

    @computed_once
    def _residuals(self) -> Floats:
        return self._fit.residuals()

    def _describe_cells(self, run: Run, factors: Sequence[Factor]) -> None:
        """Describe the response in each cell. A subject counts once in a cell, by its mean."""
        response, subjects = self._data.response, self._data.subjects
        names = tuple(map(", ".join, product(*(factor.levels for factor in factors))))
        cells, values = cell_codes(factors), response.values
        if subjects is not None:
            keys, places = np.unique(subjects.codes * len(names) + cells, return_inverse=True)
            cells, values = keys % len(names), np.bincount(places, values) / np.bincount(places)
        sizes, means, norms = _by_cell(cells, values)
        origin, unit = response.moments.above(0), response.unit
        run.samples = [
            Moments(size, origin, unit * mean, unit * norm, 0)
            for size, mean, norm in zip(sizes, means, norms, strict=True)
        ]
        order = np.argsort(cells.astype(np.int16 if len(names) < 2**15 else int), kind="stable")
        rows = np.split(order, np.cumsum(sizes[:-1]))
        run.points = [origin + unit * values[thinned(chosen)] for chosen in rows]
        run.naming = Naming(names, response.name, ", ".join(factor.name for factor in factors))

    def _add_estimates(self, result: TermResult, term: Term, projection: Projection) -> None:
        """Give a main effect its slope, or the effects of its levels."""
        (variable,), response = term, self._data.response
        column = self._units.between.get(variable) or self._units.within[variable]
        inverse = np.linalg.inv(projection.root)
        coefficients = inverse @ projection.explained * response.unit
        spread = self._fit.residual_root * response.unit / np.sqrt(self._fit.df)
        if isinstance(column, Covariate):
            slope, error = coefficients.item(), abs(inverse * spread).item()
            result.estimate = slope / column.unit, error / column.unit
            # A partial residual plot: the response less the other terms' parts.
            adjusted = slope * column.values + response.unit * self._residuals
            result.points = thinned(adjusted) + response.moments.above(0), thinned(column.raw)
            result.comparison, result.difference_name = "against", "Slope"
            return
        coding = contrasts(len(column.levels))
        if self._part:
            roots, size = coding @ spread.T * inverse.item(), projection.size
            effects = LevelEffects(coding @ coefficients[0], roots, self._fit.df, size=size)
        else:
            roots, deviation = coding @ inverse * spread.item(), abs(spread.item())
            effects = LevelEffects(coding @ coefficients[:, 0], roots, self._fit.df, deviation)
        result.level_effects = effects
        if len(column.levels) == 2:
            result.estimate = effects.difference(0, 1)

    def _check_variances(self, result: TermResult, term: Term) -> None:
        between = (column for variable, column in self._units.between.items() if variable in term)
        if factors := [column for column in between if isinstance(column, Factor)]:
            sizes, _, norms = _by_cell(cell_codes(factors), self._residuals)
            result.variance_checks = compare_variances(sizes.tolist(), norms.tolist())


def _by_cell(cells: Indices, values: Floats) -> tuple[Indices, Floats, Floats]:
    """Return each cell's size, mean and root sum of squared deviations."""
    sizes = np.bincount(cells)
    means = np.bincount(cells, values) / sizes
    return sizes, means, np.sqrt(np.bincount(cells, (values - means[cells]) ** 2))

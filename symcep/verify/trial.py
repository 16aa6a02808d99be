"""A derived model at one design: the thing that every check is run on."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from types import ModuleType
from typing import SupportsFloat

import numpy as np
from numpy.typing import ArrayLike
from sympy import Expr

from symcep.precise.compiler import nesting
from symcep.runtime import AccuracyError
from symcep.symbolic.record import Hypothesis, ScalarRecord
from symcep.verify.plain import NotEvaluable, plain
from symcep.verify.quadrature import STEP, Floats, Range, Weight, quantiles
from symcep.verify.simulation import simulate

_FEW_DRAWS = 200


class Trial:
    """A record, its generated module, and the values of the design parameters."""

    def __init__(
        self, record: ScalarRecord, module: ModuleType, design: Sequence[SupportsFloat]
    ) -> None:
        self.record, self.module = record, module
        pairs = list(zip(record.parameters, map(float, design), strict=True))
        self.values = {parameter.symbol: value for parameter, value in pairs}
        self.keywords = {parameter.keyword: value for parameter, value in pairs}
        # A module may refuse a statistic far out in a tail, and then it is asked for less.
        self._reaches = [np.inf, 1e3]

    def __str__(self) -> str:
        return ", ".join(f"{name}={value:.12g}" for name, value in self.keywords.items())

    @property
    def hypotheses(self) -> tuple[Hypothesis, Hypothesis]:
        return self.record.null, self.record.alternative

    @cached_property
    def is_costly(self) -> bool:
        """Whether a density is a double integral, so that only a few values can be afforded."""
        return any(nesting(law.log_density) > 1 for law in self.record.laws)

    def call(self, function: str, at: ArrayLike) -> Floats:
        """A function of the generated module, at this design."""
        return np.asarray(getattr(self.module, function)(at, **self.keywords), dtype=float)

    def density(self, hypothesis: int) -> Weight:
        """log m0 or log m1 as a weight. Rules repeat points at the ends, and one call will do."""

        def weight(points: Floats) -> Floats:
            distinct, which = np.unique(points, return_inverse=True)
            found = np.full(distinct.shape, np.nan)
            while self._reaches:
                asked = abs(distinct) <= self._reaches[0]
                try:
                    found[asked] = self.call(f"log_m{hypothesis}", distinct[asked])
                    return found[which]
                except AccuracyError:
                    del self._reaches[0]
            raise NotEvaluable

        return weight

    def plain(self, formula: Expr, statistic: ArrayLike = np.nan, step: float = STEP) -> Floats:
        """A formula in the statistic, by the plain evaluator."""
        return plain(formula, {**self.values, self.record.statistic.symbol: statistic}, step)

    @cached_property
    def support(self) -> Range:
        statistic = self.record.statistic
        lower, upper = (self.plain(end).reshape(1) for end in (statistic.lower, statistic.upper))
        return Range(lower, upper, statistic.discrete)

    def inside(self, points: Sequence[Expr]) -> Floats:
        """The values of formulas in the design, where they lie inside the statistic's range."""
        found = np.array([self.plain(point) for point in points], dtype=float)
        return found[(self.support.lower < found) & (found < self.support.upper)]

    def quantiles(self, hypothesis: int, probabilities: ArrayLike) -> Floats:
        """Distinct values of the statistic, close to the given quantiles of m0 or m1."""
        if self.is_costly:
            rng = np.random.default_rng(0)
            drawn = simulate(self.hypotheses[hypothesis], self.values, _FEW_DRAWS, rng)
            found = np.quantile(drawn, np.asarray(probabilities), method="nearest")
        else:
            found = quantiles(self.density(hypothesis), self.support, np.asarray(probabilities))
        if np.isnan(found).all():
            raise NotEvaluable
        return np.unique(found[~np.isnan(found)])

    @cached_property
    def typical(self) -> tuple[Floats, Floats]:
        """Three ordinary values of the statistic under each hypothesis."""
        return self.quantiles(0, [0.13, 0.57, 0.91]), self.quantiles(1, [0.13, 0.57, 0.91])

    @cached_property
    def levels(self) -> Floats:
        """Ordinary values of B."""
        log_b = self.call("log_b01", np.concatenate(self.typical))
        return np.exp(np.unique(log_b[abs(log_b) < 200][: 1 if self.is_costly else None]))

"""A derived model at one design: the thing that every check is run on."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, partial
from types import ModuleType
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike
from sympy import Expr, Symbol

from symcep.precise import nesting
from symcep.symbolic.levels import has_atoms
from symcep.symbolic.record import ScalarRecord
from symcep.verify.laws import EmittedLaw
from symcep.verify.plain import plain
from symcep.verify.quadrature import STEP, Floats, Range
from symcep.verify.simulation import simulate


class Design(ABC):
    """A generated module, and the values of the design parameters by symbol and by keyword."""

    module: ModuleType
    values: dict[Symbol, Any]
    keywords: dict[str, Any]
    has_atoms: bool

    def __str__(self) -> str:
        shown = (f"{x:.12g}" if isinstance(x, float) else x for x in self.keywords.values())
        return ", ".join(f"{name}={x}" for name, x in zip(self.keywords, shown, strict=True))

    def call(self, function: str, *at: ArrayLike) -> Floats:
        """A function of the generated module, at this design."""
        return np.asarray(getattr(self.module, function)(*at, **self.keywords), dtype=float)

    def tail(self, function: str, b: Floats) -> Floats:
        """A tail of B, such as "cdf1", as well as it is known."""
        return self.call(function, b)

    @property
    @abstractmethod
    def law_is_slow(self) -> bool:
        """Whether the law of B is best read from a table, when it is wanted at many values."""

    @abstractmethod
    def simulate(self, hypothesis: int, count: int, rng: np.random.Generator) -> Floats:
        """Statistics from the declared laws."""


class Trial(Design):
    """A model whose statistic is one number, at one design."""

    def __init__(
        self, record: ScalarRecord, module: ModuleType, design: Sequence[SupportsFloat]
    ) -> None:
        self.record, self.module, self.has_atoms = record, module, has_atoms(record)
        pairs = list(zip(record.parameters, map(float, design), strict=True))
        self.values = {parameter.symbol: value for parameter, value in pairs}
        self.keywords = {parameter.keyword: value for parameter, value in pairs}

    @property
    def law_is_slow(self) -> bool:
        return not self.has_atoms and any(nesting(law.log_cdf) > 1 for law in self.record.laws)

    def simulate(self, hypothesis: int, count: int, rng: np.random.Generator) -> Floats:
        return simulate(self.marginals[hypothesis].recipes, self.values, count, rng)

    def plain(
        self, formula: Expr, statistic: Floats | float = np.nan, step: float = STEP
    ) -> Floats:
        """A formula in the statistic, by the plain evaluator."""
        return plain(formula, {**self.values, self.record.statistic.symbol: statistic}, step)

    @cached_property
    def marginals(self) -> list[EmittedLaw]:
        """The statistic's law under H0 and under H1."""
        record, found = self.record, []
        for index, hypothesis in enumerate((record.null, record.alternative)):
            names = f"log_m{index}", f"statistic_cdf{index}", f"statistic_sf{index}"
            density, cdf, sf = (partial(self.call, name) for name in names)
            law = record.laws[index]
            found.append(
                EmittedLaw(
                    record.statistic,
                    self.values,
                    law.log_density,
                    law.landmarks,
                    hypothesis.recipes,
                    density,
                    (cdf, sf),
                )
            )
        return found

    @property
    def is_costly(self) -> bool:
        return any(law.is_costly for law in self.marginals)

    @property
    def support(self) -> Range:
        return self.marginals[0].support

    @property
    def typical(self) -> Floats:
        """Three ordinary values of the statistic under each hypothesis."""
        return np.concatenate([law.typical for law in self.marginals])

    @cached_property
    def levels(self) -> Floats:
        """Ordinary values of B."""
        log_b = self.call("log_b01", self.typical)
        most = 1 if self.is_costly or self.law_is_slow else None
        return np.exp(np.unique(log_b[abs(log_b) < 200][:most]))

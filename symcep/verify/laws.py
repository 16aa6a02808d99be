"""Checks that suit any law of one variable: its mass, its tails, and its declaration."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike
from sympy import Expr

from symcep.precise import nesting
from symcep.runtime import AccuracyError
from symcep.symbolic.nodes import Bound, LogAddExp
from symcep.symbolic.record import LawFormulas, Recipe, Record, Variable
from symcep.verify.findings import UNDECIDED, Grade, Outcome, answered, log_gap, refined, within
from symcep.verify.plain import NotEvaluable, Values, kinks, plain
from symcep.verify.quadrature import Floats, Range, Weight, log_masses, log_total, quantiles
from symcep.verify.simulation import declared_log_density, simulate

_DRAWS, _FEW_DRAWS = 4000, 200
# By the Dvoretzky-Kiefer-Wolfowitz inequality, a right law fails with at most this chance.
_FALSE_ALARM = 1e-9


@dataclass
class EmittedLaw:
    """A law that a generated module gives, beside what the record and the declaration say of it.

    Attributes:
        values: Those of every symbol but the variable.
        formula: The record's log density.
        recipes: The declaration; empty if there is none to hold the law against.
        tails: The distribution function and the survival function, if the module has them.
        reaches: How far out the density is asked for. A module that refuses is asked for less.
    """

    variable: Variable
    values: Values
    formula: Expr
    landmarks: Sequence[Expr]
    recipes: Sequence[Recipe]
    log_density: Weight
    tails: Sequence[Weight] = ()
    reaches: list[float] = field(default_factory=lambda: [np.inf, 1e3])

    @cached_property
    def is_costly(self) -> bool:
        """Whether the density is a double integral, so that only a few values can be afforded."""
        return nesting(self.formula) > 1

    @cached_property
    def support(self) -> Range:
        x = self.variable
        lower, upper = (plain(end, self.values).reshape(1) for end in (x.lower, x.upper))
        return Range(lower, upper, x.discrete)

    def inside(self, points: Sequence[Expr]) -> Floats:
        """The values of formulas, where they lie inside the range."""
        found = np.unique([plain(point, self.values) for point in points])
        return found[(self.support.lower < found) & (found < self.support.upper)]

    @cached_property
    def cuts(self) -> Floats:
        """Where to divide an integral: at kinks, and at the parts of a mixture, lest one be missed.

        The landmarks are the engine's, but a cut in a wrong place cannot make a wrong law pass.
        """
        mixed = len(self.recipes) > 1 or self.formula.has(LogAddExp)
        # A prior that is itself an integral may have a cusp, as a normal scale mixture has.
        mixed |= not self.tails and self.formula.has(Bound)
        own = kinks(self.formula, self.variable.symbol, self.values)
        return self.inside([*own, *(self.landmarks if mixed else ())])

    def weight(self, points: Floats) -> Floats:
        """The log density as a weight. Rules repeat points at the ends, and one call will do."""
        distinct, which = np.unique(points, return_inverse=True)
        found = np.full(distinct.shape, np.nan)
        while self.reaches:
            asked = abs(distinct) <= self.reaches[0]
            try:
                found[asked] = self.log_density(distinct[asked])
                return found[which]
            except AccuracyError:
                del self.reaches[0]
        raise NotEvaluable

    def quantiles(self, probabilities: ArrayLike) -> Floats:
        """Distinct values close to the given quantiles."""
        if self.is_costly and self.recipes:
            drawn = simulate(self.recipes, self.values, _FEW_DRAWS, np.random.default_rng(0))
            found = np.quantile(drawn, np.asarray(probabilities), method="nearest")
        else:
            found = quantiles(self.weight, self.support, np.asarray(probabilities))
            # A quantile is only rough, and may fall into a gap between the parts of a mixture.
            found = np.where(self.weight(found) > -np.inf, found, np.nan)
        if np.isnan(found).all():
            raise NotEvaluable
        return np.unique(found[~np.isnan(found)])

    @cached_property
    def typical(self) -> Floats:
        """Three ordinary values."""
        return self.quantiles([0.13, 0.57, 0.91])


LawCheck = Callable[[EmittedLaw], Outcome]


def mass_is_one(law: EmittedLaw) -> Outcome:
    """The density has total mass 1."""

    def gap(step: float) -> Floats:
        total = log_total(law.weight, law.support, step, list(law.cuts))
        if law.support.discrete and np.isnan(total):
            # A tail that falls like a power is too long to add up, so its formula stands in.
            cut = law.typical[-1:]
            head = log_total(law.weight, Range(law.support.lower, cut, True), step)
            return np.logaddexp(head, np.log(law.tails[1](cut)))
        return total

    return UNDECIDED if law.is_costly else refined(gap)


def tails_match(law: EmittedLaw) -> Outcome:
    """The distribution and survival functions are the integrals of the density."""
    if law.is_costly and not law.support.discrete:
        return refined(partial(_central_gaps, law))
    points = np.append(law.typical[::2], law.cuts)
    cuts = np.unique(np.floor(points) if law.support.discrete else points)
    cuts = cuts[cuts < law.support.upper]
    cdf, sf = (answered(tail(cuts)) for tail in law.tails)

    def gaps(step: float) -> Floats:
        masses = np.exp(log_masses(law.weight, law.support, step, list(cuts))).ravel()
        return np.append(np.diff(np.r_[0, cdf, 1]) - masses, np.diff(np.r_[1, sf, 0]) + masses)

    return refined(gaps)


def _central_gaps(law: EmittedLaw, step: float) -> Floats:
    """The same on one short interval, which a Gauss–Legendre rule covers with few points."""
    lower, middle = law.typical[0], np.median(law.typical)
    ends = np.array([middle - (middle - lower) / 4, middle])
    nodes, weights = np.polynomial.legendre.leggauss(round(1 / step))
    half = (ends[1] - ends[0]) / 2
    mass = half * weights @ np.exp(law.log_density(ends.mean() + half * nodes))
    cdf, sf = (answered(tail(ends)) for tail in law.tails)
    return np.append(cdf + sf - 1, np.diff(cdf) - mass)


def closed_form_outcomes(
    law: EmittedLaw, formulas: LawFormulas, record: Record
) -> Iterator[Outcome]:
    """Whether each of the law's formulas that has a form in special functions equals it."""
    points = law.typical[law.typical < law.support.upper]
    values = {**law.values, law.variable.symbol: points}

    def equals(closed: Expr, found: Floats) -> Outcome:
        return refined(lambda step: log_gap(answered(found), plain(closed, values, step)))

    if (closed := record.closed_form(formulas.log_density)) is not formulas.log_density:
        yield equals(closed, law.log_density(points))
    for formula, tail in zip((formulas.log_cdf, formulas.log_sf), law.tails, strict=True):
        if (closed := record.closed_form(formula)) is not formula:
            yield equals(closed, np.log(tail(points)))


def declaration_matches(law: EmittedLaw) -> Outcome:
    """The law is what the declared ones give by direct quadrature, or else by simulation."""
    symbol, found = law.variable.symbol, answered(law.log_density(law.typical))

    def gaps(step: float) -> Floats:
        direct = declared_log_density(law.recipes, symbol)
        return log_gap(found, plain(direct, {**law.values, symbol: law.typical}, step))

    outcome = refined(gaps)
    return _by_simulation(law) if outcome.grade is Grade.UNDECIDED and law.tails else outcome


def _by_simulation(law: EmittedLaw) -> Outcome:
    drawn = simulate(law.recipes, law.values, _DRAWS, np.random.default_rng(0))
    if np.isnan(drawn).any():
        return UNDECIDED
    points = np.quantile(drawn, np.linspace(0.05, 0.95, 13), method="nearest")
    shares = (drawn[:, None] <= points).mean(axis=0)
    bound = np.sqrt(np.log(2 / _FALSE_ALARM) / (2 * _DRAWS))
    return within(law.tails[0](points) - shares, bound)

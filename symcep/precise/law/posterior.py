"""The posterior of the tested parameter under H1, at one value of the statistic."""

from dataclasses import replace

from gmpy2 import mpq

from symcep.precise.arithmetic import NAN, Mpf, Point, is_nan, log
from symcep.precise.inputs import Exact, numeric
from symcep.precise.law.pieces import MonotonePiece
from symcep.precise.law.statistic import StatisticLaws
from symcep.precise.precision import ROUGH_BITS, accuracy, adjusted
from symcep.precise.results import Estimate
from symcep.symbolic.record import DesignParameter, Form, PosteriorFormulas, Shape

_NO_POSTERIOR = Estimate(NAN, refusal="H1 cannot give this statistic, so there is no posterior")


class PrecisePosterior:
    """The parameter takes the statistic's place, and the statistic joins the design."""

    def __init__(self, laws: StatisticLaws, t: Exact) -> None:
        record, self.formulas = laws.record, posterior_formulas(laws)
        observed = DesignParameter(record.statistic.symbol, "at", laws.discrete, None)
        turned = replace(
            record,
            parameters=(*record.parameters, observed),
            statistic=self.formulas.variable,
            laws=(self.formulas.law, self.formulas.law),
            shape=Shape(Form.GENERAL, None),
            effect=None,
        )
        self.laws = StatisticLaws(turned, [*laws.design[: len(record.parameters)], t])

    def _exists(self) -> bool:
        """Where m1 is 0 the range is empty, or the formulas are NaN."""
        lower, upper = self.laws.range()
        with adjusted(min(ROUGH_BITS, accuracy())):
            inside = MonotonePiece(self.laws, lower, upper, 1).inside if lower < upper else None
            density = self.formulas.law.log_density
            # A landmark may be a singular point of the formula, so two points are tried.
            return inside is not None and not all(
                is_nan(self.laws.at(density, x)) for x in (inside, inside * (1 + 2.0**-9) + 2.0**-9)
            )

    def density(self, effect: Exact) -> Estimate:
        if not self._exists():
            return _NO_POSTERIOR
        (lower, upper), x = self.laws.range(), numeric(effect)
        if not lower <= x <= upper:
            return Estimate.of(mpq(0))
        return self.laws.exponential(self.formulas.law.log_density, x)

    def tail(self, effect: Exact, above: bool) -> Estimate:
        if not self._exists():
            return _NO_POSTERIOR
        return self.laws.tail(self.formulas.law, numeric(effect), above)

    def quantile(self, probability: Exact) -> Estimate:
        """The least value at which the c.d.f. reaches the probability."""
        if not self._exists():
            return _NO_POSTERIOR
        lower, upper = self.laws.range()
        above = numeric(probability) > 0.5
        chance = 1 - probability if above else probability
        if chance == 0:
            return Estimate.of(upper if above else lower)

        def rising(x: Point) -> Mpf:
            tail = self.laws.log_mass(self.formulas.law, (x, upper) if above else (lower, x))
            return (-1 if above else 1) * (tail - log(numeric(chance)))

        return Estimate.of(
            MonotonePiece(self.laws, lower, upper, 1).solve(rising, probability).place
        )

    def mean(self) -> Estimate:
        """±∞ or NaN where the integral diverges."""
        if not self._exists():
            return _NO_POSTERIOR
        return Estimate.of(self.laws.guarded(self.formulas.mean, 0))


def posterior_formulas(laws: StatisticLaws) -> PosteriorFormulas:
    assert laws.effect.posterior is not None
    return laws.effect.posterior

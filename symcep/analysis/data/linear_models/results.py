"""The result for one term of a linear model, and the comparisons of a factor's levels."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special

from symcep.analysis.data.anova import AnovaResult
from symcep.analysis.data.checks import EPSILON
from symcep.analysis.data.moments import norm
from symcep.analysis.data.posteriors import Scale, share
from symcep.analysis.data.priors import t_prior
from symcep.analysis.data.result import ConfidenceInterval
from symcep.analysis.data.run import Options, Run
from symcep.analysis.data.ttests import TResult
from symcep.analysis.data.ztests import mean_result
from symcep.runtime import Batch, Floats

_MOST_LEVELS = 60


class LevelEffects(NamedTuple):
    """The estimated effects of a factor's levels.

    Attributes:
        roots: A row for each level. The distance of two is their difference's standard error.
        deviation: The residual standard deviation, if the factor is between subjects.
        size: The effective number of subjects, if it is within them.
    """

    effects: Floats
    roots: Floats
    df: int
    deviation: float = 0
    size: float = 0

    def difference(self, first: int, second: int) -> tuple[float, float]:
        """Return the first level's effect minus the second's, and the standard error."""
        error = norm(self.roots[first] - self.roots[second])
        return self.effects[first] - self.effects[second], float(error)


class TermResult(AnovaResult):
    """The result for a term of a linear model. Its `effect_size` is partial η².

    Attributes:
        term: The term as the formula writes it.
        is_factorial: Whether all its variables are factors.
        estimate: A slope, or the difference of two levels, with its standard error.
    """

    effect_name = "partial eta squared"
    term: str
    response: str
    variables: tuple[str, ...]
    is_factorial: bool
    estimate: tuple[float, float] | None = None
    level_effects: LevelEffects | None = None

    @property
    def about(self) -> str:
        """Nothing, since the hypotheses have the names."""
        return ""

    @property
    def difference(self) -> float | None:
        """A covariate's slope, or the first of two levels minus the second, given other terms."""
        return None if self.estimate is None else self.estimate[0]

    def difference_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval | None:
        """Return the two-sided confidence interval of `difference`."""
        if self.estimate is None:
            return None
        (value, error), df = self.estimate, self.design["df2"]

        def limit(probability: float) -> float:
            return value + float(special.stdtrit(df, probability)) * error

        return self._interval(limit, confidence_level, 0)

    def effect_scale(self) -> Scale:
        """Return the map from the noncentrality to partial η²."""
        return share(self.n * self.pooled_contrasts)

    def extrapolated(self, larger: "TermResult", steps: Batch) -> "TermResult":
        """Return this term in a balanced design that has grown `steps` times as `larger` has."""

        def moved(own: Batch, other: Batch) -> Batch:
            return own + steps * (other - own)

        design = {key: moved(self.design[key], larger.design[key]) for key in ("n", "df1", "df2")}
        question = self.question._replace(sizes=(moved(self.n, larger.n),))
        result = TermResult(Run("two-sided", {}), self.prior, question, self.tested, design)
        result.pooled_contrasts = self.pooled_contrasts
        return result

    def hypotheses(self) -> tuple[str, str]:
        """H0 and H1 in words."""
        *others, last = self.variables
        if not others:
            return (
                f"{last} has no effect on {self.response}",
                f"{last} has an effect on {self.response}",
            )
        names, effects = f"{', '.join(others)} and {last}", f"in their effects on {self.response}"
        return f"{names} do not interact {effects}", f"{names} interact {effects}"

    def comparisons(self) -> dict[str, TResult]:
        """Test each pair of the factor's levels, as one contrast of this term."""
        effects, levels = self.level_effects, self.naming.groups
        if effects is None:
            raise ValueError(f"pairwise compares the levels of one factor, and {self.term} is none")
        if len(levels) > _MOST_LEVELS:
            raise ValueError(f"{self.term} has {len(levels)} levels; pairwise takes {_MOST_LEVELS}")
        pairs = combinations(range(len(levels)), 2)
        return {f"{levels[i]} - {levels[j]}": self._comparison(effects, i, j) for i, j in pairs}

    def _comparison(self, effects: LevelEffects, *pair: int) -> TResult:
        rule = Options(prior_odds10=self.prior_odds10, loss_ratio=self.loss_ratio, level=self.level)
        run = Run("two-sided", rule)
        run.samples, run.points = [self._samples[i] for i in pair], [self.points[i] for i in pair]
        run.naming = self.naming._replace(groups=tuple(self.naming.groups[i] for i in pair))
        difference, error = effects.difference(*pair)
        if error <= np.sqrt(EPSILON) * abs(effects.roots).max():
            raise ValueError(f"zero variance: {run.naming.phrase('minus')} is the same for all")
        # Between subjects, the difference is √2 times the orthonormal contrast that has the prior.
        n, stretch = (
            (effects.size, 1) if effects.size else ((effects.deviation / error) ** 2, 2**0.5)
        )
        prior = t_prior(run, stretch * self.design["scale"])
        question = self.question._replace(
            title="pairwise comparison in a linear model", subject="the difference of the means"
        )
        result = mean_result(
            TResult, run, prior, question, difference / error, error, n=n, df=float(effects.df)
        )
        result.dropped, result.variance_checks = self.dropped, self.variance_checks
        return result

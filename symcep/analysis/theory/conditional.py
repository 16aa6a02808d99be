"""Error probabilities given the conditioning statistic, at each value of the tested parameter."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from symcep.analysis.theory import checks, plots
from symcep.analysis.theory.decisions import posterior_null
from symcep.analysis.theory.level_sets import LevelPoints
from symcep.analysis.theory.modules import ModelLike
from symcep.analysis.theory.report import Report
from symcep.analysis.theory.rules import DecisionCriterion, require_in_range
from symcep.analysis.theory.study import Study
from symcep.runtime import Batch, CumulativeIntegral, Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike


@dataclass(frozen=True, repr=False)
class ConditionalErrors(Report):
    """The pair of values of B that the test conditions on, and the errors given that pair.

    Attributes:
        s: The value that rejects: the conditioning statistic. It is 0 if it underflows.
        partner: The value that accepts, ψ(s).
        alpha_star: What the test reports at `s`, and `beta_star` what it reports at `partner`.
    """

    decision: str
    s: float
    partner: float
    alpha_star: float
    beta_star: float
    _sides: tuple[LevelPoints, LevelPoints] = field(compare=False)
    _prior_odds10: float

    @property
    def _study(self) -> Study:
        return self._sides[0].study

    @property
    def has_prior(self) -> bool:
        """Whether H1 has a density over the effect, which the posterior and its average need."""
        return self._study.has_prior

    def _log_weights(self, effect: ArrayLike) -> tuple[Batch, Batch]:
        """What rejecting and accepting add to the density of U, at each effect.

        Under H1 they add 1/ρ and 1/ψ(s); at an effect, each is scaled by a likelihood ratio. This
        is (A.4) with ψ′ put in.
        """
        effect = np.asarray(effect, dtype=float)
        rejecting, accepting = (side.log_ratio(effect) for side in self._sides)
        return rejecting - np.log(self._prior_odds10), accepting - self._sides[1].level

    def power(self, effect: ArrayLike) -> Batch:
        """P(reject | S = s) at each effect. At the null value it is `alpha_star`."""
        rejecting, accepting = self._log_weights(effect)
        return special.expit(rejecting - accepting)

    def type2_error(self, effect: ArrayLike) -> Batch:
        """β(θ|s) = P(accept | S = s) at each effect."""
        rejecting, accepting = self._log_weights(effect)
        return special.expit(accepting - rejecting)

    def posterior(self, effect: ArrayLike) -> Batch:
        """g(θ|s), the density of the effect under H1 given only S = s."""
        return np.exp(self._log_posterior(effect))

    @property
    def _log_total(self) -> float:
        return float(np.logaddexp(-np.log(self._prior_odds10), -self._sides[1].level))

    def _log_posterior(self, effect: ArrayLike) -> Batch:
        self._study.require_prior()
        return (
            self._study.log_prior_density(effect)
            + np.logaddexp(*self._log_weights(effect))
            - self._log_total
        )

    @cached_property
    def _modes(self) -> list[float]:
        """Each statistic in the pair gives the posterior a mode."""
        self._study.require_prior()
        points = np.concatenate([side.points for side in self._sides]).tolist()
        return [mode for point in points for mode in self._study.posterior_modes(point)]

    def _integral(self, log_f: Callable[[Floats], Batch]) -> CumulativeIntegral:
        return CumulativeIntegral(log_f, *self._study.effect_range(), self._modes)

    @cached_property
    def average_type2_error(self) -> float:
        """∫ β(θ|s) g(θ|s) dθ, by quadrature. Theorem 1 says that it is `beta_star`."""
        accepting = self._sides[1]

        def log_f(effect: Floats) -> Batch:
            # The denominator of β(θ|s) cancels against g(θ|s).
            return self._study.log_prior_density(effect) + accepting.log_ratio(effect)

        return float(np.exp(self._integral(log_f).log_total - accepting.level - self._log_total))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw β(θ|s) over the posterior g(θ|s)."""
        low, high = map(self._integral(self._log_posterior).quantile, (0.001, 0.999))
        # More points crowd around each mode, however narrow.
        steps = (high - low) * np.geomspace(1e-8, 0.1, 100)
        crowded = np.add.outer(self._modes, [-steps, steps]).clip(low, high)
        effects = np.union1d(np.linspace(low, high, 400), crowded)
        curves, name = (self.type2_error(effects), self.posterior(effects)), self._study.info.effect
        return plots.conditional(effects, curves, self.s, self.beta_star, str(name), ax)


def conditional_errors(
    model: ModelLike,
    statistic: float,
    /,
    *,
    prior_odds10: float = 1,
    loss_ratio: float = 1,
    **design: float,
) -> ConditionalErrors:
    """Condition on the S of an observed statistic, in a continuous model with one effect."""
    study, criterion = (
        Study.single(model, design),
        DecisionCriterion.checked(None, prior_odds10, loss_ratio),
    )
    study.require_effect()
    if study.info.discrete:
        raise ValueError(f"{study.info.name} is discrete, so its values of B are not paired")
    odds, statistic = criterion.prior_odds10, checks.finite("the statistic", statistic)
    result = study.test(statistic, prior_odds10=odds, loss_ratio=criterion.loss_ratio)
    if not (result.rejected or result.accepted):
        raise ValueError(f"the test makes no decision at {statistic:g}, so it has no error there")
    require_in_range(float(result.b01), f"conditioning on the statistic {statistic:g}")
    # With losses that put one cut at the observed B, the other cut is its partner. The test's
    # regions hold that even where it is beyond the range of doubles, as it often is.
    pair = study.critical(prior_odds10=odds, loss_ratio=result.b01 / odds)
    try:
        rejecting = LevelPoints.bounding(study, pair.reject, float(pair.levels[0]))
        accepting = LevelPoints.bounding(study, pair.accept, float(pair.levels[1]))
    except ValueError:
        raise ValueError(
            f"B has no density at the statistic {statistic:g} or at its partner: one of them is "
            "an atom, or too near an end of the range of B"
        ) from None
    return ConditionalErrors(
        str(result.decision),
        s=float(pair.r),
        partner=float(pair.a),
        alpha_star=float(posterior_null(rejecting.level, odds)),
        beta_star=float(posterior_null(-accepting.level, 1 / odds)),
        _sides=(rejecting, accepting),
        _prior_odds10=odds,
    )

"""Checks of the tested parameter's prior and of the statistic's law at an effect.

Plans and posteriors rest on these two, whereas the test itself does not use them.
"""

from __future__ import annotations

from functools import cached_property, partial

import numpy as np
from sympy import floor

from symcep.symbolic.nodes import Bound
from symcep.symbolic.record import EffectFormulas
from symcep.verify.findings import UNDECIDED, Outcome, answered, log_gap, refined, within
from symcep.verify.laws import EmittedLaw
from symcep.verify.plain import NotEvaluable, plain
from symcep.verify.quadrature import Floats, Range, log_total
from symcep.verify.simulation import recipes_of
from symcep.verify.trial import Trial


class EffectTrial:
    """A trial of a model that tests one parameter."""

    def __init__(self, trial: Trial, effect: EffectFormulas) -> None:
        self.trial, self.effect, self.theta = trial, effect, effect.variable.symbol

    @cached_property
    def prior(self) -> EmittedLaw:
        """The prior under H1, which must have a density."""
        effect, trial = self.effect, self.trial
        recipes = recipes_of(self.theta, trial.record.alternative.recipes)
        density = partial(trial.call, "log_prior_density")
        return EmittedLaw(
            effect.variable, trial.values, effect.log_prior, effect.landmarks, recipes, density
        )

    def law_at(self, value: float) -> EmittedLaw:
        """The statistic's law at an effect."""
        trial, law, values = self.trial, self.effect.law, {**self.trial.values, self.theta: value}
        if not all(plain(condition, values) for condition in self.effect.conditions):
            raise NotEvaluable
        density, *tails = (
            lambda t, name=name: trial.call(name, t, value) for name in ("log_density", "cdf", "sf")
        )
        statistic, recipes = trial.record.statistic, self.effect.recipes
        return EmittedLaw(
            statistic, values, law.log_density, law.landmarks, recipes, density, tails
        )

    @cached_property
    def law(self) -> EmittedLaw:
        """The same at an effect that H1 makes plausible."""
        if self.effect.log_prior is not None and not self.prior.is_costly:
            return self.law_at(float(self.prior.quantiles([0.73])[0]))
        lower, upper = self.trial.call("effect_range")
        inner = Range(np.asarray(lower), np.asarray(upper)).from_line(np.asarray(0.4))[0]
        value = float(lower if lower == upper else inner)
        whole = any(condition.has(floor) for condition in self.effect.conditions)
        return self.law_at(round(value) if whole else value)

    @cached_property
    def observed(self) -> float:
        """A value of the statistic that is ordinary under H1."""
        return float(self.trial.marginals[1].typical[-1])

    @cached_property
    def joint(self) -> EmittedLaw:
        """f(t|θ)·g(θ) there as a function of θ, whose mass is m1(t)."""
        prior, effect = self.prior, self.effect

        def log_density(theta: Floats) -> Floats:
            found, values = prior.log_density(theta), {**prior.values, self.theta: theta}
            # The law may have no meaning where the prior has no mass.
            allowed = found > -np.inf
            for condition in effect.conditions:
                allowed &= plain(condition, values).astype(bool)
            found[allowed] += self.trial.call("log_density", self.observed, theta[allowed])
            return found

        values = {**prior.values, self.trial.record.statistic.symbol: self.observed}
        formula = effect.log_prior + effect.law.log_density
        joint = EmittedLaw(prior.variable, values, formula, prior.landmarks, (), log_density)
        if effect.law.log_density.has(Bound):
            # An integral at an absurd effect is slow. Mass out of reach leaves a check undecided.
            joint.reaches = [1e3 * (1 + abs(prior.typical).max())]
        return joint


def is_costly(effect: EffectFormulas) -> bool:
    """Whether the likelihood or the prior is an integral or a series."""
    return any(f is not None and f.has(Bound) for f in (effect.law.log_density, effect.log_prior))


def null_law_matches(trial: EffectTrial) -> Outcome:
    """f(t|θ0) = m0(t), in the density and in both tails."""
    null = trial.trial.marginals[0]
    law, t = trial.law_at(float(trial.trial.call("null_effect"))), null.typical
    tails = [own(t) - other(t) for own, other in zip(law.tails, null.tails, strict=True)]
    return within([log_gap(law.log_density(t), null.log_density(t)), *tails])


def mixture_matches(trial: EffectTrial) -> Outcome:
    """∫ f(t|θ)·g(θ) dθ = m1(t)."""
    joint, found = trial.joint, answered(trial.trial.call("log_m1", trial.observed))
    if joint.is_costly:
        return UNDECIDED
    cuts = list(np.union1d(joint.cuts, trial.prior.cuts))
    return refined(lambda step: log_gap(found, log_total(joint.weight, joint.support, step, cuts)))

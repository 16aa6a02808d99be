"""Checks of the tested parameter's posterior, at a statistic that is ordinary under H1."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from sympy import Float, S, log, stats

from symcep.precise import nesting
from symcep.symbolic.record import PosteriorFormulas
from symcep.verify.effects import EffectTrial, is_costly
from symcep.verify.findings import UNDECIDED, Outcome, answered, log_gap, overall, refined, within
from symcep.verify.laws import EmittedLaw, closed_form_outcomes
from symcep.verify.plain import NotEvaluable
from symcep.verify.quadrature import Floats, log_masses

_DIGITS = 25


class PosteriorTrial:
    """A trial of a model that has a posterior."""

    def __init__(self, effect: EffectTrial, formulas: PosteriorFormulas) -> None:
        self.effect, self.formulas = effect, formulas
        self.frozen = effect.trial.module.posterior(effect.observed, **effect.trial.keywords)

    @property
    def is_nested(self) -> bool:
        """Whether the density holds a double integral, and so is too slow to integrate again."""
        return nesting(self.formulas.law.log_density) > 1

    @cached_property
    def law(self) -> EmittedLaw:
        frozen, law, joint = self.frozen, self.formulas.law, self.effect.joint
        if self.is_nested:
            raise NotEvaluable
        found = EmittedLaw(
            self.formulas.variable,
            joint.values,
            law.log_density,
            law.landmarks,
            (),
            frozen.logpdf,
            (frozen.cdf, frozen.sf),
            list(joint.reaches),
        )
        found.is_costly = is_costly(self.effect.effect)
        return found


def closed_form_matches(trial: PosteriorTrial) -> Outcome:
    """Each form in special functions equals the integral or series that the module evaluates."""
    return overall(closed_form_outcomes(trial.law, trial.formulas.law, trial.effect.trial.record))


def follows_bayes(trial: PosteriorTrial) -> Outcome:
    """The density is f(t|θ)·g(θ)/m1(t)."""
    effect = trial.effect
    theta = (effect.prior if trial.is_nested else trial.law).typical
    expected = effect.joint.log_density(theta) - effect.trial.call("log_m1", effect.observed)
    return within(log_gap(trial.frozen.logpdf(theta), expected))


def mean_matches(trial: PosteriorTrial) -> Outcome:
    """The mean is the first moment of the density, to within a share of the law's spread."""
    law, mean = trial.law, answered(trial.frozen.mean())
    centre, spread = np.median(law.typical), np.ptp(law.typical)
    cuts = np.union1d(law.cuts, centre)
    signs = np.where(np.append(cuts, np.inf) > centre, 1, -1)

    def moment(theta: Floats) -> Floats:
        return law.weight(theta) + np.log(abs(theta - centre))

    def gap(step: float) -> Floats:
        shift = signs @ np.exp(log_masses(moment, law.support, step, list(cuts)))
        # A moment that diverges cannot be seen whole, and leaves the check undecided.
        return np.asarray((centre + shift - mean) / (spread + abs(shift)))

    return refined(gap)


def name_matches(trial: PosteriorTrial) -> Outcome:
    """The known law that is stated has this density in `sympy.stats`, but for any truncation."""
    law, (stated, *truncations) = trial.law, trial.formulas.statements
    # These formulas are for display, and may hold powers beyond the range of doubles.
    numbers = {symbol: Float(float(value), _DIGITS) for symbol, value in law.values.items()}
    parts = zip(stated.arguments, stated.parts, strict=True) if stated.parts else [(S.One, stated)]
    densities = [S.Zero] * len(law.typical)
    for weight, part in parts:
        share, *arguments = (f.evalf(_DIGITS, subs=numbers) for f in (weight, *part.arguments))
        if not all(number.is_Number and number.is_finite for number in (share, *arguments)):
            return UNDECIDED
        known = getattr(stats, str(part.law))("known", *arguments)
        density, support = stats.density(known), known.pspace.distribution.set
        for index, x in enumerate(Float(point, _DIGITS) for point in law.typical):
            densities[index] += share * density(x).evalf(_DIGITS) if x in support else 0
    gaps = law.log_density(law.typical) - [float(log(d)) if d else -np.inf for d in densities]
    return within(np.diff(gaps) if truncations else gaps)

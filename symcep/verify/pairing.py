"""Checks of the second half of a derivation: the law of B, the pairing and the critical values."""

from __future__ import annotations

import numpy as np
from sympy import Symbol

from symcep.symbolic.levels import closed_forms, explicit_ends, has_atoms
from symcep.verify.findings import Outcome, answered, log_gap, overall, refined, within
from symcep.verify.plain import plain
from symcep.verify.quadrature import Floats
from symcep.verify.trial import Trial

# F0 and F1 can be vertical at the greatest B, so equations in them are judged over this much of b.
_NUDGE = np.array([[1 - 1e-7], [1 + 1e-7]])


def ends_solve(trial: Trial) -> Outcome:
    """The explicit ends of the level set through a point are in order, and one is that point."""
    record = trial.record
    points = trial.typical
    log_b = trial.call("log_b01", points)
    values: dict[Symbol, Floats | float] = {**trial.values, record.level: np.exp(log_b)}
    ends = np.array([plain(end, values) for end in explicit_ends(record)])
    usable = (abs(log_b) < 200) & np.isfinite(ends).all(axis=0)
    disorder = np.minimum(np.diff(ends, axis=0), 0)[:, usable]
    # B is flat at a turning point, where an end is known to only half of the digits.
    nearest = abs(ends - points).min(axis=0) / np.maximum(1, abs(points))
    levels = trial.plain(record.log_b01, ends)
    # An end outside the range bounds nothing, and may be lost in rounding beside a pole there.
    bounding = (trial.support.lower <= ends) & (ends <= trial.support.upper)
    gaps = np.nan_to_num(log_gap(levels, log_b), posinf=0, neginf=0)[bounding & usable]
    outcomes = [within(np.concatenate([nearest[usable] / 100, gaps.ravel(), disorder.ravel()]))]
    if closed := closed_forms(record):
        values[record.level] = trial.levels
        for name in ("cdf0", "cdf1", "psi", "psi_inverse"):
            formula = plain(getattr(closed, name), values)
            outcomes.append(within((formula - trial.call(name, trial.levels)) / (1 + formula)))
    return overall(outcomes)


def densities_in_ratio(trial: Trial) -> Outcome:
    """f0* = b·f1*, in a form that holds at atoms too: b1·ΔF1 ≤ ΔF0 ≤ b2·ΔF1 from b1 to b2."""
    edges = trial.levels * np.array([[1 - 1e-4], [1 + 1e-4]])
    null, alternative = (np.diff(trial.call(f, edges), axis=0)[0] for f in ("cdf0", "cdf1"))
    rounding = 1e-10 * (1 + trial.levels)
    return within(_outside(null, edges * alternative, rounding) / (abs(null) + rounding))


def pairing_holds(trial: Trial) -> Outcome:
    """F0(ψ(b)) = 1 − F1(b) and F1(ψ⁻¹(b)) = 1 − F0(b)."""
    gaps = []
    for function, own, other in (("psi", "cdf0", "cdf1"), ("psi_inverse", "cdf1", "cdf0")):
        partners = trial.call(function, trial.levels)
        target = 1 - trial.call(other, trial.levels)
        # A partner that underflows says nothing, and one that overflows is only known to be vast.
        seen, bounds = ~(partners < 1e-290), np.minimum(partners * _NUDGE, [[1e290], [np.inf]])
        gaps.append(_outside(target, trial.call(own, bounds))[seen])
    return within(np.concatenate(gaps))


def slope_matches(trial: Trial) -> Outcome:
    """ψ′ agrees with a difference quotient of ψ, extrapolated to a step of zero."""
    b = trial.levels
    slope, partners = answered(trial.call("psi_prime", b)), trial.call("psi", b)
    # Elsewhere ψ hardly moves, or b is about to leave the range of B, and differences are noise.
    tail = np.minimum(trial.call("sf1", b), trial.call("sf0", b))
    telling = (abs(slope) * b > 1e-3 * partners) & (tail > 0.01) & (partners > 1e-200)

    def gaps(step: float) -> Floats:
        h = 1e-3 * step * b * np.minimum(1, partners / abs(slope * b)) * tail
        far_left, left, right, far_right = trial.call("psi", b + h * np.c_[[-2, -1, 1, 2]])
        quotient = (8 * (right - left) - (far_right - far_left)) / (12 * h)
        # Over the larger of the two, the gap would stay near 1 while a vast quotient still moves.
        gap = (slope - quotient) / np.minimum(abs(slope), abs(quotient))
        # Where most of the mass has nearly one value of B, the step is lost in the rounding of b.
        return np.where(telling & (h > 1e-10 * b), gap / 10, np.nan)

    return refined(gaps)


def critical_values_hold(trial: Trial) -> Outcome:
    """One of r and a is 1 and F1(r) = 1 − F0(a); with atoms, neither side passes u*."""
    critical = trial.module.critical(**trial.keywords)
    r, a = critical.r, critical.a
    disorder = max(r - 1, 1 - a, 0)
    if has_atoms(trial.record):
        rejected = trial.module.probability1(critical.reject, **trial.keywords)
        accepted = trial.module.probability0(critical.accept, **trial.keywords)
        limit = min(trial.call("cdf1", 1.0), trial.call("sf0", 1.0))
        return within([disorder, np.maximum(rejected, accepted) - limit, critical.u_star - limit])
    pairs = np.array([r, critical.c]) * _NUDGE, np.array([a, critical.c]) * _NUDGE
    totals = trial.call("cdf1", pairs[0]) + trial.call("cdf0", pairs[1])
    return within([disorder, min(abs(r - 1), abs(a - 1)), *_outside(np.ones(2), totals)])


def _outside(values: Floats, bounds: Floats, slack: Floats | float = 0.0) -> Floats:
    """How far each value lies outside its pair of bounds."""
    excess: Floats = np.maximum(bounds[0] - values, values - bounds[1]) - slack
    return excess.clip(min=0)

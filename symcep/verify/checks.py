"""The self-check that every derivation passes before anything is written."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from types import ModuleType
from typing import Any, TypeVar

import numpy as np
from sympy import Symbol

from symcep.emit.module import load_module
from symcep.errors import ModelError
from symcep.precise import nesting
from symcep.runtime import AccuracyError
from symcep.symbolic.budget import Late, limited, time_limit
from symcep.symbolic.levels import explicit_ends, has_atoms
from symcep.symbolic.record import (
    EffectFormulas,
    Form,
    Identity,
    LawFormulas,
    PosteriorFormulas,
    Record,
    ScalarRecord,
    Status,
    Step,
    Topic,
)
from symcep.symbolic.vectors.record import AnyRecord, VectorRecord
from symcep.verify import effects, laws, pairing, posterior, shape, vectors
from symcep.verify.findings import UNDECIDED, Grade, Outcome, log_gap, overall, refined
from symcep.verify.plain import NotEvaluable, plain, weight_of
from symcep.verify.retreat import without_far_design, without_posterior
from symcep.verify.simulation import recipes_of
from symcep.verify.trial import Design, Trial

# A last resort against a hang, far above what any check takes on a model of the catalogue.
_SECONDS = 6
_MOST_RETREATS = 3

Progress = Callable[[str], object]
_Record = TypeVar("_Record", bound=Record)


@dataclass(frozen=True)
class Check:
    """A claim, its test at one design, and the steps that stand or fall with it.

    Attributes:
        once: Whether it is so slow that one design that settles it will do. The last comes
            first, since the first tends to have values such as 0 and 1, which hide faults.
    """

    claim: str
    test: Callable[[Any], Outcome]
    steps: tuple[Step, ...]
    once: bool = False


@dataclass(frozen=True)
class Finding:
    """A check's worst outcome over the designs, and the design at which it came.

    Attributes:
        elsewhere: That design's values, unless the check fails at the model's own example too.
    """

    check: Check
    outcome: Outcome
    design: str
    elsewhere: Mapping[Symbol, Any] | None = None


def verified(record: AnyRecord, progress: Progress | None = None) -> AnyRecord:
    """The record with each step labelled proved, checked or undecided."""
    return approved(*examined(record, progress))


def approved(record: AnyRecord, found: list[Finding]) -> AnyRecord:
    """The labelled record, or a `ModelError` if a check has failed."""
    for finding in found:
        if finding.outcome.grade is Grade.FAILED:
            place = f" at {finding.design}" if finding.design else ""
            raise ModelError(
                f"the derivation of {record.name} fails its own check{place}: it is not true that"
                f" {finding.check.claim}. If each declared density is right on its whole range,"
                " the fault is symcep's; `symcep check` shows more"
            )
    return labelled(record, found)


def examined(
    record: AnyRecord, progress: Progress | None = None
) -> tuple[AnyRecord, list[Finding]]:
    """The record with its findings, less its posterior or far designs if only those fail."""
    try:
        with limited():
            load_module(record)
    except ModelError:
        if (plainer := without_posterior(record)) is None:
            raise
        record = plainer
    found = list(findings(record, progress))
    for _ in range(_MOST_RETREATS):
        failed = [finding for finding in found if finding.outcome.grade is Grade.FAILED]
        if not failed or (smaller := _retreat(record, failed)) is None:
            break
        record, found = smaller, list(findings(smaller, progress))
    return record, found


def _retreat(record: AnyRecord, failed: list[Finding]) -> AnyRecord | None:
    needed = [f for f in failed if {step.topic for step in f.check.steps} != {Topic.POSTERIOR}]
    if not needed:
        return without_posterior(record)
    designs = [finding.elsewhere for finding in needed if finding.elsewhere]
    return without_far_design(record, designs[0]) if len(designs) == len(needed) else None


def findings(record: AnyRecord, progress: Progress | None = None) -> Iterator[Finding]:
    """Run every check at each of the record's example designs."""
    with limited():
        module = load_module(record)
    trials = [trial_of(record, module, design) for design in record.examples or [()]]
    try:
        with suppress(Late), time_limit(_SECONDS):
            trials = [trial for trial in trials if not module.degenerate(**trial.keywords)]
    except AccuracyError as error:
        raise ModelError(
            f"{record.name} is beyond symcep's rules: the limits of its Bayes factor are lost in "
            "rounding. Try the statistic on another scale, such as its logarithm"
        ) from error
    if not trials:
        raise ModelError(
            f"the hypotheses of {record.name} are identical: they give the statistic the same law "
            "at every design that was tried. If they differ elsewhere, give such a design as "
            "`example`"
        )
    trials = trials[:1] if trials[0].is_costly else trials
    seconds: float = _SECONDS
    for check in _vector_checks(record) if isinstance(record, VectorRecord) else _checks(record):
        if progress:
            progress(f"checking that {check.claim}")
        outcomes: dict[Design, Outcome] = {}
        try:
            with time_limit(seconds):
                for trial in trials[::-1][:2] if check.once else trials:
                    outcomes[trial] = _run(check, trial)
                    if check.once and outcomes[trial].grade is not Grade.UNDECIDED:
                        break
        except Late:
            # What made one check slow tends to slow the others, and their times would add up.
            trials, seconds = trials[:1], max(seconds / 2, _SECONDS / 4)
        # A design that settles a claim is not undone by one at which it cannot be measured.
        outcome = overall(o for o in outcomes.values() if o.grade is not Grade.UNDECIDED)
        worst = next((trial for trial, o in outcomes.items() if o is outcome), None)
        at_home = outcomes.get(trials[0], UNDECIDED).grade is Grade.FAILED
        elsewhere = worst.values if worst and not at_home else None
        yield Finding(check, outcome, str(worst or ""), elsewhere)


def trial_of(
    record: AnyRecord, module: ModuleType, design: Sequence[Any]
) -> Trial | vectors.VectorTrial:
    """The model at one design, whose values are in the order of the record's parameters."""
    if isinstance(record, VectorRecord):
        return vectors.VectorTrial(record, module, design)
    return Trial(record, module, design)


def labelled(record: _Record, found: list[Finding]) -> _Record:
    """A step that no theorem proves is checked if all checks that bear on it have passed."""

    def label(step: Step) -> Step:
        grades = {f.outcome.grade for f in found if any(s is step for s in f.check.steps)}
        if step.status is Status.PROVED and Grade.FAILED not in grades:
            return step
        passed = grades == {Grade.PASSED}
        return replace(step, status=Status.CHECKED if passed else Status.UNDECIDED)

    return replace(record, steps=tuple(map(label, record.steps)))


def _run(check: Check, trial: Design) -> Outcome:
    try:
        with np.errstate(all="ignore"):
            return check.test(trial)
    except (NotEvaluable, AccuracyError):
        return UNDECIDED


def _about(record: Record, *topics: Topic) -> tuple[Step, ...]:
    return tuple(s for s in record.steps if s.topic in topics and not s.identities)


def _identity_checks(record: Record) -> Iterator[Check]:
    for number, step in enumerate(record.steps, 1):
        if step.identities:
            claim = f"step {number} ({step.rule}) agrees with quadrature"
            yield Check(claim, partial(_identities_hold, step), (step,))


def _vector_checks(record: VectorRecord) -> Iterator[Check]:
    about = partial(_about, record)
    marginals, factor = about(Topic.STATISTIC, Topic.MARGINALS), about(Topic.BAYES_FACTOR)
    resting = about(Topic.SHAPE, Topic.LAW_OF_B, Topic.PAIRING, Topic.CRITICAL)
    yield from _identity_checks(record)
    yield Check("the module computes m0, m1 and B = m0/m1", vectors.code_matches, factor)
    if record.null.recipes or record.alternative.recipes:
        claim = "m0 and m1 follow from the declared laws"
        yield Check(claim, vectors.marginals_by_quadrature, marginals, once=True)
    if record.discrete:
        yield Check("m0 and m1 are the simulated frequencies", vectors.frequencies_match, marginals)
    yield Check("B reweights draws under H1 into draws under H0", vectors.factor_reweights, factor)
    yield Check("F0 and F1 are the simulated frequencies", vectors.law_matches, resting)
    if record.section and not record.has_atoms:
        yield Check("ψ′ is the slope of ψ", vectors.slope_matches, (), once=True)
    if record.discrete or record.section:
        claim = "the critical values solve their equations"
        yield Check(claim, vectors.critical_values_hold, about(Topic.CRITICAL))
    if record.posterior and record.posterior.statements:
        claim = "the posterior is the law named"
        yield Check(claim, vectors.posterior_matches, about(Topic.POSTERIOR))


def _checks(record: ScalarRecord) -> Iterator[Check]:
    about = partial(_about, record)

    def of_marginals(claim: str, test: laws.LawCheck) -> Check:
        steps = about(Topic.STATISTIC, Topic.MARGINALS)
        return Check(claim, lambda trial: overall(map(test, trial.marginals)), steps)

    yield from _identity_checks(record)
    yield of_marginals("m0 and m1 have mass 1", laws.mass_is_one)
    yield of_marginals("G0 and G1 are the integrals of m0 and m1", laws.tails_match)
    yield of_marginals("m0 and m1 follow from the declared laws", laws.declaration_matches)
    if record.effect:
        yield from _effect_checks(record, record.effect)
    yield Check("B = m0/m1", shape.factor_is_ratio, about(Topic.BAYES_FACTOR))
    if _has_closed_form(record, *record.laws) or record.log_b01 in dict(record.closed_forms):
        claim = "the closed forms equal their integrals"
        yield Check(claim, shape.closed_forms_match, about(Topic.MARGINALS, Topic.BAYES_FACTOR))
    # All that is said of the law of B rests on its shape.
    resting = about(Topic.SHAPE, Topic.LAW_OF_B, Topic.CRITICAL)
    resting += () if has_atoms(record) else about(Topic.PAIRING)
    yield Check("B has the shape claimed", shape.shape_holds, resting)
    if explicit_ends(record):
        yield Check("the explicit ends solve B = b", pairing.ends_solve, about(Topic.LAW_OF_B))
    yield Check("f0* = b·f1*", pairing.densities_in_ratio, about(Topic.LAW_OF_B))
    if not has_atoms(record):
        once = record.shape.form is Form.GENERAL or any(nesting(m.log_cdf) for m in record.laws)
        yield Check("F0(ψ(b)) = 1 − F1(b)", pairing.pairing_holds, about(Topic.PAIRING), once)
        yield Check("ψ′ is the slope of ψ", pairing.slope_matches, about(Topic.PAIRING), once)
    yield Check(
        "the critical values solve their equations",
        pairing.critical_values_hold,
        about(Topic.CRITICAL),
    )


def _effect_checks(record: ScalarRecord, effect: EffectFormulas) -> Iterator[Check]:
    at_design = cache(partial(effects.EffectTrial, effect=effect))
    stating = tuple(step for step in record.steps if step.rule == "declared law")
    once = effects.is_costly(effect)

    def check(claim: str, test: Callable[[effects.EffectTrial], Outcome]) -> Check:
        return Check(claim, lambda trial: test(at_design(trial)), stating, once)

    yield check(
        "the law at an effect is the declared one", lambda t: laws.declaration_matches(t.law)
    )
    yield check(
        "the tails at an effect are integrals of the density", lambda t: laws.tails_match(t.law)
    )
    if effect.null_value is not None:
        yield check("the law at the null value is m0", effects.null_law_matches)
    if effect.log_prior is not None:
        yield check("the prior has mass 1", lambda t: laws.mass_is_one(t.prior))
        if recipes_of(effect.variable.symbol, record.alternative.recipes):
            yield check(
                "the prior is the declared one", lambda t: laws.declaration_matches(t.prior)
            )
        yield check("the law at an effect, averaged over the prior, is m1", effects.mixture_matches)
    if effect.posterior:
        yield from _posterior_checks(record, effect, effect.posterior, at_design)


def _posterior_checks(
    record: Record,
    effect: EffectFormulas,
    formulas: PosteriorFormulas,
    effect_at: Callable[[Trial], effects.EffectTrial],
) -> Iterator[Check]:
    steps = tuple(s for s in record.steps if s.topic is Topic.POSTERIOR)
    at_design = cache(lambda trial: posterior.PosteriorTrial(effect_at(trial), formulas))

    def check(claim: str, test: Callable[[posterior.PosteriorTrial], Outcome]) -> Check:
        return Check(claim, lambda trial: test(at_design(trial)), steps, once=True)

    yield check("the posterior follows from Bayes' theorem", posterior.follows_bayes)
    # Where this is left out, it follows from that and from the average over the prior.
    if not effects.is_costly(effect):
        yield check("the posterior has mass 1", lambda t: laws.mass_is_one(t.law))
    yield check(
        "the posterior's tails are integrals of its density", lambda t: laws.tails_match(t.law)
    )
    if formulas.mean is not None:
        yield check("the posterior mean is that of its density", posterior.mean_matches)
    if formulas.statements:
        yield check("the posterior is the law named", posterior.name_matches)
    if _has_closed_form(record, formulas.law):
        yield check(
            "the posterior's closed form equals its integral", posterior.closed_form_matches
        )


def _has_closed_form(record: Record, *given: LawFormulas) -> bool:
    formulas = (f for law in given for f in (law.log_density, law.log_cdf, law.log_sf))
    return not dict(record.closed_forms).keys().isdisjoint(formulas)


def _identities_hold(step: Step, trial: Design) -> Outcome:
    return overall(_identity_holds(trial, identity) for identity in step.identities)


def _identity_holds(trial: Design, identity: Identity) -> Outcome:
    """Integrate what a rule recognised, at three values of the symbols that stay free."""
    values = dict(trial.values)
    for index, variable in enumerate(identity.free):
        _, over = weight_of(variable.symbol, variable, values)
        values[variable.symbol] = over.from_line(np.roll([-1.3, 0.2, 1.1], index) + index / 7)[0]
    return refined(
        lambda step: log_gap(
            plain(identity.right, values, step), plain(identity.left, values, step)
        )
    )

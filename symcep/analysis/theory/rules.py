"""A decision rule as two cuts on B, and how often it takes each decision."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from symcep.analysis.theory import checks
from symcep.analysis.theory.decisions import beyond_cuts, ties
from symcep.analysis.theory.modules import ModelLike
from symcep.analysis.theory.named_tests import study_of
from symcep.analysis.theory.report import Report, Row, rows_of
from symcep.analysis.theory.study import Effect, Study, Truth
from symcep.runtime import TIE, Batch, Flags, Region, tie_width

_SMALLEST_CUT = np.finfo(float).tiny


@dataclass(frozen=True, repr=False)
class Chances(Report):
    """The probability of each decision."""

    reject: Batch
    no_decision: Batch
    accept: Batch

    @classmethod
    def of(cls, reject: Batch, accept: Batch) -> "Chances":
        """Leave the rest to no decision."""
        return cls(reject, np.maximum(1 - reject - accept, 0.0), accept)


@dataclass(frozen=True, repr=False)
class DecisionProbabilities(Report):
    """A rule's chances under H0, under H1, and at an effect if one was given."""

    null: Chances
    alternative: Chances
    at_effect: Chances | None

    @classmethod
    def of(cls, chances: Callable[[Truth], Chances], effect: Effect | None) -> Self:
        """Collect `chances` under each truth."""
        return cls(chances("H0"), chances("H1"), None if effect is None else chances(effect))

    def rows(self) -> list[Row]:
        """One row for each truth and design."""
        truths = {"H0": self.null, "H1": self.alternative, "effect": self.at_effect}
        return [
            row
            for label, chances in truths.items()
            if chances is not None
            for row in rows_of({"under": label, **vars(chances)})
        ]

    def _layout(self) -> dict[str, object]:
        return {"rows": self.rows()}


@dataclass(frozen=True)
class Rule:
    """Reject if B ≤ `reject_at`, and accept if B ≥ `accept_at`.

    The regions say the same on the statistic's scale.
    """

    study: Study
    reject_at: Batch
    accept_at: Batch
    reject: Region
    accept: Region
    undecided: Region | None = None

    @classmethod
    def cut(cls, study: Study, reject_at: float, accept_at: float) -> "Rule":
        """The rule with these cuts. If they are equal, B at the cut rejects."""
        reject = study.at_most(reject_at)
        meet = reject_at > accept_at or ties(reject_at, accept_at)
        kept = reject if meet else study.region_below(accept_at)
        return cls(study, reject_at, accept_at, reject, kept.complement())

    def decide(self, log_b01: Batch) -> tuple[Flags, Flags]:
        """Which of these values of log B reject, and which accept."""
        return beyond_cuts(log_b01, self.reject_at, self.accept_at, self.study.info.has_atoms)

    def chances(self, truth: Truth) -> Chances:
        """The probability of each decision."""
        reject, accept = (self.study.chance(part, truth) for part in (self.reject, self.accept))
        if self.undecided is None:
            return Chances.of(reject, accept)
        return Chances(reject, self.study.chance(self.undecided, truth), accept)


def require_in_range(b: float, rule: str) -> None:
    """Refuse a cut on B that has been rounded to 0 or ∞, and so no longer gives its region."""
    if not _SMALLEST_CUT < b < np.inf:
        raise ValueError(
            f"{rule} cuts B beyond the range of doubles: H0 and H1 are too far apart at this design"
        )


def _is_atom_at_an_end(study: Study, b: float, null: Truth) -> bool:
    if 0 < b < np.inf:
        return False
    region = study.region_below(b).complement() if b else study.region(b)
    return bool(study.chance(region, null) > 0)


def _just_under(probability: float) -> float:
    """The largest probability that does not tie with this one."""
    return probability * float(1 - 2 * tie_width(np.log(probability)))


def cut_of_size(study: Study, size: float, null: Literal["H0", "H1"] = "H0") -> float:
    """The cut on B of the largest test of `null` within `size`; infinite if no test is so small."""
    b = float(study.cdf0_inverse(size) if null == "H0" else study.sf1_inverse(size))
    if not (study.info.has_atoms and _is_atom_at_an_end(study, b, null)):
        require_in_range(b, f"the test of {null} with size {size:g}")
    if not study.info.has_atoms:
        return b
    # A quantile can land on an atom that takes the size too far: then stop short of that atom.
    slack = 1 + TIE
    if null == "H0":
        below = float(study.probability0(study.region_below(b)))
        if study.cdf0(b) <= size * slack:
            return b
        return float(study.cdf0_inverse(_just_under(below))) if below else -np.inf
    if study.probability1(study.region_below(b).complement()) <= size * slack:
        return b
    above = float(study.sf1(b))
    return float(study.sf1_inverse(_just_under(above))) if above else np.inf


@dataclass(frozen=True)
class DecisionCriterion:
    """T1* under prior odds and losses, counting only decisions with error at most `level`."""

    level: float | None
    prior_odds10: float
    loss_ratio: float

    @classmethod
    def checked(
        cls, level: float | None, prior_odds10: float, loss_ratio: float
    ) -> "DecisionCriterion":
        """Refuse invalid numbers."""
        return cls(
            None if level is None else checks.probability("level", level),
            checks.positive("prior_odds10", prior_odds10),
            checks.positive("loss_ratio", loss_ratio),
        )

    @property
    def cuts(self) -> tuple[float, float]:
        """Cuts that hold at every design: r is at most the first, and a at least the second."""
        odds = np.inf if self.level is None else self.level / (1 - self.level)
        return (
            self.prior_odds10 * min(odds, self.loss_ratio),
            self.prior_odds10 * max(1 / odds, self.loss_ratio),
        )

    def test(self, study: Study) -> Rule:
        """T1* itself, whatever the level."""
        test = study.critical(prior_odds10=self.prior_odds10, loss_ratio=self.loss_ratio)
        if study.is_vector:
            if np.any((test.r == 0) & (test.levels[0] > -np.inf)):
                require_in_range(0, "the test")
            accept = study.region_below(test.a).complement()
            return Rule(study, test.r, test.a, study.region(test.r), accept)
        return Rule(study, test.r, test.a, test.reject, test.accept, test.no_decision)

    def probabilities(self, study: Study, effect: Effect | None) -> DecisionProbabilities:
        """The chances at each of the study's designs."""
        test = self.test(study)
        if self.level is None:
            return DecisionProbabilities.of(test.chances, effect)
        within_level = Rule.cut(study, *self.cuts)

        def chances(truth: Truth) -> Chances:
            # Level sets are nested, so the chance of lying in two is the smaller chance.
            one, other = test.chances(truth), within_level.chances(truth)
            return Chances.of(
                np.minimum(one.reject, other.reject), np.minimum(one.accept, other.accept)
            )

        return DecisionProbabilities.of(chances, effect)


def decision_probabilities(
    model: ModelLike,
    /,
    *,
    effect: ArrayLike | Effect | None = None,
    level: float | None = None,
    prior_odds10: float = 1,
    loss_ratio: float = 1,
    **design: Any,
) -> DecisionProbabilities:
    """The probabilities that T1* rejects, makes no decision and accepts. Designs broadcast.

    Args:
        model: As in `plan`: a test's name, a catalogue name, a generated module or a `Derivation`.
        effect: An effect, as in `plan`, at which to give them too.
        level: If given, a decision whose reported error is above it counts as no decision.
    """
    study = study_of(model, design)
    criterion = DecisionCriterion.checked(level, prior_odds10, loss_ratio)
    return criterion.probabilities(study, study.checked_effect(effect))

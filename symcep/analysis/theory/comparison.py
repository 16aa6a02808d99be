"""T1* beside the rules that it is an alternative to."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from symcep.analysis.theory import checks
from symcep.analysis.theory.decisions import Decisions, decision_names, reported_error, ties
from symcep.analysis.theory.losses import bayes_rule
from symcep.analysis.theory.modules import ModelLike
from symcep.analysis.theory.report import Report, cell, rows_of
from symcep.analysis.theory.rules import (
    DecisionCriterion,
    DecisionProbabilities,
    Rule,
    cut_of_size,
    require_in_range,
)
from symcep.analysis.theory.study import Effect, Study, portable
from symcep.runtime import Batch, Region, Result


@dataclass(frozen=True, repr=False)
class Verdict(Report):
    """One rule: its cuts on B, its regions, its chances, and what it says of the statistics given.

    Attributes:
        report: The number that the rule reports with its decision, and NaN if it has none.
    """

    reject_at: float
    accept_at: float
    reject: Region
    accept: Region
    probabilities: DecisionProbabilities
    decision: Decisions | None
    report: Batch | None


@dataclass(frozen=True, repr=False)
class Disagreement(Report):
    """Two statisticians test at one size: one takes H0 as the null, and the other H1.

    Attributes:
        c0: The first rejects H0 if B is at most this.
        c1: The second rejects H1 if B is at least this.
        between: What both do if B lies between the two: "keep" their nulls, or "reject" them.
        null: The chance of that under H0, and `alternative` under H1.
    """

    c0: float
    c1: float
    between: str
    null: float
    alternative: float


@dataclass(frozen=True, repr=False)
class Comparison(Report):
    """The rules by name: "T1*", "T2*", "Bayes", "Lindley", "classical" and "p-value"."""

    level: float
    rules: dict[str, Verdict]
    disagreement: Disagreement
    statistic: Batch | None
    b01: Batch | None
    _paired: Study | None = field(compare=False)

    @cached_property
    def conditioning_statistic(self) -> Batch | None:
        """S at each statistic. It is None if B has atoms or the prior odds are not even."""
        if self._paired is None or self.b01 is None:
            return None
        return self._paired.conditioning_statistic(self.b01)

    def _content(self) -> dict[str, object]:
        s = self.conditioning_statistic
        return super()._content() | ({} if s is None else {"conditioning_statistic": s})

    def _layout(self) -> dict[str, object]:
        cuts: list[dict[str, object]] = []
        errors: list[dict[str, object]] = []
        for name, rule in self.rules.items():
            cuts.append({"rule": name, "reject_at": rule.reject_at, "accept_at": rule.accept_at})
            cuts[-1] |= {"reject": rule.reject, "accept": rule.accept}
            chances = rule.probabilities
            errors.append({"rule": name, "P0(reject)": chances.null.reject})
            errors[-1] |= {"P1(accept)": chances.alternative.accept}
            if chances.at_effect is not None:
                errors[-1] |= {"P(accept) at the effect": chances.at_effect.accept}
        layout: dict[str, object] = {
            "level": self.level,
            "two statisticians": vars(self.disagreement),
        }
        layout |= {"cuts": cuts, "errors": errors}
        if self.statistic is not None:
            columns = {"statistic": self.statistic, "B": self.b01, "S": self.conditioning_statistic}
            said = np.frompyfunc(_said, 2, 1)
            columns |= {
                name: said(np.asarray(rule.decision), np.asarray(rule.report))
                for name, rule in self.rules.items()
            }
            layout["said"] = rows_of({name: x for name, x in columns.items() if x is not None})
        return layout


def _said(decision: str, report: float) -> str:
    return decision if np.isnan(report) else f"{decision} {cell(float(f'{report:.3g}'))}"


def compare_rules(
    model: ModelLike,
    statistic: ArrayLike | None = None,
    /,
    *,
    level: float = 0.05,
    effect: Effect | None = None,
    prior_odds10: float = 1,
    loss_ratio: float = 1,
    undecided_losses: tuple[float, float] | None = None,
    **design: float,
) -> Comparison:
    """Set T1* beside T2*, the Bayes test, the classical test and the p-value.

    T2* is left out if B has atoms, since no value of B is then paired with itself.

    Args:
        statistic: Observed values, at which to give each rule's decision and report.
        level: The size of the classical test. With atoms, its size is the largest below this.
        effect: The classical test reports its Type II error here, and not averaged over H1.
        undecided_losses: As in `bayes_rule`; adds Lindley's rule.
    """
    study, level = Study.single(model, design), checks.probability("level", level)
    effect = study.checked_effect(effect)
    criterion = DecisionCriterion.checked(None, prior_odds10, loss_ratio)
    losses = {"prior_odds10": criterion.prior_odds10, "loss_ratio": criterion.loss_ratio}

    rules = {"T1*": criterion.test(study)}
    paired = not study.info.has_atoms
    if paired:
        c = float(study.critical(**losses).c)
        require_in_range(c, "T2*")
        rules["T2*"] = Rule.cut(study, c, c)
    rules["Bayes"] = Rule.cut(study, *criterion.cuts)
    if undecided_losses is not None:
        lindley = bayes_rule(undecided_losses=undecided_losses, **losses)
        rules["Lindley"] = Rule.cut(study, lindley.reject_at, lindley.accept_at)
    c0 = cut_of_size(study, level)
    rules["classical"] = Rule.cut(study, c0, c0)
    rules["p-value"] = Rule.cut(study, c0, np.inf)

    result = None if statistic is None else study.test(statistic, **losses)
    verdicts = {name: _verdict(name, rule, effect, result) for name, rule in rules.items()}
    disagreement = _disagreement(study, level, c0)
    if result is None:
        return Comparison(level, verdicts, disagreement, None, None, None)
    has_s = paired and criterion.prior_odds10 == 1
    return Comparison(
        level, verdicts, disagreement, result.statistic, result.b01, study if has_s else None
    )


def _verdict(name: str, rule: Rule, effect: Effect | None, result: Result | None) -> Verdict:
    chances = DecisionProbabilities.of(rule.chances, effect)
    decision = report = None
    if result is not None:
        rejected, accepted = rule.decide(result.log_b01)
        if name == "T1*":
            rejected, accepted = np.asarray(result.rejected), np.asarray(result.accepted)
        decision = decision_names(rejected, accepted)
        if name == "p-value":
            report = result.pvalue
        elif name == "classical":
            type2 = (chances.at_effect or chances.alternative).accept
            report = np.where(rejected, chances.null.reject, np.where(accepted, type2, np.nan))[()]
        else:
            report = reported_error(result.log_b01, rejected, accepted, result.prior_odds10)
    cuts = float(rule.reject_at), float(rule.accept_at)
    return Verdict(*cuts, portable(rule.reject), portable(rule.accept), chances, decision, report)


def _disagreement(study: Study, level: float, c0: float) -> Disagreement:
    c1 = cut_of_size(study, level, null="H1")
    first, second = study.at_most(c0), study.region_below(c1)
    null, alternative = (
        abs(float(study.chance(second, truth) - study.chance(first, truth)))
        for truth in ("H0", "H1")
    )
    between = "keep" if c0 < c1 and not ties(c0, c1) else "reject"
    return Disagreement(c0, c1, between, null, alternative)

"""What `symcep check` prints."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from symcep.emit.module import load_module
from symcep.precise import read_design
from symcep.precise.vectors.inputs import read_vector_design
from symcep.runtime import AccuracyError
from symcep.symbolic.vectors.record import AnyRecord, VectorRecord
from symcep.verify.accuracy import TOO_SLOW, Excuse, Measurement, comparisons, target
from symcep.verify.checks import Finding, examined, labelled
from symcep.verify.findings import Grade
from symcep.verify.inputs import random_trial
from symcep.verify.long_run import error_rates
from symcep.verify.plain import NotEvaluable
from symcep.verify.trial import Design, Trial
from symcep.verify.vectors import VectorTrial, vector_comparisons
from symcep.workers import mapped

_MOST_LISTED = 5
_EXCUSED = {
    Excuse.EDGE: "Misses at the edge of the doubles",
    Excuse.REFUSED: "Refusals at random designs",
}


@dataclass
class CheckReport:
    """Lines of text, and a count of the failures among them.

    Attributes:
        design: Settings that replace those of each model's example design.
        designs: How many random designs to compare at, besides that one.
        draws: How many trials to simulate under each hypothesis.
        patience: The seconds that one comparison may take.
        jobs: How many processes share the models, where only the accuracy is checked.
    """

    design: Mapping[str, str]
    designs: int
    draws: int
    seed: int
    patience: float
    jobs: int
    failures: int = 0

    def everything(self, records: Iterable[AnyRecord]) -> Iterator[str]:
        """All three sections for each model in turn."""
        for whole in records:
            # A design outside the domain is refused before any work.
            self._chosen_trial(whole)
            record, found = examined(whole)
            yield f"{record.name}\n"
            for section in (
                chain(self._derivation(record, found), _given_up(whole, record)),
                self.accuracy([record]),
                self._long_run(self._chosen_trial(record)),
            ):
                yield from section
                yield ""
        yield f"{Grade.FAILED}: {self.failures} checks" if self.failures else "No check failed."

    def _chosen_trial(self, record: AnyRecord) -> Trial | VectorTrial:
        module = load_module(record)
        example = dict(module.INFO.example)
        required = [p.name for p in module.INFO.parameters if p.default is None]
        given = (
            {name: example[name] for name in required} | dict(self.design)
            if self.design
            else example
        )
        if isinstance(record, VectorRecord):
            return VectorTrial(record, module, read_vector_design(record, given, None).as_example())
        return Trial(record, module, read_design(record, given))

    def _comparisons(self, record: AnyRecord) -> list[Measurement]:
        # A model's inputs are the same whichever other models are checked with it.
        chosen = self._chosen_trial(record)
        if isinstance(chosen, VectorTrial):
            return list(vector_comparisons(chosen, self.patience))
        found: list[Measurement] = []
        for index in range(1 + self.designs):
            rng = np.random.default_rng([self.seed, index, *record.name.encode()])
            trial = random_trial(chosen.record, chosen.module, rng) if index else chosen
            found += comparisons(trial, rng, self.patience, drawn=index > 0)
        return found

    def _grade(self, holds: bool) -> Grade:
        self.failures += not holds
        return Grade.PASSED if holds else Grade.FAILED

    def _derivation(self, record: AnyRecord, found: list[Finding]) -> Iterator[str]:
        """The self-check, and the label that it leaves on each step."""
        yield "Steps"
        for number, step in enumerate(labelled(record, found).steps, 1):
            yield f"  {step.status:<9}  {number:>2}. {step.rule}"
        yield "\nChecks at the example designs, with the largest discrepancy"
        for finding in found:
            grade, error = finding.outcome.grade, finding.outcome.error
            notes = [] if np.isnan(error) else [f"{error:.0e}"]
            if grade is Grade.FAILED:
                self.failures += 1
                notes += [f"at {finding.design}"] if finding.design else []
            yield f"  {grade:<9}  {finding.check.claim:<54} {' '.join(notes)}".rstrip()

    def accuracy(self, records: Sequence[AnyRecord]) -> Iterator[str]:
        """Each model's first calls that miss a target, then each function's errors."""
        every: list[Measurement] = []
        yield "Generated code against exact values"
        with mapped(self._comparisons, records, self.jobs) as models:
            for found in models:
                every += found
                kinds: dict[Grade | Excuse, list[Measurement]] = {
                    Grade.FAILED: [c for c in found if c.misses and not c.excuse],
                    Grade.UNDECIDED: [c for c in found if c.doubted],
                    **{why: [c for c in found if c.misses and c.excuse is why] for why in Excuse},
                }
                for label, calls in kinds.items():
                    yield from (f"  {label:<9}  {c.call} {c.detail}" for c in calls[:_MOST_LISTED])
        excused = Counter(c.excuse for c in every if c.misses and c.excuse)
        yield from self._errors(
            [c for c in every if not (np.isnan(c.error) or (c.misses and c.excuse))]
        )
        for why, count in excused.items():
            yield f"  {_EXCUSED[why]}, which the table leaves out: {count}."
        left_out = [c for c in every if np.isnan(c.error)]
        slow = sum(comparison.detail == TOO_SLOW for comparison in left_out)
        yield f"  {len(every) - len(left_out)} of {len(every)} calls were compared." + (
            f" {slow} took too long, and {len(left_out) - slow} have no settled value."
            if left_out
            else ""
        )

    def _errors(self, compared: list[Measurement]) -> Iterator[str]:
        groups: dict[str, list[Measurement]] = defaultdict(list)
        for comparison in compared:
            groups[comparison.function].append(comparison)
        width = max(map(len, ["function", *groups]))
        columns = "calls  misses  target  typical     peak  worst input"
        yield f"  {'':9}  {'function':<{width}} {columns}"
        for function, group in groups.items():
            worst = max(group, key=lambda comparison: comparison.error)
            missed = sum(comparison.misses for comparison in group)
            grade = self._grade(not missed)
            typical = np.median([comparison.error for comparison in group])
            counts = f"{len(group):>5}  {missed:>6}"
            figures = f"{counts}  {target(function):6.0e}  {typical:7.0e}  {worst.error:7.0e}"
            excuse = " *" if worst.error > target(function) and not worst.misses else ""
            yield f"  {grade:<9}  {function:<{width}} {figures}  {worst.call}{excuse}"
        if any(c.error > target(c.function) and not c.misses for c in compared):
            yield "  * Changing the inputs in their last bit moves the true value as much."

    def _long_run(self, trial: Design) -> Iterator[str]:
        """Reported against observed error rates, in groups by the conditioning statistic."""
        yield f"Error rates in {self.draws} simulated trials under each hypothesis" + (
            f", at {trial}" if trial.keywords else ""
        )
        try:
            groups = list(error_rates(trial, self.draws, np.random.default_rng(self.seed)))
        except (NotEvaluable, AccuracyError):
            yield f"  {Grade.UNDECIDED}  the declared laws could not be simulated"
            return
        if not groups:
            yield f"  {Grade.UNDECIDED}  the test makes no decision at this design"
            return
        yield f"  {'':9}  true  errors reported     trials    mean  observed  standard error"
        for group in groups:
            yield (
                f"  {self._grade(group.agrees):<9}  H{group.hypothesis}  "
                f"  {group.lowest:.4f} to {group.highest:.4f}  {group.trials:>8}"
                f"  {group.reported:.4f}    {group.observed:.4f}  {group.standard_error:.4f}"
            )


def _given_up(whole: AnyRecord, kept: AnyRecord) -> Iterator[str]:
    """What the self-check has taken from a model."""
    for condition in kept.conditions[len(whole.conditions) :]:
        yield f"  A check failed far from the example, so the design now needs {condition}."
    if len(kept.steps) < len(whole.steps):
        yield "  The posterior failed its checks, and is left out."

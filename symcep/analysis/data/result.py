"""The result of a test on data: the model's result, with what SciPy's users expect beside it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from symcep.analysis.data import checks, numerals, posteriors
from symcep.analysis.data.checks import Faults, all_true, quietly
from symcep.analysis.data.descriptives import Counts, Measurements, Naming, Rate, described
from symcep.analysis.data.levels import ResultAtLevel
from symcep.analysis.data.moments import Moments, compare_variances
from symcep.analysis.data.posteriors import EffectPosterior, Scale
from symcep.analysis.data.priors import Prior, generated
from symcep.analysis.data.run import SIDES, Run
from symcep.analysis.data.screens import FEWEST_TESTS, Screen, screen_of
from symcep.runtime import Batch, Floats, Indices, Mask, Region, Result, anywhere, computed_once

_PLOTTED_POINTS = 400


class Question(NamedTuple):
    """What a test asks: whether `subject` is `null`, or lies on the side of it given by `sign`."""

    title: str
    subject: str = ""
    null: Batch = 0
    sign: int = 0
    sizes: tuple[Batch, ...] = ()
    unit: str = "observations"


class ConfidenceInterval(NamedTuple):
    """The ends of a classical confidence interval."""

    low: Batch
    high: Batch


class Dropped(NamedTuple):
    """How much of each test's data was left out for a missing value. `unit` is in the singular."""

    number: Batch | Indices
    offered: Batch | Indices
    unit: str


class Inference(ResultAtLevel):
    """The numbers of a test on data. `DataResult` adds the ways to show them.

    Attributes:
        tested: The statistic as the generated module takes it.
        statistic_name: The name of the scale on which the boundaries are shown.
        effect_name: What `effect_size` measures.
        pooled_norms: Each group's root sum of squares, if the test takes their variances as equal.
        naming: The user's names for the data.
        points: Up to 1,000 observations of each sample, if this is a single test.
        comparison: The word that joins the first sample's name to the others'.
        has_regions: Whether the statistic is one number, so that each decision has its intervals.
        given_totals: Whether the design is made of the data's totals, which may leave B always 1.
        approximate: Whether the statistic's law under H0 is only near the model's.
        pooled_contrasts: How many of each subject's contrasts an F pools, assuming sphericity.
    """

    design: Mapping[str, Batch]
    statistic_name: str
    effect_name: str
    parameter_range: tuple[float, float] = (-np.inf, np.inf)
    logarithmic = False
    pooled_norms: tuple[Batch, ...] = ()
    naming = Naming()
    points: Sequence[Floats] = ()
    comparison = ""
    difference_name = "Difference"
    has_regions = True
    given_totals = False
    approximate = False
    pooled_contrasts = 1
    _samples: Sequence[Moments | Counts] = ()
    _uninformative: Mask = False
    _outcomes: Any = None
    _offered: int | None = None

    def __init__(
        self,
        run: Run,
        prior: Prior,
        question: Question,
        tested: Batch,
        design: Mapping[str, Batch],
    ) -> None:
        self._test(run, generated(prior.model), tested, {**design, **prior.parameters})
        self.prior, self.question, self._faults = prior, question, run.faults
        self._offered, self._samples, self.points = run.offered, run.samples, run.points
        self.level, self.naming, self._outcomes = run.level, run.named(), run.outcomes

    def _test(
        self, run: Run, module: ModuleType, tested: Batch, design: Mapping[str, Batch]
    ) -> None:
        """Take the fields of the module's result, with NaN for the tests that have a fault."""
        faults = run.faults
        if not all_true(np.isfinite(tested)):
            faults.refuse(~np.isfinite(tested), "the statistic is too large for a double")
        degenerate: Mask = False
        if module.INFO.discrete:
            degenerate = module.degenerate(**_with_valid_design(design, faults, module))
            if not self.given_totals:
                faults.refuse(degenerate, "too few observations: they cannot tell H0 from H1")
        if faults:
            tested = np.where(faults.failed(), np.nan, tested)[()]
            design, degenerate = (
                _with_valid_design(design, faults, module),
                degenerate & ~faults.failed(),
            )
        if run.level is not None and np.ndim(run.level):
            tested = tested + 0 * run.level
        if anywhere(degenerate):
            self._test_where_informative(module, tested, design, run.rule, degenerate)
        else:
            self.__dict__ = vars(module.test(tested, **design, **run.rule))
            self.tested: Batch = np.float64(vars(self).pop("statistic"))

    def _test_where_informative(
        self,
        module: ModuleType,
        tested: Batch,
        design: Mapping[str, Batch],
        rule: Mapping[str, Batch],
        degenerate: Mask,
    ) -> None:
        """Give B = 1 and no decision at the designs where B is always 1, which modules refuse."""
        spare = _with_spare_design(design, degenerate, module)
        found = module.test(np.where(degenerate, np.nan, tested)[()], **spare, **rule)
        self.__dict__ = vars(found) | {"critical": found.critical}
        self.tested = tested + np.zeros_like(vars(self).pop("statistic"))
        self.log_b01 = np.where(degenerate, 0.0, self.log_b01)[()]
        self.design, self._uninformative = module.complete_design(**design), degenerate

    @computed_once
    @quietly
    def statistic(self) -> Batch:
        """The statistic, as SciPy reports it."""
        return self._per_test(self.shown(self.tested))

    @computed_once
    def pvalue(self) -> Batch:
        """The classical p-value."""
        below, above = (self._null_law(f"statistic_{law}0", self.tested) for law in ("cdf", "sf"))
        return (np.minimum(2 * np.minimum(below, above), 1), above, below)[self.question.sign]

    @computed_once
    def r(self) -> Batch:
        """The largest value of B that rejects."""
        return self._per_test(np.where(self._uninformative, -np.inf, super().r))

    @computed_once
    def a(self) -> Batch:
        """The smallest value of B that accepts."""
        return self._per_test(np.where(self._uninformative, np.inf, super().a))

    @computed_once
    def _decided(self) -> tuple[Mask, Mask]:
        rejected, accepted = super()._decided
        if self._uninformative is False:
            return rejected, accepted
        informative = np.logical_not(self._uninformative)
        return rejected & informative, accepted & informative

    @computed_once
    def df(self) -> Batch | tuple[Batch, ...] | None:
        """The degrees of freedom: one number, a pair for an F test, or None."""
        found = [self._per_test(self.design[key]) for key in self.design if key.startswith("df")]
        return tuple(found) if len(found) > 1 else next(iter(found), None)

    @computed_once
    def n(self) -> Batch:
        """The number of observations, pairs or trials that were used, or the exposure."""
        return self._counted(reduce(np.add, self.question.sizes))

    @computed_once
    def dropped(self) -> Dropped:
        """The observations or pairs that were omitted."""
        offered = self.n if self._offered is None else self._offered
        return Dropped(offered - self.n, offered, self.question.unit.removesuffix("s"))

    @property
    def about(self) -> str:
        """What was tested, in the user's own names; empty if there are none."""
        return self.naming.phrase(self.comparison)

    @computed_once
    def outcome_labels(self) -> list[Any]:
        """The pandas labels of a batch's tests, if it has any."""
        labelled = self._outcomes is not None and np.shape(self.log_b01) == (len(self._outcomes),)
        return list(self._outcomes) if labelled else []

    @property
    @quietly
    def opposite(self) -> Mask:
        """Whether the estimate lies on the side of H0 that a one-sided H1 leaves out."""
        return self.question.sign * (self.effect_size - self._null_effect) < 0

    @property
    def unequal_variances(self) -> Mask:
        """Whether the test pools variances that differ enough to mislead it."""
        return self.variance_checks[1]

    @computed_once
    def variance_checks(self) -> tuple[Mask, Mask]:
        """Whether pooled variances plainly differ, and whether that misleads at these sizes."""
        if not self.pooled_norms:
            return False, False
        return compare_variances(self.question.sizes, self.pooled_norms)

    @computed_once
    @quietly
    def descriptives(self) -> tuple[Measurements | Rate, ...]:
        """Each sample's name with its n, mean and SD, or with its n, events and rate."""
        return described(self._samples, self.naming)

    @property
    @quietly
    def difference(self) -> Batch | None:
        """The first mean or rate minus the second, or minus H0's, in the data's own units."""
        match self._samples:
            case [Counts() as first, Counts() as second]:
                return self._per_test(first.events / first.size - second.events / second.size)
            case [Counts() as only]:
                return self._per_test(only.events / only.size - self.question.null)
        return None

    def difference_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval | None:
        """Return the two-sided confidence interval of a difference of means."""
        return None

    @computed_once
    def posterior(self) -> EffectPosterior:
        """The law of the effect size under H1, given the data."""
        law = self.effect_model.posterior(self.tested, **self.design)
        return EffectPosterior(self.effect_name, law, self.effect_scale, self.effect_size)

    def effect_scale(self) -> Scale:
        """Return the map from the model's tested parameter to the effect size."""
        return posteriors.linear()

    def credible_intervals(self) -> dict[str, tuple[Batch, Batch]]:
        """Return the 95% credible interval under H1 of each effect, by its name."""
        return {self.effect_name: self.posterior.interval(0.95)}

    def densities(self) -> dict[str, tuple[Floats, Batch, Batch]]:
        """Return values of each effect that span its posterior, with the prior and posterior."""
        prior = partial(self.effect_model.prior_density, **self.design)
        return self._densities(self.posterior, prior, self._null_effect)

    @staticmethod
    def _densities(
        law: EffectPosterior, prior: Callable[[Batch], Batch], null: Batch
    ) -> dict[str, tuple[Floats, Batch, Batch]]:
        ends = np.array([*law.interval(0.998), np.clip(null, *law.support())])
        low, high = np.clip(
            [ends.min(), ends.max()] + np.ptp(ends) * np.array([-0.2, 0.2]), *law.support()
        )
        grids = np.linspace([low, ends[0]], [high, ends[1]], _PLOTTED_POINTS // 2)
        # A density may be infinite at the ends of its range.
        x = np.unique(grids)[1:-1]
        return {law.name: (x, law.carried(prior, x), law.pdf(x))}

    def remarks(self) -> list[str]:
        """Return sentences about this kind of test that belong beside its decision."""
        averaged = "H0 is composite, so the error of a rejection is an average over H0's prior."
        remarks = {
            "With these totals B01 is 1 whatever the counts.": np.all(self._uninformative),
            "Welch's form is approximate, and so is its error probability.": self.approximate,
            averaged: self.null_averaged,
        }
        return [sentence for sentence, applies in remarks.items() if applies]

    @property
    def null_share(self) -> float:
        """An estimate of the share of a batch's tests in which H0 holds."""
        return self._required_screen.null_share

    @property
    def local_fdr(self) -> Floats:
        """An estimate of each test's chance that H0 holds, at the batch's share of true nulls."""
        return self._required_screen.local_fdr

    @property
    def qvalue(self) -> Floats:
        """An estimate of the share of true nulls among the tests with a B at most this one's."""
        return self._required_screen.qvalue

    @computed_once
    def screen(self) -> Screen | None:
        """The three estimates above, or None if this is not a batch that can give them."""
        return screen_of(self.log_b01, self.tested)

    @property
    def _required_screen(self) -> Screen:
        if self.screen is None:
            raise ValueError(f"a screen needs the results of at least {FEWEST_TESTS} outcomes")
        return self.screen

    @property
    def alternative(self) -> str:
        """The direction of H1, in SciPy's words."""
        return SIDES[self.question.sign]

    @computed_once
    def status(self) -> Any:
        """The word "ok", or why there is no result."""
        return self._faults.status(np.shape(self.log_b01))[()]

    @computed_once
    @quietly
    def effect_size(self) -> Batch:
        """The estimate of the effect that `effect_name` names."""
        return self._per_test(self._effect())

    def effect_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval:
        """Return the two-sided confidence interval of the effect size."""
        return self._interval(self._effect_limit, confidence_level, 0)

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval:
        """Return the interval of the tested parameter. As in SciPy, it has the test's sides."""
        return self._interval(self._parameter_limit, confidence_level, self.question.sign)

    def shown(self, tested: Batch) -> Batch:
        """Carry values of the module's statistic to the scale that `statistic_name` names."""
        return tested

    def hypotheses(self) -> tuple[str, str]:
        """Return H0 and H1 in words."""
        subject, null = self.question.subject, numerals.setting(self.question.null)
        side = ("not", "above", "below")[self.question.sign]
        return f"{subject} is {null}", f"{subject} is {side} {null}"

    def acceptance(self) -> str:
        """Say what accepting H0 shows. A one-sided test says nothing of the other side."""
        if not self.question.sign:
            return self.hypotheses()[0]
        subject, null = self.question.subject, numerals.setting(self.question.null)
        return f"{subject} is not {'above' if self.question.sign > 0 else 'below'} {null}"

    @quietly
    def regions(self) -> dict[str, list[tuple[float, float]]]:
        """Return each decision's intervals on the scale that `statistic_name` names."""
        self.require_single()
        found = {}
        for decision, region in self.tested_regions().items():
            ends = np.sort([self.shown(region.lower), self.shown(region.upper)], axis=0)
            found[decision] = sorted((low, high) for low, high in ends.T.tolist() if low == low)
        return found

    def tested_regions(self) -> dict[str, Region]:
        """Return each decision's region on the scale of `tested`."""
        module, critical = generated(self.prior.model), self.critical
        reject, undecided, accept = critical.reject, critical.no_decision, critical.accept
        if self._uninformative:
            support = module.support(**self.design)
            undecided = Region(np.array(support[:1]), np.array(support[1:]), True, support)
            reject = accept = undecided.complement()
        elif self.level is not None:
            if self.r < critical.r:
                reject = module.region(self.r, **self.design)
            if self.a > critical.a:
                accept = module.region_below(self.a, **self.design).complement()
            lower, upper = np.sort(np.hstack([(x.lower, x.upper) for x in (reject, accept)]))
            undecided = Region(lower, upper, reject.discrete, reject.support).complement()
        return {"reject": reject, "no decision": undecided, "accept": accept}

    def sensitivity(self, factors: ArrayLike) -> Result:
        """Repeat the test with the prior made wider by each factor, or narrower if below 1."""
        self.require_single()
        wider = checks.positive("factors", factors)
        moved = {key: self.design[key] * wider**by for key, by in self.prior.widening.items()}
        return self.retested(self.tested, {**self.design, **moved})

    def retested(self, tested: Batch, design: Mapping[str, Batch]) -> Result:
        """Apply this test's model and rule to another statistic, or at another design."""
        rule = {"prior_odds10": self.prior_odds10, "loss_ratio": self.loss_ratio}
        varied = generated(self.prior.model).test(tested, **design, **rule)
        result = ResultAtLevel.__new__(ResultAtLevel)
        result.__dict__ = vars(varied) | {"level": self.level}
        return result

    def require_single(self) -> None:
        """Refuse to go on unless this is the result of one test that succeeded."""
        if np.ndim(self.log_b01):
            raise ValueError(f"this needs one test, but the result holds {np.size(self.log_b01)}")
        if self.status != "ok":
            raise ValueError(f"there is no result: {self.status}")

    def __iter__(self) -> Iterator[Batch]:
        return iter((self.statistic, self.pvalue))

    def __getitem__(self, index: Any) -> Any:
        return (self.statistic, self.pvalue)[index]

    def __len__(self) -> int:
        return 2

    @property
    def effect_model(self) -> ModuleType:
        """The module whose tested parameter `effect_scale` takes."""
        return generated(self.prior.model)

    @property
    def _null_effect(self) -> Batch:
        return self.question.null

    def _effect(self) -> Batch:
        raise NotImplementedError

    def _effect_limit(self, probability: float) -> Batch:
        """Return the confidence limit that exceeds the true effect with this probability."""
        raise NotImplementedError

    def _parameter_limit(self, probability: float) -> Batch:
        return self._effect_limit(probability)

    @quietly
    def _interval(
        self, limit: Callable[[float], Batch], level: float, sign: int
    ) -> ConfidenceInterval:
        if not 0.5 * abs(sign) < level < 1:
            raise ValueError(f"confidence_level must lie between {0.5 * abs(sign):g} and 1")
        tail = 1 - level if sign else (1 - level) / 2
        low = limit(tail) if sign >= 0 else self.parameter_range[0]
        high = limit(1 - tail) if sign <= 0 else self.parameter_range[1]
        return ConfidenceInterval(self._per_test(low), self._per_test(high))

    def _null_law(self, function: str, values: Batch) -> Batch:
        found: Batch = getattr(generated(self.prior.model), function)(values, **self.design)
        return found

    def _per_test(self, values: ArrayLike) -> Batch:
        """Return a number for each test, and NaN for those with no result."""
        return np.where(self.log_b01 == self.log_b01, values, np.nan)[()]

    def _counted(self, values: Batch) -> Batch:
        """Return a count for each test, as integers if all are whole."""
        array = np.broadcast_to(values, np.shape(self.log_b01))
        whole = np.all((array == np.floor(array)) & (abs(array) < 2**53))
        counts: Batch = array.astype(int if whole else float)[()]
        return counts


def _with_valid_design(
    design: Mapping[str, Batch], faults: Faults, module: ModuleType
) -> dict[str, Batch]:
    """Give the tests that have no result a valid design, which the module insists on."""
    return _with_spare_design(design, faults.failed(), module) if faults else dict(design)


def _with_spare_design(
    design: Mapping[str, Batch], where: Mask, module: ModuleType
) -> dict[str, Batch]:
    spare = module.complete_design(**module.INFO.example)
    return {name: np.where(where, spare[name], values)[()] for name, values in design.items()}

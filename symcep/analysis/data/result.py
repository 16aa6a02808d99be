"""The result of a test on data: the model's result, with what SciPy's users expect beside it."""

from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from symcep.analysis.data import checks, numerals
from symcep.analysis.data.checks import Faults, all_true, quietly
from symcep.analysis.data.moments import pooling_misleads
from symcep.analysis.data.priors import Prior, generated
from symcep.analysis.data.run import SIDES, Run
from symcep.runtime import Batch, Indices, Mask, Result, computed_once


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


class Inference(Result):
    """The numbers of a test on data. `DataResult` adds the ways to show them.

    Attributes:
        tested: The statistic as the generated module takes it.
        statistic_name: The name of the scale on which the boundaries are shown.
        effect_name: What `effect_size` measures.
        pooled_norms: Each group's root sum of squares, if the test takes their variances as equal.
    """

    design: Mapping[str, Batch]
    statistic_name: str
    effect_name: str
    parameter_range: tuple[float, float] = (-np.inf, np.inf)
    logarithmic = False
    pooled_norms: tuple[Batch, ...] = ()
    _offered: int | None = None

    def __init__(
        self,
        run: Run,
        prior: Prior,
        question: Question,
        tested: Batch,
        design: Mapping[str, Batch],
    ) -> None:
        module = generated(prior.model)
        faults, design = run.faults, {**design, **prior.parameters}
        if not all_true(np.isfinite(tested)):
            faults.refuse(~np.isfinite(tested), "the statistic is too large for a double")
        if module.INFO.discrete:
            degenerate = module.degenerate(**_with_valid_design(design, faults, module))
            faults.refuse(degenerate, "too few observations: they cannot tell H0 from H1")
        if faults:
            tested = np.where(faults.failed(), np.nan, tested)[()]
            design = _with_valid_design(design, faults, module)
        self.__dict__ = vars(module.test(tested, **design, **run.rule))
        self.tested: Batch = np.float64(vars(self).pop("statistic"))
        self.prior, self.question, self._faults = prior, question, faults
        self._offered = run.offered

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
        return self._per_test(self.critical.r)

    @computed_once
    def a(self) -> Batch:
        """The smallest value of B that accepts."""
        return self._per_test(self.critical.a)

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
    def opposite(self) -> Mask:
        """Whether the estimate lies on the side of H0 that a one-sided H1 leaves out."""
        return self.question.sign * (self.effect_size - self._null_effect) < 0

    @property
    def unequal_variances(self) -> Mask:
        """Whether the test pools variances that differ enough to mislead it."""
        return bool(self.pooled_norms) and pooling_misleads(self.question.sizes, self.pooled_norms)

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

    @quietly
    def regions(self) -> dict[str, list[tuple[float, float]]]:
        """Return each decision's intervals on the scale that `statistic_name` names."""
        self.require_single()
        found = {}
        for decision in ("reject", "no decision", "accept"):
            region = getattr(self.critical, decision.replace(" ", "_"))
            ends = np.sort([self.shown(region.lower), self.shown(region.upper)], axis=0)
            found[decision] = sorted((low, high) for low, high in ends.T.tolist() if low == low)
        return found

    def sensitivity(self, factors: ArrayLike) -> Result:
        """Repeat the test with the prior made wider by each factor, or narrower if below 1."""
        self.require_single()
        wider = checks.positive("factors", factors)
        moved = {key: self.design[key] * wider**by for key, by in self.prior.widening.items()}
        rule = {"prior_odds10": self.prior_odds10, "loss_ratio": self.loss_ratio}
        result: Result = generated(self.prior.model).test(
            self.tested, **{**self.design, **moved}, **rule
        )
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
    if not faults:
        return dict(design)
    failed, spare = faults.failed(), module.complete_design(**module.INFO.example)
    return {name: np.where(failed, spare[name], values)[()] for name, values in design.items()}

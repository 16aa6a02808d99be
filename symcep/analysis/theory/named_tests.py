"""A test on data as a function of its size, so that a plan can take the test's name.

The model, the prior and the scale of the effect are read from the result of the test's own
function, run on a placeholder statistic. So the plan and the analysis cannot differ.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from math import prod
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from symcep.analysis import data
from symcep.analysis.data.checks import quietly
from symcep.analysis.data.display import wording
from symcep.analysis.data.linear_models.formula import parsed
from symcep.analysis.data.linear_models.results import TermResult
from symcep.analysis.data.presentation import DataResult
from symcep.analysis.theory import checks
from symcep.analysis.theory.modules import ModelLike
from symcep.analysis.theory.size_path import SampleSizePath
from symcep.analysis.theory.study import Study, Truth
from symcep.runtime import Batch, Floats, Region

# Gauss and Hermite's rule, for a mean over the normal scores of a chi-squared variable.
_SCORES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(16)
_MOST_CELLS, _AMPLE_SIZE = 200, 1000


def second_size(n: Batch, ratio: float) -> Batch:
    """The size of a second group that is `ratio` times the first, rounded up."""
    sizes: Batch = np.ceil(np.round(n * checks.positive("ratio", ratio), 9))
    return sizes


def _one_sample(n: Batch, **options: Any) -> DataResult:
    return data.ttest_1samp_from_stats(0, 1, n, **options)


def _two_samples(n: Batch, ratio: float = 1, equal_var: bool = True, **options: Any) -> DataResult:
    if not equal_var:
        raise ValueError("Welch's form has no exact law to design for; design the pooled test")
    return data.ttest_ind_from_stats(0, 1, n, 0, 1, second_size(n, ratio), **options)


def _one_way(n: Batch, groups: int, **options: Any) -> DataResult:
    if (count := checks.count("groups", groups)) > _MOST_CELLS:
        raise ValueError(f"groups must be at most {_MOST_CELLS}")
    return data.f_oneway_from_f(1, np.array([n] * count), **options)


def _multinomial(n: Batch, p: ArrayLike, **options: Any) -> DataResult:
    return data.multinomial_test(np.multiply.outer(n, np.eye(np.size(p))[0]), p, **options)


def _contingency(n: Batch, rows: int, columns: int, **options: Any) -> DataResult:
    table = np.zeros(
        [checks.count(*x, _MOST_CELLS) for x in (("rows", rows), ("columns", columns))]
    )
    table[:, 0] = 1
    return data.contingency_test(np.multiply.outer(n, table), **options)


def _term(
    n: Batch,
    formula: str,
    levels: Mapping[str, int],
    term: str,
    within: tuple[str, ...] | str = (),
    **options: Any,
) -> DataResult:
    """A term of a balanced design. Its sizes are linear in n, so two small studies give them."""
    counts = tuple((name, checks.count(name, count)) for name, count in levels.items())
    inner = (within,) if isinstance(within, str) else tuple(within)
    if unknown := set(inner) - set(levels):
        raise ValueError(f"within names {min(unknown)!r}, which is not in levels")
    if prod(count for _, count in counts) > _MOST_CELLS:
        raise ValueError(f"a planned design may have at most {_MOST_CELLS} cells")
    first = prod(count for name, count in counts if name in inner) + 1
    small, larger = (
        _balanced(formula, counts, inner, size, tuple(options.items()))
        for size in (first, first + 1)
    )
    if term not in small:
        raise ValueError(f"there is no term {term!r}; there are {', '.join(small)}")
    return small[term].extrapolated(larger[term], n - first)


@lru_cache(8)
def _balanced(
    formula: str,
    levels: tuple[tuple[str, int], ...],
    within: tuple[str, ...],
    size: int,
    options: tuple[tuple[str, Any], ...],
) -> Mapping[str, TermResult]:
    """Run `linear_test` on noise, with this many subjects in each between-subject cell."""
    model, names = parsed(formula), [name for name, _ in levels]
    if absent := [x.name for x in model.predictors if x.name not in names]:
        raise ValueError(f"a plan is for factors alone, and levels has no count for {absent[0]}")
    cells = np.array([*product(range(size), *(range(count) for _, count in levels))]).T
    columns: dict[str, Any] = {
        name: [f"level {x}" for x in codes] for name, codes in zip(names, cells[1:], strict=True)
    }
    between = [True, *(name not in within for name in names)]
    columns["the subject"] = np.unique(cells[between], axis=1, return_inverse=True)[1]
    noise = np.random.default_rng(0).uniform(1, 2, (len(model.response.columns), cells.shape[1]))
    columns |= dict(zip(model.response.columns, noise, strict=True))
    return data.linear_test(formula, columns, "the subject" if within else None, **dict(options))


# Each takes n, which is per group, and the test's own keywords.
TESTS: dict[str, Callable[..., DataResult]] = {
    "ttest_1samp": _one_sample,
    "ttest_rel": _one_sample,
    "ttest_ind": _two_samples,
    "ztest": lambda n, popmean=0, sigma=1, **options: data.ztest_from_stats(
        popmean, n, popmean, sigma, **options
    ),
    "f_oneway": _one_way,
    "linear_test": _term,
    "pearsonr": lambda n, **options: data.pearsonr_from_stats(0, n, **options),
    "regression": lambda n, **options: data.regression_from_stats(0, n, **options),
    "variance_test": lambda n, sigma=1, **options: data.variance_test_from_stats(
        sigma, n, sigma, **options
    ),
    "variance_ratio_test": lambda n, ratio=1, **options: data.variance_ratio_test_from_stats(
        1, n, 1, second_size(n, ratio), **options
    ),
    "binomtest": lambda n, **options: data.binomtest(0, n, **options),
    "poisson_test": lambda n, **options: data.poisson_test(0, n, **options),
    "proportions_test": lambda n, ratio=1, **options: data.proportions_test(
        0, n, 0, second_size(n, ratio), **options
    ),
    "multinomial_test": _multinomial,
    "contingency_test": _contingency,
    # Given the total count, which is n.
    "poisson_ratio_test": lambda n, exposure1=1, exposure2=1, **options: data.poisson_ratio_test(
        0, exposure1, n, exposure2, **options
    ),
}
# Predictors are taken to be normal, so their sum of squares is σ²·χ² on n − 1 degrees of freedom.
# The model's parameter varies as this power of it.
_RANDOM_PREDICTORS = {"pearsonr": 0.5, "regression": 1.0}


@dataclass(frozen=True)
class StudyOfTest(Study):
    """A study whose effects are on the scale of `result`'s effect size."""

    result: DataResult
    spread_power: float = 0

    def chance(self, region: Region, truth: Truth | Floats) -> Batch:
        """The probability that the statistic falls in `region`."""
        if isinstance(truth, str) or not self.spread_power:
            return super().chance(region, self.parameter(truth))
        n = self.result.n
        tails = special.ndtr(_SCORES).reshape(-1, *[1] * np.ndim(n))
        factors = (special.chdtri(n - 1, tails) / n) ** self.spread_power
        chances = super().chance(region, self.parameter(truth) * factors)
        found: Batch = np.average(chances, axis=0, weights=_WEIGHTS)
        return found

    def log_likelihood(self, statistic: Batch, truth: Truth | Floats) -> Batch:
        """The log density of the statistic."""
        return super().log_likelihood(statistic, self.parameter(truth))

    @quietly
    def parameter(self, truth: Truth | Floats) -> Any:
        """Carry a value of the test's effect size to the model's tested parameter."""
        if isinstance(truth, str) or self.is_vector:
            return truth
        (low, high), effect = self.result.parameter_range, np.asarray(truth, float)[()]
        found = self.result.effect_scale().parameter(effect)
        if not np.all((low <= effect) & (effect <= high) & np.isfinite(found)):
            name = self.result.effect_name
            raise ValueError(f"effect is this test's {name}, which cannot be {truth}")
        return found


@dataclass(frozen=True)
class PathOfTest(SampleSizePath):
    """The test `name` with its keywords `options`, at any n."""

    name: str
    options: Mapping[str, Any]

    @classmethod
    def named(cls, name: str, options: Mapping[str, Any]) -> "PathOfTest":
        """Check the keywords, at a size that any test takes."""
        if any(map(callable, options.values())) or "n" in options:
            raise ValueError(f"{name} takes the test's own keywords here, and its size n is varied")
        study = _study(name, np.float64(_AMPLE_SIZE), options)
        if np.ndim(study.result.log_b01):
            raise ValueError(f"each keyword of {name} must be one value here, not an array")
        return cls(Study(study.module, {}), {}, name, options)

    @property
    def title(self) -> str:
        """The test's name."""
        return self.name

    def described(self, size: int) -> dict[str, object]:
        """The size of all groups together, what the effect measures, and the prior."""
        study = self.at(size)
        return {
            "total": wording.size(study.result),
            "effect_name": "each group's probability"
            if study.is_vector
            else study.result.effect_name,
            "prior": wording.prior(study.result),
        }

    def at(self, sizes: ArrayLike) -> StudyOfTest:
        """The study at one size, or at an array of them."""
        return _study(self.name, np.asarray(sizes, dtype=float)[()], self.options)


def is_test(model: object) -> bool:
    """Whether this is the name of a test on data. One that cannot be planned is refused."""
    if isinstance(model, str) and model in data.__all__ and model not in TESTS:
        raise ValueError(f"{model} has no plan; the tests that have are {', '.join(TESTS)}")
    return isinstance(model, str) and model in TESTS


def path_of(model: ModelLike, size: str, design: Mapping[str, Any]) -> SampleSizePath:
    """Return the path of a test on data, or of a model."""
    if not is_test(model):
        return SampleSizePath.of(model, size, design)
    if size != "n":
        raise ValueError(f"the size of {model} is always n")
    return PathOfTest.named(cast(str, model), design)


def study_of(model: ModelLike, design: Mapping[str, Any]) -> Study:
    """Return the study of a test on data at the size n, or of a model at its design."""
    if not is_test(model):
        return Study.of(model, design)
    if "n" not in design:
        raise ValueError(f"{model} needs n")
    options = {name: value for name, value in design.items() if name != "n"}
    return PathOfTest.named(cast(str, model), options).at(design["n"])


def _study(name: str, n: Batch, options: Mapping[str, Any]) -> StudyOfTest:
    try:
        result = TESTS[name](n, **options)
    except TypeError as error:  # A keyword is missing or unknown.
        cause = re.sub(r".*required positional arguments?:", "a design needs", str(error))
        raise ValueError(f"{name}: {cause.rpartition('() ')[2]}") from None
    return StudyOfTest(result.effect_model, result.design, result, _RANDOM_PREDICTORS.get(name, 0))

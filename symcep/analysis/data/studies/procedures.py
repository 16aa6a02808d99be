"""What each test takes from a table, and how its function is called with that."""

from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from inspect import signature
from typing import Any, Literal, NamedTuple

import numpy as np

from symcep.analysis import data
from symcep.analysis.data.run import Options
from symcep.runtime import Floats


def _as_samples(samples: Sequence[Floats]) -> Sequence[Floats]:
    return samples


def _as_design(samples: Sequence[Floats]) -> Sequence[Floats]:
    return np.stack(samples[1:], axis=-1), samples[0]


def _as_totals(samples: Sequence[Floats]) -> Sequence[Floats]:
    """Add up each sample's counts and trials or exposures, from these and their frequencies."""
    totals = []
    for counts, sizes, times in zip(samples[::3], samples[1::3], samples[2::3], strict=True):
        used = ~np.isnan(counts + sizes)
        totals += [np.where(used, part * times, 0).sum(axis=-1) for part in (counts, sizes)]
    return totals


def _as_table(samples: Sequence[Floats]) -> Sequence[Floats]:
    k1, n1, k2, n2 = _as_totals(samples)
    return [np.stack([k1, n1 - k1, k2, n2 - k2], axis=-1).reshape(*k1.shape, 2, 2)]


class Procedure(NamedTuple):
    """How a test reads a table.

    Attributes:
        samples: The fewest and the most samples.
        comparison: How the first two samples are named in the output.
        aligned: Whether an observation has a value in every sample.
        size: For counts, the option that names each row's number of trials or its exposure.
        arguments: Turns the samples into the function's leading arguments.
        form: What the function takes: samples of numbers, the counts of categories, the numbers
            of one row, or a formula and its columns.
    """

    function: Callable[..., Any]
    samples: tuple[int, float]
    comparison: str = ""
    aligned: bool = False
    size: Literal["trials", "exposure"] | None = None
    arguments: Callable[[Sequence[Floats]], Sequence[Floats]] = _as_samples
    form: Literal["samples", "categories", "rows", "formula"] = "samples"

    @property
    def name(self) -> str:
        """The function's name."""
        return self.function.__name__

    @property
    def has_predictors(self) -> bool:
        """Whether the samples after the first are predictors."""
        return self.function in (data.pearsonr, data.regression)

    @property
    def is_paired(self) -> bool:
        """Whether it compares two values of each subject."""
        return self.aligned and not self.has_predictors

    @property
    def is_categorical(self) -> bool:
        """Whether an observation is a label, such as success or failure."""
        return self.size == "trials" or self.form == "categories"

    @property
    def needed(self) -> str:
        """How many samples a test of several takes."""
        return "2" if self.samples[1] == 2 else "at least 2"

    def joined(self, names: Sequence[str]) -> str:
        """Name the samples, with the way in which they are compared."""
        return (f" {self.comparison} " if self.comparison else ", ").join(names)

    def keywords(self, settings: Mapping[str, object]) -> dict[str, Any]:
        """Check the user's settings against the function, and add those that a table needs."""
        parameters = signature(self.function).parameters
        for name in settings:
            if name not in parameters and name not in Options.__annotations__:
                raise ValueError(f"{option(name)} does not apply to {self.name}")
        fixed = {"popmean": 0, "axis": -1, "nan_policy": "omit"}
        keywords = {name: fixed[name] for name in fixed if name in parameters} | dict(settings)
        for name in ("sigma", "rate", *["prior_scale"] * (self.form == "rows")):
            if name in parameters and name not in keywords:
                raise ValueError(f"{self.name} needs {option(name)}")
        if self.form != "categories" and isinstance(keywords.get("p"), list):
            raise ValueError(f"--p must be one number for {self.name}")
        return keywords


_ONE, _TWO, _MANY = (1, 1), (2, 2), (2, np.inf)
PROCEDURES = {
    procedure.name: procedure
    for procedure in (
        Procedure(data.ttest_1samp, _ONE),
        Procedure(data.ttest_rel, _TWO, "minus", aligned=True),
        Procedure(data.ttest_ind, _TWO, "minus"),
        Procedure(data.ztest, _ONE),
        Procedure(data.ztest_from_estimate, _ONE, form="rows"),
        Procedure(data.f_oneway, _MANY),
        Procedure(data.linear_test, _MANY, form="formula"),
        Procedure(data.pearsonr, _TWO, aligned=True),
        Procedure(data.regression, _MANY, aligned=True, arguments=_as_design),
        Procedure(data.variance_test, _ONE),
        Procedure(data.variance_ratio_test, _TWO, "over"),
        Procedure(data.binomtest, _ONE, size="trials", arguments=_as_totals),
        Procedure(data.fisher_exact, _TWO, "over", size="trials", arguments=_as_table),
        Procedure(data.proportions_test, _TWO, "minus", size="trials", arguments=_as_totals),
        Procedure(data.multinomial_test, _ONE, form="categories"),
        Procedure(data.contingency_test, _MANY, form="categories"),
        Procedure(data.poisson_test, _ONE, size="exposure", arguments=_as_totals),
        Procedure(data.poisson_ratio_test, _TWO, "over", size="exposure", arguments=_as_totals),
    )
}


def procedure_for(function: str) -> Procedure:
    """Return a test's procedure, or say which tests there are."""
    name = function.lower().replace("-", "_")
    if name not in PROCEDURES:
        close = get_close_matches(name, PROCEDURES, n=1)
        hint = f"did you mean {close[0]}? " if close else ""
        raise ValueError(f"unknown test {function!r}; {hint}The tests are {', '.join(PROCEDURES)}")
    return PROCEDURES[name]


def option(name: str) -> str:
    """Return a keyword as the command line spells it."""
    flags = {"equal_var": "welch", "correction": "no-correction"}
    return "--" + flags.get(name, name).replace("_", "-")

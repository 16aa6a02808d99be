"""`linear_test`, and its table of results."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

import numpy as np

from symcep.analysis.data.checks import quietly, require_choice
from symcep.analysis.data.display import cautions, wording
from symcep.analysis.data.display.batches import Tests, shown_fields
from symcep.analysis.data.display.wording import Description, Row
from symcep.analysis.data.linear_models.formula import parsed, term_key
from symcep.analysis.data.linear_models.results import TermResult
from symcep.analysis.data.numerals import number
from symcep.analysis.data.presentation import DataResult, Presentable
from symcep.analysis.data.priors import PriorScale
from symcep.analysis.data.run import Options
from symcep.analysis.data.tables.cells import listed
from symcep.analysis.data.ttests import TResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from symcep.analysis.data.display.report import Page

_Result = TypeVar("_Result", bound=DataResult)
# A report draws the data and the posterior of at most this many tests.
_MOST_PLOTTED = 7


class ResultTable(Presentable, Mapping[str, _Result], Generic[_Result]):
    """Several tests on one model, each a result under its name."""

    _raw = "difference"

    def __init__(self, results: dict[str, _Result], key: str, model: Sequence[Row]) -> None:
        self._results, self._key, self._model = results, key, model

    def __getitem__(self, name: str) -> _Result:
        if name not in self._results:
            raise KeyError(f"there is no {self._key} {name!r}; there are {listed([*self])}")
        return self._results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields by name, each as a list with an entry for each test."""
        records = [{self._key: name, **result.to_dict()} for name, result in self.items()]
        for record, result in zip(records, self.values(), strict=True):
            record |= {
                "difference": record.pop("difference", np.nan),
                "caution": cautions.brief(result).item(),
            }
        return {field: [record[field] for record in records] for field in records[0]}

    def summary(self, source: Sequence[Row] = ()) -> Description:
        """Return the texts that are printed. `source` has rows on where the data came from."""
        results, tests = [*self.values()], self._tests()
        first = results[0]
        meaning = [
            *self._cautions(),
            f"Each error probability is for its own {self._key}, {wording.odds(first)}, and is not "
            "adjusted for the number of tests. B01 > 1 favours H0, that there is no effect.",
        ]
        priors = dict.fromkeys(map(wording.prior, results))
        details = [
            *self._model,
            ("n", wording.size(first) + _dropped(first)),
            ("Prior under H1", "; ".join(priors)),
            *wording.rule_rows(first),
            *source,
        ]
        table = tests.table(range(len(results)))
        further = [self._effects(), *self._descriptives()]
        return Description(tests.tally(self._key), meaning, [], table, details, further)

    def methods(self) -> str:
        """Return the tests and their outcomes as sentences for a paper."""
        first = next(iter(self.values()))
        model = "; ".join(f"{label.lower()}: {words}" for label, words in self._model)
        priors = "; or ".join(dict.fromkeys(map(wording.prior, self.values())))
        opening = (
            f"We tested each {self._key} of a linear model ({model}) {wording.FORM}, on "
            f"{wording.size(first)}. The prior under H1 was {priors}{wording.rule(first)}."
        )
        outcomes = (f"For {name}, {wording.outcome(result)}." for name, result in self.items())
        return " ".join([opening, *outcomes, *self._cautions()])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each test's Bayes factor and decision."""
        from symcep.analysis.data.display.data_plots import plot_evidence

        return plot_evidence([*self], [*self.values()], ax)

    def page(self, source: Sequence[Row] = ()) -> Page:
        """Return the content of the report."""
        from symcep.analysis.data.display.report import Page

        plots: dict[str, Callable[[Axes], object]] = {"evidence": self.plot}
        # A factor's interaction with a covariate has the same groups as the factor.
        drawn = {result.naming: name for name, result in reversed(self._results.items())}
        for place, (name, result) in enumerate([*self.items()][:_MOST_PLOTTED], 1):
            if result.points and drawn[result.naming] == name:
                plots[f"data-{place}"] = result.plot_data
            plots[f"posterior-{place}"] = partial(result.plot_posterior, subject=name)
        return Page(
            f"the {self._key}s of a linear model", self.summary(source), self.methods(), plots
        )

    def _tests(self) -> Tests:
        names, results = [*self], [*self.values()]
        records = [shown_fields(result) for result in results]
        fields = {
            field: np.array([np.ravel(x[field])[0] for x in records])
            for field in records[0]
            if field != "n"
        }
        fields["df"] = np.array([", ".join(map(number, np.array(x.df, ndmin=1))) for x in results])
        return Tests(results[0], [self._key], lambda place: [names[place]], fields, None)

    def _cautions(self) -> list[str]:
        """Return each distinct caution once. The table shows to which tests it applies."""
        return [*dict.fromkeys(x for result in self.values() for x in cautions.sentences(result))]

    def _effects(self) -> list[Row]:
        name = next(iter(self.values())).effect_name
        rows: list[Row] = [(self._key, name, "95% credible (H1)", f"{self._raw} (95% confidence)")]
        for key, result in self.items():
            raw, interval = "", result.difference_interval()
            if result.difference is not None and interval:
                raw = f"{number(result.difference)} ({wording.span(interval)})"
            rows.append((key, number(result.effect_size), *wording.credible(result).values(), raw))
        return rows if any(row[-1] for row in rows[1:]) else [row[:-1] for row in rows]

    def _descriptives(self) -> list[list[Row]]:
        return []


def _dropped(result: DataResult) -> str:
    lost = int(result.dropped.number)
    return f", after dropping {lost} row{'s' * (lost != 1)} with a missing value" * bool(lost)


class LinearTable(ResultTable[TermResult]):
    """The test of each term of a linear model. `table[term]` is a result like any other."""

    _raw = "slope or difference"

    def __getitem__(self, name: str) -> TermResult:
        if name not in self._results:
            name = next((term for term in self if term_key(term) == term_key(str(name))), name)
        return super().__getitem__(name)

    @property
    def terms(self) -> list[str]:
        """The terms, as the formula writes them."""
        return list(self)

    def pairwise(self, factor: str) -> ResultTable[TResult]:
        """Compare each pair of a factor's levels, given by its term or by its column.

        The comparisons have names such as "a - b". Each is one contrast of the factor's term.
        """
        by_column = {x.variables[0]: x for x in self.values() if not x.variables[1:]}
        if (term := self.get(factor, by_column.get(factor))) is None:
            raise ValueError(f"there is no term {factor!r}; there are {listed(self.terms)}")
        model = [*self._model, ("Compared", f"the levels of {term.variables[0]}")]
        return ResultTable(term.comparisons(), "comparison", model)

    def _descriptives(self) -> list[list[Row]]:
        """Return the cells of each term of factors that no other such term contains."""
        factorial = [(x, set(x.variables)) for x in self.values() if x.is_factorial]
        tables = []
        for result, parts in factorial:
            if not any(parts < other for _, other in factorial):
                header, *cells = wording.descriptives(result)
                tables.append([(result.naming.phrase(""), *header[1:]), *cells])
        return tables


@quietly
def linear_test(
    formula: str,
    data: Any,
    subject: str | None = None,
    ss_type: Literal[2, 3] = 2,
    sphericity: bool = False,
    *,
    nan_policy: Literal["omit", "raise"] = "omit",
    prior_scale: PriorScale = 1,
    level: float | None = None,
    prior_odds10: float = 1,
    loss_ratio: float = 1,
) -> LinearTable:
    """Test each term of a linear model, as in `linear_test("y ~ x + C(a) * b", data)`.

    Args:
        formula: A column of text is a factor, and C() makes one of numbers. Nothing in it is run.
        data: A pandas or Polars data frame, or a dict of columns, with a row for each observation.
        subject: The column that names each row's subject, in a repeated-measures or mixed design.
        ss_type: A term is tested given those that do not contain it (2), or given all others (3).
        sphericity: Whether within-subject contrasts are pooled into the classical F. By default
            they get Hotelling's test, which holds for any covariance.
        nan_policy: Whether a row with a missing value is left out and counted, or refused.
    """
    # These load pandas, which the other tests do without.
    from symcep.analysis.data.linear_models.terms import Settings, term_results
    from symcep.analysis.data.linear_models.variables import complete_rows

    require_choice("ss_type", ss_type, (2, 3))
    require_choice("nan_policy", nan_policy, ("omit", "raise"))
    if not isinstance(formula, str):
        raise ValueError('the formula comes first, as text such as "y ~ x + C(group)"')
    if sphericity and subject is None:
        raise ValueError("sphericity is for repeated measures, so it needs subject")
    if any(np.array(x).ndim for x in (prior_scale, level, prior_odds10, loss_ratio)):
        raise ValueError("prior_scale, level, prior_odds10 and loss_ratio must be one number each")
    model = parsed(formula)
    rows = complete_rows(model, data, subject, omit=nan_policy == "omit")
    rule = Options(level=level, prior_odds10=prior_odds10, loss_ratio=loss_ratio)
    results, within = term_results(model, rows, Settings(ss_type, sphericity, prior_scale, rule))
    described: list[Row] = [("Formula", formula), ("Sums of squares", f"type {ss_type}")]
    if subject is not None:
        form = "the pooled F" if sphericity else "Hotelling's F where it applies"
        described.append(
            ("Within subjects", f"{', '.join(within) or 'nothing'}, by {subject}, with {form}")
        )
    return LinearTable(results, "term", described)

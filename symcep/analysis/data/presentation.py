"""The result that users see: the numbers, with their words, tables, plots and reports."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from symcep.analysis.data import checks
from symcep.analysis.data.display import terminal, wording
from symcep.analysis.data.display.batches import Tests
from symcep.analysis.data.result import Inference
from symcep.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from symcep.analysis.data.display.report import Page

_NUMBERS = (
    *("error_probability", "log_error_probability", "b01", "log_b01", "bf10", "log_bf10"),
    *("r", "a", "statistic", "pvalue"),
)


# A batch prints this many of its tests, and a report lists this many.
_PRINTED_TESTS, _REPORTED_TESTS = 10, 30


class Presentable:
    """What prints, shows in a notebook, and makes a table and a report."""

    def to_dict(self) -> dict[str, Any]:
        """Return the fields by name."""
        raise NotImplementedError

    def summary(self, source: Sequence[wording.Row] = ()) -> wording.Description:
        """Return the texts that are printed. `source` has rows on where the data came from."""
        raise NotImplementedError

    def page(self, source: Sequence[wording.Row] = ()) -> Page:
        """Return the content of the report."""
        raise NotImplementedError

    def to_frame(self, library: Literal["pandas", "polars"] = "pandas") -> Any:
        """Return a data frame with a row for each test."""
        checks.require_choice("library", library, ("pandas", "polars"))
        columns = {name: np.ravel(values).tolist() for name, values in self.to_dict().items()}
        return import_module(library).DataFrame(columns)

    def report(self, path: str | Path) -> None:
        """Write a report with plots, as .html, .md or .tex according to the file's name."""
        from symcep.analysis.data.display.report import report_files
        from symcep.files import write_files

        write_files(report_files(self, Path(path)))

    def __repr__(self) -> str:
        return printable(terminal.text(self.summary()))

    def _repr_html_(self) -> str:
        from symcep.analysis.data.display.report import notebook_html

        return notebook_html(self.summary())


class DataResult(Presentable, Inference):
    """The result of a test on data. Like SciPy's, it unpacks as `statistic, pvalue`."""

    def to_dict(self) -> dict[str, Any]:
        """Return the fields by name: plain Python values for one test, arrays for a batch."""
        degrees = {} if self.df is None else {"df": self.df}
        if isinstance(self.df, tuple):
            degrees = dict(zip(("df1", "df2"), self.df, strict=True))
        low, high = self.effect_interval()
        optional = {"difference": self.difference, "level": self.level}
        fields = {
            **(
                {"outcome": np.fromiter(self.outcome_labels, object)} if self.outcome_labels else {}
            ),
            "decision": np.where(self.status == "ok", self.decision, np.array(None)),
            **(self.screen.fields() if self.screen else {}),
            **{name: getattr(self, name) for name in _NUMBERS},
            **degrees,
            "n": self.n,
            "effect_name": self.effect_name,
            "effect_size": self.effect_size,
            "effect_low": low,
            "effect_high": high,
            **{name: value for name, value in optional.items() if value is not None},
            "test": self.question.title,
            "alternative": self.alternative,
            "prior": wording.prior(self),
            "prior_odds10": self.prior_odds10,
            "loss_ratio": self.loss_ratio,
            "status": self.status,
        }
        shape = np.shape(self.log_b01)
        arrays = {
            name: np.broadcast_to(
                np.array(value, object) if isinstance(value, str) else value, shape
            )
            for name, value in fields.items()
        }
        return arrays if shape else {name: array.item() for name, array in arrays.items()}

    def methods(self) -> str:
        """Return the test and its outcome as sentences for a paper."""
        if np.ndim(self.log_b01):
            return Tests.of(self).methods()
        self.require_single()
        return wording.methods(self)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw B against the statistic, with the three regions and the observed value."""
        from symcep.analysis.data.display.plots import plot_regions

        return plot_regions(self, ax)

    def plot_sensitivity(self, ax: Axes | None = None) -> Axes:
        """Draw how B and the decision move with the prior's width."""
        from symcep.analysis.data.display.plots import plot_sensitivity

        return plot_sensitivity(self, ax)

    def plot_posterior(self, ax: Axes | None = None, subject: str = "") -> Axes:
        """Draw the effect size's prior and posterior under H1. `subject` joins the axis's label."""
        from symcep.analysis.data.display.data_plots import plot_posterior

        return plot_posterior(self, ax, subject)

    def plot_data(self, ax: Axes | None = None) -> Axes:
        """Draw the observations, or the means or rates that were given."""
        from symcep.analysis.data.display.data_plots import plot_data

        return plot_data(self, ax)

    def plot_screen(self, ax: Axes | None = None) -> Axes:
        """Draw a batch's estimated false discovery rates."""
        from symcep.analysis.data.display.data_plots import plot_screen

        return plot_screen(self._required_screen, ax)

    def summary(self, source: Sequence[wording.Row] = ()) -> wording.Description:
        """Return the texts that are printed. `source` has rows on where the data came from."""
        if np.ndim(self.log_b01):
            return Tests.of(self).summary(source, _PRINTED_TESTS)
        return wording.summary(self, source)

    def page(self, source: Sequence[wording.Row] = ()) -> Page:
        """Return the content of the report."""
        from symcep.analysis.data.display.report import Page

        if np.ndim(self.log_b01):
            return batch_page(Tests.of(self), source)
        self.require_single()
        plots: dict[str, tuple[object, Callable[[Axes], object]]] = {
            "data": (self.descriptives or self.points, self.plot_data),
            "regions": (self.has_regions, self.plot),
            "posterior": (self.credible_intervals(), self.plot_posterior),
            "sensitivity": (not self._uninformative, self.plot_sensitivity),
        }
        drawn = {kind: draw for kind, (applies, draw) in plots.items() if applies}
        return Page(self.question.title, self.summary(source), self.methods(), drawn)


def batch_page(tests: Tests, source: Sequence[wording.Row]) -> Page:
    """Return the content of the report on many tests."""
    from symcep.analysis.data.display.data_plots import plot_screen
    from symcep.analysis.data.display.report import Page

    plots = {"screen": partial(plot_screen, tests.screen)} if tests.screen else {}
    title = f"a screen by the {tests.first.question.title}"
    return Page(title, tests.summary(source, _REPORTED_TESTS), tests.methods(), plots)

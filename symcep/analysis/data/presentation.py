"""The result that users see: the numbers, with their words, tables, plots and reports."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from symcep.analysis.data import checks
from symcep.analysis.data.display import terminal, wording
from symcep.analysis.data.result import Inference
from symcep.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NUMBERS = (
    *("error_probability", "log_error_probability", "b01", "log_b01", "bf10", "log_bf10"),
    *("r", "a", "statistic", "pvalue"),
)


class DataResult(Inference):
    """The result of a test on data. Like SciPy's, it unpacks as `statistic, pvalue`."""

    def to_dict(self) -> dict[str, Any]:
        """Return the fields by name: plain Python values for one test, arrays for a batch."""
        degrees = {} if self.df is None else {"df": self.df}
        if isinstance(self.df, tuple):
            degrees = dict(zip(("df1", "df2"), self.df, strict=True))
        low, high = self.effect_interval()
        fields = {
            "decision": np.where(self.status == "ok", self.decision, np.array(None)),
            **{name: getattr(self, name) for name in _NUMBERS},
            **degrees,
            "n": self.n,
            "effect_name": self.effect_name,
            "effect_size": self.effect_size,
            "effect_low": low,
            "effect_high": high,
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

    def to_frame(self, library: Literal["pandas", "polars"] = "pandas") -> Any:
        """Return a data frame with a row for each test."""
        checks.require_choice("library", library, ("pandas", "polars"))
        columns = {name: np.ravel(values).tolist() for name, values in self.to_dict().items()}
        return import_module(library).DataFrame(columns)

    def methods(self) -> str:
        """Return the test and its outcome as sentences for a paper."""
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

    def report(self, path: str | Path) -> None:
        """Write a report with both plots, as .html, .md or .tex according to the file's name."""
        from symcep.analysis.data.display.report import report_files
        from symcep.files import write_files

        write_files(report_files(self, Path(path)))

    def __repr__(self) -> str:
        return printable(terminal.text(wording.summary(self)))

    def _repr_html_(self) -> str:
        from symcep.analysis.data.display.report import notebook_html

        return notebook_html(self)

"""What a run on a file found."""

from typing import Any, NamedTuple

from symcep.analysis.data.linear_models.table import ResultTable
from symcep.analysis.data.presentation import DataResult
from symcep.runtime import Indices


class Placed(NamedTuple):
    """Tests that ran together, with each one's place in the output."""

    result: DataResult
    places: Indices


class FileAnalysis(NamedTuple):
    """One test on a file, a screen of many, or the tests of one linear model.

    Attributes:
        data: Clauses that say what was tested, and which sample was subtracted from which.
        keys: The headings of the labels that tell the tests apart; none for a single test.
        labels: Each test's labels.
        problems: Why the test at a place has no result, where the table's layout is the cause.
        model: The table that the tests make up, if they are a linear model's.
    """

    data: list[str]
    keys: list[str]
    labels: list[tuple[str, ...]]
    batches: list[Placed]
    problems: dict[int, str]
    model: ResultTable[Any] | None = None

    @property
    def is_screen(self) -> bool:
        """Whether it has a test for each of some outcomes."""
        return bool(self.keys) and self.model is None

"""Many tests of one kind in words: a batch, or a screen of many outcomes."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from symcep.analysis.data.display import cautions, wording
from symcep.analysis.data.display.wording import Description, Row
from symcep.analysis.data.numerals import from_log, number
from symcep.analysis.data.result import Inference
from symcep.analysis.data.screens import Screen

_FIELDS = ("status", "decision", "weak", "log_error_probability", "log_b01", "statistic", "pvalue")
_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "log_b01": ("B01", from_log),
    "statistic": ("statistic", partial(number, digits=4)),
    "df": ("df", str),
    "pvalue": ("p-value", wording.pvalue),
    "n": ("n", partial(number, digits=6)),
    "posterior_null": ("Pr(H0 | data)", number),
    "dropped": ("dropped", number),
}
# With fewer tests than this, the estimated share of true nulls is rough.
_SMALL_SCREEN = 200


def shown_fields(result: Inference) -> dict[str, Any]:
    """Return the fields that a table of many tests shows."""
    fields = {name: getattr(result, name) for name in _FIELDS}
    return fields | {
        "n": np.where(result.status == "ok", result.n, np.nan),
        "caution": cautions.brief(result),
    }


class Tests(NamedTuple):
    """Tests like `first`.

    Attributes:
        keys: The headings of the labels that tell the tests apart, and `label` gives a test's.
        fields: The `shown_fields` as flat arrays.
        posterior: How the reader gets Pr(H0 | data) at prior odds of 0.02.
    """

    first: Inference
    keys: Sequence[str]
    label: Callable[[int], Sequence[str]]
    fields: Mapping[str, NDArray[Any]]
    screen: Screen | None
    posterior: str = "posterior_null(0.02)"

    @classmethod
    def of(cls, result: Inference) -> "Tests":
        """Return the tests of a batch, under their pandas labels or their indices."""
        shape, outcomes = np.shape(result.log_b01), result.outcome_labels
        fields = {name: np.ravel(values) for name, values in shown_fields(result).items()}

        def label(place: int) -> list[str]:
            parts = [outcomes[place]] if outcomes else np.unravel_index(place, shape)
            return [", ".join(map(str, parts))]

        return cls(result, ["outcome" if outcomes else "index"], label, fields, result.screen)

    def summary(self, source: Sequence[Row] = (), most: int | None = None) -> Description:
        """Describe the tests. With `most`, list only the first, or a screen's strongest."""
        meaning = [
            f"Each error probability is for its own test, {wording.odds(self.first)}. If most "
            "nulls are true, far more of the rejections are false: for 1 real effect in 50, "
            f"{self.posterior} gives the chance that H0 holds. B01 > 1 favours H0.",
            *self._estimates(),
            *self.first.remarks(),
        ]
        if self.first.question.sign:
            meaning.append(f"To accept H0 means only that {self.first.acceptance()}.")
        if many := sum("dropped" in caution for caution in self.fields["caution"].tolist()):
            meaning.insert(0, f"Caution: {many} of them dropped a tenth or more of the data.")
        places = np.arange(len(self.fields["status"]))
        cut = most is not None and len(places) > most
        if cut and self.screen:
            places = np.argsort(self.fields["log_b01"], kind="stable")
            meaning.append(f"The table has the {most} tests with the smallest B01.")
        table = self.table(places[:most].tolist())
        table += [("...", *[""] * (len(table[0]) - 1))] * cut
        return Description(self.tally(), meaning, [], table, wording.asked(self.first, source))

    def methods(self) -> str:
        """Describe the method and the outcome for a paper."""
        return " ".join(
            [wording.method(self.first), f"There were {self.tally()}", *self._estimates()]
        )

    def tally(self, noun: str = "test") -> str:
        """Count the decisions."""
        found = Counter(
            np.where(self.fields["status"] == "ok", self.fields["decision"], "").tolist()
        )
        kinds = {"reject": "reject H0", "no decision": "no decision", "accept": "accept H0"}
        counts = [f"{found[kind]} {words}" for kind, words in kinds.items()]
        if found[""]:
            counts.append(f"{found['']} without a result")
        return f"{found.total()} {noun}{'s' * (found.total() != 1)}: {', '.join(counts)}."

    def table(self, places: Sequence[int]) -> list[Row]:
        """Return a header, and a row for each of these tests."""
        fields = {name: values[list(places)].tolist() for name, values in self.fields.items()}
        errors = zip(fields["log_error_probability"], fields["weak"], strict=True)
        columns = {
            "decision": [
                decision if status == "ok" else f"({status.partition(':')[0].partition(';')[0]})"
                for status, decision in zip(fields["status"], fields["decision"], strict=True)
            ],
            **({"caution": fields["caution"]} if any(fields["caution"]) else {}),
            "error probability": [
                from_log(x) + " (weak)" * weak if x == x else "" for x, weak in errors
            ],
        }
        if self.screen:
            columns["local FDR (est.)"] = _cells(self.screen.local_fdr.flat[list(places)], number)
            columns["q-value (est.)"] = _cells(self.screen.qvalue.flat[list(places)], number)
        for name, (heading, written) in _COLUMNS.items():
            if name in fields:
                columns[heading] = _cells(fields[name], written)
        rows = zip(places, *columns.values(), strict=True)
        return [(*self.keys, *columns), *((*self.label(place), *cells) for place, *cells in rows)]

    def _estimates(self) -> list[str]:
        if self.screen is None:
            return []
        found = np.count_nonzero(self.screen.qvalue <= 0.05)
        few = np.count_nonzero(self.fields["status"] == "ok") < _SMALL_SCREEN
        return [
            f"H0 is estimated to hold in {100 * self.screen.null_share:.1f}% of the tests. At that "
            "share, a test's local false discovery rate (FDR) is the chance that its H0 holds, and "
            "its q-value the share of true nulls among tests with a B01 at most as large; "
            f"{found} of the q-values are at most 0.05. These are estimates that lean on the prior "
            "under H1, and not error probabilities"
            + ". With so few tests they are rough" * bool(few)
            + "."
        ]


def _cells(values: Iterable[Any], written: Callable[[Any], str]) -> list[str]:
    return [written(value) if value == value else "" for value in values]

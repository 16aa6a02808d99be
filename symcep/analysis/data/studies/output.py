"""A study as text, a report, strict JSON or CSV."""

import csv
import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from io import StringIO
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from symcep.analysis.data import numerals
from symcep.analysis.data.display import cautions, terminal, wording
from symcep.analysis.data.display.batches import Tests, shown_fields
from symcep.analysis.data.presentation import DataResult, batch_page
from symcep.analysis.data.screens import Screen, screen_of
from symcep.analysis.data.studies.findings import FileAnalysis
from symcep.runtime import AccuracyError

if TYPE_CHECKING:
    from symcep.analysis.data.display.report import Page

Fields = dict[str, NDArray[Any]]

# These say what was asked, so they stand even where the layout leaves no result.
_SETTINGS = ("test", "alternative", "prior", "prior_odds10", "loss_ratio", "level", "effect_name")
_ALTERED_BY_SPREADSHEETS = re.compile(
    r"""[-=+@\t\r]
    | (0\d+ | \d+e\d+ | \d{16,} | \d{1,2}[-/]\d{1,2} | \d{1,2}\ -\ \d{1,2})$
    | (jan|feb|mar|march|apr|april|may|jun|jul|aug|sep|sept|oct|nov|dec)-?\d{1,2}$""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True)
class Output:
    """The ways to show a study. With `posterior_odds`, each has Pr(H0 | data) at those odds."""

    study: FileAnalysis
    posterior_odds: float | None = None

    def text(self) -> str:
        """Return a single test's summary, or a line for each of several."""
        shown = self._tests() if self.study.is_screen else self.study.model or self._first
        return terminal.text(shown.summary(self.source()))

    def page(self, source: Sequence[wording.Row] = ()) -> "Page":
        """Return the content of the report."""
        if self.study.is_screen:
            return batch_page(self._tests(), source)
        return (self.study.model or self._first).page(source)

    def json(self) -> str:
        """Return one object, or a list of them for several tests. What is not finite is null."""
        study, quoted = self.study, cache(json.dumps)
        members: dict[str, Iterable[str]] = {}
        if study.is_screen:
            members["by"] = (
                json.dumps(dict(zip(study.keys, x, strict=True))) for x in study.labels
            )
        elif study.keys:
            members[study.keys[0]] = (quoted(name) for (name,) in study.labels)
        fields = self._all_fields()
        members |= {name: _written(fields, name, quoted, "null") for name in fields}
        if not study.is_screen:
            extras = [_extras(batch.result) for batch in study.batches]
            members |= {name: [x[name] for x in extras] for name in extras[0]}
        template = "{" + ", ".join(f'"{name}": %s' for name in members) + "}"
        objects = [template % row for row in zip(*members.values(), strict=True)]
        return "[\n" + ",\n".join(objects) + "\n]" if study.keys else objects[0]

    def csv(self) -> str:
        """Return a header and a row for each test."""
        fields, buffer, inert = self._all_fields(), StringIO(), cache(_inert)
        writer = csv.writer(buffer, lineterminator="\n")
        keys = [f"by_{key}" if key in fields else key for key in self.study.keys]
        writer.writerow([*map(_inert, keys), *fields])
        rows = zip(*(_written(fields, name, inert, "") for name in fields), strict=True)
        for labels, cells in zip(self.study.labels, rows, strict=True):
            writer.writerow([*map(_inert, labels), *cells])
        return buffer.getvalue().removesuffix("\n")

    def source(self) -> list[wording.Row]:
        """Return the rows that a study adds to its result's summary."""
        study, odds = self.study, self.posterior_odds
        rows: list[wording.Row] = [("Data", ", ".join(study.data))] * bool(study.data)
        if study.model is None:
            lost = sum(int(np.nansum(batch.result.dropped.number)) for batch in study.batches)
            counted = f"{lost} {self._first.dropped.unit}{'s' * (lost != 1)} with a missing value"
            counted += ", over all tests" * study.is_screen
            rows.append(("Dropped", counted if lost else "nothing"))
        if odds is not None and not study.is_screen:
            posteriors = (
                f"{''.join(label)} {_posterior_null(batch.result, odds)}".strip()
                for label, batch in zip(study.labels, study.batches, strict=True)
            )
            words = f"{', '.join(posteriors)} at prior odds of {numerals.setting(odds)} to 1 for H1"
            rows.append(("Pr(H0 | data)", f"{words} (not this test's error probability)"))
        return rows

    @property
    def _first(self) -> DataResult:
        return self.study.batches[0].result

    def _tests(self) -> Tests:
        fields, label = self._fields(shown_fields), self.study.labels.__getitem__
        fields["log_b01"] = fields["log_b01"].astype(float)
        screen = self._screen(fields)
        return Tests(self._first, self.study.keys, label, fields, screen, "--posterior-odds 0.02")

    def _fields(self, chosen: Callable[[DataResult], dict[str, Any]]) -> Fields:
        """Return the tests' fields, in the order of the study's labels."""
        found: Fields = defaultdict(lambda: np.full(len(self.study.labels), math.nan, object))
        for result, places in self.study.batches:
            fields = chosen(result)
            if self.posterior_odds is not None:
                fields["posterior_null"] = result.posterior_null(self.posterior_odds)
            fields["dropped"] = result.dropped.number
            for name, values in fields.items():
                found[name][places.ravel()] = np.ravel(values)
        failed = [*self.study.problems]
        for name in found.keys() - _SETTINGS:
            found[name][failed] = "" if name == "caution" else math.nan
        found["status"][failed] = [*self.study.problems.values()]
        return dict(found)

    def _screen(self, fields: Fields) -> Screen | None:
        if not self.study.is_screen:
            return None
        return screen_of(fields["log_b01"].astype(float), fields["statistic"].astype(float))

    def _all_fields(self) -> Fields:
        """Return all fields, with a screen's estimates after each decision."""
        fields = self._fields(_every_field)
        size, screen = len(self.study.labels), self._screen(fields)
        leading = {name: fields[name] for name in ("decision", "caution")}
        if screen is not None:
            leading |= {name: np.broadcast_to(x, size) for name, x in screen.fields().items()}
        return leading | fields | {"data": np.full(size, ", ".join(self.study.data), object)}


def _every_field(result: DataResult) -> dict[str, Any]:
    # A screen's estimates come from all its batches together.
    result.screen = None
    fields = result.to_dict() | {"caution": cautions.brief(result)}
    if not np.ndim(result.log_b01):
        with suppress(AccuracyError):
            if ends := result.credible_intervals().get(result.effect_name):
                fields["credible_low"], fields["credible_high"] = ends
    return fields


def _posterior_null(result: DataResult, odds: float) -> str:
    return numerals.from_log(-np.logaddexp(0, math.log(odds) - result.log_b01))


def _extras(result: DataResult) -> dict[str, str]:
    """Return as JSON what is no single number or text."""
    samples = [
        {name: x if isinstance(x, str) else _finite(x) for name, x in sample._asdict().items()}
        for sample in result.descriptives
    ]
    extras = {"descriptives": json.dumps(samples)}
    if result.has_regions:
        regions = {name: [[*map(_finite, x)] for x in at] for name, at in result.regions().items()}
        extras["regions"] = json.dumps(regions)
    return extras


def _finite(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None


def _written(fields: Fields, name: str, text: Callable[[str], str], none: str) -> Iterator[str]:
    """Yield a field's values with all their digits, and `none` for those that are not finite."""
    for place, value in enumerate(fields[name].tolist()):
        if isinstance(value, str):
            yield text(value)
        elif value is None or not math.isfinite(value):
            yield none
        elif name == "error_probability" and value < 1e-300:
            yield numerals.from_log(fields["log_error_probability"][place], 10)
        else:
            yield repr(value).lower()


def _inert(text: str) -> str:
    """Keep a spreadsheet from running a label as a formula, or changing it to a date or number."""
    return "'" + text if _ALTERED_BY_SPREADSHEETS.match(text) else text

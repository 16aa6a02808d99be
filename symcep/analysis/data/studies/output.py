"""A study as text, strict JSON or CSV."""

import csv
import json
import math
import re
from collections.abc import Callable
from io import StringIO
from typing import Any

import numpy as np

from symcep.analysis.data import numerals
from symcep.analysis.data.display import cautions, terminal, wording
from symcep.analysis.data.display.batches import Tests, shown_fields
from symcep.analysis.data.presentation import DataResult
from symcep.analysis.data.screens import Screen, screen_of
from symcep.analysis.data.studies.study import FileAnalysis

Record = dict[str, Any]

# These say what was asked, so they stand even where the layout leaves no result.
_SETTINGS = ("test", "alternative", "prior", "prior_odds10", "loss_ratio", "effect_name")
_ALTERED_BY_SPREADSHEETS = re.compile(
    r"""[-=+@\t\r]
    | (0\d+ | \d+e\d+ | \d{16,} | \d{1,2}[-/]\d{1,2})$
    | (jan|feb|mar|march|apr|april|may|jun|jul|aug|sep|sept|oct|nov|dec)-?\d{1,2}$""",
    re.VERBOSE | re.IGNORECASE,
)


def source_rows(study: FileAnalysis, posterior_odds: float | None = None) -> list[wording.Row]:
    """Return the rows that a study adds to its result's summary."""
    dropped = sum(int(np.sum(batch.result.dropped.number)) for batch in study.batches)
    unit = study.batches[0].result.dropped.unit
    counted = f"{dropped} {unit}{'s' * (dropped != 1)} with a missing value"
    rows: list[wording.Row] = [
        ("Data", study.data),
        ("Dropped", counted + ", over all tests" * bool(study.keys) if dropped else "nothing"),
    ]
    if posterior_odds is not None and not study.keys:
        log_odds = math.log(posterior_odds) - study.batches[0].result.log_b01
        posterior = numerals.from_log(-np.logaddexp(0, log_odds))
        odds = f"at prior odds of {numerals.setting(posterior_odds)} to 1 for H1"
        rows.append(("Pr(H0 | data)", f"{posterior} {odds} (not this test's error probability)"))
    return rows


def as_text(study: FileAnalysis, posterior_odds: float | None = None) -> str:
    """Return a single test's summary, or a line for each test of a screening."""
    first, source = study.batches[0].result, source_rows(study, posterior_odds)
    if not study.keys:
        return terminal.text(wording.summary(first, source))
    return terminal.text(tests_of(study, posterior_odds).summary(source))


def tests_of(study: FileAnalysis, posterior_odds: float | None = None) -> Tests:
    """Return the tests of a screen."""
    found = _records(study, posterior_odds, shown_fields)
    fields = {name: np.array([record[name] for record in found], object) for name in found[0]}
    fields["log_b01"] = fields["log_b01"].astype(float)
    first, label = study.batches[0].result, study.labels.__getitem__
    return Tests(first, study.keys, label, fields, _screen(found), "--posterior-odds 0.02")


def as_json(study: FileAnalysis, posterior_odds: float | None = None) -> str:
    """Return one object, or a list of them for a screening. What is not finite is null."""
    objects = []
    for labels, record in zip(study.labels, _full_records(study, posterior_odds), strict=True):
        tokens = {"by": json.dumps(dict(zip(study.keys, labels, strict=True)))} if labels else {}
        for name, value in record.items():
            tokens[name] = json.dumps(value) if isinstance(value, str) else _number(record, name)
        if not study.keys:
            regions = study.batches[0].result.regions()
            tokens["regions"] = json.dumps(
                {
                    decision: [
                        [end if math.isfinite(end) else None for end in span] for span in spans
                    ]
                    for decision, spans in regions.items()
                }
            )
        members = (f'"{name}": {token or "null"}' for name, token in tokens.items())
        objects.append("{" + ", ".join(members) + "}")
    return "[\n" + ",\n".join(objects) + "\n]" if study.keys else objects[0]


def as_csv(study: FileAnalysis, posterior_odds: float | None = None) -> str:
    """Return a header and a row for each test."""
    found, buffer = _full_records(study, posterior_odds), StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    keys = [f"by_{key}" if key in found[0] else key for key in study.keys]
    writer.writerow([*map(_inert, keys), *found[0]])
    for labels, record in zip(study.labels, found, strict=True):
        cells = (
            _inert(value) if isinstance(value, str) else _number(record, name)
            for name, value in record.items()
        )
        writer.writerow([*map(_inert, labels), *cells])
    return buffer.getvalue().removesuffix("\n")


def _all_fields(result: DataResult) -> Record:
    # A screen's estimates come from all its batches together.
    result.screen = None
    fields = result.to_dict()
    return {"decision": fields["decision"], "caution": cautions.brief(result)} | fields


def _records(
    study: FileAnalysis,
    posterior_odds: float | None,
    chosen: Callable[[DataResult], Record],
) -> list[Record]:
    """Return each test's fields, in the order of `study.labels`."""
    found: dict[int, Record] = {}
    for result, places in study.batches:
        fields = chosen(result)
        if posterior_odds is not None:
            fields["posterior_null"] = result.posterior_null(posterior_odds)
        fields["dropped"] = result.dropped.number
        columns = [np.ravel(values).tolist() for values in fields.values()]
        for place, row in zip(places.ravel().tolist(), zip(*columns, strict=True), strict=True):
            found[place] = dict(zip(fields, row, strict=True), data=study.data)
    for place, problem in study.problems.items():
        blank = {name: math.nan for name in found[place] if name not in (*_SETTINGS, "data")}
        found[place] |= blank | {"status": problem, "caution": ""}
    return [found[place] for place in range(len(found))]


def _screen(records: list[Record]) -> Screen | None:
    return screen_of(*np.array([(x["log_b01"], x["statistic"]) for x in records], float).T)


def _full_records(study: FileAnalysis, posterior_odds: float | None) -> list[Record]:
    """Return all fields, with a screen's estimates after each decision."""
    found = _records(study, posterior_odds, _all_fields)
    if (screen := _screen(found)) is None:
        return found
    columns = {name: np.broadcast_to(x, len(found)).tolist() for name, x in screen.fields().items()}
    return [
        {"decision": None, "caution": None}
        | {name: columns[name][place] for name in columns}
        | record
        for place, record in enumerate(found)
    ]


def _number(record: Record, name: str) -> str:
    """Return a number with all its digits, or nothing if it is not finite."""
    value = record[name]
    if value is None or not math.isfinite(value):
        return ""
    if name == "error_probability" and value < 1e-300:
        return numerals.from_log(record["log_error_probability"], 10)
    return repr(value)


def _inert(text: str) -> str:
    """Keep a spreadsheet from running a label as a formula, or changing it to a date or number."""
    return "'" + text if _ALTERED_BY_SPREADSHEETS.match(text) else text

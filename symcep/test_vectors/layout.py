"""Test vectors as CSV and as JSON."""

import csv
import io
import json
from collections.abc import Sequence

from symcep import __version__
from symcep.emit.documents.declaration import declaration
from symcep.emit.documents.formats import write
from symcep.emit.documents.typesetter import Page
from symcep.files import BANNER
from symcep.symbolic.vectors.record import AnyRecord
from symcep.test_vectors.doubles import as_argument
from symcep.test_vectors.values import TestVector
from symcep.text import printable

_COLUMNS = ("quantity", "at", "value", "double", "proved", "note")
_MEANINGS = {
    "log_b01": "log B at the statistic `at`, where B = m0/m1 is the Bayes factor for H0",
    "log_m0": "the log density, or log probability, of the statistic `at` under H0",
    "log_m1": "the same under H1",
    "pvalue": "P0(B <= the value of B at the statistic `at`)",
    "error_probability": "what the test reports at the statistic `at`; nan if it does not decide",
    "cdf0": "F0(at) = P0(B <= at)",
    "cdf1": "F1(at) = P1(B <= at)",
    "psi": "the b at which F0(b) = 1 - F1(at)",
    "r": "the test rejects H0 when B <= r; -inf if it never does",
    "a": "the test accepts H0 when B >= a; inf if it never does",
    "c": "the b at which F0(b) = 1 - F1(b)",
}


def as_csv(record: AnyRecord, vectors: Sequence[TestVector]) -> str:
    keywords = (parameter.keyword for parameter in record.parameters)
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow([*(name + "_" * (name in _COLUMNS) for name in keywords), *_COLUMNS])
    for x in (x for x in vectors if x.value is not None):
        inputs = *x.design.values(), x.request.quantity, x.request.at or ""
        outputs = x.value, repr(x.double), str(x.proved).lower(), x.note
        writer.writerow([*map(as_argument, inputs), *outputs])
    return out.getvalue()


def as_json(record: AnyRecord, source: str, digits: int, vectors: Sequence[TestVector]) -> str:
    """Numbers are strings, since JSON has no infinity, and its readers would round long ones."""
    blocks = declaration(record, Page(record, flat=True))
    definition = write("text", title=record.title, name=record.name, blocks=blocks)
    used = {x.request.quantity for x in vectors}
    contents = {
        "model": {
            "name": record.name,
            "title": record.title,
            "citation": record.citation,
            "statistic": [component.symbol.name for component in record.components],
            "parameters": [parameter.keyword for parameter in record.parameters],
            "definition": printable(definition, "ascii"),
            "source": source,
        },
        "digits": digits,
        "quantities": {name: meaning for name, meaning in _MEANINGS.items() if name in used},
        "vectors": [_entry(x) for x in vectors if x.value is not None],
        "omitted": [_entry(x) for x in vectors if x.value is None],
    }
    # On the first line, the banner marks the file as one that may be written over.
    banner = json.dumps(f"{BANNER} {__version__}")
    return f'{{"generator": {banner},{json.dumps(contents, indent=1)[1:]}\n'


def _entry(x: TestVector) -> dict[str, object]:
    inputs = {"design": x.design, **x.request._asdict()}
    outputs = {"value": x.value, "double": repr(x.double), "proved": x.proved}
    return {**inputs, **({} if x.value is None else outputs), "note": x.note}

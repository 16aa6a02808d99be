"""Figures that were computed independently of symcep."""

import csv
from pathlib import Path


def rows(table):
    """The rows of `table`.csv as dicts, each with its design under "design" as exact text."""
    with (Path(__file__).parent / f"{table}.csv").open(encoding="utf-8", newline="") as file:
        found = list(csv.DictReader(file))
    for row in found:
        row["design"] = dict(pair.split("=") for pair in row["params"].split(";") if pair)
    return found

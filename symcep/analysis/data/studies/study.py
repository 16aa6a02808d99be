"""Running a test on the columns of a file."""

from collections.abc import Mapping

import numpy as np

from symcep.analysis.data.numerals import counted
from symcep.analysis.data.reading import Source
from symcep.analysis.data.studies import frequencies
from symcep.analysis.data.studies.categories import run_on_categories
from symcep.analysis.data.studies.columns import Columns, check_roles, read_columns
from symcep.analysis.data.studies.findings import FileAnalysis
from symcep.analysis.data.studies.formulas import run_formula
from symcep.analysis.data.studies.procedures import Procedure
from symcep.analysis.data.studies.rows import run_on_rows
from symcep.analysis.data.studies.samples import run_on_samples
from symcep.analysis.data.tables.collector import DataTable

_RUNS = {
    "samples": run_on_samples,
    "categories": run_on_categories,
    "rows": run_on_rows,
    "formula": run_formula,
}


def run_study(
    procedure: Procedure, source: Source, columns: Columns, settings: Mapping[str, object]
) -> FileAnalysis:
    """Read the file and run the test, once for each outcome."""
    keywords = procedure.keywords(settings)
    check_roles(procedure, columns)
    if columns.outcomes_in_rows:
        procedure = procedure._replace(form="rows")
    table = _where(read_columns(procedure, source, columns), columns)
    notes = [f"where {name} is {wanted}" for name, wanted in columns.where.items()]
    if source.skip:
        notes.append(f"skipping {counted(source.skip, 'row')} under the header")
    if columns.count and (columns.value or columns.formula):
        notes.append(f"counted by {table.columns['count'][0]}")
    if columns.tabulates(procedure):
        table, columns, margins = frequencies.cells(procedure, table, columns, source.all_rows)
        notes += [f"without the margin {margin!r}" for margin in margins]
    elif columns.count:
        table = frequencies.weighted(procedure, table)
    found = _RUNS[procedure.form](procedure, table, columns, keywords)
    return found._replace(data=found.data + notes)


def _where(table: DataTable, columns: Columns) -> DataTable:
    if not columns.where:
        return table
    kept = np.ones(table.size, bool)
    for number, wanted in enumerate(columns.where.values()):
        labels = table.labels[table.columns[f"where {number}"][0]]
        kept &= labels.codes == labels.find(wanted)
    if not kept.any():
        raise ValueError("no row meets every --where")
    return table.at(kept)

"""Reading the wanted columns of a text file, a workbook or a statistical package's data set."""

from symcep.analysis.data.tables.collector import DataTable
from symcep.analysis.data.tables.datasets import DATASETS, read_dataset
from symcep.analysis.data.tables.header import Roles, Wanted
from symcep.analysis.data.tables.source import Source
from symcep.analysis.data.tables.text import read_text
from symcep.analysis.data.tables.workbook import WORKBOOKS, read_workbook

__all__ = ["Source", "read_table", "read_wanted"]


def read_table(source: Source, numbers: Roles, labels: Roles) -> DataTable:
    """Read columns of numbers and of labels, each asked for by name under a role."""
    return read_wanted(source, Wanted(numbers, labels))


def read_wanted(source: Source, wanted: Wanted) -> DataTable:
    """Read the wanted columns. The file's name tells its format."""
    if source.sheet is not None and source.suffix not in WORKBOOKS:
        raise ValueError(f"--sheet is for workbooks, and {source.name} is none")
    readers = dict.fromkeys(WORKBOOKS, read_workbook) | dict.fromkeys(DATASETS, read_dataset)
    try:
        return readers.get(source.suffix, read_text)(source, wanted).finish()
    except FileNotFoundError:
        raise ValueError(f"there is no file {source.name}") from None
    except OSError as error:
        raise ValueError(f"{source.name} cannot be read: {error.strerror or error}") from None

"""Reading a table from an SPSS, Stata, SAS or Parquet file, with the `files` extra."""

from collections.abc import Callable, Mapping
from importlib import import_module
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from symcep.analysis.data.tables.cells import cell_texts
from symcep.analysis.data.tables.collector import BLOCK_ROWS, Collector
from symcep.analysis.data.tables.header import Header, Wanted, column_places, find_header
from symcep.analysis.data.tables.source import Source

_READSTAT = {".sav": "sav", ".zsav": "sav", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
DATASETS = (*_READSTAT, ".parquet", ".pq")


class _Column(NamedTuple):
    """A column's values, with None where one is missing, and the labels of its codes."""

    values: list[Any]
    value_labels: Mapping[Any, str]


def read_dataset(source: Source, wanted: Wanted) -> Collector:
    """Load the wanted columns, and collect them as the rows of a text file are."""

    def needed(names: list[str]) -> list[str]:
        if wanted.rest:
            return names
        places = column_places(find_header([Header(0, names, ",")], wanted.names), wanted.roles)
        return [names[i] for i in sorted({*chain(*places.values()), *[0] * bool(wanted.first)})]

    Path(source.path).stat()
    columns = (_readstat if source.suffix in _READSTAT else _parquet)(source, needed)
    collector = Collector(Header(0, [name.strip() for name in columns], ","), wanted, source)
    mark = source.decimal or "."
    for place, (_, labels) in enumerate(columns.values()):
        if labels:
            codes = cell_texts([*labels], mark)
            collector.value_labels[place] = dict(zip(codes, labels.values(), strict=True))
    for first in range(0, max(len(column.values) for column in columns.values()), BLOCK_ROWS):
        texts = (cell_texts(x.values[first : first + BLOCK_ROWS], mark) for x in columns.values())
        collector.add_rows([*map(list, zip(*texts, strict=True))])
    return collector


def _library(name: str, source: Source) -> ModuleType:
    try:
        return import_module(name)
    except ImportError:
        raise ValueError(
            f"reading {source.suffix} files needs {name.partition('.')[0]}; install the files "
            'extra, as in pip install "symcep[files]"'
        ) from None


def _readstat(source: Source, needed: Callable[[list[str]], list[str]]) -> dict[str, _Column]:
    """Load through pyreadstat, which gives None for the codes that the file declares missing."""
    library = _library("pyreadstat", source)
    read = getattr(library, f"read_{_READSTAT[source.suffix]}")
    options = {"encoding": source.encoding, "output_format": "dict"}
    try:
        names = needed(read(source.path, metadataonly=True, **options)[1].column_names)
        values, about = read(source.path, usecols=names, **options)
    except (library.ReadstatError, library.PyreadstatError, UnicodeError) as error:
        raise ValueError(f"{source.name} cannot be read as {source.suffix}: {error}") from None
    return {
        name: _Column(
            _widened(values[name]) if kind == "float" else list(values[name]),
            about.variable_value_labels.get(name, {}),
        )
        for name, kind in about.readstat_variable_types.items()
    }


def _parquet(source: Source, needed: Callable[[list[str]], list[str]]) -> dict[str, _Column]:
    arrow, parquet = _library("pyarrow", source), _library("pyarrow.parquet", source)
    try:
        with open(source.path, "rb") as file:
            stored = parquet.ParquetFile(file)
            # pandas stores an index that has no name as a column of this name.
            names = [x for x in stored.schema_arrow.names if not x.startswith("__index_level_")]
            table = stored.read(needed(names))
    except arrow.ArrowException as error:
        raise ValueError(f"{source.name} cannot be read as Parquet: {error}") from None
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        values = column.to_pylist()
        categories = {*values} - {None} if arrow.types.is_dictionary(column.type) else ()
        columns[name] = _Column(
            _widened(values) if arrow.types.is_float32(column.type) else values,
            {category: str(category) for category in categories},
        )
    return columns


def _widened(values: list[Any]) -> list[float]:
    """Return single-precision numbers as they were typed: 4.1, and not 4.099999904632568."""
    return [*map(float, np.array(values, np.float32).astype(str))]

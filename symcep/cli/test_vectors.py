"""`symcep test-vectors`: files of exact inputs and outputs, for testing other software."""

import tokenize
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated

import typer

from symcep import catalogue
from symcep.cli.arguments import ModelArgument, progress_bar, settings
from symcep.files import is_generated, write_files
from symcep.workers import cores

_MOST_DESIGNS = 1000


def command(
    model: ModelArgument,
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME=VALUES]...",
            help="Lists of designs, as for a table; by default, the example and its extremes.",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where to write.")] = Path(),
    digits: Annotated[int, typer.Option(metavar="D", help="Significant digits.")] = 25,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Processes to use; by default, all cores."),
    ] = None,
) -> None:
    """Write exact inputs and correctly rounded outputs as CSV and JSON, to test other software."""
    from symcep.cli.table_rows import ValueTable
    from symcep.derivation import derive
    from symcep.loading import is_path
    from symcep.test_vectors import build
    from symcep.test_vectors.layout import as_csv, as_json

    given, record = settings(words), derive(model).record
    grid = ValueTable.read(record, (), given, None, digits).grid
    if (count := prod(map(len, grid.values()))) > _MOST_DESIGNS:
        raise ValueError(f"these lists make {count:,} designs; the most is {_MOST_DESIGNS:,}")
    designs = [dict(zip(grid, row, strict=True)) for row in product(*grid.values())]
    table, described = (out / f"{record.name}_vectors.{suffix}" for suffix in ("csv", "json"))
    _require_free(table, described)
    with tokenize.open(model if is_path(model) else catalogue.FOLDER / f"{model}.py") as file:
        source = file.read()
    with progress_bar("test vectors") as progress:
        vectors = build(record, designs if given else None, digits, progress, jobs or cores())
    kept = [vector for vector in vectors if vector.value is not None]
    if not kept:
        raise ValueError(vectors[0].note)
    write_files({table: as_csv(record, kept), described: as_json(record, source, digits, vectors)})
    print(table, described, sep="\n")
    summary = f"{len(kept)} values, of which {sum(vector.proved for vector in kept)} are proved"
    if omitted := len(vectors) - len(kept):
        summary += f"; {omitted} more were refused, for reasons that {described.name} gives"
    typer.echo(summary, err=True)


def _require_free(table: Path, described: Path) -> None:
    """Only an earlier pair is written over. The JSON file vouches for the CSV file beside it."""
    if table.parent.exists() and not table.parent.is_dir():
        raise ValueError(f"{table.parent} is a file; give --out a folder")
    if described.is_file() and is_generated(described):
        return
    for path in filter(Path.exists, (table, described)):
        raise ValueError(
            f"{path} exists and symcep did not generate it, so nothing was written; "
            "choose another folder with --out"
        )

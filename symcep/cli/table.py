"""`symcep table`: quantities over lists and ranges of designs."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from symcep.cli.arguments import ModelArgument, progress_bar, settings
from symcep.files import write_files

_SUFFIXES = {".md": "markdown", ".tex": "latex"}


def command(
    model: ModelArgument,
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="QUANTITY... [NAME=VALUES]...",
            help="Quantities, then lists such as n=2,5,10:100:10 (a range includes its end).",
        ),
    ],
    at: Annotated[
        str | None,
        typer.Option(
            metavar="VALUES",
            help="The statistics, b's or probabilities to take them at. Spaces part vectors, as "
            "in '12,6 0:17,8'.",
        ),
    ] = None,
    digits: Annotated[int, typer.Option(metavar="D", help="Significant digits.")] = 6,
    certify: Annotated[
        bool, typer.Option("--certify", help="Prove each value, and add its bounds.")
    ] = False,
    form: Annotated[
        str | None,
        typer.Option("--format", metavar="FORMAT", help="csv (the default), markdown or latex."),
    ] = None,
    across: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Make it two-way, with this input across the top."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here once the table is whole.")
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Processes to use; by default, all cores."),
    ] = None,
) -> None:
    """Tabulate quantities, with every digit right."""
    from symcep.cli.table_layout import FORMATS, two_way
    from symcep.cli.table_rows import ValueTable, tabulate
    from symcep.derivation import derive

    form = (form or _SUFFIXES.get(out.suffix.lower() if out else "", "csv")).lower()
    if form not in FORMATS:
        raise ValueError(f"unknown format {form!r}; choose from {', '.join(FORMATS)}")
    quantities = list(dict.fromkeys(word for word in words if "=" not in word))
    if not quantities:
        raise ValueError("name at least one quantity, such as a or reject_cut")
    given = settings(word for word in words if "=" in word)
    if out is not None and out.is_dir():
        raise ValueError(f"{out} is a folder; give a file's name")
    if out is not None and out.exists() and Path(model).exists() and out.samefile(model):
        raise ValueError(f"{out} is the model file; write the table somewhere else")
    table = ValueTable.read(derive(model).record, quantities, given, at, digits, certify)
    header = [*table.inputs, *table.outputs]
    if across == "at" and table.points:
        across = header[len(given)]
    if across is not None and across not in table.inputs:
        raise ValueError(f"--across must name one of the inputs: {', '.join(table.inputs)}")
    with progress_bar("rows") as progress:
        computed = tabulate(table, progress, jobs)
    rows = [row.cells for row in computed]
    cells = [header, *map(list, rows)]
    text = FORMATS[form](two_way(header, rows, len(table.inputs), across) if across else cells)
    if out is None:
        sys.stdout.write(text)
    else:
        write_files({out: text})
    for note in dict.fromkeys(note for row in computed for note in row.notes):
        typer.echo(note, err=True)

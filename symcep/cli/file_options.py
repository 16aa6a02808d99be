"""The options that say how a file of data is read. They are the fields of `Source`."""

from typing import Annotated, Any

import typer


def option(metavar: str, help: str, *names: str) -> Any:
    """Declare an option that takes a value, and whose help names any default."""
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


Sheet = Annotated[str | None, option("NAME", "The sheet of a workbook.")]
Encoding = Annotated[str | None, option("NAME", "If not UTF-8, UTF-16 or Windows-1252.")]
Decimal = Annotated[str | None, option("MARK", "The decimal mark, if it is in doubt.")]
Missing = Annotated[list[str] | None, option("CODE", "Also means a missing value. Repeatable.")]
Skip = Annotated[int, option("ROWS", "Pass over this many rows under the header.")]
AllRows = Annotated[
    bool, typer.Option("--all-rows", help="Take rows that look like summaries to be data.")
]

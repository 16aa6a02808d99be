"""Arguments that several subcommands share."""

from collections.abc import Iterable
from typing import Annotated

import typer

ModelArgument = Annotated[
    str, typer.Argument(metavar="MODEL", help="A catalogue name or a model file.")
]
DesignArgument = Annotated[
    list[str] | None, typer.Argument(metavar="[NAME=VALUE]...", help="The design parameters.")
]


def settings(pairs: Iterable[str] | None) -> dict[str, str]:
    """Read NAME=VALUE words, keeping each value as the text that was typed."""
    found: dict[str, str] = {}
    for pair in pairs or ():
        name, _, value = (part.strip() for part in pair.partition("="))
        if not name or not value:
            raise ValueError(f"expected NAME=VALUE, such as n=20, but got {pair!r}")
        if name in found:
            raise ValueError(f"{name} is given twice")
        found[name] = value
    return found

"""Arguments that several subcommands share."""

import sys
from collections.abc import Callable, Iterable
from typing import Annotated

import typer

ModelArgument = Annotated[
    str, typer.Argument(metavar="MODEL", help="A catalogue name or a model file.")
]
DesignArgument = Annotated[
    list[str] | None, typer.Argument(metavar="[NAME=VALUE]...", help="The design parameters.")
]


def progress_of(model: str) -> Callable[[str], None] | None:
    """What shows each stage of the work on a model, if someone is there to see it."""

    def report(stage: str) -> None:
        print(f"{model}: {stage}", file=sys.stderr, flush=True)

    return report if sys.stderr.isatty() else None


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

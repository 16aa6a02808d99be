"""`symcep show`: a derivation in the terminal."""

from typing import Annotated

import typer

from symcep.cli.arguments import ModelArgument, progress_of, settings


def command(
    model: ModelArgument,
    fixed: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME=VALUE]...", help="Design parameters to fix."),
    ] = None,
) -> None:
    """Print a model's derivation, its test and a table of critical values."""
    from symcep.derivation import derive

    derivation = derive(model, fixed=settings(fixed), progress=progress_of(model))
    print(derivation.document("text"), end="")

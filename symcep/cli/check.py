"""`symcep check`: the evidence that a derivation and its generated code are right."""

import sys
from typing import Annotated

import typer

from symcep import catalogue
from symcep.cli.arguments import settings

_MOST_DRAWS, _MOST_DESIGNS = 10**7, 10**4


def command(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="MODEL... [NAME=VALUE]...",
            help="Catalogue names or model files, then a design to use in place of the example.",
        ),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Check the whole catalogue.")] = False,
    accuracy: Annotated[
        bool, typer.Option("--accuracy", help="Only compare the generated code with exact values.")
    ] = False,
    designs: Annotated[
        int, typer.Option(min=0, max=_MOST_DESIGNS, help="Random designs to compare at.")
    ] = 2,
    draws: Annotated[
        int, typer.Option(min=100, max=_MOST_DRAWS, help="Simulated trials for each hypothesis.")
    ] = 20_000,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the random inputs and trials.")] = 0,
    patience: Annotated[
        float, typer.Option(min=0.01, max=3600, help="Seconds allowed for one comparison.")
    ] = 2,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Processes for --accuracy; by default, all cores."),
    ] = None,
) -> None:
    """Check a derivation, its generated code and its error rates. A failure gives status 1."""
    from symcep.loading import load_model
    from symcep.symbolic.engine import derive_record
    from symcep.verify.report import CheckReport
    from symcep.workers import cores

    design = settings(word for word in words or () if _is_setting(word))
    models = [word for word in words or () if not _is_setting(word)]
    if everything == bool(models):
        raise ValueError("give one or more models, or --all")
    files = [_file(model) for model in models or catalogue.names()]
    report = CheckReport(design, designs, draws, seed, patience, jobs or cores())
    records = (derive_record(load_model(file)) for file in files)
    for line in report.accuracy(list(records)) if accuracy else report.everything(records):
        # A redirected stream may have a legacy encoding, which lacks the mathematics.
        sys.stdout.buffer.write(f"{line}\n".encode())
        sys.stdout.buffer.flush()
    if report.failures:
        raise typer.Exit(1)


def _is_setting(word: str) -> bool:
    return "=" in word and not word.endswith(".py")


def _file(model: str) -> str:
    from symcep.loading import is_path

    return model if is_path(model) else str(catalogue.FOLDER / f"{catalogue.require(model)}.py")

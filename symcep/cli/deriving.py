"""`symcep derive`: from models to generated modules and documents."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from symcep import catalogue
from symcep.cli.arguments import progress_of, settings
from symcep.files import write_generated
from symcep.workers import cores, mapped

Files = dict[str, str | bytes]


def command(
    models: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="MODEL... [NAME=VALUE]...",
            help="Catalogue names or model files, and design parameters to fix in each.",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("generated"),
    everything: Annotated[bool, typer.Option("--all", help="The whole catalogue.")] = False,
    standalone: Annotated[
        bool, typer.Option("--standalone", help="A module that needs only NumPy and SciPy.")
    ] = False,
    pdf: Annotated[bool, typer.Option("--pdf", help="Also compile the document.")] = False,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", help="latex (the default), fragment or markdown. Repeatable."),
    ] = None,
) -> None:
    """Derive and check each model, and write its NumPy module and its document."""
    pairs = [word for word in models or () if "=" in word and not word.endswith(".py")]
    given = (word for word in models or () if word not in pairs)
    names = list(dict.fromkeys([*given, *(catalogue.names() if everything else ())]))
    if not names:
        raise ValueError("give a model file or a catalogue name, or --all")
    contents: dict[Path, str | bytes] = {}
    work = partial(
        _files, fixed=settings(pairs), standalone=standalone, formats=formats or ["latex"], pdf=pdf
    )
    with mapped(work, names, cores()) as derived:
        for name, files in zip(names, derived, strict=True):
            if clash := next((file for file in files if out / file in contents), None):
                raise ValueError(
                    f"{name} and an earlier model would both write {clash}; rename one"
                )
            contents |= {out / file: content for file, content in files.items()}
    write_generated(contents)
    for path in contents:
        print(path)


def _files(
    name: str, fixed: dict[str, str], standalone: bool, formats: list[str], pdf: bool
) -> Files:
    from symcep.derivation import derive

    derivation = derive(name, fixed=fixed, progress=progress_of(name))
    return derivation.files(standalone=standalone, formats=formats, pdf=pdf)

"""`symcep handbook`: the theory and the whole catalogue in one PDF."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from symcep.files import write_generated


def command(
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="A .pdf, or a .tex for the source alone.")
    ] = Path("handbook.pdf"),
) -> None:
    """Build the handbook: the theory, every catalogue model, and the paper's tables recomputed."""
    from symcep.emit import pdf
    from symcep.handbook import handbook

    if out.suffix == ".tex":
        write_generated({out: handbook()})
    elif out.suffix == ".pdf":
        print(f"Typesetting with {pdf.engine()}; this takes half a minute or so.", file=sys.stderr)
        write_generated({out: pdf.compile_pdf(handbook())})
    else:
        raise ValueError(f"--out needs a name that ends in .pdf or .tex, not {str(out)!r}")
    print(out)

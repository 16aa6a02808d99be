"""`symcep value`: one number, with every digit right."""

from typing import Annotated

import typer

from symcep.cli.arguments import DesignArgument, ModelArgument, settings

_LONGEST_NOTE = 120


def command(
    model: ModelArgument,
    quantity: Annotated[
        str,
        typer.Argument(
            metavar="QUANTITY", help="Such as log_b01, cdf0, psi, r, a, c or reject_cut."
        ),
    ],
    design: DesignArgument = None,
    at: Annotated[
        str | None,
        typer.Option(
            metavar="X",
            help="The statistic, b or probability to take it at. A vector is 12,6 and a table "
            "'1,2;3,4'.",
        ),
    ] = None,
    digits: Annotated[int, typer.Option(metavar="D", help="Significant digits.")] = 15,
    fraction: Annotated[
        bool, typer.Option("--fraction", help="Print a rational value as a fraction.")
    ] = False,
    certify: Annotated[
        bool, typer.Option("--certify", help="Print proven bounds, and what they take as given.")
    ] = False,
) -> None:
    """Print a quantity to any number of digits. 0.1, 1/3 and 1e-30 are read exactly."""
    from symcep.derivation import derive
    from symcep.precise import problem_of
    from symcep.values import settled_values

    if fraction and certify:
        raise ValueError("give --fraction or --certify, not both")
    given = settings(design)
    request = derive(model).record, [(quantity, at)], given
    if certify:
        from symcep.precise.certify import enclose

        (enclosure,) = enclose(problem_of(*request), digits)
        print(enclosure, flush=True)
        typer.echo("\n".join(enclosure.notes()), err=True)
        return
    (value,) = settled_values(*request, digits)
    if fraction and value.exact is None:
        raise ValueError(f"{quantity} is not known to be a fraction here; leave out --fraction")
    print(value.fraction if fraction else value.text)
    if not fraction and value.rounded_fraction and len(value.fraction) <= _LONGEST_NOTE:
        typer.echo(f"exactly {value.fraction}", err=True)

"""Subcommands that design a sequential test and run it."""

from typing import Annotated

import typer

from symcep.cli.analyses import (
    Effect,
    Json,
    LossRatio,
    Plot,
    PriorOdds,
    Size,
    analyse,
    read_design,
    show,
)
from symcep.cli.arguments import DesignArgument, ModelArgument

MaxN = Annotated[int, typer.Option(help="The size at which the study ends at the latest.")]
StopBelow = Annotated[float, typer.Option(help="Stop once B is at most this.")]
StopAbove = Annotated[float, typer.Option(help="Stop once B is at least this.")]
Every = Annotated[int, typer.Option(help="The number of observations between looks.")]
First = Annotated[int | None, typer.Option(help="The size at the first look.")]


def sequential(
    model: ModelArgument,
    max_n: MaxN,
    design: DesignArgument = None,
    stop_below: StopBelow = 0.1,
    stop_above: StopAbove = 10,
    every: Every = 1,
    first: First = None,
    effect: Effect = None,
    size: Size = "n",
    prior_odds10: PriorOdds = 1,
    loss_ratio: LossRatio = 1,
    as_json: Json = False,
) -> None:
    """Design a sequential test: its r and a, its chances and its mean size."""
    found = analyse(
        "sequential",
        model,
        read_design(design),
        max_n=max_n,
        stop_below=stop_below,
        stop_above=stop_above,
        every=every,
        first=first,
        size=size,
        prior_odds10=prior_odds10,
        loss_ratio=loss_ratio,
        effect=effect,
    )
    show(found, as_json)


def monitor(
    model: ModelArgument,
    file: Annotated[
        str, typer.Argument(help="A table with a row per observation, or - for stdin.")
    ],
    value: Annotated[str, typer.Option(metavar="COL", help="The column of observations.")],
    max_n: MaxN,
    design: DesignArgument = None,
    popmean: Annotated[float, typer.Option(help="Subtracted from each observation.")] = 0,
    sigma: Annotated[
        float | None, typer.Option(help="Then each is divided by this known standard deviation.")
    ] = None,
    stop_below: StopBelow = 0.1,
    stop_above: StopAbove = 10,
    every: Every = 1,
    first: First = None,
    size: Size = "n",
    prior_odds10: PriorOdds = 1,
    loss_ratio: LossRatio = 1,
    sheet: Annotated[str | None, typer.Option(help="The workbook's sheet.")] = None,
    encoding: Annotated[str, typer.Option(help="The text file's encoding.")] = "utf-8",
    decimal: Annotated[str | None, typer.Option(help="The decimal mark: . or ,")] = None,
    all_rows: Annotated[
        bool, typer.Option("--all-rows", help="Take rows that look like summaries to be data.")
    ] = False,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Run a sequential test on the observations so far, in the order of the rows."""
    from symcep.analysis.data.reading import Source, read_table

    run = analyse(
        "sequential",
        model,
        read_design(design),
        max_n=max_n,
        stop_below=stop_below,
        stop_above=stop_above,
        every=every,
        first=first,
        size=size,
        prior_odds10=prior_odds10,
        loss_ratio=loss_ratio,
    ).monitor(popmean, sigma)
    table = read_table(Source(file, sheet, encoding, decimal, all_rows), {"value": [value]}, {})
    if len(table.numbers) != 1:
        raise ValueError(f"--value must name one column, but {value!r} names {len(table.numbers)}")
    (observations,) = table.numbers.values()
    if (missing := table.rows[observations != observations]).size:
        raise ValueError(f"row {missing[0]} has no value in column {value!r}")
    show(run.update(observations), as_json, plot)

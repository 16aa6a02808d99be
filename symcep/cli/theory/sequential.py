"""Subcommands that design a sequential test and run it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from symcep.cli.analyses import (
    Json,
    LossRatio,
    Plot,
    PriorOdds,
    Size,
    analyse,
    read_design,
    read_keywords,
    show,
)
from symcep.cli.arguments import DesignArgument, ModelArgument
from symcep.cli.file_options import AllRows, Decimal, Encoding, Missing, Sheet, Skip, option

if TYPE_CHECKING:
    from symcep.analysis.data.reading import Source
    from symcep.analysis.data.tables.collector import DataTable
    from symcep.runtime import Floats, Indices

_MAX_N = "The size at which the study ends at the latest."
StopBelow = Annotated[float, typer.Option(help="Stop once B is at most this.")]
StopAbove = Annotated[float, typer.Option(help="Stop once B is at least this.")]
Every = Annotated[int, typer.Option(help="The number of observations between looks.")]
First = Annotated[int | None, typer.Option(help="The size at the first look.")]
Level = Annotated[float | None, typer.Option(help="The largest error at which the test decides.")]


def _designed(model: str, words: list[str] | None, size: str, **options: object) -> Any:
    from symcep.analysis.theory.stopping.sampling import is_sequential_test

    design = read_keywords(words) if is_sequential_test(model) else read_design(words, size)
    return analyse("sequential", model, design, size=size, **options)


def sequential(
    model: ModelArgument,
    design: DesignArgument = None,
    max_n: Annotated[int | None, typer.Option(help=_MAX_N)] = None,
    stop_below: StopBelow = 0.1,
    stop_above: StopAbove = 10,
    every: Every = 1,
    first: First = None,
    effect: Annotated[
        str | None, typer.Option(help="The effect size, or two probabilities, as in 0.1,0.15.")
    ] = None,
    power: Annotated[
        float | None, typer.Option(help="Find the least --max-n with this chance of rejecting.")
    ] = None,
    level: Level = None,
    size: Size = "n",
    prior_odds10: PriorOdds = 1,
    loss_ratio: LossRatio = 1,
    as_json: Json = False,
) -> None:
    """Design a sequential test: its r and a, its chances and its mean size.

    MODEL may be a test on data, with its own keywords, as in ttest_ind alternative=greater.
    """
    truth = read_design([f"effect={effect}"], None, ["effect"])["effect"] if effect else None
    found = _designed(
        model,
        design,
        size,
        max_n=max_n,
        stop_below=stop_below,
        stop_above=stop_above,
        every=every,
        first=first,
        prior_odds10=prior_odds10,
        loss_ratio=loss_ratio,
        effect=truth,
        power=power,
        level=level,
    )
    show(found, as_json)


def monitor(
    model: ModelArgument,
    file: Annotated[
        str, typer.Argument(help="A table with a row per observation, or - for stdin.")
    ],
    value: Annotated[
        list[str], typer.Option(metavar="COL", help="The observations. Repeat it for two samples.")
    ],
    max_n: Annotated[int, typer.Option(help=_MAX_N)],
    design: DesignArgument = None,
    group: Annotated[
        str | None, typer.Option(metavar="COL", help="The sample of each row, in long form.")
    ] = None,
    levels: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="The two groups, in order; else sorted.")
    ] = None,
    success: Annotated[str | None, option("LABEL", "The value that counts as 1.")] = None,
    popmean: Annotated[float | None, option("X", "The mean under H0; else 0.")] = None,
    sigma: Annotated[
        float | None, typer.Option(help="For a z-test, the known standard deviation.")
    ] = None,
    stop_below: StopBelow = 0.1,
    stop_above: StopAbove = 10,
    every: Every = 1,
    first: First = None,
    level: Level = None,
    size: Size = "n",
    prior_odds10: PriorOdds = 1,
    loss_ratio: LossRatio = 1,
    sheet: Sheet = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    missing: Missing = None,
    skip: Skip = 0,
    all_rows: AllRows = False,
    table: Annotated[bool, typer.Option("--table", help="Print B at each look as well.")] = False,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Run a sequential test on the observations so far, in the order of the rows."""
    from symcep.analysis.data.reading import Source

    if levels and not group:
        raise ValueError("--levels needs --group")
    run = _designed(
        model,
        design,
        size,
        max_n=max_n,
        stop_below=stop_below,
        stop_above=stop_above,
        every=every,
        first=first,
        prior_odds10=prior_odds10,
        loss_ratio=loss_ratio,
        level=level,
    ).monitor(popmean, sigma)
    if group and run.paired:
        raise ValueError("a paired test takes its pairs from two columns; repeat --value")
    source = Source(file, sheet, encoding, decimal, all_rows, missing or (), skip)
    data = _read(source, value, group, success)
    show(
        run.update(*(_by_group(data, levels) if group else _by_column(data, run.paired))),
        as_json,
        plot,
    )
    if table and not as_json:
        print(f"\n{run.table()}")


def _read(
    source: "Source", value: list[str], group: str | None, success: str | None
) -> "DataTable":
    from symcep.analysis.data.reading import read_table
    from symcep.analysis.data.studies.procedures import procedure_for
    from symcep.analysis.data.studies.successes import with_indicators

    values, groups = {"value": value}, {"group": [group] if group else []}
    data = (
        read_table(source, {}, values | groups) if success else read_table(source, values, groups)
    )
    for labels in data.labels.values():
        labels.require_distinct()
    return with_indicators(procedure_for("binomtest"), data, success, {})[0]


def _by_column(data: "DataTable", paired: bool) -> list["Floats"]:
    """One or two columns. Of two, one may end early, as its sample is behind."""
    import numpy as np

    columns = data.columns["value"]
    if len(columns) > 2:
        raise ValueError(f"--value must name one column or two, but names {len(columns)}")
    if len(columns) == 1:
        return [_complete(data, columns[0], np.arange(data.size))]
    ends = [np.flatnonzero(~np.isnan(data.numbers[x])).max(initial=-1) + 1 for x in columns]
    if paired:
        ends = [min(ends)] * 2
    return [_complete(data, x, np.arange(end)) for x, end in zip(columns, ends, strict=True)]


def _by_group(data: "DataTable", levels: Sequence[str] | None) -> list["Floats"]:
    import numpy as np

    from symcep.analysis.data.studies.layouts import found_levels, named_levels

    labels, (column, *others) = data.labels[data.columns["group"][0]], data.columns["value"]
    if others:
        raise ValueError("with --group, --value must name one column")
    if (unnamed := data.rows[labels.missing()]).size:
        raise ValueError(f"row {unnamed[0]} has no group in column {labels.column!r}")
    every_row = np.ones(data.size, bool)
    codes = named_levels(labels, levels) if levels else found_levels(labels, every_row, False)
    if len(codes) == 1 and not levels:
        codes.append(-1)  # The other group has no row yet.
    if len(codes) != 2:
        raise ValueError(
            f"a sequential test takes two groups, but column {labels.column!r} gives {len(codes)}"
        )
    return [_complete(data, column, np.flatnonzero(labels.codes == code)) for code in codes]


def _complete(data: "DataTable", column: str, places: "Indices") -> "Floats":
    """A gap could be filled in later, which would rewrite the looks since, so it is refused."""
    values = data.numbers[column][places]
    if (missing := data.rows[places][values != values]).size:
        raise ValueError(f"row {missing[0]} has no value in column {column!r}")
    return values

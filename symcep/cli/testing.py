"""`symcep test`: run a test on the data in a file."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from symcep.cli.arguments import settings
from symcep.cli.file_options import Decimal, Encoding, Missing, Sheet, Skip

_SETTINGS = (
    *("alternative", "popmean", "sigma", "p", "rate", "prior_odds10", "loss_ratio", "k"),
    *("prior_scale", "prior_location", "prior_df", "prior_shape", "prior_rate"),
    *("prior_a", "prior_b"),
)


def _option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


def command(
    function: Annotated[str, typer.Argument(metavar="FUNCTION", help="The test.")],
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="CSV, TSV or a workbook; - is standard input.")
    ],
    value: Annotated[
        list[str], _option("COL", "The observations. Repeat it, or write a,b or a pattern with *.")
    ],
    group: Annotated[str | None, _option("COL", "The group of each row, in long form.")] = None,
    levels: Annotated[
        list[str] | None, _option("A,B", "The groups to use, in order; else all, sorted.")
    ] = None,
    pair: Annotated[str | None, _option("COL", "What matches the rows of two groups.")] = None,
    drop_unpaired: Annotated[
        bool, typer.Option("--drop-unpaired", help="Leave out rows that have no partner.")
    ] = False,
    exact_labels: Annotated[
        bool, typer.Option("--exact-labels", help="Take labels such as AA and Aa to be different.")
    ] = False,
    all_rows: Annotated[
        bool, typer.Option("--all-rows", help="Take rows that look like summaries to be data.")
    ] = False,
    predictor: Annotated[list[str] | None, _option("COL", "For pearsonr and regression.")] = None,
    by: Annotated[list[str] | None, _option("COL", "Run one test for each label here.")] = None,
    where: Annotated[list[str] | None, _option("COL=LABEL", "Use only these rows.")] = None,
    success: Annotated[str | None, _option("LABEL", "The value that counts as 1.")] = None,
    trials: Annotated[str | None, _option("COL", "Each row's trials; else 1.")] = None,
    exposure: Annotated[str | None, _option("COL", "Each row's exposure; else 1.")] = None,
    alternative: Annotated[str | None, _option("SIDE", "two-sided, greater or less.")] = None,
    popmean: Annotated[float | None, _option("X", "The mean under H0; else 0.")] = None,
    sigma: Annotated[float | None, _option("X", "The known or tested deviation.")] = None,
    p: Annotated[float | None, _option("X", "The probability under H0; else 0.5.", "--p")] = None,
    rate: Annotated[float | None, _option("X", "The Poisson rate under H0.")] = None,
    prior_scale: Annotated[float | None, _option("X", "The prior's scale.")] = None,
    prior_location: Annotated[float | None, _option("X", "Its centre, for t and z.")] = None,
    prior_df: Annotated[float | None, _option("X", "For t: 1 is Cauchy, inf normal.")] = None,
    k: Annotated[float | None, _option("X", "Its variance, for ztest.", "--k")] = None,
    prior_shape: Annotated[float | None, _option("X", "For variances and poisson_test.")] = None,
    prior_rate: Annotated[float | None, _option("X", "For poisson_test.")] = None,
    prior_a: Annotated[float | None, _option("X", "A beta prior's first shape.")] = None,
    prior_b: Annotated[float | None, _option("X", "A beta prior's second shape.")] = None,
    prior_odds10: Annotated[float | None, _option("X", "The test's odds for H1; else 1.")] = None,
    loss_ratio: Annotated[float | None, _option("X", "Wrong acceptance over rejection.")] = None,
    posterior_odds: Annotated[
        float | None, _option("X", "Also give Pr(H0 | data) at these prior odds for H1.")
    ] = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    missing: Missing = None,
    skip: Skip = 0,
    format: Annotated[
        Literal["text", "json", "csv"] | None, typer.Option(help="The output; else text.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Short for --format json.")] = False,
    csv: Annotated[bool, typer.Option("--csv", help="Short for --format csv.")] = False,
    report: Annotated[Path | None, _option("FILE", "Write a .html, .md or .tex report.")] = None,
) -> None:
    """Run a test on the data in a file.

    FUNCTION is ttest_1samp, ttest_rel, ttest_ind, ztest, f_oneway, pearsonr, regression,
    variance_test, variance_ratio_test, binomtest, fisher_exact, poisson_test or poisson_ratio_test.

    \b
    symcep test ttest_ind trial.csv --value score --group arm
    symcep test ttest_rel trial.csv --value after --value before
    symcep test f_oneway genes.csv --value level --group tissue --by gene --csv
    """
    given = {name: setting for name, setting in locals().items() if setting is not None}

    from symcep.analysis.data.checks import finite, positive
    from symcep.analysis.data.reading import Source
    from symcep.analysis.data.studies import output
    from symcep.analysis.data.studies.columns import Columns
    from symcep.analysis.data.studies.procedures import procedure_for
    from symcep.analysis.data.studies.study import run_study

    formats = ({format} if format else set()) | {name for name in ("json", "csv") if given[name]}
    if len(formats) > 1:
        raise ValueError("choose one of text, JSON and CSV, not both")
    if posterior_odds is not None:
        positive("--posterior-odds", posterior_odds)
    if popmean is not None:
        finite("--popmean", popmean)
    columns = Columns(
        value=value,
        predictor=predictor or (),
        by=by or (),
        group=group,
        pair=pair,
        trials=trials,
        exposure=exposure,
        levels=levels or (),
        where=settings(where),
        success=success,
        drop_unpaired=drop_unpaired,
        exact_labels=exact_labels,
    )
    chosen = {name: given[name] for name in _SETTINGS if name in given}
    study = run_study(
        procedure_for(function),
        Source(file, sheet, encoding, decimal, all_rows, missing or (), skip),
        columns,
        chosen,
    )
    writers = {"text": output.as_text, "json": output.as_json, "csv": output.as_csv}
    printed = writers[min(formats, default="text")](study, posterior_odds)
    if report is not None:
        from symcep.analysis.data.display.report import report_files
        from symcep.files import write_files

        if study.keys:
            raise ValueError("--report describes one test; choose it with --where and one --value")
        if report.exists() and Path(file).exists() and report.samefile(file):
            raise ValueError("--report would overwrite the data")
        source, typed = output.source_rows(study, posterior_odds), ["symcep", *sys.argv[1:]]
        write_files(report_files(study.batches[0].result, report, source, shlex.join(typed)))
    print(printed)

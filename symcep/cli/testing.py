"""`symcep test`: run a test on the data in a file."""

import shlex
import sys
from dataclasses import fields
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from symcep.cli.arguments import settings
from symcep.cli.file_options import AllRows, Decimal, Encoding, Missing, Sheet, Skip, option

# The options that are passed on as the test's keywords.
_SETTINGS = (
    *("alternative", "popmean", "sigma", "p", "rate", "margin", "equal_var", "correction"),
    *("ss_type", "sphericity", "level", "prior_odds10", "loss_ratio", "k", "baseline"),
    *("prior_scale", "prior_location", "prior_df", "prior_shape", "prior_rate"),
    *("prior_a", "prior_b"),
)


def _flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help, show_default=False)


def command(
    function: Annotated[str, typer.Argument(metavar="FUNCTION", help="The test.")],
    file: Annotated[
        str | None,
        typer.Argument(
            metavar="FILE",
            help="Text, a workbook, or SPSS, Stata, SAS or Parquet; - is standard input.",
        ),
    ] = None,
    value: Annotated[
        list[str] | None,
        option("COL", "The observations. Repeat it, or write a,b or a pattern with *."),
    ] = None,
    group: Annotated[str | None, option("COL", "The group of each row, in long form.")] = None,
    levels: Annotated[
        list[str] | None, option("A,B", "The groups to use, in order; else all, sorted.")
    ] = None,
    pair: Annotated[str | None, option("COL", "What matches the rows of two groups.")] = None,
    drop_unpaired: Annotated[
        bool, _flag("--drop-unpaired", "Leave out rows that have no partner.")
    ] = False,
    predictor: Annotated[list[str] | None, option("COL", "For pearsonr and regression.")] = None,
    formula: Annotated[str | None, option("TEXT", "For linear_test: 'y ~ x + a * C(b)'.")] = None,
    subject: Annotated[str | None, option("COL", "Whose row it is, in repeated measures.")] = None,
    pairwise: Annotated[str | None, option("FACTOR", "Compare its levels in pairs.")] = None,
    count: Annotated[
        list[str] | None, option("COL", "Each row's frequency, or a cross-table's columns.")
    ] = None,
    success: Annotated[str | None, option("LABEL", "The value that counts as 1.")] = None,
    trials: Annotated[str | None, option("COL", "Each row's trials; else 1.")] = None,
    exposure: Annotated[str | None, option("COL", "Each row's exposure; else 1.")] = None,
    where: Annotated[list[str] | None, option("COL=LABEL", "Use only these rows.")] = None,
    by: Annotated[list[str] | None, option("COL", "Run one test for each label here.")] = None,
    outcomes_in_rows: Annotated[
        bool, _flag("--outcomes-in-rows", "Test each row; each --value is a sample's columns.")
    ] = False,
    standard_error: Annotated[str | None, option("COL", "For ztest_from_estimate.")] = None,
    level: Annotated[
        float | None, option("X", "Decide only with an error probability of at most this.")
    ] = None,
    alternative: Annotated[str | None, option("SIDE", "two-sided, greater or less.")] = None,
    popmean: Annotated[float | None, option("X", "The mean under H0; else 0.")] = None,
    sigma: Annotated[float | None, option("X", "The known or tested deviation.")] = None,
    p: Annotated[
        str | None, option("X", "The probability under H0, or a list: 3/4,1/4.", "--p")
    ] = None,
    rate: Annotated[float | None, option("X", "The Poisson rate under H0.")] = None,
    margin: Annotated[
        float | None, option("X", "For equivalence or non-inferiority, in deviations.")
    ] = None,
    equal_var: Annotated[
        bool | None, _flag("--equal-var/--welch", "Pool the variances, or run Welch's form.")
    ] = None,
    correction: Annotated[
        bool | None, _flag("--correction/--no-correction", "Yates's, in a 2×2 table's p-value.")
    ] = None,
    ss_type: Annotated[int | None, option("2|3", "The type of sums of squares; else 2.")] = None,
    sphericity: Annotated[
        bool | None, _flag("--sphericity", "Pool within-subject contrasts into the classical F.")
    ] = None,
    prior_scale: Annotated[
        str | None, option("X", "The prior's scale: a number, medium, wide or ultrawide.")
    ] = None,
    prior_location: Annotated[float | None, option("X", "Its centre, for t and z.")] = None,
    prior_df: Annotated[float | None, option("X", "For t: 1 is Cauchy, inf normal.")] = None,
    k: Annotated[float | None, option("X", "Its variance, for ztest.", "--k")] = None,
    prior_shape: Annotated[float | None, option("X", "For variances and poisson_test.")] = None,
    prior_rate: Annotated[float | None, option("X", "For poisson_test.")] = None,
    prior_a: Annotated[float | None, option("X", "A beta or Dirichlet prior's shape.")] = None,
    prior_b: Annotated[float | None, option("X", "A beta prior's second shape.")] = None,
    baseline: Annotated[float | None, option("X", "Its mean, for proportions_test.")] = None,
    prior_odds10: Annotated[float | None, option("X", "The test's odds for H1; else 1.")] = None,
    loss_ratio: Annotated[float | None, option("X", "Wrong acceptance over rejection.")] = None,
    posterior_odds: Annotated[
        float | None, option("X", "Also give Pr(H0 | data) at these prior odds for H1.")
    ] = None,
    missing: Missing = None,
    skip: Skip = 0,
    sheet: Sheet = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    exact_labels: Annotated[
        bool, _flag("--exact-labels", "Take labels such as AA and Aa to be different.")
    ] = False,
    all_rows: AllRows = False,
    format: Annotated[
        Literal["text", "json", "csv"] | None, typer.Option(help="The output; else text.")
    ] = None,
    json: Annotated[bool, _flag("--json", "Short for --format json.")] = False,
    csv: Annotated[bool, _flag("--csv", "Short for --format csv.")] = False,
    report: Annotated[Path | None, option("FILE", "Write a .html, .md or .tex report.")] = None,
) -> None:
    """Run a test on the data in a file.

    FUNCTION is ttest_1samp, ttest_rel, ttest_ind, ztest, ztest_from_estimate, f_oneway,
    linear_test, pearsonr, regression, variance_test, variance_ratio_test, binomtest, fisher_exact,
    proportions_test, multinomial_test, contingency_test, poisson_test or poisson_ratio_test.

    \b
    symcep test ttest_ind trial.csv --value score --group arm
    symcep test ttest_rel trial.sav --value after --value before
    symcep test linear_test trial.xlsx --formula 'score ~ arm * visit' --subject id
    symcep test proportions_test cells.csv --value outcome --group arm --count n
    symcep test contingency_test crosstable.csv
    symcep test f_oneway genes.csv --value level --group tissue --by gene --csv
    """
    given = {name: setting for name, setting in locals().items() if setting is not None}

    from symcep.analysis.data.checks import finite, positive
    from symcep.analysis.data.reading import Source
    from symcep.analysis.data.studies.columns import Columns
    from symcep.analysis.data.studies.output import Output
    from symcep.analysis.data.studies.procedures import PROCEDURES, procedure_for
    from symcep.analysis.data.studies.study import run_study

    if file is None:
        if formula is None or function in PROCEDURES:
            raise ValueError("name the test and the file, as in symcep test ttest_ind trial.csv")
        function, file = "linear_test", function
    formats = ({format} if format else set()) | {name for name in ("json", "csv") if given[name]}
    if len(formats) > 1:
        raise ValueError("choose one of text, JSON and CSV, not both")
    if posterior_odds is not None:
        positive("--posterior-odds", posterior_odds)
    if popmean is not None:
        finite("--popmean", popmean)
    if p is not None:
        given["p"] = _probabilities(p)
    if prior_scale is not None:
        given["prior_scale"] = _number_or_name(prior_scale)
    if report is not None and report.exists() and Path(file).exists() and report.samefile(file):
        raise ValueError("--report would overwrite the data")
    given["where"] = settings(where)
    study = run_study(
        procedure_for(function),
        Source(file, sheet, encoding, decimal, all_rows, missing or (), skip),
        Columns(**{role.name: given[role.name] for role in fields(Columns) if role.name in given}),
        {name: given[name] for name in _SETTINGS if name in given},
    )
    output = Output(study, posterior_odds)
    writers = {"text": output.text, "json": output.json, "csv": output.csv}
    printed = writers[min(formats, default="text")]()
    if report is not None:
        from symcep.analysis.data.display.report import report_files
        from symcep.files import write_files

        typed = shlex.join(["symcep", *sys.argv[1:]])
        write_files(report_files(output, report, output.source(), typed))
    print(printed)


def _probabilities(text: str) -> float | list[float]:
    """Read a number or a fraction, or a list of them with commas."""
    try:
        found = [float(Fraction(part) if "/" in part else part) for part in text.split(",")]
    except (ValueError, ArithmeticError):
        raise ValueError(f"--p takes numbers such as 0.25 or 1/4, and not {text!r}") from None
    return found if found[1:] else found[0]


def _number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text.lower()

"""`symcep theory`: one subcommand for each further analysis of the paper and its discussion."""

from typing import Annotated, Any

import typer

import symcep
from symcep.cli.analyses import (
    Effect,
    Json,
    LossRatio,
    Plot,
    PriorOdds,
    Size,
    analyse,
    module_of,
    read_design,
    show,
)
from symcep.cli.arguments import DesignArgument, ModelArgument

command = typer.Typer(
    help="Sequential tests, losses, conditional power, bounds and the discussants' methods.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

At = Annotated[float, typer.Option(help="The observed statistic.")]
OptionalAt = Annotated[float | None, typer.Option(help="An observed statistic.")]
UndecidedLosses = Annotated[
    tuple[float, float] | None,
    typer.Option(help="The losses of no decision under H0 and H1, for Lindley's rule."),
]
MaxN = Annotated[int, typer.Option(help="The size at which the study ends at the latest.")]
StopBelow = Annotated[float, typer.Option(help="Stop once B is at most this.")]
StopAbove = Annotated[float, typer.Option(help="Stop once B is at least this.")]
Every = Annotated[int, typer.Option(help="The number of observations between looks.")]
First = Annotated[int | None, typer.Option(help="The size at the first look.")]


@command.command()
def rules(
    model: ModelArgument,
    design: DesignArgument = None,
    at: Annotated[list[float] | None, typer.Option(help="A statistic; may be repeated.")] = None,
    level: Annotated[float, typer.Option(help="The size of the classical test.")] = 0.05,
    effect: Effect = None,
    prior_odds10: PriorOdds = 1,
    loss_ratio: LossRatio = 1,
    undecided_losses: UndecidedLosses = None,
    as_json: Json = False,
) -> None:
    """Set T1* beside T2*, the Bayes and classical tests and the p-value."""
    options = _picked(locals(), "level effect prior_odds10 loss_ratio undecided_losses")
    show(analyse("compare_rules", model, read_design(design), at or None, **options), as_json)


@command.command()
def losses(
    model: ModelArgument,
    design: DesignArgument = None,
    at: OptionalAt = None,
    prior_odds10: PriorOdds = 1,
    loss_ratio: LossRatio = 1,
    undecided_losses: UndecidedLosses = None,
    as_json: Json = False,
) -> None:
    """Give r and a under prior odds and losses, and the Bayes rule's cuts."""
    from symcep.analysis.theory.study import Study

    options = _picked(locals(), "prior_odds10 loss_ratio")
    bayes = symcep.bayes_rule(undecided_losses=undecided_losses, **options)
    study = Study.single(module_of(model), read_design(design))
    fields = "r a u_star no_decision0 no_decision1 reject accept"
    found = _read(study.critical(**options), fields + " boundary_atom gamma" * study.info.has_atoms)
    found |= {f"bayes_{name}": value for name, value in bayes.to_dict().items()}
    if at is not None:
        result = study.test(at, **options)
        found |= _read(result, "statistic b01 decision error_probability")
        found["posterior_null"] = result.posterior_null(prior_odds10)
    show(found, as_json)


@command.command()
def conditional(
    model: ModelArgument,
    at: At,
    design: DesignArgument = None,
    effect: Annotated[list[float] | None, typer.Option(help="An effect; may be repeated.")] = None,
    prior_odds10: PriorOdds = 1,
    loss_ratio: LossRatio = 1,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Give the Type II error at each effect, given the conditioning statistic."""
    options = _picked(locals(), "prior_odds10 loss_ratio")
    errors = analyse("conditional_errors", model, read_design(design), at, **options)
    found, functions = errors.to_dict(), "type2_error power"
    if errors.has_prior:
        found["average_type2_error"] = errors.average_type2_error
        functions += " posterior"
    found["effects"] = [
        {"effect": value} | {name: f(value) for name, f in _read(errors, functions).items()}
        for value in effect or ()
    ]
    show(found, as_json, plot, errors)


@command.command()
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
    options = _picked(locals(), f"{_STOPPING} effect")
    show(analyse("sequential", model, read_design(design), **options), as_json)


_STOPPING = "max_n stop_below stop_above every first size prior_odds10 loss_ratio"


@command.command()
def monitor(
    model: ModelArgument,
    file: Annotated[
        str, typer.Argument(help="A table with a row per observation, or - for stdin.")
    ],
    value: Annotated[str, typer.Option(metavar="COL", help="The column of observations.")],
    max_n: MaxN,
    design: DesignArgument = None,
    popmean: Annotated[float, typer.Option(help="Subtracted from each observation.")] = 0,
    sigma: Annotated[float, typer.Option(help="Then each is divided by this.")] = 1,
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
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Run a sequential test on the observations so far, in the order of the rows."""
    from symcep.analysis.data.reading import Source, read_table

    options = _picked(locals(), _STOPPING)
    run = analyse("sequential", model, read_design(design), **options).monitor(popmean, sigma)
    table = read_table(Source(file, sheet, encoding, decimal), {"value": [value]}, {})
    if len(table.numbers) != 1:
        raise ValueError(f"--value must name one column, but {value!r} names {len(table.numbers)}")
    (observations,) = table.numbers.values()
    if (missing := table.rows[observations != observations]).size:
        raise ValueError(f"row {missing[0]} has no value in column {value!r}")
    show(run.update(observations), as_json, plot)


@command.command()
def bounds(
    model: Annotated[str | None, typer.Argument(help="A model, unless --pvalue is given.")] = None,
    design: DesignArgument = None,
    at: OptionalAt = None,
    pvalue: Annotated[float | None, typer.Option(help="A two-sided z-test's p-value.")] = None,
    as_json: Json = False,
) -> None:
    """Give the least B over classes of priors."""
    if pvalue is not None and model is None and at is None:
        show(symcep.pvalue_bounds(pvalue), as_json)
    elif pvalue is None and model is not None and at is not None:
        show(analyse("evidence_bounds", model, read_design(design), at), as_json)
    else:
        raise ValueError("give either --pvalue alone, or a model and --at")


@command.command()
def true_nulls(
    model: ModelArgument,
    design: DesignArgument = None,
    band: Annotated[tuple[float, float], typer.Option(help="The band of p-values.")] = (0.04, 0.05),
    prior_null: Annotated[float, typer.Option(help="The share of true nulls overall.")] = 0.5,
    effect: Effect = None,
    as_json: Json = False,
) -> None:
    """Give the share of true nulls among results with a p-value in a band."""
    options = _picked(locals(), "prior_null effect")
    show(analyse("true_null_share", model, read_design(design), band, **options), as_json)


@command.command("range")
def evidence_range(
    model: ModelArgument, design: DesignArgument = None, as_json: Json = False
) -> None:
    """Give the strongest evidence that any data could give, such as Zellner's bound."""
    show(analyse("evidence_range", model, read_design(design)), as_json)


@command.command()
def chernoff(model: ModelArgument, design: DesignArgument = None, as_json: Json = False) -> None:
    """Give the rate at which no decision vanishes, for simple hypotheses."""
    show({"chernoff_rate": analyse("chernoff_rate", model, read_design(design))}, as_json)


@command.command()
def ancillary(
    model: ModelArgument,
    design: DesignArgument = None,
    prior_odds10: PriorOdds = 1,
    as_json: Json = False,
) -> None:
    """Say whether the conditioning statistic is ancillary."""
    show(analyse("ancillarity", model, read_design(design), prior_odds10=prior_odds10), as_json)


@command.command()
def calibrate(
    model: ModelArgument,
    design: DesignArgument = None,
    level: Annotated[float, typer.Option(help="Reject if Pr(H0|x) is at most this.")] = 0.05,
    size: Annotated[float | None, typer.Option(help="The size wanted. [default: level]")] = None,
    prior_null: Annotated[float | None, typer.Option(help="Fix Pr(H0); find the size.")] = None,
    over: Annotated[str | None, typer.Option(help="A prior's scale to vary as well.")] = None,
    as_json: Json = False,
) -> None:
    """Find the prior Pr(H0) that gives a Bayes test a frequentist size (Louis)."""
    options = _picked(locals(), "level size prior_null over")
    show(analyse("calibrated_test", model, read_design(design), **options), as_json)


@command.command()
def jeffreys_lindley(
    model: ModelArgument,
    design: DesignArgument = None,
    pvalue: Annotated[float | None, typer.Option(help="Held fixed. [default: 0.05]")] = None,
    at: Annotated[float | None, typer.Option(help="A statistic to hold fixed instead.")] = None,
    n: Annotated[list[float] | None, typer.Option(help="A size; may be repeated.")] = None,
    size: Size = "n",
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Follow Pr(H0|x) as the size grows at a fixed p-value."""
    options = {"pvalue": pvalue, "statistic": at, "size": size} | ({"sizes": n} if n else {})
    show(analyse("jeffreys_lindley", model, read_design(design, size), **options), as_json, plot)


@command.command()
def spike_and_slab(
    model: ModelArgument,
    at: At,
    design: DesignArgument = None,
    level: Annotated[float, typer.Option(help="The mass outside the interval.")] = 0.05,
    prior_odds10: PriorOdds = 1,
    as_json: Json = False,
) -> None:
    """Give the posterior of the effect, and its credible interval if one exists."""
    options = _picked(locals(), "level prior_odds10")
    show(analyse("spike_and_slab", model, read_design(design), at, **options), as_json)


@command.command(context_settings={"ignore_unknown_options": True})  # So that -2 is a number.
def line_against_plane(
    y1: float,
    y2: float,
    sigma: Annotated[float, typer.Option(help="The prior deviation of each mean.")] = 1,
    as_json: Json = False,
) -> None:
    """Give the Bayes factor for two normal values sharing a mean."""
    show({"b01": symcep.line_against_plane(y1, y2, sigma)}, as_json)


@command.command()
def replication(
    counts: list[int],
    copies: Annotated[int, typer.Option(help="How often each observation is copied.")] = 1,
    as_json: Json = False,
) -> None:
    """Test equal cells by chi-squared and by B, after copying the data."""
    show(symcep.replication(counts, copies), as_json)


def _picked(values: dict[str, Any], names: str) -> dict[str, Any]:
    return {name: values[name] for name in names.split()}


def _read(source: object, names: str) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names.split()}

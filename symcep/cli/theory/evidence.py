"""Subcommands on p-values against evidence, and Clarke's examples."""

from typing import Annotated

import typer

import symcep
from symcep.cli.analyses import (
    Effect,
    Json,
    Plot,
    PriorOdds,
    Size,
    analyse,
    read_design,
    show,
)
from symcep.cli.arguments import DesignArgument, ModelArgument


def bounds(
    model: Annotated[str | None, typer.Argument(help="A model, unless --pvalue is given.")] = None,
    design: DesignArgument = None,
    at: Annotated[float | None, typer.Option(help="An observed statistic.")] = None,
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


def true_nulls(
    model: ModelArgument,
    design: DesignArgument = None,
    band: Annotated[tuple[float, float], typer.Option(help="The band of p-values.")] = (0.04, 0.05),
    prior_null: Annotated[float, typer.Option(help="The share of true nulls overall.")] = 0.5,
    effect: Effect = None,
    as_json: Json = False,
) -> None:
    """Give the share of true nulls among results with a p-value in a band."""
    found = analyse(
        "true_null_share", model, read_design(design), band, prior_null=prior_null, effect=effect
    )
    show(found, as_json)


def evidence_range(
    model: ModelArgument, design: DesignArgument = None, as_json: Json = False
) -> None:
    """Give the strongest evidence that any data could give, such as Zellner's bound."""
    show(analyse("evidence_range", model, read_design(design)), as_json)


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


def spike_and_slab(
    model: ModelArgument,
    at: Annotated[float, typer.Option(help="The observed statistic.")],
    design: DesignArgument = None,
    level: Annotated[float, typer.Option(help="The mass outside the interval.")] = 0.05,
    prior_odds10: PriorOdds = 1,
    as_json: Json = False,
) -> None:
    """Give the posterior of the effect, and its credible interval if one exists."""
    found = analyse(
        "spike_and_slab", model, read_design(design), at, level=level, prior_odds10=prior_odds10
    )
    show(found, as_json)


def line_against_plane(
    y1: float,
    y2: float,
    sigma: Annotated[float, typer.Option(help="The prior deviation of each mean.")] = 1,
    as_json: Json = False,
) -> None:
    """Give the Bayes factor for two normal values sharing a mean."""
    show({"b01": symcep.line_against_plane(y1, y2, sigma)}, as_json)


def replication(
    counts: list[int],
    copies: Annotated[int, typer.Option(help="How often each observation is copied.")] = 1,
    as_json: Json = False,
) -> None:
    """Test equal cells by chi-squared and by B, after copying the data."""
    show(symcep.replication(counts, copies), as_json)

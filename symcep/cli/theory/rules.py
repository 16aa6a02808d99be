"""Subcommands on the test itself: other rules, losses and conditional errors."""

from typing import Annotated, Any

import typer

import symcep
from symcep.cli.analyses import (
    Effect,
    Json,
    LossRatio,
    Plot,
    PriorOdds,
    analyse,
    module_of,
    read_design,
    show,
)
from symcep.cli.arguments import DesignArgument, ModelArgument

UndecidedLosses = Annotated[
    tuple[float, float] | None,
    typer.Option(help="The losses of no decision under H0 and H1, for Lindley's rule."),
]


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
    found = analyse(
        "compare_rules",
        model,
        read_design(design),
        at or None,
        level=level,
        effect=effect,
        prior_odds10=prior_odds10,
        loss_ratio=loss_ratio,
        undecided_losses=undecided_losses,
    )
    show(found, as_json)


def losses(
    model: ModelArgument,
    design: DesignArgument = None,
    at: Annotated[float | None, typer.Option(help="An observed statistic.")] = None,
    prior_odds10: PriorOdds = 1,
    loss_ratio: LossRatio = 1,
    undecided_losses: UndecidedLosses = None,
    as_json: Json = False,
) -> None:
    """Give r and a under prior odds and losses, and the Bayes rule's cuts."""
    from symcep.analysis.theory import checks
    from symcep.analysis.theory.study import Study

    bayes = symcep.bayes_rule(
        undecided_losses=undecided_losses, prior_odds10=prior_odds10, loss_ratio=loss_ratio
    )
    study = Study.single(module_of(model), read_design(design))
    fields = "r a u_star no_decision0 no_decision1 reject accept"
    found = _read(
        study.critical(prior_odds10=prior_odds10, loss_ratio=loss_ratio),
        fields + " boundary_atom gamma" * study.info.has_atoms,
    )
    found |= {f"bayes_{name}": value for name, value in bayes.to_dict().items()}
    if at is not None:
        at = checks.finite("the statistic", at)
        result = study.test(at, prior_odds10=prior_odds10, loss_ratio=loss_ratio)
        found |= _read(result, "statistic b01 decision error_probability")
        found["posterior_null"] = result.posterior_null(prior_odds10)
    show(found, as_json)


def conditional(
    model: ModelArgument,
    at: Annotated[float, typer.Option(help="The observed statistic.")],
    design: DesignArgument = None,
    effect: Annotated[list[float] | None, typer.Option(help="An effect; may be repeated.")] = None,
    prior_odds10: PriorOdds = 1,
    loss_ratio: LossRatio = 1,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Give the Type II error at each effect, given the conditioning statistic."""
    errors = analyse(
        "conditional_errors",
        model,
        read_design(design),
        at,
        prior_odds10=prior_odds10,
        loss_ratio=loss_ratio,
    )
    found, functions = errors.to_dict(), "type2_error power"
    if errors.has_prior:
        found["average_type2_error"] = errors.average_type2_error
        functions += " posterior"
    found["effects"] = [
        {"effect": value} | {name: f(value) for name, f in _read(errors, functions).items()}
        for value in effect or ()
    ]
    show(found, as_json, plot, errors)


def ancillary(
    model: ModelArgument,
    design: DesignArgument = None,
    prior_odds10: PriorOdds = 1,
    as_json: Json = False,
) -> None:
    """Say whether the conditioning statistic is ancillary."""
    show(analyse("ancillarity", model, read_design(design), prior_odds10=prior_odds10), as_json)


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
    found = analyse(
        "calibrated_test",
        model,
        read_design(design),
        level=level,
        size=size,
        prior_null=prior_null,
        over=over,
    )
    show(found, as_json)


def chernoff(model: ModelArgument, design: DesignArgument = None, as_json: Json = False) -> None:
    """Give the rate at which no decision vanishes, for simple hypotheses."""
    show({"chernoff_rate": analyse("chernoff_rate", model, read_design(design))}, as_json)


def _read(source: object, names: str) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names.split()}

"""`symcep plan`: the size that a study needs, or the chance of each decision at a given size."""

from typing import TYPE_CHECKING, Annotated, cast

import typer

from symcep.cli.analyses import (
    DesignValue,
    Json,
    LossRatio,
    Plot,
    PriorOdds,
    Size,
    analyse,
    module_of,
    read_design,
    read_keywords,
    show,
)
from symcep.cli.arguments import DesignArgument, ModelArgument

if TYPE_CHECKING:
    from symcep.runtime import Info


def command(
    model: ModelArgument,
    design: DesignArgument = None,
    goal: Annotated[
        str | None,
        typer.Option(help="reject (at --effect, or else under H1) or accept. [default: reject]"),
    ] = None,
    effect: Annotated[
        str | None,
        typer.Option(help="The effect size, or several true parameters, as in 0.1,0.15."),
    ] = None,
    level: Annotated[
        float | None,
        typer.Option(
            help="The largest error that counts as a decision. [default in a search: 0.05]"
        ),
    ] = None,
    power: Annotated[
        float | None, typer.Option(help="The probability wanted for the goal. [default: 0.8]")
    ] = None,
    size: Size = "n",
    max_n: Annotated[
        int | None, typer.Option(help="The largest size tried. [default: 10^9]")
    ] = None,
    prior_odds10: PriorOdds = 1,
    loss_ratio: LossRatio = 1,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Find the smallest study that is likely to decide with a small error.

    If the design gives the size, as in n=20, print the chance of each decision instead.
    Other parameters may follow the size, as in df2=n-3. MODEL may be a test on data, with its own
    keywords, as in `symcep plan ttest_ind alternative=greater --effect 0.5`.
    """
    from symcep.analysis.theory.named_tests import is_test
    from symcep.analysis.theory.study import Study

    module = model if is_test(model) else module_of(model)
    if isinstance(module, str):
        lists = ["effect", *["p"] * (module == "multinomial_test")]
        values = read_keywords(design, lists)
        is_open = "n" not in values
    else:
        study = Study(module, {})
        lists = [*study.array_parameters, "effect"] if study.is_vector else []
        values = read_design(design, size, lists)
        is_open = _size_is_open(module.INFO, values, size)
    truth = None if effect is None else read_design([f"effect={effect}"], None, lists)["effect"]
    options = {"effect": truth, "prior_odds10": prior_odds10, "loss_ratio": loss_ratio}
    search = {"goal": goal, "power": power, "max_n": max_n}
    search = {name: value for name, value in search.items() if value is not None}
    if is_open:
        levels = {} if level is None else {"level": level}
        found = analyse("plan", module, values, size=size, **levels, **search, **options)
        show(found, as_json, plot)
        return
    if search or plot:
        raise ValueError(
            "--goal, --power, --max-n and --plot are for a search, but the design is complete: "
            f"leave out {size}=, or the parameter named by --size"
        )
    fixed = {name: x(cast(float, values[size])) if callable(x) else x for name, x in values.items()}
    show(analyse("decision_probabilities", module, fixed, level=level, **options), as_json)


def _size_is_open(info: "Info", values: dict[str, DesignValue], size: str) -> bool:
    if size in values:
        return callable(values[size])
    unset = [parameter for parameter in info.parameters if parameter.name not in values]
    return any(map(callable, values.values())) or any(
        parameter.name == size or parameter.default is None for parameter in unset
    )

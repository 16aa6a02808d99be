"""Every quantity by name, and what it takes."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from enum import Enum
from functools import partial

from sympy import Expr

from symcep.precise.arithmetic import NAN, Interval
from symcep.precise.inputs import Exact
from symcep.precise.law.interface import CDF0, CDF1, SF0, SF1, Tail
from symcep.precise.law.posterior import PrecisePosterior, posterior_formulas
from symcep.precise.law.regions import PreciseTest
from symcep.precise.law.statistic import StatisticLaws
from symcep.precise.results import Estimate
from symcep.symbolic.record import LawFormulas, ScalarRecord


class Takes(Enum):
    """What a quantity is a function of, besides the design."""

    NOTHING = "nothing"
    STATISTIC = "a value of the statistic"
    LEVEL = "a value b of the Bayes factor"
    PROBABILITY = "a probability"


@dataclass(frozen=True)
class Quantity:
    """A named quantity.

    Attributes:
        compute: Takes the test, and the point if `takes` says that there is one.
        formula: The one formula that it needs; None if it needs the law of B.
        continuous: Whether it exists only for a continuous statistic.
        at_effect: Whether it needs the statistic's law at a value of the tested parameter.
        setting: The name of a setting that `compute` takes after the point.
    """

    takes: Takes
    compute: Callable[..., Estimate]
    formula: Callable[[StatisticLaws], Expr] | None = None
    continuous: bool = False
    at_effect: bool = False
    setting: str | None = None


def _pointwise(
    name: str, formula: Callable[[StatisticLaws], Expr], at_effect: bool = False
) -> dict[str, Quantity]:
    """A quantity and its logarithm, which is one formula in the statistic."""

    def plain(test: PreciseTest, t: Exact) -> Estimate:
        return test.laws.exponential(formula(test.laws), test.laws.point(t))

    def logarithm(test: PreciseTest, t: Exact) -> Estimate:
        return test.laws.logarithm(formula(test.laws), test.laws.point(t))

    return {
        name: Quantity(Takes.STATISTIC, plain, formula, at_effect=at_effect),
        f"log_{name}": Quantity(Takes.STATISTIC, logarithm, formula, at_effect=at_effect),
    }


def _tail(
    law: Callable[[StatisticLaws], LawFormulas], above: bool, at_effect: bool = False
) -> Quantity:
    def compute(test: PreciseTest, t: Exact) -> Estimate:
        return test.laws.tail(law(test.laws), test.laws.point(t), above)

    def formula(laws: StatisticLaws) -> Expr:
        return law(laws).log_sf if above else law(laws).log_cdf

    return Quantity(Takes.STATISTIC, compute, formula, at_effect=at_effect)


def _of_tail(tail: Tail) -> dict[str, Quantity]:
    name = f"{'sf' if tail.above else 'cdf'}{tail.hypothesis}"
    return {
        f"statistic_{name}": _tail(lambda laws: laws.marginals[tail.hypothesis], tail.above),
        name: Quantity(Takes.LEVEL, lambda test, b: test.rule.tail(tail, test.law.level(b))),
        f"{name}_inverse": Quantity(Takes.PROBABILITY, lambda test, p: test.rule.quantile(tail, p)),
    }


def _cuts(name: str, takes: Takes, region: Callable[..., list[Interval]]) -> dict[str, Quantity]:
    return {
        f"{name}_cut": Quantity(takes, lambda test, *at: test.cut(region(test, *at), True)),
        f"{name}_lower_cut": Quantity(takes, lambda test, *at: test.cut(region(test, *at), False)),
    }


def _posterior(method: Callable[..., Estimate], formula: str, setting: str) -> Quantity:
    return Quantity(
        Takes.STATISTIC,
        lambda test, t, value: method(test.posterior(t), value),
        lambda laws: getattr(posterior_formulas(laws).law, formula),
        setting=setting,
    )


def _slope(test: PreciseTest, t: Exact) -> Estimate:
    slope = test.laws.checked_slope(test.laws.point(t))
    if slope is None:
        return Estimate(NAN, refusal="log B has a corner or a jump here, so it has no slope")
    return Estimate.of(slope)


QUANTITIES: dict[str, Quantity] = {
    **_pointwise("m0", lambda laws: laws.record.laws[0].log_density),
    **_pointwise("m1", lambda laws: laws.record.laws[1].log_density),
    **_pointwise("b01", lambda laws: laws.record.log_b01),
    "log_b01_slope": Quantity(Takes.STATISTIC, _slope, lambda laws: laws.slope_formula),
    **_pointwise("density", lambda laws: laws.effect.law.log_density, at_effect=True),
    "cdf": _tail(lambda laws: laws.effect.law, above=False, at_effect=True),
    "sf": _tail(lambda laws: laws.effect.law, above=True, at_effect=True),
    "pvalue": Quantity(Takes.STATISTIC, lambda test, t: test.rule.pvalue(test.laws.point(t))),
    "error_probability": Quantity(
        Takes.STATISTIC, lambda test, t: test.rule.error_probability(test.laws.point(t))
    ),
    **{name: what for tail in (CDF0, CDF1, SF0, SF1) for name, what in _of_tail(tail).items()},
    "psi": Quantity(Takes.LEVEL, lambda test, b: test.rule.psi(b), continuous=True),
    "psi_inverse": Quantity(Takes.LEVEL, lambda test, b: test.rule.psi(b, SF0), continuous=True),
    "psi_prime": Quantity(Takes.LEVEL, PreciseTest.psi_prime, continuous=True),
    "conditioning_statistic": Quantity(
        Takes.LEVEL, lambda test, b: test.rule.conditioning_statistic(b), continuous=True
    ),
    "r": Quantity(Takes.NOTHING, lambda test: test.rule.critical_value(accept=False)),
    "a": Quantity(Takes.NOTHING, lambda test: test.rule.critical_value(accept=True)),
    "c": Quantity(Takes.NOTHING, lambda test: test.rule.c(), continuous=True),
    "u_star": Quantity(Takes.NOTHING, lambda test: test.rule.u_star()),
    "no_decision0": Quantity(Takes.NOTHING, lambda test: test.rule.no_decision(0)),
    "no_decision1": Quantity(Takes.NOTHING, lambda test: test.rule.no_decision(1)),
    **_cuts("reject", Takes.NOTHING, partial(PreciseTest.decided, accept=False)),
    **_cuts("accept", Takes.NOTHING, partial(PreciseTest.decided, accept=True)),
    **_cuts(
        "classical",
        Takes.PROBABILITY,
        lambda test, size: test.law.outcomes(None, test.rule.classical(size)),
    ),
    "classical_beta": Quantity(Takes.PROBABILITY, PreciseTest.classical_beta, at_effect=True),
    "posterior_density": _posterior(PrecisePosterior.density, "log_density", "effect"),
    "posterior_cdf": _posterior(partial(PrecisePosterior.tail, above=False), "log_cdf", "effect"),
    "posterior_sf": _posterior(partial(PrecisePosterior.tail, above=True), "log_sf", "effect"),
    "posterior_quantile": _posterior(PrecisePosterior.quantile, "log_cdf", "probability"),
    "posterior_mean": Quantity(
        Takes.STATISTIC,
        lambda test, t: test.posterior(t).mean(),
        lambda laws: posterior_formulas(laws).mean,
    ),
}


def known_quantity(name: str) -> Quantity:
    """Raises a `ValueError` if there is no such quantity."""
    if name not in QUANTITIES:
        close = get_close_matches(str(name), QUANTITIES, n=1)
        hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(QUANTITIES)}"
        raise ValueError(f"unknown quantity {name!r}; {hint}")
    return QUANTITIES[name]


def find_quantity(name: str, record: ScalarRecord) -> Quantity:
    """Raises a `ValueError` if there is no such quantity, or if the record cannot have it."""
    if known_quantity(name).continuous and record.statistic.discrete:
        raise ValueError(
            f"{name} needs a continuous statistic, and that of {record.name} is discrete; "
            "r, a, cdf0 and cdf1 describe its test"
        )
    if name.startswith("posterior") and record.why_no_posterior:
        raise ValueError(f"{record.name} has no {name}: {record.why_no_posterior}")
    posterior = record.effect and record.effect.posterior
    if name == "posterior_mean" and posterior and posterior.mean is None:
        raise ValueError(
            f"the derivation of {record.name} could not tell whether the posterior has a mean; "
            "posterior_quantile at probability=0.5 is its median"
        )
    return QUANTITIES[name]

"""The calls that a generated module is put through at one design, each with its exact side."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from itertools import product
from types import ModuleType
from typing import Any

import mpmath
import numpy as np

from symcep.precise import QUANTITIES, Estimate, PreciseTest, Takes
from symcep.runtime import Region
from symcep.verify.inputs import (
    random_effect,
    random_levels,
    random_probability,
    random_statistics,
    random_weights,
)
from symcep.verify.trial import Trial

Inputs = Mapping[str, float]

IN_A_BATCH = " in a batch"

_POSITIONAL = ("at", "effect")
_CRITICAL = ("r", "a", "c", "u_star", "no_decision0", "no_decision1")
_POSTERIOR = {"pdf": "density", "cdf": "cdf", "sf": "sf", "ppf": "quantile", "mean": "mean"}
# Enough values for a module to turn to its methods for large arrays.
_MANY_STATISTICS, _MANY_ODDS = 50_000, 8
_SPECK = 1e-12


@dataclass(frozen=True)
class Call:
    """A call of a generated function, whose result is a quantity of `precise`.

    Attributes:
        arguments: Those besides the design. The positional ones are named "at" and "effect".
        attribute: The field of the result that is compared, if it is not a number itself.
    """

    function: str
    arguments: Inputs = field(default_factory=dict)
    attribute: str = ""

    @property
    def name(self) -> str:
        return f"{self.function}.{self.attribute}".rstrip(".")

    @property
    def quantity(self) -> str | None:
        """The name of the exact value; None if `exact` gives it."""
        return self.attribute or self.function

    @property
    def gives_level(self) -> bool:
        """Whether the result is a value of B."""
        return self.quantity in ("r", "a", "c", "psi") or self.function.endswith("_inverse")

    @property
    def is_costly(self) -> bool:
        """Whether it needs more than one formula at one point."""
        return self.quantity is None or QUANTITIES[self.quantity].formula is None

    def result(self, module: ModuleType, design: Inputs) -> Any:
        positional = [self.arguments[name] for name in _POSITIONAL if name in self.arguments]
        keywords = {k: v for k, v in self.arguments.items() if k not in _POSITIONAL}
        result = getattr(module, self.function)(*positional, **design, **keywords)
        return getattr(result, self.attribute) if self.attribute else result

    def found(self, module: ModuleType, design: Inputs) -> list[float]:
        """The numbers that the module gives."""
        return [float(self.result(module, design))]

    def exact(self, test: PreciseTest, arguments: Mapping[str, Fraction]) -> Sequence[Estimate]:
        """The numbers that it should give, if they are no named quantity."""
        raise NotImplementedError

    def source(self, design: Inputs) -> str:
        """The call as Python."""
        return f"{self.function}({_listed(self.arguments, design)}).{self.attribute}".rstrip(".")


@dataclass(frozen=True, kw_only=True)
class BatchCall(Call):
    """One argument is the first of an array, whose other values are evenly spaced.

    Attributes:
        others: The first and the last of those, and how many there are.
        whole: Whether they are rounded to integers.
    """

    along: str
    others: tuple[float, float, int]
    whole: bool = False

    @property
    def name(self) -> str:
        return super().name + IN_A_BATCH

    @property
    def is_costly(self) -> bool:
        return True

    def found(self, module: ModuleType, design: Inputs) -> list[float]:
        others = np.linspace(*self.others)
        batch = np.append(self.arguments[self.along], others.round() if self.whole else others)
        return [float(self._with(batch).result(module, design)[0])]

    def source(self, design: Inputs) -> str:
        others = f"np.linspace{self.others}" + ".round()" * self.whole
        return (
            self._with(f"np.append({self.arguments[self.along]}, {others})").source(design) + "[0]"
        )

    def _with(self, batch: Any) -> Call:
        return Call(self.function, {**self.arguments, self.along: batch}, self.attribute)


class PosteriorCall(Call):
    """A method of the posterior, at the argument "effect" or "probability" if it takes one."""

    @property
    def quantity(self) -> str:
        return f"posterior_{_POSTERIOR[self.attribute]}"

    def result(self, module: ModuleType, design: Inputs) -> Any:
        t, *argument = self.arguments.values()
        return getattr(module.posterior(t, **design), self.attribute)(*argument)

    def source(self, design: Inputs) -> str:
        t, *argument = map(str, self.arguments.values())
        return f"posterior({_listed({'at': t}, design)}).{self.attribute}({''.join(argument)})"


class Unnamed(Call):
    """A call whose exact side is a computation of its own."""

    @property
    def quantity(self) -> None:
        return None


@dataclass(frozen=True, kw_only=True)
class RegionCall(Unnamed):
    """The numbers are the ends of a region's intervals, and those of the statistic's range."""

    discrete: bool

    def found(self, module: ModuleType, design: Inputs) -> list[float]:
        region = self.result(module, design)
        intervals = zip(region.lower.tolist(), region.upper.tolist(), strict=True)
        whole = float(region.support[0]), float(region.support[1])
        return _ends(whole, intervals, self.discrete)

    def exact(self, test: PreciseTest, arguments: Mapping[str, Fraction]) -> Sequence[Estimate]:
        intervals = test.region(self.attribute or arguments["at"])
        return [Estimate.of(end) for end in _ends(test.support(), intervals, self.discrete)]


def _ends(
    whole: Sequence[mpmath.mpf], intervals: Iterable[Sequence[mpmath.mpf]], discrete: bool
) -> list[mpmath.mpf]:
    """Ends as doubles hold them: within their range, and with no interval that they could lose."""
    unit, most = int(whole[0] < 0), sys.float_info.max
    clipped = [[min(max(end, -most), most) for end in pair] for pair in [whole, *intervals]]
    return [
        end
        for low, high in clipped
        if (low <= high if discrete else high - low > _SPECK * max(abs(high), unit))
        for end in (low, high)
    ]


@dataclass(frozen=True, kw_only=True)
class ProbabilityCall(Unnamed):
    """The probability of the module's own `region(b)`, whose ends are taken as they are."""

    b: float
    region: Callable[[], Region]

    def found(self, module: ModuleType, design: Inputs) -> list[float]:
        function = getattr(module, self.function)
        return [float(function(self.region(), *self.arguments.values(), **design))]

    def exact(self, test: PreciseTest, arguments: Mapping[str, Fraction]) -> Sequence[Estimate]:
        region = self.region()
        intervals = zip(region.lower.tolist(), region.upper.tolist(), strict=True)
        hypothesis = None if self.arguments else int(self.function[-1])
        return [test.region_probability(hypothesis, intervals)]

    def source(self, design: Inputs) -> str:
        region = f"region({_listed({'at': self.b}, design)})"
        return f"{self.function}({region}, {_listed(self.arguments, design)})"


class PriorCall(Unnamed):
    """The prior's density at an effect, or its logarithm."""

    def exact(self, test: PreciseTest, arguments: Mapping[str, Fraction]) -> Sequence[Estimate]:
        logarithm = test.log_prior()
        return [Estimate.of(logarithm) if "log" in self.function else Estimate(logarithm)]


def _listed(arguments: Mapping[str, object], design: Inputs) -> str:
    positional = [str(arguments[name]) for name in _POSITIONAL if name in arguments]
    keywords = {**design, **{k: v for k, v in arguments.items() if k not in _POSITIONAL}}
    return ", ".join([*positional, *(f"{k}={v}".removesuffix(".0") for k, v in keywords.items())])


def random_calls(trial: Trial, rng: np.random.Generator) -> Iterator[Call]:
    """Every function at random arguments. Those with the tightest targets come first."""
    statistics = random_statistics(trial, rng)
    levels = random_levels(trial, statistics[:2], rng)
    points: dict[Takes, list[Inputs]] = {
        Takes.NOTHING: [{}],
        Takes.STATISTIC: [{"at": t} for t in statistics],
        Takes.LEVEL: [{"at": b} for b in levels],
    }
    effect = {} if trial.record.effect is None else {"effect": random_effect(trial, rng)}
    names = [
        name
        for name in dict.fromkeys(["log_b01", "r", "a", "c", *QUANTITIES])
        if not (QUANTITIES[name].continuous and trial.record.statistic.discrete)
    ]
    for name in filter(lambda name: hasattr(trial.module, name), names):
        quantity = QUANTITIES[name]
        if quantity.takes is Takes.PROBABILITY:
            yield Call(name, {"at": random_probability(trial, name, levels[0], rng)})
        for point in points.get(quantity.takes, ()):
            yield Call(name, {**point, **effect} if quantity.at_effect else point)
    region_call = partial(RegionCall, discrete=trial.record.statistic.discrete)
    yield from (region_call(name, {"at": levels[0]}) for name in ("region", "region_below"))
    region = partial(trial.module.region, levels[0], **trial.keywords)
    for name in ("probability0", "probability1"):
        yield ProbabilityCall(name, b=levels[0], region=region)
    if effect:
        yield ProbabilityCall("probability", effect, b=levels[0], region=region)
    if hasattr(trial.module, "prior_density"):
        yield from (PriorCall(name, effect) for name in ("prior_density", "log_prior_density"))
    weights = random_weights(rng)
    yield from (Call("critical", weights, name) for name in _CRITICAL if name in names)
    yield from (region_call("critical", weights, name) for name in ("reject", "accept"))
    for attribute in ("error_probability", "pvalue"):
        yield from (Call("test", {"at": t, **weights}, attribute) for t in statistics)
    yield from _batch_calls(statistics, weights, trial.record.statistic.discrete)
    if trial.record.effect and trial.record.effect.posterior:
        for t in statistics[1:3]:
            yield from _posterior_calls(trial, t, effect, rng)


def _posterior_calls(
    trial: Trial, t: float, anywhere: Inputs, rng: np.random.Generator
) -> Iterator[Call]:
    """At an effect that the data make likely, and at one that pays no heed to them."""
    probability = float(10 ** -(12 * rng.random() ** 3))
    yield PosteriorCall("posterior", {"at": t}, "mean")
    yield (quantile := PosteriorCall("posterior", {"at": t, "probability": probability}, "ppf"))
    effects = [anywhere]
    with suppress(ValueError):
        effects.append({"effect": quantile.found(trial.module, trial.keywords)[0]})
    for effect, method in product(effects, ("pdf", "cdf", "sf")):
        yield PosteriorCall("posterior", {"at": t, **effect}, method)


def _batch_calls(statistics: list[float], weights: Inputs, discrete: bool) -> Iterator[Call]:
    spread = min(statistics[:-1]), max(statistics[:-1]), _MANY_STATISTICS
    batch = partial(BatchCall, along="at", others=spread, whole=discrete)
    for t in statistics:
        yield batch("log_b01", {"at": t})
        yield batch("test", {"at": t, **weights}, "error_probability")
    for name in ("r", "a"):
        yield BatchCall(
            "critical", weights, name, along="prior_odds10", others=(0.5, 2, _MANY_ODDS)
        )

"""A model's formulas as one object: what each function of its module calls."""

import sys
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from importlib import import_module
from pickle import PicklingError
from typing import Any, Self

import numpy as np

from symcep.runtime.arrays import Batch, Mask
from symcep.runtime.batches import INF, NAN, anywhere, blockwise, negated, quiet_exp, where
from symcep.runtime.critical import Critical
from symcep.runtime.designs import (
    DesignFormula,
    Info,
    Values,
    as_batch,
    as_numbers,
    as_shaped,
    checked_probability,
    common_shape,
    insist,
    show_values,
)
from symcep.runtime.domain import DESIGNS_KEPT, Checked, Domain
from symcep.runtime.extended import absolute
from symcep.runtime.formulas.evaluation import AccuracyError
from symcep.runtime.law_of_b.quantities import OF_B, OF_PROBABILITY, PAIRED
from symcep.runtime.laws import Law, Setting
from symcep.runtime.level_sets.densities import psi_prime
from symcep.runtime.level_sets.family import Family, is_degenerate
from symcep.runtime.level_sets.observations import level_beside_breaks, pvalue_at
from symcep.runtime.level_sets.pieces import flat_level
from symcep.runtime.level_sets.shape import BayesFactor
from symcep.runtime.posterior import STATISTIC, Posterior, PosteriorLaw
from symcep.runtime.regions import Region
from symcep.runtime.result import Result, checked_odds
from symcep.runtime.sources import unpickled_module
from symcep.runtime.statistic import (
    Effect,
    Reduction,
    cdf_at,
    check_range,
    log_density_at,
    probability_of,
    sf_at,
)

_OF_STATISTIC: dict[str, Callable[[Law, Setting, Batch], Batch]] = {
    "density": lambda law, setting, t: np.exp(log_density_at(law, setting, t)),
    "log_density": log_density_at,
    "cdf": cdf_at,
    "sf": sf_at,
}


class ModuleModel:
    """The `_MODEL` of a generated module, of which `formula` is any function."""

    def __init__(self, module: str, info: Info, formula: DesignFormula) -> None:
        self.info, self._module = info, module
        self._namespace = getattr(formula, "__globals__", {})

    def __reduce__(self) -> tuple[Any, ...]:
        # Lets a result cross to another process, which imports the module again or runs its text.
        if source := self._namespace.get("__source__"):
            return _compiled_from, (self._module, source)
        if getattr(sys.modules.get(self._module), "_MODEL", None) is not self:
            raise PicklingError(
                f"to pickle a result, write {self.info.name} to a file and import it"
            )
        return _compiled_in, (self._module,)

    def __deepcopy__(self, memo: object) -> Self:
        return self


class CompiledModel(ModuleModel):
    """What a generated module's functions call. `given` is always the caller's design keywords.

    A `hypothesis` is 0, 1, or None for the law at an effect.
    """

    def __init__(
        self,
        module: str,
        info: Info,
        *,
        support: tuple[DesignFormula, DesignFormula],
        null: Law,
        alternative: Law,
        factor: BayesFactor,
        effect: Effect | None = None,
        posterior: PosteriorLaw | None = None,
        reduction: Reduction | None = None,
    ) -> None:
        super().__init__(module, info, support[0])
        self._domain = Domain(info, support)
        self._laws, self._factor = (null, alternative), factor
        self._effect, self._posterior, self._reduction = effect, posterior, reduction
        self._family = Family(info, self._domain, factor, self._laws)
        for law in self._laws:
            law.log_density.breakpoints = law.log_cdf.breakpoints = law.log_sf.breakpoints = (
                self._landmarks
            )
        factor.log_b01.breakpoints = self._landmarks
        self._seen_critical: Callable[..., Critical] = lru_cache(DESIGNS_KEPT)(self._new_critical)

    def complete_design(self, given: Values) -> dict[str, Batch]:
        """The checked design with its defaults."""
        return dict(self._domain.checked(given).values)

    def support(self, given: Values) -> tuple[Batch, Batch]:
        """The statistic's limits."""
        design = self._domain.checked(given)
        return design.spread(design.lower), design.spread(design.upper)

    def log_b01(self, statistic: object, given: Values) -> Batch:
        """log B."""
        t, values = self.checked(statistic, given)
        return self._factor.log_b01(t, *values.values())

    def slope(self, statistic: object, given: Values) -> Batch:
        """The derivative of log B."""
        t, values = self.checked(statistic, given)
        found = self._factor.slope(t, *values.values())
        if anywhere(lost := (found != found) & (t == t)):
            shown = show_values({"statistic": t, **values}, lost)
            raise AccuracyError(f"the slope of log B cannot be computed at {shown}")
        return found

    def checked(self, statistic: object, given: Values) -> tuple[Batch, dict[str, Batch]]:
        """A statistic and a design, once they are known to be valid."""
        t, design = as_numbers("the statistic", statistic), self._domain.checked(given)
        self._check_statistic(t, design)
        return t, design.values

    def of_statistic(
        self, name: str, hypothesis: int | None, statistic: object, given: Values, effect: Any = 0
    ) -> Batch:
        """A law's "density", "log_density", "cdf" or "sf"."""
        t = as_numbers("the statistic", statistic)
        law, setting, shape = self._law_for(hypothesis, effect, given, {"the statistic": t})
        with np.errstate(all="ignore"):
            return as_shaped(
                blockwise(_OF_STATISTIC[name], law, setting, as_batch(t, shape)), shape
            )

    def probability(
        self, hypothesis: int | None, region: Region, given: Values, effect: Any = 0
    ) -> Batch:
        """A region's probability."""
        if not hasattr(region, "lower") or isinstance(region, str):
            raise ValueError("the region must come from `region` or `critical`")
        others = {"the region": region.lower[..., 0]}
        law, setting, shape = self._law_for(hypothesis, effect, given, others)
        with np.errstate(all="ignore"):
            return as_shaped(blockwise(probability_of, law, setting, region.batches(shape)), shape)

    def of_b(self, name: str, argument: object, given: Values) -> Batch:
        """A function of a value b of B, or an inverse c.d.f. of B, by its public name."""
        paired = name in PAIRED or name == "psi_prime"
        if paired and self.info.discrete:
            raise ValueError(f"{name} does not exist for a discrete statistic; use `critical`")
        x = checked_probability(argument) if name in OF_PROBABILITY else checked_b(argument)
        design = self._domain.checked(given)
        shape = design.shape_with({"the argument": x})
        function = OF_B.get(name) or OF_PROBABILITY.get(name) or psi_prime
        must_vary = paired or not self.info.has_atoms
        return self._family.apply(function, design, shape, x, must_vary=must_vary)

    def region(self, b: object, given: Values, *, strict: bool = False) -> Region:
        """{B ≤ b}, or {B < b}."""
        value, design = checked_b(b), self._domain.checked(given)
        insist(value == value, "b", value, "a number")
        shape = design.shape_with({"the argument": value})
        return self._family.region(design, shape, value, strict=strict)

    def degenerate(self, given: Values) -> Mask:
        """Whether B is 1 whatever is observed."""
        design = self._domain.checked(given)
        return self._family.apply(is_degenerate, design, design.shape) > 0

    def critical(self, prior_odds10: object, loss_ratio: object, given: Values) -> Critical:
        """The critical values."""
        odds = checked_weights(prior_odds10, loss_ratio)
        design = self._domain.checked(given)
        if not (shape := design.shape_with(odds)):
            return self._seen_critical((*odds.values(), *design.values.values()), shape)
        weights = (as_batch(weight, shape) for weight in odds.values())
        return self._new_critical((*weights, *design.batches(shape)), shape)

    def test(self, statistic: object, prior_odds10: Any, loss_ratio: Any, given: Values) -> Result:
        """The test's result."""
        design = self._domain.checked(given)
        t = as_numbers("the statistic", statistic)
        odds = checked_weights(prior_odds10, loss_ratio)
        shape = design.shape_with({"the statistic": t, **odds})
        self._check_statistic(t, design)
        level = self._family.level(design, t)
        if self._factor.breaks and not self.info.discrete:
            level = self._family.apply(level_beside_breaks, design, np.shape(level), t, level)
        # With one design, a single clear value shows that B is not always 1.
        first = level.flat[:1] if type(level) is np.ndarray and not design.shape else NAN
        flat = flat_level(self.info.discrete)
        if not anywhere(absolute(first) >= flat) and anywhere(absolute(level) < flat):
            self._family.apply(is_degenerate, design, design.shape, must_vary=True)
        if not shape:
            return Result(self, t, level, dict(design.values), *odds.values())
        # Fields are computed later, by when the caller may have reused its arrays.
        values = {name: own_copy(value) for name, value in design.values.items()}
        t = np.array(np.broadcast_to(t, shape))
        level = level if np.shape(level) == shape else np.array(np.broadcast_to(level, shape))
        return Result(self, t, level, values, *map(own_copy, odds.values()))

    def pvalue(self, statistic: Batch, level: Batch, given: Values) -> Batch:
        """P0(B ≤ the observed B), given the statistic and its log B."""
        design = self._domain.checked(given)
        if self.info.discrete and isinstance(level, np.ndarray) and not design.shape:
            t, first, places = np.unique(statistic, return_index=True, return_inverse=True)
            found = np.asarray(self._pvalue(t, level.ravel()[first], design))
            return found[places].reshape(level.shape)
        return self._pvalue(statistic, level, design)

    def _pvalue(self, t: Batch, level: Batch, design: Checked) -> Batch:
        return self._family.apply(pvalue_at, design, np.shape(level), t, level)

    def statistic(self, observations: object, axis: int, given: Values) -> Batch:
        """The statistic of raw observations."""
        assert self._reduction is not None
        return self._reduction.apply(self.info, observations, axis, given)

    def effect_range(self, given: Values) -> tuple[Batch, Batch]:
        """The limits of the effect's prior under H1."""
        assert self._effect is not None
        design, (lower, upper) = self._domain.checked(given), self._effect.limits
        return design.spread(lower(design.values)), design.spread(upper(design.values))

    def null_effect(self, given: Values) -> Batch:
        """The effect under H0, or NaN if H0 is composite."""
        assert self._effect is not None
        design, formula = self._domain.checked(given), self._effect.null_value
        return design.spread(formula(design.values) if formula else NAN)

    def log_prior_density(self, effect: object, given: Values) -> Batch:
        """The logarithm of the effect's density under H1."""
        assert self._effect is not None and self._effect.log_prior is not None
        x, values = as_numbers("the effect", effect), self._domain.checked(given).values
        common_shape({"the effect": x, **values})
        lower, upper = (limit(values) for limit in self._effect.limits)
        outside = (x < lower) | (x > upper) | (absolute(x) == INF)
        inside = self._effect.log_prior(where(outside, NAN, x), *values.values())
        return np.where(outside, -INF, inside)[()]

    def prior_density(self, effect: object, given: Values) -> Batch:
        """The effect's density under H1."""
        return quiet_exp(self.log_prior_density(effect, given))

    def posterior(self, statistic: object, given: Values) -> Posterior:
        """The effect's law under H1, given the statistic."""
        assert self._posterior is not None
        t, values = self.checked(statistic, given)
        level = self._factor.log_b01(t, *values.values())
        insist(negated(level == INF), "the statistic", t, "possible under H1")
        t, values = own_copy(t), {name: own_copy(value) for name, value in values.items()}
        return Posterior(self._posterior, {STATISTIC: t, **values}, (self.posterior, (t, values)))

    def _landmarks(self, design: Sequence[Batch]) -> list[float]:
        values = self._domain.named(tuple(design))
        return [point(values) for point in self._factor.landmarks]

    def _check_statistic(self, t: Batch, design: Checked) -> None:
        if design.shape:
            design.shape_with({"the statistic": t})
        check_range("statistic", t, design.lower, design.upper, self.info.discrete)

    def _law_for(
        self, hypothesis: int | None, effect: object, given: Values, others: Values
    ) -> tuple[Law, Setting, tuple[int, ...]]:
        """A law, its setting, and the shape that this broadcasts to with the other arguments."""
        design = self._domain.checked(given)
        if hypothesis is not None:
            shape = design.shape_with(others)
            return self._laws[hypothesis], self._domain.setting(design.batches(shape)), shape
        assert self._effect is not None and self.info.effect is not None
        x = as_numbers("the effect", effect)
        insist(absolute(x) < INF, "the effect", x, "finite")
        shape = design.shape_with({**others, self.info.effect: x})
        for condition in self._effect.conditions:
            condition.check({**design.values, self.info.effect: x})
        setting = self._domain.setting((*design.batches(shape), as_batch(x, shape)))
        return self._effect.law, setting, shape

    def _new_critical(self, batches: tuple[Batch, ...], shape: tuple[int, ...]) -> Critical:
        again = partial(self._new_critical, batches, shape)
        return Critical(self._family, batches, shape, again)


def _compiled_in(module: str) -> Any:
    """Pickles name this function and `CompiledModel._new_critical`, so both must stay."""
    return import_module(module)._MODEL


def _compiled_from(module: str, source: str) -> Any:
    return unpickled_module(module, source)._MODEL


def own_copy(value: Batch) -> Batch:
    return value.copy() if type(value) is np.ndarray else value


def checked_b(b: object) -> Batch:
    value = as_numbers("b", b)
    insist(negated(value < 0), "b", value, "at least 0, being a Bayes factor")
    return value


def checked_weights(prior_odds10: object, loss_ratio: object) -> dict[str, Batch]:
    return {
        "prior_odds10": checked_odds("prior_odds10", prior_odds10),
        "loss_ratio": checked_odds("loss_ratio", loss_ratio),
    }

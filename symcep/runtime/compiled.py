"""A model's formulas as one object: it checks arguments, broadcasts them, and caches designs."""

import sys
from collections.abc import Callable
from functools import lru_cache, partial
from importlib import import_module
from pickle import PicklingError
from typing import Any, NamedTuple, Self

import numpy as np

from symcep.runtime.critical import Critical
from symcep.runtime.designs import (
    DesignFormula,
    Info,
    Values,
    as_lane,
    as_numbers,
    as_shaped,
    checked_design,
    common_shape,
    distinct_rows,
    insist,
    show_values,
)
from symcep.runtime.extended import anywhere
from symcep.runtime.lanes import (
    INF,
    NAN,
    Lane,
    blockwise,
    lane_count,
    negated,
    only_where,
    pick,
    rows_of,
)
from symcep.runtime.laws import Law, Setting, StatisticFormula
from symcep.runtime.levels import LawOfB
from symcep.runtime.pieces import FLAT_LEVEL, BayesFactor, find_pieces, is_constant
from symcep.runtime.quantities import OF_B, OF_PROBABILITY, PAIRED, pvalue_at
from symcep.runtime.regions import Region
from symcep.runtime.result import Result, checked_odds, quiet_exp
from symcep.runtime.statistic import (
    Effect,
    Reduction,
    cdf_at,
    check_range,
    log_density_at,
    probability_of,
    sf_at,
)

_DESIGNS_KEPT = 256
_HASHABLE_SEQUENCES = (tuple, range)
_OF_STATISTIC: dict[str, Callable[[Law, Setting, Lane], Lane]] = {
    "density": lambda law, setting, t: np.exp(log_density_at(law, setting, t)),
    "log_density": log_density_at,
    "cdf": cdf_at,
    "sf": sf_at,
}


class _Design(NamedTuple):
    """Checked design parameters, and the limits of the statistic."""

    values: dict[str, Lane]
    lower: Lane
    upper: Lane


class CompiledModel:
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
        reduction: Reduction | None = None,
    ) -> None:
        self.info, self._module, self._support = info, module, support
        self._laws, self._factor = (null, alternative), factor
        self._effect, self._reduction = effect, reduction
        self._names = tuple(parameter.name for parameter in info.parameters)
        kept = lru_cache(_DESIGNS_KEPT)
        self._seen_design = kept(self._single_design)
        self._seen_law_of_b = kept(lambda *lanes: self._new_law_of_b(lanes))
        self._seen_critical = kept(lambda *lanes: self._new_critical(lanes, ()))

    def __reduce__(self) -> tuple[Any, ...]:
        # Lets a result cross to another process, which imports the module again.
        if getattr(sys.modules.get(self._module), "_MODEL", None) is not self:
            raise PicklingError(
                f"to pickle a result, write {self.info.name} to a file and import it"
            )
        return _compiled_in, (self._module,)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def complete_design(self, given: Values) -> dict[str, Lane]:
        """The checked design with its defaults."""
        return dict(self._design(given).values)

    def support(self, given: Values) -> tuple[Lane, Lane]:
        """The statistic's limits."""
        return self._at_design(self._support[0], given), self._at_design(self._support[1], given)

    def log_b01(self, statistic: object, given: Values) -> Lane:
        """log B."""
        return self._at_statistic(self._factor.log_b01, statistic, self._design(given))

    def slope(self, statistic: object, given: Values) -> Lane:
        """The derivative of log B."""
        return self._at_statistic(self._factor.slope, statistic, self._design(given))

    def of_statistic(
        self, name: str, hypothesis: int | None, statistic: object, given: Values, effect: Any = 0
    ) -> Lane:
        """A law's "density", "log_density", "cdf" or "sf"."""
        t = as_numbers("the statistic", statistic)
        law, setting, shape = self._law_for(hypothesis, effect, given, {"the statistic": t})
        with np.errstate(all="ignore"):
            return as_shaped(blockwise(_OF_STATISTIC[name], law, setting, as_lane(t, shape)), shape)

    def probability(
        self, hypothesis: int | None, region: Region, given: Values, effect: Any = 0
    ) -> Lane:
        """A region's probability."""
        if not hasattr(region, "lower") or isinstance(region, str):
            raise ValueError("the region must come from `region` or `critical`")
        others = {"the region": region.lower[..., 0]}
        law, setting, shape = self._law_for(hypothesis, effect, given, others)
        lows, highs = (
            tuple(
                as_lane(np.where(end == end, end, INF), shape) for end in np.moveaxis(ends, -1, 0)
            )
            for ends in (region.lower - region.discrete, region.upper)
        )
        with np.errstate(all="ignore"):
            return as_shaped(blockwise(probability_of, law, setting, lows, highs), shape)

    def of_b(self, name: str, argument: object, given: Values) -> Lane:
        """A function of a value b of B, or an inverse c.d.f. of B, by its public name."""
        if name in PAIRED and self.info.discrete:
            raise ValueError(f"{name} does not exist for a discrete statistic; use `critical`")
        x = _checked_b(argument) if name in OF_B else _checked_probability(argument)
        design = self._design(given)
        shape = common_shape({"the argument": x, **design.values})
        function = OF_B.get(name) or OF_PROBABILITY[name]
        must_vary = name in PAIRED or not self.info.has_atoms
        return self._by_law_of_b(function, design, shape, (x,), must_vary)

    def region(self, b: object, given: Values, *, strict: bool = False) -> Region:
        """{B ≤ b}, or {B < b}."""
        value, design = _checked_b(b), self._design(given)
        insist(value == value, "b", value, "a number")
        shape = common_shape({"the argument": value, **design.values})
        with np.errstate(all="ignore"):
            law_of_b = self._law_of_b(_design_lanes(design, shape), not self.info.has_atoms)
            cuts = law_of_b.cuts(np.log(as_lane(value, shape)), strict=strict)
            return law_of_b.region(None, cuts, shape)

    def degenerate(self, given: Values) -> Lane:
        """Whether B is 1 whatever is observed."""
        design = self._design(given)
        return self._by_law_of_b(_is_degenerate, design, common_shape(design.values), (), False) > 0

    def critical(self, prior_odds10: object, loss_ratio: object, given: Values) -> Critical:
        """The critical values."""
        odds = _checked_weights(prior_odds10, loss_ratio)
        values = self._design(given).values
        shape = common_shape({**odds, **values})
        lanes = tuple(as_lane(value, shape) for value in (*odds.values(), *values.values()))
        return self._new_critical(lanes, shape) if shape else self._seen_critical(*lanes)

    def test(self, statistic: object, prior_odds10: Any, loss_ratio: Any, given: Values) -> Result:
        """The test's result."""
        design = self._design(given)
        t = as_numbers("the statistic", statistic)
        odds = _checked_weights(prior_odds10, loss_ratio)
        shape = common_shape({"the statistic": t, **odds, **design.values})
        level = self._at_statistic(self._factor.log_b01, t, design)
        if anywhere(abs(level) < FLAT_LEVEL):
            with np.errstate(all="ignore"):
                self._law_of_b(_design_lanes(design, common_shape(design.values)), True)
        if not shape:
            return Result(self, t, level, dict(design.values), *odds.values())
        # Fields are computed later, by when the caller may have reused its arrays.
        values = {name: _own(value) for name, value in design.values.items()}
        t = np.array(np.broadcast_to(t, shape))
        level = level if np.shape(level) == shape else np.array(np.broadcast_to(level, shape))
        return Result(self, t, level, values, *map(_own, odds.values()))

    def pvalue(self, statistic: Lane, level: Lane, given: Values) -> Lane:
        """P0(B ≤ the observed B), given the statistic and its log B."""
        design = self._design(given)
        if self.info.discrete and np.ndim(level) and not common_shape(design.values):
            t, first, places = np.unique(statistic, return_index=True, return_inverse=True)
            return self._pvalue(t, level.ravel()[first], design)[places].reshape(level.shape)
        return self._pvalue(statistic, level, design)

    def _pvalue(self, t: Lane, level: Lane, design: _Design) -> Lane:
        return self._by_law_of_b(pvalue_at, design, np.shape(level), (t, level), False)

    def statistic(self, observations: object, axis: int, given: Values) -> Lane:
        """The statistic of raw observations."""
        assert self._reduction is not None
        return self._reduction.apply(self.info, observations, axis, given)

    def effect_range(self, given: Values) -> tuple[Lane, Lane]:
        """The limits of the effect's prior under H1."""
        assert self._effect is not None
        lower, upper = self._effect.limits
        return self._at_design(lower, given), self._at_design(upper, given)

    def null_effect(self, given: Values) -> Lane:
        """The effect under H0, or NaN if H0 is composite."""
        assert self._effect is not None
        return self._at_design(self._effect.null_value or (lambda _: NAN), given)

    def log_prior_density(self, effect: object, given: Values) -> Lane:
        """The logarithm of the effect's density under H1."""
        assert self._effect is not None and self._effect.log_prior is not None
        x, values = as_numbers("the effect", effect), self._design(given).values
        common_shape({"the effect": x, **values})
        lower, upper = (limit(values) for limit in self._effect.limits)
        outside = (x < lower) | (x > upper) | (abs(x) == INF)
        inside = self._effect.log_prior(pick(outside, NAN, x), *values.values())
        return np.where(outside, -INF, inside)[()]

    def prior_density(self, effect: object, given: Values) -> Lane:
        """The effect's density under H1."""
        return quiet_exp(self.log_prior_density(effect, given))

    def _design(self, given: Values) -> _Design:
        try:
            return self._seen_design(*given.items())
        except TypeError:  # several designs, which are not cached
            pass
        return self._new_design(given)

    def _single_design(self, *pairs: tuple[str, object]) -> _Design:
        for _, value in pairs:
            if isinstance(value, _HASHABLE_SEQUENCES):
                raise TypeError("a sequence of designs is too large to keep")
        return self._new_design(dict(pairs))

    def _new_design(self, given: Values) -> _Design:
        values = checked_design(self.info, given)
        return _Design(values, self._support[0](values), self._support[1](values))

    def _at_design(self, formula: DesignFormula, given: Values) -> Lane:
        values = self._design(given).values
        return formula(values) + np.zeros(common_shape(values))

    def _at_statistic(self, formula: StatisticFormula, statistic: object, design: _Design) -> Lane:
        t = as_numbers("the statistic", statistic)
        values = design.values
        if type(t) is not float:
            common_shape({"the statistic": t, **values})
        check_range("statistic", t, design.lower, design.upper, self.info.discrete)
        return formula(t, *values.values())

    def _setting(self, lanes: tuple[Lane, ...]) -> Setting:
        values = dict(zip(self._names, lanes, strict=False))
        lower, upper = (np.float64(limit(values)) for limit in self._support)
        return Setting(lanes, lower - self.info.discrete, upper, self.info.discrete)

    def _law_for(
        self, hypothesis: int | None, effect: object, given: Values, others: Values
    ) -> tuple[Law, Setting, tuple[int, ...]]:
        """A law, its setting, and the shape that this broadcasts to with the other arguments."""
        values = self._design(given).values
        if hypothesis is None:
            assert self._effect is not None and self.info.effect is not None
            x = as_numbers("the effect", effect)
            insist(abs(x) < INF, "the effect", x, "finite")
            law, values = self._effect.law, {**values, self.info.effect: x}
            common_shape(values)
            for condition in self._effect.conditions:
                condition.check(values)
        else:
            law = self._laws[hypothesis]
        shape = common_shape({**others, **values})
        return law, self._setting(tuple(as_lane(x, shape) for x in values.values())), shape

    def _by_law_of_b(
        self,
        function: Callable[..., Lane],
        design: _Design,
        shape: tuple[int, ...],
        arguments: tuple[Lane, ...],
        must_vary: bool,
    ) -> Lane:
        """`function(law_of_b, *arguments)` in blocks, and NaN where the first argument is NaN."""

        def block(lanes: tuple[Lane, ...], *rest: Lane) -> Lane:
            law_of_b = self._law_of_b(lanes, must_vary)
            return only_where(not rest or rest[0] == rest[0], NAN, function, law_of_b, *rest)

        rest = [np.float64(as_lane(argument, shape)) for argument in arguments]
        with np.errstate(all="ignore"):
            return as_shaped(blockwise(block, _design_lanes(design, shape), *rest), shape)

    def _law_of_b(self, lanes: tuple[Lane, ...], must_vary: bool) -> LawOfB:
        if lane_count(lanes) is None:
            law_of_b, constant = self._seen_law_of_b(*lanes)
        else:
            chosen, places = distinct_rows(lanes)
            law_of_b, constant = rows_of(self._new_law_of_b(rows_of(lanes, chosen)), places)
        if must_vary and anywhere(constant):
            shown = show_values(dict(zip(self._names, lanes, strict=True)), constant)
            raise ValueError(f"H0 and H1 give the statistic the same law at {shown}: B is always 1")
        return law_of_b

    def _new_law_of_b(self, lanes: tuple[Lane, ...]) -> tuple[LawOfB, Lane]:
        setting, atomic = self._setting(lanes), self.info.has_atoms
        values = dict(zip(self._names, lanes, strict=True))
        pieces = find_pieces(self._factor, self._laws[0], setting, values, has_atoms=atomic)
        law_of_b = LawOfB(self._factor, *self._laws, setting, pieces, atomic)
        return law_of_b, _is_degenerate(law_of_b)

    def _new_critical(self, lanes: tuple[Lane, ...], shape: tuple[int, ...]) -> Critical:
        chosen, places = distinct_rows(lanes)
        prior_odds10, loss_ratio, *design = rows_of(lanes, chosen)
        with np.errstate(all="ignore"):
            law_of_b = self._law_of_b(tuple(design), True)
        weights = np.float64(prior_odds10), np.float64(loss_ratio)
        return Critical(law_of_b, weights, places, shape, partial(self._new_critical, lanes, shape))


def _compiled_in(module: str) -> Any:
    return import_module(module)._MODEL


def _is_degenerate(law_of_b: LawOfB) -> Lane:
    return is_constant(law_of_b.factor, law_of_b.setting, law_of_b.pieces)


def _design_lanes(design: _Design, shape: tuple[int, ...]) -> tuple[Lane, ...]:
    return tuple(as_lane(value, shape) for value in design.values.values())


def _own(value: Lane) -> Lane:
    return value.copy() if type(value) is np.ndarray else value


def _checked_b(b: object) -> Lane:
    value = as_numbers("b", b)
    insist(negated(value < 0), "b", value, "at least 0, being a Bayes factor")
    return value


def _checked_probability(probability: object) -> Lane:
    value = as_numbers("the probability", probability)
    insist(negated((value < 0) | (value > 1)), "the probability", value, "between 0 and 1")
    return value


def _checked_weights(prior_odds10: object, loss_ratio: object) -> dict[str, Lane]:
    return {
        "prior_odds10": checked_odds("prior_odds10", prior_odds10),
        "loss_ratio": checked_odds("loss_ratio", loss_ratio),
    }

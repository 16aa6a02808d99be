"""A model with a vector statistic as one object: what each function of its module calls."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from symcep.runtime.arrays import Batch, Floats, Mask
from symcep.runtime.batches import INF, NAN, blocks_of, distinct_rows, quiet_exp
from symcep.runtime.compiled import ModuleModel, checked_b, checked_weights, own_copy
from symcep.runtime.critical import Critical
from symcep.runtime.designs import Info, Values, as_numbers, checked_probability
from symcep.runtime.formulas.evaluation import AccuracyError
from symcep.runtime.law_of_b.quantities import OF_B, OF_PROBABILITY, PAIRED
from symcep.runtime.level_sets.pieces import flat_level
from symcep.runtime.result import Result
from symcep.runtime.statistic import Reduction
from symcep.runtime.vectors.description import (
    Component,
    Draw,
    Likelihood,
    Marginal,
    OutOfReach,
    Section,
    Term,
)
from symcep.runtime.vectors.family import VectorCritical, VectorFamily
from symcep.runtime.vectors.layout import Design, Layout
from symcep.runtime.vectors.nested import NestedLaw
from symcep.runtime.vectors.terms import accurate_sum, quick_sum, work_of

_CELLS_AT_ONCE = 2**16


class NamedLaw(NamedTuple):
    """A law by its name in `sympy.stats`, with its arguments in the order that they have there."""

    family: str
    arguments: tuple[Batch, ...]


class VectorModel(ModuleModel):
    """`CompiledModel` for a statistic whose last axes run over its components.

    A `truth` gives the parameters of the data's law: by name, or in their declared order.
    """

    def __init__(
        self,
        module: str,
        info: Info,
        *,
        components: Sequence[Component],
        log_b01: Sequence[Term],
        null: Marginal,
        alternative: Marginal,
        likelihood: Likelihood,
        axes: Sequence[str] = (),
        lengths: Mapping[str, int] | None = None,
        section: Section | None = None,
        reductions: Sequence[Reduction] = (),
        posterior: Sequence[Draw] = (),
    ) -> None:
        super().__init__(module, info, components[0].limits[0])
        self._layout = Layout(info, components, tuple(axes), lengths or {})
        self._log_b01, self._hypotheses, self._likelihood = log_b01, (null, alternative), likelihood
        self._reductions, self._posterior = reductions, posterior
        self._family = VectorFamily(log_b01, self._hypotheses, likelihood, section)

    def complete_design(self, given: Values) -> dict[str, Batch]:
        """The checked design with its defaults."""
        return self._layout.design(given).as_given()

    def log_b01(self, statistic: object, given: Values) -> Batch:
        """log B."""
        x = _as_statistic(statistic)
        return _at_statistic(self._log_b01, self._layout.design(given, x), x)

    @np.errstate(all="ignore")
    def quick_log_b01(self, statistic: object, given: Values) -> tuple[Batch, Batch, int]:
        """log B in doubles alone, a bound on its error, and the work for each outcome."""
        x = _as_statistic(statistic)
        shape, rows, cells = _in_rows(self._layout.design(given, x), x)
        rows.check(cells)
        level, error = quick_sum(self._log_b01, rows.named(cells))
        return np.reshape(level, shape)[()], np.reshape(error, shape)[()], work_of(self._log_b01)

    def of_statistic(
        self, name: str, hypothesis: int | None, statistic: object, given: Values, truth: Any = None
    ) -> Batch:
        """A law's "density" or "log_density": under a hypothesis, or with None at a truth."""
        x = _as_statistic(statistic)
        if hypothesis is None:
            terms, design = self._likelihood.log_density, self._at_truth(truth, given, x)
        else:
            terms, design = self._hypotheses[hypothesis].log_density, self._layout.design(given, x)
        found = _at_statistic(terms, design, x, elsewhere=-INF)
        return quiet_exp(found) if name == "density" else found

    def critical(self, prior_odds10: object, loss_ratio: object, given: Values) -> Critical:
        """The critical values."""
        odds, design = checked_weights(prior_odds10, loss_ratio), self._layout.design(given)
        shape = design.shape_with({name: np.shape(x) for name, x in odds.items()})
        designs, places = design.distinct(shape)
        columns = [np.broadcast_to(x, shape).ravel() for x in (places, *odds.values())]
        chosen, places = distinct_rows(columns)
        problems = [
            partial(self._family.solved, designs[place], float(rho), float(loss))
            for place, rho, loss in zip(*(column[chosen] for column in columns), strict=True)
        ]
        rho, loss = map(own_copy, odds.values())
        again = partial(self.critical, rho, loss, design.as_given())
        return VectorCritical(problems, places.reshape(shape), again)

    def test(self, statistic: object, prior_odds10: Any, loss_ratio: Any, given: Values) -> Result:
        """The test's result."""
        x, odds = _as_statistic(statistic), checked_weights(prior_odds10, loss_ratio)
        design = self._layout.design(given, x)
        weights = {name: np.shape(weight) for name, weight in odds.items()}
        shape = design.shape_with({"the statistic": design.batch_of(x), **weights})
        x = np.array(np.broadcast_to(x, shape + design.event))
        level = _at_statistic(self._log_b01, design, x)
        if np.any(flat := np.abs(level) < flat_level(self.info.discrete)):
            designs, places = design.distinct(shape)
            for place in np.unique(places[flat]):
                self._family.require_varying(designs[place])
        return Result(self, x, level, design.as_given(), *map(own_copy, odds.values()))

    def pvalue(self, statistic: Batch, level: Batch, given: Values) -> Batch:
        """P0(B ≤ the observed B), or an upper bound on it where r and a are bounds."""

        def found(design: Design, levels: Floats) -> Floats:
            lower, upper = self._family.cdf_bounds(0, design, levels)
            if np.any(lower < upper) and not self.critical(1.0, 1.0, design.as_given()).bounded:
                raise AccuracyError(_ONLY_BOUNDS.format("this p-value", "B is too far in its tail"))
            return np.asarray(upper)

        return _by_design(found, self._layout.design(given), level)

    def of_b(self, name: str, argument: object, given: Values) -> Batch:
        """A function of a value b of B, or an inverse c.d.f. of B, by its public name."""
        paired = name in PAIRED or name == "psi_prime"
        if paired and self.info.discrete:
            raise ValueError(f"{name} does not exist for a discrete statistic; use `critical`")
        x = checked_probability(argument) if name in OF_PROBABILITY else checked_b(argument)
        function = OF_B.get(name) or OF_PROBABILITY.get(name) or NestedLaw.psi_prime

        def found(design: Design, points: Floats) -> Floats:
            if paired or not self.info.has_atoms:
                self._family.require_varying(design)
            return self._family.each(function, design, points)

        try:
            return _by_design(found, self._layout.design(given), x)
        except OutOfReach as fault:
            raise AccuracyError(_ONLY_BOUNDS.format(name, fault)) from None

    def cdf_bounds(self, hypothesis: int, b: object, given: Values) -> tuple[Batch, Batch]:
        """Lower and upper bounds on P(B ≤ b) under a hypothesis, equal where it is exact."""
        design, levels = self._layout.design(given), _level_of(b)
        bounds = partial(self._family.cdf_bounds, _checked_hypothesis(hypothesis))
        lower, upper = (
            _by_design(lambda *x, side=side: bounds(*x)[side], design, levels) for side in (0, 1)
        )
        return lower, upper

    def cdf_at(self, b: object, truth: object, given: Values) -> Batch:
        """P(B ≤ b) at a truth. Where it cannot be exact, it is the share of seeded draws."""

        def found(whole: Design, levels: Floats) -> Floats:
            names = [parameter.name for parameter in self._likelihood.parameters]
            values = {name: x for name, x in whole.values.items() if name not in names}
            design = replace(whole, layout=self._layout, values=values)
            return np.where(
                np.isnan(levels),
                NAN,
                self._family.cdf_at(
                    design, whole, np.nan_to_num(levels, nan=0, posinf=INF, neginf=-INF)
                ),
            )

        return _by_design(found, self._at_truth(truth, given), _level_of(b))

    def simulate(self, under: Any, size: int, seed: Any, given: Values) -> Floats:
        """Random statistics at one design, under hypothesis 0 or 1, or at a truth."""
        whole = isinstance(under, int | np.integer)
        design = self._layout.design(given) if whole else self._at_truth(under, given)
        if design.shape or not isinstance(size, int | np.integer) or size < 0:
            raise ValueError("simulate takes a single design, and a whole number of draws")
        (single,), _ = design.distinct(())
        hypothesis, rng = _checked_hypothesis(under) if whole else None, np.random.default_rng(seed)
        with np.errstate(all="ignore"):
            return self._family.draws(single, hypothesis, size, rng).reshape(-1, *design.event)

    def outcome_at(self, b: object, given: Values) -> Floats:
        """An outcome with the least B that is at least b; NaN if there is none."""
        design, level = self._layout.design(given), _level_of(b)
        if design.shape or np.ndim(level) or not np.isfinite(level):
            raise ValueError("outcome_at takes a single design, and one positive, finite b")
        (single,), _ = design.distinct(())
        try:
            return self._family.outcome_at(single, float(level)).reshape(design.event)
        except OutOfReach as fault:
            raise AccuracyError(f"no outcome can be picked out, as {fault}") from None

    def degenerate(self, given: Values) -> Mask:
        """Whether B is 1 whatever is observed."""
        design = self._layout.design(given)
        designs, places = design.distinct(design.shape)
        return np.array(list(map(self._family.degenerate, designs)), bool)[places]

    def statistic(self, samples: Sequence[object], axis: int, given: Values) -> Batch:
        """The statistic of raw samples."""
        if len(samples) != (count := 1 + max(x.sample for x in self._reductions)):
            raise ValueError(f"{self.info.name} takes {count} samples, but got {len(samples)}")
        arrays = [np.atleast_1d(as_numbers("the observations", sample)) for sample in samples]
        sizes = {
            x.size_parameter: arrays[x.sample].shape[axis]
            for x in self._reductions
            if x.size_parameter
        }
        found: list[Batch] = []
        for x in self._reductions:
            found.append(x.apply(self.info, arrays[x.sample], axis, {**sizes, **given}, *found))
        return np.stack(np.broadcast_arrays(*found), -1)

    def posterior(self, statistic: object, given: Values) -> dict[str, NamedLaw]:
        """The law of each parameter under H1, given the statistic."""
        x = _as_statistic(statistic)
        design = self._layout.design(given, x)
        shape, rows, cells = _in_rows(design, x)
        rows.check(cells)
        found, lengths = {}, dict(zip(self._layout.axes, design.lengths, strict=True))
        for draw in self._posterior:
            padded = (len(cells), *(n if axis in draw.axes else 1 for axis, n in lengths.items()))
            own = shape + tuple(lengths[axis] for axis in draw.axes)
            arguments = draw.arguments(rows.named(cells))
            shaped = (np.array(np.broadcast_to(x, padded)).reshape(own)[()] for x in arguments)
            name = draw.name if isinstance(draw.name, str) else ", ".join(draw.name)
            found[name] = NamedLaw(draw.family, tuple(shaped))
        return found

    def _at_truth(self, truth: Any, given: Values, statistic: Floats | None = None) -> Design:
        """The design, with the true parameters as more of it."""
        info, likelihood = self.info, self._likelihood
        names = [parameter.name for parameter in likelihood.parameters]
        if not isinstance(truth, Mapping) and len(names) == 1:
            truth = {names[0]: truth}
        elif (
            isinstance(truth, Sequence | np.ndarray)
            and np.iterable(truth)
            and len(truth) == len(names)
        ):
            truth = dict(zip(names, truth, strict=True))
        if not (isinstance(truth, Mapping) and set(truth) == set(names)):
            raise ValueError(f"{info.name} needs a true value for each of {', '.join(names)}")
        parameters, conditions = (
            (*info.parameters, *likelihood.parameters),
            (*info.conditions, *likelihood.conditions),
        )
        layout = replace(
            self._layout, info=replace(info, parameters=parameters, conditions=conditions)
        )
        return layout.design({**given, **truth}, statistic)


_ONLY_BOUNDS = "{} cannot be computed exactly, as {}; `cdf_bounds` gives bounds on the law of B"


def _as_statistic(statistic: object) -> Floats:
    return np.asarray(as_numbers("the statistic", statistic))


def _checked_hypothesis(hypothesis: int) -> int:
    if hypothesis not in (0, 1):
        raise ValueError(f"the hypothesis must be 0 or 1, but is {hypothesis!r}")
    return int(hypothesis)


@np.errstate(all="ignore")
def _level_of(b: object) -> Batch:
    return np.log(checked_b(b))


def _in_rows(design: Design, statistic: Floats) -> tuple[tuple[int, ...], Design, Floats]:
    shape = design.shape_with({"the statistic": design.batch_of(statistic)})
    cells = np.broadcast_to(statistic, shape + design.event).reshape(-1, design.cells)
    return shape, design.in_rows(shape), cells


@np.errstate(all="ignore")
def _at_statistic(
    terms: Sequence[Term], design: Design, statistic: Floats, elsewhere: float | None = None
) -> Batch:
    """A sum of terms. Where the statistic cannot be it is `elsewhere`, or with None an error."""
    shape, rows, cells = _in_rows(design, statistic)
    found = np.empty(math.prod(shape))
    for part in blocks_of(len(found), 1 + _CELLS_AT_ONCE // design.cells):
        here, x = rows.part(part), cells[part]
        if elsewhere is None:
            here.check(x)
            found[part] = accurate_sum(terms, here.named(x))
        else:
            outside = here.impossible(x)
            inside = accurate_sum(terms, here.named(np.where(outside[:, None], NAN, x)))
            found[part] = np.where(outside, elsewhere, inside)
    return found.reshape(shape)[()]


@np.errstate(all="ignore")
def _by_design(function: Callable[[Design, Floats], Floats], design: Design, x: Batch) -> Batch:
    """`function(single design, its arguments)`, with broadcasting."""
    shape = design.shape_with({"the argument": np.shape(x)})
    designs, places = design.distinct(shape)
    points, found = np.broadcast_to(x, shape).ravel(), np.empty(places.size)
    order, ends = np.argsort(places, axis=None), np.bincount(places.ravel()).cumsum()
    for single, rows in zip(designs, np.split(order, ends[:-1]), strict=False):
        found[rows] = function(single, points[rows])
    return found.reshape(shape)[()]

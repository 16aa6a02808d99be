"""The checks of a model with a vector statistic.

Its module draws from the declared laws with NumPy's samplers, which owe nothing to the derivation.
So those draws are a witness of m0, m1, B and the law of B, at any number of components.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np
from scipy.special import gammaln, xlogy
from sympy import Basic, Expr, S, Symbol, Tuple, flatten, stats

from symcep.precise import problem_of
from symcep.runtime.vectors.description import OutOfReach
from symcep.symbolic.budget import Late, time_limit
from symcep.symbolic.declaration.laws import read_law
from symcep.symbolic.facts import Facts
from symcep.symbolic.logform import log_of
from symcep.symbolic.nodes import Bound
from symcep.symbolic.record import Recipe, Statement
from symcep.symbolic.vectors.record import VectorRecord, layers_of
from symcep.verify.accuracy import TOO_SLOW, Measurement
from symcep.verify.findings import UNDECIDED, Outcome, log_gap, overall, refined, within
from symcep.verify.plain import NotEvaluable, plain, weight_of
from symcep.verify.quadrature import Floats
from symcep.verify.simulation import joint_log_density, simulate
from symcep.verify.trial import Design

_DRAWS, _DRAWS_OF_INTEGRALS = 20_000, 1000
_TYPICAL = 3
_COMMONEST = 20
# A simulated share may be this many standard errors out, and three draws more.
_STANDARD_ERRORS = 6


class VectorTrial(Design):
    """A vector model at one design. `values` has each array with all the statistic's axes."""

    def __init__(self, record: VectorRecord, module: ModuleType, design: Sequence[Basic]) -> None:
        pairs = list(zip(record.parameters, design, strict=True))
        taken = {parameter.name for parameter in module.INFO.parameters}
        self.record, self.module, self.exact = record, module, {p.keyword: x for p, x in pairs}
        self.keywords = {p.keyword: _floats(x) for p, x in pairs if p.keyword in taken}
        self.values = {p.symbol: self._padded(p.symbol, _floats(x)) for p, x in pairs}
        self.is_costly, self.has_atoms = record.log_b01.has(Bound), record.has_atoms

    @property
    def law_is_slow(self) -> bool:
        return not self.record.discrete or bool(self.module.critical(**self.keywords).bounded)

    def tail(self, function: str, b: Floats) -> Floats:
        lower, upper = self.module.cdf_bounds(int(function[-1]), b, **self.keywords)
        middle: Floats = (lower + upper) / 2
        return middle if function.startswith("cdf") else 1 - middle

    def _padded(self, symbol: Symbol, value: Any) -> Any:
        own, rank = self.record.shape(symbol), len(self.record.axes)
        return np.expand_dims(value, [a for a in range(rank) if a not in own]) if own else value

    def simulate(self, hypothesis: int, count: int, rng: np.random.Generator) -> Floats:
        try:
            return np.asarray(self.module.simulate(hypothesis, count, rng, **self.keywords))
        except OutOfReach:
            raise NotEvaluable from None

    @cached_property
    def drawn(self) -> list[Floats]:
        """Statistics under H0 and under H1."""
        count = _DRAWS_OF_INTEGRALS if self.is_costly else _DRAWS
        return [self.simulate(index, count, np.random.default_rng(index)) for index in (0, 1)]

    @cached_property
    def log_b(self) -> list[Floats]:
        return [self.call("log_b01", statistics) for statistics in self.drawn]

    @cached_property
    def typical(self) -> Floats:
        """A few statistics under each hypothesis, by the recipes if the module has no sampler."""
        try:
            return np.concatenate([statistics[:_TYPICAL] for statistics in self.drawn])
        except NotEvaluable:
            sides = (self.record.null, self.record.alternative)
            return np.concatenate([self._by_recipes(side.recipes) for side in sides])

    def _by_recipes(self, recipes: Sequence[Recipe]) -> Floats:
        # One seed makes the same draws each time, of which a different component is kept.
        columns = (
            simulate(
                [replace(r, statistic=x) for r in recipes], self.values, 2, np.random.default_rng(0)
            )
            for x in (v.symbol for v in self.record.components)
        )
        return np.stack(list(columns), -1)

    def at(self, statistic: Floats) -> dict[Symbol, Any]:
        """The design, one statistic, and the totals."""
        symbols = [v.symbol for v in self.record.components]
        parts = [statistic] if self.record.axes else list(statistic)
        values = self.values | dict(zip(symbols, parts, strict=True))
        for total, node in self.record.totals:
            values[total] = plain(node.term, values).sum(node.axes, keepdims=True)
        return values

    def plain(self, formula: Expr, values: dict[Symbol, Any]) -> float:
        """One of the record's logarithms. Symbols are known by name, whatever they assume."""
        named = {symbol.name: value for symbol, value in values.items()}
        values = {symbol: named[symbol.name] for symbol in formula.free_symbols}
        return sum(float(plain(term, values).sum()) for term in layers_of(formula).values())


def _floats(value: Basic) -> Any:
    return list(map(_floats, value)) if isinstance(value, Tuple) else float(value)


def _as_shares(found: Floats, expected: Floats, spread: Floats, count: int) -> Outcome:
    """Judge simulated means, whose terms have the variance `spread`."""
    allowed = _STANDARD_ERRORS * np.sqrt(spread / count) + 3 / count
    outcome = within((found - expected) / allowed, 1)
    return replace(outcome, error=float(np.max(np.abs(found - expected), initial=0)))


def code_matches(trial: VectorTrial) -> Outcome:
    """The module's m0, m1 and B are the record's, and B is their ratio."""
    record, at = trial.record, trial.typical
    found = [trial.call(name, at) for name in ("log_m0", "log_m1", "log_b01")]
    formulas = (*record.log_marginals, record.log_b01)
    expected = [[trial.plain(f, trial.at(x)) for x in at] for f in formulas]
    gaps = log_gap(np.array([*found, found[2]]), np.array([*expected, found[0] - found[1]]))
    return within(gaps[~np.isnan(gaps) | np.isnan([*found, found[2]])])


def marginals_by_quadrature(trial: VectorTrial) -> Outcome:
    """m0 and m1 are the integrals of the declared densities."""

    def check(index: int, recipes: Sequence[Recipe]) -> Outcome:
        density, x = joint_log_density(recipes, len(trial.record.components)), trial.typical[-index]
        found, values = trial.call(f"log_m{index}", x), trial.at(x)
        return refined(lambda step: log_gap(found, plain(density, values, step)))

    outcomes = check(0, trial.record.null.recipes), check(1, trial.record.alternative.recipes)
    return overall(outcome for outcome in outcomes if outcome is not UNDECIDED)


def frequencies_match(trial: VectorTrial) -> Outcome:
    """The outcomes that the first draws give recur among the rest as often as m0 and m1 say."""
    outcomes = []
    for index, drawn in enumerate(trial.drawn):
        chosen, rest = drawn[:_COMMONEST], drawn[_COMMONEST:].reshape(len(drawn) - _COMMONEST, -1)
        shares = np.array([(rest == x.ravel()).all(-1).mean() for x in chosen])
        chances = trial.call(f"m{index}", chosen)
        outcomes.append(_as_shares(shares, chances, chances, len(rest)))
    return overall(outcomes)


def _levels(trial: VectorTrial) -> Floats:
    """Ordinary values of log B, each just clear of any atom."""
    pooled = np.concatenate(trial.log_b)
    # Hypotheses that are far apart give no draw near B = 1.
    ordinary = np.append(pooled[np.abs(pooled) < 4], 0)
    return np.unique(np.quantile(ordinary, [0.2, 0.5, 0.8]) + 1e-7)


def factor_reweights(trial: VectorTrial) -> Outcome:
    """Weighted by B, the draws under H1 have the law of those under H0."""
    (null, alternative), levels = trial.log_b, _levels(trial)[:, None]
    weights = np.where(alternative <= levels, np.exp(alternative), 0)
    shares = (null <= levels).mean(1)
    # E1[B²; B ≤ b] is at most b·F0(b), which the draws under H1 alone may understate.
    spread = (1 + np.exp(levels[:, 0])) * np.maximum(shares, weights.mean(1))
    return _as_shares(weights.mean(1), shares, spread, len(null))


def law_matches(trial: VectorTrial) -> Outcome:
    """F0 and F1, or their bounds, agree with the share of draws at or below a level."""
    levels, outcomes = _levels(trial), []
    for index, log_b in enumerate(trial.log_b):
        shares = (log_b <= levels[:, None]).mean(1)
        bounds = trial.module.cdf_bounds(index, np.exp(levels), **trial.keywords)
        nearest = np.clip(shares, *bounds)
        outcomes.append(_as_shares(shares, nearest, nearest * (1 - nearest), len(log_b)))
    return overall(outcomes)


def critical_values_hold(trial: VectorTrial) -> Outcome:
    """Neither decision takes more probability than the other side has to pair with it."""
    critical = trial.module.critical(**trial.keywords)
    r, a = max(critical.r, 0), critical.a * (1 - 1e-9)
    (_, rejecting), (below, _) = (
        trial.module.cdf_bounds(1, r, **trial.keywords),
        trial.module.cdf_bounds(0, a, **trial.keywords),
    )
    if critical.bounded:
        return UNDECIDED
    used = np.array([rejecting * (critical.r >= 0), 1 - below])
    limit = min(trial.call("cdf1", 1.0), trial.call("sf0", 1.0))
    return within(np.maximum(used - limit, 0) if trial.record.has_atoms else used - limit)


def slope_matches(trial: VectorTrial) -> Outcome:
    """ψ′ is the slope of ψ."""
    b, step = 0.7, 1e-5
    low, high = trial.call("psi", [b - step, b + step])
    return within((high - low) / (2 * step) / trial.call("psi_prime", b) - 1, 1e-3)


def posterior_matches(trial: VectorTrial) -> Outcome:
    """The named laws have the density that Bayes' theorem gives, up to a truncation's constant."""
    posterior, rng = trial.record.posterior, np.random.default_rng(0)
    assert posterior is not None
    gaps = []
    for _ in range(_TYPICAL * 4):
        values, named = trial.at(trial.typical[-1]), 0.0
        for said in (said for said in posterior.statements if said.law):
            named += _draw_into(values, said, trial, rng)
        if np.isfinite(found := trial.plain(posterior.log_density, values)):
            gaps.append(found - named)
    whole = all(said.law for said in posterior.statements)
    return within(gaps if whole else np.diff(gaps))


def _draw_into(
    values: dict[Symbol, Any], said: Statement, trial: VectorTrial, rng: np.random.Generator
) -> float:
    """Give a law's subject some value, and return the log density there."""
    named = {symbol.name: value for symbol, value in values.items()}
    symbols, formulas = flatten([said.subject]), flatten(said.arguments)
    arguments = [plain(f, {x: named[x.name] for x in f.free_symbols}) for f in formulas]
    own, lengths = trial.record.shape(symbols[0]), trial.typical.shape[1:]
    shape = [lengths[axis] if axis in own else 1 for axis in range(len(trial.record.axes))]
    if said.law == "Dirichlet":
        a = np.stack(arguments, -1) if symbols[1:] else np.broadcast_to(arguments[0], shape)
        p = rng.gamma(a + 1)
        p /= p.sum(-1, keepdims=True)
        values.update(zip(symbols, np.moveaxis(p, -1, 0) if symbols[1:] else [p], strict=True))
        return float(gammaln(a.sum(-1)).sum() + (xlogy(a - 1, p) - gammaln(a)).sum())
    letters = [Symbol(f"a{i}", positive=True) for i in range(len(arguments))]
    law = read_law(getattr(stats, str(said.law))(Symbol("x", real=True), *letters))
    at = dict(zip(letters, arguments, strict=True))
    _, over = weight_of(S.Zero, law.variable, at)
    at[law.symbol] = values[symbols[0]] = over.from_line(rng.uniform(-1, 1, shape))[0].reshape(
        shape
    )
    formula = law.formula.replace(lambda e: e.is_Piecewise, lambda e: e.args[0].expr)
    return float(plain(log_of(formula, Facts().with_variables(law.variable)), at).sum())


def vector_comparisons(trial: VectorTrial, patience: float) -> Iterator[Measurement]:
    """The module's main functions against `value`, at typical statistics."""
    calls = [
        (name, [x.tolist()]) for name in ("log_b01", "log_m0", "log_m1") for x in trial.typical
    ]
    for name, at in (*calls, ("r", []), ("a", []), ("cdf0", [0.5]), ("cdf1", [0.5])):
        call = f"{trial.record.name}.{name}({', '.join([*map(str, at), str(trial)])})"
        try:
            with time_limit(patience):
                problem = problem_of(trial.record, [(name, at[0] if at else None)], trial.exact)
                expected = float(problem.values(15)[0].number)
        except (Late, ValueError) as fault:
            yield Measurement(
                name, call, np.nan, TOO_SLOW if isinstance(fault, Late) else str(fault)
            )
            continue
        found = float(trial.call(name, *at))
        unit = max(abs(expected), name.startswith("log"))
        error = (
            0.0
            if found == expected
            else float(np.nan_to_num(abs(found - expected) / unit, nan=np.inf))
        )
        yield Measurement(name, call, error, f"gives {found!r}, not {expected!r}")

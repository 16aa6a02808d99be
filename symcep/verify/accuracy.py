"""The functions of a generated module beside their values to many digits."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import mpmath
import numpy as np
from sympy import Expr, exp

from symcep import precise
from symcep.precise.quantities import QUANTITIES, Takes
from symcep.runtime import AccuracyError
from symcep.symbolic.record import Record
from symcep.verify.inputs import random_statistics
from symcep.verify.patience import Late, time_limit
from symcep.verify.quadrature import Range
from symcep.verify.trial import Trial

_TARGETS = {"log_b01": 1e-12, "r": 1e-10, "a": 1e-10, "c": 1e-10}
_OTHER_TARGET = 1e-9
_DIGITS = 17
_MOST_LATE = 3
# Below this a double has lost digits to underflow.
_TINY = 1e-300
_ULP = Fraction(1, 2**52)

Inputs = Mapping[str, float | Fraction]


@dataclass(frozen=True)
class Comparison:
    """One call of a generated function.

    Attributes:
        inputs: The design, and the other arguments under the names "at" and "effect".
        error: Relative; for a logarithm or a slope, relative to the larger of its size and 1. It is
            infinite if the call raised, warned or gave NaN, and NaN if there is no value to hold
            it to.
        rounding: The error that changing each input in its last bit would cause. It is worked out
            only where the target is missed, and is 0 elsewhere.
    """

    model: str
    function: str
    inputs: Inputs
    found: float | str
    expected: float
    error: float
    rounding: float = 0.0

    @property
    def misses(self) -> bool:
        return self.error > max(target(self.function), 2 * self.rounding)

    @property
    def call(self) -> str:
        """The call as Python."""
        arguments = (
            f"{value!r}" if name in ("at", "effect") else f"{name}={value:.15g}"
            for name, value in self.inputs.items()
        )
        return f"{self.model}.{self.function}({', '.join(arguments)})"


def target(function: str) -> float:
    """The largest error allowed, unless the rounding of the inputs allows more."""
    return _TARGETS.get(function, _OTHER_TARGET)


def comparisons(trial: Trial, rng: np.random.Generator, patience: float) -> Iterator[Comparison]:
    """Call every function of the module at this design, on random arguments.

    One comparison may take `patience` seconds. After a few that take longer, the design's other
    calls are left unmeasured.
    """
    unmeasured = partial(Comparison, trial.record.name, found=np.nan, expected=np.nan, error=np.nan)
    try:
        with time_limit(_MOST_LATE * patience):
            calls = list(_calls(trial, rng))
    except (Late, AccuracyError):
        yield unmeasured("log_b01", trial.keywords)
        return
    late = 0
    for function, arguments in calls:
        comparison = unmeasured(function, {**arguments, **trial.keywords})
        try:
            if late < _MOST_LATE:
                with time_limit(patience):
                    comparison = _compare(trial, function, arguments)
        except Late:
            late += 1
        if comparison.misses and np.isfinite(comparison.error):
            with suppress(Late), time_limit(len(comparison.inputs) * patience):
                rounding = _rounding(trial.record, function, comparison.inputs)
                comparison = replace(comparison, rounding=rounding)
        yield comparison


def _calls(trial: Trial, rng: np.random.Generator) -> Iterator[tuple[str, Inputs]]:
    """The functions with a target of their own come first, and extreme statistics last."""
    record = trial.record
    *statistics, extreme = random_statistics(trial, rng)
    with np.errstate(all="ignore"):
        log_levels = np.nan_to_num(trial.call("log_b01", statistics[:2]))
    # A step down keeps b off the atoms and off the greatest B, where F0 and F1 are steep.
    levels = np.exp(np.clip(log_levels, -600, 600) - 10 ** rng.uniform(-3, -1, 2))
    points = {
        Takes.STATISTIC: statistics,
        Takes.LEVEL: levels.tolist(),
        Takes.PROBABILITY: [float(10 ** -(12 * rng.random() ** 3))],
    }
    takes = {
        name: quantity.takes
        for name, quantity in QUANTITIES.items()
        if hasattr(trial.module, name) and not (quantity.continuous and record.statistic.discrete)
    }
    yield "log_b01", {"at": extreme}
    yield from (("log_b01_slope", {"at": t}) for t in statistics)
    for name in sorted(takes, key=lambda name: name not in _TARGETS):
        if takes[name] is Takes.NOTHING:
            yield name, {}
        else:
            yield from ((name, {"at": at}) for at in points[takes[name]])
    if record.effect is not None:
        for name in ("density", "log_density", "cdf", "sf"):
            effect = _random_effect(trial, rng)
            yield from ((name, {"at": t, "effect": effect}) for t in statistics[:2])
    for name in takes:
        if takes[name] is Takes.STATISTIC and name != "log_b01":
            yield name, {"at": extreme}


def _random_effect(trial: Trial, rng: np.random.Generator) -> float:
    lower, upper = trial.module.effect_range(**trial.keywords)
    if lower == upper:
        return float(lower)
    line = Range(np.asarray(lower, dtype=float), np.asarray(upper, dtype=float))
    return float(line.from_line(np.asarray(rng.uniform(-2, 2)))[0])


def _call(trial: Trial, function: str, arguments: Inputs) -> float:
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return float(getattr(trial.module, function)(*arguments.values(), **trial.keywords))


def _compare(trial: Trial, function: str, arguments: Inputs) -> Comparison:
    record, inputs = trial.record, {**arguments, **trial.keywords}
    made = partial(Comparison, record.name, function, inputs)
    try:
        expected = _reference(record, function, inputs)
    except ValueError as refusal:
        return made(str(refusal), np.nan, np.nan)
    try:
        found = _call(trial, function, arguments)
    except (ValueError, ArithmeticError, Warning) as fault:
        return made(repr(fault), float(expected), np.inf)
    return made(found, float(expected), _error(function, found, expected))


def _error(function: str, found: float | mpmath.mpf, expected: mpmath.mpf) -> float:
    if mpmath.isnan(expected):
        return np.nan
    if found == float(expected) and not mpmath.isfinite(found):
        return 0.0
    if not (mpmath.isfinite(found) and mpmath.isfinite(expected)):
        return np.inf
    size = max(abs(expected), 1 if function.startswith("log") else _TINY)
    return float(abs(mpmath.fsub(found, expected, prec=100)) / size)


def _rounding(record: Record, function: str, inputs: Inputs) -> float:
    expected = _reference(record, function, inputs)
    whole = {parameter.keyword for parameter in record.parameters if parameter.integer}
    takes_level = function in QUANTITIES and QUANTITIES[function].takes is not Takes.STATISTIC
    whole |= {"at"} if record.statistic.discrete and not takes_level else set()
    total = 0.0
    for name in inputs.keys() - whole:
        nudged = {**inputs, name: Fraction(inputs[name]) * (1 - _ULP)}
        try:
            change = _error(function, _reference(record, function, nudged), expected)
        except ValueError:
            continue
        total += change if np.isfinite(change) else 0
    return total


def _reference(record: Record, function: str, inputs: Inputs) -> mpmath.mpf:
    """The value at exactly the doubles that were given."""
    exact = {name: Fraction(value) for name, value in inputs.items()}
    if function in QUANTITIES:
        return precise.value(record, function, exact.pop("at", None), _DIGITS, exact)
    symbols = {parameter.keyword: parameter.symbol for parameter in record.parameters}
    symbols["at"] = record.statistic.symbol
    if record.effect is not None:
        symbols["effect"] = record.effect.variable.symbol
    values = {symbols[name]: value for name, value in exact.items()}
    if function in ("cdf", "sf") and exact["at"] >= record.statistic.upper.subs(values):
        return mpmath.mpf(function == "cdf")
    return precise.evaluate(_formula(record, function), _DIGITS, values)


def _formula(record: Record, function: str) -> Expr:
    if function == "log_b01_slope":
        return record.log_b01.diff(record.statistic.symbol)
    assert record.effect is not None
    if function == "log_density":
        return record.effect.law.log_density
    return exp(getattr(record.effect.law, f"log_{function}"), evaluate=False)

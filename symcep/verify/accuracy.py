"""The functions of a generated module beside their values to many digits.

Most calls are held to one quick estimate of the exact value, since agreement is no accident. A
call that comes near its target is held to settled digits.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from fractions import Fraction
from functools import partial

import mpmath
import numpy as np

from symcep.precise import (
    QUANTITIES,
    Computation,
    PrecisionLost,
    Problem,
    SharedWork,
    Takes,
    UnsettledError,
)
from symcep.runtime import AccuracyError
from symcep.symbolic.budget import Late, time_limit
from symcep.verify.calls import IN_A_BATCH, Call, Inputs, RegionCall, random_calls
from symcep.verify.trial import Trial

TOO_SLOW = "took too long"

_TARGETS = {"log_b01": 1e-12} | dict.fromkeys(["r", "a", "c"], 1e-10)
_OTHER_TARGET = 1e-9
_ESTIMATE_BITS, _DIGITS = 54, 17
# An error above this share of the target is measured again, with this many times the patience.
_SUSPECT, _CONFIRMING = 0.1, 5
_MOST_LATE = 3
# Below this a double has lost digits to underflow.
_TINY = 1e-300
# About here a double stops telling neighbouring counts apart, or a point from the end of its range.
_EDGE = 1e15
_ULP = Fraction(1, 2**52)

_Exact = Mapping[str, float | Fraction]
Numbers = list[float | mpmath.mpf]


class Excuse(StrEnum):
    """Why a call that misses its target is no failure at a likely input."""

    EDGE = "edge"
    REFUSED = "refused"


@dataclass(frozen=True)
class Measurement:
    """One call of a generated function.

    Attributes:
        call: The call as Python.
        error: Relative; for a logarithm or a slope, relative to the larger of its size and 1. It is
            infinite if the call raised, warned or gave NaN, and NaN if it was not compared.
        detail: What it gave and should have given, or why it was not compared.
        rounding: The error that changing each input in its last bit would cause. It is worked out
            only where the target is missed, and is 0 elsewhere.
        doubted: Whether it misses an estimate that could not be settled.
    """

    function: str
    call: str
    error: float
    detail: str
    rounding: float = 0.0
    doubted: bool = False
    excuse: Excuse | None = None

    @property
    def misses(self) -> bool:
        return self.error > max(target(self.function), 2 * self.rounding)


def target(function: str) -> float:
    """The largest error allowed, unless the rounding of the inputs allows more."""
    return _TARGETS.get(function.removesuffix(IN_A_BATCH).rpartition(".")[2], _OTHER_TARGET)


def comparisons(
    trial: Trial, rng: np.random.Generator, patience: float, drawn: bool = False
) -> Iterator[Measurement]:
    """Call every function of the module at this design, on random arguments.

    Each side of a comparison may take `patience` seconds. Once a few have taken longer, the
    design's other costly calls are left out. So are the other calls of a function that was late.

    Args:
        drawn: Whether nobody chose the design, so that the module may refuse it.
    """
    comparer = _Comparer(trial, patience, drawn)
    try:
        with time_limit(_CONFIRMING * patience):
            calls = list(random_calls(trial, rng))
    except Late:
        yield comparer.measured(Call("log_b01"), np.nan, TOO_SLOW)
        return
    except AccuracyError as fault:
        found = comparer.measured(Call("log_b01"), np.inf, f"gave {fault!r} at a likely statistic")
        yield replace(found, excuse=Excuse.REFUSED if drawn else None)
        return
    late: list[Call] = []
    for call in calls:
        comparison = comparer.measured(call, np.nan, TOO_SLOW)
        try:
            spent = call.is_costly and sum(other.is_costly for other in late) >= _MOST_LATE
            if not spent and all(other.name != call.name for other in late):
                comparison = comparer.compare(call)
        except Late:
            late.append(call)
        except ValueError as refusal:
            comparison = comparer.measured(call, np.nan, f"has no exact value: {refusal}")
        yield comparison


class _Comparer:
    """Judges the calls at one design."""

    def __init__(self, trial: Trial, patience: float, drawn: bool) -> None:
        self.trial, self.patience, self.drawn, self.shared = trial, patience, drawn, SharedWork()

    def measured(self, call: Call, error: float, detail: str) -> Measurement:
        source = f"{self.trial.record.name}.{call.source(self.trial.keywords)}"
        return Measurement(call.name, source, error, detail)

    def compare(self, call: Call) -> Measurement:
        """Raises `Late`, or a `ValueError` if there is no exact value."""
        inputs = {**call.arguments, **self.trial.keywords}
        try:
            with time_limit(self.patience), warnings.catch_warnings(action="error"):
                found: Numbers | str = call.found(self.trial.module, self.trial.keywords)
        except (ValueError, ArithmeticError, Warning) as fault:
            found = repr(fault)
        first = None
        with suppress(PrecisionLost, ValueError), time_limit(self.patience):
            first = self._judge(call, found, self._estimated(call, inputs, found))
            if first.error <= _SUSPECT * target(call.name):
                return first
        suspect = first is not None or isinstance(found, str)
        try:
            with time_limit((_CONFIRMING if suspect else 1) * self.patience):
                expected = self._expected(call, inputs)
        except (Late, UnsettledError):
            if first is None:
                raise
            return replace(first, error=np.nan, doubted=True) if first.misses else first
        comparison = self._judge(call, found, expected)
        if comparison.misses and np.isfinite(comparison.error):
            with suppress(Late), time_limit(len(inputs) * _CONFIRMING * self.patience):
                return replace(comparison, rounding=self._rounding(call, inputs, expected))
        return comparison

    def _judge(self, call: Call, found: Numbers | str, expected: Numbers) -> Measurement:
        if call.attribute != "error_probability" and any(map(mpmath.isnan, expected)):
            raise ValueError("the formula is undefined there")
        error = np.inf if isinstance(found, str) else self._error(call, found, expected)
        shown = found if isinstance(found, str) else _shown(found)
        refused = self.drawn and shown.startswith(AccuracyError.__name__)
        excuse = Excuse.EDGE if self._at_edge(call) else Excuse.REFUSED if refused else None
        measurement = self.measured(call, error, f"gave {shown}, not {_shown(expected)}")
        return replace(measurement, excuse=excuse)

    def _at_edge(self, call: Call) -> bool:
        """Whether the statistic is huge, or at an end of its range to within a double's digits."""
        quantity = QUANTITIES.get(call.function)
        of_statistic = call.function in ("test", "posterior") or (
            quantity is not None and quantity.takes is Takes.STATISTIC
        )
        if not of_statistic:
            return False
        t, support = call.arguments["at"], self.trial.support
        ends = () if support.discrete else (support.lower[0], support.upper[0])
        return abs(t) > _EDGE or any(abs(t - end) < max(1, abs(t)) / _EDGE for end in ends)

    def _problem(self, call: Call, inputs: _Exact) -> tuple[Problem, Computation | None]:
        """The exact side of a call, at exactly the doubles that were given."""
        exact = {name: Fraction(value) for name, value in inputs.items()}
        requests = [(call.quantity, exact.get("at"))] if call.quantity else []
        design = {name: value for name, value in exact.items() if name != "at"}
        compute = None if call.quantity else partial(call.exact, arguments=exact)
        return Problem(self.trial.record, requests, design), compute

    def _estimated(self, call: Call, inputs: Inputs, found: Numbers | str) -> Numbers:
        problem, compute = self._problem(call, inputs)
        start = found[0] if call.gives_level and not isinstance(found, str) else 0
        guess = Fraction(start) if 0 < start < np.inf else None
        return problem.estimates(_ESTIMATE_BITS, self.shared, guess, compute)

    def _expected(self, call: Call, inputs: _Exact) -> Numbers:
        problem, compute = self._problem(call, inputs)
        return [value.number for value in problem.values(_DIGITS, compute)]

    def _error(self, call: Call, found: Numbers, expected: Numbers) -> float:
        """The furthest that a number on either side is from the nearest on the other."""
        signed_ends = isinstance(call, RegionCall) and self.trial.support.lower[0] < 0
        unit = 1 if signed_ends or call.name.startswith("log") else _TINY
        gaps = np.array([[_gap(x, y, unit) for y in expected] for x in found])
        return float(max(gaps.min(axis=0).max(), gaps.min(axis=1).max()))

    def _rounding(self, call: Call, inputs: Inputs, expected: Numbers) -> float:
        record = self.trial.record
        whole = {parameter.keyword for parameter in record.parameters if parameter.integer}
        takes = QUANTITIES[call.quantity].takes if call.quantity else Takes.LEVEL
        whole |= {"at"} if record.statistic.discrete and takes is Takes.STATISTIC else set()
        if call.quantity in ("no_decision0", "no_decision1"):
            # The default threshold is an input too, and decides a thin band's mass.
            inputs = {"loss_ratio": 1.0, **inputs}
        total = 0.0
        for name in inputs.keys() - whole:
            nudged: _Exact = {**inputs, name: Fraction(inputs[name]) * (1 - _ULP)}
            with suppress(ValueError):
                change = self._error(call, self._expected(call, nudged), expected)
                total += change if np.isfinite(change) else 0
        return total


def _gap(found: float | mpmath.mpf, expected: mpmath.mpf, unit: float) -> float:
    if not (mpmath.isfinite(found) and mpmath.isfinite(expected)):
        alike = found == float(expected) or (mpmath.isnan(found) and mpmath.isnan(expected))
        return 0.0 if alike else np.inf
    if max(abs(found), abs(expected)) < _TINY:
        return 0.0
    return float(abs(mpmath.fsub(found, expected, prec=100)) / max(abs(expected), unit))


def _shown(numbers: Numbers) -> str:
    return ", ".join(map(repr, sorted(set(map(float, numbers)))))

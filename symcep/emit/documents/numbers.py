"""The numbers of a document, from the model's own generated module."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sympy import Rational, Symbol

from symcep.emit.documents.rounding import decimal
from symcep.emit.module import load_module
from symcep.symbolic.record import DesignParameter, ScalarRecord

Array = NDArray[np.float64]
Design = dict[Symbol, Rational]
Intervals = tuple[tuple[float, float], ...]

_SIZES = (2, 5, 10, 20, 50, 100, 200, 500, 1000)
_MULTIPLES = tuple(map(Rational, ("1/10", "1/5", "1/2", "1", "2", "5", "10")))
_NEAR_MULTIPLES = tuple(map(Rational, ("1/2", "3/4", "3/2", "2", "3", "4")))
_CURVE_POINTS = 61
_NOISE = 1e-9
_UNLIKELY = 1e-3
_MOST_NARROWINGS = 4
_FARTHEST_LOG_B = 7.0
_WORKED_LOG_B = math.log(0.1)


@dataclass(frozen=True)
class TestAtDesign:
    """The test at one design. An absent r is −∞ and an absent a is ∞.

    Attributes:
        regions: The intervals in which it makes each decision, "reject" and "accept".
        jumps: The decision at each point where B jumps from one of those regions to the other.
    """

    design: Design
    support: tuple[float, float]
    r: float
    a: float
    no_decision: tuple[float, float]
    regions: dict[str, Intervals]
    jumps: dict[float, str]


@dataclass(frozen=True)
class Worked:
    """One value of the statistic, tested."""

    statistic: str
    b01: float
    decision: str
    error_probability: float


def _intervals(region: Any) -> Intervals:
    ends = zip(np.ravel(region.lower), np.ravel(region.upper), strict=True)
    return tuple(sorted((float(low), float(high)) for low, high in ends if not math.isnan(low)))


class Numbers:
    """The test at the first example at which B varies, and along one design parameter."""

    def __init__(self, record: ScalarRecord) -> None:
        self._record = record
        self._module = load_module(record)
        symbols = [p.symbol for p in record.parameters]
        designs = [dict(zip(symbols, example, strict=True)) for example in record.examples]
        telling = (d for d in designs if not self._module.degenerate(**self._keywords(d)))
        design = next(telling, designs[0])
        self._at = self._keywords(design)
        self.example = self._solve(design)
        self.varied = min(record.parameters, key=lambda p: _unlike_a_size(p, design), default=None)
        # Parameters that are at a default such as df = n − 1 stay so along the grid.
        self.tied = {
            p.symbol: p.default
            for p in record.parameters
            if p.default is not None and p.default.free_symbols and p is not self.varied
            if p.default.xreplace(design) == design[p.symbol]
        }

    def _keywords(self, design: Design) -> dict[str, float]:
        return {p.keyword: float(design[p.symbol]) for p in self._record.parameters}

    def _solve(self, design: Design) -> TestAtDesign:
        at = self._keywords(design)
        found = self._module.critical(**at)
        low, high = self._module.support(**at)
        regions = {"reject": _intervals(found.reject), "accept": _intervals(found.accept)}
        jumps = {}
        if not self._record.statistic.discrete:
            regions = {name: self._without_noise(ends, at) for name, ends in regions.items()}
        if self._record.shape.breaks:
            reject, accept = ({end for ends in r for end in ends} for r in regions.values())
            tested = {end: self._module.test(end, **at) for end in reject & accept}
            jumps = {t: str(x.decision) for t, x in tested.items() if abs(x.log_b01) > _NOISE}
        chances = float(found.no_decision0), float(found.no_decision1)
        support = float(low), float(high)
        return TestAtDesign(
            design, support, float(found.r), float(found.a), chances, regions, jumps
        )

    def _without_noise(self, intervals: Intervals, at: dict[str, float]) -> Intervals:
        """A cut at 0 or at infinity comes out as rounding error, which differs between machines."""

        def is_level(*points: float) -> bool:
            first, *rest = map(float, self._module.log_b01(points, **at))
            return all(abs(value - first) < _NOISE / 1000 for value in rest)

        def cleaned(end: float) -> float:
            if 0 < abs(end) < _NOISE and is_level(end, 0):
                return 0.0
            if 1 / _NOISE < abs(end) < 1e300 and is_level(end / 2, end, 2 * end):
                return math.copysign(math.inf, end)
            return end

        ends = ((cleaned(low), cleaned(high)) for low, high in intervals)
        return tuple((low, high) for low, high in ends if low < high)

    @property
    def withholds(self) -> bool:
        """Whether the test leaves anything undecided, somewhere on the grid."""
        return any(row.a - row.r > _NOISE for row in self.grid)

    @cached_property
    def grid(self) -> list[TestAtDesign]:
        """The test at those values of `varied` that the model's domain allows."""
        if self.varied is None:
            return [self.example]
        symbol = self.varied.symbol
        given = self.example.design[symbol]
        if not symbol.is_nonnegative:
            # A location moves in steps of about half its size, and may change its sign.
            step = Rational(decimal(abs(float(given)) / 2 or 1, 1))
            values = [given + k * step for k in range(-3, 4)]
        elif any(c.has(symbol) and len(c.free_symbols) > 2 for c in self._record.conditions):
            # One count among several that bound each other, as a table's margins do, stays near.
            values = [(given * multiple).ceiling() for multiple in _NEAR_MULTIPLES]
        elif given <= _SIZES[-1] and (given >= 5 or self.varied.integer):
            values = [Rational(size) for size in _SIZES if 25 * size >= given]
        else:
            values = [(given or 1) * multiple for multiple in _MULTIPLES]
            # An example of 3 or 4 is most likely a count, such as degrees of freedom.
            whole = self.varied.integer or given in (3, 4)
            values = [value.ceiling() for value in values] if whole else values
        rows = []
        for value in sorted({given, *values}):
            # The module refuses a design that is outside the domain, or at which B is constant.
            with suppress(ValueError):
                rows.append(self._solve(self._moved(symbol, value)))
        return rows

    def _moved(self, symbol: Symbol, value: Rational) -> Design:
        design = self.example.design | {symbol: value}
        for follower, default in self.tied.items():
            design[follower] = default.xreplace(design)
        return design

    @cached_property
    def span(self) -> tuple[float, float]:
        """A range of the statistic that shows all three regions and the bulk of the null law."""
        module, example = self._module, self.example
        levels = (module.cdf0_inverse(0.002, **self._at), module.sf0_inverse(0.05, **self._at))
        intervals = [ends for region in example.regions.values() for ends in region]
        for level in levels:
            intervals += _intervals(module.region(level, **self._at))
        ends = [end for interval in intervals for end in interval if math.isfinite(end)]
        inner = [end for end in ends if end not in example.support] or ends
        low, high = self._likely(min(inner), max(inner))
        margin = (high - low or abs(high) or 1) / 8
        step = 10.0 ** math.floor(math.log10(margin) + 0.01)
        if self._record.statistic.discrete:
            step, margin = max(step, 1), margin + 1
        least, most = example.support
        low = least if low - 4 * margin < least else step * round((low - margin) / step + 0.01)
        high = most if high + 4 * margin > most else step * round((high + margin) / step + 0.01)
        return low, high

    def _tails(self, points: Array) -> Array:
        """The smaller tail at each point, under H0 and under H1."""
        module, at = self._module, self._at
        below = points - self._record.statistic.discrete
        tails = (
            (module.statistic_cdf0(points, **at), module.statistic_sf0(below, **at)),
            (module.statistic_cdf1(points, **at), module.statistic_sf1(below, **at)),
        )
        smaller: Array = np.array(tails).min(axis=1)
        return smaller

    def _likely(self, low: float, high: float) -> tuple[float, float]:
        """A range without any end that the statistic would hardly reach under either hypothesis."""
        for _ in range(_MOST_NARROWINGS):
            if self._tails(np.array([low, high])).max(axis=0).min() > _UNLIKELY / 10:
                break
            points = np.linspace(low, high, 17)
            points = np.unique(points.round()) if self._record.statistic.discrete else points
            tails = self._tails(points)
            kept = np.flatnonzero((tails > _UNLIKELY).any(axis=0))
            kept = np.append(kept, tails.argmax(axis=1))
            # A few points only bracket the bulk, so they take their neighbours along.
            spare = int(np.ptp(kept) < 4)
            ends = points[max(kept.min() - spare, 0)], points[: kept.max() + spare + 1][-1]
            if ends == (low, high):
                break
            low, high = map(float, ends)
        return low, high

    @cached_property
    def curve(self) -> tuple[Array, Array]:
        """Values of the statistic across `span`, and log B at each."""
        low, high = self.span
        if self._record.statistic.discrete:
            points = np.arange(low, high + 1, math.ceil((high - low + 1) / _CURVE_POINTS))
        else:
            points = np.linspace(low, high, _CURVE_POINTS)
            points[[0, -1]] += np.array([1, -1]) * (high - low) / 1000
        return points, self._module.log_b01(points, **self._at)

    def pairing(self) -> tuple[Array, Array]:
        """Points (b, ψ(b)), closer together at the ends, where ψ is steep."""
        # Where the hypotheses lie far apart, nearly all of B's mass under H1 is far below r.
        bulk = float(self._module.cdf1_inverse(0.9995, **self._at))
        top = min(max(bulk, self.example.r), 4 * self.example.a)
        b = top * np.sin(np.linspace(0.03, math.pi / 2, 25)) ** 2
        return b, self._module.psi(b, **self._at)

    def tails(self) -> tuple[Array, Array, Array, float]:
        """The values b of B on `curve`, with P1(B ≤ b) and P0(B ≥ b) at each, and then u*."""
        module, at, log_b = self._module, self._at, self.curve[1]
        log_b = log_b[np.abs(log_b) < _FARTHEST_LOG_B]
        b = np.exp(log_b[np.unique(log_b.round(6), return_index=True)[1]])
        above = 1 - module.probability0(module.region_below(b, **at), **at)
        limit = float(module.critical(**at).u_star)
        return b, np.round(module.cdf1(b, **at), 8), np.round(above, 8), limit

    def worked(self) -> Worked:
        """A round value of the statistic that rejects clearly, if any rejects at all."""
        points, _ = self.curve
        low, high = self.span
        places = 1 - math.floor(math.log10(high - low) - 0.29)
        inside = [t for t in np.round(points, places) if low < t < high or t in points]
        result = self._module.test(np.array(inside), **self._at)
        costs = np.minimum(np.abs(result.log_b01 - _WORKED_LOG_B), 20)
        costs += 100 * ~result.rejected + 100 * ~(result.rejected | result.accepted)
        # Of the values that serve equally well, one that H1 makes likely; of two such, the larger.
        serving = np.flatnonzero(costs < costs.min() + 50)
        serving = serving[np.argsort(costs[serving].round(6), kind="stable")[:12]]
        chances = self._tails(np.array(inside)[serving])[1]
        costs[serving] += np.maximum(0, np.log(0.05 / np.maximum(chances, 1e-20)))
        best = min(serving, key=lambda i: (round(costs[i], 6), -inside[i]))
        return Worked(
            decimal(inside[best], 9),
            float(result.b01[best]),
            str(result.decision[best]),
            float(result.error_probability[best]),
        )


def _unlike_a_size(parameter: DesignParameter, design: Design) -> tuple[object, ...]:
    """Sorts first the parameter that is most likely to measure the amount of data."""
    named, required = parameter.keyword.lower() == "n", parameter.default is None
    signed = not parameter.symbol.is_nonnegative
    return not named, signed, not required, not parameter.integer, -design[parameter.symbol]

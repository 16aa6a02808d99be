"""Finding where B turns between two breaks, and making sure that no turn has been missed.

Where the derivation sets no bound on the turns, the span is cut into cells, and a cell is halved
until three things hold. It has little probability under either law. The change in log B across it
is what the slopes at its ends predict. And P0(cell)/P1(cell), which is the mean of B there, lies
between the values of B at its ends, as it must if B is monotone.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise, takewhile
from typing import NamedTuple

from symcep.precise.arithmetic import (
    INF,
    ZERO,
    Interval,
    Mpf,
    Point,
    exp,
    is_finite,
    log,
    magnitude,
    power_of_two,
    real,
    whole,
)
from symcep.precise.inputs import brief
from symcep.precise.law.pieces import MonotonePiece
from symcep.precise.precision import PrecisionLost, SlowEnd, UnsettledError, adjusted
from symcep.symbolic.nodes import Bound, Special
from symcep.symbolic.record import Form

_BITS, _MASS_BITS = 40, 24
_MOST_PROBES = 4000
# A cell with more probability than the first is halved, and one with less than the second is not
# tested against its probabilities.
_HEAVY, _LIGHT = 2.0**-3, 2.0**-40
# A narrow part of a mixture shows at its landmark if it moves log B by this much.
_FAINTEST = 2.0**-24


class Turn(NamedTuple):
    """Two points between which the slope changes to `sign`, and the bits that it took to see."""

    left: Point
    right: Point
    sign: int
    bits: int


class Scanned(NamedTuple):
    """What the scan of a span found.

    Attributes:
        direction: The sign of the slope at the left, which is 0 if B is constant.
        blind: Cells with some probability, where B is too nearly constant to show a slope.
    """

    direction: int
    turns: list[Turn]
    blind: list[Interval]


class _Probe(NamedTuple):
    """A point, its coordinate u, and d log B/du there, which is 0 if its sign is lost."""

    t: Point
    u: Mpf
    slope: Mpf
    bits: int


class TurnScan:
    """The search of one span."""

    def __init__(self, span: MonotonePiece) -> None:
        self.span, self.laws, self.axis = span, span.laws, span.axis
        self.bits = _BITS + self.laws.size.height
        costly = self.laws.discrete or self.laws.record.log_b01.has(Bound)
        self.most_bits = self.bits + (120 if costly else 2520)
        # A small power of the statistic, or its logarithm, puts a turn beyond every scale.
        quick = not (costly or self.laws.record.log_b01.has(Special))
        self.reach = max(span.settled, 2**12 if quick else 2**8)
        self.landmarks: set[Point] = set()
        self.bulk: Interval = INF, -INF
        self.blind: list[Interval] = []

    def run(self) -> Scanned:
        shape = self.laws.record.shape
        with adjusted(self.bits):
            self.landmarks = set(self._usable(self.laws.landmarks()))
            if shape.turning_points is not None or shape.form in (Form.INCREASING, Form.DECREASING):
                probes = self._bounded(0)
            elif shape.form is Form.GENERAL:
                probes = self._verified()
            else:
                probes = self._bounded(int(not self.laws.folded))
        turns = [
            Turn(a.t, b.t, 1 if b.slope > 0 else -1, max(a.bits, b.bits))
            for a, b in pairwise(probes)
            if (a.slope > 0) != (b.slope > 0)
        ]
        if len(turns) > 1 and shape.form is not Form.GENERAL:
            raise _unsure(turns[-1].left)
        if not probes:
            return Scanned(0, [], [])
        return Scanned(1 if probes[0].slope > 0 else -1, turns, self.blind)

    def _bounded(self, most_turns: int) -> list[_Probe]:
        """Clear probes, as few as will do where the derivation bounds the number of turns."""
        for bulk in (self.bulk, (-INF, INF)):
            self.bulk = bulk
            # The turn is most often among the landmarks, and points far from them are costly.
            for reach in (0.5, self.span.settled, self.reach):
                seeds = self._seeds(reach)
                if not most_turns:
                    seeds.sort(key=lambda t: abs(self.axis.coordinate(t)))
                    probes = next(([p] for p in map(self._probe, seeds) if p.slope), [])
                else:
                    probes = self._refined(seeds, self._fades)
                if len({probe.slope > 0 for probe in probes}) > most_turns:
                    return probes
            if probes:
                break
        return probes

    def _verified(self) -> list[_Probe]:
        seeds = self._seeds(self.reach)
        inner = sorted(self.landmarks) or seeds[len(seeds) // 2 :][:1]
        if inner:
            below, above = [t for t in seeds if t < inner[0]], [t for t in seeds if t > inner[-1]]
            self.bulk = self._edge(below[::-1], self.span.lower), self._edge(above, self.span.upper)
            # Beyond the bulk, a point that the formulas cannot reach is not worth more guard bits.
            below = list(takewhile(self._is_in_reach, below[::-1]))[::-1]
            seeds = [*below, *(t for t in seeds if inner[0] <= t <= inner[-1])]
            seeds += takewhile(self._is_in_reach, above)
        return self._refined(seeds, self._is_doubtful)

    def _is_in_reach(self, t: Point) -> bool:
        if not self.bulk[0] <= t <= self.bulk[1]:
            try:
                self.laws.log_b01(t)
                self._probe(t)
            except (PrecisionLost, SlowEnd):
                return False
        return True

    def _edge(self, points: Sequence[Point], end: Point) -> Point:
        """The first of some points that leaves next to no probability between it and an end."""
        for t in points:
            if is_finite(end) and not self.laws.discrete:
                # Next to a finite end the density tells, and the tails would only cancel.
                density = max(self.laws.at(law.log_density, t) for law in self.laws.marginals)
                if density + log(abs(real(t - end))) > log(_LIGHT):
                    continue
            if max(self._log_masses(*sorted((t, end)))) < log(_LIGHT):
                return t
        return end

    def _log_masses(self, start: Point, stop: Point) -> list[Mpf]:
        with adjusted(_MASS_BITS, more_guard=self.bits - _MASS_BITS):
            return [self.laws.log_mass(law, (start, stop)) for law in self.laws.marginals]

    def _usable(self, points: Sequence[Point]) -> Iterator[Point]:
        """Those inside the span, and not at an end but for rounding."""
        for t in points:
            if self.laws.discrete:
                t = min(max(whole(t), self.span.lower + 1), self.span.upper - 1)
            grain: Point = 0 if self.laws.discrete else abs(real(t)) * power_of_two(-self.bits)
            if self.span.lower + grain < t < self.span.upper - grain:
                yield t

    def _seeds(self, reach: float) -> list[Point]:
        """The landmarks, and points at doubling distances from them on the axis, out to `reach`."""
        places = sorted(map(self.axis.coordinate, self.landmarks)) or [ZERO]
        # The landmarks may all lie far to one side, as the mode of a wide log-normal law does.
        if not places[0] - 4 < 0 < places[-1] + 4:
            places = sorted([*places, ZERO])
        offsets = [0, *(2.0**k for k in range(-1, int(reach).bit_length())), reach]
        grid = [*(places[0] - d for d in offsets), *(places[-1] + d for d in offsets)]
        return sorted({*self.landmarks, *self._usable([self.axis.point(u) for u in grid])})

    def _probe(self, t: Point) -> _Probe:
        """In the bulk of the laws, a slope that is lost in rounding is sought with more bits."""
        u, bits = self.axis.coordinate(t), self.bits
        most = (
            self.most_bits
            if self.bulk[0] <= t <= self.bulk[1] and t not in self.landmarks
            else bits
        )
        while not (rise := self._rise(t, bits, bits == self.most_bits)) and bits < most:
            bits = min(3 * bits, most)
        return _Probe(t, u, self._per_coordinate(rise, u), bits)

    def _per_coordinate(self, rise: Mpf, u: Mpf) -> Mpf:
        return rise * exp(self.axis.log_stretch(u, *self.axis.distances(u)))

    def _rise(self, t: Point, bits: int, last: bool) -> Mpf:
        """The slope in t, or 0 if that may be noise. At the `last` try it may be of any size."""
        # Near 0, terms as large as 1/t can cancel.
        with adjusted(bits, more_guard=max(-magnitude(t), 0)):
            rise = self.laws.rise(t)
            least = ZERO if last else power_of_two(8 - bits - max(magnitude(t), 0))
            if not least < abs(rise) < INF:
                return ZERO
            if abs(rise) > power_of_two(8 - bits):
                return rise
            # A small slope is not noise if more bits leave it as it is.
            with adjusted(bits + 16):
                return rise if abs(self.laws.rise(t) - rise) < abs(rise) / 64 else ZERO

    def _refined(
        self, seeds: Sequence[Point], needs_halving: Callable[[_Probe, _Probe], bool]
    ) -> list[_Probe]:
        """The clear probes, from left to right, once no cell between two needs halving."""
        ahead = [self._probe(t) for t in reversed(seeds)]
        done = [ahead.pop()] if ahead else []
        while ahead:
            a, b = done[-1], ahead[-1]
            middle: Point = self.axis.point((a.u + b.u) / 2)
            middle = max(whole(middle), a.t + 1) if self.laws.discrete else middle
            if not (a.t < middle < b.t and needs_halving(a, b)):
                done.append(ahead.pop())
            elif len(done) + len(ahead) < _MOST_PROBES:
                ahead.append(self._probe(middle))
            else:
                raise _unsure(middle)
        return self._without_false_turns([probe for probe in done if probe.slope])

    def _without_false_turns(self, probes: list[_Probe]) -> list[_Probe]:
        """Far out, noise of any size can pass for a slope, so one beside a turn is found again."""
        is_sure = cache(self._is_sure)
        while True:
            turns = (pair for pair in pairwise(probes) if pair[0].slope * pair[1].slope < 0)
            if not (noisy := {probe for pair in turns for probe in pair if not is_sure(probe)}):
                return probes
            probes = [probe for probe in probes if probe not in noisy]

    def _is_sure(self, probe: _Probe) -> bool:
        if not self.laws.is_far(probe.t):
            return True
        guard = abs(magnitude(probe.t))
        with adjusted(more_guard=guard):
            rise = self._rise(probe.t, probe.bits + 16, True)
        return abs(self._per_coordinate(rise, probe.u) - probe.slope) < abs(probe.slope) / 8

    def _fades(self, a: _Probe, b: _Probe) -> bool:
        """A turn may hide between a point where B moves and the next, where it has settled."""
        return bool(a.slope) != bool(b.slope) and b.u - a.u > 1 / 16

    def _is_doubtful(self, a: _Probe, b: _Probe) -> bool:
        width, heights = b.u - a.u, [self.laws.log_b01(a.t), self.laws.log_b01(b.t)]
        if not all(map(is_finite, heights)):
            return self._fades(a, b)
        change = heights[1] - heights[0]
        noise = power_of_two(10 - self.bits) * max(real(1), *(abs(y) for y in heights))
        # The slope is taken to vary linearly or exponentially, or in between.
        linear = exponential = width * (a.slope + b.slope) / 2
        slack = width * max(abs(a.slope), abs(b.slope)) / 8
        if a.slope * b.slope > 0 and abs(growth := log(b.slope / a.slope)) > 0.1:
            exponential = width * (b.slope - a.slope) / growth
            slack = abs(exponential) / 8
        low, high = sorted((linear, exponential))
        unforeseen = not low - slack - noise <= change <= high + slack + noise
        if {a.t, b.t} & self.landmarks and abs(change - linear) > _FAINTEST + noise:
            return True
        if self._fades(a, b) or (unforeseen and width > max(abs(a.u), real(1)) / 16):
            return True
        if not self.bulk[0] <= a.t < b.t <= self.bulk[1]:
            return False
        masses = self._log_masses(a.t, b.t)
        if (mass := exp(max(masses))) < _LIGHT:
            return False
        if not (a.slope or b.slope) and mass > 2.0**-12 and not self.laws.discrete:
            self.blind.append((a.t, b.t))
        mean, margin = masses[0] - masses[1], 2.0 ** (8 - _MASS_BITS) + noise
        monotone = min(heights) - margin <= mean <= max(heights) + margin
        return mass > _HEAVY or unforeseen or not monotone


def _unsure(t: Point) -> UnsettledError:
    return UnsettledError(f"the turning points of B around {brief(t)} could not be made sure of")

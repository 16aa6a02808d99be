"""A pilot grid for a log weight on the real line: where its peaks are, and how wide."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from gmpy2 import is_nan

from symcep.precise.calculus.mpfr import (
    INF,
    NAN,
    ONE,
    Mpfr,
    log,
    magnitude,
    power_of_two,
    real,
    sqrt,
)
from symcep.precise.line_map import LineMap
from symcep.precise.precision import (
    REACH,
    PrecisionLost,
    SlowEnd,
    accuracy,
    adjusted,
    depth,
    precision,
    spend,
)

_BITS = 16
# A peak is resolved once the samples on both sides are less than this far below it.
_RESOLVED_DROP = 4
_BLIND_SEEDS = (-16, -8, -4, -2, -1, 0, 1, 2, 4, 8, 16)


@dataclass(frozen=True)
class Peak:
    """A local maximum of the log weight. `width` is its standard deviation, but at most 1."""

    place: Mpfr
    height: Mpfr
    width: Mpfr


@dataclass(frozen=True)
class PilotGrid:
    """What the pilot grid shows.

    Attributes:
        top: The greatest log weight: ∞ if it never falls off, NaN if it is nowhere defined.
        peaks: Those that are not negligible, from left to right.
        breakpoints: The landmarks at which the weight is not negligible, each with its log weight.
        reach: The outermost samples that are not negligible.
        beyond: The next sample outside each of those.
        log_mass: Roughly the logarithm of the integral, and not much more.
    """

    top: Mpfr
    peaks: Sequence[Peak] = ()
    breakpoints: Sequence[tuple[Mpfr, Mpfr]] = ()
    reach: tuple[Mpfr, Mpfr] = (-INF, INF)
    beyond: tuple[Mpfr, Mpfr] = (-INF, INF)
    log_mass: Mpfr = -INF


class _Samples:
    """Values of the log weight in order of place, with NaN counted as no weight."""

    def __init__(self, log_weight: Callable[[Mpfr], Mpfr]) -> None:
        self.log_weight = log_weight
        self.places: list[Mpfr] = []
        self.heights: list[Mpfr] = []
        self.defined = False

    def add(self, place: Mpfr) -> Mpfr:
        index = bisect_left(self.places, place)
        if self.places[index : index + 1] != [place]:
            spend(0.25)
            height = self.log_weight(place)
            self.defined |= not is_nan(height)
            self.places.insert(index, place)
            self.heights.insert(index, -INF if is_nan(height) else height)
        return self.heights[index]

    def fill(self, left: Mpfr, right: Mpfr) -> None:
        """Stride in from two landmarks, so that a valley between them shows."""
        self.add((left + right) / 2)
        stride = 1
        while 3 * stride < right - left:
            self.add(left + stride)
            self.add(right - stride)
            stride *= 3

    def extend(self, end: int, cut: float, bounded: bool) -> bool:
        """Stride out from one end (0 or −1) until the weight dies; False if it diverges."""
        stride = 1 if end else -1
        while abs(self.places[end]) < REACH:
            before = self.heights[end]
            height = self.add(self.places[end] + stride)
            if height == INF:
                return False
            if height <= before and not height + log(abs(stride)) > max(self.heights) - cut:
                # The weight may rise again at a finite end, which is a landmark of its own.
                if not bounded or self.add(self.places[end] + (16 if end else -16)) <= height:
                    return True
                bounded = False
            stride *= 3
        if self.heights[end] < self.heights[-2 if end else 1] - 2.0**-10:
            raise SlowEnd
        return False

    def maximise(self, index: int) -> Peak:
        """Safeguarded parabolic interpolation (Brent 1973, chapter 5), from three samples."""
        (left, middle, right), (low, top, high) = (
            values[index - 1 : index + 2] for values in (self.places, self.heights)
        )
        grain = power_of_two(8 - precision())
        try_vertex, halve = True, False
        while True:
            left_slope, right_slope = (top - low) / (middle - left), (top - high) / (right - middle)
            width = sqrt((right - left) / (2 * (left_slope + right_slope)))
            drop = top - min(low, high)
            if drop <= _RESOLVED_DROP + abs(top) * grain:
                return Peak(middle, top, min(width, ONE))
            if right - left <= max(abs(middle), ONE) * grain:
                return Peak(middle, top, right - left)
            place = (left + middle) / 2 + left_slope * width**2
            at_vertex = try_vertex and left < place < right and abs(place - middle) > width
            if not at_vertex:
                span = (left if low < high else right) - middle
                share = 0.5 if halve else min(max(float(1.5 * width / abs(span)), 1 / 16), 0.5)
                place = middle + span * share
                if place == middle:
                    return Peak(middle, top, abs(span))
            height = self.add(place)
            try_vertex = not at_vertex
            halve = halve if at_vertex else height > top
            if height > top:
                place, height, middle, top = middle, top, place, height
            if place < middle:
                left, low = place, height
            else:
                right, high = place, height


def pilot_grid(
    log_weight: Callable[[Mpfr], Mpfr], axis: LineMap[Mpfr], landmarks: Sequence[Mpfr]
) -> PilotGrid:
    """Sample each landmark, stride out to where the weight is negligible, and refine each peak."""
    cut = depth()
    samples = _Samples(log_weight)
    with adjusted(_BITS, more_guard=accuracy() - _BITS):
        inside = (x for x in map(real, landmarks) if real(axis.lower) < x < real(axis.upper))
        places = _distinct(list(map(axis.coordinate, inside)))
        breakpoints = [(place, samples.add(place)) for place in places]
        for left, right in pairwise(places):
            samples.fill(left, right)
        if not any(height > -INF for _, height in breakpoints):
            for seed in _BLIND_SEEDS:
                samples.add(real(seed))
        if max(samples.heights) == -INF:
            return PilotGrid(-INF if samples.defined else NAN)
        ends = (0, axis.bounded_below), (-1, axis.bounded_above)
        if not all(samples.extend(end, cut, bounded) for end, bounded in ends):
            return PilotGrid(INF)
        heights = samples.heights
        if INF in heights:
            return PilotGrid(INF)
        maxima = [
            index
            for index in range(1, len(heights) - 1)
            if heights[index - 1] < heights[index] >= heights[index + 1]
        ]
        # From the right, because climbing inserts samples.
        peaks = [samples.maximise(index) for index in reversed(maxima)][::-1]
    top = max(heights)
    if top == INF:
        # A pole that only the climb has met may be integrable, or an overflow.
        raise PrecisionLost
    # What is negligible beside a peak's height need not be so beside its mass, if it is narrow.
    mass = max((peak.height + log(peak.width) for peak in peaks), default=top)
    cut += float(top - mass)
    kept = [index for index, height in enumerate(heights) if top - height < cut]
    places = samples.places
    return PilotGrid(
        top,
        [peak for peak in peaks if top - peak.height < cut],
        [point for point in breakpoints if top - point[1] < cut],
        (places[kept[0]], places[kept[-1]]),
        (places[max(kept[0] - 1, 0)], places[min(kept[-1] + 1, len(places) - 1)]),
        mass,
    )


def _distinct(places: Sequence[Mpfr]) -> list[Mpfr]:
    """Drop places that differ from the one before by rounding alone."""
    kept: list[Mpfr] = []
    for place in sorted(places):
        grain = power_of_two(max(magnitude(place), 0) + 12 - precision())
        if not kept or place - kept[-1] > grain:
            kept.append(place)
    return kept

"""The trapezoid rule on the real line, refined until its own sub-grids show that it has converged.

For a weight that is analytic near the line, the error falls like exp(−c/step) (Trefethen and
Weideman 2014).
"""

from bisect import bisect_left
from collections.abc import Callable
from itertools import pairwise
from math import ceil, sqrt
from typing import NamedTuple

from gmpy2 import hypot, log2

from symcep.precise.calculus.mpfr import (
    INF,
    ONE,
    ZERO,
    Mpfr,
    exp,
    fsum,
    is_finite,
    log,
    magnitude,
    power_of_two,
)
from symcep.precise.calculus.pilot import PilotGrid
from symcep.precise.precision import (
    LOG_2,
    REACH,
    PrecisionLost,
    SlowEnd,
    accuracy,
    adjusted,
    depth,
    spend,
)

# A log weight, and the value that is averaged under it (None if there is none).
Weighted = tuple[Mpfr, Mpfr | None]

_LEAST_BITS = 14
# A tail that is still alive this far beyond the last feature is compressed, from the knee on.
_SLOW_TAIL, _KNEE = 9, 1.5


class NarrowFeature(Exception):
    """The weight has a feature at `place` that is too fine for the grid.

    Attributes:
        in_tail: It lies where the grid was compressed, so knowing of it may be cure enough.
    """

    def __init__(self, place: Mpfr, in_tail: bool = False) -> None:
        self.place, self.in_tail = place, in_tail


class _Node(NamedTuple):
    place: Mpfr
    log_weight: Mpfr
    weight: Mpfr
    moment: Mpfr


def features(pilot: PilotGrid) -> list[Mpfr]:
    """The places of the peaks and landmarks that matter, in order."""
    return sorted([peak.place for peak in pilot.peaks] + [place for place, _ in pilot.breakpoints])


class Trapezoid:
    """Nodes at u = centre + s + right·(e^s − 1) − left·(e^−s − 1), for evenly spaced s.

    The map is straight across the features. Beyond them it turns an exponential tail into a
    doubly exponential one (Takahasi and Mori 1974).
    """

    def __init__(self, integrand: Callable[[Mpfr], Weighted], pilot: PilotGrid) -> None:
        self.integrand, self.pilot = integrand, pilot
        self.bits, self.depth = accuracy(), depth()
        self.centre = max(pilot.peaks, key=lambda peak: peak.height).place
        places = features(pilot)
        self.edges = places[0], places[-1]
        self.left, self.right = (
            exp(-abs(edge - self.centre) - _KNEE) if abs(reach - edge) > _SLOW_TAIL else ZERO
            for edge, reach in zip(self.edges, pilot.reach, strict=True)
        )
        self.narrowest = min(pilot.peaks, key=lambda peak: peak.width)
        # A step that moves with the accuracy keeps two attempts from sharing their errors.
        self.step = self.narrowest.width * (0.7 + self.bits % 13 / 128)
        self.first = ZERO
        self.nodes: list[_Node] = []
        self.averages = False

    def integrate(self) -> Weighted:
        """The logarithm of the integral, and the mean of the value. Raises `NarrowFeature`."""
        self._march()
        for_mean = 0
        while True:
            reached, power = _convergence([node.weight for node in self.nodes])
            if reached >= self.bits:
                # A value that is mostly rounding never converges. A finer attempt will show that.
                for_mean += 1
                if for_mean > 2 or not any(node.moment for node in self.nodes):
                    break
                if _convergence([node.moment for node in self.nodes])[0] >= self.bits:
                    break
                self._refine(2)
                continue
            needed = (1.05 * self.bits / max(reached, 1.0)) ** (1 / power)
            count = len(self.nodes)
            too_fine = self.step * self.depth < 2 * needed and count * needed > 10 * self.depth
            if too_fine and count > 200:
                place = self._narrowest_feature()
                left = self.left and place < self.edges[0] - _KNEE
                raise NarrowFeature(
                    place, bool(left or (self.right and place > self.edges[1] + _KNEE))
                )
            # The first grid understates how fast the error falls on a bell-shaped peak.
            telling = reached > (24 if self.narrowest.width < 0.5 else 12)
            self._refine(ceil(needed) if needed <= 8 and telling else 2)
        self._check_breakpoints()
        total = fsum([node.weight for node in self.nodes])
        mean = fsum([node.moment for node in self.nodes]) / total if self.averages else None
        return self.pilot.top + log(total * self.step), mean

    def _node(self, s: Mpfr, spare: int = 0) -> _Node:
        """The node at s, whose share of the total is thought to lie `spare` bits down."""
        place, stretch = self.centre + s, ONE
        if self.left or self.right:
            rise = exp(s)
            ahead, behind = self.right * rise, self.left / rise
            place += ahead - self.right - behind + self.left
            stretch += ahead + behind
        if abs(place) > 2 * REACH:
            return _Node(place, -INF, ZERO, ZERO)
        spare = max(min(spare - 6, self.bits - _LEAST_BITS), 0)
        with adjusted(self.bits - spare):
            spend(0.25)
            log_weight, value = self.integrand(place)
            weight = exp(log_weight - self.pilot.top) * stretch
        if not weight or not is_finite(weight):
            return _Node(place, -INF, ZERO, ZERO)
        if spare and magnitude(weight) > 4 - spare:
            return self._node(s, -magnitude(weight))
        if value is None:
            return _Node(place, log_weight, weight, ZERO)
        self.averages = True
        return _Node(place, log_weight, weight, weight * value if is_finite(value) else ZERO)

    def _spare(self, node: _Node, largest_moment: Mpfr) -> int:
        """How many bits the node lies below the largest."""
        share = max(node.weight, abs(node.moment) / largest_moment) if node.moment else node.weight
        return -magnitude(share) if share else 2 * self.bits + 64

    def _march(self) -> None:
        """Lay the first grid, out to where the weight is negligible on both sides."""
        middle = self._node(ZERO)
        most = 60 + 8 * sqrt(self.depth) if self.step < 0.1 else INF
        largest = abs(middle.moment)
        sides = []
        for sign, edge in zip((-1, 1), self.edges, strict=True):
            side = [middle]
            spare = 0
            while spare * LOG_2 < self.depth or sign * (side[-1].place - edge) < 0:
                if len(side) > most:
                    self._check_noise(self.narrowest.place)
                    raise NarrowFeature(self.narrowest.place)
                side.append(self._node(sign * len(side) * self.step, spare))
                if abs(side[-1].place) > 2 * REACH and spare < self.bits / 2:
                    raise SlowEnd
                largest = max(largest, abs(side[-1].moment))
                spare = self._spare(side[-1], largest)
            sides.append(side)
        self.first = (1 - len(sides[0])) * self.step
        self.nodes = sides[0][:0:-1] + sides[1]

    def _refine(self, factor: int) -> None:
        """Divide the step by `factor`, and keep the nodes that there are."""
        largest = max(abs(node.moment) for node in self.nodes)
        spares = [self._spare(node, largest) for node in self.nodes]
        alive = [index for index, spare in enumerate(spares) if spare * LOG_2 < self.depth]
        if not alive:
            raise PrecisionLost
        start, stop = max(alive[0] - 1, 0), min(alive[-1] + 1, len(spares) - 1)
        self.first += start * self.step
        self.step /= factor
        nodes: list[_Node] = []
        for index in range(start, stop):
            nodes.append(self.nodes[index])
            spare = min(spares[index], spares[index + 1])
            for _ in range(1, factor):
                if spare * LOG_2 < self.depth + 20:
                    nodes.append(self._node(self.first + len(nodes) * self.step, spare))
                else:
                    nodes.append(_Node(nodes[-1].place, -INF, ZERO, ZERO))
        self.nodes = [*nodes, self.nodes[stop]]

    def _narrowest_feature(self) -> Mpfr:
        """The place at which the weight is least like a polynomial."""
        differences = [node.weight for node in self.nodes]
        for _ in range(12):
            differences = [b - a for a, b in pairwise(differences)]
        index = max(range(len(differences)), key=lambda i: abs(differences[i])) + 6
        before, place, after = (self.nodes[index + shift].place for shift in (-3, 0, 3))
        self._check_noise(place)
        marked = [point for point in features(self.pilot) if before < point < after]
        return min(marked, key=lambda point: abs(point - place)) if marked else place

    def _check_noise(self, place: Mpfr) -> None:
        """Tell roughness from rounding, which more guard bits would remove."""
        log_weight = self.integrand(place)[0]
        with adjusted(more_guard=64):
            finer = self.integrand(place)[0]
        error = abs(exp(log_weight - self.pilot.top) - exp(finer - self.pilot.top))
        if not error < power_of_two(2 - self.bits):
            raise PrecisionLost

    def _check_breakpoints(self) -> None:
        """Refuse a grid that has stepped over a spike at a landmark."""
        places = [node.place for node in self.nodes]
        for place, height in self.pilot.breakpoints:
            index = bisect_left(places, place)
            a, b, c, d = (
                self.nodes[i].log_weight if 0 <= i < len(places) else -INF
                for i in range(index - 2, index + 2)
            )
            second_difference = abs(a - b - c + d) if min(a, b, c, d) > -INF else ONE
            counts = self.pilot.top - height < self.depth - 4
            if counts and height > max(b, c) + min(second_difference, ONE) + 2.0**-10:
                raise NarrowFeature(place)


def _convergence(terms: list[Mpfr]) -> tuple[float, float]:
    """The aliasing error in bits, extrapolated from the grids of twice and four times the step."""
    size = fsum(list(map(abs, terms)))
    if not size:
        raise PrecisionLost
    a, b, c, d = (fsum(terms[start::4]) for start in range(4))
    coarse = -float(log2(hypot(a - c, b - d) / size))
    # The finer estimate sees one phase of the error only, which can be small by chance.
    fine = min(-float(log2(abs(a - b + c - d) / size)), 4 * coarse + 6, 1e9)
    gain = min(fine, 2 * max(fine - coarse, 0))
    return fine + 0.85 * gain, 2 if fine > 3.7 * coarse > 20 else 1

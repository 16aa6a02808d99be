"""The sets on which a condition holds, for a Bayes factor of any shape."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from mpmath import mpf

from symcep.formulas.calculus import Context, Function, LineMap, Unsettled, root

Interval = tuple[mpf, mpf]

_FARTHEST_COUNT = 60
_HEAVIEST_CELL = 1 / 32
_MOST_CELLS = 4000
_SLACK = 1e-9


@dataclass(frozen=True)
class Support:
    """The statistic's range. Intervals of a `whole` one hold both of their ends."""

    mp: Context
    lower: mpf
    upper: mpf
    whole: bool

    def pieces(self, cuts: Sequence[mpf]) -> Iterator[Interval]:
        """The intervals between cuts."""
        if self.whole:
            # A cut that is itself a count is a piece by itself, as it may belong to either side.
            cuts = [y for x in cuts for y in (self.mp.ceil(x) - 1, self.mp.floor(x))]
        start = self.lower - self.whole
        points = sorted({start, self.upper, *(x for x in cuts if start < x < self.upper)})
        if self.lower <= self.upper:
            yield from ((low + self.whole, high) for low, high in pairwise(points))

    def inner(self, piece: Interval) -> Interval:
        """Two points of a piece, far enough apart to show which way a function runs."""
        low, high = piece
        if not self.whole:
            axis = LineMap(self.mp, low, high)
            return axis.point(-3), axis.point(3)
        if self.mp.isinf(low):
            low = min(high, 0) - self.mp.mpf(16)
        return low, low + 16 if self.mp.isinf(high) else high

    def part(self, margin: Function, piece: Interval) -> Interval | None:
        """Where, in a piece, a monotone margin is at most 0."""
        return (self._whole_part if self.whole else self._real_part)(cache(margin), *piece)

    def _real_part(self, margin: Function, low: mpf, high: mpf) -> Interval | None:
        axis = LineMap(self.mp, low, high)
        for reach in (1, 8, 24):
            first, second = (margin(axis.point(u)) for u in (-reach, reach))
            if first != second:
                end = root(margin if first < second else lambda x: -margin(x), axis)
                found = (low, end) if first < second else (end, high)
                return found if found[0] < found[1] else None
        return (low, high) if first <= 0 else None

    def _whole_part(self, margin: Function, low: mpf, high: mpf) -> Interval | None:
        mp = self.mp
        start = next((end for end in (low, high) if mp.isfinite(end)), mp.zero)
        holds = margin(start) <= 0
        for way, end in ((1, high), (-1, low)):
            far = (start + way * 2**k for k in range(_FARTHEST_COUNT)) if mp.isinf(end) else [end]
            outer = next((x for x in far if (margin(x) <= 0) != holds), None)
            if outer is not None:
                inner = start
                while abs(outer - inner) > 1:
                    middle = mp.floor((inner + outer) / 2)
                    same = (margin(middle) <= 0) == holds
                    inner, outer = (middle, outer) if same else (inner, middle)
                return (low, min(inner, outer)) if holds == (way > 0) else (max(inner, outer), high)
        return (low, high) if holds else None

    def parts(self, margin: Function, cuts: Sequence[mpf]) -> list[Interval]:
        """The whole set on which the margin is at most 0, with neighbouring intervals joined."""
        found: list[Interval] = []
        for low, high in filter(None, (self.part(margin, piece) for piece in self.pieces(cuts))):
            joins = found and found[-1][1] + self.whole == low
            found.append((found.pop()[0] if joins else low, high))
        return found

    def chance(self, margin: Function, cdf: Function, sf: Function, cuts: Sequence[mpf]) -> mpf:
        """The probability of that set."""
        masses = []
        for low, high in self.parts(margin, cuts):
            below = cdf(low - self.whole) if high < self.upper else self.mp.one
            masses.append(cdf(high) - below if below < 0.5 else sf(low - self.whole) - sf(high))
        return self.mp.fsum(masses)

    def crossings(self, margin: Function, cuts: Sequence[mpf]) -> Iterator[mpf]:
        """The points inside the pieces at which the margin changes sign."""
        for piece in self.pieces(cuts):
            yield from (end for end in self.part(margin, piece) or () if end not in piece)

    def extreme(self, value: Function, margin: Function, cuts: Sequence[mpf], sign: int) -> mpf:
        """The supremum of the value over that set if `sign` is 1, and its infimum if −1."""
        mp, found = self.mp, []
        for piece in self.pieces(cuts):
            if part := self.part(margin, piece):
                first, second = map(value, self.inner(part))
                side = int(sign * second > sign * first)
                end = part[side]
                if first == second:
                    end = self.inner(part)[0]
                elif not self.whole and end in piece and mp.isfinite(end):
                    # B may jump at a cut, so it is approached from inside.
                    end = LineMap(mp, *piece).point((2 * side - 1) * 0.8 * mp.goal)
                found.append(sign * value(end))
        return sign * max(found, default=-mp.inf)

    def brackets(
        self, b: Function, cdfs: Sequence[Function], breaks: Sequence[mpf], marks: Sequence[mpf]
    ) -> Iterator[tuple[mpf, mpf, int]]:
        """The arguments of `turn` for each turning point, from B at the edges of small cells."""
        for piece in self.pieces(breaks):
            grid = self._cells(b, cdfs, piece, marks)
            pairs = ((x, y, b(y) - b(x)) for x, y in pairwise(grid))
            moves = [(x, y, d > 0) for x, y, d in pairs if abs(d) > self.mp.tolerance * 64 * b(x)]
            for (low, _, rises), (_, high, still) in pairwise(moves):
                if rises != still:
                    yield low, high, 1 if rises else -1

    def _cells(
        self, b: Function, cdfs: Sequence[Function], piece: Interval, marks: Sequence[mpf]
    ) -> list[mpf]:
        """Halve each cell that is heavy, or whose P0/P1 is not between B's values at its edges."""
        mp = self.mp
        axis = LineMap(mp, piece[0] - self.whole / 2, piece[1] + self.whole / 2)

        def point(u: mpf) -> mpf:
            x = axis.point(u)
            return min(max(mp.nint(x), piece[0]), piece[1]) if self.whole else x

        def is_fine(low: mpf, high: mpf) -> bool:
            null, other = (cdf(high) - cdf(low) for cdf in cdfs)
            least, most = sorted((b(low), b(high)))
            noise = 64 * mp.tolerance
            within = least * (other - noise) * (1 - _SLACK) <= null + noise and (
                null - noise <= most * (other + noise) * (1 + _SLACK)
            )
            return bool(within and max(null, other) < _HEAVIEST_CELL)

        places = [*range(-6, 7), *(axis.place(x) for x in marks if axis.holds(x))]
        places += (way * 2**k for way in (-1, 1) for k in range(3, 6))
        pending = list(pairwise(sorted(map(mp.convert, places))))
        grid = {point(u) for u in places}
        while pending:
            u, v = pending.pop()
            low, high = point(u), point(v)
            if high - low > self.whole and v - u > mp.tolerance and not is_fine(low, high):
                grid.add(point(middle := (u + v) / 2))
                pending += (u, middle), (middle, v)
            if len(grid) > _MOST_CELLS:
                raise Unsettled("the turning points of B were not found")
        return sorted(grid)

    def turn(self, b: Function, low: mpf, high: mpf, sign: int) -> mpf:
        """A golden-section search for a peak if `sign` is 1, and for a trough if it is −1."""
        mp = self.mp
        least = 3 if self.whole else (high - low) * mp.sqrt(mp.tolerance)
        while high - low > least:
            gap = (high - low) / mp.phi**2
            left, right = (mp.nint(x) if self.whole else x for x in (low + gap, high - gap))
            right += self.whole and left == right
            low, high = (low, right) if sign * b(left) >= sign * b(right) else (left, high)
        last = [low + k for k in range(int(high - low) + 1)] if self.whole else [low]
        return max(last, key=lambda x: sign * b(x))

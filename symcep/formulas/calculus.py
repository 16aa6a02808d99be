"""Roots, integrals and sums of functions of mpmath numbers, for the public formulas alone.

They share nothing with `precise` or the runtime, so that a formula is a witness of both. mpmath's
own `quad` misses narrow peaks without a word, and its `findroot` accepts wrong roots.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count, pairwise

from mpmath import mpf
from mpmath.ctx_mp import MPContext

Function = Callable[[mpf], mpf]

_FARTHEST = 2**20
_MOST_HALVINGS = 6
_MOST_SPLITS = 3
_MOST_TERMS = 200_000
_SHORT_SUM = 300


class Unsettled(ArithmeticError):
    """No number was found at this precision."""


class Context(MPContext):
    """mpmath, with the accuracy that roots and integrals aim for.

    Attributes:
        goal: In bits. The working precision is higher.
        cancelled: Whether every digit of some number was lost, so that a higher precision may
            give another result even where two lower ones agree.
    """

    goal = 53
    cancelled = False

    @property
    def tolerance(self) -> mpf:
        return self.ldexp(1, -self.goal)


@dataclass(frozen=True)
class LineMap:
    """An interval as the image of the whole line, under the logistic function, exp or sinh."""

    mp: Context
    lower: mpf
    upper: mpf

    def at(self, u: mpf) -> tuple[mpf, mpf]:
        """The point, and its derivative in u."""
        mp, lower, upper = self.mp, self.lower, self.upper
        if abs(u) > _FARTHEST:
            raise Unsettled("it needs a number that is out of reach")
        if mp.isinf(lower) and mp.isinf(upper):
            return mp.sinh(u), mp.cosh(u)
        if mp.isinf(upper):
            return lower + (gap := mp.exp(u)), gap
        if mp.isinf(lower):
            return upper - (gap := mp.exp(-u)), gap
        odds = mp.exp(-abs(u))
        gap = (upper - lower) * odds / (1 + odds)
        return lower + gap if u < 0 else upper - gap, gap / (1 + odds)

    def point(self, u: mpf) -> mpf:
        return self.at(self.mp.convert(u))[0]

    def place(self, x: mpf) -> mpf:
        """The u of a point inside the interval."""
        mp = self.mp
        if mp.isinf(self.lower) and mp.isinf(self.upper):
            return mp.asinh(x)
        below, above = (1 if mp.isinf(gap) else gap for gap in (x - self.lower, self.upper - x))
        return mp.log(below / above)

    def holds(self, x: mpf) -> bool:
        return bool(self.lower < x < self.upper)


def root(gap: Function, axis: LineMap, guess: mpf | None = None, spread: float = 1) -> mpf:
    """Where a rising function stops being negative, or the end of the axis if it has one sign."""
    mp = axis.mp
    if not axis.lower < axis.upper:
        return axis.lower
    warm = guess is not None and axis.holds(guess)
    u, step = (axis.place(guess), mp.mpf(spread)) if warm else (mp.zero, mp.one)
    value = gap(axis.point(u))
    way, end = (1, axis.upper) if value < 0 else (-1, axis.lower)
    while True:
        # Long steps land on powers of 2, where the function may be known from another search.
        v = u + way * step if step < 1 else _next_power(mp, u, way)
        if not axis.holds(x := axis.point(v)):
            return end
        other = gap(x)
        if (other < 0) != (value < 0):
            return axis.point(_dekker(lambda w: gap(axis.point(w)), mp, (u, value), (v, other)))
        level = other == value or abs(other - value) <= mp.tolerance * abs(other) < mp.inf
        if way * v > mp.goal and level:
            return end
        u, value, step = v, other, 16 * step


def _next_power(mp: Context, u: mpf, way: int) -> mpf:
    grid = (sign * 2**k for sign in (-1, 1) for k in range(_FARTHEST.bit_length() + 1))
    return mp.mpf(way * min(x for x in (0, *grid) if x > way * u))


def _dekker(gap: Function, mp: Context, *ends: tuple[mpf, mpf]) -> mpf:
    """Secant steps inside a bracket, and bisection where they are slow (Brent 1973, chapter 4)."""
    (low, _), (high, _) = sorted(ends)
    (u, f), (v, g) = sorted(ends, key=lambda end: -abs(end[1]))
    steps = [mp.inf] * 3
    while high - low > 2 * (least := mp.tolerance * max(1, abs(v)) / 8):
        w = (low + high) / 2
        if f != g and mp.isfinite(f - g):
            secant = v - g * (v - u) / (g - f)
            if low <= secant <= high and abs(secant - v) < steps[-3] / 2 > least:
                w = min(max(secant, low + least), high - least)
        steps.append(abs(w - v))
        (u, f), (v, g) = (v, g), (w, gap(w))
        low, high = (v, high) if g < 0 else (low, v)
    return high


def integral(f: Function, axis: LineMap, marks: Sequence[mpf], splits: int = _MOST_SPLITS) -> mpf:
    """The trapezoid rule after a sinh map about the peak (Trefethen and Weideman 2014).

    `marks` are hints as to where the mass lies. The range is split at them if there is more than
    one peak, or if the rule converges slowly.
    """
    mp = axis.mp
    if not axis.lower < axis.upper:
        return mp.zero

    def term(u: mpf) -> mpf:
        x, slope = axis.at(u)
        return f(x) * slope if axis.holds(x) else mp.zero

    places = [axis.place(x) for x in marks if axis.holds(x)]
    heights = {u: abs(term(u)) for u in places or [mp.zero]}
    centre, width, top = _peak(lambda u: abs(term(u)), mp, max(heights, key=heights.__getitem__))
    if not top:
        return mp.zero
    small = top * mp.tolerance / 64

    def weighted(s: mpf) -> mpf:
        grown = mp.exp(s / 3)
        return term(centre + 1.5 * width * (grown - 1 / grown)) * (grown + 1 / grown) / 2

    step, terms, reach = mp.mpf(0.75), [weighted(mp.zero)], []
    for way in (-1, 1):
        for k in count(1):
            terms.append(weighted(way * k * step))
            if k > 1 and abs(terms[-1]) < small and abs(terms[-2]) < small:
                reach.append(way * (k - 1))
                break
    ends = [centre + 3 * width * mp.sinh(k * step / 3) for k in reach]
    total = mp.fsum(terms) * step
    if all(ends[0] < u < ends[1] or height < small for u, height in heights.items()):
        for level in range(1, _MOST_HALVINGS + 1):
            step /= 2
            odd = range(reach[0] * 2**level + 1, reach[1] * 2**level, 2)
            terms += (weighted(k * step) for k in odd)
            total, last = mp.fsum(terms) * step, total
            # Each halving nearly squares the error.
            if abs(total - last) <= mp.tolerance**0.7 * mp.fsum(terms, absolute=True) * step:
                return total * width
    if not splits:
        raise Unsettled("an integral does not converge")
    cuts = sorted({axis.lower, axis.upper, *map(axis.point, (centre, *places))})
    return mp.fsum(integral(f, LineMap(mp, *part), (), splits - 1) for part in pairwise(cuts))


def _peak(height: Function, mp: Context, u: mpf) -> tuple[mpf, mpf, mpf]:
    """A pattern search for the place, the width and the height of a peak."""
    step, top, narrowed = mp.one, height(u), False
    for _ in range(500):
        sides = height(u - step), height(u + step)
        if max(sides) > top:
            u += step if sides[1] > sides[0] else -step
            top, step = max(sides), step if narrowed else 2 * step
            narrowed = False
            continue
        fall = mp.log(top**2 / (sides[0] * sides[1])) if all(sides) else mp.inf
        if not top or 0.2 < fall < 6 or (fall < 6 and narrowed):
            return u, step / mp.sqrt(min(max(fall, 0.2), 6)), top
        narrowed = fall >= 6
        step = step / min(mp.sqrt(fall), 8) if narrowed else 2 * step
    raise Unsettled("the peak of an integrand was not found")


def series(f: Function, mp: Context, lower: mpf, upper: mpf, marks: Sequence[mpf]) -> mpf:
    """A sum over whole numbers. A long one runs out from each mark until its terms are lost."""
    if upper - lower < _SHORT_SUM:
        return mp.fsum(f(lower + k) for k in range(int(upper - lower) + 1))
    starts = [mp.nint(x) for x in (lower, upper, *marks) if mp.isfinite(x) and lower <= x <= upper]
    terms = {int(x): f(x) for x in starts or [mp.zero]}
    top = max(map(abs, terms.values()))
    for start, way in [(start, way) for start in terms for way in (-1, 1)]:
        k = start + way
        while lower <= k <= upper and k not in terms:
            terms[k] = f(mp.mpf(k))
            top, size, before = max(top, abs(terms[k])), abs(terms[k]), abs(terms[k - way])
            # What is left is about that of a geometric series.
            if size <= before and size * before <= top * mp.tolerance * (before - size) / 64:
                break
            if len(terms) > _MOST_TERMS:
                raise Unsettled("a series converges too slowly")
            k += way
    return mp.fsum(terms.values())

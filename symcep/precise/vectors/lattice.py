"""The law of B for counts: its atoms, listed from the largest down as far as they are needed."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from math import ceil, inf

from gmpy2 import mpq

from symcep.precise.arithmetic import INF, ZERO, Mpf, is_finite, log, power_of_two, real
from symcep.precise.calculus import mpfr
from symcep.precise.inputs import Exact, numeric
from symcep.precise.law.interface import BayesFactorLaw, Level, Tail, TailEquation
from symcep.precise.law.turns import NO_TEST
from symcep.precise.precision import accuracy, adjusted
from symcep.precise.results import Estimate
from symcep.precise.vectors.trellis import Trellis
from symcep.precise.vectors.values import Values

# The trellis prunes in doubles, so atoms this near its floor may be incomplete.
_FLOOR_SLACK = 1e-4
_FIRST_CAP, _FIRST_DROP = 32, 0.125
# Unbounded counts can bring B as near as one likes to any level. So r and a are then taken among
# the outcomes that have this probability under either hypothesis, as in the generated modules.
_LEAST_CRITICAL_MASS = 1e-11
_SPARE_BITS = 32


@dataclass(frozen=True)
class Rank(Level):
    """A level, with the number of atoms above it."""

    count: int


class LatticeLaw(BayesFactorLaw[Rank, tuple[Exact, ...]]):
    """The atoms are found once, to `bits` bits. Outcomes that agree to nearly all share one.

    Attributes:
        omitted: The most probability, under H0, that is left out; 0 if the counts are bounded.
    """

    def __init__(self, design: Values, bits: int, omitted: mpfr.Mpfr) -> None:
        self._design, self.bits = design, bits
        self.findings, self.telling_bits = {}, design.size.telling_bits
        self._heights: list[mpfr.Mpfr] = []
        self._masses: list[list[mpfr.Mpfr]] = []
        self._notable: list[bool] = []
        self._above: tuple[list[mpfr.Mpfr], ...] = ([mpfr.ZERO], [mpfr.ZERO])
        self._floor, self._drop, self._complete = inf, _FIRST_DROP, False
        with adjusted(bits):
            self._trellis = _covering(design, omitted)
        self.omitted = omitted if self._trellis.is_capped else mpfr.ZERO
        if self._count(ZERO) == 0:
            raise ValueError(NO_TEST)

    def _list(self, floor: float) -> None:
        """Find every atom down to a floor of log B."""
        with adjusted(self.bits):
            outcomes, self._complete = self._trellis.outcomes(floor - _FLOOR_SLACK)
            self._complete &= not self._trellis.is_capped
            rarest, self._notable = _LEAST_CRITICAL_MASS * self._trellis.is_capped, []
            heights, masses = list[mpfr.Mpfr](), list[list[mpfr.Mpfr]]()
            tie, least = 1 - mpfr.power_of_two(_SPARE_BITS - self.bits), mpfr.exp(floor)
            for b, null, other in sorted(((x / y, x, y) for x, y in outcomes), reverse=True):
                if heights and b >= heights[-1] * tie:
                    masses[-1][0] += null
                    masses[-1][1] += other
                elif self._complete or b >= least:
                    heights.append(b)
                    masses.append([null, other])
                    self._notable.append(False)
                else:
                    break
                self._notable[-1] |= max(null, other) >= rarest
            self._above = tuple(
                list(accumulate((mass[i] for mass in masses), initial=mpfr.ZERO)) for i in (0, 1)
            )
        self._heights, self._masses = heights, masses
        self._floor = -inf if self._complete else floor

    def _deepen(self) -> None:
        if self._trellis.is_capped and self._floor < mpfr.log(self.omitted):
            raise ValueError(
                "this value depends on counts that are too large to list at full precision; the "
                "generated module gives it in doubles"
            )
        self._list(min(self._floor, 0) - self._drop)
        self._drop *= 2

    def _count(self, level: Mpf) -> int:
        """The number of atoms above a value of log B, which has the accuracy of the atoms."""
        if level < self._floor + _FLOOR_SLACK and not self._complete:
            self._list(float(level) - 2 * _FLOOR_SLACK)
        with adjusted(self.bits):
            b = mpfr.exp(mpfr.real(mpfr.from_mpmath(level)))
            b *= 1 + mpfr.power_of_two(_SPARE_BITS - self.bits)
        return bisect_left(self._heights, True, key=lambda height: height <= b)

    def _atom(self, place: int, *, below: bool = True) -> Rank:
        """The level through an atom, which is below it or above it."""
        return Rank(log(real(mpfr.to_mpmath(self._heights[place]))), None, place + (not below))

    def _exists(self, place: int) -> bool:
        while place >= len(self._heights) and not self._complete:
            self._deepen()
        return 0 <= place < len(self._heights)

    def bayes_factor(self, outcome: tuple[Exact, ...]) -> Estimate:
        return self._design.at(outcome).exponential(self._design.record.log_b01)

    def level(self, b: Exact) -> Rank:
        with adjusted(self.bits):
            level = log(numeric(b))
        return Rank(level, b, self._count(level))

    def level_through(self, outcome: tuple[Exact, ...]) -> Rank:
        with adjusted(self.bits):
            level = self._design.at(outcome).whole(self._design.record.log_b01)
        return Rank(level, None, self._count(level))

    def height(self, level: Rank) -> Estimate:
        return Estimate(level.log, exact=level.exact if type(level.exact) is mpq else None)

    def log_tail(self, tail: Tail, level: Rank) -> Mpf:
        return self.probability(
            tail.hypothesis, *((level, None) if tail.above else (None, level))
        ).log

    def probability(self, hypothesis: int, low: Rank | None, high: Rank | None) -> Estimate:
        start = high.count if high else 0
        if (low and low.count <= start) or (self._complete and start == len(self._heights)):
            return Estimate.of(0)
        above = self._above[hypothesis]
        with adjusted(self.bits):
            mass = (above[low.count] if low else 1) - above[start]
        if start and mass < mpfr.power_of_two(min(accuracy(), self.bits - 64) + 8 - self.bits):
            # The difference has cancelled, so add up the atoms themselves.
            while not (low or self._complete):
                self._deepen()
            mass = mpfr.fsum(
                x[hypothesis] for x in self._masses[start : low.count if low else None]
            )
        return Estimate(log(real(mpfr.to_mpmath(mpfr.real(mass)))))

    def sign(self, left: Callable[[], Mpf], right: Callable[[], Mpf]) -> int:
        with adjusted(self.bits):
            x, y = left(), right()
            tied = is_finite(x) and abs(x - y) < power_of_two(-self.bits // 2)
            return 0 if tied else int(x > y) - int(x < y)

    def solve(self, equation: TailEquation) -> Rank:
        if (offset := equation.offset()) == -INF:
            return self._atom(0)

        def falls_short(place: int) -> bool:
            order = self.sign(lambda: self.residual(equation, self._atom(place)), lambda: ZERO)
            return offset < INF and (order < 0 if equation.round_up else order <= 0)

        while not (self._complete or falls_short(len(self._heights) - 1)):
            self._deepen()
        passing = bisect_left(range(len(self._heights)), True, key=falls_short)
        return self._atom(passing - 1, below=equation.round_up) if passing else self._atom(0)

    def nearest(self, level: Rank, above: bool) -> Rank | None:
        place = level.count - above
        while self._exists(place) and not self._notable[place]:
            place += -1 if above else 1
        return self._atom(place) if self._exists(place) else None

    def is_beyond(self, outcome: tuple[Exact, ...], level: Rank, above: bool) -> bool:
        if not above and self.bayes_factor(outcome).log < self._floor - _FLOOR_SLACK:
            return True
        return (self.level_through(outcome).count < level.count) == above


def _covering(design: Values, omitted: mpfr.Mpfr) -> Trellis:
    """All the outcomes; or if they have no end, enough to leave out so little of H0."""
    trellis, before = Trellis(design, _FIRST_CAP), (0, mpfr.ONE)
    while trellis.is_capped and (missing := 1 - trellis.null_mass()) > omitted:
        # Go as far as a geometric tail would need, but at most twice as far.
        rate = mpfr.log(before[1] / missing) / (trellis.cap - before[0])
        further = mpfr.log(missing / omitted) / rate + 4 if rate > 0 else inf
        before = trellis.cap, missing
        trellis = Trellis(design, trellis.cap + ceil(min(float(further), trellis.cap)))
    return trellis

"""The probabilities of intervals of the statistic, at one design."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache

from gmpy2 import mpq
from sympy import Dummy, Expr, Symbol

from symcep.precise.arithmetic import (
    INF,
    ZERO,
    Interval,
    Mpf,
    Point,
    log,
    log_complement,
    log_difference,
    log_sum,
    power_of_two,
)
from symcep.precise.compiler import compile_formula
from symcep.precise.compiler.rationals import MOST_TERMS
from symcep.precise.compiler.tabulation import with_interpolants
from symcep.precise.inputs import numeric
from symcep.precise.law.formulas import BEARABLE_LOSS, FormulasAtDesign
from symcep.precise.precision import (
    LOG_2,
    PrecisionLost,
    SlowEnd,
    accuracy,
    adjusted,
    once_per_precision,
)
from symcep.precise.results import Estimate
from symcep.symbolic.nodes import Bound, LogIntegral, LogSum, Special
from symcep.symbolic.record import LawFormulas

_SHORT_RUN = 64


@lru_cache(maxsize=128)
def _compiled_total(
    law: LawFormulas, symbols: tuple[Symbol, ...], discrete: bool
) -> Callable[..., Mpf]:
    """The density's sum or integral, as a function of its two limits and the design."""
    (t, *design), limits = symbols, (Dummy("lower", real=True), Dummy("upper", real=True))
    density = with_interpolants(law.log_density, t)
    total = (LogSum if discrete else LogIntegral)(density, t, *limits, law.landmarks)
    return compile_formula(total, (*limits, *design))


@lru_cache(maxsize=128)
def _is_solvable(formula: Expr) -> bool:
    """Whether each special function in it has an implementation that holds at any argument."""
    return all(node.row.precise for node in formula.atoms(Special))


class StatisticLaws(FormulasAtDesign):
    """The laws of the statistic under each hypothesis, and at the effect."""

    @once_per_precision
    def log_mass(self, law: LawFormulas, interval: Interval) -> Mpf:
        """The log probability of an interval, to full relative accuracy however small it is."""
        (start, stop), (lower, upper) = interval, self.range()
        if not start < stop:
            return -INF
        if start <= lower and stop >= upper:
            return ZERO
        inner = start > lower and stop < upper
        # A closed density is cheaper to add up than a c.d.f. that is itself an integral or a sum.
        direct = law.log_cdf.has(Bound) and not law.log_density.has(Bound)
        if self.discrete and (direct or (inner and stop - start < _SHORT_RUN)):
            return self._total(law, start, stop)
        if not inner:
            return self._tail(
                law, *((law.log_cdf, stop) if start <= lower else (law.log_sf, start))
            )
        if not direct:
            mass, lost = self._difference(law, start, stop)
            if lost <= BEARABLE_LOSS:
                return mass
            if lost < accuracy() - 4:
                with adjusted(accuracy() + int(lost)):
                    return self._difference(law, start, stop)[0]
        return self._total(law, start, stop)

    def _total(self, law: LawFormulas, start: Point, stop: Point) -> Mpf:
        """An interval's log probability from the density itself."""
        if self.discrete and stop - start < _SHORT_RUN:
            # A search adds up much the same terms again and again, and `at` remembers them.
            run = range(int(start) + 1, int(stop) + 1)
            return log_sum(self.at(law.log_density, k) for k in run)
        total = _compiled_total(law, self._arguments, self.discrete)
        return total(start + 1 if self.discrete else start, stop, *map(numeric, self.design))

    def probability(self, law: LawFormulas, intervals: Sequence[Interval]) -> Estimate:
        if (exact := self.exact_mass(law, intervals)) is not None:
            return Estimate.of(exact)
        return Estimate(log_sum(self.log_mass(law, part) for part in intervals))

    def tail(self, law: LawFormulas, t: Point, above: bool) -> Estimate:
        """P(T > t) or P(T ≤ t), where t may lie outside the range."""
        lower, upper = self.range()
        start, stop = (max(t, lower), upper) if above else (lower, min(t, upper))
        return self.probability(law, [(start, stop)] if start < stop else [])

    def exact_mass(self, law: LawFormulas, intervals: Sequence[Interval]) -> mpq | None:
        """The probability of some intervals as a fraction, if that is cheap to find."""
        lower, upper = self.range()
        if intervals in ([], [(lower, upper)]):
            return mpq(len(intervals))
        if not self.discrete:
            return None
        if (total := self._exact_total(law, intervals)) is not None:
            return total
        ends = [lower, *(end for interval in intervals for end in interval), upper]
        rest = [pair for pair in zip(ends[::2], ends[1::2], strict=True) if pair[0] != pair[1]]
        return None if (total := self._exact_total(law, rest)) is None else 1 - total

    def _exact_total(self, law: LawFormulas, intervals: Sequence[Interval]) -> mpq | None:
        if sum(stop - start for start, stop in intervals) > MOST_TERMS:
            return None
        total = mpq(0)
        for start, stop in intervals:
            for k in range(int(start) + 1, int(stop) + 1):
                if (term := self._fraction(law.log_density, k)) is None:
                    return None
                total += term
        return total

    def _difference(self, law: LawFormulas, start: Point, stop: Point) -> tuple[Mpf, float]:
        """An interval's log probability from two tails, and the bits that cancel between them."""
        small = self._tail(law, law.log_cdf, start)
        if small < -0.1:
            large = self._tail(law, law.log_cdf, stop)
        else:
            large, small = self._tail(law, law.log_sf, start), self._tail(law, law.log_sf, stop)
        mass = log_difference(large, small)
        return mass, 0 if large == -INF else float(large - mass) / LOG_2

    def _tail(self, law: LawFormulas, formula: Expr, t: Point) -> Mpf:
        centre = self.record.shape.centre
        symmetric = centre is not None and not self.discrete and law in self.marginals
        if symmetric and t == self.constant(centre):
            return -log(2)
        if (tail := self._textbook(formula, t)) is not None:
            return min(tail, ZERO)
        opposite = law.log_sf if formula == law.log_cdf else law.log_cdf
        # Seen from far out, the bulk of a law is a speck, which an integral is slow to resolve.
        spans_bulk = not -1 <= t <= 1 and (t > 0) == (formula == law.log_cdf) and self.is_far(t)
        if spans_bulk and formula.has(Bound):
            with suppress(SlowEnd):
                if (rest := self.at(opposite, t)) < -LOG_2:
                    return log_complement(rest)
        try:
            tail = self.at(formula, t)
        except SlowEnd:
            # What this tail loses to the subtraction, a finer attempt will show.
            return log_complement(self.at(opposite, t))
        if tail > 2.0**-8:
            raise PrecisionLost
        return ZERO if tail > 0 else tail

    def _textbook(self, formula: Expr, t: Point) -> Mpf | None:
        """An integral's closed form, unless there is none or its terms cancel too much here."""
        closed = self.record.closed_form(formula)
        if closed.has(Bound) or not formula.has(Bound) or not _is_solvable(closed):
            return None
        values = []
        for more in (24, 48):
            with adjusted(accuracy() + more):
                values.append(self.at(closed, t))
        # In a far tail a term can be lost whole, and so alike at both precisions.
        agreed = abs(values[0] - values[1]) < power_of_two(-accuracy() - 8)
        return values[1] if agreed and values[1] > -20 else None

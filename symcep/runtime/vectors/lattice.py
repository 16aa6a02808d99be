"""The exact law of B for a discrete vector, from the outcomes near and above the cuts.

Since P0(B = b) = b·P1(B = b), a pass over the outcomes with B above a floor gives both laws there,
and the complement gives what lies below. The pass fills a histogram, and only the bins that a
question cuts through are sorted. The floor is lowered when a question needs it.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from symcep.runtime.arrays import Batch, Floats, Indices
from symcep.runtime.batches import INF, NAN, blocks_of
from symcep.runtime.extended import nearest
from symcep.runtime.law_of_b.atoms import ListedLaw
from symcep.runtime.law_of_b.interface import LawOfB, LevelEquation, LevelSet, tie_width
from symcep.runtime.vectors.description import OutOfReach, Term
from symcep.runtime.vectors.layout import Design
from symcep.runtime.vectors.lines import FormulaOnLines, Lines, all_lines, inseparable, pruned
from symcep.runtime.vectors.terms import tie_proof_sum, work_of

_FLOORS = (-1 / 8, -4.0, -32.0, -256.0, -(2.0**11), -(2.0**14), -(2.0**18), -(2.0**23))
_FEW_OUTCOMES, _MOST_RETAINED, _OUTCOMES_AT_ONCE = 2**13, 2**20, 2**14
# How many outcomes may be looked up in tables, and the nanoseconds for those that are computed.
_MOST_LOOKED_UP, _BUDGET = 20_000_000, 2_000_000_000
# The error in a complement, and the probability that may be left out under either law.
_NOISE, _NEGLIGIBLE = 1e-13, 1e-14
# Relative errors: what is sought, and what will do if the floor cannot be lowered.
_WANTED, _BEARABLE = 1e-9, 1e-6
# Bins are the leading bits of a double, so there are 1024 to the octave.
_BIN_SHIFT, _BINS = 42, 26 * 1024
_FIRST_REACH, _REACH_GROWTH = 16, 1.5
# The mass that a truncated lattice may seem to lack through the rounding of its sum.
_UNCOUNTED = 1e-12
# Endless outcomes may have dense values of B, so r and a are taken from those at least this likely.
LEAST_CRITICAL_MASS = 1e-11


def lattice_law(
    design: Design, log_b01: Sequence[Term], densities: Sequence[Sequence[Term]]
) -> LawOfB:
    """The law at a single design. `densities` are log m0 and log m1."""
    lines = all_lines(design, _FIRST_REACH)
    # With no tables there is no bound on B, and every outcome is visited in any case.
    terms = [*log_b01, *densities[0]]
    few = _affordable(design, terms) // 2 if inseparable(design, log_b01) else _FEW_OUTCOMES
    if lines.truncated or lines.size > min(few, _affordable(design, terms)):
        return LatticeLaw(design, log_b01, densities)
    cells = lines.outcomes()
    found = np.empty((3, len(cells)))
    for rows in blocks_of(len(cells), _OUTCOMES_AT_ONCE):
        values = design.named(cells[rows])
        found[0, rows], found[1, rows] = (tie_proof_sum(x, values) for x in (log_b01, densities[0]))
    found[2] = found[1] - found[0]
    if (unknown := np.isnan(found[2])).any():
        found[2, unknown] = tie_proof_sum(densities[1], design.named(cells[unknown]))
    levels, *logs = found[:, found[1:].max(0) > -INF]
    return ListedLaw(levels, np.exp(logs[0]), np.exp(logs[1]))


def lattice_cdf(
    design: Design, log_b01: Sequence[Term], density: Sequence[Term], level: Floats
) -> Floats:
    """P(log B ≤ level) under any law of the statistic, to within about 1e-12."""
    lines = _covering(design, [density])
    width, most = _width(lines), _affordable(design, [*log_b01, *density])
    lines = pruned(design, density, lines, np.log(_NEGLIGIBLE / lines.size), width, most)
    order = np.argsort(level)
    masses = np.zeros(len(level) + 1)
    for levels, logs in _Walk.of(design, log_b01, density, lines, width).above(None):
        places = (level + tie_width(level))[order].searchsorted(levels)
        masses += np.bincount(places, np.exp(logs), len(masses))
    return masses.cumsum()[order.argsort()].clip(max=1)


def outcome_at(
    design: Design, log_b01: Sequence[Term], null_density: Sequence[Term], level: float
) -> Floats:
    """The cells of an outcome with the least log B at or above a level, but for rounding."""
    lines, level = _covering(design, [null_density]), float(level - tie_width(level))
    width = _width(lines)
    lines = pruned(design, log_b01, lines, level, width, _affordable(design, log_b01))
    least, found = INF, np.full(design.cells, NAN)
    if not lines.size:
        return found
    formula = FormulaOnLines(design, log_b01, lines, width)
    for rows in blocks_of(len(lines.lengths), _OUTCOMES_AT_ONCE // width):
        wanted = np.arange(width) < lines.lengths[rows, None]
        levels = formula.at(rows, wanted)
        best = np.where(levels >= level, levels, INF).argmin()
        if level <= levels[best] < least:
            line, place = np.argwhere(wanted)[best]
            least, found = levels[best], lines.starts[rows][line] + place * lines.direction
    return found


def _width(lines: Lines) -> int:
    return 32 if lines.lengths.mean() > 64 else 8


def _affordable(design: Design, terms: Sequence[Term]) -> int:
    """How many outcomes one pass may visit."""
    work = work_of(inseparable(design, terms))
    return min(_BUDGET // work, 2 * _MOST_RETAINED) if work else _MOST_LOOKED_UP


def _covering(design: Design, densities: Sequence[Sequence[Term]]) -> Lines:
    """All outcomes, or if they have no end, enough for the mass of each law to add up to 1."""
    reach: float = _FIRST_REACH
    lines = all_lines(design, reach)
    for density in densities if lines.truncated else ():
        while _mass_on(design, density, lines) < 1 - _UNCOUNTED:
            lines = all_lines(design, reach := _REACH_GROWTH * reach)
    return lines


def _mass_on(design: Design, density: Sequence[Term], lines: Lines) -> float:
    width, most = _width(lines), _affordable(design, density)
    lines = pruned(design, density, lines, np.log(_NEGLIGIBLE / lines.size), width, most)
    return sum(np.exp(x).sum() for _, x in _Walk.of(design, (), density, lines, width).above(None))


class _Walk(NamedTuple):
    """log B and a log density on lines of at most `width` outcomes."""

    formulas: list[FormulaOnLines]
    lengths: Indices
    width: int

    @classmethod
    def of(
        cls,
        design: Design,
        log_b01: Sequence[Term],
        density: Sequence[Term],
        lines: Lines,
        width: int,
    ) -> "_Walk":
        both = (log_b01, density) if lines.size else ()
        return cls([FormulaOnLines(design, x, lines, width) for x in both], lines.lengths, width)

    def above(self, floor: float | None) -> Iterator[tuple[Floats, Floats]]:
        """Blocks of the two, at the outcomes with log B above the floor, or at all of them."""
        for rows in blocks_of(len(self.lengths), _OUTCOMES_AT_ONCE // self.width):
            wanted = np.arange(self.width) < self.lengths[rows, None]
            levels = self.formulas[0].at(rows, wanted)
            if floor is not None:
                wanted[wanted] = high = levels > floor
                levels = levels[high]
            yield levels, self.formulas[1].at(rows, wanted)


class _Histogram:
    """The outcomes with log B above `floor`.

    Attributes:
        omitted: Bounds on the probability, under each hypothesis, of those that were not visited.
        complete: Whether there are no outcomes besides those in it.
    """

    def __init__(
        self,
        design: Design,
        log_b01: Sequence[Term],
        densities: Sequence[Sequence[Term]],
        floor: float,
    ) -> None:
        # Near B = 1 the two laws have like masses, so the reach of H0 serves for both.
        deep = floor < _FLOORS[1]
        every = _covering(design, densities[: 1 + deep])
        self.floor, self.omitted = floor, np.array([_UNCOUNTED, _UNCOUNTED if deep else 1.0])
        self.omitted *= every.truncated
        width, most = _width(every), _affordable(design, [*log_b01, *densities[0]])
        try:
            lines = pruned(design, log_b01, every, floor, width, most)
        except OutOfReach:
            least = floor + np.log(_NEGLIGIBLE / every.size)
            lines = pruned(
                design, densities[0], every, least, width, _affordable(design, densities[0])
            )
            lines = pruned(design, log_b01, lines, floor, width, most)
            self.omitted += _NEGLIGIBLE * np.exp([floor, 0])
        self._walk = _Walk.of(design, log_b01, densities[0], lines, width)
        self._retained = list(self._blocks()) if lines.size <= _MOST_RETAINED else None
        self._masses, self._counts = np.zeros((2, _BINS)), np.zeros(_BINS, np.intp)
        for bins, levels, logs in self._retained or self._blocks():
            counts = np.bincount(bins)
            self._counts[: len(counts)] += counts
            for masses, log_mass in zip(self._masses, (logs, logs - levels), strict=True):
                masses[: len(counts)] += np.bincount(bins, np.exp(log_mass))
        self._least_mass = LEAST_CRITICAL_MASS * every.truncated
        self._filled = np.flatnonzero(self._counts)
        self._sorted: dict[int, Floats] = {}
        self.complete = not every.truncated and self._counts.sum() == every.size

    def _blocks(self) -> Iterator[tuple[Indices, Floats, Floats]]:
        return ((self._bin(x), x, logs) for x, logs in self._walk.above(self.floor))

    def _bin(self, level: Batch) -> Indices:
        bits = np.asarray(level - (self.floor - 1)).view(np.int64) - np.float64(1).view(np.int64)
        found: Indices = np.minimum(bits >> _BIN_SHIFT, _BINS - 1)
        return found

    def _outcomes_in(self, place: int) -> Floats:
        """The log B and the two probabilities of a bin's outcomes, in order of B."""
        if not self._counts[place]:
            return np.zeros((3, 0))
        if place not in self._sorted:
            blocks = self._retained or self._blocks()
            found = ((x[inside := bins == place], logs[inside]) for bins, x, logs in blocks)
            levels, logs = np.concatenate(list(found), axis=1)
            outcomes = np.array([levels, np.exp(logs), np.exp(logs - levels)])
            self._sorted[place] = outcomes[:, levels.argsort(kind="stable")]
        return self._sorted[place]

    def _between(self, hypothesis: int, low: float, high: float) -> float:
        """The probability of the visited outcomes with log B in (low, high]."""
        first = int(self._bin(low)) if low > self.floor else -1
        last = int(self._bin(high)) if high < INF else _BINS
        found = self._masses[hypothesis, first + 1 : last].sum()
        for place in {first, last} - {-1, _BINS}:
            levels, *masses = self._outcomes_in(place)
            found += masses[hypothesis][(low < levels) & (levels <= high)].sum()
        return float(found)

    def probability(self, hypothesis: int, low: float, high: float) -> tuple[float, float]:
        """P(low < log B ≤ high), and a bound on its error. `low` is −∞ or above the floor."""

        def missed(low: float, high: float) -> float:
            ratio = np.exp(-max(low, self.floor) if hypothesis else high)
            other = self.omitted[1 - hypothesis]
            return float(min(self.omitted[hypothesis], other * ratio) if other else 0.0)

        error = missed(low, high)
        if low == -INF and not self.complete:
            error += 1.0 if hypothesis else np.exp(self.floor)
            if (other_error := _NOISE + missed(high, INF)) < error:
                found = 1 - self._between(hypothesis, high, INF)
                return found * (found > other_error), other_error
        return self._between(hypothesis, low, high), error

    def neighbour(self, level: float, side: int) -> float:
        """The highest log B up to a level (side −1) or the lowest above it (1); NaN if none is."""
        own = self._bin(max(level, self.floor))
        heavy = self._filled[self._masses[:, self._filled].max(0) >= self._least_mass]
        for place in heavy[side * (heavy - own) >= 0][::side]:
            levels, *masses = self._outcomes_in(place)
            counted = np.maximum(*masses) >= self._least_mass
            if (found := levels[counted & ((levels > level) == (side > 0))]).size:
                return np.float64(found[0 if side > 0 else -1])
        return NAN

    def lowest(self, equation: LevelEquation) -> float:
        """The level that solves the equation, found by its bin. NaN if it is below the floor."""
        masses = self._masses[:, self._filled]
        beneath = np.maximum(1 - masses.sum(1), 0) * (not self.complete)
        bins = ListedLaw(np.arange(-1, masses.shape[1]), *np.c_[beneath, masses])
        if (place := int(bins.lowest(equation).level)) < 0:
            return NAN
        outcomes = self._outcomes_in(self._filled[place])
        below = np.r_[self.floor - 1, beneath + masses[:, :place].sum(1)]
        above = np.r_[INF, masses[:, place + 1 :].sum(1)]
        level = ListedLaw(*np.c_[below, outcomes, above]).lowest(equation).level
        return np.float64(np.clip(level, outcomes[0, 0], outcomes[0, -1]))


class LatticeLaw(LawOfB):
    """The one cut of a level set is the highest log B that it takes in, ties included."""

    has_atoms = discrete = True

    def __init__(
        self, design: Design, log_b01: Sequence[Term], densities: Sequence[Sequence[Term]]
    ) -> None:
        self._problem = design, log_b01, densities
        self._histograms: dict[float, _Histogram | None] = {}

    def _reaching(self, level: float) -> Iterator[_Histogram]:
        """The histograms that tell of a level, the cheapest first, as long as they can be had."""
        for floor in (floor for floor in _FLOORS if floor < level):
            if None in (x for higher, x in self._histograms.items() if higher >= floor):
                return
            if floor not in self._histograms:
                try:
                    self._histograms[floor] = _Histogram(*self._problem, floor)
                except OutOfReach:
                    self._histograms[floor] = None
            if histogram := self._histograms[floor]:
                yield histogram
                if histogram.complete:
                    return

    def level_set(
        self, level: Batch, near: LevelSet | None = None, strict: bool = False
    ) -> LevelSet:
        if strict:
            return LevelSet(level, (np.nextafter(level - tie_width(level), -INF),))
        # B = 0 may be an atom, which must not be taken for the empty set.
        return LevelSet(level, (np.maximum(level + tie_width(level), _FLOORS[-1] + 1),))

    def log_between(self, hypothesis: int, inner: LevelSet | None, outer: LevelSet | None) -> Batch:
        low, high = _cut(inner) if inner else -INF, _cut(outer) if outer else INF
        if low >= high or (hypothesis == 0 and np.exp(high) == 0):
            return -INF
        found, error = 0.0, INF
        for histogram in self._reaching(low if low > -INF else high):
            found, error = histogram.probability(hypothesis, low, high)
            if error <= _WANTED * found or (error <= 4 * _UNCOUNTED and not found and low > -INF):
                break
        if not error <= max(
            _BEARABLE * found, 4 * _UNCOUNTED * (high == INF or high < _FLOORS[-2])
        ):
            raise OutOfReach("there are too many outcomes")
        return np.float64(np.log(min(found, 1.0)))

    def highest_within(self, level_set: LevelSet) -> Batch:
        if (cut := _cut(level_set)) == -INF:
            return NAN
        for histogram in self._reaching(cut):
            if not np.isnan(found := histogram.neighbour(cut, -1)) or histogram.complete:
                return found
        lowest = self.level_set(-INF)
        return -INF if self.log_between(1, None, lowest) > -INF else NAN

    def lowest_beyond(self, level_set: LevelSet) -> Batch:
        cut = _cut(level_set)
        for histogram in self._reaching(cut if cut > -INF else INF):
            if cut > -INF or histogram.complete:
                return histogram.neighbour(cut, 1)
        raise OutOfReach("there are too many outcomes")

    def lowest(self, equation: LevelEquation, near: LevelSet | None = None) -> LevelSet:
        def reaches(level: float, strict: bool) -> bool:
            residual = equation.residual(self, self.level_set(level, None, strict))
            return bool(residual >= -equation.slack)

        for histogram in self._reaching(INF):
            level = histogram.lowest(equation)
            if level == level and reaches(level, False) and not reaches(level, True):
                return self.level_set(level)
        if reaches(-INF, False):
            return self.level_set(-INF)
        raise OutOfReach("there are too many outcomes")


def _cut(level_set: LevelSet) -> float:
    return float(nearest(level_set.cuts[0]))

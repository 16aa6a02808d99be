"""The outcomes of some counts as the paths through a trellis, one cell at each stage.

A state holds only the partial sums that later terms still need, so many paths share it. The best
completion of each state, found as in Viterbi's algorithm, then prunes the outcomes of small B.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from math import inf
from typing import NamedTuple, TypeAlias

from gmpy2 import mpq
from sympy import Expr, Symbol

from symcep.precise.arithmetic import Mpf, Point, ratio, whole
from symcep.precise.calculus.mpfr import ONE, ZERO, Mpfr, exp, from_mpmath, real
from symcep.precise.vectors.values import Index, Values, added, compiled
from symcep.symbolic.algebra import holds, symbols_of
from symcep.symbolic.vectors.forms import by_linear_form, in_terms_of
from symcep.symbolic.vectors.record import layers_of

MOST_OUTCOMES = 2_000_000
_SUM = Symbol("~sum", real=True)

# An integer combination of cells, as pairs (place, coefficient).
_Form: TypeAlias = tuple[tuple[int, int], ...]
_State: TypeAlias = tuple[int, ...]


class TooManyOutcomes(ValueError):
    """The lattice is too large to list."""

    def __init__(self) -> None:
        super().__init__(
            "the law of B has too many outcomes here to list at full precision; the generated "
            "module gives it in doubles, or bounds on it"
        )


class _Weight(NamedTuple):
    """A factor of m0 or of m1, and its logarithm as a double."""

    log: float
    value: Mpfr


@dataclass(frozen=True)
class _Factor:
    """A factor of one marginal, as a function of some forms."""

    hypothesis: int
    forms: tuple[_Form, ...]
    weight: Callable[..., _Weight]


class _Edge(NamedTuple):
    """One value of a cell. `gain` is what it adds to log B, from `factors` at the `sums`."""

    gain: float
    target: _State
    sums: _State


class Trellis:
    """The outcomes at one design, with weights at the precision in force when they are met.

    Attributes:
        cap: No cell is taken further than this from its finite limit, or from 0.
    """

    def __init__(self, design: Values, cap: int) -> None:
        self._design, self.cap, self._cells = design, cap, design.cells
        self._places = {cell: place for place, cell in enumerate(self._cells)}
        self._tables: dict[tuple[Expr, tuple[Mpf, ...]], Callable[..., _Weight]] = {}
        self._factors = [x for hypothesis in (0, 1) for x in self._factors_of(hypothesis)]
        self._stages: list[tuple[dict[_State, list[_Edge]], list[tuple[_Factor, list[int]]]]] = []
        self._best: list[dict[_State, float]] = [{(): 0.0}]
        self.is_capped = False
        self._build()

    def _form(self, formula: Expr, index: Index) -> _Form:
        """A linear formula in the statistic and its totals, in terms of the cells."""
        design, found = self._design, dict[int, int]()
        totals = dict(design.record.totals)
        for x in symbols_of(formula):
            if x in totals:
                places = design.along(totals[x].axes, index)
                own = [pair for place in places for pair in self._form(totals[x].term, place)]
            else:
                own = [(self._places[x, design.narrowed(x, index)], 1)]
            for place, times in own:
                found[place] = found.get(place, 0) + times * int(formula.diff(x))
        return tuple(sorted(found.items()))

    def _factors_of(self, hypothesis: int) -> Iterator[_Factor]:
        design, record = self._design, self._design.record
        every = tuple(((place, 1),) for place in range(len(self._cells)))
        for axes, layer in layers_of(record.log_marginals[hypothesis]).items():
            for form, part in by_linear_form(record, layer).items():
                if form is None:
                    yield _Factor(hypothesis, every, cache(partial(self._joint, part, axes)))
                    continue
                term = in_terms_of(part, form, _SUM) if form != 0 else part
                for index in design.along(axes):
                    constants = tuple(design.of(x, index) for x in symbols_of(term) if x != _SUM)
                    new = cache(partial(_tabled, term, constants))
                    table = self._tables.setdefault((term, constants), new)
                    yield _Factor(hypothesis, (self._form(form, index),), table)

    def _joint(self, part: Expr, axes: tuple[int, ...], *outcome: int) -> _Weight:
        values = self._design.at(map(mpq, outcome))
        return _weight(added(values.element(part, index) for index in values.along(axes)))

    def _range(self, place: int) -> tuple[tuple[_Form, ...], Callable[..., range]]:
        """The values of a cell, as a function of some forms in the cells before it."""
        design, record = self._design, self._design.record
        symbol, index = self._cells[place]
        (v,) = (v for v in record.components if v.symbol == symbol)
        earlier = [x for x, _ in self._cells[:place] if holds(v.lower, x) or holds(v.upper, x)]
        fixed = next((x for x in record.sums if symbol in x.members), None)
        along = list(design.along(record.shape(symbol)[-1:], index))
        members = [self._places[x, i] for x in fixed.members for i in along] if fixed else []

        @cache
        def values(used: int, *others: int) -> range:
            known = {x.name: {index: mpq(k)} for x, k in zip(earlier, others, strict=True)}
            here = Values(record, design.lengths, {**design.given, **known})
            lower, upper = (here.element(end, index) for end in (v.lower, v.upper))
            low, high = self._capped(whole(lower, up=True), whole(upper) - used)
            return range(high if place == max(members, default=-1) else low, high + 1)

        before = tuple((member, 1) for member in members if member < place)
        return (before, *(self._form(x, index) for x in earlier)), values

    def _capped(self, low: Point, high: Point) -> tuple[int, int]:
        self.is_capped |= not (isinstance(low, int) and isinstance(high, int))
        if not isinstance(low, int):
            low = (high if isinstance(high, int) else 0) - self.cap
        return low, high if isinstance(high, int) else max(low, 0) + self.cap

    def _build(self) -> None:
        count = len(self._cells)
        ranges = [self._range(place) for place in range(count)]
        due: list[list[_Factor]] = [[] for _ in range(count)]
        needed = {form: place for place, (forms, _) in enumerate(ranges) for form in forms}
        for factor in self._factors:
            place = max((cell for form in factor.forms for cell, _ in form), default=0)
            due[place].append(factor)
            needed |= {form: max(place, needed.get(form, 0)) for form in factor.forms}
        states: list[_State] = [()]
        held: list[_Form] = []
        steps = 0
        for place, (bounding, values) in enumerate(ranges):
            active = [
                f for f, last in needed.items() if place <= last and (not f or f[0][0] <= place)
            ]
            slots = {form: slot for slot, form in enumerate(active)}
            sources = [held.index(form) if form in held else -1 for form in active]
            slopes = [dict(form).get(place, 0) for form in active]
            starts = {state: [(*state, 0)[source] for source in sources] for state in states}
            runs = {s: values(*(x[slots[form]] for form in bounding)) for s, x in starts.items()}
            if (steps := steps + sum(map(len, runs.values()))) > MOST_OUTCOMES:
                raise TooManyOutcomes
            held = [form for form in active if form and needed[form] > place]
            kept = [slots[form] for form in held]
            factors = [(factor, [slots[form] for form in factor.forms]) for factor in due[place]]
            edges = {
                state: [_edge(start, slopes, x, kept, factors) for x in runs[state]]
                for state, start in starts.items()
            }
            self._stages.append((edges, factors))
            states = list({edge.target: None for own in edges.values() for edge in own})
        for edges, _ in reversed(self._stages):
            later = self._best[0]
            reach = {s: (e.gain + later[e.target] for e in own) for s, own in edges.items()}
            # NaN is an outcome that neither hypothesis allows.
            self._best.insert(
                0, {s: max((x for x in r if x == x), default=-inf) for s, r in reach.items()}
            )

    def null_mass(self) -> Mpfr:
        """The probability of all the outcomes under H0, by the forward algorithm."""
        masses: dict[_State, Mpfr] = {(): ONE}
        for edges, factors in self._stages:
            own = [pair for pair in factors if pair[0].hypothesis == 0]
            later: dict[_State, Mpfr] = defaultdict(lambda: ZERO)
            for state, mass in masses.items():
                for _, target, sums in edges[state]:
                    later[target] += mass * _weights(own, sums)[0]
            masses = later
        return masses[()]

    def outcomes(self, floor: float) -> tuple[list[tuple[Mpfr, Mpfr]], bool]:
        """m0 and m1 at each outcome whose log B is at least the floor, and whether that is all."""
        paths: list[tuple[_State, float, Mpfr, Mpfr]] = [((), 0.0, ONE, ONE)]
        complete = True
        for (edges, factors), best in zip(self._stages, self._best[1:], strict=True):
            ranked = cache(partial(_ranked, edges, best))
            weights = cache(partial(_weights, factors))
            longer = []
            for state, level, null, alternative in paths:
                for reach, (gain, target, sums) in ranked(state):
                    if level + reach < floor:
                        complete = False
                        break
                    first, second = weights(sums)
                    longer.append((target, level + gain, null * first, alternative * second))
                if len(longer) > MOST_OUTCOMES:
                    raise TooManyOutcomes
            paths = longer
        return [(null, other) for _, _, null, other in paths if null or other], complete


def _tabled(term: Expr, constants: tuple[Mpf, ...], total: int) -> _Weight:
    (symbols, function), others = compiled(term), iter(constants)
    return _weight(function(*(ratio(mpq(total)) if x == _SUM else next(others) for x in symbols)))


def _weight(logarithm: Mpf) -> _Weight:
    return _Weight(float(logarithm), exp(real(from_mpmath(logarithm))))


def _edge(
    start: list[int],
    slopes: list[int],
    x: int,
    kept: list[int],
    factors: list[tuple[_Factor, list[int]]],
) -> _Edge:
    sums = tuple([old + slope * x for old, slope in zip(start, slopes, strict=True)])
    gain = 0.0
    for factor, slots in factors:
        term = factor.weight(*[sums[slot] for slot in slots]).log
        gain += -term if factor.hypothesis else term
    return _Edge(gain, tuple([sums[slot] for slot in kept]), sums)


def _ranked(
    edges: dict[_State, list[_Edge]], best: dict[_State, float], state: _State
) -> list[tuple[float, _Edge]]:
    """A state's edges, by the most that each can add to log B."""
    reaches = ((edge.gain + best[edge.target], edge) for edge in edges[state])
    return sorted((pair for pair in reaches if pair[0] == pair[0]), key=lambda pair: -pair[0])


def _weights(factors: list[tuple[_Factor, list[int]]], sums: _State) -> list[Mpfr]:
    found = [ONE, ONE]
    for factor, slots in factors:
        found[factor.hypothesis] *= factor.weight(*(sums[slot] for slot in slots)).value
    return found

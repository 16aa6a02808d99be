"""Level sets of any shape, and the rule for a Bayes factor whose law has atoms."""

from __future__ import annotations

from sympy import (
    Add,
    And,
    Basic,
    Expr,
    Function,
    Ge,
    Gt,
    Integral,
    Le,
    Max,
    Min,
    Piecewise,
    S,
    Sum,
    Symbol,
    Tuple,
    count_ops,
)
from sympy.core.function import AppliedUndef

from symcep.symbolic.algebra import holds
from symcep.symbolic.display import exponential
from symcep.symbolic.facts import Facts
from symcep.symbolic.levels.case import (
    CDF,
    DENSITY,
    FACTOR,
    LEVEL_CDF,
    LEVEL_SF,
    PSI,
    PSI_SLOPE,
    SF,
    A,
    B,
    R,
    equals,
)
from symcep.symbolic.levels.ends import MONOTONE, explicit_ends, limit_of_b
from symcep.symbolic.levels.nodes import (
    Chance,
    Clamped,
    Crossings,
    Largest,
    Root,
    Smallest,
    Turns,
    for_levels,
)
from symcep.symbolic.levels.segments import Segment, on_piece, segments
from symcep.symbolic.levels.two_ends import System
from symcep.symbolic.record import Equation, Form, ScalarRecord, Step, Topic

_LONGEST_LISTED = 16
_P = Function("P_0"), Function("P_1")


class Pieces(System):
    """B is monotone or constant between cuts, which are its breaks and its turning points."""

    def __init__(self, record: ScalarRecord, condition: Basic) -> None:
        super().__init__(record, condition)
        shape, discrete = record.shape, record.statistic.discrete
        # A node runs over whole numbers if its variable is an integer.
        self.x = Symbol(self.t.name, integer=True) if discrete else Symbol(self.t.name, real=True)
        self.over = (self.x, self.lower, self.upper)
        self.cuts: Basic = Tuple(*shape.breaks, *(shape.turning_points or ()))
        if shape.turning_points is None and shape.form not in MONOTONE:
            marks = Tuple(*dict.fromkeys(mark for law in record.laws for mark in law.landmarks))
            turns = Turns(*(f(self.x) for f in (B, *CDF)), self.cuts, marks, self.over)
            self.cuts = self.define(Symbol(self.unused("K", "D")), turns)

    def chance(self, hypothesis: int, relation: type[Basic]) -> Expr:
        """The probability that B stands in this relation to b."""
        x = self.x
        event = relation(B(x), self.b, evaluate=False)
        return Chance(event, CDF[hypothesis](x), SF[hypothesis](x), self.cuts, self.over)

    def law(self) -> list[Step]:
        t, b = self.t, self.b
        for i in (0, 1):
            self.define(LEVEL_CDF[i](b), self.chance(i, Le))
            self.define(LEVEL_SF[i](b), self.chance(i, Gt))
        if ordered := segments(self.record):
            return self._segment_by_segment(ordered)
        text = (
            "B is monotone or constant on each piece of the range of {0}, so each piece holds at"
            " most one interval of the set {1}. It ends at a solution of {2}, or where the piece"
            " does. Let the intervals run from {3} to {4}."
        )
        low, high = (Symbol(f"{self.stem}_j^{side}") for side in "-+")
        increases = (
            self.shown(cdf(high) - cdf(low - int(self.x.is_integer is True))) for cdf in CDF
        )
        equations = [
            Equation(name(b), Sum(increase, (Symbol("j"), 1, Symbol("J"))))
            for name, increase in zip(LEVEL_CDF, increases, strict=True)
        ]
        terms = [t, B(t) <= b, equals(B(t), b), low, high]
        if isinstance(self.cuts, Tuple) and self.cuts and count_ops(self.cuts) <= _LONGEST_LISTED:
            places = [f"{{{len(terms) + index}}}" for index in range(len(self.cuts))]
            text += f" The pieces meet at {' and '.join(places)}."
            terms += self.cuts
        return [self.step(Topic.LAW_OF_B, "level sets", text, tuple(terms), equations)]

    def _segment_by_segment(self, ordered: list[Segment]) -> list[Step]:
        """F0 and F1 as sums over pieces whose order is known, each with its own end or height."""
        t, b = self.t, self.b
        names: list[Expr] = []
        masses: tuple[list[Expr], list[Expr]] = ([], [])
        clauses, terms = [], [t, B(t) <= b, equals(B(t), b)]
        for number, segment in enumerate(ordered, 1):
            piece, record = segment.record.statistic, segment.record
            low, high, counted = piece.lower, piece.upper, S.true
            if segment.moves:
                rises = record.shape.form is Form.INCREASING
                alone = sum(other.moves for other in ordered) == 1
                end = Function(f"{self.stem}_b" + f"^{number}" * (not alone))(b)
                names.append(self.define(end, self._end(record, rises)))
                low, high = (low, end) if rises else (end, high)
                clause, term = f"{'rises' if rises else 'falls'} through {{}}", end
            else:
                term = exponential(record.log_b01)
                if term.free_symbols:
                    names.append(term := self.define(Symbol(f"B_{number}"), term))
                clause, counted = "is {}", S.false if term is S.Infinity else Ge(b, term)
            places = (f"{{{len(terms) + index}}}" for index in range(3))
            clauses.append(f"{clause} from {{}} to {{}}".format(*places))
            terms += term, piece.lower, piece.upper
            inside = self.facts.with_variables(piece)
            for i, law in enumerate(self.record.laws):
                if on_piece(law.log_density, inside) is not S.NegativeInfinity:
                    mass = self._between(i, low, high, inside)
                    if segment.moves:
                        # An empty interval gives exactly 0, and not a difference of equal terms.
                        sides = (0, mass) if rises else (mass, 0)
                        mass = Clamped(mass, end, piece.lower, sides[0], piece.upper, sides[1])
                    masses[i].append(Piecewise((mass, counted), (0, True)))
        cdfs = [self.stated(self.define(LEVEL_CDF[i](b), Add(*masses[i]))) for i in (0, 1)]
        text = f"As {{0}} grows, B {'; it '.join(clauses)}."
        if any(segment.moves for segment in ordered):
            text += " Each named point solves {2} on its piece, or else is the nearer end of it."
        words = "The distribution function of B adds up the probability of {1} on each piece."
        stated = [self.stated(name) for name in names if not isinstance(self.at(name), Root)]
        return [
            self.step(Topic.LAW_OF_B, "level sets", text, tuple(terms), stated),
            self.step(Topic.LAW_OF_B, "distribution of B", words, tuple(terms[:2]), cdfs),
        ]

    def _end(self, record: ScalarRecord, rises: bool) -> Expr:
        """The solution of B(t) = b on a piece, or the end of the piece at which B is nearest."""
        t, b, piece = self.t, self.b, record.statistic
        lowest, highest = (piece.lower, piece.upper)[:: 1 if rises else -1]
        if ends := explicit_ends(record):
            least, most = (
                limit_of_b(record, lowest, S.Zero),
                limit_of_b(record, highest, S.Infinity),
            )
            if least is not None and most is not None:
                return for_levels(ends[0], b, least, lowest, most, highest)
        return Root(*((B(t), b) if rises else (b, B(t))), (t, piece.lower, piece.upper))

    def _between(self, hypothesis: int, low: Expr, high: Expr, inside: Facts) -> Expr:
        """The probability of part of a piece, from the shorter tail, written out if it can be."""
        t, finite = self.t, sum(limit.symbol == self.t for limit in inside.limits) == 2

        def increase(tail: type[Function], start: int) -> Expr:
            formula = on_piece(self.at(tail(t)).args[0], inside)
            closed = not formula.has(Piecewise, Integral, Sum)
            ends = {self.lower: S(start), self.upper: S(1 - start)}
            values = [
                formula.xreplace({t: x})
                if closed and (finite or not x.has(AppliedUndef))
                else tail(x)
                for x in (low, high)
            ]
            return ends.get(high, values[1]) - ends.get(low, values[0])

        return min(increase(CDF[hypothesis], 0), -increase(SF[hypothesis], 1), key=count_ops)

    def level_density(self, weight: type[Function]) -> Expr:
        return Crossings(weight(self.x), B(self.x), self.b, self.cuts, self.over)


class Atoms(Pieces):
    """Some values of B have a probability, so probabilities are paired in place of values."""

    def law(self) -> list[Step]:
        t, b, shape = self.t, self.b, self.record.shape
        regular = shape.form in (*MONOTONE, Form.PEAK, Form.TROUGH) and not shape.breaks
        steps = self._runs() if regular and self.record.statistic.discrete else super().law()
        text = (
            "Outcomes that share a value of B form one atom. On each of them {0}, so the atom's two"
            " probabilities are in the same ratio."
        )
        at_b, ratio = equals(FACTOR, b), equals(DENSITY[0](t), b * DENSITY[1](t))
        equations = [Equation(_P[0](at_b), b * _P[1](at_b))]
        return [*steps, self.step(Topic.LAW_OF_B, "atoms of B", text, (ratio,), equations)]

    def _runs(self) -> list[Step]:
        """The level sets of a count, as runs of whole numbers with named ends."""
        x, b, form, stem = self.x, self.b, self.record.shape.form, self.stem
        low = Le(B(x), b, evaluate=False)
        if form in MONOTONE:
            kind, end = Largest if form is Form.INCREASING else Smallest, Function(f"{stem}_b")(b)
            names = [self.define(end, kind(x, low, (), self.over))]
            masses = [CDF[i](end) if kind is Largest else SF[i](end - 1) for i in (0, 1)]
            text = f"Since B is {form}, {{0}} {'up to {1}' if kind is Largest else 'from {1} on'}."
        else:
            turn, peak = Symbol(f"{stem}^*"), form is Form.PEAK
            onward = (Le if peak else Ge)(B(x - 1), B(x), evaluate=False)
            last = Largest(x, onward, (), (x, self.lower + 1, self.upper))
            self.definitions.pop(self.cuts, None)
            self.cuts = Tuple(self.define(turn, Max(self.lower, last, evaluate=False)))
            left, right = (Function(f"{stem}_b^{side}")(b) for side in "-+")
            if peak:
                self.define(left, Largest(x, low, (), (x, self.lower, turn)))
                self.define(right, Smallest(x, low, (), (x, turn + 1, self.upper)))
                masses = [CDF[i](left) + SF[i](right - 1) for i in (0, 1)]
                text = (
                    "B rises to its peak at {3} and then falls. So {0} up to {1}, and from {2} on."
                )
            else:
                self.define(left, Smallest(x, low, (), (x, self.lower, turn)))
                self.define(right, Largest(x, low, (), (x, turn, self.upper)))
                masses = [Max(0, CDF[i](right) - CDF[i](left - 1), evaluate=False) for i in (0, 1)]
                text = "B falls to its trough at {3} and then rises. So {0} from {1} to {2}."
            names = [left, right, turn]
        cdfs = [self.stated(self.define(LEVEL_CDF[i](b), masses[i])) for i in (0, 1)]
        words = "The distribution function of B under each hypothesis is the probability of {0}."
        text += " If a run of outcomes is empty, it adds nothing below."
        ends, event = [*map(self.stated, names[:2])], B(self.t) <= b
        return [
            self.step(Topic.LAW_OF_B, "level sets", text, (event, *names), ends),
            self.step(Topic.LAW_OF_B, "distribution of B", words, (event,), cdfs),
        ]

    def _generalised_inverses(self) -> None:
        """Define ψ and c, which the test does not use. ψ is flat where its value is an atom."""
        b, log_b = self.b, self.record.log_b01
        super().pairing()
        self.fixed_point()
        branches = [value for value, _ in log_b.args] if log_b.is_Piecewise else []
        if S.NegativeInfinity in branches:
            # Where nothing is left to pair, ψ is the least value of B, which H0 never gives.
            self.define(PSI(b), Clamped(self.at(PSI(b)), LEVEL_SF[1](b), 0, 0, S.Infinity, 0))
        heights = dict.fromkeys(x for x in branches if not holds(x, self.t))
        # Left to itself, SymPy would compare every pair of these equations.
        flat = [(S.Zero, equals(PSI(b), exponential(height))) for height in heights]
        self.define(PSI_SLOPE(b), Piecewise(*flat, (self.at(PSI_SLOPE(b)), True), evaluate=False))

    def pairing(self) -> list[Step]:
        if not self.record.statistic.discrete:
            self._generalised_inverses()
        u, s, partner = Symbol("U"), Symbol("s"), Symbol("s'")
        text = (
            "Atoms cannot be paired one to one, so pair their probabilities instead: condition on"
            " {0}, with each atom spread evenly over the jump that it makes. A value of {0} then"
            " belongs to one value {1} of B and one value {2}, and the conditional error"
            " probabilities are {3} and {4}. Neither depends on where in the jump {0} falls, so"
            " nothing is ever randomised."
        )
        terms = (u, s <= 1, partner > 1, s / (1 + s), 1 / (1 + partner))
        smaller = Min(LEVEL_CDF[1](FACTOR), 1 - LEVEL_CDF[0](FACTOR), evaluate=False)
        return [self.step(Topic.PAIRING, "pairing of atoms", text, terms, [Equation(u, smaller)])]

    def critical(self) -> list[Step]:
        b, one, limit, factor = self.b, S.One, Symbol("u^*"), B(self.x)
        self.define(limit, Min(LEVEL_CDF[1](one), 1 - LEVEL_CDF[0](one), evaluate=False))
        from_b = Function("Fbar_0^-")
        self.define(from_b(b), self.chance(0, Ge))
        for name, kind, side, used in ((R, Largest, Le, LEVEL_CDF[1]), (A, Smallest, Gt, from_b)):
            decides = And(side(factor, 1, evaluate=False), Le(used(factor), limit, evaluate=False))
            self.define(name, kind(factor, decides, self.cuts, self.over))
        text = (
            "Both sides have a partner only up to {0}, and an atom decides only if all of its jump"
            " lies there. So {1} is the largest value {3} of B that meets the first inequality"
            " below, and {2} is the smallest value {4} that meets the second. If there is no such"
            " value, the test never makes that decision."
        )
        equations = [
            self.stated(limit),
            Equation(LEVEL_CDF[1](b), limit, "<="),
            Equation(_P[0](Ge(FACTOR, b)), limit, "<="),
        ]
        terms = (limit, R, A, b <= 1, b > 1)
        return [self.step(Topic.CRITICAL, "whole atoms decide", text, terms, equations)]

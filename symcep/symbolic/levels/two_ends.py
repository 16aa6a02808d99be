"""A level set with two ends, on either side of the one peak or trough of B."""

from __future__ import annotations

from sympy import Abs, And, Basic, Expr, Function, Max, Min, Mul, Or, S, Symbol

from symcep.symbolic.algebra import coefficients, zeros
from symcep.symbolic.display import exponential
from symcep.symbolic.levels import case
from symcep.symbolic.levels.case import (
    B_SLOPE,
    DENSITY,
    LEVEL_CDF,
    LEVEL_DENSITY,
    LEVEL_SF,
    PSI,
    PSI_INVERSE,
    PSI_SLOPE,
    A,
    B,
    Case,
    R,
    equals,
)
from symcep.symbolic.levels.ends import at_point, explicit_ends, limit_of_b
from symcep.symbolic.levels.nodes import Clamped, Root, for_levels
from symcep.symbolic.nodes import Bound
from symcep.symbolic.record import Equation, Form, ScalarRecord, Step, Topic


class System(Case):
    """ψ as the root of F0(ψ) = 1 − F1(b), and its slope from the ends of two level sets."""

    def level_density(self, weight: type[Function]) -> Expr:
        """The sum of a function of the statistic over the solutions of B(t) = b."""
        raise NotImplementedError

    def equation(self, own: int, partner: Expr, level: Expr) -> Equation:
        """That `own` puts as much below the partner as the other hypothesis above the level."""
        return Equation(LEVEL_CDF[own](partner), 1 - LEVEL_CDF[1 - own](level))

    def balance(self, low: Expr, high: Expr) -> list[Equation]:
        return [self.equation(0, high, low)]

    def pairing(self) -> list[Step]:
        t, b, y = self.t, self.b, self.other_level
        for own, name in enumerate((PSI, PSI_INVERSE)):
            self.define(name(b), Root(LEVEL_CDF[own](y), LEVEL_SF[1 - own](b), (y, *self.levels)))
        weight, null = Function(self.unused("rho", "omega", "v")), self.record.laws[0].log_density
        density = DENSITY[0](t) if null.has(Bound) else self.at(DENSITY[0](t))
        if self.log_slope is None:
            stated, slope, scale = self.name_the_slope(), B_SLOPE(t), S.One
        else:
            stated, slope, scale = [], self.log_slope, b
        inside = self.facts.with_variables(self.record.statistic)
        signs = {f: None if f.has(B_SLOPE) else inside.sign(f) for f in Mul.make_args(slope)}
        sure = Mul(*(sign * factor for factor, sign in signs.items() if sign))
        unsure = Mul(*(factor for factor, sign in signs.items() if not sign))
        value = density / (sure * Abs(unsure, evaluate=False)) if unsure != 1 else density / sure
        self.define(weight(t), Clamped(value, t, self.lower, 0, self.upper, 0))
        own = self.define(LEVEL_DENSITY(b), self.level_density(weight) / scale)
        value = -own / (b * LEVEL_DENSITY(PSI(b)))
        self.define(PSI_SLOPE(b), Clamped(value, own, 0, 0, S.Infinity, 0))
        pairing = f"{case.PAIRING} So {{1}} solves the first equation below, and {{2}} the second."
        equations = [self.equation(0, PSI(b), b), self.equation(1, PSI_INVERSE(b), b)]
        slope_text = (
            f"{case.SLOPE} The density of B is {{1}} under the null hypothesis, and {{2}} under the"
            " alternative. Only an end that solves {3} adds to it."
        )
        terms = (PSI(b), own, own / b, equals(B(t), b))
        stated = [*map(self.stated, (PSI_SLOPE(b), own, weight(t))), *stated]
        return [
            self.step(Topic.PAIRING, "pairing", pairing, (b, PSI(b), PSI_INVERSE(b)), equations),
            self.step(Topic.PAIRING, "slope of the pairing", slope_text, terms, stated),
        ]


class TwoEnds(System):
    """The ends are explicit, or else roots of B(t) = b."""

    def __init__(self, record: ScalarRecord, condition: Basic) -> None:
        super().__init__(record, condition)
        self.peak = record.shape.form is Form.PEAK
        self.ends = Function(f"{self.stem}_b^-"), Function(f"{self.stem}_b^+")
        self.extreme = Symbol("B_max" if self.peak else "B_min")
        self.never = S.Zero if self.peak else S.Infinity
        self.explicit = explicit_ends(record)
        sides = (self.lower, self.upper) if self.explicit else ()
        self.limits = [limit_of_b(record, end, self.never) for end in sides]
        if None in self.limits:
            self.explicit = ()
        pairs = zip(sides, self.limits, strict=True)
        self.finite = bool(self.explicit) and all(
            limit == self.never or not end.is_infinite for end, limit in pairs
        )

    @property
    def levels(self) -> tuple[Expr, Expr]:
        return (S.Zero, self.extreme) if self.peak else (self.extreme, S.Infinity)

    def _on_range(self, value: Expr, beyond: int) -> Expr:
        """A formula that holds up to the extreme of B, and its value from there on."""
        below, above = (1 - beyond, beyond) if self.peak else (beyond, 1 - beyond)
        return for_levels(value, self.b, self.levels[0], below, self.levels[1], above)

    def _turn(self) -> tuple[Expr, list[Equation]]:
        """Define the extreme of B. Return its place, and the equations that state both."""
        t, points, turn = self.t, self.record.shape.turning_points, Symbol(f"{self.stem}^*")
        if not points and self.log_slope is not None and coefficients(self.log_slope, t, 1):
            points = tuple(map(self.facts.tidy, zeros(self.log_slope, t)))
        if not points or len(points) > 1:
            self.name_the_slope()
            sides = (0, B_SLOPE(t)) if self.peak else (B_SLOPE(t), 0)
            self.define(turn, Root(*sides, (t, self.lower, self.upper)))
        else:
            point = points[0]
            for end, clip, side in ((self.lower, Max, 1), (self.upper, Min, -1)):
                if not (end.is_infinite or self.facts.is_positive(side * (points[0] - end))):
                    point = clip(end, point, evaluate=False)
            if point == points[0] and self.explicit:
                height = exponential(at_point(self.log_b, t, point, self.facts))
                return point, [self.stated(self.define(self.extreme, height))]
            self.define(turn, point)
        return turn, [self.stated(turn), self.stated(self.define(self.extreme, B(turn)))]

    def law(self) -> list[Step]:
        t, b = self.t, self.b
        turn, stated = self._turn()
        left, right = (end(b) for end in self.ends)
        inside = "The set {0} is" if self.peak else "The set {1} is"
        text = (
            f"{inside} the interval from {{2}} to {{3}}, the solutions of {{4}} on either side of"
        )
        text += " the peak. They exist up to" if self.peak else " the trough. They exist down to"
        text += " {5}."
        if self.explicit:
            ends = zip(
                (left, right), self.explicit, (self.lower, self.upper), self.limits, strict=True
            )
            for name, value, end, limit in ends:
                least, most = (limit, S.Infinity) if self.peak else (S.Zero, limit)
                self.define(name, for_levels(value, b, least, end, most, end))
            stated = [self.stated(left), self.stated(right), *stated]
        else:
            rising, falling = ((B(t), b), (b, B(t)))[:: 1 if self.peak else -1]
            self.define(left, Root(*rising, (t, self.lower, turn)))
            self.define(right, Root(*falling, (t, turn, self.upper)))
        if not self.explicit or any(limit != self.never for limit in self.limits):
            text += " Where one side has no solution, the end of the range takes its place."
        for i in (0, 1):
            below = self.tail(i, left, above=False, finite=self.finite)
            outer = below + self.tail(i, right, above=True, finite=self.finite)
            inner = self.tail(i, right, above=False, finite=self.finite) - below
            outside, between = (LEVEL_CDF, LEVEL_SF) if self.peak else (LEVEL_SF, LEVEL_CDF)
            self.define(outside[i](b), self._on_range(outer, 1))
            self.define(between[i](b), self._on_range(inner, 0))
        terms = (B(t) > b, B(t) <= b, left, right, equals(B(t), b), self.extreme)
        cdfs = [self.stated(name(b)) for name in LEVEL_CDF]
        words = "The distribution function of B under each hypothesis is the probability of {0}."
        return [
            self.step(Topic.LAW_OF_B, "level sets", text, terms, stated),
            self.step(Topic.LAW_OF_B, "distribution of B", words, (B(t) <= b,), cdfs),
        ]

    def regions(self) -> tuple[Basic, Basic] | None:
        t, (left, right) = self.t, self.ends
        outer, inner = (R, A) if self.peak else (A, R)
        outside = Or(t <= left(outer), t >= right(outer))
        between = And(left(inner) <= t, t <= right(inner))
        return (outside, between) if self.peak else (between, outside)

    def level_density(self, weight: type[Function]) -> Expr:
        total = sum(weight(end(self.b)) for end in self.ends)
        return for_levels(total, self.b, self.levels[0], 0, self.levels[1], 0)

    def equation(self, own: int, partner: Expr, level: Expr) -> Equation:
        sides = LEVEL_CDF[own](partner), LEVEL_SF[1 - own](level)
        return Equation(*(self.shown(self.at(side)) for side in sides))

"""A level set with one end: B is monotone in the statistic, or in its distance from a centre."""

from __future__ import annotations

from sympy import Abs, Basic, Expr, Function, Ge, Le, S, Symbol, Tuple, count_ops, log

from symcep.symbolic.algebra import factored
from symcep.symbolic.display import exponential
from symcep.symbolic.facts import Facts
from symcep.symbolic.levels import case
from symcep.symbolic.levels.case import (
    B_SLOPE,
    LEVEL_CDF,
    PSI,
    PSI_INVERSE,
    PSI_SLOPE,
    A,
    B,
    C,
    Case,
    R,
    equals,
)
from symcep.symbolic.levels.closed import closed_forms, elementary_quantile
from symcep.symbolic.levels.ends import at_point, explicit_ends, folded_end, limit_of_b
from symcep.symbolic.levels.nodes import Clamped, Root, for_levels
from symcep.symbolic.levels.quantiles import Scale, standard_scale
from symcep.symbolic.nodes import Bound
from symcep.symbolic.record import Equation, Form, ScalarRecord, Step, Topic


class OneEnd(Case):
    """Explicit formulas if B can be inverted, and otherwise a curve with the end as parameter."""

    def __init__(self, record: ScalarRecord, condition: Basic, centre: Expr | None) -> None:
        super().__init__(record, condition)
        self.folded = centre is not None
        self.start = self.lower if centre is None else centre
        self.rises = record.shape.form in (Form.INCREASING, Form.TROUGH)
        self.end = Function(f"{self.stem}_b")
        self.closed = closed_forms(record) if condition is S.true else None
        ends = explicit_ends(record) if centre is None else folded_end(record, centre)
        lowest, highest = (self.start, self.upper)[:: 1 if self.rises else -1]
        limits = [
            limit_of_b(record, end, unbounded) if ends else None
            for end, unbounded in ((lowest, S.Zero), (highest, S.Infinity))
        ]
        self.explicit = ends[0] if None not in limits else None
        least, most = limits if self.explicit is not None else super().levels
        self.least: Expr = self._bound("B_min", least)
        self.most: Expr = self._bound("B_max", most)

    def _bound(self, name: str, value: Expr) -> Expr:
        return value if count_ops(value) <= 4 else self.define(Symbol(name), value)

    def _on_range(self, value: Expr, below: Expr | int, above: Expr | int) -> Expr:
        return for_levels(value, self.b, self.least, below, self.most, above)

    def _beyond(self, hypothesis: int, point: Expr, *, above: bool, finite: bool = False) -> Expr:
        """The probability on one side of a point, or of its distance from the centre."""
        if not self.folded:
            return self.tail(hypothesis, point, above=above, finite=finite)
        outside = 2 * self.tail(hypothesis, point, above=True, finite=finite)
        return outside if above else 1 - outside

    def law(self) -> list[Step]:
        t, b, end, explicit = self.t, self.b, self.end(self.b), self.explicit is not None
        sides = (B(t), b) if self.rises else (b, B(t))
        self.define(end, self.explicit if explicit else Root(*sides, (t, self.start, self.upper)))
        for i in (0, 1):
            value = self._beyond(i, end, above=not self.rises, finite=explicit)
            self.define(LEVEL_CDF[i](b), self._on_range(value, 0, 1))
            if self.closed:
                self.define(LEVEL_CDF[i](b), (self.closed.cdf0, self.closed.cdf1)[i])
        way = "increases" if self.rises else "decreases"
        text = f"Since B {way}, {{0}} exactly when {{1}}, where {{2}} solves {{3}}."
        if self.folded:
            text = (
                f"Both laws are symmetric about {{4}}, and B {way} from there. So it is enough to"
                " look above {4}, where {0} exactly when {1}, with {2} the solution of {3}."
            )
        if not explicit:
            text += " If there is no solution, an end of the range takes its place."
        elif (self.least, self.most) != super().levels:
            text += " The formulas that follow hold on the range of B, from {5} to {6}."
        side = t <= end if self.rises else t >= end
        terms = (B(t) <= b, side, end, equals(B(t), b), self.start, self.least, self.most)
        stated = [end] * explicit + [x for x in (self.least, self.most) if x in self.definitions]
        cdfs = [self.stated(name(b)) for name in LEVEL_CDF]
        return [
            self.step(Topic.LAW_OF_B, "level sets", text, terms, [*map(self.stated, stated)]),
            self.step(Topic.LAW_OF_B, "distribution of B", case.DISTRIBUTION, (), cdfs),
        ]

    def regions(self) -> tuple[Basic, Basic] | None:
        if self.folded and not (self.start == 0 and self.lower.is_infinite):
            return None
        t = Abs(self.t) if self.folded else self.t
        low, high = (Le, Ge) if self.rises else (Ge, Le)
        return low(t, self.end(R)), high(t, self.end(A))

    def pairing(self) -> list[Step]:
        b = self.b
        if self.closed:
            self.define(PSI(b), self.closed.psi)
            self.define(PSI_INVERSE(b), self.closed.psi_inverse)
            self.define(PSI_SLOPE(b), self.closed.psi.diff(b))
            forward, slope, backward = ([self.stated(f(b))] for f in (PSI, PSI_SLOPE, PSI_INVERSE))
            rule, words = "elementary pairing", "That can be solved outright."
        else:
            letters = self.unused("w", "v", "y"), self.unused("q", "p", "k")
            forward, slope = self._partner(0, letters)
            backward, _ = self._partner(1, (f"{letters[0]}hat", f"{letters[1]}hat"))
            rule, words = "pairing", "On the scale of the statistic that is one equation for {2}."
            if not self.at(self._paired(0)).has(Root):
                rule = "explicit pairing" if self.explicit is not None else "parametric pairing"
                words = "The quantile function of the null law solves that."
            if self.explicit is None:
                words += " As {3} runs over its range, {4} traces the graph of {1}."
        end, paired = self.end(b), self._paired(0)
        terms = (b, PSI(b), paired, end, Tuple(B(end), B(paired)))
        return [
            self.step(Topic.PAIRING, rule, f"{case.PAIRING} {words}", terms, forward),
            self.step(Topic.PAIRING, "slope of the pairing", case.SLOPE, (PSI(b),), slope),
            self.step(Topic.PAIRING, "inverse of the pairing", case.INVERSE, (), backward),
        ]

    def _paired(self, hypothesis: int) -> Expr:
        return _auxiliary(f"{self.stem}{('tilde', 'hat')[hypothesis]}")(self.b)

    def _partner(self, own: int, letters: tuple[str, str]) -> tuple[list[Equation], list[Equation]]:
        """Define ψ and ψ′ if `own` is 0, and ψ⁻¹ if it is 1. Return the equations for each."""
        t, b, paired, other = self.t, self.b, self._paired(own), 1 - own
        names: dict[Expr, Expr] = {}
        facts, end = self.facts, self.end(b)
        # An explicit end is best read in the standard units of the law that is evaluated there.
        scale = standard_scale(self.record.laws[other], t, letters[0])
        if self.explicit is not None and scale and scale.forward != t:
            standard = factored(scale.forward.xreplace({t: self.explicit}))
            if count_ops(standard) <= count_ops(self.explicit) + 2:
                end, facts = self._in_units(scale, standard, names, facts)
        beyond = self.tail(other, end, above=True, finite=self.explicit is not None)
        if names:
            beyond = beyond.func(*map(factored, beyond.args))
        chance = S.Half + beyond if self.folded else beyond
        point, scale = paired, standard_scale(self.record.laws[own], t, letters[1])
        if scale and scale.forward != t:
            point, facts = self._in_units(scale, scale.quantile(chance), names, facts)
            value = point
        elif scale:
            value = scale.quantile(chance)
        elif (value := elementary_quantile(self.record.laws[own], t, chance)) is None:
            sides = self._beyond(own, t, above=False), 2 * beyond if self.folded else beyond
            value = Root(*sides, (t, self.start, self.upper))
        stated = [*names.values()]
        for name in stated:
            self.definitions[name] = self.definitions[name].xreplace(names)
        value, head = value.xreplace(names), (PSI, PSI_INVERSE)[own](b)
        if self.explicit is None:
            value = Clamped(value, end, self.start, self.upper, self.upper, self.start)
            point, partner = paired, B(paired)
        else:
            partner = exponential(at_point(self.log_b, t, point, facts)).xreplace(names)
        self.define(paired, value)
        self.define(head, self._on_range(partner, self.most, self.least))
        stated += [paired, head] if partner.has(paired) else [head]
        slope = [] if own else self._slope(end, point, names, facts)
        return [*map(self.stated, stated)], slope

    def _in_units(
        self, scale: Scale, value: Expr, names: dict[Expr, Expr], facts: Facts
    ) -> tuple[Expr, Facts]:
        """Name a point on a standard scale, and return it on the statistic's."""
        x = scale.variable.symbol
        names[x] = self.define(_auxiliary(x.name)(self.b), value)
        return scale.backward, facts.with_variables(scale.variable)

    def _slope(
        self, end: Expr, point: Expr, names: dict[Expr, Expr], facts: Facts
    ) -> list[Equation]:
        """ψ′ = −m1(t)·B′(t̃)/(m0(t̃)·B′(t)), where t is the end and t̃ its partner."""
        t, b, record = self.t, self.b, self.record
        null, alternative = (record.closed_form(law.log_density) for law in record.laws)
        # At the end, m1 is m0/b, which is usually the simpler of the two.
        if end == self.end(b) or alternative.has(Bound):
            alternative = null - log(b)
        stated = []
        if self.log_slope is None:
            stated = self.name_the_slope()
            slopes = B_SLOPE(point.xreplace(names)) / B_SLOPE(end.xreplace(names))
        else:
            at = [facts.tidy(self.log_slope.xreplace({t: x})) for x in (point, end)]
            slopes = PSI(b) / b * at[0] / at[1]
        if null.has(Bound):
            densities = case.DENSITY[0](end) / (b * case.DENSITY[0](point))
        else:
            ratio = at_point(alternative, t, end, facts) - at_point(null, t, point, facts)
            densities = exponential(at_point(ratio, t, t, facts))
        value = (-densities * slopes).xreplace(names)
        if self.explicit is None:
            value = Clamped(value, end, self.start, 0, self.upper, 0)
        return [self.stated(self.define(PSI_SLOPE(b), self._on_range(value, 0, 0))), *stated]

    def balance(self, low: Expr, high: Expr) -> list[Equation]:
        sides = (
            self._beyond(0, self.end(high), above=False),
            self._beyond(1, self.end(low), above=True),
        )
        return [Equation(*map(self.shown, sides))]

    def fixed_point(self) -> list[Equation]:
        if self.closed and self.closed.c is not None:
            return [self.stated(self.define(C, self.closed.c))]
        t, cut = self.t, Symbol(f"{self.stem}_c")
        sides = self._beyond(0, t, above=False), self._beyond(1, t, above=True)
        self.define(cut, Root(*sides, (t, self.start, self.upper)))
        return [self.stated(cut), self.stated(self.define(C, B(cut)))]


def _auxiliary(name: str) -> type[Function]:
    """A function of b that is written without its argument."""
    made: type[Function] = Function(name, auxiliary=True)
    return made

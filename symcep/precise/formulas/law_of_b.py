"""F0, F1, ψ and the critical values as formulas, made as explicit as the shape of B allows."""

from __future__ import annotations

from functools import cached_property, lru_cache

from sympy import (
    Add,
    And,
    Derivative,
    Dummy,
    Eq,
    Expr,
    Gt,
    Heaviside,
    Le,
    Max,
    Min,
    Piecewise,
    S,
    Subs,
    Symbol,
    expand_mul,
)

from symcep.precise.compiler import nesting
from symcep.precise.formulas.functions import Integral, Sum, standard, standard_exponential
from symcep.precise.formulas.roots import Largest, Root, Smallest
from symcep.symbolic.levels import MONOTONE, closed_forms, explicit_ends, has_atoms, is_regular
from symcep.symbolic.record import Form, ScalarRecord


@lru_cache(maxsize=16)
def law_of_b(record: ScalarRecord) -> _LawOfB:
    shape, statistic = record.shape, record.statistic
    if statistic.discrete or not is_regular(record):
        return _LawOfB(record)
    if closed_forms(record):
        return _Closed(record)
    if shape.form in MONOTONE or (shape.centre is not None and not explicit_ends(record)):
        return _OneEnd(record)
    return _TwoEnds(record)


def _at(formula: Expr, variable: Symbol, point: Expr) -> Expr:
    """Substitute, leaving alone any root inside that binds the same variable."""
    return formula.xreplace({**{root: root for root in formula.atoms(Root)}, variable: point})


class _LawOfB:
    """The definitions, which hold whatever the shape of B. Subclasses make them explicit."""

    evaluates_itself = False

    def __init__(self, record: ScalarRecord) -> None:
        self.record, statistic = record, record.statistic
        self.t, self.lower, self.upper = statistic.symbol, statistic.lower, statistic.upper
        self.laws = record.laws
        self.y = Dummy("y", positive=True)
        self.levels = (self.y, S.Zero, S.Infinity)

    def quantity(self, name: str) -> Expr:
        b = self.record.level
        match name:
            case "cdf0" | "cdf1":
                return self.cdf(int(name[-1]), b)
            case "psi" | "psi_inverse":
                return self.partner(int(name == "psi_inverse"), b)
            case "psi_prime":
                return self.psi_prime(b)
            case "conditioning_statistic":
                return Min(b, self.partner(1, b), evaluate=False)
            case "r" | "a" if has_atoms(self.record):
                return self.last_atom(accepts=name == "a")
            case "r" | "a":
                partner = self.partner(int(name == "r"), S.One)
                return (Min if name == "r" else Max)(1, partner, evaluate=partner.is_number)
            case "c":
                return self.c()
        raise ValueError(f"{name} has no formula of its own; `value` gives its number")

    def at(self, formula: Expr, point: Expr) -> Expr:
        return _at(formula, self.t, point)

    @cached_property
    def factor(self) -> Expr:
        return standard_exponential(self.record.log_b01)

    def density(self, hypothesis: int) -> Expr:
        return standard_exponential(self.laws[hypothesis].log_density)

    def tail(self, hypothesis: int, point: Expr, *, above: bool) -> Expr:
        law = self.laws[hypothesis]
        return self.at(standard_exponential(law.log_sf if above else law.log_cdf), point)

    def chance(self, hypothesis: int, b: Expr, *, above: bool, strictly: bool) -> Expr:
        """The probability that B is above b, or that it is below."""
        s = Dummy(self.t.name, **self.t.assumptions0)
        margin = (self.at(self.factor, s) - b) * (1 if above else -1)
        term = self.at(self.density(hypothesis), s) * Heaviside(margin, int(not strictly))
        total = Sum if self.record.statistic.discrete else Integral
        return total(term, (s, self.lower, self.upper))

    def cdf(self, hypothesis: int, b: Expr) -> Expr:
        return self.chance(hypothesis, b, above=False, strictly=False)

    def sf(self, hypothesis: int, b: Expr) -> Expr:
        return self.chance(hypothesis, b, above=True, strictly=True)

    def partner(self, hypothesis: int, b: Expr) -> Expr:
        """ψ(b) for hypothesis 0, and ψ⁻¹(b) for hypothesis 1."""
        return Root(self.cdf(hypothesis, self.y), self.sf(1 - hypothesis, b), self.levels)

    def psi_prime(self, b: Symbol) -> Expr:
        return Derivative(self.partner(0, b), b)

    def c(self) -> Expr:
        return Root(self.cdf(0, self.y), self.sf(1, self.y), self.levels)

    def last_atom(self, *, accepts: bool) -> Expr:
        """The value of B nearest to 1 whose whole atom decides."""
        limit = Min(self.cdf(1, S.One), self.sf(0, S.One), evaluate=False)
        b = self.factor
        used = self.chance(int(not accepts), b, above=accepts, strictly=False)
        side = Gt if accepts else Le
        decides = And(side(b, 1, evaluate=False), Le(used, limit, evaluate=False))
        return (Smallest if accepts else Largest)(b, decides, (self.t, self.lower, self.upper))


class _Closed(_LawOfB):
    """Both distribution functions are elementary, and can be inverted."""

    evaluates_itself = True

    def __init__(self, record: ScalarRecord) -> None:
        super().__init__(record)
        closed = closed_forms(record)
        assert closed is not None
        self.closed = closed

    def cdf(self, hypothesis: int, b: Expr) -> Expr:
        return _at(standard((self.closed.cdf0, self.closed.cdf1)[hypothesis]), self.record.level, b)

    def partner(self, hypothesis: int, b: Expr) -> Expr:
        partner = (self.closed.psi, self.closed.psi_inverse)[hypothesis]
        return _at(standard(partner), self.record.level, b)

    def psi_prime(self, b: Symbol) -> Expr:
        return self.partner(0, b).diff(b)

    def c(self) -> Expr:
        return _OneEnd(self.record).c() if self.closed.c is None else self.closed.c


class _Ends(_LawOfB):
    """Level sets whose ends are explicit, or the roots of B(t) = b."""

    def end(self, b: Expr, lower: Expr, upper: Expr, *, rising: bool) -> Expr:
        sides = (self.factor, b) if rising else (b, self.factor)
        return Root(*sides, (self.t, lower, upper))

    def explicit(self, b: Expr) -> list[Expr]:
        return [_at(standard(end), self.record.level, b) for end in explicit_ends(self.record)]

    @cached_property
    def slope(self) -> Expr:
        return standard(self.record.log_b01.diff(self.t))

    def spread(self, hypothesis: int, end: Expr) -> Expr:
        """m(t)/(log B)′(t): but for its sign, what one end adds to the density of log B."""
        return self.at(self.density(hypothesis) / self.slope, end)


class _OneEnd(_Ends):
    """B is monotone on the whole range, or on the upper half of a symmetric one."""

    def __init__(self, record: ScalarRecord) -> None:
        super().__init__(record)
        self.folded = record.shape.form not in MONOTONE
        self.lower = record.shape.centre if self.folded else self.lower
        self.rising = record.shape.form in (Form.INCREASING, Form.TROUGH)
        # An explicit end is no solution for a b that B never takes, and double integrals are too
        # slow for the many requests that SymPy makes.
        shallow = all(nesting(law.log_cdf) < 2 for law in self.laws)
        self.evaluates_itself = shallow and not explicit_ends(record)

    def point(self, b: Expr) -> Expr:
        return (self.explicit(b) or [self.end(b, self.lower, self.upper, rising=self.rising)])[0]

    def side(self, hypothesis: int, point: Expr, *, above: bool) -> Expr:
        if not self.folded:
            return self.tail(hypothesis, point, above=above)
        beyond = 2 * self.tail(hypothesis, point, above=True)
        return beyond if above else 1 - beyond

    def cdf(self, hypothesis: int, b: Expr) -> Expr:
        return self.side(hypothesis, self.point(b), above=not self.rising)

    def paired(self, hypothesis: int, point: Expr) -> Expr:
        """The t with as much below it under one hypothesis as `point` has above under the other."""
        sides = (
            self.side(hypothesis, self.t, above=False),
            self.side(1 - hypothesis, point, above=True),
        )
        return Root(*sides, (self.t, self.lower, self.upper))

    def partner(self, hypothesis: int, b: Expr) -> Expr:
        return self.at(self.factor, self.paired(hypothesis, self.point(b)))

    def psi_prime(self, b: Symbol) -> Expr:
        ratio = self.spread(1, self.point(b)) / self.spread(0, self.paired(0, self.point(b)))
        return -ratio * self.partner(0, b) / b

    def c(self) -> Expr:
        return self.at(self.factor, self.paired(0, self.t))


class _TwoEnds(_Ends):
    """B has one peak or one trough."""

    def __init__(self, record: ScalarRecord) -> None:
        super().__init__(record)
        self.peak = record.shape.form is Form.PEAK
        ends = explicit_ends(record)
        # On the whole line, the explicit ends of a quadratic exist together or not at all.
        whole_line = (self.lower, self.upper) == (S.NegativeInfinity, S.Infinity)
        self.evaluates_itself = bool(ends) and whole_line
        if self.evaluates_itself:
            self.extreme = standard_exponential(self.at(record.log_b01, expand_mul(Add(*ends) / 2)))
            self.levels = (
                self.y,
                *((0, self.extreme) if self.peak else (self.extreme, S.Infinity)),
            )

    def ends(self, b: Expr) -> list[Expr]:
        if self.evaluates_itself:
            return self.explicit(b)
        if explicit := self.explicit(b):
            return [self.clipped(end) for end in explicit]
        points = self.record.shape.turning_points
        if points and len(points) == 1:
            turn = self.clipped(standard(points[0]))
        else:
            turn = Root(
                *((0, self.slope) if self.peak else (self.slope, 0)),
                (self.t, self.lower, self.upper),
            )
        return [
            self.end(b, self.lower, turn, rising=self.peak),
            self.end(b, turn, self.upper, rising=not self.peak),
        ]

    def clipped(self, point: Expr) -> Expr:
        point = point if self.lower.is_infinite else Max(self.lower, point, evaluate=False)
        return point if self.upper.is_infinite else Min(self.upper, point, evaluate=False)

    def mass(self, hypothesis: int, b: Expr, *, outside: bool) -> Expr:
        left, right = self.ends(b)
        below = self.tail(hypothesis, left, above=False)
        if outside:
            mass = below + self.tail(hypothesis, right, above=True)
        else:
            mass = self.tail(hypothesis, right, above=False) - below
        if not self.evaluates_itself or b in (self.y, S.One):
            return mass
        reached = b < self.extreme if self.peak else b > self.extreme
        return Piecewise((mass, reached), (int(outside), True))

    def cdf(self, hypothesis: int, b: Expr) -> Expr:
        return self.mass(hypothesis, b, outside=self.peak)

    def sf(self, hypothesis: int, b: Expr) -> Expr:
        return self.mass(hypothesis, b, outside=not self.peak)

    def psi_prime(self, b: Symbol) -> Expr:
        psi = self.partner(0, b)
        bottom = self.spreads(0, self.y) / self.y
        bottom = _at(bottom, self.y, psi) if self.evaluates_itself else Subs(bottom, self.y, psi)
        return -self.spreads(1, b) / (b * bottom)

    def spreads(self, hypothesis: int, b: Expr) -> Expr:
        left, right = self.ends(b)
        terms = [self.spread(hypothesis, left), -self.spread(hypothesis, right)]
        if not self.evaluates_itself:
            # An end that is an end of the range does not move with b, and adds nothing.
            terms[0] *= Piecewise(
                (0, Eq(left, self.lower, evaluate=False)), (1, True), evaluate=False
            )
            terms[1] *= Piecewise(
                (0, Eq(right, self.upper, evaluate=False)), (1, True), evaluate=False
            )
        return Add(*terms)

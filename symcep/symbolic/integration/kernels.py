"""Integrals of positive functions, by recognising a known law's kernel in the logarithm.

A rule takes a `FactoredIntegrand` and returns a `KernelIntegral`, or None if it does not apply.
To add one, write that function and list it in `RULES`. It then works after each change of variable.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from sympy import Add, Expr, Mul, S, Symbol, factorial2, log, oo, pi, rf, sqrt

from symcep.symbolic.algebra import coefficients, completed_square, factored, holds
from symcep.symbolic.facts import Facts
from symcep.symbolic.logform import log_gamma, log_mass, log_of, split
from symcep.symbolic.nodes import BetaMass, GammaMass, LogDiffExp, LogMass, NormalMass, StudentMass

_HIGHEST_DEGREE = 12


def _degree_bound(polynomial: Expr, x: Symbol) -> int:
    """Unlike SymPy's `degree`, this multiplies nothing out."""
    if polynomial.is_Atom or not holds(polynomial, x):
        return int(polynomial == x)
    if polynomial.is_Pow:
        return int(polynomial.exp) * _degree_bound(polynomial.base, x)
    degrees = [_degree_bound(part, x) for part in polynomial.args]
    return max(degrees) if polynomial.is_Add else sum(degrees)


@dataclass(frozen=True)
class FactoredIntegrand:
    """exp(exponent)·Π base**power·Π others on (lower, upper), where `facts` knows that range."""

    x: Symbol
    lower: Expr
    upper: Expr
    facts: Facts
    exponent: Expr
    powers: dict[Expr, Expr]
    others: dict[Expr, Expr]

    @classmethod
    def of(
        cls, weight: Expr, x: Symbol, lower: Expr, upper: Expr, facts: Facts
    ) -> FactoredIntegrand:
        """Sort the terms of a log weight by how they hold x."""
        logs, exponent = split(weight)
        powers, others = {}, {}
        for node, value in logs.items():
            if holds(value, x) or not holds(node, x):
                exponent += value * node
            elif isinstance(node, log):
                powers[node.args[0]] = value
            else:
                others[node] = value
        return cls(x, lower, upper, facts, exponent, powers, others)

    def log(self, positive: Expr) -> Expr:
        """The logarithm of a positive constant."""
        return log_of(positive, self.facts)

    @property
    def weight(self) -> Expr:
        """The logarithm again."""
        powers = (power * log(base) for base, power in self.powers.items())
        return Add(self.exponent, *powers, *(times * node for node, times in self.others.items()))

    def without_polynomial(self) -> tuple[Expr, FactoredIntegrand]:
        """The product of the polynomial factors, unless its degree is high, and the rest."""
        powers = self.powers.items()
        whole = {b: p for b, p in powers if b.is_polynomial(self.x) and p.is_Integer and p > 0}
        if sum(p * _degree_bound(b, self.x) for b, p in whole.items()) > _HIGHEST_DEGREE:
            return S.One, self
        rest = {base: power for base, power in powers if base not in whole}
        return Mul(*(base**power for base, power in whole.items())), replace(self, powers=rest)

    def lines(self) -> list[LinearFactor] | None:
        """The bases as linear functions of x with slopes of known sign, if all of them are."""
        found = []
        for base, power in self.powers.items():
            line = coefficients(base, self.x, 1)
            direction = self.facts.sign(line[1]) if line else None
            if not line or not direction:
                return None
            found.append(
                LinearFactor(factored(-line[0] / line[1]), direction, direction * line[1], power)
            )
        return found

    def span(self, origin: Expr, direction: int, scale: Expr = S.One) -> tuple[Expr, Expr]:
        """The range of direction·scale·(x − origin), for a positive scale."""
        low, high = (
            direction * end
            if end.is_infinite
            else self.facts.tidy(direction * scale * (end - origin))
            for end in (self.lower, self.upper)[::direction]
        )
        return low, high


@dataclass(frozen=True)
class LinearFactor:
    """The factor (direction·size·(x − root))**power."""

    root: Expr
    direction: int
    size: Expr
    power: Expr


@dataclass(frozen=True)
class KernelIntegral:
    """An integral in closed form.

    Attributes:
        log_total: The logarithm of the integral, leaving out `log_share`.
        conditions: Quantities that must be positive.
        log_share: The log probability that the recognised law gives to the range.
        origin: The point about which `moment(k)` is the law's k-th moment.
        parameters: The law's own, for those families that are closed under sums.
    """

    name: str
    log_total: Expr
    conditions: tuple[Expr, ...] = ()
    log_share: Expr = S.Zero
    origin: Expr = S.Zero
    moment: Callable[[int], Expr] | None = None
    parameters: tuple[Expr, ...] = ()


def normal(f: FactoredIntegrand) -> KernelIntegral | None:
    """exp(−(x − mean)²/(2·variance))."""
    square = None if f.powers or f.others else completed_square(f.exponent, f.x)
    if square is None:
        return None
    variance, mean, height = (f.facts.tidy(e) for e in (-1 / (2 * square[0]), *square[1:]))
    sd = product_root(variance, f.facts)
    return KernelIntegral(
        "normal",
        height + (log(2) + log(pi) + f.log(variance)) / 2,
        (variance,),
        log_mass(NormalMass(*f.span(mean, 1, 1 / sd))),
        mean,
        lambda k: S.Zero if k % 2 else factorial2(k - 1) * variance ** (k // 2),
        (mean, sd),
    )


def product_root(positive: Expr, facts: Facts) -> Expr:
    """The square root, taken factor by factor where the factors are positive."""
    root = S.One
    for piece in facts.tidy(positive).as_ordered_factors():
        base, power = piece.as_base_exp()
        if facts.sign(base) != 1:
            return sqrt(positive)
        root *= base ** (power / 2)
    return root


def exponential(f: FactoredIntegrand) -> KernelIntegral | None:
    """exp(−rate·x), or a constant, on any range that leaves it finite."""
    line = None if f.powers or f.others else coefficients(f.exponent, f.x, 1)
    if line is None:
        return None
    slope = factored(line[1])
    if slope == 0:
        if f.lower.is_infinite or f.upper.is_infinite:
            return None
        width = f.upper - f.lower
        total = line[0] + f.log(width)
        return KernelIntegral("uniform", total, origin=f.lower, moment=lambda k: width**k / (k + 1))
    fall = 1 if f.upper is oo else -1 if f.lower is -oo else -(f.facts.sign(slope) or 0)
    start = f.lower if fall == 1 else f.upper
    if not fall or start.is_infinite:
        return None
    rate = f.facts.tidy(-fall * slope)
    return KernelIntegral(
        "exponential",
        line[0] + slope * start - f.log(rate),
        (rate,),
        LogDiffExp(S.Zero, -f.span(start, fall, rate)[1]),
        start,
        lambda k: rf(1, k) / (fall * rate) ** k,
        (S.One, rate),
    )


def power(f: FactoredIntegrand) -> KernelIntegral | None:
    """(x − root)**power: the kernel of the Pareto and power-function laws."""
    lines = None if f.others or holds(f.exponent, f.x) else f.lines()
    if not lines or len(lines) != 1:
        return None
    (line,) = lines
    low, high = f.span(line.root, line.direction)
    constant, index = f.exponent + line.power * f.log(line.size), factored(line.power + 1)
    if index == 0:
        finite = low != 0 and high is not oo
        return KernelIntegral("reciprocal", constant + log(log(high / low))) if finite else None
    growth = 1 if low == 0 else -1 if high is oo else f.facts.sign(index)
    if not growth or (low == 0 and high is oo):
        return None
    big, small = (high, low)[::growth]
    vanishes = small == 0 or small is oo
    return KernelIntegral(
        "Pareto" if growth < 0 else "power",
        constant + index * f.log(big) - f.log(growth * index),
        (growth * index,),
        S.Zero if vanishes else LogDiffExp(S.Zero, index * log(f.facts.tidy(small / big))),
        line.root,
        (lambda k: (line.direction * big) ** k * index / (index + k)) if growth > 0 else None,
    )


def gamma(f: FactoredIntegrand) -> KernelIntegral | None:
    """(x − root)**(shape − 1)·exp(−rate·(x − root)), perhaps times Φ(c·√(x − root))."""
    lines, straight = f.lines(), coefficients(f.exponent, f.x, 1)
    if lines is None or straight is None or len(lines) > 1 or factored(straight[1]) == 0:
        return None
    if not lines and not (f.others and f.lower.is_finite):
        return None
    line = lines[0] if lines else LinearFactor(f.lower, 1, S.One, S.Zero)
    shape, rate = line.power + 1, f.facts.tidy(-line.direction * straight[1])
    height = f.facts.tidy(straight[0] + straight[1] * line.root) + line.power * f.log(line.size)
    total = height + log_gamma(shape) - shape * f.log(rate)
    share = log_mass(GammaMass(shape, *f.span(line.root, line.direction, rate)))
    if f.others:
        student = _student_mass(f, line, shape, rate) if share == 0 else None
        return student and KernelIntegral("gamma times Φ", total + student, (shape, rate))
    return KernelIntegral(
        "gamma",
        total,
        (shape, rate),
        share,
        line.root,
        lambda k: rf(shape, k) / (line.direction * rate) ** k,
        (shape, rate),
    )


def _student_mass(f: FactoredIntegrand, line: LinearFactor, shape: Expr, rate: Expr) -> Expr | None:
    """P(Z < c·√X) for a gamma X is P(T < c·√(shape/rate)), with 2·shape degrees of freedom."""
    (node, times), *more = f.others.items()
    if more or times != 1 or not isinstance(node, LogMass):
        return None
    if not isinstance(node.args[0], NormalMass):
        return None
    root = sqrt(line.direction * (f.x - line.root))
    stretch = product_root(shape / rate, f.facts)
    ends = [e if e.is_infinite else f.facts.tidy(e / root * stretch) for e in node.args[0].args]
    if holds(Add(*(end for end in ends if not end.is_infinite)), f.x):
        return None
    return log_mass(StudentMass(factored(2 * shape), *ends))


def beta(f: FactoredIntegrand) -> KernelIntegral | None:
    """Two linear factors: the beta kernel between their roots, and beta prime beyond them."""
    lines = None if f.others or holds(f.exponent, f.x) else f.lines()
    if not lines or len(lines) != 2:
        return None
    near, far = sorted(lines, key=lambda line: -line.direction)
    between = near.direction != far.direction
    if not between:
        order = f.facts.sign(near.direction * (near.root - far.root))
        if not order:
            return None
        near, far = (near, far)[::order]
    gap = f.facts.tidy(far.direction * (near.root - far.root))
    a = near.power + 1
    b = far.power + 1 if between else -(near.power + far.power + 1)
    ends = f.span(near.root, near.direction, 1 / gap)
    if between:
        ends = tuple(oo if end == 1 else f.facts.tidy(end / (1 - end)) for end in ends)
    sizes = Add(*(line.power * f.log(line.size) for line in lines))
    total = f.exponent + sizes + (near.power + far.power + 1) * f.log(gap)
    return KernelIntegral(
        "beta" if between else "beta prime",
        total + log_gamma(a) + log_gamma(b) - log_gamma(a + b),
        (a, b),
        log_mass(BetaMass(a, b, *ends)),
        near.root,
        (lambda k: gap**k * rf(a, k) / rf(a + b, k)) if between else None,
    )


def student(f: FactoredIntegrand) -> KernelIntegral | None:
    """((x − centre)² + width²)**(−(df + 1)/2)."""
    if f.others or holds(f.exponent, f.x) or len(f.powers) != 1:
        return None
    ((base, times),) = f.powers.items()
    square = completed_square(base, f.x)
    if square is None:
        return None
    size, centre, floor = square
    df, spread = -2 * times - 1, f.facts.tidy(floor / size)
    total = f.exponent + times * f.log(floor) + (f.log(spread) + log(pi)) / 2
    if not f.facts.is_positive(spread):
        return None
    return KernelIntegral(
        "Student",
        total + log_gamma(df / 2) - log_gamma(-times),
        (df, spread),
        log_mass(StudentMass(df, *f.span(centre, 1, product_root(df / spread, f.facts)))),
    )


RULES = (normal, exponential, power, gamma, beta, student)

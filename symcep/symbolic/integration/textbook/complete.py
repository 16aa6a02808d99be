"""Integrals that define a special function.

A fractional linear map takes the range to (0, ∞). Linear factors stay linear under it, so which
function results depends only on how many there are, and on where the exponent has its poles.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from sympy import Add, Expr, Mul, Pow, S, Symbol, count_ops, expand, log, oo

from symcep.symbolic.algebra import coefficients, factored, holds
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.kernels import FactoredIntegrand, product_root
from symcep.symbolic.integration.textbook.values import (
    NamedRule,
    Value,
    log_bessel_k,
    log_beta,
    log_gauss,
    log_kummer,
    log_tricomi,
)
from symcep.symbolic.logform import expanded, log_gamma, log_of, separate
from symcep.symbolic.nodes.table import Hyp2F1, UpperGamma, pcfd
from symcep.symbolic.products import HIGHEST_DEGREE
from symcep.symbolic.record import Variable

_U = Symbol("~u", positive=True)

_INCOMPLETE_GAMMA = NamedRule(
    "incomplete gamma function",
    "In a new variable the integrand is a power times an exponential, on a range away from 0.",
)
_EULER = NamedRule(
    "Euler’s integral", "Powers of three linear factors integrate to a hypergeometric function."
)
_KUMMER = NamedRule("Kummer’s integral", "The integrand is a beta kernel times an exponential.")
_TRICOMI = NamedRule(
    "Tricomi’s integral", "The integrand is a gamma kernel times a power of a linear factor."
)
_BESSEL = NamedRule(
    "Bessel’s function K", "The integrand is the kernel of a generalised inverse Gaussian law."
)
_CYLINDER = NamedRule(
    "parabolic cylinder function", "The integrand is a power times a normal kernel, on a half-line."
)
_QUADRANT = NamedRule(
    "series in the cross term",
    "Expanding the term that couples the two variables gives an even and an odd hypergeometric "
    "series.",
)


def incomplete_gamma(f: FactoredIntegrand) -> Value | None:
    """A gamma kernel on a range that stays away from its root, where any shape is allowed."""
    lines, straight = None if f.others else f.lines(), coefficients(f.exponent, f.x, 1)
    if not lines or len(lines) > 1 or straight is None:
        return None
    (line,) = lines
    shape, rate = expand(line.power + 1), f.facts.tidy(-line.direction * straight[1])
    if f.facts.sign(rate) != 1:
        return None
    low, high = f.span(line.root, line.direction, rate)
    if low == 0:
        return None
    height = f.facts.tidy(straight[0] + straight[1] * line.root) + line.power * f.log(line.size)
    summands = [
        (sign, height - shape * f.log(rate) + log(UpperGamma(shape, end)))
        for sign, end in ((S.One, low), (S.NegativeOne, high))
        if end is not oo
    ]
    return Value((_INCOMPLETE_GAMMA,), summands, nonzero=(low,))


def _without_roots(f: FactoredIntegrand) -> FactoredIntegrand:
    """Multiply out what a change of variable has left as (1 − √x)·(1 + √x)."""
    powers = {base: p for base, p in f.powers.items() if base.is_rational_function(f.x)}
    rooted = {base: p for base, p in f.powers.items() if base not in powers}
    for power in dict.fromkeys(rooted.values()):
        base = expand(Mul(*(base for base, p in rooted.items() if p == power)))
        powers[base] = powers.get(base, S.Zero) + power
    plain = f.exponent.is_rational_function(f.x)
    return replace(
        f, powers=powers, exponent=f.exponent if plain else expand(f.exponent, log=False)
    )


@dataclass(frozen=True)
class HalfLine:
    """exp(height + exponent)·u**(shape − 1)·Π (start + slope·u)**power for u > 0.

    Attributes:
        lines: Each (start, slope, power). A positive factor has no negative start or slope.
        nonzero: What it was divided by, that may touch 0.
    """

    height: Expr
    exponent: Expr
    shape: Expr
    lines: tuple[tuple[Expr, Expr, Expr], ...]
    facts: Facts
    nonzero: tuple[Expr, ...] = ()

    @classmethod
    def of(cls, f: FactoredIntegrand) -> HalfLine | None:
        if f.others or (f.lower.is_infinite and f.upper.is_infinite):
            return None
        f = _without_roots(f)
        if not all(part.is_rational_function(f.x) for part in (f.exponent, *f.powers)):
            return None
        powers = (power.exp for base in f.powers for power in base.atoms(Pow))
        if any(power.is_Rational and abs(power) > HIGHEST_DEGREE for power in powers):
            return None
        facts = f.facts.with_variables(Variable(_U, S.Zero, oo))
        point, stretch = f.lower + _U if f.upper is oo else f.upper - _U, S.Zero
        if not (f.lower.is_infinite or f.upper.is_infinite):
            point = (f.lower + f.upper * _U) / (1 + _U)
            stretch = f.log(f.upper - f.lower) - 2 * log(1 + _U)
        height, weight = separate(expanded(f.weight.xreplace({f.x: point}) + stretch, facts), _U)
        moved = FactoredIntegrand.of(weight, _U, S.Zero, oo, facts)
        shape, lines = moved.powers.pop(_U, S.Zero) + 1, []
        for base, power in moved.powers.items():
            line = coefficients(base, _U, 1)
            if line is None:
                return None
            lines.append((line[0], line[1], power))
        return cls(height, moved.exponent, shape, tuple(lines), facts)

    def inverted(self) -> HalfLine:
        """The same integral in 1/u."""
        return replace(
            self,
            exponent=self.exponent.xreplace({_U: 1 / _U}),
            shape=expand(-self.shape - Add(*(power for *_, power in self.lines))),
            lines=tuple((slope, start, power) for start, slope, power in self.lines),
        )

    def rescaled(self) -> HalfLine | None:
        """In the unit that turns the first linear factor into 1 + u, and every start into 1."""
        (start, slope, _), facts = self.lines[0], self.facts
        divisors = (slope, *(line[0] for line in self.lines))
        if any(facts.sign(divisor) != 1 for divisor in divisors):
            return None
        unit = facts.tidy(start / slope)
        sizes = Add(*(power * log_of(start, facts) for start, _, power in self.lines))
        return replace(
            self,
            height=self.height + sizes + self.shape * log_of(unit, facts),
            exponent=self.exponent.xreplace({_U: unit * _U}),
            nonzero=tuple(divisor for divisor in divisors if not facts.is_positive(divisor)),
            lines=tuple((S.One, slope * unit / start, power) for start, slope, power in self.lines),
        )


def by_singularities(f: FactoredIntegrand) -> Value | None:
    """₂F₁, ₁F₁, U, K or D, in whichever of the equivalent forms reads best."""
    h = HalfLine.of(f)
    if h is None or len(h.lines) > 2:
        return None
    if not h.lines:
        return _bessel(h) or _cylinder(h)
    ways = (h, h.inverted())
    orders = (
        replace(way, lines=way.lines[::turn]) for way in ways for turn in (1, -1)[: len(h.lines)]
    )
    forms = [form for order in orders if (form := order.rescaled())]
    if len(h.lines) == 2:
        return None if holds(h.exponent, _U) or not forms else _gauss(min(forms, key=_awkwardness))
    forms.sort(key=lambda form: len(form.nonzero))
    return next(filter(None, (rule(form) for form in forms for rule in (_tricomi, _kummer))), None)


def _gauss_arguments(h: HalfLine) -> tuple[Expr, Expr, Expr, Expr]:
    (_, _, first), (_, slope, second) = h.lines
    return expand(-second), expand(h.shape), expand(-first - second), h.facts.tidy(1 - slope)


def _awkwardness(h: HalfLine) -> tuple[int, int]:
    """The shortest parameters read best, and so does an argument between 0 and 1."""
    *parameters, z = _gauss_arguments(h)
    return len(h.nonzero), count_ops(parameters) + 2 * (h.facts.sign(z) != 1)


def _gauss(h: HalfLine) -> Value:
    a, b, c, z = _gauss_arguments(h)
    if h.facts.sign(z) == 1:
        top, bottom = h.facts.tidy(z / (1 - z)).as_numer_denom()
        z = top / (top + bottom)
    else:
        z = min(z, 1 - h.facts.tidy(1 - z), key=count_ops)
    total = h.height + h.exponent + log_beta(b, c - b) + log_gauss(a, b, c, z, h.facts)
    return Value.of(_EULER, total, b, c - b, nonzero=h.nonzero)


def _kummer(h: HalfLine) -> Value | None:
    """The exponent is linear in u/(1 + u)."""
    line = coefficients(h.exponent * (1 + _U), _U, 1)
    if line is None or (z := factored(line[1] - line[0])) == 0:
        return None
    a, b = h.shape, -h.lines[0][2]
    total = h.height + h.facts.tidy(line[0]) + log_beta(a, b - a) + log_kummer(a, b, z, h.facts)
    return Value.of(_KUMMER, total, a, b - a, nonzero=h.nonzero)


def _tricomi(h: HalfLine) -> Value | None:
    line = coefficients(h.exponent, _U, 1)
    if line is None or h.facts.sign(z := h.facts.tidy(-line[1])) != 1:
        return None
    a = h.shape
    function = log_tricomi(a, a + 1 + h.lines[0][2], z, h.facts)
    total = h.height + h.facts.tidy(line[0]) + log_gamma(a) + function
    return Value.of(_TRICOMI, total, a, nonzero=(z, *h.nonzero))


def _bessel(h: HalfLine) -> Value | None:
    """The exponent is level − near/u − far·u."""
    found, facts = coefficients(-h.exponent * _U, _U, 2), h.facts
    if found is None:
        return None
    near, level, far = map(facts.tidy, found)
    if facts.sign(near) != 1 or facts.sign(far) != 1:
        return None
    inner, outer = product_root(near, facts), product_root(far, facts)
    function = log_bessel_k(h.shape, 2 * inner * outer, facts)
    scale = h.shape * (log_of(inner, facts) - log_of(outer, facts))
    return Value.of(_BESSEL, h.height - level + log(2) + scale + function, nonzero=(near, far))


def _cylinder(h: HalfLine) -> Value | None:
    found, facts = coefficients(-h.exponent, _U, 2), h.facts
    if found is None or not facts.is_positive(precision := facts.tidy(2 * found[2])):
        return None
    z = facts.tidy(found[1]) / product_root(precision, facts)
    scale = facts.tidy(found[1] ** 2 / (4 * precision) - found[0])
    scale += log_gamma(h.shape) - h.shape / 2 * log_of(precision, facts)
    return Value.of(_CYLINDER, h.height + scale + log(pcfd(expand(-h.shape), z)), h.shape)


def times_cylinder(f: FactoredIntegrand) -> Value | None:
    """u**(α − 1)·exp(−A·u²)·D(−β, B·u): two powers times a normal kernel, over a quadrant."""
    function = next((base for base in f.powers if isinstance(base, pcfd)), None)
    if function is None or f.powers[function] != 1 or holds(function.args[0], f.x):
        return None
    h = HalfLine.of(replace(f, powers={b: p for b, p in f.powers.items() if b != function}))
    line = coefficients(function.args[1], f.x, 1)
    square = h and coefficients(-h.exponent, _U, 2)
    if not (h and line and square) or h.lines or {f.lower, -f.upper} != {0, -oo}:
        return None
    facts, alpha, beta = h.facts, h.shape, -function.args[0]
    slope, rate = line[1] if f.upper is oo else -line[1], facts.tidy(square[2] + line[1] ** 2 / 4)
    z = facts.tidy(slope**2 / (2 * rate))
    if line[0] != 0 or square[1] != 0 or not all(map(facts.is_positive, (rate, 1 - z))):
        return None
    front = h.height - square[0] + (beta / 2 - 2) * log(2) - alpha / 2 * log_of(rate, facts)
    summands = []
    for odd, times in enumerate((S.One, -2 * slope / product_root(2 * rate, facts))):
        a, b = expand((alpha + odd) / 2), expand((beta + odd) / 2)
        series = log_gamma(a) + log_gamma(b) + log(Hyp2F1(a, b, odd + S.Half, z))
        summands.append((times, front - log_gamma(beta) + series))
    return Value((_QUADRANT,), summands, (alpha,))

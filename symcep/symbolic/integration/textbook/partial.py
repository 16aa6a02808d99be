"""Integrals over part of a kernel's range, as distribution functions need. These give sums."""

from collections.abc import Callable
from dataclasses import replace

from sympy import Expr, S, Symbol, degree, div, log, oo

from symcep.symbolic.algebra import coefficients, factored, holds
from symcep.symbolic.integration.kernels import FactoredIntegrand, normal, product_root
from symcep.symbolic.integration.textbook.values import NamedRule, Summands, Value, combined
from symcep.symbolic.logform import log_mass
from symcep.symbolic.nodes import LogMass, Mass, NormalMass
from symcep.symbolic.nodes.table import bivariate_normal, owens_t

# From another log weight to its integral over the same range.
Integrate = Callable[[Expr], Value | None]

_OWEN = NamedRule("Owen’s T function", "The integrand is the kernel of a skew-normal law.")
_BIVARIATE = NamedRule(
    "bivariate normal law",
    "A normal density times a normal probability integrates to the probability of a quadrant.",
)
_PARTS = NamedRule(
    "integration by parts", "Integrating by parts turns a probability into a density."
)
_MOMENTS = NamedRule(
    "partial moments", "The integrand is a polynomial times a kernel, and is taken term by term."
)


def _lone_mass(f: FactoredIntegrand) -> Mass | None:
    """The one probability in the integrand, if only its limits move."""
    if len(f.others) != 1:
        return None
    ((node, times),) = f.others.items()
    fits = times == 1 and isinstance(node, LogMass)
    return node.args[0] if fits and not any(holds(s, f.x) for s in node.args[0].shapes) else None


def skew_normal(f: FactoredIntegrand) -> Value | None:
    """A normal kernel times Φ of a line: in standard units, φ(w)·Φ(level + slope·w)."""
    mass, facts = _lone_mass(f), f.facts
    if not isinstance(mass, NormalMass) or mass.lower != -oo:
        return None
    kernel, line = normal(replace(f, others={})), coefficients(mass.upper, f.x, 1)
    if not (kernel and line and facts.is_positive(kernel.conditions[0])):
        return None
    mean, sd = kernel.parameters
    level, slope = facts.tidy(line[0] + line[1] * mean), facts.tidy(line[1] * sd)
    low, high = f.span(mean, 1, 1 / sd)
    if high is oo:
        low, high, slope = -oo, -low, -slope
    spread = product_root(1 + slope**2, facts)
    k, sign = level / spread, facts.sign(slope)
    ends = [(s, end) for s, end in ((S.One, high), (S.NegativeOne, low)) if end != -oo]
    if not sign or high is oo:
        return None
    if level != 0 and any(end != 0 for _, end in ends):
        quadrants = [(s, log(bivariate_normal(end, k, -slope / spread))) for s, end in ends]
        return Value((_BIVARIATE,), [(s, kernel.log_total + size) for s, size in quadrants])
    summands = []
    for s, end in ends:
        h = end + k
        even = -h if h.could_extract_minus_sign() else h
        summands.append((s / 2, kernel.log_total + log_mass(NormalMass(-oo, h))))
        summands.append((-s * sign, kernel.log_total + log(owens_t(even, sign * slope))))
    return Value((_OWEN,), summands)


def by_parts(f: FactoredIntegrand, integrate: Integrate) -> Value | None:
    """A probability times a power or an exponential, which has an antiderivative of one sign."""
    mass, x, facts = _lone_mass(f), f.x, f.facts
    lines, straight = f.lines(), coefficients(f.exponent, x, 1)
    if mass is None or lines is None or straight is None or len(lines) + (straight[1] != 0) > 1:
        return None
    # The antiderivative is `reach` times the factor, and is 0 or infinite at these points.
    if straight[1] != 0:
        reach, extremes = 1 / straight[1], [-oo, oo]
    else:
        finite = next((end for end in (f.lower, f.upper) if not end.is_infinite), S.Zero)
        root, power = (lines[0].root, lines[0].power) if lines else (finite, S.Zero)
        reach, extremes = (x - root) / (power + 1), [-oo, oo, root]
    sign = facts.sign(reach) if reach.is_finite is not False else None
    if not sign or not facts.is_positive(factored(reach).as_numer_denom()[1] ** 2):
        return None
    size = replace(f, others={}).weight + f.log(sign * reach)
    summands: Summands = []
    for side, end in ((-1, f.lower), (1, f.upper)):
        # There the product vanishes, since the integral converges and the probability is monotone.
        if end not in extremes:
            limits = (facts.tidy(limit.xreplace({x: end})) for limit in (mass.lower, mass.upper))
            there = mass.func(*mass.shapes, *limits)
            if there.has(S.NaN, S.ComplexInfinity):
                return None
            if not isinstance(there, Mass) or there.lower != there.upper:
                summands.append((S(side * sign), size.xreplace({x: end}) + log_mass(there)))
    parts = []
    for side, limit in ((-1, mass.lower), (1, mass.upper)):
        if holds(limit, x):
            times, speed = factored(limit.diff(x)).as_independent(x, as_Add=False)
            way = facts.sign(speed)
            part = way and integrate(size + mass.log_density(limit) + f.log(way * speed))
            if not (way and part):
                return None
            parts.append((-sign * side * way * times, part))
    value = combined(_PARTS, summands, parts)
    # The integrals from two limits may diverge where their difference does not.
    return value if len(parts) < 2 or all(map(facts.is_positive, value.conditions)) else None


def times_polynomial(f: FactoredIntegrand, integrate: Integrate) -> Value | None:
    """Expand the polynomial in powers of one of the kernel's own factors."""
    polynomial, rest = f.without_polynomial()
    if f.others or polynomial == 1:
        return None
    if not rest.powers:
        return _normal_moments(polynomial, rest)
    expansions = [
        (base, found) for base in rest.powers if (found := _in_powers_of(base, polynomial, f.x))
    ]
    if not expansions:
        return None
    base, found = min(expansions, key=lambda e: sum(not f.facts.is_nonnegative(c) for c in e[1]))
    parts = []
    for k, coefficient in enumerate(found):
        if coefficient != 0:
            if not (part := integrate(rest.weight + k * log(base))):
                return None
            parts.append((coefficient, part))
    return combined(_MOMENTS, [], parts)


def _in_powers_of(base: Expr, polynomial: Expr, x: Symbol) -> list[Expr] | None:
    if not base.is_polynomial(x):
        return None
    found = []
    while polynomial != 0:
        polynomial, remainder = div(polynomial, base, x)
        if holds(remainder, x):
            return None
        found.append(factored(remainder))
    return found


def _normal_moments(polynomial: Expr, f: FactoredIntegrand) -> Value | None:
    """Write P·φ as (Q·φ)′ + c·φ, from the highest power of x − mean down."""
    kernel = normal(f)
    if not kernel or not f.facts.is_positive(variance := kernel.conditions[0]):
        return None
    mean = kernel.origin
    top = int(degree(polynomial, f.x))
    left = list(coefficients(polynomial.xreplace({f.x: f.x + mean}), f.x, top) or ())
    outside = S.Zero
    for k in range(top, 0, -1):
        outside -= left[k] * variance * (f.x - mean) ** (k - 1)
        if k > 1:
            left[k - 2] += left[k] * variance * (k - 1)
    summands = [(left[0], kernel.log_total + kernel.log_share)]
    for side, end in ((-1, f.lower), (1, f.upper)):
        if not end.is_infinite:
            summands.append((side * outside.xreplace({f.x: end}), f.exponent.xreplace({f.x: end})))
    return Value((_MOMENTS,), summands)

"""Series in which each term is a rational function of the index times the one before."""

from dataclasses import replace

from sympy import Add, Max, Min, S, expand, oo

from symcep.symbolic.integration.kernels import FactoredIntegrand, product_root
from symcep.symbolic.integration.series import HypergeometricTerm
from symcep.symbolic.integration.textbook.values import (
    NamedRule,
    Value,
    log_bessel_0f1,
    log_gauss,
    log_kummer,
)
from symcep.symbolic.logform import log_gamma
from symcep.symbolic.nodes import LogGamma

_SERIES = NamedRule(
    "hypergeometric series", "The ratio of successive terms is a rational function of the index."
)
_VANDERMONDE = NamedRule(
    "Vandermonde’s identity", "The terms are those of a hypergeometric law, over its whole range."
)


def hypergeometric(f: FactoredIntegrand) -> Value | None:
    """An infinite series of positive terms that is elementary, ₀F₁ (Bessel's I), ₁F₁ or ₂F₁."""
    term = HypergeometricTerm.of(f) if f.upper is oo and not f.lower.is_infinite else None
    if term is None:
        return None
    # A hypergeometric series has k! below, so one is put above to make up for it.
    z, counts = term.ratio, {S.One: S.One}
    for (start, slope), times in term.gammas.items():
        if slope not in (1, 2) or not times.is_Integer:
            return None
        # Legendre's duplication formula splits Γ(2k + c) in two.
        z *= slope ** (slope * times)
        for i in range(slope):
            rising = expand((start + i) / slope + f.lower)
            counts[rising] = counts.get(rising, S.Zero) + times
    above, below = ([a for a, n in counts.items() for _ in range(side * n)] for side in (1, -1))
    if len(below) > 1 or len(above) > len(below) + 1 or not all(map(f.facts.is_positive, counts)):
        return None
    first = f.weight.xreplace({f.x: f.lower}).replace(LogGamma, log_gamma)
    z = f.facts.tidy(z)
    if not below and not above:
        return Value.of(_SERIES, first + z)
    if not below:
        return Value.of(_SERIES, first - above[0] * f.log(1 - z), 1 - z)
    if len(above) == 2:
        return Value.of(_SERIES, first + log_gauss(above[0], above[1], below[0], z, f.facts), 1 - z)
    if above:
        return Value.of(_SERIES, first + log_kummer(above[0], below[0], z, f.facts))
    function = log_bessel_0f1(below[0], product_root(z, f.facts), f.facts)
    return Value.of(_SERIES, first + function, nonzero=(z,))


def without_first_term(f: FactoredIntegrand) -> Value | None:
    """A series that is hypergeometric once the term before it is put back, as cosh z − 1 is."""
    whole = hypergeometric(replace(f, lower=f.lower - 1))
    if whole is None:
        return None
    first = f.weight.xreplace({f.x: f.lower - 1}).replace(LogGamma, log_gamma)
    return replace(whole, summands=[*whole.summands, (S.NegativeOne, first)])


def vandermonde(f: FactoredIntegrand) -> Value | None:
    """Σ 1/((x + a)!·(x + b)!·(c − x)!·(d − x)!) over every x that keeps all four finite."""
    term = HypergeometricTerm.of(f)
    if term is None or term.log_ratio != 0 or not all(n in (-1, -2) for n in term.gammas.values()):
        return None
    rising, falling = (
        [start - 1 for (start, slope), n in term.gammas.items() if slope == way for _ in range(-n)]
        for way in (1, -1)
    )
    if not (len(rising) == len(falling) == 2 and sum(term.gammas.values()) == -4):
        return None
    if (f.lower, f.upper) != (Max(*(-a for a in rising)), Min(*falling)):
        return None
    pairs = Add(*(log_gamma(a + c + 1) for a in rising for c in falling))
    return Value.of(_VANDERMONDE, term.height + log_gamma(Add(*rising, *falling) + 1) - pairs)

"""What a rule says of an integral, and the special functions at their simplest."""

from dataclasses import dataclass

from sympy import Add, Expr, S, cosh, exp, expand, factorial, log, pi, sinh

from symcep.symbolic.facts import Facts
from symcep.symbolic.logform import log_gamma, log_of
from symcep.symbolic.nodes.table import BesselI, BesselK, Hyp1F1, Hyp2F1, UpperGamma, hyperu

# Σ coefficient·exp(logarithm), as pairs. A coefficient may have either sign.
Summands = list[tuple[Expr, Expr]]

_HIGHEST_ELEMENTARY_ORDER = 4


@dataclass(frozen=True)
class NamedRule:
    """A rule's name, and the sentence that a document gives it."""

    name: str
    text: str


@dataclass(frozen=True)
class Value:
    """An integral or a sum in closed form.

    Attributes:
        formulas: The rules that gave it.
        conditions: Quantities that are positive if and only if it converges.
        nonzero: Positive quantities that may touch 0, where this form may have no value.
    """

    formulas: tuple[NamedRule, ...]
    summands: Summands
    conditions: tuple[Expr, ...] = ()
    nonzero: tuple[Expr, ...] = ()

    @classmethod
    def of(
        cls, formula: NamedRule, logarithm: Expr, *conditions: Expr, nonzero: tuple[Expr, ...] = ()
    ) -> "Value":
        """A value that is one product."""
        return cls((formula,), [(S.One, logarithm)], conditions, nonzero)


def combined(formula: NamedRule, summands: Summands, parts: list[tuple[Expr, Value]]) -> Value:
    """The summands, plus a multiple of each of these values."""
    return Value(
        (formula, *(used for _, part in parts for used in part.formulas)),
        summands + [(times * c, size) for times, part in parts for c, size in part.summands],
        tuple(condition for _, part in parts for condition in part.conditions),
        tuple(quantity for _, part in parts for quantity in part.nonzero),
    )


def log_beta(a: Expr, b: Expr) -> Expr:
    return log_gamma(a) + log_gamma(b) - log_gamma(a + b)


def log_bessel_k(order: Expr, z: Expr, facts: Facts) -> Expr:
    """K is even in its order, and elementary where that is half an odd number."""
    order = expand(order)
    order = -order if order.could_extract_minus_sign() else order
    n = order - S.Half
    if not n.is_Integer or n > _HIGHEST_ELEMENTARY_ORDER:
        return log(BesselK(order, z))
    terms = (
        factorial(n + k) / (factorial(k) * factorial(n - k) * (2 * z) ** k) for k in range(n + 1)
    )
    return (log(pi) - log_of(2 * z, facts)) / 2 - z + log_of(Add(*terms), facts)


def log_bessel_0f1(b: Expr, half: Expr, facts: Facts) -> Expr:
    """log ₀F₁(; b; half²), for a positive `half`."""
    if b in (S.Half, 3 * S.Half):
        return log(cosh(2 * half)) if b < 1 else log(sinh(2 * half)) - log_of(2 * half, facts)
    function = BesselI(expand(b - 1), facts.tidy(2 * half))
    return log_gamma(b) + (1 - b) * log_of(half, facts) + log(function)


def _strict_sign(z: Expr, facts: Facts) -> int | None:
    """The simpler forms divide by z."""
    sign = facts.sign(z)
    return sign if sign and facts.is_positive(sign * z) else None


def log_kummer(a: Expr, b: Expr, z: Expr, facts: Facts) -> Expr:
    """₁F₁(a; 2a; z) is a Bessel function, and ₁F₁(1; 2; z) is elementary."""
    a, b, z = expand(a), expand(b), facts.tidy(z)
    if expand(b - 2 * a) != 0 or not (sign := _strict_sign(z, facts)):
        return log(Hyp1F1(a, b, z))
    if a == 1:
        return log(sign * (exp(z) - 1)) - log_of(sign * z, facts)
    return z / 2 + log_bessel_0f1(a + S.Half, sign * z / 4, facts)


def log_gauss(a: Expr, b: Expr, c: Expr, z: Expr, facts: Facts) -> Expr:
    """₂F₁(1, 1; 2; z) is the logarithmic series."""
    if (a, b, c) == (1, 1, 2) and (sign := _strict_sign(z, facts)):
        return log(-sign * log(facts.tidy(1 - z))) - log_of(sign * z, facts)
    return log(Hyp2F1(a, b, c, z))


def log_tricomi(a: Expr, b: Expr, z: Expr, facts: Facts) -> Expr:
    """U(1, b, z) and U(a, a, z) are incomplete gamma functions [DLMF 8.5.3]."""
    a, b = expand(a), expand(b)
    if a == 1:
        return z + (1 - b) * log_of(z, facts) + log(UpperGamma(b - 1, z))
    return z + log(UpperGamma(1 - a, z)) if a == b else log(hyperu(a, b, z))

"""Products in which SymPy must not work out a huge number, such as 1000! or 2 to the 10⁸.

Such a number is held back in a declared or a displayed product. A logarithm such as 10⁸·log 2 is
harmless until it is differentiated or exponentiated, so a finished formula holds its base back.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from sympy import (
    Basic,
    Expr,
    Mul,
    NumberSymbol,
    Pow,
    Rational,
    Symbol,
    beta,
    binomial,
    factorial,
    ff,
    gamma,
    log,
    rf,
    sign,
)
from sympy.core.relational import Relational

_LARGEST_GAMMA = 13
_MOST_BITS = 24
HIGHEST_DEGREE = 64


class Large(NumberSymbol):
    """A positive rational that Γ and powers leave alone. `doit` and `evalf` see its value."""

    __slots__ = ("value",)
    is_positive = True

    def __new__(cls, value: Rational) -> Large:
        made: Large = NumberSymbol.__new__(cls)
        made.value = value
        return made

    def __getnewargs__(self) -> tuple[Rational]:
        return (self.value,)

    def _hashable_content(self) -> tuple[Rational]:
        return (self.value,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Large) and self.value == other.value

    def __hash__(self) -> int:
        return hash(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def doit(self, **hints: Any) -> Rational:
        return self.value

    def _as_mpf_val(self, precision: int) -> Any:
        return self.value._as_mpf_val(precision)

    def _sympystr(self, printer: Any) -> str:
        text = printer._print(self.value)
        return str(text if self.value.is_Integer else f"({text})")

    _latex = _pythoncode = _numpycode = _mpmathcode = _sympystr


def released(formula: Expr) -> Expr:
    """The formula with ordinary numbers again."""
    return formula.xreplace({number: number.value for number in formula.atoms(Large)})


def is_huge(base: Expr, exponent: Expr) -> bool:
    """Whether a power would be worked out as a number that is too long to read."""
    number = base.as_coeff_Mul(rational=True)[0]
    bits = max(abs(number.p), number.q).bit_length() - 1
    return bool(exponent.is_Rational and abs(exponent) > 2 and bits * abs(exponent) > _MOST_BITS)


def power_of(base: Expr, exponent: Expr) -> Expr:
    """base**exponent."""
    if not is_huge(base, exponent):
        return base**exponent
    size = abs(base.as_coeff_Mul(rational=True)[0])
    held = Large(exponent) if exponent > 0 else -Large(-exponent)
    return size**held * (base / size) ** exponent


def has_high_powers(formula: Expr) -> bool:
    """Whether any logarithm in the formula has a large number in its coefficient."""
    coefficients = (
        factor
        for product in formula.atoms(Mul)
        if any(isinstance(factor, log) for factor in product.args)
        for factor in product.args
        if not isinstance(factor, log)
    )
    return any(abs(x) > HIGHEST_DEGREE for factor in coefficients for x in factor.atoms(Rational))


def with_bases_held(formula: Expr) -> Expr:
    """The formula with the numbers in its logarithms held back, if it has high powers."""

    def held(argument: Expr) -> Expr:
        number, rest = argument.as_coeff_Mul(rational=True)
        return log(argument if abs(number) == 1 else Large(abs(number)) * (sign(number) * rest))

    return formula.replace(log, held) if has_high_powers(formula) else formula


def is_expandable(formula: Expr) -> bool:
    """Whether multiplying out leaves it short: no sum in it is raised to a high power."""
    powers = (power for power in formula.atoms(Pow) if power.base.is_Add)
    return all(abs(power.exp.as_coeff_Add()[0]) <= HIGHEST_DEGREE for power in powers)


def gamma_of(x: Expr) -> Expr:
    """Γ(x)."""
    return gamma(Large(x) if x.is_Rational and x > _LARGEST_GAMMA else x)


_IN_GAMMAS: dict[type, Callable[..., Expr]] = {
    gamma: gamma_of,
    factorial: lambda n: gamma_of(n + 1),
    binomial: lambda n, k: gamma_of(n + 1) / (gamma_of(k + 1) * gamma_of(n - k + 1)),
    rf: lambda x, k: gamma_of(x + k) / gamma_of(x),
    ff: lambda x, k: gamma_of(x + 1) / gamma_of(x - k + 1),
    beta: lambda a, b: gamma_of(a) * gamma_of(b) / gamma_of(a + b),
}


def in_gammas(formula: Basic, values: Mapping[Symbol, Expr] | None = None) -> Basic:
    """The formula at these values, with factorials, binomials and beta functions written as Γ."""
    if not formula.args or isinstance(formula, Relational):
        return formula.xreplace(values or {})
    parts = tuple(in_gammas(part, values) for part in formula.args)
    if type(formula) in _IN_GAMMAS:
        return _IN_GAMMAS[type(formula)](*parts)
    if parts == formula.args:
        return formula
    return power_of(*parts) if isinstance(formula, Pow) else formula.func(*parts)

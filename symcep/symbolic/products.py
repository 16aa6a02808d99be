"""Products in which SymPy must not work out a huge number, such as 1000! or 2 to the 10⁸.

Such a number is held back only in a declared or a displayed product. In a logarithm it is harmless.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from sympy import (
    Basic,
    Expr,
    NumberSymbol,
    Pow,
    Rational,
    Symbol,
    beta,
    binomial,
    factorial,
    ff,
    gamma,
    rf,
)
from sympy.core.relational import Relational

_LARGEST_GAMMA = 13
_MOST_BITS = 24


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

"""Reading numbers exactly, and checking a design against a model's domain."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from difflib import get_close_matches
from numbers import Integral, Rational
from numbers import Real as Floating
from typing import TypeAlias

import sympy
from gmpy2 import mpq

from symcep.precise.arithmetic import INF, Mpf, Point, is_fraction, magnitude, ratio, real
from symcep.precise.compiler import compile_formula
from symcep.precise.precision import Attempt, mp, running
from symcep.symbolic.record import Record

MOST_EXPONENT = 1000
_MOST_CHARACTERS = 6000

# A fraction, ±∞, or an expression for an irrational number.
Exact: TypeAlias = mpq | Mpf | sympy.Expr


def read_number(name: str, given: object) -> Exact:
    """The exact number that `given` stands for. A float is the decimal that it prints as."""
    number = _convert(given)
    if number is None:
        raise ValueError(f"{name} must be a number, such as 20, 0.1 or 1/3, not {given!r:.60}")
    limit = 10**MOST_EXPONENT
    if is_fraction(number) and number and not mpq(1, limit) <= abs(number) <= limit:
        raise ValueError(f"{name} must be 0 or of size 1e-{MOST_EXPONENT} to 1e{MOST_EXPONENT}")
    return number


def _convert(given: object) -> Exact | None:
    if isinstance(given, bool):
        return None
    if isinstance(given, Integral):
        return mpq(int(given))
    if isinstance(given, Rational):
        return mpq(int(given.numerator), int(given.denominator))
    if isinstance(given, sympy.Float) or not isinstance(given, sympy.Basic):
        if hasattr(given, "_mpf_") and not isinstance(given, sympy.Float):
            sign, mantissa, exponent, _ = given._mpf_
            if mantissa:
                exponent = max(min(exponent, 2**20), -(2**20))
                return (-1) ** sign * mantissa * mpq(2) ** int(exponent)
        return _read_text(str(given)) if isinstance(given, str | Decimal | Floating) else None
    if given in (sympy.oo, -sympy.oo):
        return INF if given > 0 else -INF
    return given if given.is_number and given.is_real else None


def _read_text(text: str) -> Exact | None:
    text = text.strip().replace("−", "-")
    if len(text) > _MOST_CHARACTERS:
        return None
    top, slash, bottom = text.partition("/")
    if root := re.fullmatch(r"(-?)sqrt\(([^()]*)\)(?:/([^()]+))?", text):
        square, divisor = _read_text(root[2]), _read_text(root[3] or "1")
        if type(square) is not mpq or type(divisor) is not mpq or not divisor:
            return None
        sign = -1 if root[1] else 1
        return _convert(sign * sympy.sqrt(symbolic(square)) / symbolic(divisor))
    try:
        parts = [Decimal(top), Decimal(bottom if slash else 1)]
    except InvalidOperation:
        return None
    if parts[0].is_infinite() and not slash:
        return INF if parts[0] > 0 else -INF
    if not all(part.is_finite() for part in parts) or not parts[1]:
        return None
    if any(part and abs(part.adjusted()) > 2 * MOST_EXPONENT for part in parts):
        # Stands in for a number that is too large to write out, and is refused for its size.
        return mpq(10) ** (2 * MOST_EXPONENT)
    return mpq(*parts[0].as_integer_ratio()) / mpq(*parts[1].as_integer_ratio())


def symbolic(number: Exact) -> sympy.Expr:
    """An exact number for SymPy, which would take an `mpq` for a float."""
    if isinstance(number, sympy.Basic):
        return number
    return sympy.Rational(*map(int, mpq(number).as_integer_ratio()))


def is_integer(number: Exact) -> bool:
    return is_fraction(number) and number.denominator == 1


def numeric(number: Exact) -> Mpf:
    """An exact number as it is, or an irrational one at the precision in force."""
    if isinstance(number, sympy.Basic):
        return compile_formula(number, ())()
    return number if isinstance(number, Mpf) else ratio(mpq(number))


@dataclass(frozen=True)
class Size:
    """How much cancellation some inputs can cause, in bits.

    Attributes:
        scale: The largest |log2| of an input.
        height: The length of the longest numerator or denominator.
    """

    scale: int
    height: int

    @classmethod
    def of(cls, numbers: Iterable[Exact]) -> "Size":
        rationals = []
        for number in numbers:
            if isinstance(number, sympy.Basic):
                rationals += [mpq(atom.p, atom.q) for atom in number.atoms(sympy.Rational)]
            elif type(number) is mpq:
                rationals.append(number)
        lengths = [(q.numerator.bit_length(), q.denominator.bit_length()) for q in rationals]
        return cls(
            max((abs(top - bottom) for top, bottom in lengths), default=0),
            max(map(max, lengths), default=0),
        )

    @property
    def telling_bits(self) -> int:
        """An accuracy at which hypotheses that these inputs make nearly alike are told apart."""
        return 32 + 2 * self.height

    def guard(self, bits: int) -> int:
        """Guard bits with which no input is lost whole in a sum, where no check would miss it."""
        return 28 + max(2 * self.scale, 2 * self.height - bits)


def read_design(record: Record, given: Mapping[str, object]) -> tuple[Exact, ...]:
    """The value of each of the record's parameters, with defaults filled in."""
    keywords = [parameter.keyword for parameter in record.parameters]
    for name in given:
        if name not in keywords:
            close = get_close_matches(name, keywords, n=1)
            hint = (
                f"did you mean {close[0]}?" if close else f"it has {', '.join(keywords) or 'none'}"
            )
            raise ValueError(f"{record.name} has no parameter {name}; {hint}")
    known: dict[sympy.Symbol, Exact] = {}
    for parameter in record.parameters:
        name = parameter.keyword
        if name in given:
            number = read_number(name, given[name])
        elif parameter.default is None:
            raise ValueError(f"{record.name} needs a value for {name}")
        else:
            earlier = {symbol: symbolic(value) for symbol, value in known.items()}
            number = _convert(sympy.sympify(parameter.default.xreplace(earlier)))
        if type(number) is not mpq and not isinstance(number, sympy.Basic):
            raise ValueError(f"{name} must be finite")
        if parameter.integer and not is_integer(number):
            raise ValueError(f"{name} must be a whole number, not {given.get(name, number)}")
        known[parameter.symbol] = number
    require(record, record.conditions, known)
    return tuple(known.values())


def require(
    record: Record, conditions: Iterable[sympy.Basic], known: Mapping[sympy.Symbol, Exact]
) -> None:
    """Raise a `ValueError` that names the first condition that the values break."""
    names = {parameter.symbol: parameter.keyword for parameter in record.parameters}
    with running(Attempt(128, Size.of(known.values()).guard(0))):
        values = list(map(numeric, known.values()))
        for condition in conditions:
            if not compile_formula(condition, tuple(known))(*values):
                shown = condition.xreplace({old: sympy.Symbol(new) for old, new in names.items()})
                rule = f"{shown.lhs} {shown.rel_op} {shown.rhs}" if shown.is_Relational else shown
                found = ", ".join(
                    f"{names.get(symbol, symbol)} = {brief(value)}"
                    for symbol, value in zip(known, values, strict=True)
                    if condition.has(symbol)
                )
                raise ValueError(f"{record.name} needs {rule}, but {found}")


def brief(number: Point) -> str:
    """A number as an error message shows it."""
    return f"{float(number):.12g}" if abs(magnitude(number)) < 1000 else mp.nstr(real(number), 6)

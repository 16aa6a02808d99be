"""The nodes that define a number implicitly. Each carries its definition, and prints it."""

from __future__ import annotations

from math import ceil, log10
from typing import Any, ClassVar

from sympy import Atom, Basic, Eq, Expr, Float, Subs, Symbol, Tuple, sympify

from symcep.precise import value
from symcep.precise.formulas.numbers import Implicit
from symcep.symbolic.record import ScalarRecord


class _Binding(Expr):
    """A node whose last argument is (variable, lower, upper), and which binds that variable."""

    is_commutative = True
    is_extended_real = True

    def __new__(cls, *arguments: Any) -> _Binding:
        made: _Binding = Expr.__new__(cls, *map(sympify, arguments))
        return made

    @property
    def variable(self) -> Symbol:
        return self.args[-1][0]

    @property
    def free_symbols(self) -> set[Symbol]:
        return set().union(*(argument.free_symbols for argument in self.args)) - {self.variable}

    @property
    def is_number(self) -> bool:
        return not self.free_symbols

    def _eval_subs(self, old: Expr, new: Expr) -> Expr | None:
        return self if old == self.variable else None

    def _range_latex(self, printer: Any) -> str:
        variable, lower, upper = map(printer._print, self.args[-1])
        return rf"{variable} \in \left[{lower}, {upper}\right]"


class Root(Implicit, _Binding):
    """Root(left, right, (x, lower, upper)): the x at which left = right, where left − right rises.

    The sides are positive, unless one of them is 0. If they never meet, the value is the limit at
    which they come closest.
    """

    @property
    def equation(self) -> Eq:
        return Eq(*self.args[:2], evaluate=False)

    def problem(self) -> tuple[Expr, ...]:
        return (*self.args[:2], *self.args[-1])

    def _eval_derivative(self, x: Symbol) -> Expr:
        gap = self.args[0] - self.args[1]
        return (-gap.diff(x) / gap.diff(self.variable)).subs(self.variable, self)

    def _latex(self, printer: Any) -> str:
        equation = printer._print(self.equation)
        return rf"\operatorname*{{root}}_{{{self._range_latex(printer)}}}\left[{equation}\right]"


class Largest(_Binding):
    """Largest(value, condition, (t, lower, upper)): the supremum where the condition holds."""

    operator: ClassVar[str] = r"\sup"

    def _latex(self, printer: Any) -> str:
        body, condition = map(printer._print, self.args[:2])
        over = self._range_latex(printer)
        return rf"{self.operator}_{{{over}}}\left\{{{body} : {condition}\right\}}"


class Smallest(Largest):
    """The infimum that goes with `Largest`."""

    operator = r"\inf"


class _Source(Atom):
    """Which quantity of which record a `Quantity` is."""

    __slots__ = ("name", "record", "symbols")

    def __new__(cls, record: ScalarRecord, name: str, symbols: tuple[Symbol, ...]) -> _Source:
        made: _Source = Atom.__new__(cls)
        made.record, made.name, made.symbols = record, name, symbols
        return made

    def __getnewargs__(self) -> tuple[object, ...]:
        return self.record, self.name, self.symbols

    def _hashable_content(self) -> tuple[object, ...]:
        return self.name, id(self.record)

    def _sympystr(self, printer: Any) -> str:
        return f"{self.record.name}.{self.name}"


class Quantity(Expr):
    """A formula whose cases depend on the numbers, such as which ends of a level set exist.

    It prints as its `formula`. Substitutions wait beside that formula, as in SymPy's `Subs`, and
    `evalf` hands them to the solver behind `Derivation.value`, which works the cases out.
    """

    is_commutative = True
    is_extended_real = True

    @classmethod
    def of(
        cls, formula: Expr, record: ScalarRecord, name: str, symbols: tuple[Symbol, ...]
    ) -> Quantity:
        """`symbols` are those of the design, followed by b if the quantity takes it."""
        return cls(formula, _Source(record, name, symbols), Tuple(*symbols))

    @property
    def formula(self) -> Expr:
        body, source, values = self.args
        changed = [pair for pair in zip(source.symbols, values, strict=True) if pair[0] != pair[1]]
        return Subs(body, *zip(*changed, strict=True)) if changed else body

    @property
    def free_symbols(self) -> set[Symbol]:
        return set(self.args[2].free_symbols)

    @property
    def is_number(self) -> bool:
        return not self.free_symbols

    def doit(self, **hints: Any) -> Basic:
        return self

    def _eval_subs(self, old: Expr, new: Expr) -> Expr:
        return self.func(*self.args[:2], self.args[2].subs(old, new))

    def _eval_evalf(self, prec: int) -> Expr | None:
        if self.free_symbols:
            return None
        _, source, values = self.args
        keywords = [parameter.keyword for parameter in source.record.parameters]
        at = values[-1] if len(values) > len(keywords) else None
        design = dict(zip(keywords, values, strict=False))
        number = value(source.record, source.name, at, ceil(prec * log10(2)) + 1, design)
        return Float(number, precision=prec)

    def _sympystr(self, printer: Any) -> str:
        return f"({printer._print(self.formula)})"

    def _latex(self, printer: Any) -> str:
        return rf"\left({printer._print(self.formula)}\right)"

    def _pretty(self, printer: Any) -> Any:
        return printer._print(self.formula)

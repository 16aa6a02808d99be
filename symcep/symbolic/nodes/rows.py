"""What a row of the table of special functions holds, and how evaluators and printers read it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any, ClassVar

from mpmath.ctx_mp import MPContext
from sympy import Add, Basic, Expr, Float, Function, S, Symbol, exp, log

from symcep.symbolic.nodes.totals import LogIntegral

_GUARD_BITS = 20


class Written(Function):
    """A special function as a page shows it.

    Attributes:
        head: Its symbol, in LaTeX.
        legend: The words that define it for the reader.
        subscripts: How many of the first arguments are set as a subscript, which is 0 or 1.
        semicolons: The places of the other arguments that follow a semicolon and not a comma.
    """

    head: ClassVar[str]
    legend: ClassVar[str]
    subscripts: ClassVar[int]
    semicolons: ClassVar[tuple[int, ...]]

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        parts = [printer._print(argument) for argument in self.args]
        below = f"_{{{parts.pop(0)}}}" if self.subscripts else ""
        marks = ("; " if i in self.semicolons else ", " * bool(i) for i in range(len(parts)))
        inside = "".join(mark + part for mark, part in zip(marks, parts, strict=True))
        return rf"{self.head}{below}\left({inside}\right)" + (f"^{{{exp}}}" if exp else "")


def written(
    name: str, head: str, legend: str, subscripts: int = 0, semicolons: tuple[int, ...] = ()
) -> type[Written]:
    """A new `Written` function."""
    fields = {"head": head, "legend": legend, "subscripts": subscripts, "semicolons": semicolons}
    return type(name, (Written,), fields)


@dataclass(frozen=True)
class Row:
    """A function's name in each back end. Where that is None, `by_definition` stands in.

    The callables of a `Mass` give one tail: they take (*shapes, x, above) and not its arguments.

    Attributes:
        latex: From the arguments to a formula in `Written` functions.
        sympy: From (SymPy, *arguments) to the public formula.
        mpmath: From (an mpmath context, *arguments) to the value. At large parameters it may raise
            `NoConvergence` or `ValueError`.
        scipy: From (`scipy.special`, *arguments) to the value, for the self-check.
        arb: A function in `precise.balls`, or else a method of the last argument's ball.
        precise: A function in `precise`, where mpmath's is wrong or too slow for a solver.
        runtime: An attribute of the runtime's arithmetic.
    """

    latex: Callable[..., Expr]
    sympy: Callable[..., Expr]
    mpmath: Callable[..., Any]
    scipy: Callable[..., Any] | None = None
    arb: str | None = None
    precise: str | None = None
    runtime: str | None = None


TABLE: dict[type, Row] = {}


class Special(Function):
    """A special function. A subclass that has a `row` is in `TABLE`."""

    row: ClassVar[Row]
    is_extended_real = True

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "row" in vars(cls):
            TABLE[cls] = cls.row

    def log_definition(self, u: Symbol) -> Expr:
        """The logarithm of the value, with an integral or a series in the variable u."""
        return log(self.definition(u))

    def definition(self, u: Symbol) -> Expr:
        """The value. A row gives this if it may be negative, and otherwise `log_definition`."""
        return exp(self.log_definition(u))

    def derivatives(self) -> dict[int, Expr]:
        """The partial derivatives that have a formula, by the argument's place from 0."""
        raise NotImplementedError

    def needs(self) -> tuple[Expr, ...]:
        """What must be positive for the definition to hold, where a declared density calls this."""
        return ()

    def spare(self) -> Symbol:
        """A variable for the definition that no argument holds."""
        taken = {symbol.name for symbol in self.atoms(Symbol)}
        return Symbol(next(name for i in count(1) if (name := f"u_{i}") not in taken), real=True)

    def in_terms_of(self, entry: Callable[..., Any], *library: Any) -> Expr:
        """The value as a formula, from the row's `latex`, or from its `sympy` and a library."""
        return entry(*library, *self.args)

    def _eval_derivative(self, x: Symbol) -> Expr:
        known = self.derivatives()
        moving = {i: argument.diff(x) for i, argument in enumerate(self.args) if argument.has(x)}
        if moving.keys() <= known.keys():
            return Add(*(known[i] * speed for i, speed in moving.items()))
        return self.definition(self.spare()).diff(x)


class Public(Special):
    """A function that SymPy lacks, and that therefore stands in the public formulas itself."""

    def _eval_evalf(self, prec: int) -> Expr | None:
        if not self.is_number:
            return None
        mp = MPContext()
        # A large argument can magnify its own rounding by its square, as in exp(−z²/4).
        size = max(0, *(mp.mag(mp.convert(a.evalf(3))) for a in self.args))
        mp.prec = prec + _GUARD_BITS + 2 * size
        values = (mp.convert(argument.evalf(mp.dps)) for argument in self.args)
        return Float(mp.re(self.row.mpmath(mp, *values))._mpf_, precision=prec)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return str(self.row.latex(*self.args)._latex(printer, exp))


class Mass(Special):
    """The probability that a standard law gives to an interval: arguments (*shapes, lower, upper).

    A c.d.f. is the case `lower == start`, and a survival function the case `upper == oo`.
    Numerical formulas hold a mass only inside `LogMass`; displayed formulas hold it bare.
    """

    start: ClassVar[Expr] = S.NegativeInfinity

    @classmethod
    def eval(cls, *arguments: Expr) -> Expr | None:
        return S.One if arguments[-2:] == (cls.start, S.Infinity) else None

    @property
    def shapes(self) -> tuple[Expr, ...]:
        return tuple(self.args[:-2])

    @property
    def lower(self) -> Expr:
        return self.args[-2]

    @property
    def upper(self) -> Expr:
        return self.args[-1]

    @property
    def middle(self) -> Expr:
        """A point in the bulk of the standard law."""
        return S.Zero

    def log_density(self, x: Expr) -> Expr:
        """The standard law's log density at x."""
        raise NotImplementedError

    def log_definition(self, u: Symbol) -> Expr:
        return LogIntegral(self.log_density(u), u, self.lower, self.upper, (self.middle,))

    def derivatives(self) -> dict[int, Expr]:
        ends = enumerate(((-1, self.lower), (1, self.upper)), len(self.shapes))
        return {i: s * exp(self.log_density(end)) for i, (s, end) in ends if end.free_symbols}

    def in_terms_of(self, entry: Callable[..., Any], *library: Any) -> Expr:
        """A tail is written as a function of its own, and never as one minus the other tail."""
        if self.upper is S.Infinity:
            return entry(*library, *self.shapes, self.lower, True)
        below = entry(*library, *self.shapes, self.upper, False)
        if self.lower == self.start:
            return below
        return below - entry(*library, *self.shapes, self.lower, False)


class LogMass(Function):
    """The logarithm of a `Mass`, with full relative precision in both tails."""

    nargs = 1
    is_extended_real = True

    @classmethod
    def eval(cls, mass: Expr) -> Expr | None:
        return None if isinstance(mass, Mass) else log(mass)

    def _eval_derivative(self, x: Symbol) -> Expr | None:
        """Differentiate through the limits. A shape that holds x leaves a `Derivative`."""
        mass = self.args[0]
        if any(shape.has(x) for shape in mass.shapes):
            return None
        ends = ((-1, mass.lower), (1, mass.upper))
        return Add(
            *(s * end.diff(x) * exp(mass.log_density(end) - self) for s, end in ends if end.has(x))
        )


def by_definition(formula: Basic, back_end: str) -> Basic:
    """The formula with its definition for each function that has no name in this field of `Row`."""

    def is_unnamed(node: Basic) -> bool:
        return isinstance(node, Special) and getattr(node.row, back_end) is None

    def rewritten(node: Basic) -> Basic:
        if isinstance(node, log | LogMass) and is_unnamed(inner := node.args[0]):
            return rewritten(inner.log_definition(inner.spare()))
        if is_unnamed(node):
            return rewritten(node.definition(node.spare()))
        parts = tuple(map(rewritten, node.args))
        return node if parts == node.args else node.func(*parts)

    return rewritten(formula)

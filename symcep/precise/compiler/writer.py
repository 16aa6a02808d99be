"""From a record's formula to a Python function over mpmath numbers.

Each integral or sum in it becomes a function over MPFR numbers, which are several times quicker.
Every subexpression is computed once, outside each integral whose variable it does not hold.
Rational arithmetic on rational arguments stays exact, so conditions and limits fall where they
should. Users' names never reach the source: arguments and terms are numbered.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import count
from math import inf
from typing import Any

import sympy
from gmpy2 import get_context, mpq
from sympy import Add, Basic, Expr, Mul, Piecewise, Pow, Rational, S, Symbol

from symcep.precise.arithmetic import Mpf, Point, Ratio, ratio
from symcep.precise.calculus.mpfr import Mpfr, from_mpmath, real, to_mpmath
from symcep.precise.compiler import functions
from symcep.precise.compiler.tabulation import Lookup, Tabulated
from symcep.precise.precision import current_attempt, spend
from symcep.symbolic.nodes import Average, Bound, LogMass, Mass, by_definition
from symcep.symbolic.products import Large

_CONSTANTS = {
    S.Infinity: "inf",
    S.NegativeInfinity: "(-inf)",
    S.NaN: "nan",
    S.ComplexInfinity: "nan",
    S.ImaginaryUnit: "nan",
    S.Pi: "const_pi()",
    S.Exp1: "exp(1)",
    S.EulerGamma: "const_euler()",
    S.true: "True",
    S.false: "False",
}


@dataclass(eq=False)
class _Scope:
    """The body of a generated function: the whole formula, an integrand, a term or a branch.

    Attributes:
        binds: The symbols that get their values here. A branch binds none.
        limits: An integral's limits, each with the name of the variable's distance from it.
    """

    parent: _Scope | None
    binds: frozenset[Symbol] = frozenset()
    limits: tuple[tuple[Expr, str], ...] = ()
    lines: list[str] = field(default_factory=list)
    terms: dict[Basic, _Term] = field(default_factory=dict)

    def home(self, expression: Basic) -> _Scope:
        """The outermost scope that can compute the expression, but not an unwanted costly one."""
        symbols, scope = expression.free_symbols, self
        while scope.parent and not symbols & scope.binds:
            if not scope.binds and expression.has(Bound, Mass):
                break
            scope = scope.parent
        return scope


@dataclass(frozen=True)
class _Term:
    """A variable of the generated code, and whether it may hold an exact rational."""

    name: str
    exact: bool


class _SourceWriter:
    def __init__(self, in_integrand: bool) -> None:
        self.numbers, self.in_integrand = count(), in_integrand
        self.namespace = dict(functions.IN_MPFR if in_integrand else functions.IN_MPMATH)

    def fresh(self) -> str:
        return f"v{next(self.numbers)}"

    def constant(self, value: object) -> str:
        name = self.fresh()
        self.namespace[name] = value
        return name

    def term(self, expression: Basic, scope: _Scope) -> _Term:
        home = scope.home(expression)
        searched: _Scope | None = home
        while searched:
            if expression in searched.terms:
                return searched.terms[expression]
            searched = None if searched.binds else searched.parent
        code, exact = self.code(expression, home)
        home.terms[expression] = _Term(self.fresh(), exact)
        home.lines.append(f"{home.terms[expression].name} = {code}")
        return home.terms[expression]

    def name(self, expression: Basic, scope: _Scope) -> str:
        return self.term(expression, scope).name

    def rounded(self, expression: Basic, scope: _Scope) -> str:
        """The name of the expression's value as an `mpfr`, converted once where it is computed."""
        term = self.term(expression, scope)
        if not term.exact:
            return term.name
        home, key = scope.home(expression), sympy.Tuple(expression)
        if key not in home.terms:
            home.terms[key] = _Term(self.fresh(), False)
            home.lines.append(f"{home.terms[key].name} = real({term.name})")
        return home.terms[key].name

    def code(self, expression: Basic, scope: _Scope) -> tuple[str, bool]:
        """Python for one node, and whether its value may be exact."""
        if expression in _CONSTANTS:
            return _CONSTANTS[expression], False
        if isinstance(expression, Large):
            return self.code(expression.value, scope)
        if expression.is_Rational or expression.is_Float:
            number = Rational(expression)
            return self.constant(mpq(number.p, number.q)), True
        if expression.is_Symbol:
            raise ValueError(f"the formula needs a value for {expression}")
        if isinstance(expression, Add | Mul):
            return self.chain(expression, scope)
        if isinstance(expression, Pow):
            return self.power(expression, scope)
        if isinstance(expression, Piecewise):
            return self.piecewise(expression, scope), True
        if isinstance(expression, Bound | Lookup) and not self.in_integrand:
            held = tuple(sorted(expression.free_symbols, key=str))
            function = self.constant(partial(_accelerated, compile_integrand(expression, held)))
            return f"{function}({', '.join(self.name(symbol, scope) for symbol in held)})", False
        if isinstance(expression, Bound):
            return self.bound(expression, scope), False
        if isinstance(expression, Tabulated):
            return self.interpolant(expression, scope), False
        if isinstance(expression, Lookup):
            return "{}({})".format(*(self.name(part, scope) for part in expression.args)), False
        if isinstance(expression, Mass):
            return f"exp({self.name(LogMass(expression), scope)})", False
        if isinstance(expression, sympy.log):
            total = expression.args[0]
            if total.is_Add and S.One in total.args and not self.careful_sum(total, scope):
                return f"log1p({self.rounded(total - 1, scope)})", False
        node = expression.args[0] if isinstance(expression, LogMass) else expression
        arguments = [self.name(argument, scope) for argument in node.args]
        if node.is_Relational:
            return f" {node.rel_op} ".join(f"comparable({name})" for name in arguments), False
        function = self.constant(functions.implementation(node, self.in_integrand))
        return f"{function}({', '.join(arguments)})", type(node).__name__ in functions.EXACT

    def chain(self, expression: Add | Mul, scope: _Scope) -> tuple[str, bool]:
        """A sum or a product, with the part that the scope does not vary computed outside it."""
        if expression.is_Add and (special := self.careful_sum(expression, scope)):
            return special, False
        fixed = [part for part in expression.args if scope.home(part) is not scope]
        parts = [part for part in expression.args if part not in fixed]
        parts += [expression.func(*fixed)] if fixed and parts else fixed
        exact = all(self.term(part, scope).exact for part in parts)
        names = [(self.name if exact else self.rounded)(part, scope) for part in parts]
        if expression.is_Add:
            return " + ".join(names), exact
        code = " * ".join(names)
        if any(isinstance(part, sympy.log) for part in expression.args):
            # c·log(x) is 0 at c = 0, even where x = 0 too.
            factors = [part for part in expression.args if not isinstance(part, sympy.log)]
            for factor in factors:
                if not factor.is_Number:
                    code = f"({code} if {self.name(factor, scope)} else zero)"
        return code, exact

    def careful_sum(self, total: Add, scope: _Scope) -> str | None:
        """Forms of a sum that keep its relative precision where it vanishes."""
        constant, rest = total.as_coeff_Add()
        if constant and isinstance(exponential := -rest / constant, sympy.exp):
            scale = self.rounded(-constant, scope)
            return f"{scale} * expm1({self.rounded(exponential.args[0], scope)})"
        for limit, distance in scope.limits:
            (variable,) = scope.binds
            polynomial = not total.has(Bound) and _degree(total, variable) < inf
            if polynomial and sympy.expand_mul(total.xreplace({variable: limit})) == 0:
                quotient = sympy.quo(total, variable - limit, variable)
                return f"{self.rounded(quotient, scope)} * {distance}"
        return None

    def power(self, expression: Pow, scope: _Scope) -> tuple[str, bool]:
        base, exponent = expression.args
        if exponent.is_Rational and exponent.q <= 2 and abs(exponent) <= 64:
            if exponent is S.Half:
                return f"sqrt({self.rounded(base, scope)})", False
            term = self.term(base if exponent.q == 1 else Pow(base, S.Half, evaluate=False), scope)
            x, times = term.name, exponent.p
            code = {2: f"{x} * {x}", -1: f"1 / {x}"}.get(times, f"{x} ** {times}")
            return code if times > 0 else f"({code} if {x} else inf)", term.exact
        return f"pow({self.rounded(base, scope)}, {self.rounded(exponent, scope)})", False

    def piecewise(self, expression: Piecewise, scope: _Scope) -> str:
        code = ""
        for value, condition in expression.args:
            branch = _Scope(scope)
            function = self.define(branch, [], self.name(value, branch))
            code += f"{function}() if {self.name(condition, scope)} else "
        return code + "nan"

    def bound(self, node: Bound, scope: _Scope) -> str:
        names = [self.fresh() for _ in range(1 if node.discrete else 3)]
        inner = _Scope(scope, frozenset([node.variable]))
        inner.terms[node.variable] = _Term(names[0], node.discrete)
        if not node.discrete:
            ends = ((node.lower, names[1]), (node.upper, f"-{names[2]}"))
            inner.limits = tuple(end for end in ends if end[0] != 0 and not end[0].is_infinite)
        weight = self.rounded(node.log_weight, inner)
        value = self.rounded(node.value, inner) if isinstance(node, Average) else "None"
        integrand = self.define(inner, names, f"{weight}, {value}")
        limits = ", ".join(self.name(limit, scope) for limit in (node.lower, node.upper))
        breakpoints = ", ".join(self.name(mark, scope) for mark in node.landmarks)
        rule = "add_up" if node.discrete else "integrate"
        call = f"{rule}({integrand}, {limits}, [{breakpoints}])"
        if isinstance(node, Average):
            return f"(nan if (mean := {call}[1]) is None else mean)"
        return f"{call}[0]"

    def interpolant(self, node: Tabulated, scope: _Scope) -> str:
        formula, x, order = node.args
        held = sorted(node.free_symbols, key=str)
        function = self.constant(compile_integrand(formula, (x, *held)))
        names = "".join(f", {self.name(symbol, scope)}" for symbol in held)
        lower = "zero" if x.is_positive else "-inf"
        return f"interpolant({function}, {lower}, inf, {order != 0}{names})"

    def define(self, scope: _Scope, arguments: Sequence[str], result: str) -> str:
        """Write a finished scope into its parent as a function, and return that function's name."""
        assert scope.parent is not None
        name = self.fresh()
        scope.parent.lines.append(f"def {name}({', '.join(arguments)}):")
        scope.parent.lines.extend(f"    {line}" for line in [*scope.lines, f"return {result}"])
        return name


def _degree(expression: Basic, x: Symbol) -> float:
    """A bound on the degree of a polynomial in x; infinite for anything else."""
    if not expression.has(x):
        return 0
    if isinstance(expression, Add | Mul):
        degrees = [_degree(part, x) for part in expression.args]
        return max(degrees) if expression.is_Add else sum(degrees)
    if isinstance(expression, Pow) and expression.exp.is_Integer and expression.exp > 0:
        return int(expression.exp) * _degree(expression.base, x)
    return 1 if expression == x else inf


def _compile(formula: Basic, symbols: tuple[Symbol, ...], in_integrand: bool) -> Callable[..., Any]:
    writer = _SourceWriter(in_integrand)
    body = _Scope(None, frozenset(symbols))
    body.terms = {symbol: _Term(writer.fresh(), True) for symbol in symbols}
    arguments = [term.name for term in body.terms.values()]
    result = writer.name(formula, body)
    module = body.parent = _Scope(None)
    name = writer.define(body, arguments, result)
    exec(compile("\n".join(module.lines), "<symcep formula>", "exec"), writer.namespace)
    function: Callable[..., Any] = writer.namespace[name]
    return function


@lru_cache(maxsize=512)
def compile_integrand(formula: Basic, symbols: tuple[Symbol, ...]) -> Callable[..., Mpfr]:
    """A function of `symbols`, each an `mpq` or an `mpfr`."""
    return _compile(by_definition(formula, "mpmath"), symbols, in_integrand=True)


@lru_cache(maxsize=512)
def compile_formula(formula: Basic, symbols: tuple[Symbol, ...]) -> Callable[..., Mpf]:
    """A function of `symbols`, to be called within an attempt. An exact result is a `Ratio`."""
    function = _compile(by_definition(formula, "mpmath"), symbols, in_integrand=False)

    def formula_at(*arguments: Point) -> Mpf:
        spend(1)
        value: Mpf = function(*map(_exactly, arguments))
        return ratio(value) if type(value) is mpq else value

    return formula_at


def _exactly(x: Point) -> Mpf | mpq:
    return x.fraction if isinstance(x, Ratio) else mpq(x) if isinstance(x, int) else x


def _accelerated(function: Callable[..., Mpfr], *arguments: Mpf | mpq) -> Mpf | mpq:
    flags = get_context()
    flags.overflow = False
    value = real(function(*map(from_mpmath, arguments)))
    current_attempt().out_of_range |= flags.overflow
    return to_mpmath(value)


@lru_cache(maxsize=512)
def nesting(formula: Basic) -> int:
    """How many integrals deep the formula goes."""
    inner = max(map(nesting, formula.args), default=0) if formula.has(Bound) else 0
    return inner + int(isinstance(formula, Bound) and not formula.discrete)

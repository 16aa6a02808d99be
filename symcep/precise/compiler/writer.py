"""From a record's formula to a Python function over MPFR numbers.

Every subexpression is computed once, outside each integral whose variable it does not hold.
Rational arithmetic on rational arguments stays exact, so conditions and limits fall where they
should. Users' names never reach the source: arguments and terms are numbered.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from math import inf
from typing import Any

import gmpy2
import sympy
from sympy import Add, Basic, Expr, Mul, Piecewise, Pow, Rational, S, Symbol

from symcep.precise.arithmetic import Real
from symcep.precise.compiler import functions
from symcep.precise.compiler.tabulation import Lookup, Tabulated
from symcep.symbolic.nodes import Average, Bound, LogIntegral, LogMass, Mass, NormalMass

_CONSTANTS = {
    S.Infinity: "INF",
    S.NegativeInfinity: "(-INF)",
    S.NaN: "NAN",
    S.ComplexInfinity: "NAN",
    S.ImaginaryUnit: "NAN",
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


class _Writer:
    def __init__(self) -> None:
        self.numbers = count()
        self.namespace: dict[str, Any] = dict(functions.NAMESPACE)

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
        if expression.is_Rational or expression.is_Float:
            number = Rational(expression)
            return self.constant(gmpy2.mpq(number.p, number.q)), True
        if expression.is_Symbol:
            raise ValueError(f"the formula needs a value for {expression}")
        if isinstance(expression, Add | Mul):
            return self.chain(expression, scope)
        if isinstance(expression, Pow):
            return self.power(expression, scope)
        if isinstance(expression, Piecewise):
            return self.piecewise(expression, scope), True
        if isinstance(expression, Bound):
            return self.bound(expression, scope), False
        if isinstance(expression, Tabulated):
            return self.curve(expression, scope), False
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
            return f" {node.rel_op} ".join(arguments), False
        function, exact = functions.implementation(node)
        return f"{self.constant(function)}({', '.join(arguments)})", exact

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
                    code = f"({code} if {self.name(factor, scope)} else ZERO)"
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
        if exponent.is_Integer and abs(exponent) <= 64:
            term = self.term(base, scope)
            if exponent < 0 and term.exact:
                return f"({term.name} ** {exponent} if {term.name} else INF)", True
            special = {2: f"{term.name} * {term.name}", -1: f"1 / {term.name}"}
            return special.get(int(exponent), f"{term.name} ** {exponent}"), term.exact
        name = self.rounded(base, scope)
        if exponent.is_Rational and exponent.q == 2:
            return f"sqrt({name})" + (f" ** {exponent.p}" if exponent.p != 1 else ""), False
        return f"{name} ** {self.rounded(exponent, scope)}", False

    def piecewise(self, expression: Piecewise, scope: _Scope) -> str:
        code = ""
        for value, condition in expression.args:
            branch = _Scope(scope)
            function = self.define(branch, [], self.name(value, branch))
            code += f"{function}() if {self.name(condition, scope)} else "
        return code + "NAN"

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
        marks = ", ".join(self.name(mark, scope) for mark in node.landmarks)
        rule = "add_up" if node.discrete else "integrate"
        more = self.skew_normal(node, scope) if type(node) is LogIntegral else ""
        call = f"{rule}({integrand}, {limits}, [{marks}]{more})"
        return f"mean_of({call})" if isinstance(node, Average) else f"{call}[0]"

    def skew_normal(self, node: Bound, scope: _Scope) -> str:
        """The shortcut argument of `integrate`, for a normal curve times a normal mass."""
        x, terms = node.variable, Add.make_args(node.log_weight)
        steep = [term for term in terms if _degree(term, x) > 2]
        if len(steep) != 1 or not isinstance(steep[0], LogMass):
            return ""
        mass = steep[0].args[0]
        if not isinstance(mass, NormalMass) or any(_degree(end, x) > 1 for end in mass.args):
            return ""
        inner, name = _Scope(scope, frozenset([x])), self.fresh()
        inner.terms[x] = _Term(name, False)
        parts = Add(*(term for term in terms if term not in steep)), *mass.args
        results = ", ".join(self.rounded(part, inner) for part in parts)
        return f", skew_normal({self.define(inner, [name], results)})"

    def curve(self, node: Tabulated, scope: _Scope) -> str:
        formula, x, order = node.args
        held = sorted(node.free_symbols, key=str)
        function = self.constant(compile_formula(formula, (x, *held)))
        names = "".join(f", {self.name(symbol, scope)}" for symbol in held)
        return f"curve({function}, {bool(x.is_positive)}, {order != 0}{names})"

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


@lru_cache(maxsize=512)
def compile_formula(formula: Basic, symbols: tuple[Symbol, ...]) -> Callable[..., Real]:
    """A function of `symbols`, each an `mpq` or an `mpfr`, to be called within an `attempt`."""
    writer = _Writer()
    body = _Scope(None, frozenset(symbols))
    body.terms = {symbol: _Term(writer.fresh(), True) for symbol in symbols}
    arguments = [term.name for term in body.terms.values()]
    result = writer.name(formula, body)
    module = body.parent = _Scope(None)
    name = writer.define(body, arguments, result)
    exec(compile("\n".join(module.lines), "<symcep formula>", "exec"), writer.namespace)
    function: Callable[..., Real] = writer.namespace[name]
    return function


@lru_cache(maxsize=512)
def nesting(formula: Basic) -> int:
    """How many integrals deep the formula goes."""
    inner = max(map(nesting, formula.args), default=0) if formula.has(Bound) else 0
    return inner + int(isinstance(formula, Bound) and not formula.discrete)

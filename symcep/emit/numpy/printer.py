"""A stable formula as a graph of Python operations, with what the variable leaves alone apart."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import TypeAlias

import sympy
from sympy import Add, Basic, Expr, Mul, Rational, S, Symbol

from symcep.emit.numpy.code import Binding, Code, call, operation
from symcep.emit.numpy.stable import nodes as stable_nodes
from symcep.symbolic import nodes
from symcep.symbolic.algebra import holds

# Makes the call for an integral or an `Applied`, given the condition under which it is needed.
Outsider: TypeAlias = Callable[["Printer", Expr, Code | None], Code]

_SAME_NAMES = "log sign floor sinh cosh tanh asinh acosh atanh sin cos tan asin acos atan"
# The runtime's name for each function, and roughly its nanoseconds per value.
_FUNCTIONS: dict[Basic, tuple[str, float]] = {
    **{getattr(sympy, name): (name, 0.6) for name in _SAME_NAMES.split()},
    sympy.atan2: ("atan2", 2),
    sympy.Abs: ("abs", 0.2),
    sympy.ceiling: ("ceil", 0.2),
    nodes.LogGamma: ("log_gamma", 10),
    stable_nodes.Log1p: ("log1p", 0.6),
    stable_nodes.Expm1: ("expm1", 0.6),
    stable_nodes.Deviance: ("deviance", 1),
    stable_nodes.LogRatio: ("log_ratio", 2),
    stable_nodes.LogRising: ("log_rising", 20),
    stable_nodes.LogPoisson: ("log_poisson", 15),
    stable_nodes.StirlingRemainder: ("stirling_remainder", 3),
}
_OF_LOGS = {sympy.exp: "exp", nodes.LogAddExp: "log_add_exp", nodes.LogDiffExp: "log_diff_exp"}
_FOLDED = {sympy.Max: "maximum", sympy.Min: "minimum", sympy.And: "both", sympy.Or: "either"}
_RECIPROCALS = {
    sympy.cot: sympy.tan,
    sympy.sec: sympy.cos,
    sympy.csc: sympy.sin,
    sympy.coth: sympy.tanh,
    sympy.sech: sympy.cosh,
    sympy.csch: sympy.sinh,
}
_LAWS = {
    nodes.NormalMass: ("normal", 16),
    nodes.StudentMass: ("student", 110),
    nodes.GammaMass: ("gamma", 70),
    nodes.BetaMass: ("beta", 150),
}
_CONSTANTS = {
    S.Pi: "xp.pi",
    S.Infinity: "xp.inf",
    S.NaN: "xp.nan",
    S.ComplexInfinity: "xp.nan",
    S.ImaginaryUnit: "xp.nan",
    S.true: "xp.number(1)",
    S.false: "xp.number(0)",
}
_EXACT_IN_A_DOUBLE = 2**53


class Printer:
    """Prints formulas in the given symbols, of which `variable` is the one that varies."""

    def __init__(self, names: Mapping[Symbol, str], variable: Symbol, outsider: Outsider) -> None:
        self._names, self._variable, self._outsider = names, variable, outsider
        self._condition: Code | None = None

    def log_terms(self, total: Expr) -> list[Code]:
        """The terms of a log: first the sum of those that do not vary, then each of the others."""
        constant, varying = self._by_variable(total)
        terms = [
            self._log_term(moving) if times == 1 else self._signed(*self._product(times, moving))
            for times, moving in varying
        ]
        if constant:
            parts = [self._log_term(term) for term in constant]
            terms.insert(0, _checked_sum("subtotal", parts, "constant"))
        return terms or [Code("0")]

    def logarithm(self, total: Expr) -> Code:
        """A log, as a sum that watches for cancellation."""
        return _checked_sum("total", self.log_terms(total), "log_value")

    def _inner_logarithm(self, total: Expr) -> Code:
        return _checked_sum("subtotal", self.log_terms(total), "log_value")

    def quantity(self, formula: Expr) -> Code:
        """A value that is wanted to relative precision, as a sum that watches for cancellation."""
        if formula.is_Piecewise:
            return self._piecewise(formula, self.quantity)
        factors = formula.args if formula.is_Mul else ()
        if sums := [factor for factor in factors if self._is_checked(factor)]:
            others = Mul(*(factor for factor in factors if factor != sums[0]))
            parts = [self.quantity(others), self.quantity(sums[0])]
            return operation("{} * {}", parts, Binding.PRODUCT, "product")
        if not self._is_checked(formula):
            return self.value(formula)
        terms = [self.quantity(term) for term in sorted(formula.args, key=sympy.default_sort_key)]
        # More digits would do nothing for an integral's relative error.
        return call("xp.total" if formula.has(nodes.Bound) else "xp.relative_total", terms, "value")

    def _is_checked(self, factor: Expr) -> bool:
        """Whether rounded terms that vary may cancel in it."""
        rounded = factor.is_Add and not all(t.as_coeff_Mul()[1].is_Atom for t in factor.args)
        mixed = factor.is_Piecewise or (rounded and not factor.is_nonnegative)
        return bool(mixed) and holds(factor, self._variable)

    def _log_term(self, term: Expr) -> Code:
        return (
            self._piecewise(term, self._inner_logarithm) if term.is_Piecewise else self.value(term)
        )

    def _by_variable(self, total: Expr) -> tuple[list[Expr], list[tuple[Expr, Expr]]]:
        """The constant terms, and the others as (coefficient, what varies), like ones joined."""
        constant, varying = [], defaultdict(list)
        for term in sorted(Add.make_args(total), key=sympy.default_sort_key):
            if not holds(term, self._variable):
                constant += [term] if term != 0 else []
                continue
            factors = Mul.make_args(term)
            moving = Mul(*(factor for factor in factors if holds(factor, self._variable)))
            varying[moving].append(Mul(*(f for f in factors if not holds(f, self._variable))))
        return constant, [(Add(*times), moving) for moving, times in varying.items()]

    def value(self, formula: Basic) -> Code:
        if formula in _CONSTANTS:
            return Code(_CONSTANTS[formula])
        if formula.is_Symbol:
            if formula not in self._names:
                raise ValueError(f"the formula holds {formula}, which is not one of its arguments")
            return Code(self._names[formula], varies=formula == self._variable)
        if formula is S.NegativeInfinity:
            return self._signed(True, Code("xp.inf"))
        if formula.is_Number:
            return self._number(Rational(formula))
        if formula.is_NumberSymbol:
            return self._number(Rational(formula.evalf(40)))
        if formula.is_Add:
            return self._sum(formula)
        if formula.is_Mul or (formula.is_Pow and formula.exp.is_negative):
            constant, varying = self._by_variable(formula)
            return self._signed(
                *(self._product(*varying[0]) if varying else self._fraction(*constant))
            )
        if formula.is_Pow:
            return self._power(*formula.args)
        if formula.is_Relational:
            sides = [self.value(side) for side in formula.args]
            return operation(f"{{}} {formula.rel_op} {{}}", sides, Binding.COMPARISON, "holds")
        if isinstance(formula, sympy.Piecewise):
            return self._piecewise(formula, self.value)
        if isinstance(formula, nodes.Bound | stable_nodes.Applied):
            return self._outsider(self, formula, self._condition)
        return self._function(formula)

    def _function(self, formula: Basic) -> Code:
        kind, arguments = formula.func, formula.args
        if kind in _OF_LOGS:
            name = _OF_LOGS[kind]
            work = 0.6 if kind is sympy.exp else 2.5
            return call(f"xp.{name}", [self._inner_logarithm(x) for x in arguments], name, work)
        if kind in (nodes.LogMass, stable_nodes.LogMills):
            return self._mass(arguments[0], "log_tail" if kind is nodes.LogMass else "log_mills")
        if kind is stable_nodes.Deviance and isinstance(arguments[0], sympy.exp):
            return call("xp.exp_excess", [self.value(arguments[0].args[0])], "deviance", 2)
        if kind is stable_nodes.FirstValue:
            return self._first_value(*arguments)
        if kind is sympy.log and self._may_cancel(arguments[0]):
            checked = call("xp.relative_total", self.log_terms(arguments[0]), "total")
            return call("xp.log", [checked], "log_term")
        if kind is sympy.ITE:
            return self.value(formula.to_nnf())
        parts = [self.value(argument) for argument in arguments]
        if kind in _FOLDED:
            name = _FOLDED[kind]
            parts = [self.value(x) for x in sorted(arguments, key=sympy.default_sort_key)]
            return reduce(lambda a, b: call(f"xp.{name}", [a, b], name, 0.2), parts)
        if kind in _RECIPROCALS:
            return self.value(sympy.Pow(_RECIPROCALS[kind](*arguments), -1))
        if kind is sympy.Not:
            return call("xp.negate", parts, "fails")
        if kind is sympy.polygamma:
            return call("xp.polygamma", parts, "polygamma", 10)
        if kind not in _FUNCTIONS:
            raise ValueError(f"there is no NumPy form for the function {kind.__name__}")
        name, work = _FUNCTIONS[kind]
        return call(f"xp.{name}", parts, f"{name}_term", work)

    def _may_cancel(self, total: Expr) -> bool:
        """Whether rounded terms of both signs are added. At a node, a zero is harmless."""
        rounded = [term for term in Add.make_args(total) if not term.as_coeff_Mul()[1].is_Atom]
        mixed = not all(term.is_nonnegative for term in Add.make_args(total))
        return len(rounded) > 1 and mixed and not self._variable.name.startswith("~")

    def _mass(self, mass: nodes.Mass, method: str) -> Code:
        law, work = _LAWS[type(mass)]
        if mass.lower == mass.start or mass.upper is S.Infinity:
            ends = (-1, mass.upper) if mass.lower == mass.start else (1, mass.lower)
        else:
            method, ends, work = "log_between", (mass.lower, mass.upper), 4 * work
        parts = [self.value(S(argument)) for argument in (*ends, *mass.shapes)]
        return call(f"xp.{law}.{method}", parts, method, work)

    def _piecewise(self, formula: Expr, branch: Callable[[Expr], Code]) -> Code:
        """Nested choices. Every branch is computed, but an integral only where it is chosen."""
        outer = remaining = self._condition
        cases = []
        for value, case in formula.args:
            test = None if case is S.true else self.value(case)
            self._condition = _both(remaining, test)
            cases.append((test, branch(value)))
            remaining = _both(remaining, test and call("xp.negate", [test], "fails"))
        self._condition = outer
        result = Code("xp.nan")
        for test, code in reversed(cases):
            result = code if test is None else call("xp.where", [test, code, result], "chosen", 1)
        return result

    def _first_value(self, first: Expr, second: Expr, case: Basic) -> Code:
        outer, tried = self._condition, self.value(first)
        succeeded = operation("{} > -xp.inf", [tried], Binding.COMPARISON, "succeeded")
        failed = call(
            "xp.both", [call("xp.negate", [succeeded], "fails"), self.value(case)], "failed"
        )
        self._condition = _both(outer, failed)
        instead = self.value(second)
        self._condition = outer
        return call("xp.where", [failed, instead, tried], "chosen", 1)

    def _number(self, number: Rational) -> Code:
        if number < 0:
            positive = self._number(-number)
            if positive.parts:
                return self._signed(True, positive)
            return Code(f"-{positive.template}", binding=Binding.SIGNED)
        if number.is_Integer:
            if number <= _EXACT_IN_A_DOUBLE:
                return Code(str(number))
            head, tail = divmod(number.p, _EXACT_IN_A_DOUBLE)
            parts = [self._number(Rational(head)), Code("xp.number(2**53)"), Code(str(tail))]
            scaled = operation("{} * {}", parts[:2], Binding.PRODUCT, "number")
            return operation("{} + {}", [scaled, parts[2]], Binding.SUM, "number")
        if 1024 % number.q == 0 and number.p < 10**6:
            return Code(repr(number.p / number.q))
        top = call("xp.number", [self._number(Rational(number.p))], "number", 0)
        return operation(
            "{} / {}", [top, self._number(Rational(number.q))], Binding.PRODUCT, "number"
        )

    def _signed(self, negative: bool, code: Code) -> Code:
        if not negative:
            return code
        if code.binding is Binding.PRODUCT:
            first, second = code.parts
            return operation(
                code.template,
                [self._signed(True, first), second],
                code.binding,
                code.label,
                code.work,
            )
        if not code.parts and code.template[0].isdigit():
            return Code(f"-{code.template}", binding=Binding.SIGNED)
        return operation("-{}", [code], Binding.SIGNED, f"minus_{code.label}", 0.1)

    def _sum(self, total: Expr) -> Code:
        added = [term for term in total.args if term.is_Symbol and term != self._variable]
        if len(added) == 2 and any((-term).is_Symbol for term in total.args):
            # Close numbers subtract exactly: (n − x) + b keeps digits of b that (n + b) − x loses.
            larger, smaller = (kind(*added, evaluate=False) for kind in (sympy.Max, sympy.Min))
            parts = [self._sum(total - Add(*added) + larger), self.value(smaller)]
            return operation("{} + {}", parts, Binding.SUM, "total")
        constant, varying = self._by_variable(total)
        if varying:
            signed = [self._product(*term) for term in varying]
            if constant:
                signed.insert(0, self._fraction(Add(*constant)))
        else:
            signed = [self._fraction(term) for term in constant]
            # Numbers go last, unless nothing else is added.
            signed.sort(key=lambda pair: not pair[1].parts and pair[1].template[0].isdigit())
        signed.sort(key=lambda pair: pair[0])
        result = self._signed(*signed[0])
        for negative, code in signed[1:]:
            template = "{} - {}" if negative else "{} + {}"
            result = operation(template, [result, code], Binding.SUM, "total")
        return result

    def _product(self, times: Expr, moving: Expr) -> tuple[bool, Code]:
        """(whether to negate it, the code) for a constant times what varies."""
        if times in (1, -1):
            return times == -1, self._quotient([], Mul.make_args(moving))
        return False, self._quotient([self.value(times)], Mul.make_args(moving))

    def _fraction(self, product: Expr) -> tuple[bool, Code]:
        """(whether to negate it, the code) for a constant."""
        number, rest = product.as_coeff_Mul(rational=True)
        if rest == 1:
            return bool(number < 0), self._number(abs(number))
        above = [self._number(Rational(abs(number.p)))] if abs(number.p) != 1 else []
        below = [self._number(Rational(number.q))] if number.q != 1 else []
        return bool(number < 0), self._quotient(above, Mul.make_args(rest), below)

    def _quotient(
        self, above: list[Code], factors: Sequence[Expr], below: Sequence[Code] = ()
    ) -> Code:
        below = list(below)
        for factor in sorted(factors, key=sympy.default_sort_key):
            if factor.is_Pow and factor.exp.is_negative:
                below.append(self._power(factor.base, -factor.exp))
            elif factor == sympy.exp(-self._variable) and self._variable.name.startswith("~"):
                # An integrand has exp(u) at hand, and dividing is quicker than a second exp.
                below.append(self.value(1 / factor))
            else:
                above.append(self.value(factor))

        def multiplied(parts: list[Code]) -> Code:
            return reduce(
                lambda a, b: operation("{} * {}", [a, b], Binding.PRODUCT, "product"), parts
            )

        top = multiplied(above or [Code("1")])
        if not below:
            return top
        return operation("{} / {}", [top, multiplied(below)], Binding.PRODUCT, "ratio", 0.3)

    def _power(self, base: Expr, exponent: Expr) -> Code:
        code = self.value(base)
        if exponent == 1:
            return code
        if exponent == 2:
            return call("xp.square", [code], "square", 0.2)
        if exponent == S.Half:
            return call("xp.sqrt", [code], "root", 0.9)
        return call("xp.power", [code, self.value(exponent)], "power", 2)


def _checked_sum(function: str, terms: list[Code], label: str) -> Code:
    return terms[0] if len(terms) == 1 else call(f"xp.{function}", terms, label, 0.3 * len(terms))


def _both(a: Code | None, b: Code | None) -> Code | None:
    return call("xp.both", [a, b], "both", 0.1) if a and b else a or b

"""A stable formula as a graph of Python operations."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import TypeAlias

import sympy
from sympy import Add, Basic, Expr, Mul, Rational, S, Symbol, default_sort_key

from symcep.emit.numpy.code import LOOP_VARIABLE, Binding, Expression, call, operation, reachable
from symcep.emit.numpy.stable import nodes as stable_nodes
from symcep.runtime import Work
from symcep.symbolic import nodes
from symcep.symbolic.algebra import holds
from symcep.symbolic.products import Large, released

# Makes the call for an integral or an inner formula, given the condition under which it is needed.
HelperCall: TypeAlias = Callable[["NumPyPrinter", Expr, Expression | None], Expression]
# Whether to negate it, and the code.
_Signed: TypeAlias = tuple[bool, Expression]

_SAME_NAMES = "log sign floor sinh cosh tanh asinh acosh atanh sin cos tan asin acos atan atan2"
_ELEMENTARY = {
    **{getattr(sympy, name): name for name in _SAME_NAMES.split()},
    sympy.Abs: "abs",
    sympy.ceiling: "ceil",
    sympy.Not: "negate",
    stable_nodes.Log1p: "log1p",
    stable_nodes.Expm1: "expm1",
    stable_nodes.Deviance: "deviance",
    stable_nodes.LogRatio: "log_ratio",
}
_PARTS_OF_GAMMA_FUNCTIONS = {
    stable_nodes.LogRising: "log_rising",
    stable_nodes.LogPoisson: "log_poisson",
    stable_nodes.StirlingRemainder: "stirling_remainder",
}
_LIKE_DISTRIBUTION_FUNCTIONS = {
    stable_nodes.MeanExcess: "normal.mean_excess",
    stable_nodes.LogChiNormal: "log_chi_normal",
    stable_nodes.ChiNormalMean: "chi_normal_mean",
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
_CONSTANTS = {
    stable_nodes.LANDMARK: LOOP_VARIABLE,
    S.Pi: "xp.pi",
    S.Infinity: "xp.inf",
    S.NaN: "xp.nan",
    S.ComplexInfinity: "xp.nan",
    S.ImaginaryUnit: "xp.nan",
    S.true: "xp.number(1)",
    S.false: "xp.number(0)",
}
_EXACT_IN_A_DOUBLE = 2**53


class NumPyPrinter:
    """Prints formulas in the given symbols, of which `variable` is the one that varies.

    Args:
        abbreviations: Names for parts of formulas, as in the document.
        at_nodes: Whether the variable is one of integration, where a term that is 0 is harmless.
    """

    def __init__(
        self,
        names: Mapping[Symbol, str],
        variable: Symbol,
        helper_call: HelperCall,
        abbreviations: Mapping[Expr, str],
        at_nodes: bool = False,
    ) -> None:
        self._names, self.variable, self._helper_call = names, variable, helper_call
        self._abbreviations, self._at_nodes = abbreviations, at_nodes
        self._condition: Expression | None = None

    def log_terms(self, total: Expr, label: str = "") -> list[Expression]:
        """The terms of a log: first the sum of those that do not vary, then each of the others.

        Args:
            label: What to call that sum.
        """
        constant, varying = self._by_variable(total)
        terms = [self._log_term(moving, times) for times, moving in varying]
        if constant:
            first = _checked_sum("subtotal", [self._log_term(term) for term in constant])
            long = len(constant) > 1 or any(c.work > Work.ELEMENTARY for c in reachable(first))
            terms.insert(0, first.named(label) if label and long else first)
        return terms or [Expression("0")]

    def logarithm(self, total: Expr) -> Expression:
        """A log, as a sum that watches for cancellation."""
        return _checked_sum("total", self.log_terms(total, "log_constant"))

    def _inner_logarithm(self, total: Expr) -> Expression:
        return _checked_sum("subtotal", self.log_terms(total))

    def _log_term(self, term: Expr, times: Expr = S.One) -> Expression:
        if times == 1 and term.is_Piecewise:
            return self._piecewise(term, self._inner_logarithm)
        return _signed(*self._product([*Mul.make_args(times), *Mul.make_args(term)]))

    def quantity(self, formula: Expr) -> Expression:
        """A value that is wanted to relative precision, as a sum that watches for cancellation."""
        if isinstance(formula, sympy.Piecewise | stable_nodes.BySign):
            return self._piecewise(formula, self.quantity)
        if formula.is_Mul and formula not in self._abbreviations:
            return _signed(*self._product(formula.args, self.quantity))
        rounded = formula.is_Add and not all(t.as_coeff_Mul()[1].is_Atom for t in formula.args)
        if not rounded or formula.is_nonnegative or not holds(formula, self.variable):
            return self.value(formula)
        terms = [self.quantity(term) for term in sorted(formula.args, key=default_sort_key)]
        # More digits would do nothing for an integral's relative error.
        return _checked_sum("total" if formula.has(nodes.Bound) else "relative_total", terms)

    def _by_variable(self, total: Expr) -> tuple[list[Expr], list[tuple[Expr, Expr]]]:
        """The constant terms, and the others as (coefficient, what varies), like ones joined."""
        constant, varying = [], defaultdict(list)
        for term in sorted(Add.make_args(total), key=default_sort_key):
            if not holds(term, self.variable):
                constant += [term] if term != 0 else []
                continue
            factors = Mul.make_args(term)
            moving = Mul(*(factor for factor in factors if holds(factor, self.variable)))
            varying[moving].append(Mul(*(f for f in factors if not holds(f, self.variable))))
        return constant, [(Add(*times), moving) for moving, times in varying.items()]

    def value(self, formula: Basic) -> Expression:
        code = self._value(formula)
        return code.named(self._abbreviations[formula]) if formula in self._abbreviations else code

    def _value(self, formula: Basic) -> Expression:
        if formula in _CONSTANTS:
            return Expression(_CONSTANTS[formula])
        if formula.is_Symbol:
            if formula not in self._names:
                raise ValueError(f"the formula holds {formula}, which is not one of its arguments")
            return Expression(self._names[formula], varies=formula == self.variable)
        if formula is S.NegativeInfinity:
            return _signed(True, Expression("xp.inf"))
        if isinstance(formula, Large):
            return _number(formula.value)
        if formula.is_Number or formula.is_NumberSymbol:
            return _number(Rational(formula if formula.is_Number else formula.evalf(40)))
        if formula.is_Add:
            return self._sum(formula)
        if formula.is_Mul or (formula.is_Pow and formula.exp.is_negative):
            return _signed(*self._product(Mul.make_args(formula), whole=formula))
        if formula.is_Pow:
            return _power(self.value(formula.base), formula.exp, self.value)
        if formula.is_Relational:
            left, right = map(self.value, formula.args)
            # Linters want a constant on the right, and take a name in capitals for one.
            if _constancy(left) > _constancy(right):
                formula, left, right = formula.reversed, right, left
            test = operation(Binding.COMPARISON, ("", left), (f" {formula.rel_op} ", right))
            return replace(test, label="case")
        if isinstance(formula, sympy.Piecewise | stable_nodes.BySign):
            return self._piecewise(formula, self.value)
        if isinstance(formula, stable_nodes.Substituted | stable_nodes.InnerFormula):
            return self._helper_call(self, formula, self._condition)
        return self._function(formula)

    def _function(self, formula: Basic) -> Expression:
        kind, arguments = formula.func, formula.args
        named = arguments[0] if kind in (sympy.log, nodes.LogMass) else formula
        if isinstance(named, nodes.Special) and named.row.runtime is None:
            return self._by_definition(named, in_logs=named is not formula)
        if kind in _OF_LOGS:
            label = "log_sum" if kind is nodes.LogAddExp else ""
            return call(f"xp.{_OF_LOGS[kind]}", [*map(self._inner_logarithm, arguments)], label)
        if kind in (nodes.LogMass, stable_nodes.LogMills):
            return self._mass(arguments[0], "log_tail" if kind is nodes.LogMass else "log_mills")
        if kind is stable_nodes.LogInterval:
            mass, width = arguments
            parts = [*map(self.value, (mass.lower, mass.upper, width, *mass.shapes))]
            method = f"xp.{mass.row.runtime}.log_interval"
            return call(method, parts, "log_interval", Work.DISTRIBUTION_FUNCTIONS)
        if kind is stable_nodes.Deviance and isinstance(arguments[0], sympy.exp):
            return call("xp.exp_excess", [self.value(arguments[0].args[0])])
        if kind is stable_nodes.Fallback:
            return self._fallback(*arguments)
        if kind is sympy.log and self._may_cancel(arguments[0]):
            return call("xp.log", [call("xp.relative_total", self.log_terms(arguments[0]))])
        if kind is sympy.ITE:
            return self.value(formula.to_nnf())
        if kind in _FOLDED:
            parts = [self.value(x) for x in sorted(arguments, key=default_sort_key)]
            return reduce(lambda a, b: call(f"xp.{_FOLDED[kind]}", [a, b]), parts)
        if kind in _RECIPROCALS:
            return self.value(sympy.Pow(_RECIPROCALS[kind](*arguments), -1))
        parts = [self.value(argument) for argument in arguments]
        if kind in _ELEMENTARY:
            return call(f"xp.{_ELEMENTARY[kind]}", parts)
        if name := _LIKE_DISTRIBUTION_FUNCTIONS.get(kind):
            return call(f"xp.{name}", parts, name.split(".")[-1], Work.DISTRIBUTION_FUNCTIONS)
        name = nodes.TABLE[kind].runtime if kind in nodes.TABLE else None
        if not (name := name or _PARTS_OF_GAMMA_FUNCTIONS.get(kind)):
            raise ValueError(f"there is no NumPy form for the function {kind.__name__}")
        return call(f"xp.{name}", parts, name, Work.GAMMA_FUNCTIONS)

    def _by_definition(self, function: nodes.Special, in_logs: bool) -> Expression:
        """A function that the runtime lacks, as a formula in one argument, which is fitted once."""
        places = list(enumerate(function.args))
        place, point = max(places, key=lambda pair: (holds(pair[1], self.variable), pair[0]))
        z = Symbol("~z", real=True)
        held = function.func(*(z if i == place else argument for i, argument in places))
        formula = nodes.by_definition(sympy.log(held, evaluate=False), "runtime")
        inner = stable_nodes.Definition(formula, z, point)
        return self.value(inner if in_logs else sympy.exp(inner))

    def _may_cancel(self, total: Expr) -> bool:
        """Whether rounded terms of both signs are added."""
        rounded = [term for term in Add.make_args(total) if not term.as_coeff_Mul()[1].is_Atom]
        mixed = not all(term.is_nonnegative for term in Add.make_args(total))
        return len(rounded) > 1 and mixed and not self._at_nodes

    def _mass(self, mass: nodes.Mass, method: str) -> Expression:
        if mass.lower == mass.start or mass.upper is S.Infinity:
            ends = (-1, mass.upper) if mass.lower == mass.start else (1, mass.lower)
        else:
            method, ends = "log_between", (mass.lower, mass.upper)
        parts = [self.value(S(argument)) for argument in (*ends, *mass.shapes)]
        return call(f"xp.{mass.row.runtime}.{method}", parts, method, Work.DISTRIBUTION_FUNCTIONS)

    def _piecewise(self, formula: Expr, branch: Callable[[Expr], Expression]) -> Expression:
        """Nested choices. Every branch is computed, but an integral only where it is chosen."""
        outer = remaining = self._condition
        cases, pieces = [], formula.args
        if isinstance(formula, stable_nodes.BySign):
            pieces = (pieces[1], sympy.Ge(pieces[0], 0, evaluate=False)), (pieces[2], S.true)
        for value, case in pieces:
            self._condition = remaining
            test = None if case is S.true else self.value(case)
            self._condition = _both(remaining, test)
            cases.append((test, branch(value)))
            remaining = _both(remaining, test and call("xp.negate", [test]))
        self._condition = outer
        result = Expression("xp.nan")
        for test, code in reversed(cases):
            result = code if test is None else call("xp.where", [test, code, result], "choice")
        return result

    def _fallback(self, first: Expr, second: Expr, case: Basic) -> Expression:
        outer, tried = self._condition, self.value(first).named("first_try")
        found = operation(Binding.COMPARISON, ("", tried), (" > ", Expression("-xp.inf")))
        failed = call("xp.both", [call("xp.negate", [found]), self.value(case)]).named("failed")
        self._condition = _both(outer, failed)
        instead = self.value(second)
        self._condition = outer
        return call("xp.where", [failed, instead, tried], "choice")

    def _sum(self, total: Expr) -> Expression:
        added = [term for term in total.args if term.is_Symbol and term != self.variable]
        if len(added) == 2 and any((-term).is_Symbol for term in total.args):
            # Close numbers subtract exactly: (n − x) + b keeps digits of b that (n + b) − x loses.
            larger, smaller = (kind(*added, evaluate=False) for kind in (sympy.Max, sympy.Min))
            first = self._sum(total - Add(*added) + larger)
            return operation(Binding.SUM, ("", first), (" + ", self.value(smaller)))
        signed: list[_Signed] = []
        for part in self._abbreviations:
            terms = set(part.args) if part.is_Add else set()
            if terms and terms < set(total.args) and all(t.is_nonnegative for t in total.args):
                signed.append((False, self.value(part)))
                total -= part
        constant, varying = self._by_variable(total)
        if varying and len(constant) > 1:
            signed.append((False, self.value(Add(*constant))))
        else:
            # Numbers go last.
            constant.sort(key=lambda term: term.is_Number)
            signed += [self._product(Mul.make_args(term)) for term in constant]
        signed += [self._product([*Mul.make_args(c), *Mul.make_args(x)]) for c, x in varying]
        (negative, first), *others = sorted(signed, key=lambda pair: pair[0])
        later = ((" - " if minus else " + ", code) for minus, code in others)
        return operation(Binding.SUM, ("", _signed(negative, first)), *later)

    def _product(
        self,
        factors: Sequence[Expr],
        factor_above: Callable[[Expr], Expression] | None = None,
        whole: Expr | None = None,
    ) -> _Signed:
        """A fraction, in which constants come first, so that arrays are multiplied least often.

        Args:
            factor_above: How to print a factor of the numerator, if not as a `value`.
            whole: The product, if it is being printed in full, as for its own abbreviation.
        """
        factors = [released(f) if _is_held_number(f) else f for f in factors]
        number = Mul(*(factor for factor in factors if factor.is_Rational))
        powers: list[tuple[Expr, Expr]] = []
        for factor in (factor for factor in factors if not factor.is_Rational):
            base, power = factor.args if factor.is_Pow else (factor, S.One)
            if isinstance(factor, sympy.exp) and 1 / factor in self._abbreviations:
                base, power = 1 / factor, S.NegativeOne
            if base.is_Add and power == 1 and all(t.as_coeff_Mul()[0] < 0 for t in base.args):
                base, number = -base, -number
            powers.append((base, power))
        for part in self._abbreviations:
            if part.is_Mul and part != whole:
                powers = _with_product_as_one(part, powers)
        above, below = ([_number(Rational(n))] * (n != 1) for n in (abs(number.p), number.q))
        powers.sort(key=lambda pair: (holds(Add(*pair), self.variable), default_sort_key(pair[0])))
        for base, power in powers:
            if power.is_negative:
                below.append(_power(self.value(base), -power, self.value))
            else:
                above.append(_power((factor_above or self.value)(base), power, self.value))
        if not powers and not any(code.parts for code in above + below):
            return bool(number < 0), _number(abs(number))
        top, bottom = (
            [(" * " * bool(i), code) for i, code in enumerate(side)]
            for side in (above or [Expression("1")], below)
        )
        quotient = [(" / ", operation(Binding.PRODUCT, *bottom))] if bottom else []
        return bool(number < 0), operation(Binding.PRODUCT, *top, *quotient)


def _is_held_number(factor: Expr) -> bool:
    base, power = factor.as_base_exp()
    return isinstance(base, Large) and power in (1, -1)


def _with_product_as_one(product: Expr, powers: list[tuple[Expr, Expr]]) -> list[tuple[Expr, Expr]]:
    """The (base, exponent) pairs, with a power of the product in place of its factors."""
    own, held = dict(factor.as_base_exp() for factor in product.args), dict(powers)
    ratios = {held[base] / power if base in held else S.Zero for base, power in own.items()}
    ratio = ratios.pop()
    if ratios or ratio == 0 or len(held) < len(powers):
        return powers
    if not (ratio.is_Integer or all(base.is_positive for base in own)):
        return powers
    return [(product, ratio), *(pair for pair in powers if pair[0] not in own)]


def _power(base: Expression, exponent: Expr, value: Callable[[Expr], Expression]) -> Expression:
    if exponent == 1:
        return base
    if exponent == S.Half:
        return call("xp.sqrt", [base])
    if exponent.is_Integer and exponent <= 64:
        return operation(Binding.POWER, ("", base), ("**", Expression(str(exponent))))
    return call("xp.power", [base, value(exponent)])


def _number(number: Rational) -> Expression:
    """A number that keeps its digits in extended precision too."""
    if number < 0:
        return _signed(True, _number(-number))
    if number.is_Integer:
        if number <= _EXACT_IN_A_DOUBLE:
            return Expression(str(number))
        # Extended numbers hold about 106 bits, and doubles overflow and hand over to them.
        if (shift := number.p.bit_length() - 106) > 0:
            scale = call("xp.power", [Expression("2.0"), Expression(str(shift))])
            digits = _number(Rational(number.p >> shift))
            return operation(Binding.PRODUCT, ("", digits), (" * ", scale))
        head, tail = (_number(Rational(part)) for part in divmod(number.p, _EXACT_IN_A_DOUBLE))
        scaled = operation(Binding.PRODUCT, ("", head), (" * ", Expression("xp.number(2**53)")))
        return operation(Binding.SUM, ("", scaled), (" + ", tail))
    if 1024 % number.q == 0 and number.p < 10**6:
        return Expression(repr(number.p / number.q))
    top = call("xp.number", [_number(Rational(number.p))])
    return operation(Binding.PRODUCT, ("", top), (" / ", _number(Rational(number.q))))


def _signed(negative: bool, code: Expression) -> Expression:
    if not negative:
        return code
    if code.binding is Binding.PRODUCT and not code.always_named:
        return replace(code, parts=(_signed(True, code.parts[0]), *code.parts[1:]))
    return operation(Binding.SIGNED, ("-", code))


def _constancy(code: Expression) -> int:
    if code.closing or code.always_named:
        return int(code.label.isupper())
    if code.parts:
        return min(map(_constancy, code.parts))
    return 2 if code.opening[0].isdigit() else int(code.opening.isupper())


def _checked_sum(function: str, terms: list[Expression]) -> Expression:
    return terms[0] if len(terms) == 1 else call(f"xp.{function}", terms)


def _both(a: Expression | None, b: Expression | None) -> Expression | None:
    return call("xp.both", [a, b], "needed") if a and b else a or b

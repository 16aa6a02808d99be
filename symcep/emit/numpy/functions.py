"""The source of a `Kernel`: one function for its formula, and one for each integrand in it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from sympy import Basic, Expr, Piecewise, Pow, Symbol, exp, expand_mul, sstr, sympify

from symcep.emit.numpy.code import (
    LOOP_VARIABLE,
    Binding,
    Expression,
    Names,
    call,
    identifier,
    listed,
    operation,
    reachable,
)
from symcep.emit.numpy.layout import staged_function
from symcep.emit.numpy.printer import NumPyPrinter
from symcep.emit.numpy.stable import (
    ExactInnerFormula,
    InnerFormula,
    Substituted,
    has_narrow_features,
    stable,
)
from symcep.emit.numpy.stable.nodes import Definition
from symcep.emit.source import LINE_LENGTH, prose
from symcep.runtime import Work
from symcep.symbolic.algebra import holds, symbols_of
from symcep.symbolic.nodes import Average, Bound


def kernel_source(
    name: str,
    formula: Basic,
    arguments: Sequence[Symbol],
    *,
    logarithm: bool = True,
    shared: dict[str, str] | None = None,
    abbreviations: Mapping[Expr, str] | None = None,
) -> str:
    """Source that defines `name` as a `Kernel` for the formula, and helpers called `name_…`.

    Its other names are those that `symcep.runtime` exports.

    Args:
        name: It must start with an underscore, which no local name does.
        arguments: In the order of the call. The first is the one that varies most.
        logarithm: Whether the formula is a log. A relation is not, and gives 1 or 0.
        shared: The same dictionary for all of a module's formulas, which then share their helpers.
        abbreviations: Names for parts of the formula.
    """
    writer = _Writer(name, {} if shared is None else shared, abbreviations or {}, arguments)
    writer.kernel(name, sympify(formula), arguments, logarithm)
    return "\n\n\n".join(writer.definitions)


def list_source(name: str, formulas: Sequence[Expr], arguments: Sequence[Symbol]) -> str:
    """Source that defines `name` as a staged function of hints, which need no `Kernel`."""
    writer, (variable, *fixed) = _Writer(name, {}, {}, arguments), arguments
    forms = [stable(formula, variable, logarithm=False) for formula in formulas]
    writer.function(name, "", fixed, variable, lambda printer: listed([*map(printer.value, forms)]))
    return "\n\n\n".join(writer.definitions)


def by_name(part: Expr, symbols: Iterable[Symbol]) -> Expr:
    """The part in those of the symbols that have the names of its own, whatever they assume."""
    named = {symbol.name: symbol for symbol in symbols}
    return part.xreplace({s: named.get(s.name, s) for s in part.free_symbols})


def _has_infinite_branch(formula: Basic) -> bool:
    """Whether the formula says that it is infinite somewhere, and cannot overflow elsewhere."""
    branches = [value for part in formula.atoms(Piecewise) for value, _ in part.args]
    tame = not formula.has(exp) and all(power.exp.is_Number for power in formula.atoms(Pow))
    return any(value.is_infinite for value in branches) and tame


def _is_shared(node: Bound, variable: Symbol) -> bool:
    """Whether the totals inside an integral are the same for all values of the outer variable."""
    inner = [x for x in node.log_weight.atoms(InnerFormula) if x.has(Bound)]
    moving = [x for x in inner if holds(x, node.variable)]
    plain = not (node.discrete or isinstance(node, Average))
    return plain and bool(moving) and not any(holds(x, variable) for x in moving)


class _Defined(NamedTuple):
    """A definition's name, and the costliest thing that it does for each value."""

    name: str
    work: Work


class _Writer:
    """Collects the definitions, each after those that it uses."""

    def __init__(
        self,
        prefix: str,
        shared: dict[str, str],
        abbreviations: Mapping[Expr, str],
        arguments: Sequence[Symbol],
    ) -> None:
        self.definitions: list[str] = []
        self._prefix, self._roles, self._shared = prefix, Names(), shared
        self._written: dict[tuple[str, Basic, tuple[Symbol, ...]], _Defined] = {}
        self._order = list(arguments)
        # What the variables of integration, and the parts that have names, are called.
        self._variables: dict[Symbol, str] = {}
        self._abbreviations = dict(abbreviations)

    def kernel(
        self, name: str, formula: Basic, arguments: Sequence[Symbol], logarithm: bool
    ) -> _Defined:
        """Define a compiled formula."""
        variable, *fixed = arguments or [Symbol("unused")]
        self._order += [symbol for symbol in arguments if symbol not in self._order]
        body = stable(formula, variable, logarithm=logarithm)

        def result(printer: NumPyPrinter) -> Expression:
            if logarithm:
                return printer.logarithm(body)
            if isinstance(body, Expr):
                return printer.quantity(body)
            return call("xp.where", [printer.value(body), Expression("1"), Expression("0")])

        function, work = self.function(f"{name}_formula", "", fixed, variable, result)
        sums = (node for node in formula.atoms(Bound) if node.discrete)
        traits = {
            "infinite=True": logarithm and _has_infinite_branch(formula),
            "inner=True": name != self._prefix,
            "logarithm=False": not logarithm,
            "smooth=False": logarithm and any(holds(s.upper - s.lower, variable) for s in sums),
        }
        options = [function, f"work=Work.{work.name}", *filter(traits.get, traits)]
        line = f"{name} = Kernel({', '.join(options)})"
        if len(line) > LINE_LENGTH:
            line = "\n".join([f"{name} = Kernel(", *(f"    {option}," for option in options), ")"])
        if name != self._prefix:
            return _Defined(self._define(name, line), work)
        self.definitions.append(line)
        return _Defined(name, work)

    def _define(self, name: str, source: str) -> str:
        """The name, or that of an earlier definition which differs in nothing else."""
        first = self._shared.setdefault(re.sub(r"[\s,]", "", source.replace(name, "", 1)), name)
        if first == name:
            self.definitions.append(source)
        return first

    def function(
        self,
        name: str,
        summary: str,
        fixed: Sequence[Symbol],
        variable: Symbol,
        result: Callable[[NumPyPrinter], Expression],
    ) -> _Defined:
        names = Names()
        local = {s: names.symbol(self._variables.get(s, s.name)) for s in (*fixed, variable)}
        parts = {by_name(part, local): name for part, name in self._abbreviations.items()}
        # The stable forms may have multiplied a part out.
        parts = {expand_mul(part): name for part, name in parts.items()} | parts
        printer = NumPyPrinter(
            local, variable, self._helper_call, parts, variable in self._variables
        )
        code = result(printer)
        parameters = [local[symbol] for symbol in fixed]
        source = staged_function(name, summary, parameters, local[variable], code, names)
        work = max((part.work for part in reachable(code) if part.varies), default=Work.ELEMENTARY)
        return _Defined(self._define(name, source), work)

    def _helper(
        self, role: str, formula: Basic, fixed: list[Symbol], write: Callable[[str], _Defined]
    ) -> _Defined:
        """A helper, which is written when it is first asked for."""
        key = role, formula, tuple(fixed)
        if key not in self._written:
            self._written[key] = write(f"{self._prefix}_{self._roles.role(role)}")
        return self._written[key]

    def _in_order(self, *formulas: Expr, without: Symbol) -> list[Symbol]:
        symbols = [symbol for symbol in symbols_of(*formulas) if symbol != without]
        known = [symbol for symbol in self._order if symbol in symbols]
        return known + [symbol for symbol in symbols if symbol not in known]

    def _helper_call(
        self, printer: NumPyPrinter, node: Expr, condition: Expression | None
    ) -> Expression:
        if isinstance(node, Substituted):
            return self._integral(printer, node, condition)
        assert isinstance(node, InnerFormula)
        formula, variable, point = node.args
        fixed = self._in_order(formula, without=variable)
        role = f"given_{identifier(variable.name)}" if holds(formula, variable) else "constant"
        name, work = self._helper(
            role, formula, fixed, lambda name: self.kernel(name, formula, [variable, *fixed], True)
        )
        parts = [Expression("xp"), *map(printer.value, (point, *fixed))]
        method = {ExactInnerFormula: "exactly", Definition: "closely"}.get(type(node), "inside")
        # A plain integral that leaves out the outer variable is soon interpolated.
        if work is Work.INTEGRAL and self._order[0] not in fixed:
            work = Work.DISTRIBUTION_FUNCTIONS
        label = "inner_value" if holds(formula, variable) else "inner_constant"
        return call(f"{name}.{method}", parts, label, max(work, Work.GAMMA_FUNCTIONS))

    def _integral(
        self, printer: NumPyPrinter, substituted: Substituted, condition: Expression | None
    ) -> Expression:
        node, old, _, inverse, unmapped = substituted.args
        u, average = node.variable, isinstance(node, Average)
        fixed = self._in_order(*node.args[:-4], without=u)
        outer, change = self._abbreviations, self._change_of_variable(substituted, fixed)
        self._abbreviations = self._in_new_variable(substituted)
        noun = "summand" if node.discrete else "integrand"

        def weight(name: str) -> _Defined:
            def terms(inner: NumPyPrinter) -> Expression:
                return listed(inner.log_terms(node.log_weight, "log_constant"))

            summary = f"The terms of the log of the {'weight' if average else noun}."
            return self.function(name, f"{summary}\n\n    {change}\n    ", fixed, u, terms)

        def value(name: str) -> _Defined:
            summary = f"What is averaged over {identifier(old.name)}."
            return self.function(name, summary, fixed, u, lambda inner: inner.value(node.args[0]))

        helpers = [self._helper("averaged", node.args[0], fixed, value)] if average else []
        role = f"{'weight' if average else noun}_in_{identifier(old.name)}"
        helpers.append(self._helper(role, node.log_weight, fixed, weight))
        self._abbreviations = outer
        breakpoints = [printer.value(point) for point in dict.fromkeys(node.landmarks)]
        if unmapped:
            landmarks = listed([printer.value(point) for point in unmapped]).named("landmarks")
            loop = ("", printer.value(inverse)), (f" for {LOOP_VARIABLE} in ", landmarks)
            breakpoints.append(
                operation(Binding.SIGNED, ("*", operation(Binding.COMPARISON, *loop)))
            )
        parts = [
            *(Expression(name) for name, _ in helpers),
            listed([printer.value(symbol) for symbol in fixed]),
            listed(breakpoints).named("breakpoints"),
        ]
        inner = max(work for _, work in helpers)
        options = {
            "count": printer.value(node.upper + 1) if node.discrete else None,
            "where": condition,
            "spiky": Expression("True") if has_narrow_features(node) else None,
            "work": Expression(f"Work.{inner.name}") if node.log_weight.has(Bound) else None,
            "shared": Expression("True") if _is_shared(node, printer.variable) else None,
        }
        if inner >= Work.INTEGRAL:
            work = Work.NESTED_INTEGRALS
        elif inner >= (Work.GAMMA_FUNCTIONS if node.discrete else Work.DISTRIBUTION_FUNCTIONS):
            # A sum has several times as many terms as an integral has nodes.
            work = Work.INTEGRAL_OF_DISTRIBUTION_FUNCTIONS
        else:
            work = Work.INTEGRAL
        function = "average" if average else "log_integral"
        given = {keyword: code for keyword, code in options.items() if code is not None}
        return call(f"xp.{function}", parts, function, work, given)

    def _change_of_variable(self, substituted: Substituted, fixed: Sequence[Symbol]) -> str:
        """Name the new variable, and say how it gives the old one."""
        node, old, point = substituted.args[:3]
        u, x = node.variable, identifier(old.name)
        taken = {*self._abbreviations.values(), x}
        taken |= {self._variables.get(symbol, symbol.name) for symbol in (*fixed, *self._order)}
        letters = (name for name in ("ijkl" if node.discrete else "uvws") if name not in taken)
        new = x if point == u else f"log_{x}" if point == exp(u) else next(letters, "step")
        self._variables[u] = new
        names = {s: Symbol(identifier(self._variables.get(s, s.name))) for s in point.free_symbols}
        formula = f"{x} = {sstr(point.xreplace(names))}"
        if node.discrete:
            return prose(f"{formula + ', and ' if point != u else ''}{new} runs from 0.", 4)
        return prose(f"{formula}, and {new} runs over the real line. The Jacobian is included.", 4)

    def _in_new_variable(self, substituted: Substituted) -> dict[Expr, str]:
        """The parts that have names, among which the old variable now is."""
        node, old, point = substituted.args[:3]
        parts = {
            by_name(part, [old]).xreplace({old: point}): name
            for part, name in self._abbreviations.items()
        }
        if not node.discrete:
            parts[exp(node.variable)] = f"exp_{self._variables[node.variable]}"
        return parts | {point: identifier(old.name)}

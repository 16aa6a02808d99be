"""The source of a `Kernel`: one function for its formula, and one for each integrand in it."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sympy import Basic, Expr, Piecewise, Pow, S, Symbol, exp, sympify

from symcep.emit.numpy.code import (
    Binding,
    Code,
    Names,
    call,
    group,
    operation,
    reachable,
    staged_function,
)
from symcep.emit.numpy.printer import Printer
from symcep.emit.numpy.stable import Applied, Offset, may_have_spikes, stable
from symcep.emit.source import LINE_LENGTH
from symcep.symbolic.algebra import holds, symbols_of
from symcep.symbolic.nodes import Average, Bound

# Typical numbers of nodes in an integral and in a sum.
_NODES = {False: 80, True: 300}


def kernel_source(
    name: str,
    formula: Basic,
    arguments: Sequence[Symbol],
    *,
    logarithm: bool = True,
    shared: dict[str, str] | None = None,
) -> str:
    """Source that defines `name` as a `Kernel` for the formula, and helpers called `name_…`.

    It uses `Arithmetic`, `Kernel`, `Real` and `Staged` from the runtime.

    Args:
        name: It must start with an underscore, which no local name does.
        arguments: In the order of the call. The first is the one that varies most.
        logarithm: Whether the formula is a log. A relation is not, and gives 1 or 0.
        shared: The same dictionary for all of a module's kernels, which then share their helpers.
    """
    writer = _Writer(name, {} if shared is None else shared)
    writer.kernel(name, sympify(formula), arguments, logarithm)
    return "\n\n\n".join(writer.definitions)


def _has_infinite_branch(formula: Basic) -> bool:
    """Whether the formula says that it is infinite somewhere, and cannot overflow elsewhere."""
    branches = [value for part in formula.atoms(Piecewise) for value, _ in part.args]
    tame = not formula.has(exp) and all(power.exp.is_Number for power in formula.atoms(Pow))
    return any(value.is_infinite for value in branches) and tame


class _Defined(NamedTuple):
    """A definition's name, and the work that one of its values takes."""

    name: str
    work: float


class _Writer:
    """Collects the definitions, each after those that it uses."""

    def __init__(self, prefix: str, shared: dict[str, str]) -> None:
        self.definitions: list[str] = []
        self._prefix, self._names, self._shared = prefix, Names(), shared
        self._written: dict[tuple[str, Basic, tuple[Symbol, ...]], _Defined] = {}
        self._order: list[Symbol] = []

    def kernel(
        self, name: str, formula: Basic, arguments: Sequence[Symbol], logarithm: bool
    ) -> _Defined:
        """Define a kernel."""
        variable, *fixed = arguments or [Symbol("unused")]
        self._order += [symbol for symbol in arguments if symbol not in self._order]
        body = stable(formula, variable, logarithm=logarithm)

        def result(printer: Printer) -> Code:
            if logarithm:
                return printer.logarithm(body)
            if isinstance(body, Expr):
                return printer.quantity(body)
            return call("xp.where", [printer.value(body), Code("1"), Code("0")], "truth")

        function, work = self._function(f"{name}_formula", "", fixed, variable, result)
        options = [function, f"work={round(work)}"]
        if logarithm and _has_infinite_branch(formula):
            options.append("infinite=True")
        if name != self._prefix:
            options.append("inner=True")
        if not logarithm:
            options.append("logarithm=False")
        elif any(
            node.discrete and holds(node.upper - node.lower, variable)
            for node in formula.atoms(Bound)
        ):
            options.append("smooth=False")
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

    def _function(
        self,
        name: str,
        summary: str,
        fixed: Sequence[Symbol],
        variable: Symbol,
        result: Callable[[Printer], Code],
    ) -> _Defined:
        names = Names()
        local = {s: names.fresh(s.name) for s in fixed}
        local[variable] = names.fresh("u" if variable.name.startswith("~u") else variable.name)
        code = result(Printer(local, variable, self._outsider))
        parameters = [local[symbol] for symbol in fixed]
        source = staged_function(name, summary, parameters, local[variable], code, names)
        work = sum(part.work for part in reachable(code) if part.varies)
        return _Defined(self._define(name, source), work)

    def _helper(
        self, role: str, formula: Basic, fixed: list[Symbol], write: Callable[[str], _Defined]
    ) -> _Defined:
        """A helper, which is written when it is first asked for."""
        key = role, formula, tuple(fixed)
        if key not in self._written:
            self._written[key] = write(f"{self._prefix}_{self._names.fresh(role)}")
        return self._written[key]

    def _in_order(self, *formulas: Expr, without: Symbol) -> list[Symbol]:
        symbols = [symbol for symbol in symbols_of(*formulas) if symbol != without]
        known = [symbol for symbol in self._order if symbol in symbols]
        return known + [symbol for symbol in symbols if symbol not in known]

    def _outsider(self, printer: Printer, node: Expr, condition: Code | None) -> Code:
        if isinstance(node, Bound):
            return self._integral(printer, node, condition)
        assert isinstance(node, Applied)
        formula, variable, point = node.args
        fixed = self._in_order(formula, without=variable)
        name, work = self._helper(
            "inner" if holds(formula, variable) else "constant",
            formula,
            fixed,
            lambda name: self.kernel(name, formula, [variable, *fixed], True),
        )
        parts = [Code("xp"), *map(printer.value, (point, *fixed))]
        method = "exactly" if isinstance(node, Offset) else "inside"
        # An inner formula that leaves out the outer variable is soon fitted.
        shared = self._order[0] not in fixed
        return call(f"{name}.{method}", parts, "log_inner", work / 10 if shared else work)

    def _integral(self, printer: Printer, node: Bound, condition: Code | None) -> Code:
        u, average = node.variable, isinstance(node, Average)
        fixed = self._in_order(*node.args[:-4], without=u)
        scale = "for u = 0, 1, 2, …" if node.discrete else "on the real line"

        def weight(name: str) -> _Defined:
            def terms(inner: Printer) -> Code:
                return group(inner.log_terms(node.log_weight), "terms")

            return self._function(name, f"The terms of a log weight {scale}.", fixed, u, terms)

        def value(name: str) -> _Defined:
            summary = f"What is averaged {scale}."
            return self._function(name, summary, fixed, u, lambda inner: inner.value(node.args[0]))

        helpers = [self._helper("value", node.args[0], fixed, value)] if average else []
        helpers.append(self._helper("weight", node.log_weight, fixed, weight))
        parts = [Code(name) for name, _ in helpers]
        parts.append(group([printer.value(symbol) for symbol in fixed], "arguments"))
        marks = [mark for mark in node.landmarks if not mark.has(S.NaN, S.ComplexInfinity)]
        parts.append(group([printer.value(mark) for mark in marks], "marks"))
        slots, node_work = ["{}"] * len(parts), sum(work for _, work in helpers)
        for keyword, code in (
            ("count", printer.value(node.upper + 1) if node.discrete else None),
            ("where", condition),
            ("spiky", Code("True") if may_have_spikes(node) else None),
            ("work", Code(str(round(node_work))) if node.log_weight.has(Bound) else None),
        ):
            if code is not None:
                parts.append(code)
                slots.append(f"{keyword}={{}}")
        function = "average" if average else "log_integral"
        work = _NODES[node.discrete] * (2 + node_work)
        return operation(f"xp.{function}({', '.join(slots)})", parts, Binding.ATOM, function, work)

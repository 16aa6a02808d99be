"""A public formula whose parts have names."""

from __future__ import annotations

from typing import Any

from sympy import Basic, Dummy, Eq, Expr, Symbol, sstr
from sympy.core.function import AppliedUndef

from symcep.formulas.evaluation import Evaluable
from symcep.symbolic.levels import nodes


class Where(Evaluable, nodes.Where):
    """A formula, followed by the definitions of the names in it.

    It is a SymPy expression whose free symbols are the model's. `doit` writes every name out.
    """

    @property
    def equation(self) -> Eq:
        """The equation that the formula solves, if it is a root."""
        sides = (self.closure(side, self.definitions) for side in self._root.args[:2])
        return Eq(*sides, evaluate=False)

    @property
    def variable(self) -> Symbol:
        """The unknown of `equation`."""
        return self._root.variable

    @property
    def _root(self) -> nodes.Root:
        if not isinstance(self.body, nodes.Root):
            raise AttributeError("this formula is not the root of an equation")
        return self.body

    def doit(self, **hints: Any) -> Expr:
        return _written_out(self, {})

    def _eval_simplify(self, **hints: Any) -> Expr:
        return self

    def _eval_derivative(self, x: Symbol) -> Expr:
        return self.doit().diff(x)

    def _pythoncode(self, printer: Any) -> str:
        return f"({printer._print(self.doit())})"

    _mpmathcode = _numpycode = _pythoncode

    def _sympystr(self, printer: Any) -> str:
        def text(part: Expr) -> str:
            named = {x: Symbol(x.name, **x.assumptions0) for x in part.atoms(Dummy)}
            return str(sstr(part.xreplace(named)))

        lines = [f"{text(name)} = {text(value)}" for name, value in self.definitions.items()]
        if printer._print_level > 1:
            return f"({text(self.body)} where {'; '.join(lines)})"
        return text(self.body) + "\nwhere " * bool(lines) + "\n      ".join(lines)

    def _latex(self, printer: Any) -> str:
        from symcep.formulas.display import typeset

        tex = typeset(self)
        return rf"\left({tex}\right)" if printer._print_level > 1 else tex


def _written_out(formula: Basic, known: dict[Any, tuple[Expr, Expr]]) -> Basic:
    if isinstance(formula, nodes.Where):
        own = {h.func if h.args else h: (h, value) for h, value in formula.definitions.items()}
        return _written_out(formula.body, known | own)
    key = formula.func if isinstance(formula, AppliedUndef) else formula
    if key in known:
        head, value = known[key]
        return _written_out(value.xreplace(dict(zip(head.args, formula.args, strict=True))), known)
    parts = tuple(_written_out(part, known) for part in formula.args)
    return formula if parts == formula.args else formula.func(*parts)

"""A vector model's formulas as terms, each an ordinary kernel of some arrays and their totals."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sympy import (
    Add,
    And,
    Basic,
    Expr,
    Mul,
    Rational,
    Sum,
    Symbol,
    Tuple,
    flatten,
)

from symcep.emit.numpy.code import identifier
from symcep.emit.numpy.stable import slope_of
from symcep.emit.printer import Printer, inline_code
from symcep.emit.source import literal
from symcep.runtime.vectors.sampling import SAMPLERS
from symcep.symbolic.algebra import holds, symbols_of
from symcep.symbolic.declaration.design import keyword_for
from symcep.symbolic.declaration.problem import in_ancestral_order
from symcep.symbolic.record import (
    DesignParameter,
    Draw,
    Hypothesis,
    LawFormulas,
    Statement,
    Variable,
)
from symcep.symbolic.vectors.forms import by_linear_form, in_terms_of
from symcep.symbolic.vectors.record import RENORMALISED, FixedSum, VectorRecord, layers_of
from symcep.symbolic.vectors.steps import limits, product_form

_LONGEST_INLINE = 64
_UNNAMED = "unnamed"


class Drawn(NamedTuple):
    """A law as the runtime's `Draw` takes it."""

    symbols: tuple[Symbol, ...]
    family: str
    arguments: tuple[Expr, ...]
    parts: tuple["Drawn", ...]

    @property
    def parents(self) -> set[Symbol]:
        held = set(symbols_of(*self.arguments)).union(*(part.parents for part in self.parts))
        return held - set(self.symbols)


class VectorPrinter(Printer):
    """Its functions take one mapping `v`, from names to the design, the data and the parameters."""

    argument = "x"

    def __init__(self, record: VectorRecord) -> None:
        super().__init__(record, {})
        self._record, self._totals = record, dict(record.totals)
        self.discrete = record.discrete
        # A length that an array gives is no keyword.
        required = (p.symbol for p in record.parameters if p.default is None)
        read = {record.axes[axis].length for x in required for axis in record.shape(x)}
        self.parameters = [p for p in record.parameters if p.symbol not in read]

    def names(self, symbols: Sequence[Symbol]) -> str:
        return _tuple([literal(keyword_for(symbol.name)) for symbol in symbols])

    def axes(self, symbol: Symbol) -> str:
        """The keyword that names a symbol's axes, after a comma; nothing for one number."""
        lengths = [Symbol(self._record.axes[axis].name) for axis in self._record.shape(symbol)]
        return f", axes={self.names(lengths)}" if lengths else ""

    def traits(self, symbol: Symbol) -> str:
        """`axes`, and whether the parameter adds up to 1 along the last of them."""
        sums = (*self._record.sums, *self._record.likelihood.sums)
        return self.axes(symbol) + ", simplex=True" * any(x.members == (symbol,) for x in sums)

    def total_of(self, component: Variable) -> FixedSum | None:
        """The fixed sum that a component completes."""
        return next((x for x in self._record.sums if x.members[-1] == component.symbol), None)

    def example(self, parameter: DesignParameter) -> str:
        def written(value: Basic) -> str:
            listed = isinstance(value, Tuple)
            return f"[{', '.join(map(written, value))}]" if listed else self.number(value)

        return written(self._record.examples[0][self._record.parameters.index(parameter)])

    def code(self, formula: Basic, role: str) -> str:
        """The formula's value, as an expression in `v`."""
        codes = {x: self._symbol(x) for x in symbols_of(formula)}
        inline = inline_code(formula, codes)
        if inline is not None and (len(inline) <= _LONGEST_INLINE or formula.is_Atom):
            return inline
        name = self._kernels.get((formula, tuple(codes))) or f"_{self._roles.role(role)}"
        return f"{self.kernel(name, formula, tuple(codes), False)}({', '.join(codes.values())})"

    def _symbol(self, symbol: Symbol) -> str:
        if symbol not in self._totals:
            return f"v[{literal(keyword_for(symbol.name))}]"
        node = self._totals[symbol]
        term = self.code(node.term, "summand")
        place = node.axes[0] - len(self._record.axes)
        return f"{term if node.term.is_Symbol else f'({term})'}.sum({place}, keepdims=True)"

    def of_design(self, formula: Basic, role: str, known: int | None = None) -> str:
        return f"lambda v: {self.code(formula, role)}"

    def terms(self, stem: str, logarithm: Expr) -> list[tuple[str, list[str], bool]]:
        """For each term of a logarithm: its kernel, its arguments, and whether it is linear."""
        found = []
        for axes, layer in layers_of(logarithm).items():
            for form, part in by_linear_form(self._record, layer).items():
                held = {axis for x in part.free_symbols for axis in self._record.shape(x)}
                part *= Mul(*(self._record.axes[a].length for a in axes if a not in held))
                by = "".join(f"_by_{identifier(self._record.axes[a].name)}" for a in axes)
                found.append(self._term(stem, by, form, part))
        return found

    def _term(
        self, stem: str, by: str, form: Expr | None, part: Expr
    ) -> tuple[str, list[str], bool]:
        moving = [x for x in reversed(self._record.observed) if holds(part, x)]
        values: dict[Symbol, Expr] = {x: x for x in moving}
        role = ("joint" if moving else "constant") + by
        if form is not None and moving:
            role = "_".join(identifier(x.name) for x in symbols_of(form))
            if not form.is_Symbol:
                total = Symbol(f"{role}_sum", real=True, nonnegative=form.is_nonnegative)
                part, values = in_terms_of(part, form, total), {total: form}
        values |= {x: x for x in symbols_of(part) if x not in values}
        name = self._kernels.get((part, tuple(values))) or f"_{self._roles.role(f'{stem}_{role}')}"
        arguments = [self.code(value, "count") for value in values.values()] or ["0.0"]
        return self.kernel(name, part, tuple(values)), arguments, bool(moving) and form is not None

    def draws(self, statements: Sequence[Statement], densities: Iterable[Draw] = ()) -> list[Drawn]:
        """The laws and the ties among some statements, each after those that it holds.

        A law for which NumPy has no sampler is drawn from its density, if that is given.
        """
        drawn = {x.symbols[0].name: x for x in map(self._drawn, statements) if x}
        for density in densities:
            v = density.variable
            if v.symbol.name in drawn and drawn[v.symbol.name].family == _UNNAMED:
                family = "probability" if v.discrete else "density"
                arguments = density.log_density, v.lower, v.upper
                drawn[v.symbol.name] = Drawn((v.symbol,), family, arguments, ())
        owners = {x.name: Symbol(key) for key, draw in drawn.items() for x in draw.symbols}
        parents = {
            Symbol(key): {owners[x.name] for x in draw.parents if x.name in owners}
            for key, draw in drawn.items()
        }
        return [drawn[key.name] for key in in_ancestral_order(parents, "priors")]

    def _drawn(self, said: Statement) -> Drawn | None:
        if said.law is None and not said.subject.is_Symbol:
            tie = said.subject
            return Drawn((tie.lhs,), "Eq", (tie.rhs,), ()) if tie.is_Equality else None
        symbols = tuple(flatten([said.subject]))
        if said.law not in (*SAMPLERS, "Mixture"):
            return Drawn(symbols, _UNNAMED, (), ())
        arguments = tuple(flatten(said.arguments))
        parts = tuple(filter(None, map(self._drawn, said.parts)))
        return Drawn(symbols, str(said.law), arguments, parts)

    def prior(self, hypothesis: Hypothesis) -> list[Drawn]:
        """`draws`, none of which can be made if rejection would give the wrong law."""
        # A density will do only if every part of a mixture has it.
        shared = [set(recipe.draws) for recipe in hypothesis.recipes] or [set()]
        found = self.draws(hypothesis.statements, set.intersection(*shared))
        if any(said.note == RENORMALISED for said in hypothesis.statements):
            return [Drawn(draw.symbols, "truncated", (), ()) for draw in found]
        return found

    @staticmethod
    def restriction(hypothesis: Hypothesis) -> Basic | None:
        cuts = [s.subject for s in hypothesis.statements if not (s.law or s.subject.is_Equality)]
        return And(*cuts, evaluate=False) if cuts[1:] else next(iter(cuts), None)

    @property
    def posterior(self) -> list[Drawn]:
        """The posterior, if it is a product of independent known laws."""
        said = self._record.posterior.statements if self._record.posterior else ()
        found = self.draws(said)
        own = {x.name for draw in found for x in draw.symbols}
        plain = len(found) == len(said) and not any(x.name in own for d in found for x in d.parents)
        return found if plain and all(draw.family != _UNNAMED for draw in found) else []

    @property
    def truth_conditions(self) -> list[Basic]:
        """What true values of the parameters must meet."""
        likelihood = self._record.likelihood
        listed = (Add(*x.members) - x.total for x in likelihood.sums if x.members[1:])
        return [*likelihood.conditions, *(abs(gap) < Rational(1, 10**9) for gap in listed)]

    @property
    def reduced(self) -> str:
        """How each component comes from its sample, in words."""
        pairs = zip(self._record.components, self._record.reductions, strict=True)
        return " ".join(
            f"{v.symbol} is the {rule.operation} of {self.text(rule.term)} over the observations "
            f"{rule.observation.symbol}."
            for v, (_, rule) in pairs
        )

    def law(self, law: LawFormulas, ending: str, arguments: Sequence[Symbol]) -> str:
        """A runtime `Law` of the first argument."""
        formulas = {"m": law.log_density, "cdf": law.log_cdf, "sf": law.log_sf}
        fields = (self.kernel(f"_log_{x}{ending}", f, arguments) for x, f in formulas.items())
        return f"Law({', '.join(fields)})"

    def slope(self, inner: Variable) -> Expr:
        """The derivative of log B in one component."""
        return slope_of(self._record.log_b01, inner.symbol, inner.lower, inner.upper)

    def _exponential(self, logarithm: Expr) -> Expr:
        return product_form(self._record, logarithm)

    def shown(self, left: str, logarithm: Expr) -> list[str]:
        record = self._record
        totals = record.totals_in(logarithm)
        sums = (f"{x} = {self.text(Sum(s.term, *limits(record, s.axes)))}" for x, s in totals)
        return [*super().shown(left, logarithm), *sums]


def _tuple(items: Sequence[str]) -> str:
    return f"({', '.join(items)}{',' * (len(items) == 1)})"

"""A record's formulas as the text and the code that a module's templates lay out."""

import keyword
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from sympy import Add, Basic, Expr, Function, Mul, S, Symbol, Tuple, sqrt, sstr
from sympy.core.relational import Relational

from symcep.emit.documents.algebra import without_namesakes
from symcep.emit.documents.typesetter import named_parts
from symcep.emit.numpy import by_name, kernel_source, list_source
from symcep.emit.numpy.code import Names, identifier
from symcep.emit.numpy.stable import slope_of, with_marginal_scale
from symcep.emit.source import literal
from symcep.runtime.posterior import STATISTIC
from symcep.symbolic.display import exponential, readable
from symcep.symbolic.nodes import Bound
from symcep.symbolic.record import LawFormulas, PosteriorFormulas, Record, ScalarRecord, Statement

LONGEST_INLINE = 56
_LONGEST_SHOWN = 900
_LONGEST_ARGUMENT = 28
_TAKEN = {"design", "effect", "prior_odds10", "loss_ratio", "float", "l", "I", "O"}


class Printer:
    """Turns the record's formulas into text and code for the templates, collecting the kernels."""

    def __init__(self, record: Record, abbreviations: Mapping[Expr, str]) -> None:
        self.sources: list[str] = []
        self._helpers: dict[str, str] = {}
        self._kernels: dict[tuple[Basic, tuple[Symbol, ...]], str] = {}
        self._roles = Names()
        self._abbreviations = abbreviations
        self._keys = {parameter.symbol: parameter.keyword for parameter in record.parameters}
        self.design = tuple(self._keys)
        self.keywords = tuple(self._keys.values())

    def key(self, symbol: Symbol) -> str | None:
        """The name under which the runtime holds a design parameter or the effect."""
        return self._keys.get(symbol)

    def named(self, argument: str) -> list[str]:
        """An argument that may be passed by name, unless a design parameter has that name."""
        return [argument, "/"] if argument.partition(":")[0] in self.keywords else [argument]

    def after_slash(self, argument: str) -> list[str]:
        """`named`, for an argument that follows one which is passed by position only."""
        return ["/", argument] if len(self.named(argument)) == 1 else [argument, "/"]

    @staticmethod
    def number(value: Expr) -> str:
        """An exact number as an int if it is one, and otherwise as a float."""
        return repr(int(value) if value.is_Integer else float(value)).replace("e+", "e")

    def text(self, formula: Basic) -> str:
        """A formula for people, in terms of the keywords."""
        named = {symbol: Symbol(key, **symbol.assumptions0) for symbol, key in self._keys.items()}
        if isinstance(formula, Relational):
            return f"{self.text(formula.lhs)} {formula.rel_op} {self.text(formula.rhs)}"
        return str(sstr(readable(formula).xreplace(named)))

    def shown(self, left: str, logarithm: Expr) -> list[str]:
        """An equation for a docstring, and after it the definition of each name that it uses."""
        formula, definitions = self._abbreviated(self._exponential(logarithm))
        if len(text := self.text(formula)) > _LONGEST_SHOWN:
            return [f"{left} is too long for here: see `symcep show`."]
        return [f"{left} = {text}", *definitions]

    def _exponential(self, logarithm: Expr) -> Expr:
        return exponential(logarithm)

    def stated(self, statements: Sequence[Statement]) -> list[str]:
        """`shown`, for the lines of a declaration, such as `p ~ Beta(a, b)`."""

        def law(statement: Statement) -> Basic:
            weighted = map(Tuple, statement.arguments, map(law, statement.parts))
            return Function(statement.law)(*(weighted if statement.parts else statement.arguments))

        laws, definitions = self._abbreviated(Tuple(*(law(s) for s in statements if s.law)))
        endings = iter(f" ~ {self.text(found)}" for found in laws)
        lines = (self.text(s.subject) + (next(endings) if s.law else "") for s in statements)
        return [*lines, *definitions]

    def _abbreviated(self, formula: Basic) -> tuple[Basic, list[str]]:
        """The formula in the document's letters, and their definitions."""
        meanings: dict[Symbol, Expr] = {}
        formula = without_namesakes(formula)
        # A later part may hold an earlier one.
        for part, name in reversed([*self._abbreviations.items()]):
            part = by_name(part, formula.atoms(Symbol))
            letter = Symbol(name, positive=part.is_positive)
            old = Tuple(formula, *meanings.values())
            # `subs` also finds a product among other factors.
            new = old.subs(part, letter) if part.is_Mul else old.xreplace({part: letter})
            if part.is_Mul and part.is_positive:
                new = new.subs(sqrt(part), sqrt(letter))
            if new != old:
                formula, meanings = (
                    new[0],
                    {**dict(zip(meanings, new[1:], strict=True)), letter: part},
                )
        return formula, [f"{x} = {self.text(part)}" for x, part in reversed(meanings.items())]

    def kernel(
        self, name: str, formula: Basic, arguments: Sequence[Symbol], logarithm: bool = True
    ) -> str:
        """The name of a vectorised function for the formula, which is written once."""
        entry = (formula, tuple(arguments))
        if entry not in self._kernels:
            self._kernels[entry] = name
            self.sources.append(
                kernel_source(
                    name,
                    formula,
                    arguments,
                    logarithm=logarithm,
                    shared=self._helpers,
                    abbreviations=self._abbreviations,
                )
            )
        return self._kernels[entry]

    def hints(self, name: str, formulas: Sequence[Expr], arguments: Sequence[Symbol]) -> str:
        """The name of one function that gives a list of rough values."""
        self.sources.append(list_source(name, formulas, arguments))
        return name

    def of_design(self, formula: Basic, role: str, known: int | None = None) -> str:
        """A function of the mapping of design parameters, of which the first `known` are set."""
        arguments = tuple(self._keys)[: len(self.design) if known is None else known]
        return self._of_mapping(formula, role, {symbol: self._keys[symbol] for symbol in arguments})

    def _of_mapping(self, formula: Basic, role: str, keys: Mapping[Symbol, str]) -> str:
        inline = inline_code(formula, {x: f"design[{literal(key)}]" for x, key in keys.items()})
        if inline is not None and len(inline) <= LONGEST_INLINE:
            return f"lambda design: {inline}"
        name = self._kernels.get((formula, tuple(keys))) or f"_{self._roles.role(role)}"
        name = self.kernel(name, formula, tuple(keys), logarithm=False)
        return f"lambda design: {name}(*design.values())"


class ScalarPrinter(Printer):
    """Adds what belongs to a statistic that is one number."""

    def __init__(self, record: ScalarRecord) -> None:
        super().__init__(record, {part: name for name, part in named_parts(record).items()})
        self._record = record
        self.parameters, self.discrete = list(record.parameters), record.statistic.discrete
        if record.effect:
            key = record.effect.variable.symbol.name
            while key in self.keywords:
                key += "_"
            self._keys[record.effect.variable.symbol] = key

    @property
    def argument(self) -> str:
        """The statistic's name in signatures."""
        name = str(self._record.statistic.symbol.name)
        plain = name == identifier(name) and len(name) <= _LONGEST_ARGUMENT
        return name if plain and not keyword.iskeyword(name) and name not in _TAKEN else "t"

    @property
    def landmarks(self) -> list[Expr]:
        """Where the laws have their mass."""
        record = self._record
        return list(dict.fromkeys(record.laws[0].landmarks + record.laws[1].landmarks))

    @property
    def slope(self) -> Expr:
        """The derivative of log B."""
        t = self._record.statistic
        return slope_of(self._record.log_b01, t.symbol, t.lower, t.upper)

    def posterior(self, derived: PosteriorFormulas) -> PosteriorFormulas:
        """The posterior's formulas, as they are best computed."""
        record, law = self._record, derived.law

        def scaled(formula: Expr) -> Expr:
            return with_marginal_scale(formula, record.laws[1].log_density, record.statistic)

        law = LawFormulas(
            scaled(law.log_density), scaled(law.log_cdf), scaled(law.log_sf), law.landmarks
        )
        return replace(
            derived, law=law, mean=None if derived.mean is None else scaled(derived.mean)
        )

    def law(self, law: LawFormulas, names: str, arguments: Sequence[Symbol]) -> str:
        """A runtime `Law` of the first argument, whose three kernels get the given names."""
        pairs = zip(names.split(), (law.log_density, law.log_cdf, law.log_sf), strict=True)
        fields = [self.kernel(name, formula, arguments) for name, formula in pairs]
        statistic = self._record.statistic
        if statistic.discrete and arguments[0] == statistic.symbol and law.log_cdf.has(Bound):
            fields.append("summed=True")
        return f"Law({', '.join(fields)})"

    def of_observation(self, formula: Basic, role: str) -> str:
        """A function of the mapping that holds the statistic and then the design."""
        keys = {self._record.statistic.symbol: STATISTIC}
        return self._of_mapping(formula, role, keys | {s: self._keys[s] for s in self.design})


def inline_code(formula: Basic, codes: Mapping[Symbol, str]) -> str | None:
    """A sum or a product written out, since a kernel's overhead would dwarf it."""
    part = partial(inline_code, codes=codes)
    if isinstance(formula, Relational):
        sides = [part(side) for side in formula.args]
        # The linter wants a constant on the right.
        if formula.lhs.is_number and not formula.rhs.is_number:
            return part(formula.reversed)
        return None if None in sides else f" {formula.rel_op} ".join(map(str, sides))
    if formula in (S.Infinity, S.NegativeInfinity):
        return 'float("inf")' if formula > 0 else 'float("-inf")'
    if formula.is_Rational:
        if max(abs(formula.p), formula.q) >= 2**53:
            return None
        return f"{formula.p}.0" if formula.q == 1 else f"{formula.p} / {formula.q}"
    if formula in codes:
        return codes[formula]
    if isinstance(formula, Add):
        first, *rest = formula.as_ordered_terms()
        parts = [part(first)]
        for term in rest:
            minus = term.could_extract_minus_sign()
            parts += ["-" if minus else "+", part(-term if minus else term)]
        return None if None in parts else " ".join(map(str, parts))
    if isinstance(formula, Mul) and all(factor.is_Atom for factor in formula.args):
        parts = [part(factor) for factor in formula.as_ordered_factors()]
        return None if None in parts else " * ".join(map(str, parts))
    return None

"""Setting a tidied formula in type."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from sympy import (
    Abs,
    Add,
    And,
    Basic,
    Derivative,
    Expr,
    LambertW,
    Mul,
    Not,
    Or,
    Piecewise,
    Pow,
    Rational,
    S,
    Symbol,
    Tuple,
    ceiling,
    floor,
    log,
    polygamma,
)
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational

from symcep.emit.documents import layout, special
from symcep.emit.documents.algebra import size
from symcep.emit.documents.layout import Math, atom, bracketed, fenced, gap, joined, scripted
from symcep.emit.documents.notation import Notation, function_name
from symcep.emit.documents.special import Group

RELATIONS = {"=": "=", "==": "=", "!=": "≠", "<": "<", ">": ">", "<=": "≤", ">=": "≥", "~": "∼"}
_CONSTANTS = {S.Pi: "π", S.Exp1: "e", S.Infinity: "∞", S.NegativeInfinity: "−∞"}
_HEADS = {
    special.NormalDensity: "φ",
    special.NormalCdf: "Φ",
    special.LowerGamma: r"\mathrm{P}",
    special.UpperGamma: r"\mathrm{Q}",
    special.Beta: r"\mathrm{Beta}",
    special.Gamma: "Γ",
}
_FENCES = {Abs: ("|", "|"), floor: ("⌊", "⌋"), ceiling: ("⌈", "⌉")}
_OPERATORS = {"Min": "min", "Max": "max", "atan": "arctan", "asin": "arcsin", "acos": "arccos"}
_TEX_OPERATORS = {*_OPERATORS.values(), "log", "sin", "cos", "tan", "sinh", "cosh", "tanh", "cot"}
_TOTALS = (special.Integration, special.Summation)
_THIN = atom(r"\,")

Factor = tuple[Expr, Expr]


def sign_of(term: Expr) -> int:
    return -1 if term.as_coeff_Mul()[0].is_extended_negative else 1


def _one_root(exponent: Expr, alike: list[Expr], opposite: list[Expr]) -> bool:
    """Whether a ratio of two roots reads better as the root of a ratio."""
    return abs(exponent) == S.Half and not (Mul(*alike).is_number or Mul(*opposite).is_number)


@dataclass(frozen=True)
class Printer:
    """Prints formulas whose unbreakable parts fit in `room`.

    Attributes:
        design: Symbols that are constants, and so come first in a product.
        flat: Whether fractions take a slash, as they do in running text and in exponents.
    """

    notation: Notation
    design: frozenset[Symbol]
    flat: bool = False
    room: float = layout.LINE - 3
    _printed: dict[object, Math] = field(default_factory=dict)

    @property
    def _inline(self) -> Printer:
        return replace(self, flat=True)

    def __call__(self, formula: Basic) -> Math:
        # Parts are printed on trial to be measured, which would take exponential time afresh.
        key = (formula, self.flat, self.room)
        if key not in self._printed:
            self._printed[key] = self._any(formula)
        return self._printed[key]

    def _any(self, formula: Basic) -> Math:
        if formula in _CONSTANTS:
            return atom(_CONSTANTS[formula])
        if isinstance(formula, Symbol):
            return atom(self.notation.glyph(formula).tex)
        if isinstance(formula, Group):
            return self(formula.args[0])
        if isinstance(formula, Add):
            return self._sum(formula)
        if isinstance(formula, Mul | Pow | Rational):
            product = self._product(formula * sign_of(formula), alone=sign_of(formula) > 0)
            return product if sign_of(formula) > 0 else atom("−") + product
        if isinstance(formula, Relational):
            return self._relation(formula)
        if isinstance(formula, And | Or):
            word = "and" if isinstance(formula, And) else "or"
            parts = (fenced(self(p)) if isinstance(p, And | Or) else self(p) for p in formula.args)
            return joined(sorted(parts, key=lambda part: part.tex), gap(rf"\text{{ {word} }}"))
        if isinstance(formula, Not):
            return atom(r"\text{not }") + fenced(self(formula.args[0]))
        if isinstance(formula, Piecewise):
            return self._cases(formula)
        if isinstance(formula, _TOTALS):
            return self._total(formula)
        if isinstance(formula, Tuple):
            return self._arguments(formula.args)
        return self._function(formula) if formula.args else atom(function_name(str(formula)))

    def _relation(self, relation: Relational) -> Math:
        if relation.lhs.is_number:
            relation = relation.reversed
        return self(relation.lhs) + gap(f" {RELATIONS[relation.rel_op]} ") + self(relation.rhs)

    def _sum(self, total: Add) -> Math:
        printed = {
            term: self._product(term * sign_of(term), sign_of(term) > 0) for term in total.args
        }
        # A person writes 1 + kn, but n + 1.
        simple = all(size(term) <= 1 or term.is_number for term in total.args)

        def place(term: Expr) -> tuple[object, ...]:
            constant = 0 if not term.is_number else -1 if term == 1 and not simple else 1
            long = size(term) > 3
            varies = bool(term.free_symbols - self.design)
            early = varies if long or term.is_Symbol and not simple else not varies
            return -sign_of(term), constant, long, early == long, size(term), printed[term].tex

        first, *rest = sorted(total.args, key=place)
        math = atom("" if sign_of(first) > 0 else "−") + printed[first].deeper(1)
        for term in rest:
            math += gap(" + " if sign_of(term) > 0 else " − ") + printed[term].deeper(1)
        return math

    def _product(self, product: Expr, alone: bool = True) -> Math:
        """A product with no minus sign. Unless it stands `alone`, a lone sum takes brackets."""
        above, below, after = self._sorted_factors(product)
        if not below:
            return self._row(above + after, alone)
        inline = self._inline
        top, bottom = inline._row(above, True), inline._row(below, True)
        if self.flat or max(top.width, bottom.width) > self.room:
            whole = len(below) == 1 and not (
                isinstance(below[0][0], Group | Mul) and below[0][1] == 1
            )
            top = self._row(above + after, False)
            return top + gap("/") + (bottom if whole else bracketed(bottom)).deeper(1)
        fraction = layout.stacked(top, bottom)
        if not after:
            return fraction
        return fraction + gap(r"\,", "×") + self._row(after, False)

    def _sorted_factors(self, product: Expr) -> tuple[list[Factor], list[Factor], list[Factor]]:
        """Factors above and below the bar, and those that follow the fraction."""
        number, rest = product.as_coeff_Mul(rational=True)
        bases: dict[Expr, list[Expr]] = {}
        for factor in Mul.make_args(rest):
            base, exponent = factor.args if isinstance(factor, Pow) else (factor, S.One)
            bases.setdefault(exponent, []).append(base)
        # √2/2 is written 1/√2.
        for base in bases.get(S.Half, [])[:]:
            if base.is_Integer and number.q % base == 0:
                number *= base
                bases[S.Half].remove(base)
                bases.setdefault(-S.Half, []).append(base)
        above = [(S(number.p), S.One)]
        below = [(S(number.q), S.One)]
        for exponent, alike in bases.items():
            sign = sign_of(exponent)
            side = above if sign > 0 else below
            opposite = bases.get(-exponent, [])
            if exponent.is_Integer:
                side += [(base, exponent * sign) for base in alike]
            elif not opposite or exponent.is_Rational and not _one_root(exponent, alike, opposite):
                side.append((Mul(*alike), exponent * sign))
            elif sign > 0:
                side.append((Mul(*alike) / Mul(*opposite), exponent))
        above, below = ([f for f in side if f[0] != 1] for side in (above, below))
        above.sort(key=self._place)
        below.sort(key=self._place)
        after = [factor for factor in above if self._is_tall(factor)]
        return [factor for factor in above if factor not in after], below, after

    def _is_tall(self, factor: Factor) -> bool:
        """Whether a factor reads better after a fraction than on top of it."""
        base, exponent = factor
        if isinstance(base, (*_TOTALS, Piecewise)):
            return True
        return (
            self._power(base, exponent).height > 1
            and not isinstance(base, Group)
            or (isinstance(base, Group) and exponent != 1 and self(base).height > 1)
        )

    def _place(self, factor: Factor) -> tuple[object, ...]:
        base, exponent = factor
        varies = bool((base.free_symbols | exponent.free_symbols) - self.design)
        if isinstance(base, (*_TOTALS, Piecewise)):
            kind = 7
        elif isinstance(base, special.Choose):
            kind = 1
        elif (
            base.is_Function
            and not isinstance(base, Group)
            or not base.is_Atom
            and exponent == 1
            and not isinstance(base, Group | Mul)
        ):
            kind = 6 if isinstance(base, special.NormalCdf | special.StudentCdf | log) else 5
        elif exponent == S.Half:
            kind = 1 if size(base) <= 3 and not base.has(Group) else 4
        elif base.is_number:
            kind = 0
        else:
            kind = 2 if base.is_Symbol else 3
        rooted_first = exponent == S.Half and varies
        return (
            (4 if rooted_first else kind),
            varies,
            not base.is_Rational,
            self._inline._bare(base).tex,
        )

    def _row(self, factors: list[Factor], alone: bool) -> Math:
        if alone and len(factors) == 1 and factors[0][1] == 1:
            return self._bare(factors[0][0])
        math = Math()
        for index, (base, exponent) in enumerate(factors):
            printed = self._power(base, exponent).deeper(1)
            if isinstance(base, _TOTALS) and exponent == 1 and index + 1 < len(factors):
                printed = bracketed(printed)
            if index:
                before, power = factors[index - 1]
                loose = (
                    power == S.Half
                    or not (isinstance(base, Group) or base.is_Atom)
                    or (before.is_Function and not isinstance(before, Group))
                )
                if printed.tex[0].isdigit():
                    math += gap(" · ")
                else:
                    math += gap(
                        r"\," if loose and not printed.tex.startswith(r"\log") else " ", "×"
                    )
            math += printed
        return math if factors else atom("1")

    def _bare(self, base: Expr) -> Math:
        return atom(str(base)) if base.is_Integer and base >= 0 else self(base)

    def _power(self, base: Expr, exponent: Expr) -> Math:
        if exponent == S.Half:
            inside = self._bare(base)
            if inside.width < self.room - 6:
                return layout.root(inside)
        math = self._bare(base)
        plain = base.is_Symbol or base.is_Integer and base > 0 or base in _CONSTANTS
        if exponent == 1:
            return bracketed(math) if isinstance(base, Group | Add | Mul) else math
        called = base.is_Function and not isinstance(
            base, (Group, log, special.Exp, special.Factorial, Piecewise, *_TOTALS)
        )
        if not called and not (plain and "^" not in math.tex and "′" not in math.tex):
            math = bracketed(math)
        return scripted(math, "^", self._inline(exponent))

    def _arguments(self, arguments: tuple[Basic, ...]) -> Math:
        """Bracketed arguments. A short fraction among them takes a slash."""
        math = Math()
        for index, argument in enumerate(arguments):
            if isinstance(argument, AppliedUndef) and argument.name == "given":
                math += atom(" ∣ ") + joined(map(self, argument.args), ", ")
                continue
            inline = self._inline(argument)
            math += atom(",") + gap(" ") if index else Math()
            math += inline if inline.width < 5.5 else self(argument)
        return fenced(math)

    def _function(self, call: Basic) -> Math:
        first, *rest = call.args
        if isinstance(call, special.Exp):
            power = scripted(atom("e"), "^", self._inline(first))
            if power.width < 5 and not self.flat or size(first) < 2:
                return power
            return atom(r"\exp") + fenced(self(first), r"\{", r"\}")
        if type(call) in _FENCES:
            return fenced(self(first), *_FENCES[type(call)])
        if isinstance(call, special.Factorial):
            return self._power(first, S.One) + "!"
        if isinstance(call, special.Choose):
            if self.flat:
                return atom(r"\mathrm{C}") + self._arguments(call.args)
            return layout.stacked(self._inline(first), self._inline(rest[0]), r"\binom")
        if isinstance(call, special.StudentCdf | special.IncompleteBeta):
            letter = "T" if isinstance(call, special.StudentCdf) else "I"
            return scripted(atom(letter), "_", self._inline(first)) + self._arguments(tuple(rest))
        if isinstance(call, LambertW):
            return scripted(atom("W"), "_", self(rest[0] if rest else S.Zero)) + self._arguments(
                (first,)
            )
        if isinstance(call, polygamma):
            head = scripted(atom("Ψ"), "^", fenced(self(first))) if first else atom("Ψ")
            return head + self._arguments((rest[0],))
        if isinstance(call, Derivative):
            variables = (atom("∂") + self(variable) for variable in call.variables)
            slopes = (
                layout.stacked(atom("∂"), v) if not self.flat else fenced(atom("∂/") + v)
                for v in variables
            )
            return joined(slopes, " ") + " " + self._power(first, S.One)
        if isinstance(call, log) and (
            first.is_Symbol
            or first.is_Integer
            or isinstance(first, AppliedUndef | special.Gamma | special.Beta | special.NormalCdf)
        ):
            return atom(r"\log ") + self(first)
        name = _OPERATORS.get(type(call).__name__, type(call).__name__)
        head = _HEADS.get(type(call)) or (
            f"\\{name}" if name in _TEX_OPERATORS else function_name(name)
        )
        return atom(head) + self._arguments(call.args)

    def _total(self, total: Basic) -> Math:
        body, variable, lower, upper = total.args
        inline = self._inline
        inside = self._product(body * sign_of(body), alone=False).deeper(1)
        inside = inside if sign_of(body) > 0 else bracketed(atom("−") + inside)
        if isinstance(total, special.Summation):
            start = inline(variable) + "=" + inline(lower)
            sign = scripted(scripted(atom("∑"), "_", start), "^", inline(upper))
            end = Math()
        else:
            sign = scripted(scripted(atom("∫"), "_", inline(lower)), "^", inline(upper))
            end = atom(r"\,d") + self(variable)
        width = 1.3 + 0.6 * max(inline(lower).width, inline(upper).width, 2)
        return layout.solid(sign.tex + " ", width, 0 if self.flat else 2) + inside + end

    def _cases(self, cases: Piecewise) -> Math:
        inline = self._inline
        conditions = [
            atom(r"\text{otherwise}") if case is S.true else atom(r"\text{if }") + inline(case)
            for _, case in cases.args
        ]
        if self.flat:
            rows = (
                self(pair[0]) + r"\ " + case
                for pair, case in zip(cases.args, conditions, strict=True)
            )
            return fenced(joined(rows, atom(";") + gap(r"\ ")), r"\{", r"\}")
        beside = max(condition.width for condition in conditions) + 2.5
        room = max(self.room - 4 - beside, 12)
        narrow = replace(self, room=room - 2)
        texts, widths = [], []
        for (value, _), condition in zip(cases.args, conditions, strict=True):
            broken = layout.lines(narrow(value), room)
            widths += [line.width for line in broken]
            texts.append(
                r" \\ ".join(rf"\displaystyle {line.tex}" for line in broken)
                + f" & {condition.tex}"
            )
        body = r" \\ ".join(texts)
        return layout.solid(rf"\begin{{cases}} {body} \end{{cases}}", max(widths) + beside, 3)

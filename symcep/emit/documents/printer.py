"""Setting a tidied formula in type."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from itertools import permutations

from sympy import (
    Abs,
    Add,
    And,
    Basic,
    Expr,
    Integer,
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
    exp,
    floor,
    log,
)
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational

from symcep.emit.documents import layout, special
from symcep.emit.documents.algebra import size
from symcep.emit.documents.arrangement import (
    Factor,
    fraction,
    is_call,
    is_letter,
    place,
    sign_of,
    signed,
    terms,
)
from symcep.emit.documents.layout import Math, atom, bracketed, fenced, gap, joined, scripted
from symcep.emit.documents.notation import Notation, function_name
from symcep.emit.documents.roles import Roles
from symcep.emit.documents.special import Group
from symcep.symbolic.levels import nodes
from symcep.symbolic.nodes import Written
from symcep.symbolic.products import Large

RELATIONS = {
    "=": "=",
    "==": "=",
    "!=": "≠",
    "<": "<",
    ">": ">",
    "<=": "≤",
    ">=": "≥",
    "~": "∼",
    "∝": "∝",
}
_CONSTANTS = {S.Pi: "π", S.Exp1: "e", S.Infinity: "∞", S.NegativeInfinity: "−∞"}
_HEADS = {
    special.NormalDensity: "φ",
    special.Beta: r"\mathrm{Beta}",
    special.Gamma: "Γ",
}
_FENCES = {Abs: ("|", "|"), floor: ("⌊", "⌋"), ceiling: ("⌈", "⌉")}
_OPERATORS = {"Min": "min", "Max": "max", "atan": "arctan", "asin": "arcsin", "acos": "arccos"}
_TEX_OPERATORS = {*_OPERATORS.values(), "log", "sin", "cos", "tan", "sinh", "cosh", "tanh", "cot"}
_WORD = r"\mathrm"
_BARE_LOGARITHMS = (Symbol, Integer, AppliedUndef, special.Gamma, special.Beta, Written)


@dataclass(frozen=True)
class Printer:
    """Prints formulas whose unbreakable parts fit in `room`.

    Attributes:
        flat: Whether fractions take a slash, as they do in running text and in exponents.
    """

    notation: Notation
    roles: Roles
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
        if isinstance(formula, Large):
            return self(formula.value)
        if isinstance(formula, Add):
            return self._sum(formula)
        if isinstance(formula, Mul | Pow | Rational):
            sign, product = signed(formula)
            return atom("−" * (sign < 0)) + self._product(product, alone=sign > 0)
        if isinstance(formula, Relational):
            return self._relation(formula)
        if isinstance(formula, And | Or):
            return self._connected(formula)
        if isinstance(formula, Not):
            return atom(r"\text{not }") + fenced(self(formula.args[0]))
        if isinstance(formula, Piecewise):
            return self._cases(formula)
        if isinstance(formula, special.Total):
            return self._total(formula)
        if isinstance(formula, nodes.Binder):
            return self._implicit(formula)
        if isinstance(formula, Tuple):
            return self._arguments(formula.args)
        return self._function(formula) if formula.args else atom(function_name(str(formula)))

    def _connected(self, formula: And | Or) -> Math:
        """Conditions joined by a word, or two bounds on one quantity as a chain."""
        if isinstance(formula, And) and all(hasattr(part, "lts") for part in formula.args):
            for low, high in permutations(formula.args) if len(formula.args) == 2 else ():
                if low.gts == high.lts:
                    signs = (gap(" ≤ " if "=" in x.rel_op else " < ") for x in (low, high))
                    return (
                        self(low.lts) + next(signs) + self(low.gts) + next(signs) + self(high.gts)
                    )
        word = "and" if isinstance(formula, And) else "or"
        parts = (fenced(self(p)) if isinstance(p, And | Or) else self(p) for p in formula.args)
        return joined(sorted(parts, key=lambda part: part.tex), gap(rf"\text{{ {word} }}"))

    def _relation(self, relation: Relational) -> Math:
        if relation.lhs.is_number or relation.rhs == self.roles.statistic:
            relation = relation.reversed
        return self(relation.lhs) + gap(f" {RELATIONS[relation.rel_op]} ") + self(relation.rhs)

    def _sum(self, total: Add) -> Math:
        math = Math()
        for term in terms(total, self.roles):
            added = sign_of(term) > 0
            math += gap(" + " if added else " − ") if math.pieces else atom("" if added else "−")
            math += self._product(term if added else -term, alone=added).deeper(1)
        return math

    def _product(self, product: Expr, alone: bool = True) -> Math:
        """A product with no minus sign. Unless it stands `alone`, a lone sum takes brackets."""
        parts = fraction(product, self.roles)
        if not parts.below:
            return self._row(parts.above, alone)
        after = [factor for factor in parts.above if self._is_tall(factor)]
        above, below = [factor for factor in parts.above if factor not in after], parts.below
        if self.flat:
            return self._slashed(above, below, after)
        for base, exponent in below[:]:
            if not exponent.is_Rational and self._bare(base).height > 1:
                below.remove(Factor(base, exponent))
                after.append(Factor(base, -exponent))
        # What does not fit on its side of the bar follows the fraction, where it can be broken.
        for side, sign in ((above, 1), (below, -1)):
            while side and self._inline._row(side, alone=True).width > self.room:
                widest = max(side, key=lambda factor: self._inline._power(*factor).width)
                side.remove(widest)
                after.append(Factor(widest.base, sign * widest.exponent))
        after.sort(key=lambda factor: place(factor, self.roles))
        if not below:
            return self._row(above + after, alone=False)
        math = layout.stacked(self._inline._row(above, True), self._inline._row(below, True))
        return math + gap(r"\,", "×") + self._row(after, alone=False) if after else math

    def _slashed(self, above: list[Factor], below: list[Factor], after: list[Factor]) -> Math:
        top, bottom = self._row(above, alone=False), self._row(below, alone=True)
        if above and isinstance(above[-1].base, log) and not top.tex.endswith(")"):
            top = bracketed(top)
        if len(below) > 1 or (isinstance(below[0].base, Group | Mul) and below[0].exponent == 1):
            bottom = bracketed(bottom)
        math = top.deeper(1) + gap("/") + bottom.deeper(1)
        return bracketed(math) + gap(" ", "×") + self._row(after, alone=False) if after else math

    def _is_tall(self, factor: Factor) -> bool:
        """Whether a factor reads better after a fraction than on top of it."""
        if isinstance(factor.base, (special.Total, Piecewise)):
            return True
        lone_sum = isinstance(factor.base, Group) and factor.exponent == 1
        return (
            self._power(*factor).height > 1
            and not lone_sum
            and not (isinstance(factor.base, special.Exp) and size(factor.base) < 6)
        )

    def _row(self, factors: list[Factor], alone: bool) -> Math:
        if alone and len(factors) == 1 and factors[0].exponent == 1:
            return self._bare(factors[0].base)
        math, last = Math(), ""
        for index, factor in enumerate(factors):
            printed = self._power(*factor).deeper(1)
            open_ended = isinstance(factor.base, special.Summation) and factor.exponent == 1
            if open_ended and factor != factors[-1]:
                printed = bracketed(printed)
            words = index and all(
                isinstance(f.base, Symbol) for f in factors[index - 1 : index + 1]
            )
            words = words and printed.tex.startswith(_WORD) and last.startswith(_WORD)
            if words or (index and printed.tex[0].isdigit()):
                math += gap(" · ")
            elif index:
                before = factors[index - 1]
                loose = before.exponent == S.Half or is_call(before.base) or is_call(factor.base)
                loose |= last.startswith(_WORD) or printed.tex.startswith(_WORD)
                spaces_itself = printed.tex.startswith((r"\log", r"\exp"))
                math += gap(r"\," if loose and not spaces_itself else " ", "×")
            math, last = math + printed, printed.tex
        return math if factors else atom("1")

    def _bare(self, base: Expr) -> Math:
        return atom(str(base)) if base.is_Integer and base >= 0 else self(base)

    def _power(self, base: Expr, exponent: Expr) -> Math:
        math = self._bare(base)
        if exponent == S.Half and math.width < self.room - 2:
            return layout.root(math)
        if exponent == -1 and not self.flat and self._inline(base).width < self.room:
            return layout.stacked(atom("1"), self._inline(base))
        if exponent == 1:
            return bracketed(math) if isinstance(base, Group | Add | Mul) else math
        letter = (base.is_Atom or is_letter(base)) and not re.search(r"[\^′/−]|\\frac", math.tex)
        open_ended = (
            log,
            exp,
            special.Exp,
            special.Factorial,
            Piecewise,
            special.Total,
            nodes.Node,
        )
        if not letter and not (is_call(base) and not isinstance(base, open_ended)):
            math = bracketed(math)
        return scripted(math, "^", self._inline(exponent))

    def _arguments(self, arguments: tuple[Basic, ...], semicolons: tuple[int, ...] = ()) -> Math:
        """Bracketed arguments. A short fraction among them takes a slash."""
        math = Math()
        for index, argument in enumerate(arguments):
            if isinstance(argument, AppliedUndef) and argument.name == "given":
                math += atom(" ∣ ") + joined(map(self, argument.args), ", ")
                continue
            inline = self._inline(argument)
            math += atom(";" if index in semicolons else ",") + gap(" ") if index else Math()
            math += inline if inline.width < 5.5 else self(argument)
        return fenced(math)

    def _function(self, call: Basic) -> Math:
        first, *rest = call.args
        if isinstance(call, special.Exp | exp):
            power = scripted(atom("e"), "^", self._inline(first))
            if power.width < 5.5:
                return power
            return atom(r"\exp") + fenced(self(first), r"\{", r"\}")
        if type(call) in _FENCES:
            return fenced(self(first), *_FENCES[type(call)])
        if isinstance(call, special.Factorial):
            return self._power(first, S.One) + "!"
        if isinstance(call, special.Choose):
            choose = layout.stacked(self._inline(first), self._inline(rest[0]), r"\binom")
            return replace(choose, height=1) if self.flat else choose
        if isinstance(call, Written | LambertW):
            return self._special(call)
        if isinstance(call, AppliedUndef):
            return self._named(call)
        if isinstance(call, special.PlusMinus):
            spread = self._product(rest[0], alone=False).deeper(1)
            return atom("±") + spread if first == 0 else self(first).deeper(1) + gap(" ± ") + spread
        if isinstance(call, log) and isinstance(first, _BARE_LOGARITHMS):
            return atom(r"\log ") + self(first)
        name = _OPERATORS.get(type(call).__name__, type(call).__name__)
        head = _HEADS.get(type(call)) or (
            f"\\{name}" if name in _TEX_OPERATORS else function_name(name)
        )
        return atom(head) + self._arguments(call.args)

    def _special(self, call: Basic) -> Math:
        """A function of the table, or a branch of Lambert's."""
        if isinstance(call, LambertW):
            head, below, arguments, semicolons = "W", [*call.args, S.Zero][1:2], call.args[:1], ()
        else:
            head, semicolons = call.head, call.semicolons
            below, arguments = call.args[: call.subscripts], call.args[call.subscripts :]
        math = atom(self.notation.head(head, call))
        for subscript in below:
            math = scripted(math, "_", self._inline(subscript))
        return math + self._arguments(arguments, semicolons)

    def _named(self, call: AppliedUndef) -> Math:
        """A function that the derivation names. An end takes its level as a subscript."""
        if call.name == "law":
            return self(call.args[0]) + " ∣ " + self(call.args[1].args[0])
        glyph = self.notation.function(call.name)
        if not is_letter(call):
            return atom(glyph.tex) + self._arguments(call.args)
        if "_b" not in call.name:
            return atom(glyph.tex)
        end = scripted(atom(glyph.base), "_", self._inline(call.args[0]))
        above = f"({glyph.superscript})" if glyph.superscript.isdigit() else glyph.superscript
        return end + f"^{{{above}}}" if above else end

    def _implicit(self, node: nodes.Binder) -> Math:
        """A number that a condition on its variable defines."""
        inline, (variable, lower, upper) = self._inline, node.args[-1]
        x, (first, second, *rest) = self(variable), node.args
        if isinstance(node, nodes.Root):
            ends = fenced(inline(lower) + ", " + inline(upper))
            sides = (first, second) if first.has(variable) else (second, first)
            words = atom(r"\text{the }") + x + " ∈ " + ends + gap(r"\text{ at which }")
            return words + self(sides[0]).deeper(1) + gap(" = ") + self(sides[1]).deeper(1)
        if isinstance(node, nodes.Chance):
            law = atom(r"\text{ where }") + x + r"\text{ has the c.d.f. }" + self(second)
            return atom(r"\mathrm{Pr}") + fenced(self(first), r"\{", r"\}") + gap("") + law
        if isinstance(node, nodes.Crossings):
            return scripted(atom("∑"), "_", inline(second) + " = " + inline(rest[0])) + self(first)
        if isinstance(node, nodes.Turns):
            return atom(r"\text{the turning points of }") + self(first)
        condition = self(second)
        if first == variable and (lower + upper).has(*node.free_symbols - self.roles.design):
            before = upper.has(*node.free_symbols - self.roles.design)
            first = variable <= upper if before else variable >= lower
        head = ("sup", "inf", "max", "min")[
            isinstance(node, nodes.Smallest) + 2 * (node.args[0] == variable)
        ]
        return atom(f"\\{head}") + fenced(self(first) + " : " + condition, r"\{", r"\}")

    def _total(self, total: Basic) -> Math:
        body, variable, lower, upper = total.args
        inline = self._inline
        inside = self._product(body * sign_of(body), alone=False).deeper(1)
        inside = inside if sign_of(body) > 0 else bracketed(atom("−") + inside)
        if isinstance(total, special.Summation):
            start = inline(variable) + "=" + inline(lower)
            sign = scripted(
                scripted(
                    atom("∏" if isinstance(total, special.Multiplication) else "∑"), "_", start
                ),
                "^",
                inline(upper),
            )
            end = Math()
        else:
            sign = scripted(scripted(atom("∫"), "_", inline(lower)), "^", inline(upper))
            end = atom(r"\,\mathrm{d}") + self(variable)
        width = 1.3 + 0.6 * max(inline(lower).width, inline(upper).width, 2)
        return layout.solid(sign.tex + " ", width, 0 if self.flat else 2) + inside + end

    def _cases(self, cases: Piecewise) -> Math:
        values = [value for value, _ in cases.args]
        conditions = [
            atom(r"\text{otherwise}")
            if case is S.true
            else atom(r"\text{if }") + self._inline(case)
            for _, case in cases.args
        ]
        if self.flat or len(values) == 1:
            rows = (self(x) + r"\quad " + case for x, case in zip(values, conditions, strict=True))
            whole = joined(rows, atom(";") + gap(r"\ "))
            return whole if len(values) == 1 else fenced(whole, r"\{", r"\}")
        narrow = replace(self, room=self.room - 3)
        broken = [layout.lines(narrow(value), self.room - 1) for value in values]
        widest = max(line.width for lines in broken for line in lines)
        beside = max(condition.width for condition in conditions) + 2.5
        # Conditions stand beside their values if there is room, and otherwise under them.
        fits = widest + beside <= self.room + 2
        texts = []
        for lines, condition in zip(broken, conditions, strict=True):
            below = r" \\[2.5ex] " if lines[0].height > 1 else r" \\ "
            text = below.join(rf"\displaystyle {line.tex}" for line in lines)
            texts.append(text + (" & " if fits else below + r"\quad ") + condition.tex + below)
        body = "".join(texts).rpartition(r" \\")[0]
        width = widest + beside if fits else max(widest + 1.5, beside)
        return layout.solid(rf"\begin{{cases}} {body} \end{{cases}}", width, 3)

"""One record's formulas in one notation, as inline mathematics and as displays."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from sympy import Basic, Expr, preorder_traversal
from sympy.core.relational import Relational

from symcep.emit.documents import layout, survey
from symcep.emit.documents.abbreviations import repeated_parts
from symcep.emit.documents.algebra import is_algebraic, size
from symcep.emit.documents.blocks import Display, Formula, Line, Words, listed, say
from symcep.emit.documents.laws import law
from symcep.emit.documents.layout import LINE, Math, atom
from symcep.emit.documents.notation import Notation, identifier
from symcep.emit.documents.printer import RELATIONS, Printer
from symcep.emit.documents.special import Group, Total, legend_of
from symcep.emit.documents.tidy import tidy
from symcep.symbolic.record import ScalarRecord, Step, Topic

_WIDEST_LEFT = 9.0
_WIDEST_INLINE = 12.0

Sides = tuple[Math, Math]


class Typesetter:
    """Remembers which names and functions the reader has met, so use it in reading order.

    Attributes:
        steps: The record's steps, in the form that `equations` takes.
    """

    def __init__(self, record: ScalarRecord, flat: bool) -> None:
        self.declared = survey.declared(record)
        names = {symbol.name for symbol in self.declared}
        others = (symbol for symbol in survey.step_symbols(record) if symbol.name not in names)
        self._notation = Notation(self.declared, record.level, others)
        self._degrees = survey.degrees(record)
        for index, letter in enumerate(self._degrees, 1):
            self._notation.introduce(letter, "νk", str(index))
        self._roles = survey.roles_in(record, list(self._degrees))
        self._printer = Printer(self._notation, self._roles, flat)
        self.steps = list(survey.shortened(record, self._degrees, self._roles))
        shown = [e.right for step in self.steps for e in step.equations if e.relation != "~"]
        self._names = repeated_parts(shown, self._roles)
        self._met: set[object] = set()
        self._news: list[Words] = []

    def math(self, formula: Basic, *, inline: bool = False, room: float = LINE) -> Math:
        """A formula tidied and printed in full."""
        return self._print(tidy(formula, self._roles), inline, room)

    def flat(self, formula: Basic) -> Math:
        return self.math(formula, inline=True)

    def inline(self, formula: Basic) -> Formula:
        return Formula(self.flat(formula).tex)

    def sides(self, relation: Basic) -> Sides:
        """A relation, split where a display aligns it."""
        if not isinstance(relation, Relational):
            return Math(), self.math(relation)
        if relation.lhs.is_number:
            relation = relation.reversed
        sign = atom(f"{RELATIONS[relation.rel_op]} ")
        return self.math(relation.lhs), sign + self.math(relation.rhs, room=LINE - 4)

    def _print(self, formula: Basic, inline: bool, room: float) -> Math:
        for part in preorder_traversal(formula):
            legend = legend_of(part)
            if legend and legend not in self._met:
                self._met.add(legend)
                self._news.append(say(legend))
        return replace(self._printer, flat=inline or self._printer.flat, room=room - 3)(formula)

    def _definitions(self, formula: Basic) -> Iterator[Sides]:
        """Define each name that is new in the formula: as `news`, or if long as a displayed row."""
        degrees = ((tidy(x, self._roles), letter) for letter, x in self._degrees.items())
        for part, name in (*degrees, *self._names.items()):
            if name in self._met or not formula.has(name):
                continue
            self._met.add(name)
            yield from self._definitions(part)
            roles = self._printer.roles
            constant = not roles.variables(part)
            if name not in self._degrees:
                # A long part shows what it depends on: h(θ).
                shown = roles.variables(part) - set(self._names.values()) if size(part) > 6 else ()
                of = "".join(f"({self.flat(variable).tex})" for variable in shown)
                self._notation.introduce(name, "uKACDκ" if constant else "hwDLvζ", of=of)
            if constant:
                roles = replace(roles, design=roles.design | {name})
                self._printer = replace(self._printer, roles=roles)
            letter, meaning = (self._print(side, True, LINE) for side in (name, part))
            if meaning.width < _WIDEST_INLINE:
                self._news.append((Formula(f"{letter.tex} = {meaning.tex}"),))
            else:
                yield letter, atom("= ") + self._print(part, False, LINE - 4)

    def named_parts(self) -> dict[str, Expr]:
        """The algebraic parts that have a letter, in the record's own symbols."""
        plain = dict(self._degrees)
        for part, name in self._names.items():
            list(self._definitions(name))
            plain[name] = part.xreplace(plain).replace(Group, lambda total: total)
        return {
            identifier(self._notation.glyph(name)): part
            for name, part in plain.items()
            if not part.has(Total) and is_algebraic(part)
        }

    def news(self) -> Words:
        """The definitions that are owed to the reader, as a clause."""
        clause = listed(self._news)
        self._news = []
        return clause

    def equations(self, step: Step) -> Display:
        """The equations of one of `steps`. One that has the left side of the last continues it."""
        rows: list[Sides] = []
        definitions: list[Sides] = []
        last = None
        for equation in step.equations:
            left, right = self.math(equation.left), equation.right
            if equation.relation == "~":
                shown = law(right.name, right.args, (), self.flat)
            else:
                for part, name in self._names.items():
                    right = right.xreplace({part: name})
                definitions += self._definitions(right)
                shown = self._print(right, False, LINE - min(left.width, _WIDEST_LEFT) - 1.5)
            # The statistic's steps give it once for each hypothesis, and those two are not equal.
            continues = last == (equation.left, "=") and step.topic is not Topic.STATISTIC
            sign = atom(f"{RELATIONS[equation.relation]} ")
            rows.append((Math() if continues else left, sign + shown))
            last = (equation.left, equation.relation)
        return self.display(rows + definitions)

    def display(self, rows: Sequence[Sides], numbered: bool = True) -> Display:
        """Rows of (left side, relation and right side), closed by a comma if `news` follows."""
        marks = ["," if left.pieces else "" for left, _ in rows[1:]] + ["," if self._news else "."]
        rows = [(left, right + mark) for (left, right), mark in zip(rows, marks, strict=True)]
        if self._printer.flat:
            return Display(tuple(Line(left.tex, right.tex) for left, right in rows))
        return _set_out(rows, numbered)


def _set_out(rows: Sequence[Sides], numbered: bool) -> Display:
    """Side by side if all fit on a line; otherwise aligned on their signs, and broken."""
    if sum(left.width + right.width + 2 for left, right in rows) < LINE - 2:
        text = " ".join(
            rf"\qquad {left.tex} {right.tex}" if left.pieces else right.tex for left, right in rows
        )
        return Display((Line("", text.removeprefix(r"\qquad ")),), numbered)
    indent = max(left.width for left, _ in rows)
    if indent > _WIDEST_LEFT and indent + max(right.width for _, right in rows) > LINE:
        indent = 0
    lines: list[Line] = []
    too_wide = False
    for left, right in rows:
        if left.width > indent:
            left, right = Math(), left + layout.gap(" ") + right.deeper(1)
        broken = layout.lines(right, LINE - indent)
        too_wide |= any(line.width > LINE - indent + 1 for line in broken)
        for index, line in enumerate(broken):
            lines.append(Line("" if index else left.tex, line.tex, index + 1 == len(broken)))
    return Display(tuple(lines), numbered, too_wide)


@lru_cache(maxsize=16)
def named_parts(record: ScalarRecord) -> dict[str, Expr]:
    """The terms that the document names, by its letters in ASCII. Generated code uses them too."""
    return Typesetter(record, flat=True).named_parts()

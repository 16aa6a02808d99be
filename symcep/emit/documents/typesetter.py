"""One record's formulas in one notation, as inline mathematics and as displays."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sympy import Basic, Expr, Symbol, ordered, preorder_traversal
from sympy.core.relational import Relational

from symcep.emit.documents import layout
from symcep.emit.documents.abbreviations import abbreviations
from symcep.emit.documents.blocks import Display, Formula, Line, Words, listed, say
from symcep.emit.documents.layout import LINE, Math, atom
from symcep.emit.documents.notation import Notation
from symcep.emit.documents.printer import RELATIONS, Printer
from symcep.emit.documents.special import Special
from symcep.emit.documents.tidy import tidy
from symcep.symbolic.record import Equation, Record, Statement

_WIDEST_LEFT = 9.0

Sides = tuple[Math, Math]


def _parts(statement: Statement) -> Iterator[Basic]:
    yield statement.subject
    yield from statement.arguments
    for part in statement.parts:
        yield from _parts(part)


class Typesetter:
    """Remembers which names and special functions the reader has met, so use it in reading order."""

    def __init__(self, record: Record, flat: bool) -> None:
        self.design = frozenset(parameter.symbol for parameter in record.parameters)
        statements = (*record.data, *record.null.statements, *record.alternative.statements)
        stated = {
            s for statement in statements for part in _parts(statement) for s in part.atoms(Symbol)
        }
        sides = [s for step in record.steps for e in step.equations for s in (e.left, e.right)]
        own = {symbol for symbol, _ in record.declared}
        self.declared: list[Symbol] = list(
            dict.fromkeys(
                [
                    record.statistic.symbol,
                    *([record.effect.variable.symbol] if record.effect else []),
                    *(parameter.symbol for parameter in record.parameters),
                    *ordered(stated & own),
                ]
            )
        )
        terms = [term for step in record.steps for term in step.terms]
        others = stated.union(*(part.atoms(Symbol) for part in (*sides, *terms))) - set(
            self.declared
        )
        self.notation = Notation(self.declared, others)
        self._printer = Printer(self.notation, self.design, flat)
        self._names = abbreviations([tidy(side, self.design) for side in sides], self.design)
        self._met: set[object] = set()
        self._news: list[Words] = []

    def math(self, formula: Basic, *, inline: bool = False, room: float = LINE) -> Math:
        """A formula tidied and printed in full."""
        return self._print(self._tidy(formula), inline, room)

    def inline(self, formula: Basic) -> Formula:
        return Formula(self.math(formula, inline=True).tex)

    def factor(self, formula: Expr) -> Math:
        """A formula that something else will multiply."""
        math = self.math(formula)
        return layout.bracketed(math) if formula.is_Add else math

    def sides(self, relation: Basic) -> Sides:
        """A relation, split where a display aligns it."""
        if not isinstance(relation, Relational):
            return Math(), self.math(relation)
        if relation.lhs.is_number:
            relation = relation.reversed
        sign = atom(f"{RELATIONS[relation.rel_op]} ")
        return self.math(relation.lhs), sign + self.math(relation.rhs, room=LINE - 4)

    def _tidy(self, formula: Basic) -> Basic:
        if isinstance(formula, Relational):
            return formula.func(*map(self._tidy, formula.args), evaluate=False)
        return tidy(formula, self.design)

    def _print(self, formula: Basic, inline: bool, room: float) -> Math:
        for part in preorder_traversal(formula):
            if isinstance(part, Special) and part.legend and type(part) not in self._met:
                self._met.add(type(part))
                self._news.append(say(part.legend))
        return replace(self._printer, flat=inline or self._printer.flat, room=room - 3)(formula)

    def _abbreviated(self, formula: Expr, room: float) -> Math:
        formula = self._tidy(formula)
        for part, name in self._names.items():
            formula = formula.xreplace({part: name})
        self._define(formula)
        return self._print(formula, False, room)

    def _define(self, formula: Basic) -> None:
        for part, name in self._names.items():
            if name not in self._met and formula.has(name):
                self._met.add(name)
                self._define(part)
                constant = part.free_symbols <= self._printer.design
                self.notation.introduce(name, "uAKCDκ" if constant else "hwvDLζ")
                if constant:
                    self._printer = replace(self._printer, design=self._printer.design | {name})
                definition = self._print(name, True, LINE) + " = " + self._print(part, True, LINE)
                self._news.append((Formula(definition.tex),))

    def news(self) -> Words:
        """The definitions that are owed to the reader, as a clause."""
        clause = listed(self._news)
        self._news = []
        return clause

    def equations(self, equations: Sequence[Equation]) -> list[Display]:
        """The equations, closed by a comma if `news` follows and by a full stop otherwise."""
        rows = []
        for before, equation in zip([None, *equations], equations, strict=False):
            left = self._abbreviated(equation.left, LINE)
            right = self._abbreviated(equation.right, LINE - min(left.width, _WIDEST_LEFT) - 1.5)
            repeats = before is not None and before.left == equation.left and before.relation == "="
            rows.append(
                (Math() if repeats else left, atom(f"{RELATIONS[equation.relation]} ") + right)
            )
        return self.display(rows)

    def display(self, rows: Sequence[Sides], numbered: bool = True) -> list[Display]:
        """Rows of (left side, relation and right side), broken and punctuated."""
        marks = ["," if left.pieces else "" for left, _ in rows[1:]] + ["," if self._news else "."]
        rows = [(left, right + mark) for (left, right), mark in zip(rows, marks, strict=False)]
        if self._printer.flat:
            return [Display(tuple(Line(left.tex, right.tex) for left, right in rows))]
        whole = [left + " " + right for left, right in rows]
        if sum(row.width + 2 for row in whole) < LINE - 2:
            spaces = [r" \qquad " if left.pieces else " " for left, _ in rows]
            text = "".join(space + row.tex for space, row in zip(spaces, whole, strict=True))
            return [Display((Line("", text.removeprefix(spaces[0])),), numbered)]
        indent = max((left.width for left, _ in rows if left.width <= _WIDEST_LEFT), default=0)
        if any(left.width > _WIDEST_LEFT for left, _ in rows):
            widest = max(left.width for left, _ in rows)
            fits = widest + max(right.width for _, right in rows) <= LINE
            indent = widest if fits else 0
        lines: list[Line] = []
        too_wide = False
        for left, right in rows:
            if left.width > indent:
                left, right = Math(), left + layout.gap(" ") + right.deeper(1)
            broken = layout.lines(right, LINE - indent)
            too_wide |= any(line.width > LINE - indent + 1 for line in broken)
            for index, line in enumerate(broken):
                lines.append(Line("" if index else left.tex, line.tex, index + 1 == len(broken)))
        return [Display(tuple(lines), numbered, too_wide)]

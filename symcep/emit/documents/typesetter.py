"""One record's formulas in one notation, as inline mathematics and as displays."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice

from sympy import Basic, Expr, LambertW, S, Symbol, ordered, preorder_traversal
from sympy.core.relational import Relational

from symcep.emit.documents import layout, survey
from symcep.emit.documents.abbreviations import abbreviated, repeated_parts
from symcep.emit.documents.algebra import is_algebraic, size, ungrouped
from symcep.emit.documents.blocks import Display, Formula, Inline, Line, Words, listed, say
from symcep.emit.documents.laws import law
from symcep.emit.documents.layout import LINE, Math, atom
from symcep.emit.documents.notation import Notation, identifier
from symcep.emit.documents.printer import RELATIONS, Printer
from symcep.emit.documents.roles import Roles
from symcep.emit.documents.special import Group, Total, legend_of
from symcep.emit.documents.tidy import tidy
from symcep.symbolic.record import Equation, ScalarRecord, Step
from symcep.symbolic.vectors.record import AnyRecord, VectorRecord
from symcep.symbolic.vectors.steps import indices

_WIDEST_LEFT = 9.0
_WIDEST_INLINE = 12.0
_WIDEST_ROW = 38.0

Sides = tuple[Math, Math]


class Typesetter:
    """Remembers which names and functions the reader has met, so use it in reading order."""

    def __init__(self, notation: Notation, roles: Roles, flat: bool) -> None:
        self.notation, self.roles = notation, roles
        self._printer = Printer(notation, roles, flat)
        self._degrees: dict[Symbol, Expr] = {}
        self._names: dict[Expr, Symbol] = {}
        self._met: set[object] = set()
        self._news: list[Words] = []
        self._widest_inline = _WIDEST_INLINE

    def name_parts(self, equations: Iterable[Equation]) -> None:
        """Give a letter to each part that these tidied equations repeat."""
        sides = (side for e in equations if e.relation != "~" for side in (e.left, e.right))
        roles = self._printer.roles
        for part, name in repeated_parts([*map(self._abbreviated, sides)], roles).items():
            variables = [x for x in ordered(roles.variables(part)) if x not in self._names.values()]
            # A long part shows what it depends on: h(θ).
            of = "".join(f"({self.flat(x).tex})" for x in variables if size(part) > 6)
            unit = isinstance(part, Group) and 1 in part.args[0].args
            self.notation.introduce(name, "h" * unit + ("LvζηχΛ" if variables else "uACκηζ"), of=of)
            self._names[part] = name
            if not roles.variables(part):
                roles = replace(roles, design=roles.design | {name})
        self._printer = replace(self._printer, roles=roles)

    def _with_known_names(self, formula: Basic) -> Math:
        """A formula tidied and printed in a line, with those names that the reader has met."""
        tidied = tidy(formula, self.roles)
        for part, name in self._names.items():
            tidied = abbreviated(tidied, part, name) if name in self._met else tidied
        return self._print(tidied, True, LINE)

    def _abbreviated(self, formula: Basic) -> Basic:
        for part, name in self._names.items():
            formula = abbreviated(formula, part, name)
        return formula

    def math(self, formula: Basic, *, inline: bool = False, room: float = LINE) -> Math:
        """A formula tidied and printed in full."""
        return self._print(tidy(formula, self.roles), inline, room)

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
            # A letter for an argument may have a meaning here already.
            legend = re.sub(
                r"(?<=[( ])([^\W\d])(?=[,;)][^$]*\$ is)(?!.*\$\1\$)", "·", legend_of(part)
            )
            if head := "W" if isinstance(part, LambertW) else getattr(part, "head", ""):
                legend = legend.replace(f"${head}", f"${self.notation.head(head, part)}")
            if legend and legend not in self._met:
                self._met.add(legend)
                self._news.append(say(legend))
        return replace(self._printer, flat=inline or self._printer.flat, room=room - 3)(formula)

    def _definitions(self, formula: Basic) -> Iterator[Sides]:
        """Define each name that is new in the formula: as `news`, or if long as a displayed row."""
        degrees = ((tidy(x, self.roles), letter) for letter, x in self._degrees.items())
        for part, name in (*degrees, *self._names.items()):
            if name in self._met or not formula.has(name):
                continue
            self._met.add(name)
            yield from self._definitions(part)
            letter, meaning = (self._print(side, True, LINE) for side in (name, part))
            if meaning.width < self._widest_inline:
                self._news.append((Formula(f"{letter.tex} = {meaning.tex}"),))
            else:
                yield letter, atom("= ") + self._print(part, False, LINE - 4)

    def news(self) -> Words:
        """The definitions that are owed to the reader, as a clause."""
        clause = listed(self._news)
        self._news = []
        return clause

    def equations(self, equations: Sequence[Equation], chained: bool = True) -> Display:
        """Tidied equations. If `chained`, one that has the left side of the last continues it."""
        return self.display(self._rows(equations, chained))

    def explained(self, formula: Basic, equations: Sequence[Equation]) -> list[str]:
        """Lines for a tidied formula that stands alone, above the meaning of every name in it."""
        self._met.clear()
        self.name_parts([Equation(S.One, formula), *equations])
        self._widest_inline, formula = 0, self._abbreviated(formula)
        parts = list(self._definitions(formula))
        lines = layout.lines(self._print(formula, False, LINE), LINE)
        meanings: list[Math] = []
        for left, right in self._rows(equations, chained=False) + parts:
            row = left + layout.gap(" ").deeper(9) + right
            if not meanings:
                meanings.append(atom(r"\text{where }") + row)
            elif meanings[-1].width + row.width < _WIDEST_ROW:
                meanings[-1] += atom(r",\quad ") + row
            else:
                meanings.append(atom(r"\quad ") + row)
        lines += (line for row in meanings for line in layout.lines(row, _WIDEST_ROW + 2))
        return [line.tex for line in lines]

    def _rows(self, equations: Sequence[Equation], chained: bool) -> list[Sides]:
        rows: list[Sides] = []
        definitions: list[Sides] = []
        last = None
        for equation in equations:
            named = self._abbreviated(equation.left)
            definitions += self._definitions(named)
            left, right = self._print(named, False, LINE - 4), equation.right
            if equation.relation == "~":
                shown = law(right.name, right.args, (), self._with_known_names)
            else:
                right = self._abbreviated(right)
                definitions += self._definitions(right)
                shown = self._print(right, False, LINE - min(left.width, _WIDEST_LEFT) - 1.5)
            continues = chained and last == (equation.left, "=")
            sign = atom(f"{RELATIONS[equation.relation]} ")
            rows.append((Math() if continues else left, sign + shown))
            last = (equation.left, equation.relation)
        return rows + definitions

    def display(self, rows: Sequence[Sides], numbered: bool = True) -> Display:
        """Rows of (left side, relation and right side), closed by a comma if `news` follows."""
        marks = ["," if left.pieces else "" for left, _ in rows[1:]] + ["," if self._news else "."]
        rows = [(left, right + mark) for (left, right), mark in zip(rows, marks, strict=True)]
        if self._printer.flat:
            return Display(tuple(Line(left.tex, right.tex) for left, right in rows))
        return _set_out(rows, numbered)


class Page(Typesetter):
    """The typesetter of one record's document."""

    def __init__(self, record: AnyRecord, flat: bool) -> None:
        self.declared = survey.declared(record)
        names = {symbol.name for symbol in self.declared}
        others = (name for name in survey.step_names(record) if name not in names)
        notation, degrees = Notation(self.declared, record.level, others), survey.degrees(record)
        super().__init__(notation, survey.roles_in(record, list(degrees)), flat)
        self._degrees = degrees
        for index, letter in enumerate(degrees, 1):
            notation.introduce(letter, "νk", str(index))
        # Generated code shares the names in the opening steps, so later ones must not sway them.
        if isinstance(record, VectorRecord):
            self._later: Iterator[Step] = (survey.tidied(s, self.roles) for s in record.steps)
            _index_arrays(record, notation)
        else:
            self._later = survey.shortened(record, degrees, self.roles)
        # A letter for a part of a formula would hide that part's indices.
        self._has_arrays = isinstance(record, VectorRecord) and bool(record.axes)
        opening = sum(step.topic in survey.OPENING for step in record.steps)
        self._opening = list(islice(self._later, opening))
        self.name_parts(equation for step in self._opening for equation in step.equations)

    def name_parts(self, equations: Iterable[Equation]) -> None:
        super().name_parts(() if self._has_arrays else equations)

    def steps(self) -> list[Step]:
        """The record's steps, in the form that `equations` takes. Call this once."""
        later = list(self._later)
        self.name_parts(equation for step in later for equation in step.equations)
        return self._opening + later

    def named_parts(self) -> dict[str, Expr]:
        """The algebraic parts that have a letter, in the record's own symbols."""
        plain = dict(self._degrees)
        for part, name in self._names.items():
            plain[name] = ungrouped(part.xreplace(plain))
        return {
            identifier(self.notation.glyph(name)): part
            for name, part in plain.items()
            if not part.has(Total) and is_algebraic(part)
        }

    def say(self, pattern: str, *values: Inline | Words) -> Words:
        """`blocks.say`, with this document's letters for r, a, S and U."""

        def letter(name: re.Match[str]) -> str:
            return self.notation.glyph(Symbol(name[0])).tex

        def math(formula: re.Match[str]) -> str:
            return re.sub(r"(?<![\w\\])[raSU](?!\w)", letter, formula[0])

        return say(re.sub(r"\$[^$]+\$", math, pattern), *values)


def _index_arrays(record: VectorRecord, notation: Notation) -> None:
    """Write an element with its indices, a row with a dot, and a total with a plus sign."""
    letters = [notation.glyph(index).tex for index in indices(record)]
    marks: dict[str, tuple[str, dict[int, str]]] = {}
    totals = {total.name: node for total, node in record.totals}
    for name, axes in record.shapes:
        if name not in totals:
            marks[name] = name, {axis: letters[axis] for axis in axes}
        elif totals[name].term.is_Symbol and totals[name].term.name in marks:
            stem, own = marks[totals[name].term.name]
            marks[name] = stem, own | dict.fromkeys(totals[name].axes, "+")
    for name, (stem, own) in marks.items():
        written = "".join(own.values())
        notation.subscript(name, written, stem)
        notation.subscript(f"{name}^row", written[:-1] and f"{written[:-1]}·", stem)
        notation.subscript(f"{name}^all", "", stem)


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
            left, right = Math(), left.deeper(4) + layout.gap(" ") + right.deeper(2)
        broken = layout.lines(right, LINE - indent)
        too_wide |= any(line.width > LINE - indent + 1 for line in broken)
        for index, line in enumerate(broken):
            lines.append(Line("" if index else left.tex, line.tex, index + 1 == len(broken)))
    return Display(tuple(lines), numbered, too_wide)


@lru_cache(maxsize=16)
def named_parts(record: ScalarRecord) -> dict[str, Expr]:
    """The terms that the document names, by its letters in ASCII. Generated code uses them too."""
    return Page(record, flat=True).named_parts()

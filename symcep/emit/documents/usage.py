"""The second half of a document: the test, a worked example, a table and figures."""

import math
from functools import partial

from sympy import Dummy, Rational

from symcep.emit.documents import figures, regions
from symcep.emit.documents.blocks import (
    Block,
    Box,
    Code,
    Formula,
    Heading,
    Paragraph,
    Table,
    Words,
    listed,
    say,
)
from symcep.emit.documents.declaration import statistic_symbol
from symcep.emit.documents.example import exact, worked_example
from symcep.emit.documents.numbers import Numbers
from symcep.emit.documents.rounding import decimal, fixed, significant
from symcep.emit.documents.typesetter import Page
from symcep.emit.documents.vectors import VectorExample
from symcep.runtime import AccuracyError
from symcep.runtime.vectors.description import OutOfReach
from symcep.symbolic.levels import has_atoms, solved
from symcep.symbolic.levels.case import A, R
from symcep.symbolic.record import DesignParameter, ScalarRecord
from symcep.symbolic.vectors.record import AnyRecord, VectorRecord

_WIDEST_IN_A_TABLE = 2.5
_UNDECIDED = (r"$P_0(\text{none})$", r"$P_1(\text{none})$")


def usage(record: AnyRecord, page: Page, with_figures: bool) -> list[Block]:
    """What a reader needs to run the test from the page."""
    try:
        example = (
            VectorExample(record, page)
            if isinstance(record, VectorRecord)
            else _Example(record, page)
        )
        closing, numerical = example.cuts(), example.blocks(with_figures)
    except (AccuracyError, OutOfReach) as error:
        # The derivation stands without the numbers, and other designs may well have them.
        closing = say(
            "No numerical values are shown, as {0}. Try another {1}.", str(error), Code("example")
        )
        numerical = []
    box = Box((*_rule(record, page), Paragraph(closing)))
    return [Heading("The test"), box, Paragraph(_meaning(record, page)), *numerical]


def _rule(record: AnyRecord, page: Page) -> tuple[Paragraph, Table]:
    columns = [
        [*map(say, ("Decision", "Reject $H_0$", "No decision", "Accept $H_0$"))],
        [*map(page.say, ("If", "$B ≤ r$", "$r < B < a$", "$B ≥ a$"))],
        [*map(say, ("Error to report", "$α^* = B/(1 + B)$", "none", "$β^* = 1/(1 + B)$"))],
    ]
    text = "Compute $B$ from {0}, and $r$ and $a$ from the design."
    scalar = record if isinstance(record, ScalarRecord) else None
    if ends := scalar and solved(scalar).regions:
        reject, accept = ((page.inline(region),) for region in ends)
        columns.insert(2, [say("That is, if"), reject, say("otherwise"), accept])
        text += " Subscripts $r$ and $a$ mark the values of {0} at which $B$ is $r$ and $a$."
    if scalar and scalar.shape.has_atoms:
        text += " An atom that does not decide as a whole is undecided, even if it is $a$."
    head, *rows = zip(*columns, strict=True)
    if scalar and all(named[R] == named[A] for _, named in solved(scalar).cases):
        del rows[1]
    words = page.say(text, page.inline(statistic_symbol(record)))
    return Paragraph(words), Table("l" * len(columns), head, tuple(rows))


def _meaning(record: AnyRecord, page: Page) -> Words:
    def average(averaged: bool, index: int) -> str:
        return f", as a prior average over $H_{index}$" if averaged else ""

    atoms = record.has_atoms if isinstance(record, VectorRecord) else has_atoms(record)
    return page.say(
        "At even prior odds, $α^*$ is the posterior probability of $H_0$ and $β^*$ that of"
        f" $H_1$. Given ${'U' if atoms else 'S'}$, they are also frequentist: $α^*$"
        f" is the conditional probability of a Type I error{average(record.null.averaged, 0)},"
        f" and $β^*$ that of a Type II error{average(record.alternative.averaged, 1)}."
    )


class _Example:
    """The parts that show numbers."""

    def __init__(self, record: ScalarRecord, page: Page) -> None:
        self._record, self._page = record, page
        self._numbers = Numbers(record)
        self._t = page.inline(record.statistic.symbol)
        settings = listed([self._setting(parameter) for parameter in record.parameters])
        self._at_example = say(" at {0}", settings) if settings else ()

    def blocks(self, with_figures: bool) -> list[Block]:
        return [
            Heading("A worked example"),
            *self._worked_example(),
            Heading("Numerical values"),
            self._table(),
            *(self._figures() if with_figures else ()),
        ]

    def _setting(self, parameter: DesignParameter, tied: bool = False) -> Words:
        inline = self._page.inline
        value = self._numbers.example.design[parameter.symbol]
        shown = inline(parameter.default).tex if tied else exact(value)
        return (Formula(f"{inline(parameter.symbol).tex} = {shown}"),)

    def cuts(self) -> Words:
        example = self._numbers.example
        outcomes = [
            say(f"{decision}s if {{0}}", regions.in_numbers(self._t.tex, example, decision))
            if intervals
            else say(f"never {decision}s")
            for decision, intervals in example.regions.items()
        ]
        levels = [
            self._page.say(f"${name} = {significant(value)}$")
            for name, value in (("r", example.r), ("a", example.a))
            if math.isfinite(value)
        ]
        numbers = say("{0}, so ", listed(levels)) if levels else ()
        lead = say("For example,{0}: ", self._at_example) if self._at_example else say("Here ")
        return say("{0}{1}the test {2}.", lead, numbers, listed(outcomes, ", and "))

    def _worked_example(self) -> list[Block]:
        record, worked = self._record, self._numbers.worked()
        observed = Formula(f"{self._t.tex} = {exact(Rational(worked.statistic))}")
        design = self._numbers.example.design
        arguments = [
            worked.statistic,
            *(
                f"{p.keyword}={exact(design[p.symbol], partial(decimal, digits=9))}"
                for p in record.parameters
            ),
        ]
        supposed = say("{0} is observed{1}", observed, self._at_example)
        return worked_example(record.name, self._page, supposed, arguments, worked)

    def _table(self) -> Table:
        numbers, varied, t = self._numbers, self._numbers.varied, self._t
        if self._page.flat(self._record.statistic.symbol).width > _WIDEST_IN_A_TABLE:
            self._page.notation.introduce(short := Dummy(), "xytvwζ")
            t = self._page.inline(short)
        head = [
            self._page.say(text) for text in ("$r$", "$a$", "Reject if", "Accept if", *_UNDECIDED)
        ]
        rows = [
            [
                *(
                    (Formula(significant(x)),) if math.isfinite(x) else ("none",)
                    for x in (row.r, row.a)
                ),
                *(regions.in_numbers(t.tex, row, decision) for decision in row.regions),
                *((Formula(fixed(chance)),) for chance in row.no_decision),
            ]
            for row in numbers.grid
        ]
        setting: Words = ()
        if varied:
            letter = self._page.inline(varied.symbol)
            head.insert(0, (letter,))
            for cells, row in zip(rows, numbers.grid, strict=True):
                cells.insert(0, (Formula(exact(row.design[varied.symbol])),))
            setting = say(" as {0} varies{1}", letter, self._others())
        caption = say(
            "Critical values and regions{0}.{1} The last two columns are the probabilities of no"
            " decision under $H_0$ and $H_1$.",
            setting,
            say(" Here {0} stands for {1}.", t, self._t) if t != self._t else (),
        )
        return Table("rllccrr"[-len(head) :], tuple(head), tuple(map(tuple, rows)), caption)

    def _others(self) -> Words:
        """What the other design parameters do while one varies."""
        numbers = self._numbers
        rest = [p for p in self._record.parameters if p is not numbers.varied]
        tied = listed([self._setting(p, tied=True) for p in rest if p.symbol in numbers.tied])
        held = listed([self._setting(p) for p in rest if p.symbol not in numbers.tied])
        clauses = [tied] * bool(tied) + [say("{0} held fixed", held)] * bool(held)
        return say(", with {0}", listed(clauses, ", and with ")) if clauses else ()

    def _figures(self) -> list[Block]:
        record, numbers = self._record, self._numbers
        shown: list[Block] = [figures.bayes_factor(numbers, record, self._page, self._at_example)]
        if numbers.varied and len(numbers.grid) > 1 and numbers.withholds:
            shown.append(figures.no_decision(numbers, self._page))
        return shown


def from_catalogue(document: str, name: str) -> str:
    """A built-in model's document, with its example importing the module that symcep ships."""
    return document.replace(f">>> import {name}\n", f">>> from symcep.generated import {name}\n")

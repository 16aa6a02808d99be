"""The second half of a document: the test, a worked example, a table and figures."""

import math

from sympy import Rational, Symbol

from symcep.emit.documents import figures
from symcep.emit.documents.blocks import (
    Block,
    Box,
    Code,
    Formula,
    Heading,
    Listing,
    Paragraph,
    Table,
    Words,
    listed,
    say,
)
from symcep.emit.documents.numbers import Intervals, Numbers, Solved
from symcep.emit.documents.rounding import decimal, digits_to_separate, fixed, significant
from symcep.emit.documents.typesetter import Typesetter
from symcep.symbolic.levels import has_atoms, is_regular
from symcep.symbolic.record import Form, Parameter, Record


class Usage:
    """Writes what a reader needs to run the test from the page."""

    def __init__(self, record: Record, page: Typesetter) -> None:
        self._record, self._page = record, page
        self._numbers = Numbers(record)
        self._t = page.inline(record.statistic.symbol)
        settings = listed([self._setting(parameter) for parameter in record.parameters])
        self._at_example = say(" at {0}", settings) if settings else ()

    def blocks(self, with_figures: bool) -> list[Block]:
        return [
            Heading("The test"),
            self._box(),
            Paragraph(self._meaning()),
            Heading("A worked example"),
            *self._worked_example(),
            Heading("Numerical values"),
            self._table(),
            *(self._figures() if with_figures else ()),
        ]

    def _setting(self, parameter: Parameter) -> Words:
        value = self._numbers.example.design[parameter.symbol]
        return (Formula(f"{self._page.inline(parameter.symbol).tex} = {_exact(value)}"),)

    def _box(self) -> Box:
        example, (reject, accept) = self._numbers.example, self._symbolic_regions()
        rows = (
            (say("Reject $H_0$"), say("$B ≤ r$"), reject, say("$α^* = B/(1 + B)$")),
            (say("No decision"), say("$r < B < a$"), say("otherwise"), say("nothing")),
            (say("Accept $H_0$"), say("$B ≥ a$"), accept, say("$β^* = 1/(1 + B)$")),
        )
        head = (say("Decision"), say("If"), say("That is, if"), say("Error to report"))
        ends = ""
        if is_regular(self._record):
            ends = " Subscripts $r$ and $a$ mark the values of {0} at which $B$ is $r$ and $a$."
        if self._record.shape.has_atoms:
            ends += " An atom that does not decide as a whole is undecided, even if it is $a$."
        outcomes = [
            say(f"{verb} if {{0}}", self._region(intervals, example))
            if intervals
            else say(f"never {verb}")
            for verb, intervals in (("rejects", example.reject), ("accepts", example.accept))
        ]
        levels = [
            say("${} = {}$".format(name, significant(value)))
            for name, value in (("r", example.r), ("a", example.a))
            if math.isfinite(value)
        ]
        numbers = say("{0}, so ", listed(levels)) if levels else ()
        lead = say("For example,{0}: ", self._at_example) if self._at_example else say("Here ")
        return Box(
            (
                Paragraph(
                    say("Compute $B$ from {0}, and $r$ and $a$ from the design." + ends, self._t)
                ),
                Table("llll", head, rows),
                Paragraph(say("{0}{1}the test {2}.", lead, numbers, listed(outcomes, ", and "))),
            )
        )

    def _symbolic_regions(self) -> tuple[Words, Words]:
        t, record = self._t.tex, self._record
        if not is_regular(record):
            return say(f"$B({t}) ≤ r$"), say(f"$B({t}) ≥ a$")

        def end(name: str) -> str:
            return self._page.inline(Symbol(f"{record.statistic.symbol.name}_{name}")).tex

        def outside(b: str) -> Words:
            return say(f"${t} ≤ {end(b + '^-')}$ or ${t} ≥ {end(b + '^+')}$")

        def inside(b: str) -> Words:
            return say(f"${end(b + '^-')} ≤ {t} ≤ {end(b + '^+')}$")

        return {
            Form.DECREASING: (say(f"${t} ≥ {end('r')}$"), say(f"${t} ≤ {end('a')}$")),
            Form.INCREASING: (say(f"${t} ≤ {end('r')}$"), say(f"${t} ≥ {end('a')}$")),
            Form.PEAK: (outside("r"), inside("a")),
            Form.TROUGH: (inside("r"), outside("a")),
        }[record.shape.form]

    def _meaning(self) -> Words:
        def average(averaged: bool, index: int) -> str:
            return f", as a prior average over $H_{index}$" if averaged else ""

        record = self._record
        return say(
            "At even prior odds, $α^*$ is the posterior probability of $H_0$ and $β^*$ that of"
            f" $H_1$. Given ${'U' if has_atoms(record) else 'S'}$, they are also frequentist: $α^*$"
            f" is the conditional probability of a Type I error{average(record.null.averaged, 0)},"
            f" and $β^*$ that of a Type II error{average(record.alternative.averaged, 1)}."
        )

    def _region(self, intervals: Intervals, at: Solved) -> Words:
        t, (least, most) = self._t.tex, at.support
        ends = [end for interval in (*at.reject, *at.accept) for end in interval]
        digits = digits_to_separate(ends)
        largest = max((abs(end) for end in ends if math.isfinite(end)), default=0)

        def number(end: float) -> str:
            # Where the statistic has both signs, a cut at 0 comes out as rounding error.
            noise = least < 0 and abs(end) < 1e-9 * max(largest, 1)
            return significant(0.0 if noise else end, digits)

        mirrored = [(number(-high), number(-low)) for low, high in reversed(intervals)]
        if least == -most and mirrored == [(number(low), number(high)) for low, high in intervals]:
            t, least = f"|{t}|", 0
            intervals = tuple((max(low, 0), high) for low, high in intervals if high >= 0)
        parts = []
        for low, high in intervals:
            if low == high:
                parts.append(f"{t} = {number(low)}")
            elif low <= least or high < most:
                parts.append(f"{'' if low <= least else f'{number(low)} ≤ '}{t} ≤ {number(high)}")
            else:
                parts.append(f"{t} ≥ {number(low)}")
        return listed([(Formula(part),) for part in parts], " or ") or ("never",)

    def _worked_example(self) -> list[Block]:
        record, worked = self._record, self._numbers.worked()
        observed = Formula(f"{self._t.tex} = {significant(float(worked.statistic), 9)}")
        observed = (
            Formula(f"{self._t.tex} = {worked.statistic.replace('-', '−')}")
            if "e" not in worked.statistic
            else observed
        )
        error = significant(worked.error_probability, 3) if worked.decision != "no decision" else ""
        outcome = {
            "reject": f"at most $r$. The test rejects $H_0$ and reports $α^* = {error}$",
            "accept": f"at least $a$. The test accepts $H_0$ and reports $β^* = {error}$",
            "no decision": "between $r$ and $a$. The test makes no decision",
        }[worked.decision]
        words = say(
            f"Suppose that {{0}} is observed{{1}}. Then $B = {significant(worked.b01)}$, which is"
            f" {outcome}. With the module that {{2}} writes:",
            observed,
            self._at_example,
            Code("symcep derive"),
        )
        design = self._numbers.example.design
        arguments = [
            worked.statistic,
            *(
                f"{p.keyword}={_exact(design[p.symbol]).replace('−', '-')}"
                for p in record.parameters
            ),
        ]
        call = [f">>> result = {record.name}.test({', '.join(arguments)})"]
        if len(call[0]) > Listing.WIDTH:
            call = [f">>> result = {record.name}.test(", "...    "]
            for argument in arguments:
                if len(call[-1]) + len(argument) + 2 > Listing.WIDTH:
                    call.append("...    ")
                call[-1] += f" {argument},"
            call[-1] = call[-1][:-1] + ")"
        lines = (
            f">>> import {record.name}",
            *call,
            ">>> print(result.decision, round(result.error_probability, 4))",
            f"{worked.decision} {round(worked.error_probability, 4)}",
        )
        return [Paragraph(words), Listing(lines)]

    def _table(self) -> Table:
        numbers, varied = self._numbers, self._numbers.varied
        head = [say(text) for text in ("$r$", "$a$", "Reject if", "Accept if", "$P_0$", "$P_1$")]
        rows = [
            [
                *(
                    (Formula(significant(x)),) if math.isfinite(x) else ("none",)
                    for x in (row.r, row.a)
                ),
                self._region(row.reject, row),
                self._region(row.accept, row),
                *((Formula(fixed(chance)),) for chance in row.no_decision),
            ]
            for row in numbers.grid
        ]
        held: list[Words] = []
        if varied:
            head.insert(0, (self._page.inline(varied.symbol),))
            for cells, row in zip(rows, numbers.grid, strict=True):
                cells.insert(0, (Formula(_exact(row.design[varied.symbol])),))
            held = [
                (
                    Formula(
                        f"{self._page.inline(p.symbol).tex} = {self._page.inline(p.default).tex}"
                    ),
                )
                if p in numbers.tied
                else self._setting(p)
                for p in self._record.parameters
                if p is not varied
            ]
        caption = say(
            "Critical values and regions{0}. $P_0$ and $P_1$ are the probabilities of no decision"
            " under $H_0$ and $H_1$.",
            say(" for {0}", listed(held)) if held else (),
        )
        return Table("rllccrr"[-len(head) :], tuple(head), tuple(map(tuple, rows)), caption)

    def _figures(self) -> list[Block]:
        record, numbers = self._record, self._numbers
        shown: list[Block] = [figures.bayes_factor(numbers, record, self._page, self._at_example)]
        if numbers.varied and len(numbers.grid) > 1:
            shown.append(figures.no_decision(numbers, self._page.inline(numbers.varied.symbol)))
        return shown


def _exact(value: Rational) -> str:
    """A design's value as a decimal if it is a short one, and otherwise as a fraction."""
    text = decimal(float(value), 9)
    return (text if "e" not in text and Rational(text) == value else str(value)).replace("-", "−")


def from_catalogue(document: str, name: str) -> str:
    """A built-in model's document, with its example importing the module that symcep ships."""
    return document.replace(f">>> import {name}\n", f">>> from symcep.generated import {name}\n")

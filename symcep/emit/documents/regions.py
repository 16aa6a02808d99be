"""The regions of the test on the statistic's scale, in symbols and in numbers."""

from sympy import Symbol

from symcep.emit.documents.blocks import Formula, Words, listed, say
from symcep.emit.documents.numbers import Solved
from symcep.emit.documents.rounding import digits_to_separate, significant
from symcep.emit.documents.typesetter import Typesetter
from symcep.symbolic.record import Form, ScalarRecord


def in_symbols(record: ScalarRecord, page: Typesetter) -> tuple[Words, Words]:
    """Where the test rejects and where it accepts, if B is monotone or has one known turn."""
    t = page.inline(record.statistic.symbol).tex

    def end(name: str) -> str:
        return page.inline(Symbol(f"{record.statistic.symbol.name}_{name}")).tex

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


def in_numbers(t: str, at: Solved, decision: str) -> Words:
    """Where the test makes a decision, "reject" or "accept", at one design."""
    intervals, (least, most) = at.regions[decision], at.support
    digits = digits_to_separate([end for r in at.regions.values() for ends in r for end in ends])

    def number(end: float) -> str:
        return significant(end, digits)

    def sign(end: float, signs: str) -> str:
        return signs[at.jumps.get(end, decision) != decision]

    mirrored = [(number(-high), number(-low)) for low, high in reversed(intervals)]
    if least == -most and mirrored == [(number(low), number(high)) for low, high in intervals]:
        t, least = f"|{t}|", 0
        intervals = tuple((max(low, 0), high) for low, high in intervals if high >= 0)
    parts = []
    for low, high in intervals:
        if low == high:
            parts.append(f"{t} = {number(low)}")
        elif low <= least:
            parts.append(f"{t} {sign(high, '≤<')} {number(high)}")
        elif high >= most:
            parts.append(f"{t} {sign(low, '≥>')} {number(low)}")
        else:
            parts.append(f"{number(low)} {sign(low, '≤<')} {t} {sign(high, '≤<')} {number(high)}")
    return listed([(Formula(part),) for part in parts], " or ") or ("never",)

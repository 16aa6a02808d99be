"""The regions of the test on the statistic's scale, in numbers."""

from symcep.emit.documents.blocks import Formula, Words, listed
from symcep.emit.documents.numbers import TestAtDesign
from symcep.emit.documents.rounding import digits_to_separate, significant


def in_numbers(t: str, at: TestAtDesign, decision: str) -> Words:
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

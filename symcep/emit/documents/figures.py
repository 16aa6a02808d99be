"""The figures of a document, as coordinates."""

import math
from collections.abc import Iterable

import numpy as np

from symcep.emit.documents.blocks import Axis, Curve, Figure, Formula, Panel, Words, say
from symcep.emit.documents.numbers import Intervals, Numbers
from symcep.emit.documents.rounding import decimal, digits_to_separate

_DECADES = 4


def curve(
    style: str, xs: Iterable[float], ys: Iterable[float], label: Words = (), digits: int = 4
) -> Curve:
    points = ((decimal(x, digits), decimal(y)) for x, y in zip(xs, ys, strict=True))
    return Curve(style, tuple(points), label)


def _levels(values: Iterable[float]) -> tuple[float, float]:
    """Limits for a logarithmic axis that shows the values and 1."""
    logs = [math.log10(value) for value in (*values, 1) if 0 < value < math.inf]
    low, high = max(min(logs), -_DECADES), min(max(logs), _DECADES)
    margin = max(high - low, 0.2) / 12
    return float(decimal(10 ** (low - margin), 3)), float(decimal(10 ** (high + margin), 3))


def _log_axis(label: Words, low: float, high: float) -> Axis:
    decades = math.log10(high / low)
    steps = (1,) if decades > 2.6 else (1, 2, 5) if decades > 0.8 else (1, 1.5, 2, 3, 4, 6, 8)
    ticks = (step * 10.0**power for power in range(-9, 10) for step in steps)
    shown = tuple(decimal(tick) for tick in ticks if low <= tick * 1.0001 and tick <= high * 1.0001)
    return Axis(label, decimal(low), decimal(high), True, shown)


def bayes_factor(numbers: Numbers, statistic: Formula, discrete: bool, design: Words) -> Figure:
    """B against the statistic, over the three regions."""
    points, log_b = numbers.curve
    example = numbers.example
    edge = 0.5 if discrete else 0
    left, right = numbers.span[0] - edge, numbers.span[1] + edge
    digits = digits_to_separate(list(points))
    values = np.exp(np.clip(log_b, -12, 12))
    low, high = _levels([*values[np.isfinite(log_b)], example.r, example.a])

    def bands(style: str, label: str, intervals: Intervals) -> list[Curve]:
        shown = [(max(x - edge, left), min(y + edge, right)) for x, y in intervals]
        return [
            curve(style, (x, y, y, x), (low, low, high, high), () if i else (label,), digits)
            for i, (x, y) in enumerate((x, y) for x, y in shown if x < y)
        ]

    curves = [
        *bands("undecided", "no decision", ((left + edge, right - edge),)),
        *bands("reject", "reject", example.reject),
        *bands("accept", "accept", example.accept),
        *(
            curve("guide", (left, right), (level, level), digits=digits)
            for level in (example.r, example.a)
            if low < level < high
        ),
        curve("dots" if discrete else "solid", points, values, digits=digits),
    ]
    x = Axis((statistic,), decimal(left, digits), decimal(right, digits))
    caption = say(
        "The Bayes factor{0} and the three regions. The dotted lines are $r$ and $a$.", design
    )
    return Figure((Panel(x, _log_axis(say("$B$"), low, high), tuple(curves)),), caption)


def pairing(numbers: Numbers, level: Formula, atoms: bool, design: Words) -> Figure:
    """ψ, or for a law with atoms the staircase that takes its place."""
    b, partner = numbers.pairing()
    r, a = numbers.example.r, numbers.example.a
    tops = [float(np.max(values[np.isfinite(values)], initial=1)) for values in (b, partner)]
    right, top = (min(1.1 * value, 4 * a if a < math.inf else math.inf) for value in tops)
    right, top = max(right, 1.1), max(top, 1.1 * a if a < math.inf else 0)
    curves = [
        curve("dots" if atoms else "solid", np.minimum(b, 9 * right), np.minimum(partner, 9 * top))
    ]
    if 0 < r and a < math.inf:
        curves.append(curve("guide", (r, r, 0), (0, a, a)))
    y = Axis(say("its partner") if atoms else (Formula(f"ψ({level.tex})"),), "0", decimal(top, 3))
    caption = "Values of $B$ that are paired{0}." if atoms else "The pairing $ψ${0}."
    panel = Panel(Axis((level,), "0", decimal(right, 3)), y, tuple(curves))
    return Figure((panel,), say(caption + " The dotted lines meet at $(r, a)$.", design))


def no_decision(numbers: Numbers, varied: Formula) -> Figure:
    """The interval from r to a, and its probability, against a design parameter."""
    assert numbers.varied is not None
    grid = numbers.grid
    xs = [float(row.design[numbers.varied.symbol]) for row in grid]
    x = Axis((varied,), decimal(xs[0]), decimal(xs[-1]))
    if xs[0] > 0:
        x = _log_axis((varied,), xs[0], xs[-1])
    low, high = _levels(level for row in grid for level in (row.r, row.a))
    low, high = low / 1.3, high * 1.1
    r, a = (np.clip([getattr(row, name) for row in grid], low, high) for name in "ra")
    around = [*xs, *reversed(xs)]
    regions = (
        curve("undecided", around, [*r, *a[::-1]]),
        curve("reject", [*xs, xs[-1], xs[0]], [*r, low, low]),
        curve("accept", [*xs, xs[-1], xs[0]], [*a, high, high]),
        curve("dashed", xs, r, say("$r$")),
        curve("solid", xs, a, say("$a$")),
    )
    chances = np.round([row.no_decision for row in grid], 8)
    lines = (
        curve("solid", xs, chances[:, 0], say("under $H_0$")),
        curve("dashed", xs, chances[:, 1], say("under $H_1$")),
    )
    top = decimal(max(1.1 * chances.max(), 0.05), 2)
    panels = (
        Panel(x, _log_axis(say("$B$"), low, high), regions),
        Panel(x, Axis(say("probability"), "0", top), lines),
    )
    caption = "The no-decision region $r < B < a$ (left) and its probability (right) against {0}"
    return Figure(panels, say(caption + ", at the designs of the table.", varied))

"""The figures of a document, as coordinates."""

import math
from collections.abc import Iterable

import numpy as np

from symcep.emit.documents.blocks import Axis, Curve, Figure, Formula, Panel, Words, say
from symcep.emit.documents.numbers import Intervals, Numbers
from symcep.emit.documents.rounding import decimal, digits_to_separate, shortest
from symcep.emit.documents.typesetter import Page
from symcep.symbolic.levels import has_atoms
from symcep.symbolic.record import ScalarRecord

_DECADES = 3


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


def _axis(label: Words, low: float, high: float, ticks: list[float], logarithmic: bool) -> Axis:
    digits = digits_to_separate([low, *ticks, high])
    slack = 1e-6 * (low if logarithmic else high - low)
    shown = (tick for tick in ticks if low - slack <= tick <= high + slack)
    labelled = tuple((decimal(tick, 8), (Formula(shortest(tick)),)) for tick in shown)
    return Axis(label, decimal(low, digits), decimal(high, digits), labelled, logarithmic)


def linear_axis(label: Words, low: float, high: float, most: int = 4, finest: float = 0) -> Axis:
    """An axis with about `most` round ticks, or fewer if their labels are long."""
    power = math.floor(math.log10((high - low) / most) + 0.001)
    most = min(most, 3) if abs(power) > 2 else most
    steps = (multiple * 10.0**power for multiple in (1, 2, 5, 10, 20, 50))
    step = max(finest, next(step for step in steps if (high - low) / step < most + 0.99))
    ticks = [step * k for k in range(math.floor(low / step), math.ceil(high / step) + 1)]
    return _axis(label, low, high, ticks, logarithmic=False)


def _log_axis(label: Words, low: float, high: float, width: float = 0.38) -> Axis:
    decades = math.log10(high / low)
    steps = (1,) if decades > 2.6 else (1, 2, 5) if decades > 0.8 else (1, 1.5, 2, 3, 4, 6, 8)
    stride = 1 if decades < 13 * width else 2
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks = [step * 10.0**power for power in powers for step in steps if power % stride == 0]
    return _axis(label, low, high, ticks, logarithmic=True)


def _regions(numbers: Numbers, statistic: Formula, discrete: bool) -> Panel:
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
        *bands("reject", "reject", example.regions["reject"]),
        *bands("accept", "accept", example.regions["accept"]),
        *(
            curve("guide", (left, right), (level, level), digits=digits)
            for level in (example.r, example.a)
            if low < level < high
        ),
        curve("dots" if discrete else "solid", points, values, digits=digits),
    ]
    x = linear_axis((statistic,), left, right, 7, finest=discrete)
    return Panel(x, _log_axis(say("$B$"), low, high), tuple(curves), 0.48)


def _pairing(numbers: Numbers, level: Formula) -> Panel:
    b, partner = numbers.pairing()
    r, a = numbers.example.r, numbers.example.a
    top = 1.05 * min(float(np.max(partner)), 4 * a)
    curves = (curve("solid", b, np.minimum(partner, 9 * top)), curve("guide", (r, r, 0), (0, a, a)))
    x = linear_axis((level,), 0, 1.05 * b[-1])
    return Panel(x, linear_axis(say(f"$ψ({level.tex})$"), 0, top), curves, 0.28)


def _tails(numbers: Numbers, level: Formula, discrete: bool) -> Panel:
    """With atoms there is no ψ; values of B are paired where these two curves are level."""
    b, below, above, limit = numbers.tails()
    low, high = _levels(b)
    curves = (
        curve("dots" if discrete else "solid", b, below, say(f"$P_1(B ≤ {level.tex})$")),
        curve("rings" if discrete else "dashed", b, above, say(f"$P_0(B ≥ {level.tex})$")),
        curve("guide", (low, high), (limit, limit)),
    )
    return Panel(_log_axis((level,), low, high, 0.28), linear_axis((), 0, 1.05), curves, 0.31)


def bayes_factor(numbers: Numbers, record: ScalarRecord, page: Page, design: Words) -> Figure:
    """B over the three regions, and beside it how its values are paired."""
    statistic, level = page.inline(record.statistic.symbol), page.inline(record.level)
    left = _regions(numbers, statistic, record.statistic.discrete)
    if has_atoms(record):
        right = _tails(numbers, level, record.statistic.discrete)
        words = "the two probabilities that pair its values; the dotted line is $u^*$"
    else:
        right = _pairing(numbers, level)
        words = "the pairing $ψ$; the dotted lines meet at $(r, a)$"
    caption = "Left: the Bayes factor{0}, with dotted lines at $r$ and $a$. Right: {1}."
    return Figure((left, right), page.say(caption, design, page.say(words)))


def no_decision(numbers: Numbers, page: Page) -> Figure:
    """The interval from r to a, and its probability, against a design parameter."""
    assert numbers.varied is not None
    grid, varied = numbers.grid, page.inline(numbers.varied.symbol)
    xs = [float(row.design[numbers.varied.symbol]) for row in grid]
    x = linear_axis((varied,), xs[0], xs[-1])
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
        curve("dashed", xs, r, page.say("$r$")),
        curve("solid", xs, a, page.say("$a$")),
    )
    chances = np.round([row.no_decision for row in grid], 8)
    lines = (
        curve("solid", xs, chances[:, 0], say("under $H_0$")),
        curve("dashed", xs, chances[:, 1], say("under $H_1$")),
    )
    top = max(1.1 * float(chances.max()), 0.01)
    panels = (
        Panel(x, _log_axis(say("$B$"), low, high), regions),
        Panel(x, linear_axis(say("probability"), 0, top), lines),
    )
    caption = "The no-decision region $r < B < a$ (left) and its probability (right) against {0}"
    return Figure(panels, page.say(caption + ", at the designs of the table.", varied))

"""The three regions of a test on two components, as areas in their plane."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from types import ModuleType

import numpy as np

from symcep.emit.documents.blocks import Curve, Figure, Panel, Words
from symcep.emit.documents.figures import linear_axis
from symcep.emit.documents.rounding import decimal, digits_to_separate
from symcep.emit.documents.typesetter import Page
from symcep.runtime.arrays import Flags, Floats, Indices
from symcep.symbolic.nodes import Bound
from symcep.symbolic.vectors.record import VectorRecord

_DRAWS = 2000
_COLUMNS, _ROWS = 120, 400
# How many times fewer points each way serve where B is an integral.
_THINNING = 3


@dataclass(frozen=True)
class _Grid:
    """Cells along one axis, and the point that stands for each."""

    edges: Floats
    points: Floats
    discrete: bool

    @classmethod
    def spanning(cls, null: Floats, alternative: Floats, discrete: bool, most: int) -> "_Grid":
        """Nearly all the outcomes under H0, and the nearer ones under H1."""
        ends = [*np.quantile(null, [0.002, 0.998]), *np.quantile(alternative, [0.2, 0.8])]
        margin, drawn = np.ptp(ends) / 5, np.concatenate([null, alternative])
        low, high = max(min(ends) - margin, drawn.min()), min(max(ends) + margin, drawn.max())
        if discrete:
            low, high = np.floor(low) - 0.5, np.ceil(high) + 0.5
            edges = np.unique(np.round(np.linspace(low, high, most + 1) - 0.5)) + 0.5
            return cls(edges, np.floor((edges[:-1] + edges[1:]) / 2), discrete)
        unit = 10 ** np.floor(np.log10(high - low) - 0.7)
        edges = np.linspace(np.floor(low / unit), np.ceil(high / unit), most + 1) * unit
        return cls(edges, (edges[:-1] + edges[1:]) / 2, discrete)


def is_planar(record: VectorRecord) -> bool:
    """Whether there are two components, or three counts of which the last makes up a total."""
    totals = [fixed.members for fixed in record.sums]
    symbols = tuple(component.symbol for component in record.components)
    return (len(symbols), symbols in totals) in ((2, False), (3, True))


def regions_in_the_plane(
    record: VectorRecord, module: ModuleType, page: Page, at_example: Words
) -> Figure:
    """The decision at each point of a grid, at the example design."""
    design, thinning = module.INFO.example, _THINNING if record.log_b01.has(Bound) else 1
    null, alternative = (module.simulate(index, _DRAWS, **design).T for index in (0, 1))
    x, y = (
        _Grid.spanning(null[i], alternative[i], record.components[i].discrete, most // thinning)
        for i, most in enumerate((_COLUMNS, _ROWS))
    )
    points = np.stack(np.meshgrid(x.points, y.points, indexing="ij"), -1)
    if len(null) == 3:
        points = np.concatenate([points, null[:, 0].sum() - points.sum(-1, keepdims=True)], -1)
    possible = np.asarray((points[..., 2:] >= 0).all(-1))
    logs = (log_m(points[possible], **design) for log_m in (module.log_m0, module.log_m1))
    possible[possible] = np.maximum(*logs) > -np.inf
    result = module.test(points[possible], **design)
    curves = []
    for style, label, among in (
        ("undecided", "no decision", True),
        ("reject", "reject", result.rejected),
        ("accept", "accept", result.accepted),
    ):
        inside = np.zeros_like(possible)
        inside[possible] = among
        for place, corners in enumerate(_outlines(inside, x, y)):
            curves.append(Curve(style, corners, () if place else (label,)))
    across, up = (
        linear_axis(
            (page.inline(v.symbol),), grid.edges[0], grid.edges[-1], 6, finest=grid.discrete
        )
        for v, grid in zip(record.components, (x, y), strict=False)
    )
    caption = page.say("The three regions of the test{0}.", at_example)
    return Figure((Panel(across, up, tuple(curves), 0.55),), caption, 0.5)


def _outlines(inside: Flags, x: _Grid, y: _Grid) -> Iterator[tuple[tuple[str, str], ...]]:
    """Polygons that cover the cells. Neighbouring columns with as many runs are joined."""
    runs = [np.flatnonzero(np.diff(column, prepend=False, append=False)) for column in inside]
    digits = [digits_to_separate(grid.edges.tolist()) for grid in (x, y)]
    starts = np.cumsum([0, *(not _continues(*pair) for pair in pairwise(runs))])
    for _, members in groupby(range(len(runs)), starts.__getitem__):
        columns = list(members)
        if x.discrete:
            stops = [(x.edges[i + side], i) for i in columns for side in (0, 1)]
        else:
            first, last = columns[0], columns[-1]
            stops = [(x.edges[first], first), *((x.points[i], i) for i in columns)]
            stops.append((x.edges[last + 1], last))
        for run in range(0, len(runs[columns[0]]), 2):
            corners = [
                (decimal(at, digits[0]), decimal(y.edges[runs[i][run + side]], digits[1]))
                for side, path in enumerate((stops, stops[::-1]))
                for at, i in path
            ]
            # Of a level stretch only the two ends are corners.
            levels = (list(level) for _, level in groupby(corners, lambda corner: corner[1]))
            yield tuple(end for level in levels for end in dict.fromkeys((level[0], level[-1])))


def _continues(before: Indices, after: Indices) -> bool:
    """Whether each run of cells in a column touches its counterpart in the next."""
    if len(before) != len(after):
        return False
    return bool(np.all((before[::2] <= after[1::2]) & (after[::2] <= before[1::2])))

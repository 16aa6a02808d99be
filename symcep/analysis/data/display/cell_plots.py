"""Pictures of a test on a table of counts."""

import numpy as np
from matplotlib.axes import Axes

from symcep.analysis.data.cells import CategoriesResult, CellsResult
from symcep.analysis.data.checks import quietly
from symcep.analysis.data.display.data_plots import label_groups, legend, plain
from symcep.analysis.data.display.plots import draw_along_counts
from symcep.analysis.figures import COLOURS, styled_axes
from symcep.runtime import Floats

_POINTS, _MOST_BARS = 200, 40
# How far the count is varied beyond its value and its fit, in standard deviations.
_REACH = 5


@quietly
def plot_along_cell(result: CellsResult, ax: Axes | None = None) -> Axes:
    """Draw B and the decision against one count, while the rest of its row keeps its shares."""
    result.require_single()
    row, column, name = result.plotted_cell()
    cells, others = result.observed[row], np.delete(result.observed, row, 0)
    seen, total = cells[column], cells.sum()
    # H0 fits best at the share that the other rows have, which is itself uncertain.
    centre, spread = result.expected[row, column], 1.0
    if others.size:
        centre, spread = total * others[:, column].sum() / others.sum(), 1 + total / others.sum()
    margin = _REACH * np.sqrt(spread * (1 + centre * (1 - centre / total)))
    low, high = np.clip([min(seen, centre) - margin, max(seen, centre) + margin], 0, total)
    counts = np.union1d(np.linspace(low, high, _POINTS).round(), [seen])
    rest = np.delete(cells if seen < total else np.ones(len(cells)), column)
    tables = np.repeat(result.observed[None], len(counts), 0)
    tables[:, row] = np.insert(_apportioned(total - counts, rest), column, counts, 1)
    varied = result.retested(result.tested_of(tables), result.design)
    ax = styled_axes(ax)
    draw_along_counts(ax, counts, varied, int(counts.searchsorted(seen)))
    ax.set_xlabel(plain(name, 60))
    return ax


def _apportioned(totals: Floats, weights: Floats) -> Floats:
    """Split each total into whole numbers in proportion to the weights."""
    return np.diff(np.outer(totals, weights.cumsum() / weights.sum()).round(), prepend=0)


def plot_shares(result: CategoriesResult, ax: Axes | None = None) -> Axes:
    """Draw each cell's share of its row, beside the share that fits H0."""
    result.require_single()
    ax, totals = styled_axes(ax), result.observed.sum(-1, keepdims=True)
    shares, fitted = ((x / totals).ravel()[:_MOST_BARS] for x in (result.observed, result.expected))
    places = np.arange(len(shares))
    ax.bar(places, shares, 0.7, color=COLOURS["accept"], alpha=0.6, label="observed")
    ax.hlines(fitted, places - 0.42, places + 0.42, color="black", label="under H0")
    for start in places[:: result.observed.shape[-1]][1:]:
        ax.axvline(start - 0.5, color="0.8", linewidth=0.8)
    label_groups(ax, result.cell_names[:_MOST_BARS], result.naming.outcome)
    ax.set_ylabel("share" + " of the row" * (len(totals) > 1))
    legend(ax)
    return ax

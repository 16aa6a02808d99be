"""The two pictures of a Bayes factor: its regions, and its sensitivity to the prior."""

from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from symcep.analysis.data import numerals
from symcep.analysis.data.checks import quietly
from symcep.analysis.data.priors import generated
from symcep.analysis.data.result import Inference
from symcep.analysis.figures import COLOURS, SHADE, styled_axes
from symcep.runtime import Batch, Floats, Result

_LOG_TEN = np.log(10)
_POINTS = 300
_MOST_DOTS = 80
_FAR = 12
_BOUND_POWERS = 4
# The priors that are tried. Each takes a moment where the statistic is a vector.
_PRIORS, _VECTOR_PRIORS = 61, 9
_PRIOR_LABELS = {"k": "prior variance k", "prior_a": "prior's first shape"}


@quietly
def plot_regions(result: Inference, ax: Axes | None = None) -> Axes:
    """Draw B against the statistic, with the three regions and the observed value."""
    regions = result.regions()
    ax = styled_axes(ax)
    grid = _grid(result)
    log_b01 = generated(result.prior.model).log_b01(grid, **result.design)
    x, half = np.asarray(result.shown(grid)), 0.5 * result.info.discrete
    dots = result.info.discrete and len(grid) <= _MOST_DOTS
    ax.plot(x, log_b01 / _LOG_TEN, "." if dots else "-", color="black", linewidth=1.3)
    left, right = x.min() - half, x.max() + half
    for decision, intervals in regions.items():
        for low, high in intervals:
            _shade(ax, max(low - half, left), min(high + half, right), decision)
    _mark_bounds(ax, result.r, result.a)
    if result.logarithmic:
        _logarithmic_x(ax)
    elif _is_far(result):
        ax.set_xscale("asinh", linear_width=2)
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    elif result.info.discrete:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlim=(left, right), xlabel=result.statistic_name)
    _finish(ax, result.shown(result.tested), result.log_b01, "observed")
    return ax


@quietly
def plot_sensitivity(result: Inference, ax: Axes | None = None) -> Axes:
    """Draw B, its two bounds and the decision against the prior's width."""
    factors = np.logspace(-1, 1, _PRIORS if result.has_regions else _VECTOR_PRIORS)
    varied = result.sensitivity(factors)
    ax = styled_axes(ax)
    name, power = next(iter(result.prior.widening.items()))
    used = np.min(result.design[name])
    x = used * factors**power
    ax.plot(x, varied.log_b01 / _LOG_TEN, color="black", linewidth=1.3)
    for bound, decision in ((varied.r, "reject"), (varied.a, "accept")):
        ax.plot(x, np.log10(bound), color=COLOURS[decision], linewidth=1, linestyle=":")
    # A bound that runs far off would flatten B's own curve.
    bounds = np.log10(np.array([varied.r, varied.a]))
    seen = np.append(varied.log_b01 / _LOG_TEN, bounds[abs(bounds) < _BOUND_POWERS])
    margin = 0.05 * np.ptp(seen) + 0.01
    ax.set_ylim(seen.min() - margin, seen.max() + margin)
    _shade_runs(ax, np.concatenate([x[:1], np.sqrt(x[:-1] * x[1:]), x[-1:]]), varied)
    _logarithmic_x(ax)
    label = _PRIOR_LABELS.get(name, "prior shape" if "shape" in name else "prior scale")
    if not result.has_regions and len(result.prior.widening) == 1:
        label = "prior's least shape"
    if power < 0:
        label += " (smaller is wider)"
    ax.set(xlim=(x.min(), x.max()), xlabel=label)
    _finish(ax, used, result.log_b01, "prior used")
    return ax


def draw_along_counts(ax: Axes, counts: Floats, varied: Result, seen: int) -> None:
    """Draw the B and the decision of one design's tests against counts, and mark that at `seen`."""
    style = "." if len(counts) <= _MOST_DOTS else "-"
    ax.plot(counts, varied.log_b01 / _LOG_TEN, style, color="black", linewidth=1.3)
    edges = np.r_[counts[0] - 0.5, (counts[:-1] + counts[1:]) / 2, counts[-1] + 0.5]
    _shade_runs(ax, edges, varied)
    _mark_bounds(ax, np.max(varied.r), np.max(varied.a))
    ax.xaxis.set_major_locator(MaxNLocator(7, integer=True))
    ax.set_xlim(edges[0], edges[-1])
    _finish(ax, counts[seen], np.asarray(varied.log_b01)[seen], "observed")


def _grid(result: Inference) -> Floats:
    """Return values of the module's statistic that span the boundaries and the observation."""
    lowest, highest = map(float, result.tested_regions()["reject"].support)
    marks = np.append(_cuts(result), result.tested)
    if result.logarithmic:
        margin = max(marks.max() / marks.min(), 1.01) ** 0.4
        grid = np.geomspace(marks.min() / margin, marks.max() * margin, _POINTS)
    elif _is_far(result):
        low, high = np.arcsinh([marks.min(), marks.max()])
        grid = np.sinh(np.linspace(low - 1, high + 0.5, _POINTS))
    else:
        margin = max(0.4 * np.ptp(marks), 3 if result.info.discrete else 1.5)
        low, high = np.clip([marks.min() - margin, marks.max() + margin], lowest, highest)
        grid = np.linspace(low, high, _POINTS)
    return np.union1d(
        (np.round(grid) if result.info.discrete else grid).clip(lowest, highest), marks
    )


def _cuts(result: Inference) -> Floats:
    """Return the values of the module's statistic at which the decision changes."""
    regions = [result.tested_regions()[decision] for decision in ("reject", "accept")]
    lowest, highest = regions[0].support
    ends = np.concatenate([end for region in regions for end in (region.lower, region.upper)])
    return ends[(lowest < ends) & (ends < highest)]


def _is_far(result: Inference) -> bool:
    """Whether the statistic is so large that the regions would vanish on an even axis."""
    reach = np.max(np.abs(result.shown(_cuts(result))), initial=3)
    return bool(np.abs(result.shown(result.tested)) > _FAR * reach)


def _shade(ax: Axes, low: float, high: float, decision: str) -> None:
    ax.axvspan(low, high, color=COLOURS[decision], alpha=SHADE, linewidth=0)


def _shade_runs(ax: Axes, edges: Floats, varied: Result) -> None:
    """Shade by the decisions of tests that each lie between two of the edges."""
    for decision, run in groupby(range(len(edges) - 1), key=varied.decision.__getitem__):
        indices = list(run)
        _shade(ax, edges[indices[0]], edges[indices[-1] + 1], decision)


def _mark_bounds(ax: Axes, r: Batch, a: Batch) -> None:
    for bound in map(float, (r, a)):
        if 0 < bound < np.inf:
            ax.axhline(np.log10(bound), color="0.35", linewidth=0.7, linestyle=":")


def _logarithmic_x(ax: Axes) -> None:
    ax.set_xscale("log")
    low, high = ax.dataLim.intervalx
    ax.set_xticks(_round_values(np.log10(low), np.log10(high)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: power_label(np.log10(value))))
    ax.minorticks_off()


def _round_values(low: float, high: float) -> Floats:
    """Return round numbers between two powers of ten, spread evenly on a logarithmic axis."""
    if high - low < 0.8:
        values = np.asarray(MaxNLocator(6).tick_values(10**low, 10**high))
    elif high - low < 3:
        values = np.outer(10 ** np.arange(np.floor(low), np.ceil(high) + 1), [1, 2, 5]).ravel()
    else:
        values = 10 ** np.asarray(_whole_powers().tick_values(low, high))
    return values[(10**low <= values) & (values <= 10**high)]


def _whole_powers() -> MaxNLocator:
    return MaxNLocator(7, integer=True, steps=[1, 2, 5, 10])


def _finish(ax: Axes, x: Batch, log_b01: Batch, label: str) -> None:
    """Mark the result, and label in B an axis that is in log B, since B itself may overflow."""
    (point,) = ax.plot(x, log_b01 / _LOG_TEN, "o", color="black", markerfacecolor="white")
    point.set(label=label, markeredgewidth=1.6, markersize=7, clip_on=False)
    low, high = ax.get_ylim()
    if high - low < 3 and abs(low) < 100:
        ax.set_yticks(np.log10(_round_values(low, high)))
    else:
        ax.yaxis.set_major_locator(_whole_powers())
    ax.yaxis.set_major_formatter(FuncFormatter(lambda power, _: power_label(power)))
    ax.set_ylabel("Bayes factor for H0, B01")
    keys = [Patch(color=colour, alpha=2 * SHADE, linewidth=0) for colour in COLOURS.values()]
    ax.legend(
        [*keys, point],
        [*COLOURS, label],
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=4,
        frameon=False,
        fontsize="small",
        handlelength=1.2,
        columnspacing=1.2,
    )


def power_label(power: float) -> str:
    """Return the label of a tick at this power of ten."""
    if abs(power) < 4.5:
        return f"{10**power:.5g}"
    return (
        f"$10^{{{power:.0f}}}$"
        if abs(power - round(power)) < 1e-9
        else numerals.from_log(power * _LOG_TEN)
    )

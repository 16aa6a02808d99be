"""Pictures of a test's data, of its prior and posterior, and of many tests."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from symcep.analysis.data.checks import quietly
from symcep.analysis.data.descriptives import Measurements, Rate
from symcep.analysis.data.display.plots import power_label
from symcep.analysis.data.result import Inference
from symcep.analysis.data.screens import Screen
from symcep.analysis.figures import COLOURS, SHADE, styled_axes
from symcep.runtime import Floats

_BLUE, _ORANGE, _GREY = COLOURS["accept"], COLOURS["reject"], COLOURS["no decision"]
_MOST_GROUPS, _MOST_LINES, _LONGEST_NAME = 40, 100, 28
# Multiples of this, modulo 1, spread points evenly with no random numbers.
_GOLDEN = (5**0.5 - 1) / 2


@quietly
def plot_posterior(result: Inference, ax: Axes | None = None, subject: str = "") -> Axes:
    """Draw the prior and the posterior under H1, with the 95% credible interval."""
    result.require_single()
    ax, densities = styled_axes(ax), result.densities()
    intervals, top = result.credible_intervals(), 0.0
    for place, (name, (x, prior, posterior)) in enumerate(densities.items()):
        colour, several = (_BLUE, _ORANGE, f"C{place}")[min(place, 2)], len(densities) > 1
        ax.plot(x, prior, "--", color="0.35", linewidth=1.1, label="_" * bool(place) + "prior")
        ax.plot(x, posterior, color=colour, label=plain(name) if several else "posterior")
        inside = (intervals[name][0] <= x) & (x <= intervals[name][1])
        label = "_" * bool(place) + "95% credible interval"
        ax.fill_between(
            x, posterior, where=inside, color=colour, alpha=SHADE, linewidth=0, label=label
        )
        # A density that is infinite at an end would flatten the rest.
        heights = np.asarray(posterior)
        usual = np.quantile(heights[inside & (heights > 0)].tolist() or heights, 0.9)
        top = max(top, min(heights.max(), 2 * usual))
    label = ", ".join(map(plain, [*densities][:3])) + f" of {plain(subject, 50)}" * bool(subject)
    ax.set(xlabel=label, ylabel="density under H1")
    ax.set_ylim(0, 1.08 * top or None)
    ax.margins(x=0)
    legend(ax)
    return ax


def plot_data(result: Inference, ax: Axes | None = None) -> Axes:
    """Draw the observations, or the groups' means or rates if there is nothing more."""
    result.require_single()
    if not result.descriptives and not result.points:
        raise ValueError("this test was given its statistic alone, so it has no data to draw")
    ax, groups = styled_axes(ax), result.descriptives[:_MOST_GROUPS]
    if result.comparison in ("against", "with"):
        _scatter(ax, result)
        return ax
    if isinstance(groups[0], Rate):
        _rates(ax, result, [group for group in groups if isinstance(group, Rate)])
    else:
        _measurements(ax, result, [group for group in groups if isinstance(group, Measurements)])
    label_groups(ax, [group.name for group in groups], result.naming.factor)
    return ax


def label_groups(ax: Axes, groups: Sequence[str], label: str) -> None:
    """Name the places 0, 1, … on the horizontal axis."""
    names = list(map(plain, groups))
    crowded = len(names) * max(map(len, names)) > 70
    ax.set_xticks(range(len(names)), names, rotation=45 * crowded, ha=("center", "right")[crowded])
    ax.set(xlim=(-0.6, len(names) - 0.4), xlabel=plain(label))


def plot_screen(screen: Screen, ax: Axes | None = None) -> Axes:
    """Draw the estimated false discovery rates against the rank of each test's evidence."""
    ax = styled_axes(ax)
    for rates, colour, label in (
        (screen.local_fdr, _ORANGE, "local FDR (estimate)"),
        (screen.qvalue, _BLUE, "q-value (estimate)"),
    ):
        ordered = np.sort(rates[~np.isnan(rates)])
        ranks = np.unique(np.geomspace(1, len(ordered), 500).round().astype(int))
        ax.plot(ranks, ordered[ranks - 1], color=colour, label=label)
    ax.axhline(0.05, color="0.35", linewidth=0.7, linestyle=":", label="0.05")
    ax.set(xscale="log", xlabel="tests, from the smallest B01", ylabel="share of true nulls")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.set(xlim=(1, len(ordered)), ylim=(-0.02, 1.02))
    legend(ax)
    return ax


def plot_evidence(
    names: Sequence[str], results: Sequence[Inference], ax: Axes | None = None
) -> Axes:
    """Draw each test's B in the colour of its decision, over its interval of no decision."""
    ax, places = styled_axes(ax), np.arange(min(len(names), _MOST_GROUPS))
    for place, result in zip(places, results, strict=False):
        ends = np.log10(np.array([result.r, result.a]))
        ax.plot(ends, [place] * 2, color=_GREY, alpha=0.4, linewidth=9, solid_capstyle="butt")
        ax.plot(result.log_b01 / np.log(10), place, "o", color=COLOURS[str(result.decision)])
    for decision, colour in COLOURS.items():
        ax.plot([], [], "o", color=colour, label=decision)
    ax.set_yticks(places, [plain(name) for name in names[: len(places)]])
    ax.set(ylim=(len(places) - 0.5, -0.5), xlabel="Bayes factor for H0, B01")
    ax.xaxis.set_major_locator(MaxNLocator(7, integer=True))
    ax.xaxis.set_major_formatter(lambda power, _: power_label(power))
    legend(ax)
    return ax


def _measurements(ax: Axes, result: Inference, groups: Sequence[Measurements]) -> None:
    points = result.points[: len(groups)]
    if points and result.question.unit == "pairs":
        pairs = np.array(points)[:, ~np.isnan(points).any(axis=0)]
        ax.plot(pairs[:, :_MOST_LINES], color=_GREY, alpha=0.5, linewidth=0.7)
        points, width = list(pairs), 0.0
    else:
        width = 0.24
    for place, values in enumerate(points):
        _dots(ax, place + width * (np.arange(1, len(values) + 1) * _GOLDEN % 1 - 0.5), values)
    means, deviations = np.array([group[2:] for group in groups]).T
    if known := not np.isnan(means).any():
        label = "mean" + " ± SD" * bool(np.isfinite(deviations).any())
        beside = np.arange(len(groups)) + 0.25 * bool(points) * np.ones(len(groups))
        beside[0] -= 0.5 * (width == 0)
        ax.errorbar(beside, means, deviations, fmt="s", color="black", capsize=4, label=label)
    else:
        ax.bar(range(len(groups)), deviations, 0.5, color=_BLUE, alpha=0.6, label="SD")
    if len(groups) == 1 and (result.difference is not None or not known):
        _null_line(ax, result)
    ax.set_ylabel(plain(result.naming.outcome))
    legend(ax)


def _rates(ax: Axes, result: Inference, groups: Sequence[Rate]) -> None:
    rates = [float(group.rate) for group in groups]
    bars = ax.bar(range(len(groups)), rates, 0.5, color=_BLUE, alpha=0.6)
    if len(groups) <= 8:
        ax.bar_label(bars, [f"{group.events:.10g} in {group.n:.10g}" for group in groups])
    if len(groups) == 1:
        _null_line(ax, result)
        legend(ax)
    outcome = plain(result.naming.outcome)
    ax.set_ylabel(f"rate of {outcome}" if outcome else "rate")
    ax.margins(y=0.12)


def _null_line(ax: Axes, result: Inference) -> None:
    ax.axhline(float(result.question.null), color="0.35", linestyle=":", label="H0")


def _scatter(ax: Axes, result: Inference) -> None:
    """Draw y against x, or against its fit on several predictors."""
    order = -1 if result.comparison == "with" else 1  # A correlation has x first.
    y, *others = np.array(result.points)[::order, ~np.isnan(result.points).any(axis=0)]
    names = result.naming.groups[::order] or ("y", "x")
    centred = np.transpose([x - x.mean() for x in others])
    scaled = centred / np.maximum(abs(centred).max(axis=0), np.finfo(float).tiny)
    fitted = y.mean() + scaled @ np.linalg.lstsq(scaled, y - y.mean())[0]
    x, label = (fitted, "fitted value") if others[1:] else (others[0], names[1])
    _dots(ax, x, y)
    ends = [x.argmin(), x.argmax()]
    ax.plot(x[ends], fitted[ends], color="black", linewidth=1.1)
    ax.set(xlabel=plain(label, 60), ylabel=plain(result.naming.outcome or names[0], 45))


def _dots(ax: Axes, x: Floats, y: Floats) -> None:
    size, alpha = (5, 0.7) if len(y) < 200 else (2.5, 0.35)
    ax.plot(x, y, "o", color=_BLUE, alpha=alpha, markersize=size, markeredgewidth=0)


def legend(ax: Axes) -> None:
    """Put the legend above the axes."""
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False, fontsize="small")


def plain(name: str, longest: int = _LONGEST_NAME) -> str:
    """Shorten a user's name, and keep Matplotlib from reading it as mathematics."""
    text = "".join(filter(str.isprintable, name))
    return (text[: longest - 1] + "…" if len(text) > longest else text).replace("$", r"\$")

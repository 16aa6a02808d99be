"""The plots. Each draws on `ax`, or on a new figure, and returns the axes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from symcep.analysis.figures import COLOURS, SHADE, styled_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from symcep.runtime import Batch, Floats


class Goal(NamedTuple):
    """The size found, by name and value, its probability, the one wanted, and when they hold."""

    size: str
    n: int
    probability: float
    power: float
    truth: str


class Boundaries(NamedTuple):
    """Where a sequential test stops, and the cuts by which it then decides."""

    stop_below: float
    stop_above: float
    max_n: int
    r: float
    a: float


def _legend(ax: Axes) -> None:
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=4, frameon=False)


def _literal(text: str) -> str:
    """A user's name for something, kept from being read as mathematics."""
    return text.replace("$", r"\$")


def plan(
    sizes: Floats, chances: Iterable[Floats], found: Goal, title: str, ax: Axes | None
) -> Axes:
    """The chance of each decision against the size."""
    ax = styled_axes(ax)
    for decision, values in zip(COLOURS, chances, strict=True):
        ax.plot(sizes, values, color=COLOURS[decision], label=decision, linewidth=1.3)
    ax.axhline(found.power, color="black", linestyle=":", linewidth=0.8)
    size = _literal(found.size)
    ax.plot(found.n, found.probability, "o", color="black", label=f"{size} = {found.n:,}")
    ax.set(xlabel=size, ylabel=f"probability {found.truth}", title=title, ylim=(-0.02, 1.02))
    _legend(ax)
    return ax


def monitor(sizes: Floats, log_b01: Floats, test: Boundaries, title: str, ax: Axes | None) -> Axes:
    """The path of B between the boundaries, over the bands in which a stopped B decides."""
    ax = styled_axes(ax)
    # Drawing log B keeps a path that is past the range of doubles on the page.
    path = np.append(0, log_b01) / np.log(10)
    marks = np.log10([b for b in (test.stop_below, test.stop_above, test.r, test.a) if b > 0])
    shown = np.append(path, marks)
    shown = shown[np.isfinite(shown)]
    margin = 0.1 * max(np.ptp(shown), 1)
    bottom, top = shown.min() - margin, shown.max() + margin
    bands = {"reject": (bottom, test.r), "accept": (top, test.a)}
    for decision, (edge, cut) in bands.items():
        if 0 < cut < np.inf:
            label = f"{decision} on stopping"
            ax.axhspan(edge, np.log10(cut), color=COLOURS[decision], alpha=SHADE, lw=0, label=label)
    boundaries = np.log10([b for b in (test.stop_below, test.stop_above) if 0 < b < np.inf])
    ax.hlines(boundaries, 0, test.max_n, "black", "dashed", label="stop", linewidth=1)
    ax.vlines(test.max_n, bottom, top, "black", "dashed", linewidth=1)
    ax.plot(np.append(0, sizes), path.clip(bottom, top), ".-", color="black", markersize=3)
    ax.set(xlabel="observations", ylabel="B, the Bayes factor for H0", title=title)
    ax.set(xlim=(0, 1.02 * test.max_n), ylim=(bottom, top))
    ax.locator_params(integer=True)
    if top - bottom < 2:
        # Too few powers of 10 are in sight to label the axis.
        ticks = np.add.outer([-2, -1, 0, 1], np.log10([1, 2, 5])).ravel()
        ax.set_yticks(ticks[(bottom <= ticks) & (ticks <= top)])
    ax.yaxis.set_major_formatter(lambda y, _: f"{10**y:g}" if abs(y) < 5 else f"1e{y:.0f}")
    _legend(ax)
    return ax


def conditional(
    effects: Floats,
    curves: tuple[Batch, Batch],
    s: float,
    average: float,
    name: str,
    ax: Axes | None,
) -> Axes:
    """The `curves` β(θ|s) and g(θ|s), the posterior that averages the first to β*."""
    ax, (type2_error, density) = styled_axes(ax), curves
    grey, label = COLOURS["no decision"], "g(θ|s), scaled to fit"
    ax.fill_between(effects, density / np.max(density), color=grey, alpha=0.3, lw=0, label=label)
    ax.plot(effects, type2_error, color=COLOURS["accept"], label="β(θ|s)")
    label = f"its average, β* = {average:.3g}"
    ax.axhline(average, color="black", linestyle=":", label=label)
    ax.set(xlabel=f"effect ({_literal(name)})", ylabel="probability", ylim=(0, 1.02))
    given = f"S = {s:.3g}" if s else "an S below 1e-300"
    ax.set_title(f"Type II error given {given}")
    _legend(ax)
    return ax


def lindley(sizes: Floats, posterior: Floats, size: str, held: str, ax: Axes | None) -> Axes:
    """Pr(H0|x) against the size."""
    ax, order = styled_axes(ax), np.argsort(sizes)
    ax.semilogx(sizes[order], posterior[order], ".-", color=COLOURS["accept"])
    ax.set(xlabel=_literal(size), ylabel="Pr(H0|x) at even prior odds", ylim=(0, 1.02))
    ax.set_title(f"The evidence for H0 when {_literal(held)}")
    return ax

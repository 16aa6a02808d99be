"""The look that all plots share. Matplotlib is imported only when something is drawn."""

from __future__ import annotations

import warnings
from io import BytesIO
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = {"reject": "#D55E00", "no decision": "#999999", "accept": "#0072B2"}
SHADE = 0.18
SIZE = (6.4, 3.8)

# Without dates, the same figure gives the same bytes.
_UNDATED: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def new_figure(width: float = SIZE[0], height: float = SIZE[1]) -> Figure:
    """Return a figure that pyplot does not track, so that it needs no display and no closing."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def styled_axes(ax: Axes | None = None) -> Axes:
    """Style `ax`, or the axes of a new pyplot figure, which a notebook or `plt.show` displays."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=SIZE, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def figure_bytes(figure: Figure, format: str) -> bytes:
    """Return the figure as the contents of a png, pdf or svg file."""
    from matplotlib import rc_context

    if format not in ("png", "pdf", "svg"):
        raise ValueError(f"a plot's file name must end in .png, .pdf or .svg, not {format!r}")
    buffer = BytesIO()
    with rc_context({"svg.hashsalt": "symcep", "pdf.fonttype": 42}), warnings.catch_warnings():
        # A label in a script that the font lacks is drawn as boxes, and is whole in the text.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(buffer, format=format, dpi=150, metadata=_UNDATED.get(format))
    return buffer.getvalue()

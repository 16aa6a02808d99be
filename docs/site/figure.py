"""Draws the manual's picture of the test: `python docs/site/figure.py`."""

from pathlib import Path

import numpy as np

from symcep.analysis.figures import COLOURS, SHADE, figure_bytes, new_figure, styled_axes
from symcep.generated import z_two_sided

N, WIDEST = 20, 4.0


def draw() -> bytes:
    """B, and the error probability that the test reports, against z."""
    z = np.linspace(-WIDEST, WIDEST, 801)
    result = z_two_sided.test(z, n=N)
    figure = new_figure(7.2, 4.6)
    above, below = map(styled_axes, figure.subplots(2, sharex=True, height_ratios=(3, 2)))
    for decision, colour in COLOURS.items():
        region = getattr(result.critical, decision.replace(" ", "_"))
        for ends in np.clip(np.c_[region.lower, region.upper], -WIDEST, WIDEST):
            for axes in (above, below):
                axes.axvspan(*ends, color=colour, alpha=SHADE, linewidth=0)
            label = decision.replace(" ", "\n")
            above.text(ends.mean(), 0.003, label, ha="center", va="bottom", fontsize=9)
    above.semilogy(z, result.b01, color="black")
    for name in ("r", "a"):
        level = getattr(result.critical, name)
        above.axhline(level, color="0.35", linewidth=0.7, linestyle=":")
        above.text(0.08 - WIDEST, level, f"{name} = {level:.3g}", va="bottom", fontsize=9)
    above.set(ylabel="Bayes factor B for H0", ylim=(0.002, 10))
    above.set_yticks([0.01, 0.1, 1, 10], ["0.01", "0.1", "1", "10"])
    below.plot(z, result.error_probability, color="black")
    below.set(xlim=(-WIDEST, WIDEST), ylim=(0, 0.55), ylabel="error probability")
    below.set_xlabel(f"z, from {N} observations")
    return figure_bytes(figure, "png")


if __name__ == "__main__":
    (Path(__file__).parent.parent / "images" / "test.png").write_bytes(draw())

"""Carrying the density of a sum from look to look on equal panels, for steps with no sharp end.

Every look is then one product with the same matrix. A panel that a boundary cuts is replaced by
the polynomial with the same moments, which a smooth step cannot tell from it.
"""

from collections.abc import Iterator
from functools import cache
from itertools import islice

import numpy as np

from symcep.analysis.theory.stopping.convolution import TransitionKernel, convolve_cells
from symcep.analysis.theory.stopping.panels import (
    NODES,
    WEIGHTS,
    PiecewisePolynomial,
    lower_parts,
    nodes_of,
)
from symcep.analysis.theory.stopping.schedule import LOOKS_AT_ONCE, Schedule, with_alternative
from symcep.analysis.theory.stopping.steps import NEGLIGIBLE, Increment
from symcep.runtime import Floats, Indices

# A panel spans at most this share of a step's width, and this change in log B at a boundary.
_SHARE_OF_STEP, _MOST_CHANGE = 0.8, 3.5
_MOST_PANELS_PER_WIDTH = 5
_FAR = 1e15


def panel_width(schedule: Schedule, steps: list[Increment]) -> float | None:
    """A width that suits every look, unless the steps are sharp or too unlike each other."""
    if np.isfinite(steps[0].support).any():
        return None
    cuts = np.concatenate(schedule.intervals)
    slopes = schedule.walk.slope(np.where(np.isfinite(cuts), cuts, np.nan), schedule.sizes)
    widths = [step.width for step in steps]
    width = _SHARE_OF_STEP * min(widths)
    width /= np.fmax.reduce(np.abs(slopes) * width / _MOST_CHANGE, axis=None, initial=1)
    return width if max(widths[1:] or widths) <= _MOST_PANELS_PER_WIDTH * width else None


def carry_regularly(
    schedule: Schedule, steps: list[Increment], width: float
) -> Iterator[tuple[PiecewisePolynomial, Indices]]:
    """The density of the sum on the paths that reach each look, and each panel's look."""
    remaining = _looks(schedule, steps, width)
    while batch := list(islice(remaining, LOOKS_AT_ONCE)):
        numbers, firsts, densities = zip(*batch, strict=True)
        counts = [len(density) for density in densities]
        looks, density = np.repeat(numbers, counts), np.concatenate(densities)
        places = np.arange(looks.size) + np.repeat(firsts - np.cumsum(counts) + counts, counts)
        left, right, values = places * width, (places + 1) * width, density[None]
        if steps[0].truth == "H0":
            log_b01 = schedule.walk.log_b01(nodes_of(left, right), schedule.sizes[looks, None])
            values = with_alternative(density, log_b01)
        yield PiecewisePolynomial(left, right, values), looks


def _looks(
    schedule: Schedule, steps: list[Increment], width: float
) -> Iterator[tuple[int, int, Floats]]:
    """Each look, the place of its first panel on the grid, and the density as (panel, node)."""
    (start, stop), gap = schedule.intervals
    cuts = np.array([start, *gap.clip(start, stop), stop]).T.clip(-_FAR, _FAR) / width
    places = np.floor(cuts)
    on_grid = cache(lambda step: TransitionKernel(step, width))

    first, last = (int(end // width) for end in steps[0].reach)
    density = steps[0].density((np.arange(first, last + 1)[:, None] + NODES) * width)
    yield 0, first, density
    for look, step in enumerate(steps[1:]):
        if not look % LOOKS_AT_ONCE:
            parts = lower_parts((cuts - places)[look : look + LOOKS_AT_ONCE])
        running = _going_on(density, places[look] - first, parts[look % LOOKS_AT_ONCE])
        if not (alive := (running @ WEIGHTS > NEGLIGIBLE / width).nonzero()[0]).size:
            return
        density = convolve_cells(running[alive[0] : alive[-1] + 1], on_grid(step).matrix)
        first += alive[0] + on_grid(step).fewest
        yield look + 1, first, density


def _going_on(density: Floats, places: Floats, parts: Floats) -> Floats:
    """The density between the first two of four cuts and between the last two, and 0 elsewhere."""
    running = np.zeros(density.shape)
    for cut in (0, 2):
        start, stop = int(places[cut]), int(places[cut + 1])
        running[max(start, 0) : max(stop, 0)] += density[max(start, 0) : max(stop, 0)]
        if 0 <= start < len(density):
            running[start] -= parts[cut] @ density[start]
        if 0 <= stop < len(density):
            running[stop] += parts[cut + 1] @ density[stop]
    return running

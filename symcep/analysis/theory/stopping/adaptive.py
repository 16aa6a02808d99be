"""Carrying the density of a sum from look to look on panels that are fitted to each look."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from symcep.analysis.theory.stopping.convolution import Convolution, TransitionKernel
from symcep.analysis.theory.stopping.panels import PiecewisePolynomial, nodes_of, tabulate
from symcep.analysis.theory.stopping.schedule import Schedule, with_alternative
from symcep.analysis.theory.stopping.steps import NEGLIGIBLE, SMALLEST_B, Increment, RandomWalk
from symcep.runtime import Floats, Indices

_PANEL_ERROR = 1e-12
# A step with a sharp end leaves a kink at each cut, which every later step makes smoother.
_KINK_LIFE = 8


def carry_adaptively(
    schedule: Schedule, steps: list[Increment]
) -> Iterator[tuple[PiecewisePolynomial, Indices]]:
    """The density of the sum on the paths that reach each look, and each panel's look."""
    cuts = np.concatenate(schedule.intervals).T
    running: PiecewisePolynomial | None = None
    kinks, on_grid = [np.zeros(1)], cache(TransitionKernel)
    for look, (size, step) in enumerate(zip(schedule.sizes.tolist(), steps, strict=True)):
        sharp_ends = [end for end in step.support if np.isfinite(end)]
        kinks = [np.add.outer(kink, sharp_ends).ravel() for kink in kinks[-_KINK_LIFE:]]
        kinks.append(cuts[look])
        # The next step is integrated against these panels, so they must suit it too.
        width = _rounded(min(near.width for near in steps[look : look + 2]))
        edges = _edges(running, step, width, np.concatenate(kinks))
        earlier = Convolution(running, on_grid(step, width)) if running else None
        densities = partial(_densities, schedule.walk, size, step, earlier)
        panels = tabulate(densities, edges, _PANEL_ERROR)
        yield panels, np.full(panels.left.size, look)
        going = schedule.goes_on(look, panels.left, panels.right)
        running = panels[going & (panels.integrals[0] > NEGLIGIBLE)]
        if not running.left.size:
            return


def _rounded(width: float) -> float:
    """Five binary digits make grid points exact, so that pairs of panels repeat exactly."""
    unit = 2.0 ** (np.floor(np.log2(width)) - 4)
    return float(unit * np.floor(width / unit))


def _edges(
    running: PiecewisePolynomial | None, step: Increment, width: float, cuts: Floats
) -> Floats:
    """A regular grid over all that a step can reach, with the cuts added."""
    reach = step.reach + ([running.left[0], running.right[-1]] if running else 0)
    grid = np.arange(np.floor(reach[0] / width), np.ceil(reach[1] / width) + 1) * width
    edges = np.append(grid, cuts[(cuts > reach[0]) & (cuts < reach[1])])
    return np.unique(edges.clip(*np.where(np.isfinite(step.support), reach, step.support)))


def _densities(
    walk: RandomWalk,
    size: float,
    step: Increment,
    earlier: Convolution | None,
    left: Floats,
    right: Floats,
) -> Floats:
    """The density of the sum on paths that reach this look, at the nodes of the given panels."""
    sums = nodes_of(left, right)
    density = earlier(left, right) if earlier else step.density(sums)
    if step.truth != "H0":
        return density[None]
    return with_alternative(density, np.maximum(walk.log_b01(sums, size), np.log(SMALLEST_B) - 5))

"""Carrying the density of a sum from look to look on panels that are fitted to each look."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from symcep.analysis.theory.panels import NODES, WEIGHTS, Panels, interpolation, nodes_of, tabulate
from symcep.analysis.theory.schedule import Schedule, with_alternative
from symcep.analysis.theory.steps import NEGLIGIBLE, SMALLEST_B, Step, Walk
from symcep.runtime.extended import Floats

_PANEL_ERROR = 1e-12
# A step with a sharp end leaves a kink at each cut, which every later step makes smoother.
_KINK_LIFE = 8
_PANELS_AT_ONCE = 512


def carry_adaptively(schedule: Schedule, steps: list[Step]) -> Iterator[tuple[Panels, np.ndarray]]:
    """The density of the sum on the paths that reach each look, and each panel's look."""
    cuts = np.concatenate(schedule.intervals).T
    running: Panels | None = None
    kinks = [np.zeros(1)]
    for look, (size, step) in enumerate(zip(schedule.sizes.tolist(), steps, strict=True)):
        sharp_ends = [end for end in step.support if np.isfinite(end)]
        kinks = [np.add.outer(kink, sharp_ends).ravel() for kink in kinks[-_KINK_LIFE:]]
        kinks.append(cuts[look])
        # The next step is integrated against these panels, so they must suit it too.
        width = min(near.width for near in steps[look : look + 2])
        edges = _edges(running, step, width, np.concatenate(kinks))
        densities = partial(_densities, schedule.walk, size, running, step)
        panels = tabulate(densities, edges, _PANEL_ERROR)
        yield panels, np.full(panels.left.size, look)
        going = schedule.goes_on(look, panels.left, panels.right)
        running = panels[going & (panels.integrals[0] > NEGLIGIBLE)]
        if not running.left.size:
            return


def _edges(running: Panels | None, step: Step, width: float, cuts: Floats) -> Floats:
    """A regular grid over all that a step can reach, with the cuts added."""
    lower, upper = step.reach
    if running is not None:
        lower, upper = lower + running.left[0], upper + running.right[-1]
    # Four binary digits make grid points exact, so that pairs of panels repeat exactly.
    unit = 2.0 ** (np.floor(np.log2(width)) - 4)
    width = unit * np.floor(width / unit)
    grid = np.arange(np.floor(lower / width), np.ceil(upper / width) + 1) * width
    edges = np.append(grid, cuts[(cuts > lower) & (cuts < upper)])
    first, last = (
        end if np.isfinite(limit) else None
        for end, limit in zip((lower, upper), step.support, strict=True)
    )
    return np.unique(edges.clip(-np.inf if first is None else first, last))


def _densities(
    walk: Walk, size: float, running: Panels | None, step: Step, left: Floats, right: Floats
) -> Floats:
    """The density of the sum on paths that reach this look, at the nodes of the given panels."""
    sums = nodes_of(left, right)
    if running is None:
        density = step.density(sums)
    else:
        parts = [slice(i, i + _PANELS_AT_ONCE) for i in range(0, left.size, _PANELS_AT_ONCE)]
        density = np.concatenate([_convolve(running, step, left[i], right[i]) for i in parts])
    if step.truth != "H0":
        return density[None]
    log_b01 = walk.log_b01(sums, size)
    return with_alternative(density, np.maximum(log_b01, np.log(SMALLEST_B) - 5))


def _convolve(running: Panels, step: Step, left: Floats, right: Floats) -> Floats:
    """Add a step to the running sum, pairing each panel with the earlier ones within reach."""
    lower, upper = step.reach
    first = np.searchsorted(running.right, left - upper, side="right")
    counts = np.searchsorted(running.left, right - lower) - first
    target = np.repeat(np.arange(left.size), counts)
    source = np.arange(target.size) - np.repeat(np.cumsum(counts) - counts - first, counts)

    # Pairs of whole grid panels differ only in their distance, so few pairs are distinct.
    pairs = np.stack(
        [
            left[target] - running.left[source],
            (right - left)[target],
            (running.right - running.left)[source],
        ],
        axis=1,
    )
    _, distinct, kind = np.unique(pairs.view("V24")[:, 0], return_index=True, return_inverse=True)
    blocks = _blocks(step, *pairs[distinct].T)
    parts = np.matmul(blocks[kind], running.values[0, source, :, None])[..., 0]
    density = np.zeros((left.size, NODES.size))
    density[counts > 0] = np.add.reduceat(parts, (np.cumsum(counts) - counts)[counts > 0])
    return density


def _blocks(step: Step, offset: Floats, target_width: Floats, source_width: Floats) -> Floats:
    """For each pair, the matrix from the density at the source's nodes to that at the target's."""
    sums = nodes_of(offset, offset + target_width)[..., None]
    width = source_width[:, None, None]
    # Where the step's support ends inside the source, the nodes move to the part that counts.
    start, stop = (np.clip(sums - end, 0, width) for end in reversed(step.support))
    earlier = start + (stop - start) * NODES
    blocks: Floats = step.density(sums - earlier) * (stop - start) * WEIGHTS
    moved = ((stop > start) & (stop - start < width))[..., 0]
    if moved.any():
        rows = interpolation((earlier / width)[moved])
        blocks[moved] = np.einsum("pk,pkj->pj", blocks[moved], rows)
    return blocks

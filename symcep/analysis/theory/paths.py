"""The law of the stopped B, found by carrying the law of the sum forward from look to look."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice

import numpy as np

from symcep.analysis.theory.panels import NODES, WEIGHTS, Panels, interpolation, nodes_of, tabulate
from symcep.analysis.theory.rules import beyond_cuts
from symcep.analysis.theory.steps import Step, Walk
from symcep.analysis.theory.study import Truth
from symcep.runtime.extended import Floats, Real

_PANEL_ERROR = 1e-12
_LOST_MASS = 1e-9
_NEGLIGIBLE = 1e-40
# A step with a sharp end leaves a kink at each cut, which every later step makes smoother.
_KINK_LIFE = 8
# Below this B, the density under H1 is too small a density under H0 magnified too much.
SMALLEST_B = 1e-22
_MOST_WORK = 2e10
_MOST_SPREAD = 1e6
_LOOKS_AT_ONCE, _PANELS_AT_ONCE = 128, 512


@dataclass(frozen=True)
class Schedule:
    """Look at each of the `sizes`; stop if B ≤ `stop_below` or B ≥ `stop_above`, or at the last."""

    walk: Walk
    sizes: Floats
    stop_below: float
    stop_above: float

    def continues(self, log_b01: Real, size: Real) -> Real:
        """Whether sampling goes on after a look that finds this B."""
        atoms = self.walk.study.info.discrete
        below, above = beyond_cuts(log_b01, self.stop_below, self.stop_above, atoms)
        return ~(below | above) & (size < self.sizes[-1])

    def mean_size(self, tallies: list[Floats]) -> Floats:
        """The mean size at stopping, from each look's chances of going on and of stopping above."""
        missing = [np.zeros_like(tallies[0])] * (self.sizes.size - len(tallies))
        going, stopped_above = np.transpose(tallies + missing, (1, 2, 0))
        if self.stop_below == 0:
            # Paths of H1 that leave the reach of H0 are lost from sight, yet go on to the end.
            going = 1 - stopped_above.cumsum(axis=1)
        mean: Floats = self.sizes[0] + going[:, :-1] @ np.diff(self.sizes)
        return mean

    def steps(self, truth: Truth) -> list[Step]:
        """The law of the batch that each look adds."""
        step = cache(self.walk.step)
        return [step(int(batch), truth) for batch in np.diff(self.sizes, prepend=0)]


@dataclass(frozen=True)
class Atoms:
    """The stopped paths of a discrete sum.

    Attributes:
        masses: Rows for the truth that was followed and, if that is H0, for H1.
        mean_size: For the same truths.
    """

    log_b01: Floats
    masses: Floats
    mean_size: Floats

    def above(self, b: float, *, inclusive: bool = False) -> Floats:
        """The chance that the stopped B exceeds b."""
        at_most, at_least = beyond_cuts(self.log_b01, -np.inf if inclusive else b, b, True)
        found: Floats = self.masses @ (at_least if inclusive else ~at_most)
        return found


@dataclass(frozen=True)
class Spread:
    """The same for a continuous sum: densities on panels, each of which belongs to one look."""

    schedule: Schedule
    panels: Panels
    looks: np.ndarray
    mean_size: Floats

    def above(self, b: float, *, inclusive: bool = False) -> Floats:
        """The chance that the stopped B exceeds b. There are no atoms to include."""
        if not 0 < b < np.inf:
            return np.full(self.mean_size.size, float(b <= 0))
        lower, upper = self.schedule.walk.ends_above(b, self.schedule.sizes)
        below = self.panels.integrals_below
        parts = [
            (below(stop[self.looks]) - below(start[self.looks])).sum(axis=1)
            for start, stop in zip(lower.T, upper.T, strict=True)
        ]
        found: Floats = np.clip(np.sum(parts, axis=0), 0, 1)
        return found


def stopped_law(schedule: Schedule, truth: Truth) -> Atoms | Spread:
    """Follow every path under H0, which gives H1 too on dividing by B, or at an effect."""
    discrete = schedule.walk.study.info.discrete
    return _count_paths(schedule, truth) if discrete else _integrate_paths(schedule, truth)


def _with_alternative(density: Floats, log_b01: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        under_h1 = np.exp(np.log(density) - log_b01)
    return np.stack([density, np.where(density > 0, under_h1, 0)])


def _lattice_looks(schedule: Schedule, truth: Truth) -> Iterator[Floats]:
    """For each look, four rows: the sums, their probabilities, the look, and whether to go on."""
    walk, sizes = schedule.walk, schedule.sizes
    above_low = walk.ends_above(schedule.stop_below, sizes)
    below_high = walk.at(sizes).region_below(schedule.stop_above)
    runs = [above_low, (below_high.lower, below_high.upper)]
    start, running, work = 0.0, np.ones(1), 0
    for look, step in enumerate(schedule.steps(truth)):
        outcomes, masses = step.masses
        if (work := work + running.size * masses.size) > _MOST_WORK:
            raise ValueError(
                "there are too many outcomes to follow; look less often or stop sooner"
            )
        reached = np.convolve(running, masses)
        sums = start + outcomes[0] + np.arange(reached.size)
        possible = reached > np.finfo(float).tiny
        going = possible & (look < sizes.size - 1)
        for lower, upper in runs:
            going &= ((lower[look, :, None] <= sums) & (sums <= upper[look, :, None])).any(axis=0)
        yield np.array([sums, reached, np.full(sums.size, look), going])[:, possible]
        if not going.any():
            return
        first, last = np.flatnonzero(going)[[0, -1]]
        start, running = sums[first], (reached * going)[first : last + 1]


def _count_paths(schedule: Schedule, truth: Truth) -> Atoms:
    logs, stopped, tallies = [], [], list[Floats]()
    remaining = _lattice_looks(schedule, truth)
    # B is found for many looks at once, which costs far less than a call for each.
    while batch := list(islice(remaining, _LOOKS_AT_ONCE)):
        sums, reached, looks, goes_on = np.concatenate(batch, axis=1)
        going, log_b01 = goes_on > 0, schedule.walk.log_b01(sums, schedule.sizes[looks.astype(int)])
        rows = _with_alternative(reached, log_b01) if truth == "H0" else reached[None]
        logs.append(log_b01[~going])
        stopped.append(rows[:, ~going])
        kinds = np.stack([going, ~going & (log_b01 > 0)])[:, None]
        starts = np.flatnonzero(np.diff(looks, prepend=-1))
        tallies.extend(np.moveaxis(np.add.reduceat(kinds * rows, starts, axis=2), 2, 0))
    masses = np.concatenate(stopped, axis=1)
    # What H1 puts beyond the reach of H0 has a B that is 0 for every purpose.
    beyond = 1 - masses.sum(axis=1, keepdims=True)
    if truth == "H0" and beyond[1, 0] > _LOST_MASS / 10:
        logs.append(np.array([-np.inf]))
        masses = np.append(masses, beyond * [[0], [1]], axis=1)
    return Atoms(np.concatenate(logs), masses, schedule.mean_size(tallies))


def _integrate_paths(schedule: Schedule, truth: Truth) -> Spread:
    walk, sizes, steps = schedule.walk, schedule.sizes, schedule.steps(truth)
    # Panels are as wide as the smallest batch allows, and the sum spreads like √size.
    if np.sqrt(sizes / np.diff(sizes, prepend=0)[1:].min(initial=sizes[-1])).sum() > _MOST_SPREAD:
        raise ValueError("the batches are too small for so large a study; raise `every`")
    boundaries = [b for b in (schedule.stop_below, schedule.stop_above) if 0 < b < np.inf]
    ends = [end for b in boundaries for end in walk.ends_above(b, sizes)]
    cuts = np.concatenate([np.empty((sizes.size, 0)), *ends], axis=1)
    running: Panels | None = None
    kinks = [np.zeros(1)]
    stopped, looks, tallies = [], [], []
    for look, (size, step) in enumerate(zip(sizes, steps, strict=True)):
        sharp_ends = [end for end in step.support if np.isfinite(end)]
        kinks = [np.add.outer(kink, sharp_ends).ravel() for kink in kinks[-_KINK_LIFE:]]
        kinks.append(cuts[look])
        # The next step is integrated against these panels, so they must suit it too.
        width = min(near.width for near in steps[look : look + 2])
        edges = _edges(running, step, width, np.concatenate(kinks))
        densities = partial(_densities, walk, float(size), running, step)
        panels = tabulate(densities, edges, _PANEL_ERROR)
        middles = walk.log_b01((panels.left + panels.right) / 2, float(size))
        going = schedule.continues(middles, size) & (panels.integrals[0] > _NEGLIGIBLE)
        stopped.append(panels[~going])
        looks.append(np.full(stopped[-1].left.size, look))
        running = panels[going]
        tallies.append(np.stack([going, ~going & (middles > 0)]) @ panels.integrals.T)
        if not going.any():
            break
    panels = Panels.joined(stopped)
    if not abs(panels.integrals[0].sum() - 1) < _LOST_MASS:
        raise ValueError(
            f"the stopped law of {walk.study.info.name} cannot be had accurately at these looks; "
            "look less often (`every`), or in batches of even size"
        )
    return Spread(schedule, panels, np.concatenate(looks), schedule.mean_size(tallies))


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
    return _with_alternative(density, np.maximum(log_b01, np.log(SMALLEST_B) - 5))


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

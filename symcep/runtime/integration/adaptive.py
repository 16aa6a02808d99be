"""Globally adaptive quadrature: panels are divided, and added outwards, until the total is sure.

The strategy is that of QUADPACK (Piessens and others, 1983). It copes with several peaks,
cliffs, long plateaus and slow tails.
"""

import math

import numpy as np

from symcep.runtime.arrays import Batch, Flags, Floats, Indices
from symcep.runtime.functions.logarithms import DOUBLE_HEADROOM, EXTENDED_HEADROOM
from symcep.runtime.integration.integrands import AVERAGE_HEADROOM, DOUBLE_REACH, Integrand
from symcep.runtime.integration.panels import (
    Panels,
    PanelSample,
    finer_cuts,
    hidden_rise,
    sample_panels,
)

_LOG_TOLERANCE = math.log(1e-14)
_MOST_ROUNDS = 80
_MOST_PANELS = 3000
_EXTENDED_REACH = 1e7
_SEARCHED_REACH = 3000
# Below this roughness, a panel's mass is at least roughly right.
_RESOLVED = 0.05


def adaptive_rule(
    integrand: Integrand, count: Floats | None, extended: bool, log_error: Batch = -np.inf
) -> tuple[Floats, Floats]:
    """Each element's log total or average in two parts; NaN where the precision does not suffice.

    Args:
        count: How many terms each sum has, or None for integrals over the real line.
        log_error: The log of an absolute error that any panel may have.
    """
    discrete = count is not None
    search = _Search(integrand, count, extended)
    panels, accepted = search.first_panels, []
    for turn in range(_MOST_ROUNDS):
        sample = sample_panels(integrand, panels, discrete, extended)
        rough = search.judge(panels, sample, log_error)
        found = sample.level, sample.rise + np.log(sample.mass), sample.moment / sample.mass
        accepted.append((panels.owner[~rough], np.array(found)[:, ~rough]))
        if discrete and integrand.value is None:
            accepted.append(search.power_tails(panels, sample))
        finer = Panels.between(panels.owner[rough], finer_cuts(panels, sample, rough, discrete))
        panels = search.still_wanted([finer, *search.further_out(panels, sample, turn)])
        if not len(panels.owner):
            break
    failed = search.failed
    failed[panels.owner] = True
    if not extended:
        # A weight that doubles show as 0 everywhere may only have overflowed.
        failed |= search.highest == -np.inf
    owners, rows = (np.concatenate(part, axis=-1) for part in zip(*accepted, strict=True))
    return _combined(owners, rows, failed, integrand.value is not None)


class _Search:
    """What is known so far of each element.

    Attributes:
        least: A lower bound on its log total, against which errors are judged.
        highest: The highest log weight that has been seen.
        frontier: The two outer ends of its panels, or NaN once nothing beyond one can count.
    """

    def __init__(self, integrand: Integrand, count: Floats | None, extended: bool) -> None:
        breakpoints, self._average = integrand.breakpoints, integrand.value is not None
        self._discrete, self._extended = count is not None, extended
        self._reach = 1e307 if self._discrete else _EXTENDED_REACH if extended else DOUBLE_REACH
        cuts, size = _first_cuts(breakpoints, count, self._reach), breakpoints.shape[1]
        self.first_panels = Panels.between(np.arange(size), cuts)
        self.least, self.highest = np.full((2, size), -np.inf)
        self.frontier = cuts[[0, -1]]
        if count is not None:
            self.frontier[0], self.frontier[1, np.isfinite(count)] = np.nan, np.nan
        self.failed = np.zeros(size, dtype=bool)
        self._spent = np.zeros(size, dtype=np.intp)

    def judge(self, panels: Panels, sample: PanelSample, log_error: Batch) -> Flags:
        """Take in the sample, and say which panels must be divided."""
        owner, width, height = panels.owner, panels.right - panels.left, sample.height
        estimate, resolved = height + np.log(sample.mass), sample.roughness < _RESOLVED
        np.fmax.at(self.least, owner, np.where(resolved, estimate, estimate - 50))
        np.fmax.at(self.highest, owner, height)
        least = self.least[owner]
        error = height + np.log(width) - least + 2 * np.log(np.minimum(sample.roughness, 1))
        rise, at_end = hidden_rise(sample.logs)
        error += np.where(resolved | at_end | np.isinf(rise), 0, rise)
        noise = np.minimum(np.abs(height) * (1e-24 if self._extended else 1e-15), 1e-3)
        rough: Flags = (error > _LOG_TOLERANCE) & (sample.roughness > noise) & ~sample.flat
        rough &= np.isfinite(self.highest[owner])
        rough &= ~(error + least < np.broadcast_to(log_error, self.least.shape)[owner])
        # A huge log total needs only the height of the peak.
        height_suffices = (np.abs(height) > 1e16) & (rise < 1e-13 * np.abs(height))
        rough &= ~height_suffices | self._average

        place = np.maximum(np.abs(panels.left), np.abs(panels.right))
        scale = np.maximum(1, np.abs(least) - 1)
        share = np.exp(np.minimum(estimate - least, 0))
        huge_peak = (np.abs(height) > 1e16) & (height == self.highest[owner])
        if self._extended:
            # A panel too narrow to divide must do as it is, if the log total can bear its error.
            narrowest = rough & (width < 1e-15 * place)
            hopeless = narrowest & (huge_peak | (error > np.log(3e-13 * scale))) & ~height_suffices
            hopeless |= resolved & (sample.size * share > EXTENDED_HEADROOM * scale)
            rough &= ~narrowest
        else:
            # Nodes that are rounded onto one another would hide a peak between them.
            hopeless = (rough | huge_peak) & (width < 1e-11 * place) & (not self._discrete)
            jitter = np.where(sample.roughness > 0, place / width, 0)
            bearable = AVERAGE_HEADROOM if self._average else DOUBLE_HEADROOM * scale
            hopeless |= resolved & ((sample.size + jitter) * share > bearable)
        self._spent += np.bincount(owner, minlength=len(self._spent))
        self.failed[owner[hopeless | np.isnan(height)]] = True
        self.failed |= self._spent > _MOST_PANELS
        return rough

    def power_tails(self, panels: Panels, sample: PanelSample) -> tuple[Indices, Floats]:
        """Rows as for `_combined`: what lies beyond the reach, if the terms end as a power."""
        last = (
            (panels.right == self.frontier[1, panels.owner]) & (panels.right >= self._reach)
        ).nonzero()[0]
        nodes = [0, len(sample.logs) // 2, -1]
        places = panels.left[last] + sample.offsets[nodes][:, last]
        logs = sample.logs[nodes][:, last]
        powers = np.diff(logs, axis=0) / np.log(places[1:] / places[:-1])
        steady = (np.abs(powers[1] - powers[0]) < 1e-11) & (powers[1] < -1.001)
        above = sample.rise[last] + logs[-1] + np.log(places[-1]) - np.log(-1 - powers.mean(axis=0))
        owner = panels.owner[last[steady]]
        self.frontier[1, owner] = np.nan
        return owner, np.array([sample.level[last], above, 0 * above])[:, steady]

    def further_out(self, panels: Panels, sample: PanelSample, turn: int) -> list[Panels]:
        """Ever wider panels beyond each frontier at which the weight still counts."""
        owner, width, added = panels.owner, panels.right - panels.left, []
        share = sample.height + np.log(width) - self.least[owner]
        # On a flat panel, a fall towards its end is only rounding.
        highest_plateau = sample.flat & (sample.height > self.highest[owner] * (1 + 1e-14))
        for end, side, edge in ((0, -1, panels.left), (-1, 1, panels.right)):
            counts = (share + sample.logs[end] > _LOG_TOLERANCE - 4) & np.isfinite(sample.height)
            counts |= highest_plateau
            if self._extended and not self._discrete:
                # With no weight in sight yet, it may lie anywhere.
                counts |= (self.highest[owner] == -np.inf) & (np.abs(edge) < _SEARCHED_REACH)
            outermost = edge == self.frontier[end, owner]
            self.frontier[end, owner[outermost & ~counts]] = np.nan
            if (growing := outermost & counts).any():
                self.failed[owner[growing & (np.abs(edge) >= self._reach) & ~sample.flat]] = True
                rungs = np.arange(4.0 + (min(4 * turn, 40) if self._discrete else 0))[:, None]
                cuts = edge[growing] + (4**rungs - 1) * side * width[growing]
                cuts = np.clip(cuts, -self._reach, self._reach)
                self.frontier[end, owner[growing]] = cuts[-1]
                added.append(Panels.between(owner[growing], cuts[::side]))
        return added

    def still_wanted(self, batches: list[Panels]) -> Panels:
        """The panels of those elements that have not failed, as one batch."""
        owner = np.concatenate([batch.owner for batch in batches])
        left, right = np.concatenate([[batch.left, batch.right] for batch in batches], axis=1)
        alive = ~self.failed[owner]
        return Panels(owner[alive], left[alive], right[alive])


def _first_cuts(breakpoints: Floats, count: Floats | None, reach: float) -> Floats:
    """Sorted cuts for each element: at its breakpoints, and in growing steps away from them."""
    if count is None:
        breakpoints = np.clip(breakpoints, 64 - reach, reach - 64)
        outer = np.array([[12.0], [40.0]])
        ladder = [
            breakpoints,
            breakpoints - 3,
            breakpoints + 3,
            breakpoints.min(axis=0) - outer,
            breakpoints.max(axis=0) + outer,
        ]
        return np.sort(np.concatenate(ladder), axis=0)
    end = np.where(np.isinf(count), 4 * np.clip(breakpoints.max(axis=0), 64, 1e300) // 1, count)
    rungs = math.ceil(math.log(max(end.max(), 64) / 32, 6))
    steps = np.append(0, 33 * 6.0 ** np.arange(rungs))[:, None]
    ladder = [steps + 0 * end, end - steps * np.isfinite(count), np.floor(breakpoints)]
    return np.sort(np.clip(np.concatenate(ladder), 0, end), axis=0)


def _combined(owner: Indices, found: Floats, failed: Flags, average: bool) -> tuple[Floats, Floats]:
    """Add up the accepted panels, given as rows: level, log mass above that level, and mean."""
    level, above, mean = found
    top, top_above = np.full((2, len(failed)), -np.inf)
    np.fmax.at(top, owner, level)
    above = above + (level - top[owner])
    np.fmax.at(top_above, owner, above)
    share = np.exp(above - top_above[owner])
    counted = share > 0
    mass = np.bincount(owner[counted], share[counted], len(failed))
    if average:
        moment = np.bincount(owner[counted], (share * mean)[counted], len(failed))
        return np.where(failed, np.nan, moment / mass), np.zeros(len(failed))
    rest = np.where(np.isfinite(top), top_above + np.log(mass), 0.0)
    top[failed] = np.nan
    return top, rest

"""The law of the stopped B for a discrete sum, found by counting every path."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from symcep.analysis.theory.stopping.schedule import LOOKS_AT_ONCE, Schedule, with_alternative
from symcep.analysis.theory.study import Truth
from symcep.runtime import Floats, ListedLaw

_MOST_WORK = 2e10
_ROUNDING = 1e-10
_SMALLEST = np.finfo(float).tiny


def count_paths(schedule: Schedule, truth: Truth) -> tuple[ListedLaw, Floats]:
    """The stopped law and the mean sizes: under H0 and H1, or under the one effect."""
    logs, stopped, going_on, stopped_above = [], [], np.zeros(1), np.zeros(1)
    remaining = _looks(schedule, truth)
    while batch := list(islice(remaining, LOOKS_AT_ONCE)):
        looks, sums, reached, going = map(np.concatenate, zip(*batch, strict=True))
        log_b01 = schedule.walk.log_b01(sums, schedule.sizes[looks])
        rows = with_alternative(reached, log_b01) if truth == "H0" else reached[None]
        logs.append(log_b01[~going])
        stopped.append(rows[:, ~going])
        going_on = going_on + schedule.tally(looks, rows * going)
        stopped_above = stopped_above + schedule.tally(looks, rows * (~going & (log_b01 > 0)))
    masses = np.concatenate(stopped, axis=1)
    # What H1 puts beyond the reach of H0 has a B that is 0 for every purpose.
    if truth == "H0" and (beyond := 1 - masses[1].sum()) > _ROUNDING:
        logs.append(np.array([-np.inf]))
        masses = np.append(masses, [[0], [beyond]], axis=1)
    return (
        ListedLaw(np.concatenate(logs), masses[0], masses[-1]),
        schedule.mean_size(going_on, stopped_above),
    )


def _looks(schedule: Schedule, truth: Truth) -> Iterator[tuple[np.ndarray, ...]]:
    """For each look and each sum that it can find: the look, the sum, its chance, and going on."""
    start, running, work = 0.0, np.ones(1), 0
    for look, step in enumerate(schedule.steps(truth)):
        outcomes, masses = step.masses
        if (work := work + running.size * masses.size) > _MOST_WORK:
            raise ValueError(
                "there are too many outcomes to follow; look less often or stop sooner"
            )
        reached = np.convolve(running, masses)
        sums = start + outcomes[0] + np.arange(reached.size)
        possible = reached > _SMALLEST
        going = possible & schedule.goes_on(look, sums, sums)
        yield np.full(possible.sum(), look), sums[possible], reached[possible], going[possible]
        if not (places := going.nonzero()[0]).size:
            return
        start, running = sums[places[0]], (reached * going)[places[0] : places[-1] + 1]

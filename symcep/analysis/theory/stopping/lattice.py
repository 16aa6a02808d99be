"""The law of the stopped B for a count, found by following every path.

The backward law of a count is a ratio of its fixed-sample masses, so the chance of reaching an
outcome, times its mass, follows from one convolution for each look.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from symcep.analysis.theory.decisions import beyond_cuts
from symcep.analysis.theory.size_path import SampleSizePath
from symcep.analysis.theory.stopping.schedule import Schedule
from symcep.analysis.theory.stopping.trajectory import no_backward_law
from symcep.analysis.theory.study import Study, Truth
from symcep.runtime import Flags, Floats, Indices, ListedLaw

# A batch's tails are cut at this probability. Below `SMALLEST_ATOM`, a mass under H1 would then be
# too small a mass under H0 magnified too much.
_TAIL, SMALLEST_ATOM = 1e-200, 1e-180
_MOST_OUTCOMES, _MOST_WORK = 1_000_000, 2e10
_ROUNDING = 1e-10
_SMALLEST = np.finfo(float).tiny
# B is found for this many looks in one call, which costs far less than a call for each.
_LOOKS_AT_ONCE = 64
_HISTORIES = (50, 5_000, 500_000, 50_000_000)


class Outcomes(NamedTuple):
    """Outcomes that a study can reach.

    Attributes:
        masses: The chance of getting there, in a row for each truth.
        going: Where the study goes on.
    """

    looks: Indices
    log_b01: Floats
    masses: Floats
    going: Flags


class ListedPaths:
    """The stopped outcomes, under truths that start with H0 and H1.

    Attributes:
        laws: For each truth, a law of B and the hypothesis that stands for the truth in it.
        mean_sizes: The mean size at stopping under each truth.
    """

    def __init__(self, schedule: Schedule, reached: Iterable[Outcomes]) -> None:
        logs, stopped, going_on, ended = [], [], np.zeros(1), np.zeros(1)
        for looks, log_b01, masses, going in reached:
            logs.append(log_b01[~going])
            stopped.append(masses[:, ~going])
            going_on = going_on + schedule.tally(looks, masses * going)
            ended = ended + schedule.tally(looks[~going], stopped[-1])
        self.lost: Floats = 1 - ended.sum(axis=1)
        # What H1 puts beyond the reach of H0 has a B that is 0 for every purpose.
        levels = np.concatenate([*logs, [-np.inf] * bool((self.lost > _ROUNDING).any())])
        masses = np.hstack([*stopped, self.lost.clip(0)[:, None]])[:, : levels.size]
        seen = masses[:2].any(axis=0)
        law = ListedLaw(levels[seen], masses[0, seen], masses[1, seen])
        self.laws = [(law, 0), (law, 1), *((ListedLaw(levels, row, row), 0) for row in masses[2:])]
        if schedule.stop_below == 0 or schedule.trajectory.study.is_vector:
            # Every stop is listed then, and what is out of sight goes on.
            going_on = 1 - ended.cumsum(axis=1)
        self.mean_sizes: Floats = schedule.sizes[0] + going_on[:, :-1] @ np.diff(schedule.sizes)


def chances_below(schedule: Schedule, reached: Iterable[Outcomes], cut: float) -> Floats:
    """P(the stopped B ≤ cut) under each truth, were each look in turn the last."""
    ended, going_on = np.zeros(1), np.zeros(1)
    for looks, log_b01, masses, going in reached:
        above = masses * ~beyond_cuts(log_b01, cut, np.inf, True)[0]
        ended = ended + schedule.tally(looks, above * ~going)
        going_on = going_on + schedule.tally(looks, above * going)
    chances: Floats = 1 - ended.cumsum(axis=1) - going_on
    return chances


def reached_counts(schedule: Schedule, truths: Sequence[Truth]) -> Iterator[Outcomes]:
    """Follow the paths under H0, which gives H1 too, and then under each further truth."""
    for name, values in schedule.trajectory.varying.items():
        # Each batch is taken to be a study of its own size.
        if not np.allclose(values * schedule.sizes[0], values[0] * schedule.sizes, _ROUNDING, 0):
            raise ValueError(f"for a count, {name} must be proportional to the size")
    _require_one_prior(schedule.trajectory.path, float(np.diff(schedule.sizes, prepend=0).min()))
    for place in chain([0], range(2, len(truths))):
        remaining = _looks(schedule, truths[place])
        while batch := list(islice(remaining, _LOOKS_AT_ONCE)):
            looks, sums, reached, going = map(np.concatenate, zip(*batch, strict=True))
            log_b01 = schedule.trajectory.at(looks).log_b01(sums)
            masses = np.zeros((len(truths), looks.size))
            masses[place] = reached
            if not place:
                masses[1] = np.exp(np.log(reached) - log_b01)
            yield Outcomes(looks, log_b01, masses, going)


def _looks(schedule: Schedule, truth: Truth) -> Iterator[tuple[np.ndarray, ...]]:
    """For each look and each sum that it can find: the look, the sum, its chance, and going on."""
    step = cache(lambda batch: _masses(schedule.trajectory.path.at(batch), truth))
    cuts = np.concatenate(schedule.intervals).T.tolist()
    start, running, work = 0.0, np.ones(1), 0
    for look, batch in enumerate(np.diff(schedule.sizes, prepend=0).tolist()):
        outcomes, masses = step(batch)
        if (work := work + running.size * masses.size) > _MOST_WORK:
            raise ValueError(
                "there are too many outcomes to follow; look less often or stop sooner"
            )
        reached = np.convolve(running, masses)
        sums = start + outcomes[0] + np.arange(reached.size)
        possible, (low, high, gap_low, gap_high) = reached > _SMALLEST, cuts[look]
        going = possible & (low <= sums) & (sums <= high) & ((sums < gap_low) | (gap_high < sums))
        going &= look < len(cuts) - 1
        yield np.full(possible.sum(), look), sums[possible], reached[possible], going[possible]
        if not (places := going.nonzero()[0]).size:
            return
        start, running = sums[places[0]], (reached * going)[places[0] : places[-1] + 1]


def _masses(study: Study, truth: Truth) -> tuple[Floats, Floats]:
    """The outcomes within reach, and their probabilities."""
    lower, upper = study.central_interval(truth, _TAIL)
    if not upper - lower <= _MOST_OUTCOMES:
        raise ValueError(f"one look can have more than {_MOST_OUTCOMES:,} outcomes")
    outcomes = np.arange(lower, upper + 1)
    return outcomes, np.asarray(np.exp(study.log_likelihood(outcomes, truth)))


def _require_one_prior(path: SampleSizePath, batch: float) -> None:
    """Under H0, 1/B must keep its mean over a further batch, as a likelihood ratio does.

    A continuous statistic is held to this by its stopped masses, but H1 can leave a count's reach.
    """
    one = path.at(batch)
    try:
        path.at([batch, batch * _HISTORIES[-1]]).complete_design()
    except ValueError as fault:
        raise ValueError(f"{no_backward_law(one)} ({fault})") from None
    # That mean is made up where H1 predicts the batch: near H0, unless H1 is a single value.
    outcomes, masses = _masses(one, "H0" if one.info.alternative_averaged else "H1")
    mean = masses @ outcomes
    cut_ends = np.array([0, -1])[np.not_equal(outcomes[[0, -1]], one.support())]
    for deviation in np.sqrt(masses @ (outcomes - mean) ** 2) * np.array([-1, 1.5]):
        # Once the data outweigh the prior, the next batch is within reach under H1 as well.
        for batches in _HISTORIES:
            total = batches * mean + deviation * np.sqrt(batches)
            total = np.clip(total, batches * outcomes[0], batches * outcomes[-1]).round()
            before = path.at(batches * batch).log_b01(total)
            after = path.at((batches + 1) * batch).log_b01(total + outcomes)
            terms = one.log_m0(outcomes) + before - after
            if not np.isfinite(before) or (terms[cut_ends] < 2 * np.log(_ROUNDING)).all():
                break
        if not abs(np.logaddexp.reduce(terms)) < 10 * _ROUNDING * max(1, abs(before)) < np.inf:
            raise no_backward_law(one)

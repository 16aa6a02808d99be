"""The stopped B for two binomial counts: on their lattice, or bounded where that is too large.

Each count goes back by its own hypergeometric law, whatever the two probabilities are.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from symcep.analysis.theory.rules import DecisionCriterion
from symcep.analysis.theory.stopping.lattice import Outcomes
from symcep.analysis.theory.stopping.schedule import Schedule
from symcep.analysis.theory.stopping.trajectory import Trajectory
from symcep.analysis.theory.study import Study, Truth
from symcep.runtime import BoundedLaw, Floats, SimulatedLaw, Solution, blocks_of, tie_width

MOST_CELLS, _MOST_CELLS_OF_A_LOOK = 3e7, 4.1e6
_NEGLIGIBLE = 1e-18
_ROWS_AT_ONCE = 64
_DRAWS_OVER_ALL_LOOKS, _FEWEST_DRAWS, _MOST_DRAWS = 2**22, 2**11, 2**18
_SEED = 1999


def trials(trajectory: Trajectory) -> np.ndarray:
    """The two numbers of trials, in a row for each look."""
    study = trajectory.study
    laws, design = study.info.backward, study.complete_design()
    if [law.family for law in laws] != ["binomial"] * 2 or len(trajectory.path.tied) > 2:
        raise ValueError(
            f"{study.info.name} cannot be run sequentially: a vector statistic must be two "
            "binomial counts, under one prior at every size"
        )
    columns = np.broadcast_arrays(*(law.information(design) for law in laws), trajectory.sizes)
    found = np.stack(columns[:2], axis=1).astype(int)
    if (np.diff(found, axis=0) < 0).any():
        raise ValueError("a group's size must not fall as the study grows")
    return found


def fits_on_a_lattice(trajectory: Trajectory) -> bool:
    """Whether every outcome can be followed in a few seconds."""
    cells = (trials(trajectory) + 1.0).prod(axis=1)
    return bool(cells.sum() <= MOST_CELLS and cells[-1] <= _MOST_CELLS_OF_A_LOOK)


def reached_pairs(schedule: Schedule, truths: Sequence[Truth]) -> Iterator[Outcomes]:
    """The outcomes of each look. The chance of getting to one is the same under every truth."""
    counts = trials(schedule.trajectory)
    survival = np.ones(counts[0] + 1)
    for look, size in enumerate(schedule.sizes.tolist()):
        if look:
            for before, after in zip(counts[look - 1], counts[look], strict=True):
                survival = _after_more_trials(survival, before, after).T
        places = (survival > _NEGLIGIBLE).nonzero()
        if not places[0].size:
            return
        study, outcomes = schedule.trajectory.at(look), np.stack(places, axis=1).astype(float)
        log_b01, log_m1 = study.log_b01(outcomes), study.log_m1(outcomes)
        logs = [log_m1 + log_b01, log_m1, *(study.log_density(outcomes, x) for x in truths[2:])]
        going = schedule.continues(log_b01, size)
        yield Outcomes(np.full(going.size, look), log_b01, np.exp(logs) * survival[places], going)
        survival[places] *= going


def _after_more_trials(survival: Floats, before: int, after: int) -> Floats:
    """Average the rows over the hypergeometric law, whose matrix is a band."""
    added, found = after - before, np.empty((after + 1, survival.shape[1]))
    ways = [_log_binomials(count) for count in (before, added, after)]
    for rows in blocks_of(after + 1, _ROWS_AT_ONCE):
        band = slice(max(rows.start - added, 0), min(rows.stop, before + 1))
        new = np.arange(rows.start, rows.stop)[:, None] - np.arange(band.start, band.stop)
        logs = ways[0][band] + ways[1].take(new, mode="clip") - ways[2][rows, None]
        found[rows] = np.exp(np.where((new >= 0) & (new <= added), logs, -np.inf)) @ survival[band]
    return found


def _log_binomials(count: int) -> Floats:
    logs = special.gammaln(np.arange(1, count + 2))
    found: Floats = logs[-1] - logs - logs[::-1]
    return found


class SimulatedPaths:
    """Seeded studies, each drawn at its full size and then followed back to the first look.

    Attributes:
        laws: The draws of the stopped log B under each truth.
        mean_sizes: The mean of the drawn sizes at stopping.
    """

    def __init__(self, schedule: Schedule, truths: Sequence[Truth]) -> None:
        count = min(max(_DRAWS_OVER_ALL_LOOKS // schedule.sizes.size, _FEWEST_DRAWS), _MOST_DRAWS)
        last: Study = schedule.trajectory.at(-1)
        seeds = np.random.SeedSequence(_SEED).spawn(len(truths) + 1)
        drawn = zip([0, 1, *truths[2:]], seeds, strict=False)
        outcomes = np.array([last.simulate(truth, count, seed) for truth, seed in drawn], int)
        rng, counts = np.random.default_rng(seeds[-1]), trials(schedule.trajectory)
        levels, sizes = np.empty((2, len(truths), count))
        for look, size in reversed(list(enumerate(schedule.sizes.tolist()))):
            log_b01 = schedule.trajectory.at(look).log_b01(outcomes)
            stops = ~schedule.continues(log_b01, size)
            levels[stops], sizes[stops] = log_b01[stops], size
            if look:
                added = counts[look] - counts[look - 1]
                outcomes -= rng.hypergeometric(outcomes, counts[look] - outcomes, added)
        self.laws = [SimulatedLaw.of(row) for row in levels]
        self.mean_sizes: Floats = sizes.mean(axis=1)

    def tail(self, truth: int, b: float, *, upper: bool = False) -> float:
        """A lower bound on P(B ≤ b), or on P(B ≥ b)."""
        if not 0 < b < np.inf:
            return 0.0
        law = self.laws[truth]
        return float((law.least_above if upper else law.least_below)(np.log(b)))

    def solution(self, criterion: DecisionCriterion) -> Solution:
        """A test whose r is at most the true one, and whose a is at least that."""
        bounds = BoundedLaw(*self.laws[:2])
        found = bounds.solved(criterion.prior_odds10, criterion.loss_ratio).solution
        # B = a itself is not known to accept.
        return found._replace(a=found.a * np.exp(3 * tie_width(np.log(found.a))))

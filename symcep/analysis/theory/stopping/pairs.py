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
from symcep.runtime import (
    BoundedLaw,
    Flags,
    Floats,
    Indices,
    SimulatedLaw,
    Solution,
    blocks_of,
    tie_width,
)

# Work is in nanoseconds, roughly: the most for a design, and that for each cell of a look.
_MOST_WORK, _CELL_WORK, _MASS_WORK, _DRAW_WORK = 1e10, 30, 2500, 400
_MOST_CELLS = 4.1e6
# log B to all its digits takes this many times the work of a quick one.
_PRECISE_FACTOR = 25
_NEGLIGIBLE = 1e-18
_ROWS_AT_ONCE = 64
_FEWEST_DRAWS, _MOST_DRAWS = 2**11, 2**18
_SEED = 1999


class LatticeTooLarge(Exception):
    """Following every outcome would take more than about ten seconds."""


def trials(trajectory: Trajectory) -> Indices:
    """The two numbers of trials, in a row for each look."""
    study = trajectory.study
    laws, design = study.info.backward, study.complete_design()

    def at(**changes: Floats) -> Indices:
        counts = (law.information(design | changes) for law in laws)
        return np.stack(np.broadcast_arrays(*counts, trajectory.sizes)[:2], axis=1).astype(int)

    # The derivation has shown that no prior holds a parameter of the trials.
    if [law.family for law in laws] != ["binomial"] * 2 or any(
        np.ptp(x) and (at(**{name: x[0]}) == at()).all() for name, x in trajectory.varying.items()
    ):
        raise ValueError(
            f"{study.info.name} cannot be run sequentially: a vector statistic must be two "
            "binomial counts, under one prior at every size"
        )
    if (np.diff(found := at(), axis=0) < 0).any():
        raise ValueError("a group's size must not fall as the study grows")
    return found


def _quick_look(
    schedule: Schedule, look: int, outcomes: Floats | Indices
) -> tuple[Floats, Floats, Flags]:
    """log B in doubles alone, a bound on its error, and where the study goes on."""
    study, size = schedule.trajectory.at(look), schedule.sizes[look]
    log_b01, error, _ = study.quick_log_b01(outcomes)
    with np.errstate(divide="ignore", invalid="ignore"):
        boundaries = np.log([[schedule.stop_below], [schedule.stop_above]])
        doubtful = ~(abs(log_b01 - boundaries) > error + tie_width(log_b01)).all(axis=0)
    if doubtful.any():
        log_b01[doubtful] = study.log_b01(outcomes[doubtful])
    return log_b01, error, schedule.continues(log_b01, size)


def _work_of_b(study: Study) -> int:
    """A module's own figure is for small counts, and those of later looks take longer."""
    return 2 * study.quick_log_b01(np.zeros((1, 2)))[2]


class _Budget:
    """The work that is left for a lattice with these numbers of cells at its looks."""

    def __init__(self, cells: Floats) -> None:
        self._spare = _MOST_WORK - _CELL_WORK * cells.sum()
        if self._spare < 0 or cells[-1] > _MOST_CELLS:
            raise LatticeTooLarge
        # The outcomes reached lie in a band, so a look's work grows like the lattice's side at
        # least. Only the first look reaches them all.
        sides = np.sqrt(cells)
        self._still_to_do = np.append(1, (sides[::-1].cumsum()[::-1] / sides)[1:])

    def spend(self, look: int, work: float) -> None:
        """Give up as soon as the later looks would overspend."""
        if work * self._still_to_do[look] > self._spare:
            raise LatticeTooLarge
        self._spare -= work


def reached_pairs(
    schedule: Schedule, truths: Sequence[Truth], stopped_only: bool
) -> Iterator[Outcomes]:
    """The outcomes of each look. The chance of getting to one is the same under every truth."""
    counts, each = trials(schedule.trajectory), _work_of_b(schedule.trajectory.at(0))
    budget = _Budget((counts + 1.0).prod(axis=1))
    survival = np.ones(counts[0] + 1)
    for look in range(len(counts)):
        if look:
            for before, after in zip(counts[look - 1], counts[look], strict=True):
                survival = _after_more_trials(survival, before, after).T
        places = (survival > _NEGLIGIBLE).nonzero()
        if not (reached := survival[places]).size:
            return
        budget.spend(look, each * reached.size)
        study, outcomes = schedule.trajectory.at(look), np.stack(places, axis=1).astype(float)
        log_b01, error, going = _quick_look(schedule, look, outcomes)
        survival[places] *= going
        # Ties among the stopped values must be seen. The bound is some 100 times the error.
        rough = ~going & (error > 10 * tie_width(log_b01))
        masses_work = _MASS_WORK * (len(truths) - 1) * (~going).sum()
        budget.spend(look, _PRECISE_FACTOR * each * rough.sum() + masses_work)
        if rough.any():
            log_b01[rough] = study.log_b01(outcomes[rough])
        listed = ~going if stopped_only else slice(None)
        outcomes, log_b01, going = outcomes[listed], log_b01[listed], going[listed]
        if going.size:
            log_m0 = study.log_m0(outcomes)
            others = (study.log_likelihood(outcomes, truth) for truth in truths[2:])
            masses = np.exp(np.vstack([log_m0, log_m0 - log_b01, *others])) * reached[listed]
            yield Outcomes(np.full(going.size, look), log_b01, masses, going)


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
    """Seeded studies, each drawn at its full size and then dealt out over the looks.

    Attributes:
        laws: The draws of the stopped log B under each truth.
        mean_sizes: The mean of the drawn sizes at stopping.
    """

    def __init__(self, schedule: Schedule, truths: Sequence[Truth]) -> None:
        last, looks = schedule.trajectory.at(-1), schedule.sizes.size
        most = int(_MOST_WORK / 3 / (_DRAW_WORK + _work_of_b(last)))
        if looks * _FEWEST_DRAWS > most:
            raise ValueError(
                f"so large a study of {last.info.name} can have at most "
                f"{most // _FEWEST_DRAWS:,} looks; raise `every`"
            )
        count = min(max(most // looks, _FEWEST_DRAWS), _MOST_DRAWS)
        drawn = enumerate([0, 1, *truths[2:]], _SEED + 1)
        to_come = np.vstack([last.simulate(x, count, seed) for seed, x in drawn]).astype(int)
        rng, counts = np.random.default_rng(_SEED), trials(schedule.trajectory)
        found = np.empty((3, len(to_come)))
        running, outcomes = np.arange(len(to_come)), np.zeros_like(to_come)
        for look, added in enumerate(np.diff(counts, axis=0, prepend=0)):
            trials_left = counts[-1] - counts[look] + added
            new = rng.hypergeometric(to_come, trials_left - to_come, added)
            log_b01, error, going = _quick_look(schedule, look, outcomes := outcomes + new)
            found[:, running] = log_b01, error, np.full(running.size, schedule.sizes[look])
            running, outcomes, to_come = running[going], outcomes[going], (to_come - new)[going]
            if not running.size:
                break
        levels, errors, sizes = found.reshape(3, len(truths), count)
        self.laws = list(map(SimulatedLaw.of, levels, errors))
        self.mean_sizes: Floats = sizes.mean(axis=1)

    def tail(self, truth: int, b: float, *, upper: bool = False) -> float:
        """A lower bound on P(B ≤ b), or on P(B ≥ b)."""
        if not 0 < b < np.inf:
            return 0.0
        law = self.laws[truth]
        return float((law.least_above if upper else law.least_below)(np.log(b)))

    def solution(self, criterion: DecisionCriterion) -> Solution:
        """A test that decides only where the exact one would."""
        bounds = BoundedLaw(*self.laws[:2])
        found = bounds.solved(criterion.prior_odds10, criterion.loss_ratio).solution
        # B = a itself is not known to accept.
        return found._replace(a=found.a * np.exp(3 * tie_width(np.log(found.a))))

"""The one retry: what a law of B leaves as NaN is asked of its refined form, or else refused."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from symcep.runtime.arrays import Batch, Mask
from symcep.runtime.batches import NAN, Arguments, anywhere, apply_where, clamp, negated
from symcep.runtime.extended import nearest
from symcep.runtime.formulas.evaluation import AccuracyError
from symcep.runtime.law_of_b.interface import LawOfB, LevelSet
from symcep.runtime.law_of_b.rule import Solution, fixed_point, solve_critical
from symcep.runtime.regions import Region

_Law = TypeVar("_Law", bound=LawOfB)
# Where a is this near r, the mass between them is a difference of tails that doubles blur.
_NARROW_BAND = 3e-3


def with_retry(
    function: Callable[[_Law, *Arguments], Batch],
    law: _Law,
    *arguments: *Arguments,
    first_try: Mask = True,
) -> Batch:
    """`function(law, *arguments)`. Where `first_try` is false, only the refined law is asked."""
    found = apply_where(first_try, NAN, function, law, *arguments)
    if anywhere(found != found) and (refined := law.refined()):
        found = apply_where(found != found, found, function, refined, *arguments)
    return _insist_on(found)


def _insist_on(value: Batch) -> Batch:
    if anywhere(value != value):
        raise AccuracyError("the law of B cannot be computed to full accuracy at this design")
    return value


class Solved(NamedTuple):
    """A test with its law. `plain` says where that law sufficed without being refined."""

    law: LawOfB
    solution: Solution
    prior_odds10: Batch
    loss_ratio: Batch
    plain: Mask

    @classmethod
    def of(cls, law: LawOfB, prior_odds10: Batch, loss_ratio: Batch) -> "Solved":
        weights = np.float64(prior_odds10), np.float64(loss_ratio)
        found = solve_critical(law, *weights)
        plain = found.log_odds == found.log_odds
        if anywhere(negated(plain)) and (refined := law.refined()):
            found = apply_where(negated(plain), found, _solved_and_rounded, refined, *weights)
        _insist_on(found.log_odds)
        return cls(law, found, *weights, plain)

    @np.errstate(all="ignore")
    def c(self) -> Batch:
        """The root of ρ·F1(c) = 1 − F0(c)."""
        law, solution, odds, _, plain = self
        found = with_retry(fixed_point, law, odds, solution.unaccepted, first_try=plain)
        return clamp(found, solution.r, solution.a)

    def undecided(self, hypothesis: int) -> Batch:
        """The probability of no decision."""
        law, solution, _, _, plain = self
        if not law.discrete and law.refined():
            narrow = (solution.r < solution.a) & (solution.a < solution.r * (1 + _NARROW_BAND))
            plain = plain & negated(narrow)
        found = apply_where(plain, NAN, Solution.undecided, solution, law, hypothesis)
        again = (law.refined() or law, self.prior_odds10, self.loss_ratio, hypothesis)
        return _insist_on(apply_where(negated(plain), found, _undecided, *again))

    @np.errstate(all="ignore")
    def region(self, place: int, shape: tuple[int, ...]) -> Region:
        """Where the test rejects (0), does not decide (1) or accepts (2)."""
        edges = (None, self.solution.rejected, self.solution.unaccepted, None)
        return self.law.region(edges[place], edges[place + 1], shape)


@np.errstate(all="ignore")
def _solved_and_rounded(law: LawOfB, prior_odds10: Batch, loss_ratio: Batch) -> Solution:
    found = solve_critical(law, prior_odds10, loss_ratio)
    rejected, unaccepted = (
        LevelSet(level, tuple(map(nearest, cuts)))
        for level, cuts in (found.rejected, found.unaccepted)
    )
    return found._replace(rejected=rejected, unaccepted=unaccepted)


def _undecided(law: LawOfB, prior_odds10: Batch, loss_ratio: Batch, hypothesis: int) -> Batch:
    return solve_critical(law, prior_odds10, loss_ratio).undecided(law, hypothesis)

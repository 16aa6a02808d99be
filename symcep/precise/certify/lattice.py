"""Enclosures of the law of B, and of the test, from a list of all the outcomes.

An atom decides only if the whole of it fits within u* = min(ρ·P1(B ≤ κ), P0(B > κ)).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import accumulate, takewhile
from typing import TypeAlias

import sympy
from flint import arb, fmpq
from sympy import Expr

from symcep.precise.arithmetic import INF
from symcep.precise.balls.reals import Real, Undecided, fraction, is_infinite, real_sign, spend
from symcep.precise.balls.varying import exp, log
from symcep.precise.certify.model import ball
from symcep.precise.certify.ties import UNSETTLED_BALANCE, exact_order
from symcep.precise.compiler.rationals import exact_exponential
from symcep.precise.inputs import Exact, symbolic

_FRACTION_COST = 5000


@dataclass(frozen=True, eq=False)
class Outcome:
    """An outcome, or a bare value of B, which has no chances.

    Attributes:
        chances: Its probability under each hypothesis.
        exact_log_b01: Gives a formula for log B, by which a tie can be proved.
        exact_log_chance: The same for a probability, from the hypothesis.
    """

    log_b01: Real
    chances: tuple[Real, Real]
    exact_log_b01: Callable[[], Expr]
    exact_log_chance: Callable[[int], Expr]

    @classmethod
    def level(cls, b: Expr) -> "Outcome":
        return cls(log(ball(b)), (fmpq(0), fmpq(0)), lambda: sympy.log(b), lambda _: -sympy.oo)

    def order(self, other: "Outcome") -> int:
        """The sign of the difference in B."""
        if self is other:
            return 0
        return exact_order(
            self.log_b01, other.log_b01, lambda: (self.exact_log_b01(), other.exact_log_b01())
        )


_Outcomes: TypeAlias = Sequence[Outcome]


class ProvedLattice:
    """The test at one design, for the length of one attempt. None stands for "there is none"."""

    def __init__(self, outcomes: _Outcomes, odds: Expr, loss_ratio: Expr) -> None:
        possible = (x for x in outcomes if not all(chance == 0 for chance in x.chances))
        # This order only proposes where the test's regions end.
        self.outcomes = sorted(possible, key=lambda x: arb(x.log_b01).mid())
        self.odds, self.threshold = ball(odds), Outcome.level(odds * loss_ratio)

    def side(self, level: Outcome, above: bool) -> _Outcomes:
        """The outcomes above a level, or those at or below it, with the farthest first."""
        spend(len(self.outcomes))
        found = [x for x in self.outcomes if (x.order(level) > 0) == above]
        return found[::-1] if above else found

    def probability(self, hypothesis: int, outcomes: _Outcomes) -> Real:
        if len(outcomes) == len(self.outcomes):
            return fmpq(1)
        return sum((x.chances[hypothesis] for x in outcomes), fmpq(0))

    def tail(self, level: Outcome, hypothesis: int, above: bool) -> Real:
        return self.probability(hypothesis, self.side(level, above))

    def _share(self, outcomes: _Outcomes, accept: bool, exactly: bool = False) -> Real:
        """What some outcomes on one side of the threshold take up of u*."""
        hypothesis, weight = (0, 1) if accept else (1, self.odds)
        if not exactly:
            return weight * self.probability(hypothesis, outcomes)
        spend(_FRACTION_COST * len(outcomes))
        chances = (exact_exponential(x.exact_log_chance(hypothesis), (), ()) for x in outcomes)
        found = list(takewhile(lambda chance: chance is not None, chances))
        if len(found) < len(outcomes) or not isinstance(self.odds, fmpq):
            raise Undecided(UNSETTLED_BALANCE)
        return weight * fraction(sum(found))

    @cached_property
    def _sides(self) -> list[_Outcomes]:
        return [self.side(self.threshold, accept) for accept in (False, True)]

    def _fits(self, outcomes: _Outcomes, accept: bool) -> bool:
        """Whether they take up no more than the whole of the other side."""

        def excess(exactly: bool) -> int:
            other = self._share(self._sides[not accept], not accept, exactly)
            return real_sign(self._share(outcomes, accept, exactly) - other)

        try:
            return excess(exactly=False) <= 0
        except Undecided:
            return excess(exactly=True) <= 0

    @cached_property
    def decided(self) -> list[_Outcomes]:
        """The outcomes that reject, and those that accept."""
        return [self._decided(accept) for accept in (False, True)]

    def _decided(self, accept: bool) -> _Outcomes:
        side, room = self._sides[accept], self._share(self._sides[not accept], not accept)
        shares = accumulate(self._share([x], accept) for x in side)
        outward = 1 if accept else -1
        for edge in (x for x, share in zip(side, shares, strict=True) if not share < room):
            spend(len(side))
            orders = [(x, x.order(edge) * outward) for x in side]
            if not self._fits([x for x, order in orders if order >= 0], accept):
                side = [x for x, order in orders if order > 0]
                break
        if not self._fits(side, accept):
            raise Undecided(UNSETTLED_BALANCE)
        return side

    def critical_value(self, accept: bool) -> Real:
        logs = [arb(x.log_b01) for x in self.decided[accept]]
        if not logs:
            return arb.pos_inf() if accept else arb.neg_inf()
        finite = [y for y in logs if not is_infinite(y)] or logs[:1]
        return exp(reduce(arb.min if accept else arb.max, finite))

    def u_star(self) -> Real:
        accept = self._fits(self._sides[True], True)
        return self._share(self._sides[accept], accept)

    def no_decision(self, hypothesis: int) -> Real:
        decided = {x for side in self.decided for x in side}
        return self.probability(hypothesis, [x for x in self.outcomes if x not in decided])

    def error_probability(self, observed: Outcome) -> Real | None:
        accept = observed.order(self.threshold) > 0
        outward, b = 1 if accept else -1, exp(observed.log_b01)
        if not any(observed.order(x) * outward >= 0 for x in reversed(self.decided[accept])):
            return None
        return fmpq(0) if is_infinite(b) else (self.odds if accept else b) / (b + self.odds)


def _tail(hypothesis: int, above: bool, lattice: ProvedLattice, b: Exact) -> Real:
    return lattice.tail(Outcome.level(sympy.oo if b == INF else symbolic(b)), hypothesis, above)


PROOFS: dict[str, Callable[..., Real | None]] = {
    **{f"cdf{i}": partial(_tail, i, False) for i in (0, 1)},
    **{f"sf{i}": partial(_tail, i, True) for i in (0, 1)},
    **{f"no_decision{i}": partial(ProvedLattice.no_decision, hypothesis=i) for i in (0, 1)},
    "r": partial(ProvedLattice.critical_value, accept=False),
    "a": partial(ProvedLattice.critical_value, accept=True),
    "u_star": ProvedLattice.u_star,
    "pvalue": partial(ProvedLattice.tail, hypothesis=0, above=False),
    "error_probability": ProvedLattice.error_probability,
}

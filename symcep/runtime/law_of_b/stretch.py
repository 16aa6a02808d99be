"""The law of B on a log scale of the statistic, for cuts that doubles cannot place.

A vague prior may leave much of H1's mass beyond the largest double, or nearer to an end of the
range than doubles resolve. B and its laws are the same on any scale, and `Extended` numbers reach
those places.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from symcep.runtime.batches import INF, Batch, apply_where, clamp, negated, pick
from symcep.runtime.extended import choose, extend, nearest
from symcep.runtime.formulas.kernel import Kernel
from symcep.runtime.law_of_b.levels import BeyondDoubles, Cuts, LawOfB
from symcep.runtime.law_of_b.shape import Piece
from symcep.runtime.laws import Law, Setting

# The logs of the least distance that `Extended` numbers hold from 0, and from another number.
_REACH_FROM_ZERO, _REACH_FROM_OTHERS = 1e6, 690.0
_LOG_MOST_FOR_COMPLEMENT = -0.01


def on_any_scale(function: Callable[..., Batch], law_of_b: LawOfB, *arguments: Batch) -> Batch:
    """`function(law_of_b, *arguments)`, a value of B or a probability, on the scale it needs."""
    try:
        return function(law_of_b.watched(), *arguments)
    except BeyondDoubles:
        found = function(stretched(law_of_b), *arguments)
        return apply_where(found != found, found, function, law_of_b, *arguments)


def stretched(law_of_b: LawOfB) -> LawOfB:
    """The same law of B, for a statistic u that `_statistic_at` maps to the model's own."""
    setting, factor = law_of_b.setting, law_of_b.factor
    ends = setting.start, setting.end

    def piece_in_u(piece: Piece) -> Piece:
        start, end, guess = (_place_of(t, *ends) for t in (piece.start, piece.end, piece.guess))
        return piece._replace(start=start, end=end, guess=guess, step=np.float64(0.5))

    def law_in_u(law: Law) -> Law:
        tails = _InU(law.log_cdf, opposite=law.log_sf), _InU(law.log_sf, opposite=law.log_cdf)
        return Law(_InU(law.log_density, "density"), *tails)

    return law_of_b._replace(
        factor=replace(factor, log_b01=_InU(factor.log_b01), slope=_InU(factor.slope, "slope")),
        null=law_in_u(law_of_b.null),
        alternative=law_in_u(law_of_b.alternative),
        setting=Setting((*ends, *setting.design), -INF, INF, discrete=False),
        pieces=tuple(map(piece_in_u, law_of_b.pieces)),
    )


def unstretched(law_of_b: LawOfB, cuts: Cuts) -> Cuts:
    """Cuts of the `stretched` law as doubles on the scale of `law_of_b`."""
    ends = law_of_b.setting.start, law_of_b.setting.end

    def statistic(u: Batch, piece: Piece) -> Batch:
        t = nearest(_statistic_at(u, *ends)[0])
        t = pick(u <= _place_of(piece.start, *ends), piece.start, t)
        return pick(u >= _place_of(piece.end, *ends), piece.end, t)

    return tuple(map(statistic, cuts, law_of_b.pieces))


def _statistic_at(u: Batch, lower: Batch, upper: Batch) -> tuple[Any, Any]:
    """The statistic and its derivative in u, as `Extended` numbers."""
    reach = [
        pick((x == 0) | (abs(x) == INF), _REACH_FROM_ZERO, _REACH_FROM_OTHERS)
        for x in (lower, upper)
    ]
    growth = np.exp(extend(clamp(u, -reach[0], reach[1])))
    if np.all(lower == -INF):
        rising = growth if np.all(upper == INF) else extend(0.0)
        return pick(upper < INF, upper, 0.0) + rising - 1 / growth, rising + 1 / growth
    if np.all(upper == INF):
        return growth + lower, growth
    rest = (extend(upper) - lower) / (growth + 1)
    return choose(u < 0, rest * growth + lower, -rest + upper), rest * growth / (growth + 1)


def _place_of(t: Batch, lower: Batch, upper: Batch) -> Batch:
    """The inverse of `_statistic_at`."""
    above = pick(lower > -INF, np.log(t - lower), 0.0)
    below = pick(upper < INF, np.log(upper - t), 0.0)
    return pick((lower > -INF) | (upper < INF), above - below, np.arcsinh(t / 2))


@dataclass(frozen=True)
class _InU(Kernel):
    """A kernel as a function of (u, lower, upper, *design). A tail has an `opposite` one."""

    kernel: Kernel
    kind: Literal["plain", "density", "slope"] = "plain"
    opposite: Kernel | None = None

    work = 0

    def __call__(self, u: Batch = 0.0, /, *design: Batch) -> Batch:
        if self.opposite is None or self.opposite.work >= self.kernel.work:
            return self._rounded(u, *design)
        # An integral is slow and may fail this far out, where the simpler tail often serves.
        rest = _InU(self.opposite)._rounded(u, *design)
        small = negated(rest < _LOG_MOST_FOR_COMPLEMENT)
        return apply_where(small, np.log(-np.expm1(rest)), self._rounded, u, *design)

    def at(self, x: float, design: tuple[Batch, ...]) -> Batch:
        return self(x, *design)

    def _rounded(self, u: Batch, *design: Batch) -> Batch:
        found = nearest(self.precisely(u, *design)) + np.zeros(np.broadcast(u, *design).shape)
        end, at_end = pick(u < 0, *design[:2]), (abs(u) == INF) & (self.kind == "plain")
        return apply_where(at_end, found, self.kernel.leniently, end, *design[2:])

    def precisely(self, x: Batch, *design: Batch) -> Batch:
        t, derivative = _statistic_at(x, *design[:2])
        value = self.kernel.precisely(t, *design[2:])
        if self.kind == "plain":
            return value
        return value * derivative if self.kind == "slope" else value + np.log(derivative)

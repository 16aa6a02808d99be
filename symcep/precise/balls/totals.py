"""Integrals and sums, with the tails of an infinite range bounded.

An integral runs over the logarithm u of the distance from an end. Arb's adaptive Gauss–Legendre
rule (Johansson 2018) encloses a finite range of u, which grows until an envelope of the integrand
shows that the rest is negligible.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil

from flint import acb, arb, ctx, fmpq

from symcep.precise.balls.asymptotics import Asymptotic, Envelope
from symcep.precise.balls.jets import Jet
from symcep.precise.balls.reals import Real, Undecided, goal, spend
from symcep.precise.balls.varying import Exponential, Number, expanded
from symcep.precise.enclosure import UnprovedError

# The work on a box or a half-line, in evaluations at a point.
_JET_COST, _ENVELOPE_COST = 12, 150
_FARTHEST = 2**24
_FIRST_TERMS = 32


@dataclass(frozen=True)
class Integrand:
    """A function of y > 0.

    Attributes:
        log_ceiling: An upper bound on the logarithm of its size.
        cost: The operations in one evaluation.
    """

    value: Callable[[Number], Number]
    log_ceiling: Callable[[Number], Number]
    cost: int

    def envelope(self, start: Real, direction: int) -> Envelope | None:
        """One for y times the function, from `start` outward (1) or towards 0 (−1), if it falls."""
        spend(_ENVELOPE_COST * self.cost)
        y = Asymptotic.variable(start, direction)
        try:
            found = (y.log() + self.log_ceiling(y)).envelope()
        except Undecided:
            return None
        return found if found.rate > 0 else None

    def tail(self, start: Real, direction: int, envelope: Envelope) -> arb:
        """A ball that holds the integral under an envelope, which is first put to a test."""
        for step in (1, 2, 16):
            y = start * fmpq(step) ** direction
            if abs(self.value(y) * y) > (envelope.height - envelope.rate * arb(step).log()).exp():
                raise UnprovedError("the bound on a tail is contradicted by the integrand")
        return arb(0, (envelope.height.exp() / envelope.rate).upper())


@dataclass(frozen=True)
class Stretch:
    """An integrand from y = 0 to `length`, which may be None for ∞. There y = length·exp(u).

    Attributes:
        landmarks: Values of y near which the mass may lie.
    """

    integrand: Integrand
    length: Real | None
    landmarks: Sequence[Real]

    def point(self, u: arb | int) -> arb:
        return arb(u).exp() * (1 if self.length is None else self.length)

    @cached_property
    def pilots(self) -> list[arb]:
        """Values of u at which to sample the size of the integrand."""
        places = ((y / self.point(0)).log().mid() for y in self.landmarks)
        last = _FARTHEST if self.length is None else 0
        return [u for u in places if -_FARTHEST < u < last] or [arb(0)]

    @property
    def core(self) -> tuple[int, int]:
        start, stop = ceil(float(min(self.pilots))) - 3, ceil(float(max(self.pilots))) + 2
        return start, stop if self.length is None else 0

    def at(self, u: arb) -> arb:
        spend(self.integrand.cost)
        y = self.point(u)
        return self.integrand.value(y) * y

    def on(self, box: acb, analytic: bool) -> acb:
        """What `acb.integral` asks for: not finite unless it is analytic, if that is wanted."""
        try:
            if not analytic and box.imag.is_zero() and box.real.rad() < arb(2) ** -goal():
                return acb(self.at(box.real))
            spend(_JET_COST * self.integrand.cost)
            y = Exponential(Jet.variable(box)) * self.point(0)
            found = expanded(self.integrand.value(y) * y)
        except Undecided:
            return acb(arb.nan(), arb.nan())
        assert isinstance(found, Jet)
        return found.values

    def between(self, start: int, stop: int, size: arb) -> arb:
        """The integral over a range of u, accurate beside itself or beside `size`."""
        failures: list[BaseException] = []

        def integrand(box: acb, analytic: bool) -> acb:
            # python-flint would turn an exception into a `SystemError`. Zero ends the work at once.
            try:
                return acb(0) if failures else self.on(box, analytic)
            except BaseException as error:
                failures.append(error)
                return acb(0)

        tolerance, most = arb(2) ** -goal(), 400 * goal() + goal() ** 2
        try:
            found = acb.integral(
                integrand,
                start,
                stop,
                rel_tol=tolerance,
                abs_tol=tolerance * size,
                eval_limit=most,
                depth_limit=most,
                use_heap=True,
            )
        except SystemError as error:
            raise error.__cause__ or error from None
        if failures:
            raise failures[0]
        if not found.is_finite():
            raise Undecided("an integrand could not be bounded")
        return found.real

    def beyond(self, u: int, direction: int, size: arb) -> arb:
        """The integral from u to ±∞, accurate beside itself or beside `size`."""
        total, step = arb(0), 2
        while abs(u) < _FARTHEST:
            start = self.point(u)
            step *= 2
            if envelope := self.integrand.envelope(start, direction):
                tolerance = size.max(total.abs_upper()) * arb(2) ** -goal()
                excess = envelope.height - (envelope.rate * tolerance).log()
                if excess < 0:
                    return total + self.integrand.tail(start, direction, envelope)
                step = 1 + ceil(min(step, float(excess / envelope.rate)))
            elif step > 16 * ctx.prec:
                break
            low, high = sorted((u, u := u + direction * step))
            total += self.between(low, high, size.max(total.abs_lower()))
        raise Undecided("the tail of an integral could not be bounded")


def integral(stretches: Sequence[Stretch]) -> arb:
    # A parameter's ball may be so wide that no subdivision would help.
    if not any(x.on(acb(u), True).is_finite() for x in stretches for u in x.pilots):
        raise Undecided("an integrand could not be bounded")
    samples = (stretch.at(u).abs_upper() for stretch in stretches for u in stretch.pilots)
    size = max((sample for sample in samples if sample.is_finite()), default=arb(0)) / 2**8
    total = arb(0)
    for stretch in stretches:
        total += stretch.between(*stretch.core, size)
        size = size.max(total.abs_lower())
    for stretch in stretches:
        start, stop = stretch.core
        total += stretch.beyond(start, -1, size)
        if stretch.length is None:
            total += stretch.beyond(stop, 1, size)
    return total


def series(term: Integrand, count: int | None) -> arb:
    """The sum over y = 0, 1, ..., of `count` terms or (None) without end."""
    total, done, stop = arb(0), 0, _FIRST_TERMS if count is None else count
    while True:
        spend(term.cost * max(stop - done, 0))
        for y in range(done, stop):
            total += term.value(fmpq(y))
        if count is not None:
            return total
        # The envelope falls, so its integral from the last term bounds the sum of the rest.
        last = fmpq(stop - 1)
        if envelope := term.envelope(last, 1):
            rest = term.tail(last, 1, envelope)
            if not rest.abs_upper() > total.abs_upper() * arb(2) ** -goal():
                return total + rest
        done, stop = stop, 2 * stop

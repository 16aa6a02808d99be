"""Analytic functions on a box of the complex plane, which bound the error of a quadrature.

A `Jet` exists only if its function is analytic on the whole box, and real on the real axis. Sums,
products and exponentials keep that property. A logarithm checks that it stays off its cut, and a
pole gives an infinite ball. The other elementary functions are continued from the real axis by
integrating their derivatives, so nothing depends on where Arb puts their cuts.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable

from flint import acb, arb

from symcep.precise.balls.reals import Undecided, fingerprint, real_sign
from symcep.precise.balls.varying import Expansion, Number, expanded

# Each of these is meromorphic, or checks its own cut.
DERIVATIVES: dict[str, Callable[[acb], acb]] = {
    "sin": acb.cos,
    "cos": lambda z: -z.sin(),
    "tan": lambda z: z.sec() ** 2,
    "sinh": acb.cosh,
    "cosh": acb.sinh,
    "tanh": lambda z: z.sech() ** 2,
    "asin": lambda z: (1 - z * z).rsqrt(analytic=True),
    "acos": lambda z: -(1 - z * z).rsqrt(analytic=True),
    "atan": lambda z: 1 / (1 + z * z),
    "asinh": lambda z: (1 + z * z).rsqrt(analytic=True),
    "acosh": lambda z: (z * z - 1).rsqrt(analytic=True),
    "atanh": lambda z: 1 / (1 - z * z),
    "erf": lambda z: 2 * (-z * z).exp() / arb.pi().sqrt(),
    "erfc": lambda z: -2 * (-z * z).exp() / arb.pi().sqrt(),
    "gamma": lambda z: z.gamma() * z.digamma(),
    "lgamma": acb.digamma,
}


class Jet(Expansion):
    """A function in the mean-value form of interval arithmetic (Moore 1966).

    Attributes:
        centre: Its value at the box's centre, which is real.
        slope: Holds its derivative throughout the box.
        offset: The box less its centre.
        values: Holds its values throughout the box.
    """

    __slots__ = ("centre", "offset", "slope", "values")

    def __init__(self, centre: arb, slope: acb, offset: acb, values: acb | None = None) -> None:
        self.centre, self.slope, self.offset = centre, slope, offset
        self.values = near = centre + slope * offset
        if not (near.is_finite() and (values is None or values.is_finite())):
            raise Undecided("an integrand could not be shown to be analytic")
        if values is not None:
            real, imaginary = near.real, near.imag
            self.values = acb(real.intersection(values.real), imaginary.intersection(values.imag))

    @classmethod
    def variable(cls, box: acb) -> Jet:
        centre = box.real.mid()
        return cls(centre, acb(1), acb(arb(0, box.real.rad()), arb(0, box.imag.abs_upper())))

    def fingerprint(self) -> Hashable:
        parts = (x for z in (self.slope, self.offset, self.values) for x in (z.real, z.imag))
        return tuple(map(fingerprint, (self.centre, *parts)))

    def __add__(self, other: Number | int) -> Jet:
        other = expanded(other)
        if isinstance(other, Jet):
            slope, values = self.slope + other.slope, self.values + other.values
            return Jet(self.centre + other.centre, slope, self.offset, values)
        return Jet(self.centre + other, self.slope, self.offset, self.values + other)

    def __mul__(self, other: Number | int) -> Jet:
        other = expanded(other)
        if isinstance(other, Jet):
            slope = self.slope * other.values + other.slope * self.values
            return Jet(self.centre * other.centre, slope, self.offset, self.values * other.values)
        return Jet(self.centre * other, self.slope * other, self.offset, self.values * other)

    def composed(self, centre: arb, derivative: acb, values: acb | None = None) -> Jet:
        """f(self), from f at the centre and a derivative that is analytic on the values."""
        return Jet(centre, derivative * self.slope, self.offset, values)

    def power(self, exponent: int) -> Jet:
        lower = self.values ** (exponent - 1)
        return self.composed(self.centre**exponent, exponent * lower, lower * self.values)

    def log(self) -> Jet:
        return self.composed(self.centre.log(), 1 / self.values, self.values.log(analytic=True))

    def exp(self) -> Jet:
        values = self.values.exp()
        return self.composed(self.centre.exp(), values, values)

    def sign(self) -> int:
        return real_sign(self.values.real)

    def leans_positive(self) -> bool:
        return bool(self.centre > 0)

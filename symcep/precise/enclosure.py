"""What a proof gives. This needs no python-flint, unlike the proofs themselves."""

from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction


class UnprovedError(ValueError):
    """A value could not be proved. The message says why."""


@dataclass(frozen=True)
class Enclosure:
    """Proven bounds on a quantity. They are NaN if it is proved that there is no such value.

    Attributes:
        lower: The true value is at least this.
        upper: The true value is at most this.
        text: The true value rounded to nearest, as `symcep value` prints it.
        exact: The true value, if it is proved to be a fraction.
        given: What the proof takes as given.
        unproved: Any tie that could not be settled, in words. The bounds hold either way.
    """

    lower: Decimal
    upper: Decimal
    text: str
    exact: Fraction | None = None
    given: tuple[str, ...] = ()
    unproved: tuple[str, ...] = ()

    @property
    def texts(self) -> tuple[str, ...]:
        """The two bounds, as `symcep value` prints numbers."""
        return tuple(f"{x:g}" if x.is_finite() else str(float(x)) for x in (self.lower, self.upper))

    def notes(self, place: str = "") -> list[str]:
        """`given` and `unproved` as the commands print them, the latter after `place`."""
        given = [f"given: {premise}" for premise in self.given]
        return given + [f"unproved: {place}{tie}" for tie in self.unproved]

    def __str__(self) -> str:
        return "[{}, {}]".format(*self.texts)

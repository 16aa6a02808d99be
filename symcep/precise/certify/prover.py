"""What the proofs for any kind of statistic have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from symcep.precise.balls.reals import Real
from symcep.precise.enclosure import UnprovedError
from symcep.precise.inputs import Exact

NESTED = "its formula for {} has an integral inside an integral"


class Finding(NamedTuple):
    """A ball that holds a quantity, or None if there is none. The rest is as in `Enclosure`."""

    truth: Real | None
    given: tuple[str, ...]
    unproved: tuple[str, ...] = ()


class Prover(ABC):
    """The proofs of some quantities at one design.

    Attributes:
        requests: Each quantity's name, and the numbers that it is taken at.
    """

    model_name: str
    requests: list[tuple[str, tuple[Exact, ...]]]

    @abstractmethod
    def obstacle(self, name: str) -> str | None:
        """Why no amount of work would prove a quantity. This computes nothing."""

    @abstractmethod
    def attempt(self, bits: int) -> Callable[..., Finding]:
        """A function of (name, *at), for the precision in force. Roots get `bits` bits."""

    def refusal(self, name: str, cause: Exception | str) -> UnprovedError:
        reason = str(cause) or "the ordinary solver lost its precision"
        return UnprovedError(f"cannot certify {name} for {self.model_name}: {reason}")

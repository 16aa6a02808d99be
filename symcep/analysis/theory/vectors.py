"""Sets of a vector statistic, which are known only through B, and their probabilities."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from symcep.analysis.theory import checks
from symcep.runtime import Batch, tie_width

if TYPE_CHECKING:
    from symcep.analysis.theory.study import Study, Truth

TrueValues: TypeAlias = tuple[Any, ...] | dict[str, Any]
"""The parameters of the data's law, in their declared order or by name."""


class SideOfB(NamedTuple):
    """The outcomes with B at most `cut`, or those above it. None is at most a negative cut."""

    cut: Batch
    above: bool = False

    @classmethod
    def below(cls, b: Batch) -> "SideOfB":
        """{B < b}."""
        with np.errstate(divide="ignore"):
            return cls(np.where(b > 0, b * (1 - 3 * tie_width(np.log(b))), -1.0)[()])

    def complement(self) -> "SideOfB":
        return SideOfB(self.cut, not self.above)

    def chance(self, study: "Study", truth: "Truth") -> Batch:
        """The probability; where only bounds are known, an estimate from the draws behind them."""
        cut = np.maximum(self.cut, 0)
        if isinstance(truth, str):
            lower, upper = study.cdf_bounds(int(truth[1]), cut)
            found = np.select([lower == 0, upper == 1], [0.0, 1.0], (lower + upper) / 2)
        else:
            found = np.asarray(study.cdf_at(cut, truth))
        found = np.where(self.cut < 0, 0.0, found)
        return (1 - found if self.above else found)[()]


def frozen(name: str, value: Any) -> Any:
    """Finite numbers as floats, in the nesting that they came in, with tuples for sequences."""
    if isinstance(value, Mapping):
        return {key: frozen(key, item) for key, item in value.items()}
    if hasattr(value, "__array__"):
        value = np.asarray(value).tolist()
    if isinstance(value, list | tuple):
        return tuple(frozen(name, item) for item in value)
    return checks.finite(name, value)

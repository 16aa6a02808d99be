"""What every call of a test starts from: its direction, its rule and its faults."""

from typing import Literal, TypedDict

from numpy.typing import ArrayLike

from symcep.analysis.data.checks import Faults, require_choice

SIDES = ("two-sided", "greater", "less")


class Options(TypedDict, total=False):
    """The keywords that every test takes.

    Attributes:
        prior_odds10: The prior odds for H1 that the test is built with; 1 by default.
        loss_ratio: The loss of a wrong acceptance over that of a wrong rejection; 1 by default.
        invalid: With "flag", data that cannot be tested give NaN and a `status`, not an error.
    """

    prior_odds10: ArrayLike
    loss_ratio: ArrayLike
    invalid: Literal["raise", "flag"]


class Run:
    """One call's settings, and the faults found in its data so far.

    Attributes:
        sign: 0 for a two-sided alternative, 1 for "greater" and -1 for "less". It indexes `SIDES`.
        rule: The prior odds and the loss ratio, where they were given.
    """

    def __init__(self, alternative: str, options: Options) -> None:
        require_choice("alternative", alternative, SIDES)
        self.sign = (0, 1, -1)[SIDES.index(alternative)]
        self.rule = dict(options)
        self.faults = Faults(self.rule.pop("invalid", "raise"))
        for name in self.rule:
            if name not in Options.__annotations__:
                raise TypeError(f"this test takes no keyword argument {name!r}")

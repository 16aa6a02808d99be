"""Running a sequential test on observations as they arrive."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from symcep.analysis.theory import plots
from symcep.analysis.theory.report import as_text, plain
from symcep.analysis.theory.stopping.design import SequentialDesign
from symcep.analysis.theory.study import Study
from symcep.runtime import Flags, Floats, as_numbers

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

# Measurements are on another scale than the model's if their deviation is outside these multiples
# of its own, and chance would make it so no more often than this.
_LEAST_SCALE, _MOST_SCALE, _BY_CHANCE = 0.1, 1.5, 1e-9
_CONSTANT = 1e-12


class Monitor:
    """A running study. It takes observations until it stops, and counts any after that as unused.

    Attributes:
        n: The number of observations used.
        unused: The number that came after stopping.
        sizes: The looks so far, and `path` log B at each.
        decision: "continue" until it has `stopped`; then "reject", "no decision" or "accept".
        error_probability: That decision's error probability, and NaN if there is none.
    """

    def __init__(self, test: SequentialDesign, popmean: float, sigma: float | None) -> None:
        self.test = test
        self._popmean, self._sigma, self._sum = popmean, sigma, 0.0
        # The mean and the sum of squared deviations of the terms, kept while sigma is only assumed.
        self._mean = self._squares = 0.0
        if popmean and self._assumes_scale:
            raise ValueError(
                "measurements with a popmean need their standard deviation, sigma, too"
            )
        self.n = self.unused = 0
        self.sizes: Floats = np.empty(0)
        self.path: Floats = np.empty(0)
        self.decision, self.error_probability = "continue", np.nan

    @property
    def stopped(self) -> bool:
        """Whether the study is over."""
        return self.decision != "continue"

    @property
    def log_b01(self) -> float:
        """log B at the last look, and 0 before the first."""
        return float(self.path[-1]) if self.path.size else 0.0

    @property
    def b01(self) -> float:
        """B at the last look."""
        with np.errstate(over="ignore"):
            return float(np.exp(self.log_b01))

    def update(self, observations: ArrayLike) -> Monitor:
        """Take one observation, or several in order. If one is invalid, none is taken."""
        schedule, terms = self.test._schedule, self._terms(observations)
        if terms.size and self._assumes_scale:
            self._check_scale(terms)
        taken = 0 if self.stopped else min(terms.size, self.test.max_n - self.n)
        if not taken:
            self.unused += terms.size
            return self
        terms[0] += self._sum
        sums = np.cumsum(terms[:taken], out=terms[:taken])
        sizes = schedule.sizes[(schedule.sizes > self.n) & (schedule.sizes <= self.n + taken)]
        if sizes.size:
            path = schedule.walk.log_b01(sums[(sizes - self.n - 1).astype(int)], sizes)
            stops = np.flatnonzero(~schedule.continues(path, sizes))
            if stops.size:
                sizes, path = sizes[: stops[0] + 1], path[: stops[0] + 1]
                taken = int(sizes[-1]) - self.n
                decision, error = self.test.decide(path[-1])
                self.decision, self.error_probability = str(decision), float(error)
            self.sizes, self.path = np.append(self.sizes, sizes), np.append(self.path, path)
        self._sum = float(sums[taken - 1])
        self.n, self.unused = self.n + taken, self.unused + terms.size - taken
        return self

    @property
    def _one(self) -> Study:
        return self.test._schedule.walk.at(1.0)

    @property
    def _assumes_scale(self) -> bool:
        """Whether sigma was left out for observations that range over the whole line."""
        return self._sigma is None and bool(np.isinf(self._one.support()).all())

    def _check_scale(self, terms: Floats) -> None:
        """Refuse a spread that no effect explains, by the chi-squared test of a variance."""
        seen = self.n + self.unused
        count, shift = seen + terms.size, float(terms.mean()) - self._mean
        # Chan, Golub and LeVeque's (1979) pooling of two sums of squares.
        squares = self._squares + terms.size * (float(terms.var()) + shift**2 * seen / count)
        expected, df = self.test._schedule.walk.step(1.0, "H0").moments[1], max(count - 1, 1)
        scale, below = np.sqrt(squares / df) / expected, special.chdtr(df, squares / expected**2)
        wide = scale > _MOST_SCALE and below > 1 - _BY_CHANCE
        if wide or (_CONSTANT < scale < _LEAST_SCALE and below < _BY_CHANCE):
            raise ValueError(
                f"the observations have standard deviation {scale * expected:.3g}, but "
                f"{self.test.model} takes it to be {expected:.3g}; give the known one as sigma"
            )
        self._mean, self._squares = self._mean + shift * terms.size / count, squares

    def _terms(self, observations: ArrayLike) -> Floats:
        """What each observation adds to the sum: the statistic of a study of size 1."""
        given = np.atleast_1d(as_numbers("observations", observations))
        if given.ndim > 1:
            raise ValueError(f"observations must be one sequence, but have shape {given.shape}")
        with np.errstate(over="ignore"):
            terms: Floats = given - self._popmean
            terms /= self._sigma or 1
        self._refuse(~np.isfinite(terms), given)
        if terms.size and hasattr(self._one.module, "statistic"):
            terms = self._one.statistic(terms[:, None])
        lower, upper = self._one.support()
        self._refuse((terms < lower) | (terms > upper), given)
        if self._one.info.discrete:
            self._refuse(terms != terms.round(), given)
        return terms

    def _refuse(self, invalid: Flags, given: Floats) -> None:
        if invalid.any():
            index = int(invalid.argmax())
            raise ValueError(
                f"observation {self.n + self.unused + index + 1} is {given[index]:g}, which one "
                f"observation of {self.test.model} cannot be"
            )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the path of B between the boundaries."""
        test, title = self.test, f"{self.decision} at n = {self.n:,}"
        if not np.isnan(self.error_probability):
            title += f", with error probability {self.error_probability:.3g}"
        boundaries = plots.Boundaries(test.stop_below, test.stop_above, test.max_n, test.r, test.a)
        return plots.monitor(self.sizes, self.path, boundaries, title, ax)

    def _content(self) -> dict[str, object]:
        names = ("n", "unused", "stopped", "b01", "log_b01", "decision", "error_probability")
        return {name: getattr(self, name) for name in names} | {"r": self.test.r, "a": self.test.a}

    def to_dict(self) -> dict[str, Any]:
        """The state and the path as plain Python values."""
        content = self._content() | {"sizes": self.sizes, "path": self.path}
        return {name: plain(value) for name, value in content.items()}

    def __repr__(self) -> str:
        return as_text(self._content())

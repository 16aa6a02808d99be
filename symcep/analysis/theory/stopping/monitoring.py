"""Running a sequential test on observations as they arrive."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import special

from symcep.analysis.theory import plots
from symcep.analysis.theory.report import Report, as_text, plain, rows_of
from symcep.analysis.theory.stopping.design import SequentialDesign
from symcep.analysis.theory.stopping.trajectory import Trajectory, is_vector
from symcep.runtime import Batch, Flags, Floats, Indices, as_numbers, quiet_exp

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

# Measurements are on another scale than the model's if their deviation is outside these multiples
# of its own, and chance would make it so no more often than this.
_LEAST_SCALE, _MOST_SCALE, _BY_CHANCE = 0.1, 1.5, 1e-9
_CONSTANT = 1e-12
# Values that differ by this share of their size differ only by rounding.
_ROUNDING = 8 * np.finfo(float).eps
_LARGEST = 1e150


class Sampling(NamedTuple):
    """How observations arrive.

    Attributes:
        groups: The number of samples that each grow by one with the size.
        paired: Whether the one sample is the difference of two.
        sign: -1 if the model looks upwards for a test that looks downwards.
    """

    groups: int = 1
    paired: bool = False
    sign: int = 1


@dataclass(frozen=True, repr=False)
class Looks(Report):
    """B at each look so far."""

    n: Floats
    b01: Floats
    log_b01: Floats

    def _layout(self) -> dict[str, object]:
        return {"rows": rows_of(vars(self))} if self.n.size else {"looks": "none yet"}


class Monitor:
    """A running study. It takes observations until it stops, and counts any after that as unused.

    Attributes:
        n: The number of observations used; with two samples, the number from each.
        unused: The number that came after stopping, counted likewise.
        sizes: The looks so far, and `path` log B at each.
        decision: "continue" until it has `stopped`; then "reject", "no decision" or "accept".
        error_probability: That decision's error probability, and NaN if there is none.
    """

    _sampling = Sampling()
    # The observations of each group that have no partner in the other yet.
    _waiting: tuple[Floats, ...] = (np.empty(0), np.empty(0))

    def __init__(
        self, test: SequentialDesign, sampling: Sampling, popmean: float, sigma: float | None
    ) -> None:
        self.test, self._sampling, self._popmean, self._sigma = test, sampling, popmean, sigma
        self._sum: Batch = 0.0
        # The mean and the sum of squared deviations of the terms, kept while sigma is only assumed.
        self._mean = self._squares = 0.0
        self.n = self.unused = 0
        self.sizes: Floats = np.empty(0)
        self.path: Floats = np.empty(0)
        self.decision, self.error_probability = "continue", np.nan
        if popmean and self._assumes_scale:
            raise ValueError(
                "measurements with a popmean need their standard deviation, sigma, too"
            )

    @property
    def stopped(self) -> bool:
        """Whether the study is over."""
        return self.decision != "continue"

    @property
    def waiting(self) -> int:
        """By how many observations one of two samples is ahead. They count once the other is."""
        return 0 if self.stopped else sum(map(len, self._waiting))

    @property
    def log_b01(self) -> float:
        """log B at the last look, and 0 before the first."""
        return float(self.path[-1]) if self.path.size else 0.0

    @property
    def b01(self) -> float:
        """B at the last look."""
        return float(quiet_exp(self.log_b01))

    def update(self, observations: ArrayLike, second: ArrayLike | None = None) -> Monitor:
        """Take one observation, or several in order. If one is invalid, none is taken.

        Args:
            second: Those of the second sample. The two may also be the columns of `observations`.
        """
        terms, waiting = self._matched(observations, second)
        count = terms.shape[1]
        taken = 0 if self.stopped else min(count, self.test.max_n - self.n)
        state = self._checked_scale(terms) if count and self._assumes_scale else {}
        if taken:
            state |= self._advanced(terms[:, :taken])
        used = state.get("n", self.n) - self.n
        vars(self).update(state, unused=self.unused + count - used, _waiting=waiting)
        return self

    def _advanced(self, terms: Floats) -> dict[str, Any]:
        """The state after these terms, or after as many as it takes to stop."""
        schedule, n = self.test._schedule, self.n + terms.shape[1]
        looks = np.arange(*schedule.sizes.searchsorted([self.n, n], "right"))
        looks, statistics, state = self._statistics(terms, looks)
        if looks.size:
            sizes, path = schedule.sizes[looks], schedule.trajectory.at(looks).log_b01(statistics)
            if (stops := np.flatnonzero(~schedule.continues(path, sizes))).size:
                sizes, path, n = sizes[: stops[0] + 1], path[: stops[0] + 1], int(sizes[stops[0]])
                decision, error = self.test.decide(path[-1])
                state |= {"decision": str(decision), "error_probability": float(error)}
            state |= {"sizes": np.append(self.sizes, sizes), "path": np.append(self.path, path)}
        if n == self.test.max_n and "decision" not in state:
            raise ValueError("zero variance: the values do not vary, so t is undefined")
        return state | {"n": n}

    def _running(self, start: Batch, terms: Floats, looks: Indices) -> tuple[Floats, Floats]:
        """Each row's sum at the looks and at the end. Any portions give the same rounding."""
        terms[:, 0] += start
        sums = np.cumsum(terms, axis=1, out=terms)
        places = self.test._schedule.sizes[looks].astype(int) - self.n - 1
        return sums[:, places], sums[:, -1].copy()

    def _statistics(self, terms: Floats, looks: Indices) -> tuple[Indices, Floats, dict[str, Any]]:
        """The looks that have a statistic, its values, and the sums to go on from."""
        trajectory, one = self.test._schedule.trajectory, self._one
        sums, last = self._running(self._sum, terms, looks)
        if is_vector(one.study):
            return looks, sums.T, {"_sum": last}
        sizes = trajectory.sizes[looks]
        x = (sums[0] - sizes * one.centre) / one.scale / sizes ** (0.5 * (one.family == "normal"))
        return looks, trajectory.centre[looks] + trajectory.scale[looks] * x, {"_sum": last}

    @property
    def _one(self) -> Trajectory:
        return self.test._schedule.trajectory.of_one

    @property
    def _assumes_scale(self) -> bool:
        """Whether sigma was left out for observations that range over the whole line."""
        return self._sigma is None and self.test._schedule.trajectory.family == "normal"

    def _checked_scale(self, terms: Floats) -> dict[str, Any]:
        """Refuse a spread that no effect explains, by the chi-squared test of a variance."""
        seen = self.n + self.unused
        count, shift = seen + terms.size, float(terms.mean()) - self._mean
        # Chan, Golub and LeVeque's (1979) pooling of two sums of squares.
        squares = self._squares + terms.size * (float(terms.var()) + shift**2 * seen / count)
        expected, df = float(self._one.scale[0]), max(count - 1, 1)
        scale, below = np.sqrt(squares / df) / expected, special.chdtr(df, squares / expected**2)
        wide = scale > _MOST_SCALE and below > 1 - _BY_CHANCE
        if wide or (_CONSTANT < scale < _LEAST_SCALE and below < _BY_CHANCE):
            raise ValueError(
                f"the observations have standard deviation {scale * expected:.3g}, but "
                f"{self.test.model} takes it to be {expected:.3g}; give the known one as sigma"
            )
        return {"_mean": self._mean + shift * terms.size / count, "_squares": squares}

    def _matched(
        self, observations: ArrayLike, second: ArrayLike | None
    ) -> tuple[Floats, tuple[Floats, ...]]:
        """A row of terms for each sample, as far as all have come, and those that are ahead."""
        groups, paired, _ = self._sampling
        given = [np.atleast_1d(as_numbers("observations", observations))]
        if second is not None:
            given.append(np.atleast_1d(as_numbers("observations", second)))
        elif (groups == 2 or paired) and given[0].shape[1:] == (2,):
            given = list(given[0].T)
        if shapes := [x.shape for x in given if x.ndim > 1]:
            raise ValueError(f"observations must be one sequence, but have shape {shapes[0]}")
        if len(given) != groups and not paired:
            wanted = "two samples" if groups == 2 else "one sample"
            raise ValueError(f"this test takes the observations of {wanted}")
        if paired and given[0].size != given[-1].size:
            raise ValueError(f"paired observations differ in number: {[x.size for x in given]}")
        rows = [self._terms(x, group) for group, x in enumerate(given)]
        if len(rows) == 1:
            return rows[0][None], self._waiting
        rows = [np.append(*both) for both in zip(self._waiting, rows, strict=True)]
        count = min(map(len, rows))
        return np.array([row[:count] for row in rows]), tuple(row[count:] for row in rows)

    def _terms(self, given: Floats, group: int) -> Floats:
        """What each observation adds to the sum: the statistic of a study of size 1."""
        one = self._one.at(0)
        with np.errstate(over="ignore"):
            terms: Floats = given - self._popmean
            terms /= self._sampling.sign * (self._sigma or 1)
        self._refuse(~np.isfinite(terms), given, group)
        if is_vector(one):
            lower, upper = 0.0, 1.0
        else:
            if terms.size and hasattr(one.module, "statistic"):
                terms = one.statistic(terms[:, None])
            lower, upper = one.support()
        self._refuse((terms < lower) | (terms > upper), given, group)
        if one.info.discrete:
            self._refuse(terms != terms.round(), given, group)
        return terms

    def _refuse(self, invalid: Flags, given: Floats, group: int) -> None:
        if invalid.any():
            index = int(invalid.argmax())
            place = self.n + self.unused + self._waiting[group].size + index + 1
            two = self._sampling.groups == 2 or self._sampling.paired
            raise ValueError(
                f"observation {place}{f' of sample {group + 1}' * two} is {given[index]:g}, which "
                f"one observation of {self.test.model} cannot be"
            )

    def table(self) -> Looks:
        """B at each look so far. Its `to_dict()` gives columns, as a data frame takes them."""
        return Looks(self.sizes, np.asarray(quiet_exp(self.path)), self.path)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the path of B between the boundaries."""
        test, title = self.test, f"{self.decision} at n = {self.n:,}"
        if not np.isnan(self.error_probability):
            title += f", with error probability {self.error_probability:.3g}"
        boundaries = plots.Boundaries(test.stop_below, test.stop_above, test.max_n, test.r, test.a)
        return plots.monitor(self.sizes, self.path, boundaries, title, ax)

    def _content(self) -> dict[str, object]:
        names = ("n", "unused", "stopped", "b01", "log_b01", "decision", "error_probability")
        content = {name: getattr(self, name) for name in names}
        waiting = {"waiting": self.waiting} if self.waiting else {}
        return content | waiting | {"r": self.test.r, "a": self.test.a}

    def to_dict(self) -> dict[str, Any]:
        """The state and the path as plain Python values."""
        content = self._content() | {"sizes": self.sizes, "path": self.path}
        return {name: plain(value) for name, value in content.items()}

    def __repr__(self) -> str:
        return as_text(self._content())


class StudentMonitor(Monitor):
    """A running t-test. A look at values that are all equal has no t, and is passed over."""

    # Sums are taken about each sample's first value, so that a large mean costs no digits.
    _origin: Floats | None = None
    _largest = 0.0

    def _terms(self, given: Floats, group: int) -> Floats:
        self._refuse(~(abs(given) < _LARGEST), given, group)
        return given

    def _statistics(self, terms: Floats, looks: Indices) -> tuple[Indices, Floats, dict[str, Any]]:
        trajectory, (groups, paired, sign) = self.test._schedule.trajectory, self._sampling
        sizes = trajectory.sizes[looks]
        largest = np.maximum.accumulate(abs(terms).max(axis=0).clip(self._largest))
        if paired and len(terms) == 2:
            terms = terms[:1] - terms[1:]
        origin = terms[:, 0].copy() if self._origin is None else self._origin
        terms = terms - origin[:, None]
        sums, last = self._running(self._sum, np.vstack([terms, terms**2]), looks)
        shifts = sums[:groups] / sizes
        within = (sums[groups:] - shifts * sums[:groups]).sum(axis=0)
        signs = np.array([1.0, -1.0])[:groups]
        z = (signs @ origin - self._popmean + signs @ shifts) * np.sqrt(sizes / groups)
        varies = within > sizes * (_ROUNDING * largest[sizes.astype(int) - self.n - 1]) ** 2
        statistics = sign * trajectory.scale[looks[varies]] * z[varies] / np.sqrt(within[varies])
        return looks[varies], statistics, {"_sum": last, "_origin": origin, "_largest": largest[-1]}

"""Running a sequential test on observations as they arrive."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from symcep.analysis.theory import plots
from symcep.analysis.theory.report import Report, as_text, plain, rows_of
from symcep.analysis.theory.stopping.design import SequentialDesign
from symcep.analysis.theory.stopping.sampling import Sampling
from symcep.analysis.theory.stopping.trajectory import Trajectory
from symcep.runtime import Flags, Floats, Indices, as_numbers, quiet_exp

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

# Measurements are on another scale than the model's if their deviation is outside these multiples
# of its own, and chance would make it so no more often than this.
_LEAST_SCALE, _MOST_SCALE, _BY_CHANCE = 0.1, 1.5, 1e-9
_CONSTANT = 1e-12
# Values that differ by this share of their size differ only by rounding.
_ROUNDING = 8 * np.finfo(float).eps
# The squares of values between these are doubles with all their digits.
_SMALLEST, _LARGEST = 1e-130, 1e150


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
        n: The number of observations used; with two samples, the number from the first.
        unused: The number that came after stopping, counted likewise.
        sizes: The looks so far, and `path` log B at each.
        decision: "continue" until it has `stopped`; then "reject", "no decision" or "accept".
        error_probability: That decision's error probability, and NaN if there is none.
    """

    def __init__(self, test: SequentialDesign, sampling: Sampling) -> None:
        self.test, self._sampling = test, sampling
        self._sums: dict[Hashable, float] = {}
        # The observations of each sample that the other has not caught up with.
        self._waiting: list[Floats] = [np.empty(0)] * sampling.samples
        # The mean and the sum of squared deviations of the terms, kept while sigma is only assumed.
        self._mean = self._squares = 0.0
        self.n = self.unused = 0
        self.sizes: Floats = np.empty(0)
        self.path: Floats = np.empty(0)
        self.decision, self.error_probability = "continue", np.nan
        if (sampling.popmean or sampling.sigma) and test._path.study.is_vector:
            raise ValueError("observations of 0 and 1 take no popmean and no sigma")
        if sampling.popmean and self._assumes_scale:
            raise ValueError(
                "measurements with a popmean need their standard deviation, sigma, too"
            )

    @property
    def stopped(self) -> bool:
        """Whether the study is over."""
        return self.decision != "continue"

    @property
    def paired(self) -> bool:
        """Whether it takes pairs, and tests their differences."""
        return self._sampling.paired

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
        rows, sampling, seen = (
            self._rows(observations, second),
            self._sampling,
            self.n + self.unused,
        )
        before = sampling.counts(seen)
        size = sampling.size(before + np.fromiter(map(len, rows), np.intp))
        state = self._checked_scale(rows[0]) if size > seen and self._assumes_scale else {}
        if not self.stopped and (n := min(size, self.test.max_n)) > seen:
            taken = zip(rows, sampling.counts(n) - before, strict=True)
            state |= self._advanced([row[:count] for row, count in taken], n)
        ahead = zip(rows, sampling.counts(size) - before, strict=True)
        state["_waiting"] = [row[count:].copy() for row, count in ahead]
        vars(self).update(state, unused=size - state.get("n", self.n))
        return self

    def _advanced(self, rows: list[Floats], n: int) -> dict[str, Any]:
        """The state at size n, or at the look before it where the study stops."""
        schedule = self.test._schedule
        looks = np.arange(*schedule.sizes.searchsorted([self.n, n], "right"))
        state: dict[str, Any] = {"_sums": {}}
        looks, statistics = self._statistics(rows, looks, state)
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

    def _added(self, looks: Indices) -> Indices:
        """For each sample, how many of the new observations have come by each look."""
        counts = self._sampling.counts(np.append(self.n, self.test._schedule.sizes[looks]))
        return counts[:, 1:] - counts[:, :1]

    def _running(self, name: Hashable, terms: Floats, state: dict[str, Any]) -> Floats:
        """A sum so far and after each term, which any portions round alike. It goes in `state`."""
        sums = np.append(self._sums.get(name, 0.0), terms)
        state["_sums"][name] = float(np.cumsum(sums, out=sums)[-1])
        return sums

    def _statistics(
        self, rows: list[Floats], looks: Indices, state: dict[str, Any]
    ) -> tuple[Indices, Floats]:
        """The looks that have a statistic, and its values."""
        trajectory, added = self.test._schedule.trajectory, self._added(looks)
        sums = [self._running(i, row, state)[added[i]] for i, row in enumerate(rows)]
        if trajectory.study.is_vector:
            return looks, np.transpose(sums)
        one, sizes = self._one, trajectory.sizes[looks]
        x = (sums[0] - sizes * one.centre) / one.scale / sizes ** (0.5 * (one.family == "normal"))
        return looks, trajectory.centre[looks] + trajectory.scale[looks] * x

    @property
    def _one(self) -> Trajectory:
        return self.test._schedule.trajectory.of_one

    @property
    def _assumes_scale(self) -> bool:
        """Whether sigma was left out for observations that range over the whole line."""
        return self._sampling.sigma is None and self.test._schedule.trajectory.family == "normal"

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

    def _rows(self, observations: ArrayLike, second: ArrayLike | None) -> list[Floats]:
        """The checked terms of each sample, after those of it that were waiting."""
        samples = self._sampling.samples
        given = [np.atleast_1d(as_numbers("observations", observations))]
        if second is not None:
            given.append(np.atleast_1d(as_numbers("observations", second)))
        elif samples == 2 and given[0].shape[1:] == (2,):
            given = list(given[0].T)
        if shapes := [x.shape for x in given if x.ndim > 1]:
            raise ValueError(f"observations must be one sequence, but have shape {shapes[0]}")
        if len(given) != samples:
            wanted = "two samples" if samples == 2 else "one sample"
            hint = "; for differences, use ttest_1samp" * self.paired
            raise ValueError(f"{self.test.model} takes the observations of {wanted}{hint}")
        if self.paired and given[0].size != given[1].size:
            raise ValueError(f"paired observations differ in number: {[x.size for x in given]}")
        rows = zip(self._waiting, map(self._terms, given, range(samples)), strict=True)
        return [np.append(waiting, new) if waiting.size else new for waiting, new in rows]

    def _terms(self, given: Floats, sample: int) -> Floats:
        """What each observation adds to the sum: the statistic of a study of size 1."""
        if self.test._path.study.is_vector:
            self._refuse((given != 0) & (given != 1), given, sample)
            return given
        one = self._one.at(0)
        with np.errstate(over="ignore"):
            terms: Floats = given - self._sampling.popmean
            terms /= self._sampling.sign * (self._sampling.sigma or 1)
        self._refuse(~np.isfinite(terms), given, sample)
        if terms.size and hasattr(one.module, "statistic"):
            terms = one.statistic(terms[:, None])
        lower, upper = one.support()
        self._refuse((terms < lower) | (terms > upper), given, sample)
        if one.info.discrete:
            self._refuse(terms != terms.round(), given, sample)
        return terms

    def _refuse(self, invalid: Flags, given: Floats, sample: int) -> None:
        if invalid.any():
            index, before = int(invalid.argmax()), self._sampling.counts(self.n + self.unused)
            place = before[sample] + self._waiting[sample].size + index + 1
            which = f" of sample {sample + 1}" * (self._sampling.samples == 2)
            raise ValueError(
                f"observation {place}{which} is {given[index]:g}, which one observation of "
                f"{self.test.model} cannot be"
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
        drawn = plots.monitor(self.sizes, self.path, boundaries, title, ax)
        if self._sampling.samples == 2:
            group = "each group" if self._sampling.ratio == 1 else "the first group"
            drawn.set_xlabel("pairs" if self.paired else f"observations in {group}")
        return drawn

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
    _origins: Floats | None = None
    # For each sample, the largest absolute value so far.
    _largest: Sequence[float] = (_SMALLEST, _SMALLEST)

    def _terms(self, given: Floats, sample: int) -> Floats:
        self._refuse(~(abs(given) < _LARGEST), given, sample)
        return given

    def _statistics(
        self, rows: list[Floats], looks: Indices, state: dict[str, Any]
    ) -> tuple[Indices, Floats]:
        trajectory, added = self.test._schedule.trajectory, self._added(looks)
        counts = self._sampling.counts(trajectory.sizes[looks])
        starts = zip(self._largest, rows, strict=False)
        largest = [np.maximum.accumulate(np.append(start, abs(row))) for start, row in starts]
        rounding = _ROUNDING * np.max([x[i] for x, i in zip(largest, added, strict=True)], axis=0)
        if self.paired:
            rows, counts = [rows[0] - rows[1]], counts[:1]
        origins = np.array([row[0] for row in rows]) if self._origins is None else self._origins
        state |= {"_origins": origins, "_largest": [float(x[-1]) for x in largest]}
        sums, squares = (
            np.array(
                [
                    self._running((i, power), (row - origins[i]) ** power, state)[added[i]]
                    for i, row in enumerate(rows)
                ]
            )
            for power in (1, 2)
        )
        shifts, signs = sums / counts, np.array([1.0, -1.0])[: len(rows)]
        within = (squares - shifts * sums).sum(axis=0)
        z = (signs @ origins - self._sampling.popmean + signs @ shifts) / np.sqrt(
            (1 / counts).sum(axis=0)
        )
        varies = within > counts.sum(axis=0) * rounding**2
        scale = self._sampling.sign * trajectory.scale[looks[varies]]
        return looks[varies], scale * z[varies] / np.sqrt(within[varies])

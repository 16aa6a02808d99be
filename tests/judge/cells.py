"""The test by brute force: cut the statistic's range into cells, sort them by B, apply the rule.

A cell has its mass under each hypothesis and bounds on log B, so each answer is an interval that
holds the truth. Cells are split until the intervals are tight. Where doubles cannot tell two values
of B apart, and nothing shows them to be equal, the intervals stay wide.
"""

from dataclasses import dataclass, fields

import numpy as np
from scipy import stats

from tests.judge.laws import Point, Slab, Values, marginal

# Values of log B are equal within the first, if their make-up allows, and differ beyond the second.
_TIED, _APART = 1e-11, 1e-8
# What a turning point may add to the bounds of its cell, and how tight a cell need be.
_PAD, _TIGHT = 1e-9, 3e-8
# A part with a smaller share of a density can hide a change in B.
_LOG_FAINT = np.log(1e-7)
_NUDGE = 1e-12
_SPLIT, _MOST_ROUNDS, _MOST_POINTS = 6, 16, 6000


@dataclass(frozen=True)
class Bounds:
    """An interval that holds the truth, or an array of them."""

    low: np.ndarray
    high: np.ndarray

    def __getitem__(self, index):
        return Bounds(self.low[index], self.high[index])

    def __str__(self):
        return f"[{float(self.low):.12g}, {float(self.high):.12g}]"

    def holds(self, value, tolerance=1e-8):
        """Whether the value is inside, but for a relative error of its own."""
        slack = tolerance * np.nan_to_num(np.abs(value), posinf=0) + 1e-300
        return (self.low <= value + slack) & (value - slack <= self.high)


class Grid:
    """Both laws at increasing statistics. `piece` numbers the stretches between their kinks."""

    def __init__(self, family, hypotheses):
        self.family, self.hypotheses = family, hypotheses
        self.parts = parts = [*hypotheses[0], *hypotheses[1]]
        kinks = np.array([k for p in parts for theta in p.corners for k in family.kinks(theta)])
        kinks = np.unique(kinks[np.isfinite(kinks)])
        self.breaks = kinks[np.diff(kinks, prepend=-np.inf) > 10 * _NUDGE]
        x = np.concatenate([part.statistics(family) for part in parts])
        x = np.array([float(f"{value:.7g}") for value in x[abs(x) < 1e13]])
        if family.discrete:
            first, last = family.law(0.5).support()
            # r and a are values of B, even if only at an outcome that has next to no chance.
            x = np.r_[x, first + np.arange(40), last - np.arange(3), self._far_counts(last)]
            x = x[(first <= x) & (x <= last) & np.isfinite(x)]
        else:
            between = np.linspace(self.breaks[:-1], self.breaks[1:], 9)[1:-1].ravel()
            nudges = np.outer([-1e9, -1, 1, 1e9], _NUDGE * np.maximum(1, abs(self.breaks)))
            x = np.r_[x[~self.at_break(x)], between, (self.breaks + nudges).ravel()]
        self.x, self.laws = np.empty(0), None
        self.add(x)
        for _ in range(_MOST_ROUNDS):
            if not self.split(self._coarse()):
                break

    def _far_counts(self, last):
        """Powers of 4: to 10⁷, and on as far as the quadrature resolves both laws."""
        x = 4.0 ** np.arange(3, 20)
        if last < np.inf:
            return x
        error = sum(marginal(self.family, parts, x).density_error for parts in self.hypotheses)
        return x[np.logical_and.accumulate((error < 0.01) | (x < 2e7))]

    def at_break(self, x):
        return (abs(x[:, None] - self.breaks) <= 3 * _NUDGE * np.maximum(1, abs(self.breaks))).any(
            1
        )

    @property
    def inner_breaks(self):
        """The breaks that have some density on both sides."""
        sides, possible = np.searchsorted(self.x, self.breaks), ~np.isnan(self.log_b)
        return self.breaks[possible[sides - 1] & possible[sides]]

    def add(self, x):
        x = np.setdiff1d(x, self.x)
        if not x.size:
            return False
        laws = [marginal(self.family, parts, x) for parts in self.hypotheses]
        order = np.argsort(np.r_[self.x, x])
        if self.laws:
            laws = [_joined(old, new, order) for old, new in zip(self.laws, laws, strict=True)]
        self.x, self.laws = np.r_[self.x, x][order], laws
        self.piece = np.searchsorted(self.breaks, self.x)
        self.log_b = laws[0].log_density - laws[1].log_density
        self.error = np.where(
            np.isinf(self.log_b), 0, laws[0].density_error + laws[1].density_error
        )
        self.log_shares = np.vstack([law.log_shares for law in laws])
        return True

    @property
    def whole(self):
        """Whether each gap between neighbours lies in one piece, where a density is positive."""
        return (np.diff(self.piece) == 0) & ~np.isnan(self.log_b[1:]) & ~np.isnan(self.log_b[:-1])

    def split(self, gaps):
        """Add points inside these gaps, and say whether there were any to add."""
        left, right = self.x[:-1][gaps & self.whole], self.x[1:][gaps & self.whole]
        wide = right - left > 1e-12 * abs(left)
        left, right = left[wide], right[wide]
        shares = np.linspace(0, 1, _SPLIT + 1)[1:-1, None]
        far = (right / left > 8) | ((right / left > 0) & (right / left < 1 / 8))
        x = np.where(
            far & (left != 0), left * abs(right / left) ** shares, left + shares * (right - left)
        )
        return len(self.x) < _MOST_POINTS and self.add(x.round() if self.family.discrete else x)

    def _coarse(self):
        """Gaps that hold much of any part, lie beside a turning point, or must hide one."""
        cdfs = np.vstack([law.part_cdfs for law in self.laws])
        heavy = (np.diff(cdfs) > 0.04 * cdfs[:, -1:]).any(axis=0)
        noise = _PAD + 2 * (self.error[1:] + self.error[:-1])
        rises = np.where(self.whole, np.diff(self.log_b), np.nan)
        moves = abs(rises) > noise
        turns = (rises[1:] * rises[:-1] <= 0) & (moves[1:] | moves[:-1])
        # P0/P1 is a mean of B over the gap, so it lies between the ends if B is monotone.
        masses = np.diff([law.cdf for law in self.laws])
        slack = sum(4 * law.cdf_error[1:] / m for law, m in zip(self.laws, masses, strict=True))
        beyond = abs(np.log(masses[0] / masses[1]) - (self.log_b[1:] + self.log_b[:-1]) / 2)
        hidden = (masses > 1e-9).all(axis=0) & (beyond > abs(rises) / 2 + slack + noise)
        return heavy | hidden | np.r_[turns, False] | np.r_[False, turns]

    def levels(self, log_kappa):
        """Bounds on log B at each point. They coincide on an atom, and ties are exact."""
        low, high = self.log_b - self.error - _PAD, self.log_b + self.error + _PAD
        if self.family.discrete:
            flat = np.flatnonzero(~np.isnan(self.log_b))
        else:
            pieces = (np.flatnonzero(self.piece == piece) for piece in np.unique(self.piece))
            flat = np.array([i for piece in pieces if self._is_flat(piece) for i in piece], int)
        flat = flat[np.argsort(self.log_b[flat])]
        reach = _APART + self.error[flat][1:] + self.error[flat][:-1]
        for group in np.split(flat, 1 + np.flatnonzero(np.diff(self.log_b[flat]) > reach)):
            if not group.size or not (group.size == 1 or self._are_tied(group)):
                continue
            height = self.log_b[group[len(group) // 2]]
            if abs(height - log_kappa) < _TIED and not self._has_faint_part(group):
                low[group] = high[group] = log_kappa
            elif abs(height - log_kappa) > _APART + self.error[group].max():
                low[group] = high[group] = height
        return Bounds(low, high)

    def _has_faint_part(self, points):
        shares = self.log_shares[:, points]
        return ((shares > -np.inf) & (shares < _LOG_FAINT)).any()

    def _are_tied(self, points):
        log_b, shares = self.log_b[points], np.sort(self.log_shares[:, points], axis=0)
        if np.isinf(log_b).all():
            return (log_b == log_b[0]).all()
        alike = np.isclose(shares, shares[:, :1], rtol=1e-6, atol=1e-6).all()
        rounding = _TIED + 1e-14 * abs(self.laws[0].log_density[points])
        level = (abs(log_b - np.median(log_b)) < rounding).all()
        return level and (alike or not self._has_faint_part(points))

    def _is_flat(self, points):
        """B is analytic on a piece, so it is constant on all of it or on none."""
        if np.isinf(self.log_b[points]).all():
            return self._are_tied(points)
        # A kink that moves through a prior's far tail changes B by less than doubles show.
        kinks = self.family.kinked(self.x[points[len(points) // 2]].reshape(1, 1))
        curved = (
            p for p in self.parts if isinstance(p, Slab) and p.law.family is not stats.uniform
        )
        if any(((p.ends[0] < kinks) & (kinks < p.ends[1])).any() for p in curved):
            return False
        return self._are_tied(points)


def _joined(old, new, order):
    pairs = ((getattr(old, f.name), getattr(new, f.name)) for f in fields(Values))
    return Values(*(np.concatenate(pair, axis=-1)[..., order] for pair in pairs))


class Cells:
    """The rule on a grid as it stands, with prior odds ρ for H1 and κ = ρ times the loss ratio."""

    def __init__(self, grid, odds, loss):
        self.grid, self.odds, self.log_kappa = grid, odds, np.log(odds * loss)
        self.points = grid.levels(self.log_kappa)
        self.gaps, self.levels, self.masses, self.error = self._cells()
        self._sorted = [self._cumulative(side) for side in (self.levels.high, self.levels.low)]
        kappa = Bounds(self.log_kappa, self.log_kappa)
        self.rejecting = _scaled(self.below(1, kappa), odds)
        self.accepting = _complement(self.below(0, kappa))
        # With a few large atoms and nothing else, sums that agree to rounding are equal.
        parts = np.diff(np.vstack([law.part_cdfs for law in grid.laws]), prepend=0)
        self._ties_decide = (
            all(isinstance(part, Point) for part in grid.parts)
            and (self.levels.low == self.levels.high).all()
            and not grid._has_faint_part(slice(None))
            and not (grid.family.discrete and parts.min() < 1e-7)
        )

    def _cells(self):
        grid, points = self.grid, self.points
        low = np.minimum(points.low[:-1], points.low[1:])
        high = np.maximum(points.high[:-1], points.high[1:])
        if grid.family.discrete:
            single = np.diff(grid.x) == 1
            low, high = (
                np.where(single, points.low[1:], low),
                np.where(single, points.high[1:], high),
            )
        gaps = Bounds(low, high)
        first, last = self._beyond(0, 1), self._beyond(-1, -2)
        masses = np.array([np.diff(np.r_[0, law.cdf, 1]) for law in grid.laws])
        low, high = np.r_[first.low, low, last.low], np.r_[first.high, high, last.high]
        known = np.r_[True, grid.whole, True] & ~np.isnan(low)
        if grid.family.discrete:
            low[0], high[0] = points.low[0], points.high[0]
            known[-1] = grid.x[-1] < grid.family.law(0.5).support()[1]
        guessed = ~known | ((low < high) & np.isin(np.arange(len(low)), [0, len(low) - 1]))
        error = abs(masses[:, guessed]).sum() + 20 * max(law.cdf_error.max() for law in grid.laws)
        return gaps, Bounds(low[known], high[known]), masses[:, known], error

    def _beyond(self, end, inner):
        """B is taken to go on as it was going. The mass out there counts as error all the same."""
        level, rise = self.points[end], self.grid.log_b[end] - self.grid.log_b[inner]
        if level.low == level.high and not self.grid.family.discrete:
            return level
        return Bounds(level.low if rise > _PAD else -np.inf, level.high if rise < -_PAD else np.inf)

    def _cumulative(self, levels):
        order = np.argsort(levels)
        return levels[order], np.c_[[0, 0], self.masses[:, order].cumsum(axis=1)]

    def below(self, hypothesis, level, strictly=False):
        """P(B ≤ b), or P(B < b), for bounds on log b."""
        side = "left" if strictly else "right"
        low, high = (
            totals[hypothesis, np.searchsorted(levels, end, side)]
            for (levels, totals), end in zip(self._sorted, (level.low, level.high), strict=True)
        )
        return Bounds(low - self.error, high + self.error)

    def _at_most(self, mass, limit):
        possibly = mass.low <= limit.high
        return possibly if self._ties_decide else mass.high <= limit.low, possibly

    def rejects(self, level):
        """Whether B ≤ κ and ρ·P1(B ≤ b) ≤ P0(B > κ): surely, and possibly."""
        surely, possibly = self._at_most(_scaled(self.below(1, level), self.odds), self.accepting)
        return surely & (level.high <= self.log_kappa), possibly & (level.low <= self.log_kappa)

    def accepts(self, level):
        """Whether B > κ and P0(B ≥ b) ≤ ρ·P1(B ≤ κ): surely, and possibly."""
        surely, possibly = self._at_most(_complement(self.below(0, level, True)), self.rejecting)
        return surely & (level.low > self.log_kappa), possibly & (level.high > self.log_kappa)

    @property
    def u_star(self):
        sides = self.rejecting, self.accepting
        return Bounds(min(side.low for side in sides), min(side.high for side in sides))

    def log_critical(self, sign):
        """Bounds on log r for a sign of 1, and on −log a for −1.

        Without atoms, any value in a gap of the range of B gives the same test and will do. With
        them it must be one that B takes.
        """
        decides = self.rejects if sign > 0 else self.accepts
        grid, (surely, possibly) = self.grid, decides(self.points)
        log_b, valid = sign * grid.log_b, ~np.isnan(grid.log_b)
        low = np.max((log_b - grid.error - _PAD)[surely], initial=-np.inf)
        high = np.min((log_b + grid.error + _PAD)[valid & ~possibly], initial=sign * self.log_kappa)
        atoms = self.levels.low == self.levels.high
        if self.masses[:, atoms].sum() > 1e-6:
            cells = self.levels[decides(self.levels)[1]]
            reach = np.max(cells.high if sign > 0 else -cells.low, initial=-np.inf)
            near = abs(log_b - reach) < 1e-6
            high = min(high, reach + _PAD + np.max(grid.error[near], initial=0))
        return Bounds(low, high)

    @property
    def r(self):
        log_r, surely = self.log_critical(1), self.rejects(self.points)[0]
        return Bounds(np.exp(log_r.low) if surely.any() else -np.inf, np.exp(log_r.high))

    @property
    def a(self):
        minus_log_a = self.log_critical(-1)
        return Bounds(np.exp(-minus_log_a.high), np.exp(-minus_log_a.low))

    def loose(self, observed):
        """The gaps that stand between these bounds and tight ones."""
        grid, gaps = self.grid, self.gaps
        log_r, minus_log_a = self.log_critical(1), self.log_critical(-1)
        at = self.points[np.searchsorted(grid.x, observed)]
        lows = np.r_[self.log_kappa, log_r.low, -minus_log_a.high, at.low][:, None]
        highs = np.r_[self.log_kappa, log_r.high, -minus_log_a.low, at.high][:, None]
        meets = (gaps.low <= highs) & (lows <= gaps.high)
        inside = (gaps.low > lows + _APART) & (gaps.high < highs - _APART)
        width = gaps.high - gaps.low
        matters = (meets & (~inside | (width > (highs - lows) / 4))).any(axis=0)
        least = 0 if grid.family.discrete else _TIGHT
        return matters & (width > least + 4 * (grid.error[1:] + grid.error[:-1]))


def _scaled(bounds, factor):
    return Bounds(factor * bounds.low, factor * bounds.high)


def _complement(bounds):
    return Bounds(1 - bounds.high, 1 - bounds.low)


def solved(grid, odds=1.0, loss=1.0, observed=()):
    """Cells that are tight at κ, r, a and the observed statistics, which join the grid."""
    grid.add(observed)
    for _ in range(_MOST_ROUNDS):
        if not grid.split(Cells(grid, odds, loss).loose(observed)):
            break
    return Cells(grid, odds, loss)

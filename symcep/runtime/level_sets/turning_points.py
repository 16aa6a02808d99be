"""The turning points of B, where the derivation has no formula for them."""

import math
from itertools import pairwise

import numpy as np

from symcep.runtime.arrays import Batch, Floats
from symcep.runtime.batches import (
    INF,
    NAN,
    anywhere,
    apply_where,
    batch_size,
    clamp,
    rows_of,
    where,
)
from symcep.runtime.extended import absolute
from symcep.runtime.formulas.evaluation import AccuracyError
from symcep.runtime.laws import Law, Setting
from symcep.runtime.level_sets.grid import verified_grid
from symcep.runtime.level_sets.shape import BayesFactor, Break, Piece
from symcep.runtime.roots import find_root

# Smaller changes of log B, relative to max(1, |log B|), may be rounding errors.
_NOISE = 1e-11
# Beyond this multiple of the statistic's size, a slope's sign may be rounding noise.
_FARTHEST_TURN = 1e12
_MOST_HALVINGS = 30


def only_turn(factor: BayesFactor, setting: Setting, whole: Piece) -> Batch:
    """The peak or the trough, or NaN if there is none in the range."""
    arguments = (factor, setting, -1.0 if factor.form == "peak" else 1.0)
    reach = _FARTHEST_TURN * (1 + absolute(whole.guess))
    first, last = clamp(whole.start + setting.discrete, -reach, INF), clamp(whole.end, -INF, reach)
    turn = find_root(_signed_slope, first, last, whole.guess, whole.step, arguments)
    if anywhere(turn != turn):
        raise AccuracyError("the turning point of B cannot be found at this design")
    return where((first < turn) & (turn < last), turn, NAN)


def scanned_turns(
    factor: BayesFactor,
    laws: tuple[Law, Law],
    setting: Setting,
    whole: Piece,
    landmarks: tuple[Batch, ...],
    breaks: tuple[Break, ...],
) -> list[Batch]:
    """Every turning point, from a grid that passes over no mass. NaN stands for none."""
    low, high = (_null_quantile(laws[0], setting, whole, p) for p in (0.25, 0.75))
    scale = high - low + setting.discrete
    problem = (factor, laws, setting, whole, scale, (low, high, *landmarks), breaks)
    if (count := batch_size(problem)) is None:
        return list(_turns_at_one_design(*problem))
    found = [_turns_at_one_design(*rows_of(problem, row)) for row in range(count)]
    turns = np.full((max(map(len, found), default=0), count), NAN)
    for row, points in enumerate(found):
        turns[: len(points), row] = points
    return list(turns)


def _signed_slope(t: Batch, factor: BayesFactor, setting: Setting, sign: Batch) -> Batch:
    return sign * setting.at(factor.slope, t)


def _null_quantile(null: Law, setting: Setting, whole: Piece, probability: float) -> Batch:
    def excess(t: Batch, setting: Setting) -> Batch:
        inside = (setting.start < t) & (t < setting.end)
        outside = where(t < setting.end, -INF, 0.0)
        log_cdf = apply_where(inside, outside, Setting.at, setting, null.log_cdf, t)
        return log_cdf - math.log(probability)

    search = (setting.start + setting.discrete, setting.end, whole.guess, whole.step)
    return find_root(excess, *search, (setting,), whole=setting.discrete)


def _turns_at_one_design(
    factor: BayesFactor,
    laws: tuple[Law, Law],
    setting: Setting,
    whole: Piece,
    scale: Batch,
    landmarks: tuple[Batch, ...],
    breaks: tuple[Break, ...],
) -> Floats:
    centres = np.array([*landmarks, *(point for point, _ in breaks)], float)
    points, levels = verified_grid(factor, laws, setting, whole, float(scale), centres)
    found = []
    # A break already ends a piece, and no turn is sought across it.
    edges = sorted((float(point), float(error)) for point, error in breaks if absolute(point) < INF)
    for (start, after), (end, before) in pairwise([(-INF, 0.0), *edges, (INF, 0.0)]):
        kept = (start + after < points) & (points < end - before) & np.isfinite(levels)
        t, heights = _without_hidden_pairs(factor, setting, points[kept], levels[kept])
        found += [(*t[i - 1 : i + 2], heights[i], sign) for i, sign in _extremes(heights)]
    low, best, high, height, sign = np.reshape(found, (-1, 5)).T
    if not len(best):
        return np.empty(0)
    roots = find_root(_signed_slope, low, high, best, (high - low) / 4, (factor, setting, sign))
    worse = sign * (setting.attempt(factor.log_b01, roots) - height) > _noise(height)
    between_outcomes = setting.discrete & (high - low <= 2)
    return np.where((low < roots) & (roots < high) & ~worse & ~between_outcomes, roots, best)


def _noise(levels: Floats) -> Floats:
    return _NOISE * np.maximum(1, np.abs(levels))


def _without_hidden_pairs(
    factor: BayesFactor, setting: Setting, t: Floats, levels: Floats
) -> tuple[Floats, Floats]:
    """Add points wherever the slope dips so sharply that it could change sign and change back."""
    for _ in range(_MOST_HALVINGS if len(t) > 3 else 0):
        changes, widths = np.diff(levels), np.diff(t)
        chords = changes / widths
        before, here, after = np.abs([chords[:-2], chords[1:-1], chords[2:]])
        dips = (here <= np.minimum(before, after)) & (4 * here < np.maximum(before, after))
        dips &= (chords[:-2] * chords[2:] > 0) & (chords[1:-1] * chords[2:] >= 0)
        dips &= np.minimum(np.abs(changes[:-2]), np.abs(changes[2:])) > _noise(levels[1:-2])
        cells = np.unique(np.flatnonzero(dips)[:, None] + np.arange(3))
        cells = cells[widths[cells] > (1 if setting.discrete else 1e-12 * np.abs(t[cells]))]
        if not len(cells):
            break
        middles = t[cells] + widths[cells] / 2
        t = np.insert(t, cells + 1, middles)
        levels = np.insert(levels, cells + 1, setting.at(factor.log_b01, middles))
    return t, levels


def _extremes(levels: Floats) -> list[tuple[int, int]]:
    """The place of each peak (−1) and trough (1) that stands clear of rounding on both sides."""
    if len(levels) < 3:
        return []
    moves = np.sign(np.diff(levels))
    candidates = [*np.flatnonzero(moves[1:] != moves[:-1]) + 1, len(levels) - 1]
    found, best, direction, noise = [], 0, 0, _noise(levels)
    for place in candidates:
        change = levels[place] - levels[best]
        if change * direction > 0:
            best = place
        elif absolute(change) > noise[best]:
            if direction:
                found.append((best, -direction))
            best, direction = place, 1 if change > 0 else -1
    return found

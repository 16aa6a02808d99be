"""The turning points of B, where the derivation has no formula for them."""

import numpy as np

from symcep.runtime.batches import (
    INF,
    NAN,
    Batch,
    apply_where,
    batch_size,
    blocks_of,
    clamp,
    pick,
    rows_of,
)
from symcep.runtime.law_of_b.shape import BayesFactor, Piece
from symcep.runtime.laws import Law, Setting
from symcep.runtime.roots import find_root

# The search for turning points looks at distances from each landmark in these ratios.
_LADDER = np.exp(np.concatenate([range(-14, -5), np.arange(-5, 12, 1 / 8), range(12, 29)]))
_DESIGNS_PER_SCAN = 32
_NOISE = 1e-11
# Beyond this multiple of the statistic's size, a slope's sign may be rounding noise.
_FARTHEST_TURN = 1e12


def _signed_slope(t: Batch, factor: BayesFactor, setting: Setting, sign: Batch) -> Batch:
    return sign * setting.evaluate(factor.slope, t)


def only_turn(factor: BayesFactor, setting: Setting, whole: Piece) -> Batch:
    """The peak or the trough, or NaN if there is none in the range."""
    arguments = (factor, setting, -1.0 if factor.form == "peak" else 1.0)
    reach = _FARTHEST_TURN * (1 + abs(whole.guess))
    first, last = clamp(whole.start + setting.discrete, -reach, INF), clamp(whole.end, -INF, reach)
    turn = find_root(_signed_slope, first, last, whole.guess, whole.step, arguments)
    return pick((first < turn) & (turn < last), turn, NAN)


def scanned_turns(
    factor: BayesFactor,
    null: Law,
    setting: Setting,
    whole: Piece,
    breakpoints: tuple[Batch, ...],
    breaks: tuple[Batch, ...],
) -> list[Batch]:
    """Every turning point that shows on a fine grid around the landmarks, as batches."""
    low, high = (_null_quantile(null, setting, whole, p) for p in (0.25, 0.75))
    scale = high - low + setting.discrete
    problem = (
        factor,
        setting,
        whole,
        scale,
        (low, high, whole.start, whole.end, *breakpoints),
        breaks,
    )
    count = batch_size(problem)
    if count is None:
        return list(_scan(*problem)[:, 0])
    blocks = list(blocks_of(count, _DESIGNS_PER_SCAN))
    found = [_scan(*rows_of(problem, rows)) for rows in blocks]
    turns = np.full((max(map(len, found), default=0), count), NAN)
    for rows, part in zip(blocks, found, strict=True):
        turns[: len(part), rows] = part
    return list(turns)


def _null_quantile(null: Law, setting: Setting, whole: Piece, probability: float) -> Batch:
    def excess(t: Batch, setting: Setting) -> Batch:
        inside = (setting.start < t) & (t < setting.end)
        outside = pick(t < setting.end, -INF, np.float64(0))
        log_cdf = apply_where(inside, outside, Setting.evaluate, setting, null.log_cdf, t)
        return log_cdf - np.log(probability)

    search = (setting.start + setting.discrete, setting.end, whole.guess, whole.step)
    return find_root(excess, *search, (setting,), whole=setting.discrete)


def _scan(
    factor: BayesFactor,
    setting: Setting,
    whole: Piece,
    scale: Batch,
    breakpoints: tuple[Batch, ...],
    breaks: tuple[Batch, ...],
) -> Batch:
    """Turning points as rows, NaN where a design (a column) has fewer than the others."""
    offsets = np.concatenate([-_LADDER, [0], _LADDER])[:, None] * scale
    first, *others = breakpoints + breaks
    ladders = [first + offsets]
    for point in others:
        # Much further out than the first landmark, that one's ladder serves as well.
        ladders.append(np.where(abs(offsets) <= 2 * abs(point - first), point + offsets, NAN))
    grid = np.concatenate(np.broadcast_arrays(*ladders))
    inside = (whole.start + setting.discrete <= grid) & (grid <= whole.end) & (abs(grid) < INF)
    grid = np.sort(np.where(inside, grid, NAN), axis=0)[: inside.sum(axis=0).max()]
    levels = setting.attempt(factor.log_b01, grid)
    grid = np.broadcast_to(grid, levels.shape)

    # Changes at the size of rounding errors count as none, so a turn is between two clear moves.
    changes = np.diff(levels, axis=0)
    moves = np.where(abs(changes) > _NOISE * np.maximum(1, abs(levels[1:])), np.sign(changes), 0)
    for point in breaks:
        # A break already ends a piece, and no turn is sought across it.
        moves = np.where((grid[:-1] <= point) & (point <= grid[1:]), NAN, moves)
    steps = np.arange(len(moves))[:, None]
    last_move = np.maximum.accumulate(np.where(moves != 0, steps, 0), axis=0)[:-1]
    turning = moves[1:] * np.take_along_axis(moves, last_move, axis=0) < 0
    rows, columns = np.nonzero(turning)
    low, high = grid[last_move[rows, columns], columns], grid[rows + 2, columns]

    turns = np.full((turning.sum(axis=0).max(initial=0), levels.shape[1]), NAN)
    if rows.size:
        arguments = (factor, rows_of(setting, columns), moves[rows + 1, columns])
        roots = find_root(_signed_slope, low, high, low / 2 + high / 2, high - low, arguments)
        turns[np.cumsum(turning, axis=0)[rows, columns] - 1, columns] = roots
    return turns

"""The division of the statistic's range into pieces on which B is monotone or constant."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from symcep.runtime.designs import DesignFormula, Values
from symcep.runtime.extended import anywhere
from symcep.runtime.kernel import Kernel
from symcep.runtime.lanes import (
    INF,
    NAN,
    YES,
    Lane,
    clamp,
    lane_count,
    negated,
    only_where,
    pick,
    rows_of,
)
from symcep.runtime.laws import Law, Setting
from symcep.runtime.roots import find_root

# The search for turning points looks at distances from each landmark in these ratios.
_LADDER = np.exp(np.concatenate([range(-14, -5), np.arange(-5, 12, 1 / 8), range(12, 29)]))
_DESIGNS_PER_SCAN = 32
_NOISE = 1e-11
_LEVEL_NOISE = 1e-12
# Beyond this multiple of the statistic's size, a slope's sign may be rounding noise.
_FARTHEST_TURN = 1e12

FLAT_LEVEL = 1e-13
"""A log B this small cannot be told from 0."""


@dataclass(frozen=True)
class BayesFactor:
    """log B as a function of (t, *design), and what the derivation proved about its shape.

    Attributes:
        turning_points: None if they must be found as roots of the slope.
        centre: The point about which both laws are symmetric, if there is one.
        landmarks: Hints as to where the two laws have their mass, those of H0 first.
    """

    log_b01: Kernel
    slope: Kernel
    form: Literal["decreasing", "increasing", "peak", "trough", "one_turn", "general"]
    turning_points: Sequence[DesignFormula] | None = ()
    breaks: Sequence[DesignFormula] = ()
    centre: DesignFormula | None = None
    landmarks: Sequence[DesignFormula] = ()


class Piece(NamedTuple):
    """An interval (start, end], perhaps empty, on which log B runs between `least` and `most`.

    `guess` and `step` start a search within it. A flat piece has `least == most`.
    """

    start: Lane
    end: Lane
    guess: Lane
    step: Lane
    rising: Lane
    least: Lane
    most: Lane


def find_pieces(
    factor: BayesFactor, null: Law, setting: Setting, values: Values, *, has_atoms: bool
) -> tuple[Piece, ...]:
    """The pieces in order. With a centre of symmetry, only those above it."""
    folded = factor.centre is not None
    start = np.float64(factor.centre(values)) if factor.centre else setting.start
    typical = np.float64(factor.landmarks[0](values)) if factor.landmarks else NAN
    whole = _bare_piece(setting, start, setting.end, typical)
    inner = [np.float64(point(values)) for point in factor.breaks]
    if setting.discrete:
        # An outcome at a break may belong to either side, so it gets a piece of its own.
        inner += [np.ceil(point) - 1 for point in inner]

    turns_once = factor.form in {"peak", "trough", "one_turn"}
    rising = {"decreasing": False, "increasing": True}.get(factor.form)
    if folded and turns_once:
        rising = {"peak": False, "trough": True}.get(factor.form)
    elif factor.turning_points is not None:
        inner += [np.float64(point(values)) for point in factor.turning_points]
    elif factor.form in {"peak", "trough"}:
        inner.append(_only_turn(factor, setting, whole))
    elif rising is None:
        marks = tuple(np.float64(mark(values)) for mark in factor.landmarks)
        inner += _scanned_turns(factor, null, setting, whole, marks, tuple(inner))

    edges = [start, *_in_order(inner, start, setting), setting.end]
    pieces = (
        [_bare_piece(setting, *ends, typical) for ends in pairwise(edges)] if inner else [whole]
    )
    occupied = [piece for piece in pieces if anywhere(piece.start < piece.end)] or pieces[:1]
    if rising is not None and len(occupied) == 1 and not has_atoms:
        return (_monotone_piece(factor, setting, occupied[0], rising),)
    size = abs(whole.guess) + whole.step
    return tuple(_measured_piece(factor, setting, piece, size, has_atoms) for piece in occupied)


def is_constant(factor: BayesFactor, setting: Setting, pieces: tuple[Piece, ...]) -> Lane:
    """Whether B is 1 throughout, as far as the pieces' limits and two points of each can tell."""
    constant = pieces[0].start < pieces[-1].end
    for piece in pieces:
        for limit in (piece.least, piece.most):
            constant = constant & negated((abs(limit) > FLAT_LEVEL) & (abs(limit) < INF))
    for piece in pieces:
        for t in (piece.guess, piece.guess + piece.step):
            asked = constant & (piece.start < t) & (t <= piece.end)
            level = only_where(asked, 0.0, Setting.evaluate, setting, factor.log_b01, t)
            constant = constant & (abs(level) <= FLAT_LEVEL)
    return constant


def _limit_at(
    factor: BayesFactor, setting: Setting, piece: Piece, end: Lane, probe: Lane
) -> tuple[Lane, Lane]:
    """log B at an end of the piece, or near it where `probe`, and whether that is its limit."""
    level = only_where(negated(probe), NAN, Setting.attempt, setting, factor.log_b01, end)
    found: tuple[Lane, Lane] = only_where(
        level != level, (level, YES), _probed_limit, factor, setting, piece, end
    )
    return found


def _probed_limit(
    factor: BayesFactor, setting: Setting, piece: Piece, end: Lane
) -> tuple[Lane, Lane]:
    """log B far towards the end, and whether it has plainly reached its limit there.

    A true limit can cost more than all the rest, and an infinite one is always safe to assume:
    searches then find out that a level is not reached.
    """
    far = np.sign(end) * (abs(piece.guess) + piece.step)
    points = [pick(abs(end) < INF, end + (piece.guess - end) / x, far * x) for x in (1e2, 1e5)]
    first, second = (setting.attempt(factor.log_b01, t) for t in points)
    change = pick(abs(second) == INF, second, second - first)
    slowing = abs(change) <= 1
    still = abs(change) <= _LEVEL_NOISE * abs(second)
    nearest = pick(abs(end) < INF, end, far * pick(still, 1e12, 1e20))
    last = only_where(slowing, NAN, Setting.attempt, setting, factor.log_b01, nearest)
    converged = abs(last - second) <= abs(change) / 100 + _LEVEL_NOISE * abs(last)
    known = converged | ((nearest == end) & (last == last))
    # Heavy tails give the limit 1, which is also the usual threshold: noise must not cross it.
    last = pick(known & (abs(last) < FLAT_LEVEL), np.float64(0), last)
    for nearer in (second, first):
        last = pick(last == last, last, nearer)
    return only_where(
        last != last, last, Setting.evaluate, setting, factor.log_b01, piece.guess
    ), known


def _in_order(points: list[Lane], start: Lane, setting: Setting) -> list[Lane]:
    """Sort the points, moving those that are not real or not in the range to one of its ends."""
    points = [clamp(pick(x == x, x, setting.end), start, setting.end) for x in points]
    if setting.discrete:
        points = [np.floor(x) for x in points]
    return list(np.sort(np.broadcast_arrays(*points), axis=0)) if len(points) > 1 else points


def _bare_piece(setting: Setting, start: Lane, end: Lane, typical: Lane) -> Piece:
    """A piece of which only the extent is known, with a point inside it to search from."""
    behind = start - setting.start
    ahead = setting.end - end
    above = start + pick((behind > 0) & (behind < INF), behind / 2, 1 + abs(start) / 1024)
    below = end - pick((ahead > 0) & (ahead < INF), ahead / 2, 1 + abs(end) / 1024)
    guess = pick(start > -INF, pick(end < INF, start / 2 + end / 2, above), below)
    guess = pick(abs(guess) < INF, guess, np.float64(0))
    entire = (start == setting.start) & (end == setting.end)
    guess = pick(entire & (start < typical) & (typical < end), typical, guess)
    bare = Piece(start, end, guess, np.float64(1), False, NAN, NAN)
    guess, step = search_start(bare, NAN, setting.discrete)
    return bare._replace(guess=guess, step=step)


def search_start(piece: Piece, hint: Lane, discrete: bool) -> tuple[Lane, Lane]:
    """A guess and a first stride for a search in the piece, from `hint` if that lies inside."""
    guess = pick((piece.start < hint) & (hint < piece.end), hint, piece.guess)
    behind, ahead = guess - piece.start, piece.end - guess
    room = pick(behind < ahead, behind, ahead)
    step = pick((room > 0) & (room < INF), 0.4 * room, piece.step)
    # A hint is seldom more than an outcome or two away.
    return (np.ceil(guess), pick(guess == hint, 1.0, np.ceil(step))) if discrete else (guess, step)


def _monotone_piece(factor: BayesFactor, setting: Setting, piece: Piece, rising: bool) -> Piece:
    """The only piece. Its limit at an infinite end is not needed, so it is taken to be infinite."""
    sign = 1 if rising else -1
    first, last = (
        only_where(abs(t) < INF, sign * t, Setting.evaluate, setting, factor.log_b01, t)
        for t in (piece.start + setting.discrete, piece.end)
    )
    least, most = (first, last) if rising else (last, first)
    return piece._replace(rising=np.bool_(rising), least=least, most=most)


def _measured_piece(
    factor: BayesFactor, setting: Setting, piece: Piece, size: Lane, has_atoms: bool
) -> Piece:
    """The piece with its direction and limits. `size` is that of a typical statistic."""
    start, end = piece.start + setting.discrete, piece.end
    if factor.breaks and not setting.discrete:
        # B may jump at a break, so take its limits from within.
        start = pick(start > setting.start, start + 4 * abs(np.spacing(start)), start)
        end = pick(end < setting.end, end - 4 * abs(np.spacing(end)), end)
    occupied = piece.start < piece.end
    probes = [
        abs(t) == INF if has_atoms else (t == setting.start) | (t == setting.end)
        for t in (start, end)
    ]
    # A piece may start very near 0, and its far end must still be sought beyond the laws' mass.
    outward = piece._replace(step=clamp(piece.step, size, INF))
    (first, first_known), (last, last_known) = (
        only_where(occupied, (NAN, YES), _limit_at, factor, setting, outward, t, probe)
        for t, probe in zip((start, end), probes, strict=True)
    )
    onward = pick(first < last, INF, -INF)
    first, last = pick(first_known, first, -onward), pick(last_known, last, onward)
    if has_atoms and not setting.discrete:
        inside = only_where(occupied, NAN, Setting.evaluate, setting, factor.log_b01, piece.guess)
        slope = only_where(occupied, NAN, Setting.evaluate, setting, factor.slope, piece.guess)
        flat = (slope == 0) | (abs(inside) == INF)
        first, last = pick(flat, inside, first), pick(flat, inside, last)
    rising = first < last
    least, most = pick(rising, first, last), pick(rising, last, first)
    return piece._replace(rising=rising, least=least, most=most)


def _signed_slope(t: Lane, factor: BayesFactor, setting: Setting, sign: Lane) -> Lane:
    return sign * setting.evaluate(factor.slope, t)


def _only_turn(factor: BayesFactor, setting: Setting, whole: Piece) -> Lane:
    """The peak or the trough, or NaN if there is none in the range."""
    arguments = (factor, setting, -1.0 if factor.form == "peak" else 1.0)
    reach = _FARTHEST_TURN * (1 + abs(whole.guess))
    first, last = clamp(whole.start + setting.discrete, -reach, INF), clamp(whole.end, -INF, reach)
    turn = find_root(_signed_slope, first, last, whole.guess, whole.step, arguments)
    return pick((first < turn) & (turn < last), turn, NAN)


def _scanned_turns(
    factor: BayesFactor,
    null: Law,
    setting: Setting,
    whole: Piece,
    marks: tuple[Lane, ...],
    breaks: tuple[Lane, ...],
) -> list[Lane]:
    """Every turning point that shows on a fine grid around the landmarks, as lanes."""
    low, high = (_null_quantile(null, setting, whole, p) for p in (0.25, 0.75))
    scale = high - low + setting.discrete
    problem = (factor, setting, whole, scale, (low, high, whole.start, whole.end, *marks), breaks)
    count = lane_count(problem)
    if count is None:
        return list(_scan(*problem)[:, 0])
    blocks = [slice(row, row + _DESIGNS_PER_SCAN) for row in range(0, count, _DESIGNS_PER_SCAN)]
    found = [_scan(*rows_of(problem, rows)) for rows in blocks]
    turns = np.full((max(map(len, found), default=0), count), NAN)
    for rows, part in zip(blocks, found, strict=True):
        turns[: len(part), rows] = part
    return list(turns)


def _null_quantile(null: Law, setting: Setting, whole: Piece, probability: float) -> Lane:
    def excess(t: Lane, setting: Setting) -> Lane:
        inside = (setting.start < t) & (t < setting.end)
        outside = pick(t < setting.end, -INF, np.float64(0))
        log_cdf = only_where(inside, outside, Setting.evaluate, setting, null.log_cdf, t)
        return log_cdf - np.log(probability)

    search = (setting.start + setting.discrete, setting.end, whole.guess, whole.step)
    return find_root(excess, *search, (setting,), whole=setting.discrete)


def _scan(
    factor: BayesFactor,
    setting: Setting,
    whole: Piece,
    scale: Lane,
    marks: tuple[Lane, ...],
    breaks: tuple[Lane, ...],
) -> Lane:
    """Turning points as rows, NaN where a design (a column) has fewer than the others."""
    offsets = np.concatenate([-_LADDER, [0], _LADDER])[:, None] * scale
    first, *others = marks + breaks
    ladders = [first + offsets]
    for mark in others:
        # Much further out than the first landmark, that one's ladder serves as well.
        ladders.append(np.where(abs(offsets) <= 2 * abs(mark - first), mark + offsets, NAN))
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

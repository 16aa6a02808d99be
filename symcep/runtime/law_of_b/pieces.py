"""The division of the statistic's range into pieces on which B is monotone or constant."""

from itertools import pairwise

import numpy as np

from symcep.runtime.batches import (
    INF,
    NAN,
    YES,
    Batch,
    apply_where,
    clamp,
    negated,
    pick,
)
from symcep.runtime.designs import Values
from symcep.runtime.extended import anywhere
from symcep.runtime.law_of_b.shape import BayesFactor, Piece, search_start
from symcep.runtime.law_of_b.turns import only_turn, scanned_turns
from symcep.runtime.laws import Law, Setting

_LEVEL_NOISE, _CLEAR_CHANGE = 1e-12, 1e-6

FLAT_LEVEL = 1e-13
"""A log B this small cannot be told from 0."""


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
        inner.append(only_turn(factor, setting, whole))
    elif rising is None:
        breakpoints = tuple(np.float64(point(values)) for point in factor.landmarks)
        inner += scanned_turns(factor, null, setting, whole, breakpoints, tuple(inner))

    edges = [start, *_in_order(inner, start, setting), setting.end]
    pieces = (
        [_bare_piece(setting, *ends, typical) for ends in pairwise(edges)] if inner else [whole]
    )
    occupied = [piece for piece in pieces if anywhere(piece.start < piece.end)] or pieces[:1]
    if rising is not None and len(occupied) == 1 and not has_atoms:
        return (_monotone_piece(factor, setting, occupied[0], rising),)
    size = abs(whole.guess) + whole.step
    return tuple(_measured_piece(factor, setting, piece, size, has_atoms) for piece in occupied)


def is_constant(factor: BayesFactor, setting: Setting, pieces: tuple[Piece, ...]) -> Batch:
    """Whether B is 1 throughout, as far as the pieces' limits and two points of each can tell."""
    constant = pieces[0].start < pieces[-1].end
    for piece in pieces:
        for limit in (piece.least, piece.most):
            constant = constant & negated((abs(limit) > FLAT_LEVEL) & (abs(limit) < INF))
    for piece in pieces:
        for t in (piece.guess, piece.guess + piece.step):
            asked = constant & (piece.start < t) & (t <= piece.end)
            level = apply_where(asked, 0.0, Setting.evaluate, setting, factor.log_b01, t)
            constant = constant & (abs(level) <= FLAT_LEVEL)
    return constant


def _limit_at(
    factor: BayesFactor, setting: Setting, piece: Piece, end: Batch, probe: Batch
) -> tuple[Batch, Batch]:
    """log B at an end of the piece, or near it where `probe`, and whether that is its limit."""
    level = apply_where(negated(probe), NAN, Setting.attempt, setting, factor.log_b01, end)
    found: tuple[Batch, Batch] = apply_where(
        level != level, (level, YES), _probed_limit, factor, setting, piece, end
    )
    return found


def _probed_limit(
    factor: BayesFactor, setting: Setting, piece: Piece, end: Batch
) -> tuple[Batch, Batch]:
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
    last = apply_where(slowing, NAN, Setting.attempt, setting, factor.log_b01, nearest)
    converged = abs(last - second) <= abs(change) / 100 + _LEVEL_NOISE * abs(last)
    known = converged | ((nearest == end) & (last == last))
    # Heavy tails give the limit 1, which is also the usual threshold: noise must not cross it.
    last = pick(known & (abs(last) < FLAT_LEVEL), np.float64(0), last)
    for nearer in (second, first):
        last = pick(last == last, last, nearer)
    return apply_where(
        last != last, last, Setting.evaluate, setting, factor.log_b01, piece.guess
    ), known


def _in_order(points: list[Batch], start: Batch, setting: Setting) -> list[Batch]:
    """Sort the points, moving those that are not real or not in the range to one of its ends."""
    points = [clamp(pick(x == x, x, setting.end), start, setting.end) for x in points]
    if setting.discrete:
        points = [np.floor(x) for x in points]
    return list(np.sort(np.broadcast_arrays(*points), axis=0)) if len(points) > 1 else points


def _bare_piece(setting: Setting, start: Batch, end: Batch, typical: Batch) -> Piece:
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


def _monotone_piece(factor: BayesFactor, setting: Setting, piece: Piece, rising: bool) -> Piece:
    """The only piece. Its limit at an infinite end is not needed, so it is taken to be infinite."""
    sign = 1 if rising else -1
    first, last = (
        apply_where(abs(t) < INF, sign * t, Setting.evaluate, setting, factor.log_b01, t)
        for t in (piece.start + setting.discrete, piece.end)
    )
    least, most = (first, last) if rising else (last, first)
    return piece._replace(rising=np.bool_(rising), least=least, most=most)


def _measured_piece(
    factor: BayesFactor, setting: Setting, piece: Piece, size: Batch, has_atoms: bool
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
        apply_where(occupied, (NAN, YES), _limit_at, factor, setting, outward, t, probe)
        for t, probe in zip((start, end), probes, strict=True)
    )
    onward = pick(first < last, INF, -INF)
    first, last = pick(first_known, first, -onward), pick(last_known, last, onward)
    if has_atoms and not setting.discrete:
        inside = apply_where(occupied, NAN, Setting.evaluate, setting, factor.log_b01, piece.guess)
        slope = apply_where(occupied, NAN, Setting.evaluate, setting, factor.slope, piece.guess)
        # A slope may also underflow, on a piece whose ends plainly differ.
        moves = [(abs(x) < INF) & (abs(x - inside) > _CLEAR_CHANGE) for x in (first, last)]
        flat = ((slope == 0) & negated(moves[0] | moves[1])) | (abs(inside) == INF)
        first, last = pick(flat, inside, first), pick(flat, inside, last)
    rising = first < last
    least, most = pick(rising, first, last), pick(rising, last, first)
    return piece._replace(rising=rising, least=least, most=most)

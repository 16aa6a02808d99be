"""The division of the statistic's range into pieces on which B is monotone or constant."""

from itertools import pairwise, permutations

import numpy as np

from symcep.runtime.arrays import Batch, Mask
from symcep.runtime.batches import INF, NAN, YES, anywhere, apply_where, clamp, negated, where
from symcep.runtime.designs import DesignFormula, Values
from symcep.runtime.extended import absolute
from symcep.runtime.law_of_b.interface import tie_width
from symcep.runtime.laws import Law, Setting
from symcep.runtime.level_sets.shape import BayesFactor, Break, Piece
from symcep.runtime.level_sets.turning_points import only_turn, scanned_turns

_LEVEL_NOISE = 1e-12
# A few roundings of each term of a break, and the relative step that shows the terms' sizes.
_BREAK_ROUNDING, _NUDGE = 4 * np.finfo(np.float64).eps, 2.0**-30
# If log B moves this much within the rounding of a break, it has no finite limit there.
_DIVERGING = 0.02
# Outcomes this near to B = 1 could not be told apart, since so many of them would tie.
_FLAT_DISCRETE_LEVEL = 1e-9

FLAT_LEVEL = 1e-13
"""A log B this small cannot be told from 0."""


def flat_level(discrete: bool) -> float:
    """If log B stays this near to 0, B counts as always 1."""
    return _FLAT_DISCRETE_LEVEL if discrete else FLAT_LEVEL


def find_pieces(
    factor: BayesFactor, laws: tuple[Law, Law], setting: Setting, values: Values, *, has_atoms: bool
) -> tuple[Piece, ...]:
    """The pieces in order. With a centre of symmetry, only those above it."""
    start = np.float64(factor.centre(values)) if factor.centre else setting.start
    typical = np.float64(factor.landmarks[0](values)) if factor.landmarks else NAN
    whole = _bare_piece(setting, start, setting.end, typical)
    breaks = tuple(_break_at(formula, values) for formula in factor.breaks)
    inner = [point for point, _ in breaks]
    if setting.discrete:
        # An outcome at a break may belong to either side, so it gets a piece of its own.
        inner = [x for point, error in breaks for x in (point + error, np.ceil(point - error) - 1)]

    rising = {"decreasing": False, "increasing": True}.get(factor.form)
    if factor.centre and factor.form in {"peak", "trough", "one_turn"}:
        rising = {"peak": False, "trough": True}.get(factor.form)
    elif factor.turning_points is not None:
        inner += [np.float64(point(values)) for point in factor.turning_points]
    elif factor.form in {"peak", "trough"}:
        inner.append(only_turn(factor, setting, whole))
    elif rising is None:
        landmarks = tuple(np.float64(point(values)) for point in factor.landmarks)
        inner += scanned_turns(factor, laws, setting, whole, landmarks, breaks)

    pieces = _divided(whole, inner, breaks, setting, typical) if inner else [whole]
    occupied = [piece for piece in pieces if anywhere(piece.start < piece.end)] or pieces[:1]
    if rising is not None and len(occupied) == 1 and not has_atoms:
        return (_monotone_piece(factor, setting, occupied[0], rising),)
    size, may_be_flat = absolute(whole.guess) + whole.step, has_atoms or bool(breaks)
    measured = [_measured_piece(factor, setting, piece, size, may_be_flat) for piece in occupied]
    return _with_ties(measured) if may_be_flat and not setting.discrete else tuple(measured)


def is_constant(factor: BayesFactor, setting: Setting, pieces: tuple[Piece, ...]) -> Mask:
    """Whether B is 1 throughout, as far as the pieces' limits and two points of each can tell."""
    constant: Mask = pieces[0].start < pieces[-1].end
    least = flat_level(setting.discrete)
    for piece in pieces:
        for limit in (piece.least, piece.most):
            constant = constant & negated(
                (absolute(limit) > least) & ((absolute(limit) < INF) | piece.flat)
            )
    for piece in pieces:
        for t in (piece.guess, piece.guess + piece.step):
            asked = constant & (piece.start < t) & (t <= piece.end)
            level = apply_where(asked, 0.0, Setting.at, setting, factor.log_b01, t)
            constant = constant & (absolute(level) <= least)
    return constant


def _break_at(formula: DesignFormula, values: Values) -> Break:
    """A break, with its error from a rounding of each design parameter in turn."""
    point = np.float64(formula(values))
    size = absolute(point)
    for name, value in values.items():
        moved = absolute(formula({**values, name: value * (1 + _NUDGE)}) - point) / _NUDGE
        size = size + where(moved < INF, moved, 0.0)
    return Break(point, where(size < INF, _BREAK_ROUNDING * size + np.finfo(float).tiny, 0.0))


def _divided(
    whole: Piece, points: list[Batch], breaks: tuple[Break, ...], setting: Setting, typical: Batch
) -> list[Piece]:
    """The range cut at those points that lie in it. Points that only rounding parts are one."""
    points = [clamp(where(x == x, x, whole.end), whole.start, whole.end) for x in points]
    if setting.discrete:
        points, breaks = [np.floor(x) for x in points], ()
    if len(points) > 1:
        points = list(np.sort(np.broadcast_arrays(*points), axis=0))

    def error_at(edge: Batch) -> Batch:
        near = (where(absolute(edge - point) <= 4 * error, error, 0.0) for point, error in breaks)
        return 2 * sum(near, np.float64(0))

    edges = [whole.start]
    for point in points:
        error = error_at(point)
        point = where(point - edges[-1] <= error, edges[-1], point)
        edges.append(where(whole.end - point <= error, whole.end, point))
    edges.append(whole.end)
    ends = zip(pairwise(edges), pairwise(map(error_at, edges)), strict=True)
    return [_bare_piece(setting, *pair, typical)._replace(errors=errors) for pair, errors in ends]


def _bare_piece(setting: Setting, start: Batch, end: Batch, typical: Batch) -> Piece:
    """A piece of which only the extent is known, with a point inside it to search from."""
    behind = start - setting.start
    ahead = setting.end - end
    above = start + where((behind > 0) & (behind < INF), behind / 2, 1 + absolute(start) / 1024)
    below = end - where((ahead > 0) & (ahead < INF), ahead / 2, 1 + absolute(end) / 1024)
    guess = where(start > -INF, where(end < INF, start / 2 + end / 2, above), below)
    guess = where(absolute(guess) < INF, guess, 0.0)
    entire = (start == setting.start) & (end == setting.end)
    guess = where(entire & (start < typical) & (typical < end), typical, guess)
    bare = Piece(start, end, guess, np.float64(1))
    return Piece(start, end, *bare.search_start(NAN, setting.discrete))


def _monotone_piece(factor: BayesFactor, setting: Setting, piece: Piece, rising: bool) -> Piece:
    """The only piece. Its limit is not needed, and is taken as infinite where B has no value."""

    def at_end(t: Batch, side: int) -> Batch:
        found = apply_where(absolute(t) < INF, t * NAN, Setting.attempt, setting, factor.log_b01, t)
        return where(np.isnan(found), side * INF if rising else -side * INF, found)

    first, last = at_end(piece.start + setting.discrete, -1), at_end(piece.end, 1)
    least, most = (first, last) if rising else (last, first)
    return piece._replace(rising=np.bool_(rising), least=least, most=most)


def _measured_piece(
    factor: BayesFactor, setting: Setting, piece: Piece, size: Batch, may_be_flat: bool
) -> Piece:
    """The piece with its direction and limits. `size` is that of a typical statistic."""
    occupied = piece.start < piece.end
    # A piece may start very near 0, and its far end must still be sought beyond the laws' mass.
    outward = piece._replace(step=clamp(piece.step, size, INF))
    blank: tuple[Batch, Mask] = NAN, YES
    (first, first_known), (last, last_known) = (
        apply_where(occupied, blank, _limit, factor, setting, outward, side, may_be_flat)
        for side in (0, 1)
    )
    onward = where(first < last, INF, -INF)
    first, last = where(first_known, first, -onward), where(last_known, last, onward)
    if may_be_flat and not setting.discrete:
        # B is monotone here, so it is constant if it ends where it began.
        inside = apply_where(occupied, NAN, Setting.at, setting, factor.log_b01, piece.guess)
        noise = _LEVEL_NOISE * clamp(absolute(inside), 1.0, INF)
        flat = (absolute(first - inside) + absolute(last - inside) <= noise) | (
            absolute(inside) == INF
        )
        first, last = where(flat, inside, first), where(flat, inside, last)
        first, last = (where(absolute(level) < FLAT_LEVEL, 0.0, level) for level in (first, last))
    rising = first < last
    least, most = where(rising, first, last), where(rising, last, first)
    return piece._replace(rising=rising, least=least, most=most)


def _with_ties(pieces: list[Piece]) -> tuple[Piece, ...]:
    """Give every limit that ties with a flat piece exactly that piece's level."""
    for atom, other in permutations(range(len(pieces)), 2):
        level, flat, piece = pieces[atom].most, pieces[atom].flat, pieces[other]
        if anywhere(flat):
            least, most = (
                where(flat & (absolute(limit - level) <= tie_width(level)), level, limit)
                for limit in (piece.least, piece.most)
            )
            pieces[other] = piece._replace(least=least, most=most)
    return tuple(pieces)


def _limit(
    factor: BayesFactor, setting: Setting, piece: Piece, side: int, may_be_flat: bool
) -> tuple[Batch, Mask]:
    """log B at the piece's start (0) or end (1), or near it, and whether that is its limit."""
    end, error = piece.end if side else piece.start + setting.discrete, piece.errors[side]
    outer = (end == setting.start + setting.discrete) | (end == setting.end)
    probed = (absolute(end) == INF) if may_be_flat else outer
    # At a turning point log B has a value, and the test cannot do without it.
    level = apply_where(negated(outer | (error > 0)), NAN, Setting.at, setting, factor.log_b01, end)
    plain = outer & negated(probed | (error > 0))
    level = apply_where(plain, level, Setting.attempt, setting, factor.log_b01, end)
    found: tuple[Batch, Mask] = level, YES
    offset = np.minimum(error, (piece.end - piece.start) / 2) * (1 - 2 * side)
    found = apply_where(error > 0, found, _limit_at_break, factor, setting, end, offset)
    return apply_where(found[0] != found[0], found, _probed_limit, factor, setting, piece, end)


def _limit_at_break(
    factor: BayesFactor, setting: Setting, end: Batch, offset: Batch
) -> tuple[Batch, Mask]:
    """B may jump at a break, so its limit is extrapolated from just inside the piece."""
    inside = end + offset
    level, slope = (setting.attempt(formula, inside) for formula in (factor.log_b01, factor.slope))
    change = where((absolute(level) < INF) & (slope == slope), slope * (end - inside), 0.0)
    known = absolute(change) < _DIVERGING
    return level + where(known, change, 0.0), known


def _probed_limit(
    factor: BayesFactor, setting: Setting, piece: Piece, end: Batch
) -> tuple[Batch, Mask]:
    """log B far towards the end, and whether it has plainly reached its limit there.

    A true limit can cost more than all the rest, and an infinite one is always safe to assume:
    searches then find out that a level is not reached.
    """
    far = np.sign(end) * (absolute(piece.guess) + piece.step)
    points = [
        where(absolute(end) < INF, end + (piece.guess - end) / x, far * x) for x in (1e2, 1e5)
    ]
    first, second = (setting.attempt(factor.log_b01, t) for t in points)
    change = where(absolute(second) == INF, second, second - first)
    slowing = absolute(change) <= 1
    still = (absolute(change) <= _LEVEL_NOISE * absolute(second)) & slowing
    farthest = where(absolute(end) < INF, end, far * where(still, 1e12, 1e20))
    last = apply_where(slowing, NAN, Setting.attempt, setting, factor.log_b01, farthest)
    # A formula that has levelled off, and then gives an infinity or no value, has overflowed.
    last = where(still & negated(absolute(last) < INF) & (absolute(end) == INF), second, last)
    converged = absolute(last - second) <= absolute(change) / 100 + _LEVEL_NOISE * (
        1 + absolute(last)
    )
    known = converged | ((farthest == end) & (last == last))
    # Heavy tails give the limit 1, which is also the usual threshold: noise must not cross it.
    last = where(known & (absolute(last) < FLAT_LEVEL), 0.0, last)
    for nearer in (second, first):
        last = where(last == last, last, nearer)
    return apply_where(last != last, last, Setting.at, setting, factor.log_b01, piece.guess), known

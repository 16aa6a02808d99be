"""Root finding for many equations at once, over the whole range of doubles.

A root is bracketed by growing strides, and then narrowed by the method of Chandrupatla (1997),
Advances in Engineering Software 28(3), which mixes inverse quadratic interpolation and bisection.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from symcep.runtime.arrays import Batch, Mask
from symcep.runtime.batches import (
    INF,
    LARGEST,
    NAN,
    NO,
    Nested,
    anywhere,
    apply_where,
    blockwise,
    clamp,
    negated,
    rows_of,
    where,
    with_rows,
)
from symcep.runtime.extended import absolute

_SPACING = 2 * np.finfo(np.float64).eps
_SMALLEST = np.finfo(np.float64).tiny
_CLOSE = 1e-7
_NEGLIGIBLE_IN_X, _NEGLIGIBLE_IN_VALUE = 1e-14, 1e-12
_MOST_INTERPOLATIONS = 40
# Ends that differ this much in size are bisected on a log scale, wherever the search began.
_VAST = 1e6


class _Equation(NamedTuple):
    function: Callable[..., Batch]
    arguments: tuple[Any, ...]
    lower: Batch
    upper: Batch
    whole: bool
    tolerance: float


class _Bracket(NamedTuple):
    """Three points. In a bracket, the root lies between `near` and `far`; `old` is NaN at first."""

    near: Batch
    f_near: Batch
    far: Batch
    f_far: Batch
    old: Batch
    f_old: Batch


def find_root(
    function: Callable[..., Batch],
    lower: Batch,
    upper: Batch,
    guess: Batch,
    step: Batch,
    args: tuple[Any, ...] = (),
    *,
    whole: bool = False,
    tolerance: float = 0.0,
) -> Batch:
    """Solve `function(x, *args) = 0` for a function that increases from `lower` to `upper`.

    The search starts at `guess` with a first stride of `step`. Numbers are floats or flat arrays,
    and the limits may be infinite. With no root, the answer is the limit beyond which it would
    lie. If `whole`, it is the last integer at which the function is at most 0, or `lower - 1`.
    The search may stop at any point where the function is within `tolerance` of 0.
    """
    lower, upper, guess, step = map(np.float64, (lower, upper, guess, step))
    equation = _Equation(function, args, lower, upper, whole, tolerance)
    with np.errstate(all="ignore"):
        return blockwise(_solve, equation, guess, step)


def _solve(equation: _Equation, guess: Batch, step: Batch) -> Batch:
    value = equation.function(guess, *equation.arguments)
    upward = value <= 0
    direction = where(upward, 1.0, -1.0)
    end = where(upward, equation.upper, equation.lower)
    # Stopping just short of 0 leaves every bracket a geometric mean.
    last = clamp(end if equation.whole else end - direction * _SMALLEST, -LARGEST, LARGEST)
    start = _Bracket(NAN, NAN, guess, value, NAN, NAN)
    bracket = _repeat(_stride, start, equation, start, guess, direction, last, step, 2.0)

    undefined = bracket.f_far != bracket.f_far
    beyond = where(upward, end, end - 1) if equation.whole else end
    anchor = where(absolute(end) < INF, end, guess)
    width = absolute(bracket.far - bracket.near)
    # No relative precision can be had in a root that may be exactly 0.
    floor = where((bracket.near < 0) ^ (bracket.far < 0), clamp(width, 0.0, 1.0) * _SPACING**2, 0.0)
    found: Mask = ((bracket.f_far <= 0) ^ upward) & negated(undefined)
    state = (equation, bracket, anchor, floor)
    root: Batch = apply_where(found, where(undefined, NAN, beyond), _narrowed, *state)
    return root


def _narrowed(equation: _Equation, bracket: _Bracket, anchor: Batch, floor: Batch) -> Batch:
    unknown: Batch = NAN
    root: Batch = _repeat(_narrow, unknown, equation, bracket, anchor, floor, 0)
    return root


def _repeat(
    advance: Callable[..., tuple[Mask, Nested, tuple[Any, ...]]], blank: Nested, *state: object
) -> Nested:
    """Apply `advance`, which gives (done, answer, next state), to the problems not yet done."""
    done, answer, state = advance(*state)
    while not isinstance(done, np.ndarray):
        if done:
            return answer
        done, answer, state = advance(*state)
    answers, shape, rows = blank, done.shape, np.arange(done.size)
    while True:
        finished = np.flatnonzero(done)
        if finished.size:
            answers = with_rows(answers, shape, rows[finished], rows_of(answer, finished))
            left = np.flatnonzero(~done)
            if not left.size:
                return answers
            rows, state = rows[left], rows_of(state, left)
        done, answer, state = advance(*state)
        done = np.broadcast_to(done, rows.shape)


def _stride(
    equation: _Equation,
    seen: _Bracket,
    guess: Batch,
    direction: Batch,
    last: Batch,
    step: Batch,
    growth: float,
) -> tuple[Mask, _Bracket, tuple[Any, ...]]:
    """Go further from the guess, ever faster, closing in on a finite end geometrically."""
    room = absolute(last - guess)
    damping = 1 + step / room
    x = where(step < room, guess + direction * step / damping, last - direction * room / damping)
    x = where(x == x, x, last)
    if equation.whole:
        x = direction * np.ceil(direction * x)
    value = equation.function(x, *equation.arguments)
    bracket = _Bracket(seen.far, seen.f_far, x, value, seen.near, seen.f_near)
    done = ((value <= 0) ^ (seen.f_far <= 0)) | (x == last) | (value != value)
    faster = min(growth**1.5, 1e100)
    return done, bracket, (equation, bracket, guess, direction, last, step * (growth + 1), faster)


def _narrow(
    equation: _Equation, bracket: _Bracket, anchor: Batch, floor: Batch, count: int
) -> tuple[Mask, Batch, tuple[Any, ...]]:
    """One step of Chandrupatla's method, with geometric means while the bracket spans scales."""
    near, f_near, far, f_far, _, _ = bracket
    ascending = near < far
    low, high = where(ascending, near, far), where(ascending, far, near)
    nearer = absolute(f_near) < absolute(f_far)
    best, f_best = where(nearer, near, far), where(nearer, f_near, f_far)

    share, trusted = _interpolation(bracket)
    to_low, to_high = absolute(low - anchor), absolute(high - anchor)
    ratio = to_low / to_high
    wide = ((ratio > 16) | (ratio < 1 / 16)) & (to_low > 0) & (to_high > 0)
    inner, outer = (
        where(absolute(low) < absolute(high), low, high),
        where(absolute(low) < absolute(high), high, low),
    )
    vast = absolute(outer) > _VAST * (1 + absolute(inner))
    trusted = trusted & negated(wide | vast) if count < _MOST_INTERPOLATIONS else NO
    x = where(trusted, near + share * (far - near), low / 2 + high / 2)
    if anywhere(wide):
        x = where(wide, anchor + np.copysign(to_low**0.5 * to_high**0.5, x - anchor), x)
    if anywhere(vast):
        x = where(
            vast, np.copysign(absolute(outer) ** 0.5 * (1 + absolute(inner)) ** 0.5, outer), x
        )

    margin: Batch = _SPACING * absolute(best) + floor + _SPACING * _SMALLEST
    done: Mask
    if equation.whole:
        margin = where(margin > 1, margin, 1.0)
        done, answer = high - low < 2 * margin, low
        x = np.floor(x)
    else:
        settled = apply_where(
            trusted & (absolute(f_best) < _CLOSE), NO, _is_settled, equation, bracket, x
        )
        done = settled | (high - low <= 2 * margin) | (absolute(f_best) <= equation.tolerance)
        answer = where(settled, x, best)
    undefined = f_near != f_near
    done, answer = done | undefined, apply_where(undefined, answer, _root_or_nan, equation, near)

    x = clamp(x, low + margin, high - margin)
    value = apply_where(negated(done), NAN, equation.function, x, *equation.arguments)
    crossed = (value <= 0) ^ (f_near <= 0)
    kept = where(crossed, near, far), where(crossed, f_near, f_far)
    dropped = where(crossed, far, near), where(crossed, f_far, f_near)
    return done, answer, (equation, _Bracket(x, value, *kept, *dropped), anchor, floor, count + 1)


def _root_or_nan(equation: _Equation, x: Batch) -> Batch:
    """x, if the function has no value there only because it cancels to nothing at its root."""
    step = _NEGLIGIBLE_IN_VALUE * absolute(x)
    below, above = (equation.function(x + side * step, *equation.arguments) for side in (-1, 1))
    return where((below <= 0) & (above >= 0), x, NAN)


def _is_settled(equation: _Equation, bracket: _Bracket, x: Batch) -> Mask:
    """Whether x needs no check: its error is about the product of those of the points it came from.

    That must be negligible both in the function, which is a logarithm, and relative to x.
    """
    near, f_near, far, f_far, old, f_old = bracket
    room = clamp(clamp(absolute(x), 0, x - equation.lower), 0, equation.upper - x)
    in_x = (x - near) / room * (x - far) / room * where(old == old, (x - old) / room, 1.0)
    in_f = f_near * f_far * where(old == old, f_old, 1.0)
    return (absolute(in_x) < _NEGLIGIBLE_IN_X) & (absolute(in_f) < _NEGLIGIBLE_IN_VALUE)


def _interpolation(bracket: _Bracket) -> tuple[Batch, Mask]:
    """The root's share of the way from `near` to `far`, and whether to trust it.

    It comes from the inverse parabola through three points if that is monotone, or from the
    secant while there are only two.
    """
    near, f_near, far, f_far, old, f_old = bracket
    secant = f_near / (f_near - f_far)
    along, rise = (near - far) / (old - far), (f_near - f_far) / (f_old - f_far)
    bend = (old - near) / (far - near) * f_near / (f_old - f_near) * f_far / (f_old - f_far)
    parabola = secant * f_old / (f_old - f_far) + bend
    monotone = (rise * rise < along) & ((1 - rise) * (1 - rise) < 1 - along)
    first = (old != old) & (absolute(f_near - f_far) < INF)
    return where(first, secant, parabola), first | monotone

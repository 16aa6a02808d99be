"""The functions that the table of special functions names, where no method of Arb's serves."""

from collections.abc import Callable
from math import ceil

from flint import acb, arb, ctx

from symcep.precise.balls.reals import ball_precision, goal, hull, spend

# Beyond this, Arb's own incomplete gamma function is slow, or gives up.
_LARGE_SHAPE = 2000
_MOST_TERMS = 2**17
_MOST_EXTRA_BITS = 5000
_BEARABLE_LOSS = 16
_LONGEST_ODDS = 8
_FAR_OUT = 1000


def _polygamma(order: arb, x: arb) -> arb:
    return acb(x).polygamma(order).real if order.is_integer() and x > 0 else arb.nan()


def _normal_tail(x: arb, upper: bool) -> arb:
    scaled = (x if upper else -x) / arb(2).sqrt()
    if scaled > _FAR_OUT:
        # Here Arb's bound on the slope is far too crude.
        return hull(scaled.lower().erfc(), scaled.upper().erfc()) / 2
    return scaled.erfc() / 2


def _student_tail(df: arb, x: arb, upper: bool) -> arb:
    x = x if upper else -x
    outside = _beta_tail(arb(0.5), df / 2, x * x / df, True) / 2
    return outside if x > 0 else 1 - outside if x <= 0 else hull(outside, 1 - outside)


def _gamma_tail(a: arb, x: arb, upper: bool) -> arb:
    return _monotone(_gamma_tail_at, upper, a, x)


def _beta_tail(a: arb, b: arb, odds: arb, upper: bool) -> arb:
    return _monotone(_beta_tail_at, upper, a, b, odds)


def _monotone(tail: Callable[..., arb], upper: bool, a: arb, *rest: arb) -> arb:
    """A tail whose c.d.f. falls with its first argument and rises with the others.

    If it loses digits, the balls' two extreme corners bound it. Those are exact numbers, so more
    precision makes up for any cancellation.
    """
    *shapes, x = rest
    if not (all(shape > 0 for shape in (a, *shapes)) and x.is_finite()):
        return arb.nan()
    wanted = min(goal(), x.rel_accuracy_bits()) - _BEARABLE_LOSS
    if wanted > 0 and x > 0 and (found := tail(a, *rest, upper)).rel_accuracy_bits() > wanted:
        return found

    def at_corner(*corner: arb) -> arb:
        value, bits = arb(int(upper)), ctx.prec
        for extra in (0, bits, 4 * bits, _MOST_EXTRA_BITS) if corner[-1] > 0 else ():
            with ball_precision(goal(), bits + extra - goal()):
                value = tail(*corner, upper)
            spend(extra / 8)
            if value.rel_accuracy_bits() > goal() or value < arb(2) ** -_MOST_EXTRA_BITS:
                break
        return value

    least = at_corner(a.upper(), *(ball.lower() for ball in rest))
    return hull(least, at_corner(a.lower(), *(ball.upper() for ball in rest)))


def _gamma_tail_at(a: arb, x: arb, upper: bool) -> arb:
    if upper and a < _LARGE_SHAPE and x > a:
        return x.gamma_upper(a, regularized=1)
    return _by_series(a, (a * x.log() - x - a.lgamma()).exp(), [], x, upper)


def _beta_tail_at(a: arb, b: arb, odds: arb, upper: bool) -> arb:
    # The smaller tail's series has no hump, but any series crawls as its argument nears 1.
    if odds > _LONGEST_ODDS or (odds * b > a and odds * _LONGEST_ODDS > 1):
        a, b, odds, upper = b, a, 1 / odds, not upper
    log_front = a * odds.log() - (a + b) * odds.log1p()
    front = (log_front + (a + b).lgamma() - a.lgamma() - b.lgamma()).exp()
    return _by_series(a, front, [a + b], odds / (1 + odds), upper)


def _by_series(a: arb, front: arb, above: list[arb], x: arb, upper: bool) -> arb:
    """The c.d.f. is front/a times the series pFq(*above, 1; a + 1; x) [DLMF 8.7.1, 8.17.8].

    `front` is the density of the variable's logarithm, which is log-concave. That bounds a far
    upper tail, where the series would be long.
    """
    reach = x * above[0] if above else x
    if reach > a and (bound := front / (reach - a)) < arb(2) ** -ctx.prec:
        return hull(0, bound) if upper else 1 - hull(0, bound)
    # Arb's own choice of a method is erratic at large shapes. It bounds the rest of a plain sum.
    decay = -float((reach / (a + 1)).max(x if above else arb(0)).log().mid())
    terms = 16 + ceil(min(ctx.prec * 0.7 / max(decay, 0.01), 2 * ctx.prec))
    noise = min(ctx.prec, x.rel_accuracy_bits(), a.rel_accuracy_bits())
    while True:
        series = acb(x).hypgeom([*above, 1], [a + 1], n=terms).real
        spend(terms / 2)
        if terms >= _MOST_TERMS or series.rel_accuracy_bits() > noise - 2 * _BEARABLE_LOSS:
            return 1 - series * front / a if upper else series * front / a
        terms *= 2


FUNCTIONS: dict[str, Callable[..., arb]] = {
    function.__name__[1:]: function
    for function in (_polygamma, _normal_tail, _student_tail, _gamma_tail, _beta_tail)
}

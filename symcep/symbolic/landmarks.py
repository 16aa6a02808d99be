"""Where the mass of an integrand may lie: hints that let quadrature find narrow peaks."""

from collections.abc import Iterable
from functools import lru_cache

from sympy import Add, Expr, Mul, Symbol, count_ops, exp, log

from symcep.symbolic.algebra import coefficients, factored, holds, zeros
from symcep.symbolic.facts import Facts
from symcep.symbolic.logform import split
from symcep.symbolic.nodes import LogGamma, LogMass
from symcep.symbolic.record import Variable

_LONGEST, _MOST_SYMBOLS = 60, 6


def landmarks(factors: Iterable[Expr], over: Variable, facts: Facts) -> tuple[Expr, ...]:
    """The peak of each factor, and the cliff of each probability in it."""
    x = over.symbol
    found: list[Expr] = []
    for factor in (factor for factor in factors if holds(factor, x)):
        logs, smooth = split(factor)
        for node, times in logs.items():
            if isinstance(node, LogMass):
                found += _cliffs(node.args[0], over)
            elif isinstance(node, LogGamma) and coefficients(node.args[0], x, 1):
                # Stirling's formula is near enough for a hint.
                smooth += times * node.args[0] * (log(node.args[0]) - 1)
            elif len(node.free_symbols) > _MOST_SYMBOLS:
                # It would leave no peak with a short formula, where the other terms have one.
                continue
            elif not holds(node, x) or isinstance(node, log):
                smooth += times * node
        if holds(smooth, x):
            found += _peaks(smooth.as_independent(x, as_Add=True)[1], over, facts)
    inside = (
        facts.tidy(point) if point.is_rational_function() else point
        for point in found
        if count_ops(point) <= _LONGEST and not point.is_infinite and point.is_real is not False
    )
    return tuple(dict.fromkeys(point for point in inside if _may_be_inside(point, over, facts)))


def _peaks(weight: Expr, over: Variable, facts: Facts) -> list[Expr]:
    x = over.symbol
    slope = _slope(weight, x)
    peaks = [point for point in zeros(slope, x) if _may_be_inside(point, over, facts)]
    if over.discrete or any(_is_inside(point, over, facts) for point in peaks):
        return peaks
    # A factor with no peak of its own has one on a logarithmic scale, which shows its extent.
    ends = (end for end in (over.lower, over.upper) if end.is_number and end.is_finite)
    extents = zeros(slope + Add(*(1 / (x - end) for end in ends)), x)
    return peaks + [point for point in extents if not peaks or point.is_rational_function()]


@lru_cache(maxsize=1024)
def _slope(weight: Expr, x: Symbol) -> Expr:
    """A formula that is 0 where the weight's slope is, and if possible free of logarithms."""
    slope = weight.diff(x)
    logs, rest = split(slope)
    whole = all(isinstance(node, log) and times.is_Integer for node, times in logs.items())
    if logs and whole and not holds(rest := factored(rest), x):
        return exp(rest) * Mul(*(node.args[0] ** times for node, times in logs.items())) - 1
    return slope


def _cliffs(mass: Expr, over: Variable) -> list[Expr]:
    x = over.symbol
    # A limit that only stretches never crosses the middle, and falls off where its size is 1.
    return [
        point
        for end in (mass.lower, mass.upper)
        if holds(end, x)
        for point in zeros(end - mass.middle, x) or zeros(end**2 - 1, x)
    ]


def _margins(point: Expr, over: Variable, facts: Facts) -> list[int | None]:
    if count_ops(point) > _LONGEST:
        return [None]
    ends = ((1, over.lower), (-1, over.upper))
    return [facts.sign(side * (point - end)) for side, end in ends if not end.is_infinite]


def _may_be_inside(point: Expr, over: Variable, facts: Facts) -> bool:
    return all(sign in (1, None) for sign in _margins(point, over, facts))


def _is_inside(point: Expr, over: Variable, facts: Facts) -> bool:
    return all(sign == 1 for sign in _margins(point, over, facts))

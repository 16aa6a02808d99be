"""Changes of variable that give every integral the real line and every sum the start 0.

Under each map a power singularity at an end, or a power tail, becomes an exponential tail, and
the distance to a finite end is found without a subtraction.
"""

from dataclasses import dataclass

from sympy import (
    Abs,
    Add,
    Expr,
    Max,
    Min,
    Pow,
    S,
    Symbol,
    asinh,
    cos,
    cosh,
    exp,
    expand,
    log,
    oo,
    sin,
    sinh,
)

from symcep.emit.numpy.stable.logs import log_of_product, separated
from symcep.emit.numpy.stable.nodes import (
    LANDMARK,
    InnerFormula,
    Log1p,
    LogChiNormal,
    LogInterval,
    LogRatio,
)
from symcep.emit.numpy.stable.peaks import gamma_kernel
from symcep.symbolic.algebra import coefficients, factored, holds
from symcep.symbolic.nodes import Bound, LogAddExp, LogMass


@dataclass(frozen=True)
class ChangeOfVariable:
    """The old variable in terms of a new one, u.

    Attributes:
        stand_in: The symbol in `point` and `log_slope`: u itself, or one that keeps exp(u) or
            sinh(u) out of sight of the algebra.
        restore: What then puts u in its place.
        ends: The finite ends of the old range.
        inverse: Where a landmark, as a value of the old variable, lies in u.
        peak: A further landmark, in the old variable.
    """

    variable: Symbol
    stand_in: Symbol
    point: Expr
    log_slope: Expr
    restore: dict[Expr, Expr]
    ends: tuple[Expr, ...]
    inverse: Expr
    peak: tuple[Expr, ...] = ()


def change_of_variable(node: Bound, depth: int) -> ChangeOfVariable:
    """The map for the node's range. `depth` keeps the variables of nested nodes apart."""
    lower, upper, old = node.lower, node.upper, LANDMARK
    u = Symbol(f"~u{depth}", real=True)
    ends = tuple(end for end in (lower, upper) if not end.is_infinite)
    side = 1 if upper is oo else -1
    if node.discrete:
        # Indices are exact only near the start, and a plain number is a likelier place for mass.
        upward = not lower.is_infinite and (upper is oo or lower.is_number or not upper.is_number)
        u, (start, side) = Symbol(u.name, integer=True), (lower, 1) if upward else (upper, -1)
        return ChangeOfVariable(u, u, start + side * u, S.Zero, {}, (), side * (old - start))
    if not ends:
        x, slope = Symbol(f"~x{depth}", real=True), Symbol(f"~slope{depth}", real=True)
        restore = {x: sinh(u), slope: log(cosh(u))}
        return ChangeOfVariable(u, x, x, slope, restore, (), asinh(old))
    r = Symbol(f"~r{depth}", positive=True)
    restore = {log(r): u, r: exp(u)}
    kernel = gamma_kernel(*separated(node.log_weight), node.variable) if ends == (0,) else None
    if kernel and kernel.base == node.variable:
        # Doubles are dense enough near u = 0 for the narrowest peak.
        peak, inverse = kernel.peak, _log_distance(old / kernel.peak)
        return ChangeOfVariable(u, r, peak * r, log(peak) + log(r), restore, ends, inverse, (peak,))
    if len(ends) == 1:
        inverse = _log_distance(side * (old - ends[0]))
        return ChangeOfVariable(u, r, ends[0] + side * r, log(r), restore, ends, inverse)
    log_slope = log(upper - lower) + log(r) - 2 * log(1 + r)
    inverse = _log_distance((old - lower) / (upper - old))
    return ChangeOfVariable(u, r, (lower + upper * r) / (1 + r), log_slope, restore, ends, inverse)


def in_odds(node: Bound) -> Bound:
    """An outer integral over part of a bounded support, in the odds of that support.

    An inner formula gets its argument as a double, which would lose the distance to an end.
    """
    x, (logs, _) = node.variable, separated(node.log_weight)
    if node.discrete or not any(holds(inner, x) for inner in node.log_weight.atoms(Bound)):
        return node
    lines = (coefficients(term.args[0], x, 1) for term in logs if isinstance(term, log))
    roots = {
        (bool(line[1] > 0), -line[0] / line[1])
        for line in lines
        if line and line[1].is_Number and line[1] != 0 and line[0].is_Number
    }
    if sorted(rising for rising, _ in roots) != [False, True]:
        return node
    (_, high), (_, low) = sorted(roots)
    w = Symbol(f"odds_{x.name}", positive=True)

    def moved(part: Expr) -> Expr:
        if not holds(part, x) or part == x:
            return part.xreplace({x: (low + high * w) / (1 + w)})
        arguments = [moved(argument) for argument in part.args]
        plain = isinstance(part, log) or (part.is_Pow and part.exp.is_negative)
        if plain and part.args[0].is_polynomial(x):
            arguments[0] = factored(arguments[0])
        return log_of_product(arguments[0]) if isinstance(part, log) else part.func(*arguments)

    def odds(point: Expr) -> Expr:
        return oo if point == high else Abs((point - low) / (high - point))

    *values, weight = map(moved, node.args[:-4])
    weight += log(high - low) - 2 * log(1 + w)
    landmarks = [odds(landmark) for landmark in node.landmarks if landmark != high]
    made: Bound = node.func(*values, weight, w, odds(node.lower), odds(node.upper), landmarks)
    return made


def _log_distance(distance: Expr) -> Expr:
    """A landmark beyond an end still shows the scale on which the weight changes near that end."""
    return log(Abs(distance, evaluate=False), evaluate=False)


def mapped_landmark(inverse: Expr, landmark: Expr) -> Expr:
    """A `ChangeOfVariable.inverse` at one landmark."""
    if not isinstance(inverse, log):
        return inverse.xreplace({LANDMARK: landmark})
    distance = inverse.args[0].args[0].xreplace({LANDMARK: landmark})
    return log(distance) if distance.is_nonnegative else _log_distance(distance)


def substituted(formula: Expr, x: Symbol, change: ChangeOfVariable) -> Expr:
    """The formula in the new variable, with each sum that vanishes at an end as a product."""
    if not holds(formula, x):
        return formula
    if isinstance(formula, InnerFormula):
        return formula.func(*formula.args[:2], substituted(formula.args[2], x, change))
    if formula.is_Add and formula.is_rational_function(x) and not formula.has(Bound, InnerFormula):
        for end in change.ends:
            if factored(formula.xreplace({x: end})) == 0:
                return factored(formula.xreplace({x: change.point}))
    if isinstance(formula, log) and (wave := _log_sinusoid(formula.args[0], x, change)) is not None:
        return wave
    if formula == x:
        return change.point
    arguments = [substituted(argument, x, change) for argument in formula.args]
    if isinstance(formula, log) or (formula.is_Pow and formula.exp.is_negative):
        arguments[0] = _between_its_ends(formula.args[0], x, change) or arguments[0]
    if isinstance(formula, log):
        return log_of_product(arguments[0]) if not arguments[0].is_Add else log(arguments[0])
    return formula.func(*arguments)


def substituted_weight(weight: Expr, x: Symbol, change: ChangeOfVariable, variable: Symbol) -> Expr:
    """`substituted`, with a line such as (x − t)/s measured from an end that moves with t.

    Its two terms would otherwise cancel, and bury the weight's shape in rounding at a large t.
    """
    if not any(holds(end, variable) for end in change.ends):
        return substituted(weight, x, change)
    logs, rest = separated(weight)
    line = Add(*(term for term in Add.make_args(rest) if term.is_polynomial(x)))
    level, slope = coefficients(line, x, 1) or (S.Zero, S.Zero)
    for end in change.ends if holds(level, variable) else ():
        choices = end.args if isinstance(end, Max | Min) else (end,)
        for place in choices:
            if not holds(constant := expand(level + slope * place), variable):
                beyond = end.func(*(c - place for c in choices)) if choices[1:] else S.Zero
                others = Add(*(times * node for node, times in logs.items()), rest - line)
                moved = slope * beyond + slope * factored(change.point - end)
                return substituted(others, x, change) + constant + moved
    return substituted(weight, x, change)


def _between_its_ends(line: Expr, x: Symbol, change: ChangeOfVariable) -> Expr | None:
    """A line such as 1 − t·x as a mean of its values at the ends, which may be nearly 0."""
    found = coefficients(line, x, 1) if len(change.ends) == 2 and line.is_polynomial(x) else None
    if not (found and found[1].free_symbols and found[0] != 0) or line.has(Bound, InnerFormula):
        return None
    if not all(end.is_number for end in change.ends):
        return None
    first, last = (factored(line.xreplace({x: end})) for end in change.ends)
    return (first + last * change.stand_in) / (1 + change.stand_in)


def _log_sinusoid(height: Expr, x: Symbol, change: ChangeOfVariable) -> Expr | None:
    """log of a sine or cosine, or of 1 ± one, by the angle from the nearest end where it is 0."""
    if isinstance(height, Abs) or (height.is_Pow and height.exp.is_even):
        inner = _log_sinusoid(height.args[0], x, change)
        return None if inner is None else inner * height.as_base_exp()[1]
    level, wave = height.as_coeff_Add()
    size, wave = wave.as_coeff_Mul()
    if not isinstance(wave, sin | cos) or abs(level) not in (0, abs(size)):
        return None
    angle = wave.args[0]
    zeros = [end for end in change.ends if height.xreplace({x: end}) == 0]
    if not zeros or not angle.is_polynomial(x):
        return None
    gaps = (factored(angle.xreplace({x: change.point}) - angle.xreplace({x: end})) for end in zeros)
    gap = Min(*(Abs(gap, evaluate=False) for gap in gaps), evaluate=False)
    if level == 0:
        return log(abs(size)) + log(Abs(sin(gap), evaluate=False))
    return log(2 * level) + 2 * log(Abs(sin(gap / 2), evaluate=False))


def has_narrow_features(node: Bound) -> bool:
    """Whether a mapped integrand may have a narrow peak or cliff on a broad base.

    The log of a sum of positive multiples of exp(u) and 1 cannot change within much less than 1.
    """
    u = node.variable
    parts = [
        part for part in node.log_weight.atoms(log, Log1p, LogRatio, LogAddExp) if holds(part, u)
    ]
    residuals = (
        size for part in parts if part != log(cosh(u)) for size in part.atoms(Pow, Abs, sinh)
    )
    return not node.discrete and (
        node.log_weight.has(LogMass, LogInterval, LogChiNormal)
        or any(isinstance(part, LogAddExp) for part in parts)
        or any(holds(r, u) and (not r.is_Pow or not r.base.is_positive) for r in residuals)
    )

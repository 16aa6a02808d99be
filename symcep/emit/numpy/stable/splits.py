"""Cutting a range into parts, where one map to the real line would hide a peak.

The maps of `ranges` resolve any detail at a finite end of a range, but elsewhere only what
is wider than the spacing of doubles.
"""

from dataclasses import dataclass

from sympy import (
    Abs,
    Add,
    Basic,
    Expr,
    Max,
    Min,
    Pow,
    S,
    Symbol,
    default_sort_key,
    exp,
    expand,
    log,
    oo,
)

from symcep.emit.numpy.stable.logs import separated
from symcep.emit.numpy.stable.nodes import ExactInnerFormula, InnerFormula, LogPoisson
from symcep.emit.numpy.stable.peaks import gamma_kernel
from symcep.symbolic.algebra import coefficients, completed_square, factored, holds
from symcep.symbolic.logform import split
from symcep.symbolic.nodes import Average, Bound, LogAddExp, LogIntegral, LogSum, Special

# A peak this many widths from 0 gets a cut of its own.
_FAR = 1000


@dataclass(frozen=True)
class Cut:
    """A node cut at a distant peak.

    Attributes:
        wanted: Where the peak is distant, and inside the range.
        is_normal: Whether the peak is a normal one. Quadrature cannot overlook that, so the
            cut is needed only where the whole fails.
    """

    parts: Expr
    wanted: Basic
    is_normal: bool


def with_range(node: Bound, lower: Expr, upper: Expr) -> Bound:
    made: Bound = node.func(*node.args[:-3], lower, upper, node.landmarks)
    return made


def with_weight(node: Bound, weight: Expr) -> Bound:
    made: Bound = node.func(*node.args[:-5], weight, *node.args[-4:])
    return made


def joined(parts: list[Bound]) -> Expr:
    """The whole, from the nodes for the parts of its range."""
    if not isinstance(parts[0], Average):
        return LogAddExp(*parts)
    totals = [(LogSum if part.discrete else LogIntegral)(*part.args[-5:]) for part in parts]
    shares = (exp(total - LogAddExp(*totals)) for total in totals)
    return Add(*(part * share for part, share in zip(parts, shares, strict=True)))


def split_at_zero(node: Bound, variable: Symbol) -> Expr | None:
    """A sum over all integers, which has no first term; or a c.d.f. far beyond its mass."""
    lower, upper = node.lower, node.upper
    if node.discrete and (lower, upper) == (-oo, oo):
        ranges = [(-oo, -1), (0, oo)]
    elif node.discrete:
        return None
    elif lower is -oo and holds(upper, variable) and not upper.is_nonpositive:
        ranges = [(-oo, Min(upper, 0)), (0, Max(upper, 0))]
    elif upper is oo and holds(lower, variable) and not lower.is_nonnegative:
        ranges = [(Min(lower, 0), 0), (Max(lower, 0), oo)]
    else:
        return None
    return joined([with_range(node, *ends) for ends in ranges])


def split_at_pole(node: Bound) -> Expr | None:
    """The node cut where its log weight falls to −∞ as −1/x² does, with a peak on either side.

    So too where a special function's argument touches 0, at which it may have a cusp or a pole.
    """
    x, powers = node.variable, split(node.log_weight)[1].atoms(Pow)
    bases = [power.base for power in powers if power.exp.is_negative and holds(power.base, x)]
    special = (f for f in node.log_weight.atoms(Special) if f.row.runtime is None)
    touching = (f.args[-1].as_independent(x, as_Add=False)[1] for f in special)
    bases += [square.base for square in touching if square.is_Pow and square.exp.is_even]
    for base in [] if node.discrete else sorted(bases, key=default_sort_key):
        line = coefficients(base, x, 1) if base.is_polynomial(x) else None
        if line and line[1] != 0:
            pole = factored(-line[0] / line[1])
            ranges = [(node.lower, pole), (pole, node.upper)]
            if all((upper - lower).is_extended_positive for lower, upper in ranges):
                return joined([with_range(node, *ends) for ends in ranges])
    return None


def split_at_location(node: Bound, variable: Symbol) -> Cut | None:
    """The node cut at a peak whose place grows with the variable.

    The likelihood of a location keeps its width however far out the statistic lies.
    """
    x, lower, upper = node.variable, node.lower, node.upper
    located = None if node.discrete or node.log_weight.has(Bound) else _location(node, variable)
    if located is None or not (lower.is_infinite or upper.is_infinite):
        return None
    weight, centre, distance, normal = located
    # A constant that grows with the variable would bury the weight's shape in rounding.
    constant, varying = weight.as_independent(x, as_Add=True)
    if isinstance(node, Average):
        constant, weight = S.Zero, varying
    elif normal:
        constant = S.Zero
    else:
        weight = varying
    node = with_weight(node, weight)
    if lower.is_infinite and upper.is_infinite:
        # In units of the centre, the cuts are at 0 and 1 whatever its sign.
        ratio = Symbol(f"{x.name} over its peak", real=True)
        formulas = [formula.xreplace({x: centre * ratio}) for formula in node.args[:-4]]
        formulas[-1] += log(Abs(centre))
        near = [1 + side / distance for side in (-1, 1)]
        landmarks = [*(landmark / centre for landmark in node.landmarks), *near]
        node = node.func(*formulas, ratio, lower, upper, landmarks)
        ranges = [(-oo, 0), (0, 1), (1, oo)]
        whole = constant + joined([with_range(node, *ends) for ends in ranges])
        return Cut(whole, distance > _FAR, normal)
    gap = centre - lower if upper is oo else upper - centre
    if gap.is_nonpositive:
        return None
    near = [centre + side * centre / distance for side in (-1, 1)]
    node = node.func(*node.args[:-1], [*node.landmarks, *near])
    parts = [with_range(node, lower, centre), with_range(node, centre, upper)]
    return Cut(constant + joined(parts), (distance > _FAR) & (gap > 0), normal)


def _location(node: Bound, variable: Symbol) -> tuple[Expr, Expr, Expr, bool] | None:
    """(the weight with the peak's residual in sight, its centre, that in widths, if normal)."""
    x, weight = node.variable, node.log_weight
    logs, rest = split(weight)
    plain = Add(*(term for term in Add.make_args(rest) if term.is_polynomial(x)))
    square = completed_square(plain, x)
    if square and holds(square[1], variable):
        times, centre, constant = square
        others = Add(*(c * term for term, c in logs.items()), rest - plain)
        return (
            others + times * (x - centre) ** 2 + constant,
            centre,
            Abs(centre * Abs(times) ** S.Half),
            True,
        )
    sizes = [p for p in weight.atoms(Pow, Abs) if isinstance(p, Abs) or p.exp.is_even]
    for size in sorted(sizes, key=default_sort_key):
        line = coefficients(size.args[0], x, 1)
        if line and line[1] != 0 and holds(line[0], variable):
            return weight, factored(-line[0] / line[1]), Abs(line[0]), False
    for term, times in logs.items():
        if isinstance(term, LogAddExp) and len(term.args) == 2:
            residual = term.args[0] - term.args[1]
            line = coefficients(residual, x, 1)
            if line and line[1] != 0 and holds(line[0], variable):
                # A logistic kernel in r. Its linear term is log(1 + eʳ) − log(1 + e⁻ʳ).
                plain = expand(rest + times * term.args[1])
                slope = factored(plain.coeff(x) / line[1])
                others = Add(*(c * other for other, c in logs.items() if other != term))
                kernel = (times + slope) * LogAddExp(0, residual) - slope * LogAddExp(0, -residual)
                weight = others + expand(plain - slope * residual) + kernel
                return weight, factored(-line[0] / line[1]), Abs(line[0]), False
    return None


def with_inner_kept_whole(node: Bound, variable: Symbol) -> Bound:
    """The node with an integral inside its weight set apart as a formula, to be fitted once."""
    x = node.variable
    logs, rest = split(node.log_weight)
    terms = [*(times * term for term, times in logs.items()), *Add.make_args(rest)]
    inner = Add(*(term for term in terms if any(holds(b, x) for b in term.atoms(Bound))))
    if inner == 0:
        return node
    anchors = [landmark for landmark in node.landmarks if not holds(landmark, variable)]
    centred = inner.has(LogPoisson)
    if holds(inner, variable) or not holds(node.log_weight, variable) or not (anchors or centred):
        # A prior that shares nothing with the rest stays outside, to be written about its peak.
        shared = inner.free_symbols - {x} | {variable}
        prior = Add(*(term for term in terms if not term.has(Bound) and not holds(term, *shared)))
        if not gamma_kernel(*separated(prior), x):
            return with_weight(node, InnerFormula(node.log_weight, x, x))
        return with_weight(node, prior + InnerFormula(Add(*terms) - prior, x, x))
    # The inner formula is the same for all values of the variable. Taken from its value at a
    # landmark, it has less to cancel against the terms that do hold the variable. A sum about
    # its mode is small as it is.
    anchor = S.Zero if centred else inner.xreplace({x: anchors[0]})
    constant = Add(*(term for term in terms if not holds(term, x)), anchor)
    others = Add(*(term for term in terms if holds(term, x))) - inner
    parts = ExactInnerFormula(inner - anchor, x, x), ExactInnerFormula(constant, variable, variable)
    return with_weight(node, Add(*parts, others))

"""The integral over the χ² variable behind a noncentral t, as one special function.

∫ V^(df/2 − 1)·exp(−(√V − centre)²/2) dV, with a normal factor that stands beside it, is a multiple
of the density of slope·χ + Z. The runtime gives that in the time of a few of the integral's nodes.
"""

from sympy import Add, Basic, Expr, Mul, Piecewise, S, count_ops, log, oo, pi, sqrt

from symcep.emit.numpy.stable.nodes import LogChiNormal
from symcep.symbolic.algebra import coefficients, factored, holds
from symcep.symbolic.integration.rewrites import chi_kernel
from symcep.symbolic.logform import collected, log_gamma, separate, split
from symcep.symbolic.nodes import LogAddExp, LogIntegral


def with_chi_normals(formula: Basic) -> Basic:
    """The formula with each such integral replaced.

    The function's normalising constant may be huge, so it is carried out of the integrals and sums
    around it, to where it cancels.
    """
    if not any(chi_kernel(node.log_weight, node.variable) for node in formula.atoms(LogIntegral)):
        return formula
    if isinstance(formula, Piecewise):
        return Piecewise(*((with_chi_normals(v), case) for v, case in formula.args), evaluate=False)
    logs, rest = split(formula)
    if not logs:
        return formula.func(*map(with_chi_normals, formula.args))
    terms = []
    for node, times in logs.items():
        if (closed := _closed(node, rest / times)) is not None:
            node, taken = closed
            rest -= times * taken
        else:
            node = _within(node)
        terms.append(times * node)
    return collected(Add(*terms, with_chi_normals(rest)))


def _within(node: Expr) -> Expr:
    """The node with the integrals inside it replaced."""
    parts = tuple(
        map(with_chi_normals, node.args[:1] if isinstance(node, LogIntegral) else node.args)
    )
    if parts == node.args[: len(parts)]:
        return node
    if isinstance(node, LogIntegral):
        constant, weight = separate(parts[0], node.variable)
        return constant + node.func(
            weight, *node.args[1:-1], [*node.landmarks, *_peaks(node, weight)]
        )
    if not isinstance(node, LogAddExp):
        return node.func(*parts)
    first, *others = (split(part)[0] for part in parts)
    shared = S.Zero
    for term, times in first.items():
        if all(term in other and (other[term] - times).is_number for other in others):
            shared += times * term
    return shared + LogAddExp(*(collected(part - shared) for part in parts))


def _peaks(node: LogIntegral, weight: Expr) -> list[Expr]:
    """Where each density is highest, as a value of the node's variable."""
    found = []
    for density in sorted(weight.atoms(LogChiNormal), key=str):
        df, slope, x = density.args
        line = coefficients(x, node.variable, 1)
        if line and line[1] != 0 and not holds(slope, node.variable):
            found.append((slope * sqrt(df) - line[0]) / line[1])
    return found


def _closed(node: Expr, beside: Expr) -> tuple[Expr, Expr] | None:
    """(the node plus a term of what is beside it, that term), in the special function."""
    whole = type(node) is LogIntegral and (node.lower, node.upper) == (0, oo)
    if not (whole and (kernel := chi_kernel(node.log_weight, node.variable))):
        return None
    df, centre, constant = kernel
    candidates = [
        (found, term, side is beside)
        for side in (split(constant)[1], beside)
        for term in Add.make_args(side)
        if term != 0 and (found := _slope_and_point(centre, term))
    ]
    if not candidates:
        return None
    (slope, x), term, outside = min(candidates, key=lambda candidate: count_ops(candidate[0][0]))
    scale = (df * (log(1 + slope**2) + log(2)) + log(2) + log(pi)) / 2 + log_gamma(df / 2)
    closed = constant + scale + LogChiNormal(df, slope, x)
    return (closed, term) if outside else (closed - term, S.Zero)


def _slope_and_point(centre: Expr, exponent: Expr) -> tuple[Expr, Expr] | None:
    """Those for which (slope·r − x)² + r² is (r·√(1 + slope²) − centre)² − 2·exponent."""
    slope, x = map(_root, (-(centre**2) / (2 * exponent), centre**2 - 2 * exponent))
    if slope is None or x is None or not slope.as_numer_denom()[1].is_positive:
        return None
    share = factored(centre / (slope * x))
    return (slope, x) if share.is_positive else (slope, -x) if share.is_negative else None


def _root(square: Expr) -> Expr | None:
    """A square root, of either sign, if each factor is positive or a square."""
    powers = [factor.as_base_exp() for factor in Mul.make_args(factored(square))]
    real = all(base.is_positive or power.is_even for base, power in powers)
    return Mul(*(base ** (power / 2) for base, power in powers)) if real else None

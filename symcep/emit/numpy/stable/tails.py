"""Forms for the far tails, where huge terms cancel exactly and leave a moderate remainder."""

from sympy import (
    Add,
    And,
    Basic,
    Expr,
    Mul,
    Piecewise,
    S,
    Symbol,
    Tuple,
    count_ops,
    exp,
    expand,
    log,
    oo,
)

from symcep.emit.numpy.stable.logs import (
    Logs,
    combined,
    log_of_product,
    separated,
    single_log,
    without_fractions,
)
from symcep.emit.numpy.stable.nodes import Expm1, Log1p, LogMills
from symcep.symbolic.algebra import coefficients, factored, holds
from symcep.symbolic.display import exponential
from symcep.symbolic.logform import log_mass, split
from symcep.symbolic.nodes import (
    Bound,
    GammaMass,
    LogAddExp,
    LogDiffExp,
    LogGamma,
    LogMass,
    Mass,
    NormalMass,
)
from symcep.symbolic.products import has_high_powers


def with_mills_ratios(logs: Logs, rest: Expr, variable: Expr) -> tuple[Logs, Expr]:
    """Write a tail as density × Mills' ratio where that density then cancels other terms.

    Far out, −w²/2 − log Φ(w) is a difference of huge numbers, but Mills' ratio is about 1/|w|.
    """

    def size(logs: Logs, rest: Expr) -> int:
        terms = [*(times * node for node, times in logs.items()), *Add.make_args(rest)]
        return sum(holds(term, variable) for term in terms)

    for node, times in list(logs.items()):
        if not (isinstance(node, LogMass) and holds(node, variable) and times.is_Integer):
            continue
        mass: Mass = node.args[0]
        ends = [end for end in (mass.lower, mass.upper) if end not in (mass.start, S.Infinity)]
        if len(ends) != 1:
            continue
        density = mass.log_density(ends[0]).replace(log, lambda x: log(factored(x)))
        density = density.replace(LogGamma, lambda x: LogGamma(expand(x)))
        others = without_fractions({other: c for other, c in logs.items() if other != node})
        new_logs, new_rest = separated(others + times * density)
        new_rest += rest
        line = coefficients(new_rest, variable, 1)
        if line:
            new_rest = min(factored(line[0]), line[0], key=count_ops) + factored(line[1]) * variable
        straightened = line and not coefficients(rest, variable, 1)
        if size(new_logs, new_rest) + (0 if straightened else 1) < size(logs, rest):
            logs, rest = new_logs, new_rest + times * LogMills(mass)
    return logs, rest


def interval_as_tail(logs: Logs, rest: Expr, variable: Symbol) -> list[tuple[Expr, Basic]]:
    """Cases (the sum, where) in which an interval is so far out that it holds all of its tail.

    What lies beyond it is below exp(−40) of the tail, and a tail has a Mills' ratio.
    """
    for node, times in logs.items():
        mass = node.args[0]
        if not (isinstance(node, LogMass) and holds(node, variable)):
            continue
        lower, upper = mass.lower, mass.upper
        if lower == mass.start or upper is oo or not isinstance(mass, NormalMass | GammaMass):
            continue
        width = factored(upper - lower)
        if isinstance(mass, NormalMass):
            cases = [((lower, oo), lower * width > 40), ((-oo, upper), upper * width < -40)]
        else:
            cases = [((lower, oo), (lower > 10 * mass.shapes[0]) & (width > 45))]
        others = Add(*(c * other for other, c in logs.items() if other != node), rest)
        return [
            (others + times * log_mass(mass.func(*mass.shapes, *ends)), case & (width > 0))
            for ends, case in cases
        ]
    return []


def tails_that_cancel(logs: Logs, rest: Expr, variable: Symbol) -> list[tuple[Expr, Basic]]:
    """The case (the sum, where) in which normal tails are far out, if their squares cancel."""
    tails = {
        node: node.args[0]
        for node in logs
        if isinstance(node, LogMass) and isinstance(node.args[0], NormalMass)
        if node.args[0].lower is -oo and holds(node, variable)
    }
    slopes = [mass.upper.diff(variable) for mass in tails.values()]
    if not tails or not all((slope / slopes[0]).is_positive for slope in slopes):
        return []
    if tails.keys() - with_mills_ratios(logs, combined(rest, variable), variable)[0].keys():
        return []
    squares = [expand(-logs[node] * mass.upper**2 / 2) for node, mass in tails.items()]
    parts = [term for part in (expand(rest), *squares) for term in Add.make_args(part)]
    if not any(-term in parts for term in parts if not term.is_number):
        return []
    plain = Add(*parts, *(logs[node] * mass.log_density(S.Zero) for node, mass in tails.items()))
    terms = (c * (LogMills(tails[node]) if node in tails else node) for node, c in logs.items())
    return [(Add(*terms, plain), And(*(mass.upper < -30 for mass in tails.values())))]


def with_exponentials_joined(terms: Expr, variable: Symbol) -> Expr:
    """c·exp(a) − d·exp(b) as a product, if both overflow together and so would leave ∞ − ∞."""
    found = [
        (term, factor.args[0])
        for term in Add.make_args(terms)
        for factor in Mul.make_args(term)
        if isinstance(factor, exp) and holds(factor, variable)
    ]
    if len(found) != 2:
        return terms
    (first, a), (second, b) = found
    share = -first / exp(a) / (second / exp(b))
    alike = (a.diff(variable) / b.diff(variable)).is_positive
    if first == second or holds(share, variable) or not (share.is_positive and alike):
        return terms
    return terms - first - second - second * Expm1(factored(a - b) + log(share))


def difference_of_exponentials(larger: Expr, smaller: Expr) -> Expr | None:
    """log(exp(larger) − exp(smaller)) in a form that survives the gap's underflow, if any."""
    if not (larger + smaller).has(Bound, LogMass, LogMills, LogGamma) and not has_high_powers(
        larger + smaller
    ):
        product = factored(exponential(larger) - exponential(smaller))
        # In this order, since SymPy finds the sign of a long polynomial from its roots.
        if not any(f.is_Add for f in Mul.make_args(product)) and product.is_positive:
            return -log(expand(1 / product))
    gap = larger - smaller
    if gap.is_positive and any(isinstance(factor, exp) for factor in Mul.make_args(gap)):
        log_gap = log_of_product(gap)
        small = larger + log_gap - gap / 2
        return Piecewise(
            (small, log_gap < -20),
            (larger + log(-Expm1(-gap)), log_gap < 0),
            (larger + Log1p(-exp(-gap)), True),
        )
    return None


def with_exponential_fractions_joined(formula: Basic) -> Basic:
    """Each difference of fractions in exponentials over one denominator, as a sum of logs.

    Far out the two are equal to any precision, as for an interval under the logistic law.
    """

    def joined(larger: Expr, smaller: Expr) -> Expr:
        both = Tuple(larger, smaller)
        if (
            not both.has(exp, LogAddExp)
            or both.has(Bound, LogMass, LogGamma)
            or has_high_powers(both)
        ):
            return LogDiffExp(larger, smaller)
        product = factored(exponential(larger) - exponential(smaller))
        sums = [f.as_base_exp() for f in Mul.make_args(product) if f.as_base_exp()[0].is_Add]
        whole = all(power.is_Integer for _, power in sums)
        if not (whole and any(base.has(exp) and power < 0 for base, power in sums)):
            return LogDiffExp(larger, smaller)
        logs, rest = split(log_of_product(product))
        singles = (
            c * (single_log(n.args[0]) if isinstance(n, log) else n) for n, c in logs.items()
        )
        return Add(rest, *singles)

    return formula.replace(LogDiffExp, joined) if formula.has(LogDiffExp) else formula


def by_asymptotes(total: Expr, variable: Symbol) -> list[tuple[Expr, Basic]]:
    """Cases (the sum, where), with log(exp(a) + exp(b)) as max(a, b) plus a remainder.

    Far out each such log is a straight line. There are no cases unless the lines cancel.
    """
    logs, rest = separated(total)
    singles = (c * (single_log(n.args[0]) if isinstance(n, log) else n) for n, c in logs.items())
    logs, rest = split(Add(*singles, rest))
    softplus = {}
    for node in logs:
        if isinstance(node, LogAddExp) and len(node.args) == 2 and holds(node, variable):
            slope = (node.args[0] - node.args[1]).diff(variable)
            if holds(slope, variable) or not (slope.is_positive or slope.is_negative):
                return []
            softplus[node] = node.args if slope.is_positive else node.args[::-1]
    others = Add(*(times * node for node, times in logs.items() if node not in softplus))
    straight = Add(*(term for term in Add.make_args(rest) if term.is_polynomial(variable)))
    sides, cancels = [], False
    for side in (1, -1) if softplus else ():
        line, remainders = straight, others + (rest - straight)
        for node, terms in softplus.items():
            larger, smaller = terms[::side]
            line += logs[node] * larger
            remainders += logs[node] * LogAddExp(0, smaller - larger)
        if factored(line.diff(variable)) == 0:
            line, cancels = line.xreplace({variable: S.Zero}), True
        sides.append(line + remainders)
    if not cancels or (len(softplus) == 1 and not holds(rest, variable)):
        return []
    gaps = (rising - falling for rising, falling in softplus.values())
    gap = min(gaps, key=lambda gap: len(gap.free_symbols))
    return [(sides[0], gap > 0), (sides[1], S.true)]

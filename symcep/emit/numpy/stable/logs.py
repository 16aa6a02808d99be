"""Rewrites of a sum of logarithms that subtract its large, nearly equal parts exactly."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from itertools import combinations
from math import prod
from typing import Any, TypeAlias

from sympy import (
    Abs,
    Add,
    Expr,
    Max,
    Min,
    Mul,
    Rational,
    S,
    cosh,
    count_ops,
    default_sort_key,
    exp,
    expand,
    expand_mul,
    log,
    sring,
)

from symcep.emit.numpy.stable.nodes import Log1p, LogRatio, LogRising
from symcep.symbolic.algebra import factored, holds
from symcep.symbolic.logform import split
from symcep.symbolic.nodes import Bound, LogAddExp, LogDiffExp, LogGamma

# Logarithmic nodes and their coefficients.
Logs: TypeAlias = dict[Expr, Expr]

# A log whose coefficient is a smaller number than this has a harmless rounding error.
LARGE_COEFFICIENT = 20
_MOST_LOGS_SEARCHED = 10
_LONGEST_FACTORED = 150


def log_of_product(product: Expr, positive: Collection[Expr] = ()) -> Expr:
    """The log as a sum over those factors whose sign is known, so that none of them overflows.

    Args:
        positive: Further expressions that are known to be positive.
    """
    terms, others = [], S.One
    for factor in Mul.make_args(product):
        base, power = factor.as_base_exp()
        if isinstance(factor, exp):
            terms.append(factor.args[0])
        elif factor.is_Rational:
            terms.append(log(abs(factor.p)) - log(factor.q))
            others *= -1 if factor < 0 else 1
        elif base.is_nonnegative or base in positive or not power.is_Integer:
            terms.append(power * (log_of_product(base, positive) if base.is_Mul else log(base)))
        elif base.is_nonpositive or -base in positive:
            terms.append(power * log(-base))
            others *= (-1) ** power
        elif power.is_even:
            terms.append(power * log(Abs(base)))
        else:
            others *= factor
    return Add(*terms, log(others))


def separated(total: Expr) -> tuple[Logs, Expr]:
    """A sum as its logs, with the logs of products taken apart, and its other terms."""
    logs, rest = split(total)
    positive = {node.args[0] for node in logs if isinstance(node, log)}
    parts = (
        times * (log_of_product(node.args[0], positive) if isinstance(node, log) else node)
        for node, times in logs.items()
    )
    logs, rest = split(Add(*parts, rest))
    return {node: times for node, times in logs.items() if expand(times) != 0}, rest


def combined(terms: Expr, variable: Expr) -> Expr:
    """The terms that hold the variable as one product, if that is no longer.

    z²/2 − z²/(2(1 + u)) loses everything when u is tiny; u·z²/(2(1 + u)) does not.
    """
    constant, varying = terms.as_independent(variable, as_Add=True)
    if not varying.is_Add or varying.has(Bound) or count_ops(varying) > _LONGEST_FACTORED:
        return terms
    product = factored(varying)
    return constant + product if count_ops(product) <= count_ops(varying) else terms


def with_rising_factorials(logs: Logs, variable: Expr) -> Logs:
    """Pair log Γ(x + d) with −log Γ(x): each is about x·log x, but their difference is d·log x."""
    logs = dict(logs)
    gammas = [node for node in logs if isinstance(node, LogGamma)]
    pairs = []
    for high, low in combinations(gammas, 2):
        step = expand(high.args[0] - low.args[0])
        if step.could_extract_minus_sign():
            high, low, step = low, high, -step
        shared = len(Add.make_args(step)) < sum(len(Add.make_args(g.args[0])) for g in (high, low))
        # Two that differ by the variable are not alike, and one of them is computed only once.
        if shared and not holds(step, variable) and low.args[0].free_symbols - step.free_symbols:
            pairs.append((len(step.free_symbols), high, low, step))
    for _, high, low, step in sorted(pairs, key=default_sort_key):
        if high in logs and low in logs and logs[high] + logs[low] == 0:
            del logs[low]
            times, start = logs.pop(high), low.args[0]
            if logs.get(LogGamma(step)) == -times:
                # A beta function, in which either argument may be the large one.
                del logs[LogGamma(step)]
                start, step = Max(start, step), Min(start, step)
                logs[LogGamma(step)] = -times
            logs[LogRising(start, step)] = logs.get(LogRising(start, step), S.Zero) + times
    return logs


def with_far_gammas_paired(weight: Expr, x: Expr) -> Expr:
    """Pair the Γ functions that grow as 1/x, before a change of variable hides their likeness."""
    logs, rest = separated(weight)
    far = [g for g in logs if isinstance(g, LogGamma) and holds(g.args[0].as_numer_denom()[1], x)]
    if len(far) < 2:
        return weight
    logs |= with_rising_factorials({LogGamma(expand(g.args[0])): logs.pop(g) for g in far}, x)
    return Add(*(times * node for node, times in logs.items()), rest)


def with_ratios(logs: Logs, variable: Expr, fewest_logs: bool) -> Logs:
    """Join logs that share a coefficient, which may be huge, if their arguments share terms.

    n·log(n + t²) − n·log n has an error of n·log n roundings; n·log1p(t²/n) has a few. It is safest
    to clear the fractions and take the coefficients apart into monomials, since any one of those
    may be the large one.

    Args:
        fewest_logs: Keep the coefficients whole if that takes fewer logs for each value.
    """
    plain = {node: times for node, times in logs.items() if isinstance(node, log)}
    cleared, rest = separated(without_fractions(plain))
    cleared |= {node: times for node, times in logs.items() if node not in plain}
    forms = [_joined(cleared, lambda times: expand(times).as_coefficients_dict())]
    if rest != 0:
        forms[0][rest] = forms[0].get(rest, S.Zero) + 1
    if fewest_logs:
        forms.append(_joined(logs, _whole_coefficient))
    return min(forms, key=lambda form: sum(holds(node, variable) for node in form))


def without_fractions(logs: Logs) -> Expr:
    def cleared(node: Expr) -> Expr:
        if not isinstance(node, log) or node.has(exp, Bound):
            return node
        top, bottom = node.args[0].as_numer_denom()
        positive = Mul(*(factor for factor in Mul.make_args(bottom) if factor.is_positive))
        if positive == 1:
            return node
        if positive != bottom:
            top = Add(*(term * positive for term in Add.make_args(node.args[0])))
        return log(expand_mul(top) if positive == bottom else top) - log_of_product(positive)

    return Add(*(times * cleared(node) for node, times in logs.items()))


def _whole_coefficient(times: Expr) -> dict[Expr, Rational]:
    number, rest = expand(times).as_content_primitive()
    return {-rest: -number} if rest.could_extract_minus_sign() else {rest: number}


def _joined(logs: Logs, apart: Callable[[Expr], dict[Expr, Rational]]) -> Logs:
    result: Logs = defaultdict(lambda: S.Zero)
    groups: dict[Expr, dict[Expr, Rational]] = defaultdict(dict)
    for node, times in logs.items():
        result[node] += times
        if isinstance(node, log):
            for monomial, number in apart(times).items():
                if monomial != 1 or abs(number) >= LARGE_COEFFICIENT:
                    groups[monomial][node.args[0]] = number
    for monomial in sorted(groups, key=default_sort_key):
        group = groups[monomial]
        while powers := _nearest_to_one(group):
            unit = min(abs(group[argument]) for argument in powers)
            for argument, power in powers.items():
                group[argument] -= unit * power
                result[log(argument)] = expand(result[log(argument)] - unit * power * monomial)
            group = {argument: number for argument, number in group.items() if number}
            sign, ratio = _log_of_ratio(powers)
            result[ratio] += sign * unit * monomial
    return {node: times for node, times in result.items() if times != 0}


def _candidates(group: dict[Expr, Rational]) -> Iterator[dict[Expr, int]]:
    arguments = list(group)[:_MOST_LOGS_SEARCHED]
    for count in range(2, min(len(arguments), 5) + 1):
        for chosen in combinations(arguments, count):
            unit = min(abs(group[argument]) for argument in chosen)
            powers = {argument: int(group[argument] / unit) for argument in chosen}
            if min(powers.values()) < 0 < max(powers.values()) <= 3 and min(powers.values()) >= -3:
                yield powers


def _nearest_to_one(group: dict[Expr, Rational]) -> dict[Expr, int]:
    """The product of powers whose numerator and denominator have the most in common."""
    candidates = list(_candidates(group))
    if not candidates or any(argument.has(Bound) for argument in group):
        return {}
    ring, found = sring(list(group), field=True)
    polynomials: dict[Expr, Any] = dict(zip(group, found, strict=True))

    def likeness(powers: dict[Expr, int]) -> tuple[float, int, int]:
        top, bottom = (
            prod(
                (polynomials[a] ** (side * p) for a, p in powers.items() if side * p > 0),
                start=ring.one,
            )
            for side in (1, -1)
        )
        shared = len(set(top.items()) & set(bottom.items()))
        return shared / max(1, min(len(top), len(bottom))), len(powers), -len(top - bottom)

    best = max(candidates, key=likeness)
    return best if likeness(best)[0] else {}


def _log_of_ratio(powers: dict[Expr, int]) -> tuple[int, Expr]:
    """±log1p of a quantity that is not negative: near −1, log1p would lose what it gains near 0."""
    top, bottom = (
        Mul(*(argument ** (side * p) for argument, p in powers.items() if side * p > 0))
        for side in (1, -1)
    )
    difference = min(top - bottom, factored(top - bottom), key=count_ops)
    sign = Mul(*difference.as_numer_denom())
    if sign.is_nonnegative:
        return 1, Log1p(difference / bottom)
    if sign.is_nonpositive:
        return -1, Log1p(-difference / top)
    return 1, LogRatio(top, bottom, difference)


def difference_of_logs(total: Expr) -> Expr | None:
    """A sum inside some other function, with log A − log B as a log1p if A and B share terms."""
    logs, rest = split(total)
    if not all(isinstance(node, log) for node in logs) or len(logs) != 2:
        return None
    (first, times), (second, minus_times) = logs.items()
    powers = _nearest_to_one({first.args[0]: S.One, second.args[0]: S.NegativeOne})
    return rest + times * Mul(*_log_of_ratio(powers)) if powers and times == -minus_times else None


def single_log(argument: Expr) -> Expr:
    """log(argument), without rounding a small term away or overflowing an exponential."""
    if isinstance(argument, cosh):
        return LogAddExp(argument.args[0], -argument.args[0]) - log(2)
    terms = Add.make_args(argument)
    if argument.is_Add and any(isinstance(f, exp) for term in terms for f in Mul.make_args(term)):
        added = [log_of_product(term) for term in terms if term.is_positive]
        taken = [log_of_product(-term) for term in terms if term.is_negative]
        if added and len(added) + len(taken) == len(terms):
            return LogDiffExp(LogAddExp(*added), LogAddExp(*taken))
    if not (argument.is_Add and S.One in terms):
        return log(argument)
    if (argument - 1).is_negative and argument.is_rational_function():
        product = factored(argument)
        if product.is_positive:
            return LogRatio(product, 1, argument - 1)
    return Log1p(argument - 1)

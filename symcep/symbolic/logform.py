"""Positive functions as sums of logarithms, in a form in which equal factors cancel."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from sympy import (
    Abs,
    Add,
    Expr,
    Max,
    Min,
    Mul,
    Pow,
    S,
    Sum,
    Symbol,
    default_sort_key,
    exp,
    expand,
    expand_power_base,
    factorint,
    gamma,
    log,
    oo,
)

from symcep.symbolic.algebra import compact, factored, holds
from symcep.symbolic.facts import Facts
from symcep.symbolic.nodes import (
    BetaMass,
    LogAddExp,
    LogDiffExp,
    LogGamma,
    LogIntegral,
    LogMass,
    LogSum,
    Mass,
)
from symcep.symbolic.products import in_gammas, is_huge, released
from symcep.symbolic.record import Variable

_NODES = (log, LogGamma, LogMass, LogAddExp, LogDiffExp, LogIntegral)
# Γ(x + k)/Γ(x) is written out as a product up to this k.
_LONGEST_RISING_PRODUCT = 4


def split(total: Expr) -> tuple[dict[Expr, Expr], Expr]:
    """A sum as ({logarithmic node: coefficient}, the remaining terms)."""
    logs: dict[Expr, Expr] = defaultdict(lambda: S.Zero)
    rest = []
    pending = [(S.One, total)]
    while pending:
        scale, part = pending.pop()
        if part.is_Add:
            pending += [(scale, term) for term in part.args]
            continue
        inner = [f for f in Mul.make_args(part) if f.has(*_NODES)]
        if len(inner) == 1 and inner[0].is_Add:
            pending.append((scale * Mul(*(f for f in part.args if f != inner[0])), inner[0]))
        elif len(inner) == 1 and isinstance(inner[0], _NODES):
            logs[inner[0]] += scale * Mul(*(f for f in Mul.make_args(part) if f != inner[0]))
        else:
            rest.append(scale * part)
    return dict(sorted(logs.items(), key=lambda pair: default_sort_key(pair[0]))), Add(*rest)


def collected(total: Expr) -> Expr:
    """The sum with each logarithm once, and with ratios of Γ that are polynomials written so."""
    logs, rest = split(total)
    logs = {node: _coefficient(value) for node, value in logs.items()}
    gammas = [node for node in logs if isinstance(node, LogGamma)]
    for high in gammas:
        for low in gammas:
            gap = high.args[0] - low.args[0]
            near = gap.is_Integer and 0 < gap <= _LONGEST_RISING_PRODUCT
            if near and logs[high] != 0 and logs[high] + logs[low] == 0:
                rising = Add(*(_log_sum(low.args[0] + j) for j in range(gap)))
                return collected(total + logs[high] * (rising - high + low))
    return Add(*(value * node for node, value in logs.items()), rest)


def _coefficient(value: Expr) -> Expr:
    return expand(value) if value.is_polynomial() else factored(value)


def _log_sum(total: Expr) -> Expr:
    content, primitive = total.as_content_primitive()
    return _log_number(content) + log(primitive)


def _log_number(number: Expr) -> Expr:
    """Whole numbers come apart into small primes, so that log 4 cancels 2·log 2."""
    if number.is_Rational and number.q & (number.q - 1) == 0:
        primes = factorint(number.p, limit=7, use_rho=False, use_pm1=False, use_ecm=False)
        twos = (number.q.bit_length() - 1) * log(2)
        return Add(*(count * log(prime) for prime, count in primes.items())) - twos
    return log(number)


def with_numbers_merged(total: Expr) -> Expr:
    """The sum with its constant logarithms of fractions taken apart, if that leaves fewer."""
    logs, _ = split(total)
    powers = ((node.args[0], times) for node, times in logs.items() if isinstance(node, log))
    held = {x: times for x, times in powers if x.is_Rational and times.is_Rational}
    parts = (times * (_log_number(S(x.p)) - _log_number(S(x.q))) for x, times in held.items())
    apart = collected(Add(*parts))
    if len(split(apart)[0]) >= len(held):
        return total
    return collected(total - Add(*(times * log(x) for x, times in held.items())) + apart)


def log_gamma(x: Expr) -> Expr:
    """log Γ(x), evaluated where x is a small whole or half number."""
    x = _coefficient(x)
    if (2 * x).is_Integer and 0 < x <= _LONGEST_RISING_PRODUCT:
        return log_of(gamma(x), Facts())
    return LogGamma(x)


def log_mass(mass: Expr) -> Expr:
    """log of a `Mass`, with an upper tail of a symmetric law turned into a lower one."""
    if isinstance(mass, Mass) and mass.start.is_infinite:
        if mass.upper is oo:
            mass = mass.func(*mass.shapes, -oo, -mass.lower)
        if (mass.lower, mass.upper) == (-oo, 0):
            return -log(2)
    if isinstance(mass, BetaMass) and mass.lower == 0 and mass.shapes[1] == 1:
        return -mass.shapes[0] * log(1 + 1 / mass.upper)
    if isinstance(mass, BetaMass) and mass.upper is oo and mass.shapes[0] == 1:
        return -mass.shapes[1] * log(1 + mass.lower)
    return LogMass(mass)


def log_add(terms: Iterable[Expr], facts: Facts) -> Expr:
    """log Σ exp(term), with what all the terms share taken outside."""
    terms = list(terms)
    if len(terms) <= 1:
        return terms[0] if terms else S.NegativeInfinity
    shared = Add(*set.intersection(*(set(Add.make_args(term)) for term in terms)))
    rests = [term - shared for term in terms]
    powers = (pair for rest in rests for pair in split(rest)[0].items())
    if not any(isinstance(node, log) and is_huge(node.args[0], times) for node, times in powers):
        products = [exp(rest) for rest in rests]
        if all((p.is_number or p.is_rational_function()) and not p.has(*_NODES) for p in products):
            return collected(shared + log_of(Add(*products), facts))
    return shared + LogAddExp(*rests)


@lru_cache(maxsize=8192)
def log_of(positive: Expr, facts: Facts) -> Expr:
    """The logarithm of a function that is known to be positive, as a sum over its factors."""
    terms, unsigned, turn = [], [], 1
    pending = [(piece, False) for piece in Mul.make_args(in_gammas(positive))]
    while pending:
        piece, irreducible = pending.pop()
        base, power = piece.as_base_exp()
        if isinstance(piece, exp):
            terms.append(expanded(expand_power_base(released(piece.args[0])), facts))
        elif not power.is_Integer:
            terms.append(released(power) * log_of(base, facts))
        elif base.is_Add and not irreducible:
            parts = Mul.make_args(factored(base))
            pending += [(p**power, not p.is_Pow or p.exp.is_Integer) for p in parts]
        elif sign := facts.sign(base.args[0] if isinstance(base, Abs) else base):
            turn *= 1 if isinstance(base, Abs) or power.is_even else sign
            size = sign * (base.args[0] if isinstance(base, Abs) else base)
            terms.append(power * (log_of if isinstance(base, Abs) else _log_factor)(size, facts))
        elif isinstance(base, Sum | Abs):
            terms.append(power * _log_factor(base, facts))
        elif power.is_even:
            terms.append(power / 2 * log(compact(base) ** 2))
        else:
            unsigned.append((base, power))
    if len(unsigned) == 1:
        terms.append(unsigned[0][1] * log(compact(turn * unsigned[0][0])))
    elif unsigned:
        terms.append(log(turn * Mul(*(Pow(base, power) for base, power in unsigned))))
    return collected(released(Add(*terms)))


def _log_factor(factor: Expr, facts: Facts) -> Expr:
    if factor.is_Rational:
        return _log_number(factor)
    if isinstance(factor, gamma):
        return log_gamma(released(factor.args[0]))
    if isinstance(factor, Sum) and len(factor.limits) == 1:
        index, lower, upper = factor.limits[0]
        return _log_series(factor.function, Variable(index, lower, upper, discrete=True), facts)
    return log(compact(factor))


def vanishing_edges(summand: Expr, facts: Facts) -> list[Expr]:
    """Whole quantities below 0 of which a term is 0, as 1/(−1)! is."""
    below = sorted(summand.as_numer_denom()[1].atoms(gamma), key=default_sort_key)
    edges = (function.args[0] - 1 for function in below)
    return [edge for edge in edges if facts.is_integer(edge) and not facts.is_nonnegative(edge)]


def _log_series(summand: Expr, over: Variable, facts: Facts) -> Expr:
    """A sum of positive terms. Those that vanish are cut from its range."""
    k, ends, inside = over.symbol, {1: [over.lower], -1: [over.upper]}, facts.with_variables(over)
    for edge in vanishing_edges(summand, inside):
        if limit := inside.limit_on(k, edge, strict=False):
            ends[limit.side].append(limit.value)
    over = Variable(k, Max(*ends[1]), Min(*ends[-1]), discrete=True)
    constant, varying = separate(log_of(summand, facts.with_variables(over)), k)
    return constant + LogSum(varying, k, over.lower, over.upper, ())


def expanded(total: Expr, facts: Facts) -> Expr:
    """A sum of logarithms in canonical form again, after a substitution or under new facts."""

    def again(node: Expr) -> Expr:
        if isinstance(node, log):
            return log_of(node.args[0], facts)
        if isinstance(node, LogMass):
            return log_mass(node.args[0])
        return log_gamma(node.args[0]) if isinstance(node, LogGamma) else node

    logs, rest = split(total)
    rest = rest.xreplace({node: again(node) for node in rest.atoms(log)})
    return collected(Add(*(value * again(node) for node, value in logs.items()), rest))


def separate(total: Expr, x: Symbol) -> tuple[Expr, Expr]:
    """(the terms that are free of x, the terms that hold it)."""
    logs, rest = split(total)
    free, bound = [], []
    for node, value in logs.items():
        constant, varying = (S.Zero, value)
        if not holds(node, x):
            constant, varying = value.as_independent(x, as_Add=True)
        free.append(constant * node)
        bound.append(varying * node)
    for term in Add.make_args(rest):
        (bound if holds(term, x) else free).append(term)
    return Add(*free), Add(*bound)

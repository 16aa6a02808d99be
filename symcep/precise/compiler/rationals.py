"""The value of exp(formula) as a fraction, where its logarithms and gamma functions allow."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from math import lcm, prod

from gmpy2 import iroot, mpq, mpz
from sympy import Add, Expr, Mul, Piecewise, S, Symbol, expand_mul, log, pi

from symcep.precise.arithmetic import Point, Ratio
from symcep.precise.compiler import compile_formula
from symcep.symbolic.nodes import Bound, LogAddExp, LogGamma, LogSum, Mass

MOST_TERMS = 1000
_MOST_BITS = 2**16
_LOGARITHMS = (log, LogGamma, LogAddExp, LogSum, Piecewise)


class _Irrational(Exception):
    """The value is not a fraction, or not one that is cheap to find."""


def exact_exponential(
    formula: Expr, symbols: tuple[Symbol, ...], values: Sequence[Point]
) -> mpq | None:
    """exp(formula) as an `mpq`, or None. To be called within an attempt."""
    try:
        return _exponential(formula, symbols, tuple(values))
    except _Irrational:
        return None


@lru_cache(maxsize=256)
def _terms(formula: Expr) -> list[tuple[Expr, Expr]]:
    """The formula as pairs (coefficient, logarithm), with 1 standing for log e."""
    terms = []
    for term in Add.make_args(formula):
        factors = Mul.make_args(term)
        logs = [factor for factor in factors if factor.has(*_LOGARITHMS, Bound, Mass)]
        if len(logs) == 1 and logs[0].is_Add:
            terms += [(c * term / logs[0], inner) for c, inner in _terms(expand_mul(logs[0]))]
        else:
            terms.append((term / Mul(*logs), Mul(*logs)))
    return terms


def _exponential(formula: Expr, symbols: tuple[Symbol, ...], values: tuple[Point, ...]) -> mpq:
    if formula is S.NegativeInfinity:
        return mpq(0)
    powers: Counter[mpq] = Counter()
    for coefficient, logarithm in _terms(formula):
        if exponent := _rational(coefficient, symbols, values):
            for base, multiple in _bases(logarithm, symbols, values):
                powers[base] += exponent * multiple
    powers = Counter({base: power for base, power in powers.items() if power and base != 1})
    if powers[0] > 0:
        return mpq(0)
    if any(type(base) is not mpq or base <= 0 for base in powers):
        raise _Irrational
    root = lcm(*(int(power.denominator) for power in powers.values()))
    lengths = (abs(p) * (b.numerator * b.denominator).bit_length() for b, p in powers.items())
    if root * sum(lengths) > _MOST_BITS:
        raise _Irrational
    raised = mpq(prod(base ** int(power * root) for base, power in powers.items()))
    roots = iroot(raised.numerator, root), iroot(raised.denominator, root)
    if not all(whole for _, whole in roots):
        raise _Irrational
    return mpq(roots[0][0], roots[1][0])


def _bases(
    logarithm: Expr, symbols: tuple[Symbol, ...], values: tuple[Point, ...]
) -> Iterator[tuple[Hashable, mpq]]:
    """exp(logarithm) as powers of fractions, and of named constants that may yet cancel."""
    if logarithm is S.One:
        yield "e", 1
    elif logarithm == log(pi):
        yield "pi", 1
    elif isinstance(logarithm, log):
        yield _rational(logarithm.args[0], symbols, values), 1
    elif isinstance(logarithm, LogGamma):
        x = _rational(logarithm.args[0], symbols, values)
        steps = x.__ceil__() - 1
        if not 0 <= steps <= 2 * MOST_TERMS:
            raise _Irrational
        start = x - steps
        yield _rising(start, steps), 1
        if start != 1:
            yield ("pi", mpq(1, 2)) if 2 * start == 1 else (("gamma", start), 1)
    elif isinstance(logarithm, LogAddExp):
        yield sum(_exponential(term, symbols, values) for term in logarithm.args), 1
    elif isinstance(logarithm, LogSum):
        lower, upper = (_rational(x, symbols, values) for x in (logarithm.lower, logarithm.upper))
        if upper - lower > MOST_TERMS:
            raise _Irrational
        inner = (*symbols, logarithm.variable)
        run = range(lower.__ceil__(), upper.__floor__() + 1)
        yield mpq(sum(_exponential(logarithm.log_weight, inner, (*values, k)) for k in run)), 1
    elif isinstance(logarithm, Piecewise):
        chosen = (x for x, case in logarithm.args if compile_formula(case, symbols)(*values))
        yield _exponential(next(chosen, S.NaN), symbols, values), 1
    else:
        raise _Irrational


def _rational(formula: Expr, symbols: tuple[Symbol, ...], values: tuple[Point, ...]) -> mpq:
    value = compile_formula(formula, symbols)(*values)
    if not isinstance(value, Ratio):
        raise _Irrational
    return value.fraction


@lru_cache(maxsize=1024)
def _rising(start: mpq, steps: int) -> mpq:
    """start·(start + 1)···(start + steps − 1)."""
    top, bottom = start.numerator, start.denominator
    if steps * (top + steps * bottom).bit_length() > _MOST_BITS:
        raise _Irrational
    return mpq(prod(map(mpz, range(top, top + steps * bottom, bottom))), bottom**steps)

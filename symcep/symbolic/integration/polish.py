"""The last touches to a formula: the form that a person would write, which also rounds best."""

from sympy import (
    Add,
    Expr,
    Piecewise,
    Pow,
    S,
    Symbol,
    exp,
    expand,
    factor_terms,
    log,
    powsimp,
    together,
)

from symcep.symbolic.algebra import completed_square, holds
from symcep.symbolic.facts import Facts
from symcep.symbolic.logform import collected, log_of, separate, split, with_numbers_merged
from symcep.symbolic.nodes import LogAddExp, LogDiffExp, LogIntegral, LogMass, NormalMass
from symcep.symbolic.record import Variable


def polished(total: Expr, statistics: tuple[Symbol, ...], facts: Facts) -> Expr:
    """A sum of logarithms, with its terms in the statistic merged and scaled."""
    if isinstance(total, Piecewise):
        return Piecewise(
            *((polished(value, statistics, facts), case) for value, case in total.args)
        )
    if total.is_infinite:
        return total
    logs, rest = split(total)
    terms = [times * _node(node, statistics, facts) for node, times in logs.items()]
    added = Add.make_args(rest)
    for i, term in enumerate(terms):
        # Factoring writes 1 − exp(−y) as exp(−y)·(exp(y) − 1), which cancels at a large y.
        if isinstance(term, LogDiffExp) and term.args[1] == 0 and -term.args[0] in added:
            terms[i], rest = LogDiffExp(0, -term.args[0]), rest + term.args[0]
    return with_numbers_merged(collected(Add(*terms, _merged(rest, statistics, facts))))


def _node(node: Expr, statistics: tuple[Symbol, ...], facts: Facts) -> Expr:
    if isinstance(node, LogAddExp):
        return LogAddExp(*(polished(term, statistics, facts) for term in node.args))
    if isinstance(node, LogDiffExp):
        return _subtracted(node, statistics, facts)
    if isinstance(node, LogMass):
        return LogMass(node.args[0].func(*(powsimp(a, combine="exp") for a in node.args[0].args)))
    if isinstance(node, LogIntegral):
        over = Variable(node.variable, node.lower, node.upper, node.discrete)
        weight = polished(node.log_weight, statistics, facts.with_variables(over))
        constant, varying = separate(weight, node.variable)
        inner = constant if holds(constant, *statistics) else S.Zero
        if inner != 0:
            constant, inner = separate(constant, next(t for t in statistics if holds(inner, t)))
        return constant + node.func(collected(varying + inner), *node.args[1:])
    total = node.args[0]
    if not isinstance(node, log) or not total.is_Add:
        return node
    growing = total.has(exp) or any(holds(p.exp, *statistics) for p in total.atoms(Pow))
    signs = [facts.sign(term) for term in total.args] if growing else []
    if set(signs) == {1}:
        terms = [log_of(term, facts) for term in total.args]
        return S.Zero if _are_complements(terms) else LogAddExp(*terms)
    if signs in ([1, -1], [-1, 1]):
        larger, smaller = total.args[:: signs[0]]
        return LogDiffExp(log_of(larger, facts), log_of(-smaller, facts))
    # (a + b·t)^m is a^m·(1 + b·t/a)^m, and a^m usually cancels against the normalising constant.
    if holds(total, *statistics) and facts.integers.isdisjoint(statistics):
        for form in (expand(total), total):
            start, growth = form.as_independent(*statistics, as_Add=True)
            if facts.is_positive(start) and facts.sign(growth) == 1:
                return log_of(start, facts) + log(1 + facts.tidy(growth / start))
    return node


def _subtracted(node: LogDiffExp, statistics: tuple[Symbol, ...], facts: Facts) -> Expr:
    """A difference of two fractions as one, if the statistic then cancels from the numerator.

    That is so for a logistic law's mass between two points, whose tail would otherwise be lost.
    """
    powers = [pair for side in node.args for pair in split(side)[0].items()]
    if not any(holds(factor, *statistics) for factor, _ in powers) or not all(
        isinstance(factor, log) and abs(times) == 1 for factor, times in powers
    ):
        return node
    above, below = together(exp(node.args[0]) - exp(node.args[1])).as_numer_denom()
    constant, varying = factor_terms(expand(above)).as_independent(*statistics, as_Add=False)
    if any(holds(total, *statistics) for total in varying.atoms(Add)):
        return node
    return polished(log_of(constant * varying / below, facts), statistics, facts)


def _are_complements(terms: list[Expr]) -> bool:
    """Whether these are the logarithms of Φ(z) and Φ(−z)."""
    masses = [term.args[0] for term in terms if isinstance(term, LogMass)]
    tails = [m.upper for m in masses if isinstance(m, NormalMass) and m.lower.is_infinite]
    return len(terms) == len(tails) == 2 and Add(*tails) == 0


def _merged(rest: Expr, statistics: tuple[Symbol, ...], facts: Facts) -> Expr:
    """Quadratics in the statistic as one, so that their squares do not cancel in floating point."""
    t = next((t for t in statistics if holds(rest, t)), None)
    if t is None:
        return rest
    constant, varying = rest.as_independent(t, as_Add=True)
    if not varying.is_Add or not varying.is_polynomial(t):
        return rest
    square = completed_square(varying, t)
    if square and facts.is_positive(square[0] ** 2):
        size, centre, height = square
        return facts.tidy(size * (t - centre) ** 2) + facts.tidy(height + constant)
    return facts.tidy(varying) + constant

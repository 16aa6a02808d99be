"""The variables that no kernel removes, written as integrals and sums."""

from collections.abc import Iterable
from dataclasses import replace

from sympy import Add, Expr, log, oo

from symcep.errors import ModelError
from symcep.symbolic.algebra import coefficients, factored, holds
from symcep.symbolic.facts import Facts
from symcep.symbolic.integration.terms import Term, slices_of
from symcep.symbolic.landmarks import landmarks
from symcep.symbolic.logform import collected, expanded, separate, split
from symcep.symbolic.nodes import LogIntegral, LogSum
from symcep.symbolic.record import Variable


def bound(
    terms: Iterable[Term], facts: Facts, hints: tuple[Expr, ...] = (), *, series_last: bool = True
) -> list[Term]:
    """Write what is left as integrals, the first variable outermost. `hints` are for that one."""
    found = []
    for term in terms:
        if not term.variables:
            found.append(term)
            continue
        variable = _innermost(term, facts) if series_last else term.variables[-1]
        slices = slices_of(term, variable, facts)
        if slices is None:
            raise ModelError(
                f"the range of {variable.symbol} is cut by an inequality that symcep cannot solve "
                "for it; use one that is linear in it"
            )
        for over, rest in slices:
            outside = rest.facts(facts)
            own = [factor for factor in term.factors if holds(factor, variable.symbol)]
            for part in _between_zeros(over, own, outside):
                constant, node = _integral(own, part, outside, () if rest.variables else hints)
                kept = replace(rest, factors=(*rest.factors, constant, node))
                found += bound([kept], facts, hints, series_last=series_last)
    return found


def _innermost(term: Term, facts: Facts) -> Variable:
    """The last variable, unless that indexes a series and the other one never meets the statistic.

    Summed first, such a series would have ever more terms towards the other variable's far tail.
    """
    last = term.variables[-1]
    if len(term.variables) != 2 or facts.statistic is None:
        return last
    first, t = term.variables[0], facts.statistic.symbol
    is_series = last.discrete and (last.lower, last.upper) == (0, oo) and not first.discrete
    parts = (*Add.make_args(collected(term.weight)), *term.constraints)
    meets = any(holds(part, first.symbol) and holds(part, t) for part in parts)
    return first if is_series and not meets else last


def _between_zeros(over: Variable, factors: list[Expr], facts: Facts) -> list[Variable]:
    """The range, cut where a squared factor is 0: the weight has a peak on either side of that."""
    x = over.symbol
    for node in () if over.discrete else split(Add(*factors))[0]:
        base, power = node.args[0].as_base_exp()
        line = coefficients(base, x, 1) if isinstance(node, log) and power == 2 else None
        if line and facts.is_positive(line[1] ** 2):
            root = factored(-line[0] / line[1])
            ends = ((1, over.lower), (-1, over.upper))
            if all(end.is_infinite or facts.is_positive(s * (root - end)) for s, end in ends):
                halves = (replace(over, upper=root), replace(over, lower=root))
                return [part for half in halves for part in _between_zeros(half, factors, facts)]
    return [over]


def _integral(
    factors: list[Expr], over: Variable, facts: Facts, hints: tuple[Expr, ...]
) -> tuple[Expr, Expr]:
    """The log integral of the factors, as a constant and a node."""
    x, inside = over.symbol, facts.with_variables(over)
    factors = [expanded(factor, inside) for factor in factors]
    constant, weight = separate(collected(Add(*factors)), x)
    marks = tuple(dict.fromkeys(landmarks(factors, over, inside) + hints))
    kind = LogSum if over.discrete else LogIntegral
    return constant, kind(weight, x, over.lower, over.upper, marks)

"""Sums of log-gammas inside an integrand, written about their mode.

Such a sum normalises a tilted law of counts, Σ w(j)·exp(T·j). Its log is about T·μ, with μ the mode
of w, and cancels against the statistic's own term. Taken from μ, neither is large.
"""

from sympy import Add, Expr, Max, Min, Mul, Piecewise, S, Symbol, expand, floor

from symcep.emit.numpy.stable.nodes import InnerFormula, LogPoisson, LogRatio
from symcep.emit.numpy.stable.splits import with_weight
from symcep.symbolic.algebra import coefficients, holds
from symcep.symbolic.logform import split
from symcep.symbolic.nodes import Bound, LogGamma, LogIntegral, LogSum

_LONG_SUM = 500


def with_sums_centred(node: Bound, variable: Symbol) -> Bound:
    """The node with the sums in its weight about their modes, if its own variable is in one."""
    logs, rest = split(node.log_weight)
    sums = [term for term in logs if isinstance(term, LogSum)]
    if not any(holds(inner, node.variable) for inner in sums):
        return node
    centred = {inner: _centred(inner, variable, node.variable) for inner in sums}
    return with_weight(node, Add(*(c * centred.get(term, term) for term, c in logs.items()), rest))


def _centred(total: LogSum, *varying: Symbol) -> Expr:
    """The sum with each 1/Γ as a Poisson kernel, whose mean is its argument at the mode."""
    j, lower, upper = total.variable, total.lower, total.upper
    arguments = [
        node.args[0]
        for node, times in split(total.log_weight)[0].items()
        if isinstance(node, LogGamma) and times == -1
    ]
    # Untilted, the ratio of a term to the one before it is about that of these two products.
    falling, rising = ([x for x in arguments if x.diff(j) == slope] for slope in (-1, 1))
    balance = coefficients(expand(Mul(*rising) - Mul(*falling)), j, 1)
    if not (falling and rising and balance) or balance[1] == 0:
        return total
    line = coefficients(total.log_weight + Add(*map(LogGamma, falling + rising)), j, 1)
    if not line or any(holds(x, *varying) for x in (lower, upper, *falling, *rising)):
        return total
    # As a formula of its own the mode is always found in doubles, and so is rounded in one way.
    rounded = Max(lower, Min(upper, floor(-balance[0] / balance[1])))
    mode = InnerFormula(rounded, Symbol("~unused"), S.Zero)
    top, bottom = (Mul(*side).xreplace({j: mode}) for side in (falling, rising))
    weight, level = (line[1] + LogRatio(top, bottom, top - bottom)) * (j - mode), S.Zero
    for argument in falling + rising:
        mean = argument.xreplace({j: mode})
        weight += LogPoisson(argument - 1, mean)
        level += LogPoisson(mean - 1, mean) + LogGamma(mean)
    return LogSum(weight, j, lower, upper, [mode]) + line[0] + line[1] * mode - level


def summed_first(total: Expr) -> Expr:
    """The log with a sum of integrals of sums turned inside out, where the outer sum is long.

    Far from the mode each of its terms needs more digits, and one integral is cheaper than many.
    """
    logs, rest = split(total)
    for outer in logs:
        if isinstance(outer, LogSum) and (swapped := _swapped(outer)) is not None:
            terms = (c * (swapped if node == outer else node) for node, c in logs.items())
            long = outer.upper - outer.lower > _LONG_SUM
            return Piecewise((Add(*terms, rest), long), (total, True), evaluate=False)
    return total


def _swapped(outer: LogSum) -> Expr | None:
    j, terms = outer.variable, Add.make_args(outer.log_weight)
    for inner in terms:
        nested = type(inner) is LogIntegral and inner.log_weight.has(LogSum)
        if nested and not any(holds(end, j) for end in (inner.lower, inner.upper)):
            terms = Add.make_args(outer.log_weight - inner + inner.log_weight)
            summed = with_weight(outer, Add(*(term for term in terms if holds(term, j))))
            weight = Add(summed, *(term for term in terms if not holds(term, j)))
            landmarks = [landmark for landmark in inner.landmarks if not holds(landmark, j)]
            return LogIntegral(weight, inner.variable, inner.lower, inner.upper, landmarks)
    return None

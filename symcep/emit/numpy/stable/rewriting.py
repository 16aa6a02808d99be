"""The form of a formula that is best evaluated in floating point. Its value is unchanged.

What these rewrites miss is caught at run time, where a sum that cancels is redone with more
digits. So they buy speed, and reach beyond what those digits could do.
"""

from collections.abc import Callable
from functools import partial

from sympy import (
    Add,
    Basic,
    Derivative,
    Expr,
    Lt,
    Mul,
    Or,
    Piecewise,
    S,
    Symbol,
    Tuple,
    count_ops,
    exp,
    log,
    oo,
)

from symcep.emit.numpy.stable.chi import with_chi_normals
from symcep.emit.numpy.stable.logs import (
    combined,
    difference_of_logs,
    separated,
    single_log,
    with_far_gammas_paired,
    with_ratios,
    with_rising_factorials,
)
from symcep.emit.numpy.stable.nodes import (
    LANDMARK,
    Expm1,
    Fallback,
    InnerFormula,
    LogInterval,
    Substituted,
)
from symcep.emit.numpy.stable.peaks import (
    about_peak,
    gamma_kernel,
    multiplied_out,
    with_poisson_kernel,
)
from symcep.emit.numpy.stable.ranges import (
    change_of_variable,
    in_odds,
    mapped_landmark,
    substituted,
    substituted_weight,
)
from symcep.emit.numpy.stable.splits import (
    split_at_location,
    split_at_pole,
    split_at_zero,
    with_inner_kept_whole,
    with_weight,
)
from symcep.emit.numpy.stable.sums import summed_first, with_sums_centred
from symcep.emit.numpy.stable.tails import (
    by_asymptotes,
    difference_of_exponentials,
    interval_as_tail,
    tails_that_cancel,
    with_exponential_fractions_joined,
    with_exponentials_joined,
    with_mills_ratios,
)
from symcep.symbolic.algebra import coefficients, factored, holds
from symcep.symbolic.logform import separate
from symcep.symbolic.nodes import (
    Average,
    Bound,
    LogAddExp,
    LogDiffExp,
    LogIntegral,
    LogMass,
    Mass,
)
from symcep.symbolic.record import Variable


def stable(formula: Basic, variable: Symbol, *, logarithm: bool = True) -> Basic:
    """The formula in the vocabulary of the two `nodes` modules, for many values of `variable`.

    Every integral in the result runs over the real line, and every sum starts at 0.

    Args:
        logarithm: Whether the formula is a log, so that its absolute error is what counts.
    """
    formula = with_exponential_fractions_joined(with_chi_normals(formula))
    if logarithm:
        return _log_sum(summed_first(formula), variable, 0)
    return _value(formula, variable, 0)


def with_marginal_scale(formula: Expr, log_marginal: Expr, statistic: Variable) -> Expr:
    """A formula of the posterior, with the marginal's other factors put back into each integral.

    They cancel from ratios of the integrals, but without them each is huge, and a ratio loses its
    digits. A continuous statistic's own factors stay out, since they may vanish at an end.
    """
    t = statistic.symbol
    terms = log_marginal if statistic.discrete else separate(log_marginal, t)[0]
    scale = Add(*(term for term in Add.make_args(terms) if not term.has(Bound)))

    def scaled(part: Expr) -> Expr:
        if isinstance(part, LogIntegral) and holds(part, t):
            return with_weight(part, part.log_weight + scale) - scale
        parts = part.args if isinstance(part, Bound) else tuple(map(scaled, part.args))
        return part if parts == part.args else part.func(*parts)

    return scaled(formula) if log_marginal.has(Bound) else formula


def _log_sum(total: Expr, variable: Symbol, depth: int) -> Expr:
    if isinstance(total, Piecewise):
        pieces = ((_log_sum(value, variable, depth), case) for value, case in total.args)
        return Piecewise(*pieces, evaluate=False)
    if total.is_Atom or total.is_infinite:
        return total
    logs, rest = separated(total)
    varying = [node for node in logs if holds(node, variable) and _takes_factors(node, variable)]
    if len(varying) > 1:
        # An integral within another is good to a double's digits only, so it must not be huge.
        varying = [node for node in varying if node.args[0].has(Bound) and logs[node] == 1]
    if len(varying) == 1 and abs(sign := logs[varying[0]]) == 1 and not rest.has(Bound):
        # Terms outside an integral cancel against terms inside it only once they are together.
        nested = varying[0].args[0].has(Bound)
        others = {n: c for n, c in logs.items() if n in varying or (n.has(Bound) and not nested)}
        moved = Add(*(times * node for node, times in logs.items() if node not in others), rest)
        del others[varying[0]]
        outside = (times * _value(node, variable, depth) for node, times in others.items())
        return Add(sign * _with_factor(varying[0], sign * moved, variable, depth), *outside)
    if sides := by_asymptotes(total, variable):
        forms = [(_stable_terms(form, variable, depth), case) for form, case in sides]
    else:
        cases = interval_as_tail(logs, rest, variable) or tails_that_cancel(logs, rest, variable)
        forms = [(_log_sum(form, variable, depth), case) for form, case in cases]
        forms.append((_stable_terms(total, variable, depth), S.true))
    return Piecewise(*forms, evaluate=False) if len(forms) > 1 else forms[0][0]


def _stable_terms(total: Expr, variable: Symbol, depth: int) -> Expr:
    logs, rest = separated(total)
    logs, rest = with_mills_ratios(logs, combined(rest, variable), variable)
    if kernel := gamma_kernel(logs, rest, variable):
        logs, rest = separated(about_peak(kernel, logs, variable))
    logs, rest = with_poisson_kernel(logs, rest, variable)
    rest = multiplied_out(rest, variable) if depth else with_exponentials_joined(rest, variable)
    logs = with_ratios(with_rising_factorials(logs, variable), variable, fewest_logs=depth == 0)
    terms = (_value(times * node, variable, depth) for node, times in logs.items())
    return Add(*terms, *(_term(term, variable, depth) for term in Add.make_args(rest)))


def _takes_factors(node: Expr, variable: Symbol) -> bool:
    """Whether the node may hold large terms that cancel against those beside it."""
    if not isinstance(node, LogAddExp):
        return isinstance(node, LogIntegral)
    plain = (separated(term)[1] for term in node.args)
    squares = (t.is_polynomial(variable) and not coefficients(t, variable, 1) for t in plain)
    # Far out an inner log-sum is a straight line, which may cancel that of another.
    lines = (holds(inner, variable) for term in node.args for inner in term.atoms(LogAddExp))
    return node.has(Bound, LogMass) or any(squares) or any(lines)


def _term(term: Expr, variable: Symbol, depth: int) -> Expr:
    return (_log_sum if isinstance(term, Piecewise) else _value)(term, variable, depth)


def _with_factor(node: Expr, log_factor: Expr, variable: Symbol, depth: int) -> Expr:
    """The stable form of node + log_factor, with the factor inside the node."""
    if isinstance(node, LogIntegral):
        return _bound(node, log_factor, variable, depth)
    return LogAddExp(*(_log_sum(term + log_factor, variable, depth) for term in node.args))


def _value(formula: Basic, variable: Symbol, depth: int) -> Basic:
    if not formula.args or isinstance(formula, Substituted):
        return formula
    if isinstance(formula, Bound):
        return _bound(formula, S.Zero, variable, depth)
    if isinstance(formula, InnerFormula):
        return formula.func(*formula.args[:2], _value(formula.args[2], variable, depth))
    if isinstance(formula, LogMass) and _is_interval(formula.args[0]):
        return _log_interval(formula.args[0], variable, depth)
    if isinstance(formula, Derivative):
        return _value(_shape_derivative(formula, depth), variable, depth)
    if (
        isinstance(formula, LogDiffExp)
        and (form := difference_of_exponentials(*formula.args)) is not None
    ):
        return form if form.is_Piecewise else _log_sum(form, variable, depth)
    if isinstance(formula, LogDiffExp) and (gap := _precise_gap(*formula.args)) is not None:
        larger = _log_sum(formula.args[0], variable, depth)
        return larger + LogDiffExp(0, -_value(gap, variable, depth))
    if isinstance(formula, exp | LogAddExp | LogDiffExp):
        return formula.func(*(_log_sum(term, variable, depth) for term in formula.args))
    if isinstance(formula, log) and not isinstance(better := single_log(formula.args[0]), log):
        return _value(better, variable, depth)
    if formula.is_Add and (ratio := difference_of_logs(formula)) is not None:
        return _value(ratio, variable, depth)
    if isinstance(formula, Piecewise):
        cases = ((_value(value, variable, depth), case) for value, case in formula.args)
        return Piecewise(*cases, evaluate=False)
    arguments = [_value(argument, variable, depth) for argument in formula.args]
    if formula.is_Add:
        return _with_expm1(Add(*arguments))
    return formula if tuple(arguments) == formula.args else formula.func(*arguments)


def _is_interval(mass: Mass) -> bool:
    return mass.lower not in (mass.start, 0) and mass.upper is not oo


def _log_interval(mass: Mass, variable: Symbol, depth: int) -> Expr:
    """The log probability of an interval, whose ends may round to one number.

    A width that is plainly positive does not cancel, and is passed on. Otherwise doubles give NaN,
    which asks for more digits. An interval too narrow even for those has width times density.
    """
    width = factored(mass.upper - mass.lower)
    ends = mass.func(*(_value(argument, variable, depth) for argument in mass.args))
    if width.is_positive and width.free_symbols:
        return LogInterval(ends, _value(width, variable, depth))
    density = _log_sum(mass.log_density(mass.lower + width / 2), variable, depth)
    if not Tuple(mass.lower, mass.upper).free_symbols:
        is_narrow = abs(width) < abs(mass.lower) / 10**18
        return density + log(abs(width)) if is_narrow else LogMass(ends)
    narrow = Lt(abs(width), abs(ends.lower) / 10**18, evaluate=False)
    distinct = Lt(ends.lower, ends.upper, evaluate=False)
    if not width.is_positive:
        distinct = Or(distinct, width <= 0, evaluate=False)
    cases = (density + log(abs(width)), narrow), (LogMass(ends), distinct), (S.NaN, True)
    return Piecewise(*cases, evaluate=False)


def _with_expm1(total: Expr) -> Expr:
    """c·exp(x) − c as c·expm1(x), which keeps its digits at a small x."""
    for term in Add.make_args(total):
        for factor in Mul.make_args(term):
            if isinstance(factor, exp) and -term / factor in total.args:
                times = term / factor
                return Add(total, -term, times, times * Expm1(factor.args[0]))
    return total


def _precise_gap(larger: Expr, smaller: Expr) -> Expr | None:
    """larger − smaller in a form that keeps its digits as it vanishes, if it has one."""
    if (larger - smaller).has(Bound):
        return None
    logs, rest = separated(larger - smaller)
    gap = Add(*(times * node for node, times in logs.items()), rest)
    if rest == 0:
        return difference_of_logs(gap)
    return better if gap.is_Add and (better := _with_expm1(gap)) != gap else None


def _shape_derivative(derivative: Derivative, depth: int) -> Expr:
    """The slope of a `LogMass` whose shape moves: a mean of the log density's slope."""
    if not isinstance(derivative.expr, LogMass):
        raise ValueError(f"there is no numerical form for {derivative}")
    mass, x = derivative.expr.args[0], Symbol("~" * depth + "~value", real=True)
    return mass.log_definition(x).diff(*derivative.variables)


def _bound(node: Bound, log_factor: Expr, variable: Symbol, depth: int) -> Expr:
    """The node with a factor brought into its weight."""
    weight = node.log_weight
    if log_factor != 0:
        logs, rest = separated(weight + log_factor)
        weight = Add(*(times * term for term, times in logs.items()), combined(rest, variable))
    sides = by_asymptotes(weight, variable)
    if not sides or holds(sides[0][1], node.variable):
        return _cut(with_weight(node, weight), variable, depth)
    cases = ((_cut(with_weight(node, side), variable, depth), case) for side, case in sides)
    return Piecewise(*cases, evaluate=False)


def _cut(node: Bound, variable: Symbol, depth: int) -> Expr:
    """The node, or its parts, on standard ranges."""
    if (halves := split_at_pole(node)) is not None:
        return _each_part(halves, lambda part: _cut(part, variable, depth))
    node = with_inner_kept_whole(with_sums_centred(in_odds(node), variable), variable)
    mapped = partial(_each_part, change=lambda part: _on_standard_range(part, variable, depth))
    if (parts := split_at_zero(node, variable)) is not None:
        return mapped(parts)
    whole = mapped(node)
    if (cut := split_at_location(node, variable)) is None:
        return whole
    if cut.is_normal:
        return Fallback(whole, mapped(cut.parts), cut.wanted)
    return Piecewise((mapped(cut.parts), cut.wanted), (whole, True), evaluate=False)


def _each_part(whole: Expr, change: Callable[[Bound], Expr]) -> Expr:
    if isinstance(whole, Bound):
        return change(whole)
    return whole.func(*(_each_part(part, change) for part in whole.args)) if whole.args else whole


def _on_standard_range(node: Bound, variable: Symbol, depth: int) -> Expr:
    x, change = node.variable, change_of_variable(node, depth)
    weight = substituted_weight(with_far_gammas_paired(node.log_weight, x), x, change, variable)
    weight = _log_sum(weight + change.log_slope, change.stand_in, depth + 1)
    formulas = [weight]
    if isinstance(node, Average):
        formulas.insert(0, _value(substituted(node.value, x, change), change.stand_in, depth + 1))
    limits = (S.Zero, node.upper - node.lower) if node.discrete else (-oo, oo)
    # One formula serves all the landmarks, unless it cancels against one of them.
    places = {
        landmark: mapped_landmark(change.inverse, landmark)
        for landmark in (*change.peak, *node.landmarks)
    }
    places = {landmark: u for landmark, u in places.items() if not u.has(S.NaN, S.ComplexInfinity)}
    plain = [
        landmark
        for landmark, u in places.items()
        if u.has(landmark) or count_ops(u) > count_ops(landmark)
    ]
    plain = plain if len(plain) > 1 and change.inverse.free_symbols - {LANDMARK} else []
    landmarks = [
        _value(u, variable, depth) for landmark, u in places.items() if landmark not in plain
    ]
    others = Tuple(*(_value(landmark, variable, depth) for landmark in plain))
    restored = [formula.xreplace(change.restore) for formula in formulas]
    if change.ends:
        # Near u = 0 doubles are dense enough for any peak, but c·exp(u) − c would lose that.
        restored = [formula.replace(lambda part: part.is_Add, _with_expm1) for formula in restored]
    if isinstance(node, Average):
        # A constant factor of the weight changes no average.
        terms = Add.make_args(restored[-1])
        restored[-1] = Add(*(term for term in terms if holds(term, change.variable)))
    mapped = node.func(*restored, change.variable, *limits, landmarks)
    result = Substituted(mapped, x, change.point.xreplace(change.restore), change.inverse, others)
    if node.discrete or len(change.ends) < 2 or (node.upper - node.lower).is_positive:
        return result
    empty = S.Zero if isinstance(node, Average) else -oo
    return Piecewise((result, node.upper - node.lower > 0), (empty, True), evaluate=False)

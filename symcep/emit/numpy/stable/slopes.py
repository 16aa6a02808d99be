"""The derivative of a log, in a form that keeps its relative precision where the log levels off.

The plain derivative of a log likelihood ratio is a difference of two scores, which may be huge and
nearly equal. Here the slope of a sum or an integral is a mean of the slopes of its terms, and all
else is first moved inside it. The scores then meet in one closed form, and cancel symbolically.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod

from sympy import (
    Abs,
    Add,
    And,
    Dummy,
    Expr,
    Lt,
    Mul,
    Piecewise,
    Pow,
    S,
    Symbol,
    count_ops,
    exp,
    log,
    oo,
)

from symcep.emit.numpy.stable.chi import with_chi_normals
from symcep.emit.numpy.stable.logs import combined, separated, single_log
from symcep.emit.numpy.stable.nodes import BySign, Expm1, MeanExcess
from symcep.emit.numpy.stable.tails import interval_as_tail, with_exponential_fractions_joined
from symcep.symbolic.algebra import coefficients, factored, holds
from symcep.symbolic.logform import split
from symcep.symbolic.nodes import (
    Average,
    Bound,
    GammaMass,
    LogAddExp,
    LogDiffExp,
    LogIntegral,
    LogMass,
    Mass,
    NormalMass,
    SumAverage,
)

_COMPOUND = (LogIntegral, LogAddExp, LogDiffExp, LogMass)
_MOST_PAIRS = 16
_LONGEST_JOINED = 200
# A log probability below which its plain slope may cancel. Inside an integral the other form costs
# an integral at each node, and so waits longer.
_SMALL_MASS, _SMALL_INNER_MASS = -5, -200


def slope_of(logarithm: Expr, variable: Symbol, lower: Expr = -oo, upper: Expr = oo) -> Expr:
    """The derivative on the variable's range.

    At an end where it divides by 0 it is NaN, for which the runtime takes the limit from within.
    """
    slopes = _Slopes(variable, tuple(end for end in (lower, upper) if not end.is_infinite))
    slope = slopes.of(with_exponential_fractions_joined(with_chi_normals(logarithm)))
    bases = [x.args[0] for x in slope.atoms(Pow, log) if not (x.is_Pow and x.exp.is_positive)]
    inside = [
        Lt(*pair, evaluate=False)
        for end, pair in ((lower, (lower, variable)), (upper, (variable, upper)))
        if end in slopes.ends and any(map(replace(slopes, ends=(end,)).vanishes_at_an_end, bases))
    ]
    return _cases((slope, And(*inside)), (S.NaN, S.true)) if inside else slope


@dataclass(frozen=True)
class _Slopes:
    """Derivatives with respect to `t`, within integrals over the `bound` variables."""

    t: Symbol
    ends: tuple[Expr, ...]
    bound: tuple[Symbol, ...] = ()

    def of(self, total: Expr) -> Expr:
        t = self.t
        if not holds(total, t):
            return S.Zero
        if isinstance(total, Piecewise):
            return _cases(*((self.of(value), case) for value, case in total.args))
        logs, rest = split(total)
        logs, rest = split(Add(rest, *(c * _as_compound(node) for node, c in logs.items())))
        nodes = {
            node: times
            for node, times in logs.items()
            if isinstance(node, _COMPOUND) and holds(node, t) and not holds(times, t) and times != 0
        }
        closed = Add(rest, *(c * node for node, c in logs.items() if node not in nodes))
        if not nodes:
            return self._closed(closed)
        mixtures = [node for node in nodes if isinstance(node, LogAddExp | LogDiffExp)]
        masses = [node for node in nodes if isinstance(node, LogMass)]
        node = (mixtures or masses or list(nodes))[0]
        times = nodes.pop(node)
        others = Add(*(c * other for other, c in nodes.items()))
        if isinstance(node, LogMass):
            return self._mass(node, times, closed + others)
        if isinstance(node, LogIntegral):
            if nodes:
                return self.of(closed) + self.of(others) + times * self._integral(node, S.Zero)
            return times * self._integral(node, closed / times)
        # Each part of one mixture meets each part of the other, unless that is too many slopes.
        if others.has(Bound) or prod(len(mixture.args) for mixture in mixtures) > _MOST_PAIRS:
            return self.of(others) + times * self._mixture(node, closed / times)
        return times * self._mixture(node, (closed + others) / times)

    def _closed(self, total: Expr) -> Expr:
        """The slope with the fractions that multiply each other function over one denominator."""
        groups: dict[Expr, list[Expr]] = defaultdict(list)
        for term in Add.make_args(total):
            for part in _multiplied_out(_derivative(term, self.t), self.t):
                fraction, other = _fraction_in(part, self.t)
                groups[other].append(fraction)
        return Add(*(self._joined(Add(*terms)) * other for other, terms in groups.items()))

    def _joined(self, fractions: Expr) -> Expr:
        if not fractions.is_Add or count_ops(fractions) > _LONGEST_JOINED:
            return fractions
        # Multiplied out, (t − m)² would lose its digits near a large m.
        squared = {p.base for p in fractions.atoms(Pow) if p.base.is_Add and p.exp.is_even}
        residuals = [base for base in squared if holds(base, self.t) and not base.is_positive]
        if not residuals:
            return factored(fractions)
        if not self.bound:
            return _cases((factored(fractions), Abs(self.t) > 10**12), (fractions, S.true))
        x, r = self.bound[-1], Dummy(real=True)
        line = coefficients(residuals[0], x, 1)
        if len(residuals) > 1 or not line or line[1] == 0:
            return fractions
        in_residual = fractions.xreplace({residuals[0]: r, x: (r - line[0]) / line[1]})
        return factored(in_residual).xreplace({r: residuals[0]})

    def _mixture(self, node: Expr, outside: Expr) -> Expr:
        """The slope of node + outside, as the mean of the slopes of its parts."""
        parts = node.args
        if isinstance(node, LogDiffExp):
            gap = combined(parts[0] - parts[1], self.t)
            return self.of(parts[0] + outside) + self.of(gap) / Expm1(gap)
        shares = (
            exp(-LogAddExp(*(combined(other - part, self.t) for other in parts))) for part in parts
        )
        mean = Add(*(w * self.of(part + outside) for w, part in zip(shares, parts, strict=True)))
        if len(parts) > 2 or not self._has_root_at_an_end(node):
            return mean
        # Both slopes are infinite at that end. About their midpoint the infinities cancel, and
        # tanh(gap/2) vanishes with the root. A gap that is only known roughly leaves no value.
        gap = combined(parts[0] - parts[1], self.t)
        tilt = self.of(gap) * Expm1(gap) / (Expm1(gap) + 2) / 2
        if gap.has(*_COMPOUND):
            return BySign(Abs(gap) - S.One / 10**6, mean, S.NaN)
        return _cases((self.of(Add(*parts) / 2 + outside) + tilt, Abs(gap) < 1), (mean, S.true))

    def _has_root_at_an_end(self, formula: Expr) -> bool:
        roots = (power.base for power in formula.atoms(Pow) if not power.exp.is_integer)
        return any(self.vanishes_at_an_end(base) for base in roots)

    def vanishes_at_an_end(self, base: Expr) -> bool:
        """Whether it depends on t, and is 0 at an end of the range."""
        return holds(base, self.t) and any(base.xreplace({self.t: end}) == 0 for end in self.ends)

    def _mass(self, node: Expr, times: Expr, others: Expr) -> Expr:
        """The slope of times·node + others. Far out, a tail's slope is close to its density's."""
        mass, t = node.args[0], self.t
        plain = self.of(others) + times * _derivative(node, t)
        ends = [end for end in (mass.lower, mass.upper) if end not in (mass.start, oo)]
        if any(holds(shape, t) for shape in mass.shapes):
            # That takes an integral, which is not needed where the probability is 1 to all digits.
            return self.of(others) + times * _cases((node.diff(t), node < 0), (S.Zero, S.true))
        if self.bound and all(_is_bounded(end, t) for end in ends):
            return plain
        cases = [(self.of(form), case) for form, case in interval_as_tail({node: times}, others, t)]
        if isinstance(mass, NormalMass) and len(ends) == 1:
            x = mass.lower if mass.upper is oo else -mass.upper
            outer = self.of(others - times * x**2 / 2) - times * _derivative(x, t) * MeanExcess(x)
            return _cases((outer, x > 0), (plain, S.true))
        small = node < (_SMALL_INNER_MASS if self.bound else _SMALL_MASS)
        integral = _as_integral(mass, self._new_variable())
        return _cases(*cases, (self.of(times * integral + others), small), (plain, S.true))

    def _integral(self, node: LogIntegral, outside: Expr) -> Expr:
        """The slope of node + outside, as the mean of the integrand's slope."""
        mean = self._mean(node, node.log_weight + outside)
        edges = Add(*(share for _, share in node._edge_weights(self.t)))
        if node.discrete:
            return _cases(*self._power_series(node, outside), (mean + edges, S.true))
        if edges == 0:
            return mean
        # What a moving limit sweeps in may cancel the rest, as when the range shrinks to a point.
        margin = 1000 * Abs(mean + edges) - Abs(edges)
        fixed = _on_fixed_range(node, self._new_variable())
        return BySign(margin, mean + edges, self.of(fixed + outside))

    def _mean(self, node: Bound, logarithm: Expr) -> Expr:
        """The mean, under the node's weight, of the slope of a log."""
        slope = replace(self, bound=(*self.bound, node.variable)).of(logarithm)
        if not holds(slope, node.variable):
            return slope
        # Not `Bound.average`, which would take a constant term out of a difference that cancels.
        return (SumAverage if node.discrete else Average)(slope, *node.args)

    def _power_series(self, node: LogIntegral, outside: Expr) -> Iterator[tuple[Expr, Expr]]:
        """Cases (slope, where) for Σ c(j)·y^j near y = 0, where the terms j/y overflow.

        The derivative of the series is a series too, which starts one term later.
        """
        j, (logs, _) = node.variable, separated(node.log_weight)
        for log_y, times in logs.items():
            y = log_y.args[0]
            line = coefficients(times, j, 1) if isinstance(log_y, log) else None
            if not (line and self.vanishes_at_an_end(y)):
                continue
            if line[1].is_positive:
                first, later = node.lower, (node.lower + 1, node.upper)
            elif line[1].is_negative and not node.upper.is_infinite:
                first, later = node.upper, (node.lower, node.upper - 1)
            else:
                continue
            power = line[1] * (j - first)
            terms = node.log_weight - log_y + log(power)
            derived = exp(node.func(terms, j, *later, node.landmarks) - node)
            others = self._mean(node, node.log_weight - power * log_y + outside)
            yield others + _derivative(y, self.t) * derived, y < S.One / 10**15

    def _new_variable(self) -> Symbol:
        return Symbol("~" * len(self.bound) + "~step", positive=True)


def _cases(*cases: tuple[Expr, Expr]) -> Expr:
    return Piecewise(*cases, evaluate=False) if len(cases) > 1 else cases[0][0]


def _as_compound(node: Expr) -> Expr:
    """The log of a sum of exponentials as a `LogAddExp`."""
    better = single_log(node.args[0]) if isinstance(node, log) else node
    return better if better.has(LogAddExp, LogDiffExp) else node


def _derivative(formula: Expr, t: Symbol) -> Expr:
    """The derivative, with that of each algebraic product as one product: t/√(1 + t²) is flat."""
    if not holds(formula, t):
        return S.Zero
    if formula.is_Add:
        return Add(*(_derivative(term, t) for term in formula.args))
    if isinstance(formula, LogMass) and not any(holds(s, t) for s in formula.args[0].shapes):
        mass = formula.args[0]
        ends = ((side, x) for side, x in ((-1, mass.lower), (1, mass.upper)) if holds(x, t))
        return Add(*(s * _derivative(x, t) * exp(mass.log_density(x) - formula) for s, x in ends))
    if isinstance(formula, log | exp):
        return formula.fdiff() * _derivative(formula.args[0], t)
    if not (formula.is_Mul or formula.is_Pow):
        return formula.diff(t)
    constant, varying = formula.as_independent(t, as_Add=False)
    powers = [factor.as_base_exp() for factor in Mul.make_args(varying)]
    if len(powers) > 1 and all(b.is_polynomial(t) and not holds(p, t) for b, p in powers):
        bases = [base for base, _ in powers]
        terms = (p * b.diff(t) * Mul(*(c for c in bases if c != b)) for b, p in powers)
        return constant * Mul(*(b ** (p - 1) for b, p in powers)) * factored(Add(*terms))
    if varying.is_Mul:
        factors = varying.args
        terms = (_derivative(f, t) * Mul(*(g for g in factors if g != f)) for f in factors)
        return constant * Add(*terms)
    if varying.is_Pow and not holds(varying.exp, t):
        base, power = varying.args
        return constant * power * base ** (power - 1) * _derivative(base, t)
    return constant * (varying.diff(t) if varying.is_Pow else _derivative(varying, t))


def _multiplied_out(formula: Expr, t: Symbol) -> list[Expr]:
    """The terms, with each factor opened that is a sum of more than fractions in t."""
    terms = []
    for term in Add.make_args(formula):
        sums = [f for f in Mul.make_args(term) if f.is_Add and not f.is_rational_function(t)]
        if not sums:
            terms.append(term)
            continue
        others = Mul(*(factor for factor in Mul.make_args(term) if factor != sums[0]))
        terms += [part for added in sums[0].args for part in _multiplied_out(added * others, t)]
    return terms


def _fraction_in(product: Expr, t: Symbol) -> tuple[Expr, Expr]:
    """(a rational function of t, the other factors), with whole powers of a root in the first."""
    fraction, other = S.One, S.One
    for factor in Mul.make_args(product):
        base, power = factor.as_base_exp()
        if not holds(factor, t) or factor.is_rational_function(t):
            fraction *= factor
        elif power.is_Rational and base.is_polynomial(t):
            # Negative powers stay so, and √t/t is never printed.
            whole = power // 1 + 1
            fraction, other = fraction * base**whole, other * base ** (power - whole)
        else:
            other *= factor
    return fraction, other


def _is_bounded(formula: Expr, t: Symbol) -> bool:
    """Whether an algebraic formula is known to stay finite as t grows."""

    def degree(part: Expr) -> Expr:
        if not holds(part, t):
            return S.Zero
        if part.is_Add or part.is_Mul:
            return (max if part.is_Add else sum)(map(degree, part.args))
        if part.is_Pow and part.exp.is_Rational:
            return part.exp * degree(part.base)
        return S.One if part == t else S(100)

    return bool(degree(formula) <= 0)


def _as_integral(mass: Mass, s: Symbol) -> Expr:
    """The log of a small probability, as an integral over a range that does not move."""
    lower, upper = mass.lower, mass.upper
    if lower != mass.start and upper is not oo:
        x = Symbol("~x", real=True)
        return _on_fixed_range(LogIntegral(mass.log_density(x), x, lower, upper, ()), s)
    end = lower if upper is oo else upper
    # An exponential tail falls off over a fixed distance, and a power over a fixed ratio.
    if isinstance(mass, GammaMass) and upper is oo:
        point, log_jacobian = end + s, S.Zero
    else:
        outward = 1 if upper is oo or mass.start.is_infinite else -1
        point = end * (1 + s) ** outward
        log_jacobian = log(end**2) / 2 + (outward - 1) * log(1 + s)
    fall = mass.log_density(point) - mass.log_density(end) + log_jacobian
    landmarks = [1, *(1 / shape for shape in mass.shapes)]
    return mass.log_density(end) + LogIntegral(fall, s, 0, oo, landmarks)


def _on_fixed_range(node: LogIntegral, s: Symbol) -> Expr:
    """The same integral, over a range of s that does not depend on its limits."""
    lower, upper = node.lower, node.upper
    if lower.is_infinite or upper.is_infinite:
        start, unit, top = (lower, S.One, oo) if upper is oo else (upper, S.NegativeOne, oo)
    else:
        start, unit, top = lower, factored(upper - lower), S.One
    weight = node.log_weight.xreplace({node.variable: start + unit * s})
    landmarks = [(landmark - start) / unit for landmark in node.landmarks]
    return LogIntegral(weight, s, 0, top, landmarks) + (log(unit) if top == 1 else 0)

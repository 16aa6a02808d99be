"""The vocabulary of a record's formulas, beyond arithmetic and the elementary functions.

Densities and probabilities are held as logarithms, so that no back end has to undo an overflow.
Every node here is inert: SymPy never rewrites it, but `diff`, `subs` and `xreplace` work.

A formula may hold these nodes; sums, products and powers; `log`, `exp`, `Abs`, `sign`, `Min`, `Max`
and `Piecewise`; `polygamma` (from derivatives); and the trigonometric and hyperbolic functions.
A term `c*log(x)` with c = x = 0 means 0, and only the chosen branch of a `Piecewise` is meaningful.
"""

from __future__ import annotations

from typing import Any, ClassVar

from sympy import Add, Expr, Function, S, Symbol, Tuple, exp, log, pi, polygamma, sympify


class LogGamma(Function):
    """log Γ(x) for x > 0. SymPy's own `loggamma` turns into log(Γ(x)) for an integer symbol."""

    nargs = 1
    is_extended_real = True

    def fdiff(self, argindex: int = 1) -> Expr:
        return polygamma(0, self.args[0])


class LogAddExp(Function):
    """log(exp(x1) + exp(x2) + ...). An argument may be −∞."""

    is_extended_real = True

    @classmethod
    def eval(cls, *terms: Expr) -> Expr | None:
        kept = [term for term in terms if term is not S.NegativeInfinity]
        if len(kept) <= 1:
            return kept[0] if kept else S.NegativeInfinity
        return cls(*kept) if len(kept) < len(terms) else None

    def fdiff(self, argindex: int = 1) -> Expr:
        return exp(self.args[argindex - 1] - self)


class LogDiffExp(Function):
    """log(exp(x) − exp(y)) for x ≥ y."""

    nargs = 2
    is_extended_real = True

    @classmethod
    def eval(cls, x: Expr, y: Expr) -> Expr | None:
        return x if y is S.NegativeInfinity else None

    def fdiff(self, argindex: int = 1) -> Expr:
        return exp(self.args[0] - self) if argindex == 1 else -exp(self.args[1] - self)


class Mass(Function):
    """The probability that a standard law gives to an interval: arguments (*shapes, lower, upper).

    A c.d.f. is the case `lower == start`, and a survival function the case `upper == oo`.
    Numerical formulas hold a mass only inside `LogMass`; displayed formulas hold it bare.
    """

    start: ClassVar[Expr] = S.NegativeInfinity
    is_extended_real = True

    @classmethod
    def eval(cls, *arguments: Expr) -> Expr | None:
        return S.One if arguments[-2:] == (cls.start, S.Infinity) else None

    @property
    def shapes(self) -> tuple[Expr, ...]:
        return tuple(self.args[:-2])

    @property
    def lower(self) -> Expr:
        return self.args[-2]

    @property
    def upper(self) -> Expr:
        return self.args[-1]

    def log_density(self, x: Expr) -> Expr:
        """The standard law's log density at x."""
        raise NotImplementedError


class NormalMass(Mass):
    """P(lower < Z < upper) for a standard normal Z."""

    nargs = 2

    def log_density(self, x: Expr) -> Expr:
        return -(x**2) / 2 - log(2) / 2 - log(pi) / 2


class StudentMass(Mass):
    """P(lower < T < upper) for Student's T: arguments (df, lower, upper)."""

    nargs = 3

    def log_density(self, x: Expr) -> Expr:
        (df,) = self.shapes
        constant = LogGamma((df + 1) / 2) - LogGamma(df / 2) - (log(df) + log(pi)) / 2
        return constant - (df + 1) / 2 * log(1 + x**2 / df)


class GammaMass(Mass):
    """P(lower < X < upper) for X ~ Gamma(shape, rate 1): arguments (shape, lower, upper)."""

    nargs = 3
    start = S.Zero

    def log_density(self, x: Expr) -> Expr:
        (shape,) = self.shapes
        return (shape - 1) * log(x) - x - LogGamma(shape)


class BetaMass(Mass):
    """P(lower < X/(1 − X) < upper) for X ~ Beta(a, b): arguments (a, b, lower, upper).

    The limits are odds, from which both X and 1 − X follow without a subtraction.
    """

    nargs = 4
    start = S.Zero

    def log_density(self, x: Expr) -> Expr:
        a, b = self.shapes
        constant = LogGamma(a + b) - LogGamma(a) - LogGamma(b)
        return constant + (a - 1) * log(x) - (a + b) * log(1 + x)


class LogMass(Function):
    """The logarithm of a `Mass`, with full relative precision in both tails."""

    nargs = 1
    is_extended_real = True

    @classmethod
    def eval(cls, mass: Expr) -> Expr | None:
        return None if isinstance(mass, Mass) else log(mass)

    def _eval_derivative(self, x: Symbol) -> Expr | None:
        """Differentiate through the limits. A shape that holds x leaves a `Derivative`."""
        mass = self.args[0]
        if any(shape.has(x) for shape in mass.shapes):
            return None
        ends = ((-1, mass.lower), (1, mass.upper))
        return Add(
            *(s * end.diff(x) * exp(mass.log_density(end) - self) for s, end in ends if end.has(x))
        )


class Bound(Expr):
    """An integral or a sum of exp(log_weight) as `variable` runs from `lower` to `upper`.

    The weight is smooth inside the range: kinks are split off beforehand. It may have an
    integrable singularity at an end, and more than one peak. `landmarks` are the points where its
    factors peak or fall off a cliff. They are hints: for some designs one may lie outside the
    range, or be infinite or undefined, and there may be none.
    """

    discrete: ClassVar[bool] = False
    is_commutative = True
    is_extended_real = True

    def __new__(cls, *arguments: Any) -> Bound:
        *rest, landmarks = arguments
        made: Bound = Expr.__new__(cls, *map(sympify, rest), Tuple(*landmarks))
        return made

    @property
    def log_weight(self) -> Expr:
        return self.args[-5]

    @property
    def variable(self) -> Symbol:
        return self.args[-4]

    @property
    def lower(self) -> Expr:
        return self.args[-3]

    @property
    def upper(self) -> Expr:
        return self.args[-2]

    @property
    def landmarks(self) -> tuple[Expr, ...]:
        return tuple(self.args[-1])

    @property
    def free_symbols(self) -> set[Symbol]:
        return set().union(*(argument.free_symbols for argument in self.args)) - {self.variable}

    @property
    def is_number(self) -> bool:
        # Keeps SymPy from calling `evalf` on a node to find its sign.
        return False

    def _eval_subs(self, old: Expr, new: Expr) -> Expr | None:
        return self if old == self.variable else None

    def average(self, value: Expr) -> Expr:
        """The mean of `value` under this node's normalised weight."""
        constant, varying = value.as_independent(self.variable, as_Add=True)
        if varying == 0:
            return constant
        return constant + (SumAverage if self.discrete else Average)(varying, *self.args[-5:])

    def _edge_weights(self, x: Symbol) -> list[tuple[Expr, Expr]]:
        """Each limit that moves with x, and the share of the weight that it sweeps in per unit."""
        total = LogIntegral(*self.args[-5:])
        return [
            (end, s * end.diff(x) * exp(self.log_weight.xreplace({self.variable: end}) - total))
            for s, end in ((-1, self.lower), (1, self.upper))
            if end.has(x)
        ]


class LogIntegral(Bound):
    """log ∫ exp(log_weight): arguments (log_weight, variable, lower, upper, landmarks)."""

    def _eval_derivative(self, x: Symbol) -> Expr:
        edges = Add(*(share for _, share in self._edge_weights(x)))
        return self.average(self.log_weight.diff(x)) + edges


class LogSum(LogIntegral):
    """log Σ exp(log_weight) over the integers from `lower` to `upper`, both included."""

    discrete = True


class Average(Bound):
    """∫ value·exp(log_weight) / ∫ exp(log_weight): arguments (value, *those of `LogIntegral`)."""

    @property
    def value(self) -> Expr:
        return self.args[0]

    def _eval_derivative(self, x: Symbol) -> Expr:
        score = self.log_weight.diff(x)
        inside = self.average(self.value.diff(x) + self.value * score) - self * self.average(score)
        edges = self._edge_weights(x)
        return inside + Add(
            *(share * (self.value.xreplace({self.variable: end}) - self) for end, share in edges)
        )


class SumAverage(Average):
    """The `Average` that goes with a `LogSum`."""

    discrete = True

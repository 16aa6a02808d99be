"""Sums and integrals of quantities that are held as logarithms."""

from __future__ import annotations

from typing import Any, ClassVar

from sympy import Add, Expr, Function, S, Symbol, Tuple, exp, sympify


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

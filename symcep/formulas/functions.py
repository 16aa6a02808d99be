"""The nodes of the public formulas, in place of the record's own.

A class with the name of one of SymPy's is a subclass of it. It prints, differentiates and
lambdifies as that does, but it is never rewritten behind the user's back, and its `evalf` can be
trusted.
"""

from __future__ import annotations

import sys
from typing import Any, cast

import sympy
from sympy import Basic, Expr, Mul, S, Symbol, exp, oo, sqrt
from sympy.functions.special import beta_functions

from symcep.formulas.evaluation import Evaluable
from symcep.symbolic.display import readable
from symcep.symbolic.levels import nodes, quantiles
from symcep.symbolic.nodes import (
    BetaMass,
    GammaMass,
    NormalMass,
    Public,
    Special,
    StudentMass,
    table,
)
from symcep.symbolic.products import gamma_of

_LARGEST_FACTORIAL = 200


class _Inert(Evaluable):
    args: tuple[Expr, ...]

    @classmethod
    def eval(cls, *arguments: Expr) -> None:
        return None

    def doit(self, **hints: Any) -> Expr:
        """SymPy's own function, with all of its rewriting."""
        return type(self).__bases__[-1](*(argument.doit(**hints) for argument in self.args))


class gamma(_Inert, sympy.gamma):
    """SymPy's own would work out a factorial of a million."""

    @classmethod
    def eval(cls, *arguments: Expr) -> Expr | None:
        (x,) = arguments
        return sympy.gamma(x) if x.is_Number and not abs(x) > _LARGEST_FACTORIAL else None

    def in_table(self) -> Expr:
        return gamma_of(self.args[0])


class erfc(_Inert, sympy.erfc):
    def in_table(self) -> Expr:
        return 2 * NormalMass(sqrt(2) * self.args[0], oo)


class erfinv(_Inert, sympy.erfinv):
    def in_table(self) -> Expr:
        return quantiles.ndtri((1 + self.args[0]) / 2) / sqrt(2)


class erfcinv(_Inert, sympy.erfcinv):
    def in_table(self) -> Expr:
        return -quantiles.ndtri(self.args[0] / 2) / sqrt(2)

    def _mpmathcode(self, printer: Any) -> str:
        return str(printer._print(sympy.erfinv(1 - self.args[0], evaluate=False)))


class lowergamma(_Inert, sympy.lowergamma):
    def in_table(self) -> Expr:
        shape, x = self.args
        return gamma_of(shape) * GammaMass(shape, 0, x)


class uppergamma(_Inert, sympy.uppergamma):
    def in_table(self) -> Expr:
        shape, x = self.args
        return (
            gamma_of(shape) * GammaMass(shape, x, oo)
            if shape.is_positive
            else table.UpperGamma(shape, x)
        )


class betainc_regularized(_Inert, beta_functions.betainc_regularized):
    def in_table(self) -> Expr:
        a, b, _, x = self.args
        for factor in Mul.make_args(2 * x - 1) if a == b else ():
            point = (2 * x - 1) / factor
            if factor == 1 / sqrt(2 * a + point**2):
                return StudentMass(2 * a, -oo, point)
        top, bottom = x.as_numer_denom()
        return BetaMass(a, b, 0, top / (bottom - top))


class hyper(_Inert, sympy.hyper):
    def __new__(cls, upper: Any, lower: Any, z: Expr) -> hyper:
        made: hyper = super().__new__(cls, upper, lower, z, evaluate=False)
        return made

    @property
    def is_number(self) -> bool:
        return all(part.is_number for part in (*self.ap, *self.bq, self.argument))


class besselk(_Inert, sympy.besselk):
    pass


class besseli(_Inert, sympy.besseli):
    pass


class _Public(Evaluable):
    """A function of the table that SymPy lacks."""

    def _eval_derivative(self, x: Symbol) -> Expr:
        return standard(readable(Special._eval_derivative(cast(Special, self), x)))


class hyperu(_Public, table.hyperu):
    pass


class pcfd(_Public, table.pcfd):
    pass


class owens_t(_Public, table.owens_t):
    pass


class bivariate_normal(_Public, table.bivariate_normal):
    pass


class LambertW(_Inert, sympy.LambertW):
    """On its real branches. SymPy takes the lower one to be complex at every negative symbol."""

    is_extended_real = True


class Integral(Evaluable, sympy.Integral):
    pass


class Sum(Evaluable, sympy.Sum):
    pass


class _Quantile(Evaluable, quantiles.Quantile):
    """A quantile function that SymPy lacks, under SciPy's name for it."""

    def speed(self) -> Expr:
        """The reciprocal of its derivative in the probability."""
        raise NotImplementedError

    def fdiff(self, argindex: int = 1) -> Expr:
        return 1 / self.speed() if argindex == len(self.args) else super().fdiff(argindex)


class stdtrit(_Quantile, quantiles.stdtrit):
    def speed(self) -> Expr:
        return _density(StudentMass(self.args[0], 0, 1), self)


class gammaincinv(_Quantile, quantiles.gammaincinv):
    def speed(self) -> Expr:
        return _density(GammaMass(self.args[0], 0, 1), self)


class gammainccinv(_Quantile, quantiles.gammainccinv):
    def speed(self) -> Expr:
        return -_density(GammaMass(self.args[0], 0, 1), self)


class betaincinv(_Quantile, quantiles.betaincinv):
    def speed(self) -> Expr:
        return _density(BetaMass(*self.args[:2], 0, 1), self / (1 - self)) / (1 - self) ** 2


def _density(law: Any, x: Expr) -> Expr:
    return standard(readable(exp(law.log_density(x), evaluate=False)))


class Clamped(Evaluable, nodes.Clamped):
    def _pythoncode(self, printer: Any) -> str:
        return str(printer._print(self.piecewise()))

    _mpmathcode = _numpycode = _pythoncode


class Root(Evaluable, nodes.Root):
    def _latex(self, printer: Any) -> str:
        variable, lower, upper = map(printer._print, self.args[-1])
        over = rf"{variable} \in \left[{lower}, {upper}\right]"
        return rf"\operatorname*{{root}}_{{{over}}}\left[{printer._print(self.equation)}\right]"


class Chance(Evaluable, nodes.Chance):
    pass


class Crossings(Evaluable, nodes.Crossings):
    pass


class Largest(Evaluable, nodes.Largest):
    pass


class Smallest(Evaluable, nodes.Smallest):
    pass


_LIBRARY: Any = sys.modules[__name__]
polygamma = sympy.polygamma


def standard(formula: Basic) -> Basic:
    """A readable formula of the record, in the functions of this module."""
    if not formula.args:
        return formula
    arguments = [standard(argument) for argument in formula.args]
    if isinstance(formula, Special) and not isinstance(formula, Public):
        return formula.func(*arguments).in_terms_of(formula.row.sympy, _LIBRARY)
    if isinstance(formula, quantiles.ndtri):
        # Near 1/2 the one keeps its digits, and near 0 the other.
        (p,) = arguments
        return sqrt(2) * (erfinv(2 * p - 1) if p.as_coeff_Add()[0] == S.Half else -erfcinv(2 * p))
    if formula.is_Relational or isinstance(formula, sympy.Max | sympy.Min):
        return formula.func(*arguments, evaluate=False)
    own: Any = getattr(_LIBRARY, type(formula).__name__, None)
    is_own = isinstance(own, type) and own.__module__ == __name__ and issubclass(own, type(formula))
    return (own if is_own else formula.func)(*arguments)

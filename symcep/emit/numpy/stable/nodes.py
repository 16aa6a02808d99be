"""Nodes that only the stable forms of a formula hold. Each has a function in the runtime."""

from sympy import Expr, Function, Symbol

# Stands for any landmark of an integral.
LANDMARK = Symbol("~point", real=True)


class Log1p(Function):
    """log(1 + x)."""

    nargs = 1
    is_extended_real = True


class Expm1(Function):
    """exp(x) − 1."""

    nargs = 1
    is_extended_real = True


class Deviance(Function):
    """y − 1 − log y: arguments (y, the coefficient that it has in its sum)."""

    nargs = 2
    is_extended_real = True


class LogRatio(Function):
    """log(top/bottom): arguments (top, bottom, top − bottom in a form that does not cancel)."""

    nargs = 3
    is_extended_real = True


class LogRising(Function):
    """log Γ(x + step) − log Γ(x): arguments (x, step)."""

    nargs = 2
    is_extended_real = True


class StirlingRemainder(Function):
    """log Γ(x) − (x − ½)·log x + x − ½·log 2π."""

    nargs = 1
    is_extended_real = True


class LogPoisson(Function):
    """count·log(mean) − mean − log Γ(count + 1): arguments (count, mean)."""

    nargs = 2
    is_extended_real = True


class LogMills(Function):
    """The log of a one-tailed `Mass` divided by the law's density at the tail's end."""

    nargs = 1
    is_extended_real = True


class MeanExcess(Function):
    """E[Z − x | Z > x] for a standard normal Z, which is its hazard less x."""

    nargs = 1
    is_extended_real = True


class LogChiNormal(Function):
    """The log density of slope·R + Z, for R ~ χ(df) and a normal Z: arguments (df, slope, x)."""

    nargs = 3
    is_extended_real = True

    def fdiff(self, argindex: int = 1) -> Expr:
        (df, slope, x), mean = self.args, ChiNormalMean(*self.args)
        if argindex == 1:
            return super().fdiff(argindex)
        return (x * mean - slope * df) / (1 + slope**2) if argindex == 2 else slope * mean - x


class ChiNormalMean(Function):
    """The mean of R given that sum, with the same arguments."""

    nargs = 3
    is_extended_real = True


class LogInterval(Function):
    """The log of a `Mass`: arguments (the mass, its width in a form that does not cancel)."""

    nargs = 2
    is_extended_real = True


class BySign(Function):
    """Arguments (test, the value where that is at least 0, the value elsewhere).

    Unlike a `Piecewise` it may test an integral, out of which SymPy would fold any inner cases.
    """

    nargs = 3
    is_extended_real = True


class Fallback(Function):
    """A value in two forms: arguments (first, second, where to try the second if the first fails).

    A form fails by being NaN, or −∞ through overflow.
    """

    nargs = 3
    is_extended_real = True


class InnerFormula(Expr):
    """A formula in its own right, evaluated at a point: arguments (formula, variable, point).

    An integrand that holds another integral is kept whole, so that the runtime can fit it once.
    So is a constant whose terms cancel, so that it alone is redone with more digits.
    """

    is_commutative = True
    is_extended_real = True

    @property
    def free_symbols(self) -> set[Symbol]:
        formula, variable, point = self.args
        return set((formula.free_symbols - {variable}) | point.free_symbols)

    @property
    def is_number(self) -> bool:
        return False


class ExactInnerFormula(InnerFormula):
    """An `InnerFormula` that may cancel against other terms, so that its absolute error counts."""


class Definition(InnerFormula):
    """The log of a special function. Only where it is large does it need more than 16 digits."""


class Substituted(Expr):
    """An integral or a sum after a change of variable.

    Its arguments are: the new node; the old variable; that variable in terms of the new one; the
    inverse, in terms of `LANDMARK`; and further landmarks, to which that has yet to be applied.
    """

    is_commutative = True
    is_extended_real = True

    @property
    def free_symbols(self) -> set[Symbol]:
        node, _, _, inverse, landmarks = self.args
        mapped = inverse.free_symbols - {LANDMARK} if landmarks else set()
        return set(node.free_symbols | landmarks.free_symbols | mapped)

    @property
    def is_number(self) -> bool:
        return False

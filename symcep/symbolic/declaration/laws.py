"""A `sympy.stats` law as a density and a support. SymPy's own integration is never used."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

from sympy import (
    Basic,
    Dummy,
    Eq,
    Expr,
    FiniteSet,
    Float,
    Integral,
    Intersection,
    Interval,
    Lambda,
    Max,
    Min,
    Mul,
    Piecewise,
    Range,
    Rational,
    S,
    Set,
    Symbol,
    ceiling,
    floor,
    gamma,
    oo,
    sqrt,
)
from sympy.stats.compound_rv import CompoundDistribution
from sympy.stats.crv import SingleContinuousDistribution
from sympy.stats.drv import SingleDiscreteDistribution
from sympy.stats.frv import SingleFiniteDistribution
from sympy.stats.rv import RandomSymbol

from symcep.errors import ModelError
from symcep.laws import NoncentralDistribution, PosteriorDistribution
from symcep.symbolic.algebra import factored, holds, substituted
from symcep.symbolic.products import in_gammas
from symcep.symbolic.record import Statement, Variable

# SymPy states these supports wrongly, or by listing every value.
_SUPPORTS: dict[str, Callable[..., Set]] = {
    "BetaBinomial": lambda trials, *shapes: Range(trials + 1),
    "Binomial": lambda trials, *others: Range(trials + 1),
    "Die": lambda sides: Range(1, sides + 1),
    "Hypergeometric": lambda total, marked, drawn: Range(drawn + 1),
    "Frechet": lambda shape, scale, start: Interval(start, oo),
    "Kumaraswamy": lambda *shapes: Interval(0, 1),
}
_UNSHOWN = ("succ", "fail", "minimum")
_MOST_LISTED_POINTS = 64
MOST_BRANCHES = 128
_LARGEST_NUMBER = 10**300
_LARGEST_GUESSED_DENOMINATOR = 10**6


@dataclass(frozen=True)
class Density:
    """A declared law. Its limits and formula may hold other random variables.

    Attributes:
        points: For a law that lists its values, each with its probability.
        needs: Quantities in the design that cannot be negative, beyond what the formula shows.
    """

    variable: Variable
    formula: Expr
    statement: Statement
    points: tuple[tuple[Expr, Expr], ...] = ()
    needs: tuple[Expr, ...] = ()

    @property
    def symbol(self) -> Symbol:
        return self.variable.symbol

    @property
    def parents(self) -> set[Symbol]:
        """The other symbols that it holds."""
        parts = (self.formula, self.variable.lower, self.variable.upper)
        listed = (value for point in self.points for value in point)
        return set().union(*(part.free_symbols for part in (*parts, *listed))) - {self.symbol}

    def at(self, values: dict[Symbol, Expr]) -> Density:
        """The law with values in place of some symbols."""
        rest = substituted(replace(self, formula=S.One), values)
        return replace(rest, formula=in_gammas(self.formula, values))


def exact(formula: Basic) -> Basic:
    """The formula with plain symbols for random ones, and each float as the number that was meant.

    That is a short fraction, or its square root, that rounds to the float; or else its decimal.
    """
    mapping = {rv: symbol_of(rv) for rv in formula.atoms(RandomSymbol)}
    formula = substituted(formula, mapping)
    return substituted(formula, {number: _meant(float(number)) for number in formula.atoms(Float)})


def _meant(number: float) -> Expr:
    simple = Fraction(number).limit_denominator(_LARGEST_GUESSED_DENOMINATOR)
    if float(simple) == number:
        return Rational(simple)
    square = Fraction(number * number).limit_denominator(1000)
    if float(square) ** 0.5 == number and len(repr(number)) > 15:
        return sqrt(Rational(square))
    return Rational(Fraction(repr(number)))


def within_doubles(value: Basic, about: Symbol) -> None:
    """Refuse an argument of a law, or a fixed value, that generated code could not hold."""
    size = (
        abs(value.as_coeff_Mul()[0])
        if isinstance(value, Expr) and not isinstance(value, Lambda)
        else 0
    )
    if size and not Rational(1, _LARGEST_NUMBER) <= size <= _LARGEST_NUMBER:
        raise ModelError(
            f"a number given for {about} is not between 1e-300 and 1e300 in size; change the units"
        )


def _distribution(rv: RandomSymbol) -> Basic:
    distribution = getattr(rv.pspace, "distribution", None)
    if isinstance(distribution, CompoundDistribution):
        distribution = distribution.args[0]
    kinds = SingleContinuousDistribution | SingleDiscreteDistribution | SingleFiniteDistribution
    if not isinstance(distribution, kinds) or not isinstance(rv.symbol, Symbol):
        raise ModelError(f"the law of {rv} is not that of one number; reduce it to one statistic")
    return distribution


def symbol_of(rv: RandomSymbol) -> Symbol:
    """The user's symbol for a law. `ContinuousRV` keeps it only as its density's argument."""
    first = next(iter(_distribution(rv).args), None)
    return first.variables[0] if isinstance(first, Lambda) else rv.symbol


def nested_laws(formula: Basic) -> list[RandomSymbol]:
    """The random symbols in a formula, then those in their laws' arguments, and so on."""
    found: list[RandomSymbol] = []
    pending = [formula]
    while pending:
        part = pending.pop(0)
        if not isinstance(part, RandomSymbol):
            pending[:0] = part.args
        elif part not in found:
            found.append(part)
            distribution = _distribution(part)
            pending += () if isinstance(distribution, PosteriorDistribution) else distribution.args
    return found


def constructed(formula: Expr) -> Expr:
    """The formula with each noncentral law built from central ones, which are easy to draw from."""
    if isinstance(formula, RandomSymbol):
        law = _distribution(formula)
        built = isinstance(law, NoncentralDistribution)
        return law.construction(formula.symbol) if built else formula
    parts = tuple(map(constructed, formula.args))
    return formula if parts == formula.args else formula.func(*parts)


def read_law(rv: RandomSymbol) -> Density:
    """The density and support of a `sympy.stats` random variable."""
    distribution = _distribution(rv)
    if isinstance(distribution, PosteriorDistribution):
        return _posterior(rv.symbol, *distribution.args)
    distribution = Basic.__new__(type(distribution), *map(exact, distribution.args))
    x, discrete = symbol_of(rv), not isinstance(distribution, SingleContinuousDistribution)
    name = type(distribution).__name__.removesuffix("Distribution")
    if name == "Binomial" and distribution.args[2:] != (1, 0):
        raise ModelError(f"the Binomial law of {x} must count successes: leave out succ and fail")
    for argument in distribution.args:
        within_doubles(argument, x)
    support = _SUPPORTS[name](*distribution.args) if name in _SUPPORTS else distribution.set
    support = FiniteSet(*support) if isinstance(support, set) else support
    variable = Variable(x, *_limits(support, x, discrete), discrete)
    formula = _formula(distribution, x)
    points: tuple[tuple[Expr, Expr], ...] = ()
    if isinstance(distribution, SingleFiniteDistribution):
        listed, width = formula == 0 or formula.has(Eq), variable.upper - variable.lower
        known = not distribution.is_symbolic and width.is_number
        if listed or (known and width < _MOST_LISTED_POINTS):
            points = tuple(sorted(((S(v), S(p)) for v, p in distribution.dict.items()), key=str))
        if len(points) > MOST_BRANCHES:
            raise ModelError(f"the law of {x} may list {MOST_BRANCHES} values, not {len(points)}")
        formula = _through_points(points, x) if listed else formula
        if listed and support == FiniteSet(0, 1):
            # This factor is 1, and shows the kernels that the law is a binomial one.
            formula /= gamma(x + 1) * gamma(2 - x)
    if name.endswith("Handmade"):
        shown = formula.args[0].expr if isinstance(formula, Piecewise) else formula
        shown = Piecewise(*((p, Eq(x, v)) for v, p in points)) if points else shown
        kind = "probability" if discrete else "density"
        statement = Statement(x, kind, (shown, variable.lower, variable.upper))
    else:
        names = tuple(distribution._argnames)
        count = len([label for label in names if label not in _UNSHOWN])
        arguments = tuple(distribution.args[: count or None])
        statement = Statement(x, name, arguments, names[:count])
    return Density(variable, formula, statement, points)


def _posterior(theta: Symbol, data: RandomSymbol, prior: RandomSymbol | None = None) -> Density:
    """Bayes' theorem, with the integral that normalises it left for the rules."""
    flat = Variable(theta, S.Zero if theta.is_nonnegative else -oo, oo)
    before = Density(flat, S.One, Statement(theta)) if prior is None else read_law(prior)
    earlier, over = read_law(data), before.variable
    seen = earlier.variable
    if any(nested_laws(law)[1:] for law in (data, prior) if law is not None):
        raise ModelError(f"the laws in the Posterior of {theta} cannot hold other laws")
    if over.symbol != theta or over.discrete or theta not in earlier.parents:
        raise ModelError(
            f"the Posterior of {theta} needs a statistic whose law holds {theta}, and any prior "
            f"must be a continuous law of {theta}"
        )
    if seen.discrete and not seen.symbol.is_integer:
        raise ModelError(f"{seen.symbol} is a count, so declare it with integer=True")
    ends = ((1, seen.lower), (-1, seen.upper))
    margins = [side * (seen.symbol - end) for side, end in ends if not end.is_infinite]
    joint = before.formula * earlier.formula
    for margin in (margin for margin in margins if holds(margin, theta)):
        joint = Piecewise((joint, margin >= 0), (0, True))
    u = Dummy("u", real=True)
    evidence = Integral(joint.xreplace({theta: u}), (u, over.lower, over.upper))
    parts = (earlier.statement, *([] if prior is None else [before.statement]))
    return Density(
        over,
        joint / evidence,
        Statement(theta, "Posterior", parts=parts),
        needs=(*before.needs, *(margin for margin in margins if not holds(margin, theta))),
    )


def _formula(distribution: Basic, x: Symbol) -> Expr:
    """The density. SymPy is given symbols for numbers, or it would work out 1000! and the like."""
    arguments, values = list(distribution.args), {}
    for i, (label, value) in enumerate(zip(distribution._argnames, arguments, strict=False)):
        if label not in _UNSHOWN and isinstance(value, Rational) and value > 0 and value != 1:
            arguments[i] = Dummy(positive=True, integer=value.is_Integer or None)
            values[arguments[i]] = value
    general = Basic.__new__(type(distribution), *arguments)
    continuous = isinstance(distribution, SingleContinuousDistribution)
    at = Dummy(real=True) if continuous else Dummy(integer=True)
    formula = general.pmf(at) if isinstance(general, SingleFiniteDistribution) else general.pdf(at)
    return in_gammas(formula(at) if isinstance(formula, Lambda) else S(formula), {**values, at: x})


def affine_image(law: Density, y: Symbol, shift: Expr, scale: Expr) -> Density:
    """The law of y = shift + scale·x, for a continuous x and a positive scale."""
    v = law.variable
    lower, upper = (e if e.is_infinite else factored(shift + scale * e) for e in (v.lower, v.upper))
    formula = law.formula.xreplace({v.symbol: (y - shift) / scale}) / scale
    formula = formula.replace(lambda part: part.is_Add, factored)
    return Density(Variable(y, lower, upper), formula, Statement(y))


def _through_points(points: tuple[tuple[Expr, Expr], ...], x: Symbol) -> Expr:
    """One formula for listed probabilities: each is raised to a polynomial that picks its value."""
    return Mul(
        *(
            chance ** Mul(*((x - other) / (value - other) for other, _ in points if other != value))
            for value, chance in points
        )
    )


def _limits(support: Set, x: Symbol, discrete: bool) -> tuple[Expr, Expr]:
    if isinstance(support, Intersection):
        lowers, uppers = zip(*(_limits(part, x, discrete) for part in support.args), strict=True)
        return Max(*lowers), Min(*(end for end in uppers if end is not oo))
    if isinstance(support, Interval):
        lower, upper = support.start, support.end
        if discrete and lower.is_finite and lower.is_number:
            lower = floor(lower) + 1 if support.left_open else ceiling(lower)
        return lower, upper
    if isinstance(support, Range) and support.step == 1:
        return support.start, support.stop - 1
    if isinstance(support, FiniteSet):
        return Min(*support), Max(*support)
    if support in (S.Naturals, S.Naturals0, S.Integers):
        return support.inf, oo
    raise ModelError(f"the support of {x} must be one interval or one run of integers: {support}")
